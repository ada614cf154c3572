// Ruin and recreate by strings, after Christiaens and Vanden Berghe's SISR.
#pragma once
#include "fleet.hpp"
#include "tails.hpp"

constexpr double REMOVED = 14.0;  // customers a step, about
constexpr double LONGEST_STRING = 14.0;
constexpr double SPLIT = 0.5;  // the share of strings that spare some stops in their middle
constexpr double SPLIT_GROWTH = 0.9;
constexpr double CROSS = 0.3;       // the share of ruins that try to exchange tails
constexpr double CROSS_GATE = 0.5;  // which may cost so much of what the ruin saved
constexpr double BLINK = 0.01;  // the share of places that an insertion overlooks
constexpr double TRUST = 0.8;   // a route is scanned if so much of its last known detour could be the cheapest

class Annealer : public Fleet {
public:
    std::vector<int> seeds;  // where ruins begin: by default, at every customer

    Annealer(const Instance& in, Scale usual, Random& random) : Fleet(in, usual), random(random), about(in.nodes) {
        for (float& value : blinks) value = random.unit() < BLINK ? NEVER : 0;
        for (int i = 0; i < DRAWS; i++) {
            exponential[i] = -std::log((i + 0.5) / DRAWS);
            spared[i] = 1 + int(exponential[i] / -std::log(SPLIT_GROWTH));
        }
        for (int c = 1; c < in.nodes; c++)
            about[c] = {0, 0, in.distance(0, c), in.round_trip(c), float(in.demand[c]), {}};
        rank(LARGE, [&](int c) { return -about[c].demand; });
        rank(FAR, [&](int c) { return -about[c].round_trip; });
        rank(NEAR, [&](int c) { return about[c].round_trip; });
    }

    // Work on these tours alone, with at most so many vehicles. The `missing` customers are inserted first.
    void load(const std::vector<Tour>& tours, int vehicles, const std::vector<int>& missing = {}) {
        set(tours, vehicles);
        seeds = missing;
        for (const Tour& tour : tours) seeds.insert(seeds.end(), tour.stops.begin(), tour.stops.end());
        detours.assign(seeds.size() * padded, 0);
        for (size_t i = 0; i < seeds.size(); i++) about[seeds[i]].row = i * padded, about[seeds[i]].uses = 0;
        longest = std::min<float>(LONGEST_STRING, float(seeds.size()) / tours.size());
        strings = std::max(1., 4 * REMOVED / (1 + longest) - 1);
        for (int c : missing) {
            if (!put_back(c, NEVER / 2)) touch(0), routes[0].insert(in, 0, c);
            costs_under(INFINITY);
            end_step(true);
        }
        keep_if_best();
    }

    // `tolerance` is the share of the time for which a route should break a limit. `haste` speeds the prices up.
    __attribute__((noinline)) void run(int steps, float heat, float tolerance, float haste = 1) {
        float rise = 1 + haste * PRICE_STEP * (1 - tolerance), fall = 1 - haste * PRICE_STEP * tolerance;
        while (steps--) {
            int seed = seeds[random.under(seeds.size())];
            float allowed = heat * exponential[random.under(DRAWS)];
            ruin(seed);
            bool keep = recreate(allowed) && costs_under(allowed);
            end_step(keep, rise, fall);
            if (keep) keep_if_best();
        }
    }

    // Begin ruins only in the routes that break a limit. There must be one.
    void aim_at_broken() {
        seeds.clear();
        for (int slot = 0; slot < slots; slot++)
            for (int place = 0; broken[slot] && place < routes[slot].size; place++)
                seeds.push_back(routes[slot].stop(place));
    }

private:
    static constexpr int DRAWS = 2048, LONG_ROUTE = 40;
    enum Order : char { ANY, LARGE, FAR, NEAR, ORDERS };  // who is inserted first
    static constexpr Order MIX[] = {ANY, ANY, ANY, ANY, LARGE, LARGE, LARGE, LARGE, FAR, FAR, NEAR};
    struct About {
        int row, uses;  // its row of `detours`, and how long that stays fresh
        float home, round_trip, demand;
        uint16_t rank[ORDERS];
    };

    Random& random;
    float longest, strings;
    float blinks[DRAWS + W], exponential[DRAWS];
    int spared[DRAWS];
    std::vector<About> about;
    std::vector<float> detours;  // what each customer lately cost in each route: a filter, not a price

    // The step in progress.
    double spent = 0;  // an estimate
    int removed[MOST_REMOVED], removed_count = 0;
    std::vector<int> buffer[3];

    // Equal keys get equal ranks, which `recreate` then orders by chance.
    template <class Key>
    void rank(Order order, Key key) {
        std::vector<float> keys;
        for (int c = 1; c < in.nodes; c++) keys.push_back(key(c));
        std::sort(keys.begin(), keys.end());
        for (int c = 1; c < in.nodes; c++) {
            int ahead = std::lower_bound(keys.begin(), keys.end(), key(c)) - keys.begin();
            about[c].rank[order] = ahead * 4095 / in.nodes;
        }
    }

    void cut(int slot, int first, int count) {
        routes[slot].cut(in, first, count, removed + removed_count);
        removed_count += count;
    }

    // Take a string of stops out of each of a few routes that pass near the seed.
    void ruin(int seed) {
        removed_count = 0;
        int gap = 0, wanted = 1 + int(0.8f + random.unit() * (strings - 0.8f));
        for (const int *c = in.near(seed), *end = c + in.width; wanted && c < end; c++) {
            int slot = slot_of[*c];
            if (slot < 0 || (barred[slot] && routes[slot].size < LONG_ROUTE)) continue;
            int size = routes[slot].size, place = routes[slot].find(*c);
            if (place >= size) continue;
            uint64_t dice = random.next();
            auto roll = [&](int shift) { return int(dice >> shift & 0xfff) * 0x1p-12f; };
            int count = 1 + int(roll(0) * std::min<float>(size, longest)), kept = 0;
            if (removed_count + count > MOST_REMOVED) break;
            if (count > 1 && count < size && roll(12) < float(SPLIT)) kept = std::min(size - count, spared[dice >> 53]);
            int span = count + kept, low = std::max(0, place - span + 1), high = std::min(place, size - span);
            int first = low + int(roll(24) * (high - low + 1));
            touch(slot);
            if (kept) {
                int ahead = 1 + int(roll(36) * (count - 1));
                cut(slot, first + ahead + kept, count - ahead);
                count = ahead;
            }
            cut(slot, first, count);
            if (slot == touched[0]) gap = first;
            wanted--;
        }
        retime();
        spent = change();
        if (random.unit() < float(CROSS)) {
            bool split = touched_count < 2 || !random.under(8);
            int other = split ? empty_slot() : touched[1 + random.under(touched_count - 1)];
            if (other >= 0 && other != touched[0]) cross(touched[0], gap, other, -CROSS_GATE * spent);
        }
    }

    // Exchange the tails of two routes, the first at this place, if that costs under `most`.
    bool cross(int a, int place, int b, float most) {
        Route &p = routes[a], &q = routes[b];
        auto fees = [&](int64_t load) { return fee(a, load - p.load) + fee(b, p.load - load); };
        Crossing found = best_crossing(in, p, place, q, 0.5f * (time_price[a] + time_price[b]), most, fees);
        if (found.place < 0) return false;
        touch(a), touch(b);
        swap_tails(in, p, place, q, found.place, buffer);
        spent = change();
        return true;
    }

    // Gives up as soon as the step is too dear, unless later insertions could make routes shorter.
    bool recreate(float allowed) {
        int order = MIX[random.under(sizeof MIX)], keys[MOST_REMOVED + W], sorted[MOST_REMOVED], count = removed_count;
        uint64_t dice = random.next() | 1;
        for (int i = 0; i < count; i++)
            keys[i] = about[removed[i]].rank[order] << 16 | int((dice *= 0xd1342543de82ef95) >> 54) << 6 | i;
        std::fill_n(keys + count, W, INT32_MAX);
        for (int i = 0; i < count; i++) {
            int rank = 0;
            for (int k = 0; k < count; k += W)
                rank += __builtin_popcount(below(vector_at<Ints>(keys + k), all(keys[i])));
            sorted[rank] = removed[i];
        }
        for (int i = 0; i < count; i++) {
            if (!put_back(sorted[i], in.shortcuts ? NEVER / 2 : allowed - spent)) return false;
            if (in.shortcuts) retime();
        }
        return true;
    }

    __attribute__((noinline)) void refresh(int c) {
        about[c].uses = 32 + 2 * slots;
        for (int slot = 0; slot < slots; slot++) {
            Offers offers(in, c, about[c].home, NEVER);
            if (routes[slot].size) offers.scan(routes[slot], slot, time_price[slot], Floats{});
            detours[about[c].row + slot] = barred[slot] ? 0 : TRUST * least(offers.cost)[0];
        }
    }

    // Insert a customer where it costs least, if that is under `most`.
    __attribute__((always_inline)) bool put_back(int c, float most) {
        About& own = about[c];
        if (--own.uses < 0) refresh(c);
        int64_t demand = in.demand[c];
        Offers offers(in, c, own.home, most);
        unsigned blink = random.next();
        auto scan = [&](int slot) __attribute__((always_inline)) {
            Floats extra = fee(slot, demand) + vector_at<Floats>(blinks + (blink += W) % DRAWS);
            offers.scan(routes[slot], slot, time_price[slot], extra);
        };
        for (int i = 0; i < touched_count; i++) scan(touched[i]);
        Floats best = least(offers.cost), needed = all(own.demand);
        for (int first = 0; first < padded; first += W) {
            Floats over = lesser(needed, positive(needed - vector_at<Floats>(&room[first])));
            Floats guess = vector_at<Floats>(&detours[own.row + first]) + vector_at<Floats>(&barred[first]) +
                           over * vector_at<Floats>(&load_price[first]);
            if (unsigned lanes = below(guess, best)) {
                for (; lanes; lanes &= lanes - 1) scan(first + __builtin_ctz(lanes));
                best = least(offers.cost);
            }
        }
        if (__builtin_expect(own.round_trip < best[0], 0))
            if (int slot = empty_slot(); slot >= 0) scan(slot), best = least(offers.cost);
        int where = offers.where[__builtin_ctz(~below(best, offers.cost))];
        if (where < 0) return false;
        int slot = where >> Offers::PLACE_BITS;
        touch(slot);
        routes[slot].insert(in, where & ((1 << Offers::PLACE_BITS) - 1), c);
        spent += best[0];
        return true;
    }
};
