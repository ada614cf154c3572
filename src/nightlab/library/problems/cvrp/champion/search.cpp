// How the time is spent: on one anneal, on a population of annealed plans, or on the parts of a large instance in turn.
#include "absorb.hpp"
#include "cooling.hpp"
#include "crossover.hpp"
#include "exchange.hpp"
#include "parts.hpp"
#include "savings.hpp"

constexpr double OVERLOADED = 0.1;  // tune: 0.03..0.3 log
constexpr double FLOOR_PACE = 18.0;  // tune: 5.0..60.0 log
constexpr double CROWD = 2.1;  // tune: 0.5..4.0 log
constexpr double LEAST_TO_BREED = 7000.0;  // tune: 3000.0..100000.0 log
constexpr double FOUNDING = 0.65;  // tune: 0.15..0.8
constexpr double PATIENCE = 20.0;  // tune: 3.0..100.0 log
constexpr double CHILD_PRICE = 1.5;  // tune: 1.0..5.0 log
constexpr double CHILD_HEAT = 0.18;  // tune: 0.05..0.6 log
constexpr double CHILD_STEPS = 12.0;  // tune: 10.0..400.0 log
constexpr double CHILD_COLD = 0.06;  // tune: 0.02..0.1 log
constexpr double REPAIR_STEPS = 15.0;  // tune: 5.0..100.0 log
constexpr double REPAIR_HEAT = 0.1;  // tune: 0.03..0.3 log
constexpr double PROMISE = 2.0;  // tune: 0.2..5.0 log
constexpr double DEEP_HEAT = 0.7;  // tune: 0.2..2.0 log
constexpr double DEEP_STEPS = 75.0;  // tune: 40.0..600.0 log
constexpr double DEEP_SHARE = 0.3;  // tune: 0.1..0.9
constexpr double EXCHANGED = 12.0;  // tune: 4.0..24.0

namespace {

constexpr double STEPS_A_SECOND = 1.5e6;  // only a unit for planning; every schedule follows the clock
constexpr double MOST_DETOURS = 4e5;      // customers times routes, beyond which an instance is divided
constexpr double QUENCH = 0.04, CHILD_QUENCH = 0.25;

using Report = void (*)(const int* stops, int count);  // each route is followed by a 0

bool cheaper(const Plan& a, const Plan& b) { return a.cost < b.cost; }

class Search {
public:
    Search(const Instance& in, const Plan& saved, uint64_t seed, double deadline, Report report)
        : in(in), random{seed}, deadline(deadline), report(report), first(saved),
          effort((deadline - now()) * STEPS_A_SECOND / in.nodes),
          in_parts(double(in.nodes) * first.tours.size() > MOST_DETOURS),
          cooling(in, first, in_parts ? 0 : effort, deadline, random), annealer(cooling.annealer),
          pooling(cooling.shortness >= 0.2), pool(in) {
        for (Tour& tour : first.tours) tour.price = cooling.usual_price;
        best = first;
    }

    void run() {
        publish();
        double seconds = deadline - now();
        if (in.nodes < 3 || best.cost == 0 || seconds <= 0) return;
        pause = seconds / 30;
        // A large instance gains more from one slow anneal than from many.
        double size = std::pow(std::max(1., in.nodes / 450.), 2);
        if (in_parts) {
            anneal_in_parts();
        } else if (effort < LEAST_TO_BREED * size) {
            offer(found(deadline - (pooling ? 0.05 * seconds : 0), effort, 1, 0.55));
            recombine(best, deadline);
        } else {
            breed(std::clamp(CROWD * std::sqrt(effort / size / 1000) - 1, 2., 64.));
        }
        publish();
    }

private:
    const Instance& in;
    Random random;
    double deadline, pause = 0, published = 0;
    Report report;
    Plan first, best;
    double effort;  // steps a customer
    bool in_parts;
    Cooling cooling;
    Annealer& annealer;
    bool pooling;  // long routes are hardly ever met twice, and do not fit together
    Pool pool;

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
        if (plan.cost >= best.cost) return;
        best = plan;
        if (now() > published + pause) publish();
    }

    // Give the plan whatever the annealer has, or had at its best, that is better.
    bool learn(Plan& plan) {
        bool better = annealer.least_cost() < plan.cost && absorb(in, plan, annealer.plan(true));
        return absorb(in, plan, annealer.plan(false)) || better;
    }

    // One anneal of the whole instance, from the first plan.
    // The overload of a large customer hops from route to route, and so escapes their prices. Hence the floor under all
    // of them rises from `lowest` while too many are overloaded; and from the progress `settled` on, one is too many.
    Plan found(double end, double steps, double lowest, double settled) {
        Plan kept = first;
        double floor = lowest, before = 0;
        int slices = 0;
        annealer.load(first.tours);
        cooling.anneal({now(), end}, cooling.first_heat(steps), COLD, QUENCH, [&](double progress) {
            double allowed = OVERLOADED * first.tours.size() * std::max(0., 1 - progress / settled);
            double step = FLOOR_PACE * (progress - std::exchange(before, progress));
            floor = std::clamp(floor * std::exp(annealer.overloads() > allowed ? step : -step), lowest, 2e4);
            annealer.least_price = floor * cooling.usual_price;
            if (++slices % 8 == 0 && pooling && progress > 0.1) annealer.feed(pool);
            if (slices % (progress > 0.6 ? 16 : 256) == 0 && learn(kept)) offer(kept);
        });
        learn(kept);
        return kept;
    }

    // Improve a plan with the pool's routes.
    void recombine(Plan& plan, double end) {
        if (!pooling || now() >= end) return;
        publish();  // pricing cannot be broken off
        pool.price(plan, cooling.edge);
        Exchange exchange(in, pool, plan);
        for (size_t width = 10; width <= 160; width *= 2)
            for (size_t i = 0; i < 2 * plan.tours.size() && now() < end; i++) exchange.improve(width, random);
        absorb(in, plan, exchange.plan(cooling.usual_price));
    }

    // Found lines, and cross them until one is left. That one goes into the next round, if there is time for one.
    // Each founder has its own prices, or most would end in the same basin.
    void breed(int members) {
        double each = FOUNDING * (deadline - now()) / members, steps = FOUNDING * effort / members;
        std::vector<Plan> plans;
        for (; members > 0; members = FOUNDING * (deadline - now()) / each + 0.2) {
            for (int i = 0; i < members; i++) {
                double lowest = std::exp2(2 * random.unit() - 0.9), settled = 0.3 + 0.5 * random.unit();
                offer(plans.emplace_back(found(std::min(now() + each, deadline), steps, lowest, settled)));
                if (pool.full()) pool.price(best, cooling.edge);
            }
            annealer.least_price = std::max<float>(annealer.least_price, CHILD_PRICE * cooling.usual_price);
            Plan& leader = *std::min_element(plans.begin(), plans.end(), cheaper);
            recombine(leader, now() + 0.15 * (deadline - now()));
            offer(leader);
            cross(plans, deadline - (pooling ? 0.1 * (deadline - now()) : 0));
            recombine(best, deadline);
            *std::min_element(plans.begin(), plans.end(), cheaper) = best;
        }
        while (now() < deadline) {
            const int* region = in.near(1 + random.under(in.nodes - 1));
            melt({best.tours, {}, {}, {region, region + in.width}});
            learn(best);
        }
    }

    // A child replaces its mother if it is better, so the lines stay apart. One that catches up with another dies out,
    // as does the worst when nothing is gained or time runs short.
    void cross(std::vector<Plan>& plans, double end) {
        double begin = now(), melting = 0, members = plans.size(), fruitless = 0;
        for (double time; plans.size() > 1 && (time = now()) < end; fruitless++) {
            int count = plans.size(), one = random.under(count), other = (one + 1 + random.under(count - 1)) % count;
            if (count > 2 + (members - 1) * (end - time) / (end - begin) || fruitless > PATIENCE * best.tours.size()) {
                plans.erase(std::max_element(plans.begin(), plans.end(), cheaper));
                fruitless = 0;
                continue;
            }
            Plan& mother = plans[one];
            int most = std::clamp<int>(mother.tours.size() / 2, 2, EXCHANGED);
            Child child = crossover(in, mother, plans[other], most, random);
            if (child.changed.empty()) continue;
            if (child.misfits.empty() || melting > DEEP_SHARE * (time - begin)) {
                mend(child, mother.cost);
            } else {
                melt(child);
                melting += now() - time;
            }
            if (pooling) annealer.feed(pool);
            if (!learn(mother)) continue;
            offer(mother), fruitless = 0;
            auto twin = [&](const Plan& plan) { return plan.cost == mother.cost; };
            if (std::count_if(plans.begin(), plans.end(), twin) > 1) plans.erase(plans.begin() + one);
        }
    }

    // Repair a child's seams, and polish it if it then comes near the cost to beat.
    void mend(const Child& child, double to_beat) {
        annealer.load(child.tours, child.missing);
        if (child.misfits.empty()) return;
        std::vector<int>& seeds = annealer.seeds = child.changed;
        for (int c : child.misfits) seeds.insert(seeds.end(), in.near(c), in.near(c) + std::min(in.width, 6));
        for (int steps = REPAIR_STEPS * child.misfits.size(); steps > 0 && now() < deadline; steps -= SLICE)
            annealer.run(SLICE, cooling.edge * REPAIR_HEAT, LAST_TOLERANCE);
        if (annealer.priced_cost() > to_beat + PROMISE * cooling.edge) return;
        seeds = child.changed;
        cooling.anneal({now(), deadline, CHILD_STEPS * seeds.size()}, CHILD_HEAT, CHILD_COLD, CHILD_QUENCH);
    }

    // Anneal what has changed from a heat at which new routes form.
    void melt(const Child& child) {
        annealer.load(child.tours, child.missing);
        annealer.seeds = child.changed;
        double heat = DEEP_HEAT * std::exp2(2 * random.unit() - 1);
        cooling.anneal({now(), deadline, DEEP_STEPS * child.changed.size()}, heat, CHILD_COLD, CHILD_QUENCH);
    }

    // One slow anneal, in rounds. Each round divides the routes afresh.
    void anneal_in_parts() {
        int rounds = std::clamp(effort / 150, 3., 100.);
        double begin = now(), each = (deadline - begin) / rounds, hot = cooling.first_heat(effort);
        Plan plan = best;
        for (int round = 0; round < rounds; round++) {
            std::vector<std::vector<Tour>> parts;
            divide(in, std::exchange(plan.tours, {}), parts, random);
            auto heat = [&](int at) { return cooling.heat_at(double(at) / rounds, hot, CHILD_COLD); };
            bool last = round == rounds - 1;
            double done = 0;
            for (std::vector<Tour>& part : parts) {
                done += customers_of(part);
                if (double end = begin + each * (round + done / (in.nodes - 1)); now() < end) {
                    annealer.load(part);
                    cooling.anneal({now(), end}, heat(round), heat(round + 1), last ? CHILD_QUENCH : 0);
                    part = annealer.plan(last || !annealer.feasible()).tours;
                }
                for (Tour& tour : part) plan.tours.push_back(std::move(tour));
            }
            plan.cost = in.length(plan.tours);
            offer(plan);
            if (now() > deadline) break;
        }
    }
};

}  // namespace

extern "C" void search(int nodes, const float* x, const float* y, const int64_t* demand, int64_t capacity,
                       const float* from, const float* into, uint64_t seed, double seconds, Report report) {
    double deadline = now() + seconds;
    Instance in = {nodes, x, y, demand, capacity, from, into};
    in.find_neighbours();
    Search(in, savings(in), seed, deadline, report).run();
}
