from nightlab.decide import Design, Rules
from nightlab.decide.plan import Prospect, cost_of, design_at_the_end


def test_leftover_trials_go_to_the_sequential_test_only_if_it_cannot_easily_run_out():
    prospect = Prospect(Rules("min", 10, 0.0), 10, 0.025, gain=0.012, noise=0.003)
    cost = cost_of(Design(rescaled=True), prospect)
    tests = [design_at_the_end(prospect, room * cost, total * cost).test for room, total in ((1.1, 4), (2, 4), (1, 6))]
    assert tests == ["t", "bounded", "bounded"]
