"""Reviewing a study and approving it. Publishing is left to the command line."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from nightlab.api import release as api
from nightlab.files import sha256
from nightlab.release.approval import obstacle
from nightlab.release.claims import baseline_texts, claim_text, limits
from nightlab.release.evidence import gather
from nightlab.release.solutions import places
from nightlab.web.pages import Lab, OpenStudy, head_of, render, see
from nightlab.web.views.decisions import release_of
from nightlab.web.views.diff import changes_between, original

router = APIRouter(prefix="/studies/{name}")


@router.get("/release")
def _review(request: Request, study: OpenStudy) -> Response:
    """The claim, its limits and the diff, beside the approval."""
    evidence = gather(study)
    return render(
        request,
        "release.html",
        head=head_of(study.ledger, study.name),
        evidence=evidence,
        seen=sha256(evidence.as_bytes()),
        claim=claim_text(evidence),
        baselines=list(baseline_texts(evidence)),
        limits=list(limits(evidence)),
        solutions=len(places(evidence)),
        diff=changes_between(original(study), study.program(evidence.solver)),
        obstacle=obstacle(study, evidence),
        release=release_of(study, evidence),
    )


@router.get("/evidence.json")
def _evidence_file(study: OpenStudy) -> Response:
    """The exact bytes that an approval covers."""
    return Response(gather(study).as_bytes(), media_type="application/json")


@router.post("/approve")
def _approve(request: Request, lab: Lab, name: str, seen: Annotated[str, Form()]) -> Response:
    """Approve, if the evidence is still that which was `seen`."""
    api.approve(name, seen=seen, lab=lab)
    return see(request, f"/studies/{name}/release")


@router.post("/revoke")
def _revoke(request: Request, lab: Lab, name: str) -> Response:
    api.revoke(name, lab=lab)
    return see(request, f"/studies/{name}/release")
