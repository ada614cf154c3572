import csv
import functools
import gzip
import hashlib
import math
import runpy
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nightlab
from nightlab import InputError
from nightlab.problem import Problem
from nightlab.problem.instances import split_files
from nightlab.sandbox import decode

# The optimum is x = 3, y = 1.5, s = 0. The semi-continuous s is 0, or from 2 to 5.
MPS = """\
NAME          workshop
OBJSENSE
    MAX
ROWS
 N  profit
 L  wood
 E  balance
COLUMNS
    M1        'MARKER'       'INTORG'
    x         profit    3    wood      2
    x         balance   1
    M2        'MARKER'       'INTEND'
    y         profit    1    wood      1
    y         balance   -1
    s         profit    1.25 wood      1
RHS
    rhs       wood      7.5  profit    -10
    rhs       balance   2
RANGES
    rng       balance   -3
BOUNDS
 UP bnd       x         9
 LO bnd       s         2
 SC bnd       s         5
ENDATA
"""
LP = """\
\\ workshop
Maximize
 profit: 3 x + y + 1.25 s + 10
Subject To
 wood: 2 x + y + s <= 7.5
 most: x - y <= 2
 least: x - y >= -1
Bounds
 x <= 9
 2 <= s <= 5
General
 x
Semi-continuous
 s
End
"""
SOLUTION = "=obj= 99\nx 3\ny 1.5\n"
BEST = 20.5


@pytest.fixture(params=["start", "shipped"])
def solve(request, _own_folder_and_no_models, tmp_path_factory, monkeypatch):
    if request.param == "shipped" and not shutil.which("c++"):
        pytest.skip("needs c++")
    monkeypatch.setenv("NIGHTLAB_CACHE", str(tmp_path_factory.getbasetemp() / "mip-cache"))  # to compile it once
    return functools.partial(nightlab.solve, "miplib_heur", program=request.param)


def save(model):
    path = Path("a.lp" if "subject" in model.lower() else "a.mps")
    path.write_bytes(model.encode())
    return path


def verify(model=MPS, solution=SOLUTION, problem="miplib_heur"):
    Path("a.sol").write_bytes(solution.encode())
    return nightlab.verify(problem, save(model), "a.sol")


def own_problem(model, table="OPTIMAL", value=None):
    """A copy of the problem, whose one instance is `model`."""
    nightlab.new("own", "miplib_open")
    config, references = Path("own/problem.toml"), Path("own/mip_references.py")
    fewer = "threads = 1\ndev_trials = 2"
    config.write_text(config.read_text().replace("data:open/*", "a.*").replace("threads = 2", fewer))
    path = Path("own", save(model).name)
    path.write_text(model)
    if value:
        key = hashlib.sha256(model.encode()).hexdigest()[:16]
        references.write_text(f"{references.read_text()}{table}['{key}'] = '{value}'\n")
    problem = Problem("own")
    return problem, problem.verifier.load(path)


@pytest.mark.parametrize("model", [MPS, LP], ids=["mps", "lp"])
@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.lower,
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n "),
        lambda text: text.replace(" x", " x[1,a]").replace("\nx", "\nx[1,a]"),
    ],
)
def test_files_as_people_save_them_give_the_same_objective(model, saved):
    result = verify(saved(model), saved(SOLUTION))
    assert (result.score, result.reference) == (BEST, None)
    assert result.notes.startswith("maximised")


@pytest.mark.parametrize("sense", ["OBJSENSE MAXIMIZE", "OBJSENSE MAX", "OBJSENSE\n maximise", "*SENSE:Maximize"])
def test_every_way_to_say_maximise_is_heard(sense):
    assert verify(MPS.replace("OBJSENSE\n    MAX", sense)).notes.startswith("maximised")


@pytest.mark.parametrize(
    ("old", "new"),
    [("rhs ", ""), ("rhs ", "wood "), ("bnd ", ""), ("bnd ", "y "), ("7.5", "0.75D1"), ("-1\n", "-1 $ a note\n")],
)
def test_dialects_of_mps_give_the_same_model(old, new):
    verifier = Problem("miplib_heur").verifier
    assert verifier.load(save(MPS.replace(old, new))) == verifier.load(save(MPS))


def test_what_follows_endata_and_changes_no_model_is_passed_over():
    assert verify(MPS + "IMPORTANCES\nx 2\n").score == BEST


@pytest.mark.parametrize("name", ["x(1,2)", "x_('a',_2)", "x.a#1", "km/h", "gr\u00f6\u00dfe"])
def test_names_as_modelling_tools_write_them_are_variables(name):
    assert verify(LP.replace(" x", f" {name}"), SOLUTION.replace("x", name)).score == BEST


def test_a_coefficient_that_highs_would_drop_counts():
    model = "ROWS\n N o\n L r\nCOLUMNS\n x o 1 r 1e-15\nENDATA\n"
    assert verify(model, "x 1e8").score == 1e8
    assert "row r is 0.001" in verify(model, "x 1e12").reason


def test_rounding_hides_no_violation_and_no_cost():
    model = "Minimize\n 0.1 a + b - 0.1 c\nSubject To\n r: a + b - c <= 0\nEnd\n"
    assert "row r is 1," in verify(model, "a 1e18\nb 1\nc 1e18").reason
    assert verify(model, f"a {2**60}\nb 1\nc {2**60 + 256}").score == pytest.approx(1 - 25.6)


@pytest.mark.parametrize(
    ("model", "old", "new", "message"),
    [
        (MPS, "ENDATA", "QUADOBJ\n x x 1\nENDATA", "line 25, .*does not model quadratic objectives"),
        (MPS, "ENDATA", "QCMATRIX wood\n x x 1\nENDATA", "does not model quadratic constraints"),
        (MPS, "ENDATA", "SOS\n S1 SOS a 1\nENDATA", "does not model SOS"),
        (MPS, "ENDATA", "INDICATORS\n IF wood x 1\nENDATA", "does not model indicator"),
        (MPS, "COLUMNS", "LAZYCONS\n L lazy\nCOLUMNS", "does not model lazy"),
        (MPS, "ROWS", "OBJNAME\n other\nROWS", "does not model a choice among objectives"),
        (MPS, "ENDATA", "", "cut short"),
        (MPS, "RHS\n", "RANGES\n rng wood 1\nRHS\n", "in the order"),
        (MPS, "rhs       balance", "rhs2 balance", "two sets, rhs and rhs2"),
        (MPS, "7.5", "7,5", "line 17, .*7,5 is not a number"),
        (MPS, "7.5", "nan", "nan is not a number"),
        (MPS, "balance   -1", "balanse -1", "ROWS has no balanse"),
        (MPS, "wood      2", "wood 2 balance 1", "one or two pairs"),
        (MPS, "balance   -1", "wood 1", 'duplicate nonzero 1 in row "wood"'),
        (MPS, "bnd       x", "bnd X", "COLUMNS has no X"),
        (MPS, "x         9", "x -9", "negative upper bound"),
        (MPS, "s         5", "s 0", "has the bound 0"),
        (MPS, " y  ", " name ", "a column called name"),
        (MPS, "L  wood", "L  wo od", "may not hold blanks"),
        (MPS, "1.25", "1e25", "coefficient of s is 1e\\+20 or more"),
        (MPS, "wood      2", "wood 1e16", "HiGHS cannot read it.*1e\\+15"),
        (MPS, MPS, "", "is this an MPS file"),
        (LP, "+ 10", "+ [ x^2 ] / 2", "does not model quadratic objectives"),
        (LP, "most:", "most: x = 1 ->", "line 6: .*indicator constraints"),
        (LP, "End", "SOS\n a: S1:: x:1 y:2\nEnd", "SOS constraints"),
        (LP, "Bounds", "Lazy Constraints\n x <= 1\nBounds", "line 8: .*'Lazy Constraints'"),
        (LP, "2 x + y", "2 (x + y)", r"line 5: '\(x' would become a variable.*no brackets"),
        (LP, "3 x + y", "3(x) + y", r"line 3: '\(x\)' would become"),
        (LP, "most: x", "most: x/2", "line 6: .*no division"),
        (LP, "most: x", "most: abs(x)", "line 6: .*no functions"),
        (LP, "2 x + y", "2\u00b7x + y", "line 5: .*Write a product"),
        (LP, "General\n x", "General\n x, y", "line 12: .*no commas"),
        (LP, " x <= 9", " X <= 9", "line 9: .*is it x"),
        (LP, "General\n x", "General\n x\nBinarys\n y", "line 13: .*heading Binary"),
        (MPS, "ENDATA", "ENDATA\nNAME q\nQUADOBJ\n x x 1\nENDATA", "does not model quadratic objectives"),
        (MPS, "ENDATA", "ENDATA\nBOUNDS\n UP bnd y 1", "line 26, .*after ENDATA"),
        (LP, "y <= 2", "y + 1 <= 2", "line 6: .*a constant on the left-hand side"),
        (LP, "y <= 2", "1e-13 y <= 2", "would not read it as written.*1e-13"),
    ],
    ids=lambda value: value[:12],
)
def test_a_model_that_cannot_be_honoured_is_refused_by_name(model, old, new, message, capfd):
    with pytest.raises(InputError, match=rf"a\.(mps|lp): .*{message}"):
        verify(model.replace(old, new))
    assert capfd.readouterr() == ("", "")


def test_gzipped_files_are_read_unless_cut_short():
    Path("b.MPS.gz").write_bytes(gzip.compress(MPS.encode()))
    Path("b.sol.gz").write_bytes(gzip.compress(SOLUTION.encode()))
    assert nightlab.verify("miplib_open", "b.MPS.gz", "b.sol.gz").score == BEST
    Path("b.MPS.gz").write_bytes(gzip.compress(MPS.encode())[:-20])
    with pytest.raises(InputError, match="not a whole gzip file"):
        nightlab.verify("miplib_open", "b.MPS.gz", "b.sol.gz")


@pytest.mark.parametrize(
    "solution",
    [
        "# Solution for model workshop\n# Objective value = 20.5\nx 3\ny 1.5e+00\ns -0\n",
        "solution status: optimal solution found\nobjective value:   20.5\nx   3 \t(obj:3)\ny   1.5 \t(obj:1)\n",
    ],
    ids=["gurobi", "scip"],
)
def test_solutions_of_other_solvers_are_read(solution):
    assert verify(solution=solution).score == BEST


@pytest.mark.parametrize("style", [0, 4], ids=["raw", "sparse"])
def test_what_highs_writes_is_read(style):
    import highspy

    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(save(MPS)))
    highs.run()
    highs.writeSolution("highs.sol", style)
    assert nightlab.verify("miplib_heur", "a.mps", "highs.sol").score == pytest.approx(BEST)


@pytest.mark.parametrize(
    ("solution", "message"),
    [
        ("", "is this a .sol file"),
        ("x 3\nz 1", "line 2: the model has no variable z"),
        ("x 3\nx 3", "line 2: x has a value already"),
        ("y 1,5\nx 3", "line 1: 'y 1,5' is not"),
        ("x=3\ny 1", "line 1: 'x=3' is not"),
    ],
)
def test_a_solution_file_that_is_unclear_is_refused(solution, message):
    with pytest.raises(InputError, match=f"a.sol: .*{message}"):
        verify(solution=solution)


@pytest.mark.parametrize(
    ("solution", "reason"),
    [
        ("x 1.000002", "x is 1.000002, and must be an integer"),
        ("y -0.000002", "y is -2e-06, outside its bounds"),
        ("s 1", "s is 1, outside its bounds of 2 to 5, and not 0"),
        ("x 3\ny 1.500002", "row wood is 7.500002"),
        ("x 3", "row balance is 3, outside -1 to 2"),
        ("y 2", "row balance is -2, outside -1 to 2"),
        ("x nan", "NaN"),
        ("=infeas=", "holds no solution"),
    ],
)
def test_an_infeasible_solution_has_a_reason_and_no_score(solution, reason):
    result = verify(solution=solution)
    assert (result.feasible, result.score) == (False, None)
    assert reason in result.reason


def test_standing_just_off_an_integer_or_a_bound_is_allowed_and_gains_nothing():
    assert verify(solution="x 1.0000009\ns 5.0000001").score == 19.25


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    (path := tmp_path_factory.mktemp("mip") / "a.mps").write_text(MPS)
    problem = Problem("miplib_heur")
    return problem, problem.verifier.load(path)


@given(data=st.data())
def test_every_damaged_solution_is_infeasible(workshop, data):
    problem, instance = workshop
    x, at = [3, 1.5, 0], data.draw(st.integers(0, 2))
    assert problem.assess(instance, x).objective == BEST
    strangers = st.sampled_from([math.nan, math.inf, -1, 10**400, 1e300, str(x[at]), None, False, [x[at]], {}])
    wrong = data.draw(strangers | st.floats(x[at] + 2e-6, 1e6))
    shapes = [x[:at] + x[at + 1 :], [*x, x[at]], [], {}, {"status": []}, "x", 3, np.array([x]), np.zeros(3, bool)]
    for damaged in ([*x[:at], wrong, *x[at + 1 :]], data.draw(st.sampled_from(shapes))):
        assert problem.assess(instance, damaged).status == "infeasible"


BIG_M = "Minimize\n y\nSubject To\n y + 1000000 z >= 100\n z <= 0.5\nBinary\n z\nEnd\n"


@pytest.mark.parametrize(
    ("table", "value", "cost", "gap", "beats"),
    [
        ("OPTIMAL", "100", 125, 0.2, False),
        ("OPTIMAL", "100", 100.25, 0.25 / 100.25, False),
        ("OPTIMAL", "-5", 100, 1, False),
        ("BEST_KNOWN", "125.0", 100, -0.2, True),
        ("BEST_KNOWN", "125.0", 124.96, 0, False),
        ("BEST_KNOWN", "125.000000001", 124.9999, 0, False),
    ],
)
def test_a_study_sees_the_gap_and_a_user_the_objective(table, value, cost, gap, beats):
    problem, instance = own_problem(BIG_M, table, value)
    assert problem.assess(instance, [cost, 0]).score == pytest.approx(gap, abs=1e-15)
    result = verify(BIG_M, f"y {cost}", "own")
    assert (result.score, result.reference, result.beats_reference) == (cost, float(value), beats)
    assert verify(BIG_M + "\n", f"y {cost}", "own").reference is None


def test_a_best_known_value_is_not_beaten_through_the_integer_tolerance():
    problem, instance = own_problem(BIG_M, "BEST_KNOWN", "100.000")
    assert "with its integers rounded" in problem.assess(instance, [99.1, 9e-7]).reason


def test_the_solver_is_shown_numbers_only_and_no_reference():
    _, instance = own_problem(MPS, value="12345.678")
    shown = decode(instance.public, trusted=True)
    assert [key for key, value in shown.items() if not isinstance(value, np.ndarray)] == ["offset"]
    assert b"12345.678" in instance.whole


@pytest.mark.parametrize(
    ("model", "best"), [(MPS, BEST), ("Minimize\n x + y\nSubject To\n 3 x + y >= 1\nEnd\n", 1 / 3)], ids=["mip", "lp"]
)
def test_what_solve_writes_verifies_to_the_same_objective(solve, model, best):
    solved = solve(save(model), out="out/a.sol", picture="a.png")
    assert solved.score == pytest.approx(best)
    assert nightlab.verify("miplib_heur", save(model), "out/a.sol").score == solved.score
    assert Path("out/a.sol").read_text().startswith(f"=obj= {solved.score}\n")


@pytest.mark.parametrize(
    ("row", "answer"), [("2 x - 2 y = 1", "has no feasible point"), ("x - y >= 1", "is unbounded")]
)
def test_a_model_without_an_optimum_gets_a_clear_answer(solve, row, answer):
    solved = solve(save(f"Maximize\n x\nSubject To\n {row}\nGeneral\n x y\nEnd\n"), out="a.sol")
    assert (solved.feasible, Path("a.sol").exists()) == (False, False)
    assert answer in solved.reason


@pytest.mark.parametrize(
    ("goal", "row", "bounds", "best"),
    [
        ("x + 2 s", "x + s <= 300000\n s >= 200000", "s >= 2", 600000),  # beyond the cap of HiGHS
        ("- x - 3 s", "x + s >= 1", "s >= 2", -1),
        ("- x + s", "s <= -1", "-9 <= s <= -4", -4),
    ],
)
def test_a_semi_continuous_variable_is_off_or_within_its_bounds(solve, goal, row, bounds, best):
    model = f"Maximize\n {goal}\nSubject To\n {row}\nBounds\n {bounds}\nSemi\n s\nEnd\n"
    assert solve(save(model), time_limit=1).score == pytest.approx(best)


def test_a_short_study_of_a_copy_reaches_the_optimum():
    own_problem(MPS)
    summary = nightlab.run("own", candidates=1)
    assert summary.start.score == pytest.approx(-BEST)
    assert [candidate.status for candidate in summary.candidates] == ["rejected"]


def test_the_gap_that_a_study_shows_is_its_score():
    own_problem(BIG_M, "OPTIMAL", "100")
    Path("own/solver.py").write_text("def solve(instance, seed, time_limit):\n    return [125, 0]\n")
    start = nightlab.run("own", candidates=0).start
    assert start.gap == start.score == pytest.approx(0.2)


def test_the_baseline_reaches_the_optimum():
    problem, _ = own_problem(MPS)
    shutil.copy(problem.folder / problem.config.baselines["HiGHS"] / "solver.py", problem.folder)
    assert nightlab.solve("own", "a.mps").score == pytest.approx(BEST)


@pytest.mark.parametrize(
    ("name", "table", "splits"), [("miplib_heur", "OPTIMAL", [16, 10, 0]), ("miplib_open", "BEST_KNOWN", [4, 0, 0])]
)
def test_exactly_the_listed_instances_have_reference_values(name, table, splits):
    folder = Problem(name).folder
    files = tomllib.loads((folder / "data.toml").read_text())["files"]
    assert {file["sha256"][:16] for file in files} == {*runpy.run_path(str(folder / "mip_references.py"))[table]}
    config = Problem(name).config.instances
    assert [len(split_files(folder, config, split)) for split in ("dev", "confirm", "sealed")] == splits


@pytest.mark.shared
def test_the_corners_agree_with_highs_or_are_refused_for_a_reason(solve, shared):
    refused = {
        "good-fixed-mps-2.mps": "may not hold blanks",
        "good-mip-mps-no-bounds.mps": "not ENDATA",
        "good-mps-free-ranges.mps": "duplicate nonzero",
        "negative-upper.mps": "negative upper bound",
    }
    folder, verifier = shared / "data" / "mps_corners", Problem("miplib_heur").verifier
    readings = list(csv.DictReader((folder / "highs_readings.csv").read_text().splitlines()))
    assert {row["file"] for row in readings} == {path.name for path in folder.glob("*.mps*")}
    for row in readings:
        path = folder / row["file"]
        if path.name in refused:
            with pytest.raises(InputError, match=refused[path.name]):
                verifier.load(path)
            continue
        model, solved = decode(verifier.load(path).whole, trusted=True), solve(path)
        assert (len(model["cost"]), len(model["row_lower"])) == (int(row["cols"]), int(row["rows"])), path.name
        assert model["sense"] == (-1 if row["sense"] == "kMaximize" else 1)
        assert model["sense"] * model["offset"] == float(row["offset"])
        assert f"{model['lower'][0]}..{model['upper'][0]}" == row["first_col_bounds"]
        if row["status"] == "Optimal":
            assert solved.score == pytest.approx(float(row["objective"]), rel=1e-9), path.name
        else:
            assert {"Infeasible": "no feasible point", "Unbounded": "is unbounded"}[row["status"]] in solved.reason


@pytest.mark.shared
@pytest.mark.parametrize("name", ["miplib_heur", "miplib_open"])
def test_every_instance_is_fetched_and_has_its_published_value(shared, name):
    folder = shared / "data" / "miplib"
    published = {line.split()[1]: line.split() for line in (folder / "miplib2017-v36.solu").read_text().splitlines()}
    nightlab.data(name, folder)
    problem = Problem(name)
    for instance in (instance for split in problem.splits.values() for instance in split):
        status, _, value = published[instance.name]
        model = decode(problem.verifier.load(instance.path).whole, trusted=True)
        assert (model["sense"], model["best"]["value"], model["best"]["proven"]) == (1, float(value), status == "=opt=")


@pytest.mark.shared
def test_a_search_that_runs_to_the_deadline_hands_in_a_point(solve, shared):
    solved = solve(shared / "data" / "miplib" / "dev" / "markshare2.mps.gz", time_limit=3)
    assert solved.score >= solved.reference == 1
