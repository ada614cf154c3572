"""Commands that run and show studies."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli.commands import Answer, Output, command
from nightlab.cli.output import say
from nightlab.cli.views import run_and_report, view_for, view_of


class _Limits:
    hours: Annotated[float | None, Option(metavar="H", help="Total running time, confirmation included.")] = None
    trials: Annotated[int | None, Option(metavar="N", help="Total runs of a program, confirmation included.")] = None
    budget: Annotated[
        float | None, Option(metavar="UNITS", help="The most to spend on model calls, in dollars at API prices.")
    ] = None
    cluster: common.Cluster = None


class _SetUp:
    study: common.Name = None
    workers: common.Workers = None
    seed: common.Seed = None
    sandbox: common.Sandbox = "auto"


class _Search:
    model: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC",
            help="PROVIDER:NAME, an alias, tuner or agent. Several take turns. [default: tuner]",
        ),
    ] = None
    candidates: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Candidates to try. [default: 50, unless --hours, --trials or --budget ends the study]",
        ),
    ] = None
    start: Annotated[
        str | None,
        Option(metavar="champion|shipped|DIR", help="Start from the best champion, the shipped one, or a folder's."),
    ] = None
    instances: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Use only these dev instances. No gain is then confirmed."),
    ] = None
    routing: Annotated[
        str | None, Option(metavar="POLICY", help="scheduled, ordered, auto, paired, or one family or model.")
    ] = None
    model_chain: Annotated[
        list[str] | None, Option(metavar="SPECS", help="Models to fall back on, as in fable,opus,astra.")
    ] = None
    disable_family: Annotated[list[str] | None, Option(metavar="FAMILY", help="Never use this provider.")] = None
    tune: Annotated[
        int | None,
        Option(metavar="N", help="Settings to try on a promising candidate. [default: 6; for an agent, 0]"),
    ] = None
    metric: common.Metric = None
    direction: common.Better = None


class _Hunt:
    hunt: Annotated[
        list[str] | None,
        Option(metavar="INSTANCES", help="Seek the best solutions, not a better program: sizes, files, dev or none."),
    ] = None
    polish: Annotated[
        str | None, Option(metavar="FILE|STUDY", help="Begin the hunt with this solution, or with that hunt's best.")
    ] = None
    credit: Annotated[str | None, Option(metavar="TEXT", help="Who made the solution in --polish FILE.")] = None


class _Repository:
    bench: Annotated[
        str | None, Option(metavar="COMMAND", help="PROBLEM is a repository, and this command's time is the score.")
    ] = None
    test: Annotated[str | None, Option(metavar="COMMAND", help="Its tests, which must go on passing.")] = None
    confirm_bench: Annotated[
        str | None, Option(metavar="COMMAND", help="A workload that no proposer sees, to confirm the gain on.")
    ] = None
    edit: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Files that may change. [default: all but tests, benchmarks and build settings]"),
    ] = None
    data: Annotated[
        list[str] | None, Option(metavar="PATH", help="Ignored or outside files that the commands may read.")
    ] = None


@command("demo", _SetUp)
def demo(**options: Any) -> Output:
    """Improve a routing solver in a minute or two, with no model."""
    say("Tuning a vehicle-routing solver on CVRPLIB instances. The tuner is model-free: nothing is sent.", err=True)
    yield from run_and_report(nightlab.demo, view_for("improve"), **options)


@command(
    'run . --bench "python bench.py" --test "pytest -q" --model opus --hours 8',
    _Repository,
    _Search,
    _Hunt,
    _Limits,
    _SetUp,
)
def run(
    problem: common.Problem, time_limit: common.TimeLimit = None, smoke: common.Smoke = False, **options: Any
) -> Output:
    """Search for a better program, and confirm the gain."""
    seconds = common.SMOKE_SECONDS if smoke else time_limit
    yield from run_and_report(nightlab.run, view_for("improve"), problem=problem, time_limit=seconds, **options)


@command("resume cvrp-1", _Limits)
def resume(
    study: common.Study,
    model: Annotated[list[str] | None, Option(metavar="SPEC", help="Go on with these proposers instead.")] = None,
    **options: Any,
) -> Output:
    """Go on with a study that stopped, or give it other models or limits."""
    yield from run_and_report(nightlab.resume, view_of(study, options["lab"]), study=study, model=model, **options)


@command("finish cvrp-1")
def finish(study: common.Study, lab: common.Lab = None) -> Output:
    """End a study that is open or stopped, and confirm its leader."""
    yield from run_and_report(nightlab.finish, view_of(study, lab), study=study, lab=lab)


@command("apply cvrp-1 --branch faster")
def apply(
    study: common.Study,
    branch: Annotated[str | None, Option(metavar="NAME", help="A new branch. [default: nightlab/STUDY]")] = None,
    lab: common.Lab = None,
) -> Output:
    """Commit the champion on a new branch of your repository. Your checkout stays as it is."""
    done = nightlab.apply(study, branch=branch, lab=lab)
    yield Answer(done, f"Committed {done.commit[:10]} on the new branch {done.branch}: {', '.join(done.files)}")
    if done.uncommitted:
        yield "The commit before it has the uncommitted changes that the study started from."
    git = "git" if Path.cwd().is_relative_to(done.repository) else f"git -C {shlex.quote(done.repository)}"
    yield [("Read it", f"{git} show {done.branch}"), ("Take it", f"{git} {done.how_to_take}")]


@command("show cvrp-1")
def show(
    study: Annotated[str | None, Argument(metavar="[STUDY]", help="Without it, the lab's studies are listed.")] = None,
    whole: Annotated[bool, Option("--all", help="Every fact and candidate, or every study.")] = False,
    lab: common.Lab = None,
) -> Output:
    """Show a study's result, or list the studies."""
    if study is None:
        from nightlab.report.card import listing

        cards = nightlab.list_studies(lab=lab)
        yield Answer(cards, listing(cards, lab, whole))
        return
    summary = nightlab.show(study, lab=lab)
    yield Answer(summary)
    view_of(study, lab).say_summary(summary, whole)


@command("compare miplib_heur-1 --baseline HiGHS")
def compare(
    study: common.Study,
    baseline: Annotated[str | None, Option(metavar="NAME", help="One of the problem's. [default: all]")] = None,
    lab: common.Lab = None,
) -> Output:
    """Test a study's best program against a named baseline."""
    from nightlab.cli.live import live_view
    from nightlab.report.claims import gain_text, versus_text

    with live_view() as watch:
        comparisons = nightlab.compare(study, baseline, lab=lab, watch=watch)
    yield Answer(comparisons)
    for found in comparisons:
        untested = "that is too small a lead to test, so nothing is claimed"
        verdict = versus_text(found.test) if found.test else untested
        yield f"{found.program} against {found.baseline}: {gain_text(found.dev_gain, found.relative)} on dev; {verdict}"


@command("retrospect cvrp-1 --model opus")
def retrospect(
    study: common.Study,
    model: Annotated[str | None, Option(metavar="SPEC", help="The writer. [default: the study's own]")] = None,
    lab: common.Lab = None,
) -> Output:
    """Have a model write a study's lessons for later studies."""
    lessons = nightlab.retrospect(study, model=model or (), lab=lab)
    yield Answer({"study": study, "lessons": lessons}, lessons)
