// A model's matrix and costs in units that suit a simplex method. The columns' units come first, then the rows'.
#pragma once
#include "model.hpp"

class Scaled {
  protected:
    int n_;
    Lines rows_, columns_;
    vector<double> unit_;  // a variable's true value is its value here times this
    double cost_unit_;

    void scale(const Model& model) {
        int m = model.height();
        n_ = model.width();
        unit_.assign(n_ + m, 1), rows_ = model.rows;
        for (int pass = 0; pass < 2; pass++) {
            for (int i = 0; i < m; i++) {
                double largest = 1e-9;
                for (auto [j, a] : model.rows[i]) largest = std::max(largest, std::abs(a) * unit_[j]);
                unit_[n_ + i] = largest;
            }
            for (int j = 0; j < n_ && !pass; j++) {
                if (model.integer[j] || !model.columns[j].size()) continue;
                double least = INF, most = 0;
                for (auto [i, a] : model.columns[j])
                    least = std::min(least, std::abs(a) / unit_[n_ + i]),
                    most = std::max(most, std::abs(a) / unit_[n_ + i]);
                unit_[j] = 1 / std::sqrt(least * most);
            }
        }
        for (int i = 0; i < m; i++)
            for (int k = rows_.start[i]; k < rows_.start[i + 1]; k++)
                rows_.entries[k].value *= unit_[rows_.entries[k].index] / unit_[n_ + i];
        columns_.transpose(rows_, n_);
        double logs = 0, priced = 0;
        for (int j = 0; j < n_; j++)
            if (model.cost[j] != 0) logs += std::ilogb(model.cost[j] * unit_[j]), priced++;
        cost_unit_ = priced ? std::exp2(logs / priced) : 1;
    }
};
