"""A comparison's verdicts, on simulated scores. benchmarks/comparisons.py has the full figures."""

import math

import pytest

from benchmarks.comparisons import Case, SimulatedPairs, rates
from nightlab import decide
from nightlab.decide.effect import Effect, Room, find_effect, plan_effect
from nightlab.errors import InputError


def test_no_effect_is_refuted_and_the_smallest_effect_is_confirmed_at_the_stated_rates():
    none, some = rates(Case(noise=0.006), 100), rates(Case(noise=0.006, gain=0.01), 100)
    assert none.verdicts["REFUTED"] >= 0.9 and none.verdicts["CONFIRMED"] <= 0.05
    assert some.verdicts["CONFIRMED"] >= 0.9 and some.verdicts["REFUTED"] <= 0.05
    assert 0.92 <= (none.covered + some.covered) / 2 <= 0.98


def test_too_few_trials_give_no_answer_rather_than_a_wrong_one():
    found = rates(Case(noise=0.03, gain=0.01, trials=16), 60)
    assert found.trials == 16 and found.verdicts["INCONCLUSIVE"] > 0.75 and found.verdicts["REFUTED"] <= 0.05


def test_an_effect_that_is_plainly_large_takes_far_fewer_trials():
    small, large = (rates(Case(noise=0.03, gain=gain), 5) for gain in (0.01, 0.3))
    assert large.trials < small.trials / 10 and large.verdicts["CONFIRMED"] == 1


def finding(score, effect=Effect(0.01, relative=True), instances=1, direction="max", room=math.inf):  # noqa: B008
    pairs = SimulatedPairs(Case(instances=instances), 0)
    pairs._score = lambda name, instance: score(name == "treatment", instance, pairs.rng)
    tester = decide.Tester(pairs, decide.Rules(direction, instances), "control")
    plan = plan_effect(tester, "treatment", effect, instances, lambda: Room(room))
    return find_effect(tester, tester.attempt(1, "treatment", "control", plan.design), effect)[0]


@pytest.mark.parametrize(
    ("score", "options", "verdict", "ground"),
    [
        (lambda new, i, rng: 100 + 5 * new + rng.gauss(0, 1), {"direction": "min"}, "REFUTED", "worse"),
        (lambda new, i, rng: -100 + 5 * new + rng.gauss(0, 1), {}, "CONFIRMED", "better"),
        (lambda new, i, rng: 100 + 0.5 * new, {}, "REFUTED", "too_small"),
        (lambda new, i, rng: 100 + new, {}, "CONFIRMED", "better"),
        (lambda new, i, rng: 100 + new * (30, -10, -8)[i], {"instances": 3}, "INCONCLUSIVE", "instance_luck"),
        (
            lambda new, i, rng: None if new and rng.random() < 0.6 else 9 + new,
            {"instances": 4},
            "REFUTED",
            "fails",
        ),
        (
            lambda new, i, rng: None if not new and rng.random() < 0.5 else 100,
            {"instances": 4},
            "INCONCLUSIVE",
            "failures",
        ),
        (lambda new, i, rng: 1, {"effect": Effect(0.05, False), "room": 40}, "INCONCLUSIVE", "wide"),
    ],
)
def test_the_ground_of_a_verdict(score, options, verdict, ground):
    found = finding(score, **options)
    assert (found.verdict, found.ground) == (verdict, ground)


def test_a_percentage_of_a_score_near_zero_is_refused():
    with pytest.raises(InputError, match="own units"):
        finding(lambda new, i, rng: rng.gauss(0, 1))
    assert finding(lambda new, i, rng: 3 * new + rng.gauss(0, 1), Effect(1, False)).size.gain == pytest.approx(3, 0.2)
