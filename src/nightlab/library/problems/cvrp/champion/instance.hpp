// The instance, each customer's nearest neighbours, and plans.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

struct Random {  // SplitMix64
    uint64_t state;
    uint64_t next() {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        return z ^ z >> 31;
    }
    int under(int count) { return (next() >> 32) * count >> 32; }
    float unit() { return int(next() >> 40) * 0x1p-24f; }
};

struct Tour {
    std::vector<int> stops;
    float price;  // of a unit of overload, as the search last set it
};

struct Plan {
    std::vector<Tour> tours;
    double cost = INFINITY;
};

struct Instance {
    int nodes;  // node 0 is the depot
    const float *x, *y;
    const int64_t* demand;
    int64_t capacity;
    const float *from, *into;  // the matrix and its transpose; the same if it is symmetric, and null if there is none
    int width = 0;             // neighbours a customer, itself first
    std::vector<int> neighbours = {};

    bool symmetric() const { return from == into; }
    const int* near(int customer) const { return &neighbours[size_t(customer) * width]; }
    float square(int a, int b) const { return (x[a] - x[b]) * (x[a] - x[b]) + (y[a] - y[b]) * (y[a] - y[b]); }
    float distance(int a, int b) const {
        return from ? from[size_t(a) * nodes + b] : std::floor(std::sqrt(square(a, b)) + 0.5f);
    }

    double length(const Tour& tour) const {
        double sum = 0;
        int before = 0;
        for (int stop : tour.stops) sum += distance(std::exchange(before, stop), stop);
        return sum + distance(before, 0);
    }

    double length(const std::vector<Tour>& tours) const {
        double sum = 0;
        for (const Tour& tour : tours) sum += length(tour);
        return sum;
    }

    bool fits(const Tour& tour) const {
        int64_t load = 0;
        for (int stop : tour.stops) load += demand[stop];
        return load <= capacity;
    }

    void find_neighbours() {
        width = std::min(nodes - 1, nodes > 20000 ? 24 : 64);
        neighbours.resize(size_t(nodes) * width);
        std::vector<int> tree(nodes - 1);
        std::iota(tree.begin(), tree.end(), 1);
        if (!from) plant(tree.data(), nodes - 1, 0);
        Nearest found;
        for (int customer : tree) {
            found.assign(1, {-1.f, customer});
            if (from) {
                for (int other : tree)
                    offer(found, customer, other, distance(customer, other) + distance(other, customer));
            } else {
                visit(found, customer, tree.data(), nodes - 1, 0);
            }
            for (int i = 0; i < width; i++) neighbours[size_t(customer) * width + i] = found[i].second;
        }
    }

private:
    using Nearest = std::vector<std::pair<float, int>>;  // in order
    float reach(const Nearest& found) const { return int(found.size()) < width ? INFINITY : found.back().first; }

    void offer(Nearest& found, int customer, int other, float far) const {
        if (other == customer || far >= reach(found)) return;
        if (int(found.size()) < width) found.emplace_back();
        size_t place = found.size() - 1;
        for (; found[place - 1].first > far; place--) found[place] = found[place - 1];
        found[place] = {far, other};
    }

    // A k-d tree in an array: the middle of a range divides it.
    void plant(int* tree, int count, int axis) const {
        if (count < 2) return;
        const float* along = axis ? y : x;
        std::nth_element(tree, tree + count / 2, tree + count, [&](int a, int b) { return along[a] < along[b]; });
        plant(tree, count / 2, !axis);
        plant(tree + count / 2 + 1, (count - 1) / 2, !axis);
    }

    void visit(Nearest& found, int customer, const int* tree, int count, int axis) const {
        if (!count) return;
        int middle = tree[count / 2];
        float beyond = axis ? y[customer] - y[middle] : x[customer] - x[middle];
        const int* half[] = {tree, tree + count / 2 + 1};
        int size[] = {count / 2, (count - 1) / 2}, own = beyond > 0;
        visit(found, customer, half[own], size[own], !axis);
        offer(found, customer, middle, square(customer, middle));
        if (beyond * beyond < reach(found)) visit(found, customer, half[!own], size[!own], !axis);
    }
};
