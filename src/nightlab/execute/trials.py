"""A trial from end to end: the solver in the sandbox, then the verifier outside it."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from nightlab.execute.builds import KEPT_BUILDS, BuiltFiles, build_program, job_of
from nightlab.execute.contract import HERE, Placement, Site, in_turn
from nightlab.execute.opening import checked_cluster, open_executor
from nightlab.problem import Assessment, Problem, Program
from nightlab.problem.evaluator import StopLine, TrialTask
from nightlab.sandbox import Job, Packed, Run, SandboxKind, decode, pack


@dataclass(frozen=True)
class Trial:
    """One run of one program on one instance with one seed."""

    program: Program
    instance: Path
    seed: int
    machine: str | None = None  # the kind to run on, if a cluster has it
    deadline: float | None = None  # see `Job`
    validated: bool = False  # its evaluator may score it on the way, unless it runs on a cluster
    line: StopLine | None = None  # and stop it there
    best: bytes | None = None  # in a hunt: the best solution so far, encoded, which joins the instance


@dataclass(frozen=True)
class Result:
    """A trial's run, its score, and where it ran."""

    run: Run
    assessment: Assessment
    site: Site = HERE


class TrialRunner(AbstractContextManager["TrialRunner"]):
    """Builds, runs and scores a problem's trials, several at a time."""

    def __init__(
        self,
        problem: Problem,
        time_limit: float,
        sandbox: SandboxKind,
        workers: int | None,
        hidden: Sequence[Path],
        example: Path | None = None,
        *,
        cluster: str | None = None,
        most_cores: int = sys.maxsize,
    ) -> None:
        """`example` is the instance that a warm-up may see; by default the first of dev.

        With `most_cores`, a trial may get fewer than its problem promises. Its score is then not to be compared.
        """
        self.time_limit, self._problem, self._evaluator = time_limit, problem, problem.evaluator
        self.load = functools.cache(problem.verifier.load)
        view = replace(problem.view_in(sandbox), hidden=[*problem.folders, *hidden])

        def public_example() -> Packed:
            return self.load(example or problem.splits["dev"][0].path).public

        build = functools.partial(build_program, problem, time_limit, sandbox, view, public_example)
        self.build = functools.lru_cache(KEPT_BUILDS)(build)  # calling it beforehand keeps a build out of a timing
        needs = problem.config.model_dump(include={"gpu", "requirements", "extra"})
        limits = replace(problem.limits, threads=min(problem.limits.threads, most_cores))
        self._executor = open_executor(cluster, sandbox, limits, workers, view, **needs)
        self.execute, self._is_local = self._executor.run_one, not checked_cluster(cluster)

    @property
    def workers(self) -> int:
        return self._executor.workers

    def run(self, trials: Sequence[Trial], *, paired: bool = True) -> Iterator[tuple[int, Result]]:
        """Each trial's place and result, as it ends."""
        return in_turn(len(trials), lambda then: self.start(trials, then, paired=paired), self.wait)

    def start(self, trials: Sequence[Trial], then: Callable[[int, Result], None], *, paired: bool = True) -> None:
        """`then` gets each trial's place and result: in a `wait`, or at once if its program does not build.

        With `paired`, trials with the same instance and seed run on one node.
        """
        places, tasks, placements = [], [], []
        for place, trial in enumerate(trials):
            if failed := self.build(trial.program).failed:
                then(place, self._result(trial.instance, failed, Site(None, trial.machine)))  # as it would on any
            else:
                places.append(place)
                tasks.append(self._task(trial))
                placements.append(Placement((trial.instance, trial.seed) if paired else None, trial.machine))

        def ended(index: int, run: Run, site: Site) -> None:
            then(places[index], self._result(trials[places[index]].instance, run, site))

        self._executor.start(tasks, placements, ended)

    def _task(self, trial: Trial) -> TrialTask:
        job, instance = self.job(trial), self.load(trial.instance)
        if trial.validated and self._is_local:
            return self._evaluator.validated_task(job, instance, trial.line)
        return self._evaluator.task(job, instance)

    def wait(self) -> None:
        """Until any trial ends. Its verifier runs here, while later trials go on."""
        self._executor.wait()

    def job(self, trial: Trial) -> Job:
        problem, build = self._problem, self.build(trial.program)
        instance = self.load(trial.instance).public
        if trial.best is not None:
            instance = pack(decode(instance, trusted=True) | {"best": decode(trial.best, trusted=True)})
        job = job_of(problem, trial.program, instance, trial.seed, self.time_limit + problem.allowance)
        job = replace(job, deadline=trial.deadline)
        return replace(job, files=BuiltFiles(job.files, build)) if build.recipe else job

    def controls(self, trial: Trial, solution: object) -> list[tuple[str, int, Result]]:
        """The evaluator's further runs for a trial that gave this solution, each with its name and seed."""
        site = HERE

        def execute(task: TrialTask) -> Run:
            nonlocal site
            run, site = self.execute(task)
            return run

        runs = self._evaluator.controls(self.job(trial), self.load(trial.instance), solution, execute)
        return [(name, seed, Result(run, found, site)) for name, seed, run, found in runs]

    def _result(self, instance: Path, run: Run, site: Site) -> Result:
        self._problem.data.require_unchanged()
        if run.failure:
            return Result(run, Assessment("failed", reason=run.failure, failure=run.failure_kind), site)
        return Result(run, self._evaluator.assess(self.load(instance), run), site)

    def __exit__(self, *_: object) -> None:
        self._executor.close()
