"""Nights without waiting: a clock that can be set, and studies that are only written into the ledger."""

import datetime
import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import pytest

from nightlab.ledger import AttemptRow, CallRow, CandidateRow, Ledger, StudyRow
from nightlab.night import kinds, plan, runner
from tests.support.toy import solver, toy_problem

A, B = "openai:a", "openai:b"


def tracks(*names):
    """Toy problems of these names, which the tuner can work on."""
    for name in names:
        folder = toy_problem(solver("return EFFORT", "EFFORT = 1.0  # tune: 0.5..2.0"), folder=name)
        (folder / "problem.toml").write_text((folder / "problem.toml").read_text().replace('"toy"', f'"{name}"'))


def write_config(night="", *slots, more=""):
    tables = "".join(f"\n[[night.slots]]\n{slot}\n" for slot in slots)
    Path("nightlab.toml").write_text(f"{more}\n[night]\n{night}\n{tables}")


@dataclass
class Clock:
    now: float

    def set(self, text):
        self.now = datetime.datetime.fromisoformat(text).timestamp()


@pytest.fixture
def clock(monkeypatch):
    """Stands still in Berlin, whose clocks change on 28 March and 31 October 2027."""
    before = os.environ.get("TZ")
    os.environ["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    time.tzset()
    clock = Clock(0.0)
    clock.set("2027-01-10 22:00")
    monkeypatch.setattr(time, "time", lambda: clock.now)
    yield clock
    os.environ.pop("TZ") if before is None else os.environ.update(TZ=before)
    time.tzset()


@dataclass
class Outcome:
    gain: float | None = None  # confirmed
    units: float = 1.0
    call: dict = field(default_factory=dict)  # how its last call differs from a good one
    exit_status: int = 0


class Simulation:
    """Takes the place of a slot's process. `script` gets a command's options, and gives the study's Outcome."""

    def __init__(self):
        self.commands = []
        self.script = lambda options: Outcome()

    def __call__(self, arguments, lab, config, log):
        options = dict(word[2:].split("=", 1) for word in arguments if word.startswith("--") and "=" in word)
        self.commands.append(options := options | {"verb": arguments[0], "last": Path(arguments[-1]).name})
        self._outcome = self.script(options)
        with Ledger(lab) as ledger:
            if options["verb"] == "run":
                _write_study(ledger, options, self._outcome)
        return self

    def wait(self, seconds):
        return self._outcome.exit_status

    def stop(self, grace):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


def _write_study(ledger, options, outcome):
    name, status = options["study"], "stopped" if outcome.exit_status else "finished"
    settings, state = {"sandbox": options["sandbox"]}, {"standing": {"leaders": [], "champion": "c1"}}
    ledger.studies.add(StudyRow(name, "improve", options["last"], settings, {"self_reported": False}, state, status))
    models = [model for model in options.get("model", "tuner").split(",") if model != "tuner"]
    for number, model in enumerate(models, 1):
        call = {"route": model, "status": "ok", "actual": model.partition(":")[2]}
        call |= outcome.call if number == len(models) else {}
        units = outcome.units / len(models)
        ledger.calls.add(CallRow(name, number, "proposal", model, purpose={}, prompt="", units=units, **call))
    if not outcome.exit_status:
        ledger.candidates.add(CandidateRow(name, 1, "c1", None, "tuner", "refine", "an idea"))
    if (gain := outcome.gain) is not None:
        measured = {"measurement": {"gain": gain, "interval": [gain - 0.001, gain + 0.001], "pairs": 9, "rescued": 0}}
        ledger.attempts.add(AttemptRow(name, 1, "c1", "start", None, {}, measured, 1))


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "never used")
    monkeypatch.setattr(runner, "Child", simulation := Simulation())
    monkeypatch.setattr(plan, "require_working", lambda kind: None)
    monkeypatch.setattr(kinds, "best_program", lambda problem, lab: SimpleNamespace(origin=None))
    return simulation
