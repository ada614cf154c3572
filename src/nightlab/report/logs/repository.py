"""The code of a log's experiments, from the git repository beside it."""

import contextlib
import functools
from pathlib import Path, PurePosixPath

from nightlab.errors import InputError
from nightlab.git import UNREADABLE, Repository
from nightlab.report.code import Picker
from nightlab.report.experiments import Experiment, Results
from nightlab.versions import Files


def repository_of(log: Path, named: Path | None) -> contextlib.AbstractContextManager[Repository | None]:
    """The one that was named, or else the one that the log lies in, if that can be read."""
    try:
        return Repository(named or log.parent, search_parents=not named)
    except UNREADABLE as error:
        if named:
            raise InputError(f"--repo: {named} cannot be read as a git repository: {error}.") from error
        return contextlib.nullcontext()


class LogCode:
    """A discarded commit is found for as long as git keeps it, whether or not a branch leads to it."""

    def __init__(self, repository: Repository, results: Results) -> None:
        self._repository, self._results = repository, results
        self._commit = functools.cache(self._find)

    def has(self, experiment: Experiment) -> bool:
        return self._commit(experiment.commit) is not None

    def files(self, experiment: Experiment, pick: Picker | None = None) -> Files | None:
        return self._read(self._commit(experiment.commit), pick)

    def base(self, experiment: Experiment, pick: Picker | None = None) -> tuple[str, Files] | None:
        base = self._base(experiment)
        files = self._read(base, pick)
        return (base, files) if base and files is not None else None

    def _find(self, name: str) -> str | None:
        with contextlib.suppress(*UNREADABLE):
            return self._repository.find(name.lower())
        return None

    def _base(self, experiment: Experiment) -> str | None:
        """The last kept row's commit, since git's parent may be a revert or a note; failing that, git's parent."""
        if not (commit := self._commit(experiment.commit)) or experiment.parent is None:
            return None
        kept = self._commit(self._results.experiments[experiment.parent].commit)
        return kept or next(iter(self._repository.parents(commit)), None)

    @functools.cached_property
    def _edited(self) -> set[str]:
        """What any experiment changed, the log aside."""
        names: set[str] = set()
        for experiment in self._results.experiments:
            if (commit := self._commit(experiment.commit)) and (base := self._base(experiment)):
                with contextlib.suppress(*UNREADABLE):
                    names |= self._repository.changed_files(base, commit)
        return {name for name in names if PurePosixPath(name).name != self._results.name}

    def _read(self, commit: str | None, pick: Picker | None) -> Files | None:
        pick = pick or (self._edited.__contains__ if self._edited else lambda name: name.endswith(".py"))
        with contextlib.suppress(*UNREADABLE):
            return self._repository.files(commit, pick) if commit else None
        return None
