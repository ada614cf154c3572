// The region of heilbronn_convex: the points' hull. A layout's size is not used.
#pragma once
#include "polygon.hpp"
#include "springs.hpp"

class Region {
    friend class FreePen;
    int n;
    std::vector<int> order, hull;  // the hull goes anticlockwise, and ends with its first corner

    double hull_area(const Vec& x) {
        auto before = [&](int i, int j) {
            return std::pair(x[2 * i], x[2 * i + 1]) < std::pair(x[2 * j], x[2 * j + 1]);
        };
        for (int i = 1; i < n; i++)  // the last order is nearly right
            for (int j = i; j > 0 && before(order[j], order[j - 1]); j--) std::swap(order[j], order[j - 1]);
        hull.clear();
        for (int step = 0, kept = 1; step < 2 * n - 1; step++) {
            int i = order[step < n ? step : 2 * n - 2 - step];
            if (step == n) kept = hull.size();
            while (int(hull.size()) > kept && turn(&x[2 * hull.end()[-2]], &x[2 * hull.back()], &x[2 * i]) <= 0)
                hull.pop_back();
            hull.push_back(i);
        }
        double area = 0;
        for (size_t at = 2; at < hull.size(); at++)
            area += turn(&x[2 * hull[0]], &x[2 * hull[at - 1]], &x[2 * hull[at]]);
        return area / 2;
    }

public:
    static constexpr double AIM = 1.75;  // the doubled area that annealing aims at for 15 points, in units

    explicit Region(int n) : n(n) {
        for (int i = 0; i < n; i++) order.push_back(i);
    }

    // The order of a rotation that the region can have.
    static int any_order(Random& random) { return 2 + random.below(6); }

    // Calls `cool` with a pen for `count` points that has a rotation of this order.
    template <class Cool>
    Vec anneal(int count, int order, Random& plan, Cool cool) const;

    // Returns the area.
    double press(const Vec& x, double pressure, Springs&, Vec& gradient) {
        double area = hull_area(x);
        for (size_t at = 1; at < hull.size(); at++) {
            int i = 2 * hull[at - 1], j = 2 * hull[at];
            for (int end : {i, j}) {
                gradient[end] += pressure * (x[j + 1] - x[i + 1]) / 2;
                gradient[end + 1] -= pressure * (x[j] - x[i]) / 2;
            }
        }
        return area;
    }

    // Spreads the points equally in all directions, which changes no area, and returns the hull's.
    double enclose(Vec& x) {
        centre(x, n, 2);
        double xx = 0, xy = 0, yy = 0;
        for (int i = 0; i < 2 * n; i += 2) xx += x[i] * x[i], xy += x[i] * x[i + 1], yy += x[i + 1] * x[i + 1];
        double root = std::sqrt(xx * yy - xy * xy), scale = std::sqrt(root * (xx + yy + 2 * root));
        for (int i = 0; i < 2 * n && scale > 0; i += 2) {
            double across = ((yy + root) * x[i] - xy * x[i + 1]) / scale;
            x[i + 1] = ((xx + root) * x[i + 1] - xy * x[i]) / scale;
            x[i] = across;
        }
        x.back() = 0;
        return hull_area(x);
    }
};

// Keeps the hull's area at 1 while the points are annealed, by a pressure. Its shape is free.
class FreePen {
    Region region;
    Vec others;
    double pressure;

public:
    const Polygon shape{8};  // where points jump to

    explicit FreePen(int n) : region(n), pressure(n) {}

    // Scales the area back, and presses harder if it had grown. Returns whether points have moved.
    bool tidy(Vec& x) {
        double area = region.enclose(x);
        if (!(area > 0)) return true;
        pressure *= std::clamp(area * area, 0.8, 1.25);
        for (double& value : x) value /= std::sqrt(area);
        return true;
    }

    // Prepares the tolls of point i.
    void take_out(const Vec& x, int i) {
        others = x;
        others[2 * i] = others[2 * i + 1] = 0;
        region.hull_area(others);
    }

    // The energy of the area that a point adds to the others' hull.
    double toll(const double* point) const {
        const std::vector<int>& hull = region.hull;
        double added = 0;
        for (size_t at = 1; at < hull.size(); at++)
            added += std::max(0.0, turn(&others[2 * hull[at]], &others[2 * hull[at - 1]], point));
        return pressure * added / 2;
    }

    void confine(double*) const {}
};

// A free hull grows round, and the best ones of few points often have fewer corners.
template <class Cool>
Vec Region::anneal(int count, int order, Random& plan, Cool cool) const {
    if (plan.chance(n / (n + 25.0))) return cool(FreePen(count));
    int sides = 5 + plan.below(1 + n / 3);
    return cool(RigidPen{Polygon((sides + order - 1) / order * order)});
}
