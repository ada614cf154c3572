// Dives through the whole model's relaxation, with its true costs. They find points far from the present ones.
#pragma once
#include "pool.hpp"
#include "sparse.hpp"
#include "tree.hpp"
#include "whole.hpp"

class Plunge {
    Pool& pool_;
    Random random_;
    Point at_;
    Whole whole_;
    Tree<Sparse> tree_;
    bool possible_;

  public:
    Plunge(Pool& pool, uint64_t seed)
        : pool_(pool),
          random_{seed},
          at_(pool.model),
          whole_(at_),
          tree_(whole_.model, whole_.names, whole_.hint, pool.model.width(), random_) {
        const Model& model = pool.model;
        for (int j = 0; j < model.width(); j++) at_.x.push_back(std::clamp(0.0, model.lower[j], model.upper[j]));
        if ((possible_ = whole_.cut_out(whole_.names, false, 1e4))) whole_.reduce();
    }

    bool relax(double seconds, double* x, double* prices) { return possible_ && tree_.root(seconds, x, prices); }

    // True if it reached a point.
    bool run(double seconds) {
        if (possible_) tree_.first(seconds);
        return !tree_.best.empty() && pool_.offer(tree_.best, true);
    }
};
