"""The list of studies and imported logs, and the results of each."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from pydantic import TypeAdapter

from nightlab.api.imports import imported, read_import
from nightlab.api.steering import steer
from nightlab.decide import Outcome
from nightlab.git import Checkout
from nightlab.kinds.comparison import evidence as comparisons
from nightlab.kinds.draft import KIND as DRAFT
from nightlab.kinds.explore.records import KIND as WORLD
from nightlab.kinds.hypothesis.evidence import evidence_of
from nightlab.kinds.hypothesis.records import KIND as HYPOTHESIS
from nightlab.kinds.hypothesis.records import Entry
from nightlab.ledger import Ledger
from nightlab.night.records import Diary
from nightlab.phases import Phase
from nightlab.report import comparison
from nightlab.report.card import card_of
from nightlab.report.hunt import origin_text
from nightlab.report.hypothesis import details, next_steps
from nightlab.report.pairs import dev_pairs, measured_pairs
from nightlab.study.hunt import hunt_results, result_line
from nightlab.study.inputs import source_of
from nightlab.study.study import COMPARISON, Study
from nightlab.study.summary import champion_of, scored
from nightlab.study.wording import explain
from nightlab.web.pages import (
    Lab,
    LedgerIfAny,
    OpenLedger,
    OpenStudy,
    StudyHead,
    few_columns,
    head_of,
    page_of,
    picture,
    render,
    see,
)
from nightlab.web.routes.charts import chart_version
from nightlab.web.routes.worlds import world_page
from nightlab.web.views.diff import changes_between, original
from nightlab.web.views.solutions import best_solutions, drawing

router = APIRouter()
_OUTCOME = TypeAdapter(Outcome)
_MOST_LEADERS = 30
_SHOWN_ELSEWHERE = ("Tested", "Because", "Work", "Steering")


@router.get("/studies")
def _studies(request: Request, ledger: LedgerIfAny, page: int = 1) -> Response:
    """The studies and the imported logs, newest first."""
    rows = page_of(ledger.studies.all()[::-1] if ledger else [], page)
    cards, logs = ([card_of(ledger, row) for row in rows.items], imported(ledger)) if ledger else ([], [])
    marks = Counter(mark.study for mark in Diary(ledger).marks.all(open=True)) if ledger else {}
    return render(request, "studies.html", page=rows, cards=cards, marks=marks, logs=logs[::-1])


@router.get("/studies/{name}")
def _overview(request: Request, ledger: OpenLedger, name: str, page: int = 1) -> Response:
    """A study's first page, whatever its kind."""
    if (head := head_of(ledger, name)).card.kind == WORLD:
        return world_page(request, ledger, head, page)
    if head.card.kind == DRAFT:  # it has nothing but its calls
        return see(request, f"/studies/{name}/calls")
    if head.card.kind == COMPARISON:
        return _comparison_page(request, ledger, head)
    if head.card.kind == HYPOTHESIS:
        return _hypothesis_page(request, ledger, head, page)
    study = Study(ledger, name)
    standing = study.standing
    hunt = hunt_results(ledger, name)
    winner = study.candidate(head.card.champion or standing.leader)
    attempts = [
        (
            a,
            study.candidate(a.candidate),
            a.outcome and explain(_OUTCOME.validate_python(a.outcome), a.objective, a.baseline),
        )
        for a in ledger.attempts.latest(12, study=name)
    ]
    return render(
        request,
        "study.html",
        head=head,
        study=study,
        start=scored(study, standing.start),
        leader=scored(study, standing.leader) if standing.leaders and not hunt else None,
        hunt=hunt and [result_line(hunt), origin_text(hunt)],
        champion=champion_of(study),
        winner=winner,
        diff=changes_between(original(study), study.program(winner.id)) if winner else {},
        can_apply=bool(head.card.champion) and (head.repository or _is_in_git(study)),
        leader_row=study.candidate(standing.leader),
        version=chart_version(ledger, name),
        leaders=ledger.candidates.latest(_MOST_LEADERS, study=name, led=True)[::-1],
        led=ledger.candidates.value("total(led)", study=name),
        offshoots=Counter(parent for _, parent in few_columns(ledger.candidates, "number, parent", name)),
        attempts=attempts[::-1],
        front=[row for id in study.state.front if (row := study.candidate(id))][:30],
        best=None if head.repository else next(iter(best_solutions(study)), None),
    )


def _is_in_git(study: Study) -> bool:
    folder = Path(source_of(study))
    return folder.is_absolute() and folder.is_dir() and Checkout(folder).in_git


@router.post("/studies/{name}/steer")
def _steer(
    request: Request, lab: Lab, name: str, note: Annotated[str, Form()] = "", withdraw: Annotated[int, Form()] = 0
) -> Response:
    """Add a note to the study's briefs, or withdraw one."""
    steer(name, None if withdraw else note, withdraw=withdraw or None, lab=lab)
    return see(request, f"/studies/{name}")


@router.get("/studies/{name}/pairs")
def _pairs(request: Request, study: OpenStudy) -> Response:
    """The champion and the leader against the start program, by instance."""
    standing = study.standing
    return render(
        request,
        "pairs.html",
        head=head_of(study.ledger, study.name),
        measured=measured_pairs(study),
        sealed=measured_pairs(study, sealed=True),
        dev=standing.leader != standing.start and not study.settings.hunt and dev_pairs(study, standing.leader),
    )


@router.get("/studies/{name}/solutions")
def _solutions(request: Request, study: OpenStudy, show: int = 0, page: int = 1) -> Response:
    """The best solution of each instance, and the picture of one."""
    found = best_solutions(study)
    shown = next((best for best in found if best.place == show), None)
    head, finder = head_of(study.ledger, study.name), shown and study.candidate(shown.run.candidate)
    return render(
        request, "solutions.html", head=head, study=study, page=page_of(found, page), shown=shown, finder=finder
    )


@router.get("/studies/{name}/solutions/{place}.svg")
def _solution(study: OpenStudy, place: int) -> Response:
    """A solution's picture, if its problem draws one."""
    if not (best := next((best for best in best_solutions(study) if best.place == place), None)):
        raise HTTPException(404)
    return picture(svg) if (svg := drawing(study, best.run)) else Response(status_code=204)


@router.get("/imports/{name}")
def _log(request: Request, ledger: OpenLedger, name: str, page: int = 1) -> Response:
    row, results = read_import(ledger, name)
    rows = page_of(results.experiments, page)
    return render(request, "import.html", row=row, results=results, page=rows, path="/studies")


def _comparison_page(request: Request, ledger: Ledger, head: StudyHead) -> Response:
    evidence = comparisons.evidence_of(ledger, head.card.name)
    rows = (*comparison.details(evidence), *comparison.next_steps(evidence))
    facts = [(label, text) for label, text in rows if label != "Work"]
    answer = comparison.answer(evidence)
    return render(request, "comparison.html", head=head, evidence=evidence, answer=answer, facts=facts)


def _hypothesis_page(request: Request, ledger: Ledger, head: StudyHead, page: int) -> Response:
    evidence = evidence_of(ledger, head.card.name)
    return render(
        request,
        "hypothesis.html",
        head=head,
        evidence=evidence,
        details=[(label, text) for label, text in details(evidence) if label not in _SHOWN_ELSEWHERE],
        gate_trials=ledger.trials.value("count(*)", study=head.card.name, label=Phase.GATE),
        finalist=Entry(ledger, head.card.name).row.finalist,
        judge_calls=ledger.calls.value("count(*)", study=head.card.name, role="judge"),
        next_step=dict(next_steps(evidence)).get("Next"),
        page=page_of(evidence.experiments[::-1], page),
    )
