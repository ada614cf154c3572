"""Compiling a candidate: once, in a sandbox, outside any trial's clock."""

import contextlib
import functools
import os
import platform
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from nightlab.failures import FailureKind
from nightlab.files import cache_folder, replacing, sha256
from nightlab.problem import Problem, Program
from nightlab.problem.environment import version_of
from nightlab.sandbox import Job, Limits, Packed, Run, Sandbox, SandboxKind, View, encode, pinned

BUILD_SECONDS = 300.0
_WARM_UP_SECONDS = 2.0
KEPT_BUILDS = 64
KEPT_ON_DISK = 32


@dataclass(frozen=True)
class Build:
    """The files that building a program made, or else the run that failed."""

    products: dict[str, bytes] = field(default_factory=dict)
    failed: Run | None = None
    recipe: "Recipe | None" = None  # if there was anything to build
    target: int = 0  # see `build_target`


class KeptProducts:
    """What a build made, on disk for the next command. A cache that is damaged or read-only only costs a build."""

    def __init__(self, problem: Problem, program: Program, sandbox: str) -> None:
        view = problem.view_in(sandbox)
        tools = [pinned(sandbox), view.packages, *((path, version_of(path)) for path in view.compilers), build_target()]
        sources = sorted({**problem.fixed_files, **program.files}.items())
        key = sha256(repr([problem.config.model_dump_json(), sources, tools]))
        self._path = cache_folder() / "builds" / f"{key}.zip"

    def read(self) -> dict[str, bytes] | None:
        """None if they are not there."""
        try:
            with zipfile.ZipFile(self._path) as archive:
                products = {name: archive.read(name) for name in archive.namelist()}
        except (OSError, zipfile.BadZipFile):
            return None
        with contextlib.suppress(OSError):
            os.utime(self._path)
        return products

    def write(self, products: dict[str, bytes]) -> None:
        """The builds that have gone unused for longest make room."""
        with contextlib.suppress(OSError):
            with replacing(self._path) as partial, zipfile.ZipFile(partial, "w") as archive:
                for name, data in products.items():
                    archive.writestr(name, data)
            for old in sorted(self._path.parent.glob("[!.]*.zip"), key=os.path.getmtime)[:-KEPT_ON_DISK]:
                old.unlink()


@dataclass(frozen=True)
class Recipe:
    """All that building one program takes, on any machine."""

    program: str  # its id
    limits: Limits
    compile: Job | None
    warm_up: Job | None

    def make(self, kind: SandboxKind, view: View, kept: KeptProducts | None = None) -> Build:
        built = Build()
        if self.compile:
            if kept and (products := kept.read()) is not None:
                built = Build(products)
            elif not (built := self._run(self.compile, kind, view)).failed and kept:
                kept.write(built.products)
        if self.warm_up and not built.failed:
            warm = self._run(replace(self.warm_up, files={**built.products, **self.warm_up.files}), kind, view)
            cache = {name: data for name, data in warm.products.items() if name.endswith((".nbi", ".nbc"))}
            built = Build(built.products | cache, warm.failed)
        return replace(built, recipe=self, target=build_target())

    def _run(self, job: Job, kind: SandboxKind, view: View) -> Build:
        with Sandbox(kind, self.limits, view=view) as sandbox:
            run = sandbox.run(job)
        if run.failure:
            if run.failure_kind is FailureKind.TIME_OUT:
                run = replace(run, failure=f"time-out: the build took over {BUILD_SECONDS:g} s")
            return Build(failed=replace(run, failure_kind=FailureKind.BUILD, seconds=0))
        made = run.solution if isinstance(run.solution, dict) else {}
        inside = (name for name in made if not name.startswith("/") and ".." not in name.split("/"))
        return Build({name: made[name].tobytes() for name in inside if hasattr(made[name], "tobytes")})


class BuiltFiles(dict[str, str | bytes]):
    """A job's files, which know how they were built, for a node that the build does not suit."""

    def __init__(self, sources: Mapping[str, str | bytes], build: Build) -> None:
        super().__init__({**build.products, **sources})
        self.sources, self.build = sources, build


def job_of(problem: Problem, program: Program, instance: Packed, seed: int, time_limit: float) -> Job:
    """A program's job, without anything that a build makes."""
    sources: dict[str, str | bytes] = {**problem.fixed_files, **program.files}
    imports = [*problem.fixed_libraries, *program.libraries]
    return Job(sources, instance, seed, time_limit, imports, problem.evaluator.entry, problem.config.run)


def build_program(
    problem: Problem, time_limit: float, kind: SandboxKind, view: View, example: Callable[[], Packed], program: Program
) -> Build:
    """Compile and warm up a program. `example` gives the instance on which Numba learns the types to compile for."""
    job, limits = job_of(problem, program, encode(None), 0, BUILD_SECONDS), problem.limits
    command, warm_up = problem.build_of(program), None
    if "numba" in job.imports and not problem.config.run and problem.evaluator.warms_up:
        warm_up = replace(job, instance=example(), step="warm_up", warm_up_limit=min(time_limit, _WARM_UP_SECONDS))
    if not command and not warm_up:
        return Build()
    roomy = replace(limits, memory_mb=max(limits.memory_mb, 4096), processes=256, scratch_mb=1024)
    recipe = Recipe(program.id, roomy, replace(job, command=command, step="build") if command else None, warm_up)
    return recipe.make(kind, view, KeptProducts(problem, program, kind) if command else None)


@functools.cache
def build_target() -> int:
    """A number for what machine code depends on: -march=native and Numba both compile for this very processor."""
    described = [platform.machine(), *platform.libc_ver()]
    with contextlib.suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        described += re.findall(r"(?m)^(?:model name|flags|Features|CPU part)\s*:.*", first)
    return zlib.crc32(repr(described).encode())
