// Exchanging the tails of two routes (2-opt*), which also joins two routes or splits one.
#pragma once
#include "route.hpp"

struct Crossing {
    int place = -1;  // in the second route
    float cost;
};

// The cheapest way, under `most`, to cut q and give its tail to p at place i. `fee` prices the load that p then has.
template <class Fee>
Crossing best_crossing(const Instance& in, const Route& p, int i, const Route& q, float time_price, float most,
                       Fee fee) {
    Crossing best = {-1, most};
    Ruler head(in, p.before(i)), tail(in, p.stop(i));
    Floats earlier = all(in.distance(0, p.stop(i)));
    float own_late = std::max(0.f, p.leave(i) + p.leg(i) - p.latest(i));
    int64_t load = q.load;
    int counted = -1;
    for (int k = 0; k < q.used(); k++) {
        const Block& block = q.blocks[k];
        Floats onward, into, unused;
        head.measure(block, unused, onward), tail.measure(block, into, unused);
        Floats across = up(std::exchange(earlier, into), into);
        Floats late = positive(p.leave(i) + onward - block.latest) + positive(block.leave + across - p.latest(i)) -
                      positive(block.leave + block.leg - block.latest) - own_late;
        Floats cost = onward + across - block.leg - p.leg(i) + time_price * late;
        unsigned lanes = below(cost, all(best.cost)) & below(LANE + k * W, all(q.size + 1));
        for (; lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes), j = k * W + lane;
            if ((i == 0 && j == 0) || (i == p.size && j == q.size)) continue;
            for (int place = 0; counted < 0 && place < i; place++) load += in.demand[p.stop(place)];
            for (counted = std::max(counted, 0); counted < j; counted++) load -= in.demand[q.stop(counted)];
            if (float total = cost[lane] + fee(load); total < best.cost) best = {j, total};
        }
    }
    return best;
}

inline void swap_tails(const Instance& in, Route& p, int i, Route& q, int j, std::vector<int> (&buffer)[3]) {
    auto& [one, other, joined] = buffer;
    p.read(one), q.read(other);
    joined.assign(one.begin(), one.begin() + i);
    joined.insert(joined.end(), other.begin() + j, other.end());
    other.resize(j);
    other.insert(other.end(), one.begin() + i, one.end());
    p.write(in, joined), q.write(in, other);
}
