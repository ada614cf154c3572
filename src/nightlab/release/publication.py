"""Publishing: approval -> verify again -> sealed split -> bundle -> push."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from nightlab.errors import InputError, NightlabError
from nightlab.ledger import Ledger
from nightlab.problem import Problem, builtin_names
from nightlab.problem.program import id_of
from nightlab.release import bundle
from nightlab.release import push as git
from nightlab.release.approval import ApprovalRow, approval_of, voided
from nightlab.release.claims import ReleasedClaim, claim_text, released, sealed_text
from nightlab.release.data import data_for_bundle
from nightlab.release.evidence import Evidence, gather
from nightlab.release.readme import readme
from nightlab.release.recheck import recheck
from nightlab.release.records import MAX_AGE, RecordClaim, records_of
from nightlab.release.references import without_login
from nightlab.release.sealed import Sealed, open_sealed, require_same_champion
from nightlab.release.solutions import pair_places, solution_files
from nightlab.study.frozen import DATA, instance_paths
from nightlab.study.inputs import kept_files, kept_problem, say_if_edited
from nightlab.study.study import Study

BUNDLE = "bundle"


@dataclass(frozen=True, kw_only=True)
class PublishOptions:
    """The options of `nightlab publish`."""

    out: str | os.PathLike[str] | None = None
    dry_run: bool = False
    push: str | os.PathLike[str] | None = None
    branch: str | None = None
    record: bool = False
    reference: str | os.PathLike[str] | None = None
    with_instances: bool | None = None


@dataclass(frozen=True)
class PublicationRow:
    """One bundle that was written, and where it was pushed."""

    study: str
    number: int
    approval: int
    bundle: str  # one hash for all its files
    folder: str
    remote: str | None = None
    branch: str | None = None
    revision: str | None = None
    created: float = field(default_factory=time.time)


class Published(ReleasedClaim):
    """What `publish` wrote and sent, or in a dry run would have."""

    dry_run: bool
    bundle: str  # the folder
    files: list[str]
    solutions: int  # verified again
    sealed: str | None  # its result; None if there is no such split, or in a dry run
    sealed_contradicts: bool
    records: list[RecordClaim]
    remote: str | None
    branch: str | None
    commit: str | None
    note: str | None  # that the user's problem is no longer the one that was published


def publications_of(ledger: Ledger, study: str) -> list[PublicationRow]:
    """Oldest first."""
    return ledger.table("publications", PublicationRow).all(study=study)


def publish(study: Study, options: PublishOptions, say: Callable[[str], None]) -> Published:
    """Write an approved study's bundle. Hold its lock. Every refusal comes before the sealed split is opened."""
    evidence = gather(study)
    if not (approval := approval_of(study.ledger, study.name)):
        raise NightlabError(f"Study {study.name} is not approved. Read its champion, then `nightlab approve` it.")
    if reason := voided(study, approval, evidence):
        raise NightlabError(f"The approval of study {study.name} is void: {reason}. Look again, and approve again.")
    problem, branch = kept_problem(study), options.branch or f"nightlab/{study.name}"
    require_same_champion(study, evidence)
    folder = Path(os.path.expanduser(options.out or study.folder / BUNDLE)).resolve()
    _require_free(study, folder)
    address = None if options.push is None else git.address_of(os.fspath(options.push), branch)
    instances = _instances(study, problem, options)
    records = _records(problem, evidence, options)
    approved = {name: study.ledger.content(digest) for name, digest in approval.files.items()}
    where = "included" if instances else "withheld"
    if f"{bundle.FOLDER}data.toml" in approved:
        where = "fetched"

    def assemble(sealed: Sealed | None) -> tuple[dict[str, bytes], int]:
        added = dict(instances)
        if sealed:
            added[bundle.SEALED_FILE] = _as_file(sealed)
            added |= solution_files(study.ledger, problem, evidence, pair_places(sealed.trials))
        added |= {"README.md": readme(evidence, sealed, records, approved | added, where)}
        added |= {".gitattributes": b"* -text\n"}  # a checkout keeps the bytes
        manifest = bundle.BundleManifest(
            study=study.name,
            approval=approval.id,
            approved=approval.files,
            added=bundle.digests(added),
            records=records,
        )
        files = added | approved | {bundle.MANIFEST: _as_file(manifest)}
        return files, _verify(study, problem, files)

    say("Verifying the approved solutions again")
    files, solutions = assemble(None)
    sealed = None if options.dry_run else open_sealed(study, problem, evidence, say)
    if sealed:
        files, solutions = assemble(sealed)
    commit = None
    if not options.dry_run:
        publications = study.ledger.table("publications", PublicationRow)
        number = publications.value("count(*)", study=study.name) + 1
        publications.add(PublicationRow(study.name, number, approval.number, id_of(bundle.digests(files)), str(folder)))
        bundle.replace_folder(files, folder)
        if address:
            _require_seen(study, approval, sealed, folder)
            say(f"Pushing to {without_login(address)}")
            message = f"Publish {study.name}\n\n{claim_text(evidence)}\n\nApproval {approval.id}"
            commit = git.push(files, study.name, address, branch, message)
            pushed: dict[str, object] = {"remote": without_login(address), "branch": branch, "revision": commit}
            publications.update(pushed, study=study.name, number=number)
    return Published(
        **released(evidence, approval.id),
        dry_run=options.dry_run,
        bundle=str(folder),
        files=sorted(files),
        solutions=solutions,
        sealed=sealed_text(sealed) if sealed else None,
        sealed_contradicts=bool(sealed and sealed.contradicts),
        records=records,
        remote=address and without_login(address),
        branch=address and branch,
        commit=commit,
        note=say_if_edited(study, problem),
    )


def _require_free(study: Study, folder: Path) -> None:
    """Only an untouched bundle of this study is ever replaced."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    earlier = {row.bundle for row in publications_of(study.ledger, study.name)}
    is_bundle = (folder / bundle.MANIFEST).is_file() and not (folder / ".git").exists()
    if not is_bundle or id_of(bundle.digests_in(folder)) not in earlier:
        raise NightlabError(
            f"{folder} is not an untouched bundle of study {study.name}, so it is left as it is. "
            "Move it away, or name another folder with --out."
        )


def _instances(study: Study, problem: Problem, options: PublishOptions) -> dict[str, bytes]:
    is_left_out = options.with_instances is False or problem.editable.tree  # a repository's are its commands
    blobs = {} if is_left_out else bundle.instance_files(kept_files(study))
    data = {} if is_left_out else data_for_bundle(problem, study.frozen)
    public = problem.config.instances.public or problem.source in builtin_names()
    if (blobs or data) and options.push and not public and options.with_instances is None:
        raise InputError(
            "problem.toml does not mark the instances as public, and --push would send them. "
            "Add --with-instances or --without-instances."
        )
    return {name: study.ledger.content(blob) for name, blob in blobs.items()} | data


def _records(problem: Problem, evidence: Evidence, options: PublishOptions) -> list[RecordClaim]:
    if options.reference is not None:
        return records_of(problem, evidence, os.fspath(options.reference), date.today())
    if options.record or not (evidence.claim or evidence.hunt):
        raise NightlabError(
            "A record needs a current reference value, so nothing was published. Give --reference an address, or a "
            f"file with the columns instance,value,date that is at most {MAX_AGE} days old."
        )
    return []


def _as_file(model: BaseModel) -> bytes:
    return model.model_dump_json(indent=1).encode() + b"\n"


def _verify(study: Study, problem: Problem, files: Mapping[str, bytes]) -> int:
    """As a stranger would, so that a file which the verifier needs and the bundle lacks shows now."""
    frozen = study.frozen.named(DATA)
    data = {frozen[name]: path for name, path in problem.data_folders.items() if name in frozen and path.exists()}
    with tempfile.TemporaryDirectory() as folder:
        bundle.write_files(files, Path(folder))
        try:
            return recheck(Path(folder), study.settings.sandbox, instance_paths(problem) | data).solutions
        except NightlabError as error:
            raise NightlabError(
                f"The bundle does not verify, so nothing was published: {str(error).replace(folder + os.sep, '')} "
                "If the verifier needs another file of its folder, approve again with --include."
            ) from error


def _require_seen(study: Study, approval: ApprovalRow, sealed: Sealed | None, folder: Path) -> None:
    """An approval that was given before bad news does not cover sending it out."""
    if sealed and sealed.contradicts and publications_of(study.ledger, study.name)[0].approval == approval.number:
        raise NightlabError(
            f"The bundle is in {folder}, but was not pushed. {sealed_text(sealed)} "
            "To push it with this result, approve again."
        )
