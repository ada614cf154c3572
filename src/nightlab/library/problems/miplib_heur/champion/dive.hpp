// For a first point: depth-first searches of the whole model, begun again and again with other choices.
#pragma once
#include "part.hpp"
#include "pool.hpp"
#include "simplex.hpp"
#include "tree.hpp"

class Dive {
    Pool& pool_;
    const Model& model_;
    Random random_;
    Point at_;
    Part part_;
    Tree<Simplex> tree_;
    vector<double> costs_;
    bool possible_;
    int runs_ = 0;

  public:
    Dive(Pool& pool, uint64_t seed)
        : pool_(pool),
          model_(pool.model),
          random_{seed},
          at_(model_),
          part_(at_),
          tree_(part_.model, part_.names, part_.hint, model_.width(), random_) {
        vector<double> x;
        vector<int> all;
        for (int j = 0; j < model_.width(); j++)
            x.push_back(std::clamp(0.0, model_.lower[j], model_.upper[j])), all.push_back(j);
        at_.assign(x);
        if ((possible_ = part_.cut_out(all))) part_.reduce();
        costs_ = part_.model.cost;
    }

    void run(double seconds) {
        if (!possible_) return;
        int kind = runs_++ % 3;  // no costs, random ones, or nearly the true ones
        for (int k = 0; k < part_.model.width(); k++)
            part_.model.cost[k] =
                kind == 2 ? costs_[k] * (0.7 + 0.6 * random_.unit()) : kind * part_.model.integer[k] * random_.unit();
        tree_.first(seconds);
        if (tree_.best.size() != part_.names.size()) return;
        vector<Entry> changes;
        vector<double> x = at_.x;
        part_.changes(tree_.best, changes);
        for (auto [j, value] : changes) x[j] = value;
        pool_.offer(x, true);
    }
};
