// The good points that all threads share.
#pragma once
#include <atomic>
#include <mutex>
#include <thread>

#include "model.hpp"

class Pool {
    static constexpr size_t ELITE = 10;
    struct Member {
        double cost;
        vector<double> x;
        int novelty;  // its distance from the nearest better one
    };
    std::mutex mutex_;
    vector<Member> elite_;  // the best first
    vector<double> relaxed_;

    int distance(const vector<double>& one, const vector<double>& other) const {
        int count = 0;
        for (int j = 0; j < model.width(); j++) count += model.integer[j] && one[j] != other[j];
        return count;
    }

    // A point may be worse if it is different: copies of the best one would give a crossover nothing to combine.
    void drop_one() {
        double best = elite_[0].cost, floor = 1e-3 * std::abs(best) + 1e-9;
        auto worth = [&](const Member& member) { return member.novelty / std::sqrt(member.cost - best + floor); };
        auto less = [&](auto& one, auto& other) { return worth(one) < worth(other); };
        elite_.erase(std::min_element(elite_.begin() + 1, elite_.end(), less));
    }

  public:
    Model model;
    std::atomic<double> cost{INF};
    std::atomic<std::thread::id> finder;  // of the best point

    // A point is kept if it is the best, or with `elite` among the best few. False if it is not feasible.
    bool offer(const vector<double>& x, bool elite) {
        double value = model.value(x);
        if (!elite && !(value < cost)) return true;
        if (!model.rows_hold(x)) return false;
        std::lock_guard lock(mutex_);
        // A search that is under way improves its own entry, so that it does not crowd out the others.
        int radius = elite ? 0 : std::count(model.integer.begin(), model.integer.end(), true) / 50 + 2;
        Member added{value, x, model.width()};
        for (auto member = elite_.begin(); member != elite_.end();) {
            int apart = distance(member->x, x);
            if (member->cost <= value && apart <= radius) return true;
            int& novelty = member->cost <= value ? added.novelty : member->novelty;
            novelty = std::min(novelty, apart);
            member = apart <= radius ? elite_.erase(member) : member + 1;
        }
        auto later = std::find_if(elite_.begin(), elite_.end(), [&](auto& member) { return member.cost >= value; });
        elite_.insert(later, std::move(added));
        if (elite_.size() > ELITE) drop_one();
        if (value < cost) finder = std::this_thread::get_id(), cost = value;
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
