"""The `command` evaluator: a trial ends with an exit status and an output, and is scored by its time or by a metric."""

import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import isfinite
from pathlib import Path

from nightlab.evaluators.command.output import checked, metric_in, metrics_in
from nightlab.problem import Assessment, Loaded, Problem
from nightlab.problem.evaluator import Evaluator
from nightlab.problem.verifier import Verifier
from nightlab.sandbox import Run

ENTRY = "_nightlab_entry.py"  # another tool's task is run from here, in a process that has its libraries loaded
_FOLDERS = (
    "command.repository:RepositoryProblem",
    "peers.openevolve:OpenEvolveProblem",
    "peers.shinka:ShinkaProblem",
    "peers.autoresearch:AutoresearchProblem",
)


class CommandProblem(Problem):
    """A folder with no verifier: a repository, or another tool's task. A subclass reads one kind of folder."""

    mark: str  # the file by which the folder is known

    @classmethod
    def is_at(cls, folder: Path) -> bool:
        """Whether the folder is of its kind."""
        return (folder / cls.mark).is_file()

    @property
    def contract(self) -> str:
        """See `Evaluator.contract`."""
        raise NotImplementedError

    @property
    def stages(self) -> Sequence[float]:
        """See `Evaluator.stages`."""
        return ()

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(Path(__file__).with_name("_guest"))


class CommandEvaluator(Evaluator):
    """The score is the run's time, or a number that it prints."""

    problem: CommandProblem
    entry = ENTRY

    def __init__(self, problem: CommandProblem) -> None:
        self.problem, self.self_reported = problem, problem.config.objective == "score"

    @staticmethod
    def recognise(folder: Path) -> type[Problem] | None:
        kinds = (pkgutil.resolve_name(f"nightlab.evaluators.{name}") for name in _FOLDERS)
        return next((kind for kind in kinds if kind.is_at(folder)), None)

    @property
    def contract(self) -> str:
        return self.problem.contract

    @property
    def stages(self) -> Sequence[float]:
        return self.problem.stages

    def assess(self, instance: Loaded, run: Run) -> Assessment:
        if (found := ending_of(run)).score is None:
            return found
        if not (metric := self.problem.metric):
            return Assessment("ok", run.seconds)
        value = metric_in(metric, run.solution)
        if value is None and found.metrics:
            return Assessment("infeasible", reason=f"infeasible: {choose_among(found, metric)}")
        if value is None or not isfinite(value):
            return Assessment("infeasible", reason=f"infeasible: it printed no finite {metric}. {found.notes}".strip())
        return replace(found, score=value, self_reported=True)

    def assess_stage(self, instance: Loaded, run: Run) -> Assessment:
        if (found := ending_of(run)).score is None:
            return found
        value = metric_in(self.problem.metric or "", run.solution) or 0.0
        return replace(found, score=value if isfinite(value) else 0.0)


def ending_of(run: Run) -> Assessment:
    """A failure, or else the metrics that a run printed. Its score is not yet among them, and is given as 0."""
    if checked(run).failure:
        return Assessment("infeasible", reason="infeasible: the command's result is malformed")
    status, said = run.solution["status"], run.solution["stderr"].strip()[-1500:]
    if status and said.startswith("infeasible: "):
        return Assessment("infeasible", reason=said)
    if status:
        *earlier, last = said.splitlines() or ["it gave no reason"]
        return Assessment("failed", reason="\n".join([f"crash (exit status {status}): {last}", *earlier]))
    metrics = [(name, value) for name, value in metrics_in(run.solution["stdout"]).items() if isfinite(value)]
    return Assessment("ok", 0.0, notes=str(run.solution.get("notes", ""))[:2000], metrics=dict(metrics[-50:]))


def choose_among(found: Assessment, missing: str) -> str:
    """For a run whose metrics lack the score."""
    listed = ", ".join(f"{name} ({value:.4g})" for name, value in found.metrics.items()) or "none"
    return (
        f"it gives no {missing}. Its metrics are: {listed}. Name the one to improve with --metric NAME, "
        "and add --direction min if lower is better."
    )
