"""What the task folders of other tools have in common: no verifier, and no list of what a trial needs."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from nightlab.errors import InputError
from nightlab.evaluators.command.evaluator import ENTRY, CommandProblem
from nightlab.evaluators.command.toolchain import find_toolchain
from nightlab.files import read_text
from nightlab.problem import Program
from nightlab.problem.config import InstancesConfig, ProblemConfig
from nightlab.problem.editable import matches
from nightlab.problem.environment import is_installed
from nightlab.problem.instances import is_tool_folder
from nightlab.problem.problem import MAX_FIXED_BYTES
from nightlab.problem.tree import SOURCES
from nightlab.sandbox import Limits, View

GUEST = Path(__file__).with_name("_guest")
_NOT_THE_TASK = {"openevolve_output", "node_modules"}
_MANIFESTS = ("Cargo.toml", "Project.toml", "Manifest.toml")
_PROGRAMS = (*SOURCES, ".r", ".m", ".hs", ".swift", ".scala", ".lean", ".sql", ".mlir", ".metal", ".f")
_NO_PROGRAM = re.compile(r"_.*|eval.*|run_evo.*|best_.*|test.*|results?(_.*)?")


class TaskProblem(CommandProblem):
    """A task whose Python evaluator is given the path of a program, and may run other tools on it."""

    @cached_property
    def program(self) -> str:
        """The file or folder to improve: by its name, else by its EVOLVE-BLOCK marks, else as the only other code."""
        entries = sorted(
            path
            for path in self.folder.glob("[!.]*")
            if not _NO_PROGRAM.fullmatch(path.name) and path.name not in _NOT_THE_TASK and not is_tool_folder(path)
        )
        code = {entry: files for entry in entries if (files := _code_in(entry))}
        found = (
            [path for path in entries if path.stem == "initial_program"]
            or [path for path in entries if path.stem in ("initial", "init_program")]
            or [path for path, files in code.items() if any(b"EVOLVE-BLOCK-START" in f.read_bytes() for f in files)]
            or [*code]
            or [path for path in entries if path.name.startswith("init")]
        )
        if len(found) != 1:
            among = f" among {', '.join(path.name for path in found)}" if found else ""
            raise InputError(f"{self.folder}: which is the program{among}? Name one file or folder initial_program.")
        return found[0].name

    def config_with(self, time_limit: float) -> ProblemConfig:
        """Its one instance is its evaluator's file."""
        program, needs = self.folder / self.program, self.folder / "requirements.txt"
        suffixes = sorted({file.suffix for file in _code_in(program)}) or [""]
        return ProblemConfig(
            name=self.folder.name[:100],
            direction=self.choices.direction or "max",
            time_limit=time_limit,
            editable=[self.program] if program.is_file() else [f"{self.program}/**/*{end}" for end in suffixes],
            evaluator="command",
            requirements=missing_requirements(read_text(needs).splitlines() if needs.exists() else ()),
            instances=InstancesConfig(dev=[self.mark]),
        )

    def files_with(self, harness: str) -> dict[str, bytes]:
        """What a trial gets beside the program."""
        files = task_files(self.folder, lambda name: any(matches(name, glob) for glob in self.config.editable))
        files[ENTRY] = (GUEST / harness).read_bytes()
        return files | {
            "_nightlab_task.py": (GUEST / "task.py").read_bytes(),
            "_nightlab_program": self.program.encode(),
        }

    @cached_property
    def fixed_libraries(self) -> list[str]:
        names = Program({self.mark: read_text(self.folder / self.mark)}).libraries
        return [name for name in names if not name.startswith(("openevolve", "shinka"))]

    @cached_property
    def _tools(self) -> set[str]:
        """The installed programs that its evaluator may start."""
        sources = [content for name, content in self.fixed_files.items() if name.endswith(".py") and name[0] != "_"]
        starting = b"\n".join(source for source in sources if re.search(rb"subprocess|os\.system|popen", source))
        words = {word.decode() for word in re.findall(rb"""[\[(]\s*f?["']([\w+.-]+)[ "']""", starting)}
        return {word for word in words if shutil.which(word) and not word.startswith("python")}

    @cached_property
    def view(self) -> View:
        """With the user's toolchains, as a repository's commands have them."""
        if not self._tools:
            return super().view
        toolchain = find_toolchain(self._tools, self.folder, self.fixed_files)
        variables = {name: value for name, value in toolchain.variables.items() if not name.startswith("PYTHON")}
        return replace(super().view, shown=toolchain.shown, variables=variables)

    @property
    def limits(self) -> Limits:
        return replace(super().limits, processes=256, scratch_mb=1024) if self._tools else super().limits


def _code_in(entry: Path) -> list[Path]:
    return [path for path in (entry, *entry.rglob("*")) if path.suffix.lower() in _PROGRAMS and path.is_file()]


def missing_requirements(lines: Iterable[str]) -> list[str]:
    """Those of a requirements file that are not installed."""
    missing = []
    for line in lines:
        with contextlib.suppress(InvalidRequirement):  # a comment, or an option of pip's
            need = Requirement(line.partition(" #")[0])
            if not need.name.lower().startswith(("openevolve", "shinka")) and not is_installed(need):
                missing.append(str(need))
    return missing


def task_files(root: Path, left_out: Callable[[str], bool]) -> dict[str, bytes]:
    """A folder's files, less hidden ones, results, and configs, which may hold a key."""
    files, size = {}, 0
    for folder, folders, names in os.walk(root):
        visible = (name for name in folders if not name.startswith(".") and name not in _NOT_THE_TASK)
        built = "target" if "Cargo.toml" in names else None
        folders[:] = [name for name in visible if name != built and not is_tool_folder(Path(folder, name))]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            name = path.relative_to(root).as_posix()
            is_config = path.suffix in (".yaml", ".yml", ".toml") and path.name not in _MANIFESTS
            if left_out(name) or is_config or path.is_symlink():
                continue
            if (size := size + path.stat().st_size) > MAX_FIXED_BYTES:
                raise InputError(f"{root} holds over {MAX_FIXED_BYTES >> 20} MB, which each trial would be sent.")
            files[name] = path.read_bytes()
    return files
