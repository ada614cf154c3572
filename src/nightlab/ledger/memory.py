"""A ledger that lives in memory, for work of which nothing is kept."""

import functools
import sqlite3
from pathlib import Path

from nightlab.ledger.ledger import Ledger
from nightlab.ledger.schema import migrate


class MemoryLedger(Ledger):
    """The tables and blobs of an empty lab. It has no files, so nothing may use its folders or locks."""

    def __init__(self) -> None:
        self.folder = Path("memory")
        connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        connection.deserialize(_empty())
        self._open_tables(connection, None)


@functools.cache
def _empty() -> bytes:
    connection = sqlite3.connect(":memory:", isolation_level=None)
    try:
        migrate(connection, Path("memory"))
        return connection.serialize()
    finally:
        connection.close()
