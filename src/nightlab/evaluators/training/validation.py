"""A validation curve, measured outside the script: networks that it hands over are scored while it trains on."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

from nightlab.problem.evaluator import VALIDATION, Series, StopLine

SHARES = (StopLine.SHARE, 2 / 3)  # of the time limit
LATE = 0.1  # a network that comes this much after its share is not scored
LEAST_SECONDS = 10.0  # in a shorter run, the exports would take too much of the time


class Validation(AbstractContextManager["Validation"]):
    """`score` runs a network in a sandbox of its own. After one that it cannot score, it is given no more."""

    def __init__(self, score: Callable[[Any], float | None], seconds: float, line: StopLine | None) -> None:
        self._score, self._seconds, self._line = score, seconds, line
        self._thread = ThreadPoolExecutor(1, "validation")
        self._jobs: dict[float, Any] = {}  # by share
        self._points: list[tuple[float, float]] = []
        self.wanted = True
        self.verdict: str | None = None  # why the run should stop

    def take(self, network: Any, seconds: float) -> None:
        """Score a network of this moment, if one is due. The driver's clock says which share it stands for."""
        share = next((s for s in SHARES if -0.02 < seconds / self._seconds - s < 1.5 * LATE), None)
        if share and share not in self._jobs:
            self._jobs[share] = self._thread.submit(self._measure, network, share)

    def _measure(self, network: Any, share: float) -> None:
        if not self.wanted or (score := self._score(network)) is None:
            self.wanted = False
            return
        self._points.append((share, score))
        if self._line and math.isclose(share, StopLine.SHARE):
            self.verdict = self._line.verdict(score)

    def finish(self, network: Any | None) -> Series:
        """The curve, up to the last network if the run has one."""
        if network is not None and self._jobs:
            self._jobs[1.0] = self._thread.submit(self._measure, network, 1.0)
        for job in self._jobs.values():
            job.result()
        if not self._points:
            return {}
        shares, scores = zip(*self._points, strict=True)
        return {f"{VALIDATION}share": [*shares], f"{VALIDATION}score": [*scores]}

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)
