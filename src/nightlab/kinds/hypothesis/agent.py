"""An outside agent in place of the model, at every stage but the judge's."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from nightlab.errors import InputError
from nightlab.files import MAX_TEXT_BYTES, write_whole
from nightlab.kinds.answers import handed_in_text
from nightlab.kinds.hypothesis.evidence import evidence_of
from nightlab.kinds.hypothesis.records import Entry
from nightlab.kinds.hypothesis.search import HypothesisSearch
from nightlab.kinds.hypothesis.stages import advance
from nightlab.kinds.hypothesis.study import HypothesisStudy
from nightlab.ledger import Ledger
from nightlab.proposers.brief import diagnostics
from nightlab.proposers.contract import is_outside
from nightlab.study import agent
from nightlab.study.copies import folder_for
from nightlab.study.session import holding
from nightlab.study.study import Watcher

ANSWER = "answer.md"
_NOT_A_CANDIDATE = f"The study is waiting for an answer, not a candidate. `ask` says what; hand in {ANSWER}."


class HypothesisTold(BaseModel):
    """What `nightlab tell` gives in a hypothesis study."""

    study: str
    id: str | None = None  # of a candidate; None after an answer
    status: str
    reason: str = ""
    diagnostics: str = ""
    study_status: str
    message: str  # what the study is waiting for
    verdict: str | None
    tested: str | None  # the statement that the verdict is about


def ask(ledger: Ledger, name: str, out: Path | None = None) -> agent.Asked:
    """The question that the study is waiting on, or else the brief for a candidate."""
    row = _open_to_agents(Entry(ledger, name)).row
    if not row.question:
        return agent.working_copy(_search(ledger, name), out)
    folder = folder_for(name, ledger.study_folder(name), out)
    write_whole(folder / ANSWER, b"")
    brief = f"{ledger.text(row.question['prompt'])}\n\nWrite your whole answer in {folder / ANSWER}, and `tell` it."
    files = [str(folder / ANSWER)]
    return agent.Asked(study=name, brief=brief, parent="", folder=str(folder), files=files, candidates_left=None)


def tell(
    ledger: Ledger,
    name: str,
    files: Sequence[Path] | Mapping[str, str],
    idea: str,
    parent: str | None,
    watcher: Watcher | None,
) -> HypothesisTold:
    """Take an answer or a candidate, and go on as far as the study can."""
    with holding(ledger, name, wait=True):
        entry, number = _open_to_agents(Entry(ledger, name)), None
        if question := entry.row.question:
            answer = handed_in_text(files, ANSWER, _NOT_A_CANDIDATE)[: MAX_TEXT_BYTES + 1]
            entry.update(answers=entry.row.answers | {question["key"]: ledger.put_text(answer)}, question=None)
        else:
            search = _search(ledger, name)
            number = agent.hand_in(search, files, idea, parent, search.study.standing.start).number
        advance(entry, watcher)
    evidence = evidence_of(ledger, name)
    if question and entry.row.question and entry.row.question["key"] == question["key"]:
        raise InputError(f"{evidence.message[0].upper()}{evidence.message[1:]}. Fix it, and `tell` again.")
    now = evidence.model_dump(include={"study", "message", "verdict", "tested"}) | {"study_status": evidence.status}
    if not (row := number and ledger.candidates.first(study=name, number=number)):
        return HypothesisTold.model_validate(now | {"status": "accepted"})
    shown = diagnostics(_search(ledger, name).facts.shown(row.id)) if row.trials else []
    return HypothesisTold.model_validate(vars(row) | now | {"diagnostics": "\n\n".join(shown)})


def _search(ledger: Ledger, name: str) -> HypothesisSearch:
    study = HypothesisStudy(ledger, name)
    study.check_lock()
    return HypothesisSearch(study)


def _open_to_agents(entry: Entry) -> Entry:
    row, study = entry.row, entry.ledger.study(entry.name)
    if not is_outside(study.settings["routing"]["proposers"]):
        raise InputError(f"Study {entry.name} has its own proposers. Open one with --model agent.")
    if row.ending:
        raise InputError(f"The search of {entry.name} is over. See `nightlab show {entry.name}`.")
    if not row.lock and not row.question:
        raise InputError(f"Study {entry.name} has no locked terms ({study.message}). See `nightlab show {entry.name}`.")
    return entry
