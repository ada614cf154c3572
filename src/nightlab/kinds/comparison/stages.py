"""A comparison: get a treatment -> consent and lock -> run each once -> pilot -> plan -> test -> verdict."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import asdict, replace

from pydantic import TypeAdapter

from nightlab.decide import Attempt, Outcome, Terms, Tester
from nightlab.decide.effect import USUAL_PAIRS, EffectFinding, Room, find_effect, least_trials, plan_effect
from nightlab.errors import InputError, NightlabError
from nightlab.files import write_whole
from nightlab.kinds.comparison.evidence import PlannedPairs, evidence_of, with_finding
from nightlab.kinds.comparison.study import ComparisonStudy
from nightlab.kinds.comparison.terms import ComparisonTerms
from nightlab.kinds.comparison.writing import write_treatment
from nightlab.kinds.hypothesis.records import CONSENT, START_ANEW
from nightlab.ledger import AttemptRow, TrialRow
from nightlab.phases import Phase
from nightlab.study.comparing import TrialScores
from nightlab.study.folder import StudyFolder
from nightlab.study.inputs import problem_of
from nightlab.study.session import Waiting
from nightlab.study.settings import SCORE
from nightlab.study.trials import Trials, open_trials
from nightlab.study.wording import counted, duration

_TERMS = TypeAdapter(Terms)
_TRIES = 4  # for a program to give its first score
_CHEAP, _PATIENCE = 60.0, 3600.0  # seconds of trials: that are not worth saving, and that a study with no limit takes
DIFF = "treatment.patch"


def register(study: ComparisonStudy, consent: Callable[[ComparisonTerms], bool] | None = None) -> bool:
    """Settle the treatment, and lock the terms if they are agreed. The caller holds the study's lock."""
    entry = study.entry
    if entry.row.lock:
        return True
    study.on_the_clock = False
    with study.running():
        if not study.terms:
            write_treatment(study)
        terms, options = study.terms, entry.row.options
        assert terms
        treatment, control = study.program(terms.treatment_id), study.program(terms.control_id)
        write_whole(study.folder / DIFF, treatment.patch_from(control))
        write_whole(study.folder / "terms.json", terms.model_dump_json(indent=2).encode())
        if not options["yes"] and not (consent and consent(terms)):
            entry.update(options=options | {"shown": True})
            raise Waiting(CONSENT)
        unseen = bool(terms.written_by and options["yes"] and not options.get("shown"))
        entry.update(lock=terms.sha256, options=options | {"unseen": unseen})
    study.on_the_clock = True
    return bool(entry.row.lock)


def advance(study: ComparisonStudy) -> None:
    """Run the stages that are left. The caller holds the study's lock."""
    if study.entry.row.evidence or not register(study):
        return
    with study.running():
        terms = study.locked_terms()
        with open_trials(study, problem_of(study)) as trials:
            objection = _try_both(study, trials, terms)
            tester = Tester(TrialScores(trials), trials.rules(SCORE), terms.control_id, trials.sweeps_at_once)
            row = study.ledger.attempts.first(study=study.name, outcome=None) or _plan(study, trials, tester, terms)
            attempt = Attempt(row.number, row.candidate, row.incumbent, _TERMS.validate_python(row.terms))
            study.say(activity="running the test")
            finding, outcome = find_effect(tester, attempt, terms.effect)
        if objection and finding.verdict == "CONFIRMED":
            finding = replace(finding, ground="control")
        _conclude(study, attempt, finding, outcome, objection)


def _try_both(study: ComparisonStudy, trials: Trials, terms: ComparisonTerms) -> str:
    """A program that cannot run answers nothing. Gives the evaluator's objection to the treatment, if it has one."""
    study.say(activity="running each program once")
    programs = {"control": terms.control_id, "treatment": terms.treatment_id}
    trials.run([trials.at(id, 0) for id in programs.values()])
    for role, id in programs.items():
        runs = (trials.run([trials.at(id, cell)])[0] for cell in range(_TRIES))
        if not any(run.score is not None for run in runs):
            why = _why(study.dev_trials(id)[0])
            raise NightlabError(f"The {role} fails every time. {START_ANEW}\n{why}")
    control = trials.control(terms.treatment_id)
    if not control or control.outcome == "passed":
        return ""
    objection = f"{control.verdict}: {control.reason}"
    if trials.problem.evaluator.controls_first:
        raise NightlabError(f"The treatment does not do the same work. {START_ANEW}\nIt fails {objection}")
    return objection


def _why(trial: TrialRow) -> str:
    return f"On {trial.instance}: {trial.reason}"


def _room(trials: Trials) -> Room:
    study = trials.study
    piloted = sum(trial.phase == Phase.SCALE for trial in study.ledger.trials.all(study=study.name))
    room = min(trials.left_by_count(), trials.left_by_time() * trials.filled_by_sweeps) + piloted
    if math.isinf(room):
        room = max(trials.within(_PATIENCE), 4 * USUAL_PAIRS, 8 * len(trials.confirm))
    return Room(room, trials.within(_CHEAP))


def _require_room(study: ComparisonStudy, trials: Trials) -> None:
    if _room(trials).trials >= (least := least_trials(len(trials.confirm))):
        return
    more = f"--trials {study.trial_count + least}"
    if trials.left_by_count() >= least:
        more = f"--hours {(study.elapsed() + 2.5 * trials.seconds_for(least)) / 3600 + 0.005:.2f}"
    raise InputError(
        f"A pilot and the smallest test take {least} more trials, of {duration(trials.pace)} each. "
        f"`nightlab resume {study.name} {more}` would fit."
    )


def _plan(study: ComparisonStudy, trials: Trials, tester: Tester, terms: ComparisonTerms) -> AttemptRow:
    """Run the pilot, and write the test down before its first trial."""
    ledger, instances = study.ledger, len(trials.confirm)
    _require_room(study, trials)
    study.say(activity="running the pilot")
    plan = plan_effect(tester, terms.treatment_id, terms.effect, instances, lambda: _room(trials))
    attempt = tester.attempt(study.standing.attempts + 1, terms.treatment_id, terms.control_id, plan.design)
    assert attempt
    pilot, pairs = plan.design.pilots * instances, plan.design.sweeps * instances
    planned = PlannedPairs(pilot=pilot, pairs=pairs, needed=plan.needed, noise=plan.noise)
    line = f"{counted(pairs, 'pair')} of runs, in about {duration(trials.seconds_for(2 * pairs))}."
    if plan.needed and plan.needed > pairs:
        line += f" Only a large effect will show: detecting {terms.effect_text} takes {plan.needed:,} pairs."
    row = AttemptRow(
        study.name, attempt.number, attempt.candidate, attempt.incumbent, None, asdict(attempt.terms), None, 1
    )
    with ledger.transaction():
        study.entry.update(options=study.entry.row.options | {"plan": planned.model_dump()})
        study.save(replace(study.state, plan=line, relative=terms.relative))
        ledger.attempts.add(row)
    study.say(f"Plan: {line}")
    return row


def _conclude(study: ComparisonStudy, attempt: Attempt, finding: EffectFinding, outcome: Outcome, fault: str) -> None:
    """A treatment that is confirmed becomes the study's champion, so it can be applied, exported and released."""
    ledger, confirmed = study.ledger, finding.verdict == "CONFIRMED"
    if outcome.measurement and not confirmed:
        outcome = replace(outcome, verdict="no_gain", measurement=None, measured=0)
    standing = replace(study.standing, attempts=attempt.number)
    if confirmed:
        standing = replace(standing, leaders=(attempt.candidate,)).after(attempt, outcome)
    runs = [trial for trial in ledger.trials.all(study=study.name) if trial.place.attempt == attempt.number]
    failed = (_why(trial) for trial in runs if trial.candidate == attempt.candidate and trial.score is None)
    cells = [(trial.candidate, trial.instance) for trial in runs]
    steady = len(cells) > len(set(cells)) == len({(*cell, t.score) for cell, t in zip(cells, runs, strict=True)})
    study.save_time()
    fault = fault if finding.ground == "control" else next(failed, "")
    evidence = with_finding(evidence_of(ledger, study.name), finding, fault=fault, steady=steady)
    row = ledger.candidates.first(study=study.name, number=1)
    assert row
    with ledger.transaction():
        ledger.attempts.update({"outcome": asdict(outcome)}, study=study.name, number=attempt.number)
        status = "champion" if confirmed else "rejected"
        study.revise(
            row, status=status, reason=finding.verdict.lower(), led=confirmed, trials=finding.runs, gain=evidence.gain
        )
        study.state = replace(study.state, standing=standing)
        ledger.studies.update({"state": asdict(study.state) | {"verdict": finding.verdict}}, name=study.name)
        study.entry.update(evidence=ledger.put_text(evidence.model_dump_json()))
        with contextlib.closing(StudyFolder(study)):
            study.set_status("finished")
