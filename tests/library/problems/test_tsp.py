import math
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nightlab
from nightlab import InputError
from nightlab.problem import Problem
from nightlab.sandbox import decode

KITE = """\
NAME : kite
COMMENT : ends with EOF
TYPE : TSP (a remark)
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 2.5 0
3 2.5 4
4 0 6.5e0
EOF
"""
TOUR = "NAME : kite.tour\nTYPE : TOUR\nDIMENSION : 4\nTOUR_SECTION\n1\n2\n3\n4\n-1\nEOF\n"
MATRIX = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def verify(instance=KITE, tour=TOUR):
    Path("a.tsp").write_bytes(instance.encode())
    Path("a.tour").write_bytes(tour.encode())
    return nightlab.verify("tsp", "a.tsp", "a.tour")


def shown(instance):
    Path("a.tsp").write_text(instance)
    return decode(Problem("tsp").verifier.load(Path("a.tsp")).public)


def with_points(kind, points):
    rows = "".join(f"{node} {' '.join(map(str, point))}\n" for node, point in enumerate(points, 1))
    return f"EDGE_WEIGHT_TYPE: {kind}\nNODE_COORD_SECTION\n{rows}"


def with_weights(form, weights, count=4):
    head = f"DIMENSION: {count}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {form}\n"
    return f"{head}EDGE_WEIGHT_SECTION\n{weights}\n"


@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.lower,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n  "),
        lambda text: "Monday's round\n# by van\n" + text.removesuffix("EOF\n"),
        lambda text: text.replace("_SECTION", "_SECTION :").replace("1\n2\n3\n4\n-1", "3 4\n1 2 -1 -1"),
    ],
)
def test_files_as_people_save_them_give_the_same_length(saved):
    assert verify(saved(KITE), saved(TOUR)).score == 3 + 4 + 4 + 7


@pytest.mark.parametrize(
    ("kind", "start", "end", "distance"),
    [
        ("EUC_2D", (0, 0), (1.5, 2), 3),
        ("EUC_3D", (0, 0, 0), (2, 3, -6), 7),
        ("MAN_2D", (0, 0), (1.3, -2.3), 4),
        ("MAN_3D", (0, 0, 0), (1.4, -2.4, 3.4), 7),
        ("MAX_2D", (0, 0), (2, -4.5), 5),
        ("MAX_3D", (0, 0, 0), (2, 4, -8.4), 8),
        ("CEIL_2D", (0, 0), (3, 4.01), 6),
        ("CEIL_2D", (0, 0), (3, 4), 5),
        ("ATT", (0, 0), (10, 30), 10),
        ("ATT", (0, 0), (10, 31), 11),
        ("GEO", (0, 0), (0, 1), 112),  # a degree is 111.32 km; the fraction is cut off, and 1 is added
        ("GEO", (0.59, 7), (-0.59, 7), 219),  # 118 minutes
        ("GEO", (60, 10), (60, 11), 56),  # latitude comes first
    ],
)
def test_each_distance_type(kind, start, end, distance):
    assert verify(with_points(kind, [start, end]), "TOUR_SECTION\n1 2").score == 2 * distance


@pytest.mark.parametrize(
    ("form", "weights"),
    [
        ("FULL_MATRIX", "9999 1 2 3 1 9999 4 5 2 4 9999 6 3 5 6 9999"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
    ],
)
def test_each_matrix_format_wherever_its_lines_break(form, weights):
    for text in (weights, weights.replace(" ", "\n"), weights.replace("3 ", "3\n")):
        assert shown(with_weights(form, text))["matrix"].tolist() == MATRIX


def test_a_long_matrix_is_read_whole_and_a_fault_in_it_is_given_its_line():
    weights = np.random.default_rng(0).integers(1, 10**6, (200, 200)) * (1 - np.eye(200, dtype=int))
    text = with_weights("FULL_MATRIX", "\n".join(map(str, weights.ravel())), 200)
    assert (shown(text)["matrix"] == weights).all()
    with pytest.raises(InputError, match="line 40004: EDGE_WEIGHT_SECTION: '0x'"):
        shown(text.rstrip() + "x")


@pytest.mark.parametrize(
    ("instance", "tour", "message"),
    [
        (KITE.replace("\nEOF", "\nFIXED_EDGES_SECTION\n1 3\n-1"), TOUR, "fixed edges"),
        (KITE.replace("TYPE : TSP", "TYPE : SOP"), TOUR, "TYPE is SOP"),
        (KITE.replace("EUC_2D", "EUC_3D"), TOUR, "is not 'node x y z'"),
        (with_weights("UPPER_ROW", "1 2 3 4 5"), TOUR, "has 5 numbers, but UPPER_ROW of 4 nodes has 6"),
        (with_weights("UPPER_ROW", "1 2 3 4 -5 6"), TOUR, "negative distance from node 2 to node 4"),
        (with_weights("UPPER_ROW", "1 2 3\ninf 5 6"), TOUR, "line 6: .*'inf' is not a number"),
        (with_weights("UPPER_ROW", "1", 5001), TOUR, "2 to 5,000"),
        (with_weights("FUNCTION", "1"), TOUR, "EDGE_WEIGHT_FORMAT is FUNCTION"),
        (KITE, "1 2 3 4", "TOUR_SECTION is missing"),
        (KITE, "TOUR_SECTION\n1 2 3.5 4", "3.5, which is not a node number"),
        (KITE, "TOUR_SECTION\n1 2 3 4 -1 4 3 2 1 -1", "one tour in a file"),
    ],
    ids=lambda value: value[-12:],
)
def test_what_cannot_be_honoured_is_refused_by_name(instance, tour, message):
    with pytest.raises(InputError, match=message):
        verify(instance, tour)


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [("1 2 3", "node 4 (index 3) is visited 0 times"), ("1 2 3 4 1", "visited 2 times"), ("0 1 2 3", "has node 0")],
)
def test_an_infeasible_tour_has_a_reason_and_no_score(nodes, reason):
    result = verify(tour=f"TOUR_SECTION\n{nodes}\n-1")
    assert (result.feasible, result.score) == (False, None)
    assert reason in result.reason


def test_edges_that_rounding_swallows_are_pointed_out():
    assert "the length is 0.4 " in verify(with_points("EUC_2D", [(0, 0), (0, 0.1), (0.1, 0.1), (0.1, 0)])).notes
    assert "the length is 5.66 " in verify(with_points("EUC_2D", [(0, 1), (1, 2), (2, 1), (1, 0)])).notes
    assert verify(with_points("EUC_2D", [(0, 0), (0, 1), (1, 1), (1, 0)])).notes == ""


@pytest.fixture(scope="module")
def smallest():
    problem = Problem("tsp")
    return problem, problem.verifier.load(problem.folder / "instances/dev/dev-even-300.tsp")


@given(data=st.data())
def test_every_damaged_tour_is_infeasible(smallest, data):
    problem, instance = smallest
    tour = np.random.default_rng(data.draw(st.integers(0, 99))).permutation(300).tolist()
    assert problem.assess(instance, tour).score == problem.assess(instance, np.array(tour[::-1])).score > 0
    at = data.draw(st.integers(0, 299))
    own = tour[at]
    strangers = [own - 300, 300, 10**30, float(own), math.nan, str(own), None, own == 1, [own], {}, tour[at - 1]]
    patch = data.draw(st.sampled_from([[], [own, own], *([stranger] for stranger in strangers)]))
    wholes = [[], {}, None, "tour", [tour], np.array(tour, float), np.array([tour]), np.array(3)]
    for damaged in (tour[:at] + patch + tour[at + 1 :], wholes[at % len(wholes)]):
        assert problem.assess(instance, damaged).status == "infeasible"


@pytest.mark.parametrize(("count", "one_way"), [(2, True), (3, True), (8, True), (8, False)])
def test_solve_finds_the_optimum_of_a_small_matrix_and_writes_a_tour_that_verifies(count, one_way):
    weights = np.random.default_rng(count).integers(1, 400, (count, count)) / 4
    weights = weights if one_way else weights + weights.T
    Path("a.tsp").write_text(with_weights("FULL_MATRIX", " ".join(map(str, weights.ravel())), count))
    least = min(sum(weights[edge] for edge in pairwise([0, *rest, 0])) for rest in permutations(range(1, count)))
    assert nightlab.solve("tsp", "a.tsp", out="a.tour", time_limit=0.3).score == least
    assert nightlab.verify("tsp", "a.tsp", "a.tour").score == least


def test_a_copy_of_the_folder_solves_and_draws_places_that_coincide():
    nightlab.new("mine", "tsp")
    Path("a.tsp").write_text(with_points("EUC_2D", [(0, 0), (30, 40)] * 15))
    assert nightlab.solve("./mine", "a.tsp", time_limit=0.25, picture="a.png").score == 100
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_every_shipped_instance_has_a_bound_that_is_labelled_as_one():
    problem = Problem("tsp")
    assert [len(instances) for instances in problem.splits.values()] == [10, 10, 5]
    for instance in (instance for split in problem.splits.values() for instance in split):
        found = problem.verifier.reference(instance.path)
        assert found.source.startswith("a lower bound") and found.date


def test_a_short_study_finishes_above_the_bound(short_study):
    problem = Problem("tsp")
    bound = problem.verifier.reference(problem.folder / "instances/dev/dev-even-300.tsp").value
    summary = short_study("tsp", "dev-even-300")
    assert summary.status == "finished"
    assert bound <= summary.start.score < 2 * bound
