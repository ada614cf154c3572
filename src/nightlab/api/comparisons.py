"""Hypotheses that compare a treatment with a control, as a `Kind`. What runs one is imported where it is needed."""

from pathlib import Path
from typing import TYPE_CHECKING

from nightlab.api import improving
from nightlab.api.kinds import Files, Interrupted, Watch
from nightlab.errors import InputError
from nightlab.kinds.comparison.evidence import ComparisonEvidence, ComparisonTold, evidence_of
from nightlab.kinds.comparison.study import ComparisonStudy
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.report.comparison import write_evidence
from nightlab.study.session import holding

if TYPE_CHECKING:
    from nightlab.study.agent import Asked
    from nightlab.study.create import Options


def resume(study: str, lab: LabPath, watch: Watch, treatment: Files | None = None) -> ComparisonEvidence:
    """Take a comparison on to its verdict, or to where it must wait. An agent may hand in the `treatment` first."""
    from nightlab.kinds.comparison import stages, writing

    with Ledger(lab) as ledger, holding(ledger, study, wait=False):
        opened = ComparisonStudy(ledger, study, watch)
        if treatment is not None:
            writing.hand_in(opened, treatment)
        try:
            stages.advance(opened)
        except KeyboardInterrupt:
            raise Interrupted(evidence_of(ledger, study)) from None
    return show(study, lab)


finish = resume


def change(study: str, lab: LabPath, options: "Options") -> None:
    """Give a comparison other limits, or another model for its treatment."""
    if show(study, lab).verdict:
        raise InputError(
            f"{study} already has a verdict, and adding trials now would raise its chance of error. "
            "Run the hypothesis again as a new study, with the larger limit."
        )
    improving.change(study, lab, options)


def show(study: str, lab: LabPath) -> ComparisonEvidence:
    """A comparison's evidence. Once there is a verdict, its report files are written too."""
    with Ledger(lab) as ledger:
        write_evidence(evidence := evidence_of(ledger, study))
    return evidence


def ask(study: str, lab: LabPath, out: Path | None) -> "Asked":
    """The brief for an agent that is to write the treatment."""
    from nightlab.kinds.comparison import writing

    with Ledger(lab) as ledger:
        return writing.working_copy(ComparisonStudy(ledger, study), out)


def tell(study: str, lab: LabPath, files: Files, idea: str, parent: str | None, watch: Watch) -> ComparisonTold:
    """Hand in an agent's treatment."""
    return ComparisonTold.model_validate(resume(study, lab, watch, files), from_attributes=True)
