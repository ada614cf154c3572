// A child is one parent, with some routes exchanged for those that serve nearly the same customers in the other.
#pragma once
#include "instance.hpp"

struct Child {
    std::vector<Tour> tours;
    std::vector<int> missing;  // customers that are in no tour
    std::vector<int> misfits;  // those, and customers whom both parents would have served
    std::vector<int> changed;  // customers around whom it differs from the first parent; none if the parents agree
};

// The exchange grows along a chain: bring the route that serves most of the customers who were left out, then drop
// the route that has most of those who are now served twice. It ends where the two sides fit best.
inline Child crossover(const Given& in, const Plan& mother, const Plan& father, int most_routes, Random& random) {
    const std::vector<Tour>* tours[] = {&mother.tours, &father.tours};
    std::vector<int> tour_of[2], shared[2], chain[2];
    for (int side : {0, 1}) {
        tour_of[side].resize(in.nodes), shared[side].resize(tours[side]->size());
        for (size_t t = 0; t < tours[side]->size(); t++)
            for (int c : (*tours[side])[t].stops) tour_of[side][c] = t;
    }
    std::vector<int> differing;
    for (size_t t = 0; t < mother.tours.size(); t++) {
        const std::vector<int>& stops = mother.tours[t].stops;
        int twin = tour_of[1][stops[0]];
        bool same = father.tours[twin].stops.size() == stops.size();
        for (int c : stops) same &= tour_of[1][c] == twin;
        if (!same) differing.push_back(t);
    }
    if (differing.empty()) return {};

    constexpr int TAKEN = -(1 << 30);
    int misfits = 0, least_misfits = in.nodes, fewest = 2 + random.under(most_routes - 1) / 2;
    size_t lengths[2] = {};
    auto take = [&](int side, int t) {
        misfits += int((*tours[side])[t].stops.size()) - 2 * shared[side][t];
        shared[side][t] = TAKEN;
        chain[side].push_back(t);
        for (int c : (*tours[side])[t].stops) shared[!side][tour_of[!side][c]]++;
    };
    take(0, differing[random.under(differing.size())]);
    while (misfits && int(chain[1].size()) <= 2 * fewest) {
        int side = -1, best = 0;
        float most = 0;
        for (int s : {0, 1})
            for (size_t t = 0; t < shared[s].size(); t++) {
                if (shared[s][t] <= 0) continue;
                float share = (shared[s][t] + random.unit()) / (*tours[s])[t].stops.size();
                if (chain[s].size() < chain[!s].size()) share += 0.5f;
                if (share > most) most = share, side = s, best = t;
            }
        take(side, best);
        bool even = chain[0].size() == chain[1].size() && int(chain[1].size()) >= fewest;
        if (!misfits || (even && misfits <= least_misfits))
            least_misfits = misfits, lengths[0] = chain[0].size(), lengths[1] = chain[1].size();
    }
    if (!lengths[0]) return {};

    Child child;
    std::vector<char> brought(in.nodes), dropped(mother.tours.size());
    for (size_t i = 0; i < lengths[1]; i++) {
        child.tours.push_back(father.tours[chain[1][i]]);
        for (int c : child.tours.back().stops) brought[c] = true, child.changed.push_back(c);
    }
    for (size_t i = 0; i < lengths[0]; i++) dropped[chain[0][i]] = true;
    for (size_t t = 0; t < mother.tours.size(); t++) {
        Tour rest = {{}, mother.tours[t].load_price, mother.tours[t].time_price};
        for (int c : mother.tours[t].stops) {
            if (!brought[c]) (dropped[t] ? child.missing : rest.stops).push_back(c);
            if (brought[c] != dropped[t]) child.misfits.push_back(c);
        }
        if (rest.stops.size() < mother.tours[t].stops.size())
            child.changed.insert(child.changed.end(), rest.stops.begin(), rest.stops.end());
        if (!rest.stops.empty()) child.tours.push_back(std::move(rest));
    }
    child.changed.insert(child.changed.end(), child.missing.begin(), child.missing.end());
    return int(child.tours.size()) <= in.vehicles ? child : Child();
}
