"""The reports' charts, drawn to a page's width and in its colours, with a link on each experiment."""

import functools
import hashlib
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote
from xml.etree import ElementTree

from fastapi import APIRouter, Query, Request, Response

from nightlab.api.imports import read_import
from nightlab.kinds.explore.summary import summarise
from nightlab.ledger import Ledger
from nightlab.report.charts import Chart, lineage, progress
from nightlab.report.charts.chart import BLUE, GREEN, GREY, INK, RED, saved
from nightlab.report.charts.reliability import reliability
from nightlab.report.claims import gain_text
from nightlab.report.experiments import Results
from nightlab.report.study import read_study
from nightlab.report.wording import figure, one_line
from nightlab.web.pages import OpenLedger, at_home, picture

router = APIRouter()
Width = Annotated[int, Query(ge=240, le=2000)]

_SVG = "http://www.w3.org/2000/svg"
_PIXELS = 86  # to an inch, at which the charts' type has the size of the page's small print
_HEIGHTS = {"progress": 440, "lineage": 340, "reliability": 340}  # pixels; charts.css keeps this room for them
_COLOURS = {GREY: "faint", BLUE: "lead", GREEN: "good", RED: "bad", INK: "ink"}
_COLOURS |= {"#000000": "soft", "#b0b0b0": "faint", "#ffffff": "card"}  # matplotlib's own
ElementTree.register_namespace("", _SVG)


def chart_version(ledger: Ledger, name: str) -> str:
    """It changes when a study's progress or lineage may have."""
    row, settled = ledger.study(name), ledger.candidates.value("total(status != 'pending')", study=name)
    return hashlib.sha256(repr((row.created, row.state, settled)).encode()).hexdigest()[:12]


@router.get("/studies/{name}/reliability.svg")
def _world_chart(ledger: OpenLedger, name: str, width: Width = 360) -> Response:
    return picture(_for_page(reliability(summarise(ledger, name)), width))


@router.get("/studies/{name}/{chart}.svg")
def _study_chart(
    request: Request, ledger: OpenLedger, name: str, chart: Literal["progress", "lineage"], width: Width = 740
) -> Response:
    """A study's progress or lineage. It is drawn again only when the study has moved on."""
    return picture(at_home(request, _study_svg(ledger.folder, name, chart_version(ledger, name), chart, width)))


@router.get("/imports/{name}/progress.svg")
def _log_chart(ledger: OpenLedger, name: str, width: Width = 1100) -> Response:
    results = replace(read_import(ledger, name)[1], outline=True)
    return picture(_for_page(progress(results), width, results))


@functools.lru_cache(32)
def _study_svg(lab: Path, name: str, version: str, chart: str, width: int) -> str:
    results = _outline(lab, name, version)
    return _for_page(progress(results) if chart == "progress" else lineage(results), width, results)


@functools.lru_cache(2)
def _outline(lab: Path, name: str, version: str) -> Results:
    with Ledger(lab) as ledger:
        return read_study(ledger, name, outline=True)


def _for_page(chart: Chart | None, width: int, results: Results | None = None) -> str:
    if not chart:
        return f'<svg xmlns="{_SVG}"/>'
    size = width / _PIXELS, _HEIGHTS[chart.name] / _PIXELS
    with replace(chart, title="", size=size).drawn() as (drawing, spots):
        svg = ElementTree.fromstring(saved(drawing, "svg"))
        places = [drawing.axes[0].transData.transform((spot.x, spot.y)) * 72 / drawing.dpi for spot in spots]
    _restyle(svg)
    for spot, (x, y) in zip(spots, places, strict=True):
        assert results
        place = {"cx": f"{x:.1f}", "cy": f"{72 * size[1] - y:.1f}", "r": "6", "fill": "transparent"}
        circle = ElementTree.SubElement(
            _link(svg, results, spot.number), "circle", {"class": f"spot {spot.kind}"} | place
        )
        ElementTree.SubElement(circle, "title").text = _tip(results, spot.number)
    return ElementTree.tostring(svg, encoding="unicode")


def _restyle(svg: ElementTree.Element) -> None:
    """A page allows no inline style, so each becomes attributes, with the page's colours where it has them."""
    for parent in svg.iter():
        parent[:] = [child for child in parent if not child.tag.endswith(("}style", "}metadata"))]
    for element in svg.iter():
        for name, value in re.findall(r"([\w-]+): ([^;]+)", element.attrib.pop("style", "")):
            element.set(name, f"var(--{_COLOURS[value]}, {value})" if value in _COLOURS else value)
        if font := re.search(r"[\d.]+px", element.attrib.pop("font", "")):  # before matplotlib 3.10
            element.set("font-size", font[0])
    svg.attrib = {"viewBox": svg.attrib["viewBox"], "fill": "var(--soft, #000000)", "stroke-linejoin": "round"}


def _link(svg: ElementTree.Element, results: Results, number: int) -> ElementTree.Element:
    """The element to put an experiment's spot in. A log's rows have no pages."""
    if not results.study:
        return svg
    candidate = results.study.candidates[number - 1].number if number else 0
    address = f"/studies/{quote(results.name, safe='')}/candidates/{candidate}"
    return ElementTree.SubElement(svg, "a", href=address, target="_top", tabindex="-1")


def _tip(results: Results, number: int) -> str:
    e = results.experiments[number]
    height = gain_text(e.gain, results.relative) if results.study else figure(e.score)
    earlier = results.champion and e.status == "champion" and e.number != results.champion.number
    return one_line(f"{e.title} {'earlier champion' if earlier else e.status} {height}: {e.description}", 120)
