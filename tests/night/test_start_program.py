from pathlib import Path

import nightlab
from tests.support.mornings import quick_problem
from tests.support.nights import write_config
from tests.support.toy import solver


def test_a_night_does_not_take_a_weaker_champion_of_the_lab_for_the_shipped_one():
    quick_problem()
    Path("toy/champion").mkdir()
    Path("toy/champion/solver.py").write_text(solver("return 1.5"))
    nightlab.run("toy", study="demo", model="agent", workers=1)
    assert nightlab.tell("demo", {"solver.py": solver("return 1.25")}, "more").confirmed
    write_config("workers = 1", 'problem = "toy"\nvalidation = true')
    (slot,) = nightlab.run_night().night.slots
    assert slot.score == 1.5 * nightlab.show("demo").start.score
