"""An autoresearch folder (prepare.py, train.py, program.md), seen as a problem."""

import json
import os
import re
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from pydantic import AliasPath, BaseModel, Field

from nightlab.errors import InputError
from nightlab.evaluators.command.evaluator import ENTRY, CommandProblem
from nightlab.evaluators.peers.folder import GUEST, missing_requirements, task_files
from nightlab.evaluators.peers.model_caches import caches_named_in, lacks_its_model
from nightlab.evaluators.peers.orders import without_orders
from nightlab.files import read_text, read_toml
from nightlab.problem.config import MAX_TIME_LIMIT, TRAIN, Direction, InstancesConfig, ProblemConfig
from nightlab.problem.program import Program
from nightlab.sandbox import Limits, SandboxKind, gpus
from nightlab.sandbox.cores import usable_cores
from nightlab.scores import direction_of

_SETTINGS, _DATA = "autoresearch.toml", ".cache/autoresearch"
_MOST_THREADS = 8  # by default
_NO_MODEL = (
    "The code loads something from Hugging Face that is not in its cache here, and a trial has no network. "
    "Run train.py once yourself, which downloads it."
)
_ON_CUDA = re.compile(r"""(\.device\(|\.to\(|device *= *)["']cuda(:\d+)?["']|\.cuda\(\)""")
_RESULTS = (".log", ".ipynb", ".png", ".svg", ".pdf", ".html", ".lock", ".md", ".patch")


class _Settings(BaseModel, extra="forbid"):
    metric: str | None = None
    direction: Direction | None = None
    memory_mb: int = Field(default=16384, ge=64, le=1 << 24)
    threads: int | None = Field(default=None, ge=1)
    data: str = "~/.cache/autoresearch"


class _PyProject(BaseModel):
    dependencies: list[str] = Field([], validation_alias=AliasPath("project", "dependencies"))


class AutoresearchProblem(CommandProblem):
    """Reads the folder, and settles which printed figure is the score."""

    mark = "prepare.py"

    def _read_config(self) -> ProblemConfig:
        path, project = self.folder / _SETTINGS, self.folder / "pyproject.toml"
        settings = read_toml(path, _Settings) if path.exists() else _Settings()
        self._sources = {name: read_text(self.folder / name) for name in (TRAIN, "prepare.py", "program.md")}
        self.metric = metric = self.choices.metric or settings.metric or self._printed_metric()
        stated = settings.direction if settings.metric in (None, metric) else None
        if not (direction := self.choices.direction or stated or direction_of(metric)):
            raise InputError(
                f"Is a lower or a higher {metric} better? Give --direction min or max, or write "
                f'direction = "min" or "max" in {path}.'
            )
        budget = re.search(r"(?m)^TIME_BUDGET\b[^=\n]*=\s*([0-9][0-9_]*\.?[0-9]*)\s*(#|$)", self._sources["prepare.py"])
        seconds = float(budget[1].replace("_", "")) if budget else 0.0
        has_budget = 0 < seconds <= MAX_TIME_LIMIT
        self.allowance = max(seconds, 60.0) if has_budget else 0.0
        if (data := (self.folder / os.path.expanduser(settings.data)).resolve()).is_dir():
            self.data_folders[_DATA] = data
        code = "\n".join(read_text(file) for file in sorted(self.folder.glob("*.py")))
        self._caches = caches_named_in(code)
        self.data_folders |= self._caches
        self.notices = [_NO_MODEL] if lacks_its_model(code, self._caches) else []
        share = usable_cores() // (len(gpus.available()) or 1)  # one trial runs on each GPU
        self.needs_gpu = bool(_ON_CUDA.search(self._sources[TRAIN])) and "is_available" not in self._sources[TRAIN]
        needs = read_toml(project, _PyProject).dependencies if project.exists() else []
        return ProblemConfig(
            name=self.folder.name[:100],
            direction=direction,
            time_limit=seconds if has_budget else 600.0,
            memory_mb=settings.memory_mb,
            threads=settings.threads or min(max(share, 1), _MOST_THREADS),
            gpu=True,
            dev_trials=4,
            editable=[TRAIN],
            evaluator="command",
            requirements=missing_requirements(needs),
            instances=InstancesConfig(dev=["prepare.py"]),
        )

    def _printed_metric(self) -> str:
        """The validation figure that the code prints; of several, the one that program.md names most."""
        code = self._sources[TRAIN] + self._sources["prepare.py"]
        printed = list(dict.fromkeys(re.findall(r"""print\(\s*f?["'](?:\\n)?([A-Za-z_][\w/]*)\s*:""", code)))
        names = [name for name in printed if name.lower().startswith(("val", "test", "eval"))] or printed
        mentions = {name: len(re.findall(rf"\b{name}\b", self._sources["program.md"])) for name in names}
        likely = [name for name in names if mentions[name] == max(mentions.values())]
        if len(likely) != 1:
            choice = f" ({', '.join(likely)})" if likely else ""
            raise InputError(
                f'Which figure is the score{choice}? Give --metric NAME, or write metric = "NAME" in '
                f"{self.folder / _SETTINGS}."
            )
        return str(likely[0])

    def require_machine(self, sandbox: SandboxKind, cluster: str | None = None) -> None:
        super().require_machine(sandbox, cluster)
        uses_cache = re.search(r"\.cache\W+autoresearch", self._sources["prepare.py"])
        if self.config.requirements and uses_cache and _DATA not in self.data_folders:
            raise InputError(f"{self.name} has no data yet, and a trial has no network. Run its prepare.py first.")

    @property
    def limits(self) -> Limits:
        return replace(super().limits, processes=max(256, 8 * self.config.threads), scratch_mb=2048)

    @cached_property
    def instructions(self) -> str:
        return without_orders(self._sources["program.md"])

    @cached_property
    def included(self) -> dict[str, str]:
        return {"prepare.py": self._sources["prepare.py"]}

    @cached_property
    def fixed_files(self) -> dict[str, bytes]:
        def left_out(name: str) -> bool:
            path = PurePath(name)
            report = any(any((self.folder / folder).glob(".nightlab-*.json")) for folder in path.parents[:-1])
            return name == TRAIN or path.suffix in _RESULTS or path.name == "results.tsv" or report

        task = {"allowance": self.allowance}
        harness = {ENTRY: (GUEST / "autoresearch.py").read_bytes(), "_nightlab_task.json": json.dumps(task).encode()}
        return task_files(self.folder, left_out) | harness

    @cached_property
    def fixed_libraries(self) -> list[str]:
        return [name for name in Program(self.included).libraries if name != "train"]

    @property
    def contract(self) -> str:
        models = [name.partition("--")[2].replace("--", "/") for name in self._caches if "--" in name]
        cached = f" Of Hugging Face's hub it has only {', '.join(models[:20])}." if models else ""
        return (
            f"train.py is run as a script, and must print `{self.metric}: VALUE`. prepare.py is fixed. The lab "
            "runs it, keeps the log and decides what stays. Each trial has its own seed, whichever seed the script "
            f"sets.{cached}"
        )
