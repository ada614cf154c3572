"""The runs behind `solve`: one program, or a second where an instance has rules that the first may not know."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nightlab.api.kinds import StrPath
from nightlab.execute import Result, Trial, TrialRunner
from nightlab.ledger.ledger import LabPath, lab_folder
from nightlab.problem import Problem, open_problem
from nightlab.problem.verifier import Loaded
from nightlab.sandbox import in_container
from nightlab.sandbox.cores import usable_cores
from nightlab.study.history import chosen_program

_SHARE_FOR_A_TRY, _LONGEST_TRY = 0.2, 3.0


class SolverRun(NamedTuple):
    """What one program made of an instance, and why it was that program."""

    result: Result
    instance: Loaded
    program: str
    why: str

    @property
    def feasible(self) -> bool:
        """Whether the verifier gave it a score."""
        return self.result.assessment.status == "ok"


def run_solver(problem: Problem, path: Path, wanted: StrPath, seconds: float, seed: int, lab: LabPath) -> SolverRun:
    """Where the verifier names a fallback, a short try decides which problem's program gets the rest of the time."""
    fallback = problem.verifier.fallback_problem(path) if wanted in ("champion", "shipped", "start") else None
    if not fallback:
        return _run(problem, path, wanted, seconds, seed, lab)
    short = min(_SHARE_FOR_A_TRY * seconds, _LONGEST_TRY)
    tried = _run(problem, path, wanted, short, seed, lab)
    if tried.feasible:
        last = _run(problem, path, wanted, seconds - short, seed, lab)
    else:
        other = open_problem(fallback, sandbox=problem.choices.sandbox)
        last = _run(other, path, "start" if wanted == "start" else "champion", seconds - short, seed, lab)
        result = last.result
        if not result.run.failure:  # the verdict is that of the problem that was asked for
            result = replace(result, assessment=problem.evaluator.assess(tried.instance, result.run))
        why = f"{tried.program} of {problem.name} did not keep to this instance's limits"
        last = SolverRun(result, tried.instance, f"{last.program} of {other.name}", why)
    spent = tried.result.run.seconds + last.result.run.seconds
    chosen = tried if tried.feasible and not last.feasible else last
    return chosen._replace(result=replace(chosen.result, run=replace(chosen.result.run, seconds=spent)))


def _run(problem: Problem, path: Path, wanted: StrPath, seconds: float, seed: int, lab: LabPath) -> SolverRun:
    program, origin, why = chosen_program(problem, wanted, lab)
    origin, sandbox = origin or "the start program", problem.choices.sandbox
    if not in_container(sandbox):
        problem.require_compilers(program, origin, "The start program needs no compiler: add --program start.")
    with TrialRunner(problem, seconds, sandbox, 1, [lab_folder(lab), path], path, most_cores=usable_cores()) as runner:
        ((_, result),) = runner.run([Trial(program, path, seed)])
        return SolverRun(result, runner.load(path), origin, why)
