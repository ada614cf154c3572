"""What an image needs for a repository, as far as its files say. None of them is run."""

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pydantic import AliasPath, BaseModel, Field

from nightlab import registry
from nightlab.files import read_text, read_toml
from nightlab.problem.problem import locate

_C = ("g++", "make", "pkg-config")
_PROGRAMS = {  # Debian's packages, by the file that calls for them
    "Makefile": _C,
    "configure": _C,
    "setup.py": _C,
    "CMakeLists.txt": (*_C, "cmake"),
    "meson.build": (*_C, "meson"),
    "Cargo.toml": (*_C, "cargo"),
    "go.mod": ("golang-go",),
    "package.json": ("nodejs", "npm"),
}
_FOR_TESTS = re.compile(r"test.*|dev|bench.*")


class _PyProject(BaseModel):
    name: str = Field("", validation_alias=AliasPath("project", "name"))
    dependencies: list[str] = Field([], validation_alias=AliasPath("project", "dependencies"))
    extras: dict[str, list[str]] = Field({}, validation_alias=AliasPath("project", "optional-dependencies"))
    groups: dict[str, list[Any]] = Field({}, validation_alias="dependency-groups")


def is_repository(source: str | os.PathLike[str]) -> bool:
    """Whether it is a folder that is neither a problem's nor another tool's task."""
    folder = locate(source)
    evaluators = (registry.load("evaluators", name) for name in registry.names("evaluators"))
    return not (folder / "problem.toml").exists() and not any(evaluator.recognise(folder) for evaluator in evaluators)


def needs_of(root: Path) -> tuple[list[str], list[str]]:
    """Debian's packages and Python's, with those for its tests. The profiler always needs a C compiler."""
    root = locate(root)
    programs = {"gcc", "libc6-dev", *(name for file in _PROGRAMS if (root / file).exists() for name in _PROGRAMS[file])}
    file = root / "pyproject.toml"
    project = read_toml(file, _PyProject) if file.exists() else _PyProject.model_validate({})
    groups = [*project.extras.items(), *project.groups.items()]
    lines = [*project.dependencies, *(line for name, some in groups if _FOR_TESTS.fullmatch(name) for line in some)]
    for path in sorted(root.glob("requirements*.txt")):
        if not (part := path.stem.removeprefix("requirements").lstrip("-_")) or _FOR_TESTS.fullmatch(part):
            lines += read_text(path).splitlines()
    packages = []
    for line in [*lines, *(["pytest"] if any(root.rglob("test*.py")) else [])]:
        with contextlib.suppress(InvalidRequirement):  # a comment, an option of pip's, or another group
            need = Requirement(str(line).partition(" #")[0].rstrip(" \\"))
            if canonicalize_name(need.name) != canonicalize_name(project.name):
                packages.append(str(need))
    return sorted(programs), packages
