import json
import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from nightlab import InputError
from nightlab.evaluators.training import supervisor, validation
from nightlab.evaluators.training.receiving import log_likelihoods
from nightlab.execute import Trial, TrialRunner
from nightlab.failures import FailureKind
from nightlab.problem import open_problem
from nightlab.problem.evaluator import StopLine
from nightlab.problem.scaffold import new_problem

# Counts of byte pairs, taken from the inputs alone, as a script for a language model may.
BIGRAMS = """
import time
import numpy as np
from onnx import TensorProto, helper, numpy_helper

def graph(table, ahead=0):
    nodes = [
        helper.make_node("Cast", ["text"], ["ids"], to=TensorProto.INT64),
        helper.make_node("Gather", ["ids", "places"], ["read"], axis=1),
        helper.make_node("Gather", ["table", "read"], ["next"]),
    ]
    stored = dict(table=table.astype("f"), places=np.minimum(np.arange(128) + ahead, 127))
    text = helper.make_tensor_value_info("text", TensorProto.UINT8, [1, 128])
    logits = helper.make_tensor_value_info("next", TensorProto.FLOAT, None)
    made = helper.make_graph(nodes, "g", [text], [logits], [numpy_helper.from_array(v, k) for k, v in stored.items()])
    return helper.make_model(made, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)

def train(data, seed, time_limit):
    text, counts = data["inputs"]["text"].reshape(-1), np.full((256, 256), 0.01)
    np.add.at(counts, (text[:-1], text[1:]), 1)
    table = np.log(counts)
"""


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    """char_lm on a short text, and its runner."""
    folder = tmp_path_factory.mktemp("lm") / "short"
    new_problem(folder, "char_lm")
    text = (folder / "train.txt").read_bytes()
    (folder / "train.txt").write_bytes(text[:40_000])
    (folder / "instances/dev.txt").write_bytes(text[40_000:44_097])
    (folder / "instances/confirm.txt").write_bytes(text[50_000:170_000])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NIGHTLAB_CACHE", str(folder.parent / "cache"))
        problem = open_problem(folder)
        with TrialRunner(problem, 20, "native", 1, []) as runner:
            yield problem, runner


def trial(problem, body, split="dev"):
    return Trial(problem.start.changed({"train.py": f"{BIGRAMS}    {body}\n"}), problem.splits[split][0].path, 1)


def result(runner, one):
    ((_, found),) = runner.run([one])
    return found


def test_the_shipped_texts_share_no_passage_and_look_ahead_is_checked():
    problem = open_problem("char_lm")
    train = (problem.folder / "train.txt").read_bytes()
    for (instance,) in problem.splits.values():
        text = instance.path.read_bytes()
        assert not any(text[place : place + 200] in train for place in range(0, len(text) - 200, 5000))
    (check,) = problem.evaluator.exam(problem.verifier.load(problem.splits["dev"][0].path)).causality
    assert (check["label"], check["input"], check["offset"]) == ("next", "text", 1)


def test_the_shipped_champion_is_the_program_that_was_confirmed():
    problem = open_problem("char_lm")
    study = json.loads((problem.folder / "champion/study.json").read_text())
    assert (problem.start.id, problem.shipped_champion.id) == (study["start"]["id"], study["champion"]["id"])


def test_a_long_text_is_scored_exactly_without_its_logits_being_held(lm):
    problem, runner = lm
    one = trial(problem, "return graph(table)", "confirm")
    runner.load(one.instance)
    tracemalloc.start()
    found = result(runner, one)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    train, test = (np.fromfile(path, np.uint8) for path in (problem.folder / "train.txt", one.instance))
    train, test, counts = train[: 312 * 128], test[: 937 * 128 + 1], np.full((256, 256), 0.01)
    np.add.at(counts, (train[:-1], train[1:]), 1)
    chances = counts / counts.sum(1, keepdims=True)
    assert found.assessment.score == pytest.approx(-np.log2(chances[test[:-1], test[1:]]).mean(), rel=1e-5)
    assert peak < 30e6  # the logits are 120 MB


@pytest.mark.parametrize(
    ("network", "outcome"),
    [
        ("graph(np.full((256, 256), 1e30))", 8.0),  # logits are normalised outside
        ("graph(20 * np.eye(256), ahead=1)", "look-ahead"),
        ("graph(table[:, :100])", "a class for every label"),
        ("graph(table[:, 0])", "must be logits of the shape (128, classes)"),
        ("graph(table * np.nan)", "NaN"),
    ],
)
def test_a_score_cannot_be_made_up(lm, network, outcome):
    found = result(lm[1], trial(lm[0], f"yield {network}, 0.0")).assessment
    assert outcome in found.reason if isinstance(outcome, str) else found.score == pytest.approx(outcome)


def test_a_network_that_is_made_after_the_deadline_has_no_score(lm):
    late = """import nightlab_outside, os
    from _guest import channel
    probe = {"next": table[text[:4]].astype("f").ravel()}  # what the late network will give
    nightlab_outside.call({"event": "network", "last": True, "examples": 0, "probe": probe})
    channel.Mailbox(5).put({"networks": [np.frombuffer(graph(table).SerializeToString(), np.uint8)]})
    os._exit(0)"""
    assert "at the deadline" in result(lm[1], trial(lm[0], late)).assessment.reason


def test_a_script_that_takes_its_labels_from_the_text_has_learned(lm):
    problem, runner = lm
    module = """import torch
    class Network(torch.nn.Embedding):
        def forward(self, text):
            return super().forward(text.long())
    return Network.from_pretrained(torch.tensor(table).float())"""
    found = result(runner, one := trial(problem, module))
    results = {label: control.assessment for label, _, control in runner.controls(one, found.run.solution)}
    control = problem.evaluator.control_from(results)
    assert control.verdict == "learned" and control.score == pytest.approx(found.assessment.score)
    assert control.score < control.chance == results["redrawn"].metrics["constant"] < 5  # the bytes' frequencies


def test_the_validation_curve_is_measured_outside_and_a_hopeless_run_is_stopped(lm, monkeypatch):
    at_once = 1e-9  # as a share of the time, in place of a third
    monkeypatch.setattr(StopLine, "SHARE", at_once)
    for module in (validation, supervisor):
        monkeypatch.setattr(module, "SHARES", [at_once])
    problem, runner = lm
    honest = trial(problem, "yield graph(table), -1.0\n    yield graph(table / 2), -2.0")
    endless = trial(problem, "while True:\n        time.sleep(0.01)\n        yield graph(0 * table), -1.0")
    learned, flat = (
        result(runner, replace(one, validated=True, line=StopLine(5.0, 4.0, -1))) for one in (honest, endless)
    )
    early, last = learned.run.curve["validation_score"]
    assert learned.run.curve["validation_share"] == [at_once, 1] and 3 < early < last == learned.assessment.score
    assert flat.assessment.failure == FailureKind.HOPELESS and "at 8 where the leader had 4" in flat.assessment.reason


def test_outputs_too_large_to_hold_and_a_wrong_name_each_get_a_next_step(lm, tmp_path):
    copy = new_problem(tmp_path / "copy", lm[0].folder).folder
    settings = (copy / "problem.toml").read_text()
    network = result(lm[1], trial(lm[0], "return graph(table)")).run.solution

    def assess(settings):
        (copy / "problem.toml").write_text(settings)
        problem = open_problem(copy)
        return problem.evaluator.reassess(problem.verifier.load(copy / "instances/confirm.txt"), network)

    assert "training.likelihood" in assess("memory_mb = 400\n" + settings.replace('["next"]', "[]")).reason
    with pytest.raises(InputError, match=r"training\.likelihood: 'text' must be a label"):
        assess(settings.replace('["next"]', '"text"'))


def test_a_label_below_zero_is_not_scored():
    found = log_likelihoods(np.zeros((1, 3, 4), np.float16), np.array([[[2, -100, 0]]]))
    assert found == pytest.approx(np.array([[-2 * math.log(4)]]))
