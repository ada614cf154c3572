"""What a study froze: its inputs by name, and the machine that it ran on."""

import contextlib
import platform
import re
import sys
import time
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from nightlab.execute.local import processor
from nightlab.files import read_text, sha256
from nightlab.problem import Instance, Problem, Program
from nightlab.problem.editable import Editable
from nightlab.problem.environment import version_of, versions_in
from nightlab.problem.program import imported_modules
from nightlab.problem.reads import imported_files, is_shared_code
from nightlab.sandbox import SandboxKind, gpus, in_container, pinned
from nightlab.study.settings import SCORE

VERIFIER, START, SHARED_CODE = "the verifier (", "the start program (", "nightlab's module "  # how some names begin
METRIC, INCLUDED, DATA = "the metric", "the included file ", "the data ("


class InputChange(BaseModel, frozen=True):
    """Something that changed under a study, and how things were until then."""

    what: list[str]
    inputs: dict[str, str]
    environment: dict[str, str]
    files: list[str] = []  # the names of files outside the copy that are among it
    set_aside: bool = False  # whether the earlier dev trials have been, so that they are run again
    noticed: float = Field(default_factory=time.time)


class FrozenInputs(BaseModel, frozen=True):
    """The inputs and the environment of a study's trials."""

    inputs: dict[str, str]  # by a name that a message can use
    environment: dict[str, str]  # what cannot be kept
    editable: Editable
    self_reported: bool
    objectives: dict[str, Literal["min", "max"]]  # the score first
    min_gain: float
    dev: dict[str, str]  # instance -> SHA-256
    confirm: dict[str, str]  # empty if the problem has none
    references: dict[str, float]  # by SHA-256
    reference_kind: str
    public: bool
    source: str

    def named(self, prefix: str) -> dict[str, str]:
        """The digests of the VERIFIER's or the START program's files, by their paths."""
        return {name[len(prefix) : -1]: digest for name, digest in self.inputs.items() if name.startswith(prefix)}


class Frozen(FrozenInputs, frozen=True):
    """A study's present inputs, with what only its lab needs to know of them."""

    files: str | None = None  # blob: the `KeptFiles`; None if the study is from before those were kept
    changes: list[InputChange] = []  # oldest first
    score_name: str = ""  # what the problem calls its score, if anything

    @property
    def first_inputs(self) -> dict[str, str]:
        """Those with which the study began."""
        return self.changes[0].inputs if self.changes else self.inputs

    def changes_with(self, what: list[str], files: Sequence[str] = ()) -> list[InputChange]:
        """Its changes, and one more that ends its present inputs."""
        return [*self.changes, InputChange(what=what, files=[*files], inputs=self.inputs, environment=self.environment)]

    def changes_since(self, moment: float) -> list[InputChange]:
        """What a result of that moment does not rest on."""
        return [change for change in self.changes if change.noticed > moment]


def dev_instances(problem: Problem, probe: list[str]) -> list[Instance]:
    """All of them, or those of a probe."""
    return [instance for instance in problem.splits["dev"] if not probe or instance.name in probe]


def instance_paths(problem: Problem) -> dict[str, Path]:
    """Every instance's file, by its SHA-256."""
    return {instance.digest: instance.path for split in problem.splits.values() for instance in split}


def describe(problem: Problem, probe: list[str], sandbox: SandboxKind) -> Frozen:
    """The problem and this machine as they are now. It stores nothing."""
    config = problem.config
    dev, confirm = dev_instances(problem, probe), problem.splits["confirm"]
    references = {instance.digest: problem.verifier.reference(instance.path) for instance in (*dev, *confirm)}
    others = {name: metric.direction for name, metric in config.metrics.items() if metric.direction}
    return Frozen(
        inputs=inputs_of(problem),
        environment=_environment(problem, sandbox),
        editable=problem.editable,
        self_reported=problem.evaluator.self_reported,
        objectives={SCORE: config.direction} | others,
        min_gain=config.min_gain,
        score_name=config.score or ("seconds" if config.objective == "time" else ""),
        dev={instance.name: instance.digest for instance in dev},
        confirm={instance.name: instance.digest for instance in confirm},
        references={digest: found.value for digest, found in references.items() if found},
        reference_kind=" or ".join(sorted({found.kind for found in references.values() if found})),
        public=config.instances.public,
        source=config.instances.source,
    )


def inputs_of(problem: Problem) -> dict[str, str]:
    """Each limit's value and each file's SHA-256."""
    # Without defaults, so that a field which a later release adds is no change.
    no_limits = {"name", "description", "score", "instances", "editable", "include", "data", "baselines", "extra"}
    limits = problem.config.model_dump(exclude_defaults=True, exclude=no_limits)
    inputs = {f"problem.toml: {field}": str(value) for field, value in limits.items()}
    inputs |= {METRIC: problem.metric} if problem.metric else {}
    inputs |= problem.further_inputs
    inputs |= {f"{VERIFIER}{name})": digest for name, digest in verifier_digests(problem).items()}
    inputs |= {f"{START}{name})": sha256(text) for name, text in problem.start.files.items()}
    inputs |= {f"{INCLUDED}{name}": sha256(content) for name, content in problem.fixed_files.items()}
    inputs |= {f"{DATA}{name})": digest for name, digest in problem.data.digests.items()}
    for split, instances in problem.splits.items():
        inputs |= {f"the {split} instance {instance.name}": instance.digest for instance in instances}
    for module, path in sorted(imported_files(problem.verifier.sources.values()).items()):
        if is_shared_code(module):
            inputs[SHARED_CODE + module] = Program({path.name: read_text(path)}).fingerprint
    return inputs


def verifier_digests(problem: Problem) -> dict[str, str]:
    """Of verify.py and its helpers, by their paths."""
    verifier = problem.verifier
    return {path.relative_to(verifier.path.parent).as_posix(): sha256(text) for path, text in verifier.sources.items()}


def differences(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """Each entry that differs, in words. The start program is left out: the ledger has the one that was used."""
    found = {}
    for name in {**old, **new}:
        if old.get(name) == new.get(name) or name.startswith(START):
            continue
        if name not in old or name not in new:
            found[name] = f"{name} {'is gone' if name in old else 'is new'}"
        elif re.fullmatch(r"[0-9a-f]{64}", old[name]):
            found[name] = f"{name} has changed"
        else:
            found[name] = f"{name} was {old[name]} and is {new[name]}"
    return found


def some_of(items: list[str], separator: str = "; ") -> str:
    """The first few, for a message of one line."""
    more = [f"and {len(items) - 5} more"] if len(items) > 5 else []
    return separator.join([*items[:5], *more])


def _environment(problem: Problem, sandbox: SandboxKind) -> dict[str, str]:
    libraries = {name: metadata.version(name.lower()) for name in ("NumPy", "SciPy")}
    libraries |= _versions({name for text in problem.verifier.sources.values() for name in imported_modules(text)})
    python = {"Python": platform.python_version()}
    if in_container(sandbox):
        outside = {f"the verifier's {name}": text for name, text in (python | libraries).items()}
        python, libraries = {"the image": pinned(sandbox).partition(":")[2]}, outside
    else:
        libraries |= _versions({*problem.start.libraries, *problem.fixed_libraries, "numba"})
        libraries |= versions_in(problem.view.packages) if problem.view.packages else {}
        libraries |= {compiler.name: version_of(compiler) for compiler in problem.view.compilers}
        libraries |= {name: metadata.version(name) for name in problem.evaluator.libraries}
    libraries |= problem.further_versions
    if problem.config.gpu:
        libraries["the device"] = "an NVIDIA GPU" if gpus.available() else "no NVIDIA GPU"
    return python | {"the processor": processor()} | libraries


def _versions(modules: set[str]) -> dict[str, str]:
    """Of the installed packages that are named as their modules are."""
    versions = {}
    packages = {module.partition(".")[0] for module in modules}
    for name in sorted(packages - sys.stdlib_module_names - {"numpy", "scipy", "nightlab"}):
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
