"""An improve study from start to end: score the start program, search, and confirm the result."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from nightlab.errors import InputError
from nightlab.kinds.improve.hunt import search_for
from nightlab.kinds.improve.search import ImproveSearch
from nightlab.kinds.improve.trimming import trim
from nightlab.ledger import Ledger
from nightlab.study import agent, loop
from nightlab.study.session import FINISHED_EARLY, TRIALS_ARE_SPENT, Ending
from nightlab.study.study import Study, Watcher, locked
from nightlab.study.supply import open_supply
from nightlab.study.trials import TrialsSpent

_MOST_ASKED = 10_000  # trials of one candidate


def run_study(ledger: Ledger, name: str, watcher: Watcher | None = None, *, finish: bool = False) -> None:
    """Take a study from wherever it stands to its end, or to where it must wait for an agent.

    With `finish`, it asks for no more candidates.
    """
    with locked(ledger, name, watcher, wait=False) as study:
        if ledger.study(name).status != "finished":
            search = search_for(study)
            if finish:
                search.end(FINISHED_EARLY)
            _advance(search)


def _advance(search: ImproveSearch) -> None:
    study = search.study
    with study.running(), search:
        try:
            with open_supply(search) as supply:
                if not search.ending or study.count or study.ledger.calls.first(study=study.name):
                    search.begin()
                loop.run(search, supply)
            waits = study.outside and search.wants_more()
            if search.log.begun:
                # A study that will go on keeps its trials for the search, unless the test is cheap.
                stopped = search.ending is not None and search.ending.status == "stopped"
                goes_on = waits or (stopped and study.settings.trials is not None)
                if not goes_on:
                    trim(search)
                search.confirmations.confirm_leader(at_once=goes_on)
                search.confirmations.confirm_front(at_once=goes_on)
        except TrialsSpent:
            search.ending, waits = TRIALS_ARE_SPENT, False
        study.set_status(*(Ending("open") if waits else search.ending or Ending("finished")))


def ask(ledger: Ledger, name: str, out: Path | None = None, parent: str | None = None) -> agent.Asked:
    """The brief for an outside agent, and a working copy."""
    study = agent.open_to_agents(Study(ledger, name))
    return agent.working_copy(search_for(study), out, parent)


def tell(
    ledger: Ledger,
    name: str,
    files: Sequence[Path] | Mapping[str, str],
    idea: str,
    parent: str | None = None,
    watcher: Watcher | None = None,
    *,
    tidy: bool = False,
    trials: int | None = None,
) -> agent.Told:
    """Race an outside agent's program, given as files or as texts by name. Agents that tell at once take turns."""
    study = agent.open_to_agents(Study(ledger, name))
    if trials is not None and study.settings.hunt:
        raise InputError("--trials: in a hunt, a candidate runs once on each instance. Leave it out.")
    if trials is not None and not 1 <= trials <= _MOST_ASKED:
        raise InputError(f"--trials must be between 1 and {_MOST_ASKED:,}.")
    with locked(ledger, name, watcher, wait=True) as study:
        search = search_for(agent.open_to_agents(study))
        search.trials_asked = trials
        row = agent.hand_in(search, files, idea, parent, study.standing.leader, tidy=tidy)
        _advance(search)
        agent.note_lead(files, ledger.candidates.first(study=name, number=row.number) or row)
        return agent.told(search, row.number)
