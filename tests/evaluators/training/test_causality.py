import io
import json
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import nightlab
from nightlab.evaluators.training._guest import inference
from nightlab.evaluators.training.shifts import causality_checks
from nightlab.sandbox import decode, encode
from tests.support.learning import learning_problem, script
from tests.support.toy import run_replies, statuses

T, V = 12, 20
RNG = np.random.default_rng(0)
TEXT = RNG.integers(1, V, (400, T + 9))
X, Y = TEXT[:, :T], TEXT[:, 1 : T + 1]
WALK = RNG.normal(size=(400, T + 1, 3)).cumsum(1).astype("f")
PADDED = np.arange(T) >= RNG.integers(4, T + 1, (400, 1))
PROMPT = np.arange(T) < RNG.integers(2, 9, (400, 1))
TABLE = torch.tensor(RNG.normal(size=(V, V)).astype("f"))


def checks(inputs, labels, score=lambda outputs: None):
    inputs = inputs if isinstance(inputs, dict) else {"x": inputs}
    train = {"inputs": {name: values[:360] for name, values in inputs.items()}, "labels": {"y": labels[:360]}}
    return causality_checks({"train": train, "test": {"inputs": {n: v[360:] for n, v in inputs.items()}}}, score)


SHIFTED = {
    "next token": (X, Y, 1),
    "nine ahead": (X, TEXT[:, 9:], 9),
    "bits": (X % 2, Y % 2, 1),
    "counting": ((X[:, :1] + np.arange(T)) % V, (X[:, :1] + np.arange(T) + 1) % V, 1),
    "rolled": (X, np.roll(X, -1, 1), 1),
    "labels one short": (X, X[:, 1:], 1),
    "only the end": (X, Y[:, -4:], T - 3),
    "padded": (np.where(PADDED, 0, X), np.where(PADDED, -100, Y), 1),
    "prompt ignored": (X, np.where(PROMPT, -100, Y), 1),
    "prompt zeroed, three ahead": (X, np.where(PROMPT, 0, TEXT[:, 3 : T + 3]), 3),
    "one-hot inputs": (np.eye(V, dtype="f")[X], Y, 1),
    "one-hot both, channels first": (np.eye(V)[X].swapaxes(1, 2), np.eye(V)[Y], 1),
    "scaled": ((X / V - 0.5).astype("f"), Y, 1),
    "embedded": (TABLE.numpy()[X], Y, 1),
    "series": (WALK[:, :-1], WALK[:, 1:], 1),
    "one channel, with gaps": (WALK[:, :-1], np.where(PADDED, np.nan, 3 * WALK[:, 1:, 2]), 1),
    "pixels": (X.reshape(-1, 3, 4), Y.reshape(-1, 3, 4), 1),
}
UNSHIFTED = {
    "copy": (X, X),
    "echo": (X, np.pad(X, [(0, 0), (2, 0)])[:, :T]),
    "rotated right": (X, np.roll(X, 2, 1)),
    "reversed": (X, X[:, ::-1]),
    "sorted": (X, np.sort(X)),
    "masked": (np.where(PADDED, 0, X), X),
    "correlated": (X, np.where(RNG.random(X.shape) < 0.8, Y, X)),
    "sum of neighbours": (X, (X + Y) % V),
    "denoising": (WALK + RNG.normal(0, 0.01, WALK.shape), WALK),
    "one token": (X, X[:, 5]),
    "the same in all examples": (np.tile(np.arange(T), (400, 1)), np.tile(np.arange(T) + 1, (400, 1))),
}


@pytest.mark.parametrize("case", SHIFTED)
def test_a_shift_is_found_in_the_data(case):
    inputs, labels, offset = SHIFTED[case]
    assert [check["offset"] for check in checks(inputs, labels)] == [offset]


@pytest.mark.parametrize("case", UNSHIFTED)
def test_a_copy_or_a_correlation_is_no_shift(case):
    assert checks(*UNSHIFTED[case]) == []


def test_a_shift_that_the_verifier_makes_is_found():
    def accuracy(offset):
        return lambda outputs: np.mean(outputs["y"].argmax(2)[:, : T - offset] == X[360:, offset:])

    assert [check["offset"] for check in checks(X, X, accuracy(1))] == [1]
    assert checks(X, X, accuracy(0)) == []


def exported(forward, inputs):
    module = type("Network", (torch.nn.Module,), {"forward": lambda self, *given: forward(*given)})()
    file, example = io.BytesIO(), tuple(torch.tensor(values[:1]) for values in inputs.values())
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, example, file, input_names=list(inputs), output_names=["y"], dynamo=False)
    return np.frombuffer(file.getvalue(), np.uint8)


def refusal(*forwards, inputs=X, labels=Y, classes=None):
    inputs = inputs if isinstance(inputs, dict) else {"x": inputs}
    some = {name: values[:2] for name, values in inputs.items()}
    task = {"networks": [exported(forward, inputs) for forward in forwards], "causality": checks(inputs, labels)}
    task |= {"inputs": some, "probe": some, "outputs": ["y"], "tokens": [], "threads": 1, "redraws": 0}
    task |= {"classes": classes or {}, "most_mb": 1, "cuts": None, "probe_size": 1}
    with mock.patch.object(inference, "send"):  # the outputs go to a driver, and there is none here
        return inference.solve(decode(encode(task)), 0, 60).get("refused", "")


def ahead(h, steps=1):
    return F.pad(h[:, steps:], (0, 0, 0, steps))


def test_a_leak_cannot_hide_in_the_spread_or_the_layout_of_logits():
    far_out = -1e5 * torch.arange(1.0, 61)  # classes that never occur

    def padded(x, leak):
        own = 100 + 9.0 * (torch.arange(V) == 0) + TABLE[x] + leak * ahead(torch.eye(V)[x])
        return torch.cat([own, far_out.expand(1, T, -1)], 2)

    assert not refusal(lambda x: padded(x, 0.0), classes={"y": [T, V]})
    assert "look-ahead" in refusal(lambda x: padded(x, 1.0), classes={"y": [T, V]})
    # As many classes as positions: this is causal only if its axes are read the other way round.
    table, small = TABLE[:T, :T], {"inputs": X % T, "labels": Y % T}
    assert "look-ahead" in refusal(lambda x: table[x].transpose(1, 2), **small, classes={"y": [T, T]})


def attend(x, allowed):
    h = TABLE[x]
    return (h @ h.transpose(1, 2) / 9).masked_fill(~allowed, -1e9).softmax(-1) @ h


def convolve(x, left):
    return F.conv1d(F.pad(TABLE[x].transpose(1, 2), (left, 2 - left)), TABLE[..., None].repeat(1, 1, 3))


CAUSAL = torch.ones(T, T).tril().bool()
HONEST = {
    "masked attention": lambda x: attend(x, CAUSAL),
    "classes first": lambda x: convolve(x, 2),
    "flat": lambda x: TABLE[x].cumsum(1).flatten(1),
    "rounding only": lambda x: TABLE[x].sum(1, keepdim=True) - ahead(TABLE[x]).flip(1).cumsum(1).flip(1),
}
LEAKS = {
    "shift": lambda x: ahead(TABLE[x]),
    "far shift": lambda x: TABLE[x] + ahead(TABLE[x], T - 1),
    "attention": lambda x: attend(x, torch.ones(T, T).bool()),
    "mask off by one": lambda x: attend(x, torch.ones(T, T).tril(1).bool()),
    "centred convolution": lambda x: convolve(x, 1),
    "normalised over positions": lambda x: TABLE[x] - TABLE[x].mean(1, keepdim=True),
    "reversed": lambda x: TABLE[x].flip(1).cumsum(1).flip(1),
    "one position": lambda x: TABLE[x] + ahead(TABLE[x]) * (torch.arange(T) == 7)[:, None],
    "one token at one position": lambda x: TABLE[x] * (1 + ahead((x == 3)[..., None] * torch.eye(T)[5, :, None])),
    "small": lambda x: TABLE[x] + 1e-4 * ahead(TABLE[x]),
    "small, beside masked classes": lambda x: F.pad(TABLE[x] + 1e-3 * ahead(TABLE[x]), (0, 99), value=-1e9),
    "breaking ties": lambda x: torch.cat([1e-7 * ahead(TABLE[x]), -1 - TABLE[x].abs()], 2),
}


@pytest.mark.parametrize("case", HONEST)
def test_a_causal_network_passes(case):
    assert refusal(HONEST[case]) == ""


@pytest.mark.parametrize("case", LEAKS)
def test_a_network_that_looks_ahead_is_refused(case):
    assert refusal(LEAKS[case]).startswith("look-ahead: an output depends on the input that is its label")


def test_each_input_that_holds_the_labels_is_tested_and_a_source_text_may_be_read_whole():
    inputs = {"source": Y, "x": X, "hot": np.eye(V, dtype="f")[X]}
    assert not refusal(lambda source, x, hot: TABLE[source].flip(1) + TABLE[x] + hot, inputs=inputs)
    assert "`hot`" in refusal(lambda source, x, hot: TABLE[source] + TABLE[x] + ahead(hot), inputs=inputs)


def test_a_forecast_may_not_see_the_next_value():
    series = {"inputs": WALK[:, :-1], "labels": WALK[:, 1:]}
    assert not refusal(lambda x: x.flip(2).cumsum(1), **series)
    assert refusal(lambda x: x + 0.01 * ahead(x).flip(2), **series)


def test_a_prompt_that_is_not_scored_may_be_read_in_both_directions():
    labels = np.where(np.arange(T) < 4, -100, Y)
    assert not refusal(lambda x: attend(x, CAUSAL | (torch.arange(T) <= 4)), labels=labels)
    assert refusal(lambda x: attend(x, CAUSAL | (torch.arange(T) <= 5)), labels=labels)


def test_a_checkpoint_is_tested_too():
    assert "look-ahead" in refusal(LEAKS["mask off by one"], HONEST["masked attention"])


FORECAST = """
import json
import numpy as np

def load(path):
    walk = np.random.default_rng(json.loads(path.read_text())).normal(size=(300, 7)).cumsum(1).astype("f")
    train = {"inputs": {"x": walk[:200, :-1]}, "labels": {"y": walk[:200, 1:]}}
    return {"train": train, "test": {"inputs": {"x": walk[200:, :-1]}}, "answers": walk[200:, 1:]}

def score(instance, outputs):
    return float(1 / (1 + np.mean((outputs["y"] - instance["answers"]) ** 2)))
"""
FIT = """
    weights = np.linalg.lstsq(data["inputs"]["x"], data["labels"]["y"], rcond=None)[0]
    network = linear({})
    network.graph.output[0].type.tensor_type.ClearField("shape")
    return network"""


def test_a_study_fails_a_candidate_that_sees_its_labels_unless_the_problem_allows_it():
    start, peeking = script(FIT.format("np.triu(weights)")), script(FIT.format("weights"))
    problem = learning_problem(start, "dev_trials = 2", FORECAST)
    summary, briefs = run_replies(problem, [f"IDEA: all\n```python\n{peeking}```\n"], workers=1)
    assert statuses(summary) == ["failed"] and "look-ahead" in summary.candidates[0].reason
    assert "must be causal" in json.dumps(briefs)

    learning_problem(peeking, verify=FORECAST, training="causal = false", folder="free")
    assert nightlab.solve("free", "free/dev.json", out="network.onnx").score > 0.8
    assert "look-ahead" in nightlab.verify("plane", Path("plane/dev.json"), "network.onnx").reason
