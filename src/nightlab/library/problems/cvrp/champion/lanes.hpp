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
typedef double Doubles __attribute__((vector_size(8 * W)));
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

template <class Vector, class Number>
inline Vector vector_at(const Number* place) {
    Vector found;
    __builtin_memcpy(&found, place, sizeof found);
    return found;
}

template <class Vector, class Number>
inline void store(Number* place, Vector vector) { __builtin_memcpy(place, &vector, sizeof vector); }

// A number with a tag in its last bits, so that the least of several says which it is.
inline Floats tagged(Floats v, Ints tag, int mask) { return Floats((Ints(v) & ~mask) | tag); }
inline int mask_for(int tags) { return (2 << (31 - __builtin_clz(tags))) - 1; }

inline Floats shuffled(Floats v, Ints lanes) {
#if defined(__clang__)
    Floats picked;
    for (int i = 0; i < W; i++) picked[i] = v[lanes[i]];
    return picked;
#else
    return __builtin_shuffle(v, lanes);
#endif
}

// `below` gives a bit for each lane. `rough_root` may be off by one, and its argument must be positive.
#if defined(__AVX512F__)
inline Floats rounded_root(Floats v) { return _mm512_floor_ps(_mm512_sqrt_ps(v) + 0.5f); }
inline Floats rough_root(Floats v) { return _mm512_floor_ps(v * _mm512_rsqrt14_ps(v) + 0.5f); }
inline unsigned below(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
inline Floats gather(const float* table, Ints at) { return _mm512_i32gather_ps(__m512i(at), table, 4); }
#elif defined(__AVX2__)
inline Floats rounded_root(Floats v) { return _mm256_floor_ps(_mm256_sqrt_ps(v) + 0.5f); }
inline Floats rough_root(Floats v) { return rounded_root(v); }
inline unsigned below(Floats a, Floats b) { return _mm256_movemask_ps(__m256(a < b)); }
inline Floats gather(const float* table, Ints at) { return _mm256_i32gather_ps(table, __m256i(at), 4); }
#else
inline Floats rounded_root(Floats v) {
    for (int i = 0; i < W; i++) v[i] = std::floor(std::sqrt(v[i]) + 0.5f);
    return v;
}
inline Floats rough_root(Floats v) { return rounded_root(v); }
inline unsigned below(Floats a, Floats b) {
    Ints m = a < b;
    return (m[0] & 1) | (m[1] & 2) | (m[2] & 4) | (m[3] & 8);
}
inline Floats gather(const float* table, Ints at) {
    return Floats{table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
}
#endif

// Each lane's entry of a table of 16 numbers.
inline Floats among_16(const float* table, Ints at) {
#if defined(__AVX512F__)
    return _mm512_permutexvar_ps(__m512i(at), vector_at<Floats>(table));
#elif defined(__AVX2__)
    __m256 low = _mm256_permutevar8x32_ps(vector_at<Floats>(table), __m256i(at));
    __m256 high = _mm256_permutevar8x32_ps(vector_at<Floats>(table + W), __m256i(at));
    return _mm256_blendv_ps(low, high, __m256(at << 28));
#else
    return gather(table, at);
#endif
}

// The same for a longer table, which has 2W numbers to spare. A few shuffles are quicker than a gather.
inline Floats among(const float* table, int count, Ints at) {
    if (count <= 16) return among_16(table, at);
#if defined(__AVX512F__)
    if (count <= 512) {
        Floats found = {};
        for (int k = 0; k < count; k += 2 * W) {
            Floats low = vector_at<Floats>(table + k), high = vector_at<Floats>(table + k + W);
            found = at >= k ? _mm512_permutex2var_ps(low, __m512i(at), high) : found;
        }
        return found;
    }
#endif
    return gather(table, at);
}

// The least lane, in every lane.
inline Floats least(Floats v) {
#pragma GCC unroll 4
    for (int step = W / 2; step; step /= 2) v = lesser(v, shuffled(v, LANE ^ step));
    return v;
}

// Sorts each lane of 16 vectors, by Batcher's network.
inline void sort_16(Floats* keys) {
    struct Network {
        int low[63] = {}, high[63] = {};
        constexpr Network() {
            for (int p = 1, count = 0; p < 16; p *= 2)
                for (int k = p; k; k /= 2)
                    for (int j = k % p; j + k < 16; j += 2 * k)
                        for (int i = j; i < j + k && i + k < 16; i++)
                            if (i / (2 * p) == (i + k) / (2 * p)) low[count] = i, high[count++] = i + k;
        }
    };
    static constexpr Network network;
#pragma GCC unroll 63
    for (int i = 0; i < 63; i++) {
        Floats a = keys[network.low[i]], b = keys[network.high[i]];
        keys[network.low[i]] = lesser(a, b), keys[network.high[i]] = greater(b, a);
    }
}
