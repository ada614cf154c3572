// A first plan: Clarke and Wright's savings, among neighbours, within every limit but that of the fleet.
#pragma once
#include "instance.hpp"

// Consecutive stops, from the arrival at the first to the departure from the last.
struct Chain {
    int first, last;
    int64_t load;
    double length, serving;
    double latest, done;  // the latest arrival that keeps the windows, and the earliest departure

    Chain(const Given& in, int c)
        : first(c), last(c), load(in.demand[c]), length(0), serving(in.service[c]), latest(in.closes(c)),
          done(in.opens(c) + serving) {}

    // Whether the longer chain keeps its windows.
    bool append(const Given& in, const Chain& next) {
        double leg = in.way(last, next.first), arrival = done + leg;
        latest = std::min(latest, next.latest - leg - length - serving);
        done = std::max(next.done, arrival + next.length + next.serving);
        last = next.last, load += next.load, length += leg + next.length, serving += next.serving;
        return arrival <= next.latest;
    }

    bool is_route(const Given& in) const {
        Chain route(in, 0);
        return route.append(in, *this) && route.append(in, Chain(in, 0)) && load <= in.capacity &&
               in.short_enough(route.length, serving);
    }
};

inline std::vector<Tour> savings(const Instance& in) {
    struct Link {
        float saving;
        int from, to;
    };
    std::vector<Link> links;
    std::vector<Chain> chains;  // true at both ends of each
    for (int c = 0; c < in.nodes; c++) chains.emplace_back(in, c);
    for (int c = 1; c < in.nodes; c++)
        for (int i = 1; i < in.width; i++) {
            int other = in.near(c)[i];
            float leg = in.distance(c, other), saving = in.distance(c, 0) + in.distance(0, other) - leg;
            if (saving >= 0 && chains[c].done + leg <= in.closes(other)) links.push_back({saving, c, other});
        }
    std::sort(links.begin(), links.end(), [](const Link& a, const Link& b) { return a.saving > b.saving; });
    std::vector<int> next(in.nodes), previous(in.nodes);
    for (auto [saving, from, to] : links) {
        if (next[from] || previous[to] || chains[from].first == to) continue;
        Chain joined = chains[from];
        if (!joined.append(in, chains[to]) || !joined.is_route(in)) continue;
        next[from] = to, previous[to] = from;
        chains[joined.first] = chains[joined.last] = joined;
    }
    std::vector<Tour> tours;
    for (int c = 1; c < in.nodes; c++) {
        if (previous[c]) continue;
        tours.emplace_back();
        for (int stop = c; stop; stop = next[stop]) tours.back().stops.push_back(stop);
    }
    return tours;
}
