// A neighbourhood as bounds on the whole model, in place of a Part. All continuous columns stay free.
#pragma once
#include <numeric>

#include "kick.hpp"

class Whole {
    const Point& at_;
    const Model& true_;
    Domain domain_;
    vector<int> free_;

    void release(int j, double steps) {
        double x = at_.x[j], reach = true_.integer[j] ? steps + std::abs(x) : 1e5 + 100 * std::round(std::abs(x));
        model.lower[j] = true_.lower[j] > -INF ? true_.lower[j] : x - reach;
        model.upper[j] = true_.upper[j] < INF ? true_.upper[j] : x + reach;
    }

  public:
    Model model;
    vector<int> names;
    vector<double> hint;
    const double base = 0;

    explicit Whole(const Point& at) : at_(at), true_(at.model), model(at.model), names(model.width()) {
        std::iota(names.begin(), names.end(), 0);
    }

    // With `growing`, the other integers may move too, but only the way that costs: what has been bought stays.
    // An integer with no bound may go about `steps` from its value.
    bool cut_out(const vector<int>& free, bool growing, double steps = 20) {
        free_ = free, hint = at_.x;
        for (int j = 0; j < model.width(); j++) {
            release(j, steps);
            if (!model.integer[j]) continue;
            if (!growing || model.cost[j] >= 0) model.lower[j] = hint[j];
            if (!growing || model.cost[j] < 0) model.upper[j] = hint[j];
        }
        for (int j : free) release(j, steps);
        domain_.reset(model), domain_.doubt_all();
        return domain_.propagate();
    }

    bool kick(Random& random) {
        return forbid_one(at_, free_, domain_, random, [&](int place) { return free_[place]; });
    }

    // Continuous columns keep their bounds, since each change costs the simplex method pivots.
    void reduce() {
        for (int j = 0; j < model.width(); j++)
            if (model.integer[j]) model.lower[j] = domain_.lower[j], model.upper[j] = domain_.upper[j];
    }

    void changes(const vector<double>& values, vector<Entry>& found) const {
        found.clear();
        for (int j = 0; j < model.width(); j++) {
            double x = std::abs(values[j] - std::round(values[j])) < 1e-11 ? std::round(values[j]) : values[j];
            if (x != at_.x[j]) found.push_back({j, x});
        }
    }
};
