"""Time windows, service times, and limits on the fleet and on routes: in vrptw, and in cvrp."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import nightlab
from nightlab import InputError
from nightlab.problem import Problem
from nightlab.sandbox import decode
from tests.library.problems.test_routing import INSTANCE

SOLOMON = """\
deliveries

VEHICLE
NUMBER     CAPACITY
  2         10

CUSTOMER
CUST NO.  XCOORD.  YCOORD.  DEMAND  READY TIME  DUE DATE  SERVICE TIME

    0      0      0      0      0     100      0
    1      3      0      4     10      15      2
    2      3      4      5     20      30      4
    3      1      3      1      0      50      1
"""
VRPLIB = """\
TYPE : VRPTW
VEHICLES : 2
CAPACITY : 10
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION\n1 0 0\n2 3 0\n3 3 4\n4 1 3
DEMAND_SECTION\n1 0\n2 4\n3 5\n4 1
SERVICE_TIME_SECTION\n1 0\n2 2\n3 4\n4 1
TIME_WINDOW_SECTION\n1 0 100\n2 10 15\n3 20 30\n4 0 50
EOF
"""
ROUTES = "Route #1: 1 2\nRoute #2: 3\n"
COST = 3 + 4 + 5 + 3.1 + 3.1  # the root of 10 is 3.162


def verify(instance, solution=ROUTES, problem="vrptw"):
    Path("a.txt").write_bytes(instance.encode())
    Path("a.sol").write_text(solution)
    return nightlab.verify(problem, "a.txt", "a.sol")


def with_line(instance, line):
    return instance.replace("CAPACITY :", f"{line}\nCAPACITY :")


@pytest.mark.parametrize(
    "text",
    [
        SOLOMON,
        VRPLIB,
        SOLOMON.lower(),
        "\ufeff" + SOLOMON.replace("\n", " \r\n"),
        re.sub(" +", "\t", SOLOMON) + "\t\t\t\n",
        "Vehicle plan for week 12\n# a remark\n" + SOLOMON.replace("deliveries", "C101") + "EOF\n",
        SOLOMON.replace("VEHICLE\nNUMBER     CAPACITY\n  2         10", "VEHICLE NUMBER 2\nCAPACITY 10"),
        re.sub(r"(?m)^    (\d)", lambda row: str(int(row[1]) + 1), SOLOMON),
    ],
    ids=range(8),
)
def test_both_layouts_as_people_save_them_give_the_same_cost(text):
    found = verify(text)
    assert found.score == COST
    assert "cut to one decimal" in found.notes


def test_the_cutting_can_be_turned_off_and_a_cost_in_a_comment_does_not_do_it():
    for text in (SOLOMON, VRPLIB):
        assert verify(f"COMMENT : unrounded\n{text}").score == pytest.approx(12 + 2 * 10**0.5)
    assert verify(f"COMMENT : Optimal value: 18.2\n{VRPLIB}").score == COST


@pytest.mark.parametrize("problem", ["vrptw", "cvrp", "cvrp_balanced"])
@pytest.mark.parametrize(
    ("instance", "solution", "reason"),
    [
        (SOLOMON, "Route #1: 3\nRoute #2: 2 1", "route 2 reaches customer 1 at 28; its window closes at 15"),
        (SOLOMON.replace("100", "28.9"), ROUTES, "route 1 reaches the depot at 29; its window closes at 28.9"),
        (SOLOMON.replace("100", "29"), ROUTES, None),
        (SOLOMON.replace("  0     100", " 13     100"), ROUTES, "reaches customer 1 at 16"),
        (SOLOMON, "Route #1: 1\nRoute #2: 2\nRoute #3: 3", "there are 3 routes, and the fleet has 2 vehicles"),
        (SOLOMON, "Route #1: 1 2\nRoute #2:\nRoute #3: 3", None),
        (with_line(VRPLIB, "DISTANCE : 17.9"), ROUTES, "length 18 with its service times; the limit is 17.9"),
        (with_line(VRPLIB, "VEHICLES_MAX_DISTANCE : 12"), ROUTES, None),
        (with_line(INSTANCE, "DISTANCE : 13"), ROUTES, "route 2 has length 14; the limit is 13"),
    ],
    ids=range(9),
)
def test_each_limit_may_be_met_and_not_passed(problem, instance, solution, reason):
    found = verify(instance, solution, problem)
    assert found.feasible if reason is None else reason in found.reason


@pytest.mark.parametrize(
    ("instance", "message"),
    [
        (SOLOMON.replace("10      15", "16      15"), "line 11: the window is 16 to 15"),
        (SOLOMON.replace("4      5 ", "4     11 "), "line 12: the demand is 11, and must be from 0 to 10"),
        (SOLOMON.replace("30      4", "30"), "line 12: .* is not 'number x y demand ready due service'"),
        (SOLOMON.replace("30", "8:30"), "line 12: '8:30' is not a number"),
        (SOLOMON.replace("    3      1", "    2      1"), "line 13: this is customer 2, where 3 should be"),
        (SOLOMON.replace("XCOORD.  YCOORD.  DEMAND", "DEMAND XCOORD. YCOORD."), "line 8: .* in that order"),
        (SOLOMON.replace("  2         10", "10"), "two numbers: NUMBER, and then CAPACITY"),
        (SOLOMON.replace("  2         10", "1 5"), "line 5: VEHICLES is 1, but the demands fill at least 2"),
        (SOLOMON.replace("100      0", "100      5"), "gives the depot a service time"),
        (SOLOMON + "4 0 0 0 0 0 0\n" * 30_000, "there may be 5,000 nodes"),
        (VRPLIB.replace("2 10 15", "2 16 15"), "node 2 has the window 16 to 15"),
        (VRPLIB.replace("\nEOF\n", ""), "may have been cut short"),
        (VRPLIB.replace("VEHICLES : 2", "VEHICLES : 1.5"), "a whole number of at least 1"),
        (with_line(VRPLIB, "SERVICE_TIME : 1"), "both give the service times"),
        (with_line(VRPLIB, "DISTANCE : 0"), "must be above 0"),
        ("name,lat,lon,demand,from,to\nDepot,52.1,4.3,0,08:00,17:00\nShop,52.2,4.4,3,09:00,10:00\n", "spreadsheet"),
        ("CUST NO.;X;Y;DEMAND;READY TIME;DUE DATE\n0;1,5;2;0;0;9\n1;3;4;1;0;9\n", "spreadsheet"),
        ("x y demand\n0 0 0\n1 2 3\n", "spreadsheet"),
    ],
    ids=range(18),
)
def test_a_bad_file_is_refused_with_its_cause(instance, message):
    with pytest.raises(InputError, match=f"a.txt: .*{message}"):
        verify(instance)


def test_the_file_that_a_spreadsheet_is_told_to_become_can_be_read():
    Path("stops.xlsx").write_bytes(b"PK\x03\x04\0\0")
    with pytest.raises(InputError, match="needs a depot and the vehicles' capacity") as refusal:
        nightlab.solve("cvrp", "stops.xlsx")
    assert verify(str(refusal.value).split("\n\n")[1] + "\n", "Route #1: 1").score == pytest.approx(2 * 349**0.5)


@pytest.mark.parametrize("seed", range(4))
def test_the_start_program_yields_only_feasible_plans_once_it_has_one(seed):
    """With one-way distances that break the triangle inequality, and limits that a planted plan just meets."""
    rng, count = np.random.default_rng(seed), 13
    matrix, windows = rng.uniform(1, 20, (count, count)).round(1), np.tile([0.0, 999], (count, 1))
    lengths = []
    for route in np.arange(1, count).reshape(3, 4):
        legs = [matrix[edge] for edge in itertools.pairwise([0, *route, 0])]
        arrivals = np.cumsum(legs[:-1]) + 2 * np.arange(4)
        windows[route] = np.column_stack([np.maximum(arrivals - 20, 0), arrivals + 20]).round(1)
        lengths.append(sum(legs) + 8)
    rows = "\n".join(" ".join(map(str, row)) for row in matrix)
    Path("a.vrp").write_text(
        f"DIMENSION: {count}\nCAPACITY: 5\nVEHICLES: 3\nDISTANCE: {max(lengths):.1f}\nSERVICE_TIME: 2\n"
        f"EDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\nEDGE_WEIGHT_SECTION\n{rows}\nDEMAND_SECTION\n"
        + "".join(f"{node + 1} {min(node, 1)}\n" for node in range(count))
        + "TIME_WINDOW_SECTION\n"
        + "".join(f"{node + 1} {opens} {closes}\n" for node, (opens, closes) in enumerate(windows))
    )
    problem, module = Problem("vrptw"), {}
    exec(problem.start.files["solver.py"], module)
    module["time"] = type("Steps", (), {"perf_counter": itertools.count().__next__})  # a second a step
    instance = problem.verifier.load(Path("a.vrp"))
    found = [problem.assess(instance, routes) for routes in module["solve"](decode(instance.public), seed, 300)]
    scores = [one.score for one in itertools.dropwhile(lambda one: one.score is None, found)]
    assert scores and None not in scores
    assert scores == sorted(scores, reverse=True)


def test_cvrp_turns_to_vrptw_where_its_own_program_breaks_a_limit_and_solve_describes_the_routes():
    Path("a.txt").write_text(SOLOMON.replace("0      50", "0       4").replace("  2         10", "2 9"))
    solved = nightlab.solve("cvrp", "a.txt", program="start", time_limit=0.5, out="a.sol")
    assert (solved.program, solved.score) == ("the start program of vrptw", 16.3)
    assert "load 6 of 9, length 10.3, leaves at 0, back at 29\n  3 at 3.1, 2 at 20" in solved.description
    assert nightlab.verify("vrptw", "a.txt", "a.sol").score == 16.3


def test_a_limit_that_does_not_bind_is_left_to_cvrp():
    Path("a.vrp").write_text(with_line(INSTANCE, "VEHICLES : 2"))
    solved = nightlab.solve("cvrp", "a.vrp", program="start", time_limit=1)
    assert (solved.program, solved.score) == ("the start program", 26)


def test_where_no_plan_is_feasible_nothing_is_written_and_the_limit_is_named():
    Path("a.txt").write_text(SOLOMON.replace("10      15", " 1       2"))
    solved = nightlab.solve("vrptw", "a.txt", program="start", time_limit=0.3, out="a.sol")
    assert (solved.feasible, solved.score, solved.description, Path("a.sol").exists()) == (False, None, "", False)
    assert "reaches customer 1 at 3; its window closes at 2" in solved.reason


def test_a_reference_is_not_given_to_the_same_stops_under_other_limits():
    problem = Problem("vrptw")
    path = next(instance.path for instance in problem.splits["dev"] if instance.name == "R108")
    assert problem.verifier.reference(path).value == 932.1
    Path("a.txt").write_text(path.read_text().replace("  25  ", "  9  ", 1))
    assert problem.verifier.reference(Path("a.txt")) is None


@pytest.mark.shared
def test_every_published_solution_has_its_stated_cost(shared):
    solutions = sorted((shared / "data" / "vrptw").glob("*/*.sol"))
    assert len(solutions) == 104
    for solution in solutions:
        instance = solution.with_suffix(".txt" if solution.parent.name == "solomon" else ".vrp")
        result = nightlab.verify("vrptw", instance, solution)
        assert result.score == result.reference == float(re.search(r"Cost (\S+)", solution.read_text())[1]), solution
