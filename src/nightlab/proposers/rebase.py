"""Carrying an edit over to a program that has changed since the edit was begun: a three-way merge by lines."""

from difflib import SequenceMatcher
from itertools import pairwise

from nightlab.problem import Program
from nightlab.versions import FileVersion

Hunk = tuple[int, int, tuple[str, ...]]  # the base's lines from here to there give way to these


def rebased(base: Program, edited: Program, onto: Program) -> Program | None:
    """`onto`, with the changes that lead from `base` to `edited`. None if both changed the same lines differently."""
    files: dict[str, str | FileVersion | None] = {}
    programs = (base, edited, onto)
    for name in {**edited.files, **(base.files if base.tree else {})}:
        old, new, theirs = (program.version(name) for program in programs)
        if new in (old, theirs):
            continue
        if theirs == old:
            files[name] = new if edited.tree else edited.texts[name]
        elif all(name in program.texts for program in programs):
            if (merged := _merged(base.texts[name], onto.texts[name], edited.texts[name])) is None:
                return None
            files[name] = merged
        else:
            return None
    program = onto.changed(files)
    return None if program.fault(onto) else program


def _merged(base: str, first: str, second: str) -> str | None:
    """Lines that both add at one place are both kept, the first's first."""
    lines = base.splitlines(keepends=True)
    hunks = sorted(dict.fromkeys([*_hunks(lines, first), *_hunks(lines, second)]), key=lambda hunk: hunk[:2])
    if any(end > start for (_, end, _), (start, _, _) in pairwise(hunks)):
        return None
    for start, end, new in reversed(hunks):
        lines[start:end] = new
    return "".join(lines)


def _hunks(base: list[str], text: str) -> list[Hunk]:
    lines, hunks = text.splitlines(keepends=True), list[Hunk]()
    for tag, start, end, first, last in SequenceMatcher(None, base, lines).get_opcodes():
        if tag == "replace" and end - start == last - first:  # line by line, as when constants are changed
            hunks += [(start + n, start + n + 1, (lines[first + n],)) for n in range(end - start)]
        elif tag != "equal":
            hunks.append((start, end, tuple(lines[first:last])))
    return hunks
