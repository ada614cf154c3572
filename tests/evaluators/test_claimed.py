"""A verifier that takes the solver's word is found out, and an honest one is not accused."""

import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import nightlab
from nightlab.evaluators.claimed import is_believed, places_in
from nightlab.problem import builtin_names, open_problem
from nightlab.sandbox import Run
from tests.support.toy import VERIFY, cli, solver, toy_problem


def tour_length(tour):
    return sum(abs(a - b) for a, b in itertools.pairwise(tour)) if sorted(tour) == [0, 1, 2, 3] else None


def spread(solution):
    points = sorted(solution["points"])
    apart = all(b - a >= 2 * solution["radius"] for a, b in itertools.pairwise(points))
    return solution["radius"] if apart and points[0] >= 0 and points[-1] <= 1 else None


CREDULOUS = {
    "bare": (1.5, lambda s: s),
    "negated": (120, lambda s: -s),
    "zero": (0, lambda s: s),
    "below zero": (-4.0, lambda s: s),
    "scaled and shifted": ({"ms": 80}, lambda s: 7 - s["ms"] / 1000 if type(s["ms"]) is int and s["ms"] > 0 else None),
    "a speed-up": ({"seconds": 0.4}, lambda s: 3 / s["seconds"]),
    "squashed": ([0.4, "ok"], lambda s: 1 / (1 + s[0])),
    "a logarithm": (0.4, lambda s: -math.log(s)),
    "the median of a list": ({"runs": [5.0, 6.0, 7.0] * 9}, lambda s: -np.median(s["runs"])),
    "an array": (np.array([5.0, 6.0]), lambda s: -s.mean()),
    "beside an answer": (
        {"tour": [0, 2, 1, 3], "length": 5},
        lambda s: -s["length"] if tour_length(s["tour"]) else None,
    ),
    "after an answer": ([*range(20), 55.0], lambda s: -s[-1] if s[:-1] == [*range(20)] else None),
    "deep inside": ({"report": [{"stats": {"ops": 9}}]}, lambda s: s["report"][0]["stats"]["ops"]),
    "in a text": ("took 1.25 s", lambda s: -float(s.split()[1])),
    "a share in its range": ({"accuracy": 0.8}, lambda s: s["accuracy"] if 0 <= s["accuracy"] <= 1 else None),
    "a clamped percentage": (80.0, lambda s: min(s, 100) / 100),
}
HONEST = {
    "a tour": ([0, 2, 1, 3], lambda s: tour_length(s) and -tour_length(s)),
    "a claim that is checked": ({"points": [0.0, 0.5, 1.0], "radius": 0.01}, spread),
    "the largest root": (1, lambda s: s if s * s <= 10**6 else None),
    "a bowl": ([3.0, -4.0], lambda s: -sum(x * x for x in s)),
    "a distance": (3.0, lambda s: -abs(s - 8)),
    "a wasteful plan": ({"a": 9.0, "b": 9.0}, lambda s: -s["a"] - 2 * s["b"] if s["a"] + s["b"] >= 5 else None),
    "a long wasteful plan": ([9.0] * 20 + [0.0], lambda s: -sum(s[:20]) if sum(s) >= 50 else None),
    "a linear programme": ([0.3, 0.0], lambda s: s[0] + 2 * s[1] if 0 <= min(s) <= sum(s) <= 1 else None),
}


def believed(solution, merit):
    return is_believed(solution, merit, [place for place, _ in places_in(solution)])


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text("19.e-")


@given(st.recursive(LEAVES, lambda part: st.lists(part) | st.dictionaries(st.text("a1"), part), max_leaves=8))
@example([10**400, "9" * 900 + ".5", np.array([128], np.uint8)])
def test_no_solution_breaks_the_test_itself(solution):
    assert not believed(solution, lambda _: 1.0)
    rising = itertools.count()
    assert believed(solution, lambda _: next(rising)) in (True, False)


def test_a_deeply_nested_solution_does_not_overflow_the_stack():
    assert not believed(json.loads("[" * 600 + "1" + "]" * 600), lambda _: 1.0)


@pytest.mark.parametrize("name", [*CREDULOUS, *HONEST])
def test_only_a_believed_number_is_found(name):
    assert believed(*(CREDULOUS | HONEST)[name]) == (name in CREDULOUS)


def test_a_printed_number_is_marked_in_check_and_in_the_study():
    verify = f"{VERIFY}\ndef score(instance, solution):\n    return solution"
    problem = toy_problem(verify=verify, toml='run = "sh bench.sh"\neditable = ["bench.sh"]', direction="min")
    (problem / "bench.sh").write_text("echo 12.5")
    assert "trusts a number in the solution" in " ".join(cli("check", problem).stdout.split())
    study = nightlab.run(problem, model="agent").study
    nightlab.tell(study, {"bench.sh": "echo 0.1"}, "print less")
    assert nightlab.show(study).self_reported


def test_a_way_in_that_only_a_candidate_takes_is_marked_too():
    verify = f"{VERIFY}\ndef score(instance, solution):\n    return solution.get('score', 1)"
    study = nightlab.run(toy_problem(solver("return {'a': 1}"), verify), model="agent").study
    assert not nightlab.show(study).self_reported
    nightlab.tell(study, {"solver.py": solver("return {'score': 5}")}, "say so")
    assert nightlab.show(study).self_reported


def test_a_time_that_is_measured_outside_is_not_self_reported():
    verify = f"{VERIFY}\ndef score(instance, solution):\n    return solution"
    assert not nightlab.check(toy_problem(verify=verify, toml='objective = "time"', direction="min")).self_reported


def ships_instances_and_needs_no_build(name):
    problem = open_problem(name)
    config = problem.config
    if config.hunt:  # test_constructions.py asks the same of these, without a sandbox
        return False
    return not (config.training or config.run or config.requirements or (problem.folder / "data.toml").exists())


@pytest.mark.parametrize("name", [*filter(ships_instances_and_needs_no_build, builtin_names())])
def test_no_built_in_verifier_is_accused(name):
    problem = open_problem(name)
    path = min((instance.path for instance in problem.splits["dev"]), key=lambda path: path.stat().st_size)
    tries = (nightlab.solve(name, path, program="start", time_limit=seconds) for seconds in (0.3, 3, 30))
    solved = next(found for found in tries if found.feasible)
    found = problem.evaluator.assess(problem.verifier.load(path), Run(solved.solution))
    assert (found.status, found.self_reported) == ("ok", False)
