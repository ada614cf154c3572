"""Commands that span many worlds."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli import world_options as own
from nightlab.cli.commands import Answer, Output, command
from nightlab.cli.output import INTERRUPTED, say
from nightlab.errors import InputError

Workers = Annotated[int | None, Option(metavar="N", help="Worlds at once. [default: `in_flight`, which is 2]")]
Threads = Annotated[int, Option("-n", "--threads", metavar="T", help="Threads a world.")]


class _FileOptions:
    out: Annotated[Path | None, Option(metavar="DIR", help="For the episodes. [default: in the lab]")] = None
    formats: Annotated[str, Option("--format", metavar="FORMATS", help="jsonl, parquet, or both.")] = "jsonl,parquet"


class _BatchOptions(own.RunOptions):
    methodology: Annotated[str | None, Option(metavar="WORLD", help="Begin with this world's methodology.")] = None
    workers: Workers = None
    sandbox: common.Sandbox = "auto"


@command("world export --all --out episodes", _FileOptions)
def export(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every world but the sealed ones and the backups.")] = False,
    **options: Any,
) -> Output:
    """Write threads as training data."""
    from nightlab.cli.views.explore import exported_text

    if everything == bool(names):
        raise InputError("Name the worlds to export, or else give --all.")
    exported = nightlab.export_episodes(names, **options)
    yield Answer(exported, exported_text(exported))


@command("world grind 1-20 -n 3 --model ollama:qwen3:8b", _BatchOptions, _FileOptions)
def grind(
    seeds: Annotated[list[str], Argument(metavar="SEEDS", help="As in 1-20, or 3,5,8.")],
    threads: Threads = 3,
    family: own.Family = None,
    difficulty: own.Difficulty = 1,
    model: own.Models = None,
    **options: Any,
) -> Output:
    """Generate, explore and export many worlds. Repeat the command to resume."""
    yield from _run(
        nightlab.grind, seeds=seeds, threads=threads, family=family, difficulty=difficulty, model=model, **options
    )


@command("world eval --model opus --budget 50", _BatchOptions)
def evaluate(
    name: Annotated[str | None, Option(metavar="TEXT", help="Its name; repeat it to resume. [default: eval-N]")] = None,
    model: own.Model = None,
    **options: Any,
) -> Output:
    """Score a model on eight sealed worlds, with three threads each."""
    yield from _run(nightlab.evaluate, name=name, model=model, **options)


@command("world coevolve --size 4 --rounds 5 --model opus --budget 30", _BatchOptions)
def coevolve(
    name: Annotated[str, Option(metavar="TEXT", help="The population to create or continue.")] = "population",
    size: Annotated[int, Option(metavar="N", help="Worlds in the population.")] = 4,
    rounds: Annotated[int, Option(metavar="N", help="Rounds; each explores every world once.")] = 3,
    threads: Threads = 2,
    family: own.Family = None,
    model: own.Models = None,
    **options: Any,
) -> Output:
    """Explore a population of worlds that get harder as they are mastered."""
    yield from _run(
        nightlab.coevolve, name=name, size=size, rounds=rounds, threads=threads, family=family, model=model, **options
    )


def _run(action: Callable[..., Any], **options: object) -> Output:
    from nightlab.cli.views.explore import progress, say_batch

    try:
        result = action(say=progress, **options)
    except KeyboardInterrupt:
        say("Interrupted. No reply that was paid for is lost: run the command again to go on.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    errors = [f"{member.name}: {member.message}" for member in result.worlds if member.status == "stopped"]
    yield Answer(result, status=1, error=errors[0]) if errors else Answer(result)
    say_batch(result)
