"""Files that no one needs: those that a kill left unfinished, copies of what the ledger holds, and orphan blobs."""

import contextlib
import os
import re
import sqlite3
import stat
import time
from collections.abc import Container, Iterator
from pathlib import Path

from nightlab.files import HALF_WRITTEN
from nightlab.problem.tree import TREES
from nightlab.proposers.handed_in import TICKET
from nightlab.study.kept import Stamp

_DIGEST = re.compile(rb"[0-9a-f]{64}")
_TO_START = 3600.0  # seconds from the survey of a repository until its study is in the ledger


def _entries(place: Path) -> Iterator[Path]:
    """A file, or a folder and all in it. Links are never followed."""
    yield place
    for folder, folders, files in () if place.is_symlink() else os.walk(place):
        yield from (Path(folder, name) for name in (*folders, *files))


def size(place: Path, *, shared: bool = True) -> int:
    """The bytes of disk that it takes. A file with several names counts once, or not at all."""
    sizes = {}
    for path in _entries(place):
        with contextlib.suppress(FileNotFoundError):
            found = path.lstat()
            if shared or found.st_nlink == 1 or not stat.S_ISREG(found.st_mode):
                sizes[found.st_ino or path] = getattr(found, "st_blocks", found.st_size // 512) * 512
    return sum(sizes.values())


def half_written(place: Path, seconds_idle: float) -> Iterator[Path]:
    """The files under a folder that `files.replacing` began, and that have not been written to for so long."""
    for path in _entries(place):
        with contextlib.suppress(FileNotFoundError):  # its writer has finished with it
            ours = HALF_WRITTEN.fullmatch(path.name) and path.is_file()
            if ours and (not seconds_idle or time.time() - path.lstat().st_mtime > seconds_idle):
                yield path


def work_copies(study: Path, blobs: Container[str]) -> Iterator[Path]:
    """The folders that `ask` laid out, if they hold nothing but these blobs. An edit never handed in keeps one."""

    def can_go(path: Path) -> bool:
        if path.is_symlink() or not path.is_file():
            return not path.is_symlink() and path.is_dir()
        if path.name == TICKET or path.parent.name == "__pycache__" or not path.stat().st_size:
            return True
        return Stamp.of(path).digest in blobs

    for folder in [] if (study / "work").is_symlink() else sorted(study.glob("work/*")):
        if folder.name.isdecimal() and folder.is_dir() and all(map(can_go, _entries(folder))):
            yield folder


def unused_trees(connection: sqlite3.Connection, lab: Path) -> tuple[list[Path], list[Path]]:
    """In an idle lab: what no study has of frozen repositories. First the folders, and then the contents in them."""
    studies = connection.execute("SELECT settings || frozen FROM studies").fetchall()
    named, folders = " ".join(text for (text,) in studies), []
    for survey in lab.glob("repositories/*"):
        if time.time() - survey.stat().st_mtime < _TO_START:
            named += "".join(file.read_text() for file in survey.glob("*.json"))
        elif survey.name.rpartition("-")[2] not in named:
            folders.append(survey)
    needed = set[bytes]()
    for tree in (lab / TREES).glob("*"):
        if tree.name != "contents" and tree.name in named:
            needed.update(_DIGEST.findall((tree / "list.json").read_bytes()))
        elif tree.name != "contents":
            folders.append(tree)
    return folders, [path for path in lab.glob(f"{TREES}/contents/*") if path.name[:64].encode() not in needed]


def stored_blobs(lab: Path) -> dict[str, Path]:
    """The blobs that are files, by their SHA-256."""
    named = {path.parent.name + path.name: path for path in lab.glob("blobs/??/*")}
    return {name: path for name, path in named.items() if _DIGEST.fullmatch(name.encode(errors="replace"))}


def blob_rows(connection: sqlite3.Connection) -> set[str]:
    """The SHA-256 of each blob that is in the ledger."""
    return {digest for (digest,) in connection.execute("SELECT digest FROM blobs")}


def in_use(connection: sqlite3.Connection, files: dict[str, Path]) -> set[str]:
    """The blobs that are named anywhere in the ledger, or in a blob that is in use.

    No list of columns is kept, so a new one cannot be forgotten: any mention counts.
    """
    used: set[str] = set()
    unread: list[str] = []
    blobs = {*files, *blob_rows(connection)}

    def scan(content: bytes) -> None:
        new = {found.decode() for found in _DIGEST.findall(content)}.difference(used) & blobs
        used.update(new)
        unread.extend(new)

    tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'blobs'").fetchall()
    for (table,) in tables:
        for row in connection.execute(f'SELECT * FROM "{table}"'):
            scan(b" ".join(v.encode() if isinstance(v, str) else v for v in row if isinstance(v, str | bytes)))
    while unread and len(used) < len(blobs):
        if (digest := unread.pop()) in files:
            scan(files[digest].read_bytes())
        else:
            scan(connection.execute("SELECT CAST(content AS BLOB) FROM blobs WHERE digest = ?", [digest]).fetchone()[0])
    return used
