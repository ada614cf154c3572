"""Runs that have a validation score after a third of their time, and take that time on a clock of their own.

The solver returns its two scores at once. All that decides what runs, and for how long, is nightlab's own.
"""

import contextlib
from dataclasses import replace
from unittest import mock

from nightlab import registry
from nightlab.evaluators.solver import SolverEvaluator
from nightlab.failures import FailureKind
from nightlab.problem.evaluator import VALIDATION, StopLine
from nightlab.sandbox import Run
from nightlab.study.session import Session

RUN_SECONDS = 300.0
SETTINGS = 'evaluator = "curves"\ndev_trials = 4\n'  # for problem.toml; 4 is the default for training
VERIFY = """\
import json

def load(path):
    return json.loads(path.read_text())

def score(instance, solution):
    return float(solution[-1])
"""


class CurveEvaluator(SolverEvaluator):
    validates = True
    seconds = 0.0  # of all runs so far

    def task(self, job, instance):
        return self.validated_task(job, instance, None)

    def validated_task(self, job, instance, line):
        def task(sandbox):
            run = replace(sandbox.run(job), seconds=RUN_SECONDS)
            if line and (verdict := line.verdict(run.solution[0])):
                run = Run(run.solution[:1], verdict, RUN_SECONDS * StopLine.SHARE, failure_kind=FailureKind.HOPELESS)
            CurveEvaluator.seconds += run.seconds
            return run

        return task

    def details(self, run):
        shares = [StopLine.SHARE, 1.0][: len(run.solution)]
        return None, {f"{VALIDATION}share": shares, f"{VALIDATION}score": run.solution}


@contextlib.contextmanager
def on_their_clock():
    """Inside it, a study's hours are those of its runs."""
    CurveEvaluator.seconds = 0.0
    with (
        mock.patch.dict(registry._EVALUATORS, curves=f"{__name__}:CurveEvaluator"),
        mock.patch.object(Session, "elapsed", lambda _: CurveEvaluator.seconds),
    ):
        yield
