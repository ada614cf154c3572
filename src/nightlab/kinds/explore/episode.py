"""One episode of a `WorldEnv`: a thread in a world of its own, which is kept in memory."""

import atexit
import collections
import contextlib
import functools
import os
from collections.abc import Iterator

from nightlab.kinds.explore import brief, rewards
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.gate.admission import ClaimGate, GateVerdict
from nightlab.kinds.explore.gate.exact import ExactGate
from nightlab.kinds.explore.gate.passing import GateRefusal
from nightlab.kinds.explore.law import Law, generated_law
from nightlab.kinds.explore.moves import ExplorerMove
from nightlab.kinds.explore.records import KIND, Origin, Secrets, ThreadRow, TurnRow
from nightlab.kinds.explore.scripts import ScriptRunner
from nightlab.kinds.explore.thread import ExplorerReply, Thread
from nightlab.kinds.explore.world import OpenWorld
from nightlab.ledger import StudyRow
from nightlab.ledger.memory import MemoryLedger
from nightlab.library import worlds
from nightlab.sandbox import Job, Run, Sandbox, SandboxKind
from nightlab.sandbox.job import Respond
from nightlab.study import loop

GATE_SECONDS = 120.0  # for all the runs of one check
_NAME = "episode"
_law = functools.lru_cache(256)(generated_law)  # with its rivals, which take longer to draw than a step does
_idle: dict[tuple[int, SandboxKind], list[Sandbox]] = collections.defaultdict(list)  # a fork leaves its parent's alone


@contextlib.contextmanager
def _borrowed(kind: SandboxKind) -> Iterator[Sandbox]:
    """A process has as many sandboxes as it has had scripts running at once, however many episodes are open."""
    idle = _idle[os.getpid(), kind]
    try:
        sandbox = idle.pop()
    except IndexError:
        sandbox = Sandbox(kind)
    try:
        yield sandbox
    except BaseException:
        sandbox.close()
        raise
    idle.append(sandbox)


@atexit.register
def _close_idle() -> None:
    for (process, _), idle in [*_idle.items()]:
        while idle and process == os.getpid():
            idle.pop().close()


class _SharedSandbox:
    """Runs each job in whichever sandbox is idle, and refuses a check that takes too long in all."""

    def __init__(self, kind: SandboxKind, seconds: float) -> None:
        self._kind, self._seconds_left = kind, seconds

    def run(self, job: Job, respond: Respond | None = None) -> Run:
        with _borrowed(self._kind) as sandbox:
            run = sandbox.run(job, respond)
        self._seconds_left -= run.seconds
        if self._seconds_left < 0:
            raise GateRefusal(f"the check is too slow: the gate's runs of it may take {GATE_SECONDS:g} s in all")
        return run

    def stop(self) -> None:
        """It holds no sandbox between jobs."""

    close = stop


class _EpisodeWorld(OpenWorld):
    def law(self, view: Archive) -> Law:
        return _law(view.origin.family, view.origin.difficulty, view.secrets.seed)

    def runner(self, view: Archive, seconds: float = float("inf")) -> ScriptRunner:
        return ScriptRunner(_SharedSandbox(view.origin.sandbox, seconds), self.law(view))


class Episode(Thread):
    """A thread that starts from an empty archive, has no judge, and meets the `ExactGate`."""

    _world: _EpisodeWorld

    def __init__(self, origin: Origin, seed: str) -> None:
        assert origin.family and origin.difficulty is not None
        ledger, territory = MemoryLedger(), worlds.family(origin.family).describe(origin.difficulty)
        secrets = Secrets(text=ledger.put_text(territory), seed=seed)
        ledger.studies.add(StudyRow(_NAME, KIND, origin.family, origin.model_dump(), secrets.model_dump(), {}))
        archive = Archive(ledger, _NAME)
        texts = map(ledger.put_text, (brief.EPISODE_PROTOCOL, f"{territory}\nBegin with an experiment."))
        row = archive.threads.add(ThreadRow(_NAME, 1, _NAME, "policy", "policy", next(texts), next(texts), 0))
        super().__init__(_EpisodeWorld(archive, None, contextlib.ExitStack()), row)

    def play(self, reply: str) -> TurnRow:
        """Make a move, and give it with its feedback."""
        self.tell(ExplorerReply(reply))
        loop.run(self)
        return self.turns[-1]

    @property
    def messages(self) -> list[dict[str, str]]:
        """The episode so far, as a chat."""
        row, text = self.row, self._ledger.text
        chat = [("system", text(row.system)), *brief.conversation(self._view, row.brief, self.turns)]
        return [{"role": role, "content": content} for role, content in chat]

    @property
    def reward(self) -> float:
        """0 until it has ended. To give up is no better than to be wrong, or a policy would learn only that."""
        if self.row.outcome == "open":
            return 0.0
        return rewards.reward(self.row, self.claim) if self.row.outcome == "claim" else rewards.REFUSAL

    def close(self) -> None:
        """Free its memory."""
        self._ledger.close()

    def _gate(self, turn: TurnRow) -> ClaimGate:
        return ExactGate(self._view, self._world.runner(self._view, GATE_SECONDS), None, self._view.draws("gate"))

    def _closed_surprise(self, gate: ClaimGate, move: ExplorerMove, verdict: GateVerdict) -> float:
        return 0.0  # it counts only towards a methodology
