"""The descent in search.cpp, for NumPy arrays."""

import ctypes
import enum
import math
from ctypes import c_double, c_float, c_int, c_void_p
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Heights = NDArray[np.float64]

_LIBRARY = ctypes.CDLL(str(Path(__file__).with_name("search.so")))
for _name, _result, _arguments in [
    ("open_grid", c_void_p, [c_int, c_int, c_float, c_float]),
    ("close_grid", None, [c_void_p]),
    ("variables", ctypes.POINTER(c_float), [c_void_p]),
    ("frequencies", c_int, [c_void_p]),
    ("spectrum", None, [c_void_p, c_void_p]),
    ("descend", c_double, [c_void_p, c_double, c_double, c_int, c_void_p, c_int, c_double, c_int]),
    ("peak", c_double, [c_void_p]),
]:
    getattr(_LIBRARY, _name).restype, getattr(_LIBRARY, _name).argtypes = _result, _arguments


class Kind(enum.IntEnum):
    """Which curve's peak is lowered, as in landscape.hpp."""

    PEAK = 0
    FLATNESS = 1
    OVERLAP = 2


class Grid:
    """One step function of at least two steps, which the descent changes in place."""

    def __init__(self, kind: Kind, steps: int, limits: tuple[float, float], squared: bool) -> None:
        self.steps, self._squared = steps, squared
        self._handle, self._close = _LIBRARY.open_grid(kind, steps, *limits), _LIBRARY.close_grid
        self._x = np.ctypeslib.as_array(_LIBRARY.variables(self._handle), (steps,))
        self._gains: NDArray[np.float32] | None = None
        self._x[1] = 1
        self.frequencies = np.abs(np.angle(self.spectrum()))  # from 0 to pi, in the transform's own order

    def __del__(self) -> None:
        self._close(self._handle)

    def spectrum(self) -> NDArray[np.complex64]:
        """The variables' transform."""
        parts = np.empty((2, _LIBRARY.frequencies(self._handle)), np.float32)
        _LIBRARY.spectrum(self._handle, parts.ctypes.data)
        return parts[0] + 1j * parts[1]

    def precondition(self, gains: Heights | None) -> None:
        """How far the descent should move along each of the frequencies."""
        self._gains = None if gains is None else gains.astype(np.float32)

    def load(self, heights: Heights, noise: Heights | float = 0.0) -> None:
        """The noise is added to the variables, since a root that is exactly 0 could never grow."""
        self._x[:] = (np.sqrt(np.maximum(heights, 0)) if self._squared else heights) + noise

    def heights(self) -> Heights:
        """They may lie a little outside their limits."""
        x = self._x.astype(float)
        return x * x if self._squared else x

    def descend(
        self, softness: float, stiffness: float, evaluations: int, seconds: float = math.inf, learn: bool = False
    ) -> float:
        """The smoothed peak that it reached. Descents in a row that `learn` are an augmented Lagrangian method."""
        gains = None if self._gains is None else self._gains.ctypes.data
        return _LIBRARY.descend(self._handle, softness, stiffness, self._squared, gains, evaluations, seconds, learn)

    def peak(self, heights: Heights) -> float:
        """The true peak of these heights, to single precision. They replace the grid's own."""
        self.load(heights)
        self.descend(1.0, 0.0, 0)
        return _LIBRARY.peak(self._handle)
