"""An outside agent as the explorer: `ask` for the thread so far, `tell` the next move."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from nightlab.errors import InputError, NightlabError
from nightlab.files import MAX_TEXT_BYTES, write_whole
from nightlab.kinds.answers import handed_in_text
from nightlab.kinds.explore import rewards, runs
from nightlab.kinds.explore.records import ThreadOutcome
from nightlab.kinds.explore.thread import ExplorerReply, Thread
from nightlab.kinds.explore.world import OpenWorld, stored_plan
from nightlab.providers import AllowanceSpent, NoRoute
from nightlab.study import loop
from nightlab.study.copies import folder_for

REPLY = "reply.md"


class AskedMove(BaseModel):
    """The thread so far, and where to write the next move."""

    study: str
    brief: str
    thread: int
    folder: str
    files: list[str]  # where to write the reply


class ToldMove(BaseModel):
    """What came of a move."""

    study: str
    thread: int
    status: ThreadOutcome  # of the thread: open, or how it ended
    feedback: str
    surprise: float | None
    reward: float | None  # once it has ended
    study_status: str


def ask(world: OpenWorld, out: Path | None = None) -> AskedMove:
    """Give the agent its open thread, or else a new one."""
    folder = folder_for(world.name, world.archive.folder, out) if out else None
    _play(world, _thread(world))
    thread = _thread(world)
    file = (folder or world.archive.folder / "work" / str(thread.row.number)) / REPLY
    if not file.exists():
        write_whole(file, b"")
    how = (
        f"## How to answer\nWrite your next move into {file}, and hand it in with `tell`. Work from this brief alone: "
        "reading the lab, the world's law or nightlab's generators would void the evidence."
    )
    brief = f"{thread.ask()}\n\n{how}"
    return AskedMove(
        study=thread.row.study, brief=brief, thread=thread.row.number, folder=str(file.parent), files=[str(file)]
    )


def tell(world: OpenWorld, files: Sequence[Path] | Mapping[str, str]) -> ToldMove:
    """Play the agent's next move."""
    reply = handed_in_text(files, REPLY, "A move is one file, such as the reply.md that `ask` names.")
    if not reply.strip() or len(reply) > MAX_TEXT_BYTES:
        raise InputError(f"The reply is empty, or over {MAX_TEXT_BYTES >> 20} MB. `ask` shows the moves.")
    thread = _thread(world)
    waiting = thread.waiting  # told by a process that died: the same reply is that agent trying again
    _play(world, thread)
    if not waiting or world.ledger.text(waiting.reply) != reply:
        thread = _thread(world)
        thread.tell(ExplorerReply(reply))
        _play(world, thread)
    row, turn = thread.row, thread.turns[-1]
    return ToldMove(
        study=row.study,
        thread=row.number,
        status=row.outcome,
        feedback=turn.feedback or "",
        surprise=turn.surprise,
        reward=None if row.outcome == "open" else rewards.reward(row, thread.claim),
        study_status=world.ledger.study(row.study).status,
    )


def _thread(world: OpenWorld) -> Thread:
    """A judge is called only if `world run --model agent` named one."""
    world.archive.require_live()
    plan = stored_plan(world.archive)
    if plan and plan.outside:
        world.follow(plan)
    if thread := runs.next_thread(world):
        return thread
    raise InputError(
        f"World {world.name} has no threads left. Go on with `nightlab world run {world.name} --model agent`."
    )


def _play(world: OpenWorld, thread: Thread) -> None:
    try:
        loop.run(thread)
    except (NoRoute, AllowanceSpent) as error:
        raise NightlabError(
            f"The judge cannot answer: {error}. The move is kept, and the next `ask` plays it. "
            "`world run --model agent` sets another judge or budget."
        ) from error
    if thread.row.outcome != "open" and runs.why_over(world) is not None:
        world.set_status("finished")
