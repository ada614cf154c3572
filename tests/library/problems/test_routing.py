import math
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import vrplib
from hypothesis import given
from hypothesis import strategies as st

import nightlab
from nightlab import InputError
from nightlab.problem import Problem
from nightlab.sandbox import decode

INSTANCE = """\
NAME : square
COMMENT : after Geoffrey
TYPE : CVRP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 0
2 2.5 0
3 2.5 4
4 0 6.5
DEMAND_SECTION
1 0
2 4
3 6
4 7
DEPOT_SECTION
1
-1
EOF
"""
SOLUTION = "Route #1: 1 2\nRoute #2: 3\nCost 1\n"
COST = (3 + 4 + 5) + (7 + 7)  # halves round up, and the Cost line is not believed

# The depot is node 3. Its one cheap way round is 3 -> 4 -> 1 -> 2 -> 3, which fills the vehicle exactly.
ONE_WAY = """\
TYPE : ACVRP
DIMENSION : 4
CAPACITY : 0.6
EDGE_WEIGHT_TYPE : EXPLICIT
EDGE_WEIGHT_FORMAT : FULL_MATRIX
EDGE_WEIGHT_SECTION
9999 0.1 7 8 6 9999
0.2 7 5 6 9999 0.3 0.4
8 9 9999
DEMAND_SECTION
1 0.1
2 0.2
3 0
4 0.3
DEPOT_SECTION
3 -1
"""


def verify(instance=INSTANCE, solution=SOLUTION, problem="cvrp", **options):
    Path("a.vrp").write_bytes(instance.encode())
    Path("a.sol").write_bytes(solution.encode())
    return nightlab.verify(problem, "a.vrp", "a.sol", **options)


def shown(instance):
    Path("a.vrp").write_text(instance)
    return decode(Problem("cvrp").verifier.load(Path("a.vrp")).public)


@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.lower,
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n"),
        lambda text: text.replace(" : ", ":").replace(": ", ":"),
        lambda text: "Monday's deliveries\n" + text.replace("EOF\n", ""),
        lambda text: text.replace("2 2.5 0\n3 2.5 4\n", "3 2.5 4\n2 2.5 0\n").replace("3 6\n4 7", "4 7\n3 6"),
    ],
)
def test_files_as_people_save_them_give_the_same_cost(saved):
    assert verify(saved(INSTANCE), saved(SOLUTION)).score == COST


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("EUC_2D", "XRAY1", "line 5: EDGE_WEIGHT_TYPE is XRAY1"),
        ("TYPE : CVRP", "TYPE : OVRP", "TYPE is OVRP"),
        ("CAPACITY : 10", "CAPACITY : 10\nMY_RULE : 2", "line 7: this problem does not model MY_RULE"),
        ("CAPACITY : 10", "CAPACITY : 10\nDISTANCE 9", "line 7: 'DISTANCE 9' is not 'KEY : VALUE'"),
        ("CAPACITY : 10", "CAPACITY : 10\nCAPACITY : 20", "CAPACITY is given twice"),
        ("NAME", "DISTANCE 9\nNAME", "a distance limit"),
        ("EOF", "EOF\nDISTANCE : 9", "DISTANCE comes after EOF"),
        ("DEPOT_SECTION", "EDGE_WEIGHT_SECTION\n1 2 3 4 5 6\nDEPOT_SECTION", "write EXPLICIT"),
        ("DIMENSION : 4", "DIMENSION : 4000000", "2 to 200,000"),
        ("1\n-1", "5\n-1", "one node from 1 to 4"),
        ("1\n-1", "2\n-1", "the depot, node 2, has demand 4"),
        ("CAPACITY : 10", "CAPACITY : 10\nVEHICLES_MAX_DURATION : 9", r"does not model VEH.* \(a duration limit"),
        ("CAPACITY : 10\n", "", "CAPACITY is missing"),
        ("CAPACITY : 10", "CAPACITY : 6", "node 4 has demand 7"),
        ("1\n-1", "1\n2\n-1", "does not model several depots"),
        ("4 0 6.5\n", "", "NODE_COORD_SECTION has 3 rows, but DIMENSION is 4"),
        ("4 0 6.5", "3 0 6.5", "each node from 1 to 4 once"),
        ("6.5", "6,5", "line 11: NODE_COORD_SECTION: '6,5' is not a number"),
        ("6.5", "nan", "'nan' is not a number"),
        ("6.5", "6.5 1", "line 11: .* is not 'node x y'"),
        (INSTANCE, "", "is this a TSPLIB or VRPLIB file"),
    ],
    ids=lambda value: value[:16],
)
def test_an_instance_that_cannot_be_honoured_is_refused_by_name(old, new, message):
    with pytest.raises(InputError, match=f"a.vrp: .*{message}"):
        verify(INSTANCE.replace(old, new))


@pytest.mark.parametrize(
    ("solution", "reason"),
    [
        ("Route #1: 1 2", "customer 3 is served 0 times"),
        ("Route #1: 1 2\nRoute #2: 3 1", "customer 1 is served 2 times"),
        ("Route #1: 1\nRoute #2: 2 3", "carries 13; the capacity is 10"),
        ("Route #1: 1 2 0 3", "has 0"),
        ("Route #1: 1 2\nRoute #2: -1", "has -1"),
    ],
)
def test_an_infeasible_solution_has_a_reason_and_no_score(solution, reason):
    result = verify(solution=solution)
    assert (result.feasible, result.score) == (False, None)
    assert reason in result.reason


def test_a_vehicle_for_every_customer_is_no_limit():
    assert verify(INSTANCE.replace("CAPACITY", "VEHICLES : 3\nCAPACITY")).score == COST


def test_other_distance_types_are_honoured_and_come_with_a_matrix():
    manhattan = INSTANCE.replace("EUC_2D", "MAN_2D")
    assert verify(manhattan).score == (3 + 4 + 7) + (7 + 7)
    assert shown(manhattan)["matrix"][0].tolist() == [0, 3, 7, 7]
    assert shown(INSTANCE).keys() == {"coords", "demands", "capacity"}


def test_a_sol_file_calls_node_k_by_k_minus_1_wherever_the_depot_is():
    assert verify(ONE_WAY, "Route #1: 3 0 1").score == 1.0
    assert verify(ONE_WAY, "Route #1: 1 0 3").score == 6 + 6 + 8 + 9
    assert "customer 0 is served 0 times" in verify(ONE_WAY, "Route #1: 3 1").reason
    assert "has 2; customers are integers from 0 to 3 without the depot" in verify(ONE_WAY, "Route #1: 3 0 2 1").reason


def test_a_sol_file_from_a_tool_that_moved_the_depot_to_the_front_is_understood():
    assert verify(ONE_WAY, "Route #1: 3 1 2").score == 1.0


def test_the_solver_sees_the_depot_first_and_loads_that_add_up_exactly():
    instance = shown(ONE_WAY)
    assert (instance["demands"].tolist(), instance["capacity"]) == ([0, 1, 2, 3], 6)
    assert instance["matrix"][0].tolist() == [0, 5, 6, 0.3]
    thirds = shown(ONE_WAY.replace("1 0.1\n", f"1 {0.1 + 1e-12 / 3}\n"))
    assert thirds["capacity"] < thirds["demands"].sum() < 1.000001 * thirds["capacity"]


@pytest.mark.parametrize("problem", ["cvrp", "cvrp_balanced"])
def test_the_start_solver_follows_one_way_distances(problem):
    Path("a.vrp").write_text(ONE_WAY)
    assert nightlab.solve(problem, "a.vrp", program="start", out="a.sol", picture="a.png", time_limit=0.3).score == 1.0
    assert Path("a.sol").read_text() == "Route #1: 3 0 1\nCost 1.0\n"
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_a_solver_that_knows_only_coords_gets_a_true_map_of_a_matrix_and_vrplib_agrees_on_the_cost():
    rng = np.random.default_rng(0)
    points, demands = rng.random((90, 2)), np.where(np.arange(90) == 40, 0, 1)
    weights = np.linalg.norm(points[:, None] - points, axis=2).round(4)
    head = {"DIMENSION": 90, "CAPACITY": 9, "EDGE_WEIGHT_TYPE": "EXPLICIT", "EDGE_WEIGHT_FORMAT": "FULL_MATRIX"}
    sections = {"EDGE_WEIGHT_SECTION": weights, "DEMAND_SECTION": demands, "DEPOT_SECTION": [41]}
    vrplib.write_instance("b.vrp", head | sections)
    instance = shown(Path("b.vrp").read_text())
    mapped = np.linalg.norm(instance["coords"][:, None] - instance["coords"], axis=2).round()
    assert mapped / mapped.max() == pytest.approx(instance["matrix"] / weights.max(), abs=0.002)

    nightlab.new("mine", "cvrp")
    solver = Path("mine/solver.py")
    assert 'instance.get("matrix")' in solver.read_text()
    solver.write_text(solver.read_text().replace('instance.get("matrix")', "None"))
    solved = nightlab.solve("./mine", "b.vrp", out="b.sol", time_limit=0.4)
    edges = (edge for route in vrplib.read_solution("b.sol")["routes"] for edge in pairwise([40, *route, 40]))
    assert solved.score == pytest.approx(math.fsum(weights[edge] for edge in edges))


def test_a_reference_goes_by_content_and_not_by_name():
    verifier, text = Problem("cvrp").verifier, Problem("cvrp").splits["dev"][0].path.read_text()
    Path("mine.vrp").write_text(text.replace("\t", "  "))
    found = verifier.reference(Path("mine.vrp"))
    assert (found.value, found.source, found.date) == (27591, "CVRPLIB", "2023-07-09")
    Path("X-n101-k25.vrp").write_text(text.replace("\t206", "\t207", 1))
    assert verifier.reference(Path("X-n101-k25.vrp")) is None


def test_the_balanced_problem_also_measures_the_longest_route():
    result = verify(problem="cvrp_balanced")
    assert (result.score, result.metrics) == (COST, {"longest_route": 14})


def test_slack_trades_distance_for_a_shorter_longest_route():
    nightlab.new("mine", "cvrp_balanced")
    solver, results = Path("mine/solver.py"), []
    for slack in (0.0, 1.5):
        solver.write_text(re.sub(r"(?m)^SLACK = \S+", f"SLACK = {slack}", solver.read_text()))
        results.append(nightlab.solve("./mine", "mine/instances/dev/X-n162-k11.vrp", time_limit=0.5))
    tight, loose = results
    assert tight.metrics["longest_route"] < loose.metrics["longest_route"]
    assert tight.score > loose.score


@pytest.mark.parametrize(("problem", "objectives"), [("cvrp", []), ("cvrp_balanced", ["longest_route"])])
def test_a_short_study_finishes(short_study, problem, objectives):
    summary = short_study(problem, "X-n101-k25")
    assert (summary.status, list(summary.objectives)) == ("finished", ["score", *objectives])
    assert summary.start.score >= 27591
    assert bool(summary.front) == bool(objectives)


@pytest.fixture(scope="module", params=["cvrp", "cvrp_balanced", "cvrp_small"])
def routing(request):
    problem = Problem(request.param)
    return problem, problem.verifier.load(problem.splits["dev"][0].path), 50 if request.param == "cvrp_small" else 100


@given(data=st.data())
def test_every_damaged_solution_is_infeasible(routing, data):
    problem, instance, customers = routing
    routes = [[customer] for customer in range(1, customers + 1)]
    assert problem.assess(instance, routes).status == "ok"
    own = data.draw(st.integers(1, customers))
    strangers = [0, -1, customers + 1, float(own), math.nan, str(own), None, True, [own], {}, own % customers + 1]
    routes[own - 1] = data.draw(st.sampled_from([[], [own, own], own, *([stop] for stop in strangers)]))
    damaged = data.draw(st.sampled_from([routes, routes, routes, [], {}, "routes", [list(range(1, customers + 1))]]))
    assert problem.assess(instance, damaged).status == "infeasible"


def test_nearest_neighbour_has_the_published_mean():
    summary = nightlab.run("cvrp_small", candidates=0)
    assert summary.start.score == pytest.approx(1722.8537, abs=5e-5)


@pytest.mark.parametrize(("name", "sizes"), [("cvrp", [10, 10, 5]), ("cvrp_balanced", [5, 6, 2])])
def test_every_shipped_instance_loads_and_has_a_best_known_value(name, sizes):
    problem = Problem(name)
    assert [len(instances) for instances in problem.splits.values()] == sizes
    for instance in (instance for split in problem.splits.values() for instance in split):
        problem.verifier.load(instance.path)
        assert problem.verifier.reference(instance.path).value > 0


def test_what_solve_writes_verifies_to_the_same_score():
    verify()
    for instance in ("a.vrp", Problem("cvrp").splits["dev"][0].path):
        solved = nightlab.solve("cvrp", instance, program="start", out="out/a.sol", time_limit=0.4)
        assert solved.score == nightlab.verify("cvrp", instance, "out/a.sol").score
        assert Path("out/a.sol").read_text().endswith(f"Cost {solved.score}\n")
    assert solved.reference <= solved.score < 1.1 * solved.reference


@pytest.mark.shared
def test_every_published_solution_has_its_stated_cost(shared):
    solutions = sorted((shared / "data" / "cvrp").glob("*.sol"))
    assert len(solutions) == 72
    for solution in solutions:
        result = nightlab.verify("cvrp", solution.with_suffix(".vrp"), solution)
        assert result.score == float(re.search(r"Cost (\S+)", solution.read_text())[1]), solution.name
        assert result.reference == (result.score if solution.name.startswith("X-") else None)
