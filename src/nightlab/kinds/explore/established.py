"""What a claim has established: its statement if a judge reviewed it, and otherwise only that its check passes.

Nothing but a review ties a statement to its check. So whatever shows a claim as true takes its text from here.
"""

from collections.abc import Sequence

from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.gate.wording import bare
from nightlab.kinds.explore.records import ClaimRow
from nightlab.proposers.replies import fenced, one_line

CHECK_PASSES = "This check passes."
QUOTED = 120  # characters of a refused statement, in its thread's reason
_MOST_CLAIMS, _CHECK_CHARACTERS = 40, 8000


def is_unreviewed(claim: ClaimRow) -> bool:
    """Whether the gate let its check in, and nobody vouched for its statement."""
    return claim.status != "refused" and not claim.reviewed


def admitted_text(number: int, reviewed: bool) -> str:
    """What an author is told of a claim that the gate let in."""
    if reviewed:
        return f"claim {number} is admitted"
    return f"the check of claim {number} is admitted without its statement, which was not reviewed"


def bare_check(archive: Archive, claim: ClaimRow) -> str:
    """The code of a check that the gate let in, without its author's remarks."""
    return bare(archive.ledger.text(claim.script))


def established(archive: Archive, claim: ClaimRow) -> str:
    """What the archive holds of a claim that it admitted."""
    if claim.reviewed:
        return claim.statement
    return f"{CHECK_PASSES}\n{fenced(bare_check(archive, claim), 'python')}"


def archive_text(archive: Archive) -> str:
    """For a prompt: the latest reviewed statements, and then the unreviewed checks that earned most."""
    standing = archive.standing()
    reviewed = [claim for claim in standing if claim.reviewed][-_MOST_CLAIMS:]
    shown = [*reviewed, *_best_checks(archive, [claim for claim in standing if not claim.reviewed])]
    lines = [f"{claim.number}. {established(archive, claim)}" for claim in shown]
    if len(shown) < len(standing):
        lines.append(f"({len(standing) - len(shown)} more are left out)")
    return "\n".join(lines)


def _best_checks(archive: Archive, claims: Sequence[ClaimRow]) -> list[ClaimRow]:
    room, chosen = _CHECK_CHARACTERS, dict[str, ClaimRow]()
    for claim in sorted(claims, key=lambda claim: -claim.worth):
        code = bare_check(archive, claim)
        if code not in chosen and len(code) <= room:
            chosen[code] = claim
            room -= len(code)
    return list(chosen.values())[:_MOST_CLAIMS]


def without_unreviewed(archive: Archive, brief: str) -> str:
    """A stored brief as it may be shown.

    It quotes the statements that were refused unreviewed, and ledger format 1 listed admitted ones as claims.
    """
    for claim in archive.claims.all(study=archive.name, branch=0, reviewed=False):
        listed = f"\n{claim.number}. {claim.statement}\n"
        if claim.status == "refused":
            brief = brief.replace(f'\n- "{one_line(claim.statement, QUOTED)}": ', "\n- ")
        elif listed in brief:
            brief = brief.replace(listed, f"\n{claim.number}. {established(archive, claim)}\n", 1)
    return brief
