// What search_grid.py calls. A grid holds all the memory for one number of steps.
#include "descent.hpp"

namespace {

struct Grid {
    Landscape landscape;
    Descent descent;
    Grid(Kind kind, int steps, float low, float high) : landscape(kind, steps, low, high), descent(landscape) {}
};

// Heights that die away would become subnormal numbers, which are very slow on x86.
struct WithoutSubnormals {
#if defined(__SSE2__)
    const unsigned before = __builtin_ia32_stmxcsr();
    WithoutSubnormals() { __builtin_ia32_ldmxcsr(before | 0x8040); }
    ~WithoutSubnormals() { __builtin_ia32_ldmxcsr(before); }
#endif
};

}  // namespace

extern "C" {

Grid* open_grid(int kind, int steps, float low, float high) { return new Grid(Kind(kind), steps, low, high); }

void close_grid(Grid* grid) { delete grid; }

float* variables(Grid* grid) { return grid->descent.x.numbers(); }

int frequencies(Grid* grid) { return grid->landscape.fourier.count * W; }

// The variables' transform: the real parts, and then the imaginary ones.
void spectrum(Grid* grid, float* into) {
    Buffer values(2 * grid->landscape.fourier.count);
    grid->landscape.transform(grid->descent.x, values);
    memcpy(into, values, 2 * frequencies(grid) * sizeof(float));
}

// Returns the smoothed peak. With `learn`, the next descent goes on with this one's multipliers.
double descend(Grid* grid, double softness, double stiffness, int squared, const Unaligned* gains, int evaluations,
               double seconds, int learn) {
    [[maybe_unused]] WithoutSubnormals guard;
    grid->landscape.smoothing = {softness, stiffness, squared};
    if (!learn) grid->landscape.forget();
    grid->descent.run(gains, evaluations, now() + seconds, learn);
    return grid->descent.value / grid->landscape.steps;
}

double peak(Grid* grid) { return grid->landscape.peak; }
}
