"""What works on this machine, and images for its containers."""

import os
import platform
from pathlib import Path

from pydantic import BaseModel

from nightlab.config import load_config
from nightlab.errors import InputError, SandboxError
from nightlab.evaluators.command.needs import is_repository, needs_of
from nightlab.execute import most_workers
from nightlab.problem import open_problem
from nightlab.problem.environment import debian_packages_for, requirements_of_image
from nightlab.sandbox import SandboxKind, cores_in, in_container, pinned, weaker_in
from nightlab.sandbox.containerfile import DEFAULT_BASE, containerfile
from nightlab.sandbox.engine import Engine
from nightlab.sandbox.selfcheck import Finding, self_check


class Diagnosis(BaseModel):
    ok: bool
    python: str
    system: str
    cores: int
    kind: str  # of the sandbox; a container's names its image by digest
    sandbox: list[Finding]
    weaker: list[str] = []  # what it cannot promise that the native sandbox does
    problem: str | None  # why there is no sandbox, and how to get one


class BuiltImage(BaseModel):
    name: str
    digest: str


def doctor(sandbox: SandboxKind = "auto") -> Diagnosis:
    """Read nightlab.toml, and run the sandbox's self-check. It contacts no model."""
    load_config()
    findings, problem, cores = [], None, most_workers(1)
    try:
        sandbox = pinned(sandbox)
        cores = min(cores, cores_in(sandbox) or cores)
        findings = self_check(sandbox)
    except SandboxError as error:
        problem = str(error)
    return Diagnosis(
        ok=problem is None and all(finding.holds for finding in findings),
        python=platform.python_version(),
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        cores=cores,
        kind=sandbox,
        sandbox=findings,
        weaker=weaker_in(sandbox),
        problem=problem,
    )


def recipe(*problems: str | os.PathLike[str], base: str | None = None) -> str:
    """A Containerfile with NumPy, SciPy, and the packages and tools that these problems or repositories need."""
    repositories = [Path(problem) for problem in problems if is_repository(problem)]
    configs = [open_problem(os.fspath(problem)).config for problem in problems if Path(problem) not in repositories]
    extras = {config.extra for config in configs if config.extra}
    own = dict.fromkeys(text for config in configs for text in config.requirements)
    compilers = debian_packages_for(" ".join(config.build or "" for config in configs))
    for root in repositories:
        programs, packages = needs_of(root)
        compilers, own = sorted({*compilers, *programs}), own | dict.fromkeys(packages)
    return containerfile(base or DEFAULT_BASE, compilers, requirements_of_image(sorted(extras), list(own)))


def build_image(*problems: str | os.PathLike[str], sandbox: SandboxKind, base: str | None = None) -> BuiltImage:
    """Have the engine build the `recipe`. It fetches the base image and the packages."""
    if sandbox in ("auto", "landlock") or not in_container(sandbox):
        raise InputError("An image is built by an engine: give --sandbox docker, or --sandbox podman.")
    text, engine = recipe(*problems, base=base), Engine(sandbox)
    engine.build(text)
    return BuiltImage(name=engine.image_name, digest=engine.image().digest)
