"""A problem's verify.py, and the checks on what it returns."""

import contextlib
import functools
import importlib
import json
import math
import numbers
import os
import sys
import tempfile
import threading
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from nightlab.errors import InputError, NightlabError, VerifierError, explained, is_disk_full
from nightlab.failures import FailureKind
from nightlab.files import read_text, replacing, write_whole
from nightlab.problem.confined import ConfinedModule, RaisedInSandbox
from nightlab.problem.label_guard import LabelGuard
from nightlab.problem.program import imported_modules
from nightlab.problem.reads import WatchedCalls
from nightlab.sandbox import ChannelError, MappedArray, Packed, decode, pack
from nightlab.scores import Infeasible, Reference, Score

MAX_SOLUTION_FILE = 64 << 20
_MAX_TEXT = 2000
_IMPORTING = threading.RLock()
_REQUIRED = {"load": "path", "score": "instance, solution"}
_USUAL_FAILURE = {
    "failed": FailureKind.CRASH,
    "infeasible": FailureKind.INFEASIBLE,
    "verifier_error": FailureKind.VERIFIER_ERROR,
}


@dataclass(frozen=True)
class Assessment:
    """What became of one solution. It has a score exactly if its status is `ok`."""

    status: Literal["ok", "failed", "infeasible", "verifier_error"]
    score: float | None = None
    reason: str | None = None
    notes: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)
    objective: float | None = None
    series: Mapping[str, list[float]] = field(default_factory=dict)  # to be kept with a learning curve
    failure: FailureKind | None = None  # follows from the status, unless that is `failed`
    self_reported: bool = False  # the score came from inside the sandbox, where the candidate could have made it up

    def __post_init__(self) -> None:
        if self.status != "ok" and self.failure is None:
            object.__setattr__(self, "failure", _USUAL_FAILURE[self.status])

    @property
    def in_own_units(self) -> float | None:
        return self.score if self.objective is None else self.objective


@dataclass(frozen=True)
class Loaded:
    """An instance, encoded, so that every trial and every scoring gets a copy of its own."""

    whole: Packed
    public: Packed
    exam: Packed = b""  # of a training problem: what inference sees


class Verifier:
    """A problem's verify.py, in this process unless it is `confined`. Whatever it raises or returns is checked."""

    def __init__(self, folder: Path, confined: ConfinedModule | None = None, guard: LabelGuard | None = None) -> None:
        self.path = folder / "verify.py"
        self._guard = guard or LabelGuard(self.path)
        self.sources = _with_local_imports(self.path)
        self._module = types.ModuleType("verify")
        self._confined = confined
        self._call = WatchedCalls(self.path, self.sources)
        if not confined:
            self._import(folder)

    def _import(self, folder: Path) -> None:
        with self._faults(InputError, "The verifier cannot be imported"), _importing_from(folder):
            helpers = [path.relative_to(folder).with_suffix("") for path in self.sources if path != self.path]
            names = [".".join(helper.parts).removesuffix(".__init__") for helper in helpers]
            for name in names:
                sys.modules.pop(name, None)  # another problem may have a helper of the same name
            self._module.__file__ = str(self.path)
            sys.modules["verify"] = self._module
            code = compile(self.sources[self.path], self.path, "exec", dont_inherit=True)
            self._call(exec, code, vars(self._module))
            for name in names:
                self._call(importlib.import_module, name)
        for name in _REQUIRED:
            self._required(name)

    def _required(self, name: str) -> Callable[..., Any]:
        if not (function := self._optional(name)):
            raise InputError(f"{self.path}: the function {name}({_REQUIRED[name]}) is missing.")
        return function

    @property
    def draws(self) -> bool:
        return self._optional("draw") is not None

    @property
    def solution_suffix(self) -> str:
        """For a file that `write_solution` writes."""
        return str(getattr(self._module, "SOLUTION_SUFFIX", ".sol" if self._optional("write_solution") else ".json"))

    def _optional(self, name: str) -> Callable[..., Any] | None:
        if self._confined:
            with self._faults(InputError, "The verifier cannot be imported"):
                return self._confined.function(name, self.sources)
        function = getattr(self._module, name, None)
        return functools.partial(self._call, function) if callable(function) else None

    @contextlib.contextmanager
    def _faults(self, kind: type[NightlabError], context: str) -> Iterator[None]:
        """Report whatever the user's code raises, with its place."""
        try:
            with self._guard.watching():
                yield
        except NightlabError:
            raise
        except RaisedInSandbox as error:
            raise kind(f"{context}: {error}"[:_MAX_TEXT]) from error
        except (Exception, SystemExit) as error:
            if isinstance(error, Exception) and is_disk_full(error):  # no bug, and nothing to hold against a trial
                raise explained(error) from error
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if Path(frame.filename) in self.sources]
            place = f"{Path(own[-1].filename).name}, line {own[-1].lineno}" if own else self.path.name
            raise kind(f"{context}: {place}: {type(error).__name__}: {error}"[:_MAX_TEXT]) from error

    def _read(self, path: Path, reader: Callable[[], Any]) -> Any:
        if not path.is_file():
            raise InputError(f"{path}: no such file.")
        with self._faults(InputError, f"{path} cannot be read"):
            try:
                return reader()
            except UnicodeDecodeError as error:
                raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
            except json.JSONDecodeError as error:
                raise InputError(f"{path}: not valid JSON: {error}.") from error
            except RecursionError as error:
                raise InputError(f"{path}: its brackets are nested too deeply.") from error
            except (ValueError, Infeasible) as error:
                raise InputError(f"{path}: {error}") from error

    def load(self, path: Path) -> Loaded:
        instance = self._read(path, lambda: self._required("load")(path))
        try:
            kept: list[MappedArray] = []
            whole = pack(instance, self._guard.data, kept.append)
            del instance  # its arrays may be large
            if not (public := self._optional("public")):
                self._guard.check(kept, kept)
                return Loaded(whole, whole)
            with self._faults(VerifierError, "A bug in the verifier"):
                shown = public(decode(whole, trusted=True))
            return Loaded(whole, self._handed(shown, kept))
        except ChannelError as error:
            raise InputError(f"{self.path}: the instance from {path.name} is unusable: {error}.") from error

    def loaded(self, kept_back: object, shown: object) -> Loaded:
        """An instance from its two parts: what `score` is given, and what the program is."""
        kept: list[MappedArray] = []
        return Loaded(pack(kept_back, self._guard.data, kept.append), self._handed(shown, kept))

    def _handed(self, shown: object, kept: list[MappedArray]) -> Packed:
        handed: list[MappedArray] = []
        packed = pack(shown, self._guard.data, handed.append)
        self._guard.check(kept, handed)
        return packed

    def assess(self, instance: Loaded, solution: object) -> Assessment:
        try:
            with self._faults(VerifierError, "a bug in the verifier"):
                try:
                    result = self._required("score")(decode(instance.whole, trusted=True), solution)
                except Infeasible as error:
                    return Assessment("infeasible", reason=f"infeasible: {error}"[:_MAX_TEXT])
                self._guard.check()
                return _assessment(result if isinstance(result, Score) else Score(result))
        except VerifierError as error:
            return Assessment("verifier_error", reason=str(error))

    def reference(self, path: Path) -> Reference | None:
        if not (reference := self._optional("reference")):
            return None
        with self._faults(VerifierError, "A bug in the verifier"):
            if (found := reference(path)) is None:
                return None
            found = found if isinstance(found, Reference) else Reference(found)
            return replace(found, value=_finite(found.value, "reference value"))

    @contextlib.contextmanager
    def instance_file(self, argument: str | os.PathLike[str]) -> Iterator[Path]:
        """The file that the user named, or one written from what they typed, where the problem can do that."""
        text = None
        if (write := self._optional("instance_text")) and not Path(argument).is_file():
            with self._faults(InputError, f"'{argument}' is not an instance"):
                text = write(os.fspath(argument))
        if text is None:
            yield Path(argument)
            return
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "instance")).write_text(text, "utf-8")
            try:
                yield path
            except InputError as error:
                raise InputError(str(error).replace(str(path), f"Instance '{argument}'")) from error

    @property
    def can_draw(self) -> bool:
        """Whether it has pictures of its solutions."""
        return bool(self._optional("draw"))

    def draw(self, instance: Loaded, solution: object, axes: object) -> None:
        if not (draw := self._optional("draw")):
            raise InputError(f"{self.path} has no draw(instance, solution, axes), so there is no picture.")
        with self._faults(VerifierError, "A bug in the verifier"):
            draw(decode(instance.whole, trusted=True), solution, axes)

    def describe_solution(self, instance: Loaded, solution: object) -> str:
        """A feasible solution in the problem's own words, if it has any."""
        if not (describe := self._optional("describe_solution")):
            return ""
        with self._faults(VerifierError, "A bug in the verifier"):
            return str(describe(decode(instance.whole, trusted=True), solution))

    def fallback_problem(self, path: Path) -> str | None:
        """The problem whose program `solve` turns to, for an instance with rules that this one's may not know."""
        if not (fallback := self._optional("fallback_problem")):
            return None
        instance = self._read(path, lambda: self._required("load")(path))
        with self._faults(VerifierError, "A bug in the verifier"):
            name = fallback(instance)
        return str(name) if name else None

    def read_solution(self, instance: Loaded, path: Path) -> object:
        if reader := self._optional("read_solution"):
            return self._read(path, lambda: reader(decode(instance.whole, trusted=True), path))
        return self._read(path, lambda: json.loads(read_text(path, MAX_SOLUTION_FILE)))

    def plain_solution(self, instance: Loaded, solution: object) -> object:
        """What `read_solution` gave, in the form in which a solver hands one in."""
        if not (convert := self._optional("plain_solution")):
            return solution
        with self._faults(VerifierError, "A bug in the verifier"):
            return convert(decode(instance.whole, trusted=True), solution)

    def write_solution(self, instance: Loaded, solution: object, path: Path) -> None:
        if not (writer := self._optional("write_solution")):
            write_whole(path, json.dumps(solution, default=lambda array: array.tolist()).encode() + b"\n")
            return
        with replacing(path) as partial, self._faults(VerifierError, f"{path} was not written"):
            writer(decode(instance.whole, trusted=True), solution, partial)


def _assessment(score: Score) -> Assessment:
    metrics = {str(name): _finite(value, f"metric {name}") for name, value in score.metrics.items()}
    objective = None if score.objective is None else _finite(score.objective, "objective")
    return Assessment("ok", _finite(score.value, "score"), None, str(score.notes)[:_MAX_TEXT], metrics, objective)


def _finite(value: object, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise VerifierError(f"verify.py gave {value!r:.80} as the {what}, which is not a finite number")
    return int(value) if isinstance(value, numbers.Integral) and abs(float(value)) < 2**53 else float(value)


def _with_local_imports(path: Path) -> dict[Path, str]:
    """The text of verify.py and of every module beside it that it imports, directly or not."""
    sources: dict[Path, str] = {}
    pending = [path]
    while pending:
        if (file := pending.pop()) in sources:
            continue
        sources[file] = read_text(file)
        for name in imported_modules(sources[file]):
            module = path.parent.joinpath(*name.split("."))
            if (module / "__init__.py").is_file():
                pending += [f for f in module.rglob("*.py") if f.stem != "__main__"]
            elif module.with_suffix(".py").is_file():
                pending.append(module.with_suffix(".py"))
    return dict(sorted(sources.items()))


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let verify.py import its neighbours, without leaving __pycache__ among the user's files."""
    with _IMPORTING:
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.path.remove(str(folder))
            sys.dont_write_bytecode = before
