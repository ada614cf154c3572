"""The best functions so far, kept apart so that many shapes are developed at once."""

import numpy as np
from numpy.random import Generator
from search_grid import Heights
from search_moves import integral

_PLACES = np.linspace(0, 1, 65)
_VACANT = 1e9


class Pool:
    """Each member has marks: its smoothed peak after each stage of its descent. The last is its value."""

    def __init__(self, size: int, stages: int) -> None:
        self._members = [np.empty(0)] * size
        self._marks = np.full((size, stages), np.inf)
        self._outlines = np.full((size, len(_PLACES)), _VACANT)

    def __len__(self) -> int:
        return int(np.isfinite(self._marks[:, -1]).sum())

    def bars(self) -> Heights:
        """For each stage, the worst mark of any member. A descent that is behind them all may as well stop."""
        return self._marks.max(axis=0)

    def ranked(self) -> list[tuple[float, Heights]]:
        """Values and members, the best first."""
        return [(self._marks[i, -1], self._members[i]) for i in np.argsort(self._marks[:, -1])[: len(self)]]

    def parents(self, rng: Generator) -> tuple[Heights, Heights]:
        """A copy of the better of two members, and any member. Either may be mirrored, which keeps its score."""
        order = np.argsort(self._marks[:, -1])
        one, rival, other = rng.integers(len(self), size=3)
        first, second = (self._members[order[i]][:: 1 if rng.random() < 0.5 else -1] for i in (min(one, rival), other))
        return first.copy(), second

    def offer(self, f: Heights, marks: list[float], apart: float) -> None:
        """It replaces the members that are nearer than `apart` if it beats them all, or else the worst member."""
        values = self._marks[:, -1]
        outline = integral(f, _PLACES) / f.mean()
        distances = [np.abs(self._outlines - way).mean(axis=1) for way in (outline, 1 - outline[::-1])]
        near = np.minimum(*distances) < apart
        if not marks[-1] < (values[near].min() if near.any() else values.max()):
            return
        self._marks[near], self._outlines[near] = np.inf, _VACANT
        place = values.argmax()
        self._members[place], self._marks[place], self._outlines[place] = f, marks, outline
