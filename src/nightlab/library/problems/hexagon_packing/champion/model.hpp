// Hexagons as rows of x, y and angle. The size and the cost are the outer hexagon's side.
#pragma once
#include "hexagon.hpp"
#include "springs.hpp"
#include "symmetry.hpp"

// Two hexagons are apart if the nearest two corners of one are beyond a side of the other. Those are a pair's rules.
class Model {
    static constexpr double SKIN = 0.2;
    struct Pair {
        int i, j;
    };
    struct Divide {
        int owner, other, side;
    };
    const Hexagon outer;
    Anchor anchor;
    std::vector<Pair> near;
    std::vector<Hexagon> shapes;
    std::vector<Divide> divides;  // by pair

    void place(const Vec& x) {
        for (int i = 0; i < n; i++) shapes[i] = Hexagon(x[3 * i], x[3 * i + 1], x[3 * i + 2]);
    }

    void list_pairs(const Vec& x) {
        near.clear();
        for (int i = 0; i < n; i++)
            for (int j = 0; j < i; j++)
                if (squared_distance(&x[3 * i], &x[3 * j], 2) < std::pow(2 + 2 * SKIN, 2)) near.push_back({i, j});
    }

    static void push(Vec& gradient, int i, Arrow lever, Arrow direction, double force) {
        gradient[3 * i] += force * direction.x;
        gradient[3 * i + 1] += force * direction.y;
        gradient[3 * i + 2] += force * lever.cross(direction);
    }

    // Visits the other's two nearest corners: each one's number, its place from the owner's centre, and its depth.
    template <class Visit>
    void corners_at(Divide divide, Visit visit) const {
        const Hexagon &owner = shapes[divide.owner], &other = shapes[divide.other];
        Arrow normal = owner.normals[divide.side];
        int first = other.side_towards(-normal);
        for (int corner : {first, first + 1}) {
            Arrow lever = other.centre - owner.centre + other.corners[corner];
            visit(corner, lever, APOTHEM - lever.along(normal));
        }
    }

    // The side of `owner` that faces `other`, and the energy of parting them there.
    double facing(int owner, int other, Divide& divide) const {
        divide = {owner, other, shapes[owner].side_towards(shapes[other].centre - shapes[owner].centre)};
        double energy = 0;
        corners_at(divide, [&](int, Arrow, double depth) { energy += depth > 0 ? depth * depth : 0; });
        return energy;
    }

    void part(Pair pair, Springs& springs, Vec& gradient) {
        int number = pair.i * n + pair.j, rule = 12 * n + 2 * number;
        Divide &divide = divides[number], second;
        // A shift belongs to one side, so a pair that has one keeps its side.
        if (!springs.shifted(rule) && !springs.shifted(rule + 1)) {
            double energy = facing(pair.i, pair.j, divide);
            if (energy == 0) return;
            if (facing(pair.j, pair.i, second) < energy) divide = second;
        }
        Arrow normal = shapes[divide.owner].normals[divide.side];
        corners_at(divide, [&](int corner, Arrow lever, double depth) {
            double force = springs.force(rule + corner % 2, depth);
            push(gradient, divide.owner, lever, normal, force);
            push(gradient, divide.other, shapes[divide.other].corners[corner], normal, -force);
        });
    }

    void confine(int i, double side, Springs& springs, Vec& gradient) const {
        for (int wall = 0; wall < 6; wall++) {
            Arrow normal = outer.normals[wall];
            double beyond = shapes[i].centre.along(normal) - APOTHEM * side;
            if (beyond < -1.01) continue;
            int first = shapes[i].side_towards(normal);
            for (int corner : {first, first + 1}) {
                Arrow lever = shapes[i].corners[corner];
                double force = springs.force(12 * i + 2 * wall + corner % 2, beyond + lever.along(normal));
                push(gradient, i, lever, normal, force);
                gradient.back() -= APOTHEM * force;
            }
        }
    }

    // The distance between two centres, as a share of that at which a side of the first would part them.
    static double clearance(const Hexagon& a, const Hexagon& b) {
        return a.gauge(b.centre - a.centre) / (APOTHEM + b.reach(a.normals[0]));
    }

    // The n cells of a turned and shifted honeycomb that need the least room.
    Vec honeycomb(Random& random) const {
        double angle = random.chance(0.5) ? PI / 6 * random.below(2) : random.between(0, PI / 6);
        Hexagon cell(0, 0, angle);
        Arrow origins[] = {{0, 0}, cell.corners[0], {APOTHEM * cell.normals[0].x, APOTHEM * cell.normals[0].y},
                           {random.between(-1, 1), random.between(-1, 1)}};
        Arrow origin = origins[std::min(3, random.below(5))];
        std::vector<std::pair<double, Arrow>> cells;
        int rows = usual_cost + 2;
        for (int a = -rows; a <= rows; a++)
            for (int b = -rows; b <= rows; b++) {
                Arrow place = origin + Arrow{1.5 * a, APOTHEM * (a + 2 * b)}.turned(cell.corners[0]);
                cells.push_back({outer.gauge(place) + 1e-3 * random.uniform(), place});
            }
        std::sort(cells.begin(), cells.end(), [](auto& a, auto& b) { return a.first < b.first; });
        Vec x;
        for (int i = 0; i < n; i++) x.insert(x.end(), {cells[i].second.x, cells[i].second.y, angle});
        x.push_back(cells[n - 1].first / APOTHEM + 1);
        return x;
    }

    Symmetry any_symmetry(Random& random) const {
        constexpr int ORDERS[] = {2, 3, 3, 6};
        if (random.chance(0.7)) return Symmetry::of(3, ORDERS[random.below(4)], {1}, 0).among(n, 1, random);
        int across = random.chance(0.5) ? 1 : -1;  // a mirror through two corners, or two sides
        return Symmetry{2, 0, 3, {1.0 * across, 0, 0, 0, -1.0 * across, 0, 0, 0, -1}}.among(n, usual_cost, random);
    }

public:
    const int n, width = 3, rules;
    const double unit = 1, stride = 0.5, softest = 0.1, shaken = 0.5, usual_cost;

    Model(int n, int) : shapes(n), divides(n * n), n(n), rules(12 * n + 2 * n * n), usual_cost(std::sqrt(n) + 0.6) {}

    double press(const Vec& x, double pressure, Springs& springs, Vec& gradient) {
        if (anchor.moves_to(x, width, SKIN)) list_pairs(x);
        place(x);
        gradient.back() = pressure;
        for (Pair pair : near)
            if (squared_distance(&x[3 * pair.i], &x[3 * pair.j], 2) < 4.01) part(pair, springs, gradient);
        for (int i = 0; i < n; i++) confine(i, x.back(), springs, gradient);
        return x.back();
    }

    // Spreads a layout so that it keeps every rule, and returns its cost. The margins cover all rounding.
    double fit(Vec& x) {
        constexpr double ULP = 0x1p-52;
        double tightest = 1, extent = 0, side = 0;
        for (int i = 0; i < n; i++) x[3 * i + 2] = std::remainder(x[3 * i + 2], PI / 3);
        place(x);
        if (anchor.moves_to(x, width, SKIN)) list_pairs(x);
        for (Pair pair : near) {
            const Hexagon &a = shapes[pair.i], &b = shapes[pair.j];
            tightest = std::min(tightest, std::max(clearance(a, b), clearance(b, a)));
        }
        if (!(tightest > 1e-4)) return NEVER;
        for (const Hexagon& shape : shapes) extent = std::max(extent, outer.gauge(shape.centre) / tightest);
        double spread = (1 + (8 + extent) * ULP) / tightest;
        for (int i = 0; i < n; i++) {
            Arrow moved{x[3 * i] *= spread, x[3 * i + 1] *= spread};
            side = std::max(side, (outer.gauge(moved) + shapes[i].reach(outer.normals[1])) / APOTHEM);
        }
        return x.back() = side * (1 + 6 * ULP);
    }

    // A random place and angle for a hexagon.
    void scatter(const Vec& x, double* row, Random& random) const {
        do {
            row[0] = random.between(-1, 1);
            row[1] = random.between(-1, 1);
        } while (outer.gauge({row[0], row[1]}) > APOTHEM);
        row[0] *= x.back() - 1;
        row[1] *= x.back() - 1;
        row[2] = random.between(0, PI / 3);
    }

    // How badly hexagon i would fit at a place, if all were discs.
    double crowding(const Vec& x, int i, const double* row) const {
        double sum = 0;
        for (int j = 0; j < n; j++) {
            double square = squared_distance(row, &x[3 * j], 2);
            if (j != i && square < 4) sum += std::pow(2 - std::sqrt(square), 2);
        }
        return sum;
    }

    Layout start(Random plan, Random& random, double seconds) const {
        if (seconds <= 0 || plan.chance(0.4)) return {honeycomb(random)};
        Vec x(3 * n + 1, usual_cost);
        for (int i = 0; i < n; i++) scatter(x, &x[3 * i], random);
        Symmetry symmetry = plan.chance(0.6) ? any_symmetry(plan) : Symmetry{};
        symmetry.impose(x, n);
        return {x, symmetry};
    }
};
