// Vectors of W floats: AVX-512, AVX, or whatever the compiler makes of four lanes.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
constexpr int LANE_BITS = 4;
#define EACH_LANE 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#elif defined(__AVX2__)
constexpr int LANE_BITS = 3;
#define EACH_LANE 0, 1, 2, 3, 4, 5, 6, 7
#else
constexpr int LANE_BITS = 2;
#define EACH_LANE 0, 1, 2, 3
#endif
constexpr int W = 1 << LANE_BITS;

typedef float Floats __attribute__((vector_size(4 * W), may_alias));
typedef float Unaligned __attribute__((vector_size(4 * W), may_alias, aligned(4)));
typedef int32_t Ints __attribute__((vector_size(4 * W)));
constexpr Ints LANE = {EACH_LANE};

#define INLINE inline __attribute__((always_inline))

INLINE Floats all(float value) { return value - Floats{}; }
INLINE Floats lesser(Floats a, Floats b) { return a < b ? a : b; }
INLINE Floats greater(Floats a, Floats b) { return a > b ? a : b; }

// Lanes of a and b, which are numbered from 0 to 2W - 1.
INLINE Floats pick(Floats a, Floats b, Ints lanes) {
#if defined(__clang__)
    Floats picked;
    for (int i = 0; i < W; i++) picked[i] = lanes[i] < W ? a[lanes[i]] : b[lanes[i] - W];
    return picked;
#else
    return __builtin_shuffle(a, b, lanes);
#endif
}

INLINE float total(Floats v) {
#pragma GCC unroll 4
    for (int step = W / 2; step; step /= 2) v += pick(v, v, LANE ^ step);
    return v[0];
}

// The sum of term(0) to term(count - 1), where 4 divides count. Long sums go on in double precision.
template <class Term>
INLINE double sum_of(int count, Term term) {
    double sum = 0;
    for (int first = 0; first < count; first += 128) {
        Floats a{}, b{}, c{}, d{};
        for (int i = first, end = first + 128 < count ? first + 128 : count; i < end; i += 4)
            a += term(i), b += term(i + 1), c += term(i + 2), d += term(i + 3);
        sum += total((a + b) + (c + d));
    }
    return sum;
}

inline double dot(const Floats* a, const Floats* b, int count) {
    return sum_of(count, [&](int i) { return a[i] * b[i]; });
}

inline float largest(const Floats* values, int count) {
    Floats a = values[0], b = values[1];
    for (int i = 2; i < count; i += 2) a = greater(a, values[i]), b = greater(b, values[i + 1]);
    a = greater(a, b);
    for (int step = W / 2; step; step /= 2) a = greater(a, pick(a, a, LANE ^ step));
    return a[0];
}

// Vectors that begin as zeros, with a spare one at each end, so that neighbours can be read without a test.
class Buffer {
    void* memory;
    Floats* first;

public:
    explicit Buffer(size_t count) : memory(calloc(count + 3, sizeof(Floats))) {
        first = reinterpret_cast<Floats*>((uintptr_t(memory) / sizeof(Floats) + 2) * sizeof(Floats));
    }
    Buffer(const Buffer&) = delete;
    ~Buffer() { free(memory); }
    operator Floats*() const { return first; }
    float* numbers() const { return reinterpret_cast<float*>(first); }
};
