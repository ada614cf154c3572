"""Where a study stands on its way to a release."""

from dataclasses import dataclass
from typing import Literal

from nightlab.ledger import Ledger, StudyRow
from nightlab.night.attention import is_dismissed
from nightlab.night.records import Diary
from nightlab.release.approval import ApprovalRow, approval_of, voided
from nightlab.release.evidence import Evidence, gather
from nightlab.release.publication import PublicationRow, publications_of
from nightlab.study.hunt import hunt_results
from nightlab.study.study import COMPARISON, KIND, Study


@dataclass(frozen=True)
class Release:
    """A study's approval and publications."""

    study: str
    stage: Literal["to review", "approved", "void", "published"]
    approval: ApprovalRow | None
    why_void: str | None
    publications: list[PublicationRow]


def release_of(study: Study, evidence: Evidence | None = None) -> Release:
    """Checks that an approval still holds."""
    approval, publications = approval_of(study.ledger, study.name), publications_of(study.ledger, study.name)
    if not approval:
        return Release(study.name, "to review", None, None, publications)
    why = voided(study, approval, evidence or gather(study))
    done = any(row.approval == approval.number for row in publications)
    return Release(study.name, "void" if why else "published" if done else "approved", approval, why, publications)


def has_champion(row: StudyRow) -> bool:
    """Whether the study has confirmed a gain."""
    return row.kind in (KIND, COMPARISON) and row.state["standing"]["champion"] != row.state["standing"]["start"]


def _beats_a_reference(ledger: Ledger, row: StudyRow) -> bool:
    results = hunt_results(ledger, row.name) if row.settings.get("hunt") else []
    return any(result.standing == "better" for result in results)


def awaiting(ledger: Ledger, rows: list[StudyRow]) -> tuple[list[Release], list[StudyRow]]:
    """The approvals that are not yet published, and the results that nobody has approved or dismissed."""
    approved, unseen, diary = [], [], Diary(ledger)
    for row in rows:
        approval, published = approval_of(ledger, row.name), publications_of(ledger, row.name)
        if approval and not any(done.approval == approval.number for done in published):
            approved.append(release_of(Study(ledger, row.name)))
        elif (has_champion(row) or _beats_a_reference(ledger, row)) and not published and not is_dismissed(diary, row):
            unseen.append(row)
    return approved, unseen
