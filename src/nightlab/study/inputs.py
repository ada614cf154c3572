"""A study freezes its inputs and keeps them. What it cannot keep is named when it changes, and measured again."""

import contextlib
import logging
import math
import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nightlab.errors import InputError, NightlabError
from nightlab.files import read_text
from nightlab.ledger import Ledger
from nightlab.problem import Problem, builtin_names
from nightlab.problem.reads import Watch, imported_files, is_installed
from nightlab.sandbox import SandboxKind
from nightlab.study.finding import find_problem, places_of
from nightlab.study.frozen import DATA, START, VERIFIER, Frozen, describe, dev_instances, differences, some_of
from nightlab.study.kept import KeptFiles, Stamp, can_keep, edited_files, keep, open_copy

if TYPE_CHECKING:
    from nightlab.study.study import Study

__all__ = ["Frozen", "dev_instances", "freeze", "kept_problem", "problem_of"]

_SAID: "weakref.WeakKeyDictionary[Study, set[str]]" = weakref.WeakKeyDictionary()


def freeze(problem: Problem, probe: list[str], sandbox: SandboxKind, ledger: Ledger) -> Frozen:
    """Describe a new study's inputs, and keep its problem's files among the lab's blobs."""
    frozen = describe(problem, probe, sandbox)
    return frozen.model_copy(update={"files": keep(problem, ledger).store(ledger)})


def problem_of(study: "Study") -> Problem:
    """The problem as the study froze it, to run trials on. Hold the study's lock.

    If something that cannot be kept has changed, that is recorded and said, and earlier trials are set aside.
    """
    _adopt_files(study)
    problem = open_copy(kept_files(study), study.ledger, study.problem_at)
    _check_watched_files(study)
    reads = _ReadLog(study, problem)
    weakref.finalize(problem, Watch(problem.origins[0], reads.add).close)
    for path in imported_files(problem.verifier.sources.values()).values():
        reads.add(path)
    _record(study, describe(problem, study.settings.probe, study.settings.sandbox))
    if pending := [what for change in study.frozen.changes if not change.set_aside for what in change.what]:
        why = some_of(pending)
        with study.ledger.transaction():
            study.measure_again(why)
            _update(study, changes=[change.model_copy(update={"set_aside": True}) for change in study.frozen.changes])
        _say(study, f"Study {study.name}: {why}. Its earlier scores are set aside, and measured again as needed.")
    say_if_edited(study, problem)
    return problem


def kept_problem(study: "Study") -> Problem:
    """The problem as the study froze it, to read or draw from. It needs no lock, and changes nothing."""
    if study.frozen.files:
        return open_copy(kept_files(study), study.ledger, study.problem_at)
    return find_problem(study.settings.problem, study.problem_name, study.frozen, study.ledger.folder, study.problem_at)


def kept_files(study: "Study") -> KeptFiles:
    """The list of the study's copy, which it must have."""
    assert study.frozen.files
    return KeptFiles.model_validate_json(study.ledger.content(study.frozen.files))


def source_of(study: "Study") -> str:
    """The built-in name of the study's problem, or where the user's folder is today."""
    if study.frozen.files:
        return kept_files(study).source(study.ledger.folder)
    with contextlib.suppress(InputError):
        return kept_problem(study).source
    return study.settings.problem


def _adopt_files(study: "Study") -> None:
    """Give a study that has only digests a copy of its own, and record how that differs. Hold the study's lock."""
    frozen, ledger = study.frozen, study.ledger
    if frozen.files:
        return
    problem = kept_problem(study)
    problem.splits = {  # instances that were added since are for new studies
        split: [i for i in instances if f"the {split} instance {i.name}" in frozen.inputs]
        for split, instances in problem.splits.items()
    }
    if not any(instance.name in frozen.dev for instance in problem.splits["dev"]):
        raise InputError(f"{problem.source} has none of the dev instances of study {study.name}. Put them back.")
    kept = keep(problem, ledger)
    # The lab has the start program, and the verifier too if the study was approved.
    for prefix in (START,) if frozen.self_reported else (START, VERIFIER):
        files = {name: blob for name, blob in frozen.named(prefix).items() if prefix != START or name in kept.files}
        with contextlib.suppress(InputError):  # one of them is not stored
            for blob in files.values():
                ledger.content(blob)
            kept = kept.model_copy(update={"files": kept.files | files, "named": sorted({*kept.named, *files})})
    now = describe(open_copy(kept, ledger, study.problem_at), study.settings.probe, study.settings.sandbox)
    with ledger.transaction():
        _update(study, files=kept.store(ledger))
        _record(study, now.model_copy(update={"environment": frozen.environment}))


@contextlib.contextmanager
def adopting_files(study: "Study") -> Iterator[None]:
    """`_adopt_files`, taken back if what follows is refused, so that the user can still put the old files back."""
    before = study.frozen
    _adopt_files(study)
    try:
        yield
    except NightlabError:
        if not before.files:
            _update(study, **dict(before))
        raise


def say_if_edited(study: "Study", problem: Problem) -> str | None:
    """Tell the user in one line, which it gives, if their problem is no longer the study's own `problem`."""
    if not study.frozen.files:
        return None
    source = source_of(study)
    if source not in builtin_names() and not os.path.isdir(source):
        return _say(study, f"{source} is gone. Study {study.name} uses the files that it froze.")
    if edited := edited_files(kept_files(study), source, problem):
        note = f"{source} differs from what study {study.name} froze, in {some_of(edited, ', ')}."
        return _say(study, f"{note} This study uses what it froze; a new study uses the change.")
    return None


def say_if_text_edited(study: "Study", path: str, text: str) -> None:
    """The same for a file whose text the study keeps apart from its problem's, as it does a hypothesis."""
    found = next((place for place in places_of(path, study.ledger.folder) if place.is_file()), None)
    with contextlib.suppress(InputError):
        if not found or read_text(found) == text:
            return
    _say(study, f"{found} has changed. Study {study.name} uses the text that it locked; a new study uses the change.")


def confirmed_at(study: "Study") -> float:
    """When the champion's last confirmation began."""
    attempts = study.ledger.attempts.all(study=study.name, candidate=study.standing.champion, baseline=None)
    return max((attempt.created for attempt in attempts), default=0.0)


def input_changes(study: "Study") -> list[str]:
    """What has changed under the study, and whether its claim rests on the inputs from before."""
    confirmed = confirmed_at(study) if study.standing.champion != study.standing.start else math.inf
    return [
        some_of(change.what) + (" (the champion was confirmed before that)" if confirmed < change.noticed else "")
        for change in study.frozen.changes
    ]


def _record(study: "Study", now: Frozen) -> None:
    """A library that was not recorded before, or that a newer nightlab no longer records, is no change."""
    data = {name: digest for name, digest in now.inputs.items() if name.startswith(DATA)}
    if data and not any(name.startswith(DATA) for name in study.frozen.inputs):  # it was among the watched files
        _update(study, inputs=study.frozen.inputs | data)
    before = study.frozen
    shared = before.environment.keys() & now.environment.keys()
    machine = differences(*({n: v for n, v in side.environment.items() if n in shared} for side in (before, now)))
    if what := [*differences(before.inputs, now.inputs).values(), *machine.values()]:
        fixed = {"files": before.files, "editable": before.editable, "self_reported": before.self_reported}
        _update(study, **dict(now) | fixed | {"changes": before.changes_with(what)})


def _check_watched_files(study: "Study") -> None:
    """Record changes to the files that were read from outside the copy. Those are noted anew when next read."""
    kept, lab = kept_files(study), study.ledger.folder
    changed: dict[str, str] = {}
    same: dict[str, Stamp] = {}
    for name, stamp in kept.watched.items():
        places = [path for path in (Path(name), kept.moved(name, lab)) if os.path.isfile(path)]
        stamps = {str(path): Stamp.of(path, stamp) for path in places}
        if stamps and all(now.digest == stamp.digest for now in stamps.values()):
            same |= stamps
        else:
            changed[Path(name).name] = "has changed" if places else "is gone"
    origin = kept.source(lab)
    what = [f"the file {name} {how}" for name, how in changed.items()]
    if what or (same, origin) != (kept.watched, kept.origin):
        changes = study.frozen.changes_with(what, [*changed]) if what else study.frozen.changes
        kept = kept.model_copy(update={"watched": same, "origin": origin, "lab": str(lab)})
        _update(study, files=kept.store(study.ledger), changes=changes)


class _ReadLog:
    """Notes each file that a study's verifier reads. One that it reaches from the copy joins the copy, if it can."""

    def __init__(self, study: "Study", problem: Problem) -> None:
        self._study = weakref.proxy(study)  # or the watch would keep the study, and with it the copy, for ever
        self._folder, self._root = problem.folder, problem.origins[0]
        self._data = [*problem.data_folders.values()]
        self._kept = kept_files(study)
        self._stamps = dict(self._kept.watched)

    def add(self, path: Path) -> None:
        kept, real = self._kept, path.resolve()
        name = Path(os.path.relpath(path, self._folder)).as_posix() if path.is_relative_to(self._root) else None
        if real.is_relative_to(self._root):
            if name in kept.files and name not in kept.needed:
                self._save(data=[*kept.data, name])
            return
        if is_installed(real) or any(map(real.is_relative_to, self._data)):  # data is among the inputs, by hash
            return
        before = self._stamps.get(str(real))
        now = Stamp.of(real, before)
        if before and now.digest != before.digest:
            raise InputError(f"{real} changed during the study. Go on with `nightlab resume {self._study.name}`.")
        self._stamps[str(real)] = now
        if before:
            return
        if name and can_keep(real):
            blob = self._study.ledger.put_bytes(real.read_bytes())
            self._save(files=kept.files | {name: blob}, data=[*kept.data, name])
        else:
            self._save(watched=kept.watched | {str(real): now})

    def _save(self, **changes: object) -> None:
        self._kept = self._kept.model_copy(update=changes)
        _update(self._study, files=self._kept.store(self._study.ledger))


def _update(study: "Study", **changes: object) -> None:
    study.frozen = study.frozen.model_copy(update=changes)
    study.ledger.studies.update({"frozen": study.frozen.model_dump()}, name=study.name)


def _say(study: "Study", line: str) -> str:
    said = _SAID.setdefault(study, set())
    if line not in said:
        said.add(line)
        logging.getLogger("nightlab").warning(line)
    return line
