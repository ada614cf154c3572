"""Keeps a test's labels out of `data`, all of which a trial can read."""

import contextlib
import math
from collections.abc import Collection, Sequence
from pathlib import Path

from nightlab.errors import InputError
from nightlab.problem.reads import Watch
from nightlab.sandbox import MappedArray


class LabelGuard:
    """Whatever verify.py takes from the data must be something that the program is meant to have.

    So it may open a data file only to hand the program all of it, mapped; or if the file is one of `open_to_both`.
    """

    def __init__(self, verifier: Path, data: Collection[Path] = (), open_to_both: Collection[Path] = ()) -> None:
        self.data, self._verifier = data, verifier
        self._cleared = set(open_to_both)
        self._opened: set[Path] = set()

    def watching(self) -> contextlib.AbstractContextManager[object]:
        """Around each call of the verifier."""
        if not self.data:
            return contextlib.nullcontext()
        return contextlib.closing(Watch(self._verifier.parent, self._opened.add))

    def check(self, kept: Sequence[MappedArray] = (), handed: Sequence[MappedArray] = ()) -> None:
        """After each call of the verifier. `load` has `kept` arrays for scoring, and `handed` others to the program."""
        for array in set(kept) - set(handed):
            raise InputError(
                f"{self._verifier}: load keeps an array of {array.path} from the program, but trials can read all of "
                "`data`. Put what is for testing in a file outside it, such as the instance."
            )
        self._cleared |= {Path(path) for path in {array.path for array in handed} if _is_whole(path, handed)}
        for opened in [*self._opened]:
            if (path := opened.resolve()) not in self._cleared and any(map(path.is_relative_to, self.data)):
                raise InputError(
                    f"{self._verifier} reads {path}, and so could a trial, since it is in `data`. If it holds "
                    "anything for testing, take it out of `data`. If not, have load() give the program all of it, "
                    'from np.load(path, mmap_mode="r"); or, for a solver, name the file itself in `data`.'
                )
            self._opened.discard(opened)


def _is_whole(path: str, handed: Sequence[MappedArray]) -> bool:
    """Whether the arrays leave out less than one row of the file."""
    arrays = [array for array in set(handed) if array.path == path]
    spanned, reached = 0, 0
    for start, end in sorted(array.span for array in arrays):
        spanned += max(end - max(start, reached), 0)
        reached = max(reached, end)
    sizes = [math.prod(array.shape) * array.item_size for array in arrays]
    row = max(size // (array.shape or (1,))[0] for size, array in zip(sizes, arrays, strict=True))
    return Path(path).stat().st_size - min(array.header for array in arrays) - min(spanned, sum(sizes)) < row
