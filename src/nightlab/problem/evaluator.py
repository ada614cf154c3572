"""The Evaluator Protocol. Its implementations are in `nightlab.evaluators`, and are found through the registry."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

from nightlab.problem.program import ENTRY
from nightlab.problem.verifier import Assessment, Loaded, Verifier
from nightlab.sandbox import Job, Limits, Run, Sandbox

if TYPE_CHECKING:
    from nightlab.problem.problem import Problem

TrialTask = Callable[[Sandbox], Run]  # trusted code beside a sandbox; for a cluster it is pickled
Series = dict[str, list[float]]
VALIDATION = "validation_"  # before `share` (of the time limit) and `score` in a curve that was measured outside


@dataclass(frozen=True)
class StopLine:
    """The validation score that a run must have reached after a third of its time, or be stopped."""

    SHARE: ClassVar[float] = 1 / 3
    least: float
    leader: float  # its score at that moment
    sign: int  # 1 if higher is better, else -1

    def verdict(self, score: float) -> str | None:
        """Why a run with this score is stopped, if it is."""
        if self.sign * score >= self.sign * self.least:
            return None
        return f"stopped after a third of its time, at {score:.5g} where the leader had {self.leader:.5g}"


@dataclass(frozen=True)
class Control:
    """An evaluator's finding on a candidate that is about to lead."""

    outcome: Literal["passed", "rejected", "failed"]  # `failed` is for one that cheats
    verdict: str
    reason: str


class Evaluator(Protocol):
    """Turns a trial into a score, and says how far that score can be trusted.

    A subclass gives `self_reported`, `contract` and `assess`; the rest has defaults. It is made anew when needed.
    """

    problem: "Problem"
    self_reported: bool  # all of its scores come from inside the sandbox; an `Assessment` can say so of one
    entry: str = ENTRY  # the file that a trial starts
    verifier_type: type[Verifier] = Verifier  # reads instances and solution files
    processes: int = Limits.processes  # that a trial may have
    warms_up: bool = True  # whether the entry's `solve` may be called beforehand, for Numba to compile
    has_controls: bool = False
    validates: bool = False  # its `validated_task` measures validation curves
    controls_first: bool = False  # no candidate leads without them, however few trials there are to spare
    libraries: Sequence[str] = ()  # distributions that it runs trials with; a study records their versions
    tolerance: float = 0.0  # relative: how far a solution's score may differ on another machine

    def __init__(self, problem: "Problem") -> None:
        self.problem = problem

    @property
    @abstractmethod
    def contract(self) -> str:
        """How the program is called, for a brief."""

    @abstractmethod
    def assess(self, instance: Loaded, run: Run) -> Assessment:
        """The score of a run that has not failed. Its solution is untrusted."""

    @staticmethod
    def recognise(folder: Path) -> "type[Problem] | None":
        """For a folder with no problem.toml that this evaluator takes, the class that reads it."""
        return None

    def task(self, job: Job, instance: Loaded) -> TrialTask:
        """What runs one trial. `job` has the candidate's files, the instance's public part, the seed and the limit."""
        return functools.partial(Sandbox.run, job=job)

    def validated_task(self, job: Job, instance: Loaded, line: StopLine | None) -> TrialTask:
        """For a dev trial on this machine, so it is never pickled.

        It may put a validation curve into the trial's details, and fail a run that is behind `line` as HOPELESS.
        """
        return self.task(job, instance)

    def reassess(self, instance: Loaded, solution: object) -> Assessment:
        """The score of a solution from a file or from the ledger."""
        return self.assess(instance, Run(solution))

    @property
    def stages(self) -> Sequence[float]:
        """For each cheap run that can drop a candidate before its race, the score that is enough to go on.

        A stage is a trial whose instance is the stage's number, from 1.
        """
        return ()

    def assess_stage(self, instance: Loaded, run: Run) -> Assessment:
        """The score of a stage that has not failed. Higher is better."""
        return self.assess(instance, run)

    def details(self, run: Run) -> tuple[str | None, Series]:
        """What to keep with a trial: the structure of its solution as JSON, and a curve."""
        return None, {}

    def describe(self, structure: str | None, scored: Sequence[Mapping[str, float]], curves: Sequence[Series]) -> str:
        """Text for a brief, from a candidate's dev trials: their details, and the metrics of those with a score."""
        return ""

    def controls(
        self, job: Job, instance: Loaded, solution: object, execute: Callable[[TrialTask], Run]
    ) -> Iterable[tuple[str, int, Run, Assessment]]:
        """Test the best trial of a would-be leader further. Yields each run, with a name and a seed, as it ends."""
        return ()

    def control_from(self, results: Mapping[str, Assessment]) -> Control | None:
        """The finding, from the last control run of each name."""
        return None
