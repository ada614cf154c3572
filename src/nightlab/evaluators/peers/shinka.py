"""A ShinkaEvolve task folder (initial.py, evaluate.py), seen as a problem."""

import ast
import contextlib
import re
from functools import cached_property
from pathlib import Path

import yaml

from nightlab.evaluators.peers.openevolve import OpenEvolveProblem
from nightlab.files import read_text
from nightlab.problem.config import MAX_TIME_LIMIT, ProblemConfig
from nightlab.problem.program import parse


class ShinkaProblem(OpenEvolveProblem):
    """Its launcher and its YAML files are read for the task's words and time limit, and never run."""

    mark = "evaluate.py"

    @classmethod
    def is_at(cls, folder: Path) -> bool:
        return super().is_at(folder) and b"--program_path" in (folder / cls.mark).read_bytes()

    def _read_config(self) -> ProblemConfig:
        launchers = {path.name: read_text(path) for path in sorted(self.folder.glob("run_evo*.py"))}
        configs = [read_text(path) for path in sorted(self.folder.glob("*.y*ml"))]
        texts = [*map(_message_in_code, launchers.values()), *map(_message_in_config, configs)]
        self.instructions = next(filter(None, texts), "Improve the program's score.")
        limit = re.search(
            r"""\btime["']?\s*[=:]\s*["'](\d+):(\d\d):(\d\d)""", "\n".join([*launchers.values(), *configs])
        )
        seconds = int(limit[1]) * 3600 + int(limit[2]) * 60 + int(limit[3]) if limit else 0
        return self.config_with(float(min(seconds or 300, MAX_TIME_LIMIT)))

    @cached_property
    def fixed_files(self) -> dict[str, bytes]:
        return {name: data for name, data in self.files_with("shinka.py").items() if not name.startswith("run_evo")}


def _message_in_code(source: str) -> str | None:
    with contextlib.suppress(SyntaxError):
        for node in ast.walk(parse(source)):
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str(text)))
                    | ast.keyword(arg=str(name), value=ast.Constant(value=str(text)))
                ) if name.lower().endswith("sys_msg"):
                    return text
    return None


def _message_in_config(source: str) -> str | None:
    with contextlib.suppress(yaml.YAMLError, RecursionError):
        match yaml.safe_load(source):
            case {"evo_config": {"task_sys_msg": str(text)}}:
                return text
    return None
