import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightlab import InputError
from nightlab.api import nights
from nightlab.config import load_config, write_template
from nightlab.night.runner import Account, share
from tests.support.nights import A, Outcome, tracks, write_config


def shares(plan):
    return [(slot.name, slot.kind, slot.minutes, slot.units) for slot in plan.slots]


def test_the_default_plan_needs_no_configuration_and_writes_nothing():
    plan = nights.plan_night()
    assert (plan.minutes, plan.units) == (480, 90)
    assert shares(plan) == [
        ("cvrp", "improve", 180, 40),
        ("cvrp", "retrospective", 30, 5),
        ("miplib_heur", "improve", 180, 40),
        ("miplib_heur", "retrospective", 30, 5),
        ("pglib_opf", "validation", 30, 0),
    ]
    assert (plan.slots[0].proposers, plan.slots[0].missing) == (["tuner"], None)
    assert [text for text in plan.missing if "nightlab data miplib_heur" in text]
    assert not Path("lab").exists()


def test_the_template_names_no_model_and_its_examples_are_valid(simulation):
    write_template(file := Path("nightlab.toml"))
    assert {name for slot in nights.plan_night().slots for name in slot.proposers} == {"tuner"}
    examples = [
        line.removeprefix("# ") if " = " in line or "[[" in line else line for line in file.read_text().splitlines()
    ]
    file.write_text("\n".join(examples))
    config = load_config()
    assert (config.night.compare, config.night.slots[0].retrospective.units) == (["fable", "astra"], 5)
    assert (config.night.report_command[0], list(config.atlas.missions)) == ("mail", ["hadamard"])


def test_slots_scale_with_the_night_and_share_what_is_unassigned(simulation):
    write_config("minutes = 48\nunits = 9")
    assert shares(nights.plan_night())[0] == ("cvrp", "improve", 18, 4)
    tracks("a", "b", "c")
    write_config(
        "minutes = 100\nunits = 10", 'problem = "a"\nminutes = 40\nunits = 2', 'problem = "b"', 'problem = "c"'
    )
    assert [row[2:] for row in shares(nights.plan_night())] == [(40, 2), (30, 4), (30, 4)]
    plan = nights.plan_night(minutes=10.0, units=5.0)
    assert [row[2:] for row in shares(plan)] == [(4, 1), (3, 2), (3, 2)]
    assert plan.overrides == ["--minutes 10", "--units 5"]


def test_paths_are_relative_to_the_configuration(simulation, monkeypatch):
    tracks("a")
    write_config("", 'problem = "a"')
    monkeypatch.setenv("NIGHTLAB_CONFIG", str(Path("nightlab.toml").resolve()))
    monkeypatch.chdir("a/dev")
    assert nights.plan_night().missing == []


def test_what_is_missing_is_named_and_its_share_goes_to_the_others(simulation, monkeypatch):
    tracks("a", "gone", "b", "c")
    shutil.rmtree("gone")
    monkeypatch.setenv("PATH", "")
    slots = [
        'problem = "a"',
        'problem = "gone"',
        'problem = "b"\nmodel = "fable"',
        f'problem = "c"\nmodel = "{A}"\nunits = 0',
    ]
    write_config("minutes = 400", *slots)
    gone, no_cli, no_units = nights.plan_night().missing
    assert "neither a folder" in gone and "`claude` is not on PATH" in no_cli and "no budget" in no_units
    report = nights.run_night()
    assert (report.status, [bookmark.kind for bookmark in report.bookmarks]) == ("partial", ["missing"] * 3)
    [command] = simulation.commands
    assert float(command["hours"]) * 60 == pytest.approx(380, abs=3)


def test_tracks_alternate_and_one_that_fails_does_not_cost_the_night(simulation):
    tracks("a", "b")
    write_config("", 'problem = "a"', 'problem = "b"')
    simulation.script = lambda options: Outcome(exit_status=int(options["last"] == "a"))
    assert [nights.run_night().status for _ in range(2)] == ["partial", "partial"]
    simulation.script = lambda options: Outcome(exit_status=1)
    assert nights.run_night().status == "failed"
    simulation.script = lambda options: Outcome()
    assert nights.run_night().status == "finished"
    assert "".join(command["last"] for command in simulation.commands) == "abbaabab"  # a try that failed is no turn
    write_config("slots = []")
    assert nights.run_night().status == "no_work"


def test_the_files_models_reach_a_study_with_the_files_policy(simulation):
    tracks("a")
    write_config("", 'problem = "a"', more=f'[models]\nuse = ["{A}"]\nchain = ["{A}", "openai:b"]\nrouting = "{A}"')
    assert nights.run_night().night.slots[0].proposers == [A]
    assert not {"model", "routing"} & set(simulation.commands[0])  # --model would bring the chain back


def test_a_slots_limit_of_trials_reaches_its_study(simulation):
    tracks("a", "b")
    write_config("", 'problem = "a"\ntrials = 40', 'problem = "b"')
    nights.run_night()
    assert [command.get("trials") for command in simulation.commands] == ["40", None]


def test_an_overspent_slot_costs_the_later_ones_and_not_the_night(simulation):
    tracks("a", "b", "c")
    write_config("units = 9", *(f'problem = "{name}"\nmodel = "{A}"' for name in "abc"))
    simulation.script = lambda options: Outcome(units={"a": 5, "b": 1, "c": 3}[options["last"]])
    assert nights.run_night().night.units == 9
    assert [float(command["budget"]) for command in simulation.commands] == [3, 2, 3]


amounts = st.floats(0, 1000)


@given(st.lists(st.builds(Account, amounts, amounts, st.booleans()), min_size=1, max_size=6), st.floats(-10, 3000))
def test_a_share_leaves_later_slots_their_part_of_what_is_left(accounts, left):
    owed = [max(account.planned - account.used, 0) * account.pending for account in accounts]
    given = share(accounts, 0, left)
    assert 0 <= given <= max(left, 0) + 1e-6
    if left >= sum(owed):
        assert owed[0] <= given <= left - sum(owed[1:]) + 1e-6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('start = "10pm"', "night.start: write the hour and minute"),
        ("minutes = 0", "night.minutes"),
        ("minutes = 1440", "night.minutes"),
        ("units = nan", "night.units"),
        ("hours = 8", "night.hours: unknown field"),
        ('compare = ["fable"]', "two models"),
        ('compare = ["fable", "FABLE"]', "two different models"),
        ('report_command = "mail \'x"', "night.report_command"),
        ("[[night.slots]]\nminutes = 5", "name a problem"),
        ('[[night.slots]]\nproblem = "cvrp"\nunits = 91', "1 units more than the night's 90"),
        ('[[night.slots]]\nproblem = "cvrp"\nvalidation = true\nunits = 1', "takes no units"),
        ('[[night.slots]]\nproblem = "cvrp"\nworld = "python"', "takes no problem"),
        ('[[night.slots]]\nproblem = "cvrp"\nmodel = "agent"', "cannot wait for an agent"),
    ],
)
def test_a_wrong_configuration_is_refused_with_its_cause(text, cause):
    write_config(text)
    with pytest.raises(InputError, match=cause):
        nights.plan_night()


@pytest.mark.parametrize("start", ['"7:05"', '" 07:05 "', '"07:05:00"', "07:05:00"])
def test_a_time_is_read_as_people_write_it(start):
    Path("nightlab.toml").write_bytes(f"\ufeff[night]\r\nstart = {start}\r\n".encode())
    assert load_config().night.start.isoformat() == "07:05:00"
