// Depth-first branch and bound with either simplex method.
#pragma once
#include "domain.hpp"

// What branching on each column of the whole model has cost so far, down and up, for a unit of change.
class PseudoCosts {
    vector<double> mean_, count_;
    double overall_ = 1, total_ = 0;

  public:
    explicit PseudoCosts(int width) : mean_(2 * width), count_(2 * width) {}
    double get(int j, bool up) const { return count_[2 * j + up] ? mean_[2 * j + up] : overall_; }
    double overall() const { return overall_; }
    void learn(int j, bool up, double cost) {
        int k = 2 * j + up;
        mean_[k] += (cost - mean_[k]) / std::min(++count_[k], 20.0);
        overall_ += (cost - overall_) / std::min(++total_, 2000.0);
    }
};

// Which child comes first: the one with the present point, the nearer one, or the upper one of the largest fraction.
enum Lead { PRESENT, NEARER, UPPER };

template <class Lp> class Tree {
    const Model& model_;
    const vector<int>& names_;  // of its columns in the whole model
    const vector<double>& hint_;
    Random& random_;
    PseudoCosts costs_;
    Domain domain_;
    Lp lp_;
    vector<int> integers_;
    vector<double> trial_, failures_;
    int failures_left_;
    double base_, cutoff_, deadline_;
    double least_of_others_;  // the least cost of the columns that are not in `integers_`
    Lead lead_;

    // The noise in the costs lifts the bound a little.
    double lenient() const { return cutoff_ + 1e-4 * model_.grain; }

    // An integer cannot cost more than the cutoff leaves. A relaxation hides that when it buys a small part of one.
    void limit_by_cost() {
        double room = lenient() - least_of_others_;
        for (int j : integers_) room -= model_.cost[j] * (model_.cost[j] > 0 ? domain_.lower[j] : domain_.upper[j]);
        for (int j : integers_) limit(j, model_.cost[j], std::max(room, 0.0) + 1e-9 * (1 + std::abs(cutoff_)));
    }

    void limit(int j, double price, double gap) {
        double low = domain_.lower[j], high = domain_.upper[j];
        if (std::abs(price) * (high - low) <= gap) return;
        double room = std::floor(gap / std::abs(price));
        price > 0 ? domain_.narrow(j, low, low + room) : domain_.narrow(j, high - room, high);
    }

    bool relax() {
        if (cutoff_ < INF) limit_by_cost();
        if (!domain_.propagate()) return false;
        for (int j : integers_) lp_.set_bounds(j, domain_.lower[j], domain_.upper[j]);
        return lp_.solve(lenient(), deadline_);
    }

    void fix_by_reduced_cost() {
        double gap = lenient() - lp_.bound();
        for (int j : integers_) limit(j, lp_.reduced_cost(j), gap);
    }

    int branching_column(double tolerance) {
        int chosen = -1;
        double best = -1, least = 1e-3 * costs_.overall() + 1e-12;
        for (int j : integers_) {
            double x = lp_.x(j), part = x - std::floor(x);
            if (part < tolerance || part > 1 - tolerance || x <= domain_.lower[j] || x >= domain_.upper[j]) continue;
            double down = part * (costs_.get(names_[j], false) + least);
            double up = (1 - part) * (costs_.get(names_[j], true) + least);
            double score = (lead_ == UPPER ? part : down * up) * (1 + 0.3 * random_.unit());
            if (score > best) best = score, chosen = j;
        }
        return chosen;
    }

    bool accept() {
        for (int j = 0; j < model_.width(); j++) {
            double x = model_.integer[j] ? std::round(lp_.x(j)) : lp_.x(j);
            trial_[j] = std::clamp(x, model_.lower[j], model_.upper[j]);
        }
        if (!model_.rows_hold(trial_)) return false;
        if (double value = model_.value(trial_); value <= cutoff_)
            best = trial_, cutoff_ = model_.below(value + base_) - base_;
        return true;
    }

    void branch(int depth) {  // the relaxation has just been solved
        int j = branching_column(1e-6);
        if (j < 0 && (accept() || (j = branching_column(1e-13)) < 0)) return;
        fix_by_reduced_cost();
        double x = lp_.x(j), floor = std::floor(x), bound = lp_.bound();
        bool up = lead_ == PRESENT ? hint_[j] > x : lead_ == UPPER || x - floor > 0.2 + 0.4 * random_.unit();
        if (!domain_.propagate()) return;
        for (int child = 0, mark = domain_.mark(); child < 2 && bound <= lenient(); child++, up = !up) {
            if (worked() > deadline_ || depth > 5000) return;
            double low = std::max(domain_.lower[j], up ? floor + 1 : -INF);
            double high = std::min(domain_.upper[j], up ? INF : floor);
            if (low > high) continue;
            domain_.narrow(j, low, high);
            bool open = relax();
            double rise = open ? lp_.bound() - bound : lenient() - bound;
            if (rise < INF)
                costs_.learn(names_[j], up, std::max(rise, 0.0) / std::max(up ? floor + 1 - x : x - floor, 0.02));
            if (open) branch(depth + 1);
            domain_.undo(mark);
        }
    }

    bool descend(int depth) {
        int j = -1;
        double most = -INF;
        for (int k : integers_) {
            double x = lp_.x(k), part = x - std::floor(x);
            if (part < 1e-9 || part > 1 - 1e-9 || x <= domain_.lower[k] || x >= domain_.upper[k]) continue;
            if (double score = failures_[k] + part + 0.2 * random_.unit(); score > most) most = score, j = k;
        }
        if (j < 0) return accept();
        double floor = std::floor(lp_.x(j));
        bool up = lp_.x(j) - floor > 0.5 * random_.unit();
        for (int child = 0, mark = domain_.mark(); child < 2; child++, up = !up) {
            if (failures_left_ <= 0 || worked() > deadline_ || depth > 20000) return false;
            domain_.narrow(j, up ? floor + 1 : domain_.lower[j], up ? domain_.upper[j] : floor);
            if (!relax()) failures_[j] += child ? 1 : 0.1, failures_left_ -= child;
            else if (descend(depth + 1)) return true;
            domain_.undo(mark);
        }
        return false;
    }

    void load() {
        domain_.reset(model_), lp_.load(model_, hint_, random_), trial_.resize(model_.width());
        integers_.clear(), least_of_others_ = 0;
        for (int j = 0; j < model_.width(); j++)
            if (model_.integer[j] && !domain_.fixed(j)) integers_.push_back(j);
            else least_of_others_ += std::min(model_.cost[j] * model_.lower[j], model_.cost[j] * model_.upper[j]);
    }

  public:
    vector<double> best;  // empty if nothing was found

    Tree(const Model& model, const vector<int>& names, const vector<double>& hint, int whole_width, Random& random)
        : model_(model), names_(names), hint_(hint), random_(random), costs_(whole_width) {}

    // Works on the relaxation alone. True once it is solved; `x` and `prices` then have its values and reduced costs.
    bool root(double seconds, double* x, double* prices) {
        base_ = 0, cutoff_ = INF, deadline_ = worked() + seconds;
        load();
        if (!relax()) return false;
        for (int j = 0; j < model_.width(); j++) x[j] = lp_.x(j), prices[j] = lp_.reduced_cost(j);
        return true;
    }

    // Looks for any point. Columns whose branches have failed, also in earlier calls, are decided first.
    void first(double seconds) {
        best.clear();
        if (!Lp::fits(model_)) return;
        base_ = 0, cutoff_ = INF, deadline_ = worked() + seconds;
        load();
        failures_.resize(model_.width());
        for (double& count : failures_) count *= 0.7;
        if (!relax()) return;
        for (int allowed = 10; best.empty() && worked() < deadline_; allowed *= 1.2) {
            failures_left_ = allowed;
            if (descend(0) || failures_left_ > 0) return;
            domain_.undo(0), domain_.doubt_all();
            if (!relax()) return;
        }
    }

    // Looks for the best point whose cost, plus `base`, is at most `cutoff`. True if it looked everywhere.
    bool search(double base, double cutoff, double seconds, Lead lead) {
        best.clear();
        if (!Lp::fits(model_)) return false;
        base_ = base, cutoff_ = cutoff - base, lead_ = lead, deadline_ = worked() + 4 * seconds;
        load();
        double began = worked();
        bool open = relax();
        if (worked() > deadline_) return false;
        bool quick = worked() < began + 2 * seconds;
        deadline_ = worked() + seconds;
        if (open) branch(0);
        return quick && worked() <= deadline_;
    }
};
