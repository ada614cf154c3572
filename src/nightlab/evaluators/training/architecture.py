"""What a network's graph says about it. Nothing here comes from the training script's own word."""

from dataclasses import dataclass

from pydantic import BaseModel

from nightlab.problem.evaluator import Control


class Layer(BaseModel, frozen=True):
    """One operator that computes something from the inputs. Those that only reshape or convert are left out."""

    operator: str  # as ONNX names it, or "Input"
    name: str  # the script's own, such as "blocks.0.attention"; it may be empty, and is untrusted text
    sources: list[int]  # places of earlier layers
    shape: list[int]  # of its result, for one example
    parameters: int  # the stored numbers that it is the first to use
    flops: int


class Architecture(BaseModel, frozen=True):
    """A network's structure and size, read from its graph."""

    layers: list[Layer]  # the inputs first; each after its sources
    outputs: dict[str, int]  # the layer that gives each
    parameters: int  # every number that the graph stores
    flops: int  # for one example; a multiply-add counts twice
    operators: dict[str, int]  # how often each kind occurs
    family: str  # transformer, convolutional, hybrid, recurrent, trees or dense
    fingerprint: str  # equal for graphs that differ only in names, sizes, depth and activations


@dataclass(frozen=True)
class LearningControl(Control):
    """Its verdict is "learned", "hard-wired" or "no better than chance"."""

    score: float | None  # of the network itself
    chance: float | None
    redrawn: tuple[float, float] | None  # the lowest and the highest score of the draws
    shuffled: float | None
