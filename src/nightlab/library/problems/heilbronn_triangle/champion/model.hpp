// Points of which every three have a doubled area of at least `unit`. The cost is their region's area.
#pragma once
#include "annealer.hpp"
#include "region.hpp"

class Model {
    struct Triple {
        int i, j, k, rule;  // the first three are places in the layout
    };
    Region region;
    Anchor anchor;
    std::vector<Triple> thin;

    template <class Visit>
    void each_triple(const Vec& x, Visit visit) const {
        int rule = 3 * n;
        for (int i = 0; i < 2 * n; i += 2)
            for (int j = 0; j < i; j += 2)
                for (int k = 0; k < j; k += 2) visit(Triple{i, j, k, rule++}, std::abs(turn(&x[i], &x[j], &x[k])));
    }

    // A mirror can hold two points. A half turn can hold none, as that would be in line with every orbit.
    Symmetry any_symmetry(int count, Random& random) const {
        if (random.chance(0.3)) return Symmetry::of(2, 2, {}, 1).among(count, 2, random);
        int order = Region::any_order(random);
        return Symmetry::of(2, order, {1}, 0).among(count, order % 2, random);
    }

public:
    const int n, width = 2, rules;
    const double unit, stride, softest = 0.25, shaken = 0.2, usual_cost = 1;

    Model(int n, int) : region(n), n(n), rules(3 * n + n * n * n / 6), unit(8.0 / (n * n + 20)), stride(1.0 / n) {}

    double press(const Vec& x, double pressure, Springs& springs, Vec& gradient) {
        // A doubled area changes by at most the move times the perimeter, which is seldom above 3.
        if (anchor.moves_to(x, width, unit)) {
            thin.clear();
            each_triple(x, [&](Triple triple, double area) {
                if (area < 4 * unit) thin.push_back(triple);
            });
        }
        for (auto [i, j, k, rule] : thin) {
            double area = turn(&x[i], &x[j], &x[k]), force = springs.force(rule, unit - std::abs(area));
            if (force == 0) continue;
            force = std::copysign(force, area);
            auto push = [&](int corner, int from, int to) {
                gradient[corner] += force * (x[to + 1] - x[from + 1]);
                gradient[corner + 1] -= force * (x[to] - x[from]);
            };
            push(i, j, k);
            push(j, k, i);
            push(k, i, j);
        }
        return region.press(x, pressure, springs, gradient);
    }

    // Scales a layout so that it keeps every rule, and returns its cost.
    double fit(Vec& x) {
        double whole = region.enclose(x), least = NEVER;
        each_triple(x, [&](Triple, double area) { least = std::min(least, area); });
        if (!(least > 1e-14 * whole)) return NEVER;
        for (double& value : x) value *= std::sqrt(unit / least);
        return whole * unit / least;
    }

    // A random place near the line between two points: that reaches all of the region, whatever its shape.
    void scatter(const Vec& x, double* point, Random& random) const {
        const double *a = &x[2 * random.below(n)], *b = &x[2 * random.below(n)];
        double share = random.uniform();
        for (int k = 0; k < 2; k++) point[k] = a[k] + share * (b[k] - a[k]) + 0.08 * random.between(-1, 1);
    }

    // How badly point i would fit at a place.
    double crowding(const Vec& x, int i, const double* point) const {
        double sum = 0;
        for (int j = 0; j < n; j++)
            for (int k = 0; k < j && j != i; k++) {
                double lack = std::max(0.0, unit - std::abs(turn(point, &x[2 * j], &x[2 * k])));
                if (k != i) sum += lack * lack;
            }
        return sum;
    }

    // An annealed layout, made in at most these seconds.
    Layout start(Random plan, Random& random, double seconds) {
        int count = n;
        Symmetry symmetry;
        for (int tries = 1 + n / 16; tries-- && symmetry.order == 1;) {  // the more points, the more it is worth
            count = n + plan.chance(0.3);  // one more may allow a better symmetry
            symmetry = any_symmetry(count, plan);
        }
        if (symmetry.order == 1 || plan.chance(2.0 / n)) count = n, symmetry = {};
        double sweeps = random.log_between(1, 8) * n * std::exp2(n / symmetry.order / 3.0);
        double aim = Region::AIM * std::pow(15.0 / n, 0.12) * plan.between(0.85, 1.15);
        auto cool = [&](auto pen) { return Annealer(count, symmetry).cool(pen, aim * unit, sweeps, seconds, random); };
        Vec x = region.anneal(count, symmetry.order, plan, cool);
        if (count > n) {
            auto dropped = x.begin() + 2 * random.below(count);
            x.erase(dropped, dropped + 2);
            symmetry = {};
        }
        region.enclose(x);
        return {x, symmetry};
    }
};
