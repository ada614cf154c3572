from pathlib import Path

import pytest

import nightlab
from tests.support.toy import rows, solver, toy_problem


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


def test_ask_goes_back_to_the_candidate_that_is_named():
    nightlab.run(toy_problem(), model="agent", study="s")
    loser = nightlab.tell("s", {"solver.py": solver("return 0.5")}, "less").id
    asked = nightlab.ask("s", out="copy", parent=loser)
    assert Path(asked.files[0]).read_text() == solver("return 0.5")
    assert "| dev_case200 | 100 | 200 |" in asked.brief
    Path(asked.files[0]).write_text(solver("return 0.75"))
    assert nightlab.tell("s", ["copy"], "a little more").parent == loser
    with pytest.raises(nightlab.InputError, match="no program abc"):
        nightlab.ask("s", parent="abc")
    with pytest.raises(nightlab.InputError, match="--parent is for a study that improves a program"):
        nightlab.ask("python", parent=loser)


def test_a_clean_up_takes_the_place_of_an_untested_leader_unless_it_is_worse():
    def tell(body, **options):
        return nightlab.tell("s", {"solver.py": solver(body)}, "an idea", **options)

    nightlab.run(toy_problem(), model="agent", study="s", trials=200)  # too few to confirm at once
    with pytest.raises(nightlab.InputError, match="study s has none"):
        tell("return 2 / 2", tidy=True)
    assert tell("print('counted')\nreturn 1.5").status == "leader"
    assert tell("return 3 / 2").status == "rejected"
    assert tell("return 1.4", tidy=True).status == "rejected"
    clean = tell("return 1.5", tidy=True)
    assert (clean.leader, clean.reason.rpartition(", ")[2]) == (clean.id, "which is enough for a clean-up")
    champion = nightlab.finish("s").champion
    assert (champion.id, champion.gain) == (clean.id, pytest.approx(0.5))


def test_a_candidate_gets_the_trials_that_were_asked_for():
    def trials_of(effort, trials):
        program = solver(f"return {effort} + random.random() / 100", "import random")
        told = nightlab.tell("s", {"solver.py": program}, "an idea", trials=trials)
        return len(rows("trials", candidate=told.id))

    nightlab.run(toy_problem(solver("return 1 + random.random() / 100", "import random")), model="agent", study="s")
    assert [trials_of(0.5, 11), trials_of(0.99, 3), trials_of(0.6, 1)] == [11, 3, 1]
    with pytest.raises(nightlab.InputError, match="between 1 and"):
        trials_of(0.7, 0)
