import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightlab.decide import Design, Rules
from nightlab.decide.confirm import loss_bound, verdict_of
from nightlab.decide.measure import measure
from nightlab.decide.pairs import Pair
from nightlab.decide.plan import Prospect, cost_of, design_for, least_cost, reserve_for
from nightlab.decide.scale import sizes_of, suits_percent
from nightlab.decide.terms import ERROR_BUDGET, Terms, alpha_of

TERMS = Terms(alpha=0.025, bound=0.1, min_gain=0.0)


def sweep(gains):
    return [Pair(1 + gain, 1.0) for gain in gains]


def verdict(terms, draw):
    """The verdict, and the sweeps that it took."""
    sweeps = [draw()]
    while not (found := verdict_of(terms, sweeps)):
        sweeps.append(draw())
    return found, len(sweeps)


def test_all_attempts_share_one_error_budget():
    assert 0.99 * ERROR_BUDGET < sum(alpha_of(n) for n in range(1, 1000)) < ERROR_BUDGET


def test_the_error_rate_holds_for_the_worst_distribution_that_the_bound_allows():
    rng = random.Random(0)

    def gamble():
        return sweep([-0.099 if rng.random() < 0.1 else 0.011 + rng.gauss(0, 1e-6) for _ in range(2)])

    confirmed = sum(verdict(TERMS, gamble)[0] == "confirmed" for _ in range(2000))
    assert 0 < confirmed <= 2000 * TERMS.alpha


def test_instances_that_differ_do_not_pass_for_a_gain():
    rng = random.Random(0)
    draws = (verdict(TERMS, lambda: sweep(rng.gauss(mean, 0.01) for mean in (0.05, 0.02, -0.07))) for _ in range(300))
    assert all(found != "confirmed" for found, _ in draws)


def test_even_an_overwhelming_gain_needs_three_seeds():
    assert verdict(TERMS, lambda: sweep([0.5] * 50)) == ("confirmed", 3)


def test_a_plainly_better_deterministic_candidate_is_confirmed_quickly():
    gains = sweep([0.02, 0.1, 0.05, 0.2, 0.08, 0.03, 0.12, 0.07, 0.15, 0.06])
    assert verdict(Terms(0.025, loss_bound([gains] * 2), 0), lambda: gains) == ("confirmed", 4)


def test_repeating_a_deterministic_mixed_result_adds_no_evidence():
    assert verdict(TERMS, lambda: sweep([0.04, -0.02] * 5)) == ("instance_luck", 3)


def test_a_large_loss_counts_in_full():
    good = [sweep([0.09] * 10)] * 5
    assert verdict_of(TERMS, good) == "confirmed"
    assert verdict_of(TERMS, [*good, sweep([-5.0] + [0.09] * 9)]) == "large_loss"


def test_a_pair_that_only_the_incumbent_fails_is_a_win_and_has_no_size():
    rescue = [Pair(1.0, None), Pair(None, None), Pair(1.0, 1.0)]
    assert verdict(Terms(0.025, loss_bound([rescue] * 2), 0), lambda: rescue)[0] == "confirmed"
    size = measure([rescue] * 2)
    assert (size.gain, size.pairs, size.rescued) == (0, 2, 2)


@pytest.mark.parametrize(("gain", "expected"), [(0.019, "no_gain"), (0.04, "confirmed")])
def test_a_gain_must_exceed_min_gain(gain, expected):
    assert verdict(Terms(0.025, 0.1, 0.02), lambda: sweep([gain] * 10))[0] == expected


@given(
    st.lists(
        st.lists(st.none() | st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=4),
        min_size=1,
        max_size=5,
    )
)
def test_scales_are_positive_whatever_the_scores(scores):
    assert all(0 < size < math.inf for size in sizes_of(scores))


def test_the_interval_is_students_for_one_instance():
    size = measure([sweep([gain]) for gain in (0.01, 0.02, 0.03)])
    assert size.interval == pytest.approx((0.02 - 0.024841, 0.02 + 0.024841), abs=1e-6)


def confirmed_share(ours, theirs, count=200):
    """Of attempts by a candidate that is 20% better, where each program fails at its own rate."""
    rng, terms = random.Random(0), Terms(0.025, 2.0, 0.0, Design(rescues=False, flaky=theirs > 0))

    def merit(level, rate):
        return None if rng.random() < rate else level + rng.gauss(0, 0.01)

    def draw():
        return [Pair(merit(1.2, ours), merit(1.0, theirs)) for _ in range(10)]

    return sum(verdict(terms, draw)[0] == "confirmed" for _ in range(count)) / count


def test_failures_are_compared_as_rates():
    assert confirmed_share(0.05, 0.05) >= 0.93
    assert confirmed_share(0.25, 0.05) <= 0.03
    assert confirmed_share(0.1, 0.0) <= 0.03


@pytest.mark.parametrize(("instances", "sweeps"), [(1, 3), (1, 5), (3, 2), (10, 1)])
def test_the_t_test_keeps_its_error_rate_on_few_pairs(instances, sweeps):
    rng, terms = random.Random(1), Terms(0.025, 0.0, 0.0, Design("t", sweeps))

    def share(gain):
        draws = (verdict(terms, lambda: sweep(rng.gauss(gain, 0.01) for _ in range(instances))) for _ in range(1000))
        return sum(found == "confirmed" for found, _ in draws) / 1000

    assert share(0.0) <= 0.035 and share(0.06) >= 0.95


def test_a_score_that_turns_out_to_vary_ends_an_exact_test():
    terms = Terms(0.025, 0.0, 0.0, Design("t", 3, exact=True))
    assert verdict(terms, lambda: sweep([0.1])) == ("confirmed", 3)
    assert verdict_of(terms, [sweep([0.1]), sweep([0.11])]) == "noisy"


def test_a_relative_interval_allows_for_the_noise_of_what_it_is_relative_to():
    rng = random.Random(2)
    draws = ([[Pair(rng.gauss(3, 0.1), rng.gauss(1, 0.1))] for _ in range(10)] for _ in range(500))
    intervals = [measure(sweeps, rescaled=True).interval for sweeps in draws]
    assert sum(low <= 2 <= high for low, high in intervals) >= 0.93 * 500


@pytest.mark.parametrize(
    ("scores", "relative"),
    [
        ([[10.0**power] for power in range(7)], True),
        ([[-5.0], [-7.0]], True),
        ([[-399.0], [1.0], [501.0]], False),
        ([[0.2], [0.3], [0.25], [0.002]], False),
        ([[0.2, 0.201], [0.3, 0.301], [0.25, 0.251], [0.005, 0.006]], False),
        ([[50000.0, 51000.0], [40000.0, 40300.0], [45000.0], [950.0, 960.0], [1100.0]], True),
        ([[0.0, 0.0]], False),
        ([[0.1, 0.9, 0.4]], False),
    ],
)
def test_a_percentage_is_used_only_where_it_means_something(scores, relative):
    assert suits_percent(Rules("max", len(scores)), scores) == relative


def test_the_test_follows_from_the_budget():
    clear = Prospect(Rules("max", 1), 1, 0.025, gain=0.5, noise=0.01)
    assert reserve_for(clear, 100) == 6 and 100 < reserve_for(clear, 10_000) < 300
    assert design_for(clear, 5, 0) is None and design_for(clear, 1000, 1000).test == "bounded"
    faint = design_for(Prospect(Rules("max", 1), 1, 0.025, gain=0.03, noise=0.01), 40, 0)
    assert faint.test == "t" and faint.measure >= 2  # passing would flatter the test's own pairs


@given(st.integers(1, 30), st.floats(0, 10), st.floats(0, 1), st.integers(0, 3000), st.booleans(), st.booleans())
def test_a_design_fits_its_room(instances, gain, noise, room, varied, against_start):
    prospect = Prospect(Rules("min", instances), instances, 0.025, gain, noise, varied, against_start)
    design = design_for(prospect, room, room)
    assert design is None or least_cost(prospect) / 2 <= cost_of(design, prospect) <= room
