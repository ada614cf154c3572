"""The explorer's own advice to itself. A challenger replaces it only by winning on matched threads."""

from nightlab.decide import Terms
from nightlab.decide.confirm import verdict_of
from nightlab.decide.pairs import Pair
from nightlab.decide.terms import ERROR_BUDGET
from nightlab.errors import InputError
from nightlab.kinds.explore import rewards
from nightlab.kinds.explore.brief import protocol
from nightlab.kinds.explore.plan import WorldPlan
from nightlab.kinds.explore.records import Challenge, EntryRow
from nightlab.kinds.explore.thread import Thread, begin
from nightlab.kinds.explore.upkeep import FAILURES_TO_DEMOTE, recheck
from nightlab.kinds.explore.world import OpenWorld
from nightlab.proposers.replies import answer_of, fenced, one_line
from nightlab.providers import Prompt

MAX_METHODOLOGY = 3000
_BOUND = rewards.FITNESS_RANGE + 0.01  # no pair can lose this much, so the test assumes nothing
_TASK = (
    "Write a better methodology: advice to yourself on how to choose experiments and when to claim, in at most "
    f"{MAX_METHODOLOGY} characters. State no fact about the world. Reply with the text alone."
)


def evolve(world: OpenWorld, plan: WorldPlan) -> str:
    """Have the model write a challenger, test it on matched pairs of threads, and say how that ended."""
    archive = world.archive
    if archive.origin.sealed:
        raise InputError(f"{archive.name} is sealed, so no methodology may be fitted to it.")
    agent, route = next(iter(plan.agents.items()))
    if not (entry := _challenger(world, plan, route)):
        return "the model wrote no new methodology within the limit"
    challenge = Challenge.model_validate(entry.content)
    sides = {"challenger": (entry.number, challenge.text), "incumbent": archive.methodology()}
    while challenge.verdict == "open":
        pair = f"{plan.id}-{len(challenge.pairs) + 1}"
        # Each pair gets a law of its own, so a challenger gains nothing by holding this world's answer.
        sibling = f"{archive.secrets.seed}/{pair}" if archive.origin.family else None
        threads = [
            begin(world, f"{pair}/{side}", agent, route, methodology=method, cohort=f"{pair}-{side}", sibling=sibling)
            for side, method in sides.items()
        ]
        new, old = (_fitness(world, thread) for thread in threads)
        challenge.pairs.append((new, old))
        verdict = verdict_of(Terms(challenge.alpha, _BOUND, 0.0), [[Pair(*pair)] for pair in challenge.pairs])
        if verdict or len(challenge.pairs) >= (plan.count or 0):
            challenge.verdict = "replaced" if verdict == "confirmed" else "kept"
        with archive.ledger.transaction():
            archive.entries.update({"content": challenge.model_dump()}, study=archive.name, number=entry.number)
            if challenge.verdict == "replaced":
                archive.enter("methodology", {"text": challenge.text})
    outcome = "replaces the methodology" if challenge.verdict == "replaced" else "was not shown to be better"
    return f"the challenger {outcome}, in {len(challenge.pairs)} {'pair' if len(challenge.pairs) == 1 else 'pairs'}"


def _challenger(world: OpenWorld, plan: WorldPlan, route: str) -> EntryRow | None:
    archive = world.archive
    earlier = archive.entries.all(study=archive.name, kind="challenge")
    if earlier and earlier[-1].content["run"] == plan.id:
        return earlier[-1]
    _, current = archive.methodology()
    threads = archive.threads.latest(20, study=archive.name, cohort=None)
    record = "\n".join(f"- {t.outcome}: {one_line(t.reason)}" for t in threads if t.outcome != "open")
    sections = {
        "The rules of a thread": protocol(world.law(archive)),
        "Your methodology": current or "None yet.",
        "Your latest threads": record or "None yet.",
        "Challengers that did not win": "\n".join(
            e.content["text"] for e in earlier[-2:] if e.content["text"] != current
        ),
    }
    shown = [f"## {title}\n{fenced(text)}" for title, text in sections.items() if text]
    prompt = Prompt("You improve the way in which you explore worlds.", "\n\n".join([*shown, f"## Your task\n{_TASK}"]))
    text = answer_of(world.reply("methodology", route, prompt, plan.id)).strip()
    if not 0 < len(text) <= MAX_METHODOLOGY or text == current:
        return None
    attempt = len(earlier) + 1
    challenge = Challenge(run=plan.id, text=text, alpha=ERROR_BUDGET / (attempt * (attempt + 1)))
    return archive.enter("challenge", challenge.model_dump())


def _fitness(world: OpenWorld, thread: Thread) -> float:
    """After its claim has had the chance to be demoted."""
    thread.finish()
    for number in range(2 * FAILURES_TO_DEMOTE):
        if (claim := thread.claim) and claim.status == "admitted":
            recheck(world, claim.number, world.archive.draws("recheck", claim.number, number).getrandbits(31))
    return rewards.fitness(thread.row, thread.claim)
