"""A study's limits, turned into trials: how many the search may spend, and how many are kept for the final test."""

import functools
import math
from dataclasses import replace

from nightlab.decide import Design
from nightlab.decide.knowledge import Knowledge
from nightlab.decide.plan import (
    FOR_THE_BOUNDED_TEST,
    Prospect,
    cost_of,
    design_at_the_end,
    design_for,
    least_cost,
    reserve_for,
)
from nightlab.decide.race import Pace, first_round
from nightlab.decide.scale import unusually_small
from nightlab.decide.terms import alpha_of
from nightlab.errors import InputError
from nightlab.execute.builds import KEPT_BUILDS
from nightlab.study.learning import RaceLog
from nightlab.study.settings import SCORE
from nightlab.study.study import Study
from nightlab.study.trials import Trials
from nightlab.study.wording import duration, percent

CONTROL_TRIALS = 3  # as a rule
PAIRS_TO_TRIM = 6  # to see whether a step brings anything
# With no limit on hours or trials, these say how long somebody will wait.
_PATIENCE = 600.0  # seconds for the bounded test at the end, or as long as the search took
_AT_ONCE, _BOUNDED_AT_ONCE = 120.0, 40.0  # seconds for a test after a `tell`
_SHARE_AT_ONCE = 0.03  # of a limit that is left
_USUAL_SHARE = 0.6  # of a full dev result, for each idea
_IDEAS_OF_AN_AGENT = 50  # are expected for each that it has told


class Budget:
    """The plan, worked out afresh from what trials have cost so far. `for_the_end` replaces the trials of a test."""

    def __init__(self, study: Study, trials: Trials, log: RaceLog, for_the_end: int | None = None) -> None:
        self._study, self._trials, self._log, self._for_the_end = study, trials, log, for_the_end
        self._rules = trials.rules(SCORE)
        self.search_deadline = study.deadline  # as of the last look at the plan; model calls end by then
        self.is_trimming = False  # the trials that were kept for that are free

    @property
    def limited(self) -> bool:
        """Whether hours or a number of trials limit the study."""
        return math.isfinite(self._trials.left())

    @property
    def counted(self) -> bool:
        """Whether it is the number of trials, and not the hours, that will run out first."""
        return self._trials.left_by_count() <= self._trials.left_by_time() and self.limited

    def for_search(self) -> float:
        """The trials that the search may still start."""
        if not self.limited:
            return math.inf
        trials, reserve = self._trials, self.reserve()
        # A test leaves some workers idle, and its pace is known only roughly.
        slots = 1.05 * reserve / trials.filled_by_sweeps + (trials.workers if reserve else 0)
        self.search_deadline = self._study.deadline - trials.seconds_for(slots)
        return min(trials.left_by_count() - reserve, trials.left_by_time() - slots)

    def reserve(self) -> float:
        """The trials that are kept for the final test."""
        study = self._study
        if self._for_the_end is not None or study.settings.probe:
            return self._for_the_end or 0
        claims = max(len(study.state.front) - 1, 1)
        test = reserve_for(self.prospect(), self._total()) + self._for_vetting() + self._for_trimming()
        return test if claims == 1 else max(test, min(test * claims, self._total() / 2))

    def pace(self, waiting: int = 0) -> Pace:
        """For the next race, with so many candidates `waiting` after it."""
        rules, workers = self._rules, self._trials.workers
        usual = max(_USUAL_SHARE * rules.dev_trials, 2)
        if not self.limited:
            return Pace(usual, min(workers, rules.dev_cells))
        left = self.for_search()
        per_idea = min(max(left / self._ideas_left(waiting), 1), usual if self._study.outside else 5 * usual)
        batch = int(min(workers, rules.dev_cells, max(per_idea / 2 if self.counted else per_idea, 1)))
        return Pace(per_idea, batch, max(left - waiting, 0))

    def width(self) -> int:
        """How many candidates keep the workers busy. Where trials are counted, idle workers cost nothing."""
        workers = self._trials.workers
        if workers == 1 or self.counted or not self._log.begun or self._rules.timed:
            return 1
        pace = self.pace()
        race = pace.batch if pace.spare else first_round(self._log.knowledge, pace)
        waves = 2 if workers > self._rules.dev_cells else 1  # so that one still runs while the driver decides
        return min(math.ceil(waves * workers / race), KEPT_BUILDS)

    def can_wait_for_models(self) -> bool:
        """Whether little is lost by asking for a candidate only once the last has been raced."""
        pace = self.pace()
        race = self._trials.pace * pace.per_idea / pace.batch
        return self.counted or self._cost_of_an_idea()[0] < max(race / 4, 1.0)

    def prospect(self, gain: float | None = None, knowledge: Knowledge | None = None) -> Prospect:
        """Of the study's next attempt: by default, the leader's against the champion."""
        study, standing = self._study, self._study.standing
        prospect = Prospect(self._rules, len(self._trials.confirm), alpha_of(standing.attempts + 1))
        if not self._log.begun:
            return prospect
        knowledge = knowledge or self._log.knowledge
        if gain is None and standing.leader != standing.champion:
            gain = (study.dev_gain(standing.leader) - study.dev_gain(standing.champion)) / study.state.unit
        noise = max(math.sqrt(knowledge.noise.total), 0.5 / knowledge.scale.unit if knowledge.pass_or_fail else 0)
        return replace(
            prospect,
            rules=knowledge.scale.rules,
            gain=math.inf if gain is None else gain,
            noise=noise,
            varied=knowledge.varied or knowledge.pass_or_fail or study.state.varied,
            against_start=standing.champion == standing.start,
            searched=study.trial_count,
            some_small=bool(unusually_small(knowledge.scale.sizes)),
        )

    def design(self, prospect: Prospect, *, at_once: bool = False) -> Design | None:
        """The test that the budget has room for now. `at_once`, the search goes on afterwards: it has to be cheap."""
        trials = self._trials
        room = min(trials.left_by_count(), trials.left_by_time() * trials.filled_by_sweeps) - self._for_vetting()
        if at_once:
            cheap = min(_SHARE_AT_ONCE * room, trials.within(_AT_ONCE))
            design = design_for(prospect, math.inf, min(cheap, trials.within(_BOUNDED_AT_ONCE)))
            return design if design and cost_of(design, prospect) <= cheap else None
        if self.limited:
            return design_at_the_end(prospect, room, self._total())
        patience = max(trials.within(_PATIENCE), self._study.trial_count)
        return design_for(prospect, max(patience, 2 * least_cost(prospect)), patience)

    def require_room(self) -> None:
        """Refuse a study that could not try one idea and test it. Call it as soon as a trial's cost is known."""
        study, trials = self._study, self._trials
        if study.count or study.settings.candidates == 0 or not self.limited:
            return
        for_the_end = 0 if study.settings.probe else self._for_the_end or least_cost(self.prospect())
        needed = least_trials(len(trials.dev_instances), for_the_end + self._for_controls())
        refuse_trials(study.settings.trials, needed)
        seconds = 1.2 * trials.seconds_for(needed / trials.filled_by_sweeps + 2 * trials.workers) + study.elapsed()
        if trials.left_by_time() + study.trial_count < needed / trials.filled_by_sweeps:
            hours = math.ceil(seconds / 36) / 100
            raise InputError(
                f"--hours {study.settings.hours:g} is too short: a trial takes {duration(trials.pace)}, and it takes "
                f"{needed} to try one idea and test it. `nightlab resume {study.name} --hours {hours:g}` would fit, "
                "as might a shorter --time-limit or fewer instances."
            )

    def plan_line(self) -> str:
        """How the study will spend its budget."""
        knowledge, trials, study = self._log.knowledge, self._trials, self._study
        noise = math.sqrt(knowledge.noise.total) * knowledge.scale.unit
        spread = percent(noise)[1:] if knowledge.scale.relative else f"{noise:.2g}"
        varies = f"its score varies by {spread} from run to run"
        per_idea, count = self.pace().per_idea, self._rules.dev_instances
        if knowledge.steady:
            varies, search = "gave the same score again", "each idea runs once on an instance"
        elif per_idea < 2:
            search = "most ideas get one trial" if count == 1 else "most ideas get one or two trials"
        else:
            search = f"an idea gets about {per_idea:.0f} trials, and a close call more"
        left = f"{self.for_search():.0f} trials go to the search: " if self.limited else ""
        line = f"A trial takes {duration(trials.pace)} and {varies}; {left}{search}"
        if study.settings.probe or self._for_the_end is not None:
            return line + (f"; {self._for_the_end} are kept for the final test." if self._for_the_end else ".")
        prospect, when = self.prospect(), "the result"
        if study.outside and (design := self.design(prospect, at_once=True)):
            when = "a clear gain at once"
        elif self.limited:
            design = design_for(prospect, math.inf, FOR_THE_BOUNDED_TEST * self._total())
        else:
            design = self.design(prospect)
        assert design
        test = "a sequential test" if design.test == "bounded" else "a t test" if prospect.varied else "fresh seeds"
        return f"{line}. It takes at least {cost_of(design, prospect):.0f} trials to confirm {when}, with {test}."

    def _total(self) -> float:
        settings = self._study.settings
        return min(settings.trials or math.inf, self._trials.within((settings.hours or math.inf) * 3600))

    def _for_controls(self) -> int:
        return CONTROL_TRIALS if self._trials.problem.evaluator.has_controls else 0

    def _for_trimming(self) -> float:
        if self.is_trimming or not self._study.frozen.editable.tree:
            return 0
        steps = max(len(self._study.standing.leaders) - 1, 0)
        return min(steps * (2 * PAIRS_TO_TRIM + CONTROL_TRIALS), 0.05 * self._total())

    def _for_vetting(self) -> int:
        """A leader runs on every dev instance, and passes its controls, before its test."""
        study, count = self._study, self._rules.dev_instances
        known = self._log.knowledge.scores_of(study.standing.leader) if self._log.begun else {}
        return count - len({cell % count for cell in known}) + self._for_controls()

    def _cost_of_an_idea(self) -> tuple[float, float]:
        """The seconds and units that models have lately taken for one."""
        latest = functools.partial(self._study.ledger.calls.latest, study=self._study.name, status="ok")
        single, turns = latest(8, role="proposal"), latest(100, role="tools")
        ideas = max(len(single) + len({turn.purpose["conversation"] for turn in turns}), 1)
        return sum(c.seconds for c in (*single, *turns)) / ideas, sum(c.units for c in (*single, *turns)) / ideas

    def _ideas_left(self, waiting: int) -> float:
        """As many as the candidates, the money and the models' speed allow."""
        study, settings = self._study, self._study.settings
        limits = [math.inf if study.candidates_left is None else study.candidates_left]
        if study.outside:
            limits.append(_IDEAS_OF_AN_AGENT * study.count)
        seconds, units = self._cost_of_an_idea()
        if seconds and settings.routing.models == settings.routing.proposers:
            limits.append(study.seconds_left() * settings.models.in_flight / max(seconds, 1e-3))
            if units and settings.budget is not None:
                limits.append((settings.budget - study.ledger.spent(study.name)[1]) / units)
        return max(min(limits), 0) + waiting + 1


def least_trials(dev_instances: int, for_the_end: float) -> int:
    """To score the start program, to try one idea on every dev instance, and to end the study."""
    return int(2 * dev_instances + min(dev_instances, 3) + 2 + for_the_end)


def refuse_trials(given: int | None, needed: int) -> None:
    """Raise if --trials is below what the study needs."""
    if given is not None and given < needed:
        raise InputError(
            f"--trials {given} is too few to score the start program, try one idea and test it. "
            f"Give at least --trials {needed}, or use fewer instances."
        )
