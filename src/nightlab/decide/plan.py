"""Which test a gain gets, and on how many trials. It follows from the budget and from dev, before any fresh trial."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from nightlab.decide.confirm import MAX_PAIRS, MIN_SWEEPS, pairs_for_bounded
from nightlab.decide.rules import Rules
from nightlab.decide.terms import Design

FOR_THE_BOUNDED_TEST = 0.2  # the share of a budget that may be kept for it
_FOR_ANY_TEST = 0.4
_OF_THE_DEV_GAIN = 0.6  # is expected to hold on fresh trials
_POWER = 1.645  # standard errors: a gain of the expected size passes 19 times in 20
_SURE_TO_PASS = 8.0  # standard errors; passing then selects nothing, so the test's pairs also give the size
_LEAST_PAIRS = 3
_AMPLE_PAIRS = 60  # a t test takes up to so many where the trials would otherwise go unused


@dataclass(frozen=True)
class Prospect:
    """What dev says of a gain that is to be tested. Gains and noise are merits."""

    rules: Rules
    instances: int  # on which it will be tested
    alpha: float
    gain: float = math.inf  # over the incumbent; with no leader as yet, the cheapest test is planned for
    noise: float = 0.0  # the deviation of one trial
    varied: bool = True  # whether any score may depend on its seed
    against_start: bool = True  # the gain that is tested is also the one that is reported
    searched: int = 0  # trials so far
    some_small: bool = False  # only their noise tells such instances from scores near zero, so it takes two pilots


def reserve_for(prospect: Prospect, total: float) -> float:
    """The trials to keep for confirmation, out of a study's `total`."""
    design = design_for(prospect, _FOR_ANY_TEST * total, FOR_THE_BOUNDED_TEST * total)
    if not design:
        return least_cost(prospect)
    # Confirm instances may be noisier than dev, so a gain that is not sure to pass gets the bounded test's share.
    ample = design_for(prospect, FOR_THE_BOUNDED_TEST * total, 0, ample=True) if design.measure else None
    return max(cost_of(design, prospect), cost_of(ample or design, prospect))


def design_for(prospect: Prospect, room: float, room_for_bounded: float, *, ample: bool = False) -> Design | None:
    """The best test that fits in so many trials, or None. With `ample`, trials that it leaves would go unused."""
    bounded, count = Design(rescaled=True), prospect.instances
    affords_bounded = cost_of(bounded, prospect) <= room_for_bounded
    if prospect.varied and affords_bounded:
        return bounded
    pilots = 1 if count > 1 or prospect.rules.min_gain or prospect.rules.resolution or not prospect.varied else 0
    if prospect.some_small and room >= 10 * count:
        pilots = 2
    design = Design("t", pilots=pilots, exact=affords_bounded, rescaled=True)
    fit = int(min((room - pilots * count) / (2 * count), MAX_PAIRS))
    least, least_measure = _sweeps(_LEAST_PAIRS, count), 0 if prospect.against_start else _sweeps(2, count)
    if fit < least + least_measure:
        return None
    if not prospect.varied:  # repeats only look for noise, and take at most a fifth as many trials as the search
        wanted = max(MIN_SWEEPS, min(prospect.searched // (10 * count), _sweeps(60, count)))
        return replace(design, sweeps=min(wanted, fit - least_measure), measure=least_measure)

    errors_a_pair = _expected_gain(prospect) / max(math.sqrt(2) * prospect.noise, 1e-300)
    z = NormalDist().inv_cdf(1 - prospect.alpha)
    pairs = min((z + _POWER) / max(errors_a_pair, 1e-3), MAX_PAIRS) ** 2 + z**2 / 2 + 0.5
    # With two seeds on each instance, differences between instances do not count as noise.
    wanted = max(_sweeps(min(max(pairs, _AMPLE_PAIRS if ample else 0), MAX_PAIRS), count), 2)
    sweeps = min(wanted, fit)
    if prospect.against_start and errors_a_pair * math.sqrt(sweeps * count) >= _SURE_TO_PASS:
        return replace(design, sweeps=sweeps, measure=0)
    measure = max(_sweeps(2, count), 2 if fit >= 4 else 1, min(wanted // 2, fit // 3))
    if fit - measure < least:
        return None
    return replace(design, sweeps=min(wanted, fit - measure), measure=measure)


def design_at_the_end(prospect: Prospect, room: float, total: float) -> Design | None:
    """The test for the trials that are left of a study's `total`.

    A bounded test that runs out of trials confirms nothing, and its cost is only an estimate. So beyond its share of
    the study, it is chosen only if twice that cost fits.
    """
    for_bounded = max(min(room, FOR_THE_BOUNDED_TEST * total), room / 2) if prospect.varied else room
    return design_for(prospect, room, for_bounded, ample=True)


def cost_of(design: Design, prospect: Prospect) -> float:
    """In trials. For the bounded test it is an estimate, with the full dev results that its bound is taken from."""
    count, rules = prospect.instances, prospect.rules
    if design.test == "t":
        return count * (design.pilots + 2 * (design.sweeps + (design.measure or 0)))
    gain = min(prospect.gain - rules.min_gain, 1e100)
    pairs = min(pairs_for_bounded(gain, math.sqrt(2) * prospect.noise, prospect.alpha) / _OF_THE_DEV_GAIN, MAX_PAIRS)
    sweeps = max(_sweeps(pairs, count), MIN_SWEEPS) + max(_sweeps(rules.dev_trials, count), MIN_SWEEPS)
    return count * (design.pilots + 2 * sweeps) + 2 * (rules.dev_cells - rules.dev_instances)


def least_cost(prospect: Prospect) -> float:
    """Of the smallest test that can confirm anything."""
    clear = replace(prospect, gain=math.inf)
    sweeps = _sweeps(_LEAST_PAIRS, prospect.instances) + (0 if prospect.against_start else 2)
    design = design_for(clear, prospect.instances * (2 * sweeps + 1), 0)
    assert design
    return cost_of(design, clear)


def _expected_gain(prospect: Prospect) -> float:
    return max(_OF_THE_DEV_GAIN * (prospect.gain - prospect.rules.min_gain), 0.0)


def _sweeps(pairs: float, instances: int) -> int:
    return math.ceil(pairs / instances)
