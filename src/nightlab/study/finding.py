"""Finding the problem of a study that kept only its path and its digests, as those of ledger format 1 did."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from nightlab.errors import InputError
from nightlab.files import read_text, sha256
from nightlab.problem import Problem, builtin_names
from nightlab.study.frozen import VERIFIER, Frozen


def places_of(path: str, lab: Path) -> Iterator[Path]:
    """Where a path may be today: its last parts under the lab or a folder above, and at last where it was."""
    parts = Path(path).parts[1:]
    for above in (lab, *lab.parents):
        places = (above.joinpath(*parts[skipped:]) for skipped in range(len(parts) + 1))
        yield from filter(os.path.exists, places)


def moved_source(source: str, lab: Path) -> str:
    """A problem that is not frozen yet: where it is, if it has moved with the lab."""
    places = places_of(source, lab) if Path(source).is_absolute() else ()
    return next((str(place) for place in places if (place / "problem.toml").is_file()), source)


def find_problem(source: str, name: str, frozen: Frozen, lab: Path, opener: Callable[[Path | str], Problem]) -> Problem:
    """The nearest folder that is as it was frozen, else the nearest that is the same problem. No verifier is run."""
    if source in builtin_names():
        return opener(source)
    digests, edited = set(frozen.inputs.values()), []
    expected = [*places_of(source, lab)]
    renamed = sorted(path for place in {lab.parent, Path(source).parent} for path in place.glob("*/"))
    for folder in dict.fromkeys([*expected, *renamed]):
        with contextlib.suppress(InputError, OSError):  # it is no problem's folder
            problem = opener(folder)
            found = [instance.digest for split in problem.splits.values() for instance in split]
            if not frozen.self_reported:
                files = [problem.folder / file for file in frozen.named(VERIFIER)]
                found += [sha256(read_text(file)) if file.is_file() else "" for file in files]
            is_named = problem.name == name or frozen.self_reported  # a peer's task is named after its folder
            if is_named and digests.issuperset(found):
                return problem
            if folder in expected and is_named and (problem.name == name or not digests.isdisjoint(found)):
                edited.append(folder)
    edited += [place for place in expected if place.name == Path(source).name and place != lab]
    if edited:
        return opener(edited[0])
    raise InputError(
        f"The study did not keep its problem's files, and they are neither at {source} nor near the lab. "
        f"Put the folder at {lab.parent / Path(source).name}, and try again."
    )
