"""A model that has not seen the architecture may veto a result. It is not asked where a gate has failed."""

from typing import Literal

from pydantic import BaseModel

from nightlab.kinds.hypothesis.gates import EndGate
from nightlab.kinds.hypothesis.questions import data_of
from nightlab.kinds.hypothesis.registration import questions_for
from nightlab.kinds.hypothesis.study import HypothesisStudy
from nightlab.proposers.edits import InvalidReply
from nightlab.proposers.replies import one_line
from nightlab.providers import AllowanceSpent, Routing
from nightlab.study.judge import blind_prompt

_TASK = """\
Every gate has passed. You cannot add to that, only veto it. Veto if these numbers do not support the thesis as it is
worded: for instance, if a predicate is weaker than its criterion, or the baseline had no fair chance. Answer with one
JSON object in a code block: {"veto": true or false, "reason": "in one or two sentences"}"""


class Judgement(BaseModel):
    """What the judge said, or why it was not asked."""

    outcome: Literal["upheld", "vetoed", "not judged"]
    model: str | None = None
    reason: str  # the model's own words, if it was asked


def judge(study: HypothesisStudy, gates: list[EndGate], numbers: list[str]) -> Judgement:
    """Ask the study's judge for a veto."""
    if not gates or not all(gate.passed for gate in gates):
        return Judgement(outcome="not judged", reason="a judge cannot overrule a failed gate")
    if not (given := study.entry.row.options["judge"]):
        return Judgement(outcome="not judged", reason="no --judge was named, and the agent has seen the design")
    routing = Routing.model_validate(given)

    def read(lines: list[str]) -> Judgement:
        match data_of(lines):
            case {"veto": bool(veto), "reason": str(reason)}:
                outcome: Literal["upheld", "vetoed"] = "vetoed" if veto else "upheld"
                return Judgement(outcome=outcome, model=routing.models[0], reason=one_line(reason, 600))
        raise InvalidReply("it needs `veto`, true or false, and `reason`")

    sections = {
        "The hypothesis": [f"{label}: {text}" for label, text in study.terms.rows()],
        "Means on the test data": numbers,
        "The gates": [f"{gate.name}: {gate.finding}" for gate in gates],
    }
    prompt = blind_prompt({title: "\n".join(lines) for title, lines in sections.items()}, _TASK)
    study.say(activity="waiting for the judge")
    try:
        with questions_for(study.entry, routing) as questions:
            return questions.ask("judge", "judge", prompt, read)
    except AllowanceSpent as error:
        return Judgement(outcome="not judged", reason=str(error))
