// The push that takes the annealer off its point.
#pragma once
#include "domain.hpp"

// Forbids the present value of one of the free integers, early in the list if it can. False if none can change.
// `column` gives the domain's column for a place in the list.
template <class Column>
bool forbid_one(const Point& at, const vector<int>& free, Domain& domain, Random& random, Column column) {
    int tries = 0;
    for (int pass = random.chance(0.25); pass < 2; pass++)
        for (size_t place = 0; place < free.size() && tries < 8; place++) {
            int j = free[place], k = column(place), mark = domain.mark();
            if (!at.model.integer[j] || domain.fixed(k) || (!pass && at.resting(j))) continue;
            double x = at.x[j], low = domain.lower[k], high = domain.upper[k];
            bool down = x > low && (x >= high || random.chance(0.5));
            down ? domain.narrow(k, low, x - 1) : domain.narrow(k, x + 1, high);
            if (domain.propagate()) return true;
            domain.undo(mark), tries++;
        }
    return false;
}
