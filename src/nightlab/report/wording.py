"""Numbers, times, paths and other people's text, as the terminal, reports and pages show them."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from nightlab.ledger.ledger import LabPath, lab_folder
from nightlab.sandbox.kinds import described
from nightlab.study.wording import counted as counted
from nightlab.study.wording import duration as duration

Fact = tuple[str, str]  # a label, and its text

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Without the characters that XML forbids, or that steer a terminal or the direction of text."""
    return _UNPRINTABLE.sub("?", text.replace("\r\n", "\n"))


def one_line(text: str, most: int | None = None) -> str:
    """Printable text on one line, cut to `most` characters."""
    line = printable(" ".join(text.split()))
    return line if most is None or len(line) <= most else f"{line[: most - 1].rstrip()}\u2026"


def markdown_text(text: str) -> str:
    """On one line, with nothing that Markdown takes for a link, a tag or emphasis. An underscore in a word is none."""
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^>|^[-+#](?=\s|#)", r"\\\g<0>", text)


def markdown_code(text: str) -> str:
    """As inline code."""
    line = printable(text).replace("\n", " ")
    return f"{fence_for(line, 1)}{line}{fence_for(line, 1)}"


def fence_for(text: str, least: int) -> str:
    """More backticks than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def figure(value: float | str | None, digits: int = 7) -> str:
    """A table's cell."""
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def share(value: float | None) -> str:
    """In percent. A small one keeps its digits, since a gap just below 0 is a new record; rounding error does not."""
    if value is None:
        return ""
    value = round(value, 9) + 0.0
    return f"{100 * value:.2g}%" if 0 < abs(value) < 1e-4 else f"{value:.2%}"


def amount(count: float) -> str:
    """12.3K, 4.5M."""
    count = float(f"{count:.3g}")
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "K")):
        if count >= size:
            return f"{count / size:g}{suffix}"
    return f"{count:g}"


def tally(statuses: Iterable[str], noun: str) -> str:
    """5 candidates (4 rejected, 1 champion)."""
    counts = Counter(statuses)
    kinds = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return counted(counts.total(), noun) + (f" ({kinds})" if kinds else "")


def near(path: str | Path) -> str:
    """Relative to the current folder, if it lies inside it."""
    return str(Path(path).relative_to(Path.cwd()) if Path(path).is_relative_to(Path.cwd()) else path)


def lab_option(lab: LabPath) -> str:
    """What a suggested command needs at its end to find this lab."""
    return "" if lab_folder(lab) == lab_folder() else f" --lab {shlex.quote(near(lab_folder(lab)))}"


def sandbox_rows(kind: str) -> list[Fact]:
    """Which sandbox ran, unless it is the usual one. Having none is a warning."""
    return [] if kind in ("none", "native") else [("Sandbox", described(kind))]
