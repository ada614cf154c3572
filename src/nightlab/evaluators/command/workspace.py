"""Runs commands in a candidate's tree, after building it. What a build makes is kept in the cache, as a layer."""

import contextlib
import functools
import os
import shlex
import shutil
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import BaseModel

from nightlab.errors import SandboxError
from nightlab.evaluators.command.archives import ARCHIVE, LayerLine, in_sandbox, parts_without, write_archive
from nightlab.evaluators.command.gate import ExpectedOutput, ExpectedTests
from nightlab.evaluators.command.output import checked
from nightlab.evaluators.command.shell import split_build
from nightlab.evaluators.command.toolchain import Toolchain, packages_of
from nightlab.failures import FailureKind
from nightlab.files import cache_folder, sha256
from nightlab.problem import Program
from nightlab.problem.config import Direction
from nightlab.problem.data_files import DataFiles
from nightlab.problem.editable import Editable
from nightlab.problem.environment import require_the_same, version_of
from nightlab.problem.tree import C_HEADERS, Tree
from nightlab.sandbox import Job, Limits, Overlay, Run, Sandbox, SandboxKind, View, encode, in_container
from nightlab.sandbox.view import DATA, fixed_variables

BUILD_SECONDS = 3600.0
_KEPT_LAYERS = 48
_MOST_COMPILED = 1000  # Python files, ahead of time
_BUILT = "built"  # the file that says that a layer is whole, and when it was last used


def has_mounts(kind: SandboxKind) -> bool:
    """Whether it mounts a tree under its layers. Any other unpacks them for each run."""
    return kind == "native"


class RepositorySpec(BaseModel, frozen=True):
    """A repository as a study takes it: the user's commands, and what they did at the start."""

    root: Path
    from_lab: str  # the path from the lab to it, by which it is found if both have moved
    head: str | None  # its commit at the time
    uncommitted: list[str]  # the files that differed from that commit
    editable: Editable
    bench: str
    test: str | None
    confirm_bench: str | None
    metric: str | None
    direction: Direction
    data: list[Path]
    held_data: list[Path]  # those of them that only the confirm workload sees
    scripts: list[str]  # the benchmark's own Python files
    toolchain: Toolchain
    sandbox: SandboxKind = "native"
    memory_mb: int
    usual_mb: int | None = None  # what a run of the benchmark is expected to need
    threads: int = 1
    time_limit: float = BUILD_SECONDS
    test_limit: float = BUILD_SECONDS
    output: ExpectedOutput = ExpectedOutput()
    confirm_output: ExpectedOutput = ExpectedOutput()
    tests: ExpectedTests | None = None
    lines: dict[str, int] = {}  # how often each line of the scripts runs, where that is always the same
    notices: list[str] = []


@dataclass
class Workspace:
    """A repository's frozen tree in a sandbox of its own, which has every core. Any thread may use it."""

    spec: RepositorySpec
    lab: Path

    def __post_init__(self) -> None:
        spec = self.spec
        self.start = Program({}, tree := Tree.of(self.lab, spec.editable))
        self.limits = Limits(spec.memory_mb, spec.threads, 2048, scratch_mb=spec.memory_mb, usual_mb=spec.usual_mb)
        self._tree, self._layers = tree, cache_folder() / "layers"
        self._layers.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._failed: dict[str, Run] = {}
        self._sandboxes: dict[bool, Sandbox] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[object, ...]:
        """A cluster's node makes its own, with its copy of the tree, and builds for itself."""
        return _on_a_node, (self._spec_as_json, Tree(self.lab, Editable(tree=self.spec.editable.tree)), self._inventory)

    @cached_property
    def view(self) -> View:
        """What its sandboxes show of this machine."""
        spec, hidden = self.spec, [self.lab, self._layers]
        if has_mounts(spec.sandbox):
            shown = [*spec.toolchain.shown, *spec.data]
            return View(hidden, overlay=Overlay(self._tree.folder, spec.root, self._layers, shown, spec.held_data))
        shown = [*spec.toolchain.shown, *self._open_data]
        if not in_container(spec.sandbox):
            return View(hidden, shown=shown)
        # A container empties its /tmp after each trial, so what lies there is reached by a link.
        in_place = [path for path in shown if not path.is_relative_to("/tmp") and not path.drive]
        return View(data={str(number): path for number, path in enumerate(shown)}, shown=in_place)

    def run(
        self, program: Program, command: str, seconds: float, files: Mapping[str, str] = {}, *, held_out: bool = False
    ) -> Run:
        """The solution has the command's `status`, `stdout` and `stderr`. `files` are put in its home folder."""
        job = self.job(program, command, seconds, held_out=held_out)
        return job if isinstance(job, Run) else self._run(replace(job, files=files))

    def run_as_a_trial(
        self,
        program: Program,
        command: str,
        seconds: float,
        files: Mapping[str, str] = {},
        *,
        held_out: bool = False,
        crowded: bool = False,
    ) -> Run:
        """`run`, on as many cores as a trial has: a benchmark may print their number, or share its work by it.

        `crowded`, it shares them with idle loops, so that any time that it prints comes out differently.
        """
        job = self.job(program, command, seconds, held_out=held_out)
        if isinstance(job, Run):
            return job
        if crowded:
            loops = "( (while :; do :; done) & ); " * self.spec.threads
            job = replace(job, command=f"{loops}{job.command}", time_limit=3 * seconds)
        return self._run(replace(job, files=files), pinned=True)

    def run_in(self, sandbox: Sandbox, job: Job) -> Run:
        """One of its jobs, in a sandbox that has its `view`."""
        if has_mounts(self.spec.sandbox):
            return checked(sandbox.run(job))
        archives = [self._layers / name / ARCHIVE for name in reversed(job.layers)]
        kept = self._layers / job.kept_as / ARCHIVE if job.kept_as else None
        return checked(sandbox.run(job, LayerLine(archives, kept, self.limits.scratch_mb << 21)))

    def job(self, program: Program, command: str, seconds: float, *, held_out: bool = False) -> Job | Run:
        """Build now, and give the job that runs the rest of the command; or else the failure of the build."""
        own, rest = split_build(command)
        build = " && ".join(f"({step})" for step in dict.fromkeys([split_build(self.spec.bench)[0], own]) if step)
        hidden = [] if held_out else self.spec.editable.held
        # A Makefile may not know what depends on a header, or on a file that is gone.
        afresh = build and any(name.endswith(C_HEADERS) or not program.version(name) for name in program.files)
        layers = [] if has_mounts(self.spec.sandbox) else [self._whole_tree(held_out)]
        for number, each in enumerate([program] if afresh else dict.fromkeys([self.start, program])):
            layer = self._layer(each, build, layers, None if number else hidden, held_out)
            if isinstance(layer, Run):
                return layer
            layers.insert(0, layer)
        for layer in layers:
            (self._layers / layer / _BUILT).touch()
        return self._job(rest, seconds, layers, held_out)

    def _whole_tree(self, held_out: bool) -> str:
        """The lowest layer, where the tree is not mounted."""
        spec = self.spec
        held = [*spec.editable.held, *spec.held_data] if held_out else []
        folder = self._layers / sha256(repr([self._setting, spec.editable.held, held]))[:24]
        if not (folder / _BUILT).exists():
            names = [*self._tree.listed, *(spec.editable.held if held_out else ())]
            files = {spec.root / name: self._tree.folder / name for name in names}
            write_archive(folder / ARCHIVE, files | {path: path.resolve() for path in spec.held_data if held_out})
        (folder / _BUILT).touch()
        return folder.name

    def _layer(
        self, program: Program, build: str, lower: list[str], hidden: list[str] | None, held_out: bool
    ) -> str | Run:
        """The first layer over the tree takes its `hidden` files away. A later one is given None."""
        sees_more = held_out and bool(self.spec.held_data)
        name = sha256(repr([self._setting, sorted(program.files.items()), build, lower, hidden, sees_more]))[:24]
        folder = self._layers / name
        if name in self._failed or (folder / _BUILT).exists():
            return self._failed.get(name, name)
        changes = [(file, *(program.version(file) or (0, b""))) for file in [*program.files, *(hidden or ())]]
        sources = program.own_texts if hidden is None else program.texts
        python = [file for file in sources if file.endswith(".py")][:_MOST_COMPILED]
        command = build or "true"
        if python and self.spec.toolchain.python:  # it does not run them
            compiler = shlex.quote(self.spec.toolchain.python)
            command = f"{command} && {{ {compiler} -I -m compileall -qqf -i ~/sources; true; }}"
        job = self._job(command, BUILD_SECONDS, lower, held_out, changes, name)
        with self._lock, FileLock(self._layers / "lock"):
            if (folder / _BUILT).exists():
                return name
            _remove(folder)
            run = self._run(replace(job, files={"sources": "\n".join(python)}))
            if failure := run.failure or (run.solution["status"] and _first_error(run.solution)):
                _remove(folder)
                self._failed[name] = Run(None, f"the build failed: {failure}", failure_kind=FailureKind.BUILD)
                return self._failed[name]
            for old in sorted(self._layers.glob(f"*/{_BUILT}"), key=os.path.getmtime)[:-_KEPT_LAYERS]:
                _remove(old.parent)
            (folder / _BUILT).touch()
        return name

    def _job(
        self,
        command: str,
        seconds: float,
        layers: list[str],
        held_out: bool,
        changes: Sequence[tuple[str, int, bytes]] = (),
        kept_as: str | None = None,
    ) -> Job:
        plan: dict[str, object] = {
            "place": in_sandbox(self.spec.root),
            "variables": fixed_variables(self.spec.threads) | self.spec.toolchain.variables,
            "changes": [(name, mode, np.frombuffer(content, np.uint8)) for name, mode, content in changes],
        }
        if not has_mounts(self.spec.sandbox):
            moved = [*map(in_sandbox, [self.spec.root, *self.spec.held_data])]
            plan |= {"moved": moved, "links": self._links, "kept": bool(kept_as)}
        job = Job({}, encode(plan), 0, seconds, command=command, step="shell")
        return replace(job, layers=layers, kept_as=kept_as, held_out=held_out)

    def _run(self, job: Job, *, pinned: bool = False) -> Run:
        with self._lock:
            if pinned not in self._sandboxes:
                count = self.spec.threads if pinned else 0
                cores = sorted(os.sched_getaffinity(0))[:count] if sys.platform == "linux" else range(count)
                self._sandboxes[pinned] = Sandbox(self.spec.sandbox, self.limits, cores, self.view)
                weakref.finalize(self, self._sandboxes[pinned].close)
            return self.run_in(self._sandboxes[pinned], job)

    @cached_property
    def _open_data(self) -> list[Path]:
        return [part for path in self.spec.data for part in parts_without(path, [self.lab, *self.spec.held_data])]

    @cached_property
    def _links(self) -> dict[str, str]:
        """From the paths at which an unpacked tree's commands expect data and packages, to where those are."""
        if in_container(self.spec.sandbox):
            return {in_sandbox(path): f"{DATA}/{name}" for name, path in self.view.data.items()}
        inside = [path for path in self.spec.toolchain.shown if path.is_relative_to(self.spec.root)]
        return {str(path): str(path) for path in sorted([*inside, *self._open_data])}

    @cached_property
    def _spec_as_json(self) -> bytes:
        return self.spec.model_dump_json().encode()

    @cached_property
    def _inventory(self) -> tuple[tuple[str, str], ...]:
        """What a candidate may rely on, and so a node must have."""
        found = self.versions | self.packages
        data = DataFiles({str(path): path for path in self.spec.data}).digests
        return tuple((found | {path: f"SHA-256 {digest[:16]}" for path, digest in data.items()}).items())

    def require_the_start_to_run(self) -> None:
        """Once on each machine. Raises unless the benchmark does there what it did when the study began."""
        spec = self.spec
        job = self.job(self.start, spec.bench, spec.time_limit)
        if isinstance(job, Run):
            raise SandboxError(f"the start does not build there: {job.failure}")
        if not (proved := self._layers / job.layers[0] / sha256(spec.bench)[:24]).exists():
            run = self._run(job, pinned=True)
            fault = run.failure or (run.solution["status"] and _first_error(run.solution))
            if fault := fault or spec.output.fault(run.solution["stdout"], spec.metric):
                raise SandboxError(f"`{spec.bench}` fails there before any change: {fault}")
            proved.touch()

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of the tools that the commands name."""
        return {f"your {tool.name}": version_of(tool) for tool in self.spec.toolchain.tools if tool.exists()}

    @cached_property
    def packages(self) -> dict[str, str]:
        """Those of the user's Python, with their versions. An image's never change."""
        python = self.spec.toolchain.python
        is_here = python and not in_container(self.spec.sandbox) and os.path.exists(python)
        return dict(sorted(packages_of(Path(str(python))).items())) if is_here else {}

    @cached_property
    def _setting(self) -> str:
        """All that a build depends on beside its program and command."""
        spec = self.spec
        files = (path for place in spec.data for path in (place, *sorted(place.rglob("*"))) if path.is_file())
        data = [(path, path.stat().st_mtime_ns) for path in files]
        return sha256(repr([spec.editable.tree, spec.root, spec.sandbox, spec.toolchain, self.versions, data]))


@dataclass(frozen=True)
class CommandTask:
    """One run of a program that the driver has built."""

    workspace: Workspace
    files: Mapping[str, str]
    command: str
    seconds: float
    held_out: bool
    deadline: float | None

    @property
    def view(self) -> View:
        """That of the machine which it is on."""
        return self.workspace.view

    def job(self) -> Job | Run:
        """See `Workspace.job`."""
        program = replace(self.workspace.start, files=self.files)
        return self.workspace.job(program, self.command, self.seconds, held_out=self.held_out)

    def __call__(self, sandbox: Sandbox) -> Run:
        if isinstance(job := self.job(), Run):
            raise SandboxError(f"A program that was built once does not build again: {job.failure}")
        return self.workspace.run_in(sandbox, replace(job, deadline=self.deadline))


def _on_a_node(spec: bytes, tree: Tree, inventory: tuple[tuple[str, str], ...]) -> Workspace:
    return _proved_workspace(spec, tree.lab, inventory)


@functools.lru_cache(2)
def _proved_workspace(spec: bytes, lab: Path, inventory: tuple[tuple[str, str], ...]) -> Workspace:
    workspace = Workspace(RepositorySpec.model_validate_json(spec), lab)
    require_the_same(dict(workspace._inventory), dict(inventory))
    workspace.require_the_start_to_run()
    return workspace


def _first_error(result: Mapping[str, str]) -> str:
    lines = (result["stderr"] + result["stdout"]).strip().splitlines() or [f"exit status {result['status']}"]
    first = next((place for place, line in enumerate(lines) if "error" in line.lower()), max(len(lines) - 20, 0))
    return "\n".join(lines[first : first + 30])[:3000]


def _remove(layer: Path) -> None:
    (layer / _BUILT).unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        (layer / "work" / "work").chmod(0o700)  # the kernel makes it with no permissions
    shutil.rmtree(layer, ignore_errors=True)
