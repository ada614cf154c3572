"""An OpenEvolve task folder (initial_program.py, evaluator.py, config.yaml), seen as a problem."""

import re
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

import yaml
from pydantic import AliasPath, BaseModel, Field, ValidationError

from nightlab.errors import InputError, field_errors
from nightlab.evaluators.command.evaluator import ENTRY, choose_among, ending_of
from nightlab.evaluators.peers.folder import TaskProblem
from nightlab.files import decode_text, read_text
from nightlab.problem.config import MAX_TIME_LIMIT, ProblemConfig
from nightlab.sandbox import Job, encode
from nightlab.scores import direction_of

_COMBINED = "combined_score"
_SECTIONS = {"llm", "prompt", "evaluator", "database", "max_iterations"}  # by which a YAML file is a config
_FLAGS = ("validity", "valid", "is_valid", "feasible", "runs_successfully", "compile_success")


class _Config(BaseModel):
    instructions: str | None = Field(None, validation_alias=AliasPath("prompt", "system_message"))
    timeout: float = Field(300, validation_alias=AliasPath("evaluator", "timeout"), gt=0, le=MAX_TIME_LIMIT)
    features: list[str] | int = Field([], validation_alias=AliasPath("database", "feature_dimensions"))
    cascade: bool = Field(True, validation_alias=AliasPath("evaluator", "cascade_evaluation"))
    thresholds: list[float] = Field([0.5, 0.75, 0.9], validation_alias=AliasPath("evaluator", "cascade_thresholds"))
    # A section that is no table is refused.
    prompt: dict[Any, Any] | None = None
    evaluator: dict[Any, Any] | None = None
    database: dict[Any, Any] | None = None


class OpenEvolveProblem(TaskProblem):
    """Reads the folder, and settles which metric is the score."""

    mark = "evaluator.py"
    _task = _Config.model_validate({})

    def _read_config(self) -> ProblemConfig:
        configs = _configs_in(self.folder)
        path = configs[0] if configs else self.folder / "config.yaml"
        try:
            self._yaml = (yaml.safe_load(read_text(path)) if path.exists() else None) or {}
            self._task = _Config.model_validate(self._yaml)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
        except ValidationError as error:
            raise InputError(f"{path}: {field_errors(error)}.") from error
        self.instructions = self._task.instructions or "Improve the program's score."
        if len(configs) > 1:
            read, *others = (config.relative_to(self.folder).as_posix() for config in configs)
            self.notices = [f"{read} was read, and not {', '.join(others)}. To use another, copy it to config.yaml."]
        return self.config_with(self._task.timeout)

    @cached_property
    def metric(self) -> str:  # type: ignore[override]  # a cached property can be set
        """The user's choice, else combined_score, else the only metric that there is. Never a mean of several."""
        metric = self.choices.metric
        if not metric:
            named = re.search(f"[\"']{_COMBINED}[\"']", read_text(self.folder / self.mark))
            metric = _COMBINED if named else self._only_metric()
        if not self.choices.direction and "score" not in metric.lower() and direction_of(metric) == "min":
            raise InputError(f"{self.name}: is a lower or a higher {metric} better? Give --direction min or max.")
        return metric

    def _only_metric(self) -> str:
        """Run the start program to see what the evaluator reports."""
        files: dict[str, str | bytes] = {**self.fixed_files, **self.start.files}
        run = self.sandbox.run(Job(files, encode(None), 0, self.config.time_limit, self.fixed_libraries, ENTRY))
        found = ending_of(run)
        if fault := run.failure or found.reason:
            raise InputError(f"{self.name}: the start program fails, so its metrics are unknown: {fault}")
        if _COMBINED in found.metrics:
            return _COMBINED
        features = self._task.features
        # OpenEvolve's own feature `score` is the score, whatever the metric's name.
        no_scores = {*_FLAGS, *(features if isinstance(features, list) else ())} - {"score"}
        left = [name for name in found.metrics if name not in no_scores]
        if len(left) != 1:
            raise InputError(f"{self.name}: {choose_among(found, _COMBINED)}")
        return left[0]

    @cached_property
    def fixed_files(self) -> dict[str, bytes]:
        return self.files_with("openevolve.py") | {"config.yaml": yaml.safe_dump(_without_keys(self._yaml)).encode()}

    @property
    def contract(self) -> str:
        return (
            "The task's own evaluator runs the program. Keep the names and signatures that it may call. "
            f"The score is its `{self.metric}`."
        )

    @cached_property
    def stages(self) -> list[float]:
        """Of the cascade, all but the last. For another score than combined_score, only a failure drops a candidate."""
        count = len(set(re.findall(r"def evaluate_stage(\d)", read_text(self.folder / self.mark))))
        thresholds = self._task.thresholds[: max(count - 1, 0)] if self._task.cascade else []
        return thresholds if (self.metric, self.config.direction) == (_COMBINED, "max") else [-inf] * len(thresholds)


def _configs_in(folder: Path) -> list[Path]:
    """The task's configs, config.yaml first. OpenEvolve is told the name of one, so it can be any."""
    paths = [path for pattern in ("[!.]*.y*ml", "config*/*.y*ml") for path in folder.glob(pattern)]
    section = re.compile(rf"(?m)^({'|'.join(_SECTIONS)})\s*:")
    configs = [path for path in paths if "config" in path.stem or section.search(decode_text(path.read_bytes(), path))]
    return sorted(configs, key=lambda path: (path.parent != folder, path.stem != "config", path.stem, path.suffix))


def _without_keys(config: Any, depth: int = 0) -> Any:
    if not isinstance(config, dict) or depth > 4:
        return config
    kept = {key: value for key, value in config.items() if key != "llm" and "api_key" not in str(key).lower()}
    return {key: _without_keys(value, depth + 1) for key, value in kept.items()}
