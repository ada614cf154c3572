"""A problem folder, read and validated."""

import os
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from nightlab import registry
from nightlab.errors import InputError
from nightlab.files import decode_text, read_text, read_toml
from nightlab.problem.config import TRAIN, ProblemConfig, Split
from nightlab.problem.confined import ConfinedModule, looks_drafted
from nightlab.problem.data_files import DataFiles, data_named
from nightlab.problem.editable import Editable, matches
from nightlab.problem.environment import compilers_of, how_to_get, packages_for, require_extra
from nightlab.problem.evaluator import Evaluator
from nightlab.problem.instances import Instance, files_at, find_splits, matching_files
from nightlab.problem.label_guard import LabelGuard
from nightlab.problem.program import Program
from nightlab.problem.shared import completed
from nightlab.problem.verifier import Assessment, Loaded, Verifier
from nightlab.sandbox import ChannelError, Limits, Sandbox, SandboxKind, View, decode, encode, gpus, in_container
from nightlab.scores import read_direction

BUILTIN = Path(__file__).parents[1] / "library" / "problems"
MAX_FIXED_BYTES = 64 << 20


def builtin_names() -> list[str]:
    """The problems that nightlab ships."""
    return sorted(path.parent.name for path in BUILTIN.glob("*/problem.toml"))


def problem_names() -> list[str]:
    """The built-in problems, and then those of installed packages."""
    return list(dict.fromkeys([*builtin_names(), *registry.names("problems")]))


def locate(source: str | os.PathLike[str]) -> Path:
    """`source` is a problem's name or a folder; `./cvrp` is the folder even though `cvrp` is built in."""
    folder = Path(os.path.expanduser(source))
    if source in builtin_names():
        folder = BUILTIN / source
    elif isinstance(source, str) and "/" not in source and registry.has("problems", source):
        named = registry.load("problems", source)  # a path, a package or a module
        folder = Path(named if isinstance(named, str | os.PathLike) else named.__file__ or next(iter(named.__path__)))
        folder = folder.parent if folder.is_file() else folder
    if folder.name == "problem.toml":
        folder = folder.parent
    if not folder.is_dir():
        raise InputError(f"'{source}' is neither a folder nor a built-in problem ({', '.join(problem_names())}).")
    return folder.resolve()


@dataclass(frozen=True)
class Choices:
    """What the user says about a problem on the command line, and its folder does not."""

    metric: str | None = None
    direction: Literal["min", "max"] | None = None
    sandbox: SandboxKind = "auto"


class Problem:
    """What is improved and how it is scored: the settings, files, instances and verifier of one folder."""

    allowance = 0.0  # seconds beyond the time limit, for a script that keeps to that limit by itself
    origins: Sequence[Path] = ()  # of a study's copy: its private folder, then the user's files that it stands for
    metric: str | None = None  # which of the figures that another tool's task reports is the score
    needs_gpu = False  # its start program cannot run without one
    notices: Sequence[str] = ()  # what the user should know about how the folder was read

    def __init__(self, source: str | os.PathLike[str], choices: Choices = Choices()) -> None:
        self.choices = choices
        own = locate(source)
        self.folders = completed(own, lambda name: BUILTIN / name if name in builtin_names() else None)
        self.folder = self.folders[0]
        self.source = os.fspath(source if source in builtin_names() else own)
        self.data_folders: dict[str, Path] = {}  # and single files, that trials may read; by their names there
        self.config = self._read_config()

    def _read_config(self) -> ProblemConfig:
        def required(name: str) -> Path:
            if not (self.folder / name).is_file():
                raise InputError(
                    f"{self.folder / name} is missing. `nightlab new DIR` writes an example. "
                    "For a repository, give `run` its benchmark with --bench COMMAND."
                )
            return self.folder / name

        config = read_toml(required("problem.toml"), ProblemConfig)
        # The training evaluator imports NumPy, which is too slow for a mere list of problems.
        entry = (
            TRAIN if config.evaluator_name == "training" else registry.load("evaluators", config.evaluator_name).entry
        )
        for name in ("program.md", "verify.py", *([] if config.run else [entry])):
            required(name)
        if self.choices.metric or self.choices.direction:
            raise InputError(
                f"--metric and --direction are for another tool's task folder. {config.name} is scored by its "
                "verify.py, in the direction that its problem.toml gives: leave them out."
            )
        self.data_folders = data_named(self.folder, config.data)
        return config

    @property
    def evaluator(self) -> Evaluator:
        """What turns its trials into scores."""
        evaluator: Evaluator = registry.load("evaluators", self.config.evaluator_name)(self)
        return evaluator

    def contract_in(self, sandbox: SandboxKind) -> str:
        """How the program is built and called, for a brief."""
        config, contract = self.config, self.evaluator.contract
        if not config.build:
            return contract
        which = f"If it has {' or '.join(config.build_for)} files, it" if config.build_for else "It"
        contract = f"{which} is built with `{config.build}`, outside the clock. {contract}"
        if config.build_for and not in_container(sandbox) and (missing := self._compilers[1]):
            return f"{contract} But this machine has no {missing[0]}, so add no file that needs the build."
        return contract

    @cached_property
    def view(self) -> View:
        """The packages and compilers that its sandboxes get. The first use may install the packages."""
        found, missing = self._compilers
        if missing and not self.config.build_for:
            raise InputError(f"This problem is built with {how_to_get(missing[0])}")
        packages = packages_for(self.config.requirements) if self.config.requirements else None
        return View(packages=packages, compilers=found, data=self.data.places)

    def require_machine(self, sandbox: SandboxKind, cluster: str | None = None) -> None:
        """Refuse where the start program cannot run, before any package is installed for it."""
        if self.needs_gpu and not cluster and not gpus.available():
            raise InputError(f"{self.name} was read, but needs an NVIDIA GPU. Use a machine that has one.")
        if self.config.requirements and not cluster:
            Sandbox(sandbox).close()

    def view_in(self, sandbox: SandboxKind) -> View:
        """A container has its packages and compilers from its image, so this machine need not have them."""
        if not in_container(sandbox):
            return self.view
        self.data.require_readable_by_all()
        return View(data=self.data.places)

    @cached_property
    def data(self) -> DataFiles:
        """What its trials read in place."""
        data = DataFiles(self.data_folders)
        if self.config.data:
            instances = [instance.path for split in self.splits.values() for instance in split]
            taken = [*self.start.files, *self.fixed_files]
            data.require_fit(self.folder / "problem.toml", [self.folder / "verify.py", *instances], taken)
        return data

    @cached_property
    def _compilers(self) -> tuple[list[Path], list[str]]:
        """Those of the build command that this machine has, and the names of the others."""
        places = compilers_of(self.config.build or "")
        return [path for path in places.values() if path], [name for name, path in places.items() if not path]

    def build_of(self, program: Program) -> str | None:
        """The command that builds this program, if it needs one."""
        patterns = self.config.build_for
        wanted = not patterns or any(matches(name, pattern) for name in program.files for pattern in patterns)
        return self.config.build if wanted else None

    def require_compilers(self, program: Program, called: str, otherwise: str) -> None:
        """Say what to install for a program that cannot be built here, where the start program needs no build."""
        if self.build_of(program) and not self.build_of(self.start) and (missing := self._compilers[1]):
            raise InputError(f"{self.name}: {called} is built with {how_to_get(missing[0])}\n{otherwise}")

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def further_inputs(self) -> Mapping[str, str]:
        """What else its scores depend on, by a name that a message can use."""
        return {}

    @property
    def further_versions(self) -> Mapping[str, str]:
        """Of tools that it runs from outside nightlab's environment."""
        return {}

    @property
    def limits(self) -> Limits:
        threads = self.config.threads  # each numeric library starts a pool of so many
        processes = max(self.evaluator.processes, 8 * threads)
        return Limits(self.config.memory_mb, threads, processes, mapped_mb=self.data.size >> 20)

    @cached_property
    def instructions(self) -> str:
        return read_text(self.folder / "program.md")

    @cached_property
    def verifier(self) -> Verifier:
        if self.config.extra:
            require_extra(self.config.extra, self.name)
        drafted = looks_drafted(self.folder) if self.config.drafted is None else self.config.drafted
        limits = Limits(max(self.config.memory_mb, Limits.memory_mb))
        confined = ConfinedModule(self.folder, self.choices.sandbox, limits) if drafted else None
        # A training script is given its arrays, so no file is meant both for it and for the verifier.
        named = [] if self.config.training else [self.folder / os.path.expanduser(name) for name in self.config.data]
        guard = LabelGuard(self.folder / "verify.py", [*self.data_folders.values()], [*map(Path.resolve, named)])
        return self.evaluator.verifier_type(self.folder, confined, guard)

    @cached_property
    def sandbox(self) -> Sandbox:
        """For an evaluator's work outside a study's trials. It lasts as long as the problem does."""
        kind = self.choices.sandbox
        opened = Sandbox(kind, self.limits, view=replace(self.view_in(kind), hidden=[*self.folders, *self.origins]))
        weakref.finalize(self, opened.close)
        return opened

    @cached_property
    def splits(self) -> dict[Split, list[Instance]]:
        return find_splits(self.folder, self.config.instances, self.source)

    @cached_property
    def start(self) -> Program:
        # A glob may match nothing as yet: it also says which files a proposer may add.
        patterns = [p for p in self.config.editable if p not in self.editable.globs or files_at(self.folder, p)]
        names = self._names("editable", patterns or self.config.editable)
        program = Program({name: read_text(self.folder / name) for name in names})
        if not self.config.run and self.evaluator.entry not in {*program.files, *self.fixed_files}:
            raise InputError(f"{self.folder / 'problem.toml'}: editable or include must name {self.evaluator.entry}.")
        return _checked(program, program, self.folder)

    @cached_property
    def editable(self) -> Editable:
        return Editable(patterns=self.config.editable, taken=[*self.fixed_files, "verify.py", "problem.toml"])

    @cached_property
    def fixed_files(self) -> dict[str, bytes]:
        """All that a trial gets beside the editable files."""
        paths = {name: self.folder / name for name in self._names("include", self.config.include)}
        if sum(path.stat().st_size for path in paths.values()) > MAX_FIXED_BYTES:
            raise InputError(
                f"{self.folder / 'problem.toml'}: include: over {MAX_FIXED_BYTES >> 20} MB, which each trial would be "
                "sent. Name fewer files."
            )
        return {name: path.read_bytes() for name, path in paths.items()}

    @cached_property
    def fixed_libraries(self) -> list[str]:
        return Program(self.included).libraries

    @cached_property
    def included(self) -> dict[str, str]:
        """The files that the solver may read and import but a proposer cannot change, as text for a brief."""
        return {name: _as_text(self.fixed_files[name]) for name in self._names("include", self.config.include)}

    def assess(self, instance: Loaded, solution: object) -> Assessment:
        """The verifier's word on a solution, held to the constraints of problem.toml."""
        return self.constrained(self.verifier.assess(instance, solution))

    def constrained(self, assessment: Assessment) -> Assessment:
        """Infeasible if one of its metrics is beyond the limits in problem.toml."""
        for name, metric in self.config.metrics.items() if assessment.status == "ok" else ():
            if (value := assessment.metrics.get(name)) is None:
                return Assessment("verifier_error", reason=f"verify.py did not give the metric '{name}'")
            if metric.min is not None and value < metric.min:
                return Assessment("infeasible", reason=f"infeasible: {name} is {value}, below {metric.min}")
            if metric.max is not None and value > metric.max:
                return Assessment("infeasible", reason=f"infeasible: {name} is {value}, above {metric.max}")
        return assessment

    def assess_read(self, instance: Loaded, solution: object) -> Assessment:
        """A solution from a file meets the same checks as a solution from the sandbox, NaN among them."""
        try:
            solution = decode(encode(solution))
        except ChannelError as error:
            return Assessment("infeasible", reason=f"the solution was refused: {error}")
        return self.evaluator.reassess(instance, solution)

    def program_in(self, folder: Path) -> Program:
        """The start program, with those of its files that `folder` has in their place."""
        names = sorted(name for pattern in self.config.editable for name in files_at(folder, pattern))
        files = {name: read_text(folder / name) for name in names if self.editable.admits(name, self.start.files)}
        if not files:
            raise InputError(f"{folder} has none of the editable files ({', '.join(self.start.files)}).")
        return _checked(self.start.changed(files), self.start, folder)

    @property
    def shipped_champion(self) -> Program | None:
        folder = self.folder / "champion"
        return self.program_in(folder) if folder.is_dir() else None

    def baseline(self, name: str) -> Program:
        return self.program_in(self.folder / self.config.baselines[name])

    def _names(self, field: str, patterns: list[str]) -> list[str]:
        names = matching_files(self.folder, field, patterns)
        private = [self.folder / "problem.toml", self.folder / "verify.py"]
        instances = self.config.instances
        for pattern in (*instances.dev, *instances.confirm, *instances.sealed):
            private += [self.folder / name for name in files_at(self.folder, pattern)]
        forbidden = {path.resolve() for path in private}
        for name in names:
            if (self.folder / name).resolve() in forbidden:
                raise InputError(
                    f"{self.folder / 'problem.toml'}: {field}: matches {name}, which a solver must not see. "
                    "Name the solver's files only."
                )
        return names


def open_problem(
    source: str | os.PathLike[str],
    *,
    metric: str | None = None,
    direction: str | None = None,
    sandbox: SandboxKind = "auto",
) -> Problem:
    """`metric` and `direction` choose the score of another tool's task. `sandbox` runs its untrusted code."""
    if direction and not read_direction(direction):
        raise InputError(f"--direction must be min or max, not '{direction}'.")
    folder, choices = locate(source), Choices(metric, read_direction(direction or ""), sandbox)
    if not (folder / "problem.toml").exists():
        for name in registry.names("evaluators"):
            if reader := registry.load("evaluators", name).recognise(folder):
                found: Problem = reader(source, choices)
                return found
    return Problem(source, choices)


def _as_text(content: bytes) -> str:
    try:
        return decode_text(content, "an included file")
    except InputError:
        return f"(a binary file of {len(content):,} bytes)"


def _checked(program: Program, parent: Program, folder: Path) -> Program:
    if error := program.fault(parent):
        raise InputError(f"{folder}{os.sep}{error}")
    return program
