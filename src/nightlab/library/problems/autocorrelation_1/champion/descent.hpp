// L-BFGS with a filter as its preconditioner. The two loops work on inner products, so the history is only read twice.
#pragma once
#include <time.h>

#include "landscape.hpp"

inline double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

class Descent {
public:
    static constexpr int MEMORY = 8;  // moves that are remembered
    Landscape& landscape;
    const int count;
    Buffer x;
    double value = 0;

    Descent(Landscape& landscape)
        : landscape(landscape), count(landscape.count), x(count), trial(count), gradient(count),
          next(count), filtered(count), next_filtered(count), direction(count), history(2 * MEMORY * (count + 1)) {}

    // Goes downhill from x, until the evaluations or the time are used up. Without gains there is no preconditioner.
    void run(const Unaligned* gains, int evaluations, double deadline, bool learn) {
        used = 1, kept = 0;
        value = landscape.evaluate(x, gradient);
        precondition(gradient, gains, filtered);
        scale = 1e-3 * sqrt(dot(x, x, count) / (dot(filtered, filtered, count) + 1e-30));
        for (int round = 0; used < evaluations && ((count < 256 && round % 16) || now() < deadline); round++) {
            choose_direction();
            const double slope = dot(direction, gradient, count), length = slope < 0 ? search_line(slope) : 0;
            if (length == 0 && kept == 0) break;
            if (length == 0) {
                kept = 0;
                continue;
            }
            precondition(next, gains, next_filtered);
            remember(length, length * (next_slope - slope));
        }
        landscape.evaluate(x, gradient, learn);
    }

private:
    Buffer trial, gradient, next, filtered, next_filtered, direction, history;
    int used = 0, kept = 0, oldest = 0;
    double scale = 1, next_slope = 0;
    // With s for a move, y for the change of gradient, z for that filtered, and g for the gradient; by slot.
    double sy[MEMORY][MEMORY] = {}, zy[MEMORY][MEMORY] = {}, sg[MEMORY] = {}, zg[MEMORY] = {};

    int slot(int age) const { return oldest + age < MEMORY ? oldest + age : oldest + age - MEMORY; }
    Floats* move(int slot) const { return history + 2 * slot * (count + 1); }
    Floats* change(int slot) const { return move(slot) + count + 1; }

    void precondition(const Floats* values, const Unaligned* gains, Floats* into) {
        if (gains) landscape.filter(values, gains, into);
        else memcpy(into, values, count * sizeof(Floats));
    }

    void choose_direction() {
        double first[MEMORY], second[MEMORY];
        int at[MEMORY];
        for (int i = 0; i < kept; i++) at[i] = slot(i);
        for (int i = kept - 1; i >= 0; i--) {
            double sum = sg[at[i]];
            for (int j = kept - 1; j > i; j--) sum -= first[j] * sy[at[i]][at[j]];
            first[i] = sum / sy[at[i]][at[i]];
        }
        const Floats* vectors[2 * MEMORY];
        float factors[2 * MEMORY];
        for (int i = 0; i < kept; i++) {
            double sum = zg[at[i]];
            for (int j = 0; j < kept; j++) sum -= first[j] * zy[at[i]][at[j]];
            sum *= scale;
            for (int j = 0; j < i; j++) sum += second[j] * sy[at[j]][at[i]];
            second[i] = first[i] - sum / sy[at[i]][at[i]];
            vectors[2 * i] = move(at[i]), factors[2 * i] = -second[i];
            vectors[2 * i + 1] = change(at[i]), factors[2 * i + 1] = scale * first[i];
        }
        const float own = -scale;
        for (int i = 0; i < count; i += 4) {
            Floats sums[4];
            for (int k = 0; k < 4; k++) sums[k] = own * filtered[i + k];
            for (int j = 0; j < 2 * kept; j++)
                for (int k = 0; k < 4; k++) sums[k] += factors[j] * vectors[j][i + k];
            for (int k = 0; k < 4; k++) direction[i + k] = sums[k];
        }
    }

    // A length that meets Wolfe's conditions, or 0. Where values differ by mere rounding, the slopes decide.
    double search_line(double slope) {
        const double rounding = 4e-7 * fabs(value);
        double length = 1, short_one = 0, long_one = 0;
        for (int attempt = 0; attempt < 14; attempt++) {
            const float step = length;
            for (int i = 0; i < count; i++) trial[i] = x[i] + step * direction[i];
            const double reached = landscape.evaluate(trial, next), rise = reached - value;
            used++;
            next_slope = dot(direction, next, count);
            if (!(rise < -rounding || (rise < rounding && next_slope < -0.9 * slope))) {
                long_one = length;
                const double share = next_slope > 0 ? slope / (slope - next_slope) : 0.3;
                length = short_one + (long_one - short_one) * fmin(fmax(share, 0.1), 0.6);
            } else if (next_slope < 0.95 * slope) {
                short_one = length;
                length = long_one ? (short_one + long_one) / 2 : 4 * length;
            } else {
                value = reached;
                return length;
            }
        }
        return 0;
    }

    // Takes the step, and brings the inner products up to date. Those with y are differences of those with g.
    void remember(float length, double curvature) {
        if (kept == MEMORY) oldest = slot(1), kept--;
        const int last = slot(kept++);
        Floats *s = move(last), *z = change(last);
        const double spread = sum_of(count, [&](int i) {
            const Floats y = next[i] - gradient[i];
            s[i] = length * direction[i], z[i] = next_filtered[i] - filtered[i];
            x[i] = trial[i], gradient[i] = next[i], filtered[i] = next_filtered[i];
            return y * z[i];
        });
        for (int age = 0; age < kept; age++) {
            const int i = slot(age);
            const double with_move = dot(move(i), gradient, count), with_change = dot(change(i), gradient, count);
            sy[i][last] = i == last ? curvature : with_move - sg[i];
            zy[i][last] = zy[last][i] = i == last ? spread : with_change - zg[i];
            sg[i] = with_move, zg[i] = with_change;
        }
        if (spread > 0) scale = curvature / spread;
        else kept = 0;
    }
};
