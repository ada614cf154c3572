"""Two programs side by side, instance by instance, for a report's chart and a page's table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from nightlab.decide.pairs import Pair, mean
from nightlab.decide.scale import sizes_of
from nightlab.ledger import TrialRow
from nightlab.phases import Label, Phase
from nightlab.study.settings import SCORE
from nightlab.study.study import Study


@dataclass(frozen=True)
class InstancePairs:
    """A program and another, as a rule the start program, on one instance."""

    instance: str
    ours: list[TrialRow]  # the pairs in which both have a score; without one, all trials that have
    theirs: list[TrialRow]
    gains: list[float]  # of each such pair
    gain: float | None
    lost: int  # pairs in which only ours failed
    rescued: int
    relative: bool  # the gains are shares of the start program's score


def merit_of(study: Study, start: Sequence[TrialRow], relative: bool) -> Callable[[TrialRow], float]:
    """What turns a trial's score into the units of gains, given the start program's trials on those instances."""
    groups = by_instance(start if relative else [])
    sizes = dict(zip(groups, sizes_of([[trial.score for trial in some] for some in groups.values()]), strict=True))
    if relative and (fixed := study.frozen.inputs.get("problem.toml: scale")):  # only in ledger format 1
        sizes = dict.fromkeys(sizes, float(fixed))
    return lambda trial: _sign_of(study) * (trial.score or 0.0) / sizes.get(trial.instance, 1.0)


def _sign_of(study: Study) -> int:
    return 1 if study.frozen.objectives[SCORE] == "max" else -1


def by_instance(trials: Iterable[TrialRow]) -> dict[str, list[TrialRow]]:
    """The trials of each instance."""
    groups: dict[str, list[TrialRow]] = defaultdict(list)
    for trial in trials:
        groups[trial.instance].append(trial)
    return dict(groups)


def scored(trials: Iterable[TrialRow]) -> list[TrialRow]:
    """Those that did not fail."""
    return [trial for trial in trials if trial.score is not None]


def dev_pairs(study: Study, id: str, rival: str | None = None) -> list[InstancePairs]:
    """A program against the start program or a `rival`, on the dev instances that it has run on."""
    start, rival = study.dev_trials(study.standing.start), rival or study.standing.start
    beside = study.ledger.trials.all(study=study.name, candidate=rival, label=str(Label.of(Phase.DEV, "beside", id)))
    if beside and (left := 1 - study.dev_gain(rival)) > 0:  # the start's time, as the machine then ran
        start = [replace(trial, score=trial.score and trial.score / left) for trial in beside]
    return _side_by_side(study, study.dev_trials(id), beside or study.dev_trials(rival), start)


def measured_pairs(study: Study, *, sealed: bool = False) -> list[InstancePairs]:
    """The champion against the start program, on the fresh trials that measured its gain."""
    ledger, standing = study.ledger, study.standing
    attempts = ledger.attempts.all(study=study.name, candidate=standing.champion, objective=None)
    if not (crowning := next((a.number for a in attempts if a.outcome and a.outcome["measurement"]), None)):
        return []

    def trials(id: str, phase: Phase, attempt: int | None = None) -> list[TrialRow]:
        every = ledger.trials.all(study=study.name, candidate=id)
        return [t for t in every if (t.phase, t.place.attempt, t.place.sealed) == (phase, attempt, sealed)]

    ours, theirs = (trials(id, Phase.MEASURE, 0 if sealed else crowning) for id in (standing.champion, standing.start))
    return _side_by_side(study, ours, theirs, theirs)


def _side_by_side(
    study: Study, ours: list[TrialRow], theirs: list[TrialRow], start: list[TrialRow]
) -> list[InstancePairs]:
    relative = study.state.relative and study.standing.relative
    found, others, merit = [], by_instance(theirs), merit_of(study, start, relative)
    for name, own in sorted(by_instance(ours).items()):
        seeds = {trial.seed: trial for trial in others.get(name, [])}
        pairs = [(trial, seeds[trial.seed]) for trial in own if trial.seed in seeds]
        both = [(a, b) for a, b in pairs if a.score is not None and b.score is not None]
        first, second = [a for a, _ in both] or scored(own), [b for _, b in both] or scored(seeds.values())
        gain = Pair(mean([*map(merit, first)]), mean([*map(merit, second)])).gain if first and second else None
        lost = sum(a.score is None and b.score is not None for a, b in pairs)
        rescued = sum(a.score is not None and b.score is None for a, b in pairs)
        gains = [Pair(merit(a), merit(b)).gain for a, b in both]
        found.append(InstancePairs(name, first, second, gains, gain, lost, rescued, relative))
    return found
