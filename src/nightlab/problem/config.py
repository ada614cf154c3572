"""problem.toml."""

import shlex
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nightlab.scores import read_direction

Split = Literal["dev", "confirm", "sealed"]
SPLITS: tuple[Split, ...] = ("dev", "confirm", "sealed")
MAX_TIME_LIMIT = 86_400
TRAIN = "train.py"


def _requirement(text: str) -> str:
    from packaging.requirements import Requirement  # slow to import

    return str(Requirement(text))


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_command(value: object) -> object:
    return shlex.join(value) if isinstance(value, list) and all(isinstance(word, str) for word in value) else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _as_direction(value: object) -> object:
    return read_direction(value) or value if isinstance(value, str) else value


def _not_score(name: str) -> str:
    if name == "score":
        raise ValueError("'score' is the first objective already; give this metric another name")
    return name


def _inside_folder(pattern: str) -> str:
    path = PurePosixPath(pattern)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"'{path}' must name files inside the problem's folder")
    return pattern


Direction = Annotated[Literal["min", "max"], BeforeValidator(_as_direction)]
Command = Annotated[str, BeforeValidator(_as_command), Field(min_length=1)]
Patterns = Annotated[list[str], BeforeValidator(_as_list)]
OwnPath = Annotated[str, AfterValidator(_inside_folder)]
OwnPatterns = Annotated[Patterns, AfterValidator(lambda patterns: [*map(_inside_folder, patterns)])]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class InstancesConfig(_Table):
    """The [instances] table."""

    dev: Patterns = Field(min_length=1)
    confirm: Patterns = []
    sealed: Patterns = []
    public: bool = False
    source: str = ""


class MetricConfig(_Table):
    """With a direction, a metric is a further objective; with limits, a constraint."""

    description: str = ""
    direction: Direction | None = None
    min: float | None = None
    max: float | None = None


class TrainingConfig(_Table):
    """The [training] table."""

    family: Annotated[Literal["any", "transformer"], BeforeValidator(_lower)] = "any"
    tokens: Patterns = []  # the inputs whose positions are a transformer's tokens
    causal: bool = True  # where labels are later parts of an input, no output may depend on its own
    likelihood: Patterns = []  # outputs that are logits over their labels' classes; `score` gets log-likelihoods
    export_limit: float | None = Field(default=None, ge=0, le=MAX_TIME_LIMIT)  # seconds off the clock, for the export
    inference_limit: float = Field(default=120.0, gt=0, le=MAX_TIME_LIMIT)

    @model_validator(mode="after")
    def _a_transformer_has_tokens(self) -> Self:
        if bool(self.tokens) != (self.family == "transformer"):
            raise ValueError('family = "transformer" and tokens go together')
        return self


class ProblemConfig(_Table):
    """All of problem.toml."""

    name: str = Field(min_length=1, max_length=100)
    description: str = ""
    score: str = Field(default="", max_length=100)  # what it is called, such as "accuracy"
    direction: Direction
    time_limit: float = Field(gt=0, le=MAX_TIME_LIMIT)
    memory_mb: int = Field(default=2048, ge=64, le=1 << 24)
    threads: int = Field(default=1, ge=1)
    gpu: bool = False
    dev_trials: int = Field(default=20, ge=2, le=10_000)
    worst: float | None = None
    min_gain: float = Field(default=0.0, ge=0)
    resolution: float = Field(default=0.0, ge=0)
    scale: float | None = Field(default=None, gt=0)
    objective: Annotated[Literal["score", "time"], BeforeValidator(_lower)] = "score"
    build: Command | None = None
    build_for: OwnPatterns = []  # with these, only a program that has such a file is built
    run: Command | None = None
    requirements: list[Annotated[str, AfterValidator(_requirement)]] = []
    extra: str | None = None
    evaluator: str | None = None
    drafted: bool | None = None  # a model wrote verify.py, so it runs in the sandbox
    hunt: bool = False  # its studies look for a best solution, unless they are told otherwise
    baselines: dict[str, OwnPath] = {}
    editable: OwnPatterns = ["solver.py"]
    include: OwnPatterns = []
    data: Patterns = []  # files and folders that trials read where they are
    metrics: dict[Annotated[str, AfterValidator(_not_score)], MetricConfig] = {}
    training: TrainingConfig | None = None
    instances: InstancesConfig

    @property
    def evaluator_name(self) -> str:
        """In the registry."""
        return self.evaluator or ("training" if self.training else "solver")

    @model_validator(mode="before")
    @classmethod
    def _defaults_for_training(cls, given: object) -> object:
        if isinstance(given, dict) and ("training" in given or given.get("evaluator") == "training"):
            if given.get("run") or str(given.get("objective")).lower() == "time":
                raise ValueError('training: goes with neither `run` nor objective = "time"')
            defaults = {"editable": [TRAIN], "dev_trials": 4, "memory_mb": 4096, "training": {}}
            return defaults | given | {"extra": "train"}
        return given

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.build_for and not self.build:
            raise ValueError("build_for: needs a `build` command")
        if self.objective == "time" and self.direction != "min":
            raise ValueError('direction: must be "min" where the objective is "time"')
        return self
