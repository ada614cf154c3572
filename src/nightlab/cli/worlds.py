"""Commands for one world."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli import world_options as own
from nightlab.cli.commands import Answer, Output, command
from nightlab.cli.output import say_rows
from nightlab.cli.views import run_and_report, view_for
from nightlab.cli.world_options import World

if TYPE_CHECKING:
    from nightlab.kinds.explore.summary import WorldSummary


@command('world new dates "The datetime module"')
def new(
    name: World,
    territory: Annotated[str, Argument(metavar="[TERRITORY]", help="What there is to explore.")] = "",
    folder: Annotated[
        Path | None, Option("--from", metavar="DIR", help="A folder with world.md, and perhaps a trusted law.py.")
    ] = None,
    sandbox: common.Sandbox = "auto",
    **options: Any,
) -> Output:
    """Make a world from a description, or from a folder."""
    yield _made(nightlab.new_world(name, territory, folder=folder, sandbox=sandbox, **options), options["lab"])


@command("world generate 7 --family ca --difficulty 2")
def generate(
    seed: Annotated[str, Argument(metavar="SEED", help="A number or a word. Keep it from the explorer.")],
    family: own.Family = None,
    difficulty: own.Difficulty = 1,
    sandbox: common.Sandbox = "auto",
    **options: Any,
) -> Output:
    """Make a world with a hidden law."""
    name = nightlab.generate_world(seed, family=family, difficulty=difficulty, sandbox=sandbox, **options)
    yield _made(name, options["lab"])


@command("world list")
def list_(**options: Any) -> Output:
    """List the lab's worlds."""
    from nightlab.proposers.replies import one_line

    found = nightlab.list_worlds(**options)
    width = max(len(each.name) for each in found) + 2
    lines = [f"{'world':<{width}}{'status':<12}{'claims':>6}{'threads':>9}  territory"]
    for each in found:
        about = f"{each.family}, difficulty {each.difficulty}" if each.family else each.territory
        about = one_line(about.removeprefix(f"# {each.name}\n"), 60)
        lines.append(f"{each.name:<{width}}{each.status:<12}{each.claims:>6}{each.threads:>9}  {about}")
    yield Answer(found, "\n".join(lines))


@command("world status python")
def status(name: World, **options: Any) -> Output:
    """Show a world's claims, open questions and tools."""
    summary = _summary(name, **options)
    yield Answer(summary)
    view_for("explore").say_summary(summary, whole=False)


@command('world seed python "When are two equal strings one object?"')
def seed(name: World, question: Annotated[str, Argument(metavar="QUESTION")], **options: Any) -> Output:
    """Add an open question, which later threads are shown."""
    number = nightlab.seed_world(name, question, **options)
    yield Answer({"name": name, "question": number}, f"Question {number} is open in {name}.")


@command("world reset python")
def reset(name: World, **options: Any) -> Output:
    """Empty a world's archive, and keep a backup of it."""
    backup = nightlab.reset_world(name, **options)
    text = f"{name} is empty. All that it had is in the world {backup}."
    yield Answer({"name": name, "backup": backup}, text)


@command("world run ca-1 -n 5 --model ollama:qwen3:8b", own.RunOptions)
def run(
    name: World,
    threads: Annotated[
        int | None, Option("-n", "--threads", metavar="N", help="[default: 5, unless --hours or --budget ends the run]")
    ] = None,
    agents: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Explorers that take turns: a,b or a=opus,b=sol.")
    ] = None,
    model: own.Models = None,
    **options: Any,
) -> Output:
    """Explore a world."""
    yield from _run(nightlab.run_world, name, threads=threads, agents=agents, model=model, **options)


@command("world rollout ca-1 -g 8 --model opus", own.RunOptions)
def rollout(
    name: World,
    group: Annotated[int, Option("-g", "--group", metavar="G", help="How many threads to run from that state.")] = 4,
    model: own.Model = None,
    **options: Any,
) -> Output:
    """Run isolated threads from one state, for group-relative advantages."""
    stopped = yield from _run(nightlab.rollout, name, group=group, model=model, **options)
    threads = [] if stopped else _summary(name, options["lab"]).threads[-group:]
    say_rows(
        ("Group", f"{t.group}: thread {t.number} {t.outcome}, reward {t.reward:+.2f}, advantage {t.advantage:+.2f}")
        for t in threads
        if t.advantage is not None
    )


@command("world evolve ca-1 --model opus --budget 20", own.RunOptions)
def evolve(
    name: World,
    pairs: Annotated[int, Option(metavar="N", help="At most this many threads for each methodology.")] = 40,
    model: own.Model = None,
    **options: Any,
) -> Output:
    """Have the model write advice for itself, and keep it if it then explores better."""
    yield from _run(nightlab.evolve, name, pairs=pairs, model=model, **options)


@command("world audit ca-1 --model opus")
def audit(
    name: World,
    questions: Annotated[int, Option(metavar="N", help="For the model, with and without the archive.")] = 20,
    model: Annotated[str | None, Option(metavar="SPEC", help="[default: none; only the predictor is scored]")] = None,
    budget: own.Budget = None,
    **options: Any,
) -> Output:
    """Measure how well the archive and the predictor predict."""
    yield from _run(nightlab.audit_world, name, questions=questions, model=model, budget=budget, **options)


@command('world claim python --statement "round() takes halves to even" --check check.py')
def claim(
    name: World,
    statement: Annotated[str, Option(metavar="TEXT", help="What you claim.")],
    check: Annotated[Path, Option(metavar="FILE", help="A Python program that exits 0 only if that is true.")],
    supersedes: Annotated[list[int] | None, Option(metavar="N", help="A claim that yours covers.")] = None,
    model: Annotated[str | None, Option(metavar="SPEC", help="The judge. [default: none]")] = None,
    **options: Any,
) -> Output:
    """Test a claim of your own, and archive it if it holds. Exit status 1 if it is refused."""
    from nightlab.kinds.explore.established import admitted_text

    found = nightlab.claim(name, statement, check, supersedes=supersedes or (), model=model, **options)
    admitted = found.status == "admitted"
    head = admitted_text(found.number, found.reviewed).capitalize() if admitted else "Refused"
    yield Answer(dict(found) | {"admitted": admitted}, f"{head}: {found.reason}", status=0 if admitted else 1)


@command("world verify python")
def verify(name: World, **options: Any) -> Output:
    """Run all checks again; a second failure demotes a claim. Exit status 1 if any fails."""
    results = nightlab.verify_world(name, **options)
    failures = [
        f"claim {r.claim} failed{', and is demoted' if r.demoted else '; another failure demotes it'}:\n{r.error}"
        for r in results
        if not r.passed
    ]
    total = f"{len(results) - len(failures)} of {len(results)} checks pass."
    yield Answer(results, "\n".join([*failures, total]), status=1 if failures else 0)


@command("world deps ca-1")
def deps(name: World, **options: Any) -> Output:
    """Show which claims use which tools."""
    tools = _summary(name, **options).tools
    lines = [f"{t.name} ({t.agent}): {', '.join(f'claim {n}' for n in t.claims) or 'no claim'}" for t in tools]
    yield Answer(tools, "\n".join(lines) or f"{name} has no tools.")


@command("world stats ca-1")
def stats(name: World, **options: Any) -> Output:
    """Show the threads' outcomes and rewards, in all and by agent."""
    from nightlab.cli.views.explore import stats_text

    summary = _summary(name, **options)
    lines = [f"{who}: {stats_text(found)}" for who, found in [("All threads", summary.stats), *summary.agents.items()]]
    yield Answer(dict(summary.stats) | {"agents": summary.agents}, "\n".join(lines))


@command("world calibration ca-1 --out reliability.png")
def calibration(
    name: World,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The plot: .png, .svg or .pdf. [default: in the lab]")
    ] = None,
    **options: Any,
) -> Output:
    """Show the Brier score of the predictions, and plot their reliability."""
    found, plot = _summary(name, **options).calibration, nightlab.reliability_plot(name, out=out, **options)
    lines = [f"  confidence {each.confidence:4.0%}, right in {each.held:4.0%} of {each.count}" for each in found.bins]
    if plot:
        lines = [f"Brier score {found.brier:.3f}, over {found.predictions} predictions", *lines, f"Plot: {plot}"]
    yield Answer(dict(found) | {"plot": plot}, "\n".join(lines) or f"{name} has no scored predictions yet.")


def _summary(name: str, lab: Path | None) -> "WorldSummary":
    from nightlab.api import worlds

    return worlds.status(name, lab=lab)


def _run(action: Callable[..., Any], name: str, **options: Any) -> Output:
    return run_and_report(lambda watch: action(name, say=watch, **options), view_for("explore"))


def _made(name: str, lab: Path | None) -> Answer:
    from nightlab.report.wording import lab_option

    option = lab_option(lab)
    text = f"{name}\nNext: nightlab world run {name} --model SPEC{option}, or nightlab ask {name}{option}"
    return Answer({"name": name}, text)
