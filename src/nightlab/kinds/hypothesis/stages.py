"""A hypothesis study: register -> baseline -> search -> end gates -> judge -> verdict. Each stage checks the lock."""

from dataclasses import asdict

from nightlab.errors import NightlabError
from nightlab.kinds.hypothesis.evidence import with_gates, with_verdict
from nightlab.kinds.hypothesis.facts import on_validation
from nightlab.kinds.hypothesis.gates import fire
from nightlab.kinds.hypothesis.judging import judge
from nightlab.kinds.hypothesis.questions import Questions
from nightlab.kinds.hypothesis.records import Entry
from nightlab.kinds.hypothesis.registration import Consent, register
from nightlab.kinds.hypothesis.search import HypothesisSearch
from nightlab.kinds.hypothesis.study import HypothesisStudy
from nightlab.kinds.hypothesis.tree import Tree, TriedDesign
from nightlab.ledger import Ledger
from nightlab.proposers.marks import read_marks
from nightlab.study import loop
from nightlab.study.session import FINISHED_EARLY, Session, Waiting, holding
from nightlab.study.study import Watcher
from nightlab.study.supply import open_supply
from nightlab.study.tuning import best_variant


def run_hypothesis(ledger: Ledger, name: str, watcher: Watcher | None = None, *, finish: bool = False) -> None:
    """Take a study from wherever it stands to its verdict, or to where it must wait."""
    with holding(ledger, name, wait=False):
        advance(Entry(ledger, name), watcher, finish=finish)


def registered(entry: Entry, consent: Consent | None) -> bool:
    """The first stage alone. Gives whether the terms are locked. The caller holds the study's lock."""
    if not entry.row.lock:
        session = Session(entry.ledger, entry.name)
        session.on_the_clock = False
        with session.running():
            register(entry, consent)
    return bool(entry.row.lock)


def advance(entry: Entry, watcher: Watcher | None, *, finish: bool = False) -> None:
    """Run the stages that are left. The caller holds the study's lock."""
    if entry.row.evidence or not registered(entry, None):
        return
    study = HypothesisStudy(entry.ledger, entry.name, watcher)
    with study.running():
        study.check_lock()
        with HypothesisSearch(study) as search:
            search.races.score_start()
            for trial in study.dev_trials(study.standing.start):
                study.terms.check_primary(trial.score or 0.0, trial.metrics if trial.score is not None else {})
            _tune_baseline(search, study.terms.tune)
            if finish:
                search.end(FINISHED_EARLY)
            if not entry.row.ending:
                entry.update(ending=_search(search))
            if not entry.row.finalist:
                _choose_finalist(search)
            study.check_lock()
            row = entry.row
            gates = fire(study, search.trials, row.finalist, row.baseline) if row.finalist and row.baseline else []
        study.check_lock()
        judgement = judge(study, gates, with_gates(study, gates).numbers())
        study.save_time()
        evidence = with_verdict(with_gates(study, gates), judgement)
        with entry.ledger.transaction():
            entry.update(evidence=entry.ledger.put_text(evidence.model_dump_json()))
            entry.ledger.studies.update({"state": asdict(study.state) | {"verdict": evidence.verdict}}, name=entry.name)
            study.set_status("finished")


def _search(search: HypothesisSearch) -> str:
    """Run the loop, and say why it ended. Two calls' units are held back for the judge."""
    study = search.study
    with open_supply(search, held_back=2 * study.settings.models.reservation) as supply:
        models = (supply.models, study.settings.routing.models[0]) if supply else ()
        search.questions = Questions(study.entry, *models)
        if not search.ending and not search.waiting:
            search.take_stock()
        loop.run(search, supply)
    if search.wants_more():
        raise Waiting("waiting for a candidate")
    if search.ending and search.ending.status == "stopped":
        raise NightlabError(f"There is no verdict, because {search.ending.message}.")
    if search.ending and (study.candidates_left != 0 or Tree(study).converged):
        return search.ending.message
    return "its one candidate is spent" if study.count == 1 else f"its {study.count} candidates are spent"


def _tune_baseline(search: HypothesisSearch, settings: int) -> None:
    """With more settings, the tuner replays the earlier ones from the ledger and goes on."""
    study = search.study
    if not study.entry.row.baseline or settings > study.entry.row.baseline_settings:
        study.say(activity="tuning the baseline")
        marks = read_marks(study.program(study.standing.start))
        best, tried = best_variant(search.races, marks, settings)
        study.entry.update(baseline=best.program.id, baseline_settings=settings if tried else 0)


def _choose_finalist(search: HypothesisSearch) -> None:
    """By criteria met on validation, then score, then size. The baseline gets as much tuning as its class had."""
    study = search.study
    tree, sign = Tree(study), 1 if study.terms.direction == "max" else -1
    if not any(experiment.status in ("leader", "rejected", "failed") for experiment in tree.experiments):
        raise NightlabError(f"There is no verdict: no candidate was trained, and {study.entry.row.ending}.")

    def merit(one: TriedDesign) -> tuple[float, ...]:
        return sum(holds for holds, _ in on_validation(study, one.id)), sign * (one.score or 0), -(one.parameters or 0)

    for one in sorted((e for e in tree.experiments if e.score is not None), key=merit, reverse=True):
        if (control := search.trials.control(one.id)) and control.outcome == "failed":
            changes: dict[str, object] = {"status": "failed", "reason": f"hard-wired: {control.reason}"}
            study.ledger.candidates.update(changes, study=study.name, number=one.number)
            continue
        members = len(tree.classes[one.architecture_class or ""].members)
        _tune_baseline(search, members * (study.terms.tune + 1) - 1)
        study.entry.update(finalist=one.id)
        return
