"""A study's candidates, and its journal of model calls."""

import functools
from collections import Counter

from fastapi import APIRouter, HTTPException, Request, Response

from nightlab.ledger import CallRow, CandidateRow, Ledger
from nightlab.proposers.replies import answer_of
from nightlab.report.diagram import layer_diagram
from nightlab.report.pairs import dev_pairs
from nightlab.report.study import start_row
from nightlab.study.networks import architecture_of, network_of
from nightlab.study.study import Study
from nightlab.web.pages import OpenLedger, OpenSearch, OpenStudy, few_columns, head_of, page_of, picture, render
from nightlab.web.views.diff import changes_between

router = APIRouter(prefix="/studies/{name}")
_MOST_TRIALS = 100


@router.get("/candidates")
def _candidates(request: Request, study: OpenStudy, status: str = "", page: int = 1) -> Response:
    """The candidates, newest first: all, those of one status, or the marked ones."""
    ledger, head = study.ledger, head_of(study.ledger, study.name)
    rows = few_columns(ledger.candidates, "number, status, id", study.name)
    every = [(number, head.role(own, id)) for number, own, id in rows]
    every += [(number, "marked") for number, _, _ in rows if number in head.marks]
    numbers = page_of(list(dict.fromkeys(number for number, own in every if status in ("", own))), page)
    shown = [row for number in numbers.items if (row := ledger.candidates.first(study=study.name, number=number))]
    return render(
        request,
        "candidates.html",
        head=head,
        page=numbers,
        rows=shown,
        twins={row.number: twin for row in shown if (twin := _twin(study, row))},
        counts=Counter(own for _, own in every),
        status=status,
    )


@router.get("/candidates/{number}")
def _candidate(request: Request, study: OpenSearch, number: int) -> Response:
    """One candidate's diff, results, brief, reply and logs."""
    ledger, name = study.ledger, study.name
    row = numbered(study, number)
    program = study.program(row.id) if row.fingerprint or not number else None
    trials = [] if row.status == "duplicate" else study.dev_trials(row.id)
    turns, rival = _turns(ledger, row), _rival(study, row)
    reviews = (c for c in ledger.calls.all(study=name, role="review") if c.purpose.get("candidate") == row.id)
    return render(
        request,
        "candidate.html",
        head=head_of(ledger, name),
        row=row,
        parent=row.parent and (study.candidate(row.parent) or start_row(study)),
        files=program.own_texts if program else {},
        diff=changes_between(study.program(row.parent), program) if row.parent and program else {},
        rival=rival,
        race=dev_pairs(study, row.id, rival.id) if rival and trials else [],
        twin=_twin(study, row),
        trials=sorted(trials, key=lambda trial: trial.score is not None)[:_MOST_TRIALS],
        network=network_of(study, row.id) if trials else None,
        review=next((answer_of(ledger.text(c.reply)).strip() for c in reviews if c.reply), None),
        turns=turns,
        brief=turns and ledger.text(turns[0].prompt),
        reply=turns and turns[-1].reply and ledger.text(turns[-1].reply),
    )


@router.get("/candidates/{number}/layers.svg")
def _layers(study: OpenSearch, number: int) -> Response:
    if not (graph := architecture_of(study, numbered(study, number).id)):
        raise HTTPException(404)
    return picture(layer_diagram(graph, f"#{number}"))


@router.get("/calls")
def _journal(request: Request, ledger: OpenLedger, name: str, role: str = "", page: int = 1) -> Response:
    """The model calls, newest first, and each route's totals."""
    head, every = head_of(ledger, name), few_columns(ledger.calls, "number, route, status, role", name)
    shown = page_of([number for number, _, _, own in every if role in ("", own)], page)
    rows = [ledger.calls.first(study=name, number=number) for number in shown.items]
    answered = Counter(route for _, route, status, _ in every if status == "ok")
    totals = []
    for route in sorted({route for _, route, _, _ in every}):
        reserved = ledger.calls.value("total(units)", study=name, route=route, priced=False)
        totals.append((route, *ledger.spent(name, route=route), reserved, answered[route]))
    roles = Counter(own for _, _, _, own in every)
    return render(request, "journal.html", head=head, page=shown, rows=rows, totals=totals, roles=roles, role=role)


@router.get("/calls/{number}")
def _one_call(request: Request, ledger: OpenLedger, name: str, number: int) -> Response:
    head = head_of(ledger, name)
    if not 0 < number <= head.card.calls or not (call := ledger.calls.first(study=name, number=number)):
        raise HTTPException(404, f"Study {name} has no call {number}.")
    texts = {"brief": ledger.text(call.prompt), "reply": call.reply and ledger.text(call.reply)}
    made = ledger.candidates.first(study=name, call=number)
    return render(request, "call.html", head=head, call=call, made=made, **texts)


def numbered(study: Study, number: int) -> CandidateRow:
    """The candidate of this number; 0 is the start program."""
    if not 0 <= number <= study.count:
        raise HTTPException(404, f"Study {study.name} has no candidate {number}.")
    return study.ledger.candidates.first(study=study.name, number=number) or start_row(study)


def _rival(study: Study, row: CandidateRow) -> CandidateRow | None:
    """The leader that it raced last, if it has raced."""
    if not row.number or not row.trials or row.status in ("duplicate", "invalid"):
        return None
    races = study.ledger.races.all(study=study.name, **{"json_extract(results, '$.candidate')": row.id})
    if rivals := [race.results["rival"] for race in races if race.results["rival"] != row.id]:
        return study.candidate(rivals[-1]) or start_row(study)
    if study.ledger.races.first(study=study.name):  # it was dropped before its race
        return None
    leaders = study.ledger.candidates.all(study=study.name, led=True)  # ledger format 1 kept no races
    return next((leader for leader in reversed(leaders) if leader.number < row.number), start_row(study))


def _twin(study: Study, row: CandidateRow) -> CandidateRow | None:
    """The candidate that a duplicate repeats."""
    if row.status != "duplicate":
        return None
    if row.fingerprint == study.program(study.standing.start).fingerprint:
        return start_row(study)
    find = functools.partial(study.ledger.candidates.first, study=study.name)
    earlier = (find(fingerprint=row.fingerprint), find(untuned=row.fingerprint))
    return next((twin for twin in earlier if twin and twin.number < row.number), None)


def _turns(ledger: Ledger, row: CandidateRow) -> list[CallRow]:
    """The calls that made a candidate: one, or all those of a conversation with tools."""
    if not row.call or not (last := ledger.calls.first(study=row.study, number=row.call)):
        return []
    if conversation := last.purpose.get("conversation"):
        same = {"json_extract(purpose, '$.conversation')": conversation}
        return ledger.calls.all(study=row.study, role=last.role, status="ok", **same)
    return [last]
