"""The user's own environment and toolchains, as far as a repository's commands need them, without their secrets."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from nightlab.errors import InputError, SandboxError
from nightlab.evaluators.command.archives import in_sandbox
from nightlab.problem.instances import is_tool_folder
from nightlab.sandbox import Job, Sandbox, SandboxKind, encode
from nightlab.sandbox.view import fixed_variables

_TOOLS = ("python", "python3", "cc", "c++", "gcc", "g++", "clang", "make", "cmake", "cargo", "rustc", "go", "node")
_PARTS = ("bin", "lib", "lib64", "libexec", "include")  # of the folder that a tool is installed in
_OF_AN_ENVIRONMENT = ("share", "pyvenv.cfg", "*-conda-linux-gnu")
_SYSTEM = ("/usr/share", "/usr/local/bin", "/etc/java*", "/etc/R", "/etc/ssl/openssl.cnf", "/etc/mime.types")
_PASSED = re.compile(
    r"(C|CXX|CPP|LD|RUST|F)FLAGS|CC|CXX|FC|AR|CPATH|(LD_)?LIBRARY_PATH|PKG_CONFIG_PATH|CMAKE_PREFIX_PATH|VIRTUAL_ENV"
    r"|CONDA_PREFIX|JAVA_HOME|NODE_PATH|RUSTUP_TOOLCHAIN|GOFLAGS|CGO_ENABLED|PYTHONPATH|TZ|\w+_NUM_THREADS"
)
_FOLDERS = ("LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "NODE_PATH", "PYTHONPATH")
_ABOUT_PYTHON = """
import json, pkgutil, site, sys
modules = [m.name for m in pkgutil.iter_modules()] + list(sys.builtin_module_names)
print(json.dumps([sys.executable, [sys.prefix, sys.base_prefix], [site.getusersitepackages()], modules, sys.path]))
"""
_PACKAGES = "from importlib import metadata\nfor p in metadata.distributions(): print(p.metadata['Name'], p.version)"
_ABOUT_AN_IMAGE = """
import os, pkgutil, sys
def solve(*_):
    modules = [m.name for m in pkgutil.iter_modules() if m.name != "solver"] + list(sys.builtin_module_names)
    return [sys.executable, modules, dict(os.environ), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
"""


class Toolchain(BaseModel, frozen=True):
    """What the commands see of this machine, read-only. It is settled when a study begins."""

    variables: dict[str, str]
    shown: list[Path]
    tools: list[Path]  # a study records their versions
    python: str | None
    modules: list[str]  # that this Python can import, and that a new file must not stand in for


def find_toolchain(words: Iterable[str], root: Path, names: Iterable[str]) -> Toolchain:
    """For commands with these words, in a repository with these files. Nothing of the repository's is run."""
    words, tops = set(words), {name.partition("/")[0] for name in names}
    path = [os.path.abspath(folder) for folder in os.get_exec_path()]
    found = {word: Path(at) for word in {*words, *_TOOLS} if (at := shutil.which(word, path=os.pathsep.join(path)))}
    found = {word: Path(os.path.abspath(at)) for word, at in found.items()}
    variables = {name: value for name, value in os.environ.items() if _PASSED.fullmatch(name)}
    shown = [Path(place) for name in _FOLDERS for place in variables.get(name, "").split(os.pathsep) if place]
    shown += [place for pattern in _SYSTEM for place in Path("/").glob(pattern[1:])]
    shown += [root / "node_modules", *(place for place in root.iterdir() if (place / "pyvenv.cfg").exists())]
    for tool in found.values():
        shown += [*_installed_in(tool.parents[1]), *_installed_in(tool.resolve().parents[1]), tool.parent]

    python, modules = _python_among(found, words, root), []
    if python:
        executable, prefixes, own_packages, modules, importable = json.loads(_ask(python, "-c", _ABOUT_PYTHON))
        shown += [*(part for prefix in prefixes for part in _installed_in(Path(prefix))), *map(Path, own_packages)]
        # An editable install may point anywhere in the repository, and only variables follow an unpacked tree.
        inside = [at for at in map(Path, importable) if root in at.parents and at.relative_to(root).parts[0] in tops]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [*map(str, inside), variables.get("PYTHONPATH")]))
        if python.is_symlink():  # it may lead through a linked folder, as in uv's environments
            shown += _installed_in(Path(os.path.normpath(python.parent / python.readlink())).parents[1])
        variables["PYTHONUSERBASE"] = os.environ.get("PYTHONUSERBASE") or str(Path.home() / ".local")
        if python.parent.name == "shims":  # pyenv's and asdf's stand-ins need the home folder
            path.insert(0, os.path.dirname(executable))
        python = Path(executable)
    if "uv" in words:
        variables |= {"UV_NO_SYNC": "1", "UV_OFFLINE": "1"}
    if "cargo" in found:
        rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
        shown += [rustup, *_crates(variables)]
        variables["RUSTUP_HOME"] = str(rustup)
    if "go" in found and "go.mod" in tops:
        home, packages = _ask(found["go"], "env", "GOROOT", "GOMODCACHE").splitlines()
        shown += [Path(home), _go_modules(variables, Path(packages), root)]
    _put_first(variables, root, tops)
    variables["PATH"] = os.pathsep.join(path)
    return Toolchain(
        variables=variables,
        shown=sorted({place for place in shown if _may_be_shown(place, root, tops)}),
        tools=sorted({found[name] for name in _TOOLS if name in found and (name in words or name == "cc")}),
        python=str(python) if python else None,
        modules=sorted(set(modules)),
    )


def toolchain_of_image(kind: SandboxKind, root: Path, names: Iterable[str]) -> tuple[Toolchain, int]:
    """With the bytes of memory that the engine has. Of this machine it shows only packages, which are sources."""
    with Sandbox(kind) as sandbox:
        run = sandbox.run(Job({"solver.py": _ABOUT_AN_IMAGE}, encode(None), 0, 60))
    if run.failure:
        raise SandboxError(f"The image's Python does not work: {run.failure}")
    python, modules, found, memory = run.solution
    variables = {name: found[name] for name in found.keys() - {"HOME", "TMPDIR", *fixed_variables(1)}}
    shown, tops = [root / "node_modules"], {name.partition("/")[0] for name in names}
    if "Cargo.toml" in tops and any(_cargo_home().glob("registry")):
        shown += _crates(variables)
    if "go.mod" in tops:
        shown.append(_go_modules(variables, Path(os.environ.get("GOMODCACHE") or Path.home() / "go/pkg/mod"), root))
    _put_first(variables, root, tops)
    shown = sorted(place for place in shown if _may_be_shown(place, root, tops))
    variables = dict(sorted(variables.items()))
    return Toolchain(variables=variables, shown=shown, tools=[], python=python, modules=sorted(set(modules))), memory


def packages_of(python: Path) -> dict[str, str]:
    """What is installed for a Python, with the versions."""
    return dict(line.rpartition(" ")[::2] for line in reversed(_ask(python, "-c", _PACKAGES).splitlines()))


def _cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def _crates(variables: dict[str, str]) -> list[Path]:
    """What cargo has fetched, and its settings unless they hold a login. The variables are made to point there."""
    home = _cargo_home()
    variables |= {"CARGO_HOME": in_sandbox(home), "CARGO_NET_OFFLINE": "true"}
    settings = [file for file in home.glob("config*") if not re.search(rb"token|://[^/]*@", file.read_bytes())]
    texts = (file.read_text(errors="replace") for file in settings)
    vendored = re.findall(r"""(?m)^\s*(?:directory|local-registry)\s*=\s*["'](.+?)["']""", "\n".join(texts))
    return [home / "registry", home / "git", *settings, *(home.parent / folder for folder in vendored)]


def _go_modules(variables: dict[str, str], packages: Path, root: Path) -> Path:
    variables |= {"GOMODCACHE": in_sandbox(packages), "GOPROXY": "off", "GOCACHE": in_sandbox(root / ".go-cache")}
    return packages


def _put_first(variables: dict[str, str], root: Path, tops: set[str]) -> None:
    """The repository's code comes before any installed copy of it."""
    first = [*(root / folder for folder in ("src", "lib", "python") if folder in tops), root]
    variables["PYTHONPATH"] = ":".join(filter(None, [*map(in_sandbox, first), variables.get("PYTHONPATH")]))


def _python_among(found: dict[str, Path], words: set[str], root: Path) -> Path | None:
    """The one that the commands name, else that beside their pytest, else the active one."""
    named = [root / word if "/" in word else found.get(word) for word in sorted(words) if _is_python(word)]
    beside = [found["pytest"].with_name("python")] if "pytest" in found else []
    # uv takes the repository's own environment, active or not; so does a command that names a program in it.
    own = [root / word.partition("/bin/")[0] for word in sorted(words) if "/bin/" in word and word[0] != "/"]
    own = [venv / "bin/python" for venv in (*own, *([root / ".venv"] if "uv" in words else ()))]
    for python in filter(None, [*own, *named, *beside, found.get("python"), found.get("python3")]):
        if python.is_file() and (root not in python.parents or is_tool_folder(python.parents[1])):
            return python
    return None


def _is_python(word: str) -> bool:
    return bool(re.fullmatch(r"(.*/)?(python|pypy)[\d.]*", word))


def _installed_in(prefix: Path) -> list[Path]:
    is_environment = (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists()
    return [place for part in (*_PARTS, *(_OF_AN_ENVIRONMENT if is_environment else ())) for place in prefix.glob(part)]


def _may_be_shown(place: Path, root: Path, tops: set[str]) -> bool:
    """Never the home folder as a whole, nor the user's checkout in place of the candidate's."""
    if not place.is_absolute() or not place.exists() or place == Path("/tmp"):
        return False
    if Path.home().is_relative_to(place) or root.is_relative_to(place):
        return False
    return root not in place.parents or place.relative_to(root).parts[0] not in tops


def _ask(tool: Path, *arguments: str) -> str:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([tool, *arguments], capture_output=True, text=True, cwd="/", env=variables)
    if done.returncode:
        raise InputError(f"{tool} does not run: {done.stderr.strip()[-300:]}\nActivate an environment that works.")
    return done.stdout
