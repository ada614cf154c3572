// A regular polygon of area 1 around the origin, with one side at the bottom.
#pragma once
#include "basics.hpp"

// Twice a triangle's area; negative if its corners go clockwise.
inline double turn(const double* a, const double* b, const double* c) {
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

struct Polygon {
    int sides;
    double slope, radius;  // half a side over the radius; the distance to a side
    Vec normals;

    explicit Polygon(int sides) : sides(sides), slope(std::tan(PI / sides)), radius(1 / std::sqrt(sides * slope)) {
        for (int side = 0; side < sides; side++) {
            normals.push_back(std::sin(2 * PI * side / sides));
            normals.push_back(-std::cos(2 * PI * side / sides));
        }
    }

    double towards(int side, const double* point) const { return dot(&normals[2 * side], point, 2); }

    void scatter(double* point, Random& random) const {
        const double* normal = &normals[2 * random.below(sides)];
        double out = radius * std::sqrt(random.uniform()), across = out * slope * random.between(-1, 1);
        point[0] = out * normal[0] - across * normal[1];
        point[1] = out * normal[1] + across * normal[0];
    }
};

// A pen holds the points while they are annealed. This one's sides cannot move, so it charges no toll.
struct RigidPen {
    Polygon shape;

    bool tidy(Vec&) { return false; }
    void take_out(const Vec&, int) {}
    double toll(const double*) const { return 0; }

    void confine(double* point) const {
        double out = shape.radius;
        for (int side = 0; side < shape.sides; side++) out = std::max(out, shape.towards(side, point));
        for (int k = 0; k < 2; k++) point[k] *= shape.radius / out;
    }
};
