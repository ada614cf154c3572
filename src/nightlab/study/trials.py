"""A study's trials: taken from the ledger if they have been run, and else run and recorded."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nightlab.decide import Rules
from nightlab.decide.pairs import mean
from nightlab.errors import NightlabError
from nightlab.execute import Result, Trial, TrialRunner
from nightlab.ledger import TrialRow
from nightlab.phases import Label, Phase
from nightlab.problem import Instance, Problem
from nightlab.problem.evaluator import Control, StopLine
from nightlab.sandbox import decode, encode
from nightlab.study.controls import control_label, control_runs
from nightlab.study.inputs import dev_instances
from nightlab.study.matching import again
from nightlab.study.settings import SCORE
from nightlab.study.study import DEV, Study

Key = tuple[str, str, str, int]  # label, candidate, the instance's name, seed


class Wanted(NamedTuple):
    """A trial, by the names under which the ledger keeps it."""

    label: str
    candidate: str
    instance: Instance
    seed: int
    machine: str | None = None  # the kind to run it on, if a cluster has it
    deadline: float | None = None  # seconds after which a timed run has lost
    line: StopLine | None = None

    @property
    def key(self) -> Key:
        """Equal for the same trial."""
        return self.label, self.candidate, self.instance.name, self.seed


class TrialsSpent(NightlabError):
    """A trial was wanted beyond --trials. The plan keeps clear of this; it is the last guard."""


@contextlib.contextmanager
def open_trials(study: Study, problem: Problem) -> Iterator["Trials"]:
    """Open the study's sandboxes, from which the lab and every instance are hidden."""
    settings, ledger = study.settings, study.ledger
    instances: list[Path] = [instance.path for split in problem.splits.values() for instance in split]
    hidden = [ledger.folder, *problem.origins, *instances]
    workers = settings.asked_workers if settings.cluster else settings.workers
    with TrialRunner(
        problem, settings.time_limit, settings.sandbox, workers, hidden, cluster=settings.cluster
    ) as runner:
        if (settings.cluster or problem.config.gpu) and study.on_the_clock:  # as many as there are slots or GPUs
            ledger.studies.update(
                {"settings": ledger.study(study.name).settings | {"workers": runner.workers}}, name=study.name
            )
        yield Trials(study, problem, runner)


class Trials:
    """Runs each trial once, and knows what trials cost and how many the study's limits leave."""

    def __init__(self, study: Study, problem: Problem, runner: TrialRunner) -> None:
        self.study, self.problem, self.runner = study, problem, runner
        self.dev_instances = dev_instances(problem, study.settings.probe)
        self.confirm = problem.splits["confirm"] or self.dev_instances
        self.machines = set(study.ledger.trials.distinct("machine", study=study.name)) - {None}  # their kinds
        self.rules = functools.cache(self._rules)
        self.best_so_far: Callable[[str], bytes | None] = lambda _: None  # what a hunt hands on, by instance
        self._dev_seeds: list[int] = []
        self._overhead = 0.02  # seconds for which a trial keeps a worker busy beyond its own
        self._seconds: dict[str, dict[str, float]] = {}  # of a program's latest trial on each instance
        self._best: dict[tuple[bool, str], float | None] = {}  # by whether it is dev, and the instance; signed
        self._running: dict[Key, list[TrialRow]] = {}  # each list gets its trial's row

    def at(self, candidate: str, cell: int, like: str | None = None) -> Wanted:
        """A dev trial. On a cluster it goes to the kind of machine on which the program `like` ran that cell."""
        study = self.study
        if cell >= len(self._dev_seeds):
            count = max(2 * cell, self.rules(SCORE).dev_cells)
            self._dev_seeds = study.ledger.seeds(study.name, DEV, count, study.settings.seed, fresh=False)
        wanted = Wanted(DEV, candidate, self.dev_instances[cell % len(self.dev_instances)], self._dev_seeds[cell])
        others = self.with_repeats(like) if like and study.settings.cluster else []
        machines = [row.machine for row in others if (row.instance, row.seed) == wanted.key[2:]]
        return wanted._replace(machine=machines[-1]) if machines else wanted

    def fresh_seeds(self, label: str, count: int) -> list[int]:
        """Seeds that the lab has never used, drawn the first time that a label asks for them."""
        return self.study.ledger.seeds(self.study.name, label, count, self.study.settings.seed, fresh=True)

    def with_repeats(self, candidate: str) -> list[TrialRow]:
        """Its dev trials, then those that were run again on another kind of machine."""
        study, labels = self.study, itertools.chain([DEV], map(again, itertools.count(1)))
        found = (study.ledger.trials.all(study=study.name, candidate=candidate, label=label) for label in labels)
        return [row for rows in itertools.takewhile(bool, found) for row in rows]

    def run(self, wanted: Sequence[Wanted], *, paired: bool = False) -> list[TrialRow]:
        """The trials' rows. With `paired`, those with the same instance and seed run on one node."""
        idle = not self._running
        rows = self.start(wanted, paired=paired)
        began, started = time.monotonic(), [*self._running.values()] if idle else []
        for row in rows:
            while not row:
                self.runner.wait()
        if started:
            wave = (time.monotonic() - began) / math.ceil(len(started) / self.workers)
            self._overhead += (max(wave - max(row.seconds for (row,) in started), 0) - self._overhead) / 2
        return [row for (row,) in rows]

    def start(self, wanted: Sequence[Wanted], *, paired: bool = False) -> list[list[TrialRow]]:
        """For each trial, a list that has its row or will get it while `run` waits for any trial."""
        study = self.study
        rows = {one.key: self._running[one.key] for one in wanted if one.key in self._running}
        for label, candidate in {one.key[:2] for one in wanted}:
            for row in study.ledger.trials.all(study=study.name, candidate=candidate, label=label):
                rows[label, candidate, row.instance, row.seed] = [row]
        open_cells = {one.key[2:] for one in wanted if one.key not in rows}
        for key in (one.key for one in wanted if paired and one.key[2:] in open_cells):
            if rows.get(key) and (study.settings.cluster or rows[key][0].node):
                self.set_aside(*rows.pop(key))  # its node may be gone, so the pair runs again whole
        missing = [*{one.key: one for one in wanted if one.key not in rows}.values()]
        if len(missing) > self.left_by_count():
            raise TrialsSpent(f"Study {study.name} has had its {study.settings.trials} trials.")
        for one in missing:
            rows[one.key] = self._running[one.key] = []

        def ended(place: int, result: Result) -> None:
            one = missing[place]
            solution = self._kept(one.label, one.instance.name, result)
            row = self.record(one.candidate, one.label, one.instance.name, one.seed, result, solution)
            self._running.pop(one.key).append(row)

        trials = [
            Trial(study.program(w.candidate), w.instance.path, w.seed, w.machine, w.deadline, w.label == DEV, w.line)
            for w in missing
        ]
        trials = [replace(t, best=self.best_so_far(w.instance.name)) for t, w in zip(trials, missing, strict=True)]
        if trials:
            self.runner.start(trials, ended, paired=paired)
        return [rows[one.key] for one in wanted]

    def is_running(self, candidate: str) -> bool:
        """Whether any of its trials has been started and has not ended."""
        return any(key[1] == candidate for key in self._running)

    def record(
        self, candidate: str, label: str, instance: str, seed: int, result: Result, solution: str | None = None
    ) -> TrialRow:
        """Write a finished trial down."""
        study, run, found = self.study, result.run, result.assessment
        structure, curve = self.problem.evaluator.details(run)
        row = TrialRow(
            study=study.name,
            candidate=candidate,
            label=label,
            instance=instance,
            seed=seed,
            status=found.status,
            score=found.score,
            objective=found.in_own_units,
            reason=found.reason,
            notes=found.notes,
            metrics=dict(found.metrics),
            seconds=run.seconds,
            output=run.output,
            profile=run.profile,
            solution=solution,
            node=result.site.node,
            machine=result.site.machine,
            failure=found.failure,
            architecture=study.ledger.put_text(structure) if structure else None,
            curve=curve | dict(found.series) or None,
        )
        if found.self_reported:
            study.mark_self_reported()
        study.add_trial(row)
        self.machines |= {row.machine} - {None}
        if candidate in self._seconds and row.score is not None and row.phase != Phase.STAGE:
            self._seconds[candidate][instance] = row.seconds
        return row

    def control(self, candidate: str, label: str = DEV, instances: Sequence[Instance] = ()) -> Control | None:
        """The evaluator's control of its best trial with this label, if the evaluator has any."""
        study, evaluator = self.study, self.problem.evaluator
        kept = [t for t in study.ledger.trials.all(study=study.name, candidate=candidate, label=label) if t.solution]
        if not evaluator.has_controls or not kept:
            return None
        if not control_runs(study, candidate, label):
            study.say(activity=f"running the controls of {candidate}")
            best = max(kept, key=lambda t: self.rules(SCORE).sign * (t.score or 0))
            path = next(instance.path for instance in instances or self.dev_instances if instance.name == best.instance)
            solution = decode(study.ledger.content(best.solution or ""), trusted=True)
            results = self.runner.controls(Trial(study.program(candidate), path, best.seed), solution)
            with study.ledger.transaction():
                for kind, seed, result in results:
                    self.record(candidate, control_label(kind, label), best.instance, seed, result)
        return evaluator.control_from(control_runs(study, candidate, label))

    @property
    def workers(self) -> int:
        """How many trials can run at once, just now."""
        return self.runner.workers

    @property
    def sweeps_at_once(self) -> int:
        """So many keep the workers busy."""
        return math.ceil(self.workers / (2 * len(self.confirm)))

    @property
    def filled_by_sweeps(self) -> float:
        """The share of the workers' time that a test uses."""
        trials = 2 * len(self.confirm) * self.sweeps_at_once
        return trials / (math.ceil(trials / self.workers) * self.workers)

    @property
    def pace(self) -> float:
        """Seconds a trial, of the programs that a test would pair: a loser that hung says nothing about them."""
        standing = self.study.standing
        seconds = [mean(self._seconds_of(id).values() or [0.0]) for id in (standing.leader, standing.champion)]
        return (mean(seconds) if self.workers == 1 else max(seconds)) + self._overhead + 1e-3

    def latest_seconds(self, program: str, instance: Instance) -> float | None:
        """What its last trial on an instance took."""
        return self._seconds_of(program).get(instance.name)

    def within(self, seconds: float) -> float:
        """How many trials end in so many seconds."""
        return math.floor(seconds / self.pace + 0.1) * self.workers if math.isfinite(seconds) else math.inf

    def seconds_for(self, trials: float) -> float:
        """How long so many take."""
        return math.ceil(trials / self.workers) * self.pace

    def left_by_count(self) -> float:
        """How many more --trials allows."""
        study = self.study
        most = study.settings.trials if study.on_the_clock else None
        return math.inf if most is None else most - study.trial_count - len(self._running)

    def left_by_time(self) -> float:
        """How many more --hours allows."""
        return self.within(self.study.seconds_left()) - len(self._running)

    def left(self) -> float:
        """How many more the study's limits allow."""
        return min(self.left_by_count(), self.left_by_time())

    def fits(self, trials: int) -> bool:
        """Whether so many can run now. The hours may be overrun by less than one trial."""
        return trials <= min(self.left_by_count(), self.within(self.study.seconds_left() + 0.8 * self.pace))

    def _rules(self, objective: str) -> Rules:
        frozen, config = self.study.frozen, self.problem.config
        rules = Rules(frozen.objectives[objective], len(self.dev_instances), frozen.min_gain)
        if objective != SCORE:
            return replace(rules, dev_trials=config.dev_trials)
        own = config.model_dump(include={"resolution", "scale", "worst", "dev_trials"})
        return replace(rules, **own, timed=config.objective == "time")

    def _seconds_of(self, program: str) -> dict[str, float]:
        if program not in self._seconds:
            rows = self.study.dev_trials(program)
            self._seconds[program] = {row.instance: row.seconds for row in rows if row.score is not None}
        return self._seconds[program]

    def set_aside(self, row: TrialRow) -> None:
        """The trial stays on record, and runs again when it is next wanted."""
        label = str(row.place.set_aside(row.created))
        which = {name: getattr(row, name) for name in ("study", "candidate", "label", "instance", "seed")}
        self.study.ledger.trials.update({"label": label}, **which)

    def _kept(self, label: str, instance: str, result: Result) -> str | None:
        """Store a solution that a reported gain rests on or that is the best on its instance, or for a control."""
        study, score, place = self.study, result.assessment.score, Label.parse(label)
        if score is None or place.phase == Phase.TOOL or (place.phase == Phase.DEV and place.parts):
            return None
        sign, key = self.rules(SCORE).sign, (label == DEV, instance)
        if key not in self._best:
            scores = f"max({sign} * score) FILTER (WHERE solution IS NOT NULL AND (label = '{DEV}') = {key[0]:d})"
            self._best[key] = study.ledger.trials.value(scores, study=study.name, instance=instance)
        for_control = self.problem.evaluator.has_controls and not place.parts
        if (best := self._best[key]) is None or sign * score > best:
            self._best[key] = sign * score
        elif place.phase != Phase.MEASURE and not for_control:
            return None
        return study.ledger.put_bytes(encode(result.run.solution))
