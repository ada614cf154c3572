// Each of the four scores is the peak of a curve that is quadratic in the heights. This is that peak, smoothed.
#pragma once
#include "fourier.hpp"

enum Kind { PEAK, FLATNESS, OVERLAP };  // the first and third inequality; the second, inverted; Erdős's problem

struct Smoothing {
    double softness;   // about how far below the peak a point of the curve still counts
    double stiffness;  // of the springs that hold the heights in their range
    int squared;       // the variables are the heights' square roots
};

class Landscape {
public:
    const Kind kind;
    const int steps;
    const Fourier fourier;
    const int count;  // vectors that hold the heights
    Smoothing smoothing{};
    float peak = 0;  // at the last point

    Landscape(Kind kind, int steps, float low, float high)
        : kind(kind), steps(steps), fourier(vectors_for(steps)), count((steps + 4 * W - 1) / (4 * W) * 4), low(low),
          high(high), inside(count), heights(count), forces(count), pushes(count), spectrum(2 * fourier.count),
          curve(2 * fourier.count), weights(2 * fourier.count), multipliers(2 * fourier.count),
          box(2 * fourier.count) {
        for (int i = 0; i < steps; i++) inside.numbers()[i] = 1;
        transform(inside, box);
    }

    // The smoothed peak times the number of steps, so that the gradient's entries do not shrink as those grow.
    // With `learn`, the weights and forces at x become the multipliers of later calls.
    double evaluate(const Floats* x, Floats* gradient, bool learn = false) {
        const double mean = normalise(x);
        const Signal f = transform(heights, spectrum), w = fourier.signal(weights);
        const double unit = trace(f);
        peak = largest(curve, 2 * fourier.count);
        double value = smooth_peak();
        if (learn) memcpy(multipliers, weights, 2 * fourier.count * sizeof(Floats));
        if (kind == FLATNESS) pull_back_flatness();
        if (kind == OVERLAP) negate(w.im);
        fourier.forward(w);
        const Floats scale = all(unit / (fourier.count * W));
        const Signal one = fourier.signal(box);
        for (int i = 0; i < fourier.count; i++)
            if (kind == OVERLAP) w.set(i, (conjugate(w[i]) * (one[i] - f[i]) - w[i] * f[i]) * scale);
            else w.set(i, w[i] * conjugate(f[i]) * (2 * scale));
        fourier.backward(w);
        if (smoothing.stiffness > 0) value += springs(w.re, learn);
        pull_back(x, mean, w.re, gradient);
        learnt |= learn;
        return value;
    }

    void forget() { learnt = false; }

    Signal transform(const Floats* values, Floats* into) const {
        memcpy(into, values, count * sizeof(Floats));
        memset(into + count, 0, (2 * fourier.count - count) * sizeof(Floats));
        fourier.forward(fourier.signal(into));
        return fourier.signal(into);
    }

    // Multiplies each frequency of the values by its gain.
    void filter(const Floats* values, const Unaligned* gains, Floats* into) {
        const Signal s = transform(values, weights);
        for (int i = 0; i < fourier.count; i++) s.set(i, s[i] * gains[i]);
        fourier.backward(s);
        for (int i = 0; i < count; i++) into[i] = s.re[i] * inside[i];
    }

private:
    const float low, high;
    Buffer inside;  // 1 for a step, and 0 for the rest of the last vectors
    Buffer heights, forces, pushes, spectrum, curve, weights, multipliers, box;
    bool learnt = false;  // whether multipliers and forces hold an augmented Lagrangian's estimates
    float level = 0;      // above which the curve is penalised
    double squares = 0;   // the second inequality's curve's integral, which is also that of its square
    double penalty = 0;

    static int vectors_for(int steps) {
        int vectors = 4;
        while (vectors * W < steps) vectors *= 2;
        return vectors;
    }

    void negate(Floats* values) const {
        for (int i = 0; i < fourier.count; i++) values[i] = -values[i];
    }

    // Scales the heights to the mean 1, or for the overlap shifts them to the mean 1/2. Returns the mean that they had.
    double normalise(const Floats* x) {
        const bool squared = smoothing.squared;
        Floats* f = heights;
        const double mean = sum_of(count, [&](int i) { return f[i] = squared ? x[i] * x[i] : x[i]; }) / steps;
        const float scale = kind == OVERLAP ? 1 : 1 / mean, shift = kind == OVERLAP ? 0.5 - mean : 0;
        for (int i = 0; i < count; i++) f[i] = f[i] * scale + shift * inside[i];
        return mean;
    }

    // From the gradient by the normalised heights to that by the variables.
    void pull_back(const Floats* x, double mean, const Floats* by_height, Floats* gradient) const {
        const float drift = dot(by_height, kind == OVERLAP ? inside : heights, count) / steps;
        const float scale = kind == OVERLAP ? 1 : 1 / mean;
        const bool squared = smoothing.squared;
        for (int i = 0; i < count; i++) gradient[i] = (by_height[i] - drift) * scale * (squared ? 2 * x[i] : inside[i]);
    }

    // Fills the curve, and returns the factor between it and the plain convolution.
    double trace(Signal f) {
        const Signal c = fourier.signal(curve), one = fourier.signal(box);
        const Floats scale = all(2.0 / steps / (fourier.count * W));
        for (int i = 0; i < fourier.count; i++)
            c.set(i, (kind == OVERLAP ? (one[i] - f[i]) * conjugate(f[i]) : f[i] * f[i]) * scale);
        fourier.backward(c);
        if (kind == OVERLAP) negate(c.im);  // negative shifts wrap round with the factor -i
        if (kind != FLATNESS) return 2.0 / steps;
        squares = sum_of(2 * fourier.count, [&](int i) { return c.re[i] * blurred(i); });
        const float factor = 2.0 * steps / squares;
        for (int i = 0; i < 2 * fourier.count; i++) c.re[i] *= factor;
        squares *= double(factor) * factor;
        return 2.0 / steps * factor;
    }

    // The integral of the square of a piecewise linear curve is the sum of curve * blurred.
    INLINE Floats blurred(int i) const {
        const float* at = curve.numbers() + i * W;
        return (4 * curve[i] + *(const Unaligned*)(at - 1) + *(const Unaligned*)(at + 1)) * (1.0f / 6);
    }

    // That curve was divided by its own mean height, and the penalty by its width, which adds a term to the weights.
    void pull_back_flatness() {
        const float share = 2 * (dot(weights, curve, 2 * fourier.count) - penalty) / squares;
        for (int i = 0; i < 2 * fourier.count; i++) weights[i] -= share * blurred(i);
    }

    // The least, over all levels, of the level plus a quadratic penalty on what exceeds it. Newton's method finds it.
    // Its gradient is left in the weights, which add up to the number of steps.
    double smooth_peak() {
        // The second inequality's curve may be narrow. The penalty is a mean over its own width, or a spike would win.
        const float softness = smoothing.softness * (kind == FLATNESS ? squares / steps : 1), rate = 1 / softness;
        const int length = 2 * fourier.count;
        Floats *w = weights, *c = curve;
        const float base = level = level > 0 && level < peak ? level : peak - softness;
        for (int i = 0; i < length; i++) w[i] = learnt ? (c[i] - base) * rate + multipliers[i] : (c[i] - base) * rate;
        float rise = 0;
        for (int round = 0; round < 30; round++) {
            Ints above{};
            const double sum = sum_of(length, [&](int i) {
                above -= w[i] > rise;
                return greater(w[i] - rise, all(0));
            });
            const float change = (sum - steps) / fmaxf(total(__builtin_convertvector(above, Floats)), 1);
            rise += change;
            if (fabsf(change) < 2e-3f) break;
        }
        penalty = softness / 2 * sum_of(length, [&](int i) {
            w[i] = greater(w[i] - rise, all(0));
            return w[i] * w[i];
        });
        level = base + rise * softness;
        return steps * (base + double(rise) * softness) + penalty;
    }

    // The energy of the springs. Their forces are added to the gradient.
    double springs(Floats* gradient, bool learn) {
        const float stiffness = smoothing.stiffness, give = learnt ? 1 / stiffness : 0;
        const Floats least = all(low), most = all(high);
        Floats* push = learn ? forces : pushes;
        const double sum = sum_of(count, [&](int i) {
            const Floats at = heights[i] + give * forces[i];
            push[i] = stiffness * (at - lesser(greater(at, least), most));
            gradient[i] += push[i];
            return push[i] * push[i];
        });
        return sum / (2 * stiffness);
    }
};
