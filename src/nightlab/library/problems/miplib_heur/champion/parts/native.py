"""The searches of search.cpp. They run without the GIL."""

import ctypes
import weakref
from pathlib import Path

import numpy as np

_LIBRARY = ctypes.CDLL(str(Path(__file__).parent.with_name("search.so")))
_LIBRARY.pool_cost.restype = ctypes.c_double
for _kind in ("pool", "annealer", "rerouter", "dive", "plunge", "walk"):
    getattr(_LIBRARY, f"{_kind}_new").restype = ctypes.c_void_p

CORES, DIFFER, FLOWS, PAYERS, IDLE = 9, 8, 1, 2, 3  # as in neighbourhoods.hpp


def _argument(value):
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value).ctypes.data_as(ctypes.c_void_p)
    if isinstance(value, _Native):
        return value.address
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)


def _call(name, *arguments):
    return getattr(_LIBRARY, name)(*map(_argument, arguments))


class _Native:
    def __init__(self, kind, *arguments):
        self.address = ctypes.c_void_p(_call(f"{kind}_new", *arguments))
        weakref.finalize(self, getattr(_LIBRARY, f"{kind}_free"), self.address).atexit = False


class Pool(_Native):
    def __init__(self, model):
        self.model, self.relaxed, self.close, matrix = model, None, None, model.matrix
        self.prices = None  # the reduced costs at `relaxed`
        columns = [np.asarray(array, float) for array in (model.cost, model.lower, model.upper)]
        columns[1:] = (
            np.where(model.integer, np.ceil(columns[1] - 1e-6), columns[1]),
            np.where(model.integer, np.floor(columns[2] + 1e-6), columns[2]),
        )
        rows = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data.astype(float)
        sides = np.asarray(model.row_lower, float), np.asarray(model.row_upper, float)
        super().__init__("pool", *matrix.shape[::-1], *columns, model.integer, *rows, *sides, float(model.grain()))

    def cost(self):
        return _call("pool_cost", self)

    def guide(self, rng):
        """One of the best few points, or the relaxation's optimum."""
        _call("pool_guide", self, rng.integers(2**62), x := np.zeros(len(self.model.cost)))
        return x

    def found_here(self):
        """Whether this thread found the best point."""
        return bool(_call("pool_found_here", self))

    def best(self):
        _call("pool_best", self, x := np.zeros(len(self.model.cost)))
        return x

    def offer(self, x):
        """Whether the point is feasible, or could be made so."""
        if _call("pool_offer", self, self.model.rounded(x)):
            return True
        return (x := self.model.exact(x, 2.0)) is not None and bool(_call("pool_offer", self, x))

    def suggest(self, x):
        """A point to mend. The one that breaks the fewest rows is kept."""
        if (close := self.close) is None or self.model.broken(x) <= self.model.broken(close):
            self.close = x

    def take_close(self):
        close, self.close = self.close, None
        return self.model.rounded(np.zeros(len(self.model.cost))) if close is None else close

    def set_relaxed(self, x, prices):
        self.prices, self.relaxed = prices, x
        _call("pool_set_relaxed", self, x)

    def rounded(self, rng, x, noise):
        _call("round_point", self, rng.integers(2**62), float(noise), 0.5, x := x.copy())
        return x

    def neighbourhood(self, rng, x, core, halo, size):
        _call("neighbourhood", self, rng.integers(2**62), x, core, halo, size, free := np.zeros(len(x), bool))
        return free


class Annealer(_Native):
    kind = "annealer"

    def __init__(self, pool, rng, cycle):
        self._pool = pool
        super().__init__(self.kind, pool, rng.integers(2**62), float(cycle))

    def run(self, seconds, goal=-np.inf):
        """Returns how often its point moved."""
        return _call(f"{self.kind}_run", self, float(seconds), float(goal))


class Rerouter(Annealer):
    kind = "rerouter"


class Dive(_Native):
    def __init__(self, pool, rng):
        self._pool = pool
        super().__init__("dive", pool, rng.integers(2**62))

    def run(self, seconds):
        _call("dive_run", self, float(seconds))


class Plunge(_Native):
    def __init__(self, pool, rng):
        self._pool = pool
        super().__init__("plunge", pool, rng.integers(2**62))

    def relax(self, seconds):
        """Goes on with the relaxation. Once that is solved, the pool has it, and this returns True."""
        x, prices = np.zeros((2, len(self._pool.model.cost)))
        if solved := bool(_call("plunge_relax", self, float(seconds), x, prices)):
            self._pool.set_relaxed(x, prices)
        return solved

    def run(self, seconds):
        """Whether it reached a point."""
        return bool(_call("plunge_run", self, float(seconds)))


class Walk(_Native):
    def __init__(self, pool, rng):
        self._pool = pool
        super().__init__("walk", pool, rng.integers(2**62))

    def run(self, seconds):
        _call("walk_run", self, float(seconds))

    def closest(self):
        _call("walk_closest", self, x := np.zeros(len(self._pool.model.cost)))
        return x


def close_binaries(matrix, target, radius, seconds):
    """Some binary x, as rows, with |matrix @ x - target|^2 <= radius."""
    points = np.zeros((500, matrix.shape[1]), bool)
    given = matrix, target, float(radius), float(seconds), len(points), points
    return points[: _call("close_binaries", *matrix.shape[::-1], *given)]
