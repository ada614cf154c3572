"""`nightlab report`: every file of a report, and what the document says."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from nightlab.errors import NightlabError
from nightlab.report import comparison, hypothesis, solvers
from nightlab.report.charts import Chart, charts_of
from nightlab.report.charts.chart import FORMATS
from nightlab.report.charts.effect import effect_chart
from nightlab.report.code import Code, StudyCode
from nightlab.report.diagram import layer_diagram
from nightlab.report.document import (
    Block,
    FactList,
    Heading,
    Listing,
    Paragraph,
    Picture,
    TableBlock,
    as_html,
    as_markdown,
)
from nightlab.report.experiments import Experiment, Results
from nightlab.report.folder import Add
from nightlab.report.overview import IMPORTED, as_json, findings, overview
from nightlab.report.sheets import Row, cells, results_rows, sheet, without_empty_columns
from nightlab.report.source import ReportSource
from nightlab.report.text import evidence, headline
from nightlab.report.wording import figure
from nightlab.versions import patch

_HEADINGS = {
    "progress": "Progress",
    "pairs": "The pairs",
    "front": "Pareto front",
    "architecture_summary": "Architectures",
    "parameters_vs_error": "Size",
    "learning_curves": "Learning curves",
    "validation_curves": "Validation curves",
    "lineage": "Lineage",
    "instance_gaps": "Instances",
    "best_solution": "Best solution",
}
_TABLES_SHOWN = ("front", "architecture_summary", "instance_gaps")
_LANGUAGES = {".py": "python", ".c": "c", ".cpp": "cpp", ".hpp": "cpp", ".rs": "rust", ".patch": "diff"}
_MOST_DIAGRAMS, _MOST_FAMILIES, _MOST_FILES, _MOST_BYTES = 25, 12, 12, 100_000  # in the document


def write_report(source: ReportSource, add: Add) -> Results:
    """Gives the table, with a note of whatever had to be left out."""
    results, study = source.results, source.study
    if study and results.comparison:
        return _write_comparison(results, effect_chart(study, results, results.comparison), add)
    gaps = solvers.instance_gaps(study, results) if study else None
    body = [block for chart in filter(None, [*charts_of(results), gaps]) for block in _chart(chart, results, add)]
    if study and not results.families and not results.hypothesis:
        try:
            body += _chart(solution, results, add) if (solution := solvers.best_solution(study, results)) else []
        except NightlabError as error:
            results = replace(results, notes=[*results.notes, f"There is no picture of a solution. {error}"])
    body += _diagrams(results, add)
    body += _best_code(results, source.code) if source.code else []
    rows, found = results_rows(results), overview(results)
    body += [Heading("All experiments"), TableBlock(_for_reading(results, rows), study=results if study else None)]

    title, blocks = f"Report on {results.name}", [*_opening(results, [*findings(found)]), *body]
    if results.hypothesis:
        add("evidence.json", as_json(results.hypothesis))
    add("report.md", as_markdown(title, blocks))
    add("report.html", as_html(title, blocks))
    add("results.tsv", sheet(rows, "\t"))
    add("summary.json", as_json(found))
    return results


def _write_comparison(results: Results, chart: Chart | None, add: Add) -> Results:
    assert results.comparison
    verdict, facts, *rest = comparison.blocks(results.comparison)
    title, blocks = (
        f"Report on {results.name}",
        [verdict, facts, *(_chart(chart, results, add) if chart else []), *rest],
    )
    add("evidence.json", as_json(results.comparison))
    add("report.md", as_markdown(title, blocks))
    add("report.html", as_html(title, blocks))
    add("summary.json", as_json(overview(results)))
    return results


def _opening(results: Results, facts: list[tuple[str, str]]) -> list[Block]:
    if results.hypothesis:
        return [*hypothesis.blocks(results.hypothesis), Heading("Search"), FactList(facts)]
    if results.study:
        further = [] if results.study.hunt else facts  # they compare programs
        return [Paragraph(headline(results.study), strong=True), FactList([*evidence(results.study), *further])]
    return [Paragraph(IMPORTED, strong=True), FactList(facts)]


def _chart(chart: Chart, results: Results, add: Add) -> list[Block]:
    files = dict(zip(FORMATS, chart.render(*FORMATS), strict=True))
    if chart.rows:
        files |= {"csv": sheet(chart.rows, ","), "tsv": sheet(chart.rows, "\t")}
    for format, content in files.items():
        add(f"{chart.name}.{format}", content)
    shown = files["svg"] if len(files["svg"]) < 500_000 else files["png"]
    blocks: list[Block] = [
        Heading(_HEADINGS[chart.name]),
        Picture(f"{chart.name}.png", shown, chart.title, chart.caption),
    ]
    if chart.name in _TABLES_SHOWN:
        blocks.append(TableBlock(chart.rows, study=results if chart.name == "instance_gaps" else None))
    return blocks


def _for_reading(results: Results, rows: list[Row]) -> list[Row]:
    """What a reader looks for comes first."""
    first = ("commit", "status", results.metric, "early_score", "gain", "description")
    return [
        {"#": e.number, **{name: row[name] for name in first if name in row}, **row}
        for e, row in zip(results.experiments, rows, strict=True)
    ]


def _diagrams(results: Results, add: Add) -> list[Block]:
    """A file for each experiment with a graph, and their index. The document holds those that matter most."""
    pictures: dict[int, Picture] = {}
    rows: list[Row] = []
    for e in results.experiments:
        if graph := e.architecture:
            name, title = f"{results.stem(e)}.svg", f"{e.title} ({e.status}): {e.description}".rstrip(": ")
            add(f"layers/{name}", content := layer_diagram(graph, title).encode())
            pictures[e.number] = Picture(f"layers/{name}", content, title, folded=True)
            row = {"diagram": name} | cells(results, e, "status score early_score family parameters flops")
            rows.append(
                row | {"layers": len(graph.layers), "design": graph.fingerprint[:8], "description": e.description}
            )
    if not rows:
        return []
    about = (
        "Each diagram is drawn from the graph that a trial handed back. Graphs of one design differ only in names, "
        "sizes, depth and activations."
    )
    title, rows = f"Layer diagrams of {results.name}", without_empty_columns(rows)
    index: list[Block] = [Paragraph(about), TableBlock(rows, links="diagram")]
    add("layers/index.md", as_markdown(title, index))
    add("layers/index.html", as_html(title, index, alone=False))
    add("layers/index.tsv", sheet(rows, "\t"))
    wanted = [
        results.champion,
        results.finalist,
        results.best,
        results.start,
        *results.family_bests.values(),
        *results.leaders[::-1],
    ]
    ranked = dict.fromkeys(e.number for e in (*wanted, *results.experiments) if e and e.number in pictures)
    shown = [pictures[number] for number in sorted([*ranked][:_MOST_DIAGRAMS])]
    if len(shown) < len(rows):
        about += f" Here are {len(shown)} of the {len(rows)}; the folder layers/ has them all, with an index."
    return [Heading("Layer diagrams"), Paragraph(about), *shown]


def _best_code(results: Results, code: Code) -> list[Block]:
    bests = {f"the best {name} network": e for name, e in [*results.family_bests.items()][:_MOST_FAMILIES]}
    chosen = {"the champion": results.champion, "the finalist": results.finalist, **bests}
    if not any(e is results.best for e in chosen.values()):
        chosen["the best on dev" if results.study else "the best"] = results.best
    titles: dict[int, list[str]] = {}
    for title, e in chosen.items():
        if e:
            titles.setdefault(e.number, []).append(title)
    blocks = [
        block
        for number, names in titles.items()
        for block in _listings(results, code, results.experiments[number], ", and ".join(names))
    ]
    return [Heading("Code"), *blocks] if blocks else []


def _listings(results: Results, code: Code, experiment: Experiment, title: str) -> Iterator[Block]:
    if not (files := code.files(experiment)):
        return
    yield Heading(f"{title[0].upper()}{title[1:]}: {experiment.title}", 3)
    size = f", {experiment.parameters:,} parameters" if experiment.parameters else ""
    score = figure(experiment.any_score) or "none"
    yield Paragraph(f"{results.metric} {score}{size}; {experiment.status}. {experiment.description}")
    start = results.start and code.files(results.start)
    shown = dict([*files.items()][:_MOST_FILES])
    changes = patch(start, files) if start else b""
    if isinstance(code, StudyCode) and results.start:
        changes = code.changes(results.start, experiment)
    if changes:
        shown = {"changes since the start.patch": changes} | shown
    for name, content in shown.items():
        if len(content) > _MOST_BYTES or b"\0" in content:
            yield Paragraph(f"{name} is too long, or is not text. nightlab export writes the files.")
        else:
            language = _LANGUAGES.get(PurePosixPath(name).suffix, "")
            yield Listing(name.removesuffix(".patch"), content.decode(errors="replace"), language)
    if len(files) > _MOST_FILES:
        yield Paragraph(f"nightlab export writes all {len(files)} files.")
