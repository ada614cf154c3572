"""`apply`: a study's champion as a commit on a new branch of the user's repository."""

import shlex
import textwrap
import time
from pathlib import Path

from pydantic import BaseModel

from nightlab.errors import InputError, NightlabError
from nightlab.evaluators.command.repository import RepositoryProblem
from nightlab.git import Checkout, Repository
from nightlab.kinds.comparison.evidence import evidence_of
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.problem.tree import read_version
from nightlab.proposers.replies import one_line
from nightlab.report import comparison
from nightlab.report.claims import assumptions, coverage, means_text
from nightlab.report.text import headline
from nightlab.study.inputs import kept_problem, source_of
from nightlab.study.study import COMPARISON, Study
from nightlab.study.summary import Summary, summary_of
from nightlab.versions import EXECUTABLE, FileVersion


class Applied(BaseModel):
    """What `nightlab apply` made."""

    study: str
    repository: str
    branch: str
    commit: str
    files: list[str]
    uncommitted: list[str]  # files that a commit of their own brings to where the study started
    how_to_take: str  # arguments for git


def apply(study: str, *, branch: str | None = None, lab: LabPath = None) -> Applied:
    """Commit the champion, with its claim as the message. The checkout, the index and other branches are untouched."""
    with Ledger(lab) as ledger:
        opened = Study(ledger, study)
        if not (summary := summary_of(opened)).champion:
            raise NightlabError(f"Study {study} has no champion, so there is nothing to apply.")
        start, champion = opened.program(opened.standing.start), opened.program(summary.champion.id)
        problem, folder = kept_problem(opened), Path(source_of(opened))
        if isinstance(problem, RepositoryProblem):
            moved = (ledger.folder / problem.spec.from_lab).resolve()
            start = problem.start  # the tree, even if the study began with an earlier champion
            folder = moved if moved.is_dir() else problem.spec.root
        if not folder.is_absolute() or not folder.is_dir() or not (checkout := Checkout(folder)).in_git:
            raise InputError(f"{folder} is in no git repository. `nightlab export {study} --out DIR` writes a patch.")
        changed = sorted(n for n in {*start.files, *champion.files} if start.version(n) != champion.version(n))
        before, after = ({name: program.version(name) for name in changed} for program in (start, champion))
        if isinstance(problem, RepositoryProblem):
            head, tree = problem.spec.head, start.tree
            assert tree
            before = {name: read_version(tree.folder / name) for name in problem.spec.uncommitted}
        else:
            head, before, after = checkout.head, _as_saved(before, folder), _as_saved(after, folder)
            differing = {*checkout.uncommitted(n for n in changed if (folder / n).exists())}
            before = {n: v for n, v in before.items() if n in differing or v != read_version(folder / n)}
        message = (_comparison_message if ledger.study(study).kind == COMPARISON else _message)(opened, summary)

    branch = branch or f"nightlab/{study}"
    with Repository(checkout.top) as repository:
        if head and not repository.find(head):
            raise InputError(f"{folder} no longer has the commit {head[:10]}. `nightlab export` writes a patch.")
        steps = [(before, f"Take in the uncommitted changes that study {study} started from")] if before else []
        for files, text in (*steps, (after, message)):
            named = {checkout.from_top(name): version for name, version in files.items()}
            head = repository.commit(named, [head] if head else [], text, time.time(), repository.author(), base=head)
        assert head
        if not repository.add_branch(branch, head):
            raise InputError(f"The branch {branch} exists already, or cannot be so named. Give another with --branch.")
    return Applied(
        study=study,
        repository=str(checkout.top),
        branch=branch,
        commit=head,
        files=changed,
        uncommitted=sorted(before),
        how_to_take=f"{'cherry-pick' if before else 'merge'} {shlex.quote(branch)}",
    )


def _as_saved(files: dict[str, FileVersion | None], folder: Path) -> dict[str, FileVersion | None]:
    """A problem's program has neither modes nor its files' own line ends."""
    saved = dict(files)
    for name, version in files.items():
        if version and (old := read_version(folder / name)):
            content = version.content.replace(b"\n", b"\r\n") if b"\r\n" in old.content else version.content
            saved[name] = FileVersion(old.mode if old.mode == EXECUTABLE else version.mode, content)
    return saved


def _message(study: Study, summary: Summary) -> str:
    assert summary.champion
    claim, ideas = summary.champion.claim, [f"- {one_line(row.idea)}" for row in study.steps_to(summary.champion.id)]
    evidence = " ".join([*coverage(claim), *assumptions(claim)])
    paragraphs = [means_text(claim, summary.timed), evidence, f"From the nightlab study {study.name}."]
    if study.program(study.standing.start).tree and study.program(study.standing.start).files:
        paragraphs.append(f"This commit also has the changes of its start program, {summary.started_from}.")
    wrapped = ["\n".join(textwrap.fill(idea, 72, subsequent_indent="  ") for idea in ideas)]
    return "\n\n".join([headline(summary), *wrapped, *(textwrap.fill(text, 72) for text in paragraphs)])


def _comparison_message(study: Study, _: Summary) -> str:
    evidence = evidence_of(study.ledger, study.name)
    paragraphs = [f"{label}: {text}" for label, text in comparison.result(evidence)]
    paragraphs.append(f"From the nightlab study {study.name}.")
    return "\n\n".join([comparison.headline(evidence), *(textwrap.fill(text, 72) for text in paragraphs)])
