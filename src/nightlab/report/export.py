"""`nightlab export`: a folder for each experiment, and a manifest."""

from collections.abc import Sequence

from nightlab.errors import InputError
from nightlab.report.code import StudyCode, picker
from nightlab.report.compact import compact
from nightlab.report.experiments import Results
from nightlab.report.folder import Add
from nightlab.report.overview import ExperimentEntry, Overview, as_json, entry, overview
from nightlab.report.sheets import results_rows, sheet
from nightlab.report.source import ReportSource
from nightlab.versions import Files, patch

_PATCH, _METADATA, _GRAPH = "changes.patch", "metadata.json", "architecture.json"


class Exported(ExperimentEntry):
    """An experiment's metadata.json."""

    metric: str
    evidence: str
    folder: str
    files: list[str] | None  # None if its code is not to be had
    patch_against: str | None


class _ExportManifest(Overview):
    rows: list[Exported]


def write_export(source: ReportSource, patterns: Sequence[str], add: Add) -> Results:
    """Add each experiment's folder and the manifest. `patterns` pick the files."""
    results, code, pick = source.results, source.code, picker(patterns)
    copies = {"best_experiment": results.best, "champion": results.champion, "finalist": results.finalist}
    rows: list[Exported] = []
    seen: set[str] = set()
    for e in results.experiments:
        files, base = (code.files(e, pick), code.base(e, pick)) if code else (None, None)
        seen.update(files or ())
        content = dict(_beside_ours(files or {}))
        row = Exported(
            **dict(entry(results, e)),
            metric=results.metric,
            evidence=results.evidence,
            folder=f"experiments/{results.stem(e)}",
            files=None if files is None else sorted(content),
            patch_against=base[0] if base and files is not None else None,
        )
        rows.append(row)
        content[_METADATA] = as_json(row)
        if files is not None:
            if (
                isinstance(code, StudyCode)
                and e.parent is not None
                and code.files(results.experiments[e.parent]) is not None
            ):
                content[_PATCH] = code.changes(results.experiments[e.parent], e, pick)
            else:
                content[_PATCH] = patch(base[1], files) if base else b""
        if e.architecture:
            content[_GRAPH] = as_json(e.architecture)
        for folder in (row.folder, *(name for name, chosen in copies.items() if chosen is e)):
            for name, data in content.items():
                add(f"{folder}/{name}", data)
    for pattern in patterns:
        if (matches := picker([pattern])) and not any(map(matches, seen)):
            known = any(row.files is not None for row in rows)
            cause = "matches no file of any experiment" if known else "needs the log's git repository (--repo)"
            raise InputError(f"--files: '{pattern}' {cause}. Nothing was written.")
    table = [
        {**cells, "folder": row.folder, "files": " ".join(row.files or [])}
        for cells, row in zip(results_rows(results), rows, strict=True)
    ]
    add("manifest.tsv", sheet(table, "\t"))
    add("manifest.json", as_json(_ExportManifest(**dict(overview(results)), rows=rows)))
    if isinstance(code, StudyCode) and results.champion:
        add("champion.patch", code.whole_patch(results.champion))
    if results.study:
        add("study.json", compact(results.study))
    if evidence := results.hypothesis or results.comparison:
        add("evidence.json", as_json(evidence))
    return results


def _beside_ours(files: Files) -> Files:
    """If one of them has the name of one of ours, they all go into files/."""
    clash = any(name.partition("/")[0].lower() in (_PATCH, _METADATA, _GRAPH) for name in files)
    return {f"files/{name}": content for name, content in files.items()} if clash else files
