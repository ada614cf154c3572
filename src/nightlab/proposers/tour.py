"""What a brief shows of a program too large to show whole: a map, where the time goes, and the code there."""

import ast
import contextlib
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from nightlab.problem import Program
from nightlab.problem.program import parse
from nightlab.proposers.replies import fenced, one_line

NATIVE = "native "  # begins the places in a profile that were sampled in machine code
MAP_SIZE, CODE_SIZE = 6_000, 24_000  # characters
_FUNCTIONS = 12
_LONGEST, _AROUND = 150, 20  # lines: of a function that is shown whole, and on each side of a hot line otherwise
_SEARCHED = 2000  # files, for a function that the profile knows only by name

Hot = tuple[float, str, int, str]  # a function's share of the time, its file, its hottest line and its name


def file_map(names: Sequence[str], editable: Container[str], size: int = MAP_SIZE) -> str:
    """A line for each folder, those with editable files first, and with as many names as fit."""
    folders = defaultdict(list)
    for name in sorted(names, key=lambda name: name not in editable):
        path = PurePosixPath(name)
        folders[str(path.parent)].append(path.name + ("*" if name in editable else ""))
    for most in (len(names), 40, 12, 3, 0):
        lines = []
        for folder, files in folders.items():
            rest = [f"({len(files) - most} not listed)"] if len(files) > most else []
            lines.append(" ".join([f"{folder}/:", *files[:most], *rest]))
        if len(text := "\n".join(["(* marks an editable file)", *lines])) <= size:
            return text
    return text[: size - 20].rpartition("\n")[0] + "\n(and more folders)"


def tour(program: Program, profile: Mapping[str, int]) -> list[str]:
    """The sections of a brief. `profile` has milliseconds by FILE:LINE:FUNCTION, and is untrusted."""
    sections = [f"### Its files\n{fenced(file_map(program.names, program.texts))}"]
    hot: list[Hot] = []
    for title, native in (("Python, with what it calls outside these files", False), ("Machine code", True)):
        if rows := list(hot_functions(profile, native=native)):
            sections.append("\n".join([f"### Where its CPU time goes: {title}", *map(listed, rows)]))
            hot += rows
    if not hot:
        sections.append("No profile could be taken.")
    return [*sections, "### Its code", *_code(program.texts, sorted(hot, reverse=True))]


def listed(function: Hot) -> str:
    """A line of a profile."""
    share, file, line, name = function
    return f"- {share:.0%} {one_line(name, 100)} ({one_line(file, 120)}{f':{line}' if line else ''})"


def hot_functions(profile: Mapping[str, int], *, native: bool) -> Iterator[Hot]:
    """Those that matter, in machine code or in Python."""
    profile = {p.removeprefix(NATIVE): ms for p, ms in profile.items() if p.startswith(NATIVE) == native and ms > 0}
    functions: defaultdict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    for place, milliseconds in profile.items():
        if found := re.fullmatch(r"([^:]*):([0-9]{1,9}):(.*)", place):
            functions[found[1], found[3]][int(found[2])] += milliseconds
    total = sum(profile.values())
    for (file, name), lines in sorted(functions.items(), key=lambda item: -item[1].total())[:_FUNCTIONS]:
        if lines.total() >= total / 100:
            yield lines.total() / total, file, lines.most_common(1)[0][0], name


def _code(texts: Mapping[str, str], hot: Sequence[Hot]) -> list[str]:
    """Every editable file if all fit, else the hot functions."""
    if len(texts) <= 40 and sum(len(name) + len(text) + 20 for name, text in texts.items()) <= CODE_SIZE:
        return [f"{name}\n{fenced(text)}" for name, text in texts.items()]
    blocks: list[str] = []
    shown: set[tuple[str, int]] = set()
    for _, file, line, name in hot:
        if file not in texts:
            file, line = _definition(texts, name)
        if file in texts and (file, line) not in shown:
            first, last = _span(file, texts[file], line)
            lines = texts[file].split("\n")[first - 1 : last]
            block = f"{file}, from line {first}\n" + fenced("\n".join(lines))
            if sum(map(len, blocks)) + len(block) <= CODE_SIZE:
                blocks.append(block)
                shown.update((file, number) for number in range(first, last + 1))
    return [*blocks, "The rest is too long to show."]


def _definition(texts: Mapping[str, str], function: str) -> tuple[str, int]:
    """A guess at a line inside a function that was compiled without line numbers."""
    words = re.findall(r"[A-Za-z_]\w{0,99}", re.sub(r"\(.*|<[^<>]*>|::h[0-9a-f]{16}$|\.\w+\.\d+$", "", function))
    for name in [name for name in texts if words and not name.endswith(".py")][:_SEARCHED]:
        if found := re.search(rf"(?m)^(?:\w.{{0,200}}|\s*(?:pub.{{0,20}})?fn )?\b{words[-1]}[(<][^;\n]*$", texts[name]):
            return name, texts[name].count("\n", 0, found.start()) + _AROUND
    return "", 0


def _span(name: str, text: str, line: int) -> tuple[int, int]:
    with contextlib.suppress(SyntaxError):
        for node in ast.walk(parse(text)) if name.endswith(".py") else ():
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                first, last = node.lineno, node.end_lineno or 0
                if first <= line <= last <= first + _LONGEST:
                    return first, last
    return max(line - _AROUND, 1), line + 2 * _AROUND
