"""The folders that `ask` lays out for an outside agent, and the ticket that says whose child each is."""

import contextlib
import itertools
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from nightlab.errors import InputError
from nightlab.files import read_text, write_whole
from nightlab.problem import Program
from nightlab.problem.scaffold import vacant
from nightlab.problem.tree import write_version
from nightlab.proposers.handed_in import TICKET, with_files
from nightlab.study.study import Study

Files = Sequence[Path] | Mapping[str, str]

_KEPT_COPIES = 4  # of a repository, in the study's own folder


class Ticket(BaseModel):
    """In a folder that `ask` has laid out."""

    study: str
    parent: str = ""  # none where only an answer was asked for
    move: str = "improve"
    told: str = ""  # the program that was last handed in from it

    def write(self, folder: Path) -> None:
        """Put it into the folder."""
        write_whole(folder / TICKET, self.model_dump_json().encode())


def ticket_of(files: Files, study: str) -> tuple[Path, Ticket] | None:
    """The copy of this study that the files lie in, with its ticket."""
    above = () if isinstance(files, Mapping) or not files else (files[0].resolve() / TICKET).parents
    if not (folder := next((folder for folder in above if (folder / TICKET).is_file()), None)):
        return None
    try:
        ticket = Ticket.model_validate_json(read_text(folder / TICKET))
    except ValueError as error:
        raise InputError(f"{folder / TICKET} is damaged. Delete it, and name the parent with --parent.") from error
    return (folder, ticket) if ticket.study == study else None


def folder_for(study: str, study_folder: Path, out: Path | None, first: int = 1) -> Path:
    """`out`, if it is empty or an earlier `ask` of this study laid it out; without it, a new one in the study's own."""
    if out:
        folder = out.resolve() if (out / TICKET).is_file() and ticket_of([out], study) else vacant(out)
    else:
        folder = _new_folder(study_folder / "work", first)
    if not (folder / TICKET).exists():
        Ticket(study=study).write(folder)
    return folder


def lay_out(study: Study, parent: Program, move: str, out: Path | None) -> Path:
    """A working copy of the parent. In an earlier copy, only the files that differ are replaced."""
    folder = folder_for(study.name, study.folder, out, study.count + 1)
    ticket = Ticket.model_validate_json(read_text(folder / TICKET))
    if not ticket.parent:
        parent.lay_out(folder)
    elif earlier := _unless_edited(study, folder, ticket):
        _replace(earlier, parent, folder)
    else:
        raise InputError(
            f"{out} has edits that were never handed in. Hand them in with "
            f'`nightlab tell {study.name} {out} --idea "..."`, or choose another --out.'
        )
    Ticket(study=study.name, parent=parent.id, move=move).write(folder)
    if parent.tree:
        _remove_old_copies(study)
    return folder


def _new_folder(work: Path, first: int) -> Path:
    for number in itertools.count(first):
        with contextlib.suppress(FileExistsError):  # another agent's
            (work / str(number)).mkdir(parents=True)
            return work / str(number)
    raise AssertionError


def _unless_edited(study: Study, folder: Path, ticket: Ticket) -> Program | None:
    """The program in a copy, if nothing would be lost with it."""
    program = with_files(study.program(ticket.parent), [folder], study.frozen.editable)
    return program if program.id in (ticket.parent, ticket.told) else None


def _replace(old: Program, new: Program, folder: Path) -> None:
    differing = {name: new.version(name) for name in {*old.files, *new.files} if old.version(name) != new.version(name)}
    for name in differing:
        if old.version(name):
            (folder / name).unlink(missing_ok=True)
    for name, version in differing.items():
        if version:
            if (folder / name).is_dir():  # of files that have just been removed
                shutil.rmtree(folder / name)
            write_version(folder / name, version)


def _remove_old_copies(study: Study) -> None:
    """Each is as large as the repository. One with an edit that was never handed in stays."""
    copies = [folder for folder in study.folder.glob("work/*") if folder.name.isdecimal()]
    for folder in sorted(copies, key=lambda folder: int(folder.name))[:-_KEPT_COPIES]:
        with contextlib.suppress(InputError, OSError):
            if (found := ticket_of([folder], study.name)) and _unless_edited(study, *found):
                shutil.rmtree(folder)
