// Points that are at least 1 apart. The size and the cost are their greatest distance.
#pragma once
#include "lattice.hpp"
#include "springs.hpp"
#include "symmetry.hpp"

class Model {
    static constexpr double SKIN = 0.08;
    struct Pair {
        int i, j;
    };
    Anchor anchor;
    std::vector<Pair> near, far;

    void list_pairs(const Vec& x) {
        double low = std::pow(1 + 2 * SKIN, 2), high = std::pow(std::max(0.0, x.back() - 3 * SKIN), 2);
        near.clear();
        far.clear();
        for (int i = 0; i < n; i++)
            for (int j = 0; j < i; j++) {
                double square = squared_distance(&x[i * width], &x[j * width], width);
                if (square < low) near.push_back({i, j});
                if (square > high) far.push_back({i, j});
            }
    }

    Symmetry any_symmetry(Random& random) const {
        int order = 2 + random.below(width == 1 ? 1 : width + 3);
        std::vector<int> turns;
        if (order > 2) turns.push_back(1);
        for (int planes = 2; order > 2 && planes <= width / 2 && random.chance(0.8); planes++)
            turns.push_back(1 + random.below(order - 1));
        int rest = width - 2 * turns.size();
        int flips = order == 2 ? 1 + random.below(rest) : order % 2 ? 0 : random.below(rest + 1);
        int most_fixed = std::pow(usual_cost + 0.5, rest - flips);
        return Symmetry::of(width, order, turns, flips).among(n, std::min(most_fixed, 1 + n / 3), random);
    }

public:
    const int n, width, rules;
    const double unit = 1, stride = 0.5, softest = 0.1, shaken = 0.3, usual_cost;

    Model(int n, int width) : n(n), width(width), rules(n * n), usual_cost(std::pow(n, 1.0 / width)) {}

    // Compiled for each number of dimensions, so that its loops are unrolled.
    template <int WIDTH = 8>
    double press(const Vec& x, double pressure, Springs& springs, Vec& gradient) {
        if constexpr (WIDTH > 1)
            if (width < WIDTH) return press<WIDTH - 1>(x, pressure, springs, gradient);
        if (anchor.moves_to(x, width, SKIN)) list_pairs(x);
        // The sign is 1 for a greatest distance, and -1 for a least.
        auto bound = [&](int i, int j, double sign, double limit) {
            double apart[WIDTH];
            for (int k = 0; k < WIDTH; k++) apart[k] = x[i * WIDTH + k] - x[j * WIDTH + k];
            double square = dot(apart, apart, WIDTH);
            if (sign * (square - limit * std::abs(limit)) < 0 && !springs.shifted(i * n + j)) return 0.0;
            double distance = std::sqrt(square), force = springs.force(i * n + j, sign * (distance - limit));
            double pull = sign * force / (distance + 1e-100);
            for (int k = 0; k < WIDTH; k++) gradient[i * WIDTH + k] += pull * apart[k];
            for (int k = 0; k < WIDTH; k++) gradient[j * WIDTH + k] -= pull * apart[k];
            return force;
        };
        gradient.back() = pressure;
        for (Pair pair : near) bound(pair.i, pair.j, -1, 1);
        for (Pair pair : far) gradient.back() -= bound(pair.j, pair.i, 1, x.back());
        return x.back();
    }

    // Scales a layout so that it keeps every rule, and returns its cost.
    double fit(Vec& x) const {
        double low = NEVER, high = 0;
        centre(x, n, width);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < i; j++) {
                double square = squared_distance(&x[i * width], &x[j * width], width);
                low = std::min(low, square);
                high = std::max(high, square);
            }
        if (!(low > 0)) return NEVER;
        for (double& value : x) value /= std::sqrt(low);
        return x.back() = std::sqrt(high / low);
    }

    // A random place for a point.
    void scatter(const Vec& x, double* point, Random& random) const {
        for (int k = 0; k < width; k++) point[k] = random.normal();
        double radius = 0.55 * x.back() * std::pow(random.uniform(), 1.0 / width);
        double scale = radius / std::sqrt(dot(point, point, width));
        for (int k = 0; k < width; k++) point[k] *= scale;
    }

    // How badly point i would fit at a place.
    double crowding(const Vec& x, int i, const double* point) const {
        double sum = 0;
        for (int j = 0; j < n; j++) {
            double distance = std::sqrt(squared_distance(point, &x[j * width], width));
            double excess = std::max({0.0, 1 - distance, distance - x.back()});
            if (j != i) sum += excess * excess;
        }
        return sum;
    }

    Layout start(Random plan, Random& random, double seconds) const {
        if (seconds <= 0 || plan.chance(0.25)) {
            int densest = width < 4 ? width - 2 : width < 6 ? 1 : 2;
            Lattice lattice(width, width < 4 || plan.chance(0.7) ? densest : plan.below(width - 1));
            Vec x = lattice.cluster(n, random);
            fit(x);
            for (double& value : x) value += seconds > 0 ? 0.01 * random.normal() : 0;  // off the saddle
            return {x};
        }
        Vec x(n * width + 1, usual_cost);
        for (int i = 0; i < n; i++) scatter(x, &x[i * width], random);
        Symmetry symmetry = plan.chance(0.7) ? any_symmetry(plan) : Symmetry{};
        symmetry.impose(x, n);
        return {x, symmetry};
    }
};
