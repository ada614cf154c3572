"""Commands about problems and this machine."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli.commands import Answer, Bold, Output, app, command
from nightlab.cli.output import say, working
from nightlab.failures import FailureKind

if TYPE_CHECKING:
    from nightlab.api.checking import Check
    from nightlab.api.problems import Verified

Instance = Annotated[str, Argument(metavar="INSTANCE", help="A file; FILE:NAME for one of many; a size, as 26.")]
Picture = Annotated[Path | None, Option(metavar="FILE", help="Draw the solution, as .png, .svg or .pdf.")]


@command("problems")
def problems() -> Output:
    """List the built-in problems, and those of installed packages."""
    from nightlab.api import problems as api

    listed = api.problems()
    yield Answer(listed)
    for problem in listed:
        counts = ", ".join(f"{count} {split}" for split, count in problem.instances.items() if count)
        yield f"{problem.name:<21}{problem.description} ({counts}; {problem.time_limit:g} s a trial)"


@command("new my_routing --from cvrp")
def new(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write.")],
    source: Annotated[
        str | None,
        Option(
            "--from",
            metavar="SOURCE",
            help="A problem, a CSV file or a text. [default: a knapsack]",
        ),
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column of the CSV file to predict.")] = None,
    describe: Annotated[str | None, Option(metavar="TEXT", help="Have a model draft it from these words.")] = None,
    model: Annotated[str | None, Option(metavar="SPEC", help="The model for --describe.")] = None,
    sandbox: common.Sandbox = "auto",
    lab: common.Lab = None,
) -> Output:
    """Start a problem folder of your own."""
    problem = nightlab.new(folder, source, target=target, describe=describe, model=model, lab=lab, sandbox=sandbox)
    yield Answer(problem)
    path = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    yield f"Wrote {folder}: {', '.join(sorted(file.name for file in folder.iterdir()))}."
    yield from problem.notes
    if describe:
        yield Bold("A model wrote this draft. Read verify.py first: a gain is only as true as its rules.")
    yield [("Next", step) for step in (problem.needs, f"nightlab check {path}", f"nightlab run {path}") if step]


@command("check ./my_problem")
def check(
    problem: common.Problem,
    time_limit: common.TimeLimit = None,
    smoke: common.Smoke = False,
    metric: common.Metric = None,
    direction: common.Better = None,
    sandbox: common.Sandbox = "auto",
) -> Output:
    """Run a problem, attack its verifier, measure its noise."""
    seconds = common.SMOKE_SECONDS if smoke else time_limit
    checked = nightlab.check(problem, time_limit=seconds, metric=metric, direction=direction, sandbox=sandbox)
    yield Answer(checked, status=0 if checked.ok else 1)
    width = max(len(result.instance) for result in checked.results)
    for result in checked.results:
        yield f"{result.instance:<{width}}  {result.seconds:5.2f} s  {_verdict(result)}"
    yield Bold(f"\n{checked.name}: the start program {'runs' if checked.ok else 'fails'}.")
    yield list(_check_rows(checked))


def _check_rows(checked: "Check") -> Iterator[tuple[str, str]]:
    yield "Instances", ", ".join(f"{count} {split}" for split, count in checked.instances.items())
    if checked.metric:
        yield "Score", f"{checked.metric}, {checked.direction}"
    if checked.marks:
        yield "Tunable", ", ".join(checked.marks)
    if checked.attacks:
        refused = checked.attacks - len(checked.accepted) - len(checked.crashed)
        question = " Is each one that it accepted really feasible?" if checked.accepted else ""
        yield "Verifier", f"refused {refused} of {checked.attacks} damaged solutions.{question}"
    for attack in checked.accepted:
        better = ", BETTER than the real one" if attack.better else ""
        yield "Accepted", f"{attack.damage}: score {attack.score:.10g}{better}"
    for attack in checked.crashed:
        yield "Crashed", f"{attack.damage}: {attack.error}"
    if checked.control:
        yield "Control", f"{checked.control.verdict}: {checked.control.reason}"
    if checked.ok:
        trials = checked.trials_for_one_percent
        cost = f"about {trials} trials will confirm a gain of 1%" if trials else "a gain of 1% is too small to confirm"
        yield "Noise", f"{checked.noise:.2%} from seed to seed; {cost}"
    for warning in checked.warnings:
        yield "Note", warning


class _SolveOptions:
    time_limit: common.TimeLimit = None
    seed: Annotated[int, Option(metavar="N", help="The solver's seed.")] = 0
    program: Annotated[
        str,
        Option(metavar="WHICH", help="What to run: champion, shipped (champion), start (program), or a folder's."),
    ] = "champion"
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the solution here.")] = None
    picture: Picture = None
    sandbox: common.Sandbox = "auto"


@command("solve cvrp depot.vrp --time-limit 10 --out depot.sol", _SolveOptions)
def solve(problem: common.Problem, instance: Instance, **options: Any) -> Output:
    """Run the champion on an instance of your own."""
    solved = nightlab.solve(problem, instance, **options)
    yield Answer(solved, Bold(_verdict(solved)), status=0 if solved.feasible else 1)
    rows = [("Program", f"{solved.program}, for {solved.seconds:.2f} s"), ("Why", solved.why)]
    if solved.feasible:
        rows.append(("Solution", solved.out or "not saved; add --out FILE"))
    elif solved.failure in (FailureKind.TIME_OUT, FailureKind.INFEASIBLE):
        rows.append(("Next", "no feasible solution was found; give it longer, with --time-limit"))
    yield rows
    if solved.description:
        yield f"\n{solved.description}"


@command("verify cvrp X-n101-k25.vrp X-n101-k25.sol")
def verify(
    problem: common.Problem,
    instance: Instance,
    solution: Annotated[Path, Argument(metavar="SOLUTION", help="A solution file.")],
    picture: Picture = None,
    sandbox: common.Sandbox = "auto",
) -> Output:
    """Check a solution, and recompute its score."""
    verified = nightlab.verify(problem, instance, solution, picture=picture, sandbox=sandbox)
    yield Answer(verified, _verdict(verified), status=0 if verified.feasible else 1)


@command("data miplib_heur --from ~/Downloads/miplib")
def data(
    problem: common.Problem,
    source: Annotated[Path | None, Option("--from", metavar="FOLDER", help="Copy them from here instead.")] = None,
) -> Output:
    """Download the instances that a problem does not ship."""
    from nightlab.cli.panels import download_bars

    with download_bars() as report:
        found = nightlab.data(problem, source, report=report)
    fetched = f"All {found.files} files are in {found.folder}, with the right checksums; {found.fetched} are new."
    yield Answer(found, fetched if found.files else f"{problem} ships all of its instances.")


@command("doctor")
def doctor(sandbox: common.Sandbox = "auto") -> Output:
    """Check that the sandbox keeps its promises here."""
    found = nightlab.doctor(sandbox)
    yield Answer(found, status=0 if found.ok else 1)
    yield f"Python {found.python} on {found.system}, {found.cores} cores; the sandbox is {found.kind}\n"
    for finding in found.sandbox:
        yield f"  {'ok' if finding.holds else 'FAILED':<8}the sandbox {finding.promise}"
    for sentence in found.weaker:
        yield f"  {'note':<8}{sentence}"
    yield found.problem or ("\nReady." if found.ok else "\nSee docs/sandbox.md before you run a model's code here.")


@command("image cvrp tsp --sandbox podman")
def image(
    problems: Annotated[list[str] | None, Argument(metavar="[PROBLEM]...", help="Adds what these need.")] = None,
    sandbox: Annotated[str, Option(metavar="ENGINE[:NAME]", help="docker or podman, and the image's name.")] = "docker",
    base: Annotated[str | None, Option(metavar="IMAGE", help="With python3 and pip. [default: python:slim]")] = None,
    show: Annotated[bool, Option("--print", help="Only print the Containerfile.")] = False,
) -> Output:
    """Build the image for --sandbox docker or podman. It downloads a base image and packages."""
    from nightlab.api import system

    if show:
        text = system.recipe(*problems or (), base=base)
        yield Answer({"containerfile": text}, text.removesuffix("\n"))
    else:
        built = system.build_image(*problems or (), sandbox=sandbox, base=base)
        yield Answer(built, f"Built {built.name}, {built.digest}. Next: nightlab doctor --sandbox {sandbox}")


@app.command(epilog="Example: nightlab init")
def init() -> None:
    """Write a nightlab.toml to edit. It is optional."""
    from nightlab.config import FILE, write_template

    with working():
        write_template(Path(FILE))
    say(f"Wrote {FILE}. No model is used until you name one there or with --model.")


def _verdict(result: "Verified") -> str:
    from nightlab.study.wording import percent

    if result.score is None:
        return result.reason or "no solution"
    extras = [result.notes, *(f"{name} {value:.8g}" for name, value in result.metrics.items())]
    if best := result.reference:
        gap = "matched" if result.matches_reference else percent((result.score - best) / abs(best))
        extras.append(f"{result.reference_kind} {best:.13g}, {gap}")
    if result.beats_reference:
        extras.append(
            f"better than the reference value ({result.reference_source or 'undated'}), which may be out of date"
        )
    return f"feasible, score {result.score:.12g}" + (f" ({'; '.join(filter(None, extras))})" if any(extras) else "")
