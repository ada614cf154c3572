"""Start a new problem folder: from the example, from another problem, or from files that were made for it."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nightlab.errors import InputError
from nightlab.files import read_text, write_whole
from nightlab.problem.problem import Problem

EXAMPLE = Path(__file__).parent / "example"


class NewFolder(NamedTuple):
    """The files of a problem that was made from the user's data, and what to tell them about it."""

    files: Mapping[str, str | bytes]
    notes: list[str]

    def write(self, folder: Path) -> Problem:
        """Into a folder that is `vacant`."""
        for name, content in self.files.items():
            write_whole(folder / name, content.encode() if isinstance(content, str) else content)
        return Problem(folder)


def toml_text(text: str) -> str:
    """A TOML string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def vacant(folder: Path) -> Path:
    """The folder's full path, if it is new or empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder. Choose another name.")
    return folder.resolve()


def new_problem(folder: Path, source: str | os.PathLike[str] | None = None) -> Problem:
    """Copy a problem, by default the example, under a new name."""
    original = Problem(source or EXAMPLE)
    target = vacant(folder)
    if original.folder in target.parents:
        raise InputError(f"{folder} lies inside the problem to be copied. Choose a folder outside it.")
    # A champion was confirmed for the original, and `solve` would prefer it to the start program that gets edited.
    ignore = shutil.ignore_patterns("__pycache__", ".*", "lab", "champion")
    shutil.copytree(original.folder, target, ignore=ignore, dirs_exist_ok=True, copy_function=shutil.copyfile)
    if (champion := original.folder / "champion").is_dir():  # for --start and --program
        shutil.copytree(
            champion, target / "original_champion", ignore=ignore, dirs_exist_ok=True, copy_function=shutil.copyfile
        )
    config = target / "problem.toml"
    name = f"name = {toml_text(target.name)}"
    config.write_text(re.sub(r"(?m)^\s*name\s*=.*$", lambda _: name, read_text(config), count=1), "utf-8")
    return Problem(target)
