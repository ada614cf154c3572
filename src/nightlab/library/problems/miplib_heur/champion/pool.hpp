// The good points that all threads share.
#pragma once
#include <atomic>
#include <mutex>

#include "model.hpp"

class Pool {
    static constexpr size_t ELITE = 10;
    struct Member {
        double cost;
        vector<double> x;
    };
    std::mutex mutex_;
    vector<Member> elite_;  // the best first
    vector<double> relaxed_;

    int distance(const vector<double>& one, const vector<double>& other) const {
        int count = 0;
        for (int j = 0; j < model.width(); j++) count += model.integer[j] && one[j] != other[j];
        return count;
    }

  public:
    Model model;
    std::atomic<double> cost{INF};

    // A point is kept if it is the best, or with `elite` among the best few. False if it is not feasible.
    bool offer(const vector<double>& x, bool elite) {
        double value = model.value(x);
        if (!elite && !(value < cost)) return true;
        if (!model.rows_hold(x)) return false;
        std::lock_guard lock(mutex_);
        // A search that is under way improves its own entry, so that it does not crowd out the others.
        for (auto member = elite_.begin(); member != elite_.end(); member++) {
            if (distance(member->x, x) > (elite ? 0 : model.width() / 50)) continue;
            if (member->cost <= value) return true;
            elite_.erase(member);
            break;
        }
        auto later = std::find_if(elite_.begin(), elite_.end(), [&](auto& member) { return member.cost >= value; });
        elite_.insert(later, {value, x});
        if (elite_.size() > ELITE) elite_.pop_back();
        cost = elite_[0].cost;
        return true;
    }
    vector<double> best() {
        std::lock_guard lock(mutex_);
        return elite_.empty() ? vector<double>() : elite_[0].x;
    }
    void set_relaxed(vector<double> x) {
        std::lock_guard lock(mutex_);
        relaxed_ = std::move(x);
    }
    // Another good point, or the optimum of the linear relaxation. There has to be a best one.
    vector<double> guide(Random& random) {
        std::lock_guard lock(mutex_);
        return !relaxed_.empty() && random.chance(0.4) ? relaxed_ : elite_[random.below(elite_.size())].x;
    }
};
