"""The syntax of TSPLIB and VRPLIB files: KEY : VALUE lines, and sections of numbers.

vrplib's reader is not enough here: it knows two of the nine matrix formats, and takes rows in the order of the
file, whatever their node numbers say.
"""

import contextlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nightlab.files import read_text

Numbers = NDArray[np.float64]

MAX_FILE_BYTES = 256 << 20
MAX_NODES = 200_000
MAX_VALUE = 1e12

NOT_MODELLED = {
    r"TIME_WINDOW|READY TIME": "time windows",
    r"RELEASE_TIME": "release times",
    r"SERVICE_TIME": "service times",
    r"\b(\w*MAX_)?(DISTANCE|LENGTH)\b": "a distance limit",
    r"DURATION": "a duration limit",
    r"VEHICLES_DEPOT|\bDEPOTS": "several depots",
    r"\bCAPACITY_SECTION": "vehicles of different capacities",
    r"BACKHAUL|PICKUP": "pickups",
    r"PRIZE": "optional customers",
    r"FIXED_EDGES": "fixed edges",
    r"EDGE_DATA": "a graph with missing edges",
    r"\b(VEHICLES|SALESMEN)\b": "a limit on vehicles",
}

_HEADING = re.compile(
    r"(?im)^[^\S\n]*+(?:(?P<section>[a-z]\w*_SECTION)\b[ \t]*:?"
    r"|(?P<key>[a-z]\w*+(?>(?:[ \t]+[a-z]\w*+)*))[^\S\n]*:|(?P<end>EOF)[^\S\n]*$)"
)


@dataclass(frozen=True)
class Entry:
    """A key with its value, or a section with its rows."""

    name: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.name}"

    @property
    def word(self) -> str:
        """The value, without a remark such as that of `TYPE: TSP (M.~Hofmeister)`."""
        return self.text.partition("(")[0].strip().upper()[:60]

    def rows(self) -> Iterator[tuple[int, str]]:
        return ((line, row.strip()) for line, row in enumerate(self.text.split("\n"), self.line) if row.strip())

    def number(self) -> float:
        if len(values := self.numbers()) != 1:
            raise ValueError(f"{self} must be one number, not '{self.text.strip()[:60]}'.")
        return float(values[0])

    def numbers(self) -> Numbers:
        """All of the numbers, wherever the lines break. Read in pieces, since a matrix may have millions."""
        pieces, line = [np.empty(0)], self.line
        for piece in re.finditer(r"(?s).{1,100000}\S*", self.text):
            if (values := _plain_numbers(piece[0])) is None:
                rows = Entry(self.name, line, piece[0]).rows()
                line, word = next((at, w) for at, row in rows for w in row.split() if _plain_numbers(w) is None)
                raise ValueError(
                    f"line {line}: {self.name}: '{word[:60]}' is not a number such as 12.5, of at most "
                    f"{MAX_VALUE:g}. Put spaces between numbers, and a point before decimals."
                )
            pieces.append(values)
            line += piece[0].count("\n")
        return np.concatenate(pieces)

    def ended_list(self) -> list[int]:
        """Whole numbers, without the -1 that ends them."""
        values = self.numbers()
        for value in values[values != np.floor(values)][:1]:
            raise ValueError(f"{self} has {value}, which is not a node number.")
        nodes: list[int] = values.astype(np.int64).tolist()
        while nodes[-1:] == [-1]:
            nodes.pop()
        return nodes

    def table(self, count: int, columns: str) -> Numbers:
        """One row for each node, in the order of the nodes and without their numbers."""
        width, found = len(columns.split()), 0
        for line, row in self.rows():
            found += 1
            if len(row.split()) != width:
                raise ValueError(f"line {line}: {self.name}: '{row[:60]}' is not '{columns}', with spaces between.")
        if found != count:
            raise ValueError(f"{self} has {found} rows, but DIMENSION is {count}.")
        table = self.numbers().reshape(count, width)
        for node in np.setdiff1d(np.arange(1, count + 1), table[:, 0])[:1]:
            raise ValueError(f"{self} must list each node from 1 to {count} once, and lacks node {node}.")
        return table[np.argsort(table[:, 0]), 1:]


class Entries(dict[str, Entry]):
    """A file's keys and sections, by name."""

    comment = ""  # all COMMENT lines
    open_end: Entry | None = None  # the entry in whose last number the file stops, with no line end and no EOF

    def __missing__(self, name: str) -> Entry:
        raise ValueError(f"{name} is missing; is this a TSPLIB or VRPLIB file of the right kind?")

    def allow_only(self, names: Collection[str], types: Collection[str]) -> None:
        unknown = [entry for name, entry in self.items() if name not in names]
        if unknown:
            listed = ", ".join(f"{entry.name[:60]}{_meaning(entry.name)}" for entry in unknown[:8])
            raise ValueError(f"line {unknown[0].line}: this problem does not model {listed}, and will not ignore it.")
        if "TYPE" in self and self["TYPE"].word not in types:
            raise ValueError(f"{self['TYPE']} is {self['TYPE'].word}, and this problem takes {', '.join(types)}.")


def without_comments(path: Path, limit: int) -> str:
    """The file's text, with its # lines emptied."""
    text = read_text(path, limit)
    return re.sub(r"(?m)^[ \t]*#.*", "", text) if "#" in text else text


def read_entries(path: Path, limit: int = MAX_FILE_BYTES) -> Entries:
    """Everything but a title and the name."""
    return entries_of(without_comments(path, limit))


def entries_of(text: str) -> Entries:
    """The same, from a text that has no # lines."""
    entries, ended = Entries(), False
    heading = _HEADING.search(text)
    title = text[: heading.start() if heading else None]
    line = 1 + title.count("\n")
    # A constraint must not pass for a title: a key without its colon, or the head of a Solomon file.
    if (found := re.search(r"(?m)READY TIME|^[ \t]*[A-Z_]+[ \t=]+[\d.]+[ \t]*$", title[:10_000].upper())) and (
        meaning := _meaning(found[0])
    ):
        raise ValueError(f"'{found[0].strip()}'{meaning} is not 'KEY : VALUE', and will not be ignored.")
    while heading:
        following = _HEADING.search(text, heading.end())
        name = (heading["section"] or heading["key"] or "EOF").upper()
        entry = Entry(name, line, text[heading.end() : following.start() if following else None])
        if heading["key"]:
            for at, row in entry.rows():
                if at > line:
                    raise ValueError(f"line {at}: '{row[:60]}' is not 'KEY : VALUE', and is in no section.")
        if name == "COMMENT":
            entries.comment += entry.text
        elif name not in ("NAME", "EOF"):
            if ended or name in entries:
                raise ValueError(f"{entry} {'comes after EOF' if ended else 'is given twice'}.")
            entries[name] = entry
            if not following and not text[-1].isspace():
                entries.open_end = entry
        ended, heading, line = ended or name == "EOF", following, line + entry.text.count("\n")
    return entries


def _meaning(name: str) -> str:
    return next((f" ({words})" for pattern, words in NOT_MODELLED.items() if re.search(pattern, name)), "")


def _plain_numbers(text: str) -> Numbers | None:
    with contextlib.suppress(ValueError):
        values = np.array(text.split(), dtype=np.float64)
        if "_" not in text and (np.abs(values) <= MAX_VALUE).all():
            return values
    return None
