"""The driver's end of a training run: it keeps the clock, takes down the learning curve, and stops what diverges."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from nightlab.evaluators.training.receiving import Assembly, Piece
from nightlab.evaluators.training.validation import LATE, SHARES, Validation
from nightlab.failures import FailureKind
from nightlab.problem.verifier import MAX_SOLUTION_FILE

PROBE_ROWS, PROBE_SIZE = 4, 1024
_MAX_POINTS, _MAX_NETWORKS = 400, 100
_EXPLODED, _IN_A_ROW = 10, 3  # times the first loss, above it; reports
_TOLERANCE = 0.01  # of the outputs' size, between PyTorch and ONNX Runtime
Count = Annotated[int, Field(ge=0, lt=2**53)]


class Point(BaseModel, frozen=True):
    """Only `seconds` is measured outside."""

    event: Literal["step"]
    seconds: float = 0.0
    loss: float
    examples: Count
    gradient_norm: float | None = None
    components: dict[str, tuple[float, float, float]] = {}  # in isolation: largest and mean gradient, largest output


class Promise(BaseModel, frozen=True, arbitrary_types_allowed=True):
    """What a network is, said on the clock: its file's hash, or its outputs on the first training examples."""

    event: Literal["network"]
    seconds: float = 0.0
    last: bool
    spare: bool = False  # it counts only if no later one comes in time
    examples: Count
    sha256: str | None = None
    probe: dict[str, np.ndarray] = {}

    def kept_by(self, sha256: str, probe: dict[str, Any]) -> bool:
        def close(name: str) -> bool:
            said, found = self.probe[name].astype(float), probe[name].astype(float)
            return said.shape == found.shape and np.allclose(
                said, found, 0, _TOLERANCE * np.abs(found).max(initial=0.01)
            )

        return sha256 == self.sha256 or (self.probe.keys() == probe.keys() and all(map(close, probe)))


_Message = Point | Promise | Piece
_MESSAGE: TypeAdapter[_Message] = TypeAdapter(Annotated[_Message, Field(discriminator="event")])
StopRule = Callable[[list[Point]], str | None]  # from the curve so far: why it has failed, or "" to end it well


def divergence(curve: list[Point]) -> str | None:
    """Why the run is hopeless, if its loss has exploded."""
    first, latest = curve[0].loss, curve[-_IN_A_ROW:]
    limit = first + _EXPLODED * abs(first) if first else math.inf
    if len(latest) == _IN_A_ROW and not any(math.isfinite(point.loss) and point.loss <= limit for point in latest):
        return f"diverged: its loss went from {first:.4g} to {latest[-1].loss:.4g} in {latest[-1].seconds:.1f} s"
    return None


@dataclass(frozen=True)
class Regime:
    """The terms of one training run."""

    seconds: float
    export_seconds: float | None  # off the clock; without them, the network's file must be there by the deadline
    max_examples: int | None = None
    max_flops: float | None = None
    checkpoints: bool = False  # also hand back the network each time that the examples seen have doubled
    moments: Sequence[float] = ()  # and at these shares of the budget
    isolate: bool = False  # report every step, and each component
    stop: StopRule | None = divergence

    @property
    def deadline(self) -> float:
        """With time to finish a step, and to say what the network is."""
        return 1.02 * self.seconds + 1


class Supervisor:
    """Answers a training run's reports."""

    def __init__(self, regime: Regime, validation: Validation | None = None) -> None:
        self._regime, self._validation, self._assembly = regime, validation, Assembly()
        self._began: float | None = None
        self.curve: list[Point] = []
        self.promises: list[Promise] = []
        self._with_spare: list[Promise] = []
        self.failure: str | None = None
        self.failure_kind: FailureKind | None = None

    @property
    def finished(self) -> bool:
        return bool(self.promises) and self.promises[-1].last

    def fall_back(self) -> None:
        """Once the run has ended. If its last network came too late, the one that it exported on the way counts."""
        if not self.finished and self._with_spare:
            self.promises = self._with_spare

    def respond(self, message: object) -> object:
        regime = self._regime
        if self._began is None:  # no code of the candidate's has run yet
            self._began = time.monotonic()
            probe: dict[str, object] = {"probe_rows": PROBE_ROWS, "probe_size": PROBE_SIZE, "late": LATE}
            probe |= {"validate_at": SHARES, "validated": bool(self._validation)}
            probe["export_by"] = None if regime.export_seconds else regime.deadline
            terms = ("seconds", "max_examples", "max_flops", "checkpoints", "moments", "isolate")
            return probe | {name: getattr(regime, name) for name in terms}
        seconds = time.monotonic() - self._began
        if self.failure or self.finished or seconds > regime.deadline:
            return False
        try:
            event = _MESSAGE.validate_python(message)
        except ValidationError:
            self.failure_kind, self.failure = FailureKind.MALFORMED, "it sent a malformed report"
            return False
        if isinstance(event, Piece):
            return self._receive(event, seconds)
        event = event.model_copy(update={"seconds": seconds})
        if self._validation and self._validation.verdict and isinstance(event, Point):
            self.failure_kind, self.failure = FailureKind.HOPELESS, self._validation.verdict
            return False
        if isinstance(event, Promise) and event.last and not regime.export_seconds:
            event = event.model_copy(update={"probe": {}})  # only its file's hash will do
        if isinstance(event, Promise) and event.spare:
            self._with_spare = [*self.promises, event]
        elif isinstance(event, Promise):
            self.promises = [*self.promises[:_MAX_NETWORKS], event]
        elif len(self.curve) < _MAX_POINTS:
            self.curve.append(event)
            if regime.stop and (reason := regime.stop(self.curve)) is not None:
                self.failure = reason or None
                self.failure_kind = FailureKind.DIVERGED if reason == divergence(self.curve) else FailureKind.CRITERION
                return False
        return True

    def _receive(self, piece: Piece, seconds: float) -> bool:
        """Part of a network for the validation curve. Whether more networks are wanted."""
        is_file = piece.values.dtype == np.uint8 and len(piece.shape) == 1 and piece.values.size > 0
        if not self._validation or not is_file or piece.shape[0] > MAX_SOLUTION_FILE:
            return False
        if (network := self._assembly.add(piece)) is not None:
            self._validation.take(network, seconds)
        return self._validation.wanted

    def columns(self) -> dict[str, list[float]]:
        """The curve, for the ledger: the points whose loss is finite, and the figures that all of them have."""
        points = [
            point.model_dump(exclude={"event", "components"}) for point in self.curve if math.isfinite(point.loss)
        ]
        columns = {name: [point[name] for point in points] for name in (points[0] if points else ())}
        return {
            name: [float(f"{value:.6g}") for value in values]
            for name, values in columns.items()
            if all(value is not None and math.isfinite(value) for value in values)
        }
