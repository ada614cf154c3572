"""Commands for hypothesis studies."""

import functools
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli.commands import Answer, Bold, Output, command, family
from nightlab.cli.views import run_and_report, view_for

family("hypothesis check hypothesis.yaml", "Test whether a change helps, or whether some network meets a goal.")
File = Annotated[Path, Argument(metavar="FILE", help="A hypothesis.yaml.")]
Task = Annotated[
    str | None,
    Option("--problem", metavar="PROBLEM", help="What it is tested on. [default: `problem:` in the file]"),
]


@command("hypothesis check hypothesis.yaml")
def check(file: File, problem: Task = None) -> Output:
    """Validate a hypothesis, without a model."""
    checked = nightlab.check_hypothesis(file, problem=problem)
    yield Answer(checked)
    yield Bold(f"{file} can be registered.\n")
    if checked.kind == "comparison":
        effect = f"{100 * checked.smallest_effect:g}% of the control's score" if checked.relative else None
        yield [
            ("Problem", checked.problem),
            ("Control", checked.control),
            ("Treatment", checked.treatment or "none is named, so a model will write one from the thesis"),
            ("Effect", "at least " + (effect or f"{checked.smallest_effect:g}, in the score's units")),
        ]
        if checked.diff:
            yield f"\n{checked.diff.rstrip()}"
        return
    rows = [("Thesis", checked.thesis), ("Task", checked.task or "none is named, so a model will draft one")]
    for name, criterion in checked.criteria.items():
        checks = " and ".join(map(str, criterion.predicates)) or f"{criterion.text} (prose; a model makes it checkable)"
        rows.append(("Success" if name[0] == "S" else "Failure", checks))
    rows += [("Success", f"{'with' if has else 'without'} {name}") for name, has in checked.features.items()]
    rows += [("Primary", checked.primary), ("Seeds", ", ".join(map(str, checked.seeds)))]
    rows += [("Budget", f"{name} {value:g}") for name, value in checked.training_budget.items()]
    if checked.unread:
        rows.append(("Unchecked", ", ".join(checked.unread)))
    yield rows


class _RunOptions:
    problem: Task = None
    model: Annotated[list[str] | None, Option(metavar="SPEC", help="PROVIDER:NAME, an alias, or agent.")] = None
    judge: Annotated[str | None, Option(metavar="SPEC", help="A network search's judge. [default: its model]")] = None
    candidates: Annotated[int | None, Option(metavar="N", help="Networks to try. [default: 20, if no limit]")] = None
    hours: Annotated[float | None, Option(metavar="H", help="Total running time.")] = None
    trials: Annotated[int | None, Option(metavar="N", help="Runs in all.")] = None
    budget: Annotated[float | None, Option(metavar="UNITS", help="The allowance, in dollars at API prices.")] = None
    tune: Annotated[int | None, Option(metavar="N", help="In a search, settings for each network. [default: 6]")] = None
    time_limit: common.TimeLimit = None
    workers: common.Workers = None
    cluster: common.Cluster = None
    seed: common.Seed = None
    sandbox: common.Sandbox = "auto"


@command("hypothesis run hypothesis.yaml --yes", _RunOptions)
def run(
    file: File,
    study: common.Name = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the test's terms without asking.")] = False,
    **options: Any,
) -> Output:
    """Lock a hypothesis's terms, run its trials, and give a verdict."""
    from nightlab.api.hypotheses import kind_of_file, register_hypothesis

    view = view_for(kind_of_file(file))
    if not yes and sys.stdin.isatty():  # before the live view takes the terminal
        study = register_hypothesis(file, consent=functools.partial(_consents, view), study=study, **options)
    yield from run_and_report(nightlab.run_hypothesis, view, file=file, study=study, yes=yes, **options)


def _consents(view: Any, terms: Any) -> bool:
    view.say_terms(terms)
    return typer.confirm("\nLock these terms, and start?", err=True)
