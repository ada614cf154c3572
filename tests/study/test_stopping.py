import random

import pytest

from tests.support import curves
from tests.support.toy import reply, rows, run_replies, solver, statuses, toy_problem

HEADER = "import random"


def body(early, last):
    return f"return [score + random.Random(f'{{seed}}/{early}').gauss(0, 0.1) for score in ({early}, {last})]"


def study(scores, direction="max", **limits):
    sign = 1 if direction == "max" else -1
    start, *others = (body(sign * early, sign * last) for early, last in [(80, 100), *scores])
    sizes = {"dev": [1], "confirm": [2]}
    problem = toy_problem(solver(start, HEADER), curves.VERIFY, curves.SETTINGS, sizes=sizes, direction=direction)
    with curves.on_their_clock():
        return run_replies(problem, [reply(one, header=HEADER) for one in others], seed=1, **{"workers": 1} | limits)[0]


@pytest.mark.parametrize(("direction", "workers"), [("max", 1), ("min", 2)])
def test_a_hopeless_run_is_stopped_and_runs_to_the_end_if_it_is_proposed_again(direction, workers):
    summary = study([(70, 90), (50, 120), (50, 120)], direction, workers=workers)
    assert statuses(summary) == ["rejected", "rejected", "champion"]
    assert "against the leader" in summary.candidates[0].reason
    assert summary.candidates[1].reason.startswith("stopped after a third of its time")
    assert not any(trial.failure for trial in rows("trials", label="dev"))


def test_where_time_is_scarce_the_time_of_stopped_runs_goes_to_more_ideas():
    rng = random.Random(0)
    losses = [rng.uniform(2, 6) for _ in range(60)]
    summary = study([(80 - loss, 100 - loss) for loss in losses], hours=24 * curves.RUN_SECONDS / 3600)
    stopped = [one.number for one in summary.candidates if one.reason.startswith("stopped")]
    assert len(summary.candidates) > 16  # the start program and the test leave the time of 11 runs
    assert min(stopped) > 3 and 10 not in stopped and 20 not in stopped
