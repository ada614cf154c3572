"""Numbers as logs and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable

MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_MISSING = re.compile(r"|[-\u2013\u2014?.]+|[-+]?(nan|inf(inity)?)|#?n/?a|n\.a\.|none|null|nil|\\n|#[a-z/0]+[!?]", re.I)
_NUMBER = re.compile(r"([-+]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?)([kmb%]?)", re.I)
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says NaN, n/a or the like."""
    return bool(_MISSING.fullmatch(cell))


def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, sound or not."""
    return bool(_NUMBER.fullmatch(_compact(cell)))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number that leaves no doubt: 0,5 and 1,234.5 do not, and 1,234 does."""
    for cell in cells:
        if (found := _NUMBER.fullmatch(_compact(cell))) and (marks := re.findall("[.,]", found[1])):
            if not re.fullmatch(_GROUPED % re.escape(marks[-1]), found[1]):
                return str(marks[-1])
            if len(marks) > 1:
                return "," if marks[-1] == "." else "."
    return None


def read_number(cell: str, mark: str | None) -> float | None:
    """None for a missing value. Raises ValueError, with the cause, for what is no number or could be two."""
    if is_missing(cell):
        return None
    if not (found := _NUMBER.fullmatch(_compact(cell))):
        raise ValueError("is not a number")
    digits, unit = found.groups()
    mark = decimal_mark([digits]) or mark
    if not mark and "," in digits:
        raise ValueError("could have a decimal comma or a thousands separator")
    if mark == ",":
        digits = digits.translate(str.maketrans(".,", ",."))
    if not re.fullmatch(rf"(?i)({_GROUPED % ','}|[-+]?\d*)(\.\d*)?(e[-+]?\d+)?", digits):
        raise ValueError("is not a number")
    value = float(digits.replace(",", "")) * MULTIPLES.get(unit.lower(), 1)
    return value if abs(value) < 1e150 else None


def _compact(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    return re.sub(r"(?<=\d)[\s'\u2019_](?=\d{3}|[kmbKMB%]$)", "", cell)
