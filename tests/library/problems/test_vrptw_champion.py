"""The shipped vrptw champion, in the sandbox. It is compiled once for the whole file."""

import functools
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import vrplib

import nightlab
from nightlab.execute import Trial, TrialRunner
from nightlab.problem import Problem

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")
VRPTW = Problem("vrptw")


@pytest.fixture(autouse=True)
def _one_cache(_own_folder_and_no_models, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NIGHTLAB_CACHE", str(tmp_path_factory.getbasetemp() / "routing-cache"))


def written(name, demands, capacity, points=None, matrix=None, windows=None, **limits):
    entries = {"DIMENSION": len(demands) + 1, "CAPACITY": capacity, **limits}
    if matrix is None:
        entries |= {"EDGE_WEIGHT_TYPE": "EUC_2D", "NODE_COORD_SECTION": points}
    else:
        entries |= {"EDGE_WEIGHT_TYPE": "EXPLICIT", "EDGE_WEIGHT_FORMAT": "FULL_MATRIX", "EDGE_WEIGHT_SECTION": matrix}
    if windows is not None:
        entries["TIME_WINDOW_SECTION"] = windows
    vrplib.write_instance(f"{name}.vrp", entries | {"DEMAND_SECTION": [0, *demands], "DEPOT_SECTION": [1]})
    return Path(f"{name}.vrp").resolve()


def assessed(paths, seconds):
    with TrialRunner(VRPTW, seconds, "native", 1, []) as runner:
        results = dict(runner.run([Trial(VRPTW.shipped_champion, path, 1) for path in paths]))
    return {path.stem: results[place].assessment for place, path in enumerate(paths)}


def scores(paths, seconds):
    found = assessed(paths, seconds)
    assert {name: one.reason for name, one in found.items() if one.status != "ok"} == {}
    return {name: one.score for name, one in found.items()}


def planted(rng, routes, stops, slack, start=0):
    """One-way distances with shortcuts and forbidden edges, and limits that a hidden plan only just keeps."""
    count = routes * stops + 1
    matrix, windows = rng.uniform(1, 20, (count, count)).round(1), np.tile([0.0, start + 9999], (count, 1))
    matrix[rng.random((count, count)) < 0.1] = 1e12
    lengths = []
    for route in rng.permutation(np.arange(1, count)).reshape(routes, stops):
        legs = matrix[[0, *route], [*route, 0]] = rng.uniform(1, 20, stops + 1).round(1)
        arrivals = start + np.cumsum(legs[:-1]) + 0.3 * np.arange(stops)
        windows[route] = np.column_stack([np.maximum(arrivals - slack, start), arrivals + slack]).round(1)
        lengths.append(legs.sum())
    limits = {"VEHICLES": routes, "SERVICE_TIME": 0.3, "DISTANCE": round(max(lengths) + 0.3 * stops, 1)}
    return {"demands": [1] * (count - 1), "capacity": stops, "matrix": matrix, "windows": windows, **limits}


def optimum_of_two_full_routes(matrix, windows, capacity, **limits):
    @functools.cache
    def cost(route):
        time, length = 0, 0
        for a, b in itertools.pairwise([0, *route, 0]):
            time, length = max(time + (0.3 if a else 0) + matrix[a, b], windows[b, 0]), length + matrix[a, b]
            if time > windows[b, 1] + 1e-6:
                return np.inf
        return length if length + 0.3 * capacity <= limits["DISTANCE"] + 1e-6 else np.inf

    orders = itertools.permutations(range(1, len(matrix)))
    return min(cost(order[:capacity]) + cost(order[capacity:]) for order in orders)


def test_solve_uses_the_champion_that_its_study_confirmed():
    path = next(instance.path for instance in VRPTW.splits["dev"] if instance.name == "RC202")
    solved = nightlab.solve("vrptw", path, time_limit=0.5)
    assert solved.program == "the shipped champion"
    assert solved.score < 1.02 * solved.reference
    study = json.loads((VRPTW.folder / "champion" / "study.json").read_text())
    assert study["champion"]["id"] == VRPTW.shipped_champion.id


def test_it_finds_the_optimum_where_decimals_only_just_keep_the_limits():
    rng = np.random.default_rng(0)
    cases = {"exact": planted(rng, 2, 4, 0), "wide": planted(rng, 2, 4, 25), "late": planted(rng, 2, 4, 9, 1.7e9)}
    found = scores([written(name, **case) for name, case in cases.items()], 0.3)
    assert found == pytest.approx({name: optimum_of_two_full_routes(**case) for name, case in cases.items()})


def test_it_serves_every_customer_of_odd_instances():
    rng = np.random.default_rng(0)
    points, ones = rng.integers(0, 1000, (801, 2)), np.ones(800, int)
    paths = [
        written("alone", [1], 1, [[0, 0], [3, 4]], windows=[[0, 10], [5, 5]]),
        written("one_place", ones[:100], 7, [[0, 0], *[[3, 4]] * 100], VEHICLES=15),
        written("at_the_depot", ones[:20], 20, [[5, 5]] * 21, SERVICE_TIME=1, DISTANCE=3),
        written("one_vehicle", 0 * ones[:200], 1, points[:201], VEHICLES=1),
        written("short_routes", ones[:100], 100, points[:101], VEHICLES_MAX_DISTANCE=2900),
        written("huge_numbers", rng.integers(1, 4 * 10**11, 60), 10**12, points[:61] * 10**9),
        written("planted", **planted(rng, 4, 6, 20)),
        written("in_parts", ones, 2, points, VEHICLES=400),
    ]
    found = scores(paths, 0.4)
    assert (found["alone"], found["one_place"], found["at_the_depot"]) == (10, 15 * 10, 0)


def test_without_a_feasible_plan_it_breaks_only_what_it_must():
    windows = [[0, 100], [0, 50], [1, 2], [0, 50]]
    path = written("too_far", [1, 1, 1], 3, [[0, 0], [0, 9], [3, 0], [9, 9]], windows=windows, VEHICLES=1)
    assert "reaches customer 2 at 3; its window closes at 2" in assessed([path], 0.3)["too_far"].reason
