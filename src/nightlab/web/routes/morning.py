"""The first page: what needs a decision, last night, what was confirmed, what it cost."""

import itertools
from collections import Counter
from collections.abc import Iterator

from fastapi import APIRouter, Request, Response

from nightlab.api.nights import morning_report, night_state
from nightlab.kinds.comparison.evidence import evidence_of as comparison_of
from nightlab.kinds.hypothesis.evidence import evidence_of
from nightlab.kinds.hypothesis.records import CONSENT
from nightlab.kinds.hypothesis.records import KIND as HYPOTHESIS
from nightlab.ledger import Ledger, StudyRow
from nightlab.night.attention import is_dismissed, stopped_studies
from nightlab.night.morning import Bookmark
from nightlab.night.records import Diary
from nightlab.report.card import card_of
from nightlab.report.comparison import waiting_step
from nightlab.web.pages import Lab, LedgerIfAny, head_of, render
from nightlab.web.routes.atlas import card_page
from nightlab.web.views.decisions import awaiting, has_champion

router = APIRouter()
_SHOWN = 5


@router.get("/")
def _morning(request: Request, lab: Lab, ledger: LedgerIfAny, arc_problem: str | None = None) -> Response:
    """The first page, or the card that `arc_problem` names."""
    if arc_problem is not None:
        return card_page(request, lab, arc_problem)
    report, state = morning_report(lab=lab), night_state(lab=lab)
    if not ledger or not ((rows := ledger.studies.all()[::-1]) or report.night or state.scheduled):
        return render(request, "welcome.html", state=state)
    fruitful = (row for row in rows if has_champion(row) or row.state.get("verdict"))
    gains = (card_of(ledger, row) for row in itertools.islice(fruitful, 4 * _SHOWN))
    releases, champions = awaiting(ledger, rows)
    stopped = list(stopped_studies(Diary(ledger)))
    return render(
        request,
        "morning.html",
        report=report,
        state=state,
        other_nights=[mark for mark in report.bookmarks if mark.kind == "night"],
        confirmed=[card for card in gains if card.confirmed][:_SHOWN],
        stopped=[head_of(ledger, name) for name in stopped[:_SHOWN]],
        older_stopped=stopped[_SHOWN:],
        consents=list(_consents(ledger, rows)),
        releases=[(release, card_of(ledger, ledger.study(release.study))) for release in releases],
        champions=[head_of(ledger, row.name) for row in champions[:_SHOWN]],
        older_champions=[row.name for row in champions[_SHOWN:]],
        bookmarks=[mark for mark in report.bookmarks if not _shown_otherwise(mark)],
        cards=[card_of(ledger, row) for row in rows[: _SHOWN + 1]],
        marks=Counter(mark.study for mark in report.bookmarks if mark.kind == "mark"),
        studies=len(rows),
        trials=ledger.trials.value("count(*)"),
        calls=ledger.calls.value("count(*)"),
        units=ledger.calls.value("total(units)"),
        reserved=ledger.calls.value("total(units)", priced=False),
    )


def _shown_otherwise(mark: Bookmark) -> bool:
    return mark.stopped or mark.kind in ("champion", "leader", "hunt", "night", "config")


def _consents(ledger: Ledger, rows: list[StudyRow]) -> Iterator[tuple[str, str]]:
    """The hypotheses whose terms wait for the user's yes, each with the command that gives it."""
    for row in rows:
        if (row.status, row.message) == ("open", CONSENT) and not is_dismissed(Diary(ledger), row):
            evidence = (evidence_of if row.kind == HYPOTHESIS else comparison_of)(ledger, row.name)
            yield row.name, dict(waiting_step(evidence))["Next"]
