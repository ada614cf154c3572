"""What a hypothesis study has come to. `--json` prints exactly this; docs/evidence.schema.json is its schema."""

import math
from typing import Literal

from pydantic import BaseModel, computed_field

from nightlab.kinds.hypothesis.gates import EndGate
from nightlab.kinds.hypothesis.judging import Judgement
from nightlab.kinds.hypothesis.measures import Figures, mean, shown
from nightlab.kinds.hypothesis.predicates import SELF_REPORTED
from nightlab.kinds.hypothesis.records import KIND, Entry
from nightlab.kinds.hypothesis.study import HypothesisStudy
from nightlab.kinds.hypothesis.terms import HypothesisTerms
from nightlab.kinds.hypothesis.tree import Tree, TriedDesign
from nightlab.ledger import Ledger
from nightlab.phases import Phase
from nightlab.study.session import status_of
from nightlab.study.settings import Settings
from nightlab.study.steering import SteeringNote, notes_of

CONVERGED = "converged"
Verdict = Literal["DISCOVERY_CONFIRMED", "DISCOVERY_REFUTED"]


class GateResult(BaseModel):
    """One program on the test data."""

    id: str
    scores: list[float | None]  # for each declared seed and test instance
    metrics: dict[str, float | None]  # means of the pre-registered ones; None if never reached or not known
    parameters: int | None
    flops: int | None  # for one example

    def in_words(self) -> dict[str, str]:
        """Each metric, and the graph's size and cost."""
        means = {name: "none" if value is None else shown(value) for name, value in self.metrics.items()}
        counts = {"parameters": self.parameters, "flops": self.flops}
        return means | {name: "none" if value is None else f"{value:,}" for name, value in counts.items()}


class HypothesisEvidence(BaseModel):
    """A hypothesis study's terms, search, gates and verdict."""

    schema_version: Literal[1] = 1
    study: str
    kind: Literal["hypothesis"] = "hypothesis"
    status: str
    message: str
    verdict: Verdict | None = None  # there is none until the study has finished
    reasons: list[str] = []
    file: str
    terms: HypothesisTerms | None
    lock: str | None  # SHA-256 of the terms, as JSON with sorted keys
    proposers: list[str]
    sandbox: str
    environment: dict[str, str] = {}
    ending: str | None  # of the search: "converged", or the budget that was spent
    experiments: list[TriedDesign] = []
    finalist: GateResult | None = None
    baseline: GateResult | None = None
    baseline_settings: int  # that the tuner had for it
    gates: list[EndGate] = []
    judge: Judgement | None = None
    test_uses: int = 0  # studies of this lab that have opened this test data
    steering: list[SteeringNote] = []  # the user's notes to the proposers
    trials: int
    model_calls: int
    units: float
    seconds: float
    folder: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tested(self) -> str | None:
        """The statement that the verdict is about, built from the terms."""
        return self.terms.tested if self.terms else None

    def numbers(self) -> list[str]:
        """The finalist's figures beside the baseline's."""
        if not self.finalist or not self.baseline or not self.terms:
            return []
        ours, theirs = self.finalist.in_words(), self.baseline.in_words()
        secondary = self.terms.secondary
        return [f"{_label(n, secondary.get(n))}: {ours[n]} against the baseline's {theirs[n]}" for n in ours]


def _label(name: str, measure: str | None) -> str:
    """A name in the file may promise something else than is measured, such as a ratio."""
    remarks = [] if measure in (None, name) else [f"as {measure}"]
    if measure in SELF_REPORTED:
        remarks.append("self-reported")
    return f"{name} ({', '.join(remarks)})" if remarks else name


def evidence_of(ledger: Ledger, name: str) -> HypothesisEvidence:
    """As it was stored with the verdict, or else as things stand."""
    row, own, folder = ledger.study(name), Entry(ledger, name).row, str(ledger.study_folder(name))
    if own.evidence:
        return HypothesisEvidence.model_validate_json(ledger.text(own.evidence)).model_copy(update={"folder": folder})
    settings = Settings.model_validate(row.settings)
    return HypothesisEvidence(
        study=name,
        status=status_of(ledger, name),
        message=row.message,
        file=own.path,
        terms=HypothesisTerms.model_validate(own.terms) if own.terms else None,
        lock=own.lock,
        proposers=settings.routing.proposers,
        sandbox=settings.sandbox,
        environment=row.frozen.get("environment", {}),
        ending=own.ending,
        experiments=Tree(HypothesisStudy(ledger, name)).experiments if own.lock else [],
        baseline_settings=own.baseline_settings,
        trials=ledger.trials.value("count(*)", study=name),
        model_calls=ledger.calls.value("count(*)", study=name),
        units=ledger.calls.value("total(units)", study=name),
        steering=notes_of(ledger, name),
        seconds=row.elapsed,
        folder=folder,
    )


def with_gates(study: HypothesisStudy, gates: list[EndGate]) -> HypothesisEvidence:
    """The evidence so far, with the gates and the results on the test data."""
    ledger, row = study.ledger, study.entry.row
    evidence = evidence_of(ledger, study.name)
    if not row.finalist or not row.baseline:
        return evidence
    opened = [other for other in ledger.studies.all(kind=KIND) if Entry(ledger, other.name).row.finalist]
    opened += [other for other in ledger.studies.all() if ledger.attempts.first(study=other.name)]
    uses = sum(bool({*other.frozen["confirm"].values()} & {*study.frozen.confirm.values()}) for other in opened)
    tested = {"finalist": _tested(study, row.finalist), "baseline": _tested(study, row.baseline)}
    return evidence.model_copy(update={**tested, "gates": gates, "test_uses": uses})


def _tested(study: HypothesisStudy, id: str) -> GateResult:
    terms, rows = study.terms, study.ledger.trials.all(study=study.name, candidate=id, label=Phase.GATE)
    runs = Figures.of(rows, terms.sign)
    means = {n: mean(runs, m, terms.threshold) for n, m in ({terms.primary: "score"} | terms.secondary).items() if m}
    return GateResult(
        id=id,
        scores=[row.score for row in sorted(rows, key=lambda row: (terms.seeds.index(row.seed), row.instance))],
        metrics={name: value if math.isfinite(value) else None for name, value in means.items()},
        parameters=int(max(run.metrics["parameters"] for run in runs)) if runs else None,
        flops=int(max(run.metrics["flops"] for run in runs)) if runs else None,
    )


def with_verdict(evidence: HypothesisEvidence, judgement: Judgement) -> HypothesisEvidence:
    """The final evidence: confirmed only if there is a finalist, every gate passed and no judge vetoed."""
    reasons = [f"{gate.name}: {gate.finding}" for gate in evidence.gates if not gate.passed]
    if not evidence.finalist:
        reasons = ["no candidate came through the search, so the test data stayed closed"]
        reasons += [f"{e.id}: {e.reason.partition(chr(10))[0]}" for e in evidence.experiments if e.status == "failed"]
    if judgement.outcome == "vetoed":
        reasons.append(f"the judge vetoed it: {judgement.reason}")
    verdict = "DISCOVERY_REFUTED" if reasons else "DISCOVERY_CONFIRMED"
    if not reasons:
        reasons = [f"all {len(evidence.gates)} gates passed on the test data"]
        if judgement.outcome == "upheld":
            reasons.append("a blind judge found no ground for a veto")
    ending = {"status": "finished", "message": "", "verdict": verdict, "reasons": reasons, "judge": judgement}
    return evidence.model_copy(update=ending)
