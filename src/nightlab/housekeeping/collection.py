"""One round of `nightlab gc`. Removing comes before rewriting, which needs room of its own."""

import contextlib
import functools
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, get_args

from filelock import FileLock, Timeout
from pydantic import BaseModel

from nightlab.errors import InputError, NightlabError, is_disk_full
from nightlab.files import cache_folder
from nightlab.git import Repository
from nightlab.housekeeping.leftovers import (
    blob_rows,
    half_written,
    in_use,
    size,
    stored_blobs,
    unused_trees,
    work_copies,
)
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath, lab_folder
from nightlab.ledger.schema import migrate
from nightlab.study.study import LINEAGE

Kind = Literal["half-written files", "orphan blobs", "unused trees", "work copies", "lineage", "ledger"]
_ABANDONED_AFTER = 24 * 3600.0  # seconds without a write, where a writer may still be at work
_FILE = "ledger.sqlite"
_SECONDS_FOR_READERS = 0.5


class Saving(BaseModel):
    """What one kind of clean-up frees."""

    count: int = 0  # files or folders removed, or files packed
    bytes: int | None = 0  # None in a dry run, for what must be rewritten to be known


class Collected(BaseModel):
    """What `gc` freed, and what it left."""

    lab: str
    dry_run: bool
    freed: int  # bytes
    size: int  # of the lab now
    savings: dict[Kind, Saving]
    skipped: list[str]
    cache: str  # downloaded instances and problems' packages, which all labs share
    cache_size: int


def gc(*, dry_run: bool = False, lab: LabPath = None) -> Collected:
    """Free space in a lab without touching its evidence. It is safe while studies run. A dry run only counts."""
    lab = lab_folder(lab)
    if not Ledger.exists(lab):
        raise InputError(f"There is no lab in {lab}. Name yours with --lab.")
    before = _ledger_size(lab)
    with _visiting(lab) as (connection, alone):
        work = _Round(lab, dry_run, connection, alone)
        work.remove_leftovers()
        work.pack_lineages()
        if not dry_run:
            work.compact()
    work.savings["ledger"] = Saving(bytes=None if dry_run else max(before - _ledger_size(lab), 0))
    return Collected(
        lab=str(lab),
        dry_run=dry_run,
        freed=sum(saving.bytes or 0 for saving in work.savings.values()),
        size=size(lab),
        savings=work.savings,
        skipped=work.skipped,
        cache=str(cache_folder()),
        cache_size=size(cache_folder()),
    )


def _ledger_size(lab: Path) -> int:
    return sum(map(size, lab.glob(f"{_FILE}*")))


class _Round:
    def __init__(self, lab: Path, dry_run: bool, connection: sqlite3.Connection, alone: bool) -> None:
        self._lab, self._dry_run, self._connection, self._alone = lab, dry_run, connection, alone
        self.savings: dict[Kind, Saving] = {kind: Saving() for kind in get_args(Kind)}
        self.skipped: list[str] = []

    def remove_leftovers(self) -> None:
        for name in ("blobs", "studies", "nights"):
            self._remove("half-written files", half_written(self._lab / name, 0 if self._alone else _ABANDONED_AFTER))
        self._remove("half-written files", half_written(cache_folder() / "data", _ABANDONED_AFTER))
        stored = stored_blobs(self._lab)
        used = in_use(self._connection, stored)
        if self._alone:  # else a blob may be about to get its row, however old it is
            self._remove("orphan blobs", (path for digest, path in stored.items() if digest not in used))
            self._remove_blob_rows(used)
            folders, files = unused_trees(self._connection, self._lab)
            self._remove("unused trees", folders, shared=False)
            self._remove("unused trees", files)
        else:
            self.skipped.append("the lab is in use: orphan blobs, trees, unfinished studies and the ledger are left")
        contents = {path.name.partition("-")[0] for path in self._lab.glob("trees/contents/*")}
        for study in self._studies("work", finished=True):
            self._remove("work copies", work_copies(study, used | contents))

    def pack_lineages(self) -> None:
        saving = self.savings["lineage"]
        for study in self._studies(LINEAGE, finished=not self._alone):
            if not (loose := _loose(lineage := study / LINEAGE)):
                continue
            if self._dry_run:
                saving.count += len(loose)
                saving.bytes = None
                continue
            with self._room_permitting(f"pack the lineage of {study.name}"):
                before = size(lineage)
                _pack(lineage)
                saving.count += len(loose)
                saving.bytes = (saving.bytes or 0) + max(before - size(lineage), 0)

    def compact(self) -> None:
        with self._room_permitting("compact the ledger"):
            self._connection.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE);")
            if self._alone:  # it keeps the order of rows, which is all that is asked of their rowids
                self._connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def _studies(self, part: str, *, finished: bool) -> Iterator[Path]:
        """The folders that have this part, each while its study is locked."""

        def is_due(name: str) -> bool:
            (status,) = self._connection.execute("SELECT status FROM studies WHERE name = ?", [name]).fetchone()
            return not finished or status == "finished"

        for (name,) in self._connection.execute("SELECT name FROM studies").fetchall():
            folder = self._lab / "studies" / name
            if (folder / part).is_dir() and is_due(name):
                with contextlib.suppress(Timeout), FileLock(folder / "lock", timeout=0):
                    if is_due(name):  # a world may have been started again
                        yield folder

    def _remove(self, kind: Kind, paths: Iterable[Path], *, shared: bool = True) -> None:
        saving = self.savings[kind]
        for path in list(paths):
            saving.count += 1
            saving.bytes = (saving.bytes or 0) + size(path, shared=shared)
            if self._dry_run:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def _remove_blob_rows(self, used: set[str]) -> None:
        """The room that they took is freed, and counted, when the ledger is compacted."""
        orphans = [(digest,) for digest in blob_rows(self._connection) - used]
        with self._room_permitting("remove orphan blobs from the ledger"):
            if orphans and not self._dry_run:
                with self._connection:
                    self._connection.execute("BEGIN")
                    self._connection.executemany("DELETE FROM blobs WHERE digest = ?", orphans)
            self.savings["orphan blobs"].count += len(orphans)

    @contextlib.contextmanager
    def _room_permitting(self, task: str) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            if not is_disk_full(error):
                raise
            self.skipped.append(f"the disk is too full to {task}")


@contextlib.contextmanager
def _visiting(lab: Path) -> Iterator[tuple[sqlite3.Connection, bool]]:
    """A connection, and whether it is the only one. If it is, whoever opens the lab meanwhile waits.

    In WAL mode every open connection holds a shared lock, so SQLite grants the exclusive one only in an idle lab.
    It then needs no shared-memory file either, which a full disk has no room for.
    """
    connect = functools.partial(sqlite3.connect, lab / _FILE, isolation_level=None)
    with FileLock(lab / "ledger.lock"), contextlib.closing(connect(timeout=_SECONDS_FOR_READERS)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
        else:
            migrate(connection, lab / _FILE)
            if (finding := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise NightlabError(f"{lab / _FILE} is damaged, so nothing was removed: {finding}")
            yield connection, True
            return
    with contextlib.closing(connect(timeout=60)) as connection:
        migrate(connection, lab / _FILE)
        yield connection, False


def _loose(lineage: Path) -> list[Path]:
    """The files that packing would gather. Each takes a whole block of the disk."""
    packs = list(lineage.glob("objects/pack/*.pack"))
    refs = [path for path in lineage.glob("refs/*/*") if path.is_file()]
    return [*lineage.glob("objects/??/*"), *refs, *(packs if len(packs) > 1 else [])]


def _pack(lineage: Path) -> None:
    """Hold the study's lock. No object is dropped, reachable or not, and a pack is whole before anything goes."""
    _clear_scraps(lineage)
    try:
        with Repository(lineage) as repository:
            repository.pack()
    finally:
        _clear_scraps(lineage)


def _clear_scraps(lineage: Path) -> None:
    for scrap in [*lineage.rglob("*.lock"), *lineage.glob("objects/pack/tmp*.pack")]:
        scrap.unlink()
    for folder in lineage.glob("objects/??"):
        with contextlib.suppress(OSError):  # it is not empty
            folder.rmdir()
