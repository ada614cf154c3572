// Routes that the search has met, each set of customers once; and prices on the customers, which tell good from bad.
#pragma once
#include "instance.hpp"

struct Numbers {
    const int *first, *last;
    const int* begin() const { return first; }
    const int* end() const { return last; }
    int size() const { return last - first; }
};

class Pool {
public:
    struct Column {
        uint64_t key;  // the same for every order of its stops
        double length;
        int first, size;
        float excess;  // its length less the prices of its customers
        Numbers in(const std::vector<int>& stops) const { return {&stops[first], &stops[first] + size}; }
    };
    std::vector<Column> columns;

    explicit Pool(const Instance& in) : in(in), keys(in.nodes), table(2 * MOST, -1), prices(in.nodes) {
        Random random{1};
        for (uint64_t& key : keys) key = random.next();
    }

    Numbers stops(int j) const { return columns[j].in(all_stops); }
    Numbers serving(int c) const { return {index.data() + starts[c], index.data() + starts[c + 1]}; }
    bool full() const { return columns.size() >= MOST; }

    // Gives its number.
    int add(Numbers route, double length) {
        uint64_t key = 0;
        for (int c : route) key ^= keys[c];
        int& j = entry(key);
        if (j < 0) {
            j = columns.size();
            columns.push_back({key, length, int(all_stops.size()), route.size(), 0});
            all_stops.insert(all_stops.end(), route.begin(), route.end());
        } else if (length < columns[j].length) {
            columns[j].excess += length - columns[j].length, columns[j].length = length;
            std::copy(route.begin(), route.end(), &all_stops[columns[j].first]);
        }
        return j;
    }

    std::vector<int> add(const Plan& plan) {
        std::vector<int> numbers;
        for (const Tour& tour : plan.tours)
            numbers.push_back(add({&tour.stops.front(), &tour.stops.back() + 1}, in.length(tour)));
        return numbers;
    }

    // Solves the relaxed set partitioning roughly, and keeps the routes with the least excess, and those of the plan.
    // `serving` then lists them in that order.
    void price(const Plan& plan, double edge) {
        auto weight = [&](int c) {
            return edge + (in.distance(0, c) + in.distance(c, 0)) * (in.demand[c] / (in.capacity + 1e-9));
        };
        for (const Tour& tour : plan.tours) {
            double total = 0, length = in.length(tour);
            for (int c : tour.stops) total += weight(c);
            for (int c : tour.stops) prices[c] = length * weight(c) / total;
        }
        keep(plan, MOST);
        for (int stage = 0; stage < 4; stage++) {
            balance(edge * std::pow(0.55, stage), 6 << stage);
            keep(plan, KEPT << (3 - stage));
        }
    }

private:
    static constexpr size_t MOST = 1 << 18, KEPT = 20000;
    const Instance& in;
    std::vector<uint64_t> keys;
    std::vector<int> table, all_stops, starts, index;
    std::vector<double> prices;

    int& entry(uint64_t key) {
        size_t at = key % (2 * MOST);
        while (table[at] >= 0 && columns[table[at]].key != key) at = (at + 1) % (2 * MOST);
        return table[at];
    }

    // Keep so many routes, and those of the plan. Without a cut, they stay in any order.
    void keep(const Plan& plan, size_t count) {
        add(plan);
        for (size_t j = 0; j < columns.size(); j++) {
            double excess = columns[j].length;
            for (int c : stops(j)) excess -= prices[c];
            columns[j].excess = excess;
        }
        std::vector<Column> own;
        for (int j : add(plan)) own.push_back(columns[j]);
        auto better = [](const Column& a, const Column& b) { return a.excess < b.excess; };
        if (count < columns.size()) {
            std::nth_element(columns.begin(), columns.begin() + count, columns.end(), better);
            columns.resize(count);
        }
        columns.insert(columns.end(), own.begin(), own.end());
        if (count < MOST) std::sort(columns.begin(), columns.end(), better);
        std::vector<Column> old = std::exchange(columns, {});
        std::vector<int> old_stops = std::exchange(all_stops, {});
        std::fill(table.begin(), table.end(), -1);
        for (const Column& one : old) {
            int j = add(one.in(old_stops), one.length);
            columns[j].excess = one.excess;
        }
        starts.assign(in.nodes + 2, 0), index.resize(all_stops.size());
        for (int c : all_stops) starts[c + 2]++;
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (size_t j = 0; j < columns.size(); j++)
            for (int c : stops(j)) index[starts[c + 1]++] = j;
    }

    // Each route is used by exp(-excess / blur). One customer after another is priced so that it is served once.
    void balance(double blur, int sweeps) {
        std::vector<float> used;
        for (const Column& one : columns) used.push_back(std::exp(std::clamp(-one.excess / blur, -40., 20.)));
        while (sweeps--)
            for (int c = 1; c < in.nodes; c++) {
                float sum = 1e-30f;
                for (int j : serving(c)) sum += used[j];
                float step = -std::log(sum);
                step += 0.5f * std::clamp(step, -0.5f, 0.5f);  // overshooting speeds it up
                prices[c] += blur * step;
                float factor = std::exp(step);
                for (int j : serving(c)) used[j] = std::max(used[j] * factor, 1e-25f);
            }
    }
};
