import pytest

from nightlab import InputError, registry
from nightlab.config import load_config, write_template
from nightlab.providers import ModelsConfig, plan_routing
from nightlab.providers.routing import RouteRecord

FABLE, OPUS, ASTRA, SOL = map(ModelsConfig().resolve, ["fable", "opus", "astra", "sol"])


@pytest.fixture
def template(tmp_path):
    write_template(tmp_path / "nightlab.toml")
    return load_config().models


def orders(config, **flags):
    routing = plan_routing(config, **flags)
    return [routing.order(model, {}) for model in routing.models]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({}, []),
        ({"models": ["sol"]}, [[SOL, ASTRA, FABLE, OPUS]]),
        ({"models": ["ollama:qwen3:8b"]}, [["ollama:qwen3:8b"]]),
        ({"models": ["sol"], "policy": "ordered"}, [[FABLE, OPUS, ASTRA, SOL]]),
        ({"models": ["opus"], "chain": ["astra"]}, [[OPUS, ASTRA]]),
        ({"chain": ["astra", "opus"]}, [[ASTRA, OPUS]]),
        ({"models": ["fable"], "disabled": ["claude"]}, [[ASTRA, SOL]]),
        ({"policy": "claude"}, [[FABLE, OPUS]]),
        ({"policy": "codex-only"}, [[ASTRA, SOL]]),
        ({"policy": "opus"}, [[OPUS]]),
        ({"policy": "paired"}, [[FABLE, OPUS], [ASTRA, SOL]]),
        ({"policy": "paired", "models": ["fable", "opus"]}, [[FABLE], [OPUS]]),
    ],
)
def test_the_order_of_routes_under_the_templates_chain(template, flags, expected):
    assert orders(template, **flags) == expected


def test_a_model_named_alone_is_used_alone_and_aliases_can_be_edited():
    assert orders(ModelsConfig(), models=["Fable"]) == [[FABLE]]
    assert orders(ModelsConfig(use=["fable"], aliases={"fable": "openai:mine"})) == [["openai:mine"]]
    assert plan_routing(ModelsConfig(use=["fable"]), ["tuner"]).proposers == ["tuner"]


@pytest.mark.parametrize("routing", ["scheduled", "auto", "paired", "claude"])
def test_a_chain_in_the_file_spends_nothing_until_a_model_is_named(routing):
    assert plan_routing(ModelsConfig(chain=["fable", "astra"], routing=routing)).proposers == ["tuner"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"models": ["gemini:pro"]}, "is not a model"),
        ({"models": ["fable"], "policy": "best"}, "not a routing policy"),
        ({"models": ["fable"], "policy": "paired"}, "needs two models"),
        ({"models": ["fable"], "disabled": ["claude"]}, "disabled"),
        ({"models": ["fable"], "disabled": ["cloud"]}, "not a family"),
        ({"models": ["fable"], "policy": "opus", "disabled": ["claude"]}, "disabled"),
        ({"models": ["fable", "agent"]}, "cannot be combined"),
        ({"chain": ["tuner"]}, "models only"),
        ({"policy": "auto"}, "needs models"),
    ],
)
def test_an_impossible_plan_is_refused(flags, message):
    with pytest.raises(InputError, match=message):
        plan_routing(ModelsConfig(), **flags)


def test_auto_tries_each_route_and_then_favours_gain_per_unit():
    routing = plan_routing(ModelsConfig(), chain=["fable", "opus", "sol"], policy="auto")
    gain_and_cost = {FABLE: (0.02, 1.0), OPUS: (0.01, 0.1), SOL: (0.0, 0.1)}
    calls = dict.fromkeys(gain_and_cost, 0)
    for _ in range(50):
        records = {r: RouteRecord(n, n * gain_and_cost[r][1], n * gain_and_cost[r][0]) for r, n in calls.items() if n}
        calls[routing.order(FABLE, records)[0]] += 1
    assert calls[OPUS] >= 40
    assert min(calls.values()) >= 2


@pytest.mark.parametrize("routing", ["opus", "claude", "paired"])
@pytest.mark.parametrize("model", ["tuner", "agent", "ollama:mine"])
def test_the_files_policy_never_replaces_the_model_on_the_command_line(routing, model):
    planned = plan_routing(ModelsConfig(chain=["fable", "astra"], routing=routing), [model])
    assert (planned.proposers, planned.chain) == ([model], [])


def test_a_registered_proposer_takes_turns_and_is_no_model(monkeypatch):
    monkeypatch.setitem(registry._PROPOSERS, "mine", "nightlab.proposers.tuner:Tuner")
    planned = plan_routing(ModelsConfig(), ["Mine", "opus"], policy="sol")
    assert (planned.proposers, planned.models) == (["mine", SOL], [SOL])
    assert plan_routing(ModelsConfig(chain=["opus"]), ["mine"], policy="auto").chain == []
    with pytest.raises(InputError, match="models only"):
        plan_routing(ModelsConfig(), chain=["mine"])
