"""The shipped MIP champion's own searches, without the branch and bound that would hide their faults."""

import importlib
import json
import shutil
import subprocess
import sys
from unittest import mock

import highspy
import numpy as np
import pytest
from scipy import optimize, sparse

from nightlab.problem import Problem
from tests.support.toy import wait_until

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")
MIP = Problem("miplib_heur")


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    MIP.shipped_champion.write(folder := tmp_path_factory.mktemp("champion"))
    build = MIP.config.build.replace("-O3", "-O1")  # quicker to compile; test_miplib.py runs the real build
    subprocess.run(build, shell=True, cwd=folder, check=True)
    highspy.Highs.resetGlobalScheduler(True)  # an earlier test may have set it up for another number of threads
    with mock.patch.object(sys, "path", [str(folder), *sys.path]):
        importlib.import_module("parts.moves")
    yield sys.modules["parts"]
    highspy.Highs.resetGlobalScheduler(True)
    for name in [name for name in sys.modules if name.partition(".")[0] == "parts"]:
        del sys.modules[name]


def planted(parts, seed):
    """A model of every kind of row and column, with a point that is feasible."""
    rng = np.random.default_rng(seed)
    integer, lower = np.arange(24) < 16, rng.choice([0.0, 0.0, -3.0], 24)
    upper = lower + rng.choice([1, 1, 6], 24)
    x = np.where(integer, rng.integers(lower, upper + 1), rng.uniform(lower, upper))
    matrix = rng.integers(-9, 10, (12, 24)) * (rng.random((12, 24)) < 0.3) * rng.choice([0.01, 1, 100], (12, 1))
    below, above = rng.choice([0, 2, 9, np.inf], (2, 12)) * (abs(matrix).max(axis=1) + 1e-3) / 9
    sides = matrix @ x - below, matrix @ x + above
    return parts.linear.Model(rng.normal(size=24), lower, upper, integer, sparse.csr_array(matrix), *sides), x


def optimum(model):
    rows = optimize.LinearConstraint(model.matrix, model.row_lower, model.row_upper)
    given = {"integrality": model.integer, "bounds": (model.lower, model.upper), "options": {"mip_rel_gap": 0}}
    return optimize.milp(model.cost, constraints=rows, **given).fun


def search(parts, move, model, start, goal):
    pool = parts.native.Pool(model)
    if start is not None:
        pool.offer(start)
    turn = getattr(parts.moves, move)(pool, np.random.default_rng(0), 5.0).turn
    wait_until(lambda: turn() or pool.cost() <= goal)
    assert model.feasible(pool.best())
    return pool.cost()


def test_it_is_the_champion_that_its_study_confirmed():
    assert json.loads((MIP.folder / "champion" / "study.json").read_text())["champion"]["id"] == MIP.shipped_champion.id


@pytest.mark.parametrize("seed", range(30))
def test_the_annealer_reaches_the_optimum(parts, seed):
    model, x = planted(parts, seed)
    best = optimum(model)
    assert search(parts, "Annealing", model, x, best + 1e-3) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("move", ["Mending", "Diving", "Pumping"])
def test_each_opening_finds_a_first_point(parts, move, seed):
    model, _ = planted(parts, seed)
    assert search(parts, move, model, None, 1e9) >= optimum(model) - 1e-3


def test_the_lattice_search_splits_a_market_exactly(parts):
    rng = np.random.default_rng(0)
    shares = rng.integers(0, 100, (5, 40))
    halves, integer = 1.0 * shares @ rng.integers(0, 2, 40), np.arange(45) < 40
    matrix = sparse.csr_array(np.hstack([shares, np.eye(5)]))
    model = parts.linear.Model(
        1.0 * ~integer, np.zeros(45), np.where(integer, 1, np.inf), integer, matrix, halves, halves
    )
    assert parts.moves.Ellipsoids.suits(model)
    assert search(parts, "Ellipsoids", model, np.append(np.zeros(40), halves), 0.5) == pytest.approx(0, abs=1e-6)
