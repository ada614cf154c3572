"""How far behind the leader a run may be after a third of its time. All figures are merits."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

_NOISES = 4.0  # deviations of one trial
_COMEBACK = 1.5  # times the largest deficit that a winner has made up
_LEAST_RUNS = 2.5  # that a narrower margin would have saved


class Finished(NamedTuple):
    """A candidate that was left to finish."""

    early: float  # its gain over the leader after a third of its time
    won: float  # its believed gain at the end, if it took the lead; else 0


def margin(finished: Sequence[Finished], rise: float, noise: float, saving: float) -> float:
    """The deficit beyond which a run is stopped. A run that is ahead never is.

    `rise` is how much the leader improved after its own first third. `saving` is what the rest of a run's time would
    gain if it went to new ideas, and 0 where time is not what is scarce. The margin is wide unless the study's own
    runs show that a narrower one would have saved more than it lost.
    """
    behind = sorted(run for run in finished if run.early < 0)
    wide = max(rise, _NOISES * noise, *(-_COMEBACK * run.early for run in behind if run.won > 0))
    balances = itertools.accumulate(saving - run.won for run in behind)
    balance, early = max(zip(balances, (run.early for run in behind), strict=True), default=(0.0, 0.0))
    return min(wide, -early) if balance > _LEAST_RUNS * saving > 0 else wide
