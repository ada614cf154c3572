"""EVOLVE-BLOCK markers: in a file that has them, only the lines between them may change."""

import re
from collections.abc import Mapping
from itertools import zip_longest

_MARKER = re.compile(r"\W*EVOLVE-BLOCK-(START|END)\b.*")


def fixed_lines(text: str) -> dict[int, str]:
    """By number, the lines that may not change, the markers among them. Raises ValueError for unpaired markers."""
    fixed, inside, found = {}, False, False
    for number, line in enumerate(text.split("\n"), 1):
        if marker := _MARKER.fullmatch(line):
            if inside == (marker[1] == "START"):
                raise ValueError(f"line {number}: EVOLVE-BLOCK-{marker[1]} is out of order")
            inside, found = not inside, True
            fixed[number] = f"EVOLVE-BLOCK-{marker[1]}"
        elif not inside and line.strip():
            fixed[number] = line.rstrip()
    if inside:
        raise ValueError("an EVOLVE-BLOCK is never ended")
    return fixed if found else {}


def trespass(old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """How the new files change what the old ones' markers protect, if they do."""
    for name, text in new.items():
        try:
            before, after = fixed_lines(old.get(name, "")), fixed_lines(text)
        except ValueError as error:
            return f"{name}: {error}"
        if before and not after:
            return f"{name}: the EVOLVE-BLOCK markers are gone; keep them, and all that is outside them"
        for was, now in zip_longest(before.values(), after.values()) if before else ():
            if was != now:
                line = (was or now).strip()[:80]
                return f"{name}: only code inside the EVOLVE-BLOCK markers may change, not `{line}`"
    return None
