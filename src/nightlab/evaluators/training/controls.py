"""Did it learn? A score that outlives its weights, or its labels, was written into the script.

A network's *lift* is how much better its outputs score on their own examples than when dealt out at random. Guessing
the commonest class has none, so chance needs no definition.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nightlab.evaluators.training import runs
from nightlab.evaluators.training.architecture import LearningControl
from nightlab.evaluators.training.receiving import Arrays
from nightlab.evaluators.training.supervisor import PROBE_ROWS, Regime
from nightlab.problem import Assessment
from nightlab.problem.evaluator import TrialTask
from nightlab.sandbox import Job, Run, decode, pack

# A small network may point the right way by luck, so a score has survived only if it does so every time.
_REDRAWS, _SHUFFLES = 6, 8
_DEALS, _CONSTANTS = 12, 40
_MOST_KEPT = 0.2  # of the lift
_LEAST_LIFT = 0.04  # of the score's size; an untrained network gets less by accident
_ERRORS = 3
REDRAWN, SHUFFLED = "redrawn", "shuffled"
_HOW = {REDRAWN: "with its weights re-drawn", SHUFFLED: "when trained on shuffled labels"}


@dataclass(frozen=True)
class Lift:
    """A score beside the score that chance would give."""

    score: float
    chance: float  # the score of the same outputs, dealt out at random; for likelihoods, at least the classes' shares
    noise: float  # its deviation

    def size(self, sign: int) -> float:
        return sign * (self.score - self.chance)

    def is_real(self, sign: int) -> bool:
        return self.size(sign) > _ERRORS * self.noise


def _dealt(arrays: Arrays, rng: np.random.Generator) -> dict[str, Any]:
    order = rng.permutation(len(next(iter(arrays.values()))))
    return {name: values[order] for name, values in arrays.items()}


def _lift(outputs: Arrays, exam: runs.Exam, score: Callable[[Arrays], float | None], sign: int) -> Lift | None:
    """None if the verifier does not take the outputs. Likelihoods come with a column for each deal."""
    rng = np.random.default_rng(0)
    own, *dealt = (
        score({**(_dealt(outputs, rng) if deal else outputs), **{name: outputs[name][:, deal] for name in exam.labels}})
        for deal in range(_DEALS + 1)
    )
    others = [one for one in dealt if one is not None]
    if own is None or len(others) < 2:
        return None
    chances = [fmean(others)]
    # Confident logits score very badly on the wrong examples, so beating that is no sign of knowing anything.
    if exam.labels and (guessed := score({**outputs, **_by_frequency(exam)})) is not None:
        chances.append(guessed)
    return Lift(own, max(chances, key=lambda chance: sign * chance), stdev(others))


def _by_frequency(exam: runs.Exam) -> dict[str, Any]:
    """Each example's log-likelihoods, where every class is as likely as it is common."""
    found = {}
    for name, labels in exam.labels.items():
        _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
        each = np.log(counts / max((labels >= 0).sum(), 1))[places].reshape(labels.shape) * (labels >= 0)
        found[name] = each.reshape(len(labels), -1).sum(1)
    return found


def _best_constant(
    outputs: Arrays, exam: runs.Exam, score: Callable[[Arrays], float | None], sign: int
) -> float | None:
    """The best score of one answer for every example: the network's mean answer, or one of those that it gave."""
    frequencies = _by_frequency(exam)
    count = len(next(iter(outputs.values())))
    rows = np.random.default_rng(0).permutation(count)[:_CONSTANTS]
    answers = [{name: values.mean(0).astype(values.dtype) for name, values in outputs.items()}]
    answers += [{name: values[row] for name, values in outputs.items()} for row in rows]
    scores = [
        score({name: np.stack([one] * count) for name, one in answer.items()} | frequencies) for answer in answers
    ]
    return max((s for s in scores if s is not None), key=lambda s: sign * s, default=None)


def _survives(real: Lift, control: Lift | None, sign: int) -> bool:
    """Whether a control kept so much of the real lift that the score cannot have been learned."""
    least = max(_MOST_KEPT * real.size(sign), _LEAST_LIFT * max(abs(real.score), abs(real.chance)))
    return control is not None and control.is_real(sign) and control.size(sign) > least


def run_controls(
    job: Job,
    network: Any,
    regime: Regime,
    exam: runs.Exam,
    score: Callable[[Arrays], float | None],
    sign: int,
    execute: Callable[[TrialTask], Any],
) -> Iterator[tuple[str, int, Run, Assessment]]:
    """Each run's name, seed and result. `network` is what `job` gave.

    A result's metrics are a `Lift`, of the weakest draw where there are several. The first also has the
    network's own, the range of the draws' scores, and the best constant's score.
    """
    sequences = {check["input"] for check in exam.causality}
    exam = replace(exam, causality=())  # the trial itself was tested for that
    run = execute(functools.partial(runs.examine, [network], exam, redraws=_REDRAWS, deals=_DEALS))
    own = None if run.failure else _lift(run.snapshots[-1].outputs, exam, score, sign)
    draws = [_lift(outputs, exam, score, sign) for outputs in run.redrawn]
    weakest = min(draws, key=lambda one: one.size(sign) if one else 0.0, default=None)
    figures = {f"own_{name}": value for name, value in asdict(own).items()} if own else {}
    if scores := [one.score for one in draws if one]:
        figures |= {"lowest": min(scores), "highest": max(scores)}
    if own and (constant := _best_constant(run.snapshots[-1].outputs, exam, score, sign)) is not None:
        figures["constant"] = constant
    yield REDRAWN, job.seed, run, _assessment(run, weakest, figures)
    if not own or not own.is_real(sign):
        return
    data = decode(job.instance, trusted=True)
    for seed in range(job.seed, job.seed + _SHUFFLES):
        shuffled = _shuffled(data, sequences, np.random.default_rng(seed))
        probe = {name: values[:PROBE_ROWS].copy() for name, values in shuffled["inputs"].items()}
        again = replace(job, instance=pack(shuffled), seed=seed)
        run = execute(functools.partial(runs.train, again, regime, replace(exam, probe=probe), deals=_DEALS))
        found = None if run.failure else _lift(run.snapshots[-1].outputs, exam, score, sign)
        yield SHUFFLED, seed, run, _assessment(run, found, {})
        if not _survives(own, found, sign):
            return


def _shuffled(data: Arrays, sequences: set[str], rng: np.random.Generator) -> Arrays:
    """A script may take its labels from an input that holds them, so the tokens of such `sequences` are mixed too."""
    labels = _dealt(data["labels"], rng)
    mixed = {name: rng.permuted(data["inputs"][name], axis=0) for name in sequences if data["inputs"][name].ndim == 2}
    return {"inputs": data["inputs"] | mixed, "labels": labels}


def _assessment(run: Run, found: Lift | None, metrics: dict[str, float]) -> Assessment:
    if found:
        return Assessment("ok", found.score, metrics=metrics | asdict(found))
    if run.failure:
        return Assessment("failed", reason=run.failure, metrics=metrics, failure=run.failure_kind)
    return Assessment("infeasible", reason="its outputs were refused", metrics=metrics)


def _stored_lift(results: Mapping[str, Assessment], label: str, prefix: str = "") -> Lift | None:
    metrics = results[label].metrics if label in results else {}
    return Lift(*(metrics[prefix + n] for n in ("score", "chance", "noise"))) if f"{prefix}score" in metrics else None


def control_findings(results: Mapping[str, Assessment], direction: str) -> dict[str, tuple[bool, str]]:
    """Whether each control was passed, from the last run of its label, in words that no candidate has a part in.

    A control that could not be run is not passed: a script might crash at will.
    """
    sign, own = 1 if direction == "max" else -1, _stored_lift(results, REDRAWN, "own_")
    if not own or not own.is_real(sign):
        guessing = "it is no better than chance: its outputs score as well on the wrong examples"
        return dict.fromkeys(("constant", *_HOW), (False, guessing if own else "it has no score"))
    constant = replace(own, chance=results[REDRAWN].metrics.get("constant", own.chance))
    findings = {"constant": (constant.is_real(sign), f"{own.score:.4g}, against {constant.chance:.4g} for a constant")}
    for label, how in _HOW.items():
        if results[label].status == "failed":
            findings[label] = False, f"it could not be scored {how}"
        elif _survives(own, found := _stored_lift(results, label), sign) and found:
            findings[label] = False, f"it still scores {found.score:.4g} {how}; chance is {own.chance:.4g}"
        else:
            findings[label] = True, f"{_scores(results[label])} {how}"
    return findings


def _scores(result: Assessment) -> str:
    """The weakest draw decides, but alone it would flatter the network."""
    ends = [result.metrics.get(end, result.score) for end in ("lowest", "highest")]
    return " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends if end is not None)) or "no score"


def learning_control(results: Mapping[str, Assessment], direction: str) -> LearningControl:
    """The verdict, from the last run of each control."""
    findings, own = control_findings(results, direction), _stored_lift(results, REDRAWN, "own_")
    draws = results[REDRAWN].metrics if REDRAWN in results else {}
    redrawn = (draws["lowest"], draws["highest"]) if "lowest" in draws else None
    shuffled = results[SHUFFLED].score if SHUFFLED in results else None
    figures = (own.score if own else None, own.chance if own else None, redrawn, shuffled)
    if not own or not own.is_real(1 if direction == "max" else -1):
        guessing = "its outputs score as well on the wrong examples"
        return LearningControl("rejected", "no better than chance", guessing, *figures)
    for label in _HOW:
        if not findings[label][0]:
            reason = ": ".join(filter(None, [findings[label][1], results[label].reason]))
            return LearningControl("failed", "hard-wired", reason, *figures)
    against = " and ".join(findings[label][1] for label in _HOW)
    return LearningControl("passed", "learned", f"{own.score:.4g}, against {against}", *figures)
