// Divides the routes of a large instance into parts that fit the processor's cache.
#pragma once
#include "instance.hpp"

constexpr int MOST_DETOURS = 200000;  // customers times routes, beyond which a part is halved

inline int customers(const std::vector<Tour>& tours) {
    int count = 0;
    for (const Tour& tour : tours) count += tour.stops.size();
    return count;
}

inline bool is_large(const std::vector<Tour>& tours) { return customers(tours) * tours.size() > MOST_DETOURS; }

// Halve the routes by their centres, across a random line or by their bearing from the depot.
inline void divide(const Given& in, std::vector<Tour> tours, Random& random, std::vector<std::vector<Tour>>& parts) {
    if (!is_large(tours)) return parts.push_back(std::move(tours));
    double angle = 6.2831853 * random.unit(), cosine = std::cos(angle), sine = std::sin(angle);
    bool by_bearing = random.under(2);
    std::vector<std::pair<double, int>> order;
    for (const Tour& tour : tours) {
        double x = 0, y = 0;
        for (int c : tour.stops) x += in.coords[2 * c] - in.coords[0], y += in.coords[2 * c + 1] - in.coords[1];
        double along = x * cosine + y * sine, across = y * cosine - x * sine;
        order.emplace_back(by_bearing ? std::atan2(across, along) : along / tour.stops.size(), order.size());
    }
    size_t middle = order.size() * (0.35f + 0.3f * random.unit());
    std::nth_element(order.begin(), order.begin() + middle, order.end());
    std::vector<Tour> halves[2];
    for (size_t i = 0; i < order.size(); i++) halves[i >= middle].push_back(std::move(tours[order[i].second]));
    for (std::vector<Tour>& half : halves) divide(in, std::move(half), random, parts);
}
