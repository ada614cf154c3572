"""The shipped MIP champion's parts, one by one: together, the branch and bound would hide their faults."""

import importlib
import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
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
        for name in ("searches", "branching", "progress"):
            importlib.import_module(f"parts.{name}")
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
    turn = move(pool, np.random.default_rng(0), 5.0).turn
    wait_until(lambda: turn() or pool.cost() <= goal)
    assert model.feasible(pool.best())
    return pool.cost()


def test_it_is_the_champion_that_its_study_confirmed():
    assert json.loads((MIP.folder / "champion" / "study.json").read_text())["champion"]["id"] == MIP.shipped_champion.id


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("move", ["Annealing", "Rerouting"])
def test_each_annealer_reaches_the_optimum(parts, move, seed):
    model, x = planted(parts, seed)
    best = optimum(model)
    assert search(parts, getattr(parts.moves, move), model, x, best + 1e-3) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("move", ["openings.Mending", "openings.Diving", "openings.Pumping", "moves.Plunging"])
def test_each_opening_finds_a_first_point(parts, move, seed):
    model, _ = planted(parts, seed)
    assert search(parts, attrgetter(move)(parts), model, None, 1e9) >= optimum(model) - 1e-3


@pytest.mark.parametrize("seed", range(10))
def test_the_sparse_simplex_method_agrees_with_highs(parts, seed):
    rng = np.random.default_rng(seed)
    matrix = sparse.csr_array(rng.normal(size=(120, 300)) * (rng.random((120, 300)) < 0.03))
    rows, (below, above) = matrix @ rng.uniform(0, 5, 300), rng.choice([0, 1, np.inf], (2, 120))
    columns = rng.normal(size=300), np.zeros(300), np.full(300, 5.0), np.zeros(300, bool)
    pool = parts.native.Pool(model := parts.linear.Model(*columns, matrix, rows - below, rows + above))
    assert parts.native.Plunge(pool, rng).relax(60)
    assert model.feasible(pool.relaxed)
    assert model.cost @ pool.relaxed == pytest.approx(optimum(model), abs=1e-2)


def test_a_point_comes_back_from_the_whole_model_as_it_left_the_presolved_one(parts):
    checked = 0
    for seed in range(20):
        whole, _ = planted(parts, seed)
        if (reduced := parts.presolve.Reduced(whole, 60, 0)).model:
            x = parts.linear.solution(reduced.model.highs(60))
            assert reduced.reduce(reduced.restore(x)) == pytest.approx(x, abs=1e-6)
            assert reduced.model.value(x) == pytest.approx(whole.value(reduced.restore(x)))
            checked += len(x) < len(whole.cost)
    assert checked >= 5


def test_slope_scaling_buys_the_size_that_fits_the_flow(parts):
    # 25 units go by one of two links. The relaxation likes the large modules, and one small one is enough.
    matrix = sparse.csr_array([[1.0, 1, 0, 0, 0, 0], [1, 0, -30, -500, 0, 0], [0, 1, 0, 0, -30, -500]])
    columns = np.array([0.0, 0, 10, 60, 14, 70]), np.zeros(6), np.full(6, np.inf), np.arange(6) >= 2
    model = parts.linear.Model(*columns, matrix, np.array([25, -np.inf, -np.inf]), np.array([25.0, 0, 0]))
    assert (move := parts.slopes.SlopeScaling).suits(model)
    assert search(parts, move, model, np.array([0.0, 25, 0, 0, 0, 1]), 10) == 10


def test_highs_takes_the_path_that_it_takes_alone(parts):
    rng = np.random.default_rng(0)
    weights = 1.0 * rng.integers(1, 1000, (4, 35))
    columns = -weights.mean(axis=0).round() - rng.integers(0, 300, 35), np.zeros(35), np.ones(35), np.ones(35, bool)
    model = parts.linear.Model(*columns, sparse.csr_array(weights), np.full(4, -np.inf), weights.sum(axis=1) // 2)

    def alone():
        (highs := model.highs(600, threads=2, random_seed=7, mip_rel_gap=1e-4)).run()
        return highs.getInfo()

    def beside_the_searches():
        progress = parts.progress.Progress(600, time.monotonic() + 600)
        return parts.branching.Branching(model, 7, progress, None).solve(1e-4)[2]

    paths = []
    for run in (alone, beside_the_searches):
        with ThreadPoolExecutor(1) as thread:  # HiGHS keeps its number of threads for each calling one
            info = thread.submit(run).result()
        paths.append((info.mip_node_count, info.simplex_iteration_count))
    assert paths[0] == paths[1]
    assert paths[0][0] > 200


def test_the_lattice_search_splits_a_market_exactly(parts):
    rng = np.random.default_rng(0)
    shares = rng.integers(0, 100, (5, 40))
    halves, integer = 1.0 * shares @ rng.integers(0, 2, 40), np.arange(45) < 40
    matrix = sparse.csr_array(np.hstack([shares, np.eye(5)]))
    model = parts.linear.Model(
        1.0 * ~integer, np.zeros(45), np.where(integer, 1, np.inf), integer, matrix, halves, halves
    )
    assert (move := parts.ellipsoids.Ellipsoids).suits(model)
    assert search(parts, move, model, np.append(np.zeros(40), halves), 0.5) == pytest.approx(0, abs=1e-6)
