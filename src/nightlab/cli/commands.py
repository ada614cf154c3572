"""How a function becomes a command: its example, its shared options, and how its answer is printed."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, get_type_hints

import typer
from typer.core import TyperGroup

from nightlab.cli import options as common
from nightlab.cli.output import say, say_json, say_rows, working


class Answer(NamedTuple):
    """What a command yields first: the value that `--json` prints, the text in its place, and the exit status."""

    value: object
    text: str | None = None
    status: int = 0
    error: str | None = None  # why it stopped early; it is printed last


class Bold(str):
    """A line that stands out."""


# After its answer, a command may yield further text, and rows with labels.
Output = Generator[Answer | str | list[tuple[str, str]], None, Any]

_JOBS = {
    "Improve a program": "demo run show resume finish apply",
    "Be the proposer, or let a coding agent be": "ask tell steer mcp",
    "Write and use problems": "problems new check solve verify data",
    "Read the results": "dashboard report export compare retrospect import",
    "Publish the evidence": "approve publish recheck",
    "Ask other questions": "hypothesis world atlas",
    "Set up and maintain": "doctor init night image gc",
}


class _ByJob(TyperGroup):
    """Lists the commands under the jobs that they do."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in _JOBS.items():
            commands = [(name, self.commands[name]) for name in names.split() if name in self.commands]
            with formatter.section(job):
                formatter.write_dl([(f"{name:<10}", one.get_short_help_str(200)) for name, one in commands])


app = typer.Typer(
    cls=_ByJob,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_FAMILIES: dict[str, typer.Typer] = {}


def family(example: str, about: str) -> None:
    """Add the first word of the example, such as `night`, as a command that has commands of its own."""
    name = example.split()[0]
    _FAMILIES[name] = typer.Typer(no_args_is_help=True, help=about, epilog=f"Example: nightlab {example}")
    app.add_typer(_FAMILIES[name], name=name)


def command(example: str, *groups: type) -> Callable[[Callable[..., Output]], None]:
    """Add a function as the command that its example names. Every command takes --lab and --json.

    A group is a class whose attributes are further options. The function's `**options` get those that have a
    value, and `lab`. It runs up to its first `yield` under --json, and else to its end.
    """

    def add(function: Callable[..., Output]) -> None:
        own = dict(inspect.signature(function).parameters)
        uses_lab = bool(own.pop("options", None)) or "lab" in own
        grouped = {
            name: _option(name, annotation, getattr(group, name))
            for group in groups
            for name, annotation in get_type_hints(group, include_extras=True).items()
        }
        always = {
            "lab": _option("lab", common.Lab if uses_lab else common.Unused, None),
            "as_json": _option("as_json", common.Json, False),
        }
        parameters = [*(own | grouped | always).values()]

        @functools.wraps(function)
        def run(as_json: bool, lab: object, **arguments: object) -> None:
            given = {name: value for name, value in arguments.items() if name in own or value is not None}
            if uses_lab:
                given["lab"] = lab
            _print(function(**given), as_json)

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        first, *rest = example.split()
        parent, name = (_FAMILIES[first], rest[0]) if first in _FAMILIES else (app, first)
        parent.command(name, epilog=f"Example: nightlab {example}")(run)

    return add


def _option(name: str, annotation: object, default: object) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _print(output: Output, as_json: bool) -> None:
    with working(as_json):
        answer = next(output)
    assert isinstance(answer, Answer)
    if as_json:
        say_json(answer.value)
    else:
        for part in (answer.text, *output):
            if isinstance(part, str):
                say(part, bold=isinstance(part, Bold))
            elif isinstance(part, list):
                say_rows(part)
    if answer.error is not None:
        say(f"Error: {answer.error}", err=True)
    raise typer.Exit(answer.status)
