// Ruin and recreate by strings (after Christiaens and Vanden Berghe's SISR), with a price on overload for each route.
#pragma once
#include "bench.hpp"
#include "pool.hpp"

// REMOVED and CROSS hold for routes of LONG_ENOUGH stops or more; shorter ones get less of both.
// MORE leans towards ruining several routes. Up to OUTSIDE routes that are not ruined may take customers too.
constexpr double REMOVED = 10.5;  // tune: 5.0..16.0
constexpr double LONGEST_STRING = 11.0;  // tune: 4.0..16.0
constexpr double SPLIT = 0.7;  // tune: 0.0..0.9
constexpr double SPLIT_GROWTH = 0.9;  // tune: 0.0..0.98
constexpr double CROSS = 0.22;  // tune: 0.0..0.6
constexpr double PRICE_STEP = 0.003;  // tune: 0.0003..0.05 log
constexpr double MORE = 0.8;  // tune: 0.0..1.0
constexpr double CROSS_GATE = 0.5;  // tune: 0.0..1.0
constexpr double EXILE = 0.4;  // tune: 0.0..0.9
constexpr double PARTNERS_EXILE = 0.7;  // tune: 0.0..1.0
constexpr int OUTSIDE = 3, LONG_ENOUGH = 18;

class Annealer {
public:
    std::vector<int> seeds;  // where ruins begin: by default, at every customer
    float least_price;       // of a unit of overload, in any route

    Annealer(const Instance& in, Random& random, float edge, float usual_price)
        : least_price(usual_price), in(in), random(random), usual_price(usual_price), bench(in, random, edge),
          about(in.nodes) {
        for (int i = 0; i < DRAWS; i++) {
            exponential[i] = -std::log((i + 0.5) / DRAWS);
            spared[i] = 1 + int(exponential[i] / -std::log(SPLIT_GROWTH + 1e-9));
        }
        double logs = 0;
        for (int c = 1; c < in.nodes; c++) {
            float spacing = in.distance(c, in.near(c)[std::min(8, in.width - 1)]) + 0.3f * edge + 1e-9f;
            about[c] = {-1, 0, 0, 0, in.distance(0, c) + in.distance(c, 0), float(in.demand[c]), std::sqrt(spacing)};
            logs += std::log(about[c].warmth);
        }
        for (About& one : about) one.warmth = std::clamp(one.warmth / std::exp(logs / (in.nodes - 1)), 0.4, 2.5);
    }

    // Work on these tours alone. The `missing` customers are inserted first.
    void load(const std::vector<Tour>& tours, const std::vector<int>& missing = {}) {
        for (int c : customers) about[c].slot = -1;
        customers = missing;
        slots = (tours.size() * 9 / 8 + 3 + W - 1) / W * W;
        routes.resize(slots), best_tours.resize(slots);
        price.assign(slots, usual_price), room.assign(slots, 0), hidden.assign(slots, 0), unsaved.assign(slots, true);
        ruin_of.assign(slots, -1), unfed.assign(slots, true);
        overloaded = 0, cost = 0, best_cost = INFINITY;
        for (int slot = 0; slot < slots; slot++) {
            bool given = slot < int(tours.size());
            routes[slot].write(in, given ? tours[slot].stops : std::vector<int>());
            if (given) {
                price[slot] = tours[slot].price;
                customers.insert(customers.end(), tours[slot].stops.begin(), tours[slot].stops.end());
            }
            note(slot);
        }
        find_vacant();
        detours.resize(customers.size() * slots);
        std::sort(customers.begin(), customers.end(), [&](int a, int b) { return in.demand[a] < in.demand[b]; });
        for (size_t i = 0; i < customers.size(); i++) {
            About& own = about[customers[i]];
            own.rank = i, own.row = i * slots, own.uses = 0;
        }
        seeds = customers;
        double stops = double(customers.size()) / tours.size(), length = std::min(1., stops / LONG_ENOUGH);
        longest = std::clamp(0.85 * stops, 1., LONGEST_STRING), crossing = CROSS * length;
        strings = std::clamp(4 * REMOVED * (0.6 + 0.4 * length) / (1 + longest) - 1, 1., MOST_RUINED - 1.);
        for (size_t done = 0; done < missing.size();) {
            begin_step();
            for (size_t i = done; i < std::min(done + 6, missing.size()); i++) bench.path.push(in, missing[i]);
            if (recreate(NEVER / 4, -1, Bench::MOST - 1)) done += bench.customers;
        }
        keep_if_best();
    }

    // `tolerance` is the share of the time for which a route should be overloaded.
    __attribute__((noinline)) void run(int steps, float heat, float tolerance, float haste = 1) {
        float rise = 1 + haste * PRICE_STEP * (1 - tolerance), fall = 1 - haste * PRICE_STEP * tolerance;
        while (steps--) {
            int seed = seeds[random.under(seeds.size())];
            float allowed = heat * about[seed].warmth * exponential[random.under(DRAWS)];
            if (steps % 4 == 0 && turn(seed, allowed)) keep_if_best();
            ruin(seed);
            if (recreate(allowed, heat / 100, OUTSIDE)) keep_if_best();
            for (int i = 0; i < ruined; i++) {
                int slot = ruins[i].slot;
                ruin_of[slot] = -1, hidden[slot] = routes[slot].stops() ? 0 : NEVER;
                price[slot] = std::clamp(price[slot] * (room[slot] < 0 ? rise : fall), least_price, usual_price * 1e6f);
            }
        }
    }

    // Add the feasible routes that have changed since the last call.
    void feed(Pool& pool) {
        for (int slot = 0; slot < slots && !pool.full(); slot++) {
            const Route& route = routes[slot];
            if (std::exchange(unfed[slot], false) && route.stops() && route.load() <= in.capacity)
                pool.add({&route.node[1], &route.node[route.size - 1]}, route.length());
        }
    }

    bool feasible() const { return !overloaded; }
    int overloads() const { return overloaded; }
    double priced_cost() const {
        double sum = cost;
        for (int slot = 0; slot < slots; slot++) sum += fee(slot, routes[slot].load());
        return sum;
    }
    double least_cost() const { return best_cost; }

    void aim_at_overloads() {
        seeds.clear();
        for (int slot = 0; slot < slots; slot++)
            for (int place = 1; room[slot] < 0 && place <= routes[slot].stops(); place++)
                seeds.push_back(routes[slot].node[place]);
    }

    // The best feasible plan since `load`, or the present one.
    Plan plan(bool best) const {
        Plan found;
        for (int slot = 0; slot < slots; slot++) {
            Tour tour = {best_tours[slot], price[slot]};
            if (!best) routes[slot].read(tour.stops);
            if (!tour.stops.empty()) found.tours.push_back(std::move(tour));
        }
        found.cost = in.length(found.tours);
        return found;
    }

private:
    static constexpr int DRAWS = 2048, LONG_ROUTE = 40, MOST_RUINED = Bench::MOST - OUTSIDE - 1;
    struct About {
        int slot = -1, place;  // -1 if it is not loaded
        int row, uses;         // its row of `detours`, and how long that stays fresh
        float round_trip, demand;
        float warmth;  // its share of the heat: more where customers lie far apart
        int rank = 0;  // among the loaded ones, by demand
    };
    struct Cut {
        int from, to;
    };
    struct Ruin {
        int slot, count;
        int64_t load;  // of what is left
        Cut gap, cuts[Bench::MOST];  // in order; `gap` is one of them
    };

    const Instance& in;
    Random& random;
    float usual_price, longest, strings, crossing;
    float exponential[DRAWS];
    int spared[DRAWS];
    Bench bench;
    std::vector<About> about;
    std::vector<int> customers;

    int slots = 0, overloaded = 0, vacant = -1;
    double cost = 0, best_cost = INFINITY;
    std::vector<Route> routes;
    std::vector<float> price, room, hidden;  // a route that is empty or being ruined is hidden from `add_outside`
    std::vector<float> detours;              // what each customer lately cost in each route: a filter, not a price
    std::vector<std::vector<int>> best_tours;
    std::vector<char> unsaved, unfed;

    // The step in progress.
    double spent = 0;
    int ruined = 0, on_bench[Bench::MOST];
    Ruin ruins[MOST_RUINED];
    std::vector<int> ruin_of;
    Route drafts[Bench::MOST];
    Path around[3];  // the partners on offer, and the nodes before and after each

    float fee(int slot, int64_t load) const {
        return price[slot] * (float(std::max<int64_t>(0, load - in.capacity)) + bench.flat * (load > in.capacity));
    }

    // Count a route that has just been put in its slot.
    void note(int slot) {
        const Route& route = routes[slot];
        float now = in.capacity - route.load();
        overloaded += (now < 0) - (room[slot] < 0);
        room[slot] = now, hidden[slot] = route.stops() ? 0 : NEVER, unsaved[slot] = unfed[slot] = true;
        cost += route.length();
        for (int place = 1, end = route.size - 1; place < end; place++)
            about[route.node[place]].slot = slot, about[route.node[place]].place = place;
    }

    void find_vacant() {
        for (vacant = 0; vacant < slots && routes[vacant].stops();) vacant++;
    }

    void keep_if_best() {
        if (overloaded || cost >= best_cost) return;
        best_cost = cost;
        for (int slot = 0; slot < slots; slot++)
            if (std::exchange(unsaved[slot], false)) routes[slot].read(best_tours[slot]);
    }

    void begin_step() { spent = ruined = bench.routes = bench.path.size = 0, bench.exile = -1; }

    void cut(Ruin& ruin, int from, int to) {
        const Route& route = routes[ruin.slot];
        spent += in.distance(route.node[from - 1], route.node[to]) -
                 (route.upto[to].length - route.upto[from - 1].length);
        ruin.load -= route.upto[to - 1].load - route.upto[from - 1].load;
        bench.path.append(route, from, to);
        int at = ruin.count++;
        for (; at && ruin.cuts[at - 1].from > from; at--) ruin.cuts[at] = ruin.cuts[at - 1];
        ruin.gap = ruin.cuts[at] = {from, to};
    }

    // Large customers trade places over long distances. Of some with a similar demand, this is the cheapest to swap
    // with the seed, or 0.
    template <class Points>
    int partner_of(int seed) {
        constexpr int TRIED = 32;
        const About& own = about[seed];
        const Route& home = routes[own.slot];
        int count = customers.size(), reach = count / 12 + 1;
        int first = std::max(0, std::min(own.rank - TRIED / 2 + random.under(2 * reach) - reach, count - TRIED));
        float extra[TRIED] = {};  // the change in fees, less the legs that the other gives up
        for (Path& path : around) path.size = 0;
        for (int i = first; i < std::min(first + TRIED, count); i++) {
            const About& other = about[customers[i]];
            const Route& route = routes[other.slot];
            if (other.slot == own.slot || (route.stops() == 1 && home.stops() == 1)) continue;
            float shift = own.demand - other.demand, theirs = room[other.slot];
            float fees = price[own.slot] * std::max(0.f, -room[own.slot] - shift) +
                         price[other.slot] * (std::max(0.f, shift - theirs) - std::max(0.f, -theirs));
            extra[around[0].size] = fees - route.leg[other.place - 1] - route.leg[other.place];
            for (int side = 0, k = other.place - 1; side < 3; side++, k++)
                around[side].push(route.node[k], route.x[k], route.y[k]);
        }
        if (!around[0].size) return 0;
        Points before = Points::only(home, own.place - 1), after = Points::only(home, own.place + 1);
        Points it = Points::only(home, own.place);
        Floats best = all(NEVER);
        for (int k = 0; k < around[0].size; k += W) {
            Points other = Points::at(around[1], k);
            Floats cost = Points::at(around[0], k).rough(in, it) + it.rough(in, Points::at(around[2], k)) +
                          before.rough(in, other) + other.rough(in, after) + vector_at<Floats>(extra + k);
            best = LANE + k < around[0].size ? lesser(best, tagged(cost, LANE + k, TRIED - 1)) : best;
        }
        return around[1].node[Ints(least(best))[0] & (TRIED - 1)];
    }

    // Take a string of stops out of each of a few routes that pass near the seed, and lay the rest on the bench.
    // The more of a vehicle the seed fills, the more often one of them is that of a partner.
    void ruin(int seed) {
        begin_step();
        int wanted = 1 + int(float(MORE) + random.unit() * (strings - float(MORE)));
        int partner = 0;
        if (random.unit() * in.capacity < about[seed].demand)
            partner = with_points(in, [&](auto points) { return partner_of<decltype(points)>(seed); });
        if (partner) wanted = std::max(2, wanted - 1);
        for (int i = -!!partner; i < in.width; i++) {
            int c = i < 0 ? partner : in.near(seed)[i], slot = about[c].slot, place = about[c].place;
            if (slot < 0) continue;
            int size = routes[slot].stops(), known = ruin_of[slot];
            if (known >= 0 && size < LONG_ROUTE) continue;
            uint64_t dice = random.next();
            auto roll = [&](int shift) { return int(dice >> shift & 0xfff) * 0x1p-12f; };
            int count = std::min(1 + int(roll(0) * std::min<float>(size, longest)), Bench::MOST - bench.path.size);
            int kept = std::min(size - count, spared[dice >> 53]) * ((count > 1) & (roll(12) < float(SPLIT)));
            int span = count + kept, low = std::max(1, place - span + 1), high = std::min(place, size + 1 - span);
            int first = low + int(roll(24) * (high - low + 1));
            if (known < 0) {
                known = ruin_of[slot] = ruined++, hidden[slot] = NEVER;
                ruins[known].slot = slot, ruins[known].count = 0, ruins[known].load = routes[slot].load();
            }
            Ruin& ruin = ruins[known];
            auto meets = [&](Cut other) { return other.from <= first + span && first <= other.to; };
            if (ruin.count && std::any_of(ruin.cuts, ruin.cuts + ruin.count, meets)) continue;
            int ahead = kept ? 1 + int(roll(36) * (count - 1)) : count;
            if (kept) cut(ruin, first + ahead + kept, first + span);
            cut(ruin, first, first + ahead);
            if (!--wanted || bench.path.size == Bench::MOST) break;
        }
        bench.customers = bench.path.size;
        for (int i = 0; i < ruined; i++)
            spent += fee(ruins[i].slot, ruins[i].load) - fee(ruins[i].slot, routes[ruins[i].slot].load());
        bool crossed = false;
        if (ruined > 1 && random.unit() < crossing) {
            int other = 1 + random.under(ruined - 1);
            if (other > 1) std::swap(ruins[1], ruins[other]);
            crossed = cross(ruins[0], ruins[1]);
        }
        // Some lane nearly always finds a trivial change, which would hide the real ones of the others.
        if (!crossed && ruined > 1 && random.unit() < (partner ? PARTNERS_EXILE : EXILE)) {
            int exile = partner ? partner : seed;
            for (int i = 0; i < bench.customers && ruins[0].slot == about[exile].slot; i++)
                if (bench.path.node[i] == exile) bench.exile = i;
        }
        for (int i = 2 * crossed; i < ruined; i++) {
            open(ruins[i].slot, ruins[i].load);
            lay(ruins[i], 1, routes[ruins[i].slot].size - 1);
        }
    }

    // Floats cannot count huge loads exactly. The bench then errs towards a fit, and `commit` has the last word.
    void open(int slot, int64_t load) {
        on_bench[bench.routes] = slot;
        bench.open(in.capacity - load + (in.capacity >> 22) * 2, price[slot]);
    }

    // Lay what is left of a route between two places on the bench.
    void lay(const Ruin& ruin, int from, int to, bool backwards = false) {
        int begun = bench.path.size;
        for (const Cut *cut = ruin.cuts, *end = cut + ruin.count; cut < end; cut++)
            if (cut->from >= from && cut->to <= to)
                bench.path.append(routes[ruin.slot], std::exchange(from, cut->to), cut->from);
        bench.path.append(routes[ruin.slot], from, to);
        if (backwards) bench.path.reverse(begun, bench.path.size);
    }

    int64_t load_before_gap(const Ruin& ruin) const {
        const Route& route = routes[ruin.slot];
        int64_t load = route.upto[ruin.gap.from - 1].load;
        for (const Cut* cut = ruin.cuts; cut->from < ruin.gap.from; cut++)
            load -= route.upto[cut->to - 1].load - route.upto[cut->from - 1].load;
        return load;
    }

    // Join two ruined routes crosswise at their gaps, which insertions alone would hardly ever do.
    bool cross(const Ruin& one, const Ruin& other) {
        const Route &p = routes[one.slot], &q = routes[other.slot];
        int a = p.node[one.gap.from - 1], b = p.node[one.gap.to];
        int c = q.node[other.gap.from - 1], d = q.node[other.gap.to];
        int64_t head_p = load_before_gap(one), head_q = load_before_gap(other), total = one.load + other.load;
        auto fees = [&](int64_t load) { return double(fee(one.slot, load)) + fee(other.slot, total - load); };
        int64_t load = head_p + other.load - head_q;
        double added = fees(load) + in.distance(a, d) + in.distance(c, b);
        double turned = fees(head_p + head_q) + in.distance(a, c) + in.distance(b, d);
        bool turn = in.symmetric() && turned < added;
        if (turn) added = turned, load = head_p + head_q;
        added -= fees(one.load) + in.distance(a, b) + in.distance(c, d);
        if (added > -CROSS_GATE * spent) return false;
        spent += added;
        open(one.slot, load);
        lay(one, 1, one.gap.from);
        turn ? lay(other, 1, other.gap.from, true) : lay(other, other.gap.to, q.size - 1);
        open(other.slot, total - load);
        turn ? lay(one, one.gap.to, p.size - 1, true) : lay(other, 1, other.gap.from);
        turn ? lay(other, other.gap.to, q.size - 1) : lay(one, one.gap.to, p.size - 1);
        return true;
    }

    // 2-opt within a route.
    bool turn(int seed, float allowed) {
        int slot = about[seed].slot, other = in.near(seed)[random.under(std::min(in.width, 10))];
        if (!in.symmetric() || about[other].slot != slot) return false;
        Route& route = routes[slot];
        int shift = random.under(2), i = about[seed].place + shift, j = about[other].place + shift;
        if (i > j) std::swap(i, j);
        if (j - i < 3) return false;
        double added = double(in.distance(route.node[i - 1], route.node[j - 1])) - route.leg[i - 1] +
                       in.distance(route.node[i], route.node[j]) - route.leg[j - 1];
        if (added >= allowed) return false;
        cost -= route.length();
        route.reverse(i, j);
        route.add_up(in);
        note(slot);
        return true;
    }

    // What the removed customers would cost in every route.
    template <class Points>
    __attribute__((noinline)) void refresh() {
        const int* removed = bench.path.node.data();
        for (int k = 0; k < bench.customers; k += W)
            for (int slot = 0; slot < slots; slot++) {
                Floats best = all(NEVER);
                price_edges(in, routes[slot], 0, routes[slot].size - 1, Points::at(bench.path, k),
                            [&](int, Floats cost) { best = lesser(best, cost); });
                for (int i = 0; i < std::min(W, bench.customers - k); i++)
                    detours[about[removed[k + i]].row + slot] = best[i];
            }
        for (int i = 0; i < bench.customers; i++) about[removed[i]].uses = 16 + customers.size() / 8;
    }

    // Lay on the bench the `count` routes that seem cheapest for some removed customer, and an empty one, if they
    // could cost less than `most`.
    template <class Points>
    void add_outside(int count, float most) {
        const float* rows[Bench::MOST];
        int stale = 0, mask = mask_for(slots);
        float nearest = NEVER;
        for (int i = 0; i < bench.customers; i++) {
            About& own = about[bench.path.node[i]];
            bench.demand[i] = own.demand, bench.distance[i] = own.round_trip;
            rows[i] = &detours[own.row], stale |= --own.uses, nearest = std::min(nearest, own.round_trip);
        }
        if (stale < 0) refresh<Points>();
        Floats best = all(NEVER);
        for (int first = 0; first < slots; first += W) {
            Floats spare = greater(vector_at<Floats>(&room[first]), Floats{}), rate = vector_at<Floats>(&price[first]);
            Floats guess = all(NEVER);
            for (int i = 0; i < bench.customers; i++) {
                Floats over = greater(bench.demand[i] - spare, Floats{});
                guess = lesser(guess, vector_at<Floats>(rows[i] + first) + over * rate);
            }
            best = lesser(best, tagged(guess + vector_at<Floats>(&hidden[first]), LANE + first, mask));
        }
        for (Floats guess; count-- && (guess = least(best))[0] < most;) {
            int slot = Ints(guess)[0] & mask;
            open(slot, routes[slot].load());
            bench.path.append(routes[slot], 1, routes[slot].size - 1);
            best = Ints(best) == Ints(guess) ? all(NEVER) : best;
        }
        if (vacant < slots && nearest < most) open(vacant, 0);
    }

    // Take the best lane under `allowed`. One that is within `same` of the present cost has only put things back.
    bool recreate(float allowed, float same, int outside) {
        if (!bench.routes) bench.customers = bench.path.size;
        Floats totals = with_points(in, [&](auto points) {
            add_outside<decltype(points)>(outside, allowed - spent);
            return bench.recreate<decltype(points)>(spent, allowed);
        });
        totals = greater(totals, -totals) > same ? totals : all(NEVER);
        Floats best = least(totals);
        return best[0] < allowed && commit(__builtin_ctz(~below(best, totals)), allowed);
    }

    bool commit(int lane, float allowed) {
        unsigned changed = bench.replay(lane) | ((1 << ruined) - 1);
        double exact = 0;
        for (unsigned left = changed; left; left &= left - 1) {
            int r = __builtin_ctz(left), slot = on_bench[r];
            bench.read(r, drafts[r]);
            exact += drafts[r].length() - routes[slot].length();
            exact += double(fee(slot, drafts[r].load())) - fee(slot, routes[slot].load());
        }
        if (exact >= allowed) return false;
        bool fleet_changed = false;
        for (unsigned left = changed; left; left &= left - 1) {
            int r = __builtin_ctz(left), slot = on_bench[r];
            fleet_changed |= !drafts[r].stops() || !routes[slot].stops();
            cost -= routes[slot].length();
            std::swap(routes[slot], drafts[r]);
            note(slot);
        }
        if (fleet_changed) find_vacant();
        return true;
    }
};
