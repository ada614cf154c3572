"""Working with a problem outside a study."""

import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from nightlab.api.kinds import StrPath
from nightlab.api.solving import run_solver
from nightlab.config import load_config
from nightlab.errors import InputError, VerifierError
from nightlab.failures import FailureKind
from nightlab.files import cache_folder, write_whole
from nightlab.kinds.draft import draft_problem
from nightlab.ledger.ledger import LabPath
from nightlab.problem import Assessment, Problem, open_problem
from nightlab.problem.config import MAX_TIME_LIMIT, SPLITS
from nightlab.problem.data import Data, Report
from nightlab.problem.environment import install_command
from nightlab.problem.instances import split_files
from nightlab.problem.problem import problem_names
from nightlab.problem.scaffold import new_problem, vacant
from nightlab.problem.verifier import Loaded
from nightlab.report.charts.chart import FORMATS, solution_chart
from nightlab.sandbox import SandboxKind, settled


class Listed(BaseModel):
    """A problem in a list: what it is, and how many instances it has."""

    name: str
    description: str
    direction: str
    time_limit: float
    instances: dict[str, int]
    folder: str


class Written(Listed):
    """A problem that `new` has written."""

    notes: list[str] = []  # how the user's table or text was read and split
    needs: str | None = None  # the command that installs what it lacks here


class Verified(BaseModel):
    """The verifier's word on one solution, beside the best-known value."""

    feasible: bool
    score: int | float | None
    reason: str | None
    failure: FailureKind | None = None
    notes: str
    metrics: dict[str, float]
    reference: int | float | None  # the best-known score
    reference_kind: str
    reference_source: str
    matches_reference: bool  # within its rounding
    beats_reference: bool  # by more than its rounding; no record, since the value may since have been beaten


class Solved(Verified):
    """What `solve` ran, and what came of it."""

    program: str  # which one was run
    why: str  # it was that one
    seconds: float
    sandbox: str
    out: str | None
    description: str  # of the solution, where the problem has words for it
    solution: Any = Field(exclude=True)


class Fetched(BaseModel):
    """How many of a problem's files `data` has got, and where they are."""

    files: int
    fetched: int
    folder: str


def problems() -> list[Listed]:
    """The built-in problems, and those of installed plugins."""
    return [as_listed(open_problem(name)) for name in problem_names()]


def new(
    folder: StrPath,
    source: StrPath | None = None,
    *,
    target: str | None = None,
    describe: str | None = None,
    model: str | None = None,
    lab: LabPath = None,
    sandbox: SandboxKind = "auto",
) -> Written:
    """Write a problem folder: a small example, or a model's draft of what you describe, or one from `source`.

    That is a problem to copy, a CSV file whose `target` column is to be predicted, or a text for a language model.
    """
    from nightlab.library.corpus import corpus_problem
    from nightlab.library.tables.folder import table_problem  # these import NumPy
    from nightlab.library.tables.sheet import NOT_CSV

    if describe is not None and source:
        raise InputError("Give either --from or --describe, not both.")
    if describe is None and model:
        raise InputError("--model drafts a problem from a description; give one with --describe.")
    file, notes = Path(os.path.expanduser(source or "")), list[str]()
    is_path = bool(source) and source not in problem_names()
    if is_path and file.name != "problem.toml" and file.is_file():
        place = vacant(Path(folder))
        is_table = target is not None or file.suffix.lower() in (".csv", ".tsv", *NOT_CSV)
        made = table_problem(place.name[:100], file, target) if is_table else corpus_problem(place.name[:100], file)
        problem, notes = made.write(place), made.notes
    elif target is not None or (is_path and file.suffix and not file.exists()):
        cause = f"{source}: no such file." if is_path and not file.exists() else "--target is for a table."
        raise InputError(f"{cause} Give --from TABLE.csv --target COLUMN, --from CORPUS.txt or --from PROBLEM.")
    elif describe is None:
        problem = new_problem(Path(folder), source)
    else:
        problem = draft_problem(Path(folder), describe, [model] if model else [], load_config(), lab, sandbox)
    needs = install_command(problem.config.extra) if problem.config.extra else None
    return Written(**as_listed(problem).model_dump(), notes=notes, needs=needs)


def solve(
    problem: StrPath,
    instance: StrPath,
    *,
    time_limit: float | None = None,
    seed: int = 0,
    program: StrPath = "champion",
    out: StrPath | None = None,
    picture: StrPath | None = None,
    lab: LabPath = None,
    sandbox: SandboxKind = "auto",
) -> Solved:
    """Run the best program known on one instance. Only a feasible solution is written.

    That is the shipped champion or else the start program, or a champion of the lab that was shown to beat it.
    `program` may instead be "shipped", "start", or a folder with editable files.
    """
    found = open_problem(problem, sandbox=sandbox)
    time_limit = checked_time_limit(found, time_limit)
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}.")
    inputs = {Path(name).resolve() for name in (instance, os.fspath(instance).rpartition(":")[0])}  # also FILE:NAME
    if out and (Path(out).is_dir() or Path(out).resolve() in inputs):
        raise InputError(f"--out: {out} is a folder, or the instance itself. Name a file for the solution.")
    with found.verifier.instance_file(instance) as path:
        result, loaded, origin, why = run_solver(found, path, program, time_limit, seed, lab)
        verified = as_verified(found, path, _trusted(result.assessment))
    if out and verified.feasible:
        found.verifier.write_solution(loaded, result.run.solution, Path(out))
    if picture and verified.feasible:
        _draw(found, loaded, result.run.solution, verified, Path(picture))
    return Solved(
        **verified.model_dump(),
        program=origin,
        why=why,
        seconds=result.run.seconds,
        sandbox=settled(sandbox),
        out=str(out) if out and verified.feasible else None,
        description=found.verifier.describe_solution(loaded, result.run.solution) if verified.feasible else "",
        solution=result.run.solution,
    )


def verify(
    problem: StrPath,
    instance: StrPath,
    solution: StrPath,
    *,
    picture: StrPath | None = None,
    sandbox: SandboxKind = "auto",
) -> Verified:
    """Check a solution file, and recompute its score. Only a network or a drafted verifier needs the sandbox."""
    found = open_problem(problem, sandbox=sandbox)
    with found.verifier.instance_file(instance) as path:
        loaded = found.verifier.load(path)
        read = found.verifier.read_solution(loaded, Path(solution))
        verified = as_verified(found, path, _trusted(found.assess_read(loaded, read)))
    if picture and verified.feasible:
        _draw(found, loaded, read, verified, Path(picture))
    return verified


def data(problem: StrPath, source: StrPath | None = None, *, report: Report = lambda *_: None) -> Fetched:
    """Fetch the instances that a problem does not ship, or copy them from anywhere under `source`."""
    found = open_problem(problem)
    if not (found.folder / "data.toml").is_file():
        return Fetched(files=0, fetched=0, folder=str(found.folder))
    listed = Data(found.folder)
    fetched = listed.fetch(Path(source) if source else None, report)
    return Fetched(files=len(listed.files), fetched=fetched, folder=str(cache_folder() / "data"))


def checked_time_limit(problem: Problem, seconds: float | None) -> float:
    """The seconds that the user gave, or else the problem's own."""
    if seconds is not None and not 0 < seconds <= MAX_TIME_LIMIT:
        raise InputError(f"--time-limit must be above 0 and at most {MAX_TIME_LIMIT} seconds.")
    return seconds or problem.config.time_limit


def _draw(problem: Problem, instance: Loaded, solution: object, verified: Verified, path: Path) -> None:
    if (format := path.suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"--picture: {path} must end in .png, .svg or .pdf.")
    title = f"{problem.name}: {verified.score:.10g}"
    chart = solution_chart(title, lambda axes: problem.verifier.draw(instance, solution, axes))
    write_whole(path, *chart.render(format))


def _trusted(assessment: Assessment) -> Assessment:
    """A bug in the verifier says nothing about the solution, so it is not passed off as a verdict."""
    if assessment.status == "verifier_error":
        raise VerifierError(f"The solution could not be scored: {assessment.reason}")
    return assessment


def as_verified(problem: Problem, instance: Path, found: Assessment) -> Verified:
    """An assessment, held against the instance's reference value."""
    best, score = problem.verifier.reference(instance), found.in_own_units
    sign = 1 if ((best and best.direction) or problem.config.direction) == "max" else -1
    return Verified(
        feasible=found.status == "ok",
        score=score,
        reason=found.reason,
        failure=found.failure,
        notes=found.notes,
        metrics=dict(found.metrics),
        reference=best.value if best else None,
        reference_kind=best.kind if best else "",
        reference_source=", ".join(filter(None, [best.source, best.date])) if best else "",
        matches_reference=best is not None and score is not None and abs(score - best.value) <= best.margin,
        beats_reference=best is not None and score is not None and sign * (score - best.value) > best.margin,
    )


def as_listed(problem: Problem) -> Listed:
    """A problem's entry in a list. No instance is read."""
    return Listed(
        **problem.config.model_dump(include={"name", "description", "direction", "time_limit"}),
        instances={split: len(split_files(problem.folder, problem.config.instances, split)) for split in SPLITS},
        folder=str(problem.folder),
    )
