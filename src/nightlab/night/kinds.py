"""All that differs between the kinds of slot. The rest of a night treats them alike.

What only one kind needs is imported when it does, so that the morning report does not wait for it.
"""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from nightlab.config import beside_config, load_config
from nightlab.config.nights import SlotConfig
from nightlab.errors import InputError
from nightlab.execute import checked_cluster, most_workers
from nightlab.files import read_text, sha256
from nightlab.kinds.explore import records as worlds
from nightlab.kinds.explore.archive import Archive
from nightlab.ledger import CallRow, Ledger
from nightlab.night.atlas.missions import problem_source
from nightlab.night.records import Diary, SlotRow
from nightlab.night.slots import Plan, Slot, SlotKindName, SlotResult
from nightlab.problem import Problem, open_problem
from nightlab.proposers.contract import open_proposers
from nightlab.report.wording import counted, share
from nightlab.study.history import best_program
from nightlab.study.hunt_setup import DEV, hunt_of
from nightlab.study.study import COMPARISON
from nightlab.study.summary import summarise


@dataclass(frozen=True)
class SlotTurn:
    """A slot's study, with the further seconds and units that it may have."""

    ledger: Ledger
    plan: Plan
    slot: Slot
    study: str
    seconds: float
    units: float

    @property
    def limits(self) -> dict[str, object]:
        """The options of any command that searches."""
        model = ",".join(self.slot.model) or None
        return {"model": model, "hours": self.seconds / 3600, "budget": self.units, "cluster": self.plan.cluster}

    def start_or_resume(self, words: str, *, from_champion: bool = False, **own: object) -> list[str]:
        """Start the study with this command and its `own` options, or go on with it if it has begun."""
        plan, slot = self.plan, self.slot
        if row := self.ledger.studies.first(name=self.study):
            self.allow(hours=(row.elapsed + self.seconds) / 3600)
            cluster = plan.cluster or ("none" if row.settings.get("cluster") else None)
            return _command("resume", self.study, {"cluster": cluster})
        champion = from_champion and (
            _is_repository(slot, None) or best_program(open_problem(slot.source), self.ledger.folder).origin
        )
        start = "champion" if champion else None
        options = {"study": self.study, "start": start, "sandbox": plan.sandbox, "workers": plan.workers}
        sizes = {"candidates": slot.most_candidates, "trials": slot.most_trials, "time-limit": slot.time_limit}
        return _command(words, slot.source, self.limits | options | sizes | own)

    def allow(self, **totals: float) -> None:
        """A study keeps its settings when it goes on, so its new share is written into them."""
        totals["budget"] = self.ledger.calls.value("total(units)", study=self.study) + self.units
        self.ledger.studies.update({"settings": self.ledger.study(self.study).settings | totals}, name=self.study)


def _command(words: str, subject: str, options: Mapping[str, object]) -> list[str]:
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return [*words.split(), *flags, "--", subject]


class SlotKind(Protocol):
    """What a night asks of a kind of slot. The defaults are those of a new study of a problem."""

    is_track: bool = False  # it takes part in missions, in the rotation and in the comparison of models
    proposes: bool = True  # else it gets no model and no units
    needs_model: bool = False
    owns_study: bool = True  # else that study's candidates and trials are another slot's

    def subject(self, config: SlotConfig) -> dict[str, str | None]:
        """The fields of a slot that say what it works on."""
        source = problem_source(config.problem or "")
        return {"name": Path(source).name, "source": source}

    def check(self, slot: Slot, ledger: Ledger | None, cluster: str | None) -> None:
        """Raise a NightlabError if it lacks an input."""
        if not _is_repository(slot, cluster):
            _usable(open_problem(slot.source), cluster)

    def study(self, slot: Slot, row: SlotRow, diary: Diary) -> str | None:
        """The name of its study; None if it has nothing to work on."""
        stem = re.sub(r"[^\w.-]+", "-", slot.name).strip("-.")[:40] or "study"
        name, copy = f"{stem}-{row.night}", 1
        while diary.ledger.studies.first(name=name) or diary.slots.first(study=name):
            copy += 1
            name = f"{stem}-{row.night}.{copy}"
        return name

    def command(self, turn: SlotTurn) -> list[str]:
        """What starts its study, or goes on with it."""

    def is_done(self, ledger: Ledger, study: str | None, exit_status: int | None) -> bool:
        """Whether its work has reached its end."""
        return bool(ledger.studies.first(name=study, status="finished"))

    def add_figures(self, result: SlotResult, ledger: Ledger, study: str, calls: list[CallRow]) -> None:
        """Add what the study's card does not have. `calls` are those that this slot made."""
        return

    def result_text(self, result: SlotResult) -> str:
        """A begun slot's result in a few words, where that is no gain."""
        return result.verdict or ""


class _Improve(SlotKind):
    is_track = True

    def check(self, slot: Slot, ledger: Ledger | None, cluster: str | None) -> None:
        if _is_repository(slot, cluster):
            return
        _usable(problem := open_problem(slot.source), cluster)
        if not slot.has_model:
            for proposer in open_proposers(slot.proposers).values():
                proposer.check(problem.start)

    def command(self, turn: SlotTurn) -> list[str]:
        if earlier := _last_hunt(turn):
            return turn.start_or_resume("run", routing=turn.slot.routing, hunt=DEV, polish=earlier)
        return turn.start_or_resume("run", routing=turn.slot.routing, from_champion=True)

    def result_text(self, result: SlotResult) -> str:
        return result.hunt or ("nothing confirmed" if result.trials else "")


def _last_hunt(turn: SlotTurn) -> str | None:
    """The latest hunt of a night on this slot's problem whose best solutions still hold."""
    if _is_repository(turn.slot, None) or not (problem := open_problem(turn.slot.source)).config.hunt:
        return None
    nightly = {slot.study for slot in Diary(turn.ledger).slots.all()}
    for study in reversed(turn.ledger.studies.all(problem=problem.name)):
        if study.name in nightly:
            with contextlib.suppress(InputError), hunt_of(problem, [DEV], study.name, None, turn.ledger.folder):
                return study.name
    return None


class _Validation(SlotKind):
    proposes = False

    def command(self, turn: SlotTurn) -> list[str]:
        return turn.start_or_resume("run", candidates=0, from_champion=True)

    def add_figures(self, result: SlotResult, ledger: Ledger, study: str, calls: list[CallRow]) -> None:
        start = summarise(ledger, study).start
        result.score, result.gap, result.failed_trials = start.score, start.gap, start.failed_trials

    def result_text(self, result: SlotResult) -> str:
        gap = "" if result.gap is None else f", gap {share(result.gap)}"
        return "" if result.score is None else f"dev mean {result.score:.8g}{gap}, {result.failed_trials} failed"


class _Retrospective(SlotKind):
    """It looks back on the study of the slot before it."""

    owns_study = False

    def study(self, slot: Slot, row: SlotRow, diary: Diary) -> str | None:
        name: str | None = diary.slots.value("study", night=row.night, number=row.number - 1)
        return name if diary.ledger.candidates.first(study=name) else None

    def command(self, turn: SlotTurn) -> list[str]:
        turn.allow()
        return _command("retrospect", turn.study, {})

    def is_done(self, ledger: Ledger, study: str | None, exit_status: int | None) -> bool:
        return bool(ledger.calls.first(study=study, role="retrospective", status="ok"))


class _Explore(SlotKind):
    """A world lives on from night to night, and each run in it has its own limits."""

    needs_model = True

    def subject(self, config: SlotConfig) -> dict[str, str | None]:
        return {"name": config.world, "source": config.world}

    def check(self, slot: Slot, ledger: Ledger | None, cluster: str | None) -> None:
        if slot.source != worlds.PYTHON and not (ledger and ledger.studies.first(name=slot.source, kind=worlds.KIND)):
            raise InputError(
                "The lab has no such world. Make it with `nightlab world new` or `nightlab world generate`."
            )

    def study(self, slot: Slot, row: SlotRow, diary: Diary) -> str | None:
        return slot.source

    def command(self, turn: SlotTurn) -> list[str]:
        return _command("world run", turn.study, turn.limits | {"threads": turn.slot.most_candidates})

    def is_done(self, ledger: Ledger, study: str | None, exit_status: int | None) -> bool:
        return exit_status == 0  # its status may be that of an earlier run

    def add_figures(self, result: SlotResult, ledger: Ledger, study: str, calls: list[CallRow]) -> None:
        claims = Archive(ledger, study).claims.all(study=study, branch=0, status="admitted")
        result.claims = sum(claim.created >= calls[0].created for claim in claims) if calls else 0

    def result_text(self, result: SlotResult) -> str:
        return f"{counted(result.claims, 'claim')} admitted"


class _Hypothesis(SlotKind):
    needs_model = True

    def subject(self, config: SlotConfig) -> dict[str, str | None]:
        file = beside_config(config.hypothesis or "")
        return {"name": file.stem, "source": str(file), "problem": config.problem and problem_source(config.problem)}

    def check(self, slot: Slot, ledger: Ledger | None, cluster: str | None) -> None:
        from nightlab.kinds.comparison.document import read_comparison
        from nightlab.kinds.comparison.registration import Subject
        from nightlab.kinds.hypothesis.document import read_hypothesis
        from nightlab.kinds.hypothesis.registration import named_task

        text = read_text(path := Path(slot.source))
        if file := read_comparison(text, path):
            subject, config = Subject.of(file, path, slot.problem), load_config()
            if not subject.is_repository(config):
                subject.programs(opened := subject.problem({}, config, None))
                _usable(opened, cluster)
            slot.digest, slot.model_free = sha256(text + subject.digest), bool(file.treatment)
            return
        if problem := named_task(read_hypothesis(text, path), path, slot.problem):
            _usable(problem, cluster)
        slot.digest = sha256(text)

    def command(self, turn: SlotTurn) -> list[str]:
        return turn.start_or_resume("hypothesis run --yes", problem=turn.slot.problem)

    def add_figures(self, result: SlotResult, ledger: Ledger, study: str, calls: list[CallRow]) -> None:
        from nightlab.kinds.comparison.evidence import evidence_of as comparison_of
        from nightlab.kinds.hypothesis.evidence import evidence_of

        evidence = comparison_of if ledger.study(study).kind == COMPARISON else evidence_of
        result.tested = evidence(ledger, study).tested if result.verdict else None


KINDS: dict[SlotKindName, SlotKind] = {
    "improve": _Improve(),
    "validation": _Validation(),
    "retrospective": _Retrospective(),
    "explore": _Explore(),
    "hypothesis": _Hypothesis(),
}


def _is_repository(slot: Slot, cluster: str | None) -> bool:
    from nightlab.study.repository import repository_options

    return repository_options(slot.source, {"cluster": cluster}, load_config()) is not None


def _usable(problem: Problem, cluster: str | None) -> None:
    """Reading these raises whatever would stop its study."""
    _ = problem.verifier, problem.splits, checked_cluster(cluster) or most_workers(problem.config.threads)
