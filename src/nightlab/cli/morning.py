"""The dashboard, steering, approval and publication, and freeing space."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli.commands import Answer, Bold, Output, app, command
from nightlab.cli.output import INTERRUPTED, say, working

if TYPE_CHECKING:
    from nightlab.release.records import RecordClaim


@app.command(epilog="Example: nightlab dashboard --open")
def dashboard(
    open_browser: Annotated[bool, Option("--open", help="Open it in your browser.")] = False,
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 8766,
    scheduled: Annotated[bool, Option("--scheduled", help="Keep the link's secret out of the output.")] = False,
    lab: common.Lab = None,
) -> None:
    """Serve the lab's dashboard to whoever has its link."""
    from nightlab.web.server import Dashboard

    with working():
        dashboard = Dashboard(lab, port)
    if scheduled:
        say(f"The dashboard is at {dashboard.link.partition('?')[0]} (`nightlab dashboard --open` lets you in)")
    else:
        say(f"The dashboard is at {dashboard.link} ({'running already' if dashboard.running else 'Ctrl-C stops it'})")
    if open_browser:
        dashboard.open_in_browser()
    if not dashboard.running:
        dashboard.serve()


@command("steer cvrp-1 'Leave the parser alone, and work on the inner loop.'")
def steer(
    study: common.Study,
    note: Annotated[str | None, Argument(metavar="[NOTE]", help="Without one, it lists the study's notes.")] = None,
    withdraw: Annotated[int | None, Option(metavar="N", help="Take note N out of the briefs to come.")] = None,
    lab: common.Lab = None,
) -> Output:
    """Give a study's model or agent a note, from its next brief on."""
    from nightlab.study.steering import steering_rows

    notes = nightlab.steer(study, note, withdraw=withdraw, lab=lab)
    yield Answer([vars(note) for note in notes])
    if note is not None:
        yield f"The note goes into the next brief of {study}, and stays in its briefs until you --withdraw it."
    yield [*steering_rows(notes)] or f"Study {study} has no notes."


@command("import results.tsv --name march")
def import_(
    log: Annotated[Path, Argument(metavar="LOG", help="Another tool's log, such as a results.tsv.")],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="[default: the file's]")] = None,
    metric: Annotated[str | None, Option(metavar="COLUMN", help="The score's column, if it is not obvious.")] = None,
    direction: Annotated[str | None, Option(metavar="min|max", help="Which way is better.")] = None,
    lab: common.Lab = None,
) -> Output:
    """Show an earlier log in the dashboard, as unvalidated."""
    from nightlab.report.wording import lab_option

    found = nightlab.import_log(log, name=name, metric=metric, direction=direction, lab=lab)
    yield Answer(found)
    best = "" if found.best is None else f"; the best {found.metric} is {found.best:.7g}"
    yield Bold(f"{found.name}: {found.experiments} experiments, {found.standing}{best}.")
    yield [*(("Note", note) for note in found.notes), ("Next", f"nightlab dashboard --open{lab_option(lab)}")]


@command("approve cvrp-1")
def approve(
    study: common.Study,
    include: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Further files of the problem's folder, or of the repository.")
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="Take the approval back.")] = False,
    lab: common.Lab = None,
) -> Output:
    """Approve a study's exact evidence, solver and solutions."""
    from nightlab.report.wording import lab_option

    if revoke:
        nightlab.revoke(study, lab=lab)
        yield Answer({"study": study, "approval": None}, f"Study {study} is not approved now.")
        return
    approved = nightlab.approve(study, include=include or (), lab=lab)
    yield Answer(approved, Bold(f"\nApproved {study}. {approved.claim}\n"))
    yield [
        *(("Limits", limit) for limit in approved.limits),
        ("Files", _listing(approved.files)),
        ("Approval", f"{approved.approval[:16]}; any change to these files cancels it"),
        ("Next", f"nightlab publish {study}{lab_option(lab)}"),
    ]


class _PublishOptions:
    out: Annotated[Path | None, Option(metavar="DIR", help="The bundle. [default: LAB/studies/STUDY/bundle]")] = None
    push: Annotated[str | None, Option(metavar="REMOTE", help="Commit the bundle, and push it there.")] = None
    branch: Annotated[str | None, Option(metavar="NAME", help="Where --push goes. [default: nightlab/STUDY]")] = None
    record: Annotated[bool, Option("--record", help="Claim records. It needs --reference.")] = False
    reference: Annotated[
        str | None, Option(metavar="FILE|URL", help="Current best-known values to claim records against.")
    ] = None
    with_instances: Annotated[
        bool | None,
        Option(
            "--with-instances/--without-instances",
            help="Needed with --push, unless the instances are public.",
        ),
    ] = None


@command("publish cvrp-1 --push git@example.org:me/results.git", _PublishOptions)
def publish(
    study: common.Study,
    dry_run: Annotated[bool, Option("--dry-run", help="Only verify: no files, and no sealed split.")] = False,
    **options: Any,
) -> Output:
    """Verify an approved study again, and write its bundle."""
    from nightlab.report.wording import near

    try:
        done = nightlab.publish(study, say=lambda line: say(f"{line} ...", err=True), dry_run=dry_run, **options)
    except KeyboardInterrupt:
        say("Interrupted. The same command goes on from here.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    yield Answer(done)
    yield Bold(f"\n{'A dry run: nothing was written' if dry_run else f'Published {study}'}. {done.claim}\n")
    where = f"{done.remote}, branch {done.branch}"
    pushed = f"{done.commit} to {where}" if done.commit else f"would go to {where}" if done.remote else "nothing sent"
    yield [
        *_results("not opened by a dry run" if dry_run else done.sealed, done.records),
        ("Verified", _verified(done.solutions, done.hunt)),
        ("Files", _listing(done.files)),
        ("Bundle", near(done.bundle)),
        ("Push", pushed),
    ]
    if not dry_run:
        yield [("Next", f"nightlab recheck {shlex.quote(near(done.bundle))}")]


@command("recheck lab/studies/cvrp-1/bundle")
def recheck(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="A folder that `publish` wrote.")],
    instances: Annotated[Path | None, Option(metavar="DIR", help="Where instances are that it leaves out.")] = None,
    sandbox: common.Sandbox = "auto",
) -> Output:
    """Verify a published bundle: hashes, solutions, statistics."""
    found = nightlab.recheck(bundle, instances=instances, sandbox=sandbox)
    yield Answer(found)
    yield Bold(f"\nThe bundle of {found.study} verifies. {found.claim}\n")
    verifier = f"that of the built-in {found.problem}" if found.builtin_verifier else "the bundle's own; read it"
    checked = [
        *_results(found.sealed, found.records),
        ("Verified", f"{found.files} files, {_verified(found.solutions, found.hunt)}"),
        ("Verifier", verifier),
    ]
    if found.repository:
        checked = [("Verified", f"{found.files} files and the statistics. Its README says how to time the patch again")]
    yield [*checked, ("Approval", found.approval[:16])]


@command("gc --dry-run")
def gc(
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
    lab: common.Lab = None,
) -> Output:
    """Free space in a lab, without touching evidence. Safe while studies run."""
    from rich.filesize import decimal

    found = nightlab.gc(dry_run=dry_run, lab=lab)
    yield Answer(found)
    verb = "Would free at least" if dry_run else "Freed"
    yield Bold(f"{verb} {decimal(found.freed)} in {found.lab}, which now takes {decimal(found.size)}.")
    for kind, saving in found.savings.items():
        if saving.count or saving.bytes != 0:
            amount = "size unknown until it is compacted" if saving.bytes is None else decimal(saving.bytes)
            yield f"  {kind:<20}{saving.count or '':>7}  {amount}"
    for reason in found.skipped:
        yield f"Not done: {reason}."
    if found.cache_size:
        yield f"Downloads and packages take {decimal(found.cache_size)} in {found.cache}; studies may need them."


def _verified(solutions: int, hunt: bool) -> str:
    from nightlab.report.wording import counted

    rest = "the chains" if hunt else "the statistics"
    return f"{counted(solutions, 'solution')}, and {rest}" if solutions else rest


def _results(sealed: str | None, records: list["RecordClaim"]) -> Iterator[tuple[str, str]]:
    yield "Sealed", sealed or "none was run"
    for r in records:
        yield "Record", f"{r.instance}: {r.value:.15g} against {r.reference:.15g} ({r.source}, {r.date})"


def _listing(files: Iterable[str]) -> str:
    """A repository's own files are named one by one, since the user must know which of them go out."""
    tops = Counter(name if name.startswith("uncommitted/") else "".join(name.partition("/")[:2]) for name in files)
    return ", ".join(f"{top} ({count})" if top.endswith("/") else top for top, count in tops.items())
