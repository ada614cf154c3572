"""The model-free proposer: new values for the constants that a program has marked."""

import functools
from collections.abc import Mapping, Sequence

from nightlab.errors import InputError
from nightlab.problem import Program
from nightlab.proposers.contract import Ask, Proposal, Proposer
from nightlab.proposers.marks import Marks, Range, Value, read_marks

_FIRST = 8  # candidates, which the sampler would draw at random


class Tuner(Proposer):
    """Samples the parent's marked constants, given how other values of the same program have done."""

    def check(self, start: Program) -> None:
        marks = read_marks(start)
        if marks.errors:
            raise InputError(f"{'; '.join(marks.errors)}.")
        if not marks.marks:
            raise InputError(
                "The tuner has nothing to change: the start program has no marked constant. Mark one, as in "
                "`RATE = 0.1  # tune: 0.001..1 log`, or name a model with --model."
            )

    def propose(self, ask: Ask) -> Proposal | None:
        marks = read_marks(ask.parent)
        if not marks.marks:
            return None
        from nightlab.proposers.sampling import suggest

        template, _ = _template_and_values(ask.parent)
        past = ((*_template_and_values(program), gain) for program, gain in ask.history())
        history = [(values, gain) for other, values, gain in past if other == template]

        def is_new(values: Mapping[str, Value]) -> bool:
            return ask.is_new(marks.with_values(values))

        first = _untried_choices(marks, [values for values, _ in history]) if len(history) < _FIRST else []
        values = next(filter(is_new, first), None) or suggest(marks, history, ask.seed, is_new)
        return None if values is None else Proposal(marks.with_values(values), marks.changes(values), move="tune")


def _untried_choices(marks: Marks, tried: Sequence[Mapping[str, Value]]) -> list[dict[str, Value]]:
    """Each alone: one that first comes up beside bad numbers is blamed for them, and is seldom drawn again."""
    return [
        marks.values | {mark.name: choice}
        for mark in marks.marks
        if not isinstance(mark.domain, Range)
        for choice in mark.domain
        if all(values[mark.name] != choice for values in (marks.values, *tried))
    ]


@functools.lru_cache(2048)
def _template_and_values(program: Program) -> tuple[str, dict[str, Value]]:
    marks = read_marks(program)
    return marks.template, marks.values
