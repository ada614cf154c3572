// The geometry of regular hexagons of side 1.
#pragma once
#include "basics.hpp"

constexpr double APOTHEM = 0.86602540378443864676;

struct Arrow {
    double x, y;

    Arrow operator+(Arrow other) const { return {x + other.x, y + other.y}; }
    Arrow operator-(Arrow other) const { return {x - other.x, y - other.y}; }
    Arrow operator-() const { return {-x, -y}; }
    double along(Arrow other) const { return x * other.x + y * other.y; }
    double cross(Arrow other) const { return x * other.y - y * other.x; }
    Arrow turned(Arrow by) const { return {x * by.x - y * by.y, x * by.y + y * by.x}; }
};

// Side k lies between corners k and k + 1.
struct Hexagon {
    Arrow centre, corners[7], normals[6];

    Hexagon(double x = 0, double y = 0, double angle = 0) : centre{x, y} {
        Arrow spoke{std::cos(angle), std::sin(angle)};
        corners[0] = corners[6] = spoke;
        corners[1] = spoke.turned({0.5, APOTHEM});
        corners[2] = spoke.turned({-0.5, APOTHEM});
        normals[0] = spoke.turned({APOTHEM, 0.5});
        normals[1] = {-spoke.y, spoke.x};
        normals[2] = spoke.turned({-APOTHEM, 0.5});
        for (int k = 0; k < 3; k++) {
            corners[k + 3] = -corners[k];
            normals[k + 3] = -normals[k];
        }
    }

    int side_towards(Arrow direction) const {
        double a = direction.along(normals[0]), b = direction.along(normals[1]), c = b - a;
        int side = std::abs(a) > std::abs(b) ? 0 : 1;
        double most = side ? b : a;
        if (std::abs(c) > std::abs(most)) side = 2, most = c;
        return most > 0 ? side : side + 3;
    }

    // How far a point is in the direction of the side that faces it.
    double gauge(Arrow point) const { return point.along(normals[side_towards(point)]); }

    // How far it extends from its centre in a direction.
    double reach(Arrow direction) const {
        double most = 0;
        for (int k = 0; k < 3; k++) most = std::max(most, std::abs(direction.along(corners[k])));
        return most;
    }
};
