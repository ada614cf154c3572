"""What a hunt's proposer is shown: how each best solution stands, and what the parent made of it."""

from dataclasses import replace

from nightlab.problem import Problem
from nightlab.proposers import brief
from nightlab.proposers.parents import Move
from nightlab.proposers.replies import fenced, one_line
from nightlab.providers import Prompt
from nightlab.study.facts import Facts, failure_of
from nightlab.study.hunt import HuntResult, hunt_results, standing_text
from nightlab.study.study import Study

_MOST_INSTANCES = 30
_ROLE = (
    "You hunt for the best solution of a few given instances. You write a program; it runs once in a sandbox, and an "
    "independent verifier scores its solution. The best solution so far is kept, and handed to the next program."
)
_CONTRACT = (
    ' `instance["best"]` is the best solution so far, in the form in which a program hands one in; the key is missing '
    "until there is one. Go on from it, or start afresh: nothing is lost by doing worse. Only a better solution "
    "counts, so a program may suit these instances alone. The same one may be handed in again, for a new seed."
)
_AIMS = {
    "improve": "The parent is the program that last improved the best solution. Change it so that it gets further.",
    "fresh": "The best solution has stood for a while. Try another principle, or search far from it.",
}


def _against(best: HuntResult, objective: float) -> str:
    """A run's score, and how far it is behind the best, which is hard to see in thirteen digits."""
    behind = best.ahead_of(objective)
    if not best.score or behind <= 1e-12 * abs(best.score):
        return f"{objective:.13g}"
    return f"{objective:.13g} ({100 * behind / abs(best.score):.4g}% behind)"


class HuntFacts(Facts):
    """A hunt has no held-out instance, so all that it knows may be shown."""

    def __init__(self, study: Study, problem: Problem) -> None:
        super().__init__(study, problem)
        self._task = replace(self._task, contract=self._task.contract + _CONTRACT, raced=False)

    def proposal(self, move: Move, how: str | None = None) -> Prompt:
        parent, aim = self.shown(move.parent), _AIMS.get(move.kind)
        return replace(brief.proposal(self._task, move, parent, None, self._memory(), how, aim), system=_ROLE)

    def shown(self, id: str) -> brief.Shown:
        """With its latest run only, since each began from another solution."""
        study = self._study
        last = study.ledger.candidates.latest(1, study=study.name, id=id)
        trials = study.dev_trials(id)[-(last[0].trials if last else 0) :]
        lines, results = ["The best solutions so far:"], hunt_results(study.ledger, study.name)
        for result in results[:_MOST_INSTANCES]:
            lines.append(f"- {result.instance}: {standing_text(result)}")
            if result.credit:
                lines[-1] += f". The hunt began with a construction by {result.credit}"
            lines += [
                f"  This program got {_against(result, trial.objective or 0.0)} in {trial.seconds:.2f} s. "
                + one_line(trial.notes, 200)
                for trial in [t for t in trials if t.instance == result.instance and t.score is not None][-2:]
            ]
        if len(results) > _MOST_INSTANCES:
            lines.append(f"(and {len(results) - _MOST_INSTANCES} more)")
        if printed := next((trial.output.strip() for trial in reversed(trials) if trial.score is not None), ""):
            lines.append(f"The end of what it printed:\n{fenced(printed)}")
        failure = next((failure_of(trial) for trial in trials if trial.score is None), "")
        return replace(super().shown(id), results=[], failure=failure, network="\n".join(lines))
