"""The `nightlab` command."""

import atexit
import gc
import importlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from nightlab.cli.commands import app
from nightlab.cli.output import say
from nightlab.errors import FAULTS, explained, is_disk_full

# Each of these modules adds its commands.
_MODULES = "studies problems reports agents morning hypotheses worlds world_batches nights atlas"
for module in _MODULES.split():
    importlib.import_module(f"nightlab.cli.{module}")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"nightlab {version('nightlab')}")
        raise typer.Exit


@app.callback(epilog="Example: nightlab demo")
def _common(
    lab: Annotated[Path | None, typer.Option(hidden=True)] = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """A research lab that runs overnight. A model proposes; only evidence decides."""
    if lab:  # --lab is taken before the command as well as after it
        os.environ["NIGHTLAB_LAB"] = str(lab)


def _unraisable(details: "sys.UnraisableHookArgs") -> None:
    """A library's file that could not be written fails once more as it is collected. That has been reported."""
    if not is_disk_full(details.exc_value):
        sys.__unraisablehook__(details)


def _keep_only(name: str) -> None:
    """Typer builds every command's options before it looks at the first word, which takes longer than most answers."""
    commands = [command for command in app.registered_commands if command.name == name]
    groups = [group for group in app.registered_groups if group.name == name]
    if commands or groups:
        app.registered_commands, app.registered_groups = commands, groups


def main() -> None:
    sys.unraisablehook = _unraisable
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package's metadata
    gc.set_threshold(500_000)  # importing makes many objects and no garbage
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    atexit.register(gc.freeze)  # nor need they be searched for garbage at the end
    _keep_only("".join(sys.argv[1:2]))
    try:
        app(prog_name="nightlab")
    except FAULTS as fault:  # such as a full disk while the result is printed
        error = explained(fault)
        say(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
