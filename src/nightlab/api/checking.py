"""`check`: does a problem run, does its verifier notice damage, and how noisy is it?"""

import math
import tempfile
from collections.abc import Iterator

from pydantic import BaseModel, SerializeAsAny

from nightlab.api.kinds import StrPath
from nightlab.api.problems import Listed, Verified, as_listed, as_verified, checked_time_limit
from nightlab.config import load_config
from nightlab.decide.confirm import MAX_PAIRS, MIN_SWEEPS, pairs_for_bounded
from nightlab.decide.pairs import seed_noise
from nightlab.decide.scale import sizes_of
from nightlab.decide.terms import alpha_of
from nightlab.errors import InputError
from nightlab.execute import Result, Trial, TrialRunner, most_workers
from nightlab.problem import Problem, open_problem
from nightlab.problem.damage import damaged
from nightlab.problem.evaluator import Control
from nightlab.problem.verifier import Loaded
from nightlab.proposers.marks import read_marks
from nightlab.sandbox import SandboxKind
from nightlab.study.create import Options
from nightlab.study.repository import open_repository

_LEAST_TRIALS = 6


class CheckedInstance(Verified):
    """The start program's result on one dev instance."""

    instance: str
    seconds: float


class Attack(BaseModel):
    """What the verifier made of one damaged solution."""

    damage: str
    score: float | None
    better: bool  # than the undamaged solution
    error: str | None


class Check(Listed):
    """All that `check` found."""

    ok: bool
    metric: str | None  # of another tool's task: which figure is the score
    self_reported: bool  # the candidate could make its score up
    marks: list[str]
    warnings: list[str]
    results: list[CheckedInstance]  # for each dev instance a failed trial, if there was one, else the first
    attacks: int
    accepted: list[Attack]  # damaged solutions that the verifier gave a score
    crashed: list[Attack]  # and those on which it raised something other than Infeasible
    control: SerializeAsAny[Control] | None  # for a training problem: did the start program learn?
    noise: float  # the seed's deviation, as a share of the scale
    trials_for_one_percent: int | None  # to confirm a gain of 1%; None if that is out of reach


def check(
    problem: StrPath,
    *,
    time_limit: float | None = None,
    metric: str | None = None,
    direction: str | None = None,
    sandbox: SandboxKind = "auto",
) -> Check:
    """Run a problem's start program on its dev instances, try its verifier on damaged solutions, and measure noise."""
    options = Options(time_limit=time_limit, metric=metric, direction=direction, sandbox=sandbox)
    with tempfile.TemporaryDirectory(prefix="nightlab-check-") as lab:  # for a repository's frozen tree
        found = open_repository(problem, options, load_config(), lab)
        found = found or open_problem(problem, metric=metric, direction=direction, sandbox=sandbox)
        return _checked(found, time_limit, sandbox)


def _checked(found: Problem, time_limit: float | None, sandbox: SandboxKind) -> Check:
    found.require_machine(sandbox)
    metric, evaluator = found.metric, found.evaluator
    config, dev, marks = found.config, found.splits["dev"], read_marks(found.start)
    if marks.errors:
        raise InputError(f"{'; '.join(marks.errors)}.")
    for name in config.baselines:
        found.baseline(name)
    for instance in found.splits["confirm"]:
        found.verifier.load(instance.path)

    seeds = max(2, math.ceil(min(_LEAST_TRIALS, config.dev_trials // 2) / len(dev)))
    with TrialRunner(found, checked_time_limit(found, time_limit), sandbox, most_workers(config.threads), []) as runner:
        done = dict(runner.run([Trial(found.start, instance.path, seed) for instance in dev for seed in range(seeds)]))
        results = [[done[place * seeds + seed] for seed in range(seeds)] for place in range(len(dev))]
        solved = [(i, r) for i, some in zip(dev, results, strict=True) for r in some if r.assessment.score is not None]
        attacks, control = [], None
        if solved:
            instance, result = solved[0]
            if evaluator.has_controls:
                controls = runner.controls(Trial(found.start, instance.path, 0), result.run.solution)
                control = evaluator.control_from({name: done.assessment for name, _, done in controls})
            elif not evaluator.self_reported:
                attacks = [*_attacks(found, runner.load(instance.path), result)]

    shown = [next((r for r in some if r.assessment.score is None), some[0]) for some in results]
    self_reported = evaluator.self_reported or any(result.assessment.self_reported for result in done.values())
    noise = _noise(found, results)
    count = len(found.splits["confirm"] or dev)
    pairs = pairs_for_bounded(0.01 - config.min_gain, math.sqrt(2) * noise, alpha_of(1))
    return Check(
        **as_listed(found).model_dump(),
        ok=len(solved) == len(done),
        metric=metric,
        self_reported=self_reported,
        marks=[*marks.values],
        warnings=[*_warnings(found, tunable=bool(marks.marks), self_reported=self_reported)],
        results=[
            CheckedInstance(
                **as_verified(found, i.path, r.assessment).model_dump(), instance=i.name, seconds=r.run.seconds
            )
            for i, r in zip(dev, shown, strict=True)
        ],
        attacks=len(attacks),
        accepted=[attack for attack in attacks if attack.score is not None],
        crashed=[attack for attack in attacks if attack.error],
        control=control,
        noise=noise,
        trials_for_one_percent=2 * count * max(math.ceil(pairs / count), MIN_SWEEPS) if pairs <= MAX_PAIRS else None,
    )


def _attacks(problem: Problem, instance: Loaded, good: Result) -> Iterator[Attack]:
    sign = 1 if problem.config.direction == "max" else -1
    honest = problem.evaluator.reassess(instance, good.run.solution).score or 0.0
    for name, solution in damaged(good.run.solution):
        found = problem.evaluator.reassess(instance, solution)
        better = found.score is not None and sign * (found.score - honest) > 0
        error = found.reason if found.status == "verifier_error" else None
        yield Attack(damage=name, score=found.score, better=better, error=error)


def _noise(problem: Problem, results: list[list[Result]]) -> float:
    scores = [[result.assessment.score for result in some] for some in results]
    sizes = [problem.config.scale or size for size in sizes_of(scores)]
    return seed_noise([[s / size for s in some if s is not None] for some, size in zip(scores, sizes, strict=True)])


def _warnings(problem: Problem, *, tunable: bool, self_reported: bool) -> Iterator[str]:
    yield from problem.notices
    if problem.evaluator.self_reported:
        yield "Scores are self-reported: the evaluator runs in the sandbox with the candidate."
    elif self_reported:
        yield (
            "Scores are self-reported: verify.py trusts a number in the solution, since changing that number "
            'gives a better score. Recompute the score there, or for a speed use objective = "time".'
        )
    if not tunable:
        yield "No constant is marked with `# tune:`, so a study needs --model."
    if not problem.instructions.strip():
        yield "program.md is empty, so a model is told nothing of the problem."
    if not problem.splits["confirm"]:
        yield "With no confirm instances, a gain covers the dev instances only."
