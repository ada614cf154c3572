// The revised dual simplex method, for one large model whose bounds change: each solve starts from the last basis.
// Variables 0 to n - 1 are the columns, which have finite bounds, and the rest are the rows' activities, negated.
#pragma once
#include "factor.hpp"
#include "scaled.hpp"

class Sparse : Scaled {
    static constexpr double ZERO = 1e-11, SMALLEST_PIVOT = 1e-7, DUAL_TOLERANCE = 1e-8;
    int m_ = -1;
    Factor factor_;
    vector<double> value_, lower_, upper_, tolerance_, cost_, noise_, reduced_, alpha_, kept_;
    vector<double> side_;  // 1 at the lower bound, -1 at the upper, 0 if they are equal or it is basic
    vector<int> basic_, row_of_;
    vector<double> weight_, score_;      // by row: the steepest-edge weight, and the squared violation over it
    vector<double> rho_, work_, shift_;  // by row; the last two are 0 between uses
    Buffer<Entry> column_;
    Buffer<int> touched_;
    struct Candidate {
        double ratio, size;
        int variable;
        bool operator<(const Candidate& other) const { return ratio > other.ratio; }
    };
    Buffer<Candidate> candidates_;
    vector<int> flips_;
    double objective_ = 0, bias_ = 0;  // bias: what the noise adds to the cost of the present point

    void add_column(vector<double>& to, int v, double factor) const {
        if (v >= n_) return void(to[v - n_] += factor);
        for (auto [i, a] : columns_[v]) to[i] += a * factor;
    }

    void rate(int row) {
        int v = basic_[row];
        double off = std::max(lower_[v] - value_[v], value_[v] - upper_[v]);
        score_[row] = off > tolerance_[v] ? off * off / weight_[row] : 0;
    }

    // Puts a nonbasic variable at the bound of its side. The basic ones follow in `follow`.
    bool place(int v) {
        double bound = side_[v] < 0 ? upper_[v] : lower_[v], step = bound - value_[v];
        if (step != 0) value_[v] = bound, objective_ += reduced_[v] * step, add_column(shift_, v, step);
        return step != 0;
    }
    void follow() {
        factor_.solve(shift_);
        for (int row = 0; row < m_; row++)
            if (shift_[row] != 0) value_[basic_[row]] -= shift_[row], shift_[row] = 0, rate(row);
    }

    // Gives each nonbasic variable the side that its reduced cost asks for, or else overlooks that cost.
    void settle() {
        bool moved = false;
        for (int v = 0; v < n_ + m_; v++) {
            if (row_of_[v] >= 0) continue;
            double &side = side_[v], &price = reduced_[v];
            if (lower_[v] == upper_[v]) side = 0;
            else if (side == 0 || side * price < -DUAL_TOLERANCE) side = price >= 0 ? 1 : -1;
            if (std::isinf(side < 0 ? upper_[v] : lower_[v])) side = -side;
            if (side * price < 0) price = 0;
            moved |= place(v);
        }
        if (moved) follow();
        for (int row = 0; row < m_; row++) rate(row);
    }

    // Factors the basis again, and computes all values and prices from it, which ends their drift.
    void refresh() {
        for (int row = 0; row < m_; row++) kept_[basic_[row]] = weight_[row], row_of_[basic_[row]] = -1;
        factor_.build(rows_, columns_, basic_);
        for (int row = 0; row < m_; row++) {
            int v = basic_[row];
            row_of_[v] = row, weight_[row] = kept_[v], side_[v] = value_[v] = 0, rho_[row] = cost_[v];
        }
        factor_.solve_transposed(rho_);
        for (int v = 0; v < n_ + m_; v++) {
            reduced_[v] = row_of_[v] >= 0 ? 0 : v < n_ ? cost_[v] - dot(columns_[v], rho_) : -rho_[v - n_];
            if (value_[v] != 0) add_column(shift_, v, value_[v]);
        }
        follow(), objective_ = 0;
        for (int j = 0; j < n_; j++) objective_ += cost_[j] * value_[j];
        settle();
    }

    int most_violated() const {
        double best = 0;
        const double* score = score_.data();
#pragma omp simd reduction(max : best)
        for (int row = 0; row < m_; row++) best = score[row] > best ? score[row] : best;
        return best > 0 ? std::find(score, score + m_, best) - score : -1;
    }

    // The row of the tableau, in `alpha_`. Returns its exact steepest-edge weight.
    double form_row(int row) {
        for (int v : touched_) alpha_[v] = 0;
        std::fill(rho_.begin(), rho_.end(), 0), rho_[row] = 1, touched_.count = 0;
        factor_.solve_transposed(rho_);
        double norm = 0;
        for (int i = 0; i < m_; i++) {
            double factor = rho_[i];
            if (std::abs(factor) <= ZERO) continue;
            norm += factor * factor, alpha_[n_ + i] = factor, touched_.add(n_ + i);
            // The tiny term keeps a sum that cancels from being listed twice.
            for (auto [j, a] : rows_[i]) touched_.add(j, alpha_[j] == 0), alpha_[j] = alpha_[j] + a * factor + 1e-100;
        }
        return norm;
    }

    // The long-step ratio test: columns that cannot make up `missing` are listed in `flips_`. Returns a variable or -1.
    int entering(double sign, double& missing, double tolerance) {
        candidates_.count = 0, flips_.clear();
        for (int v : touched_)
            if (double size = -sign * alpha_[v] * side_[v]; size > SMALLEST_PIVOT)
                candidates_.add({std::max(reduced_[v] * side_[v], 0.0) / size, size, v});
        std::make_heap(candidates_.begin(), candidates_.end());
        while (candidates_.count) {
            auto [ratio, size, v] = *candidates_.begin();
            if (double reach = size * (upper_[v] - lower_[v]); missing - reach > tolerance) {
                missing -= reach, flips_.push_back(v);
                std::pop_heap(candidates_.begin(), candidates_.end()), candidates_.count--;
                continue;
            }
            double bound = INF;  // Harris: the largest pivot among those that are nearly tied
            for (auto other : candidates_) bound = std::min(bound, other.ratio + 1e-9 / other.size);
            for (auto other : candidates_)
                if (other.ratio <= bound && other.size > size) size = other.size, v = other.variable;
            return v;
        }
        return -1;
    }

    // False if the row and the column disagree about the pivot.
    bool exchange(int row, int coming, double sign, double norm) {
        add_column(work_, coming, 1), factor_.solve(work_);
        double pivot = work_[row];
        column_.count = 0;
        for (int i = 0; i < m_; i++) column_.add({i, work_[i]}, std::abs(work_[i]) > ZERO), work_[i] = 0;
        if (!(std::abs(pivot - alpha_[coming]) <= 1e-6 * std::abs(pivot))) return false;
        for (int v : flips_) side_[v] = -side_[v], place(v);
        if (!flips_.empty()) follow();
        int leaving = basic_[row];
        double bound = sign > 0 ? lower_[leaving] : upper_[leaving], step = (value_[leaving] - bound) / pivot;
        double price = reduced_[coming] * side_[coming] > 0 ? reduced_[coming] : 0, dual_step = price / pivot;
        for (int v : touched_) reduced_[v] -= dual_step * alpha_[v];
        reduced_[coming] = 0, reduced_[leaving] = -dual_step, objective_ += price * step;
        factor_.solve(rho_);
        for (auto [i, a] : column_) {
            double ratio = a / pivot;
            weight_[i] = std::max(weight_[i] + ratio * (ratio * norm - 2 * rho_[i]), 1e-4);
            value_[basic_[i]] -= a * step, rate(i);
        }
        value_[leaving] = bound, side_[leaving] = lower_[leaving] == upper_[leaving] ? 0 : sign, row_of_[leaving] = -1;
        value_[coming] += step, side_[coming] = 0, row_of_[coming] = row, basic_[row] = coming;
        weight_[row] = std::max(norm / (pivot * pivot), 1e-4), rate(row);
        factor_.exchange(row, pivot, column_);
        return true;
    }

    void prepare(const Model& model, Random& random) {
        scale(model), m_ = model.height();
        for (auto* list : {&value_, &lower_, &upper_, &tolerance_, &cost_, &noise_, &reduced_, &alpha_, &side_})
            list->assign(n_ + m_, 0);
        for (auto* list : {&score_, &rho_, &work_, &shift_}) list->assign(m_, 0);
        column_.reserve(m_), touched_.reserve(n_ + m_), candidates_.reserve(n_ + m_), basic_.resize(m_);
        for (int i = 0; i < m_; i++)
            lower_[n_ + i] = -model.row_upper[i] / unit_[n_ + i], upper_[n_ + i] = -model.row_lower[i] / unit_[n_ + i];
        for (int j = 0; j < n_; j++) {  // a little noise in the costs keeps the method from stalling
            double cost = model.cost[j] * unit_[j] / cost_unit_;
            noise_[j] = (0.5 + random.unit()) * 5e-7 * (std::abs(cost) + 1), cost_[j] = cost + noise_[j];
        }
    }

    void start_from_slacks() {
        kept_.assign(n_ + m_, 1), weight_.assign(m_, 1), row_of_.assign(n_ + m_, -1), value_.assign(n_ + m_, 0);
        for (int i = 0; i < m_; i++) basic_[i] = n_ + i;
        refresh();
    }

  public:
    static bool fits(const Model&) { return true; }

    // From the second call on, only the columns' bounds may differ.
    void load(const Model& model, const vector<double>& hint, Random& random) {
        bool first = m_ < 0;
        if (first) prepare(model, random);
        bias_ = 0;
        for (int j = 0; j < n_; j++) {
            double per_unit = 1 / unit_[j];
            lower_[j] = model.lower[j] * per_unit, upper_[j] = model.upper[j] * per_unit;
            bias_ += noise_[j] * hint[j] * per_unit;
        }
        for (int v = 0; v < n_ + m_; v++) tolerance_[v] = std::clamp(1e-7 / unit_[v], 1e-10, v < n_ ? 1e-8 : 1e-7);
        if (first || !std::isfinite(objective_)) start_from_slacks();
    }

    void set_bounds(int j, double lower, double upper) { lower_[j] = lower, upper_[j] = upper; }  // of an integer
    double x(int j) const { return value_[j] * unit_[j]; }
    double bound() const { return (objective_ - bias_) * cost_unit_; }
    double reduced_cost(int j) const { return row_of_[j] >= 0 ? 0 : reduced_[j] * cost_unit_; }

    // False if there is no point up to the cutoff, or no time.
    bool solve(double cutoff, double deadline) {
        settle();
        for (int pivots = 1, doubts = 0;; pivots++) {
            if (factor_.stale()) refresh();
            if (!(bound() <= cutoff) || (pivots % 8 == 0 && worked() > deadline)) return false;
            int row = most_violated();
            if (row < 0) return true;
            int v = basic_[row];
            double sign = value_[v] < lower_[v] ? 1 : -1, norm = form_row(row);
            double missing = sign > 0 ? lower_[v] - value_[v] : value_[v] - upper_[v], whole = missing;
            int coming = entering(sign, missing, tolerance_[v]);
            if (coming < 0) {
                if (whole * unit_[v] > 0.8 * TOLERANCE) return false;
                tolerance_[v] = 1.01 * whole + tolerance_[v], rate(row);
            } else if (!exchange(row, coming, sign, norm)) {
                ++doubts < 4 ? refresh() : start_from_slacks();
            }
        }
    }
};
