"""What a study was asked to do. It is stored with the study."""

from pydantic import BaseModel, ConfigDict, Field

from nightlab.config import SearchConfig
from nightlab.problem.config import MAX_TIME_LIMIT
from nightlab.providers import ModelsConfig, Routing
from nightlab.sandbox import SandboxKind
from nightlab.scores import Reference

SCORE = "score"


class HuntSettings(BaseModel, frozen=True):
    """What makes a study a hunt for the best solutions of some instances."""

    references: dict[str, Reference | None]  # for each of them, by its name
    suffix: str  # of a solution's file


class Settings(BaseModel):
    """The options of a study, with every default filled in."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    problem: str  # a built-in name, or the folder
    metric: str | None = None  # of another tool's task: the figure that is the score,
    direction: str | None = None  # and which way is better
    routing: Routing
    models: ModelsConfig
    search: SearchConfig
    candidates: int | None = Field(ge=0)
    hours: float | None = Field(gt=0)
    budget: float | None = Field(ge=0)
    trials: int | None = Field(default=None, ge=1)
    workers: int = Field(ge=1)
    time_limit: float = Field(gt=0, le=MAX_TIME_LIMIT)
    seed: int
    sandbox: SandboxKind
    probe: list[str]  # the dev instances of a probe; empty otherwise
    cluster: str | None = None
    hunt: HuntSettings | None = None
    started_from: str = ""  # which program, and why
    asked_workers: int | None = Field(default=None, ge=1)  # on a cluster, `workers` is what it had at the start
