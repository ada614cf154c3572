// L-BFGS.
#pragma once
#include "basics.hpp"

class Descent {
    static constexpr int MEMORY = 6;
    static constexpr int LANES = 4;
    int size;
    Vec gradient, next, next_gradient, direction, steps[MEMORY], changes[MEMORY];
    double curvatures[MEMORY], scale = 0;
    int stored = 0;

    // Separate sums, since the compiler may not reorder a single one.
    double times(const Vec& a, const Vec& b) const {
        double sums[LANES] = {};
        int at = 0;
        for (; at + LANES <= size; at += LANES)
            for (int lane = 0; lane < LANES; lane++) sums[lane] += a[at + lane] * b[at + lane];
        return sums[0] + sums[1] + sums[2] + sums[3] + dot(a.data() + at, b.data() + at, size - at);
    }

    void turn(double share, const Vec& along) {
        for (int k = 0; k < size; k++) direction[k] += share * along[k];
    }

    void choose_direction() {
        double shares[MEMORY];
        int oldest = std::max(0, stored - MEMORY);
        for (int k = 0; k < size; k++) direction[k] = -gradient[k];
        for (int age = stored - 1; age >= oldest; age--) {
            int slot = age % MEMORY;
            shares[slot] = times(steps[slot], direction) / curvatures[slot];
            turn(-shares[slot], changes[slot]);
        }
        for (double& value : direction) value *= scale;
        for (int age = oldest; age < stored; age++) {
            int slot = age % MEMORY;
            turn(shares[slot] - times(changes[slot], direction) / curvatures[slot], steps[slot]);
        }
    }

    void remember(const Vec& x) {
        int slot = stored++ % MEMORY;
        for (int k = 0; k < size; k++) {
            steps[slot][k] = next[k] - x[k];
            changes[slot][k] = next_gradient[k] - gradient[k];
        }
        curvatures[slot] = times(steps[slot], changes[slot]);
        if (curvatures[slot] > 1e-10 * times(steps[slot], steps[slot])) {
            scale = curvatures[slot] / times(changes[slot], changes[slot]);
        } else {  // nothing resists yet
            stored = 0;
            scale = std::min(3 * scale, 1e9);
        }
    }

public:
    explicit Descent(int size) : size(size), gradient(size), next(size), next_gradient(size), direction(size) {
        for (int slot = 0; slot < MEMORY; slot++) steps[slot] = changes[slot] = gradient;
    }

    // Goes downhill until `done(value, slope)`. No number changes by more than `stride` in one step.
    template <class Function, class Done>
    double minimise(Vec& x, double stride, Function function, Done done) {
        stored = 0;
        scale = 0.2;
        double value = function(x, gradient);
        while (!done(value, std::sqrt(times(gradient, gradient)))) {
            choose_direction();
            double slope = times(gradient, direction), longest = 0, next_value;
            if (!(slope < 0)) break;
            for (double move : direction) longest = std::max(longest, std::abs(move));
            double step = std::min(1.0, stride / longest);
            for (int tries = 0;; tries++, step *= 0.3) {
                if (tries == 20) return function(x, gradient);
                for (int k = 0; k < size; k++) next[k] = x[k] + step * direction[k];
                next_value = function(next, next_gradient);
                if (next_value < value + 1e-4 * step * slope) break;
                // Near the end, rounding hides the change in value, but not that in slope.
                if (next_value <= value * (1 + 1e-13) && times(next_gradient, direction) < -0.8 * slope) break;
            }
            remember(x);
            x.swap(next);
            gradient.swap(next_gradient);
            value = next_value;
        }
        return value;
    }
};
