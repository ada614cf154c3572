// The dual simplex method for small models whose columns all have finite bounds.
//
// It keeps a dense tableau, with a row only for each basic column. A constraint's row is formed when the constraint is
// violated, so slack constraints cost next to nothing; and an equation, once met, takes a column out for good.
// Variables 0 to n - 1 are the columns, and the rest are the rows' activities.
#pragma once
#include "scaled.hpp"

class Simplex : Scaled {
    static constexpr double ZERO = 1e-11, SMALLEST_PIVOT = 1e-7;
    int stride_;
    vector<double> value_, lower_, upper_, tolerance_;
    vector<float> weight_, score_;
    vector<int> row_of_, place_of_;            // in the tableau, or -1
    vector<int> basic_, nonbasic_;             // by row and by place
    vector<double> tableau_, reduced_, side_;  // side: 1 at the lower bound, -1 at the upper, 0 if they are equal
    vector<double> alpha_, rate_;
    vector<Entry> shifts_;
    Buffer<Entry> column_, sparse_;  // what is not 0 in the pivot's column and row
    Buffer<int> touched_;
    struct Candidate {
        double ratio, size;
        int place;
        bool operator<(const Candidate& other) const { return ratio > other.ratio; }
    };
    Buffer<Candidate> candidates_;
    double objective_;

    double* row(int r) { return tableau_.data() + size_t(r) * stride_; }

    void add_to(int j, double step) {
        value_[j] += step;
        for (auto [i, a] : columns_[j]) value_[n_ + i] += a * step;
    }

    // Moves the nonbasic variables by `shifts_`, and everything else with them.
    void shift() {
        if (shifts_.empty()) return;
        for (auto [place, step] : shifts_) {
            objective_ += reduced_[place] * step;
            if (nonbasic_[place] < n_) add_to(nonbasic_[place], step);
        }
        for (size_t r = 0; r < basic_.size(); r++) {
            double sum = 0;
            for (auto [place, step] : shifts_) sum += row(r)[place] * step;
            if (sum != 0) add_to(basic_[r], sum);
        }
        shifts_.clear();
    }

    // Puts each nonbasic variable at the bound that its reduced cost asks for, which also mends drift.
    void settle() {
        for (size_t place = 0; place < nonbasic_.size(); place++) {
            int v = nonbasic_[place];
            double &side = side_[place], price = reduced_[place];
            if (lower_[v] == upper_[v]) side = 0;
            else if (v < n_ && (side == 0 || side * price < -1e-9)) side = price >= 0 ? 1 : -1;
            double step = (side < 0 ? upper_[v] : lower_[v]) - value_[v];
            if (std::abs(step) > 0.1 * tolerance_[v]) shifts_.push_back({int(place), step});
        }
        shift();
    }

    int most_violated() {
        int count = value_.size();
        float best = 0, *score = score_.data(), *weight = weight_.data();
        const double *value = value_.data(), *lower = lower_.data(), *upper = upper_.data();
        const double* tolerance = tolerance_.data();
#pragma omp simd reduction(max : best)
        for (int v = 0; v < count; v++) {
            double under = lower[v] - value[v], over = value[v] - upper[v], off = under > over ? under : over;
            float counted = off > tolerance[v] ? off : 0;
            score[v] = counted / weight[v];
            best = score[v] > best ? score[v] : best;
        }
        return best > 0 ? std::find(score, score + count, best) - score : -1;
    }

    void form_row(int v) {
        int width = nonbasic_.size();
        double* __restrict alpha = alpha_.data();
        if (v < n_) return void(std::copy_n(row(row_of_[v]), width, alpha));
        std::fill_n(alpha, width, 0);
        for (auto [j, a] : rows_[v - n_]) {
            if (row_of_[j] < 0) {
                alpha[place_of_[j]] += a;
                continue;
            }
            const double* __restrict source = row(row_of_[j]);
            for (int c = 0; c < width; c++) alpha[c] += a * source[c];
        }
    }

    // The long-step ratio test: columns that cannot make up `missing` go to their other bound. Returns a place or -1.
    int entering(double sign, double& missing, double tolerance) {
        candidates_.count = sparse_.count = 0;
        for (int c = 0, width = nonbasic_.size(); c < width; c++) sparse_.add({c, alpha_[c]}, alpha_[c] != 0);
        for (auto& [c, a] : sparse_) {
            alpha_[c] = a = std::abs(a) > ZERO ? a : 0;
            double size = sign * a * side_[c];
            candidates_.add({std::max(reduced_[c] * side_[c], 0.0) / size, size, c}, size > SMALLEST_PIVOT);
        }
        for (bool heap = false; candidates_.count;) {  // most tests end at the first candidate
            auto [ratio, size, place] =
                heap ? *candidates_.begin() : *std::max_element(candidates_.begin(), candidates_.end());
            double range = upper_[nonbasic_[place]] - lower_[nonbasic_[place]];
            if (missing - size * range <= tolerance) {
                double bound = INF;  // Harris: the largest pivot among those that are nearly tied
                for (auto other : candidates_) bound = std::min(bound, other.ratio + 1e-9 / other.size);
                for (auto other : candidates_)
                    if (other.ratio <= bound && other.size > size) size = other.size, place = other.place;
                return place;
            }
            missing -= size * range;
            shifts_.push_back({place, side_[place] * range});
            if (!heap) std::make_heap(candidates_.begin(), candidates_.end()), heap = true;
            // Among equals, the heap's first may be another one.
            for (auto& other : candidates_)
                if (other.place == place) {
                    std::swap(other, *candidates_.begin());
                    break;
                }
            std::pop_heap(candidates_.begin(), candidates_.end()), candidates_.count--;
        }
        shifts_.clear();
        return -1;
    }

    // Moves the variable at `place` by `step`, and updates the Devex weights from the rates at which others follow.
    void advance(int place, double step, double weight) {
        auto follow = [&](int j, double rate) {
            value_[j] += rate * step, weight_[j] = std::max<float>(weight_[j], std::abs(rate) * weight);
            for (auto [i, a] : columns_[j]) {
                touched_.add(i, rate_[i] == 0), rate_[i] += a * rate;
            }
        };
        column_.count = touched_.count = 0, objective_ += reduced_[place] * step;
        if (nonbasic_[place] < n_) follow(nonbasic_[place], 1);
        for (int r = 0, height = basic_.size(); r < height; r++) {
            double& rate = row(r)[place];
            column_.add({r, rate}, std::abs(rate) > ZERO), rate = 0;
        }
        for (auto [r, rate] : column_) follow(basic_[r], rate);
        for (int i : touched_) {
            value_[n_ + i] += rate_[i] * step;
            weight_[n_ + i] = std::max<float>(weight_[n_ + i], std::abs(rate_[i]) * weight), rate_[i] = 0;
        }
    }

    void exchange(int leaving, int place, double sign) {
        int width = nonbasic_.size(), coming = nonbasic_[place];
        double pivot = alpha_[place], *__restrict alpha = alpha_.data();
        for (auto& [c, a] : sparse_) alpha[c] = a = c == place ? 1 / pivot : -a / pivot;
        bool few = 6 * sparse_.count < width;
        auto add = [&](double* __restrict target, double factor) {
            if (few)
                for (auto [c, a] : sparse_) target[c] += factor * a;
            else
                for (int c = 0; c < width; c++) target[c] += factor * alpha[c];
        };
        for (auto [r, rate] : column_)
            if (basic_[r] != leaving) add(row(r), rate);
        double price = reduced_[place] * side_[place] > 0 ? reduced_[place] : 0;
        reduced_[place] = 0, add(reduced_.data(), price);

        int vacant = leaving < n_ ? row_of_[leaving] : -1;
        if (coming < n_) {
            if (vacant < 0) vacant = basic_.size(), basic_.push_back(coming);
            basic_[vacant] = coming, row_of_[coming] = vacant, std::copy_n(alpha, width, row(vacant));
        } else if (vacant >= 0) {
            int last = basic_.size() - 1;
            if (vacant != last) std::copy_n(row(last), width, row(vacant));
            basic_[vacant] = basic_[last], row_of_[basic_[last]] = vacant, basic_.pop_back();
        }
        row_of_[leaving] = place_of_[coming] = -1, place_of_[leaving] = place, nonbasic_[place] = leaving;
        side_[place] = lower_[leaving] == upper_[leaving] ? 0 : sign;
        if (leaving >= n_ && side_[place] == 0) drop(place);
    }

    void drop(int place) {
        int gone = nonbasic_[place], last = nonbasic_.size() - 1;
        for (size_t r = 0; r < basic_.size(); r++) row(r)[place] = row(r)[last];
        reduced_[place] = reduced_[last], side_[place] = side_[last];
        nonbasic_[place] = nonbasic_[last], place_of_[nonbasic_[last]] = place, nonbasic_.pop_back();
        place_of_[gone] = -1, tolerance_[gone] = INF;
    }

  public:
    static bool fits(const Model& model) {
        return double(model.width()) * std::min(model.width(), model.height()) < 3e7;
    }

    // Columns without a cost start at the bound that is nearest to `hint`.
    void load(const Model& model, const vector<double>& hint, Random& random) {
        scale(model);
        int m = model.height(), count = n_ + m;
        stride_ = (n_ + 7) / 8 * 8 | 8, objective_ = 0;
        tableau_.resize(std::max(tableau_.size(), size_t(std::min(n_, m) + 1) * stride_));
        for (auto* list : {&lower_, &upper_, &tolerance_, &alpha_, &reduced_, &side_}) list->resize(count);
        value_.assign(count, 0), weight_.assign(count, 1), score_.resize(count), rate_.assign(m, 0);
        column_.reserve(n_), sparse_.reserve(n_), candidates_.reserve(n_), touched_.reserve(rows_.entries.size());
        row_of_.assign(count, -1), place_of_.assign(count, -1), basic_.clear(), nonbasic_.resize(n_);
        for (int v = 0; v < count; v++) {
            lower_[v] = (v < n_ ? model.lower[v] : model.row_lower[v - n_]) / unit_[v];
            upper_[v] = (v < n_ ? model.upper[v] : model.row_upper[v - n_]) / unit_[v];
            tolerance_[v] = std::clamp(1e-7 / unit_[v], 1e-12, v < n_ ? 1e-8 : 1e-7);
        }
        for (int j = 0; j < n_; j++) {
            double cost = model.cost[j] * unit_[j] / cost_unit_;
            bool low = cost != 0 ? cost > 0 : hint[j] - model.lower[j] <= model.upper[j] - hint[j];
            nonbasic_[j] = place_of_[j] = j, side_[j] = low ? 1 : -1;
            // A little noise in the costs keeps the method from stalling.
            double noise =
                (0.5 + random.unit()) * 1e-7 * (std::abs(cost) + 5 / (1 + 0.01 * std::abs(hint[j]) / unit_[j]));
            reduced_[j] = cost + side_[j] * noise;
            add_to(j, low ? lower_[j] : upper_[j]), objective_ += cost * value_[j];
        }
    }

    void set_bounds(int j, double lower, double upper) { lower_[j] = lower, upper_[j] = upper; }  // of an integer
    double x(int j) const { return value_[j] * unit_[j]; }
    double bound() const { return objective_ * cost_unit_; }
    double reduced_cost(int j) const { return place_of_[j] < 0 ? 0 : reduced_[place_of_[j]] * cost_unit_; }

    // False if there is no point up to the cutoff, or no time.
    bool solve(double cutoff, double deadline) {
        settle();
        for (int pivots = 1;; pivots++) {
            if (!(bound() <= cutoff) || (pivots % 16 == 0 && worked() > deadline)) return false;
            int v = most_violated();
            if (v < 0) return true;
            if (place_of_[v] >= 0) {  // it has drifted
                tolerance_[v] *= 2, settle();
                continue;
            }
            double sign = value_[v] < lower_[v] ? 1 : -1, target = sign > 0 ? lower_[v] : upper_[v];
            double whole = sign * (target - value_[v]), missing = whole;
            form_row(v);
            int place = entering(sign, missing, tolerance_[v]);
            if (place < 0) {
                if (missing * unit_[v] > 0.8 * TOLERANCE) return false;
                tolerance_[v] = 1.01 * missing + tolerance_[v];
                continue;
            }
            for (auto flip : shifts_) side_[flip.index] *= -1;
            shift();
            double norm = 0, pivot = alpha_[place];
            for (auto entry : sparse_) norm += entry.value * entry.value;
            double weight = std::min<double>(weight_[v], std::sqrt(1 + norm)) / std::abs(pivot);
            int coming = nonbasic_[place];
            advance(place, (target - value_[v]) / pivot, weight);
            weight_[coming] = std::max(weight, 1.0);
            exchange(v, place, sign);
        }
    }
};
