"""What every command does with its result and its errors."""

import contextlib
import json
import os
import shutil
import signal
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import typer

from nightlab.errors import FAULTS, explained

INTERRUPTED = 130
_UNBROKEN = ("Next", "History", "Champion", "Plot", "Solution", "More")  # commands and paths, to be copied


def harmless(text: str) -> str:
    """Text from a model or a solver, without the control characters that would steer a terminal."""
    return "".join("?" if c not in "\n\t" and unicodedata.category(c) in ("Cc", "Cs", "Cf") else c for c in text)


def say(text: str, *, err: bool = False, bold: bool = False) -> None:
    typer.secho(harmless(text), err=err, bold=bold or None)


def say_rows(rows: Iterable[tuple[str, str]]) -> None:
    previous, width = None, max(shutil.get_terminal_size((120, 24)).columns - 13, 40)
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    for label, text in rows:
        lines = [text]
        if label not in _UNBROKEN:  # a traceback keeps its lines
            lines = [part for line in text.split("\n") for part in wrapper.wrap(line)]
        say(f"  {label if label != previous else '':<10}" + ("\n" + " " * 12).join(lines))
        previous = label


def say_json(value: object) -> None:
    print(json.dumps(value, default=_plain))


def _plain(part: Any) -> object:
    return part.model_dump() if hasattr(part, "model_dump") else asdict(part)


@contextlib.contextmanager
def working(as_json: bool = False) -> Iterator[None]:
    """Turn errors into a message and an exit status, and keep whatever a verifier prints off stdout."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        with _stdout_to_stderr():
            yield
    except FAULTS as fault:
        error = explained(fault)
        say(f"Error: {error}", err=True)
        if as_json:
            say_json({"error": str(error)})
        raise typer.Exit(error.exit_status) from fault


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """By descriptor too, for a verifier that calls a C library."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
