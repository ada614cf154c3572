// How the time is spent: on a first feasible plan, and then on one anneal or on a population of annealed plans.
#include <time.h>

#include "annealer.hpp"
#include "crossover.hpp"
#include "parts.hpp"
#include "savings.hpp"

constexpr double HOT = 1.0;    // times a customer's share of the length
constexpr double COLD = 0.04;  // times a leg between customers
// The share of the time for which a route should break a limit, as an anneal begins and as it ends.
constexpr double TOLERANCE = 0.25;
constexpr double LAST_TOLERANCE = 0.06;
constexpr double STRICT = 0.1;  // the last share of an anneal, in which prices only rise
// The least prices: of load, in units of the plan's length over the total demand, and of time.
constexpr double LOAD_PRICE = 1.5;
constexpr double TIME_PRICE = 20.0;

constexpr double LEAST_TO_BREED = 12000;  // steps a customer
constexpr double CROWD = 1.0;             // members, for each root of a thousand steps a customer
constexpr double FOUNDING = 0.5;     // the share of the time for annealing the first members
constexpr double QUICK_SHARE = 0.4;  // the share of the rest for children that are only mended
constexpr int EXCHANGED = 12;        // routes, at most

namespace {

constexpr double STEPS_A_SECOND = 1e6;  // only for planning; every schedule follows the clock

using Report = void (*)(const int* stops, int count);  // each route is followed by a 0

double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// A weight so huge that it forbids an edge is capped.
Scale scale_of(const Instance& in, const std::vector<Tour>& tours) {
    std::vector<float> inner, outer;
    for (const Tour& tour : tours) {
        outer.push_back(in.distance(0, tour.stops.front())), outer.push_back(in.distance(tour.stops.back(), 0));
        for (size_t i = 1; i < tour.stops.size(); i++) inner.push_back(in.distance(tour.stops[i - 1], tour.stops[i]));
    }
    auto add_up = [](std::vector<float>& edges) {
        edges.erase(std::remove(edges.begin(), edges.end(), 0.f), edges.end());
        if (edges.empty()) return 0.;
        std::nth_element(edges.begin(), edges.begin() + edges.size() / 4, edges.end());
        double total = 0;
        for (float length : edges) total += std::min(length, 100 * edges[edges.size() / 4]);
        return total;
    };
    double inside = add_up(inner), total = inside + add_up(outer);
    if (total <= 0) total = in.nodes;
    double share = total / in.nodes, demand = std::max(1., std::accumulate(in.demand, in.demand + in.nodes, 0.));
    return {float(inside > 0 ? inside / inner.size() : share), float(share), float(LOAD_PRICE * total / demand),
            TIME_PRICE};
}

class Search {
public:
    Search(const Instance& in, std::vector<Tour> tours, uint64_t seed, double deadline, Report report)
        : in(in), random{seed}, deadline(deadline), pause((deadline - now()) / 30), report(report),
          first(std::move(tours)), usual(scale_of(in, first)), annealer(in, usual, random),
          slice(std::clamp<int>(8000 * std::min<int>(first.size(), in.vehicles) / in.nodes, 2, 32)) {}

    void run() {
        best = {first, in.cost_if_feasible(first)};
        publish();
        if (in.nodes < 3 || best.cost == 0) return;
        if (best.cost == INFINITY) fit_fleet();
        double effort = (deadline - now()) * STEPS_A_SECOND / in.nodes;
        if (effort < LEAST_TO_BREED || is_large(first) || best.cost == INFINITY) {
            cool(first, deadline);
        } else {
            breed(std::clamp(CROWD * std::sqrt(effort / 1000), 2., 64.));
        }
        publish();
    }

private:
    const Instance& in;
    Random random;
    double deadline, pause, published = 0;
    Report report;
    std::vector<Tour> first;
    Plan best;
    Scale usual;
    Annealer annealer;
    int slice;  // steps between looks at the clock: fewer where routes are very long

    void publish() {
        std::vector<int> stops;
        for (const Tour& tour : best.tours) {
            stops.insert(stops.end(), tour.stops.begin(), tour.stops.end());
            stops.push_back(0);
        }
        report(stops.data(), stops.size());
        published = now();
    }

    void offer(const Plan& plan) {
        if (plan.cost >= best.cost || in.cost_if_feasible(plan.tours) == INFINITY) return;
        bool is_first = best.cost == INFINITY;
        best = plan;
        if (is_first || now() > published + pause) publish();
    }

    // Share the customers of the smallest routes among the others, whatever that breaks.
    // Ever longer anneals then seek a feasible plan, so that there is one early.
    void fit_fleet() {
        std::sort(first.begin(), first.end(), [](auto& a, auto& b) { return a.stops.size() > b.stops.size(); });
        std::vector<int> missing;
        for (; int(first.size()) > in.vehicles; first.pop_back())
            missing.insert(missing.end(), first.back().stops.begin(), first.back().stops.end());
        annealer.load(first, in.vehicles, missing);
        best.tours = first = annealer.plan(false).tours;
        repair();
        offer(annealer.plan(true));
        double end = now() + 0.2 * (deadline - now());
        for (double span = 1e-4 * in.nodes; best.cost == INFINITY && now() + span < end; span *= 2)
            cool(first, now() + span);
    }

    // Drive out what overload and lateness is left.
    void repair() {
        for (int tries = 0; tries < 100 && !annealer.feasible() && now() < deadline + 0.005; tries++) {
            annealer.aim_at_broken();
            annealer.run(slice, COLD * usual.edge, 0, 10);
        }
    }

    // One anneal, in rounds. After each round a copy is made feasible, so that there is always a plan to show.
    Plan cool(std::vector<Tour> tours, double end) {
        double begin = now(), effort = (end - begin) * STEPS_A_SECOND / in.nodes;  // steps a customer
        double cold = COLD * usual.edge;
        double hot = std::max(cold, HOT * usual.share * std::min(1., std::sqrt(effort / 3000)));
        int rounds = is_large(tours) ? std::clamp(effort / 100, 3., 100.) : 8;
        Plan found;
        int failures = 0;  // rounds in a row that could not be repaired
        for (int round = 0; round < rounds && now() < end; round++) {
            int spare = in.vehicles - tours.size(), done = 0;
            std::vector<std::vector<Tour>> parts;
            divide(in, std::exchange(tours, {}), random, parts);
            Plan repaired = {{}, 0};
            for (std::vector<Tour>& part : parts) {
                spare += part.size(), done += customers(part);
                annealer.load(part, spare);
                double from = now(), to = begin + (end - begin) * (round + done / (in.nodes - 1.)) / rounds;
                for (double time; (time = now()) < to;) {
                    double progress = (round + (time - from) / (to - from)) / rounds;
                    annealer.run(slice, hot * std::pow(cold / hot, progress), tolerance(progress));
                }
                part = annealer.plan(false).tours;
                repair();
                if (!annealer.feasible()) part = annealer.plan(false).tours;
                Plan piece = annealer.plan(true);
                repaired.cost += piece.cost, spare -= part.size();
                repaired.tours.insert(repaired.tours.end(), piece.tours.begin(), piece.tours.end());
                tours.insert(tours.end(), part.begin(), part.end());
            }
            if (repaired.cost < found.cost && int(repaired.tours.size()) <= in.vehicles) offer(found = repaired);
            if (best.cost == INFINITY) best.tours = tours;
            failures = repaired.cost == INFINITY ? failures + 1 : 0;
            if (failures > 1 && round + 1 >= 0.75 * rounds && found.cost < INFINITY) {  // go back, and stay feasible
                tours = found.tours;
                for (Tour& tour : tours)
                    tour.load_price = 1e3 * usual.load_price, tour.time_price = 1e3 * usual.time_price;
            }
        }
        return found;
    }

    // A child replaces its mother if it is better, so the lines stay apart. The worst die out as time goes by.
    void breed(int members) {
        std::vector<Plan> plans;
        double begin = now(), founding = FOUNDING * (deadline - begin) / members;
        for (int i = 1; i <= members; i++)
            if (Plan plan = cool(first, begin + i * founding); plan.cost < INFINITY) plans.push_back(std::move(plan));
        if (plans.size() < 2) return void(cool(best.tours, deadline));
        auto cheaper = [](const Plan& a, const Plan& b) { return a.cost < b.cost; };
        double quick_time = 0;
        begin = now();
        for (double time; (time = now()) < deadline;) {
            if (plans.size() > 2 + (members - 1) * (deadline - time) / (deadline - begin))
                plans.erase(std::max_element(plans.begin(), plans.end(), cheaper));
            int count = plans.size(), one = random.under(count), other = (one + 1 + random.under(count - 1)) % count;
            Plan& mother = plans[one];
            int most = std::clamp<int>(mother.tours.size() / 2, 2, EXCHANGED);
            Child child = crossover(in, mother, plans[other], most, random);
            if (quick_time < QUICK_SHARE * (time - begin)) {
                if (!child.changed.empty()) mend(child, mother.cost);
                quick_time += now() - time;
                if (child.changed.empty()) continue;
            } else {
                if (child.changed.empty() || !random.under(3)) child = region_of(mother);
                melt(child);
            }
            if (annealer.least_cost() >= mother.cost) continue;
            Plan grown = annealer.plan(true);
            auto twin = [&](const Plan& plan) { return plan.cost == grown.cost; };
            if (grown.cost < mother.cost && std::none_of(plans.begin(), plans.end(), twin))
                offer(mother = std::move(grown));
        }
    }

    // Repair a child's seams, and polish it if it then comes near the cost to beat.
    void mend(const Child& child, double to_beat) {
        annealer.load(child.tours, in.vehicles, child.missing);
        if (child.misfits.empty()) return;
        std::vector<int>& seeds = annealer.seeds = child.changed;
        for (int c : child.misfits) seeds.insert(seeds.end(), in.near(c), in.near(c) + std::min(in.width, 6));
        for (int steps = 30 * child.misfits.size(); steps > 0 && now() < deadline; steps -= slice)
            annealer.run(slice, 0.1 * usual.edge, LAST_TOLERANCE);
        if (annealer.priced_cost() < to_beat + 2 * usual.edge) anneal_around(child.changed, 25, 0.18 * usual.edge);
    }

    // Anneal what has changed from a heat at which new routes form.
    void melt(const Child& child) {
        annealer.load(child.tours, in.vehicles, child.missing);
        anneal_around(child.changed, 150, 0.5 * usual.edge * std::exp2(2 * random.unit() - 1));
    }

    void anneal_around(const std::vector<int>& seeds, int steps_each, double hot) {
        annealer.seeds = seeds;
        double steps = steps_each * seeds.size(), cold = COLD * usual.edge;
        for (int step = 0; step < steps && now() < deadline; step += slice)
            annealer.run(slice, hot * std::pow(cold / hot, step / steps), tolerance(step / steps));
        repair();
    }

    Child region_of(const Plan& plan) {
        const int* region = in.near(1 + random.under(in.nodes - 1));
        return {plan.tours, {}, {}, {region, region + in.width}};
    }

    static double tolerance(double progress) {
        return progress > 1 - STRICT ? 0 : TOLERANCE + (LAST_TOLERANCE - TOLERANCE) * progress;
    }
};

}  // namespace

extern "C" void search(int nodes, const double* matrix, const double* coords, const double* windows,
                       const double* service, const int64_t* demand, int64_t capacity, int vehicles, double max_length,
                       double max_with_service, uint64_t seed, double seconds, Report report) {
    double deadline = now() + seconds;
    Instance in({nodes, matrix, coords, windows, service, demand, capacity, vehicles, max_length, max_with_service});
    Search(in, savings(in), seed, deadline, report).run();
}
