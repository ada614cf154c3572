"""A program.md that was written for a coding agent, less its orders on git, logs and the loop, which are the lab's."""

import itertools
import re

_ORDER = re.compile(
    r"\bgit\b|\b(do not|don't|never|then|and) commit\b|\bcommit (the|your|it|hash)|^\W*commit\b|\brun tag\b"
    r"|\b(dedicated|new|create the|advanc\w+\W+the) branch"
    r"|\b(loop|repeat|run|continue) (forever|indefinitely)|\bnever stop\b|\bdo not stop\b|\bexperiment loop\b"
    r"|\btsv\b|\brun\.log\b|\buv run\b|\bpython3? train\.py|\bkill it\b"
    r"|\bthe log file\b|\bwakes? up to\b|\bhuman sleep|\byour very first run\b"
    r"|\b(ask|tell|with|until) the (human|user)\b|\bget confirmation\b|\bwhile (they|I) sleep\b"
    r"|\b(completely|you are) autonomous\b|\bif they (work, keep|don't, discard)|\brewind\b"
    r"|^\*\*(timeout|crashes)\*\*",
    re.I | re.M,
)
_FENCED, _HEADING = r"^ *(```|~~~).*?^ *\1[^\n]*", r"^#+ [^\n]*"
_BLOCK = re.compile(rf"{_FENCED}|{_HEADING}|^ *\S[^\n]*(?:\n(?! *(?:```|~~~)|#+ ) *\S[^\n]*)*", re.M | re.S)
_ITEM = re.compile(r"\n(?=(?:[-*+]|\d+[.)]) )")
_SENTENCE = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<![0-9]\.)\s+(?=[^a-z])|\n(?=[^a-z])")


def without_orders(text: str) -> str:
    """Whatever says what to improve, and under which rules, stays as it is."""
    blocks = [found[0] for found in _BLOCK.finditer(text)]
    kept = [*map(_cleaned, blocks)]
    for place, block in reversed([*enumerate(blocks[:-1])]):
        if block.endswith(":") and "\n" not in block and not kept[place + 1]:  # it introduced what has gone
            kept[place] = ""
    left = [block for block in kept if block]
    pairs = itertools.pairwise([*left, "#"])
    return "\n\n".join(block for block, following in pairs if not 0 < _level(following) <= _level(block)) + "\n"


def _level(block: str) -> int:
    """Of a heading; 0 for anything else."""
    return len(block) - len(block.lstrip("#"))


def _cleaned(block: str) -> str:
    if not _ORDER.search(block) or _level(block):
        return block
    if block.lstrip().startswith(("```", "~~~")):
        return ""
    items = _ITEM.split(block)
    if len(items) == 1:
        is_titled_as_order = block.startswith("**") and _ORDER.search(block[: block.find("**", 2) + 2])
        return "" if is_titled_as_order else " ".join(filter(_is_no_order, _SENTENCE.split(block)))
    kept = [*filter(_is_no_order, items)]
    is_procedure = items[-1][0].isdigit() and (3 * len(kept) <= 2 * len(items) or not _is_no_order(items[0]))
    return "" if is_procedure or (len(kept) == 1 and kept[0].rstrip("*").endswith(":")) else "\n".join(kept)


def _is_no_order(text: str) -> bool:
    return not _ORDER.search(text)
