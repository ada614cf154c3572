// Vectors of W numbers: AVX-512, AVX2, or whatever the compiler makes of four lanes.
#pragma once
#include <cmath>
#include <cstdint>
#if defined(__AVX2__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
constexpr int W = 16;
#define EACH_LANE 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#elif defined(__AVX2__)
constexpr int W = 8;
#define EACH_LANE 0, 1, 2, 3, 4, 5, 6, 7
#else
constexpr int W = 4;
#define EACH_LANE 0, 1, 2, 3
#endif

typedef float Floats __attribute__((vector_size(4 * W)));
typedef int32_t Ints __attribute__((vector_size(4 * W)));
constexpr Ints LANE = {EACH_LANE};
constexpr float NEVER = 1e30f;

inline Floats all(float value) { return value - Floats{}; }
inline Ints all(int value) { return value - Ints{}; }

#if defined(__AVX512F__)
inline Floats lesser(Floats a, Floats b) { return _mm512_min_ps(a, b); }
inline Floats greater(Floats a, Floats b) { return _mm512_max_ps(a, b); }
#elif defined(__AVX2__)
inline Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); }
#else
inline Floats lesser(Floats a, Floats b) { return a < b ? a : b; }
inline Floats greater(Floats a, Floats b) { return a > b ? a : b; }
#endif
inline Floats positive(Floats v) { return greater(v, Floats{}); }
inline Floats within(Floats v, Floats low, Floats high) { return lesser(greater(v, low), high); }

template <class Vector, class Number>
inline Vector vector_at(const Number* place) {
    Vector found;
    __builtin_memcpy(&found, place, sizeof found);
    return found;
}

// Lanes of a and b, which are numbered from 0 to 2W - 1.
template <class Vector>
inline Vector pick(Vector a, Vector b, Ints lanes) {
#if defined(__clang__)
    Vector picked;
    for (int i = 0; i < W; i++) picked[i] = lanes[i] < W ? a[lanes[i]] : b[lanes[i] - W];
    return picked;
#else
    return __builtin_shuffle(a, b, lanes);
#endif
}

// `below` and `equal` give a bit for each lane.
#if defined(__AVX512F__)
inline Floats root(Floats v) { return _mm512_sqrt_ps(v); }
inline Floats whole_part(Floats v) { return _mm512_floor_ps(v); }
inline unsigned below(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
inline unsigned below(Ints a, Ints b) { return _mm512_cmplt_epi32_mask(__m512i(a), __m512i(b)); }
inline unsigned equal(Ints a, Ints b) { return _mm512_cmpeq_epi32_mask(__m512i(a), __m512i(b)); }
#elif defined(__AVX2__)
inline Floats root(Floats v) { return _mm256_sqrt_ps(v); }
inline Floats whole_part(Floats v) { return _mm256_floor_ps(v); }
template <class Vector>
inline unsigned below(Vector a, Vector b) { return _mm256_movemask_ps(__m256(a < b)); }
inline unsigned equal(Ints a, Ints b) { return _mm256_movemask_ps(__m256(a == b)); }
#else
inline Floats root(Floats v) {
    for (int i = 0; i < W; i++) v[i] = std::sqrt(v[i]);
    return v;
}
inline Floats whole_part(Floats v) {
    for (int i = 0; i < W; i++) v[i] = std::floor(v[i]);
    return v;
}
inline unsigned bits(Ints m) { return (m[0] & 1) | (m[1] & 2) | (m[2] & 4) | (m[3] & 8); }
template <class Vector>
inline unsigned below(Vector a, Vector b) { return bits(a < b); }
inline unsigned equal(Ints a, Ints b) { return bits(a == b); }
#endif

// The least lane, in every lane.
inline Floats least(Floats v) {
#pragma GCC unroll 4
    for (int step = W / 2; step; step /= 2) v = lesser(v, pick(v, v, LANE ^ step));
    return v;
}

inline float sum(Floats v) {
#pragma GCC unroll 4
    for (int step = W / 2; step; step /= 2) v += pick(v, v, LANE ^ step);
    return v[0];
}

// Move every lane up or down by `step`, and fill the gap from the vector that comes before or after.
inline Floats up(Floats before, Floats v, int step = 1) { return pick(before, v, LANE + (W - step)); }
inline Floats down(Floats v, Floats after, int step = 1) { return pick(v, after, LANE + step); }

// One lane, in every lane.
inline Floats spread(Floats v, int lane) { return pick(v, v, all(lane)); }

inline Floats running_sum(Floats v) {
#pragma GCC unroll 4
    for (int step = 1; step < W; step *= 2) v += up(Floats{}, v, step);
    return v;
}

inline Floats gather(const float* row, Ints places) {
#if defined(__AVX512F__)
    return _mm512_i32gather_ps(__m512i(places), row, 4);
#else
    Floats found = {};
#pragma GCC unroll 8
    for (int i = 0; i < W; i++) found[i] = row[places[i]];
    return found;
#endif
}
