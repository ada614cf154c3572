"""Verifying a bundle from nothing but its own files."""

from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from nightlab.errors import InputError, NightlabError, field_errors
from nightlab.files import read_text, sha256
from nightlab.problem import Problem, Program, builtin_names, open_problem
from nightlab.problem.config import ProblemConfig
from nightlab.problem.program import id_of
from nightlab.release.approval import EVIDENCE, SOLVER
from nightlab.release.bundle import MANIFEST, SEALED_FILE, BundleManifest, digests_in
from nightlab.release.claims import ReleasedClaim, released, sealed_text
from nightlab.release.confined import has_own_code, score_in_sandbox
from nightlab.release.data import bundled_problem
from nightlab.release.evidence import Evidence, TrialRecord, digest_of, split_of
from nightlab.release.hunt import check_hunt
from nightlab.release.records import RecordClaim
from nightlab.release.replay import is_close, repeat_tests
from nightlab.release.sealed import Sealed, sealed_result
from nightlab.release.solutions import Scorer, pair_places, places
from nightlab.sandbox import SandboxKind
from nightlab.study.frozen import VERIFIER, verifier_digests

Model = TypeVar("Model", bound=BaseModel)


class Rechecked(ReleasedClaim):
    """What a bundle that verifies claims, and how much was checked."""

    problem: str
    sealed: str | None
    records: list[RecordClaim]
    files: int
    solutions: int
    builtin_verifier: bool  # the same, byte for byte, as that of the built-in problem of this name
    repository: bool = False  # it holds a patch, and has no solutions and no verifier


def recheck(folder: Path, sandbox: SandboxKind, elsewhere: Path | Mapping[str, Path] | None = None) -> Rechecked:
    """Verify a bundle, and raise at the first fault. Instances that it lacks are looked for `elsewhere`.

    Its verifier runs in the sandbox, unless `elsewhere` has a study's own files by hash: then the bundle is the user's.
    """
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} has no {MANIFEST}. Name a folder that `nightlab publish` wrote.")
    manifest, found = _read(folder / MANIFEST, BundleManifest), digests_in(folder)
    listed = manifest.added | manifest.approved | {MANIFEST: found[MANIFEST]}
    for name in sorted(listed | found):
        _require(name in found, f"{name} is missing")
        _require(name in listed, f"{name} has been added")
        _require(listed[name] == found[name], f"{name} has been changed")
    _require(id_of(manifest.approved) == manifest.approval, "The files are not those that were approved")

    evidence = _read(folder / EVIDENCE, Evidence)
    checked = released(evidence, manifest.approval)
    checked |= {"problem": evidence.problem, "files": len(found)}
    if repository := evidence.repository:
        for name, digest in repository.patches.items():
            _require(found.get(name) == digest, f"{name} is not the change that was tested")
        _require(not manifest.records, "A repository's study has no records")
        repeat_tests(ProblemConfig.model_validate(repository.settings), evidence)
        return Rechecked(**checked, sealed=None, records=[], solutions=0, builtin_verifier=False, repository=True)

    problem = bundled_problem(folder, evidence.frozen, sandbox, elsewhere)
    confined = not isinstance(elsewhere, Mapping) and sandbox != "none" and has_own_code(problem)
    changes: dict[str, object] = {"requirements": []}  # they are the solver's, and a bundle may name any package
    if confined:
        changes["drafted"] = True  # so that verify.py is read here, and never imported
    problem.config = problem.config.model_copy(update=changes)
    sealed = _read(folder / SEALED_FILE, Sealed) if SEALED_FILE in found else None
    texts = {name: (folder / name).read_bytes().decode(errors="replace") for name in found if name.startswith(SOLVER)}
    solver = Program({name.removeprefix(SOLVER): text for name, text in texts.items()})
    _require(solver.id == evidence.solver, f"{SOLVER} is not the program that was tested")
    frozen = evidence.frozen.named(VERIFIER)
    _require(verifier_digests(problem) == frozen, "The verifier is not the one that the study froze")

    runs = places(evidence) | pair_places(sealed.trials if sealed else [])
    paths = {digest: folder / name for name, digest in found.items()}
    paths |= _missing_instances(problem, evidence, [*runs.values()], paths, elsewhere)
    if confined:
        score_in_sandbox(folder, problem, sandbox, elsewhere if isinstance(elsewhere, Path) else None)
    else:
        scorer = Scorer(problem, evidence, paths)
        for place, run in runs.items():
            scorer.check(folder, place, run)
        if evidence.hunt:
            check_hunt(folder, problem, evidence, paths)
    repeat_tests(problem.config, evidence)
    if sealed:
        again = sealed_result(problem, evidence, sealed.trials, sealed.instances, sealed.sweeps, 0)
        same = is_close(astuple(again.measurement), astuple(sealed.measurement)) and again.failures == sealed.failures
        _require(same, "The sealed result does not follow from its trials")
    for record in manifest.records:
        scored = record.solution in runs and runs[record.solution].objective == record.value
        _require(scored and record.holds, f"The record on {record.instance} does not hold")
    return Rechecked(
        **checked,
        sealed=sealed_text(sealed) if sealed else None,
        records=manifest.records,
        solutions=len(runs),
        builtin_verifier=problem.name in builtin_names() and verifier_digests(open_problem(problem.name)) == frozen,
    )


def _missing_instances(
    problem: Problem,
    evidence: Evidence,
    runs: list[TrialRecord],
    have: Mapping[str, Path],
    elsewhere: Path | Mapping[str, Path] | None,
) -> dict[str, Path]:
    frozen = evidence.frozen
    missing = {digest: run for run in runs if (digest := digest_of(frozen, run)) not in have}
    if isinstance(elsewhere, Path):
        stems = tuple(Path(run.instance).name for run in missing.values())
        near = (path for path in elsewhere.rglob("*") if path.name.startswith(stems) and path.is_file())
        elsewhere = {sha256(path): path for path in near}
    found = {digest: elsewhere[digest] for digest in missing if elsewhere and digest in elsewhere}
    for digest in sorted(missing.keys() - found.keys()):
        run = missing[digest]
        if not (problem.folder / "data.toml").is_file():
            raise InputError(f"The instance {run.instance} is not in the bundle. Name its folder with --instances.")
        # Fetched files were held to data.toml's checksums, which do not depend on how a file was compressed.
        fetched = {(split, i.name): i.path for split, some in problem.splits.items() for i in some}
        key = split_of(frozen, run), run.instance
        _require(key in fetched, f"The problem has no {run.instance}")
        found[digest] = fetched[key]
    return found


def _read(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate_json(read_text(path, 256 << 20))
    except ValidationError as error:
        raise InputError(f"{path}: {field_errors(error)[:300]}. Was it written by a newer nightlab?") from error


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise NightlabError(f"{otherwise}.")
