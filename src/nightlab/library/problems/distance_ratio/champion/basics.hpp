// Random numbers, the clock, and small tools for a layout: a row of numbers for each object, then the container's size.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <vector>

using Vec = std::vector<double>;

constexpr double PI = 3.14159265358979323846;
constexpr double NEVER = 1e300;  // a cost that anything beats

inline double dot(const double* a, const double* b, int size) {
    double sum = 0;
    for (int k = 0; k < size; k++) sum += a[k] * b[k];
    return sum;
}

inline double squared_distance(const double* a, const double* b, int size) {
    double sum = 0;
    for (int k = 0; k < size; k++) sum += (a[k] - b[k]) * (a[k] - b[k]);
    return sum;
}

// Moves the objects' mean to the origin.
inline void centre(Vec& x, int n, int width) {
    for (int k = 0; k < width; k++) {
        double mean = 0;
        for (int i = 0; i < n; i++) mean += x[i * width + k] / n;
        for (int i = 0; i < n; i++) x[i * width + k] -= mean;
    }
}

// SplitMix64.
struct Random {
    uint64_t state;

    uint64_t bits() {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        return z ^ z >> 31;
    }
    int below(int count) { return (bits() >> 32) * count >> 32; }
    double uniform() { return (int64_t(bits() >> 11) + 0.5) * 0x1p-53; }
    double between(double low, double high) { return low + (high - low) * uniform(); }
    double log_between(double low, double high) { return low * std::pow(high / low, uniform()); }
    double normal() { return std::sqrt(-2 * std::log(uniform())) * std::cos(2 * PI * uniform()); }
    bool chance(double share) { return uniform() < share; }
};

class Deadline {
    double end;

    static double now() {
        timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec + 1e-9 * time.tv_nsec;
    }

public:
    explicit Deadline(double seconds) : end(now() + seconds) {}
    double left() const { return end - now(); }
    bool passed() const { return left() <= 0; }
};

// The layout for which a list of nearly broken rules was made. The list holds until something has moved far.
class Anchor {
    Vec place;

public:
    bool moves_to(const Vec& x, int width, double far) {
        bool moved = place.empty() || std::abs(x.back() - place.back()) > far;
        for (size_t at = 0; !moved && at + 1 < x.size(); at += width)
            moved = squared_distance(&x[at], &place[at], width) > far * far;
        if (moved) place = x;
        return moved;
    }
};
