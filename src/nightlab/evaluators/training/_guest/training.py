"""Calls a script's `train`, reports its progress, stops it in time, and hands back its network as ONNX.

The script shares this process and could change all of it. So the driver keeps the clock, and holds the network to
what it was told before the deadline.
"""

import copy
import hashlib
import importlib
import math
import sys
import time
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
from nightlab_outside import call

from . import Refused
from .scikit import Estimator
from .sending import send

_REPORTS, _PASSES = 100, 3
_EXPORTS_KEPT = 3  # times what an export took, for the last one
_FOR_VALIDATION = 0.025  # after an export that takes this share of its time, a run makes no more on the way


def solve(data: dict[str, Any], seed: int, time_limit: float) -> dict[str, Any]:
    """Run train.py under the driver's terms, and hand back its networks."""
    try:
        return {"networks": _Training(data, seed).run()}
    except Refused as refusal:
        return {"refused": str(refusal)}


class _Training:
    def __init__(self, data: dict[str, Any], seed: int) -> None:
        self._data, self._seed, self._names = data, seed, list(data["labels"])
        self._terms = call({"event": "begin"})
        self._began = time.monotonic()
        self._probe = {name: values[: self._terms["probe_rows"]].copy() for name, values in data["inputs"].items()}
        self._torch: Any = None
        if "torch" in sys.modules:
            self._torch = importlib.import_module(".pytorch", __package__)
            self._torch.prepare(seed)
            self._meter = self._torch.Meter()
        self._examples = 0
        self._kept: list[Any] = []
        self._spare: list[Any] = []  # what is handed back if the last export is late
        # Where the last export is on the clock, an earlier one shows how much time to keep for it.
        self._shares = self._terms["validate_at"][
            : None if self._terms["validated"] else bool(self._terms["export_by"])
        ]
        self._end: float = self._terms["seconds"]

    def run(self) -> list[Any]:
        script = importlib.import_module("train")
        if not callable(getattr(script, "train", None)):
            raise Refused("train.py has no function train(data, seed, time_limit)")
        network = self._follow(_steps(script.train(self._data, self._seed, self._terms["seconds"])))
        if not self._keep(network, last=True):
            self._kept = self._spare
        return [np.frombuffer(self._file(kept), np.uint8) for kept in self._kept]

    def _file(self, network: Any) -> bytes:
        if isinstance(network, Estimator):
            return network.export()
        return network if isinstance(network, bytes) else self._torch.export(network, self._probe, self._names)

    def _follow(self, steps: Iterator[object]) -> Any:
        terms = self._terms
        seconds, most, moments = terms["seconds"], terms["max_examples"] or math.inf, terms["moments"]
        network, loss, last, due, checkpoint = None, None, 0.0, 0.0, 1
        for count, step in enumerate(steps):
            network, own, examples, *_ = (*step, None, None) if isinstance(step, tuple) else (step, None, None)
            loss = loss if own is None else own  # the latest that has not been reported
            before = self._examples
            self._examples = self._meter.examples(network) if self._is_module(network) else before + int(examples or 0)
            if not count and terms["max_flops"]:
                most = min(most, terms["max_flops"] / (_PASSES * self._flops(network) or 1))
            now = time.monotonic() - self._began
            # The first step also pays for setting up, so it says little of the next.
            if now + (now - last) * bool(count) > self._end or 2 * self._examples - before > most:
                break
            if (now >= due or terms["isolate"]) and loss is not None:
                due, goes_on, loss = now + seconds / _REPORTS, self._report(network, loss), None
                if not goes_on:
                    break
            ahead = [share for share in moments if share > max(now / seconds, self._examples / most)]
            if terms["checkpoints"] and (self._examples >= checkpoint or ahead != moments):
                checkpoint, moments = max(2 * self._examples, 1), ahead
                self._keep(network, last=False)
            if self._shares and now >= self._shares[0] * seconds:
                file = self._hand_over(network, now / seconds)
                if file and time.monotonic() - self._began > self._end:  # there is no time for another export
                    network = file
                    break
            last = time.monotonic() - self._began
        if loss is not None:
            self._report(network, loss)
        return network

    def _hand_over(self, network: Any, share: float) -> bytes | None:
        """Export it as a spare, and for the validation curve. Only the last network has to be one that can be."""
        due, self._shares = [s for s in self._shares if s <= share], [s for s in self._shares if s > share]
        deadline, is_late = self._terms["export_by"], share - due[-1] > self._terms["late"]
        if is_late and (self._spare or not deadline):
            return None
        began = time.monotonic()
        try:
            file = self._file(self._frozen(network))
        except (Refused, RuntimeError, TypeError, ValueError):
            self._shares = []
            return None
        if deadline:
            self._end = min(self._end, deadline - _EXPORTS_KEPT * (time.monotonic() - began))
            promise = {"event": "network", "last": True, "spare": True, "examples": self._examples}
            if call(promise | {"sha256": hashlib.sha256(file).hexdigest()}):
                self._spare = [*self._kept, file]
        wanted = self._terms["validated"] and (is_late or send("network", np.frombuffer(file, np.uint8)))
        if not wanted or time.monotonic() - began > _FOR_VALIDATION * self._terms["seconds"]:
            self._shares = []
        return file

    def _flops(self, network: Any) -> int:
        """Only to know when to stop: the driver has them counted again."""
        from .describe import describe
        from .graph import Graph, read

        return int(describe(Graph(read(self._file(self._frozen(network))), self._probe, self._names))["flops"])

    def _frozen(self, network: Any) -> Any:
        if self._is_module(network):
            return self._torch.frozen(network)
        if hasattr(network, "get_params") and hasattr(network, "predict"):
            return Estimator(copy.deepcopy(network), self._probe, self._data["labels"])
        network = network.SerializeToString() if hasattr(network, "SerializeToString") else network
        if not isinstance(network, bytes):
            raise Refused(f"train() gave a {type(network).__name__}, not a torch.nn.Module, scikit-learn model or ONNX")
        return network

    def _is_module(self, network: object) -> bool:
        return bool(self._torch and self._torch.is_network(network))

    def _report(self, network: Any, loss: Any) -> bool:
        """Whether to go on. A figure that is not finite travels as text."""
        report = {"event": "step", "examples": self._examples}
        report["loss"] = _figure(float(loss.detach() if hasattr(loss, "detach") else loss))
        if self._is_module(network) and (norm := self._torch.gradient_norm(network)) is not None:
            report["gradient_norm"] = _figure(norm)
        if self._is_module(network) and self._terms["isolate"]:
            report["components"] = {name: [*map(_figure, own)] for name, own in self._meter.components(network).items()}
        return bool(call(report))

    def _keep(self, network: Any, *, last: bool) -> bool:
        """Whether the driver still wants a network."""
        promise: dict[str, Any] = {"event": "network", "last": last, "examples": self._examples}
        network = self._frozen(network)
        if last and self._terms["export_by"]:
            network = self._file(network)
        if isinstance(network, bytes):
            promise["sha256"] = hashlib.sha256(network).hexdigest()
        else:
            is_torch = not isinstance(network, Estimator)
            outputs = self._torch.outputs(network, self._probe, self._names) if is_torch else network.outputs()
            promise["probe"] = {name: values.ravel()[: self._terms["probe_size"]] for name, values in outputs.items()}
        self._kept.append(network)
        return bool(call(promise))


def _figure(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def _steps(result: object) -> Iterator[object]:
    if isinstance(result, Generator):
        result = yield from result
    if result is not None:
        yield result
