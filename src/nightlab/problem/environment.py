"""The Python packages and the compilers that a problem needs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from importlib import metadata, util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from nightlab.errors import InputError, NightlabError, SandboxError
from nightlab.files import cache_folder, sha256

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_DEBIAN_PACKAGES = {"cc": "gcc", "c++": "g++", "clang++": "clang", "rustc": "rustc", "cargo": "cargo"}
_COMPILERS = {*_DEBIAN_PACKAGES, "gcc", "g++", "clang", "gfortran", "make", "cmake"}
_UV_INSTALL = ["uv", "pip", "install", "--python", sys.executable]
_CONSENT = "NIGHTLAB_LARGE_INSTALLS"
# An installer's line for a package that takes gigabytes, or that brings CUDA's libraries, which do.
_LARGE = re.compile(r"(?:Collecting |Processing .*/| \+ )((?:torch|tensorflow|nvidia|cupy)(?:[-_][a-z]\w*)*)\b", re.I)


def is_installed(requirement: "Requirement") -> bool:
    """Whether nightlab's own environment meets a requirement."""
    found = metadata.distributions(name=requirement.name)
    return any(requirement.specifier.contains(package.version, prereleases=True) for package in found)


def requirements_of_extra(extra: str) -> list["Requirement"]:
    """The packages of one of nightlab's extras."""
    from packaging.requirements import Requirement  # slow to import

    wanted = [Requirement(text) for text in metadata.requires("nightlab") or ()]
    return [need for need in wanted if need.marker and need.marker.evaluate({"extra": extra})]


def install_command(extra: str) -> str | None:
    """For the packages of one of nightlab's extras that are missing, if any are."""
    missing = [f"{need.name}{need.specifier}" for need in requirements_of_extra(extra) if not is_installed(need)]
    return shlex.join([*_adder(), *missing]) if missing else None


def require_extra(extra: str, problem: str) -> None:
    """Name the install command if a package of one of nightlab's extras is missing."""
    if command := install_command(extra):
        raise InputError(f"{problem} needs nightlab's extra '{extra}': {command}")


def _adder() -> list[str]:
    """The command that adds packages to nightlab's environment. A bare `pip` misses one that uv or pipx has made."""
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return ["pipx", "inject", Path(sys.prefix).name]
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return _UV_INSTALL
    return ["pip", "install"]


def requirements_of_image(extras: Sequence[str], own: Sequence[str]) -> list[str]:
    """What a solver may import, in the versions that are installed here, unless its problem asks for others."""
    from packaging.requirements import Requirement  # slow to import
    from packaging.specifiers import SpecifierSet

    needs = [Requirement("numpy"), Requirement("scipy")]
    needs += [need for extra in extras for need in requirements_of_extra(extra)]
    needs += filter(is_installed, [Requirement("numba")])
    named = {Requirement(text).name.lower() for text in own}
    for need in filter(is_installed, needs):
        need.specifier = SpecifierSet(f"=={metadata.version(need.name).partition('+')[0]}")
    return [*(f"{need.name}{need.specifier}" for need in needs if need.name not in named), *own]


def packages_for(requirements: Sequence[str], *, agreed: bool = False) -> Path:
    """A folder with these requirements in it, installed the first time that this Python is asked for them."""
    key = sha256(repr([sorted(requirements), sysconfig.get_config_var("SOABI")]))[:16]
    folder = cache_folder() / "environments" / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
            pip = [sys.executable, "-m", "pip", "install"]
            if not util.find_spec("pip") and shutil.which("uv"):  # uv makes environments without pip
                pip = _UV_INSTALL
            install = [*pip, "--target", str(partial), *requirements]
            if not agreed and os.environ.get(_CONSENT, "").lower() not in ("yes", "1", "true"):
                _ask_if_large(install, folder)
            print(f"Installing {', '.join(requirements)} into {folder}, once.", file=sys.stderr)
            done = subprocess.run(install, capture_output=True, text=True)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2]
                raise NightlabError(f"problem.toml: requirements: they could not be installed: {cause}")
            partial.mkdir(exist_ok=True)
            partial.rename(folder)
    return folder


def _ask_if_large(install: list[str], folder: Path) -> None:
    """A dry run names what would come. pip downloads even then, so it is ended at the first large package."""
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    with subprocess.Popen([*install, "--dry-run"], env=os.environ | {"PIP_QUIET": "0"}, **pipes) as dry_run:
        large = next(filter(None, map(_LARGE.match, dry_run.stdout or ())), None)
        dry_run.terminate()
    if not large:
        return
    free = shutil.disk_usage(folder.parent).free / 1e9
    need = f"This problem needs {large[1]}, which can take several GB in {folder.parent} ({free:.0f} GB are free)."
    if sys.stdin and sys.stdin.isatty() and os.isatty(2):  # a live view stands in for sys.stderr
        print(f"{need} Install it? [y/N]", file=sys.stderr)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    raise InputError(f"{need} Nothing was installed. To allow it, set {_CONSENT}=yes and run this again.")


def versions_in(folder: Path) -> dict[str, str]:
    """The packages in a folder, with their versions."""
    return dict(sorted((package.name, package.version) for package in metadata.distributions(path=[str(folder)])))


def require_the_same(found: Mapping[str, str], drivers: Mapping[str, str]) -> None:
    """Raise unless a cluster's node has each thing that the driver has, in the same version."""
    differing = {name: it for name, it in drivers.items() if found.get(name) != it}
    faults = [f"{name} is {found.get(name, 'missing')}, and the driver's is {it}" for name, it in differing.items()]
    if faults:
        raise SandboxError("; ".join(faults[:8]))


def _compilers_named(command: str) -> list[str]:
    return sorted(_COMPILERS & set(re.split(r"[\s;&|()=]+", command)))


def debian_packages_for(command: str) -> list[str]:
    """What an image needs for a build command."""
    packages = {_DEBIAN_PACKAGES.get(name, name) for name in _compilers_named(command)}
    return sorted({*packages, "libc6-dev"}) if packages else []


def compilers_of(command: str) -> dict[str, Path | None]:
    """Where the compilers that a build command names really are; None for one that is not installed."""
    found = {}
    for name in _compilers_named(command):
        system = shutil.which(name, path="/usr/bin:/bin")
        path = shutil.which(name) if name in ("rustc", "cargo") else system or shutil.which(name)
        if path and name in ("rustc", "cargo") and path != system:  # rustup's stand-in needs the home folder
            path = f"{_first_line(Path(path).with_name('rustc'), '--print', 'sysroot')}/bin/{name}"
        found[name] = Path(path) if path else None
    return found


def how_to_get(compiler: str) -> str:
    """A compiler's name, and how to install it."""
    return f"{compiler}. Install it; on Debian or Ubuntu: apt install {_DEBIAN_PACKAGES.get(compiler, compiler)}"


def version_of(program: Path) -> str:
    """The first line of a program's `--version`."""
    return _first_line(program, "--version")


def _first_line(program: Path, *arguments: str) -> str:
    return subprocess.run([program, *arguments], capture_output=True, text=True, cwd="/").stdout.partition("\n")[0]
