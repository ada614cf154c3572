"""A lab folder: the ledger, the blobs, and a folder for each study."""

import os
import random
import re
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from nightlab.errors import InputError
from nightlab.files import write_whole
from nightlab.ledger.blobs import Blobs
from nightlab.ledger.recent import Candidates
from nightlab.ledger.records import AttemptRow, CallRow, ProgramRow, RaceRow, SeedRow, SpendingRow, StudyRow, TrialRow
from nightlab.ledger.schema import migrate
from nightlab.ledger.table import Database, Row, Table

LabPath = str | os.PathLike[str] | None
_FILE = "ledger.sqlite"


def lab_folder(lab: LabPath = None) -> Path:
    return Path(os.path.expanduser(lab or os.environ.get("NIGHTLAB_LAB") or "lab")).resolve()


class Ledger:
    def __init__(self, lab: LabPath = None, *, create: bool = False) -> None:
        self.folder = lab_folder(lab)
        path = self.folder / _FILE
        if not create and not path.is_file():
            raise InputError(f"There is no lab in {self.folder}. Name yours with --lab, or start a study.")
        try:
            if not self.folder.exists():
                write_whole(self.folder / ".gitignore", b"*\n")  # a lab often lies inside a user's repository
            with FileLock(self.folder / "ledger.lock"):
                connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
                migrate(connection, path)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path} cannot be opened as a ledger: {error}. Choose another --lab.") from error
        # An ordinary commit does not wait for the disk. On macOS, only `fullfsync` empties the drive's own cache.
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;")
        self._open_tables(connection, self.folder / "blobs")

    def _open_tables(self, connection: sqlite3.Connection, blobs: Path | None) -> None:
        self._database = database = Database(connection)
        self._blobs = Blobs(database, blobs)
        self.transaction = database.transaction
        self.studies = Table(database, "studies", StudyRow)
        self.candidates = Candidates(database)
        self.trials = Table(database, "trials", TrialRow, remembered=256)
        self.races = Table(database, "races", RaceRow)
        self.attempts = Table(database, "attempts", AttemptRow)
        self.calls = Table(database, "calls", CallRow)
        self._programs = Table(database, "programs", ProgramRow)
        self._seeds = Table(database, "seeds", SeedRow)
        self._spending = Table(database, "spending", SpendingRow)

    def table(self, name: str, row: type[Row]) -> Table[Row]:
        """A table that only one kind of study or front end uses."""
        return Table(self._database, name, row)

    @staticmethod
    def exists(lab: LabPath = None) -> bool:
        return (lab_folder(lab) / _FILE).is_file()

    def study(self, name: str) -> StudyRow:
        if row := self.studies.first(name=name):
            return row
        names = ", ".join(row.name for row in self.studies.all()[-10:]) or "none"
        raise InputError(f"There is no study '{name}' in {self.folder}. The latest studies: {names}.")

    def spent(self, study: str, **route: str) -> tuple[int, float]:
        """How many calls a study has made and their units, or those of one `route=`, without reading them all."""
        calls, units = (self._spending.value(f"total({name})", study=study, **route) for name in ("calls", "units"))
        return int(calls), round(units, 12) or 0.0  # a reservation that was taken back leaves a rounding error

    def free_name(self, problem: str) -> str:
        """PROBLEM-N, for a new study."""
        stem = re.sub(r"[^\w.-]+", "-", problem).strip("-.")[:60] or "study"
        number = self.studies.value("count(*)", problem=problem) + 1
        while self.studies.first(name=f"{stem}-{number}"):
            number += 1
        return f"{stem}-{number}"

    def study_folder(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,79}", name):
            raise InputError(f"'{name}' cannot name a study: use up to 80 letters, digits, '_', '-' and '.'.")
        return self.folder / "studies" / name

    def lock(self, study: str) -> BaseFileLock:
        """Held by the one process that runs a study's trials. The system releases it if that process dies."""
        return FileLock(self.study_folder(study) / "lock", thread_local=False)

    def is_locked(self, study: str) -> bool:
        try:
            with self.lock(study).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def put_text(self, text: str) -> str:
        return self.put_bytes(text.encode(errors="replace"))

    def text(self, digest: str) -> str:
        return self.content(digest).decode()

    def put_bytes(self, content: bytes) -> str:
        return self._blobs.put(content)

    def content(self, digest: str) -> bytes:
        return self._blobs.get(digest)

    def put_program(self, id: str, files: Mapping[str, str]) -> None:
        with self.transaction():
            row = ProgramRow(id, {name: self.put_text(text) for name, text in files.items()})
            if (self._programs.first(id=id) or self._programs.add(row)) != row:
                raise InputError(f"Two different programs have the id {id}. Use another lab.")

    def program(self, id: str) -> dict[str, str]:
        if not (row := self._programs.first(id=id)):
            raise InputError(f"There is no program {id} in {self.folder}.")
        return {name: self.text(digest) for name, digest in row.files.items()}

    def seeds(self, study: str, label: str, count: int, source: int, *, fresh: bool) -> list[int]:
        """The seeds of a label, drawn the first time. Fresh ones have never been used in this lab."""
        with self.transaction():
            seeds = [row.seed for row in self._seeds.all(study=study, label=label)]
            draws = random.Random(f"{source}/{label}")
            while len(seeds) < count:
                seed = draws.getrandbits(31)
                if seed not in seeds and not (fresh and self._seeds.first(seed=seed)):
                    seeds.append(self._seeds.add(SeedRow(study, label, len(seeds), seed)).seed)
            return seeds

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
