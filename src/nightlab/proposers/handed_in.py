"""From the files that an agent hands in to a program."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath

from nightlab.errors import InputError
from nightlab.files import MAX_TEXT_BYTES, read_text
from nightlab.problem import Program
from nightlab.problem.editable import Editable
from nightlab.problem.instances import files_at
from nightlab.problem.tree import read_version
from nightlab.problem.working_copy import read_working_copy

TICKET = ".nightlab-ask.json"  # in a working copy: whose child it is


def with_files(parent: Program, files: Sequence[Path] | Mapping[str, str], editable: Editable) -> Program:
    """`files` are paths, or texts by name. A folder stands for the editable files in it."""
    if parent.tree:
        return _in_repository(parent, files)
    changed: dict[str, str] = {}
    for given, text in files.items() if isinstance(files, Mapping) else _read(files, parent, editable):
        name = _editable_name(PurePath(given), parent.changed(changed), editable)
        if name is None or name in changed:
            names = ", ".join([*parent.files, *editable.globs])
            raise InputError(f"{given} must match the name of exactly one of the editable files: {names}.")
        if len(text) > MAX_TEXT_BYTES:
            raise InputError(f"{given} is over the limit of {MAX_TEXT_BYTES >> 20} MB.")
        changed[name] = text.encode(errors="replace").decode("utf-8-sig").replace("\r\n", "\n")
    if not changed:
        raise InputError(f"Hand in at least one of the editable files: {', '.join(parent.files)}.")
    return parent.changed(changed)


def _in_repository(parent: Program, files: Sequence[Path] | Mapping[str, str]) -> Program:
    if isinstance(files, Mapping):
        return parent.changed({name: text.encode(errors="replace").decode() for name, text in files.items()})
    program = parent
    for path in (Path(os.path.abspath(path)) for path in files):
        if path.is_dir():
            program = read_working_copy(program, path)
            continue
        copy = next((folder for folder in path.parents if (folder / TICKET).is_file()), None)
        endings = ("/".join(path.parts[first:]) for first in range(1, len(path.parts)))
        name = path.relative_to(copy).as_posix() if copy else next(filter(program.version, endings), None)
        if not name or not (version := read_version(path)):
            raise InputError(f"{path} is not in the repository. Hand in the folder that `nightlab ask` laid out.")
        program = program.changed({name: version})
    return program


def _read(paths: Sequence[Path], parent: Program, editable: Editable) -> Iterator[tuple[str, str]]:
    for path in paths:
        if path.is_dir():
            names = sorted({name for pattern in editable.patterns for name in files_at(path, pattern)})
            yield from ((name, read_text(path / name)) for name in names if editable.admits(name, parent.files))
        else:
            yield str(path.absolute()), read_text(path)


def _editable_name(path: PurePath, program: Program, editable: Editable) -> str | None:
    """By the longest end of the path that names a file, else by the file's name alone, else as a new file.

    A relative path is one within the program, so it may name a new file although another has the same name.
    """
    endings = ["/".join(path.parts[first:]) for first in range(len(path.parts))]
    namesakes = [name for name in program.files if PurePath(name).name == path.name]
    new = [ending for ending in reversed(endings) if editable.admits(ending, program.files)]
    found = (
        [ending for ending in endings if ending in program.files][:1]
        or (namesakes if path.is_absolute() else [])
        or new[:1]
        or namesakes
    )
    return found[0] if len(found) == 1 else None
