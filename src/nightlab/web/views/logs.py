"""What a slot's process printed."""

import os
from pathlib import Path

_MOST_BYTES = 200_000


def end_of(log: str | None) -> str:
    """The log, or its end if it is long; an empty text if there is none."""
    if not log or not Path(log).is_file():
        return ""
    with open(log, "rb") as file:
        file.seek(max(os.path.getsize(log) - _MOST_BYTES, 0))
        return file.read().decode(errors="replace")


def cause_in(log: str | None) -> str:
    """The first line of the error with which the slot's last command ended, or else the last line that it printed."""
    printed = f"\n{end_of(log)}".rpartition("\n$ nightlab ")[2].partition("\n")[2]
    _, found, error = f"\n{printed}".partition("\nError: ")
    return error.partition("\n")[0] if found else printed.strip().rpartition("\n")[2]
