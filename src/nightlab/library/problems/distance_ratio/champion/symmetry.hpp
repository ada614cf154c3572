// A cyclic symmetry of a layout: a linear map, and the objects in orbits under it.
#pragma once
#include "basics.hpp"

// The first `fixed` objects are their own images. Each further `order` objects are an orbit, led by its first.
struct Symmetry {
    int order = 1, fixed = 0, width = 0;
    Vec matrix;

    // It turns the first planes by these multiples of a full turn over `order`, and flips the next `flips` axes.
    static Symmetry of(int width, int order, const std::vector<int>& turns, int flips) {
        Symmetry made{order, 0, width, Vec(width * width)};
        int axis = 0;
        for (int turn : turns) {
            double *corner = &made.matrix[axis * (width + 1)], angle = 2 * PI * turn / order;
            corner[0] = corner[width + 1] = std::cos(angle);
            corner[1] = -(corner[width] = std::sin(angle));
            axis += 2;
        }
        for (; axis < width; axis++) made.matrix[axis * (width + 1)] = flips-- > 0 ? -1 : 1;
        return made;
    }

    // Chooses how many of n objects are fixed. If they cannot be so few, no symmetry is left.
    Symmetry among(int n, int most_fixed, Random& random) const {
        int least = n % order, most = std::min(n, most_fixed);
        if (least > most) return {};
        return {order, least + order * random.below((most - least) / order + 1), width, matrix};
    }

    int leader(int i) const { return i < fixed ? i : i - (i - fixed) % order; }
    int length(int i) const { return i < fixed ? 1 : order; }

    // Makes the orbit that object i leads symmetric.
    void follow(Vec& x, int i) const {
        if (order == 1) return;
        constexpr int WIDEST = 8;
        double *row = &x[i * width], image[WIDEST], last[WIDEST];
        std::copy_n(row, width, image);
        for (int power = 1; power < order; power++) {
            std::copy_n(image, width, last);
            for (int k = 0; k < width; k++) {
                image[k] = dot(&matrix[k * width], last, width);
                if (i < fixed) row[k] += (image[k] - row[k]) / (power + 1);  // the mean of its images
                else row[power * width + k] = image[k];
            }
        }
    }

    void impose(Vec& x, int n) const {
        for (int i = 0; i < n; i += length(i)) follow(x, i);
    }
};

struct Layout {
    Vec x;
    Symmetry symmetry = {};
    double cost = NEVER;
    uint64_t recipe = 0;  // the seed of the choices that its start was made with
};
