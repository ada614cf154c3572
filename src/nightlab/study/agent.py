"""A search's `ask` and `tell` for an outside agent, which works on files. Both show dev facts only."""

import contextlib
from pathlib import Path

from pydantic import BaseModel

from nightlab.decide.standing import UNDECIDED
from nightlab.errors import InputError
from nightlab.ledger import CandidateRow
from nightlab.problem import Program
from nightlab.proposers import Proposal
from nightlab.proposers.brief import diagnostics
from nightlab.proposers.handed_in import with_files
from nightlab.proposers.parents import Move
from nightlab.proposers.replies import one_line
from nightlab.study.copies import Files, Ticket, lay_out, ticket_of
from nightlab.study.hunt import BEST
from nightlab.study.inputs import say_if_edited
from nightlab.study.search import Search
from nightlab.study.steering import steered
from nightlab.study.study import TIDY, Study


class Asked(BaseModel):
    """What `nightlab ask` gives."""

    study: str
    brief: str
    parent: str
    folder: str  # the working copy
    files: list[str]
    candidates_left: int | None


class Told(BaseModel):
    """What `nightlab tell` gives for a candidate."""

    study: str
    id: str
    parent: str | None
    status: str
    reason: str
    score: float | None
    dev_gain: float | None
    relative: bool  # whether that is a share of the start program's score, and not in the score's units
    confirmed: bool | None  # None if it was not put to the test
    diagnostics: str
    leader: str
    champion: str | None
    study_status: str
    hunt: bool = False  # its solutions count, and nothing is confirmed
    trials_left: int | None = None  # of --trials, those for confirmation included


def working_copy(search: Search, out: Path | None, chosen: str | None = None) -> Asked:
    """The search's `ask`, with the files of its parent, or of the `chosen` one, laid out for an agent to edit."""
    study, name = search.study, search.study.name
    ask = search.ask()
    if not ask:
        raise _no_room(study)
    say_if_edited(study, search.problem)
    move = ask.move()
    if chosen:
        _require_program(study, chosen)
        move = Move("improve" if chosen == study.standing.leader else "branch", chosen, why="you asked for it")
    parent = study.program(move.parent)
    folder = lay_out(study, parent, move.kind, out)
    files = [str(folder)] if parent.tree else [str(folder / file) for file in parent.files]
    rule = (
        " Work from this brief and that copy: reading the lab or the problem's confirm and sealed instances would "
        "void the evidence."
    )
    if study.settings.hunt:
        rule = f" The best solutions so far are files in {study.folder / BEST}."
    how = (
        f"## How to answer\nEdit the working copy of the parent: {', '.join(files)}\n"
        f"Then hand it in with `tell`, and state your idea in one sentence.{rule}"
    )
    brief, left = str(steered(search.facts.proposal(move, how), study.ledger, name)), study.candidates_left
    return Asked(study=name, brief=brief, parent=move.parent, folder=str(folder), files=files, candidates_left=left)


def hand_in(
    search: Search, files: Files, idea: str, parent: str | None, usual_parent: str, *, tidy: bool = False
) -> CandidateRow:
    """The search's `tell`, for an agent's files."""
    if not idea.strip():
        raise InputError("--idea: say in a sentence what you changed; later briefs remember it.")
    study = search.study
    ticket = _ticket(files, study.name)
    move = "branch" if parent and parent != study.standing.leader else ticket.move
    parent = parent or ticket.parent or usual_parent
    _require_program(study, parent)
    program = with_files(study.program(parent), files, study.frozen.editable)
    # What a process was racing or confirming when it died: this is that agent trying again.
    unfinished = study.ledger.candidates.all(study=study.name, status="pending")
    if study.ledger.study(study.name).status != "open":
        unfinished += study.ledger.candidates.latest(1, study=study.name)
    for row in unfinished:
        if program.fingerprint in (row.fingerprint, row.untuned):
            return row
    if not search.wants_more():
        raise _no_room(study)
    if tidy and (study.settings.hunt or study.standing.leader == study.standing.champion):
        raise InputError(
            f"--tidy takes the place of a leader that has yet to be tested, and study {study.name} has none. "
            "Hand the clean-up in with your next idea."
        )
    (proposer,) = study.settings.routing.proposers
    row = search.tell(Proposal(program, one_line(idea), parent, TIDY if tidy else move, proposer=proposer))
    _amend_ticket(files, study.name, told=program.id)
    return row


def program_in(study: Study, copy: Path) -> tuple[Program, Program]:
    """The parent of a working copy, and the program that it holds now."""
    parent = study.program(_ticket([copy], study.name).parent or study.standing.leader)
    return parent, with_files(parent, [copy], study.frozen.editable)


def note_lead(files: Files, row: CandidateRow) -> None:
    """A working copy whose program now leads is that program: a further edit of it is a change to the leader."""
    if row.led and not row.untuned:
        _amend_ticket(files, row.study, parent=row.id, move="improve")


def _amend_ticket(files: Files, study: str, **changes: str) -> None:
    if found := ticket_of(files, study):
        with contextlib.suppress(OSError):  # the folder may be read-only
            found[1].model_copy(update=changes).write(found[0])


def _ticket(files: Files, study: str) -> Ticket:
    found = ticket_of(files, study)
    return found[1] if found else Ticket(study=study)


def _require_program(study: Study, id: str) -> None:
    if id != study.standing.start and not ((row := study.candidate(id)) and row.fingerprint):
        raise InputError(
            f"Study {study.name} has no program {id} to be the parent. `nightlab show {study.name} --all` lists them."
        )


def _no_room(study: Study) -> InputError:
    return InputError(f"Study {study.name} has no candidates left. End it: nightlab finish {study.name}")


def told(search: Search, number: int) -> Told:
    """What became of an agent's candidate. Of its confirmation, only pass or fail."""
    study, facts = search.study, search.facts
    row, standing = study.ledger.candidates.first(study=study.name, number=number), study.standing
    assert row
    attempts = study.ledger.attempts.all(study=study.name, candidate=row.id, objective=None) if row.led else []
    tested = any(a.outcome and a.outcome["verdict"] not in UNDECIDED for a in attempts)
    return Told(
        **{field: getattr(row, field) for field in ("study", "id", "parent", "status", "reason", "score")},
        dev_gain=row.gain,
        relative=study.state.relative,
        confirmed=row.status == "champion" if tested else None,
        diagnostics="\n\n".join(diagnostics(facts.shown(row.id))) if row.trials else "",
        leader=standing.leader,
        champion=standing.champion if standing.champion != standing.start else None,
        hunt=bool(study.settings.hunt),
        trials_left=None if study.settings.trials is None else study.settings.trials - study.trial_count,
        study_status=study.ledger.study(study.name).status,
    )


def open_to_agents(study: Study) -> Study:
    """The study, if it takes an outside agent's candidates."""
    if not study.outside:
        raise InputError(f"Study {study.name} has its own proposers. Open one with `run PROBLEM --model agent`.")
    if study.ledger.study(study.name).status == "finished":
        start = f"--polish {study.name}" if study.settings.hunt else "--start champion"
        raise InputError(f"Study {study.name} is finished. Go on with `run PROBLEM --model agent {start}`.")
    return study
