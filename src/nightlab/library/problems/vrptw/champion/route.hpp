// A route as blocks of W stops, so that W places are priced, moved or timed by one instruction.
// A vehicle that is late goes back in time to the window's end, and the sum of that is its lateness (time warp).
#pragma once
#include "instance.hpp"
#include "lanes.hpp"

// A lane is a stop, and the leg that leads to it.
struct Block {
    Ints stop;
    Floats x, y, open, close, service, leg;
    Floats leave, latest;  // the earliest start of the leg, and the latest arrival that makes nothing later
    Floats clock;          // the arrival of a vehicle that never waits
};

// The customers, then the depot. Later lanes hold stale stops, and there is always a block to spare.
struct Route {
    std::vector<Block> blocks;
    int size = 0;
    int64_t load = 0;
    float length = 0, serving = 0;
    float late = 0;  // with any excess length, as of the last `retime`

    int used() const { return unsigned(size) / W + 1; }
    int stop(unsigned place) const { return blocks[place / W].stop[place % W]; }
    int before(int place) const { return place ? stop(place - 1) : 0; }
    float leg(unsigned place) const { return blocks[place / W].leg[place % W]; }
    float leave(unsigned place) const { return blocks[place / W].leave[place % W]; }
    float latest(unsigned place) const { return blocks[place / W].latest[place % W]; }
    float spare_length(const Instance& in, float more_service = 0) const {
        return std::min(in.longest, in.longest_with_service - serving - more_service) - length;
    }
    void make_room() {
        if (__builtin_expect(int(blocks.size()) <= used(), 0)) blocks.resize(used() + 1);
    }

    void copy(const Route& other) {
        size = other.size, load = other.load, length = other.length, serving = other.serving, late = other.late;
        make_room();
        for (int k = used(); k--;) {
            Block& to = blocks[k];
            const Block& from = other.blocks[k];  // field by field, or the compiler calls memcpy
            to.stop = from.stop, to.x = from.x, to.y = from.y, to.open = from.open, to.close = from.close;
            to.service = from.service, to.leg = from.leg, to.leave = from.leave, to.latest = from.latest;
            to.clock = from.clock;
        }
    }

    void read(std::vector<int>& stops) const {
        stops.resize(size);
        for (int place = 0; place < size; place++) stops[place] = stop(place);
    }

    void write(const Instance& in, const std::vector<int>& stops) {
        size = stops.size(), load = 0;
        make_room();
        for (int place = 0, last = 0; place <= size; place++) {
            int id = place < size ? stops[place] : 0, lane = place % W;
            const Node& node = in.node[id];
            Block& block = blocks[place / W];
            block.stop[lane] = id, block.x[lane] = node.x, block.y[lane] = node.y;
            block.open[lane] = node.open, block.close[lane] = node.close, block.service[lane] = node.service;
            block.leg[lane] = in.distance(last, id);
            load += in.demand[last = id];
        }
        retime(in);
    }

    // At least `size` if the customer is not here.
    int find(int customer) const {
        for (int k = 0; k < used(); k++)
            if (unsigned lanes = equal(blocks[k].stop, all(customer))) return k * W + __builtin_ctz(lanes);
        return size;
    }

    // Seen from `clock`, each stop only clamps the time to its window. Clamps compose, so a block takes log W steps.
    void retime(const Instance& in) {
        Floats time = {}, clock = {}, legs = {}, services = {}, lateness = {};
        const int count = used();
        for (int k = 0; k < count; k++) {
            Block& block = blocks[k];
            Ints real = LANE + k * W <= size;
            Floats leg = real ? block.leg : Floats{}, service = real ? block.service : Floats{};
            Floats done = clock + running_sum(leg + service), arrival = done - service;
            Floats low = block.open - arrival, high = block.close - arrival, own_high = high;
#pragma GCC unroll 4
            for (int step = 1; step < W; step *= 2) {
                Floats earlier_low = up(all(-NEVER), low, step), earlier_high = up(all(NEVER), high, step);
                earlier_low = within(earlier_low, low, high);
                high = within(earlier_high, low, high), low = earlier_low;
            }
            Floats after = within(time, low, high), ahead = up(time, after);
            block.clock = arrival, block.leave = ahead + (arrival - leg);
            lateness += real ? positive(ahead - own_high) : Floats{};
            legs += leg, services += service;
            time = spread(after, W - 1), clock = spread(done, W - 1);
        }
        time = all(NEVER);
        for (int k = count - 1; k >= 0; k--) {
            Block& block = blocks[k];
            Ints real = LANE + k * W <= size;
            Floats low = real ? block.open - block.clock : all(-NEVER);
            Floats high = real ? block.close - block.clock : all(NEVER);
#pragma GCC unroll 4
            for (int step = 1; step < W; step *= 2) {
                Floats later_low = down(low, all(-NEVER), step), later_high = down(high, all(NEVER), step);
                later_low = within(later_low, low, high);
                high = within(later_high, low, high), low = later_low;
            }
            time = within(time, low, high);
            block.latest = real ? time + block.clock : Floats{};
            time = spread(time, 0);
        }
        length = sum(legs), late = sum(lateness);
        if (in.limited) serving = sum(services), late += std::max(0.f, -spare_length(in));
    }

    // Take out `count` stops, which are written to `taken`. The route must then be retimed.
    void cut(const Instance& in, int first, int count, int* taken) {
        float bridge = in.distance(before(first), stop(first + count));
        for (int i = 0; i < count; i++) load -= in.demand[taken[i] = stop(first + i)];
        while (count) {
            int step = std::min(count, W);
            count -= step, size -= step;
            for (int k = unsigned(first) / W, end = used(); k < end; k++) {
                Block &block = blocks[k], &next = blocks[k + 1];
                Ints place = LANE + k * W, lanes = place < first ? LANE : LANE + step;
                block.stop = pick(block.stop, next.stop, lanes);
                block.x = pick(block.x, next.x, lanes), block.y = pick(block.y, next.y, lanes);
                block.open = pick(block.open, next.open, lanes), block.close = pick(block.close, next.close, lanes);
                block.service = pick(block.service, next.service, lanes);
                block.leg = place == first ? all(bridge) : pick(block.leg, next.leg, lanes);
            }
        }
    }

    // Times are only pushed apart, which is exact while nothing is late, and otherwise errs on the safe side.
    __attribute__((always_inline)) void insert(const Instance& in, unsigned at, int customer) {
        const Node node = in.node[customer];
        float there = in.distance(before(at), customer), on = in.distance(customer, stop(at));
        float added = there + on - leg(at), arrival = blocks[at / W].clock[at % W] - leg(at) + there;
        auto in_window = [&](float time) { return std::min(std::max(time, node.open), node.close); };
        Floats ahead = all(in_window(leave(at) + there) - arrival);
        Floats behind = all(in_window(latest(at) - on - node.service) - arrival);
        size++, load += in.demand[customer], length += added, serving += node.service;
        make_room();
        int k = used() - 1;
        for (int first = at / W < 4 ? 0 : at / W; k >= first; k--) {  // in a short route, one loop is quicker than two
            Block &block = blocks[k], &last = blocks[k - (k > 0)];
            Ints place = LANE + k * W, later = place > int(at), here = place == int(at);
            Ints lanes = later ? LANE + (W - 1) : LANE + W;
            auto move = [&](auto Block::*field, auto value) __attribute__((always_inline)) {
                block.*field = here ? all(value) : pick(last.*field, block.*field, lanes);
            };
            move(&Block::stop, customer), move(&Block::x, node.x), move(&Block::y, node.y);
            move(&Block::open, node.open), move(&Block::close, node.close), move(&Block::service, node.service);
            move(&Block::leg, there), move(&Block::clock, arrival);
            block.leg = place == int(at + 1) ? all(on) : block.leg;
            block.clock = later ? block.clock + (added + node.service) : block.clock;
            Floats leave = pick(last.leave, block.leave, lanes), latest = pick(last.latest, block.latest, lanes);
            block.leave = later ? greater(leave, ahead + block.clock - block.leg) : leave;
            block.latest = later ? latest : lesser(latest, behind + block.clock);
        }
        for (; k >= 0; k--) blocks[k].latest = lesser(blocks[k].latest, behind + blocks[k].clock);
    }
};

// The distances between one node and the stops of a block.
struct Ruler {
    const Instance& in;
    int id;
    Floats x, y;

    Ruler(const Instance& in, int id) : in(in), id(id), x(all(in.node[id].x)), y(all(in.node[id].y)) {}

    __attribute__((always_inline)) void measure(const Block& block, Floats& into, Floats& from) const {
        if (__builtin_expect(in.planar, 1)) {
            Floats dx = block.x - x, dy = block.y - y, straight = root(dx * dx + dy * dy);
            into = from = in.rounded ? whole_part(straight + in.bias) : straight;
        } else {
            from = gather(in.from(id), block.stop);
            into = in.symmetric ? from : gather(in.into(id), block.stop);
        }
    }
};

// The cheapest place so far for one customer, lane by lane.
struct Offers {
    static constexpr int PLACE_BITS = 16;
    Ruler ruler;
    const Node node;
    Floats cost, home;
    Ints where = all(-1);  // the route's slot, then the place

    Offers(const Instance& in, int customer, float home, float most)
        : ruler(in, customer), node(in.node[customer]), cost(all(most)), home(all(home)) {}

    // `extra` is added to the first W places, and to each W after them.
    __attribute__((always_inline)) void scan(const Route& route, int slot, float time_price, Floats extra) {
        const Instance& in = ruler.in;
        Floats earlier = home;
        Ints place = LANE;
        const Block *block = route.blocks.data(), *end = block + route.used();
        do {
            Floats into, on;
            ruler.measure(*block, into, on);
            Floats there = up(earlier, into), added = there + (on - block->leg);
            Floats start = greater(block->leave + there, all(node.open));
            Floats late = positive(start - lesser(all(node.close), block->latest - node.service - on)) -
                          positive(block->leave + block->leg - block->latest);
            if (__builtin_expect(in.limited, 0))
                late += positive(added - route.spare_length(in, node.service)) + std::min(0.f, route.spare_length(in));
            added = place <= route.size ? added + extra + time_price * late : all(NEVER);
            where = added < cost ? place + (slot << PLACE_BITS) : where;
            cost = lesser(added, cost);
            earlier = into, place += W;
        } while (++block < end);
    }
};
