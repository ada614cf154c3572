import csv
import json
import re
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nightlab
from nightlab import InputError
from nightlab.problem import Problem

# The first two touch (3, 4, 5), which floating point takes for an overlap.
PLAIN = "0.1 0.1 0.1\n0.28 0.34 0.2\n0.75 0.75 0.25\n"
PCK = "0.25\nTeam 42\n-0.4 -0.4 0.1\n-0.22 -0.16 0.2\n0.25 0.25 0.25\n"
LISTING = "#\n#  x-coord  y-coord  radius\n 1 -0.4 -0.4 0.1\n 2 -0.22 -0.16 0.2\n 3 0.25 0.25 0.25\n# sumradii = 9\n"


def verify(text, n=3, **options):
    Path("a.txt").write_bytes(text.encode())
    return nightlab.verify("circle_packing", str(n), "a.txt", **options)


def fits(rows):
    """The rules again, in fractions and over all pairs."""
    inside = all(r <= min(x, y, 1 - x, 1 - y) for x, y, r in rows)
    return inside and all((x - u) ** 2 + (y - v) ** 2 >= (r + s) ** 2 for (x, y, r), (u, v, s) in combinations(rows, 2))


@pytest.fixture(scope="module")
def assess(tmp_path_factory):
    problem = Problem("circle_packing")
    (path := tmp_path_factory.mktemp("circles") / "n.txt").write_text("3")
    instance = problem.verifier.load(path)
    return lambda solution: problem.assess(instance, solution)


@pytest.mark.parametrize("text", [PLAIN, PCK, LISTING, "3\n" + PLAIN, "3\n" + LISTING, PCK.replace("Team 42\n", "")])
@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n"),
        lambda text: "3 circles, Monday\nx,y,r\n" + text.replace(" ", ",").replace("0.25", "2.5E-1"),
    ],
)
def test_every_format_as_people_save_it_gives_the_same_sum(text, saved):
    assert verify(saved(text)).score == 0.55


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PLAIN.replace("0.34 0.2", "0.34 0.2" + "0" * 28 + "1"), "circles 1 and 2 overlap by 1.00e-30"),
        (PLAIN.replace("0.25", "0.25" + "0" * 27 + "1"), "circle 3 crosses a side by 1.00e-30"),
        (PLAIN.replace("0.34 0.2", "0.34 0.25"), "circles 1 and 2 overlap by 5.00e-2"),
        (PLAIN.replace("0.25", "0"), "circle 3 has radius 0"),
        (PLAIN + "0.9 0.1 0.1", "there are 4 circles, not 3"),
        (PCK.split("\n", 2)[2], "plain rows of x y r lie in [0, 1]²"),
    ],
)
def test_there_is_no_tolerance(text, reason):
    result = verify(text)
    assert (result.feasible, result.score) == (False, None)
    assert reason in result.reason


def test_the_repair_loses_the_least():
    """Shrinking the middle circle alone mends both overlaps."""
    reason = verify("0.2 0.5 0.1\n0.4 0.5 0.100001\n0.6 0.5 0.1\n").reason
    assert "overlap by 1.00e-6" in reason
    assert reason.endswith("the sum of radii is 0.3")


@pytest.mark.parametrize(
    ("text", "n", "message"),
    [
        (PLAIN.replace(".", ","), 3, "line 1: 6 numbers.*take a point"),
        (PLAIN.replace("0.34", "nan"), 3, "line 2: 'nan' is not a number"),
        (PLAIN.replace("0.34", "1e-999"), 3, "line 2: .*exponent"),
        (PLAIN.replace("\n", " 0.1\n"), 3, "line 1: the first of four columns"),
        ("r x y\n" + PLAIN, 3, "line 1: the columns must be in the order x y r"),
        ("", 3, "is this a packing"),
        *((PLAIN, n, "whole number from 1 to 100,000") for n in (0, -3, 2.5, 100_001)),
    ],
)
def test_bad_input_is_refused_with_its_cause(text, n, message):
    with pytest.raises(InputError, match=message):
        verify(text, n)


@given(data=st.data())
def test_every_damaged_solution_is_infeasible(assess, data):
    rows = [[float(value) for value in line.split()] for line in PLAIN.splitlines()]
    assert assess(rows).score == assess(np.array(rows)).score == 0.55
    k, column = data.draw(st.integers(0, 2)), data.draw(st.integers(0, 2))
    row = rows[k]
    strangers = [float("nan"), float("inf"), -0.1, 0, 1.5, 1e308, 10**500, str(row[column]), None, True, [0.1], {}]
    changed = [[*row[:column], value, *row[column + 1 :]] for value in strangers]
    grown = [*row[:2], float(np.nextafter(row[2], 1))]
    options = [[], [row, row], [rows[k - 1]], [row[:2]], [[*row, 0.1]], [0.1], [grown], *([row] for row in changed)]
    rows[k : k + 1] = data.draw(st.sampled_from(options))
    assert assess(rows).status == "infeasible"


@pytest.mark.parametrize(
    "solution", [[], {}, None, "rows", np.array(1.0), np.full((3, 3), np.nan), {"centred": True, "decimals": 1}]
)
def test_what_is_no_packing_is_infeasible(assess, solution):
    assert assess(solution).status == "infeasible"


@given(st.lists(st.tuples(st.integers(10, 90), st.integers(10, 90), st.integers(1, 25)), min_size=3, max_size=3))
def test_the_verdict_is_that_of_fractions_over_all_pairs(assess, rows):
    expected = fits([[Fraction(value, 100) for value in row] for row in rows])
    assert assess([[value / 100 for value in row] for row in rows]).status == ("ok" if expected else "infeasible")


@pytest.mark.parametrize(("n", "program"), [(1, "champion"), (26, "champion"), (2000, "champion"), (26, "start")])
def test_what_solve_writes_is_a_feasible_pck_with_the_same_sum(n, program, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NIGHTLAB_CACHE", str(tmp_path_factory.getbasetemp() / "circles"))  # to compile once
    seconds = 0.3 if n == 1 else 1
    solved = nightlab.solve("circle_packing", str(n), time_limit=seconds, program=program, out="a.pck", picture="a.png")
    assert solved.feasible
    if program == "champion" and n < 100:
        assert solved.score == pytest.approx(solved.reference, rel=2e-3)
    assert nightlab.verify("circle_packing", str(n), "a.pck").score == solved.score
    largest, _, *lines = Path("a.pck").read_text().splitlines()
    rows = [[Fraction(value) for value in line.split()] for line in lines]
    radii = [r for _, _, r in rows]
    assert (len(radii), radii, radii[-1]) == (n, sorted(radii), Fraction(largest))
    assert fits([(x + Fraction(1, 2), y + Fraction(1, 2), r) for x, y, r in rows[-100:]])
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("known", "beaten"), [("0.54999999995", False), ("0.5499999998", True)])
def test_beating_a_reference_takes_a_margin(known, beaten):
    nightlab.new("mine", "circle_packing")
    Path("mine/best_known.csv").write_text(f"n,sum_radii,source,date\n3,{known},a table,2020\n")
    Path("a.txt").write_text(PLAIN)
    result = nightlab.verify("./mine", "3", "a.txt")
    assert (result.beats_reference, result.reference_source) == (beaten, "a table, 2020")


def test_the_shipped_champion_is_the_one_that_its_study_confirmed_and_a_copy_has_none():
    problem = Problem("circle_packing")
    study = json.loads((problem.folder / "champion" / "study.json").read_text())
    assert study["champion"]["id"] == problem.shipped_champion.id
    nightlab.new("mine", "circle_packing")
    assert Problem("./mine").shipped_champion is None
    assert Problem("./mine").program_in(Path("mine/original_champion")).id == problem.shipped_champion.id


def test_a_short_study_completes(short_study):
    summary = short_study("circle_packing", "n021")
    assert (summary.status, len(summary.candidates)) == ("finished", 1)
    assert 2 < summary.start.score < 2.37


@pytest.mark.shared
def test_published_packings(shared):
    folder = shared / "data" / "packomania"
    for n, name, total in [(106, "csqv106.pck", 5.429079), (26, "alphaevolve-n26.txt", 2.635863)]:
        result = nightlab.verify("circle_packing", str(n), folder / name)
        assert (round(result.score, 6), result.beats_reference) == (total, False)
    reason = nightlab.verify("circle_packing", "26", folder / "csqv26.txt").reason
    assert "overlap by 1.04e-12 (4.25e-13 in squared distance)" in reason
    assert 2.6359830849 < float(re.search(r"sum of radii is (\S+)", reason)[1]) < 2.635983084919


@pytest.mark.shared
def test_a_reference_is_the_best_claim_that_holds(shared):
    best = {}
    for name in ("csqv_records.csv", "csqv_history.csv"):
        for row in csv.DictReader((shared / "data" / "packomania" / name).read_text().splitlines()):
            if not row["source"].startswith("NOT A RECORD"):
                best[row["n"]] = max(best.get(row["n"], (0, "")), (float(row["sum_radii"]), row["as_of"]))
    verifier = Problem("circle_packing").verifier
    assert len(best) == 583
    for n, expected in best.items():
        with verifier.instance_file(n) as path:
            reference = verifier.reference(path)
        assert (reference.value, reference.date) == expected
