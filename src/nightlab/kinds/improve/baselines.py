"""A study's best program against its problem's named baselines, run afresh under the same limits."""

from pydantic import BaseModel

from nightlab.errors import InputError
from nightlab.kinds.improve.search import ImproveSearch
from nightlab.ledger import Ledger
from nightlab.study.inputs import kept_problem
from nightlab.study.study import Watcher, locked
from nightlab.study.summary import Versus, summarise


class Comparison(BaseModel):
    """What `nightlab compare` gives for one baseline."""

    baseline: str
    program: str  # the champion, or the start program if there is none
    dev_gain: float
    relative: bool  # whether that is a share of the start program's score, and not in the score's units
    test: Versus | None  # None if the dev trials gave no reason for one


def compare(ledger: Ledger, name: str, baseline: str | None, watcher: Watcher | None) -> list[Comparison]:
    """Against one baseline, or all of the problem's."""
    with locked(ledger, name, watcher, wait=False) as study:
        problem = kept_problem(study)
        names = [known for known in problem.config.baselines if not baseline or known.lower() == baseline.lower()]
        if not names:
            known = ", ".join(problem.config.baselines) or "none"
            raise InputError(f"{problem.name} has no such baseline. [baselines] in its problem.toml names {known}.")
        if study.settings.probe:
            raise InputError(f"Study {name} used only some instances (--instances), so it can claim nothing.")
        gains = {}
        study.on_the_clock = False
        with ImproveSearch(study) as search:
            search.races.score_start()
            for known in names:
                program = problem.baseline(known)
                if program.id == study.standing.champion:
                    raise InputError(f"The best program of study {name} is {known} itself.")
                ledger.put_program(program.id, program.files)
                gains[known] = search.confirmations.compare(known, program.id)
        tests = {versus.baseline: versus for versus in summarise(ledger, name).baselines}
        best = study.standing.champion
        return [
            Comparison(
                baseline=known,
                program=best,
                dev_gain=gains[known],
                relative=study.state.relative,
                test=tests.get(known),
            )
            for known in names
        ]
