"""A Ray worker's side. It vouches for its node once, keeps one sandbox warm, and runs the tasks that reach it."""

import contextlib
import functools
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock

from nightlab.errors import NightlabError, SandboxError
from nightlab.execute.builds import Build, build_target
from nightlab.execute.cluster.parcels import unpack
from nightlab.execute.cluster.terms import NodeTerms
from nightlab.execute.local import claim, most_workers, processor
from nightlab.files import sha256, write_whole
from nightlab.sandbox import Run, Sandbox, View, gpus

MACHINE_LABEL = "nightlab-machine"
_BUILDS_KEPT = 32
_SHOT = tuple(f"crash: the process ended ({signal.strsignal(number)})" for number in (9, 15))
_LAST_BREATH = 2.0  # seconds


def serve(packed_terms: bytes, wanted: str | None, parcel: bytes, parts: Sequence[Any]) -> tuple[str, str, bytes]:
    """A verdict, this node's kind or else the reason, and the tasks' results."""
    terms = _terms(packed_terms)
    if fault := _fault(packed_terms):
        return "refused", fault, b""
    if wanted not in (None, machine()):
        return "elsewhere", machine(), b""
    card = next(iter(gpus.available()), None) if (given := ray.get_gpu_ids()) else None
    if given and card is None:
        return "refused", "Ray counts a GPU there, but it has no NVIDIA device", b""
    try:
        tasks = unpack(parcel, parts, functools.partial(_files, terms), _lab)
    except NightlabError as error:
        return "refused", str(error), b""
    try:
        with contextlib.ExitStack() as claims:
            # A repository's task knows where this node has its tree and its builds.
            sandbox = _warm.take(terms, getattr(tasks[0], "view", None), card, claims)
            outcomes = [task(sandbox) for task in tasks]
    except SandboxError as error:
        _warm.leave()
        return "lost", str(error), b""
    if any(isinstance(run, Run) and (run.failure or "").endswith(_SHOT) for run in outcomes):
        time.sleep(_LAST_BREATH)  # if the signal was meant for the whole node, the failure dies with this worker
    return "done", machine(), _pickled(outcomes)


def _pickled(value: object) -> bytes:
    """A solution may be nested as deeply as JSON can be read, which is deeper than pickle goes."""
    sys.setrecursionlimit(3 * (usual := sys.getrecursionlimit()))
    try:
        return pickle.dumps(value)
    finally:
        sys.setrecursionlimit(usual)


_terms: Callable[[bytes], NodeTerms] = functools.lru_cache(16)(pickle.loads)


@functools.cache
def machine() -> str:
    """This node's kind: its processor, accelerator and label."""
    labels = ray.get_runtime_context().get_node_labels()
    return ", ".join(filter(None, [processor(), labels.get("ray.io/accelerator-type"), labels.get(MACHINE_LABEL)]))


@functools.lru_cache(16)
def _fault(packed_terms: bytes) -> str:
    def check() -> bytes:
        try:
            terms.check()
        except NightlabError as error:
            return str(error).encode()
        return b""

    terms = _terms(packed_terms)
    return _once_a_node(f"{terms.key}.fault", check).decode()


def _files(terms: NodeTerms, sources: Mapping[str, str | bytes], build: Build) -> dict[str, str | bytes]:
    """Machine code suits the processor that it was made on, so a node with another builds for itself."""
    if not (recipe := build.recipe) or build.target == build_target():
        return {**build.products, **sources}

    def make() -> bytes:
        made = recipe.make(terms.kind, terms.own_view())
        if made.failed:
            cause = str(made.failed.failure).partition("\n")[0]
            raise SandboxError(f"a program that builds on the driver does not build there: {cause}")
        for old in sorted(_folder().glob("[!.]*.build"), key=os.path.getmtime)[:-_BUILDS_KEPT]:
            old.unlink(missing_ok=True)
        return pickle.dumps(made.products)

    name = sha256(f"{terms.key}/{recipe.program}")
    return {**pickle.loads(_once_a_node(f"{name}.build", make)), **sources}


def _once_a_node(name: str, make: Callable[[], bytes]) -> bytes:
    path = _folder() / name
    with contextlib.suppress(FileNotFoundError):
        return path.read_bytes()
    with FileLock(_folder() / "lock"):
        if not path.exists():
            write_whole(path, make())
        return path.read_bytes()


@functools.cache
def _folder() -> Path:
    """This driver's, on this node, among Ray's own files."""
    context = ray.get_runtime_context()
    name = f"nightlab-{context.get_job_id()}-{context.get_node_id()[:16]}"
    folder = Path(context.get_temp_dir(), context.get_session_name(), name)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


@functools.cache
def _lab() -> Path:
    """Where this node keeps repositories' trees, for all drivers."""
    folder = _folder().with_name(f"nightlab-{ray.get_runtime_context().get_node_id()[:16]}")
    folder.mkdir(0o700, exist_ok=True)
    return folder


@dataclass
class _WarmSandbox:
    """Ray counts cores, and does not say which. So a worker claims some for each task: if it can, those it had."""

    sandbox: Sandbox | None = None
    made_for: object = None
    cores: Sequence[int] = ()
    crowded: bool = False  # Ray was told of more cores than there are

    def take(self, terms: NodeTerms, view: View | None, card: int | None, claims: contextlib.ExitStack) -> Sandbox:
        self.cores = self._cores(terms.limits.threads, claims)
        if not self.sandbox or self.made_for != (terms.key, view, card, self.cores):
            self.leave()
            self.sandbox = Sandbox(terms.kind, terms.limits, self.cores, view or terms.own_view(), card)
            self.made_for = terms.key, view, card, self.cores
        return self.sandbox

    def _cores(self, count: int, claims: contextlib.ExitStack) -> list[int]:
        if self.crowded or not _may_pin():
            return []
        cores = sorted(os.sched_getaffinity(0), key=lambda core: (core not in self.cores, core))
        free = claim("core", cores, count, claims)
        self.crowded = len(free) < count
        return [] if self.crowded else sorted(free)

    def leave(self) -> None:
        if self.sandbox:
            self.sandbox.close()
        self.sandbox = None


@functools.cache
def _may_pin() -> bool:
    """Pods under a CPU quota see all of their host's cores and not each other's claims: all would pick the first."""
    return hasattr(os, "sched_getaffinity") and most_workers(1) == len(os.sched_getaffinity(0))


_warm = _WarmSandbox()
