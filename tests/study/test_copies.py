from pathlib import Path

import pytest

import nightlab
from tests.support.toy import solver, toy_problem


def test_ask_takes_its_own_earlier_copy_unless_an_edit_would_be_lost():
    nightlab.run(toy_problem(), model="agent", study="s")
    copy = Path(nightlab.ask("s", out="copy").files[0])
    Path("copy/notes.txt").write_text("mine")
    nightlab.ask("s", out="copy")

    copy.write_text(solver("return 0.5"))
    with pytest.raises(nightlab.InputError, match="never handed in"):
        nightlab.ask("s", out="copy")
    assert "0.5" in copy.read_text()

    assert nightlab.tell("s", ["copy"], "less").status == "rejected"
    nightlab.ask("s", out="copy")
    assert copy.read_text() == solver("return 1.0")

    copy.write_text("def solve(:")
    assert nightlab.tell("s", ["copy"], "a typo").status == "invalid"
    nightlab.ask("s", out="copy")
    assert (copy.read_text(), Path("copy/notes.txt").read_text()) == (solver("return 1.0"), "mine")


def test_ask_leaves_the_copy_of_another_study_alone():
    problem = toy_problem()
    for name in ("s", "t"):
        nightlab.run(problem, model="agent", study=name)
    nightlab.ask("s", out="copy")
    with pytest.raises(nightlab.InputError, match="not an empty folder"):
        nightlab.ask("t", out="copy")
