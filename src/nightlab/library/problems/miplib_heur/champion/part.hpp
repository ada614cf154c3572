// The small model that is left when all but some columns keep their values, made smaller and tighter still.
#pragma once
#include "kick.hpp"

class Part {
    const Point& at_;
    const Model& whole_;
    Model raw_;
    Domain domain_;
    Set rows_;
    vector<int> free_, place_;
    vector<char> binds_;  // by row: 1 if its lower side may bind, 2 if its upper side may

    void fix(int k, double value) { domain_.lower[k] = domain_.upper[k] = value; }

    // A column that no row holds back goes where its cost wants it. True if one did.
    bool fix_unopposed() {
        for (int i = 0; i < raw_.height(); i++) {
            if (!binds_[i]) continue;
            auto span = domain_.span(i);
            bool settled = span.widest == 0;
            binds_[i] =
                settled ? 0 : (span.least < raw_.row_lower[i] - 1e-9) + 2 * (span.most > raw_.row_upper[i] + 1e-9);
        }
        bool any = false;
        for (int k = 0; k < raw_.width(); k++) {
            if (domain_.fixed(k)) continue;
            bool falls = raw_.cost[k] >= 0, rises = raw_.cost[k] <= 0;
            for (auto [i, a] : raw_.columns[k]) {
                falls &= !(binds_[i] & (a > 0 ? 1 : 2)), rises &= !(binds_[i] & (a > 0 ? 2 : 1));
                if (!falls && !rises) break;
            }
            int j = free_[k];
            if (falls && rises) fix(k, std::clamp(at_.x[j], domain_.lower[k], domain_.upper[k]));
            else if (falls && whole_.lower[j] > -INF) fix(k, domain_.lower[k]);
            else if (rises && whole_.upper[j] < INF) fix(k, domain_.upper[k]);
            any |= domain_.fixed(k);
        }
        return any;
    }

    void add_row(int i) {
        double low = raw_.row_lower[i], high = raw_.row_upper[i], least = 0, most = 0;
        auto& entries = model.rows.entries;
        size_t first = entries.size();
        for (auto [k, a] : raw_.rows[i]) {
            double one = a * domain_.lower[k], other = a * domain_.upper[k];
            if (place_[k] < 0) low -= one, high -= one;
            else entries.push_back({place_[k], a}), least += std::min(one, other), most += std::max(one, other);
        }
        if (entries.size() == first) return;
        if (binds_[i] != 3 && low < high) {
            // An integer's coefficient need not exceed the most by which the row can be violated.
            (binds_[i] == 1 ? high : low) = binds_[i] == 1 ? INF : -INF;
            double &side = binds_[i] == 1 ? low : high, excess = binds_[i] == 1 ? low - least : most - high;
            if (excess <= 1e-9) return entries.resize(first);
            for (size_t e = first; e < entries.size(); e++) {
                auto& [k, a] = entries[e];
                if (!model.integer[k] || std::abs(a) <= excess + 1e-6 || excess < 1e-4) continue;
                double smaller = std::copysign(excess, a);
                side += (smaller - a) * ((a > 0) == (binds_[i] == 2) ? model.upper[k] : model.lower[k]);
                a = smaller;
            }
        }
        model.rows.end_line(), model.row_lower.push_back(low), model.row_upper.push_back(high);
    }

  public:
    Model model;
    vector<int> names;    // of its columns in the whole model
    vector<double> hint;  // their present values
    double base;          // the cost of all other columns

    explicit Part(const Point& at) : at_(at), whole_(at.model) { rows_.reset(whole_.height()); }

    // False if the point is too inexact to start from.
    bool cut_out(const vector<int>& free) {
        free_ = free, raw_.clear(), rows_.clear();
        for (int j : free) {
            double x = at_.x[j], reach = 1e5 + 100 * std::round(std::abs(x));
            double low = whole_.lower[j] > -INF ? whole_.lower[j] : x - reach;
            raw_.add_column(whole_.cost[j], low, whole_.upper[j] < INF ? whole_.upper[j] : x + reach,
                            whole_.integer[j]);
            for (auto [i, a] : whole_.columns[j]) {
                if (rows_.add(i)) {
                    raw_.row_lower.push_back(whole_.row_lower[i] - at_.activity[i]);
                    raw_.row_upper.push_back(whole_.row_upper[i] - at_.activity[i]);
                }
                int place = rows_.place(i);
                raw_.row_lower[place] += a * x, raw_.row_upper[place] += a * x;
                raw_.columns.entries.push_back({place, a});
            }
            raw_.columns.end_line();
        }
        raw_.rows.transpose(raw_.columns, raw_.height());
        domain_.reset(raw_), domain_.doubt_all();
        return domain_.propagate();
    }

    bool kick(Random& random) {
        return forbid_one(at_, free_, domain_, random, [](int k) { return k; });
    }

    void reduce() {
        binds_.assign(raw_.height(), 3);
        for (int round = 0; round < 3 && fix_unopposed(); round++) {
        }
        model.clear(), names.clear(), hint.clear(), place_.assign(raw_.width(), -1);
        model.grain = whole_.grain, base = at_.cost;
        for (int k = 0; k < raw_.width(); k++) {
            base += raw_.cost[k] * ((domain_.fixed(k) ? domain_.lower[k] : 0) - at_.x[free_[k]]);
            if (domain_.fixed(k)) continue;
            place_[k] = names.size(), names.push_back(free_[k]), hint.push_back(at_.x[free_[k]]);
            model.add_column(raw_.cost[k], domain_.lower[k], domain_.upper[k], raw_.integer[k]);
        }
        for (int i = 0; i < raw_.height(); i++)
            if (binds_[i]) add_row(i);
        model.columns.transpose(model.rows, model.width());
    }

    // The columns of the whole model that differ, if this model's have these values.
    void changes(const vector<double>& values, vector<Entry>& found) const {
        found.clear();
        for (int k = 0; k < raw_.width(); k++) {
            int j = free_[k];
            double x =
                std::clamp(place_[k] < 0 ? domain_.lower[k] : values[place_[k]], whole_.lower[j], whole_.upper[j]);
            if (std::abs(x - std::round(x)) < 1e-11) x = std::round(x);
            if (x != at_.x[j]) found.push_back({j, x});
        }
    }
};
