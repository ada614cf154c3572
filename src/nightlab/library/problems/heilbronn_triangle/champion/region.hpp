// The region of heilbronn_triangle. A layout's size is the triangle's inner radius.
#pragma once
#include "polygon.hpp"
#include "springs.hpp"

class Region {
    static constexpr double AREA = 5.19615242270663188;  // at a radius of 1
    const Polygon triangle{3};
    int n;

public:
    static constexpr double AIM = 1.5;  // the doubled area that annealing aims at for 15 points, in units

    explicit Region(int n) : n(n) {}

    // The order of a rotation that the region can have.
    static int any_order(Random&) { return 3; }

    // Calls `cool` with a pen that has a rotation of this order.
    template <class Cool>
    Vec anneal(int, int, Random&, Cool cool) const {
        return cool(RigidPen{triangle});
    }

    // Returns the area. The region's rules are the first 3n.
    double press(const Vec& x, double pressure, Springs& springs, Vec& gradient) const {
        gradient.back() = 2 * AREA * x.back() * pressure;
        for (int i = 0; i < n; i++)
            for (int side = 0; side < 3; side++) {
                double force = springs.force(3 * i + side, triangle.towards(side, &x[2 * i]) - x.back());
                for (int k = 0; k < 2; k++) gradient[2 * i + k] += force * triangle.normals[2 * side + k];
                gradient.back() -= force;
            }
        return AREA * x.back() * x.back();
    }

    // Moves the points so that they touch all three sides, and returns the area.
    double enclose(Vec& x) const {
        double reach[3] = {-NEVER, -NEVER, -NEVER};
        for (int i = 0; i < n; i++)
            for (int side = 0; side < 3; side++) reach[side] = std::max(reach[side], triangle.towards(side, &x[2 * i]));
        x.back() = (reach[0] + reach[1] + reach[2]) / 3;
        for (int k = 0; k < 2; k++) {
            double shift = 0;
            for (int side = 0; side < 3; side++) shift += (reach[side] - x.back()) * triangle.normals[2 * side + k];
            for (int i = 0; i < n; i++) x[2 * i + k] -= shift / 1.5;
        }
        return AREA * x.back() * x.back();
    }
};
