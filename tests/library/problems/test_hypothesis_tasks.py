import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from nightlab.problem import open_problem
from nightlab.sandbox import decode


def parts_of(name):
    problem = open_problem(name)
    dev, test = (problem.verifier.load(problem.splits[split][0].path) for split in ("dev", "confirm"))
    assert dev.public[:] == test.public[:] and not problem.evaluator.exam(dev).causality
    return (
        problem,
        dev,
        [
            decode(dev.public, trusted=True),
            decode(dev.whole, trusted=True)["test"],
            decode(test.whole, trusted=True)["test"],
        ],
    )


@pytest.fixture(scope="module")
def graphs():
    return parts_of("graph_pairs")


def test_sums_are_split_by_unordered_pair_and_cover_every_prime():
    problem, dev, parts = parts_of("modular_addition")
    sets = [set(zip(*part["inputs"].values(), strict=True)) for part in parts]
    primes = {5, 7, 11, 13, 17, 19, 23, 29, 31}
    assert sum(map(len, sets)) == len(set().union(*sets)) == sum(p * p for p in primes)
    for rows, part in zip(sets, parts, strict=True):
        assert rows == {(b, a, p) for a, b, p in rows} and {p for _, _, p in rows} == primes
        assert part["labels"]["sum"].tolist() == [(a + b) % p for a, b, p in zip(*part["inputs"].values(), strict=True)]
    logits = np.eye(31)[parts[1]["labels"]["sum"]]
    logits[parts[1]["inputs"]["p"] == 5] *= -1
    found = problem.verifier.assess(dev, {"sum": logits})
    assert 0.98 < found.score < 1 and found.metrics["worst_prime_accuracy"] == 0


def colours(graph):
    """Colour refinement by hashed sums, written differently from the problem's."""
    own = np.ones(len(graph), np.uint64)
    for _ in range(3):
        own = (graph.astype(np.uint64) @ own + own * np.uint64(0x9E3779B97F4A7C15)) * np.uint64(0xBF58476D1CE4E5B9)
        own ^= own >> np.uint64(29)
    return sorted(own.tolist())


def test_pairs_are_separated_by_colour_refinement_exactly_if_they_are_labelled_different(graphs):
    part = graphs[2][1]
    same_degrees = 0
    for first, second, different in zip(*part["inputs"].values(), part["labels"]["different"], strict=True):
        nodes = first.any(0).sum()
        assert 10 <= nodes <= 50 and (first.sum(), nodes) == (second.sum(), second.any(0).sum())
        assert all(connected_components(one[:nodes, :nodes])[0] == 1 and not one.trace() for one in (first, second))
        assert (colours(first) != colours(second)) == different and (first != second).any()
        if not different:
            assert np.allclose(*(np.linalg.eigvalsh(one.astype(float)) for one in (first, second)))
        same_degrees += different and sorted(first.sum(0)) == sorted(second.sum(0))
    assert same_degrees >= 100


def test_no_pair_is_in_two_splits_and_guessing_scores_a_half(graphs):
    problem, dev, parts = graphs
    sets = [{graph.tobytes() for graph in part["inputs"]["first"]} for part in parts]
    assert len(set().union(*sets)) == sum(map(len, sets))
    assert problem.verifier.assess(dev, {"different": np.ones(400)}).score == 0.5


def test_the_tasks_are_not_taken_for_the_same_test_data():
    digests = {open_problem(name).splits["confirm"][0].digest for name in ("modular_addition", "graph_pairs")}
    assert len(digests) == 2
