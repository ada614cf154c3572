// Annealing whose step is to forbid one value, and to solve the neighbourhood around it exactly.
#pragma once
#include "neighbourhoods.hpp"
#include "part.hpp"
#include "pool.hpp"
#include "simplex.hpp"
#include "sparse.hpp"
#include "tree.hpp"
#include "whole.hpp"

constexpr double HEAT = 0.25;               // tune: 0.05..3 log
constexpr double COOLING = 0.1;             // tune: 0.01..0.5 log
constexpr double REHEAT = 2.5;              // tune: 1..5
constexpr double CALM = 0.6;                // tune: 0.3..1
constexpr double PATIENCE = 0.35;           // tune: 0..1
constexpr double SHRINK = 4.0;              // tune: 0.5..6 log
constexpr double JITTER = 1.0;              // tune: 0..3
constexpr double KICKED = 0.9;              // tune: 0.2..1
constexpr double GUIDED = 0.6;              // tune: 0..1
constexpr double LEAST_EFFORT = 2e-4;       // tune: 5e-5..2e-3 log
constexpr double GREED = 1.5;               // tune: 0.3..2
constexpr double FROM_BEST = 0.5;           // tune: 0..1
constexpr double UPHILL_REWARD = 0.08;      // tune: 0.01..1 log
constexpr double RECORD_REWARD = 11.0;      // tune: 1..50 log
constexpr double ENTRIES_PER_EFFORT = 5e3;  // tune: 1e3..5e4 log
constexpr int SETTLED = 200;                // tune: 20..2000 log

// Shares time among the kinds of step, by what each earns in a second. Kinds with a trait in common learn together.
class Arms {
    static constexpr int EFFORTS = 3, COUNT = CORES * HALOS * EFFORTS;
    struct Account {
        double reward = 0, seconds = 0;
        double rate(double prior) const { return (reward + 2) / (seconds + 2 / prior); }
    };
    int steps_ = 0;
    double clock_ = 0;

  public:
    struct Arm : Account {
        Core core;
        Halo halo;
        int effort, calls = 0;
        double size = 12, share = 1, due = 0, usual;  // usual: the seconds of one step
        double budget() const { return LEAST_EFFORT * (1 << 3 * effort); }
    } arms[COUNT];

    Arms() {
        for (int k = 0; k < COUNT; k++) {
            Arm& arm = arms[k];
            arm.effort = k % EFFORTS, arm.halo = Halo(k / EFFORTS % HALOS), arm.core = Core(k / EFFORTS / HALOS);
            arm.usual = arm.budget();
        }
    }

    Arm& next() {
        if (steps_++ % 32 == 0) share_out();
        auto finish = [](const Arm& arm) { return arm.due + arm.usual / arm.share; };
        Arm* arm = std::min_element(arms, arms + COUNT, [&](auto& a, auto& b) { return finish(a) < finish(b); });
        if (arm->effort && arm->calls < 5) arm->size = std::max(arm->size, arm[-1].size);
        return *arm;
    }

    void pay(Arm& arm, double seconds, double reward, bool exhausted, int largest) {
        double factor = 1.05 + 0.7 / (1 + 0.2 * arm.calls++);
        arm.size =
            std::clamp(exhausted ? arm.size * std::pow(factor, 1 / SHRINK) : arm.size / factor, 1.0, double(largest));
        arm.reward += reward, arm.seconds += seconds, arm.usual += 0.3 * (seconds - arm.usual);
        arm.due += seconds / arm.share, clock_ += seconds;
    }

  private:
    void share_out() {
        Account all, cores[CORES], halos[HALOS], efforts[EFFORTS];
        double kept = std::exp(-clock_ / 10), total = 0;
        for (Arm& arm : arms) {
            arm.reward *= kept, arm.seconds *= kept;
            for (Account* sum : {&all, cores + arm.core, halos + arm.halo, efforts + arm.effort})
                sum->reward += arm.reward, sum->seconds += arm.seconds;
        }
        double mean = (all.reward + 1) / (all.seconds + 0.01), time = 0, shares[COUNT];
        for (int k = 0; k < COUNT; k++) {
            Arm& arm = arms[k];
            double prior = cores[arm.core].rate(mean) * halos[arm.halo].rate(mean) * efforts[arm.effort].rate(mean);
            // A step that takes long earns seldom, and goes where quick ones cannot.
            double rate = arm.rate(prior / (mean * mean)) * std::pow(arm.budget(), PATIENCE);
            total += shares[k] = std::pow(rate, GREED), time += arm.due * arm.share / COUNT;
        }
        for (int k = 0; k < COUNT; k++) {
            Arm& arm = arms[k];
            double ahead = (arm.due - time) * arm.share;
            arm.share = 0.1 + 0.9 * COUNT * shares[k] / total, arm.due = ahead / arm.share;
        }
        clock_ = 0;
    }
};

// A neighbourhood is solved either as a Part with the dense Simplex, or within the Whole with the Sparse one.
template <class Piece, class Lp> class Annealer {
    static constexpr bool WHOLE = std::is_same_v<Piece, Whole>;
    static constexpr size_t RISES = 100;
    static constexpr double COLD = 0.9;  // from this share of a cycle on, no step goes uphill
    Pool& pool_;
    const Model& model_;
    Random random_;
    Point at_;
    Neighbourhoods neighbourhoods_;
    Piece part_;
    Tree<Lp> tree_;
    Arms arms_;
    vector<double> guide_, record_;  // record: the best point of this cycle's second half
    vector<double> rises_;           // what kicks have cost lately
    vector<Entry> changes_;
    double record_cost_ = INF, longest_cycle_, cycle_ = 0, elapsed_ = 0, hottest_ = 0, quantile_ = 0;
    double first_cost_ = INF, boost_ = 1;
    double known_ = INF;  // the pool's cost at the end of the last run
    double effort_ = WHOLE ? std::clamp(model_.rows.entries.size() / ENTRIES_PER_EFFORT, 1.0, 50.0) : 1;
    bool ready_ = !WHOLE;  // the whole model's first relaxation takes far longer than a step
    long steps_ = 0, fruitless_ = 0;  // the second: steps since the last record
    int moves_ = 0;
    double usual_gain_ = 0;  // a running geometric mean

    bool apply() {
        for (auto& [j, value] : changes_) {
            double old = at_.x[j];
            at_.set(j, value), value = old;
        }
        bool holds = true;
        for (auto change : changes_)
            for (auto [i, a] : model_.columns[change.index]) holds &= model_.violation(i, at_.activity[i]) <= TOLERANCE;
        if (!holds)
            for (auto [j, old] : changes_) at_.set(j, old);
        return holds;
    }

    void measure_heat() {
        vector<double> sorted = rises_;
        std::sort(sorted.begin(), sorted.end());
        hottest_ = sorted.empty() ? 0 : boost_ * HEAT * sorted[quantile_ * sorted.size()];
    }

    // A cycle that falls back to where it began was too cold, and one that ends above it too hot.
    void new_cycle() {
        bool first = cycle_ == 0;
        if (!record_.empty()) {
            double change = (record_cost_ - first_cost_) / (1e-9 + std::abs(first_cost_));
            if (std::abs(change) < 1e-5) boost_ = std::min(boost_ * REHEAT, 1e4);
            else if (record_cost_ > pool_.cost && change > 0) boost_ = std::max(boost_ * CALM, 0.1);
            pool_.offer(record_, true);
        }
        at_.assign(record_.empty() || random_.chance(FROM_BEST) ? pool_.best() : record_);
        record_.clear(), record_cost_ = INF, first_cost_ = at_.cost;
        cycle_ = std::min(longest_cycle_, std::max(1.5 * cycle_, longest_cycle_ / 3));
        elapsed_ = first ? COLD * cycle_ : 0, quantile_ = 0.15 + 0.4 * random_.unit();
        measure_heat();
    }

    // A gain counts by its size beside the usual one, so that crumbs do not earn the time.
    double worth(double gain) {
        usual_gain_ = usual_gain_ ? usual_gain_ * std::pow(gain / usual_gain_, 0.1) : gain;
        return std::clamp(std::sqrt(gain / usual_gain_), 0.2, 3.0);
    }

    bool cut_out(const vector<int>& free, bool growing) {
        if constexpr (WHOLE) return part_.cut_out(free, growing);
        else return part_.cut_out(free);
    }

    void step() {
        if (!ready_) return void(ready_ = !cut_out({}, false) || tree_.search(0, INF, 0.01, NEARER));
        double began = worked(), clock = now(), before = at_.cost, noise = 1e-6 + 1e-7 * std::abs(before), reward = 0;
        if (steps_++ % 64 == 0) guide_ = pool_.guide(random_);
        if (steps_ % 1024 == 0) at_.assign(at_.x);
        auto& arm = arms_.next();
        bool exhausted = true;
        int size = std::ceil(arm.size * std::exp(JITTER * (random_.unit() - 0.5)));
        // The whole model has all its flows free anyway. There, that halo lets every integer grow instead.
        bool growing = WHOLE && arm.halo == FLOWS;
        if (growing) size = std::pow(10 << arm.effort, random_.unit());
        if (cut_out(neighbourhoods_.choose(arm.core, growing ? NEAR : arm.halo, size, guide_), growing)) {
            bool kicked = random_.chance(KICKED) && part_.kick(random_);
            bool probing = kicked && random_.chance(rises_.size() < 30 ? 0.5 : 0.02);
            double heat = hottest_ * std::pow(COOLING, elapsed_ / cycle_) * (elapsed_ < COLD * cycle_);
            double allowed = kicked ? before + noise - heat * std::log(random_.unit()) : model_.below(before);
            if (model_.grain) allowed = before + model_.grain * (std::floor((allowed - before) / model_.grain) + 1e-3);
            part_.reduce();
            Lead lead = growing && random_.chance(0.7) ? UPPER : random_.chance(GUIDED) ? PRESENT : NEARER;
            exhausted = tree_.search(part_.base, probing ? INF : allowed, effort_ * arm.budget(), lead);
            if (tree_.best.size() == part_.names.size()) {
                double cost = part_.base + part_.model.value(tree_.best);
                if (probing && cost > before + 10 * noise) {
                    rises_.size() < RISES ? rises_.push_back(cost - before)
                                          : void(rises_[random_.below(RISES)] = cost - before);
                    measure_heat();
                }
                part_.changes(tree_.best, changes_);
                if (cost <= allowed && apply()) {
                    reward = cost > before + noise ? UPHILL_REWARD : 0.02, moves_ += kicked;
                    if (cost < before - noise) reward = worth(before - cost), moves_++;
                }
            }
            if (probing) exhausted |= random_.chance(0.5);
        }
        bool best = at_.cost < std::min<double>(pool_.cost, record_cost_) - noise;
        if (best) reward *= RECORD_REWARD;
        fruitless_ = best ? 0 : fruitless_ + 1;
        if (at_.cost < record_cost_ - noise && (best || elapsed_ > cycle_ / 2)) {
            record_ = at_.x, record_cost_ = at_.cost;
            elapsed_ = std::min(elapsed_, COLD * cycle_);  // a descent may finish
        }
        arms_.pay(arm, worked() - began, reward, exhausted, neighbourhoods_.integers());
        elapsed_ += now() - clock;
    }

  public:
    Annealer(Pool& pool, uint64_t seed, double cycle)
        : pool_(pool),
          model_(pool.model),
          random_{seed},
          at_(model_),
          neighbourhoods_(at_, random_),
          part_(at_),
          tree_(part_.model, part_.names, part_.hint, model_.width(), random_),
          longest_cycle_(cycle) {}

    // Returns how often its point moved.
    int run(double seconds, double goal) {
        if (!neighbourhoods_.integers()) return 0;
        moves_ = 0;
        if (cycle_ > 0 && pool_.cost < known_) {  // another search has done better: the cycle goes on from there
            at_.assign(record_ = pool_.best());
            record_cost_ = at_.cost;
        }
        for (double deadline = now() + seconds; now() < deadline && pool_.cost > goal;) {
            for (double until = std::min(deadline, now() + 0.02); now() < until; step())
                if (elapsed_ >= cycle_ && (cycle_ == 0 || fruitless_ > SETTLED)) new_cycle();
            if (record_cost_ < pool_.cost) pool_.offer(record_, false);
        }
        known_ = pool_.cost;
        return moves_;
    }
};
