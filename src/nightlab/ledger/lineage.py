"""A study's own git repository. It is a view of the ledger, which can always rebuild it.

`main` has a commit for the start program and for each leader and champion, in order; `champion` is the last
champion's. `refs/candidates/ID` is a commit on top of that candidate's parent.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from nightlab.git import Repository
from nightlab.versions import FileVersion

Changes = Mapping[str, FileVersion | None]
_MAIN, _CHAMPION, _CANDIDATES = "refs/heads/main", "refs/heads/champion", "refs/candidates/"


class Lineage:
    """Use it only while holding the study's lock."""

    def __init__(self, path: Path, base: str | None = None) -> None:
        """With the id of a `base`, the files of any other program are its differences from that one."""
        self._base = base
        if not path.exists():
            partial = path.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            Repository.create_bare(partial).close()
            partial.rename(path)
        for stale in path.rglob("*.lock"):  # left by a kill
            stale.unlink()
        self._repository = Repository(path)

    def has(self, id: str) -> bool:
        return self._repository.ref(_CANDIDATES + id) is not None

    def add_candidate(self, id: str, parent: str | None, files: Changes, idea: str, at: float) -> None:
        self._repository.set_ref(_CANDIDATES + id, self._commit(files, parent and _CANDIDATES + parent, idea, at))

    def main_length(self) -> int:
        tip = self._repository.ref(_MAIN)
        return self._repository.history_length(tip) if tip else 0

    def advance(self, files: Changes, message: str, at: float, *, champion: bool) -> None:
        commit = self._commit(files, _MAIN, message, at)
        for ref in (_CHAMPION, _MAIN) if champion else (_MAIN,):
            self._repository.set_ref(ref, commit)

    def _commit(self, files: Changes, on_ref: str | None, message: str, at: float) -> str:
        parent = on_ref and self._repository.ref(on_ref)
        base = self._repository.ref(_CANDIDATES + self._base) if self._base else None
        return self._repository.commit(files, [parent] if parent else [], message, at, base=base)

    def close(self) -> None:
        self._repository.close()
