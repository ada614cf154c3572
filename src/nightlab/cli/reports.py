"""Commands that write reports and exports."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nightlab
from nightlab.cli.commands import Answer, Bold, Output, command

if TYPE_CHECKING:
    from nightlab.report.overview import Written


Source = Annotated[
    str, Argument(metavar="STUDY|results.tsv", help="A study's name, or another tool's log, which is only read.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write. Other files in it are left alone.")]


class _LogOptions:
    metric: Annotated[
        str | None, Option(metavar="COLUMN", help="The score's column in a log, if it is not obvious.")
    ] = None
    direction: Annotated[
        str | None, Option(metavar="min|max", help="Which is better, where the name does not say.")
    ] = None
    repo: Annotated[
        Path | None, Option(metavar="DIR", help="A log's git repository. [default: the one it lies in]")
    ] = None


@command("report cvrp-1 --out report", _LogOptions)
def report(source: Source, out: Out, **options: Any) -> Output:
    """Write charts, tables, a Markdown report and an HTML page."""
    yield from _tell(nightlab.write_report(source, out, **options), ["report.html", "report.md"])


@command("export results.tsv --out experiments --files train.py", _LogOptions)
def export(
    source: Source,
    out: Out,
    files: Annotated[
        list[str] | None,
        Option(metavar="GLOBS", help="As in train.py,'lib/*'. [default: the editable files; a log's changed ones]"),
    ] = None,
    **options: Any,
) -> Output:
    """Write a folder for each experiment, with its files and its patch."""
    written = nightlab.export(source, out, files=files or (), **options)
    copies = {"best_experiment": written.best, "champion": written.champion, "finalist": written.finalist}
    yield from _tell(written, ["manifest.tsv", *(name for name, chosen in copies.items() if chosen)])


def _tell(written: "Written", chief: list[str]) -> Output:
    from nightlab.report.overview import findings
    from nightlab.report.wording import near

    yield Answer(written, Bold(f"\n{written.name} ({written.evidence})\n"))
    yield list(findings(written))
    yield [("Wrote", f"{len(written.files)} files"), *(("", near(str(Path(written.out, name)))) for name in chief)]
