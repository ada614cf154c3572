// Divides the routes of a large instance into parts that fit the processor's cache.
#pragma once
#include "instance.hpp"

constexpr double PART = 600.0;  // tune: 200.0..1500.0 log

inline int customers_of(const std::vector<Tour>& tours) {
    int count = 0;
    for (const Tour& tour : tours) count += tour.stops.size();
    return count;
}

// Halve the routes by their centres, across a random line or by their bearing from the depot.
inline void divide(const Instance& in, std::vector<Tour> tours, std::vector<std::vector<Tour>>& parts, Random& random) {
    if (tours.size() < 12 || customers_of(tours) < 1.4 * PART) return parts.push_back(std::move(tours));
    float angle = 6.2831853f * random.unit(), cosine = std::cos(angle), sine = std::sin(angle);
    bool by_bearing = random.under(2);
    std::vector<std::pair<float, int>> order;
    for (const Tour& tour : tours) {
        float x = 0, y = 0;
        for (int c : tour.stops) x += in.x[c] - in.x[0], y += in.y[c] - in.y[0];
        float along = x * cosine + y * sine, across = y * cosine - x * sine;
        order.emplace_back(by_bearing ? std::atan2(across, along) : along / tour.stops.size(), order.size());
    }
    size_t middle = order.size() * (0.35f + 0.3f * random.unit());
    std::nth_element(order.begin(), order.begin() + middle, order.end());
    std::vector<Tour> halves[2];
    for (size_t i = 0; i < order.size(); i++) halves[i >= middle].push_back(std::move(tours[order[i].second]));
    for (std::vector<Tour>& half : halves) divide(in, std::move(half), parts, random);
}
