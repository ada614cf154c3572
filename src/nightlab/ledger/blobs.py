"""Contents by their SHA-256: small ones as rows of the ledger, and large ones as files beside it.

A row reaches the disk no later than the rows that name it, so it needs no sync of its own. A file does.
"""

import errno
import os
from pathlib import Path

from nightlab.errors import InputError
from nightlab.files import sha256, write_whole
from nightlab.ledger.table import Database

LARGEST_ROW = 100_000  # bytes; about where SQLite stops being faster than a file


class Blobs:
    """A lab's blobs. Without a folder, all are rows."""

    def __init__(self, database: Database, folder: Path | None) -> None:
        self._database, self._folder = database, folder
        self._synced: set[Path] = set()  # folders whose own names are on the disk

    def put(self, content: bytes) -> str:
        """Keep it, and give its digest."""
        digest = sha256(content)
        if not self._folder or len(content) <= LARGEST_ROW:
            self._database.query("INSERT OR IGNORE INTO blobs VALUES (?, ?)", [digest, content])
        elif not (path := self._folder / digest[:2] / digest[2:]).exists():
            write_whole(path, content)
            for folder in path.parents[: 1 if path.parent in self._synced else 3]:
                _sync_folder(folder)
            self._synced.add(path.parent)
        return digest

    def get(self, digest: str) -> bytes:
        """What was put, checked against its digest."""
        place = f"The ledger's blob {digest}"
        rows = self._database.query("SELECT CAST(content AS BLOB) FROM blobs WHERE digest = ?", [digest])
        content: bytes | None = rows[0][0] if rows else None
        if content is None and self._folder:
            place = str(path := self._folder / digest[:2] / digest[2:])
            content = path.read_bytes() if path.is_file() else None
        if content is None or sha256(content) != digest:
            raise InputError(f"{place} is missing or has been changed. Restore the lab from a backup.")
        return content


def _sync_folder(folder: Path) -> None:
    """A synced file can still vanish in a power cut, until its name is on the disk too."""
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # from a file system that cannot sync a folder
                raise
        finally:
            os.close(descriptor)
