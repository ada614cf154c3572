"""A research lab that runs overnight. A model proposes; only evidence decides. See docs/python.md."""

import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # isort: off
    from nightlab.api.applying import apply as apply
    from nightlab.api.atlas import (
        atlas_card as atlas_card,
        choose_mission as choose_mission,
        list_missions as list_missions,
        refresh_atlas as refresh_atlas,
        search_atlas as search_atlas,
    )
    from nightlab.api.batches import (
        coevolve as coevolve,
        evaluate as evaluate,
        export_episodes as export_episodes,
        grind as grind,
    )
    from nightlab.api.checking import check as check
    from nightlab.api.environment import WorldEnv as WorldEnv
    from nightlab.api.hypotheses import check_hypothesis as check_hypothesis, run_hypothesis as run_hypothesis
    from nightlab.api.imports import import_log as import_log
    from nightlab.api.nights import (
        continue_nights as continue_nights,
        list_nights as list_nights,
        mark as mark,
        morning_report as morning_report,
        night_trial as night_trial,
        pause_nights as pause_nights,
        plan_night as plan_night,
        run_night as run_night,
        schedule_nights as schedule_nights,
        send_report as send_report,
        unmark as unmark,
    )
    from nightlab.api.problems import data as data, new as new, solve as solve, verify as verify
    from nightlab.api.reading import list_studies as list_studies, show as show
    from nightlab.api.release import approve as approve, publish as publish, recheck as recheck, revoke as revoke
    from nightlab.api.reports import export as export, write_report as write_report
    from nightlab.api.steering import steer as steer
    from nightlab.api.studies import (
        ask as ask,
        compare as compare,
        demo as demo,
        finish as finish,
        resume as resume,
        retrospect as retrospect,
        run as run,
        tell as tell,
    )
    from nightlab.api.system import doctor as doctor
    from nightlab.api.worlds import (
        claim as claim,
        evolve as evolve,
        reliability_plot as reliability_plot,
        rollout as rollout,
        new_world as new_world,
        generate_world as generate_world,
        list_worlds as list_worlds,
        seed_world as seed_world,
        reset_world as reset_world,
        run_world as run_world,
        audit_world as audit_world,
        verify_world as verify_world,
    )
    from nightlab.errors import InputError as InputError, NightlabError as NightlabError
    from nightlab.housekeeping.collection import gc as gc
    from nightlab.scores import Infeasible as Infeasible, Reference as Reference, Score as Score
    # isort: on
else:  # the same names, each imported on first use, so that a verifier and `nightlab --help` do not wait for the API
    _PUBLIC = {
        "api.applying": "apply",
        "api.atlas": "atlas_card choose_mission list_missions refresh_atlas search_atlas",
        "api.batches": "coevolve evaluate export_episodes grind",
        "api.checking": "check",
        "api.environment": "WorldEnv",
        "api.hypotheses": "check_hypothesis run_hypothesis",
        "api.imports": "import_log",
        "api.nights": "continue_nights list_nights mark morning_report night_trial pause_nights plan_night run_night "
        "schedule_nights send_report unmark",
        "api.problems": "data new solve verify",
        "api.reading": "list_studies show",
        "api.release": "approve publish recheck revoke",
        "api.reports": "export write_report",
        "api.steering": "steer",
        "api.studies": "ask compare demo finish resume retrospect run tell",
        "api.system": "doctor",
        "api.worlds": "claim evolve reliability_plot rollout new_world generate_world list_worlds seed_world "
        "reset_world run_world audit_world verify_world",
        "errors": "InputError NightlabError",
        "housekeeping.collection": "gc",
        "scores": "Infeasible Reference Score",
    }
    _MODULES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
    __all__ = [*_MODULES, "read_text"]

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'nightlab' has no attribute '{name}'")
        return getattr(importlib.import_module(f"nightlab.{_MODULES[name]}"), name)


def read_text(path: str | os.PathLike[str], limit: int = 1 << 30) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, for a verifier. A file over `limit` bytes is refused."""
    from nightlab import files

    return files.read_text(Path(path), limit)
