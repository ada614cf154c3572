"""Approving and publishing a study, and verifying what someone has published."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from nightlab.api.kinds import StrPath
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.release import approval, publication
from nightlab.release import recheck as checking
from nightlab.release.claims import ReleasedClaim, limits, released
from nightlab.release.evidence import gather
from nightlab.sandbox import SandboxKind
from nightlab.study.inputs import adopting_files, kept_problem, say_if_edited
from nightlab.study.study import locked


class Approved(ReleasedClaim):
    """What was approved, and the limits of its claim."""

    limits: list[str]
    files: dict[str, str]  # a path in the bundle -> SHA-256
    note: str | None  # that the user's problem is no longer the one that was approved


def approve(study: str, *, include: Sequence[str] = (), seen: str | None = None, lab: LabPath = None) -> Approved:
    """Approve the evidence, the solver and the solutions as they are now. It publishes nothing.

    `include` names further files of the problem's folder. With `seen`, the evidence must have that SHA-256.
    """
    with Ledger(lab) as ledger, locked(ledger, study, None, wait=False) as opened, adopting_files(opened):
        row, evidence = approval.approve(opened, seen=seen, include=include), gather(opened)
        note = say_if_edited(opened, kept_problem(opened))
    return Approved(**released(evidence, row.id), limits=list(limits(evidence)), files=row.files, note=note)


def revoke(study: str, *, lab: LabPath = None) -> None:
    """Take an approval back. What has been published stays."""
    with Ledger(lab) as ledger:
        approval.revoke(ledger, study)


def publish(
    study: str, *, lab: LabPath = None, say: Callable[[str], None] = lambda _: None, **options: Any
) -> publication.Published:
    """Verify an approved study again, run its sealed split, and write its bundle. Options as for `nightlab publish`."""
    with Ledger(lab) as ledger, locked(ledger, study, None, wait=False) as opened, adopting_files(opened):
        return publication.publish(opened, publication.PublishOptions(**options), say)


def recheck(bundle: StrPath, *, instances: StrPath | None = None, sandbox: SandboxKind = "auto") -> checking.Rechecked:
    """Verify a bundle, or raise. Its verify.py runs in the sandbox."""
    return checking.recheck(Path(os.path.expanduser(bundle)).resolve(), sandbox, Path(instances) if instances else None)
