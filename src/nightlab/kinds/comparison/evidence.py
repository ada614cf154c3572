"""What a comparison has come to. `--json` prints exactly this."""

from typing import Literal

from pydantic import BaseModel, computed_field

from nightlab.decide.effect import EffectFinding, EffectVerdict, Ground
from nightlab.kinds.comparison.study import ComparisonStudy
from nightlab.kinds.comparison.terms import ComparisonTerms
from nightlab.kinds.hypothesis.records import Entry
from nightlab.ledger import Ledger
from nightlab.study.inputs import input_changes
from nightlab.study.session import status_of
from nightlab.study.study import COMPARISON


class PlannedPairs(BaseModel):
    """The test, as it was planned from the pilot and the budget."""

    pilot: int
    pairs: int
    needed: int | None  # for the right verdict nine times in ten; None if the pilot was too short to say
    noise: float | None  # the deviation of one pair's gain, in the units of `gain`


class ArmResult(BaseModel):
    """The control or the treatment in the test."""

    mean: float | None  # over the pairs in which both have a score
    runs: int
    failures: int


class ComparisonEvidence(BaseModel):
    """A comparison's terms, plan, result and verdict."""

    schema_version: Literal[1] = 1
    study: str
    kind: Literal["comparison"] = "comparison"
    status: str
    message: str
    verdict: EffectVerdict | None = None  # there is none until the study has finished
    ground: Ground | None = None
    gain: float | None = None  # the treatment's over the control; above 0 is better, whatever the direction
    interval: tuple[float, float] | None = None  # 95%
    relative: bool | None = None  # those are shares of the control's score, and not in the score's units
    pairs: int = 0  # in which both have a score
    control: ArmResult | None = None
    treatment: ArmResult | None = None
    fault: str = ""  # the evaluator's objection to the treatment, or else its first failure
    steady: bool = False  # no score depended on its seed
    plan: PlannedPairs | None = None
    file: str
    terms: ComparisonTerms | None
    lock: str | None  # SHA-256 of the terms, as JSON with sorted keys
    unseen: bool  # a model wrote the treatment, and consent was given before it could be read
    earlier_tests: list[str]  # the lab's studies that compared the same two programs before
    repository: bool
    sandbox: str
    self_reported: bool
    environment: dict[str, str]
    input_changes: list[str]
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


class ComparisonTold(BaseModel):
    """What `nightlab tell` gives for a treatment. An agent learns no score from the test."""

    study: str
    status: str
    message: str  # what the study is waiting for
    verdict: EffectVerdict | None
    tested: str


def evidence_of(ledger: Ledger, name: str) -> ComparisonEvidence:
    """As it was stored with the verdict, or else as things stand."""
    study = ComparisonStudy(ledger, name)
    row, own, terms = ledger.study(name), study.entry.row, study.terms
    if own.evidence:
        stored = ComparisonEvidence.model_validate_json(ledger.text(own.evidence))
        return stored.model_copy(update={"folder": str(study.folder)})
    calls, units = ledger.spent(name)
    return ComparisonEvidence(
        study=name,
        status=status_of(ledger, name),
        message=row.message,
        plan=own.options.get("plan"),
        file=own.path,
        terms=terms,
        lock=own.lock,
        unseen=own.options.get("unseen", False),
        earlier_tests=_earlier_tests(ledger, terms, row.created) if terms else [],
        repository=bool(study.frozen.editable.tree),
        sandbox=study.settings.sandbox,
        self_reported=study.frozen.self_reported,
        environment=study.frozen.environment,
        input_changes=input_changes(study),
        trials=study.trial_count,
        model_calls=calls,
        units=units,
        seconds=row.elapsed,
        folder=str(study.folder),
    )


def _earlier_tests(ledger: Ledger, terms: ComparisonTerms, before: float) -> list[str]:
    same = terms.model_dump(include={"problem_sha256", "control_id", "treatment_id"}).items()
    others = (Entry(ledger, row.name).row for row in ledger.studies.all(kind=COMPARISON) if row.created < before)
    return [other.study for other in others if other.evidence and other.terms and same <= other.terms.items()]


def with_finding(evidence: ComparisonEvidence, finding: EffectFinding, **more: object) -> ComparisonEvidence:
    """The final evidence."""
    arms = {
        role: ArmResult(mean=finding.means and finding.means[place], runs=finding.runs, failures=failures)
        for place, (role, failures) in enumerate(zip(("control", "treatment"), finding.failures, strict=True))
    }
    size = {name: getattr(finding.size, name) for name in ("gain", "interval", "relative", "pairs") if finding.size}
    ending = {"status": "finished", "message": "", "verdict": finding.verdict, "ground": finding.ground}
    return evidence.model_copy(update=ending | size | arms | more)
