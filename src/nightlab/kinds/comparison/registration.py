"""From a hypothesis file that compares two things to a new study with its terms. No trial runs here."""

import contextlib
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

from nightlab.config import Config
from nightlab.decide import Standing
from nightlab.decide.effect import least_trials
from nightlab.errors import InputError
from nightlab.files import sha256
from nightlab.kinds.comparison.arms import ArmProgram, ArmSource, arm_program, find_arm, left_out
from nightlab.kinds.comparison.document import ComparisonFile, read_comparison
from nightlab.kinds.comparison.study import ComparisonStudy
from nightlab.kinds.comparison.terms import ComparisonTerms
from nightlab.kinds.hypothesis.records import Entry, HypothesisRow, digest
from nightlab.kinds.hypothesis.registration import HypothesisOptions, taken_up
from nightlab.ledger import CandidateRow, Ledger, StudyRow
from nightlab.ledger.ledger import LabPath
from nightlab.problem import Problem, Program, builtin_names, open_problem, problem_names
from nightlab.problem.problem import locate
from nightlab.proposers.contract import is_outside
from nightlab.providers import Routing, plan_routing
from nightlab.study.budget import CONTROL_TRIALS
from nightlab.study.create import Options, items, settings_for
from nightlab.study.inputs import freeze, kept_problem
from nightlab.study.repository import open_repository, repository_options
from nightlab.study.study import COMPARISON, State
from nightlab.study.wording import counted

_MAX_DIFF = 200_000  # characters
_NEEDS_A_MODEL = "it names no treatment. Name one, or have one written from the thesis with --model SPEC"


@dataclass(frozen=True)
class Subject:
    """The problem, the control and the treatment that a file names, as they are now. Nothing has been run."""

    file: ComparisonFile
    path: Path
    source: str  # a problem's name, or a folder
    options: Options  # what the file says about the problem
    control: ArmSource | None  # None is the problem as it is
    treatment: ArmSource | None

    @staticmethod
    def of(file: ComparisonFile, path: Path, problem: str | os.PathLike[str] | None) -> "Subject":
        """Paths in the file are taken from where the file is."""
        beside = path.absolute().parent
        with _blaming(path):
            source = os.fspath(problem or _problem_of(file, beside))
            root = None if source in builtin_names() else locate(source)
        arms = {}
        for role, named in (("control", file.control), ("treatment", file.treatment)):
            with _blaming(f"{path}: {role}"):
                arms[role] = find_arm(named, beside, root) if named else None
        options = file.model_dump(include={"metric", "direction", "bench", "test", "edit"}, exclude_defaults=True)
        if file.data:
            options["data"] = [beside / os.path.expanduser(name) for name in file.data]
        return Subject(file, path, source, cast(Options, options), **arms)

    @property
    def digest(self) -> str:
        """Changes when the control or the treatment does."""
        return sha256(" ".join(arm.digest if arm else "" for arm in (self.control, self.treatment)))

    def is_repository(self, config: Config) -> bool:
        """Such a problem can be opened only by running its commands."""
        with _blaming(self.path):
            return repository_options(self.source, self.options, config) is not None

    def problem(self, options: Options, config: Config, lab: LabPath) -> Problem:
        """Open it. A repository is frozen and surveyed."""
        given = self.options | options
        if found := open_repository(self.source, given, config, lab):
            return found
        choices: dict[str, Any] = {name: given.get(name) for name in ("metric", "direction")}
        if (folder := locate(self.source) / "problem.toml").exists() and any(choices.values()):
            raise InputError(
                f"{self.path}: remove metric and direction. {folder} and its verifier say what the score is."
            )
        return open_problem(self.source, **choices, sandbox=given.get("sandbox", "auto"))

    def programs(self, problem: Problem) -> tuple[Program, Program | None, list[str]]:
        """The control, the treatment if the file names one, and the files of theirs that no trial will get."""
        root = locate(self.source) if problem.start.tree else problem.folder
        with _blaming(f"{self.path}: control"):
            control = arm_program(self.control, problem, root)
        with _blaming(f"{self.path}: treatment"):
            treatment = arm_program(self.treatment, problem, root, control) if self.file.treatment else control
        with _blaming(self.path):
            unused = left_out(control, treatment, problem, root)
            if self.file.treatment:
                _require_a_difference(control, treatment, problem)
        return control.program, treatment.program if self.file.treatment else None, unused

    def labels(self, name: str) -> dict[str, str]:
        """The control and the treatment, in words."""
        arms = {"control": self.control, "treatment": self.treatment}
        return {role: arm.label if arm else f"{name} as it is" for role, arm in arms.items()}


@contextlib.contextmanager
def _blaming(place: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {str(error).removesuffix('.')}.") from error


def _problem_of(file: ComparisonFile, beside: Path) -> str | Path:
    if file.problem:
        return file.problem if file.problem in problem_names() else (beside / os.path.expanduser(file.problem))
    if file.control and os.path.isfile(beside / file.control.name / "problem.toml"):
        return beside / file.control.name
    if file.bench or any((beside / name).is_file() for name in ("problem.toml", "nightlab.toml")):
        return beside
    raise InputError("say what the two are compared on: `problem: FOLDER`, or for a repository `bench: COMMAND`")


def _require_a_difference(control: ArmProgram, treatment: ArmProgram, problem: Problem) -> None:
    if control.program.id == treatment.program.id:
        editable = "" if problem.start.tree else f" ({', '.join(problem.editable.patterns)})"
        raise InputError(f"the control and the treatment have the same editable files{editable}: nothing to compare")


def create_comparison(
    file: ComparisonFile, text: str, path: Path, options: HypothesisOptions, config: Config, lab: LabPath
) -> str:
    """Check all that can be checked, and write the study. Given the name of one of this file, it passes consent on."""
    subject = Subject.of(file, path, options.get("problem"))
    if name := taken_up(text, path, options, lab, subject.digest):
        return name
    if options.get("judge"):
        raise InputError("--judge: a comparison has no judge. Its trials alone give the verdict.")
    routing = Routing(proposers=[])
    if not file.treatment:
        routing = plan_routing(config.models, items(options.get("model")))
        if not routing.models and not is_outside(routing.proposers):
            raise InputError(f"{path}: {_NEEDS_A_MODEL}.")
    options = options | {"time_limit": options.get("time_limit") or file.time_limit, "candidates": 1}
    problem = subject.problem(options | {"model": None}, config, lab)
    settings = settings_for(problem, options, config, HypothesisOptions)
    for notice in problem.notices:
        print(f"Note: {notice}", file=sys.stderr)
    control, treatment, unused = subject.programs(problem)
    instances = problem.splits["confirm"] or problem.splits["dev"]
    needed = 2 + least_trials(len(instances)) + (CONTROL_TRIALS if problem.evaluator.has_controls else 0)
    if settings.trials is not None and settings.trials < needed:
        raise InputError(f"--trials {settings.trials} is too few for a pilot and a test. Give at least {needed}.")
    labels = subject.labels(problem.name)
    settings = settings.model_copy(update={"routing": routing, "started_from": f"the control, {labels['control']}"})
    asked = {"yes": options.get("yes", False), "arms": subject.digest, "left_out": unused, **labels}
    with Ledger(lab, create=True) as ledger:
        frozen, state = freeze(problem, [], settings.sandbox, ledger), State(Standing(control.id, control.id))
        with ledger.transaction():
            ledger.study_folder(name := options.get("study") or ledger.free_name(problem.name))
            ledger.put_program(control.id, control.files)
            dumps = settings.model_dump(), frozen.model_dump(), asdict(state)
            ledger.studies.add(StudyRow(name, COMPARISON, problem.name, *dumps))
            Entry(ledger, name).table.add(HypothesisRow(name, str(path.resolve()), ledger.put_text(text), asked))
            if treatment:
                take_treatment(ComparisonStudy(ledger, name), treatment, None, problem)
    return name


def file_of(study: ComparisonStudy) -> ComparisonFile:
    """The hypothesis, as the study keeps it."""
    row = study.entry.row
    file = read_comparison(study.ledger.text(row.text), row.path)
    assert file
    return file


def take_treatment(
    study: ComparisonStudy, treatment: Program, author: str | None, problem: Problem | None = None
) -> None:
    """Record the treatment, and with it the terms. They wait for consent."""
    ledger, row, frozen, file = study.ledger, study.entry.row, study.frozen, file_of(study)
    control, problem = study.program(study.standing.start), problem or kept_problem(study)
    label = f"written by {'an agent' if study.outside else author}" if author else row.options["treatment"]
    split = "confirm" if frozen.confirm else "dev"
    instances = f"{counted(len(frozen.confirm or frozen.dev), f'{split} instance')} of {problem.name}"
    terms = ComparisonTerms(
        thesis=file.thesis,
        file_sha256=row.text,
        problem=problem.name,
        problem_sha256=digest(frozen.inputs),
        measure=problem.metric or ("running time" if problem.config.objective == "time" else "score"),
        direction=problem.config.direction,
        instances=f"`{frozen.source}`" if control.tree else instances,
        time_limit=study.settings.time_limit,
        control=row.options["control"],
        treatment=label,
        control_id=control.id,
        treatment_id=treatment.id,
        files=sorted(n for n in {*control.files, *treatment.files} if control.version(n) != treatment.version(n)),
        diff=treatment.patch_from(control).decode(errors="replace")[:_MAX_DIFF],
        left_out=row.options["left_out"],
        same_code=control.fingerprint == treatment.fingerprint,
        written_by=author,
        smallest_effect=file.smallest_effect.size,
        relative=file.smallest_effect.relative,
    )
    idea = f"The treatment ({label}), compared with {terms.control}"
    candidate = CandidateRow(study.name, 1, treatment.id, control.id, author or "you", "treat", idea)
    with ledger.transaction():
        ledger.put_program(treatment.id, treatment.files)
        study.revise(ledger.candidates.add(candidate), fingerprint=treatment.fingerprint)
        study.entry.update(terms=terms.model_dump(mode="json"))
