"""Presolve, then two threads that share a pool of points. One starts with HiGHS's branch and bound, and gives it up
unless it is about to finish; otherwise both take turns among the searches of parts/moves.py."""

import threading
import time
from dataclasses import replace

import numpy as np
from parts import linear, moves, native
from parts.linear import Status

BRANCHING_SHARE = 0.15  # tune: 0.03..0.6 log
MERIT = 1.5  # tune: 0..10


class Search:
    def __init__(self, model, seed, time_limit, deadline):
        self.model, self.seed, self.time_limit, self.deadline = model, seed, time_limit, deadline
        self.pool, self.done = native.Pool(model), threading.Event()
        self.status = None  # of the branch and bound

    def left(self):
        return 0.0 if self.done.is_set() else max(0.0, self.deadline - time.monotonic())

    def branch_and_bound(self):
        highs = self.model.highs(self.left(), random_seed=self.seed % (2**31 - 1), mip_heuristic_effort=0.1)
        gaps = []

        def share(event):
            if self.pool.cost() < event.data_out.mip_primal_bound - 1e-6:
                event.data_in.setSolution(self.pool.best())

        def reconsider(event):
            cost, seconds = self.pool.cost(), event.data_out.running_time
            if cost == np.inf or (gaps and seconds < gaps[-1][0] + 0.005 * self.time_limit):
                return
            gaps.append((seconds, gap := cost - event.data_out.mip_dual_bound))
            then, wider = next(entry for entry in gaps if entry[0] >= 0.6 * seconds)
            closing = gap * (seconds - then) < 0.6 * (wider - gap) * self.left() < np.inf
            event.interrupt(not self.left() or (seconds > BRANCHING_SHARE * self.time_limit + 0.3 and not closing))

        highs.cbMipImprovingSolution.subscribe(lambda event: self.pool.offer(np.array(event.data_out.mip_solution)))
        highs.cbMipUserSolution.subscribe(share)
        highs.cbMipInterrupt.subscribe(reconsider)
        found = linear.solution(highs)
        self.status = highs.getModelStatus()
        usable = self.status == Status.kOptimal and self.pool.offer(found)
        unbounded = self.status in (Status.kUnbounded, Status.kUnboundedOrInfeasible)
        if usable or unbounded or (self.status == Status.kInfeasible and self.pool.cost() == np.inf):
            self.done.set()

    def take_turns(self, stream, kinds):
        """Each move gets time by its weight, and more while it improves the best point."""
        rng = np.random.default_rng([self.seed, stream])
        searches = [move(self.pool, rng, self.time_limit) for move in kinds if move.suits(self.model)]
        due, merit = np.zeros(len(searches)), np.zeros(len(searches))
        while self.left():
            cost, began = self.pool.cost(), time.monotonic()
            k = np.argmin(np.where([move.able() for move in searches], due, np.inf))
            due = np.maximum(due, due[k])
            searches[k].turn()
            merit[k] += 0.3 * ((self.pool.cost() < cost - 1e-5 * abs(self.pool.cost())) - merit[k])
            due[k] += (time.monotonic() - began) / (searches[k].weight + MERIT * merit[k])

    def first_thread(self):
        self.branch_and_bound()
        self.take_turns(0, moves.IMPROVEMENTS)

    def points(self):
        """Each new best point. Handing one in takes time from the search, so they come more slowly at first."""
        for work in (self.first_thread, lambda: self.take_turns(1, moves.MOVES)):
            threading.Thread(target=work, daemon=True).start()
        shown, last, handling = np.inf, False, 0.0
        while not last:
            self.done.wait(min(max(0.05, 20 * handling), max(self.left() - 2 * handling, 0)))
            last = self.left() <= 2 * handling
            if self.pool.cost() < shown:
                shown, began = self.pool.cost(), time.monotonic()
                yield self.pool.best()
                handling = time.monotonic() - began


def by_highs_alone(model, seconds):
    """For linear programs, for what presolve decides, and to say why there is no optimum."""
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
    if model.integer.any() and (reduced := linear.Reduced(model, 0.25 * time_limit)).model:
        search = Search(reduced.model, seed, time_limit, deadline)
        for point in search.points():
            x = model.exact(reduced.restore(point), deadline - time.monotonic())
            if x is not None and model.cost @ x < best:
                best = model.cost @ x
                yield x[:width]
        if not search.done.is_set() or (search.status == Status.kOptimal and best < np.inf):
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
