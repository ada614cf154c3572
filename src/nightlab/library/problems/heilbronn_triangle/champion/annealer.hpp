// Simulated annealing of points in a region of area 1. Its energy is the sum of the triangles' squared shortfalls.
#pragma once
#include "basics.hpp"
#include "symmetry.hpp"

class Annealer {
#if defined(__AVX512F__)
    static constexpr int LANES = 16;
#elif defined(__AVX__)
    static constexpr int LANES = 8;
#else
    static constexpr int LANES = 4;
#endif
    using Floats = float __attribute__((vector_size(4 * LANES)));
    using Ints = int __attribute__((vector_size(4 * LANES)));
    static constexpr double HOT = 0.3, COLD = 0.07;
    static constexpr int TRIES = 6;  // for one point in a row, which share its energy

    int n, blocks;
    Symmetry symmetry;
    std::vector<Floats> xs, ys, weights, changes;

    // Moves the orbit that point i leads.
    void put(Vec& x, int i, const double* point) {
        for (int k = 0; k < 2; k++) x[2 * i + k] = point[k];
        symmetry.follow(x, i);
        for (int j = i; j < i + symmetry.length(i); j++) {
            xs[j / LANES][j % LANES] = x[2 * j];
            ys[j / LANES][j % LANES] = x[2 * j + 1];
        }
    }

    // A triangle with several corners in the moving orbit is met once for each. `changes` is for a second such corner.
    void weigh(int from, int to, int own) {
        for (int j = from; j < to; j++) {
            weights[j / LANES][j % LANES] = 1.0f / (1 + own);
            changes[j / LANES][j % LANES] = 1.0f / (2 + own) - 1.0f / (1 + own);
        }
    }

    static float total(Floats values) {
        float parts[LANES];
        __builtin_memcpy(parts, &values, sizeof parts);
        for (int half = LANES / 2; half; half /= 2)
            for (int lane = 0; lane < half; lane++) parts[lane] += parts[lane + half];
        return parts[0];
    }

    // Of the triangles at point i, plus a constant, in units of target squared. It stops early once past `limit`.
    float energy(int i, float target, float limit) const {
        const float *x = reinterpret_cast<const float*>(xs.data()), *y = reinterpret_cast<const float*>(ys.data());
        float sum = 0, scale = 1 / target;
        for (int block = 0; block < blocks && sum <= limit; block++) {
            Floats u = (xs[block] - x[i]) * scale, v = (ys[block] - y[i]) * scale, offset = u * y[i] - v * x[i];
            auto rows = [&](int from, int to) {
                Floats part = {};
                for (int j = from; j < to; j++) {
                    Floats area = offset + v * x[j] - u * y[j];
                    Floats lack = 1 - Floats(Ints(area) & 0x7fffffff);
                    lack = Floats(Ints(lack) & ~(Ints(lack) >> 31));
                    part += lack * lack;
                }
                return part;
            };
            auto pairs = [&](int from, int to) {  // one inside the block is met twice
                int first = block * LANES, end = first + LANES;
                return rows(from, std::min(to, first)) + 0.5f * rows(std::max(from, first), std::min(to, end));
            };
            sum += total(weights[block] * pairs(0, n) + changes[block] * pairs(i + 1, i + symmetry.length(i)));
        }
        return sum;
    }

public:
    Annealer(int n, const Symmetry& symmetry)
        : n(n), blocks((n + LANES - 1) / LANES), symmetry(symmetry), xs(blocks), ys(xs), weights(xs), changes(xs) {
        weigh(0, n, 0);
    }

    // `target` is the doubled area that each triangle should have. It cools faster if the sweeps would not fit.
    template <class Pen>
    Vec cool(Pen pen, double target, double sweeps, double seconds, Random& random) {
        Vec x(2 * n + 1);
        double point[2];
        for (int i = 0; i < n; i += symmetry.length(i)) {
            pen.shape.scatter(point, random);
            put(x, i, point);
        }
        Deadline deadline(seconds);
        double shortest = 0.08 * std::sqrt(n) * target;
        for (double sweep = 0, left; sweep < sweeps && (left = deadline.left()) > 0; sweep++) {
            double heat = COLD * std::pow(HOT / COLD, std::min(left / seconds, 1 - sweep / sweeps));
            if (pen.tidy(x))
                for (int i = 0; i < n; i += symmetry.length(i)) put(x, i, &x[2 * i]);
            for (int i = 0; i < n; i += symmetry.length(i)) {
                weigh(i + 1, i + symmetry.length(i), 1);
                double kept[] = {x[2 * i], x[2 * i + 1]};
                pen.take_out(x, i);
                float now = energy(i, target, INFINITY) + pen.toll(kept);
                for (int tries = 0; tries < TRIES; tries++) {
                    double step = shortest * (1 << random.below(5));
                    for (int k = 0; k < 2; k++) point[k] = kept[k] + step * random.between(-1, 1);
                    if (random.chance(0.2)) pen.shape.scatter(point, random);
                    pen.confine(point);
                    put(x, i, point);
                    float luck = -std::log(float(random.uniform())) * symmetry.order / symmetry.length(i);
                    float limit = now + heat * luck, toll = pen.toll(&x[2 * i]);
                    float next = toll + energy(i, target, limit - toll);
                    if (next > limit) continue;
                    now = next;
                    std::copy_n(&x[2 * i], 2, kept);
                }
                put(x, i, kept);
                weigh(i + 1, i + symmetry.length(i), 0);
            }
        }
        return x;
    }
};
