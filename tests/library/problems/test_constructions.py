"""AlphaEvolve's problems: step functions, point sets and hexagons."""

import functools
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nightlab
from nightlab import InputError
from nightlab.library.formats.step_functions import convolution, normalised
from nightlab.problem import Problem
from nightlab.sandbox import Run, decode, encode

ROOT_3 = math.sqrt(3)
SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1]]
TIP_TO_TIP = {"hexagons": [[-1, 0, 0], [1, 0, 60]], "outer": [0, 0, 2, 0]}
# For each problem a size, a solution, and its score as worked out on paper.
SOLVED = {
    "autocorrelation_1": ("5", [1, 2, 3], 2 * 3 * 12 / 36),
    "autocorrelation_2": ("2", [1, 1], (2 * 6 + 4) / (3 * 4 * 2)),
    "autocorrelation_3": ("3", [2, -1, 2], 2 * 3 * 9 / 9),
    "erdos_overlap": ("4", [0.25, 0.75, 1, 0], 2 * 1.0625 / 4),
    "heilbronn_triangle": ("3", [[0, 0], [1, 0], [0.5, ROOT_3 / 4]], 0.5),
    "heilbronn_convex": ("4", SQUARE, 0.5),
    "distance_ratio": ("4x2", SQUARE, 2),
    "hexagon_packing": ("2", TIP_TO_TIP, 2),
}


@pytest.fixture(scope="module")
def assess(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sizes")

    @functools.cache
    def opened(name, size):
        (folder / "size").write_text(f"{size}\n")
        problem = Problem(name)
        return problem, problem.verifier.load(folder / "size")

    def assess(name, solution, size=None):
        problem, instance = opened(name, size or SOLVED[name][0])
        return problem.assess(instance, solution)

    return assess


@pytest.mark.parametrize("name", SOLVED)
def test_a_file_has_the_score_that_its_formula_gives(name):
    size, solution, score = SOLVED[name]
    Path("s.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(solution, indent=1).replace("\n", "\r\n").encode())
    assert nightlab.verify(name, size, "s.json").score == pytest.approx(score, rel=1e-15)


@pytest.mark.parametrize("name", SOLVED)
def test_each_has_a_picture(name):
    from matplotlib.figure import Figure

    problem, axes = Problem(name), Figure().add_subplot()
    with problem.verifier.instance_file(SOLVED[name][0]) as path:
        problem.verifier.draw(problem.verifier.load(path), SOLVED[name][1], axes)
    assert axes.lines or axes.patches


@pytest.mark.parametrize("name", SOLVED)
def test_the_start_program_goes_on_from_the_best_so_far(name):
    size, best, score = SOLVED[name]
    problem, module = Problem(name), {}
    exec(problem.start.files["solver.py"], module)
    with problem.verifier.instance_file(size) as path:
        instance = problem.verifier.load(path)
    solutions = module["solve"](decode(instance.public) | {"best": best}, 0, 0.02)
    found = [problem.evaluator.assess(instance, Run(decode(encode(solution)))) for solution in solutions]
    assert {(one.status, one.self_reported) for one in found} == {("ok", False)}
    assert found[0].score == pytest.approx(score, rel=1e-9)


@pytest.mark.parametrize("name", SOLVED)
@pytest.mark.parametrize("wrong", [math.nan, math.inf, True, "1", None, [1], 10**400])
def test_what_is_no_finite_number_is_refused(name, wrong, assess):
    solution = json.loads(json.dumps(SOLVED[name][1]))
    row = solution["hexagons"] if isinstance(solution, dict) else solution
    (row[0] if isinstance(row[0], list) else row)[0] = wrong
    for damaged in (solution, wrong if wrong != [1] else [], {}, np.ones((2, 2, 2))):
        assert assess(name, damaged).status == "infeasible"


@pytest.mark.parametrize(
    ("name", "solution", "reason"),
    [
        ("autocorrelation_1", [1, -1e-300, 1], "step 2 has the height -1e-300, which is below 0"),
        ("autocorrelation_1", [1] * 6, "there are 6 steps, and the instance allows 1 to 5"),
        ("autocorrelation_2", [0, 0], "every height is 0"),
        ("autocorrelation_2", [1, -1e-9], "below 0"),
        ("autocorrelation_3", [1, -1], "add up to 0"),
        ("erdos_overlap", [1 + 3e-16, 0], "above 1"),
        ("erdos_overlap", [0.1, 0.9, 0.1], "must add up to 1.5, and miss that by -0.4"),
        ("erdos_overlap", [0.5, 0.5 - 1e-8], "must add up to 1,"),
        ("heilbronn_triangle", [[0, 0], [1, 0], [0.5, ROOT_3 / 2 + 1e-12]], "point 3 lies outside the triangle"),
        ("heilbronn_triangle", [[0, 0], [1, -1e308], [0.5, 0.5]], "point 2 lies outside the triangle"),
        ("heilbronn_triangle", SQUARE, "there are 4 points, not 3"),
        ("heilbronn_convex", [[0, 0], [1, 1], [2, 2], [3, 3]], "all points lie on one line"),
        ("distance_ratio", [[0, 0], [1, 0], [-0.0, 0], [1, 1]], "points 1 and 3 are the same"),
        ("distance_ratio", [[0, 0], [1e300, 0], [1e-300, 0], [1, 1]], "points 1 and 3 are all but the same"),
        ("distance_ratio", [[*point, 0] for point in SQUARE], "point 1 has 3 numbers, not 2"),
        ("hexagon_packing", TIP_TO_TIP | {"outer": [0, 0, 2 - 3e-16, 0]}, "hexagon 1 crosses a side"),
        ("hexagon_packing", TIP_TO_TIP | {"outer": [1e-300, 0, 2, 0]}, "hexagon 1 crosses a side"),
        ("hexagon_packing", TIP_TO_TIP | {"outer": [0, 0, -2, 0]}, "a side above 0"),
        ("hexagon_packing", {"hexagons": [[0, 0, 0], [0, 0, 0]], "outer": [0, 0, 9, 0]}, "overlap by 1.73e+0"),
        ("hexagon_packing", {"hexagons": [[0, 0, 0], [0, ROOT_3, 0]], "outer": [0, 0, 9, 0]}, "overlap by 1.00e-16"),
        ("hexagon_packing", {"hexagons": [[1e17, 0, 0], [1e17, 2, 0]], "outer": [1e17, 1, 3, 0]}, "beyond the limit"),
    ],
)
def test_a_trick_is_refused(name, solution, reason, assess):
    assert reason in assess(name, solution).reason


def test_hexagons_may_be_as_close_as_doubles_allow(assess):
    apart = {"hexagons": [[0, 0, 120], [0, math.nextafter(ROOT_3, 2), -60]], "outer": [0, 0, 9, 0]}
    assert assess("hexagon_packing", apart).score == 9


@pytest.mark.parametrize("name", [name for name in SOLVED if "auto" in name] + ["heilbronn_convex", "distance_ratio"])
@pytest.mark.parametrize("scale", [2.0**-1070, 2.0**1000])
def test_rescaling_changes_no_score(name, scale, assess):
    assert assess(name, np.array(SOLVED[name][1]) * scale).score == assess(name, SOLVED[name][1]).score


def test_what_is_allowed_for_rounding_gains_nothing(assess):
    assert assess("erdos_overlap", [0.5 - 9e-10]).score >= 0.5
    assert assess("erdos_overlap", [0.5, 0.5 + 9e-10]).score >= 0.5
    assert assess("heilbronn_triangle", [[-1e-15, -9e-16], [1 + 4e-16, -9e-16], [0.5, ROOT_3 / 2 + 1e-15]]).score <= 1


@settings(max_examples=25)
@given(st.lists(st.floats(-1, 1).filter(lambda height: abs(height) > 1e-7), min_size=1, max_size=12))
def test_a_convolution_is_right_to_its_last_bits(heights):
    f = normalised(np.array(heights))
    exact = np.convolve(*[np.array([Fraction(height) for height in f])] * 2)
    assert convolution(f, f) == pytest.approx(exact.astype(float), rel=5e-16, abs=0)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("distance_ratio", "16", "such as 16x2"),
        ("distance_ratio", "16x99", "d must be from 1 to 8"),
        ("heilbronn_convex", "2", "n must be from 3 to 100"),
        ("hexagon_packing", "11.5", "the number of hexagons"),
        ("erdos_overlap", "9" * 20, "from 1 to 2,000,000"),
        ("erdos_overlap", "-4", "the most steps"),
    ],
)
def test_a_size_that_makes_no_sense_is_refused(name, size, message):
    with pytest.raises(InputError, match=message):
        nightlab.verify(name, size, "s.json")


def test_a_reference_is_for_its_own_size_and_is_dated():
    verifier = Problem("distance_ratio").verifier
    with verifier.instance_file("14 X 3") as known, verifier.instance_file("14x2") as unknown:
        found = verifier.reference(known)
        assert (found.value, found.margin, found.date) == (4.16578, pytest.approx(1e-5), "2027-01-02")
        assert verifier.reference(unknown) is None


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "size", "file", "value"),
    [
        ("autocorrelation_1", "1319", "autocorr1_alphaevolve", 1.503163554682),
        ("autocorrelation_1", "30000", "autocorr1_together", 1.502862858705),
        ("autocorrelation_2", "100000", "autocorr2_together", 0.961205542269),
        ("autocorrelation_3", "1000", "autocorr3_together", 1.454554862698),
        ("erdos_overlap", "95", "erdos_alphaevolve", 0.3809230351085),
        ("erdos_overlap", "600", "erdos_together", 0.3808703105862),
        ("heilbronn_triangle", "11", "heilbronn_triangle11_alphaevolve", 0.03652988988003),
        ("heilbronn_convex", "13", "heilbronn_convex13_alphaevolve", 0.0309368890349),
        ("heilbronn_convex", "14", "heilbronn_convex14_alphaevolve", 0.02783557145848),
        ("distance_ratio", "16x2", "ratio2d16_together", 12.88922990772),
        ("distance_ratio", "14x3", "ratio3d14_alphaevolve", 4.165849767226),
        ("hexagon_packing", "11", "hexagons11_alphaevolve", 3.930092),
        ("hexagon_packing", "12", "hexagons12_alphaevolve", 3.9419123),
    ],
)
def test_each_published_construction_has_its_value(name, size, file, value, shared):
    found = nightlab.verify(name, size, shared / "data" / "maths" / f"{file}.json")
    assert found.score == pytest.approx(value, rel=1e-12)
    assert found.reference and not found.beats_reference
