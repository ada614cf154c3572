// A Fourier transform for convolutions: it evaluates a polynomial at the roots of x^N = i, in an order of its own.
// Modulo x^N - i, a real polynomial with 2N terms is a complex one with N, whose imaginary part is the upper half.
// So N real parts and then N imaginary parts are just the 2N terms, and nothing needs padding or sorting.
#pragma once
#include "lanes.hpp"

struct Complex {
    Floats re, im;
};
INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
INLINE Complex operator*(Complex a, Floats b) { return {a.re * b, a.im * b}; }
INLINE Complex conjugate(Complex a) { return {a.re, -a.im}; }

// Complex vectors, with all the real parts first.
struct Signal {
    Floats *re, *im;
    INLINE Complex operator[](int i) const { return {re[i], im[i]}; }
    INLINE void set(int i, Complex value) const { re[i] = value.re, im[i] = value.im; }
    INLINE Signal from(int i) const { return {re + i, im + i}; }
};

class Fourier {
public:
    const int count;  // vectors of real parts: a power of two, and at least 4

    explicit Fourier(int count) : count(count), roots(2 * count / W + 1), twists(2 * count) {
        prepare(1, M_PI / 2);
        for (int stage = 0; stage < LANE_BITS; stage++)
            for (int lane = 0; lane < W; lane++) {
                double angle = 2 * M_PI * (lane >> (stage + 1)) / (W >> stage);
                turns[stage].re[lane] = cos(angle), turns[stage].im[lane] = sin(angle);
            }
    }

    Signal signal(Floats* values) const { return {values, values + count}; }
    void forward(Signal values) const { split(values, 1, count); }
    void backward(Signal values) const { join(values, 1, count); }  // N times the inverse

private:
    Buffer roots, twists;
    Complex turns[LANE_BITS];

    // A node of the tree stands for x^length - e^(i angle), and its two children for that polynomial's factors.
    void prepare(int node, double angle) {
        if (node < count) {
            roots.numbers()[2 * node] = cos(angle / 2), roots.numbers()[2 * node + 1] = sin(angle / 2);
            prepare(2 * node, angle / 2);
            prepare(2 * node + 1, angle / 2 + M_PI);
            return;
        }
        double re = 1, im = 0, c = cos(angle / W), s = sin(angle / W);
        for (int lane = 0; lane < W; lane++) {
            twists[2 * (node - count)][lane] = re, twists[2 * (node - count) + 1][lane] = im;
            double next = re * c - im * s;
            im = re * s + im * c, re = next;
        }
    }

    INLINE Complex root(int node) const { return {all(roots.numbers()[2 * node]), all(roots.numbers()[2 * node + 1])}; }
    INLINE Complex twist(int leaf) const { return {twists[2 * (leaf - count)], twists[2 * (leaf - count) + 1]}; }

    static INLINE void spread(Complex& a, Complex& b, Complex root) {
        Complex turned = b * root;
        b = a - turned, a = a + turned;
    }

    static INLINE void gather(Complex& a, Complex& b, Complex root) {
        Complex difference = a - b;
        a = a + b, b = difference * conjugate(root);
    }

    static INLINE void shuffle(Complex& a, Complex& b, Ints first, Ints second) {
        Complex picked = {pick(a.re, b.re, first), pick(a.im, b.im, first)};
        b = {pick(a.re, b.re, second), pick(a.im, b.im, second)}, a = picked;
    }

    // The last stages lie within a vector. Two vectors are interleaved, so that every lane has work.
    INLINE void split_lanes(Complex& a, Complex& b, int leaf) const {
        const Ints zip = (LANE >> 1) + (LANE & 1) * W;
        a = a * twist(leaf), b = b * twist(leaf + 1);
#pragma GCC unroll 4
        for (int stage = 0; stage < LANE_BITS; stage++) {
            shuffle(a, b, zip, zip + W / 2);
            Complex difference = a - b;
            a = a + b, b = stage + 1 < LANE_BITS ? difference * turns[stage] : difference;
        }
    }

    INLINE void join_lanes(Complex& a, Complex& b, int leaf) const {
#pragma GCC unroll 4
        for (int stage = LANE_BITS - 1; stage >= 0; stage--) {
            Complex turned = stage + 1 < LANE_BITS ? b * conjugate(turns[stage]) : b;
            b = a - turned, a = a + turned;
            shuffle(a, b, 2 * LANE, 2 * LANE + 1);
        }
        a = a * conjugate(twist(leaf)), b = b * conjugate(twist(leaf + 1));
    }

    // Two levels of the tree in one pass over the values.
    template <bool LAST>
    INLINE void split_in_four(Signal x, int node, int q) const {
        const Complex top = root(node), left = root(2 * node), right = root(2 * node + 1);
        for (int i = 0; i < q; i++) {
            Complex a = x[i], b = x[i + q], c = x[i + 2 * q], d = x[i + 3 * q];
            spread(a, c, top), spread(b, d, top), spread(a, b, left), spread(c, d, right);
            if (LAST) split_lanes(a, b, 4 * node), split_lanes(c, d, 4 * node + 2);
            x.set(i, a), x.set(i + q, b), x.set(i + 2 * q, c), x.set(i + 3 * q, d);
        }
    }

    template <bool LAST>
    INLINE void join_four(Signal x, int node, int q) const {
        const Complex top = root(node), left = root(2 * node), right = root(2 * node + 1);
        for (int i = 0; i < q; i++) {
            Complex a = x[i], b = x[i + q], c = x[i + 2 * q], d = x[i + 3 * q];
            if (LAST) join_lanes(a, b, 4 * node), join_lanes(c, d, 4 * node + 2);
            gather(a, b, left), gather(c, d, right), gather(a, c, top), gather(b, d, top);
            x.set(i, a), x.set(i + q, b), x.set(i + 2 * q, c), x.set(i + 3 * q, d);
        }
    }

    // Depth first, so that a part is finished while it is in the cache.
    __attribute__((noinline)) void split(Signal x, int node, int length) const {
        if (length == 4) return split_in_four<true>(x, node, 1);
        const int parts = __builtin_ctz(length) % 2 ? 2 : 4, q = length / parts;
        if (parts == 4) split_in_four<false>(x, node, q);
        for (int i = 0; parts == 2 && i < q; i++) {
            Complex a = x[i], b = x[i + q];
            spread(a, b, root(node));
            x.set(i, a), x.set(i + q, b);
        }
        for (int part = 0; part < parts; part++) split(x.from(part * q), parts * node + part, q);
    }

    __attribute__((noinline)) void join(Signal x, int node, int length) const {
        if (length == 4) return join_four<true>(x, node, 1);
        const int parts = __builtin_ctz(length) % 2 ? 2 : 4, q = length / parts;
        for (int part = 0; part < parts; part++) join(x.from(part * q), parts * node + part, q);
        if (parts == 4) join_four<false>(x, node, q);
        for (int i = 0; parts == 2 && i < q; i++) {
            Complex a = x[i], b = x[i + q];
            gather(a, b, root(node));
            x.set(i, a), x.set(i + q, b);
        }
    }
};
