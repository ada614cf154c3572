// How heat and the price of overload change during an anneal, in units that suit the instance.
#pragma once
#include <time.h>

#include "annealer.hpp"

// Heats are in units of a typical edge, and PRICE in units of the distance driven for a unit of load.
constexpr double HOT = 2.0;  // tune: 0.2..3.0 log
constexpr double COLD = 0.11;  // tune: 0.005..0.3 log
constexpr double PRICE = 1.6;  // tune: 1.0..20.0 log
constexpr double TOLERANCE = 0.25;  // tune: 0.01..0.4 log
constexpr double LAST_TOLERANCE = 0.05;  // tune: 0.01..0.4 log
constexpr double STRICT = 0.1;  // tune: 0.02..0.3

// Overload lets routes change shape, but driving it out takes time. So with fewer than SUPPLE steps a customer it is
// dearer and rarer, by a factor of up to STIFFEST.
constexpr double SUPPLE = 2500, STIFFEST = 4;
constexpr int SLICE = 64;        // steps between looks at the clock
constexpr double GRACE = 0.005;  // seconds past the deadline, to end overloads

inline double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// An anneal lasts for so many steps, or from one time to another, whichever ends first.
struct Span {
    double begin, end, steps = INFINITY;
};

class Cooling {
public:
    double stiffness, shortness;  // the second falls from 1 at 7 stops a route to 0 at 17
    float edge, usual_price;
    Annealer annealer;

    // `effort` is the steps that each customer will get.
    Cooling(const Instance& in, const Plan& first, double effort, double deadline, Random& random)
        : stiffness(SUPPLE / std::clamp(effort, SUPPLE / STIFFEST, SUPPLE)),
          shortness(std::clamp(1.7 - 0.1 * in.nodes / first.tours.size(), 0., 1.)), usual_price(measure(in, first)),
          annealer(in, random, edge, usual_price), deadline(deadline) {}

    // A hurried anneal must begin cooler.
    double first_heat(double effort) const {
        return std::max(COLD, HOT * (1 - 0.25 * shortness) * std::min(1., std::sqrt(effort / 3000)));
    }

    // Short routes take shape in the middle of the range of heats: above it all is molten, and below it frozen.
    // So for them the first and last quarters of the range pass quickly. Long routes need all of it.
    double heat_at(double progress, double hot, double cold) const {
        double lingering = std::max(std::min(2.2 * progress, 0.16 + 0.61 * progress), 1 - 3.5 * (1 - progress));
        return hot * std::pow(cold / hot, progress + shortness * (lingering - progress));
    }

    // Cool what is loaded, and call `watch(progress)` after each slice. In the last share, `quench`, the heat falls
    // to nothing. Towards the end overload is no longer tolerated, and what is left of it is driven out.
    template <class Watch>
    void anneal(Span span, double hot, double cold, double quench, Watch watch) {
        for (double steps = 0, time; (time = now()) < span.end && steps < span.steps; steps += SLICE) {
            double progress = std::max(steps / span.steps, (time - span.begin) / (span.end - span.begin));
            double tolerance = TOLERANCE * std::pow(LAST_TOLERANCE / TOLERANCE, progress) / stiffness;
            double heat = edge * heat_at(progress, hot, cold);
            if (progress > 1 - STRICT) tolerance = 0;
            if (progress > 1 - quench) heat *= (1 - progress) / quench;
            annealer.run(SLICE, heat, tolerance);
            watch(progress);
        }
        for (int tries = 0; tries < 100 && !annealer.feasible() && now() < deadline + GRACE; tries++) {
            annealer.aim_at_overloads();
            annealer.run(SLICE / 2, edge * cold, 0, 10);
        }
    }
    void anneal(Span span, double hot, double cold, double quench) { anneal(span, hot, cold, quench, [](double) {}); }

private:
    double deadline;

    // Sets `edge`, and gives the usual price of a unit of load. A weight so huge that it forbids an edge is capped.
    float measure(const Instance& in, const Plan& plan) {
        std::vector<float> inner, outer;
        for (const Tour& tour : plan.tours) {
            outer.push_back(in.distance(0, tour.stops.front())), outer.push_back(in.distance(tour.stops.back(), 0));
            for (size_t i = 1; i < tour.stops.size(); i++)
                inner.push_back(in.distance(tour.stops[i - 1], tour.stops[i]));
        }
        auto sum = [](std::vector<float>& edges) {
            edges.erase(std::remove(edges.begin(), edges.end(), 0.f), edges.end());
            if (edges.empty()) return 0.;
            std::nth_element(edges.begin(), edges.begin() + edges.size() / 2, edges.end());
            double total = 0;
            for (float length : edges) total += std::min(length, 50 * edges[edges.size() / 2]);
            return total;
        };
        double inside = sum(inner), total = inside + sum(outer);
        double load = std::max(1., std::accumulate(in.demand, in.demand + in.nodes, 0.));
        edge = inside ? inside / inner.size() : total / in.nodes;
        return stiffness * PRICE * (1 + 0.3 * shortness) * total / load;
    }
};
