// Each rule of a problem is a spring, which pushes back once the rule is broken.
#pragma once
#include "basics.hpp"

// A spring can be shifted, so that it pushes before its rule is broken: the method of multipliers.
class Springs {
    struct Push {
        int rule;
        double force;
    };
    Vec shifts;
    std::vector<Push> pushes, held;

public:
    double energy = 0;

    explicit Springs(int rules) : shifts(rules) {}

    void begin() {
        energy = 0;
        pushes.clear();
    }

    double force(int rule, double violation) {
        double force = violation + shifts[rule];
        if (force <= 0) return 0;
        energy += force * force / 2;
        pushes.push_back({rule, force});
        return force;
    }

    bool shifted(int rule) const { return shifts[rule] > 0; }

    void release() {
        for (Push push : held) shifts[push.rule] = 0;
        held.clear();
    }

    // How far the rules that bear a force are from being met exactly.
    double error() const {
        double sum = 0;
        for (Push push : pushes) sum += (push.force - shifts[push.rule]) * (push.force - shifts[push.rule]);
        return std::sqrt(sum);
    }

    // Shifts each spring by this share of its present force.
    void hold(double share) {
        release();
        held = pushes;
        for (Push push : held) shifts[push.rule] = share * push.force;
    }
};
