"""The files of each experiment, and what it changed."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Protocol

from nightlab.problem import Program
from nightlab.report.experiments import Experiment, Results
from nightlab.study.study import Study
from nightlab.versions import Files, patch

Picker = Callable[[str], bool]


class Code(Protocol):
    """Where experiments' files come from: a study's ledger, or a log's git repository."""

    def files(self, experiment: Experiment, pick: Picker | None = None) -> Files | None:
        """Those that `pick` takes, or else the editable ones. None if its code is not to be had."""

    def base(self, experiment: Experiment, pick: Picker | None = None) -> tuple[str, Files] | None:
        """The version that it changed, with its name."""


class StudyCode:
    """The programs in a study's ledger."""

    def __init__(self, study: Study, results: Results) -> None:
        self._study, self._results = study, results

    def files(self, experiment: Experiment, pick: Picker | None = None) -> Files | None:
        if (row := self._study.candidate(experiment.commit)) and not row.fingerprint:  # its reply gave no program
            return None
        program = self._study.program(experiment.commit)
        return {name: file.content for name, file in program.versions(program.files).items() if not pick or pick(name)}

    def base(self, experiment: Experiment, pick: Picker | None = None) -> tuple[str, Files] | None:
        if experiment.parent is None:
            return None
        parent = self._results.experiments[experiment.parent]
        return parent.commit, self.files(parent, pick) or {}

    def changes(self, before: Experiment, after: Experiment, pick: Picker | None = None) -> bytes:
        """The patch between two programs. A repository's `files` are too few to make it from."""
        old, new = (self._study.program(each.commit) for each in (before, after))
        names = [name for name in {*old.files, *new.files} if not pick or pick(name)]
        return patch(old.versions(names), new.versions(names))

    def whole_patch(self, experiment: Experiment) -> bytes:
        """Against the start program; in a repository, against the frozen tree."""
        start = self._study.program(self._study.standing.start)
        return self._study.program(experiment.commit).patch_from(Program({}, start.tree) if start.tree else start)


def picker(patterns: Sequence[str]) -> Picker | None:
    """A pattern is a glob for a file's path, its name, or a folder above it."""
    globs = [PurePosixPath(pattern).as_posix() for pattern in patterns]

    def pick(name: str) -> bool:
        path = PurePosixPath(name)
        return any(fnmatchcase(str(part), glob) for glob in globs for part in (path, path.name, *path.parents))

    return pick if globs else None
