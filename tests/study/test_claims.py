"""What a study claims of scores that a percentage or a single failure would misrepresent."""

import pytest

import nightlab
from nightlab.report.text import evidence, headline
from tests.support.toy import reply, rows, run_replies, solver, statuses, toy_problem

# The solver is told the instance's number, and hands in its score.
VERIFY = """
import json

def load(path):
    return json.loads(path.read_text())

def score(instance, solution):
    return solution
"""
TEN, ONE = {"dev": range(10)}, {"dev": [0]}
RANDOM = "import random"


def study(start, candidate, sizes=TEN, trials=None, **problem):
    def program(body):
        return f"i, rng = instance['size'], random.Random(repr([seed, {body!r}]))\nreturn {body}"

    found = toy_problem(solver(program(start), RANDOM), VERIFY, sizes=sizes, **problem)
    return run_replies(found, [reply(program(candidate), header=RANDOM)], seed=1, trials=trials)[0]


def said(summary):
    return " ".join([headline(summary), *(text for _, text in evidence(summary))])


def test_a_gain_on_an_instance_near_zero_does_not_outweigh_losses_on_the_others():
    summary = study("100 * i - 399", "100 * i - 399 + (10 if i == 4 else -20)")
    assert (statuses(summary), summary.champion, summary.relative) == (["rejected"], None, False)


def test_a_loss_on_an_instance_near_zero_does_not_outweigh_gains_on_the_others():
    summary = study("0.2 + i / 50 if i else 0.002", "0.1 + i / 100 if i else 0.02", direction="min")
    assert (summary.champion.relative, summary.champion.gain) == (False, pytest.approx(0.1332))


def test_a_few_small_instances_with_small_noise_leave_the_gain_in_percent():
    start = "(1000 if i else 20) * (1 + rng.random() / (100 if i else 1000))"
    champion = study(start, f"1.5 * {start}", {"dev": range(3)}, trials=90).champion
    assert (champion.claim.test, champion.relative, champion.gain) == ("t", True, pytest.approx(0.5, abs=0.02))


@pytest.mark.parametrize("sizes", [TEN, ONE])
def test_a_pass_rate_gains_in_its_own_units(sizes):
    champion = study("int(rng.random() < 0.1)", "int(rng.random() < 0.9)", sizes).champion
    assert not champion.relative and champion.interval[0] < 0.8 < champion.interval[1]


@pytest.mark.parametrize(
    ("start", "candidate", "direction", "text"),
    [("0.3", "0.0", "min", "+0.3 over"), ("0.0", "0.0114", "max", "+0.0114 over"), ("0.1", "0.9", "max", "+0.8 over")],
)
def test_a_score_that_reaches_zero_or_is_a_rate_gains_in_its_own_units(start, candidate, direction, text):
    summary = study(start, candidate, ONE, direction=direction)
    assert not summary.champion.relative and text in headline(summary)
    assert summary.champion.claim.means == pytest.approx((float(start), float(candidate)))
    assert f"The champion scores {float(candidate):g} and the start program {float(start):g}" in said(summary)


def test_instances_of_very_different_sizes_count_alike():
    champion = study("10.0**i", "10.0**i * (1.1 if i < 9 else 0.99)").champion
    assert (champion.relative, champion.gain) == (True, pytest.approx(0.089))


def test_a_better_candidate_that_crashes_as_often_as_the_start_is_confirmed_with_both_rates():
    summary = study("1 / (rng.random() > 0.05) * 10", "1 / (rng.random() > 0.05) * 12")
    assert summary.champion.gain == pytest.approx(0.2) and all(summary.champion.claim.failures)
    assert "The champion failed" in said(summary)


def test_a_better_candidate_that_crashes_more_often_is_refused():
    assert study("1 / (rng.random() > 0.05) * 10", "1 / (rng.random() > 0.3) * 12").champion is None


def test_gains_on_half_the_instances_outweigh_small_losses_on_the_rest():
    assert study("100", "110 if i % 2 else 99.9").champion.gain == pytest.approx(0.0495)


def test_a_lucky_candidate_that_brings_noise_of_its_own_neither_wins_nor_bars_a_true_gain():
    problem = toy_problem(solver("return 1.0"), sizes={"dev": [100]})
    first_seed = run_replies(problem, [], candidates=0, seed=1)[0] and rows("trials")[0].seed
    lucky = reply(f"return 1.9 if seed == {first_seed} else random.Random(seed).random()", header=RANDOM)
    summary, _ = run_replies(problem, [reply("return 1.1"), reply("return 1.05"), lucky, reply("return 1.2")], seed=1)
    assert summary.champion.gain == pytest.approx(0.2)


def test_the_largest_scores_give_no_traceback():
    problem = toy_problem(solver("return 1.6e308"), VERIFY, sizes={"dev": [1, 2]}, direction="min")
    assert nightlab.check(problem).ok
    nightlab.run(problem, model="agent", study="s")
    assert "1.6e+308" in nightlab.ask("s").brief
    nightlab.tell("s", {"solver.py": solver("return 0.8e308")}, "halve it")
    nightlab.write_report("s", "report")
    assert nightlab.show("s").champion.gain == pytest.approx(0.5)
