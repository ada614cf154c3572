// Finds the local optimum near a layout, by pressing its container against the springs.
#pragma once
#include "descent.hpp"
#include "model.hpp"
#include "springs.hpp"

// A softness is the share by which the pressure breaks a typical rule.
class Press {
    static constexpr double FIRM = 2e-3;
    static constexpr int MOST_STEPS = 1500;
    Model& model;
    int size;
    Springs springs;
    Descent descent;
    double pressure = 0, cost = 0;

    void set_softness(double softness) { pressure = softness * model.unit * model.unit * size / model.usual_cost; }

    // Without shifts, the result is a lower bound on the cost of the optimum nearby.
    double balance(Vec& x, double tolerance, double bar, const Deadline& deadline) {
        auto enthalpy = [&](const Vec& at, Vec& gradient) {
            springs.begin();
            std::fill(gradient.begin(), gradient.end(), 0);
            cost = model.press(at, pressure, springs, gradient);
            return pressure * cost + springs.energy;
        };
        int step = 0;
        double earlier = NEVER;
        auto done = [&](double value, double slope) {
            if (slope < tolerance || ++step > MOST_STEPS) return true;
            if (step % 10) return false;
            bool hopeless = value - bar * pressure > 15 * (earlier - value) && value > bar * pressure;
            earlier = value;
            return hopeless || deadline.passed();
        };
        return descent.minimise(x, model.stride, enthalpy, done) / pressure;
    }

public:
    explicit Press(Model& model) : model(model), size(model.n * model.width + 1), springs(model.rules), descent(size) {}

    // The cost with the springs' energy, at one softness. It gives up if that will not come below `bar`.
    double soften(Vec& x, double softness, double bar, const Deadline& deadline) {
        springs.release();
        set_softness(softness);
        return balance(x, 5e-4 * std::sqrt(size) * softness * model.unit, bar, deadline);
    }

    // The cost of the optimum, to about five digits; NEVER as soon as it cannot be below `bar`.
    double settle(Vec& x, double softness, double bar, const Deadline& deadline) {
        for (;; softness /= 6) {
            double bound = soften(x, std::max(FIRM, softness), bar, deadline);
            if (!(bound < bar)) return NEVER;
            if (softness <= FIRM) return bound + springs.energy / pressure;
        }
    }

    // Takes a settled layout to the last digit. `offer` gets each stage, and says whether to go on.
    template <class Offer>
    void polish(Vec x, const Deadline& deadline, Offer offer) {
        double softness = FIRM / 4, error = softness * model.unit, rounding = 2e-16 * std::sqrt(size);
        springs.release();
        for (int round = 0; round < 40 && error > rounding && !deadline.passed(); round++) {
            set_softness(softness);
            balance(x, std::max(3e-3 * error, rounding), NEVER, deadline);
            double before = error;
            error = springs.error();
            if (!offer(x, cost)) return;
            double share = round > 0 && error > before / 4 && softness > 1e-6 ? 0.25 : 1;
            springs.hold(share);
            softness *= share;
        }
    }
};
