"""Puts an improve study's results to the test, and records each attempt before its first trial."""

from dataclasses import asdict, replace

from pydantic import TypeAdapter

from nightlab.decide import Attempt, Outcome, Terms, Tester
from nightlab.decide.scale import leaves_percent
from nightlab.errors import NightlabError
from nightlab.failures import FailureKind
from nightlab.ledger import AttemptRow
from nightlab.study.comparing import TrialScores
from nightlab.study.learning import DevPairs
from nightlab.study.search import Search
from nightlab.study.settings import SCORE
from nightlab.study.study import CONFIRMING
from nightlab.study.wording import explain

_TERMS = TypeAdapter(Terms)


class Confirmations:
    """The attempts of one study: for the championship, for the Pareto front, and against named baselines."""

    def __init__(self, search: Search) -> None:
        self._search, self._study = search, search.study

    def finish_begun(self) -> None:
        """Go on with an attempt that a stop left half done."""
        if begun := self._study.ledger.attempts.first(study=self._study.name, outcome=None):
            self._test(begun)

    def confirm_leader(self, *, at_once: bool = False) -> None:
        """Test the leader, then those before it, until one passes. `at_once`, only where the test is cheap."""
        study, search = self._study, self._search
        while not study.settings.probe and (leader := study.standing.leader) != study.standing.champion:
            if not search.budget.design(search.budget.prospect(), at_once=at_once):
                return
            if not search.races.vet_leader():
                continue
            outcome = self._attempt(leader, study.standing.champion, None, at_once=at_once)
            if outcome and outcome.verdict == "out_of_time":
                return
            if outcome and outcome.verdict == "noisy":
                search.races.doubt_leader()
            elif not outcome and not search.races.doubt_leader():
                return
            if study.standing.leader != leader:
                search.races.reconsider()

    def confirm_front(self, *, at_once: bool = False) -> None:
        """A member's claim is that it beats the start program in the objective where it gains most on dev."""
        study, front = self._study, self._search.races.front
        if not front or study.settings.probe:
            return
        attempts = study.ledger.attempts.all(study=study.name, baseline=None)
        for member, objective in front.untested({row.candidate for row in attempts if row.objective}):
            self._until_decided(member, study.standing.start, objective, at_once=at_once)

    def compare(self, name: str, baseline: str) -> float:
        """Test the champion against a named baseline, once, if it is ahead on dev. Gives that dev gain."""
        study, search = self._study, self._search
        champion, cells = study.standing.champion, search.log.knowledge.first_cells
        self.finish_begun()
        study.say(activity=f"running {name} on dev")
        TrialScores(search.trials).matched(champion, baseline, cells)
        rows = study.dev_trials(baseline)
        # Finding nothing in time is a result. A baseline that cannot run at all is a fault, and no one's victory.
        broken = [row for row in rows if row.failure not in (None, FailureKind.TIME_OUT, FailureKind.NO_SOLUTION)]
        if len(broken) == len(rows) or any(row.status == "verifier_error" for row in rows):
            raise NightlabError(f"The baseline {name} cannot be scored on {broken[0].instance}: {broken[0].reason}")
        if not study.ledger.attempts.first(study=study.name, candidate=champion, incumbent=baseline, baseline=name):
            self._until_decided(champion, baseline, SCORE, name)
        return DevPairs.of(study, search.log.knowledge, champion, baseline, SCORE).gain * study.state.unit

    def _until_decided(
        self, candidate: str, incumbent: str, objective: str, baseline: str | None = None, *, at_once: bool = False
    ) -> None:
        outcome = self._attempt(candidate, incumbent, objective, baseline, at_once=at_once)
        if outcome and outcome.verdict == "noisy":
            self._attempt(candidate, incumbent, objective, baseline, at_once=at_once)

    def _attempt(
        self,
        candidate: str,
        incumbent: str,
        objective: str | None,
        baseline: str | None = None,
        *,
        at_once: bool = False,
    ) -> Outcome | None:
        """Plan an attempt from dev, write it down, and run it. None if there is no room for it, or no promise."""
        study, search, name = self._study, self._search, objective or SCORE
        knowledge = search.races.front.knowledge[name] if search.races.front else search.log.knowledge
        pairs = DevPairs.of(study, knowledge, candidate, incumbent, name)
        prospect = search.budget.prospect(pairs.gain if objective or pairs.rescues else None, knowledge)
        prospect = replace(prospect, against_start=prospect.against_start or bool(objective))
        design = search.budget.design(prospect, at_once=at_once)
        if not design or prospect.gain <= prospect.rules.min_gain:
            return None
        reported_against = incumbent if baseline else study.standing.start
        ours, theirs = ([t.value(name) for t in study.dev_trials(id)] for id in (candidate, reported_against))
        relative = knowledge.scale.relative and not leaves_percent(prospect.rules, ours, theirs)
        design = replace(design, relative=relative, rescues=pairs.rescues, flaky=knowledge.noise.flaky)
        study.say(activity=f"{CONFIRMING} {candidate} on fresh seeds")
        tester = self._tester(name, reported_against)
        if not (attempt := tester.attempt(study.standing.attempts + 1, candidate, incumbent, design)):
            return None
        after = study.ledger.candidates.value("max(number)", study=study.name, led=True) or 0
        names = (study.name, attempt.number, candidate, incumbent)
        row = AttemptRow(*names, objective, asdict(attempt.terms), None, after, baseline)
        return self._test(study.ledger.attempts.add(row))

    def _tester(self, objective: str, start: str) -> Tester:
        trials = self._search.trials
        return Tester(TrialScores(trials, objective), trials.rules(objective), start, trials.sweeps_at_once)

    def _test(self, row: AttemptRow) -> Outcome:
        study = self._study
        study.say(activity=f"{CONFIRMING} {row.candidate} on fresh seeds")
        attempt = Attempt(row.number, row.candidate, row.incumbent, _TERMS.validate_python(row.terms))
        start = row.incumbent if row.baseline else study.standing.start
        outcome = self._tester(row.objective or SCORE, start).test(
            attempt, 0.0 if row.objective else study.standing.gain
        )
        if (front := self._search.races.front) and row.objective and not row.baseline and outcome.measurement:
            sizes = {row.objective: outcome.measurement}
            for name in front.knowledge.keys() - sizes.keys():
                design = replace(attempt.terms.design, relative=front.knowledge[name].scale.relative)
                other = replace(attempt, terms=replace(attempt.terms, design=design))
                sizes[name] = self._tester(name, start).measure(other, outcome.measured)
            outcome = replace(outcome, objectives={name: sizes[name] for name in front.knowledge})
        with study.ledger.transaction():
            study.ledger.attempts.update({"outcome": asdict(outcome)}, study=study.name, number=row.number)
            if row.objective:
                standing = replace(study.standing, attempts=row.number)
            else:
                standing = study.standing.after(attempt, outcome)
                self._crown_or_demote(row.candidate, outcome)
            study.save(replace(study.state, standing=standing, varied=study.state.varied or outcome.verdict == "noisy"))
        study.say(f"{row.candidate} {explain(outcome, row.objective, row.baseline)}")
        return outcome

    def _crown_or_demote(self, candidate: str, outcome: Outcome) -> None:
        row = self._study.candidate(candidate)
        assert row
        if outcome.measurement:
            self._study.revise(row, status="champion")
        elif not outcome.undecided:
            # This reason goes into briefs, so it says nothing of why.
            status = "leader" if candidate in self._study.state.front else "rejected"
            self._study.revise(row, status=status, reason=f"led on dev but was not confirmed; {row.reason}")
