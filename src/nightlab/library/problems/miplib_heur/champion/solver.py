"""One thread runs HiGHS's branch and bound as HiGHS alone would. The other takes turns among our own searches, on the
presolved model, and takes over each point of HiGHS's that is better than its own."""

import sys
import threading
import time
from dataclasses import replace

import numpy as np
from parts import linear
from parts.branching import Branching
from parts.linear import Status
from parts.progress import Progress
from parts.searches import Searches


def points(model, seed, progress):
    """Better and better points, from either thread."""
    sys.setswitchinterval(5e-4)  # HiGHS waits for the GIL in each callback
    searches = Searches(model, seed, progress)
    branching = Branching(model, seed, progress, searches)
    for work in (branching.run, searches.run):
        threading.Thread(target=work, daemon=True).start()
    best, last, handling, seen = np.inf, False, 0.0, {}
    while not last:
        # Handing a point in takes time from the search, so those of a large model come more slowly.
        progress.done.wait(min(max(0.05, 20 * handling), max(progress.left() - 2 * handling, 0)))
        last, began = progress.left() <= 2 * handling, time.monotonic()
        for source, x in enumerate((progress.branched, searches.best())):
            if x is None or x is seen.get(source) or model.cost @ x >= best:
                continue
            seen[source] = x
            if (x := model.exact(x, progress.deadline - time.monotonic())) is not None and model.cost @ x < best:
                best = model.cost @ x
                yield x
                handling = time.monotonic() - began
    print(searches.account(), flush=True)


def by_highs_alone(model, seconds):
    """For linear programs, and to say why there is no optimum."""
    began = time.monotonic()
    x = linear.solution(highs := model.highs(seconds))
    status, seconds = highs.getModelStatus(), seconds - (time.monotonic() - began)
    if status == Status.kUnboundedOrInfeasible:
        (highs := replace(model, cost=0 * model.cost).highs(seconds)).run()
        status = Status.kUnbounded if (found := highs.getModelStatus()) == Status.kOptimal else found
    if status in (Status.kUnbounded, Status.kInfeasible):
        return "unbounded" if status == Status.kUnbounded else "infeasible"
    return None if x is None else model.exact(x, seconds)


def solve(instance, seed, time_limit):
    deadline = time.monotonic() + time_limit - 0.03 - min(0.005 * time_limit, 0.2)
    (model, complete), width, best = linear.read(instance), len(instance["cost"]), np.inf
    if model.integer.any():
        progress = Progress(time_limit, deadline)
        for x in points(model, seed, progress):
            best = model.cost @ x
            yield x[:width]
        if not progress.done.is_set() or (progress.proved and best < np.inf):
            deadline = 0
    if (seconds := deadline - time.monotonic()) > 0:
        found = by_highs_alone(model, seconds)
        if isinstance(found, str):
            if found == "unbounded" or (complete and best == np.inf):
                yield {"status": found}
                return
        elif found is not None and model.cost @ found < best:
            best = model.cost @ found
            yield found[:width]
    if best == np.inf:
        time.sleep(time_limit + 1)  # so that the trial is reported as the time-out that it is
