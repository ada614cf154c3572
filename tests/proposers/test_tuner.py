from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightlab.problem import Program
from nightlab.proposers.marks import Range, read_marks
from nightlab.proposers.sampling import suggest
from nightlab.proposers.tuner import Tuner

SOURCE = """\
RATE = 0.1  # tune: 0.001..1 log
é = "ü"; SIZE: int = 8  # Tune: 2 .. 40
SHIFT = -1  # tune: -2.0..2.0  # a remark
MODE = "ratio"  # tune: ratio | value | 2
FAST = True  # tune: true|false
TEXT = "# tune: 1..2"
# OLD = 1  # tune: 1..2
def solve(instance, seed, time_limit):
    return dict(
        steps=100,  # tune: 10..1e4 log
    )
"""


def marks_of(source):
    return read_marks(Program({"solver.py": source}))


def test_marks_are_read_with_their_types():
    marks = marks_of(SOURCE)
    assert marks.errors == []
    assert {mark.name: mark.domain for mark in marks.marks} == {
        "RATE": Range(0.001, 1, log=True, integer=False),
        "SIZE": Range(2, 40, log=False, integer=True),
        "SHIFT": Range(-2, 2, log=False, integer=False),
        "MODE": ("ratio", "value", "2"),
        "FAST": (True, False),
        "steps": Range(10, 10_000, log=True, integer=True),
    }


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("X = 1  # tune: 5..2", "low end"),
        ("X = 1  # tune: 0..2 log", "above 0"),
        ("X = 9  # tune: 1..2", "outside"),
        ("X = 1  # tune: 1-5", "neither a range nor choices"),
        ("X = 1  # tune: 0,5..2", "neither a range nor choices"),
        ("X = 'a'  # tune: b|c", "not one of"),
        ("X = 'a'  # tune: 1..2", "needs a number"),
        ("X = 1  # tune: 1|many", "same kind"),
        ("X = 2 * 3  # tune: 1..9", "belongs at the end"),
    ],
)
def test_a_bad_mark_is_reported_with_its_line(line, why):
    (error,) = marks_of(f"\n{line}\n").errors
    assert error.startswith("solver.py, line 2: ")
    assert why in error


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_a_suggestion_changes_only_constants_and_reads_back(seed):
    marks = marks_of(SOURCE)
    values = suggest(marks, [(marks.values, 0.0)], seed, lambda values: values != marks.values)
    tuned = read_marks(marks.with_values(values))
    assert (tuned.values, tuned.errors, tuned.template) == (values, [], marks.template)
    assert tuned.program.fingerprint != marks.program.fingerprint


def test_the_tuner_learns_where_the_gain_is():
    marks, history = marks_of("X = 0.0  # tune: 0.0..100.0\n"), []
    for step in range(60):
        values = suggest(marks, history, step, lambda _: True)
        history.append((values, -abs(values["X"] - 70)))
    assert sum(gain > -10 for _, gain in history[-30:]) >= 13  # blind draws would give six


def test_each_other_choice_is_first_tried_alone():
    start = marks_of(SOURCE).program
    told = {start.id: (start, 0.0)}
    ask = SimpleNamespace(parent=start, seed=1, history=told.values, is_new=lambda program: program.id not in told)
    ideas = []
    for _ in range(4):
        proposal = Tuner().propose(ask)
        told[proposal.program.id] = proposal.program, -1.0
        ideas.append(proposal.idea)
    assert ideas[:3] == ["MODE ratio -> value", "MODE ratio -> 2", "FAST True -> False"]
    assert ideas[3] not in ideas[:3]
