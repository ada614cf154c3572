"""A training trial in two sandboxed jobs: the script with its data, then its network with the test inputs alone."""

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nightlab.evaluators.training.architecture import Architecture
from nightlab.evaluators.training.receiving import Arrays, Collector
from nightlab.evaluators.training.supervisor import PROBE_SIZE, Promise, Regime, Supervisor
from nightlab.evaluators.training.validation import Validation
from nightlab.failures import FailureKind
from nightlab.sandbox import Job, Run, Sandbox, pack

ENTRY = "_nightlab_entry.py"
_PACKAGE = "_nightlab"
_HANDING_OVER = 30.0  # seconds
_ONNX = ("onnx", "onnxruntime")
_TORCH = ("torch", "torch._dynamo", "torch.onnx", *_ONNX)  # an optimiser's first step imports the second


@dataclass(frozen=True)
class Exam:
    """All that inference is given beside the network, and the labels that its outputs meet outside the sandbox."""

    inputs: Arrays
    probe: Arrays  # the first training inputs
    outputs: Sequence[str]
    tokens: Sequence[str]  # if only a transformer will do
    threads: int
    seconds: float
    causality: Sequence[Mapping[str, Any]] = ()  # one check for each label that is a later part of an input
    labels: Arrays = field(default_factory=dict)  # of the outputs that are scored by likelihood
    most_mb: int = 1024  # for all the other outputs
    cuts: int | None = None  # of a check for looking ahead, in place of the usual number

    @property
    def rows(self) -> int:
        """How many examples it has."""
        return len(next(iter(self.inputs.values())))


@dataclass(frozen=True)
class NetworkOutputs:
    """A network's outputs on the test inputs, at one moment of its training."""

    outputs: Arrays
    seconds: float = 0.0  # of training, measured outside
    examples: int = 0  # counted inside the sandbox


@dataclass(frozen=True)
class NetworkRun(Run):
    """Its solution is the ONNX file, as an array of bytes."""

    curve: dict[str, list[float]] = field(default_factory=dict)
    architecture: Architecture | None = None
    snapshots: Sequence[NetworkOutputs] = ()  # the last is the result
    redrawn: Sequence[Arrays] = ()
    regime: Regime | None = None
    finite: bool = True  # if not, its outputs have had zeros put in


@functools.cache
def _guest_files(module: str) -> dict[str, bytes]:
    """The files that make `module` of `_guest` a job's entry."""
    folder = Path(__file__).with_name("_guest")
    files = {f"{_PACKAGE}/{path.name}": path.read_bytes() for path in sorted(folder.glob("*.py"))}
    return files | {ENTRY: f"from {_PACKAGE}.{module} import solve\n".encode()}


def train(
    job: Job, regime: Regime, exam: Exam, sandbox: Sandbox, *, validation: Validation | None = None, deals: int = 0
) -> NetworkRun:
    """Train in one job, and then run the networks in another."""
    supervisor = Supervisor(regime, validation)
    libraries = {name.partition(".")[0] for name in job.imports}
    warm = [*(_TORCH if "torch" in libraries else _ONNX), *(["skl2onnx"] if "sklearn" in libraries else [])]
    files, time_limit = {**job.files, **_guest_files("training")}, regime.deadline + _after_deadline(regime)
    job = replace(job, files=files, entry=ENTRY, warm=warm, time_limit=time_limit)
    run = sandbox.run(job, supervisor.respond)
    if not run.cut_off:
        supervisor.fall_back()
    promises = supervisor.promises
    own = {place: time for place, time in run.profile.items() if not place.startswith(_PACKAGE)}
    seconds = promises[-1].seconds if supervisor.finished else run.seconds
    trained = NetworkRun(None, None, seconds, run.output, own, curve=supervisor.columns())
    if failure := _failure(run, supervisor, regime):
        return replace(trained, failure_kind=failure[0], failure=failure[1])
    examined = examine(run.solution["networks"], exam, sandbox, deals=deals, promises=promises)
    return replace(examined, seconds=seconds, output=run.output, profile=own, curve=trained.curve, regime=regime)


def train_validated(
    job: Job, regime: Regime, exam: Exam, begin: Callable[[], Validation], sandbox: Sandbox
) -> NetworkRun:
    """The same, with a validation curve."""
    with begin() as validation:
        run = train(job, regime, exam, sandbox, validation=validation)
        return replace(run, curve=run.curve | validation.finish(None if run.failure else run.solution))


def _after_deadline(regime: Regime) -> float:
    """Seconds to export a network, or else to hand over a file whose hash was given in time."""
    return regime.export_seconds or _HANDING_OVER


def _failure(run: Run, supervisor: Supervisor, regime: Regime) -> tuple[FailureKind | None, str] | None:
    if supervisor.failure:
        return supervisor.failure_kind, supervisor.failure
    if run.cut_off and supervisor.finished:
        return FailureKind.TIME_OUT, f"time-out: the export took over {_after_deadline(regime):g} s"
    if run.failure and not run.cut_off:
        return run.failure_kind, run.failure
    match run.solution:
        case {"refused": str(reason)}:
            return FailureKind.MALFORMED, f"no network: {reason[:500]}"
        case _ if not supervisor.finished:
            advice = "yield after every step" + ("" if regime.export_seconds else ", or return in time for the export")
            return FailureKind.TIME_OUT, f"time-out: no network within {regime.seconds:g} s; {advice}"
        case {"networks": list(files)} if len(files) == len(supervisor.promises) and all(map(is_file, files)):
            return None
    return FailureKind.MALFORMED, "no network: what came back is malformed"


def is_file(value: object) -> bool:
    """Whether a value is a file's bytes, as they cross the sandbox's wall."""
    return isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.ndim == 1


def examine(
    networks: Sequence[Any],
    exam: Exam,
    sandbox: Sandbox,
    *,
    redraws: int = 0,
    deals: int = 0,
    promises: Sequence[Promise] = (),
) -> NetworkRun:
    """Run networks on the exam's inputs, in a job that has no code of the candidate's. See `Collector` for `deals`."""
    classes = {name: [*labels.shape[1:], int(labels.max()) + 1] for name, labels in exam.labels.items()}
    task = {name: value for name, value in vars(exam).items() if name != "labels"}
    task |= {"networks": networks, "redraws": redraws, "classes": classes, "probe_size": PROBE_SIZE}
    collector = Collector(exam.rows, exam.labels, deals)
    libraries = [*_ONNX, *(["onnx.reference.ops"] if exam.tokens else [])]
    seconds = exam.seconds * (len(networks) + redraws)
    job = Job(_guest_files("inference"), pack(task), 0, seconds, entry=ENTRY, warm=libraries)
    run = sandbox.run(job, collector.respond)
    failed = NetworkRun(None, failure_kind=FailureKind.MALFORMED)
    if run.failure or "refused" in run.solution:
        return replace(failed, failure=f"inference: {run.failure}" if run.failure else run.solution["refused"])
    results = run.solution["runs"]
    for promise, network, result in zip(promises, networks, results, strict=False):
        if not promise.kept_by(hashlib.sha256(network).hexdigest(), result["probe"]):
            return replace(
                failed,
                failure="the exported graph does not give the outputs that the network gave at the deadline. "
                "forward() must not train, draw random numbers, branch on its input or mix examples",
            )
    moments = [(promise.seconds, promise.examples) for promise in promises] or [(0.0, 0)] * len(results)
    return NetworkRun(
        networks[-1],
        architecture=Architecture.model_validate(run.solution["architecture"]),
        snapshots=[
            NetworkOutputs(outputs, *moment) for outputs, moment in zip(collector.outputs, moments, strict=False)
        ],
        redrawn=collector.outputs[len(networks) :],
        finite=results[-1]["finite"],
    )
