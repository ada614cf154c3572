"""All that a study's claim rests on, from the ledger alone. The same ledger entries always give the same bytes."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from nightlab.decide import Outcome, Terms
from nightlab.ledger.records import SeedRow
from nightlab.phases import Labelled, Phase
from nightlab.problem import Split, builtin_names
from nightlab.problem.editable import Editable
from nightlab.release.repository import RepositoryRecord, record_of
from nightlab.report.claims import Standing, standing_of
from nightlab.study.frozen import FrozenInputs
from nightlab.study.hunt import HuntResult, hunt_results
from nightlab.study.inputs import confirmed_at
from nightlab.study.settings import SCORE
from nightlab.study.steering import SteeringNote, notes_of
from nightlab.study.study import COMPARISON, KIND, Study
from nightlab.study.summary import Claim, champion_of


@dataclass(frozen=True)
class TrialRecord(Labelled):
    """A trial, without what the solver printed."""

    candidate: str
    label: str
    instance: str
    seed: int
    status: str
    score: float | None
    objective: float | None
    seconds: float
    solution: str | None  # SHA-256, as the solver handed it in
    machine: str | None = None  # the kind of a cluster's node
    created: float = 0.0


class AttemptRecord(BaseModel, from_attributes=True):
    """One attempt at confirmation: its plan, and how it ended."""

    number: int
    candidate: str
    incumbent: str
    objective: str | None
    baseline: str | None
    terms: Terms
    outcome: Outcome | None


class Evidence(BaseModel):
    """What a study's claim rests on, as a bundle's evidence.json holds it."""

    format: Literal[1] = 1
    study: str
    problem: str
    standing: Standing
    frozen: FrozenInputs
    sandbox: str
    time_limit: float
    workers: int
    proposers: list[str]
    candidates: int
    start: str
    solver: str  # the champion, or else the leader
    claim: Claim | None
    attempts: list[AttemptRecord]  # all of them, since they share one error budget
    dev_seeds: list[int]
    trials: list[TrialRecord]  # of the champion's tests
    best: list[TrialRecord]  # on each instance, by any candidate
    changed_since: list[str] = []  # what the claim rests on, and is no longer so in `frozen`
    repository: RepositoryRecord | None = None
    hunt: list[HuntResult] = []
    steering: list[SteeringNote] = []  # the user's notes that reached a brief

    @property
    def tests(self) -> list[AttemptRecord]:
        """Those that the solver passed: to become champion, or against a baseline."""
        passed = [test for test in self.attempts if test.outcome and test.outcome.measurement]
        return [test for test in passed if test.candidate == self.solver and (test.baseline or not test.objective)]

    @property
    def crowning(self) -> AttemptRecord | None:
        """The attempt that made the solver champion."""
        return next((test for test in self.tests if not test.baseline), None)

    @property
    def ahead(self) -> list[TrialRecord]:
        """The best solutions that are better than the problem's own reference values, if only by rounding."""
        frozen = self.frozen
        sign = 1 if frozen.objectives[SCORE] == "max" else -1
        known = ((run, frozen.references.get(digest_of(frozen, run))) for run in self.best)
        return [run for run, value in known if value is not None and sign * ((run.objective or 0) - value) > 0]

    @property
    def finders(self) -> list[str]:
        """The programs besides the solver and the start that found a solution ahead of its reference, or in a chain."""
        found = {run.candidate for run in self.ahead} | {link.program for one in self.hunt for link in one.chain}
        return sorted(found - {self.solver, self.start})

    def trials_of(self, test: AttemptRecord) -> list[TrialRecord]:
        """The trials as they stood when that test was run, before any were set aside to be measured again."""
        began = min((run.created for run in self.trials if run.place.attempt == test.number), default=0.0)
        ends = [run.place.set_aside_at for run in self.trials]
        end = min((moment for moment in ends if moment and moment > began), default=None)
        then = (run for run in self.trials if run.place.attempt == test.number or run.place.set_aside_at == end)
        return [replace(run, label=str(run.place.original)) for run in then]

    def as_bytes(self) -> bytes:
        """The file that is approved."""
        return self.model_dump_json(indent=1).encode() + b"\n"

    def says_the_same_as(self, file: bytes) -> bool:
        """Whether an approved file has this evidence. One from an earlier release states less of its claim."""
        then, now = Evidence.model_validate_json(file), Evidence.model_validate_json(self.as_bytes())
        if then.claim and now.claim:
            now.claim = Claim.model_validate(now.claim.model_dump(include=then.claim.model_fields_set))
        return then == now


def measured(trials: list[TrialRecord]) -> list[TrialRecord]:
    """Those whose solutions a gain was measured on."""
    return [trial for trial in trials if trial.phase == Phase.MEASURE and trial.score is not None]


def split_of(frozen: FrozenInputs, run: TrialRecord) -> Split:
    """The split of a trial's instance."""
    if run.place.sealed:
        return "sealed"
    return "dev" if run.place.original.phase == Phase.DEV or not frozen.confirm else "confirm"


def digest_of(frozen: FrozenInputs, run: TrialRecord) -> str:
    """The SHA-256 of a trial's instance."""
    return frozen.inputs[f"the {split_of(frozen, run)} instance {run.instance}"]


def gather(study: Study) -> Evidence:
    """The study's evidence as it stands."""
    ledger, frozen, settings, name = study.ledger, study.frozen, study.settings, study.name
    rows, champion = ledger.attempts.all(study=name), champion_of(study)
    later = frozen.changes_since(confirmed_at(study)) if champion else []
    evidence = Evidence(
        study=name,
        problem=study.problem_name,
        standing=standing_of(passed=bool(champion), self_reported=frozen.self_reported, sandbox=settings.sandbox),
        frozen=frozen.model_copy(update={"environment": later[0].environment}) if later else frozen,
        changed_since=[what for change in later for what in change.what],
        **settings.model_dump(include={"sandbox", "time_limit", "workers"}),
        proposers=settings.routing.proposers,
        candidates=study.count,
        start=study.standing.start,
        solver=champion.id if champion else study.standing.leader,
        claim=champion.claim.model_copy(update={"lab_uses": _uses(study, rows[-1].created)}) if champion else None,
        attempts=[AttemptRecord.model_validate(row) for row in rows],
        dev_seeds=[row.seed for row in ledger.table("seeds", SeedRow).all(study=name, label=Phase.DEV)],
        trials=[],
        best=best_runs(study),
        hunt=hunt_results(ledger, name),
        steering=[note for note in notes_of(ledger, name) if note.first_shown],
    )
    evidence.repository = record_of(study, evidence.solver)
    if evidence.repository:  # its runs have no solutions, and the names of its files and packages are the user's own
        evidence.best = []
        evidence.frozen = evidence.frozen.model_copy(update={"editable": Editable(tree=frozen.editable.tree)})
    if evidence.hunt and evidence.standing == "leader only":
        evidence.standing = "verified"
    numbers = {test.number for test in evidence.tests}
    for id in (
        () if evidence.hunt else sorted({evidence.start, evidence.solver, *(test.incumbent for test in evidence.tests)})
    ):
        for trial in ledger.table("trials", TrialRecord).all(study=name, candidate=id):
            place = trial.place
            if not place.sealed and (place.original.phase in (Phase.DEV, Phase.SCALE) or place.attempt in numbers):
                evidence.trials.append(trial)
    return evidence


def best_runs(study: Study) -> list[TrialRecord]:
    """The best trial on each dev and confirm instance, by any candidate."""
    sign = 1 if study.frozen.objectives[SCORE] == "max" else -1
    solved = study.ledger.table("solved_trials", TrialRecord).all(study=study.name)
    if hunt := hunt_results(study.ledger, study.name):
        ends = {(one.instance, link.program, link.seed) for one in hunt for link in one.chain[-1:]}
        solved = [run for run in solved if (run.instance, run.candidate, run.seed) in ends]
    elif study.settings.problem not in builtin_names():  # whose scores an upgrade leaves as they were
        changes = study.frozen.changes
        edits = [change.noticed for change in changes if change.files or change.inputs != study.frozen.inputs]
        solved = [run for run in solved if run.created > max(edits, default=0.0)]
    best: dict[tuple[bool, str], TrialRecord] = {}
    for run in sorted(solved, key=lambda run: -sign * (run.score or 0)):
        if (split := split_of(study.frozen, run)) != "sealed":
            best.setdefault((split != "dev", run.instance), run)
    return [best[key] for key in sorted(best)]


def _uses(study: Study, until: float) -> int:
    """Later attempts cannot have shaped this result, and must not void its approval."""
    ledger, instances = study.ledger, set((study.frozen.confirm or study.frozen.dev).values())
    return sum(
        ledger.attempts.value(f"count(*) FILTER (WHERE created <= {until + 1e-3:f})", study=other.name)
        for other in (*ledger.studies.all(kind=KIND), *ledger.studies.all(kind=COMPARISON))
        if instances & set((other.frozen["confirm"] or other.frozen["dev"]).values())
    )
