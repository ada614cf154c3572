"""The evaluator of training scripts, whose solutions are networks."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from nightlab.errors import InputError
from nightlab.evaluators.training import runs
from nightlab.evaluators.training.architecture import Architecture, LearningControl
from nightlab.evaluators.training.controls import learning_control, run_controls
from nightlab.evaluators.training.receiving import Arrays
from nightlab.evaluators.training.runs import Exam, NetworkRun, is_file
from nightlab.evaluators.training.shifts import causality_checks
from nightlab.evaluators.training.supervisor import PROBE_ROWS, Regime
from nightlab.evaluators.training.validation import LEAST_SECONDS, Validation
from nightlab.files import write_whole
from nightlab.problem.config import TRAIN, TrainingConfig
from nightlab.problem.environment import install_command
from nightlab.problem.evaluator import VALIDATION, Evaluator, Series, StopLine, TrialTask
from nightlab.problem.verifier import MAX_SOLUTION_FILE, Assessment, Loaded, Verifier
from nightlab.sandbox import ChannelError, Job, Run, decode, pack

_SAMPLE_LABELS, _SAMPLE_ROWS = 1 << 14, 32  # at least
_LABELS_A_LIMIT = 1e6  # with likelihoods, `inference_limit` is for so many labels
_VALIDATION_CUTS, _VALIDATION_SHARE = 16, 0.15  # of the time limit, for scoring one network
# A problem's own sandbox and its verifier are also used by the threads that validate.
_SANDBOX_TURN, _VERIFIER_TURN = threading.Lock(), threading.Lock()


class TrainingVerifier(Verifier):
    """The script sees an instance's `train`, and `score` sees the rest."""

    def load(self, path: Path) -> Loaded:
        instance = self._read(path, lambda: self._required("load")(path))
        try:
            _check(instance)
            train = {part: instance["train"][part] for part in ("inputs", "labels")}
            probe = {name: values[:PROBE_ROWS] for name, values in train["inputs"].items()}
            rest = {key: value for key, value in instance.items() if key != "train"}
            exam = {"inputs": instance["test"]["inputs"], "probe": probe, "outputs": list(train["labels"])}
            loaded = self.loaded(rest, train)
            exam["causality"] = causality_checks(instance, lambda outputs: self.assess(loaded, outputs).score)
            return replace(loaded, exam=pack(exam))
        except ChannelError as error:
            raise InputError(f"{self.path}: the instance from {path.name} is unusable: {error}.") from error

    def assess(self, instance: Loaded, solution: object) -> Assessment:
        with _VERIFIER_TURN:
            return super().assess(instance, solution)

    @property
    def draws(self) -> bool:
        return False

    @property
    def solution_suffix(self) -> str:
        return ".onnx"

    def draw(self, instance: Loaded, solution: object, axes: object) -> None:
        raise InputError("A network has no picture. `nightlab report` draws its layers.")

    def read_solution(self, instance: Loaded, path: Path) -> object:
        if path.is_file() and path.stat().st_size > MAX_SOLUTION_FILE:
            raise InputError(f"{path}: the file is over the limit of {MAX_SOLUTION_FILE >> 20} MB.")
        return self._read(path, lambda: np.fromfile(path, np.uint8))

    def write_solution(self, instance: Loaded, solution: Any, path: Path) -> None:
        assert is_file(solution)
        write_whole(path, solution.tobytes())


def _check(instance: Any) -> None:
    match instance:
        case {"train": {"inputs": dict(inputs), "labels": dict(labels)}, "test": {"inputs": dict(tests)}}:
            pass
        case _:
            raise ChannelError('it must be {"train": {"inputs": {...}, "labels": {...}}, "test": {"inputs": {...}}}')
    for part, arrays in (("train", [*inputs.values(), *labels.values()]), ("test", [*tests.values()])):
        rows = {len(values) if isinstance(values, np.ndarray) and values.ndim else 0 for values in arrays}
        if len(rows) != 1 or 0 in rows:
            raise ChannelError(f"{part} must hold NumPy arrays, each with one row an example")
    if not inputs or not labels or inputs.keys() & labels.keys():
        raise ChannelError("it needs inputs and labels, under different names")
    forms = [{name: (values.dtype, values.shape[1:]) for name, values in some.items()} for some in (inputs, tests)]
    if forms[0] != forms[1]:
        raise ChannelError("the test inputs must have the names, types and shapes of the training inputs")


class TrainingEvaluator(Evaluator):
    """Trains in one sandboxed job and runs the network in another. The verifier scores its outputs."""

    self_reported = False
    entry = TRAIN
    verifier_type = TrainingVerifier
    processes = 128
    warms_up = False
    has_controls = True
    validates = True
    libraries = ("torch", "onnxruntime")
    tolerance = 1e-3  # a network's sums differ by processor

    @property
    def training(self) -> TrainingConfig:
        """The [training] table of problem.toml."""
        assert self.problem.config.training
        return self.problem.config.training

    @property
    def contract(self) -> str:
        contract = (
            '`train(data, seed, time_limit)` in train.py gets `data["inputs"]` and `data["labels"]`: NumPy arrays by '
            "name, one row an example. After each step it yields `network, loss`; it is stopped at the time limit, and "
            "the last network counts. A network is a torch.nn.Module whose `forward` takes a batch of each input, in "
            "order, and returns one tensor for each label. It is traced to ONNX and run on the CPU, one unseen example "
            "at a time; its size is counted from that graph. The score must be learned from the labels given: one that "
            "survives re-drawn weights or shuffled labels is ruled out as hard-wired. Python can import PyTorch."
        )
        if not self.training.export_limit:
            contract += " The export is on the clock: a script that yields is stopped in time for it."
        if self.training.likelihood:
            contract += f" For {', '.join(self.training.likelihood)} it returns logits, with the classes last."
        if self.training.family == "any" and not install_command("trees"):
            contract += (
                " In place of a network it may give a fitted scikit-learn model, such as a forest or boosting. "
                "Its features are the inputs, each flattened, side by side; a classifier's output is log-probabilities."
            )
        if self.training.causal:
            contract += (
                " Where labels are later parts of an input, as in next-token prediction, the network must be causal: "
                "it fails if an output changes with the input position that holds its label, or with any later one. "
                "So mask attention, pad convolutions on the left, and do not pool or normalise over positions."
            )
        if self.training.family == "transformer":
            contract += (
                f" Only transformers are allowed: each position of {', '.join(self.training.tokens)} is a token, and "
                "tokens may meet only in softmax attention over all of them (masks and position biases are fine) or "
                "in a pool of fewer numbers than there are tokens. Convolutions, shifts and patches are refused."
            )
        return contract

    def task(self, job: Job, instance: Loaded) -> TrialTask:
        return partial(runs.train, job, self.regime(job, instance), self.exam(instance))

    def validated_task(self, job: Job, instance: Loaded, line: StopLine | None) -> TrialTask:
        regime = self.regime(job, instance)
        if regime.checkpoints or regime.seconds < LEAST_SECONDS:
            return self.task(job, instance)
        sample, exam = self.sample(instance)
        exam = replace(exam, cuts=_VALIDATION_CUTS, seconds=_VALIDATION_SHARE * max(regime.seconds, 20))

        def score(network: Any) -> float | None:
            with _SANDBOX_TURN:
                run = runs.examine([network], exam, self.problem.sandbox)
            return None if run.failure or not run.finite else self.score_of(sample, run.snapshots[-1].outputs)

        begin = partial(Validation, score, regime.seconds, line)
        return partial(runs.train_validated, job, regime, self.exam(instance), begin)

    def regime(self, job: Job, instance: Loaded) -> Regime:
        """The terms of one training run."""
        return Regime(job.time_limit, self.training.export_limit)

    def exam(self, instance: Loaded) -> Exam:
        """All that inference is given beside the network."""
        parts, tokens = decode(instance.exam, trusted=True), self.training.tokens
        if set(tokens) - parts["inputs"].keys() or len({parts["inputs"][name].shape for name in tokens}) > 1:
            raise InputError(f"{self.problem.folder / 'problem.toml'}: training.tokens: must name inputs of one shape.")
        if not self.training.causal:
            parts["causality"] = []
        config, labels = self.problem.config, self._class_labels(instance, parts["outputs"])
        seconds = self.training.inference_limit * max([1, *(some.size / _LABELS_A_LIMIT for some in labels.values())])
        parts |= {"tokens": tokens, "labels": labels, "most_mb": config.memory_mb // 4}
        return Exam(**parts, threads=config.threads, seconds=seconds)

    def _class_labels(self, instance: Loaded, outputs: Sequence[str]) -> Arrays:
        """The test labels of the outputs that are scored by likelihood."""
        if not self.training.likelihood:
            return {}
        test = decode(instance.whole, trusted=True)["test"]
        rows, labels = len(next(iter(test["inputs"].values()))), {}
        for name in self.training.likelihood:
            match test.get("labels"):
                case dict(known) if name in outputs and _are_classes(known.get(name), rows):
                    labels[name] = known[name]
                case _:
                    raise InputError(
                        f"{self.problem.folder / 'problem.toml'}: training.likelihood: '{name}' must be a label that "
                        'load() also gives under "test", as an array of whole numbers with one row an example.'
                    )
        return labels

    def sample(self, instance: Loaded) -> tuple[Loaded, Exam]:
        """What validation and the controls score: with likelihoods, evenly spaced test examples; else all."""
        exam = self.exam(instance)
        if not exam.labels:
            return instance, exam
        wanted = max(_SAMPLE_LABELS // max(labels[0].size for labels in exam.labels.values()), _SAMPLE_ROWS)

        def thinned(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: thinned(inner) for key, inner in value.items()}
            has_rows = isinstance(value, np.ndarray) and value.shape[:1] == (exam.rows,)
            return value[:: max(exam.rows // wanted, 1)] if has_rows else value

        whole = decode(instance.whole, trusted=True)
        sample = replace(instance, whole=pack(whole | {"test": thinned(whole["test"])}))
        return sample, replace(exam, inputs=thinned(exam.inputs), labels=thinned(exam.labels))

    def score_of(self, instance: Loaded, outputs: Arrays) -> float | None:
        """None if the verifier refuses the outputs."""
        return self.problem.verifier.assess(instance, dict(outputs)).score

    def assess(self, instance: Loaded, run: Run) -> Assessment:
        assert isinstance(run, NetworkRun) and run.architecture
        if not run.finite:
            return Assessment("infeasible", reason="infeasible: the network's outputs contain NaN or infinity")
        found = self.problem.verifier.assess(instance, dict(run.snapshots[-1].outputs))
        if found.score is None:
            return found
        size = {"parameters": run.architecture.parameters, "flops": run.architecture.flops}
        return self.problem.constrained(replace(found, metrics={**found.metrics, **size}))

    def reassess(self, instance: Loaded, solution: object) -> Assessment:
        if not is_file(solution):
            return Assessment("infeasible", reason="infeasible: it is not an ONNX file")
        with _SANDBOX_TURN:
            run = runs.examine([solution], self.exam(instance), self.problem.sandbox)
        if run.failure:
            return Assessment("failed", reason=run.failure, failure=run.failure_kind)
        return self.assess(instance, run)

    def details(self, run: Run) -> tuple[str | None, Series]:
        if not isinstance(run, NetworkRun):  # its build failed
            return None, {}
        return run.architecture.model_dump_json() if run.architecture else None, run.curve

    def describe(self, structure: str | None, scored: Sequence[Mapping[str, float]], curves: Sequence[Series]) -> str:
        lines = []
        if structure:
            graph = Architecture.model_validate_json(structure)
            means = ", ".join(f"{name} {value:.5g}" for name, value in mean_metrics(scored).items())
            lines.append(
                f"Its graph: {graph.family}, {graph.parameters:,} parameters, {graph.flops:,} FLOPs an example."
            )
            if means:
                lines.append(f"Dev means: {means}.")
        if curve := next((curve for curve in curves if "loss" in curve), None):
            last = len(curve["loss"]) - 1
            places = sorted({round(last * part / 8) for part in range(9)})
            losses = ", ".join(f"{curve['loss'][place]:.3g} at {curve['seconds'][place]:.1f} s" for place in places)
            seen = f"; {curve['examples'][-1]:,.0f} examples" if curve["examples"][-1] else ""
            lines.append(f"Its training loss, as it reported it: {losses}{seen}.")
        if curve := next((curve for curve in curves if f"{VALIDATION}score" in curve), None):
            points = zip(curve[f"{VALIDATION}score"], curve[f"{VALIDATION}share"], strict=True)
            scores = ", ".join(f"{score:.5g} at {share:.0%}" for score, share in points)
            sample = " on a sample of the test" if self.training.likelihood else ""
            lines.append(f"Its score{sample}, measured outside: {scores} of its time.")
        return "\n".join(lines)

    def controls(
        self, job: Job, instance: Loaded, solution: object, execute: Callable[[TrialTask], Run]
    ) -> Iterable[tuple[str, int, Run, Assessment]]:
        sample, exam = self.sample(instance)
        # Failing to learn noise is no fault, so nothing stops these runs.
        regime = replace(self.regime(job, instance), stop=None, checkpoints=False)
        sign = 1 if self.problem.config.direction == "max" else -1
        return run_controls(job, solution, regime, exam, partial(self.score_of, sample), sign, execute)

    def control_from(self, results: Mapping[str, Assessment]) -> LearningControl:
        return learning_control(results, self.problem.config.direction)


def _are_classes(labels: object, rows: int) -> bool:
    return isinstance(labels, np.ndarray) and labels.dtype.kind in "iu" and labels.shape[:1] == (rows,)


def mean_metrics(scored: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The verifier's metrics, as means over trials, without the network's size."""
    names = [name for name in (scored[0] if scored else ()) if name not in ("parameters", "flops")]
    return {name: fmean(metrics[name] for metrics in scored if name in metrics) for name in names}
