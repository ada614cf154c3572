"""The parsers that read what others wrote. Each has a sample, and what must hold for any bytes in its place."""

import contextlib
import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nightlab import InputError
from nightlab.kinds.explore.moves import ExplorerMove, read_move
from nightlab.problem import Program, open_problem
from nightlab.proposers.edits import InvalidReply
from nightlab.proposers.marks import Range, read_marks
from nightlab.proposers.replies import idea_of, read_reply
from nightlab.sandbox import ChannelError, decode, encode
from tests.library.problems.test_constructions import SOLVED
from tests.library.problems.test_miplib import MPS
from tests.library.problems.test_pglib_opf import CASE
from tests.library.problems.test_vrptw import SOLOMON
from tests.support import explorer
from tests.support.toy import reply, solver

WORDS = [
    *("-1", "0", "1e999", "1e-999", "nan", "inf", "1.5", "9" * 20, "9" * 400, "9" * 5000, "0x" + "f" * 5000, "1/0"),
    *("\u0663", "\u00b2", "\u00e9", "\ufeff", "\u2028", "\0", "\f", "\r", "\n", "\t", " ", "\\\n", "'\\ud800'"),
    *(
        "[" * 2000,
        "-" * 5000,
        "true",
        "None",
        "null",
        "{}",
        "[]",
        "```\n",
        "\n# EVOLVE-BLOCK-START\n",
        *"#%:;,|[]()\"'=",
    ),
]
_MARKED = """\
RATE = 0.1  # tune: 0.001..1 log
N: int = -3  # tune: -5..50
def f(fast=True):
    return g("\u00e9", order="a",  # tune: a|b|None
             on=False)  # tune: true|false
"""
_MARKED_C = '#define N 3 // tune: 1..9\nconst double X = 0.5; // tune: 0.1..1 log\nlet m: &str = "a"; // tune: a|b\n'
_EDIT = "solver.py\n<<<<<<< SEARCH\n    return 1.0\n=======\n    return 2.0\n>>>>>>> REPLACE\n"
_TSP = "TYPE : TSP\nDIMENSION : 3\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 0 3\n3 4 0\nEOF\n"
_ALONE = [[customer] for customer in range(1, 101)]
# For each problem an instance, or None for its first, and a feasible solution or its file.
_SOLVED = {
    "bin_packing": (("a.txt", "3\n10\n4\n5\n6\n"), [[0, 2], [1]]),
    "circle_packing": (("a.txt", "2\n"), [[0.25, 0.25, 0.2], [0.75, 0.75, 0.2]]),
    "close_pairs": (None, json.dumps([0] * 6000)),
    "cvrp": (None, _ALONE),
    "cvrp_balanced": (None, _ALONE),
    "cvrp_small": (None, json.dumps(_ALONE[:50])),
    "job_shop": (("a.txt", "2 2\n0 3 1 2\n1 2 0 4\n"), [[0, 3], [0, 3]]),
    "max_cut": (None, json.dumps([0, 1] * 200)),
    "miplib_heur": (("a.mps", MPS), "=obj= 99\nx 3\ny 1.5\n"),
    "miplib_open": (("a.mps", MPS), "=obj= 99\nx 3\ny 1.5\n"),
    "pglib_opf": (("a.m", CASE), CASE),
    "tsp": (("a.tsp", _TSP), [0, 2, 1]),
    "vrptw": (("a.txt", SOLOMON), [[1, 2], [3]]),
    **{name: (("a.txt", f"{size}\n"), json.dumps(solution)) for name, (size, solution, _) in SOLVED.items()},
}


@dataclass(frozen=True)
class Target:
    sample: bytes
    holds: Callable[[bytes], object]  # raises if it does not; gives something true if the input was accepted


def damaged(sample, draws: random.Random):
    """With a few of its words or lines replaced, repeated, moved or dropped."""
    pieces = re.findall(rb"[\w.]+|[\s\S]", sample) if draws.random() < 0.8 else sample.splitlines(keepends=True)
    for _ in range(draws.randint(1, 3)):
        at = draws.randrange(len(pieces) + 1)
        new = draws.choice([[], [draws.choice(WORDS).encode()], [draws.choice(WORDS).encode()], pieces[at // 2 :][:2]])
        pieces[at : at + draws.choice([0, 1, 1, 3])] = new
    return b"".join(pieces)


def _reply(data):
    text, parent = data.decode(errors="surrogateescape"), Program({"solver.py": solver("return 1.0")})
    assert idea_of(text).isprintable()
    with contextlib.suppress(InvalidReply):
        program = read_reply(text, "end", parent)
        assert program.syntax_error() is None and program.id and program.fingerprint
        return read_marks(program), program.libraries
    return None


def _marks(file):
    def holds(data):
        """Each mark can be set to the ends of its domain, and then reads back as that."""
        if (program := Program({file: data.decode(errors="replace")})).syntax_error():
            return None
        marks = read_marks(program)
        for mark in marks.marks:
            domain = mark.domain
            ends = map(int if domain.integer else float, (domain.low, domain.high)) if type(domain) is Range else domain
            for value in ends:
                changed = marks.with_values(values := marks.values | {mark.name: value})
                assert changed.syntax_error() is None and read_marks(changed).values == values
                marks.changes(values)
        return marks.template and marks.marks

    return holds


def _move(data):
    move = read_move(data.decode(errors="surrogateescape"))
    assert ExplorerMove.model_validate(json.loads(json.dumps(move.model_dump()))) == move
    return move.kind != "invalid"


def _channel(data):
    """The length is put right, or little would get past it."""
    text, _, arrays = data.partition(b"\n\n")
    for message in (data, len(text).to_bytes(8, "little") + text + arrays):
        with contextlib.suppress(ChannelError):
            once = encode(decode(message))
            assert encode(decode(once)) == once
            return True
    return None


def _solution_file(name):
    problem, (instance, solution), file = open_problem(name), _SOLVED[name], Path("solution.txt")
    path = Path(instance[0]) if instance else problem.splits["dev"][0].path
    if instance:
        path.write_text(instance[1])
    loaded = problem.verifier.load(path)
    if isinstance(solution, str):
        file.write_text(solution)
    else:
        problem.verifier.write_solution(loaded, solution, file)

    def holds(data):
        """A file is refused in the parser's own words, or gets a verdict."""
        file.write_bytes(data)
        try:
            found = problem.assess_read(loaded, problem.verifier.read_solution(loaded, file))
        except InputError as error:
            assert "cannot be read" not in str(error), error
            return None
        assert found.status != "verifier_error", found.reason
        return found

    return Target(file.read_bytes(), holds)


def target(name):
    """It may write into the current folder."""
    if name in _SOLVED:
        return _solution_file(name)
    message = encode({"a": [1.5, None], "b": np.arange(4.0).reshape(2, 2), "c": np.ones(2, bool)})
    end = 8 + int.from_bytes(message[:8], "little")
    return {
        "a whole file": Target(f"<think>\nHm.\n</think>\n{reply('return RATE', header=_MARKED)}".encode(), _reply),
        "an edit": Target(f"IDEA: more\n{_EDIT}".encode(), _reply),
        "marks in Python": Target(_MARKED.encode(), _marks("solver.py")),
        "marks in C": Target(_MARKED_C.encode(), _marks("solver.c")),
        "an experiment": Target((explorer.PREDICTOR + explorer.look(1)).encode(), _move),
        "a claim": Target(explorer.claim("a line", explorer.LINE, "SUPERSEDES: 1, 2", "ANSWERS: 3").encode(), _move),
        "the channel": Target(message[8:end] + b"\n\n" + message[end:], _channel),
    }[name]


NAMES = [
    *("a whole file", "an edit", "marks in Python", "marks in C", "an experiment", "a claim", "the channel"),
    *_SOLVED,
]
