// Two plans often differ in several groups of routes that share no customer. Each group can be had from either.
#pragma once
#include "instance.hpp"

// Gives `plan` each group that is feasible and shorter in `other`. False if there is none.
inline bool absorb(const Instance& in, Plan& plan, Plan other) {
    std::vector<int> tour_of(in.nodes), joined(plan.tours.size());
    std::iota(joined.begin(), joined.end(), 0);
    auto group = [&](int t) {
        while (joined[t] != t) t = joined[t] = joined[joined[t]];
        return t;
    };
    for (size_t t = 0; t < plan.tours.size(); t++)
        for (int c : plan.tours[t].stops) tour_of[c] = t;
    for (const Tour& tour : other.tours)
        for (int c : tour.stops) joined[group(tour_of[c])] = group(tour_of[tour.stops[0]]);

    std::vector<double> saved(plan.tours.size());
    for (size_t t = 0; t < plan.tours.size(); t++) saved[group(t)] += in.length(plan.tours[t]);
    for (const Tour& tour : other.tours)
        saved[group(tour_of[tour.stops[0]])] -= in.fits(tour) ? in.length(tour) : INFINITY;
    if (*std::max_element(saved.begin(), saved.end()) <= 0) return false;

    std::vector<Tour> tours;
    for (size_t t = 0; t < plan.tours.size(); t++)
        if (saved[group(t)] <= 0) tours.push_back(std::move(plan.tours[t]));
    for (Tour& tour : other.tours)
        if (saved[group(tour_of[tour.stops[0]])] > 0) tours.push_back(std::move(tour));
    plan = {std::move(tours)};
    plan.cost = in.length(plan.tours);
    return true;
}
