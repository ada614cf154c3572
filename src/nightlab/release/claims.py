"""What a release claims, and the limits of that, in words."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from nightlab.proposers.contract import is_model_free
from nightlab.release.evidence import Evidence
from nightlab.release.hunt import hunt_limits
from nightlab.release.sealed import Sealed
from nightlab.report.claims import MEANINGS, assumptions, claim_sentence, coverage, measured_text
from nightlab.report.wording import counted, sandbox_rows
from nightlab.study.hunt import result_line


class ReleasedClaim(BaseModel):
    """What approving, publishing and rechecking all report."""

    study: str
    standing: str
    claim: str
    approval: str  # one hash for all approved files
    hunt: bool = False  # it claims solutions, so it has no statistics


def released(evidence: Evidence, approval: str) -> dict[str, Any]:
    """The fields of a `ReleasedClaim`."""
    fields = {"study": evidence.study, "standing": evidence.standing, "claim": claim_text(evidence)}
    return fields | {"approval": approval, "hunt": bool(evidence.hunt)}


def claim_text(evidence: Evidence) -> str:
    """The claim, in one sentence."""
    if evidence.hunt:
        return f"{result_line(evidence.hunt)}."
    test = evidence.crowning
    if not test or not test.outcome or not test.outcome.measurement:
        return "No gain is claimed: no candidate was confirmed."
    return f"{claim_sentence(test.outcome.measurement, evidence.standing)}."


def baseline_texts(evidence: Evidence) -> Iterator[str]:
    """A sentence for each test against a baseline, also for those that were lost."""
    for test in evidence.attempts:
        if test.baseline and test.candidate == evidence.solver and test.outcome:
            if size := test.outcome.measurement:
                yield f"{measured_text(size, test.baseline)}."
            else:
                yield f"It was not shown to beat {test.baseline}."


def sealed_text(sealed: Sealed) -> str:
    """What the sealed split showed."""
    size, text = sealed.measurement, f"On {counted(len(sealed.instances), 'sealed instance')}: "
    text += f"{measured_text(size)}."
    if sealed.failures:
        text += f" The champion failed {counted(sealed.failures, 'trial')} that the start program solved."
    if sealed.contradicts:
        text += " This speaks against the claim."
    elif size.pairs and size.interval[0] <= 0:
        text += " That alone shows no gain."
    if sealed.earlier_openings:
        text += f" The lab had opened them {counted(sealed.earlier_openings, 'time')} before."
    return text


def limits(evidence: Evidence) -> Iterator[str]:
    """What the claim covers and rests on, a sentence at a time."""
    frozen = evidence.frozen
    if evidence.standing in ("self-reported", "not sandboxed"):
        yield MEANINGS[evidence.standing]
    for _, sandbox in sandbox_rows(evidence.sandbox):
        yield f"Candidates ran in the sandbox {sandbox.removesuffix('.')}."
    if evidence.hunt:
        yield from hunt_limits(evidence)
    if claim := evidence.claim:
        yield from coverage(claim)
        if claim.public and not is_model_free(evidence.proposers):
            yield "A model may have met public instances, and their solutions, in its training."
        yield f"The search tried {counted(evidence.candidates, 'candidate')}."
        yield from assumptions(claim)
    if evidence.steering:
        yield f"The user steered the search with {counted(len(evidence.steering), 'note')}, quoted in evidence.json."
    if evidence.changed_since:
        yield (
            f"The gain was confirmed on the inputs as they were before this: {'; '.join(evidence.changed_since)}. "
            "The solutions here were scored again afterwards, with the same results."
        )
    named = (value if value.startswith(name) else f"{name} {value}" for name, value in frozen.environment.items())
    machine = ", ".join(part.removeprefix("the processor ") for part in named)
    if evidence.repository:  # its commands use none of nightlab's libraries
        used = re.compile(r"the processor|the image|your \S+")
        machine = ", ".join(value for name, value in frozen.environment.items() if used.fullmatch(name))
    yield f"A trial had {evidence.time_limit:g} s, on {machine}. Other limits and machines may give other results."
    if evidence.repository:
        yield from evidence.repository.limits()
        return
    yield "The best solution of an instance is the best of all runs, by any candidate: not what one run will give."
    if frozen.inputs.get("problem.toml: objective") == "time":
        yield "Scores are running times. A solution can be verified again, but its time cannot."
