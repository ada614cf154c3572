"""Missions: cards that are bound to a problem, and what the user has chosen for each."""

from typing import Literal

from pydantic import BaseModel

from nightlab.config import Config, beside_config
from nightlab.night.atlas.cards import Card, CardSource
from nightlab.night.records import Diary
from nightlab.night.slots import with_slots
from nightlab.problem import problem_names

Choice = Literal["enable", "disable", "first"]

OWN_CARDS = {
    "cvrp": Card(
        id="cvrp-budgeted-routing",
        title="Vehicle routing on a time budget",
        field="Computer science",
        subfield="Combinatorial optimisation",
        summary="How short can capacitated routes get when the solver has only seconds?",
        statement="Given a depot, customers with demands and vehicles of one capacity, find routes of least total "
        "length within a fixed time on one core.",
        why_open="The problem is NP-hard, and the best-known solutions took far longer than the budget allows.",
        smallest_step="Beat the champion of `cvrp` on fresh seeds and held-out instances.",
        tags=["routing", "heuristics", "CVRP"],
        sources=[CardSource(title="CVRPLIB's X instances", url="https://github.com/PyVRP/Instances", kind="index")],
        reviewed=None,
    ),
    "miplib_heur": Card(
        id="mip-budgeted-primal-heuristics",
        title="Primal heuristics for MIP on a time budget",
        field="Computer science",
        subfield="Mathematical optimisation",
        summary="How near to the optimum of a mixed-integer program can one general heuristic get in a minute?",
        statement="Given any mixed-integer linear program, find a feasible solution with the least gap to its "
        "optimum within a fixed time.",
        why_open="Even feasibility is NP-hard, and no one heuristic does well on every structure.",
        smallest_step="Beat the champion of `miplib_heur` on fresh seeds and held-out instances.",
        tags=["MIP", "heuristics", "MIPLIB"],
        sources=[CardSource(title="MIPLIB 2017", url="https://miplib.zib.de/", kind="index")],
        reviewed=None,
    ),
}


class Mission(BaseModel):
    """A card that is bound to a problem."""

    id: str  # its card's
    problem: str
    enabled: bool
    first: bool  # in the next night only
    added_share: float = 0.0  # if the plan has no slot for it, the share of the night that putting it first takes

    @property
    def state(self) -> str:
        """Whether the next night works on it, in words."""
        if not self.enabled:
            return "disabled"
        if self.first:
            return "first in the next night"
        return "not in the plan" if self.added_share else "in the plan"

    @property
    def cost_of_first(self) -> str:
        """What putting it first does to the other slots, if anything."""
        if not self.added_share or self.added_share == 1:
            return ""
        verb = "It is first, which adds" if self.first else "Putting it first adds"
        return f"{verb} a slot for one night, and takes {self.added_share:.0%} of every other slot's minutes and units."


def problem_source(name: str) -> str:
    """A built-in problem's name, or the path of a folder that nightlab.toml names."""
    return name if name in problem_names() else str(beside_config(name))


def list_missions(config: Config, diary: Diary | None) -> list[Mission]:
    """Our own missions, and those that nightlab.toml binds."""
    bound = {card.id: problem for problem, card in OWN_CARDS.items()} | config.atlas.missions
    chosen = (diary and diary.switch("missions")) or {}
    slots = with_slots(config.night).slots or []
    tracks = {problem_source(slot.problem or "") for slot in slots if slot.kind == "improve"}
    return [
        Mission(
            id=id,
            problem=problem_source(problem),
            enabled=id not in chosen.get("disabled", ()),
            first=id == chosen.get("first"),
            added_share=0.0 if problem_source(problem) in tracks else 1 / (len(slots) + 1),
        )
        for id, problem in bound.items()
    ]
