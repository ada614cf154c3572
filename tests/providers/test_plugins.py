"""A provider from another package, found by its entry point."""

import sys

import pytest

import nightlab
from nightlab import registry
from nightlab.config import load_config
from nightlab.providers import ModelsConfig
from nightlab.providers.addresses import provider_environment
from tests.support.toy import configure, reply, rows, statuses, toy_problem

PLUGIN = f"""
from nightlab.providers import Billing, Provider, Reply

class Canned(Provider):
    default_model, aliases, address_variable = "small", {{"big": "large"}}, "CANNED_HOST"
    billing = Billing(free=True)

    async def complete(self, request):
        return Reply({reply("return 1.5")!r})

class Bare:
    async def complete(self, request):
        return Reply("No code.", cost=0.25)
"""
POINTS = "[nightlab.providers]\ncanned = canned_plugin:Canned\nbare = canned_plugin:Bare\nbroken = no_such:Thing\n"


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    record = tmp_path / "site/canned_plugin-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: canned-plugin\nVersion: 1\n")
    (record / "entry_points.txt").write_text(POINTS)
    (record.parent / "canned_plugin.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(record.parent)
    registry._installed.cache_clear()
    yield
    registry._installed.cache_clear()
    sys.modules.pop("canned_plugin", None)


def test_a_plugins_models_take_part_in_a_study_like_any_other():
    configure('in_flight = 1\ncanned_host = "here"', "tune = 0")
    summary = nightlab.run(toy_problem(), model="canned,bare:x", candidates=2, budget=5)
    assert statuses(summary) == ["champion", "invalid"]
    assert summary.spend.by_model == {"canned:small": 0, "bare:x": 0.25}
    assert rows("studies")[0].settings["models"]["addresses"] == {"canned_host": "here"}


def test_a_plugins_names_resolve_and_a_proposer_of_the_same_name_wins(monkeypatch):
    assert [*map(ModelsConfig().resolve, ["Canned", "big", "canned:x"])] == ["canned:small", "canned:large", "canned:x"]
    for name, said in [("bare", "is not a model"), ("canned:", "is not a model"), ("broken", "cannot be loaded")]:
        with pytest.raises(nightlab.InputError, match=said):
            ModelsConfig().resolve(name)
    monkeypatch.setitem(registry._PROPOSERS, "canned", "some.module:Mine")
    assert ModelsConfig().resolve("canned") == "canned"


def test_a_plugins_address_is_carried_into_a_schedule_and_a_misspelt_one_is_refused(monkeypatch):
    monkeypatch.setenv("CANNED_HOST", "http://me:secret@box:1")
    assert provider_environment()["CANNED_HOST"] == "http://box:1"
    configure('caned_host = "here"')
    with pytest.raises(nightlab.InputError, match="caned_host is unknown"):
        load_config()
