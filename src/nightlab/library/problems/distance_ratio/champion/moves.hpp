// The hops from one layout to another.
#pragma once
#include "model.hpp"

// Shakes all objects, or those around one of them.
inline void shake(const Model& model, Vec& x, Random& random) {
    double strength = model.stride * random.log_between(0.2, 1.2);
    int width = model.width, middle = random.below(model.n);
    Vec distances;
    for (int i = 0; i < model.n; i++) distances.push_back(squared_distance(&x[i * width], &x[middle * width], width));
    Vec ranked = distances;
    std::sort(ranked.begin(), ranked.end());
    double within = ranked[std::min<int>(model.n - 1, random.log_between(2, 4 * model.n))];
    for (int at = 0; at < model.n * width; at++)
        if (distances[at / width] <= within) x[at] += strength * random.normal();
}

// Moves a crowded object to the emptiest of some random places.
inline void relocate(const Model& model, Vec& x, const Symmetry& symmetry, Random& random) {
    int width = model.width, moved = 0;
    double worst = -1;
    for (int tries = 1 + random.below(4); tries--;) {
        int i = symmetry.leader(random.below(model.n));
        double crowding = model.crowding(x, i, &x[i * width]);
        if (crowding > worst) worst = crowding, moved = i;
    }
    Vec place(width), hole(&x[moved * width], &x[(moved + 1) * width]);
    double emptiest = NEVER;
    for (int tries = random.log_between(2, 10 * model.n); tries--;) {
        model.scatter(x, place.data(), random);
        if (squared_distance(place.data(), &x[moved * width], width) < model.stride * model.stride) continue;
        double crowding = model.crowding(x, moved, place.data());
        if (crowding < emptiest) emptiest = crowding, hole = place;
    }
    std::copy(hole.begin(), hole.end(), &x[moved * width]);
}
