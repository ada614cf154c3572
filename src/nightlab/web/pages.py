"""What every page needs: the lab, the templates, and the kinds of answer."""

import json
import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from nightlab.api.steering import MOST_CHARACTERS, why_not_steerable
from nightlab.decide.pairs import mean
from nightlab.ledger import Ledger
from nightlab.ledger.table import Table
from nightlab.night.morning import spent_text
from nightlab.night.records import Diary, MarkRow
from nightlab.night.text import RESERVED, plan_row, units_text
from nightlab.report import claims, wording
from nightlab.report.card import StudyCard, card_of
from nightlab.report.rendering import templates_of
from nightlab.report.stops import CALL_OUTCOMES, Stop, stop_of
from nightlab.report.study import open_study
from nightlab.study.steering import SteeringNote, notes_of
from nightlab.study.study import KIND, Study
from nightlab.web.views.diff import with_kinds
from nightlab.web.views.logs import cause_in
from nightlab.web.views.markup import from_markdown, labelled

Item = TypeVar("Item")
PAGE_SIZE = 100
_LINK = re.compile(r'<[^<>]*(?:href|src|action)="(?=/)')
TEMPLATES = templates_of("nightlab.web")
TEMPLATES.globals |= {
    "CALL_OUTCOMES": CALL_OUTCOMES,
    "LONGEST_NOTE": MOST_CHARACTERS,
    "MEANINGS": claims.MEANINGS,
    "RESERVED": RESERVED,
    "spent_text": spent_text,
    "units_text": units_text,
}
TEMPLATES.filters |= {
    "brief": claims.brief_text,
    "cause_in": cause_in,
    "counted": wording.counted,
    "duration": wording.duration,
    "figure": wording.figure,
    "gain": claims.gain_text,
    "interval": claims.interval_text,
    "kinds": with_kinds,
    "labelled": labelled,
    "markdown": from_markdown,
    "mean_score": lambda trials: mean(trial.score for trial in trials) if trials else None,
    "near": wording.near,
    "plan_row": plan_row,
    "range": claims.range_text,
    "rescued": claims.rescued_text,
    "share": wording.share,
    "study_url": lambda name: f"/studies/{quote(name, safe='')}",
    "when": lambda seconds: time.strftime("%a %d %b %Y, %H:%M", time.localtime(seconds)),
}


def render(request: Request, template: str, **values: object) -> HTMLResponse:
    """A page, from a template and its values."""
    lab: Path = request.app.state.lab
    option = wording.lab_option(lab)
    path, now = request.url.path.removeprefix(_home(request)), time.strftime("%a %d %b, %H:%M:%S")
    common = {"path": path, "now": now, "token": request.app.state.token, "lab": lab.name, "lab_option": option}
    common["restart"] = f"nightlab dashboard --open --port {request.scope['server'][1]}{option}"
    return HTMLResponse(at_home(request, TEMPLATES.get_template(template).render(common | values)))


def _home(request: Request) -> str:
    return str(request.scope["root_path"])


def at_home(request: Request, markup: str) -> str:
    """With its links under the visitor's home (see `guard`). Text from others has no `<`, so none of it is changed."""
    return _LINK.sub(rf"\g<0>{_home(request)}", markup)


def see(request: Request, path: str) -> Response:
    """After an action. Only a path of this site is followed."""
    return RedirectResponse(_home(request) + quote("/" + path.lstrip("/"), safe="/?=&"), 303)


def picture(svg: str) -> Response:
    """matplotlib styles its SVG inline. No script runs in it, even where it is opened by itself."""
    policy = (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox allow-top-navigation-by-user-activation"
    )
    return Response(svg, media_type="image/svg+xml", headers={"Content-Security-Policy": policy})


@dataclass(frozen=True)
class Page(Generic[Item]):
    """One page of a long list."""

    items: Sequence[Item]
    number: int
    count: int


def page_of(items: Sequence[Item], number: int) -> Page[Item]:
    """The page with this number, or the nearest."""
    count = max(math.ceil(len(items) / PAGE_SIZE), 1)
    number = min(max(number, 1), count)
    return Page(items[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, count)


def few_columns(table: Table[Any], columns: str, study: str) -> list[list[Any]]:
    """Of all a study's rows, the highest first. SQLite packs them, several times quicker than rows are read."""
    return sorted(json.loads(table.value(f"json_group_array(json_array({columns}))", study=study)), reverse=True)


def _folder(request: Request) -> Path:
    return Path(request.app.state.lab)


Lab = Annotated[Path, Depends(_folder)]


def _ledger(lab: Lab) -> Iterator[Ledger]:
    with Ledger(lab) as ledger:
        yield ledger


def _ledger_if_any(lab: Lab) -> Iterator[Ledger | None]:
    yield from _ledger(lab) if Ledger.exists(lab) else [None]


OpenLedger = Annotated[Ledger, Depends(_ledger)]
LedgerIfAny = Annotated[Ledger | None, Depends(_ledger_if_any)]


@dataclass(frozen=True)
class StudyHead:
    """What stands above each of a study's pages."""

    card: StudyCard
    marks: dict[int | None, MarkRow]  # by the candidate's number; None for the study itself
    stop: Stop | None
    notes: list[SteeringNote]
    steerable: bool
    repository: bool
    front: list[str]  # the candidates on the Pareto front

    def role(self, status: str, id: str) -> str:
        """A candidate's status as it is now: only one is the champion, and only one leads."""
        if self.card.kind != KIND or status not in ("champion", "leader"):
            return status
        if self.card.hunt:
            return "improved the best"
        if id == (self.card.champion if status == "champion" else self.card.leader):
            return status
        return "on the front" if id in self.front else f"earlier {status}"


def head_of(ledger: Ledger, name: str) -> StudyHead:
    """Of a study of any kind."""
    row = ledger.study(name)
    stop = stop_of(ledger, row)
    return StudyHead(
        card=card_of(ledger, row),
        marks={mark.number: mark for mark in Diary(ledger).marks.all(study=name, open=True)},
        stop=stop,
        notes=notes_of(ledger, name),
        steerable=not why_not_steerable(row) and (not stop or stop.resumable),
        repository=bool(row.frozen.get("editable", {}).get("tree")),
        front=list(row.state.get("front", ())),
    )


def _study(ledger: OpenLedger, name: str) -> Study:
    return Study(ledger, name)


def _search(ledger: OpenLedger, name: str) -> Study:
    return open_study(ledger, name)


OpenStudy = Annotated[Study, Depends(_study)]
OpenSearch = Annotated[Study, Depends(_search)]  # a hypothesis has candidates too
