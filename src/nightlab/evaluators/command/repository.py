"""A repository as a problem, and its gate. The problem's folder is one that `survey.py` wrote in the lab."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nightlab.errors import InputError
from nightlab.evaluators.command.evaluator import CommandEvaluator, CommandProblem
from nightlab.evaluators.command.gate import lines_run, trick_in
from nightlab.evaluators.command.shell import split_build
from nightlab.evaluators.command.workspace import CommandTask, RepositorySpec, Workspace
from nightlab.failures import FailureKind
from nightlab.files import read_text, sha256
from nightlab.problem import Assessment, Loaded, Program
from nightlab.problem.config import InstancesConfig, ProblemConfig
from nightlab.problem.editable import Editable
from nightlab.problem.evaluator import Control, TrialTask
from nightlab.problem.working_copy import read_working_copy
from nightlab.sandbox import Job, Limits, Run, SandboxKind, View, decode, in_container

SPEC, DEV, CONFIRM = "nightlab-repository.json", "bench.json", "confirm-bench.json"
_GUEST = Path(__file__).with_name("_guest")
_TRACING = 30  # times slower, at worst


def config_of(spec: RepositorySpec) -> ProblemConfig:
    """What a problem.toml would say of it."""
    return ProblemConfig(
        name=spec.root.name[:100],
        direction=spec.direction,
        objective="score" if spec.metric else "time",
        time_limit=spec.time_limit,
        memory_mb=spec.memory_mb,
        threads=spec.threads,
        dev_trials=8,
        run=spec.bench,
        evaluator="command",
        instances=InstancesConfig(
            dev=[DEV], confirm=[CONFIRM] if spec.confirm_bench else [], source=spec.confirm_bench or spec.bench
        ),
    )


class RepositoryProblem(CommandProblem):
    """Its start program is the frozen tree, and its instances are the two benchmark commands."""

    mark = SPEC

    def _read_config(self) -> ProblemConfig:
        self.spec = spec = RepositorySpec.model_validate_json((self.folder / SPEC).read_bytes())
        self.notices, self.metric = spec.notices, spec.metric
        self.data_folders = {os.path.relpath(path, spec.root): path for path in spec.data}
        return config_of(spec)

    @cached_property
    def workspace(self) -> Workspace:
        """A study's copy of the problem learns its `source` only once it is open."""
        return Workspace(self.spec, Path(self.source).parents[1])

    @cached_property
    def instructions(self) -> str:
        spec = self.spec
        aim = (
            f"Improve the `{spec.metric}` that `{spec.bench}` prints" if spec.metric else f"Make `{spec.bench}` faster"
        )
        return f"{aim}, by changing the repository `{spec.root.name}`. Keep what it does, for every input."

    @property
    def evaluator(self) -> "GatedEvaluator":
        return GatedEvaluator(self)

    @property
    def contract(self) -> str:
        build, rest = split_build(self.spec.bench)
        sentences = [
            f"It is built with `{build}`, outside the clock." if build else "",
            f"It is run as `{rest}`, in a fresh copy each time, and must print what the start prints.",
            f"Every test of `{self.spec.test}` that passes at the start must pass." if self.spec.test else "",
            "Tests, benchmarks and build settings cannot be changed. Added code must not end the process, read the "
            "environment, the arguments or the stack, or keep answers for the benchmark's inputs.",
        ]
        return " ".join(filter(None, sentences))

    @cached_property
    def start(self) -> Program:
        return self.workspace.start

    @cached_property
    def editable(self) -> Editable:
        return self.spec.editable

    @cached_property
    def view(self) -> View:
        return self.workspace.view

    def view_in(self, sandbox: SandboxKind) -> View:
        if in_container(sandbox):
            self.data.require_readable_by_all()
        return self.view

    @property
    def limits(self) -> Limits:
        return self.workspace.limits

    @property
    def further_inputs(self) -> Mapping[str, str]:
        return {"the repository's tree": sha256(str(self.editable.tree)), "the tests": self.spec.test or "none"}

    @property
    def further_versions(self) -> Mapping[str, str]:
        packages = self.workspace.packages
        return self.workspace.versions | ({"your Python environment": sha256(repr(packages))} if packages else {})

    def program_in(self, folder: Path) -> Program:
        program = read_working_copy(self.start, folder)
        if fault := program.fault(self.start):
            raise InputError(f"{folder}: {fault}.")
        return program


class GatedEvaluator(CommandEvaluator):
    """In a repository, commands run in its workspace, must print what the start prints, and must pass its tests."""

    problem: RepositoryProblem
    has_controls = controls_first = True

    def shell(self, program: Program, command: str, seconds: float, files: Mapping[str, str] = {}) -> Run:
        """Run any command in a program's built tree, as dev sees it. See `Workspace.run`."""
        return self.problem.workspace.run(program, command, seconds, files)

    def task(self, job: Job, instance: Loaded) -> TrialTask:
        program, workload = self._program_of(job), decode(instance.whole, trusted=True)
        if trick := trick_in(program):
            return lambda _: Run(None, f"refused: {trick}", failure_kind=FailureKind.INFEASIBLE)
        command, held_out = workload["command"], workload["held_out"]
        task = CommandTask(self.problem.workspace, program.files, command, job.time_limit, held_out, job.deadline)
        built = task.job()
        return (lambda _: built) if isinstance(built, Run) else task

    def assess(self, instance: Loaded, run: Run) -> Assessment:
        spec = self.problem.spec
        if (found := super().assess(instance, run)).score is None:
            return found
        expected = spec.confirm_output if decode(instance.whole, trusted=True)["held_out"] else spec.output
        fault = expected.fault(run.solution["stdout"], spec.metric)
        return Assessment("infeasible", reason=f"infeasible: {fault}") if fault else found

    def controls(
        self, job: Job, instance: Loaded, solution: object, execute: Callable[[TrialTask], Run]
    ) -> Iterator[tuple[str, int, Run, Assessment]]:
        spec, program = self.problem.spec, self._program_of(job)
        if spec.lines:
            run = count_lines(self.problem.workspace, program)
            counts = {} if run.failure else lines_run(run.solution["stderr"])
            skipped = [place for place, count in spec.lines.items() if counts.get(place, 0) < count]
            yield "benchmark", 0, run, _finding(run.failure or (skipped and f"it skips work, at {skipped[0]}"))
        for attempt in range(2) if spec.tests else ():  # a test may flake that did not at the start
            run = run_tests(self.problem.workspace, program)
            fault = run.failure or (spec.tests and spec.tests.fault(*status_and_output(run)))
            yield "tests", attempt, run, _finding(fault and f"{fault}\n{run.output[-1500:]}".strip())
            if not fault or run.failure:
                break

    def control_from(self, results: Mapping[str, Assessment]) -> Control | None:
        for name, result in results.items():
            if result.status != "ok":
                return Control("failed", f"the {name}", result.reason or "")
        return Control("passed", "passed", f"the {' and the '.join(results)}") if results else None

    def _program_of(self, job: Job) -> Program:
        return replace(self.problem.start, files={name: str(spelt) for name, spelt in job.files.items()})


def run_tests(workspace: Workspace, program: Program) -> Run:
    """Asks pytest for the outcome of each test, and to go on after a file that cannot be imported."""
    options = 'export PYTEST_ADDOPTS="-rpfE --color=no --continue-on-collection-errors" COLUMNS=200'
    return workspace.run(program, f"{options} && {workspace.spec.test}", workspace.spec.test_limit)


def status_and_output(run: Run) -> tuple[int, str]:
    """Of a command that ran to its end."""
    return run.solution["status"], f"{run.solution['stdout']}\n{run.solution['stderr']}"


def count_lines(workspace: Workspace, program: Program) -> Run:
    """Run the benchmark so that `lines_run` can read its stderr."""
    spec = workspace.spec
    scripts = ":".join(f'"$PWD"/{shlex.quote(script)}' for script in spec.scripts)
    command = (
        f'export NIGHTLAB_SCRIPTS={scripts} PYTHONPATH="$HOME/counting:$PYTHONPATH" && {split_build(spec.bench)[1]}'
    )
    files = {"counting/sitecustomize.py": read_text(_GUEST / "sitecustomize.py")}
    return workspace.run_as_a_trial(program, command, _TRACING * spec.time_limit, files)


def _finding(fault: object) -> Assessment:
    return Assessment("infeasible", reason=str(fault)) if fault else Assessment("ok", 0.0)
