import itertools
from pathlib import Path

import numpy as np
import pytest

import nightlab
from nightlab.execute import Trial, TrialRunner
from nightlab.problem import open_problem
from nightlab.sandbox import decode

LIFE = [int(n == 3) for n in range(9)] + [int(n in (2, 3)) for n in range(9)]


@pytest.fixture(scope="module")
def problem():
    return open_problem("ca_life")


@pytest.fixture(scope="module")
def loaded(problem):
    return {split: problem.verifier.load(found.path) for split, (found,) in problem.splits.items()}


def slow_step(rule, grid):
    def cell(r, c):
        around = sum(
            int(grid[(r + a) % 16][(c + b) % 16]) for a, b in itertools.product((-1, 0, 1), repeat=2) if a or b
        )
        return rule[9 * int(grid[r][c]) + around]

    return [[cell(r, c) for c in range(16)] for r in range(16)]


def rules_in(part):
    return {tuple(rule) for rule in (*part["inputs"]["rule"].tolist(), *part["labels"]["inferred"].tolist())}


def perfect(loaded):
    instance = decode(loaded["dev"].whole, trusted=True)
    return instance, {name: 2.0 * labels - 1 for name, labels in instance["test"]["labels"].items()}


def test_no_label_is_taken_for_a_later_part_of_an_input(problem, loaded):
    assert not problem.evaluator.exam(loaded["dev"]).causality


def test_labels_follow_the_rule(loaded):
    for part in (decode(loaded["dev"].public, trusted=True), decode(loaded["dev"].whole, trusted=True)["test"]):
        inputs, labels = part["inputs"], part["labels"]
        for row in (0, 20, 300, -1):
            assert slow_step(inputs["rule"][row], inputs["grid"][row]) == labels["next"][row].tolist()
            assert slow_step(labels["inferred"][row], inputs["before"][row]) == inputs["after"][row].tolist()


def test_no_tested_rule_is_trained_on_and_the_splits_share_only_life(loaded):
    trained = set().union(*(rules_in(decode(some.public, trusted=True)) for some in loaded.values()))
    tested = [rules_in(decode(some.whole, trusted=True)["test"]) for some in loaded.values()]
    assert not trained & set().union(*tested)
    assert all(a & b == {tuple(LIFE)} for a, b in itertools.combinations(tested, 2))


def test_no_example_holds_its_own_answer_and_the_table_is_whole(loaded):
    instance = decode(loaded["dev"].whole, trusted=True)
    inputs, life = instance["test"]["inputs"], instance["life"][0]
    assert (inputs["rule"] != instance["test"]["labels"]["inferred"]).any(1).all()
    grids = inputs["grid"][life]
    windows = np.stack([np.roll(grids, shift, (1, 2)) for shift in itertools.product((-1, 0, 1), repeat=2)], -1)
    assert len(np.unique(windows[instance["centres"][life]], axis=0)) == instance["centres"][life].sum() == 512


def test_only_determined_bits_count(problem, loaded):
    instance, outputs = perfect(loaded)
    outputs["inferred"][~instance["known"]] *= -1
    found = problem.verifier.assess(loaded["dev"], outputs)
    assert (~instance["known"]).any() and found.score == 0 and found.metrics["life_solved"] == 1
    assert problem.verifier.assess(loaded["dev"], {name: -values for name, values in outputs.items()}).score == 1


@pytest.mark.parametrize("task", ["forward", "table", "inverse"])
def test_one_mistake_in_any_task_leaves_life_unsolved(problem, loaded, task):
    instance, outputs = perfect(loaded)
    (forward, inverse), centres = instance["life"], instance["centres"]
    name, places = {
        "forward": ("next", (forward & ~centres.any((1, 2)))[:, None, None] & ~centres),
        "table": ("next", forward[:, None, None] & centres),
        "inverse": ("inferred", inverse[:, None] & instance["known"]),
    }[task]
    outputs[name][tuple(np.argwhere(places)[0])] *= -1
    metrics = problem.verifier.assess(loaded["dev"], outputs).metrics
    assert metrics["life_solved"] == 0 and metrics["val_error"] == pytest.approx(metrics[f"{task}_error"] / 3)


def test_a_copy_of_the_transformer_problem_runs_its_start_and_refuses_a_smuggled_convolution():
    assert open_problem("ca_life").start.files == open_problem("ca_life_transformer").start.files
    verifier = Path(nightlab.new("mine", "ca_life_transformer").folder, "verify.py")
    verifier.write_text(verifier.read_text().replace("16_384, 15, 16", "256, 1, 16"))  # fewer examples and rules
    problem = open_problem(verifier.parent)
    source = problem.start.files["train.py"].replace("BATCH = 16", "BATCH = 4").replace("LAYERS = 2", "LAYERS = 1")
    source = source.replace("        yield network, loss", "        return network") + "        yield\n"
    smuggler = source.replace("cells + self.position", "cells + cells.roll(16, 1) + self.position")
    trials = [
        Trial(problem.start.changed({"train.py": text}), problem.splits["dev"][0].path, 0)
        for text in (source, smuggler)
    ]
    with TrialRunner(problem, 60, "native", 1, []) as runner:
        honest, smuggled = (result.assessment for _, result in runner.run(trials))
    assert 0.3 < honest.score < 0.7 and honest.metrics["parameters"] > 10_000
    assert smuggled.score is None and "joins different tokens outside attention" in smuggled.reason
