// What parts/native.py calls.
#include "anneal.hpp"
#include "dive.hpp"
#include "lattice.hpp"
#include "plunge.hpp"
#include "rounding.hpp"
#include "walk.hpp"

extern "C" {

Pool* pool_new(int width, int height, const double* cost, const double* lower, const double* upper, const char* integer,
               const int* start, const int* index, const double* value, const double* row_lower,
               const double* row_upper, double grain) {
    auto* pool = new Pool;
    Model& model = pool->model;
    for (int j = 0; j < width; j++) model.add_column(cost[j], lower[j], upper[j], integer[j]);
    model.row_lower.assign(row_lower, row_lower + height), model.row_upper.assign(row_upper, row_upper + height);
    for (int i = 0; i < height; i++) {
        for (int k = start[i]; k < start[i + 1]; k++)
            if (value[k] != 0) model.rows.entries.push_back({index[k], value[k]});
        model.rows.end_line();
    }
    model.columns.transpose(model.rows, width), model.grain = grain;
    return pool;
}
void pool_free(Pool* pool) { delete pool; }
double pool_cost(Pool* pool) { return pool->cost; }
int pool_found_here(Pool* pool) { return pool->finder.load() == std::this_thread::get_id(); }
int pool_offer(Pool* pool, const double* x) { return pool->offer({x, x + pool->model.width()}, true); }
void pool_set_relaxed(Pool* pool, const double* x) { pool->set_relaxed({x, x + pool->model.width()}); }
void pool_best(Pool* pool, double* x) {
    auto best = pool->best();
    std::copy(best.begin(), best.end(), x);
}
void pool_guide(Pool* pool, uint64_t seed, double* x) {
    Random random{seed};
    auto guide = pool->guide(random);
    std::copy(guide.begin(), guide.end(), x);
}

// Marks the columns of a neighbourhood of x.
void neighbourhood(Pool* pool, uint64_t seed, const double* x, int core, int halo, int size, char* free) {
    Random random{seed};
    Point at(pool->model);
    at.assign({x, x + pool->model.width()});
    Neighbourhoods neighbourhoods(at, random);
    if (!neighbourhoods.integers()) return;
    for (int j : neighbourhoods.choose(Core(core), Halo(halo), size, pool->guide(random))) free[j] = true;
}

using InParts = Annealer<Part, Simplex>;
InParts* annealer_new(Pool* pool, uint64_t seed, double cycle) { return new InParts(*pool, seed, cycle); }
int annealer_run(InParts* annealer, double seconds, double goal) { return annealer->run(seconds, goal); }
void annealer_free(InParts* annealer) { delete annealer; }

using InWhole = Annealer<Whole, Sparse>;
InWhole* rerouter_new(Pool* pool, uint64_t seed, double cycle) { return new InWhole(*pool, seed, cycle); }
int rerouter_run(InWhole* annealer, double seconds, double goal) { return annealer->run(seconds, goal); }
void rerouter_free(InWhole* annealer) { delete annealer; }

void round_point(Pool* pool, uint64_t seed, double noise, double seconds, double* x) {
    round_in_turn(pool->model, {seed}, noise, now() + seconds, x);
}

Dive* dive_new(Pool* pool, uint64_t seed) { return new Dive(*pool, seed); }
void dive_run(Dive* dive, double seconds) { dive->run(seconds); }
void dive_free(Dive* dive) { delete dive; }

Plunge* plunge_new(Pool* pool, uint64_t seed) { return new Plunge(*pool, seed); }
int plunge_relax(Plunge* plunge, double seconds, double* x, double* prices) {
    return plunge->relax(seconds, x, prices);
}
int plunge_run(Plunge* plunge, double seconds) { return plunge->run(seconds); }
void plunge_free(Plunge* plunge) { delete plunge; }

Walk* walk_new(Pool* pool, uint64_t seed) { return new Walk(*pool, seed); }
void walk_run(Walk* walk, double seconds) { walk->run(seconds); }
void walk_closest(Walk* walk, double* x) { std::copy(walk->closest.begin(), walk->closest.end(), x); }
void walk_free(Walk* walk) { delete walk; }

int close_binaries(int count, int height, const double* matrix, const double* target, double radius, double seconds,
                   int room, char* points) {
    return Lattice(count, height, matrix, target).search(radius, now() + seconds, room, points);
}
}
