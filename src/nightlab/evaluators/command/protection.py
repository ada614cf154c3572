"""Which of a repository's files a candidate may change, and which only the confirm workload sees."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from nightlab.config import FILE, RepositoryConfig
from nightlab.errors import InputError
from nightlab.evaluators.command.shell import named_paths, scripts_text, split_build, words
from nightlab.problem import Program
from nightlab.problem.editable import Editable
from nightlab.problem.tree import C_SOURCES, SOURCES, read_version, text_of

# Each is a glob for a file's name or a folder's.
_PROTECTED = (
    *("test", "tests", "testing", "test[_-]*", "test.*", "tests.*", "*[_-]test.*", "*[_-]tests.*", "*.test.*"),
    *("testdata", "testsuite", "__tests__", "/spec", "*.spec.*", "fixtures", "conftest.py", "pytest.ini", "tox.ini"),
    *("bench", "benches", "bench[_.-]*", "benchmark*", "*[_-]bench.*", "*[_-]benchmark.*", "noxfile.py", "/examples"),
    *("pyproject.toml", "setup.py", "setup.cfg", "manifest.in", "requirements*.txt", "*.lock", "nightlab.toml"),
    *("makefile*", "gnumakefile", "*.mk", "cmakelists.txt", "*.cmake", "configure*", "meson*", "*.ninja", "*.bazel"),
    *("cargo.toml", "build.rs", "rust-toolchain*", "go.mod", "go.sum", "package*.json", "tsconfig*.json", "pom.xml"),
    *("*.config.*", "*.gradle*", ".*", "sitecustomize*", "usercustomize*", "*.pth", "*.dist-info", "*.egg-info"),
    *("__pycache__", "*.pyc", "*.o", "*.a", "*.so", "node_modules"),
)
_MAIN = re.compile(r"(?m)^(?:[ \t]*(?:\w+ )*(?:int|void|auto|fn|func|fun)\s+)?main\s*\(")
_COMPILED = (*C_SOURCES, ".rs", ".go", ".java", ".kt", ".zig", ".cu")
_STARTED = re.compile(
    r"(?:\b(?:python[\d.]*|node|tsx|ts-node|bun|ruby|(?:ba)?sh|Rscript|julia)|\$[({]PY\w*[)}])(?: -[SuOBI]| --[\w-]+)*"
    r" ([\w./-]+)"
)
_QUOTED = re.compile(r"""["']([\w./* -]{1,200})["']""")


def editable_of(
    start: Program, root: Path, given: RepositoryConfig, modules: Iterable[str], foreign: Iterable[str]
) -> Editable:
    """`start` has the whole tree. `modules` are those that Python can import already. `foreign` is not git's."""
    assert start.tree
    sources = {name for name in start.names if name.endswith(SOURCES)}
    # The files, and the folders that have no code in them.
    parts = ({*start.names} | _folders(start.names)) - _folders(sources)

    def text(name: str) -> str:
        return text_of(start.version(name)) or ""

    def workload(command: str | None) -> set[str]:
        """What a command runs or reads. Of the sources that its build names, only a program's `main` counts."""
        build, rest = (named_paths(part, root) & parts for part in split_build(command or ""))
        rest |= named_paths(" ".join(_STARTED.findall(scripts_text(command or "", root))), root) & parts
        return rest | {name for name in build & sources if _MAIN.search(text(name))}

    def main_files(command: str) -> set[str]:
        """Of a compiled benchmark: those that are named as its program is, or else every one."""
        if workload(command) & sources:
            return set()
        mains = {name for name in sources if name.endswith(_COMPILED) and _MAIN.search(text(name))}
        said = {PurePosixPath(word).stem for word in words(f"{command} {scripts_text(command, root)}")}
        alike = {name for name in mains if said & {Path(name).stem, Path(name).parent.name or None}}
        return alike or mains

    def quoted_in(files: Iterable[str]) -> set[str]:
        """The data that these sources name."""
        names = {part for file in files for path in _QUOTED.findall(text(file)) for part in path.split("/")}
        return {part for part in parts - sources if PurePosixPath(part).name in names}

    dev, confirm = workload(given.bench) | workload(given.test), workload(given.confirm_bench)
    benchmarks = {name for name in sources if name in dev or "bench" in name.lower()}
    held = confirm - dev - _folders(dev)
    if unnamed := quoted_in(held & sources):
        held |= unnamed - dev - _folders(dev) - quoted_in(sources - held)
    held |= {FILE} & parts  # it may spell out the confirm workload
    mains = {name for command in (given.bench, given.confirm_bench) if command for name in main_files(command)}
    fixed = {*dev, *confirm, *mains, *quoted_in(benchmarks | mains), *foreign}

    # A new file must not be imported in place of a module that is there already.
    places = {".", "src", "lib", "python", *(os.path.dirname(name) for name in dev if name.endswith(".py"))}
    own = {name.removesuffix(".py") for name in start.names} | _folders(start.names)
    taken = {PurePosixPath(place, module).as_posix() for place in places for module in modules} - own
    return Editable(
        patterns=[_pattern(pattern, root) for pattern in given.edit] or ["**"],
        taken=sorted(taken),
        tree=start.tree.editable.tree,
        protected=[*_PROTECTED, *(f"/{glob.escape(path)}" for path in sorted(fixed))],
        held=sorted(held),
    )


def held_data_of(data: Iterable[Path], dev: str, confirm: str, root: Path) -> list[Path]:
    """The data that only the confirm command names: all of a `--data` path, or else those parts of it."""

    def named(command: str) -> set[Path]:
        found = (match for word in words(command) for match in glob.glob(os.path.expanduser(word), root_dir=root))
        return {Path(os.path.normpath(root / match)) for match in found}

    seen, held = {path for path in named(dev) if not root.is_relative_to(path)}, set[Path]()
    texts = [text_of(read_version(path)) or "" for path in seen if path.is_file() and path.stat().st_size < 1 << 20]
    for whole in data:
        parts = {path for path in named(confirm) if path.is_relative_to(whole)}
        is_used = any(path.is_relative_to(whole) for path in seen) or any(whole.name in text for text in texts)
        held |= parts if is_used or not parts else {whole}
    unseen = {path for path in held if not any(path.is_relative_to(it) or it.is_relative_to(path) for it in seen)}
    return sorted(path for path in unseen if unseen.isdisjoint(path.parents))


def _folders(names: Iterable[str]) -> set[str]:
    return {str(above) for name in names for above in PurePosixPath(name).parents}


def _pattern(given: str, root: Path) -> str:
    """Relative to the repository. A folder stands for all in it."""
    pattern = os.path.relpath(root / given, root)
    if pattern.startswith(".."):
        raise InputError(f"--edit: '{given}' is outside {root}. Give a path or a glob within the repository.")
    return f"{pattern}/**".removeprefix("./") if (root / pattern).is_dir() else pattern
