// The instance, as given and in the single precision of the search; each customer's neighbours; and plans.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

struct Random {  // SplitMix64
    uint64_t state;
    uint64_t next() {
        uint64_t z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        return z ^ z >> 31;
    }
    int under(int count) { return (next() >> 32) * count >> 32; }
    float unit() { return int(next() >> 40) * 0x1p-24f; }
};

struct Tour {
    std::vector<int> stops;
    float load_price = 0, time_price = 0;  // of a unit of overload and of lateness, as the search last set them
};

struct Plan {
    std::vector<Tour> tours;
    double cost = INFINITY;  // stays so unless the plan is feasible
};

// The caller's numbers, which alone decide what is feasible. Node 0 is the depot.
struct Given {
    static constexpr double HAIR = 1 + 1e-13;  // decimals may add up to a hair over what they are
    static constexpr double UNSET = 1e17;      // a limit beyond this is none

    int nodes;
    const double *matrix, *coords, *windows, *service;
    const int64_t* demand;
    int64_t capacity;
    int vehicles;
    double max_length, max_with_service;

    double way(int a, int b) const { return matrix[size_t(a) * nodes + b]; }
    double opens(int node) const { return windows[2 * node]; }
    double closes(int node) const { return windows[2 * node + 1]; }
    bool short_enough(double length, double serving) const {
        return length <= max_length * HAIR && length + serving <= max_with_service * HAIR;
    }

    // Whether a route keeps the windows and the limits on its length.
    bool in_time(const std::vector<int>& stops) const {
        double time = opens(0), length = 0, serving = 0;
        for (size_t place = 0, last = 0; place <= stops.size() && !stops.empty(); place++) {
            int node = place < stops.size() ? stops[place] : 0;
            double leg = way(last, node);
            time = std::max(time + service[last] + leg, opens(node));
            if (time > closes(node) * HAIR) return false;
            length += leg, serving += service[last = node];
        }
        return short_enough(length, serving);
    }

    double length(const std::vector<Tour>& tours) const {
        double total = 0;
        for (const Tour& tour : tours) {
            int before = 0;
            for (int stop : tour.stops) total += way(std::exchange(before, stop), stop);
            total += way(before, 0);
        }
        return total;
    }

    double cost_if_feasible(const std::vector<Tour>& tours) const {
        for (const Tour& tour : tours) {
            int64_t load = 0;
            for (int stop : tour.stops) load += demand[stop];
            if (load > capacity || !in_time(tour.stops)) return INFINITY;
        }
        return int(tours.size()) > vehicles ? INFINITY : length(tours);
    }
};

struct Node {
    float x, y, open, close, service;
};

struct Instance : Given {
    std::vector<Node> node;
    float longest, longest_with_service;
    bool limited, timed = false;  // whether there is a length limit, and a customer with a window
    bool exact = true;            // single precision adds every time and length without error
    bool symmetric = true;
    bool shortcuts = false;  // a detour is often shorter than the direct way

    // Distances are computed from the coordinates where that gives the matrix, since memory is slower.
    bool planar = false, rounded = false;
    float bias = 0;                  // added before rounding down
    std::vector<float> forth, back;  // otherwise: the matrix and, unless it is symmetric, its transpose

    int width;  // neighbours a customer, itself first
    std::vector<int> neighbours;

    explicit Instance(const Given& given) : Given(given), node(nodes), width(std::min(nodes - 1, 64)) {
        planar = fits_plane(10, true, 0) || fits_plane(1, true, 0.5) || fits_plane(1, false, 0);
        if (!planar) copy_matrix();
        copy_limits();
        find_neighbours();
    }

    const int* near(int customer) const { return &neighbours[size_t(customer) * width]; }
    const float* from(int a) const { return &forth[size_t(a) * nodes]; }
    const float* into(int b) const { return symmetric ? from(b) : &back[size_t(b) * nodes]; }
    float round_trip(int customer) const { return distance(0, customer) + distance(customer, 0); }
    float distance(int a, int b) const {
        if (!planar) return from(a)[b];
        double dx = double(node[a].x) - node[b].x, dy = double(node[a].y) - node[b].y;
        double straight = std::sqrt(dx * dx + dy * dy);
        return rounded ? std::floor(straight + bias) : straight;
    }

private:
    bool fits_plane(double scale, bool is_rounded, float its_bias) {
        planar = true, rounded = exact = is_rounded, bias = its_bias;
        for (int a = 0; a < nodes; a++)
            node[a].x = scale * (coords[2 * a] - coords[0]), node[a].y = scale * (coords[2 * a + 1] - coords[1]);
        for (int a = 0; a < nodes; a++) {
            double error = rounded ? 0 : 5e-7 * way(0, a);
            for (int b = 0; b < nodes; b++)
                if (a != b && !(std::abs(distance(a, b) - way(a, b)) <= (rounded ? 0 : error + 5e-7 * way(a, b))))
                    return false;
        }
        return true;
    }

    void copy_matrix() {
        forth.assign(matrix, matrix + size_t(nodes) * nodes);
        exact = std::all_of(matrix, matrix + forth.size(), [](double way) { return way == std::floor(way); });
        back.resize(forth.size());
        for (int first = 0; first < nodes; first += 16)  // in strips, for the cache
            for (int a = 0; a < nodes; a++)
                for (int b = first; b < std::min(nodes, first + 16); b++) {
                    float& entry = forth[size_t(a) * nodes + b];
                    back[size_t(b) * nodes + a] = entry = a == b ? 0 : std::min(entry, 1e18f);
                }
        if ((symmetric = forth == back)) back = std::vector<float>();
    }

    // Times count from the first useful departure. Where sums are not exact, limits are eased by more than their
    // error, so that no feasible route is lost; `in_time` then has the last word.
    void copy_limits() {
        double origin = closes(0);
        for (int c = 1; c < nodes; c++)
            if (opens(0) + way(0, c) <= closes(c) * HAIR) origin = std::min(origin, opens(c) - way(0, c));
        origin = origin < closes(0) ? std::max(origin, opens(0)) : opens(0);
        auto note = [&](double value) { exact &= value > UNSET || (value == std::floor(value) && value < 1 << 22); };
        note(max_length), note(max_with_service);
        for (int a = 0; a < nodes; a++) note(opens(a) - origin), note(closes(a) - origin), note(service[a]);
        auto eased = [&](double limit) { return std::min(limit, 1e18) * (exact ? 1 : 1 + 2e-6); };
        for (int a = 0; a < nodes; a++) {
            node[a].close = eased(closes(a) - origin), node[a].service = service[a];
            node[a].open = std::min<float>(std::max(0., opens(a) - origin), node[a].close);
            timed |= opens(a) > opens(0) || closes(a) < closes(0);
        }
        longest = eased(max_length), longest_with_service = eased(max_with_service);
        limited = std::min(max_length, max_with_service) < UNSET;
    }

    void find_neighbours() {
        neighbours.resize(size_t(nodes) * width);
        std::vector<std::pair<float, int>> found;
        int detours = 0;
        for (int c = 1; c < nodes; c++) {
            found.assign(1, {-INFINITY, c});
            float reach = INFINITY;
            auto trim = [&] {
                std::nth_element(found.begin(), found.begin() + width - 1, found.end());
                found.resize(width);
                reach = found.back().first;
            };
            for (int step = 1, other = c; step < nodes - 1; step++) {
                other = other + 1 < nodes ? other + 1 : 1;  // from c on, so that ties do not favour the same few
                float far = planar ? way(c, other) : std::min(from(c)[other], into(c)[other]);
                if (far >= reach) continue;
                found.emplace_back(far, other);
                if (int(found.size()) == 3 * width) trim();
            }
            trim();
            std::sort(found.begin(), found.end());
            for (int i = 0; i < width; i++) neighbours[size_t(c) * width + i] = found[i].second;
            int a = near(c)[width > 1], b = width > 2 ? near(c)[2] : 0;
            for (int turn = 0; turn < 2 && !planar; turn++, std::swap(a, b))
                detours += distance(a, b) > 1.5f * (distance(a, c) + distance(c, b));
        }
        shortcuts = detours > nodes / 20;
    }
};
