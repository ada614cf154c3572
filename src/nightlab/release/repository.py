"""What a bundle holds of a repository: a patch and the commands. The repository itself is the user's to pass on."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from nightlab.errors import InputError
from nightlab.evaluators.command.repository import SPEC, config_of
from nightlab.evaluators.command.shell import named_paths
from nightlab.evaluators.command.workspace import RepositorySpec
from nightlab.files import sha256
from nightlab.problem import Program
from nightlab.problem.editable import matches
from nightlab.problem.tree import SOURCES, read_version
from nightlab.study.inputs import kept_files
from nightlab.study.study import Study
from nightlab.versions import LINK

PATCH, START_PATCH, UNCOMMITTED = "champion.patch", "start.patch", "uncommitted/"


class RepositoryRecord(BaseModel):
    """A repository's part of the evidence."""

    commit: str | None  # that the study started from; None if the folder is in no git repository
    uncommitted: int  # files that differed from it
    bench: str
    confirm_bench: str | None
    test: str | None
    tests_passing: int  # at the start, and so with the champion; 0 if the runner does not name them
    tests_left_out: int  # they failed or flaked at the start
    patches: dict[str, str]  # a path in the bundle -> SHA-256
    settings: dict[str, Any]  # as a problem.toml would have them

    @property
    def options(self) -> str:
        """Those of `nightlab run`."""
        given = {"--bench": self.bench, "--confirm-bench": self.confirm_bench, "--test": self.test}
        return " ".join(f"{option} {shlex.quote(command)}" for option, command in given.items() if command)

    def limits(self) -> Iterator[str]:
        """What a claim about it rests on, a sentence at a time."""
        if self.test:
            passed = f"the {self.tests_passing} tests" if self.tests_passing else "the tests"
            left_out = f" {self.tests_left_out} more failed or flaked there." if self.tests_left_out else ""
            yield f"The champion prints what the start prints, and passes {passed} that the start passes.{left_out}"
        else:
            yield "The champion prints what the start prints. No tests were run."
        if self.uncommitted:
            yield f"The study started with uncommitted changes, in {self.uncommitted} of the repository's files."
        if START_PATCH in self.patches:
            yield f"The start program is an earlier champion: the repository with {START_PATCH}."
        yield "Scores are running times, which only running the commands again can verify."


def record_of(study: Study, solver: str) -> RepositoryRecord | None:
    """None for a study of anything else."""
    if not study.frozen.editable.tree:
        return None
    spec = _spec_of(study)
    return RepositoryRecord(
        **spec.model_dump(include={"bench", "confirm_bench", "test"}),
        commit=spec.head,
        uncommitted=len(spec.uncommitted),
        tests_passing=len(spec.tests.passing) if spec.tests else 0,
        tests_left_out=len([*spec.tests.failing, *spec.tests.flaky]) if spec.tests else 0,
        patches={name: sha256(patch) for name, patch in patches_of(study, solver).items()},
        settings=config_of(spec).model_dump(exclude_defaults=True),
    )


def patches_of(study: Study, solver: str) -> dict[str, bytes]:
    """Against the frozen tree, by their paths in the bundle."""
    start = study.program(study.standing.start)
    programs = {PATCH: study.program(solver)} | ({START_PATCH: start} if start.files else {})
    return {name: program.patch_from(Program({}, start.tree)) for name, program in programs.items()}


def uncommitted_files(study: Study, solver: str, include: Sequence[str]) -> dict[str, bytes]:
    """Of what the commit lacks, only the scripts that the commands name and the files that the patch is made on."""
    spec, program = _spec_of(study), study.program(solver)
    assert program.tree
    folder = program.tree.folder
    named = named_paths(f"{spec.bench} ; {spec.confirm_bench or ''} ; {spec.test or ''}", folder)
    names = {name for name in named if name.endswith(SOURCES)}
    if spec.head:
        names = {*names, *program.files} & {*spec.uncommitted}
    frozen = [path.relative_to(folder).as_posix() for path in folder.rglob("*")] if include else []
    for pattern in include:
        if not (found := {name for name in frozen if matches(name, pattern) or matches(name, f"{pattern}/**")}):
            raise InputError(f"--include: '{pattern}' must match files of {spec.root} that the study froze.")
        names |= found
    versions = {name: read_version(folder / name) for name in sorted(names)}
    return {UNCOMMITTED + name: found.content for name, found in versions.items() if found and found.mode != LINK}


def _spec_of(study: Study) -> RepositorySpec:
    return RepositorySpec.model_validate_json(study.ledger.content(kept_files(study).files[SPEC]))
