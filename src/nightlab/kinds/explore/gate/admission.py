"""A claim's way into the archive: it passes, it can fail, it adds something, and a blind review agrees."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from nightlab.kinds.explore import rewards
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.established import established
from nightlab.kinds.explore.gate import mutants, wording
from nightlab.kinds.explore.gate.observations import observations
from nightlab.kinds.explore.gate.passing import GateRefusal, PassedCheck, require_enough_queries, require_passes
from nightlab.kinds.explore.judge import WorldJudge
from nightlab.kinds.explore.law import digest
from nightlab.kinds.explore.moves import ExplorerMove
from nightlab.kinds.explore.records import ClaimRow
from nightlab.kinds.explore.scripts import SCRIPT, Script, ScriptRunner, parse

_LUCK = 16  # one in so many of the rivals that a check catches may be the luck of its sample
_FEW = 12  # so many new rivals may only have been missed by the samples of the nearest claims
_NEAREST = 3


@dataclass(frozen=True)
class GateVerdict:
    """Whether a claim or a refutation got through the gate, why, and what it is worth."""

    admitted: bool
    reason: str
    reviewed: bool = False
    evidence: frozenset[str] = frozenset()
    worth: float = 0.0
    revealed: frozenset[str] = frozenset()


def script_of(archive: Archive, claim: ClaimRow) -> Script:
    """A claim's check, with its tools as they were when it was made."""
    return Script(archive.ledger.text(claim.script), archive.sources(claim.tools))


class ClaimGate:
    """It reads the archive and writes nothing.

    Only a reviewed claim can keep another out. Unreviewed checks share a worth of their own, so none is paid twice.
    """

    def __init__(self, archive: Archive, runner: ScriptRunner, judge: WorldJudge | None, draws: random.Random) -> None:
        self.archive, self.runner, self.judge, self._draws = archive, runner, judge, draws
        self._law, self._standing, self._reviewed = runner.law, archive.standing(), archive.reviewed()
        self._seen = mutants.secret_part(runner.law, archive.seen()) if runner.law else set()
        self._measured = frozenset(runner.law.rivals if runner.law else ())  # the rivals that give a claim its worth

    def claim(self, statement: str, script: Script, supersedes: Sequence[int] = ()) -> GateVerdict:
        try:
            replaced = [self._target(number) for number in supersedes]
            if not self.judge and (kept := [claim.number for claim in replaced if claim.reviewed]):
                raise GateRefusal(f"claim {kept[0]} was reviewed, so only a reviewed claim can supersede it")
            self._require_readable(script)
            self._require_unsaid(statement, script)
            passed = require_passes(self.runner, script, self._draws)
            own = self._evidence(passed)
            self._require_sound_words(statement, script)
            evidence = self._covered(script, own, replaced)
            new = self._new(evidence, self._reviewed) & own
            # One that only gathers or sharpens others may take their place, if it is shown to say more than each.
            stronger = self.judge or all(evidence > self.archive.evidence(old) for old in replaced)
            if not new and not (replaced and stronger):
                raise GateRefusal(self._adds_nothing(evidence, self._reviewed))
            require_enough_queries(passed)
        except GateRefusal as refusal:
            return GateVerdict(False, str(refusal), revealed=refusal.revealed)
        except RecursionError:
            return GateVerdict(False, "the check is nested too deeply to be examined")
        if not self.judge:
            return self._check_alone(script, evidence, new)
        if objection := self.judge.review(statement, script, self._reviewed, [c for c in replaced if c.reviewed]):
            return GateVerdict(False, objection, reviewed=True)
        worth, reason = self._worth(evidence, new)
        return GateVerdict(True, reason, True, frozenset(evidence), worth)

    def _check_alone(self, script: Script, evidence: set[str], new: set[str]) -> GateVerdict:
        """Admit a check without its statement. It earns only what the other unreviewed checks have not."""
        unreviewed = [claim for claim in self._standing if not claim.reviewed]
        same = [claim for claim in unreviewed if self._same_check(script, claim)]
        first = set() if same else new & self._new(evidence, unreviewed)
        worth, reason = self._worth(evidence, first)
        if new and not first:
            reason = self._adds_nothing(evidence, same or unreviewed)
        return GateVerdict(True, reason, False, frozenset(evidence), worth)

    def refutation(self, number: int, script: Script) -> GateVerdict:
        try:
            claim = self._target(number)
            self._require_readable(script)
            if not self.judge:
                raise GateRefusal("a refutation needs a judge to review it, and none is named")
            passed = require_passes(self.runner, script, self._draws)
            law = self._law
            can_fail = mutants.ruled_out(passed, mutants.distortions(law), ()) if law else observations(passed)
            if not can_fail:
                raise GateRefusal("the counterexample passes whatever it observes")
        except GateRefusal as refusal:
            return GateVerdict(False, str(refusal), revealed=refusal.revealed)
        except RecursionError:
            return GateVerdict(False, "the counterexample is nested too deeply to be examined")
        objection = self.judge.refutation(established(self.archive, claim), script)
        return GateVerdict(not objection, objection or f"claim {number} is refuted", reviewed=True)

    def _target(self, number: int) -> ClaimRow:
        for claim in self._standing:
            if claim.number == number:
                return claim
        raise GateRefusal(f"the archive has no claim {number}")

    def _require_readable(self, script: Script) -> None:
        if not script.code.strip():
            raise GateRefusal("the check is empty, so it cannot fail")
        for file, source in script.files.items():
            if not parse(source):
                error = self.runner.run({SCRIPT: source}, 0, queries=0).report.error
                raise GateRefusal(f"{file} is not valid Python:\n{error}")

    def _require_unsaid(self, statement: str, script: Script) -> None:
        for claim in self._reviewed:
            if wording.same_statement(statement, claim.statement, loosely=not self.judge and not self._measured):
                raise GateRefusal(f"it adds nothing: claim {claim.number} says the same")
            if self._same_check(script, claim):
                raise GateRefusal(f"it adds nothing: claim {claim.number} has the same check")
        for claim in () if self.judge else self._standing:
            if statement == claim.statement and self._same_check(script, claim):
                raise GateRefusal(f"it adds nothing: it is claim {claim.number} again, with the same words and check")

    def _same_check(self, script: Script, claim: ClaimRow) -> bool:
        return wording.same_check(script, script_of(self.archive, claim))

    def _require_sound_words(self, statement: str, script: Script) -> None:
        why = None if self._law or self.judge else wording.unrelated(self.archive.text(), statement, script)
        if why:
            raise GateRefusal(f"{why}. Use their words in it, or name a model to review it")
        formula = wording.formula(statement)
        if formula and self.runner.run({SCRIPT: f"assert {formula}"}, 0, queries=0).failed:
            raise GateRefusal(f"the statement itself is false in Python: {formula}")

    def _evidence(self, passed: PassedCheck) -> set[str]:
        """What would make the check fail."""
        if not self._law:
            if found := observations(passed):
                return found
            raise GateRefusal("the check cannot fail: no assertion in it depends on anything that it observes")
        unseen = {query for ran in passed.runs.values() for query in ran.asked} - self._seen
        if not unseen:
            raise GateRefusal(
                "the check predicts nothing: all its queries have been asked before. Draw new ones at random"
            )
        if not self._measured:
            can_fail = mutants.ruled_out(passed, mutants.distortions(self._law), self._seen)
            found = {digest(query) for query in unseen if can_fail}
        else:
            found = mutants.ruled_out(passed, self._law.rivals, self._seen)
            # A narrow claim may touch few laws. One of the reserve admits it, though it earns nothing by them.
            found = found or mutants.ruled_out(passed, self._law.reserve, self._seen)
        if not found:
            raise GateRefusal(
                "the check cannot fail: in no mutated world does an assertion fail on a query that was not asked before"
            )
        return found

    def _second_look(self, script: Script, names: set[str]) -> set[str]:
        if not self._law or not self._measured or not names:
            return set()
        known = self._law.rivals | (self._law.reserve if names - self._measured else {})
        rivals = {name: known[name] for name in sorted(names) if name in known}
        return mutants.second_look(self.runner, script, rivals, self._seen, self._draws)

    def _covered(self, script: Script, evidence: set[str], replaced: Sequence[ClaimRow]) -> set[str]:
        """The evidence of the claims that it supersedes, all of which must be its own too."""
        covered = set(evidence)
        for claim in replaced:
            missing = mutants.names(self.archive.evidence(claim)) - covered
            if missing - self._second_look(script, missing):
                gap = "passes in mutated worlds where that one fails" if self._measured else "lacks cases of that one"
                raise GateRefusal(f"it does not cover claim {claim.number}: its check {gap}")
            covered |= self.archive.evidence(claim)
        return covered

    def _nearest(self, evidence: set[str], claims: Sequence[ClaimRow]) -> list[ClaimRow]:
        known = {claim.number: self.archive.evidence(claim) for claim in claims}
        return sorted(claims, key=lambda c: (-len(known[c.number] & evidence), -len(known[c.number])))[:_NEAREST]

    def _new(self, evidence: set[str], claims: Sequence[ClaimRow]) -> set[str]:
        """The evidence that these claims lack."""
        new = evidence.difference(*map(self.archive.evidence, claims))
        for claim in self._nearest(evidence, claims) if len(mutants.names(new)) <= _FEW else ():
            new -= self._second_look(script_of(self.archive, claim), mutants.names(new))
        return set() if self._measured and len(new) <= len(evidence) // _LUCK else new

    def _adds_nothing(self, evidence: set[str], claims: Sequence[ClaimRow]) -> str:
        known = "rules out the same mutated worlds" if self._measured else "rests on the same observations"
        return f"it adds nothing: the archive already {known} (see claim {self._nearest(evidence, claims)[0].number})"

    def _worth(self, evidence: set[str], new: set[str]) -> tuple[float, str]:
        if self._law and self._measured:
            caught, first = len(evidence & self._measured), len(new & self._measured)
            worth = mutants.worth(self._law, evidence) - mutants.worth(self._law, evidence - new)
            reason = f"it rules out {caught} of {len(self._measured)} mutated worlds"
            if first < caught:
                reason += f", {first} for the first time"
            return worth, reason if caught else "it rules out only rare mutated worlds"
        # Here only a review ties a check to its statement and to the world.
        worth = rewards.REVIEWED_CLAIM if self.judge and new else 0.0
        return worth, "its check fails when its observations are perturbed"


def record(
    archive: Archive, verdict: GateVerdict, move: ExplorerMove, script: Script, agent: str, thread: int | None = None
) -> ClaimRow:
    """Write a claim, admitted or not. An isolated thread's claim leaves the archive as it is."""
    put, name = archive.ledger.put_text, archive.name
    with archive.ledger.transaction():
        archive.note_seen(sorted(verdict.revealed))
        number = archive.next_number(archive.claims)
        if verdict.admitted and not archive.branch:
            for old in move.targets:
                archive.claims.update({"status": "superseded", "successor": number}, study=name, number=old)
            for question in move.answers:
                archive.questions.update({"claim": number}, study=name, number=question, branch=0, claim=None)
        row = ClaimRow(
            study=name,
            number=number,
            branch=archive.branch,
            thread=thread,
            agent=agent,
            statement=move.text,
            script=put(script.code),
            tools={tool: put(source) for tool, source in script.tools.items()},
            status="admitted" if verdict.admitted else "refused",
            reason=verdict.reason,
            reviewed=verdict.reviewed,
            evidence=put("\n".join(sorted(verdict.evidence))),
            worth=verdict.worth,
        )
        return archive.claims.add(row)
