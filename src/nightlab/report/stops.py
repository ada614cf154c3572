"""Why a study stands still, and what gets it going. The words are nightlab's own, never a model's or a program's."""

import shlex
from dataclasses import dataclass

from nightlab.kinds.hypothesis.records import KIND as HYPOTHESIS
from nightlab.kinds.hypothesis.records import START_ANEW, Entry
from nightlab.ledger import Ledger, StudyRow
from nightlab.phases import Phase
from nightlab.report.wording import near
from nightlab.study.session import status_of

# How a model call ended, by its status in the journal.
CALL_OUTCOMES = {
    "ok": "answered",
    "open": "under way",
    "lost": "cut off when the study stopped",
    "auth": "the key or login was refused",
    "missing": "the provider is not set up",
    "quota": "a rate or usage limit was reached",
    "overload": "the provider was overloaded or out of reach",
    "timeout": "no answer came in time",
    "unknown_model": "the provider has no such model",
    "garbage": "the answer could not be read",
    "refused": "the provider refused the request",
}


@dataclass(frozen=True)
class Stop:
    """A study that has stopped or was interrupted."""

    cause: str
    advice: str  # it leads up to the commands
    commands: list[str]  # without `--lab`
    resumable: bool = True


def stop_of(ledger: Ledger, row: StudyRow) -> Stop | None:
    """None for a study that is running, open or finished."""
    status, resume = status_of(ledger, row.name), f"nightlab resume {row.name}"
    if status == "interrupted":
        return Stop("It was interrupted.", "To go on from where it was, run", [resume])
    if status != "stopped":
        return None
    if START_ANEW in row.message:
        return Stop("Its control or its treatment does not work.", START_ANEW, [], resumable=False)
    if _start_fails(ledger, row):
        cause, advice = "Its start program cannot be scored.", "This study cannot go on. Fix that and start a new one."
        if row.frozen["editable"].get("tree"):
            return Stop(cause, advice, [], resumable=False)
        check = f"nightlab check {shlex.quote(_as_typed(row.settings['problem']))}"
        return Stop(cause, f"{advice} Try the fix with", [check], resumable=False)
    if row.kind == HYPOTHESIS and _trained_nothing(ledger, row.name):
        return Stop("Its search ended before any candidate was trained.", START_ANEW, [], resumable=False)
    for call in ledger.calls.latest(1, study=row.name):
        if call.status not in ("ok", "open", "lost"):
            cause = f"Its last call to {call.route} failed: {CALL_OUTCOMES.get(call.status, call.status)}."
            advice = "Fix that or name another model, and run"
            return Stop(cause, advice, [resume, f"{resume} --model MODEL"])
    return Stop("It stopped on an error.", "Fix that, and run", [resume])


def _start_fails(ledger: Ledger, row: StudyRow) -> bool:
    """A resume would read the same failed trials from the ledger."""
    start = row.state.get("standing", {}).get("start")
    if not start or ledger.races.first(study=row.name, stale=False):
        return False
    trials = ledger.trials.all(study=row.name, candidate=start, label=Phase.DEV)
    if any(trial.status == "verifier_error" for trial in trials):
        return True
    return bool(trials) and all(trial.score is None for trial in trials)


def _trained_nothing(ledger: Ledger, name: str) -> bool:
    """A hypothesis's search does not go on once it has ended."""
    trained = {"leader", "rejected", "failed"} & {*ledger.candidates.distinct("status", study=name)}
    return bool(Entry(ledger, name).row.ending) and not trained


def _as_typed(problem: str) -> str:
    """A folder's name alone might be a built-in problem's too."""
    return problem if near(problem) == problem else f"./{near(problem)}"
