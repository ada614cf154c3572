"""What a proposer of architectures is shown: the terms, a framing, and the validation results so far."""

from dataclasses import replace

from nightlab.kinds.hypothesis import screening
from nightlab.kinds.hypothesis.measures import Figures, check
from nightlab.kinds.hypothesis.spec import FRAMINGS, SPEC
from nightlab.kinds.hypothesis.study import HypothesisStudy
from nightlab.kinds.hypothesis.tree import Tree
from nightlab.problem import Problem
from nightlab.proposers import brief
from nightlab.proposers.memory import Memory, recall
from nightlab.proposers.parents import Move
from nightlab.providers import Prompt
from nightlab.study.facts import Facts

LOOK_BACK = "look back"
_ROLE = (
    "You design neural architectures to test a hypothesis that was registered beforehand. Code checks every gate, "
    "and a design whose answer is wired in is thrown out."
)
_SCREEN = (
    f"Before it is trained in full, your train.py gets {screening.TOY_ROWS} examples: within {screening.TOY_STEPS} "
    "steps its loss must fall below a tenth, with moderate gradients and outputs. Yield before you clear the "
    "gradients. A run ends early if its loss stands still for half of the time limit."
)
_NEW = (
    "Take the {framing} point of view. Restate the problem in two ways, find an analogy outside machine learning, and "
    f"derive a network and its settings from it. Write that in {SPEC}, and the network in train.py. The parent is the "
    "null hypothesis, and only shows the form. A stock architecture is turned away, as is a graph with the topology "
    "of an earlier class."
)
_REFINE = (
    "Develop the parent with one idea, so that it meets more of the criteria, or meets them with fewer parameters. "
    f"Bring {SPEC} up to date, with `refines: {{parent}}`."
)


class HypothesisFacts(Facts):
    """Builds the briefs of a hypothesis study."""

    def __init__(self, study: HypothesisStudy, problem: Problem) -> None:
        super().__init__(study, problem)
        self._own = study
        # A study that tried to confirm a leader has seen the test data, and its outcomes say what it saw.
        self._earlier = [name for name in self._earlier if not study.ledger.attempts.first(study=name)]
        terms = "\n".join(f"- {label}: {text}" for label, text in study.terms.rows())
        notice = 'Until the search has ended, "test" means validation.'
        self._task = replace(self._task, instructions=f"# The hypothesis\n{terms}\n{notice}\n\n{problem.instructions}")

    def next_move(self, ahead: int = 0) -> Move:
        """New classes until there are enough; then the live class that has had the least work."""
        study, tree = self._own, Tree(self._own)
        live = sorted(tree.live.values(), key=lambda own: len(own.members))
        if live and live[0].best and len(tree.classes) >= study.terms.min_classes:
            return Move("branch", live[0].best.id)
        taken = len([row for row in self._recent(study.name) if row.move == "fresh"])
        return Move("fresh", study.standing.start, why=FRAMINGS[(taken + ahead) % len(FRAMINGS)])

    def proposal(self, move: Move, how: str | None = None) -> Prompt:
        """The prompt that asks for a new design, or for a refinement."""
        task = {"fresh": _NEW.format(framing=move.why), "branch": _REFINE.format(parent=move.parent)}.get(move.kind)
        goal = task and "\n".join([task, _SCREEN, *self._classes()])
        prompt = brief.proposal(self._task, move, self.shown(move.parent), None, self._memory(), how, goal)
        return replace(prompt, system=_ROLE)

    def shown(self, id: str) -> brief.Shown:
        """A candidate's results, with the success criteria that it meets on validation."""
        shown = super().shown(id)
        if id == self._own.standing.start:
            return shown
        lines = [f"- {'met' if holds else 'NOT met'}: {text}" for holds, text in on_validation(self._own, id)]
        return replace(shown, network="\n".join([shown.network, "The success criteria, on validation:", *lines]))

    def look_back(self) -> Prompt:
        """The prompt that ends a round, and asks what its designs took for granted."""
        task = (
            "## Your task\nA round has ended. In under 150 words and without code: what did these framings take for "
            "granted, what do the results say about that, and which way of seeing the problem has not been tried?"
        )
        sections = [self._task.instructions, "\n".join(self._classes()), *recall(self._memory(widen=2)), task]
        return Prompt("You look back on a search for an architecture.", "\n\n".join(sections))

    def _classes(self) -> list[str]:
        tree, lines = Tree(self._own), []
        for id, own in tree.classes.items():
            one = own.best or own.members[-1]
            result = f"{one.score:.4g} with {one.parameters:,} parameters" if own.best else "it failed"
            lines.append(f"- {one.id}, {one.design} ({one.framing}): {result}{'' if id in tree.live else '; stale'}")
        return ["The classes so far, each by its best member:", *lines] if lines else []

    def _memory(self, widen: int = 1) -> Memory:
        """An agent's looks back are not in the journal of calls."""
        memory, answers = super()._memory(widen), self._own.entry.row.answers
        told = [self._own.ledger.text(blob) for key, blob in answers.items() if key.startswith(LOOK_BACK)]
        return replace(memory, lessons=[*memory.lessons, *told][-3:])


def on_validation(study: HypothesisStudy, id: str) -> list[tuple[bool, str]]:
    """For each success criterion, whether a candidate meets it on validation, and the figures."""
    ids = (id, study.entry.row.baseline or study.standing.start)
    own, baseline = (Figures.of(study.dev_trials(one), study.terms.sign) for one in ids)
    checks = ((criterion, *check(criterion, own, baseline)) for criterion in study.terms.success)
    return [(holds, f"{one.predicates[0]}: {text}" if one.is_plain else text) for one, holds, text in checks]
