"""A world's claims and threads."""

from fastapi import APIRouter, HTTPException, Request, Response

from nightlab.kinds.explore import brief, rewards
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.summary import summarise, thread_summaries
from nightlab.ledger import Ledger
from nightlab.proposers.replies import answer_of
from nightlab.web.pages import OpenLedger, StudyHead, head_of, page_of, render

router = APIRouter(prefix="/studies/{name}")


def world_page(request: Request, ledger: Ledger, head: StudyHead, page: int) -> Response:
    """A world's first page."""
    world = summarise(ledger, head.card.name)
    claims = sorted(world.claims, key=lambda claim: (claim.status != "admitted", -claim.number))
    return render(request, "world.html", head=head, world=world, page=page_of(claims, page))


@router.get("/threads")
def _threads(request: Request, ledger: OpenLedger, name: str, page: int = 1) -> Response:
    threads = thread_summaries(Archive(ledger, name))[::-1]
    return render(request, "threads.html", head=head_of(ledger, name), page=page_of(threads, page))


@router.get("/threads/{number}")
def _thread(request: Request, ledger: OpenLedger, name: str, number: int) -> Response:
    """One thread: its brief, and each reply with the lab's answer."""
    archive = Archive(ledger, name)
    count = archive.threads.value("count(*)", study=name)
    if not 0 < number <= count or not (row := archive.threads.first(study=name, number=number)):
        raise HTTPException(404, f"World {name} has no thread {number}.")
    turns = archive.turns.all(study=name, thread=number)
    return render(
        request,
        "thread.html",
        head=head_of(ledger, name),
        row=row,
        count=count,
        reward=rewards.reward(row, archive.claims.first(study=name, thread=number)),
        brief=brief.conversation(archive, row.brief, [])[0][1],
        turns=[(turn, answer_of(ledger.text(turn.reply))) for turn in turns],
    )
