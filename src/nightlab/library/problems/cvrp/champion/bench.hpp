// Puts removed customers back in W ways at once: each lane inserts them greedily, in an order of its own.
// The routes themselves are not touched, so a step that fails has nothing to undo.
#pragma once
#include "route.hpp"

// BY_* weigh the orders of insertion, and JITTER blurs them. An edge is overlooked with a chance of BLINK. An overload
// is priced as if it were larger by FLAT mean demands.
constexpr double BY_CHANCE = 4.0;  // tune: 0.2..12.0 log
constexpr double BY_DEMAND = 3.5;  // tune: 0.2..12.0 log
constexpr double BY_FAR = 7.5;  // tune: 0.2..12.0 log
constexpr double BY_NEAR = 1.0;  // tune: 0.2..12.0 log
constexpr double JITTER = 0.6;  // tune: 0.1..2.0 log
constexpr double BLINK = 0.01;  // tune: 0.001..0.1 log
constexpr double FLAT = 0.06;  // tune: 0.0..0.5
// So that lanes differ, each misjudges the routes by up to BLUR typical edges at first. That FADES with each insertion.
constexpr float BLUR = 4, FADES = 0.6f;

// For W customers, what each edge of a path from `first` to `last` would cost them. Calls `note(edge, costs)`.
template <class Points, class Note>
inline void price_edges(const Instance& in, const Path& path, int first, int last, Points customers, Note note) {
    Floats there = Points::only(path, first).rough(in, customers);
    for (int edge = first; edge < last; edge++) {
        Points next = Points::only(path, edge + 1);
        Floats on = customers.rough(in, next);
        note(edge, there - path.leg[edge] + on);
        there = Points::SYMMETRIC ? on : next.rough(in, customers);
    }
}

class Bench {
public:
    static constexpr int MOST = 16;          // customers, and routes
    static constexpr int LONGEST = 1 << 18;  // nodes of the path; more than an instance may have

    // The removed customers; then, from entry MOST on, the routes that may take them, with a depot between two.
    Path path;
    int customers = 0, routes = 0;
    alignas(64) float demand[MOST] = {}, distance[MOST] = {};  // of each customer; the second is to the depot and back
    float flat;
    int exile = -1;  // a customer who may not go back to the first route

    Bench(const Instance& in, Random& random, float edge) : in(in), random(random), edge(edge) {
        flat = FLAT * std::accumulate(in.demand, in.demand + in.nodes, 0.) / in.nodes;
        for (int i = 0; i < DRAWS + MOST * W; i++) {
            noise[i] = random.unit() - 0.5f, blinks[i] = 0;
            for (int bit = 0; bit < 32; bit++) blinks[i] |= unsigned(random.unit() < BLINK) << bit;
        }
        for (int i = 0; i < DRAWS + W; i++) {
            double at = std::fmod(i * 0.6180339887, 1) * (BY_CHANCE + BY_DEMAND + BY_FAR + BY_NEAR);
            int order = (at > BY_CHANCE) + (at > BY_CHANCE + BY_DEMAND) + (at > BY_CHANCE + BY_DEMAND + BY_FAR);
            by_chance[i] = order ? JITTER * (0.01f + random.unit()) : 1;
            by_demand[i] = -(order == 1), by_distance[i] = (order == 3) - (order == 2);
        }
    }

    // Begin the next route. The first call ends the list of customers.
    void open(float its_room, float its_price) {
        if (!routes) path.make_room(MOST), path.size = MOST;
        start[routes] = path.size, first_room[routes] = its_room, price[routes++] = its_price;
        path.push(in, 0);
    }

    // What the step comes to in each lane, if it stands at `spent` now. Gives up once no lane is under `allowed`.
    template <class Points>
    Floats recreate(double spent, float allowed) {
        start[routes] = path.size;
        path.push(in, 0);
        path.measure<Points>(in, MOST);
        const int mask = mask_for(path.size);
        find_places<Points>(mask);
        if (exile >= 0) places[0][0][exile] = places[0][1][exile] = NEVER;
        draw_orders();

        // What an insertion leaves in place of an edge. An edge that is gone again has a leg of -NEVER.
        struct Pair {
            Points before, customer, after;
            Floats leg_in, leg_out, room, price;
            Ints name_in, name_out, route;
        } pairs[MOST];
        Floats room[MOST], last_room = {}, total = {};
        Ints gone[MOST], last = {}, last_route = {};  // `gone` has a bit for each old edge, modulo 32
        const int* blink = blinks + random.under(DRAWS);
        for (int r = 0; r < routes; r++) room[r] = all(first_room[r]), gone[r] = vector_at<Ints>(blink + r * W);
        blink = blinks + random.under(DRAWS);
        Floats blur = (vector_at<Floats>(noise + random.under(DRAWS)) + 0.5f) * (BLUR * edge);
        using Sum = typename Points::Sum;
        Sum sum = __builtin_convertvector(Doubles{} + spent, Sum);

        for (int turn = 0; turn < customers; turn++, blur *= FADES) {
            Ints who = order[turn], name = all(old_edge(0) | MOST);
            Points customer = Points::of(path, MOST, who);
            Floats load = among_16(demand, who), charged = load + flat, best = all(NEVER / 2);
            auto fee = [&](Floats room, Floats price) {
                return load > room ? price * (charged - greater(room, Floats{})) : Floats{};
            };
            const float* dice = noise + random.under(DRAWS);
            Ints barred = who == exile ? all(0) : all(-1);
            for (int r = 0; r < routes; r++) {
                Floats one = among_16(places[r][0], who), other = among_16(places[r][1], who);
                other = gone[r] << (Ints(other) & 31) < 0 ? all(NEVER) : other;
                one = gone[r] << (Ints(one) & 31) < 0 ? other : one;
                Floats cost = one + (fee(room[r], all(price[r])) + blur * vector_at<Floats>(dice + r * W));
                name = cost < best ? (Ints(one) & mask) | old_edge(r) : name;
                best = lesser(cost, best);
            }
            for (Pair* pair = pairs; pair < pairs + turn; pair++) {
                pair->leg_in = pair->name_in == last ? all(-NEVER) : pair->leg_in;
                pair->leg_out = pair->name_out == last ? all(-NEVER) : pair->leg_out;
                pair->room = pair->route == last_route ? last_room : pair->room;
                Floats to = customer.rough(in, pair->customer);
                Floats from = Points::SYMMETRIC ? to : pair->customer.rough(in, customer);
                Floats ahead = pair->before.rough(in, customer) + (to - pair->leg_in);
                Floats behind = customer.rough(in, pair->after) + (from - pair->leg_out);
                Floats cost = lesser(ahead, behind) + fee(pair->room, pair->price);
                cost = pair->route == barred ? all(NEVER) : cost;
                Ints side = ahead < behind ? pair->name_in : pair->name_out;
                name = cost < best ? side : name;
                best = lesser(cost, best);
            }

            Ints route = name >> ROUTE & 15, old = name & (LONGEST - 1), tail = name >> TAIL & 31;
            Ints head = name >> HEAD & 31, bit = 1 << (~old & 31);
            Points before = Points::of(path, path.size, tail == MOST ? old : tail);
            Points after = Points::of(path, path.size, head == MOST ? old + 1 : head);
            Floats had = {}, rate = among_16(price, route);
            for (int r = 0; r < routes; r++) {
                had = route == r ? room[r] : had;
                room[r] = route == r ? room[r] - load : room[r];
                gone[r] = route == r ? gone[r] | bit : gone[r];
            }
            Floats there = before.exact(in, customer), on = customer.exact(in, after);
            Floats charge = had < 0 ? rate * load : fee(had, rate);
            charge = best < NEVER / 2 ? charge : all(NEVER);
            sum += __builtin_convertvector(there, Sum) - __builtin_convertvector(before.exact(in, after), Sum) +
                   __builtin_convertvector(on, Sum) + __builtin_convertvector(charge, Sum);
            total = __builtin_convertvector(sum, Floats);
            if (!below(total, all(allowed))) break;

            chosen[turn] = last = name, last_route = route, last_room = had - load;
            Ints skip = vector_at<Ints>(blink + turn * W);
            pairs[turn] = {before, customer, after, skip < 0 ? all(-NEVER) : there, skip << 1 < 0 ? all(-NEVER) : on,
                           last_room, rate, (name & ~(31 << HEAD)) | who << HEAD, (name & ~(31 << TAIL)) | who << TAIL,
                           route};
        }
        return total;
    }

    // Follow one lane's choices. Returns a bit for each route that took a customer.
    unsigned replay(int lane) {
        next.resize(std::max(next.size(), path.node.size()));
        for (int k = 0; k < path.size; k += W) store(&next[k], LANE + (k + 1));
        unsigned grown = 0;
        for (int turn = 0; turn < customers; turn++) {
            unsigned name = chosen[turn][lane], tail = name >> TAIL & 31;
            int before = tail == MOST ? name & (LONGEST - 1) : tail, who = order[turn][lane];
            next[who] = std::exchange(next[before], who);
            grown |= 1 << (name >> ROUTE);
        }
        return grown;
    }

    // A route as `replay` left it.
    void read(int r, Route& route) const {
        route.size = 0;
        route.make_room(start[r + 1] - start[r] + customers + 1);
        int size = 0;
        for (int k = start[r], end = start[r + 1];; k = next[k]) {
            route.node[size] = path.node[k], route.x[size] = path.x[k], route.y[size++] = path.y[k];
            if (k == end) break;
        }
        route.size = size;
        route.add_up(in);
    }

private:
    // An edge's name has the old edge within which it lies, its two ends, and its route.
    // An end is a removed customer, or MOST for that of the old edge.
    static constexpr int HEAD = 18, TAIL = 23, ROUTE = 28, DRAWS = 1024;
    static int old_edge(unsigned route) { return route << ROUTE | MOST << TAIL | MOST << HEAD; }

    const Instance& in;
    Random& random;
    float edge;
    float noise[DRAWS + MOST * W], by_chance[DRAWS + W], by_demand[DRAWS + W], by_distance[DRAWS + W];
    int blinks[DRAWS + MOST * W];  // a bit is set where an edge is to be overlooked
    int start[MOST + 1];
    alignas(64) float price[MOST] = {}, first_room[MOST], places[MOST][2][MOST] = {};
    Ints order[MOST], chosen[MOST];
    std::vector<int> next;

    // Each customer's two cheapest old edges in each route, as costs that are tagged with the edge.
    template <class Points>
    void find_places(int mask) {
        for (int k = 0; k < customers; k += W)
            for (int r = 0; r < routes; r++) {
                Floats best = all(NEVER), second = best;
                price_edges(in, path, start[r], start[r + 1], Points::at(path, k), [&](int old, Floats cost) {
                    cost = tagged(cost, all(old), mask);
                    second = lesser(second, greater(best, cost));
                    best = lesser(best, cost);
                });
                store(places[r][0] + k, best), store(places[r][1] + k, second);
            }
    }

    // At random, or roughly the largest, farthest or nearest first.
    void draw_orders() {
        int at = random.under(DRAWS);
        auto weights = [&](const float* by, const float* values) {
            Floats low = all(NEVER), high = low;
            for (int k = 0; k < customers; k += W) {
                Floats some = LANE + k < customers ? vector_at<Floats>(values + k) : all(values[0]);
                low = lesser(low, some), high = lesser(high, -some);
            }
            return vector_at<Floats>(by + at) / (1e-9f - (least(high) + least(low)));
        };
        Floats of_demand = weights(by_demand, demand), of_distance = weights(by_distance, distance);
        Floats of_chance = vector_at<Floats>(by_chance + at), keys[MOST];
        const float* dice = noise + random.under(DRAWS);
#pragma GCC unroll 16
        for (int i = 0; i < MOST; i++) {
            Floats key = of_demand * (demand[i] - demand[0]) + of_distance * (distance[i] - distance[0]) +
                         of_chance * vector_at<Floats>(dice + i * W);
            keys[i] = all(i) < customers ? tagged(key, all(i), 15) : all(NEVER);
        }
        sort_16(keys);
#pragma GCC unroll 16
        for (int i = 0; i < MOST; i++) order[i] = Ints(keys[i]) & 15;
    }
};
