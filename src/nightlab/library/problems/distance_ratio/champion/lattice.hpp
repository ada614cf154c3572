// Compact clusters of the root lattices A, D and E, which are the densest ones in up to eight dimensions.
#pragma once
#include <queue>
#include <set>

#include "basics.hpp"

class Lattice {
    int width;
    std::vector<Vec> roots;  // the steps to a site's neighbours, of length 1

    // Tells sites apart, whatever the rounding.
    static long long key(const Vec& site) {
        double sum = 0;
        for (double value : site) sum = 1.2345678 * sum + value;
        return std::llround(sum * 1e7 + 0.123);
    }

    std::vector<Vec> sites_around(const Vec& middle, size_t count) const {
        std::vector<Vec> met{Vec(width)}, sites;
        std::set<long long> seen{key(met[0])};
        std::priority_queue<std::pair<double, int>> nearest;
        nearest.push({0, 0});
        while (sites.size() < count) {
            sites.push_back(met[nearest.top().second]);
            nearest.pop();
            Vec site(width);
            for (const Vec& root : roots) {
                for (int k = 0; k < width; k++) site[k] = sites.back()[k] + root[k];
                if (!seen.insert(key(site)).second) continue;
                nearest.push({-squared_distance(site.data(), middle.data(), width), met.size()});
                met.push_back(site);
            }
        }
        return sites;
    }

public:
    // Its Dynkin diagram is a path, with the last node joined to node `fork`.
    Lattice(int width, int fork) : width(width) {
        for (int i = 0; i < width; i++) {  // Cholesky's method makes a basis from the diagram
            Vec root(width);
            for (int j = 0; j < i; j++) {
                double product = j == (i == width - 1 ? fork : i - 1) ? -0.5 : 0;
                root[j] = (product - dot(root.data(), roots[j].data(), j)) / roots[j][j];
            }
            root[i] = std::sqrt(1 - dot(root.data(), root.data(), i));
            roots.push_back(root);
        }
        std::set<long long> seen;
        for (const Vec& root : roots) seen.insert(key(root));
        for (size_t at = 0; at < roots.size(); at++)
            for (int mirror = 0; mirror < width; mirror++) {
                Vec image = roots[at];
                double along = 2 * dot(image.data(), roots[mirror].data(), width);
                for (int k = 0; k < width; k++) image[k] -= along * roots[mirror][k];
                if (seen.insert(key(image)).second) roots.push_back(image);
            }
    }

    // Takes n sites near a random place: each time the nearest one that keeps the greatest distance least.
    Vec cluster(int n, Random& random) const {
        Vec middle(width), x;
        int steps = 1 + random.below(width + 1), parts = 2 + random.below(3);
        while (steps--) {  // simple fractions of roots are the lattice's holes and centres of symmetry
            const Vec& root = roots[random.below(roots.size())];
            for (int k = 0; k < width; k++) middle[k] += root[k] / parts + 0.01 * random.normal();
        }
        std::vector<Vec> sites = sites_around(middle, 2 * n + 4 * width);
        Vec farthest(sites.size());
        double greatest = random.uniform() * 4 * squared_distance(sites[n].data(), middle.data(), width);
        for (int i = 0; i < n; i++) {
            size_t taken = 0;
            for (size_t at = 1; at < sites.size(); at++)
                if (std::max(farthest[at], greatest) < std::max(farthest[taken], greatest) - 1e-6) taken = at;
            greatest = std::max(greatest, farthest[taken]);
            x.insert(x.end(), sites[taken].begin(), sites[taken].end());
            farthest[taken] = NEVER;
            for (size_t at = 0; at < sites.size(); at++)
                farthest[at] = std::max(farthest[at], squared_distance(sites[at].data(), sites[taken].data(), width));
        }
        x.push_back(0);
        return x;
    }
};
