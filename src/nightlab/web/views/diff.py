"""What a candidate changed."""

import difflib
import itertools
from collections.abc import Iterable, Mapping

from nightlab.files import sha256
from nightlab.problem import Program
from nightlab.problem.tree import text_of
from nightlab.study.study import Study
from nightlab.versions import PLAIN, FileVersion

_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
_MOST_LINES = 3000


def original(study: Study) -> Program:
    """What a whole patch applies to: the start program; in a repository, the tree as it was frozen."""
    start = study.program(study.standing.start)
    return Program({}, start.tree) if start.tree else start


def changes_between(old: Program, new: Program) -> dict[str, list[tuple[str, str]]]:
    """`changes`, of two programs."""
    names = {*old.files, *new.files}
    return changes(*({name: _shown(file) for name, file in side.versions(names).items()} for side in (old, new)))


def _shown(file: FileVersion) -> str:
    text = text_of(file)
    text = f"(no text: {len(file.content):,} bytes, SHA-256 {sha256(file.content)[:12]})" if text is None else text
    return text if file.mode == PLAIN else f"(mode {file.mode:o})\n{text}"


def changes(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, list[tuple[str, str]]]:
    """For each file that differs, its lines with their kinds."""
    files = {}
    for name in sorted(name for name in {*old, *new} if old.get(name) != new.get(name)):
        diff = difflib.unified_diff(old.get(name, "").splitlines(), new.get(name, "").splitlines(), lineterm="")
        files[name] = with_kinds(itertools.islice(diff, 2, None))
    return files


def with_kinds(diff: Iterable[str]) -> list[tuple[str, str]]:
    """The first lines of a unified diff, each with its kind."""
    lines = iter(diff)
    shown = [(_KINDS.get(line[:1], "same"), line) for line in itertools.islice(lines, _MOST_LINES)]
    if rest := sum(1 for _ in lines):
        shown.append(("hunk", f"and {rest:,} more lines"))
    return shown
