"""The `nightlab` command."""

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


def main() -> None:
    sys.unraisablehook = _unraisable
    try:
        app(prog_name="nightlab")
    except FAULTS as fault:  # such as a full disk while the result is printed
        error = explained(fault)
        say(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
