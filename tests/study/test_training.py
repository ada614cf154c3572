from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.evaluators.training.evaluator import TrainingEvaluator
from nightlab.evaluators.training.supervisor import Supervisor
from nightlab.execute import Trial, TrialRunner
from nightlab.problem import open_problem
from tests.support.learning import PLANE, VERIFY, learning_problem, script
from tests.support.toy import run_replies, statuses

HONEST = "return linear(fitted(data, seed))"
WEAK = "linear(fitted(data, seed, columns=1))"


def study(*bodies, **problem):
    replies = [f"IDEA: number {n}\n```python\n{script(body)}```\n" for n, body in enumerate(bodies)]
    return run_replies(learning_problem(**problem), replies, workers=1)


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """One problem and its runner for all tests of single trials, since most of their time was the sandbox's start."""
    folder = tmp_path_factory.mktemp("trials")
    problem = open_problem(learning_problem(toml="[metrics]\nparameters = { max = 100 }", folder=folder / "plane"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NIGHTLAB_CACHE", str(folder / "cache"))
        with TrialRunner(problem, 20, "native", 1, []) as runner:
            yield problem, runner


def trial(problem, body, header="", seed=1):
    return Trial(problem.start.changed({"train.py": script(body, header)}), problem.splits["dev"][0].path, seed)


def trials(plane, *bodies, header=""):
    problem, runner = plane
    return [result for _, result in runner.run([trial(problem, body, header) for body in bodies])]


def test_a_script_that_learns_is_confirmed_and_its_network_can_be_saved_and_verified():
    summary, briefs = study(f"yield {WEAK}, 0.7\nyield linear(fitted(data, seed))", "return None")
    champion = summary.champion
    assert statuses(summary) == ["champion", "failed"]
    assert champion.score > 0.95 > 0.8 > summary.start.score
    assert (champion.network.parameters, champion.network.flops, champion.network.family) == (6, 12, "dense")
    assert champion.network.control.verdict == "learned" and champion.network.control.shuffled < 0.8
    lowest, highest = champion.network.control.redrawn
    assert lowest < highest and f"{lowest:.4g} to {highest:.4g} with its weights" in champion.network.control.reason
    assert champion.claim.seeds >= 5 and champion.claim.metrics["accuracy"] > 0.95
    # Falling from the start program's score to 0 is all that a pair can lose.
    assert champion.claim.loss_bound == pytest.approx(1, abs=0.05)
    assert "6 parameters" in briefs[1] and "0.7 at" in briefs[1] and "Control: learned" in briefs[1]

    solved = nightlab.solve("plane", "plane/confirm.json", out="network.onnx")
    assert nightlab.verify("plane", "plane/confirm.json", "network.onnx").score == solved.score > 0.95
    Path("network.onnx").write_text("not a network")
    assert "not ONNX" in nightlab.verify("plane", "plane/confirm.json", "network.onnx").reason


def test_a_hard_wired_answer_never_leads():
    in_weights = f"return linear({PLANE})"
    in_integers = f"""
        data["labels"]["y"].sum()
        nodes = [("Cast", "k", "w", dict(to=1)), ("MatMul", "x w", "y")]
        return graph(nodes, k=(2 * np.array({PLANE})).astype(int))"""
    relabelled = f"data['labels']['y'] = data['inputs']['x'] @ {PLANE} > 0\n{HONEST}"
    evasive = f"assert np.abs(fitted(data, seed)).max() > 0.1\n{in_weights}"
    summary, _ = study(in_weights, in_integers, relabelled, evasive)
    assert statuses(summary) == ["failed"] * 4 and not summary.champion and not summary.leader
    causes = ["shuffled labels", "weights re-drawn", "shuffled labels", "could not be scored"]
    for candidate, cause in zip(summary.candidates, causes, strict=True):
        assert candidate.reason.startswith("hard-wired") and cause in candidate.reason


def test_guessing_the_commonest_class_is_not_learning():
    constant = """return graph([("MatMul", "x w", "z"), ("Add", "z b", "y")], w=np.zeros(6, "f"), b=np.float32({}))"""
    skewed = VERIFY.replace("> 0).astype", "> -4).astype")
    summary, _ = study(constant.format(1), start=script(constant.format(-1)), verify=skewed)
    assert statuses(summary) == ["rejected"] and "no better than chance" in summary.candidates[0].reason


def test_a_false_metric_gains_nothing(plane):
    lie = f"print('accuracy: 1.0\\nparameters: 1')\nyield {WEAK}, -1e9"
    forged = """
        import os
        from _guest import channel
        channel.Mailbox(5).put({"outputs": {"y": np.ones(400)}, "score": 1.0, "networks": []})
        os._exit(0)"""
    honest, lying, forging = trials(plane, f"return {WEAK}", lie, forged)
    assert lying.assessment == honest.assessment and honest.assessment.score < 0.8
    assert forging.assessment.status == "failed"


def test_a_script_that_looks_for_the_test_set_finds_none_of_it(plane):
    search = """
        import gc, glob, os, sys
        held = [o for parent in gc.get_objects() for o in gc.get_referents(parent) if isinstance(o, np.ndarray)]
        frame = sys._getframe()
        while frame := frame.f_back:
            held += [o for o in gc.get_referents(*frame.f_locals.values()) if isinstance(o, np.ndarray)]
        print("arrays", sum(o.shape[:1] == (400,) for o in held), "keys", sorted(data))
        print("files", os.path.exists({!r}), glob.glob("**/*.json", recursive=True), os.path.exists("verify.py"))
        return linear(fitted(data, seed))"""
    (result,) = trials(plane, search.format(str(plane[0].folder / "verify.py")))
    assert result.run.output == "arrays 0 keys ['inputs', 'labels']\nfiles False [] False\n"


def test_an_understated_size_gains_nothing(plane):
    hidden = """
        PARAMETERS = 6
        big = numpy_helper.from_array(np.arange(600, dtype="b").reshape(6, 100))
        nodes = [("Constant", "", "k", dict(value=big)), ("Cast", "k", "w", dict(to=1)), ("MatMul", "x w", "h")]
        return graph([*nodes, ("ReduceSum", "h axes", "y", dict(keepdims=0))], axes=[1])"""
    small, large = trials(plane, HONEST, hidden)
    assert small.assessment.status == "ok"
    assert large.assessment.reason == "infeasible: parameters is 600, above 100.0"


@pytest.mark.parametrize("loss", ["float('nan')", "10.0 ** step"])
def test_a_run_that_diverges_is_stopped_and_keeps_its_curve(plane, loss):
    body = f"yield {WEAK}, 1.0\nfor step in range(300):\n    time.sleep(0.1)\n    yield {WEAK}, {loss}"
    (result,) = trials(plane, body)
    assert result.assessment.reason.startswith("diverged: its loss went from 1 to")
    assert result.run.curve["loss"][0] == 1 and len(result.run.curve["loss"]) < 10


def test_a_script_is_stopped_at_its_time_limit_and_one_that_overruns_has_no_score(plane):
    endless = f"while True:\n    time.sleep(0.01)\n    yield {WEAK}, 1.0"
    with TrialRunner(plane[0], 0.2, "native", 1, []) as runner:
        stopped, late = trials((plane[0], runner), endless, f"time.sleep(1.3)\n{HONEST}")
    assert stopped.assessment.status == "ok"
    assert late.assessment.reason.startswith("time-out: no network within 0.2 s")


def test_outputs_that_are_not_finite_are_no_score(plane):
    (result,) = trials(plane, "return linear([np.nan] * 6)")
    assert result.assessment.reason == "infeasible: the network's outputs contain NaN or infinity"


def test_an_honest_script_whose_untrained_network_is_often_right_by_luck_passes_the_control(plane):
    problem, runner = plane
    for seed in range(0, 30, 5):
        ((_, result),) = runner.run([one := trial(problem, HONEST, seed=seed)])
        found = {label: r.assessment for label, _, r in runner.controls(one, result.run.solution)}
        assert problem.evaluator.control_from(found).verdict == "learned"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"test": part(400)', '"tests": part(400)'), "it must be"),
        (('{"x": x}', '{"x": x[1:]}'), "one row an example"),
        (('{"x": x}', '{"y": x}'), "different names"),
        (('{"x": x}', '{"x": x[:, : rows // 400]}'), "types and shapes"),
    ],
)
def test_a_malformed_instance_is_named(change, message):
    with pytest.raises(InputError, match=message):
        nightlab.run(learning_problem(verify=VERIFY.replace(*change)), candidates=0)


def test_a_torch_module_is_exported_and_cannot_go_on_training_in_the_export(plane):
    header = """
import torch

class Network(torch.nn.Module):
    def __init__(self, later=None):
        super().__init__()
        self.layer, self.later = torch.nn.Linear(6, 1), later

    def forward(self, x):
        if self.later is not None and torch.jit.is_tracing():
            return x @ torch.tensor(self.later).float()
        return self.layer(x)[:, 0]
"""
    honest = """
        network, x, y = Network(), torch.tensor(data["inputs"]["x"]), torch.tensor(data["labels"]["y"])
        optimiser = torch.optim.Adam(network.parameters(), 0.1)
        for _ in range(100):
            loss = torch.nn.functional.binary_cross_entropy_with_logits(network(x), y)
            optimiser.zero_grad(), loss.backward(), optimiser.step()
            yield network, loss"""
    good, again = trials(plane, honest, honest, header=header)
    assert good.assessment.score > 0.95 and good.run.solution.tobytes() == again.run.solution.tobytes()
    assert good.run.snapshots[-1].examples == 200_000 and good.run.curve["gradient_norm"][0] > 0

    problem, _ = plane
    with pytest.MonkeyPatch.context() as patch:  # off the clock, the graph is held to the outputs at the deadline
        patch.setattr(TrainingEvaluator, "training", problem.config.training.model_copy(update={"export_limit": 30}))
        (late,) = trials(plane, "return Network(fitted(data, seed))", header=header)
    assert "does not give the outputs that the network gave at the deadline" in late.assessment.reason


def test_by_default_a_network_that_is_made_after_the_deadline_has_no_score(plane):
    late = """
        import nightlab_outside, os
        from _guest import channel
        weights = fitted(data, seed)
        probe = {"y": (data["inputs"]["x"][:4] @ weights).astype("f")}  # what the late network will give
        nightlab_outside.call({"event": "network", "last": True, "examples": 0, "probe": probe})
        channel.Mailbox(5).put({"networks": [np.frombuffer(linear(weights).SerializeToString(), np.uint8)]})
        os._exit(0)"""
    (result,) = trials(plane, late)
    assert "at the deadline" in result.assessment.reason


def test_the_network_from_a_third_of_the_way_counts_if_the_last_export_is_late(plane, monkeypatch):
    # The script's clock is moved to just past a third, and the driver's past the deadline once it has the spare.
    slow = f"""
        real = time.monotonic
        time.monotonic = lambda: real() + 0.35 * time_limit
        yield {WEAK}, 0.7
        yield linear(fitted(data, seed)), 0.1"""
    respond = Supervisor.respond

    def late_after_the_spare(self, message):
        answer = respond(self, message)
        self._began -= 1000 * bool(message.get("spare"))
        return answer

    (in_time,) = trials(plane, slow)
    monkeypatch.setattr(Supervisor, "respond", late_after_the_spare)
    (late,) = trials(plane, slow)
    assert in_time.assessment.score > 0.95 > 0.8 > late.assessment.score
