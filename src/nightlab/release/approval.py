"""A person's yes to exact bytes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from nightlab.errors import InputError, NightlabError
from nightlab.files import sha256
from nightlab.ledger import Ledger
from nightlab.ledger.records import Json
from nightlab.problem.program import id_of
from nightlab.problem.tree import SECRET_TEXT
from nightlab.release.bundle import FOLDER, problem_files
from nightlab.release.evidence import Evidence, gather, measured
from nightlab.release.repository import patches_of, uncommitted_files
from nightlab.release.solutions import places, solution_files
from nightlab.study.inputs import kept_files, kept_problem
from nightlab.study.study import CHAMPION, Study

EVIDENCE, SOLVER = "evidence.json", "solver/"


@dataclass(frozen=True)
class ApprovalRow:
    """One approval in the ledger: the exact files that it covers."""

    study: str
    number: int
    files: Json  # a path in the bundle -> blob
    revoked: bool = False
    created: float = field(default_factory=time.time)

    @property
    def id(self) -> str:
        """One hash for all of them."""
        return id_of(self.files)


def approval_of(ledger: Ledger, study: str) -> ApprovalRow | None:
    """The latest, unless it was revoked. It may be void."""
    return next((row for row in ledger.table("approvals", ApprovalRow).latest(1, study=study) if not row.revoked), None)


def obstacle(study: Study, evidence: Evidence) -> str | None:
    """Why a study cannot be approved, if it cannot."""
    if evidence.repository and SECRET_TEXT.search(evidence.repository.options.encode()):
        return "one of its commands seems to hold a secret, and a bundle would show it"
    if study.frozen.self_reported:
        return "its scores are self-reported, so no one could verify them again"
    if study.settings.probe:
        return "it is a probe, which claims nothing"
    if evidence.hunt:
        return None if evidence.best else "it has found no solution of its own"
    if not evidence.claim and not evidence.ahead:
        return "it has no champion, and no solution that is better than a reference value"
    if gone := {run.instance for run in measured(evidence.trials)} - {*evidence.frozen.dev, *evidence.frozen.confirm}:
        return f"its gain was measured on the instance {min(gone)}, which is gone (put it back)"
    return _edited(study, evidence)


def approve(study: Study, *, seen: str | None = None, include: Sequence[str] = ()) -> ApprovalRow:
    """Record an approval. Hold the study's lock. `seen` is the hash of the evidence that the person looked at."""
    ledger, evidence = study.ledger, gather(study)
    if reason := obstacle(study, evidence):
        raise NightlabError(f"Study {study.name} cannot be approved: {reason}.")
    if seen is not None and seen != sha256(evidence.as_bytes()):
        raise NightlabError(f"The evidence of study {study.name} has changed since you saw it. Look at it again.")
    if evidence.repository:
        files = uncommitted_files(study, evidence.solver, include)
    else:
        problem = kept_problem(study)
        files = problem_files(problem, kept_files(study), include)
        files |= solution_files(ledger, problem, evidence, places(evidence))
    files |= _from_the_ledger(study, evidence)
    approvals = ledger.table("approvals", ApprovalRow)
    digests = {name: ledger.put_bytes(files[name]) for name in sorted(files)}
    return approvals.add(ApprovalRow(study.name, approvals.value("count(*)", study=study.name) + 1, digests))


def revoke(ledger: Ledger, study: str) -> None:
    """Take back every approval of a study."""
    ledger.table("approvals", ApprovalRow).update({"revoked": True}, study=ledger.study(study).name)


def voided(study: Study, approval: ApprovalRow, evidence: Evidence) -> str | None:
    """What in the lab is no longer as it was approved, if anything. The problem's folder is not looked at."""
    try:
        if not evidence.says_the_same_as(study.ledger.content(approval.files[EVIDENCE])):
            return "the evidence has changed"
        for name, content in _from_the_ledger(study, evidence).items():
            if name != EVIDENCE and approval.files.get(name) != sha256(content):
                return f"{name} has changed"
        for digest in {*approval.files.values(), *(run.solution for run in places(evidence).values())}:
            study.ledger.content(digest or "")
    except InputError as error:
        return str(error).partition(". ")[0]
    return _edited(study, evidence)


def _from_the_ledger(study: Study, evidence: Evidence) -> dict[str, bytes]:
    if evidence.repository:
        return {EVIDENCE: evidence.as_bytes()} | patches_of(study, evidence.solver)
    folders = {SOLVER: evidence.solver, FOLDER: evidence.start} | {f"finders/{id}/": id for id in evidence.finders}
    return {EVIDENCE: evidence.as_bytes()} | {
        folder + name: text.encode() for folder, id in folders.items() for name, text in study.program(id).files.items()
    }


def _edited(study: Study, evidence: Evidence) -> str | None:
    """The champion's folder is only a view of the ledger, but it is what a person reads before approving."""
    for name, text in study.program(evidence.solver).own_texts.items() if evidence.claim else ():
        path = study.folder / CHAMPION / name
        if path.is_file() and path.read_bytes() != text.encode():
            return f"{CHAMPION}/{name} has been edited and is not the program that was tested (undo that, or delete it)"
    return None
