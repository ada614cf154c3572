// The routes that are being worked on: their prices, the step in progress, and the best feasible state so far.
#pragma once
#include "route.hpp"

constexpr double PRICE_STEP = 0.003;
constexpr double FLAT = 0.1;  // an overload is priced as if it were larger by so many mean demands
constexpr double DEAREST = 1e5;  // times the usual price

// What is typical of an instance.
struct Scale {
    float edge, share;  // a leg between customers, and a customer's share of the whole length
    float load_price, time_price;
};

// Overload and lateness are allowed at a price. Each route has its own prices, which rise while it breaks a limit.
class Fleet {
public:
    bool feasible() const { return !broken_count; }
    double least_cost() const { return best_cost; }
    double priced_cost() const {
        double total = 0;
        for (int slot = 0; slot < slots; slot++) total += worth(slot, routes[slot]);
        return total;
    }

    // The best feasible plan since `load`, or the present one.
    Plan plan(bool best) const {
        Plan found;
        if (best && best_cost == INFINITY) return found;
        for (int slot = 0; slot < slots; slot++) {
            Tour tour = {best_tours[slot], load_price[slot], time_price[slot]};
            if (!best) routes[slot].read(tour.stops);
            if (!tour.stops.empty()) found.tours.push_back(std::move(tour));
        }
        if (best || feasible()) found.cost = in.length(found.tours);
        return found;
    }

protected:
    static constexpr int MOST_REMOVED = 64;
    const Instance& in;
    const Scale usual;
    int slots = 0, padded = 0;  // routes, empty ones included; and that, rounded up to whole vectors
    std::vector<Route> routes;
    std::vector<float> load_price, time_price;
    std::vector<float> room, barred;  // `room` is as of the last commit; a touched route is barred
    std::vector<char> broken;
    std::vector<int> slot_of;  // as of the last commit; -1 for a customer who is not loaded
    int touched[2 * MOST_REMOVED + 2], touched_count = 0;

    Fleet(const Instance& in, Scale usual)
        : in(in), usual(usual), slot_of(in.nodes),
          flat(FLAT * std::accumulate(in.demand, in.demand + in.nodes, 0.) / in.nodes) {}

    void set(const std::vector<Tour>& tours, int vehicles) {
        slots = std::min<int>(vehicles, (tours.size() * 9 / 8 + 3 + W - 1) / W * W), padded = (slots + W - 1) / W * W;
        routes.resize(slots), best_tours.resize(slots), broken.assign(slots, false), unsaved.assign(slots, true);
        load_price.assign(padded, usual.load_price), time_price.assign(padded, usual.time_price);
        room.assign(padded, 0), barred.assign(padded, NEVER), slot_of.assign(in.nodes, -1);
        broken_count = 0, cost = 0, best_cost = INFINITY;
        for (int slot = 0; slot < slots; slot++) {
            static const Tour none;
            const Tour& tour = slot < int(tours.size()) ? tours[slot] : none;
            routes[slot].write(in, tour.stops);
            load_price[slot] = std::max(usual.load_price, tour.load_price);
            time_price[slot] = std::max(usual.time_price, tour.time_price);
            double_check(routes[slot]);
            settle(slot);
        }
    }

    float excess(int64_t load) const {
        return float(std::max<int64_t>(0, load - in.capacity)) + flat * (load > in.capacity);
    }
    float fee(int slot, int64_t more) const {
        return load_price[slot] * (excess(routes[slot].load + more) - excess(routes[slot].load));
    }

    int empty_slot() const {
        int slot = slots - 1;
        while (slot >= 0 && routes[slot].size) slot--;
        return slot;
    }

    void touch(int slot) {
        if (barred[slot]) return;
        barred[slot] = NEVER;
        backup[touched_count].copy(routes[slot]);
        touched[touched_count++] = slot;
    }

    // What the step has cost so far, once its routes are retimed.
    double change() const {
        double total = 0;
        for (int i = 0; i < touched_count; i++)
            total += worth(touched[i], routes[touched[i]]) - worth(touched[i], backup[i]);
        return total;
    }

    void retime() {
        for (int i = 0; i < touched_count; i++) routes[touched[i]].retime(in);
    }

    bool costs_under(double allowed) {
        retime();
        if (!(change() < allowed)) return false;
        if (in.exact) return true;
        for (int i = 0; i < touched_count; i++) double_check(routes[touched[i]]);
        return change() < allowed;
    }

    // End the step. The prices of its routes are multiplied by `rise` or by `fall`.
    void end_step(bool keep, float rise = 1, float fall = 1) {
        for (int i = 0; i < touched_count; i++) {
            int slot = touched[i];
            if (keep) {
                cost -= backup[i].length;
                settle(slot);
            } else {
                std::swap(routes[slot], backup[i]), barred[slot] = 0;
            }
            auto adjust = [&](float& price, bool over, float lowest) {
                price = std::min(std::max(price * (over ? rise : fall), lowest), lowest * float(DEAREST));
            };
            adjust(load_price[slot], room[slot] < 0, usual.load_price);
            adjust(time_price[slot], routes[slot].late > 0, usual.time_price);
        }
        touched_count = 0;
    }

    void keep_if_best() {
        if (broken_count || cost >= best_cost) return;
        best_cost = cost;
        for (int slot = 0; slot < slots; slot++)
            if (std::exchange(unsaved[slot], false)) routes[slot].read(best_tours[slot]);
    }

private:
    float flat;
    int broken_count = 0;
    double cost = 0, best_cost = INFINITY;
    Route backup[2 * MOST_REMOVED + 2];
    std::vector<std::vector<int>> best_tours;
    std::vector<char> unsaved;
    std::vector<int> stops;

    double worth(int slot, const Route& route) const {
        return double(route.length) + load_price[slot] * excess(route.load) + time_price[slot] * route.late;
    }

    // Single precision may have missed a little lateness.
    void double_check(Route& route) {
        if (in.exact || route.late > 0) return;
        route.read(stops);
        if (!in.in_time(stops)) route.late = 0.1f * usual.edge;
    }

    void settle(int slot) {
        const Route& route = routes[slot];
        bool breaks = route.load > in.capacity || route.late > 0;
        broken_count += breaks - std::exchange(broken[slot], breaks);
        cost += route.length, room[slot] = in.capacity - route.load, barred[slot] = 0, unsaved[slot] = true;
        for (int place = 0; place < route.size; place++) slot_of[route.stop(place)] = slot;
    }
};
