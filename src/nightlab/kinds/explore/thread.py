"""A thread: predict, run, be surprised, and end with a claim, a question or noise.

`tell` writes a reply down, and `evaluate` acts on it. All that a turn changes is one transaction, so a thread that
was killed plays its last turn again and goes on.
"""

import dataclasses
from typing import Any, NamedTuple

from nightlab.kinds.explore import brief, surprise
from nightlab.kinds.explore.established import QUOTED, admitted_text
from nightlab.kinds.explore.gate.admission import ClaimGate, GateVerdict, record
from nightlab.kinds.explore.moves import ExplorerMove, read_move
from nightlab.kinds.explore.records import ClaimRow, ThreadOutcome, ThreadRow, ToolRow, TurnRow
from nightlab.kinds.explore.scripts import STEP_QUERIES, STEP_SECONDS, Script
from nightlab.kinds.explore.world import OpenWorld
from nightlab.proposers.replies import fenced, one_line
from nightlab.providers import Prompt
from nightlab.study import loop
from nightlab.study.steering import steered

LEAST_EXPERIMENTS = 2
_MOST_FAULTS = 3


class ExplorerReply(NamedTuple):
    """An explorer's words. A model's come with why it stopped, and with the number of its call."""

    text: str
    stop: str = "end"
    call: int | None = None


def begin(
    world: OpenWorld,
    label: str,
    agent: str,
    model: str,
    *,
    methodology: tuple[int, str] | None = None,
    challenge: ClaimRow | None = None,
    cohort: str | None = None,
    sibling: str | None = None,
) -> "Thread":
    """The thread of this label, made if there is none."""
    archive = world.archive
    if not (row := archive.threads.first(study=archive.name, label=label)):
        number, put = archive.next_number(archive.threads), archive.ledger.put_text
        view = archive.seen_from(number if cohort else 0, sibling)
        entry, method = methodology or archive.methodology()
        texts = put(brief.protocol(world.law(view))), put(brief.opening(view, method, challenge))
        row = archive.threads.add(ThreadRow(archive.name, number, label, agent, model, *texts, entry, cohort, sibling))
    return Thread(world, row)


class Thread:
    """One thread of a world, as the loop's `OpenStudy`: a model and an outside agent both reply through `tell`."""

    def __init__(self, world: OpenWorld, row: ThreadRow) -> None:
        self.row, self._world = row, world
        self._view = world.archive.seen_from(row.branch, row.sibling)
        self._ledger = world.archive.ledger

    @property
    def turns(self) -> list[TurnRow]:
        return self._view.turns.all(study=self.row.study, thread=self.row.number)

    @property
    def waiting(self) -> TurnRow | None:
        return self._view.turns.first(study=self.row.study, thread=self.row.number, feedback=None)

    @property
    def claim(self) -> ClaimRow | None:
        return self._view.claims.first(study=self.row.study, thread=self.row.number)

    def finish(self) -> None:
        """Run the loop to the thread's end, with its model as the proposer."""
        self._world.runner(self._view)  # a sandbox that does not work should cost no call
        loop.run(self, loop.OneAtATime(self._models_reply))

    def _models_reply(self, prompt: Prompt) -> ExplorerReply:
        call = self._world.call("explore", self.row.model, prompt, f"{self.row.number}/{len(self.turns) + 1}")
        return ExplorerReply(self._ledger.text(call.reply or ""), call.stop or "end", call.number)

    def ask(self, under_way: int = 0) -> Prompt | None:
        """The thread so far, unless it has ended or a reply is waiting to be played."""
        if self.row.outcome != "open" or self.waiting:
            return None
        prompt = brief.prompt(self._view, self.row.system, self.row.brief, self.turns)
        # Isolated threads are compared with each other, so none of them may get a note that another did not.
        return prompt if self.row.cohort else steered(prompt, self._ledger, self.row.study)

    def tell(self, proposal: ExplorerReply) -> None:
        """Write a reply down, with the move that it makes."""
        reply, stop, call = proposal
        move, earlier = read_move(reply, stop), self.turns
        if move.kind == "experiment" and _count(earlier, "experiment") >= brief.MAX_STEPS:
            move = ExplorerMove(kind="invalid", text="the thread has had all its experiments")
        place = self.row.study, self.row.number, len(earlier) + 1
        seed = self._view.draws("turn", self.row.label, place[2]).getrandbits(31)
        with self._ledger.transaction():
            self._view.turns.add(TurnRow(*place, self._ledger.put_text(reply), call, move.model_dump(), seed))
            self._ledger.calls.update({"used": True}, study=self.row.study, number=call)

    def evaluate(self) -> bool:
        """Play the reply that is waiting, if one is."""
        turn = self.waiting
        if not turn:
            return False
        move = ExplorerMove.model_validate(turn.move)
        notes = "".join(f"{self._save_tool(name, source)}\n" for name, source in move.tools.items())
        if move.kind == "experiment":
            self._experiment(turn, move, notes)
        elif move.kind == "claim":
            self._claim(turn, move, notes)
        elif move.kind == "refute":
            self._refute(turn, move, notes)
        elif move.kind == "invalid" and _count(self.turns, "invalid") < _MOST_FAULTS:
            self._answer(turn, f"The reply could not be used: {move.text}. Try again.")
        elif move.kind == "invalid":
            self._end(turn, "unfinished", f"{_MOST_FAULTS} replies could not be used; of the last, {move.text}")
        else:
            with self._ledger.transaction():
                if move.kind == "question":
                    self._view.leave_question(move.text, self.row.agent)
                self._end(turn, move.kind, move.text, notes)
        self._world.save_time()
        if self.row.outcome != "open":
            row = self.row
            self._world.say(f"{row.study} thread {row.number} ({row.agent}) {row.outcome}: {one_line(row.reason)}")
        return True

    def _script(self, code: str) -> Script:
        return Script(code, self._view.sources(self._view.toolbox()))

    def _save_tool(self, name: str, source: str) -> str:
        files = self._script(f"import tools.{name}").files | {f"tools/{name}.py": source}
        if not (ran := self._world.runner(self._view).run(files, 0, queries=0)).passed:
            return f"The tool {name} is not saved, since it cannot be imported:\n{fenced(ran.report.error)}"
        if self._view.toolbox().get(name) != (blob := self._ledger.put_text(source)):
            self._view.tools.add(ToolRow(self.row.study, self.row.branch, name, blob, self.row.agent))
        return f"The tool {name} is saved."

    def _experiment(self, turn: TurnRow, move: ExplorerMove, notes: str) -> None:
        runner, script = self._world.runner(self._view), self._script(move.code)
        ran = runner.run(script.files, turn.seed, seconds=STEP_SECONDS, queries=STEP_QUERIES)
        held, seen = surprise.assertions_held(runner, move.assertions, ran.report), surprise.shown(ran.report)
        judge = self._world.judge(f"{turn.thread}/{turn.number}")
        score, hit = surprise.measure(held, judge, move.text, seen)
        observed = surprise.ExperimentResult(
            report=ran.report,
            held=held,
            hit=hit,
            counts=ran.report.end != "crashed" and (not runner.law or any(ok for ok, _ in ran.asked.values())),
            queries=len(ran.asked),
            first_batch=self._view.next_number(self._view.queries),
            tools=self._view.toolbox(),
        )
        step = _count(self.turns, "experiment")
        lines = [f"{notes}Experiment {step} of {brief.MAX_STEPS}:", fenced(seen)]
        lines += [f"{'Held' if ok else 'Failed'}: {text}" for text, ok in zip(move.assertions, held, strict=True)]
        lines += [] if score is None else [f"Surprise: {score:.2g} of 10."]
        lines += ["Make your next move." if step < brief.MAX_STEPS else "That was the last. Now end the thread."]
        with self._ledger.transaction():
            self._view.note_seen(ran.asked)
            self._answer(turn, "\n".join(lines), observed=observed.model_dump(), surprise=score)

    def _gate(self, turn: TurnRow) -> ClaimGate:
        judge, draws = self._world.judge(f"{turn.thread}/{turn.number}"), self._view.draws("gate", turn.seed)
        return ClaimGate(self._view, self._world.runner(self._view), judge, draws)

    def _claim(self, turn: TurnRow, move: ExplorerMove, notes: str) -> None:
        gate, script, closed = self._gate(turn), self._script(move.code).lean(), 0.0
        if len({earlier.move["code"] for earlier in surprise.counted(self.turns)}) < LEAST_EXPERIMENTS:
            reason = f"a claim needs {LEAST_EXPERIMENTS} different experiments that observed the world"
            verdict = GateVerdict(False, reason)
        else:
            verdict = gate.claim(move.text, script, move.targets)
        if verdict.worth:
            closed = self._closed_surprise(gate, move, verdict)
        with self._ledger.transaction():
            claim = record(self._view, verdict, move, script, self.row.agent, self.row.number)
            if verdict.admitted:
                reason = f"{admitted_text(claim.number, claim.reviewed)}: {verdict.reason}"
                self._end(turn, "claim", reason, notes, closed=closed)
            else:
                self._end(turn, "refused", f'"{one_line(move.text, QUOTED)}": {verdict.reason}', notes)

    def _closed_surprise(self, gate: ClaimGate, move: ExplorerMove, verdict: GateVerdict) -> float:
        return surprise.closed_surprise(gate, self.turns, move.text, verdict.evidence)

    def _refute(self, turn: TurnRow, move: ExplorerMove, notes: str) -> None:
        number = next(iter(move.targets), 0)
        verdict = self._gate(turn).refutation(number, self._script(move.code).lean())
        with self._ledger.transaction():
            self._view.note_seen(sorted(verdict.revealed))
            if not verdict.admitted or not (claim := self._view.claims.first(study=self.row.study, number=number)):
                self._end(turn, "refused", f"the refutation of claim {number}: {verdict.reason}", notes)
                return
            if not self._view.branch:
                self._view.demote(claim, f"refuted by {self.row.agent}, in thread {self.row.number}")
            refuted = None if claim.agent == self.row.agent else number
            self._end(turn, "refutation", verdict.reason, notes, refuted=refuted)

    def _answer(self, turn: TurnRow, feedback: str, **found: object) -> None:
        changes = {"feedback": feedback, **found}
        self._view.turns.update(changes, study=turn.study, thread=turn.thread, number=turn.number)

    def _end(self, turn: TurnRow, outcome: ThreadOutcome, reason: str, notes: str = "", **earned: Any) -> None:
        with self._ledger.transaction():
            self._answer(turn, f"{notes}The thread has ended ({outcome}): {reason}")
            changes: dict[str, Any] = {"outcome": outcome, "reason": reason, **earned}
            self._view.threads.update(changes, study=self.row.study, number=self.row.number)
        self.row = dataclasses.replace(self.row, **changes)


def _count(turns: list[TurnRow], kind: str) -> int:
    return sum(turn.move["kind"] == kind for turn in turns)
