"""The shipped champions for step functions, in the sandbox."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import nightlab
from nightlab.problem import Problem

RECORDS = Path(__file__).parents[3] / "records"
PROBLEMS = ("autocorrelation_1", "autocorrelation_2", "autocorrelation_3", "erdos_overlap")
needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")


@pytest.fixture(autouse=True)
def _one_cache(_own_folder_and_no_models, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NIGHTLAB_CACHE", str(tmp_path_factory.getbasetemp() / "steps-cache"))


def flatness(height):
    c = np.convolve([1, height], [1, height])
    return (2 * c @ c + c[1:] @ c[:-1]) / (3 * c.sum() * c.max())


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_champion_is_what_its_study_confirmed(name):
    problem = Problem(name)
    study = json.loads((problem.folder / "champion" / "study.json").read_text())
    assert study["champion"]["id"] == problem.shipped_champion.id


@needs_compiler
@pytest.mark.parametrize(
    ("name", "size", "optimum"),
    [
        ("autocorrelation_1", "2", 16 / 9),  # the heights 2 and 1
        ("autocorrelation_2", "2", -minimize_scalar(lambda x: -flatness(x), bounds=(0.2, 0.8)).fun),
        ("erdos_overlap", "1", 0.5),
        ("erdos_overlap", "3", 0.4),
    ],
)
def test_it_finds_the_optimum_of_a_tiny_size(name, size, optimum):
    assert nightlab.solve(name, size, time_limit=0.6).score == pytest.approx(optimum, rel=1e-4)


@needs_compiler
@pytest.mark.parametrize(("name", "bound"), [("autocorrelation_3", 1.5), ("erdos_overlap", 0.383)])
def test_it_chooses_its_own_steps_where_a_million_are_allowed(name, bound):
    assert nightlab.solve(name, "1000000", time_limit=0.8).score < bound


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_kept_solution_has_the_score_in_its_readme(name):
    Path("heights.json").write_bytes(gzip.decompress((RECORDS / name / "100000.json.gz").read_bytes()))
    score = nightlab.verify(name, "100000", "heights.json").score
    assert f"| `{name}/100000.json.gz` | {score:.13g} |" in (RECORDS / "README.md").read_text()
