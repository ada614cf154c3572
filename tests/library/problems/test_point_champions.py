"""The shipped champions for points and hexagons, in the sandbox."""

import json
import shutil
from pathlib import Path

import pytest

import nightlab
from nightlab.problem import Problem

RECORDS = Path(__file__).parents[3] / "records"
PROBLEMS = ("heilbronn_triangle", "heilbronn_convex", "distance_ratio", "hexagon_packing")
# Optima that can be worked out on paper. Compiling is dear, and these two use all of the shared files.
OPTIMA = {"heilbronn_convex": {"3": 1, "6": 1 / 6}, "hexagon_packing": {"1": 1, "3": 2}}
needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")


@pytest.fixture(autouse=True)
def _one_cache(_own_folder_and_no_models, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NIGHTLAB_CACHE", str(tmp_path_factory.getbasetemp() / "points-cache"))


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_champion_is_what_its_hunt_ended_with_and_its_study_confirmed(name):
    problem = Problem(name)
    study, hunt = (json.loads((problem.folder / "champion" / file).read_text()) for file in ("study.json", "hunt.json"))
    assert study["champion"]["id"] == hunt["candidates"][-1]["id"] == problem.shipped_champion.id


@needs_compiler
@pytest.mark.parametrize("name", OPTIMA)
def test_it_finds_small_optima_to_the_last_digits(name):
    scores = {size: nightlab.solve(name, size, time_limit=0.4).score for size in OPTIMA[name]}
    assert scores == pytest.approx(OPTIMA[name], rel=1e-13)


@needs_compiler
def test_a_hunt_goes_on_from_a_packing_that_is_turned_shifted_and_loose():
    kept = json.loads((RECORDS / "hexagon_packing" / "11.json").read_text())
    side = kept["outer"][2]
    loose = [[5 - 1.001 * y, 1.001 * x, degrees + 90] for x, y, degrees in kept["hexagons"]]
    Path("loose.json").write_text(json.dumps({"hexagons": loose, "outer": [5, 0, 1.001 * side, 90]}))
    options = {"polish": "loose.json", "credit": "a test", "start": "shipped", "candidates": 0, "time_limit": 0.5}
    (result,) = nightlab.run("hexagon_packing", hunt=["11"], model="repeat", **options).hunt
    assert result.score == pytest.approx(side, rel=1e-9)


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_kept_solutions_have_the_scores_in_their_readme(name):
    for instance in Problem(name).splits["dev"]:
        score = nightlab.verify(name, instance.name, RECORDS / name / f"{instance.name}.json").score
        assert f"| `{name}/{instance.name}.json` | {score:.13g} |" in (RECORDS / "README.md").read_text()
