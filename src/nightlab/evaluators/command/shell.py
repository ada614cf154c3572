"""What can be read from a shell command: the steps that only build, and the files that it names."""

import contextlib
import glob
import json
import os
import re
import shlex
from pathlib import Path

_SETTING = r"(?:\w+=\S*\s+)*"
_BUILDS = re.compile(
    _SETTING + r"(?:\S*/)?(?:g?make|cmake|ninja|meson|configure|autoreconf|cc|c\+\+|gcc|g\+\+|clang|clang\+\+|rustc"
    r"|gfortran|nvcc|javac|tsc|cythonize|mkdir|(?:cargo|go|zig|dotnet) build|(?:npm|yarn|pnpm) (?:run )?build"
    r"|python[\d.]* setup\.py build\w*)(?:-\d+)?(?:\s.*)?",
    re.DOTALL,
)
_RUNS_TOO = re.compile(r"\bg?make\b.*\s(run|bench|benchmark|test|check)(?!\S)")
_PREPARES = re.compile(r"(?:cd|export|source|\.|set)\s.*", re.DOTALL)
_CARGO = re.compile(rf"({_SETTING}cargo(?: \+\S+)?) (run|bench|test)\b(.*?)(?:\s--(?:\s.*)?)?", re.DOTALL)
_CARGO_OPTION = re.compile(
    r"(?<!\S)(?:(?:-p|-F|--(?:package|bin|example|features|profile|manifest-path|target))[ =]\S+"
    r"|(?:-r|--(?:release|all-features|no-default-features|offline|locked))(?!\S))"
)
_GO_RUN = re.compile(
    rf"({_SETTING})go run"
    r"""((?:\s+-(?:(?:tags|mod|pgo|\w+flags)\s+(?:'[^']*'|"[^"]*"|\S+)|(?!exec)\w+(?:=[^\s'"]+)?))*)"""
    r"((?:\s+\S+\.go)+|\s+[\w.][^\s;|]*)"
)
_AND = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\([^()]*\)|(&&)""")  # but not in quotes or brackets


def split_build(command: str) -> tuple[str, str]:
    """The build, which may be empty, and the rest. No step of the build may run the candidate: its files are kept."""
    *steps, last = map(str.strip, _AND.sub(lambda found: "\0" if found[1] else found[0], command).split("\0"))
    build, rest = list[str](), list[str]()
    while steps and not re.search(r"[;|\n`]", steps[0]):
        if _PREPARES.fullmatch(steps[0]):
            rest.append(steps[0])
        elif not _BUILDS.fullmatch(steps[0]) or _runs_too(steps[0], [*steps[1:], last]):
            break
        build.append(steps.pop(0))
    if not steps and (go := _GO_RUN.match(last)):
        build.append(f"{go[1]}go build -o .go-run{go[2]}{go[3]}")
        last = f"{go[1]}./.go-run{last[go.end() :]}"
    elif not steps and (own := _own_build(last)):
        build.append(own)
    if build == rest:
        return "", command
    return " && ".join(build), " && ".join([*rest, *steps, last])


def _runs_too(step: str, later: list[str]) -> bool:
    """`make bench` may run the benchmark, unless a later step runs a program of that name."""
    target = _RUNS_TOO.search(step)
    return bool(target and not any(word.endswith(f"/{target[1]}") for word in words(" ".join(later))))


def _own_build(step: str) -> str | None:
    """For a tool that builds what is outdated before it runs."""
    step = re.split(r"\s[|<>\d]*[|<>]|;", step)[0].strip()
    if cargo := _CARGO.fullmatch(step):
        if cargo[2] == "run":
            return " ".join([cargo[1], "build", *_CARGO_OPTION.findall(cargo[3])])
        return f"{cargo[1]} {cargo[2]} --no-run{cargo[3]}"
    go = re.match(rf"{_SETTING}go (run|test)\b", step)
    return f"{go[0]} -exec=true{step[go.end() :]}" if go else None  # `true` runs in place of what was built


def words(command: str) -> list[str]:
    """Its words and the values of its options, and those of any command that it quotes."""
    return [word for word in re.split(r"""[\s;&|()<>=,'"`]+""", command) if word]


def scripts_text(command: str, root: Path) -> str:
    """What a command runs in turn, without comments: its shell scripts, package.json's scripts and make's recipes."""
    texts = [_text(root / name) for name in sorted(named_paths(command, root)) if name.endswith(".sh")]
    said = set(words(" ".join([command, *texts])))
    if said & {"npm", "yarn", "pnpm", "bun"}:
        with contextlib.suppress(ValueError, KeyError, TypeError):  # it has none
            scripts = json.loads(_text(root / "package.json"))["scripts"]
            texts += [str(scripts[name]) for name in scripts if name in said]
    if said & {"make", "gmake"}:
        rules = re.findall(r"(?m)^([\w.-]+) *:.*\n((?:\t.*\n?)+)", _text(root / "Makefile"))
        texts += [recipe for target, recipe in rules if target in said]
    return re.sub(r"(?m)^\s*#.*", "", "\n".join(texts))


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def named_paths(command: str, root: Path) -> set[str]:
    """The files and folders of a repository that a command names, as modules and by globs too."""
    found, folders, before = set[Path](), [root], ""
    try:
        quoted = shlex.split(command)
    except ValueError:
        quoted = []
    for word in [*words(command), *quoted]:
        if before == "cd":
            folders.append(folders[-1] / word)
        else:
            module = word.replace(".", "/")
            for name in (f"{module}.py", f"{module}/__main__.py") if before == "-m" else (word,):
                found |= {place / match for place in folders for match in glob.glob(name, root_dir=place)}
        before = word
    paths = {Path(os.path.normpath(path)) for path in found}
    return {path.relative_to(root).as_posix() for path in paths if root in path.parents}
