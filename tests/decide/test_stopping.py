from nightlab.decide.stopping import Finished, margin

LOSERS = [Finished(-deficit, 0.0) for deficit in (0.5, 1, 2, 3, 8, 9)]


def test_without_evidence_or_a_need_for_time_the_margin_is_wide():
    assert margin([], rise=20, noise=1, saving=0.5) == margin(LOSERS, rise=20, noise=1, saving=0) == 20
    assert margin(LOSERS[:2], rise=0, noise=1, saving=0.5) == 4


def test_the_margin_narrows_to_where_runs_have_only_lost():
    assert margin([*LOSERS, Finished(3, 5.0)], rise=20, noise=1, saving=0.5) == 0.5
    assert margin([*LOSERS, Finished(-1.5, 4.0)], rise=20, noise=1, saving=0.5) == 2


def test_a_slow_starter_that_won_much_widens_it():
    assert margin([*LOSERS, Finished(-30, 12.0)], rise=20, noise=1, saving=0.5) == 45
