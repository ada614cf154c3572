// Sequences of nodes, laid out so that W of them are copied or measured by one instruction.
#pragma once
#include "instance.hpp"
#include "lanes.hpp"

struct Path {
    std::vector<int> node;
    std::vector<float> x, y, leg;  // `leg` is the distance to the next node
    int size = 0;                  // later entries are stale nodes, and there are always 2W of them

    void make_room(int more) {
        if (__builtin_expect(int(node.size()) >= size + more + 2 * W, 1)) return;
        int length = size + more + 3 * W;
        node.resize(length), x.resize(length), y.resize(length), leg.resize(length);
    }

    void push(int one, float its_x, float its_y) {
        make_room(1);
        node[size] = one, x[size] = its_x, y[size++] = its_y;
    }
    void push(const Instance& in, int one) { push(one, in.x[one], in.y[one]); }

    void append(const Path& other, int from, int to) {
        make_room(to - from);
        int at = size;
        size += to - from;
        do {
            store(&node[at], vector_at<Ints>(&other.node[from]));
            store(&x[at], vector_at<Floats>(&other.x[from])), store(&y[at], vector_at<Floats>(&other.y[from]));
            at += W, from += W;
        } while (from < to);
    }

    void reverse(int from, int to) {
        for (to--; from < to; from++, to--)
            std::swap(node[from], node[to]), std::swap(x[from], x[to]), std::swap(y[from], y[to]);
    }

    template <class Points>
    void measure(const Instance& in, int from) {
        for (int k = from; k < size - 1; k += W)
            store(&leg[k], Points::at(*this, k).exact(in, Points::at(*this, k + 1)));
    }
};

// W nodes of a path, where distances come from coordinates. `rough` serves only to choose between places.
struct OnPlane {
    using Sum = Floats;
    static constexpr bool SYMMETRIC = true;
    Floats x, y;

    static OnPlane at(const Path& path, int k) {
        return {vector_at<Floats>(&path.x[k]), vector_at<Floats>(&path.y[k])};
    }
    static OnPlane only(const Path& path, int k) { return {all(path.x[k]), all(path.y[k])}; }
    static OnPlane of(const Path& path, int count, Ints k) {
        return {among(path.x.data(), count, k), among(path.y.data(), count, k)};
    }
    Floats exact(const Instance&, OnPlane to) const {
        return rounded_root((x - to.x) * (x - to.x) + (y - to.y) * (y - to.y));
    }
    Floats rough(const Instance&, OnPlane to) const {
        return rough_root((x - to.x) * (x - to.x) + ((y - to.y) * (y - to.y) + 1e-9f));
    }
};

// The same where they come from a matrix. Its sums are doubles, since a huge weight may forbid an edge.
template <bool BOTH_WAYS>
struct InMatrix {
    using Sum = Doubles;
    static constexpr bool SYMMETRIC = BOTH_WAYS;
    Ints node;

    static InMatrix at(const Path& path, int k) { return {vector_at<Ints>(&path.node[k])}; }
    static InMatrix only(const Path& path, int k) { return {all(path.node[k])}; }
    static InMatrix of(const Path& path, int, Ints k) {
        Ints nodes;
        for (int i = 0; i < W; i++) nodes[i] = path.node[k[i]];
        return {nodes};
    }
    Floats exact(const Instance& in, InMatrix to) const { return gather(in.from, node * in.nodes + to.node); }
    Floats rough(const Instance& in, InMatrix to) const { return exact(in, to); }
};

// Calls `work` with the kind of points that the instance has.
template <class Work>
inline auto with_points(const Instance& in, Work work) {
    if (!in.from) return work(OnPlane{});
    return in.symmetric() ? work(InMatrix<true>{}) : work(InMatrix<false>{});
}

// The depot, the customers and the depot again.
struct Route : Path {
    struct Total {
        double length;
        int64_t load;
    };
    std::vector<Total> upto;  // each node, itself included

    int stops() const { return size - 2; }
    double length() const { return upto[size - 1].length; }
    int64_t load() const { return upto[size - 1].load; }
    void read(std::vector<int>& stops) const { stops.assign(node.begin() + 1, node.begin() + size - 1); }

    void write(const Instance& in, const std::vector<int>& stops) {
        size = 0;
        push(in, 0);
        for (int stop : stops) push(in, stop);
        push(in, 0);
        add_up(in);
    }

    void add_up(const Instance& in) {
        with_points(in, [&](auto points) { measure<decltype(points)>(in, 0); });
        upto.resize(node.size());
        Total sum = {};
        for (int k = 1; k < size; k++) upto[k] = sum = {sum.length + leg[k - 1], sum.load + in.demand[node[k]]};
    }
};
