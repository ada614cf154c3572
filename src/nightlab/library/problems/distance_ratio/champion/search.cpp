// Basin hopping for any problem that model.hpp describes. Its class Model has:
//   n, width, rules    the numbers of objects, of numbers for each, and of springs
//   unit, usual_cost   the size of a rule, and roughly that of the cost, which is to be made least
//   stride, softest    a long move of an object; the greatest softness to walk at
//   shaken             the share of hops that shake, and do not relocate
//   press, fit         the cost with its gradient and the springs' forces; the nearest layout that keeps every rule
//   scatter, crowding  a random place for an object; how badly it would fit there
//   start              a new layout. `plan` chooses its kind. With no seconds to spend, a quick one
#include "moves.hpp"
#include "press.hpp"

using Report = void (*)(const double* layout);

namespace {

constexpr double SAME = 2e-5;  // settled costs that differ by a smaller share belong to one optimum
constexpr size_t POOL = 10;

class Search {
    Model model;
    Random random;
    Deadline deadline, last_hop;  // the time between them is for the last polish
    Press press;
    Report report;
    std::vector<Layout> pool;  // the best first
    double least = NEVER, owed_to_pool = 0;

    // Reports a layout if it is the best so far, once it keeps every rule.
    void offer(Vec x) {
        double cost = model.fit(x);
        if (!(cost < least) || !std::isfinite(dot(x.data(), x.data(), x.size()))) return;
        least = cost;
        report(x.data());
    }

    void polish(const Vec& x) {
        press.polish(x, deadline, [&](const Vec& stage, double cost) {
            offer(stage);
            return cost < least * (1 + 1e-6);
        });
    }

    double softness() { return random.log_between(model.softest / 30, model.softest); }

    // Hops at one softness, where every rule that is nearly broken counts, until `patience` hops in a row have not
    // led lower. `found` becomes the best optimum that was passed.
    void walk(Layout& found, int patience) {
        double soft = softness(), slack = random.log_between(0.01, 1) * model.softest / model.n;
        Vec x = found.x;
        double level = press.soften(x, soft, NEVER, last_hop), lowest = level;
        for (int failed = 0; failed < patience && !last_hop.passed(); failed++) {
            Vec next = x;
            if (random.chance(model.shaken)) shake(model, next, random);
            else relocate(model, next, found.symmetry, random);
            found.symmetry.impose(next, model.n);
            double bar = level * (1 + slack * random.uniform());
            double reached = press.soften(next, soft, bar, last_hop);
            if (!(reached < bar) || std::abs(reached - level) < SAME * level) continue;
            x = next;
            level = reached;
            if (level < lowest * (1 - SAME)) lowest = level, failed = -1;
            double cost = press.settle(next, soft / 6, found.cost, last_hop);
            if (cost < found.cost) found.x = next, found.cost = cost;
        }
    }

    size_t favourite() { return pool.size() * random.uniform() * random.uniform(); }

    // The best of several starts. Some are made in the way that one of the pool was.
    Layout fresh() {
        Layout at;
        Deadline choosing(last_hop.left() / 8);
        for (int starts = random.log_between(2, 40); starts-- && (at.x.empty() || !choosing.passed());) {
            uint64_t recipe = !pool.empty() && random.chance(0.3) ? pool[favourite()].recipe : random.bits();
            Layout next = model.start(Random{recipe}, random, 0.5 * last_hop.left());
            next.recipe = recipe;
            next.cost = press.settle(next.x, softness(), at.cost, last_hop);
            if (at.x.empty() || next.cost < at.cost) at = next;
        }
        offer(at.x);
        return at;
    }

    // Walks on, with the layout's symmetry and then without. Returns whether that led to a better optimum.
    bool improve(Layout& layout, int patience) {
        double before = layout.cost;
        walk(layout, patience);
        if (layout.symmetry.order > 1) {
            Layout released{layout.x, {}, layout.cost, layout.recipe};
            walk(released, patience / 3);
            if (released.cost < layout.cost * (1 - SAME)) layout = released;
        }
        return layout.cost < before * (1 - SAME);
    }

    // Polishes a layout if it may be the best, and gives it its place in the pool.
    void keep(const Layout& layout) {
        if (layout.cost < least * (1 + 5 * SAME)) polish(layout.x);
        auto same = [&](const Layout& other) { return std::abs(other.cost - layout.cost) < SAME * layout.cost; };
        if (std::any_of(pool.begin(), pool.end(), same)) return;
        auto worse = [&](const Layout& other) { return other.cost > layout.cost; };
        pool.insert(std::find_if(pool.begin(), pool.end(), worse), layout);
        if (pool.size() > POOL) pool.pop_back();
    }

    // Half of the time goes to new starts, and half to the best of the earlier ones.
    void episode() {
        double left = last_hop.left();
        if (pool.empty() || owed_to_pool <= 0) {
            Layout layout = fresh();
            improve(layout, 20);
            keep(layout);
            owed_to_pool += left - last_hop.left();
        } else {
            auto chosen = pool.begin() + favourite();
            Layout layout = *chosen;
            if (improve(layout, 60)) {
                pool.erase(chosen);
                keep(layout);
            }
            owed_to_pool -= left - last_hop.left();
        }
    }

public:
    Search(int n, int width, uint64_t seed, double seconds, Report report)
        : model(n, width), random{seed}, deadline(seconds),
          last_hop(std::max(0.75 * seconds, seconds - 0.01 - 4e-6 * std::pow(n * width, 2))), press(model),
          report(report) {}

    void run(const double* given) {
        if (given) {
            Layout layout{Vec(given, given + model.n * model.width + 1)};
            layout.cost = model.fit(layout.x);
            offer(layout.x);
            if (layout.cost < NEVER) keep(layout);
        }
        offer(model.start(Random{random.bits()}, random, 0).x);
        while (!last_hop.passed()) episode();
    }
};

}  // namespace

// Reports each better layout. `given` is one to build on, or null.
extern "C" void search(int n, int width, const double* given, uint64_t seed, double seconds, Report report) {
    Search(n, width, seed, seconds, report).run(given);
}
