"""Worlds and hypotheses in a night's slots."""

import nightlab
from nightlab.api import nights
from nightlab.night.text import markdown
from tests.support.hypotheses import UPHOLD, hypothesis_file, proposal
from tests.support.nights import write_config
from tests.support.toy import rows, serving

MODELS = '[models]\nuse = ["openai:scripted"]\n[search]\ntune = 0'


def test_a_hypothesis_gets_one_verdict_and_is_not_tested_again():
    write_config("workers = 1", f'hypothesis = "{hypothesis_file()}"\ncandidates = 1', more=MODELS)
    with serving([proposal(), UPHOLD]):
        report = nights.run_night()
        [slot] = report.night.slots
        assert (report.status, slot.units) == ("finished", sum(call.units for call in rows("calls")))
        assert slot.verdict == nightlab.show(slot.study).verdict
        assert f"the verdict is {slot.verdict}" in markdown(report)
        assert slot.tested == nightlab.show(slot.study).tested and f"Tested: {slot.tested[:40]}" in markdown(report)
        assert nights.run_night().status == "no_work"
        hypothesis_file(seeds=[1, 2, 3])
        assert nights.plan_night().slots[0].skipped is None
        hypothesis_file(problem="gone")
        assert "neither a folder" in nights.plan_night().slots[0].missing


def test_a_world_is_run_under_its_own_name_and_must_exist(simulation):
    write_config("", 'world = "python"\ncandidates = 3', 'world = "nowhere"', more=MODELS)
    python, nowhere = nights.run_night().night.slots
    [command] = simulation.commands
    assert (command["verb"], command["last"], command["threads"]) == ("world", "python", "3")
    assert (python.status, python.result_text) == ("finished", "0 claims admitted")
    assert nowhere.status == "missing" and "no such world" in nowhere.note
