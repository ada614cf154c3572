"""One study's entries in the ledger."""

import collections
import contextlib
import functools
import hashlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from nightlab.decide import Outcome, Standing
from nightlab.decide.pairs import mean
from nightlab.errors import InputError
from nightlab.failures import FailureKind
from nightlab.ledger import CandidateRow, Ledger, TrialRow
from nightlab.phases import Label, Phase
from nightlab.problem import Problem, Program, open_problem
from nightlab.proposers.contract import Proposal, is_outside
from nightlab.study.inputs import Frozen
from nightlab.study.session import Session, holding
from nightlab.study.settings import Settings

KIND = "improve"
COMPARISON = "comparison"  # a study of one treatment, which can be read and released as any other
DEV = "dev"
CHAMPION, FRONT, LINEAGE = "champion", "front", "lineage.git"  # in a study's folder
TRIM = "trim"  # the move that takes an earlier step back
TIDY = "tidy"  # the move of a clean-up, which need not be better than the leader
ITSELF = "nightlab"  # the proposer of what the lab puts together from other candidates


@dataclass(frozen=True)
class State:
    """What a study has come to so far."""

    standing: Standing
    front: dict[str, list[float]] = field(default_factory=dict)  # candidate -> its dev gain in each objective
    relative: bool = True  # dev gains are shares of the start program's score, and not in the score's units
    unit: float = 1.0  # what a gain in merit is multiplied by before it is recorded
    varied: bool = False  # a test has found that scores depend on the seed, where dev had not shown it
    timed: bool = False  # the score is the time that a run takes
    plan: str = ""  # how it will spend its budget, in a line


_STATE = TypeAdapter(State)


@dataclass(frozen=True)
class Progress:
    """A glimpse of a running study, for a live view."""

    study: str
    line: str | None  # something that has just happened
    activity: str
    candidates: int
    most_candidates: int | None
    trials: int
    model_calls: int
    units: float
    budget: float | None
    seconds_left: float
    leader: tuple[str, float] | None  # with its dev gain
    champion: tuple[str, float] | None  # with its measured gain
    relative: tuple[bool, bool] = (True, True)  # whether each of those is a share of the start program's score
    hunt: bool = False  # no program has a gain


Watcher = Callable[[Progress], None]
CONFIRMING = "confirming"  # how the activity begins while a leader is tested


class Study(Session):
    """A study of programs: its settings, what it froze, and its candidates and trials."""

    kind = KIND

    def __init__(self, ledger: Ledger, name: str, watcher: Watcher | None = None) -> None:
        row = ledger.study(name)
        if self.kind != row.kind and (self.kind, row.kind) != (KIND, COMPARISON):
            raise InputError(f"{name} is not a study that improves a program: its kind is {row.kind}.")
        super().__init__(ledger, name)
        self.problem_name = row.problem
        self.folder = ledger.study_folder(name)
        self.settings = Settings.model_validate(row.settings)
        self.frozen = Frozen.model_validate(row.frozen)
        self.state = _STATE.validate_python(row.state)
        self.program = functools.lru_cache(256)(lambda id: Program.stored(ledger, id, self.frozen.editable))
        self.deadline = (self.settings.hours or math.inf) * 3600
        self._watcher = watcher
        self._activity = ""
        self.trial_count: int = ledger.trials.value("count(*)", study=name)

    @property
    def standing(self) -> Standing:
        return self.state.standing

    @property
    def count(self) -> int:
        """How many proposals there have been."""
        return int(self.ledger.candidates.value("max(number)", study=self.name) or 0)

    @property
    def candidates_left(self) -> int | None:
        """None where their number is not limited. The lab's own do not count."""
        most = self.settings.candidates
        return None if most is None else most - self.count + self._own_count

    @functools.cached_property
    def _own_count(self) -> int:
        return int(self.ledger.candidates.value("count(*)", study=self.name, proposer=ITSELF))

    @property
    def outside(self) -> bool:
        """Whether an outside agent proposes."""
        return is_outside(self.settings.routing.proposers)

    def problem_at(self, folder: Path | str) -> Problem:
        """How this kind of study reads a problem's folder. `study.inputs` knows which folder that is."""
        settings = self.settings
        return open_problem(folder, metric=settings.metric, direction=settings.direction, sandbox=settings.sandbox)

    def mark_self_reported(self) -> None:
        """A trial has shown that a candidate could make its score up. That holds for all of the study's evidence."""
        if not self.frozen.self_reported:
            self.frozen = self.frozen.model_copy(update={"self_reported": True})
            self.ledger.studies.update({"frozen": self.frozen.model_dump()}, name=self.name)

    def save(self, state: State) -> None:
        """Record who leads and who is champion."""
        self.state = state
        self.ledger.studies.update({"state": asdict(state)}, name=self.name)

    def candidate(self, id: str) -> CandidateRow | None:
        """The proposal under which this program was last raced; None for the start program."""
        rows = [] if id == self.standing.start else self.ledger.candidates.all(study=self.name, id=id)
        return max(rows, key=lambda row: (row.trials > 0, row.status != "duplicate", row.number), default=None)

    def steps_to(self, id: str) -> list[CandidateRow]:
        """The candidates that lead from the start to this one, oldest first, less those that were taken back."""
        rows: list[CandidateRow] = []
        while (row := self.candidate(id)) and row not in rows:
            rows.insert(0, row)
            id = row.parent or self.standing.start
        undone = {row.idea.rpartition("#")[2] for row in rows if row.move == TRIM}
        return [row for row in rows if row.move != TRIM and str(row.number) not in undone]

    def retold(self, row: CandidateRow) -> bool:
        """Whether an earlier proposal of the same program has been raced."""
        return any(r.trials and r.number < row.number for r in self.ledger.candidates.all(study=self.name, id=row.id))

    def dev_gain(self, id: str) -> float:
        """A program's gain over the start program."""
        row = self.candidate(id)
        return (row and row.gain) or 0.0

    def dev_mean(self, id: str) -> float | None:
        """The mean over the instances of its mean score, leaving failures out."""
        scores = collections.defaultdict(list)
        for trial in self.dev_trials(id):
            if trial.score is not None:
                scores[trial.instance].append(trial.score)
        return mean([mean(some) for some in scores.values()]) if scores else None

    def twin(self, program: Program) -> str | None:
        """The id of the program, already in this study, that this one only repeats."""
        if self.settings.hunt:  # it is handed another solution and another seed, so no run repeats one
            return None
        if program.fingerprint == self.program(self.standing.start).fingerprint:
            return self.standing.start
        find = functools.partial(self.ledger.candidates.first, study=self.name)
        row = find(fingerprint=program.fingerprint) or find(untuned=program.fingerprint)
        return row.id if row else None

    def admit(self, proposal: Proposal) -> CandidateRow:
        """Record a proposal: as waiting for its race, or else as invalid or a duplicate."""
        program, parent, call = proposal.program, proposal.parent or self.standing.leader, proposal.call
        fault = program.fault(self.program(parent)) if program else proposal.fault
        with self.ledger.transaction():
            self._own_count += proposal.proposer == ITSELF
            number = self.count + 1
            stand_in = hashlib.sha256(f"{self.name}/{number}".encode()).hexdigest()[:10]
            row = CandidateRow(
                self.name, number, stand_in, parent, proposal.proposer, proposal.move, proposal.idea, call=call
            )
            if fault or not program:
                row = replace(row, status="invalid", reason=fault or "")
            else:
                self.ledger.put_program(program.id, program.files)
                row = replace(row, id=program.id, fingerprint=program.fingerprint)
                twin = self.twin(program)
                earlier = self.candidate(twin) if twin else None
                undecided = earlier and (earlier.close or earlier.failure == FailureKind.HOPELESS)
                if twin and earlier and undecided and not self._is_waiting(twin):
                    row = replace(row, id=twin, fingerprint=earlier.fingerprint)  # it gets more trials
                elif twin:
                    same = "the start program" if twin == self.standing.start else twin
                    row = replace(row, status="duplicate", reason=f"the same as {same}")
            if call is not None:
                self.ledger.calls.update({"used": True}, study=self.name, number=call)
            self.ledger.candidates.add(row)
        if row.status != "pending":
            self.announce(row)
        return row

    def _is_waiting(self, id: str) -> bool:
        return bool(self.ledger.candidates.first(study=self.name, id=id, status="pending"))

    def revise(self, row: CandidateRow, **changes: object) -> CandidateRow:
        self.ledger.candidates.update(changes, study=self.name, number=row.number)
        return replace(row, **changes)  # type: ignore[arg-type]

    def measure_again(self, why: str) -> None:
        """Something that scores depend on has changed: no trial so far is compared with a later one.

        They stay on record, under `Label.set_aside`. An unfinished attempt at confirmation ends without a verdict.
        """
        ledger, now = self.ledger, time.time()
        with ledger.transaction():
            for text in ledger.trials.distinct("label", study=self.name):
                label = Label.parse(text)
                if label.phase in (Phase.DEV, Phase.SCALE, Phase.GATE, Phase.STAGE, Phase.TOOL) and not label.sealed:
                    ledger.trials.update({"label": str(label.set_aside(now))}, study=self.name, label=text)
            ledger.races.update({"stale": True}, study=self.name)
            if begun := ledger.attempts.first(study=self.name, outcome=None):
                outcome = asdict(Outcome("out_of_time", 0, 0, 0.0))
                ledger.attempts.update({"outcome": outcome}, study=self.name, number=begun.number)
                self.save(replace(self.state, standing=replace(self.standing, attempts=begun.number)))
        self.say(activity=f"measuring again: {why}")

    def dev_trials(self, candidate: str) -> list[TrialRow]:
        return self.ledger.trials.all(study=self.name, candidate=candidate, label=DEV)

    def add_trial(self, trial: TrialRow) -> None:
        with self.ledger.transaction():
            self.ledger.trials.add(trial)
            self.save_time()
        self.trial_count += 1
        if self.trial_count % 2 == 0 and trial.seconds > 0.1:
            self.say()

    def announce(self, row: CandidateRow) -> None:
        reason = row.reason.partition("\n")[0]
        self.say(f"#{row.number} {row.id} {row.status}: {reason}" + (f" | {row.idea}" if row.idea else ""))

    def say(self, line: str | None = None, *, activity: str | None = None) -> None:
        self._activity = activity or self._activity
        if not self._watcher:
            return
        standing = self.standing
        leader = self.candidate(standing.leader)
        self._watcher(
            Progress(
                self.name,
                line,
                self._activity,
                self.count,
                self.settings.candidates,
                self.trial_count,
                *self.ledger.spent(self.name),
                self.settings.budget,
                self.seconds_left(),
                (leader.id, leader.gain or 0.0) if leader else None,
                (standing.champion, standing.gain) if standing.champion != standing.start else None,
                (self.state.relative, standing.relative),
                bool(self.settings.hunt),
            )
        )


@contextlib.contextmanager
def locked(ledger: Ledger, name: str, watcher: Watcher | None, *, wait: bool) -> Iterator[Study]:
    """The study, for as long as this process holds its lock."""
    with holding(ledger, name, wait=wait):
        yield Study(ledger, name, watcher)
