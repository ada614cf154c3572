"""From a hypothesis file to a new study, and from there to locked terms. No experiment runs here."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import cast

from nightlab.config import Config
from nightlab.decide import Standing
from nightlab.errors import InputError
from nightlab.files import write_whole
from nightlab.kinds.hypothesis.document import Hypothesis, read_hypothesis
from nightlab.kinds.hypothesis.drafting import draft_task
from nightlab.kinds.hypothesis.prose import checkable
from nightlab.kinds.hypothesis.questions import Questions
from nightlab.kinds.hypothesis.records import CONSENT, KIND, Entry, HypothesisRow, digest
from nightlab.kinds.hypothesis.task import HypothesisTask, open_task
from nightlab.kinds.hypothesis.terms import (
    HypothesisTerms,
    checked_criteria,
    make_terms,
    primary_of,
    task_metrics,
    time_limit_of,
)
from nightlab.kinds.hypothesis.thesis import required_features
from nightlab.ledger import Ledger, StudyRow
from nightlab.ledger.ledger import LabPath
from nightlab.problem import Problem, open_problem, problem_names
from nightlab.proposers.contract import is_outside
from nightlab.providers import Models, Routing, plan_routing
from nightlab.study.change import change_study
from nightlab.study.create import Options, items, settings_for
from nightlab.study.finding import moved_source
from nightlab.study.frozen import describe
from nightlab.study.inputs import freeze
from nightlab.study.session import Waiting
from nightlab.study.settings import Settings
from nightlab.study.study import State

Consent = Callable[[HypothesisTerms], bool]
_DRAFTED, _CANDIDATES = "task", 20


class HypothesisOptions(Options, total=False):
    """The options of `nightlab hypothesis run`."""

    problem: str | os.PathLike[str] | None
    judge: str | None
    yes: bool


def named_task(hypothesis: Hypothesis, path: Path, given: str | os.PathLike[str] | None) -> Problem | None:
    """A folder in the file is taken from where the file is."""
    if not given and hypothesis.problem and hypothesis.problem not in problem_names():
        given = path.absolute().parent / os.path.expanduser(hypothesis.problem)
    if not (source := given or hypothesis.problem):
        return None
    task = open_task(source)
    checked_criteria(hypothesis, list(task_metrics(task, hypothesis)))
    primary_of(hypothesis, task)
    return task


def taken_up(text: str, path: Path, options: HypothesisOptions, lab: LabPath, arms: str | None = None) -> str | None:
    """If --study names a study of this same file, pass consent and any limits on to it and give its name.

    `arms` is the digest of a comparison's control and treatment.
    """
    if not (name := options.get("study")) or not Ledger.exists(lab):
        return None
    with Ledger(lab) as ledger:
        if not ledger.studies.first(name=name):
            return None
        row = (entry := Entry(ledger, name)).row
        if ledger.text(row.text) != text:
            raise InputError(f"{path} is not the file that {name} began with. Choose another name.")
        if row.options.get("arms") != arms:
            raise InputError(f"The control or the treatment has changed since {name} began. Choose another name.")
        entry.update(options=row.options | {"yes": options.get("yes", False) or row.options["yes"]})
        stored = ledger.study(name).settings
        limits = {limit: options.get(limit) for limit in ("hours", "trials", "budget")}
        if not row.evidence and any(value not in (None, stored.get(limit)) for limit, value in limits.items()):
            change_study(ledger, name, cast(Options, limits))
    return name


def create_study(text: str, path: Path, options: HypothesisOptions, config: Config, lab: LabPath) -> str:
    """Write the study of a search for a network, and give its name."""
    hypothesis = read_hypothesis(text, path)
    if name := taken_up(text, path, options, lab):
        return name
    name = options.get("study")
    required_features(hypothesis, path)
    task = named_task(hypothesis, path, options.get("problem"))
    if all(options.get(limit) is None for limit in ("candidates", "hours", "trials", "budget")):
        options = options | {"candidates": _CANDIDATES}
    settings = settings_for(task or open_problem("modular_addition"), options, config, HypothesisOptions)
    for proposer in settings.routing.proposers:
        if proposer not in settings.routing.models and not is_outside([proposer]):
            raise InputError(
                f"The {proposer} cannot design an architecture. Name a model with --model, or use --model agent."
            )
    if task:
        time_limit_of(hypothesis, task, options.get("time_limit"))
        describe(task, [], settings.sandbox)
    judges = items(options.get("judge")) or settings.routing.models[:1]
    judge = plan_routing(config.models, judges) if judges else None
    if judge and not judge.models:
        raise InputError("--judge: name a model. Neither the tuner nor an agent that proposes can judge blind.")
    asked = {
        "yes": options.get("yes", False),
        "time_limit": options.get("time_limit"),
        "judge": judge and judge.model_dump(),
    }
    one_at_a_time = settings.models.model_copy(update={"in_flight": 1})  # each brief builds on the last result
    settings = settings.model_copy(update={"problem": task.source if task else "", "models": one_at_a_time})
    with Ledger(lab, create=True) as ledger, ledger.transaction():
        problem = task.name if task else path.stem
        ledger.study_folder(name := ledger.free_name(problem) if name is None else name)
        ledger.studies.add(StudyRow(name, KIND, problem, settings.model_dump(), {}, {}))
        Entry(ledger, name).table.add(HypothesisRow(name, str(path.resolve()), ledger.put_text(text), asked))
    return name


@contextlib.contextmanager
def questions_for(entry: Entry, routing: Routing) -> Iterator[Questions]:
    if is_outside(routing.proposers):
        yield Questions(entry)
        return
    settings = Settings.model_validate(entry.ledger.study(entry.name).settings)
    with Models(entry.ledger, entry.name, routing, settings.models, settings.budget) as models:
        yield Questions(entry, models, routing.models[0])


def register(entry: Entry, consent: Consent | None) -> None:
    """Settle the task and the predicates, get consent, and lock them. Raises Waiting."""
    ledger, row = entry.ledger, entry.row
    settings, text = Settings.model_validate(ledger.study(entry.name).settings), ledger.text(row.text)
    hypothesis, folder = read_hypothesis(text, row.path), ledger.study_folder(entry.name)
    with questions_for(entry, settings.routing) as questions:
        if not settings.problem and not (folder / _DRAFTED / "problem.toml").exists():
            draft_task(text, folder / _DRAFTED, settings.sandbox, questions)
        task = HypothesisTask(moved_source(settings.problem, ledger.folder) or str(folder / _DRAFTED))
        criteria = checkable(hypothesis, task, questions)
    frozen = freeze(task, [], settings.sandbox, ledger)
    time_limit = time_limit_of(hypothesis, task, row.options["time_limit"])
    hashes = {"file_sha256": row.text, "task_sha256": digest(frozen.inputs)}
    terms = make_terms(
        hypothesis, task, criteria, time_limit, **hashes, drafted=not settings.problem, tune=settings.search.tune
    )
    entry.update(terms=terms.model_dump(mode="json"))
    if not row.options["yes"] and not (consent and consent(terms)):
        raise Waiting(CONSENT)
    settings = settings.model_copy(update={"problem": task.source, "time_limit": time_limit})
    state = State(Standing(task.start.id, task.start.id))
    write_whole(folder / "terms.json", terms.model_dump_json(indent=2).encode())
    with ledger.transaction():
        ledger.put_program(task.start.id, task.start.files)
        changes = {"settings": settings.model_dump(), "frozen": frozen.model_dump(), "state": asdict(state)}
        ledger.studies.update({**changes}, name=entry.name)
        entry.update(lock=terms.sha256)
