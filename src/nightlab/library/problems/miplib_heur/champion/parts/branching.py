"""HiGHS's branch and bound. With the same model, options and seed it takes the same path as HiGHS alone does on two
threads, so what HiGHS finds early is never missed. It lends its core to our searches while they are far ahead."""

import threading

import numpy as np
from parts.linear import Status, solution
from scipy import sparse

THREADS = 2  # their work is done in turn, on one core
TRIAL_SHARE = 0.2  # tune: 0.05..0.6 log
ALONE_SHARE = 0.5  # tune: 0.1..1
LENT_SHARE = 0.7  # tune: 0.3..0.9


class Branching:
    def __init__(self, model, seed, progress, searches):
        self.model, self.seed, self.progress, self.searches = model, seed, progress, searches
        self.resumed, self.fed = 0.0, np.inf

    def outclassed(self):
        """Whether it has had a fair trial and has yet to reach what we had long ago, while we are still gaining."""
        progress, now = self.progress, self.progress.elapsed()
        early, lately, best = (progress.ours.at(share * now) for share in (0.4, 0.7, 1))
        tried = now > TRIAL_SHARE * progress.time_limit
        return tried and early < progress.theirs.at(now) and best < lately - 2e-3 * abs(best)

    def feed(self, event):
        """Our point changes its path. So it gets one only late, or when its bound shows that little can be lost."""
        progress, known = self.progress, event.data_out
        best = progress.ours.at(now := progress.elapsed())
        if not best < min(known.mip_primal_bound, self.fed) - 1e-6 * (1 + abs(best)):
            return
        late = known.mip_node_count and now > ALONE_SHARE * progress.time_limit
        if late or best - known.mip_dual_bound <= 0.01 * abs(best) + 1e-6:
            self.fed = self.model.value(x := self.searches.best())
            event.data_in.setSolution(x)

    def before_dive(self, event):
        progress = self.progress
        ran = min(progress.elapsed() - self.resumed, 0.05 * progress.time_limit)
        # Never in the root node: its good points often come all at once, as that ends.
        if event.data_out.mip_node_count and ran > 0.02 * progress.time_limit and self.outclassed():
            self.lend(ran * LENT_SHARE / (1 - LENT_SHARE))
            self.resumed = progress.elapsed()
        self.feed(event)

    def take_cuts(self, event):
        found = event.data_out
        if found.cutpool_num_cut and not self.progress.cuts:
            arrays = map(np.array, (found.cutpool_value, found.cutpool_index, found.cutpool_start))
            matrix = sparse.csr_array(tuple(arrays), (found.cutpool_num_cut, found.cutpool_num_col))
            self.progress.cuts = matrix, np.array(found.cutpool_lower), np.array(found.cutpool_upper)

    def lend(self, seconds):
        # HiGHS sets its number of threads once for each calling thread, and the searches use another number.
        helper = threading.Thread(target=self.searches.help, args=(seconds,), daemon=True)
        helper.start()
        helper.join()

    def found(self, x):
        value, self.progress.branched = self.model.value(x), x
        if value < self.fed - 1e-7 * (1 + abs(value)):  # and so not our own
            self.progress.theirs.add(self.progress.elapsed(), value)

    def solve(self, gap, start=None):
        options = {"threads": THREADS, "mip_search_simulate_concurrency": True, "mip_rel_gap": gap}
        highs = self.model.highs(self.progress.left(), random_seed=self.seed % (2**31 - 1), **options)
        highs.cbMipImprovingSolution.subscribe(lambda event: self.found(np.array(event.data_out.mip_solution)))
        highs.cbMipUserSolution.subscribe(self.before_dive)
        highs.cbMipGetCutPool.subscribe(self.take_cuts)
        if start is not None:
            highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        x = solution(highs)
        if x is not None and (x := self.model.exact(x, self.progress.left(), threads=THREADS)) is not None:
            self.progress.branched = x
        return highs.getModelStatus(), x, highs.getInfo()

    def run(self):
        status, x, info = self.solve(gap=1e-4)  # its default: another would change its path
        if status == Status.kOptimal and x is not None and info.objective_function_value > info.mip_dual_bound + 1e-6:
            status, x, info = self.solve(gap=0.0, start=x)
        self.progress.proved = status == Status.kOptimal and x is not None
        unbounded = status in (Status.kUnbounded, Status.kUnboundedOrInfeasible)
        if self.progress.proved or unbounded or (status == Status.kInfeasible and self.searches.best() is None):
            self.progress.done.set()
        self.lend(np.inf)
