"""Telling a paid proxy on this machine from a free server, by what each really sends."""

import json

import pytest

import nightlab
from nightlab.ledger import Ledger
from nightlab.providers import AllowanceSpent, Models, ModelsConfig, Prompt, plan_routing
from nightlab.providers.addresses import with_addresses
from tests.providers.test_money import TOKENS, Vendor, completion
from tests.support.model_server import Answer, ModelServer
from tests.support.toy import configure, serving, toy_problem

BRIEF = Prompt("the rules", "the brief")
LITELLM = {"x-litellm-call-id": "1", "x-litellm-response-cost": "0.0"}
DEAREST = (1000 * 150 + 800 * 600) / 1e6


@pytest.fixture
def opened():
    study = nightlab.run(toy_problem(), candidates=0, workers=1, model="agent").study
    with Ledger() as ledger:

        def models(route, budget, **options):
            config = with_addresses(ModelsConfig())
            return Models(ledger, study, plan_routing(config, [route]), config, budget, **options)

        yield models


def test_a_local_server_costs_what_its_reply_shows(opened):
    cases = [
        ("paid", LITELLM | {"x-litellm-model-api-base": "https://api.example.com"}, {}, DEAREST),
        ("paid", LITELLM | {"x-litellm-model-name": "openai/gpt-4o"}, {}, 0.0105),
        ("paid", LITELLM | {"llm_provider-anthropic-organization-id": "1"}, {}, DEAREST),
        ("paid", {"x-portkey-provider": "together-ai"}, {}, DEAREST),
        ("paid", {"Helicone-Provider": "openai", "Helicone-Model": "gpt-4o"}, {}, 0.0105),
        ("paid", {"OpenAI-Organization": "mine"}, {}, DEAREST),
        ("paid", {}, {"provider": "DeepInfra"}, DEAREST),
        ("paid", {}, {"extra_fields": {"provider": "bedrock"}}, DEAREST),
        ("paid-70b", {"CF-RAY": "1"}, {"prompt_logprobs": None}, DEAREST),
        ("free", LITELLM | {"x-litellm-model-api-base": "http://gpu:80", "x-litellm-model-name": "openai/x"}, {}, 0),
        ("free", {"x-portkey-provider": "ollama"}, {}, 0),
        ("free", {"openai-processing-ms": "9", "x-request-id": "1"}, {"provider": None}, 0),
        ("gpt-4o", {"Server": "llama.cpp"}, {"timings": {"predicted_n": 800}}, 0),
        ("gpt-3.5-turbo", {}, {"system_fingerprint": "fp_ollama"}, 0),
        ("deepseek-chat", {"x-portkey-provider": "openai"}, {"prompt_logprobs": None}, 0),
        ("o3", {}, {"stats": {}, "system_fingerprint": "o3"}, 0),
    ]
    for number, (name, headers, fields, units) in enumerate(cases):
        name = f"{name}-{number}" if name.startswith(("paid", "free")) else name
        answer = Answer(raw=json.dumps(json.loads(completion(TOKENS, name)) | fields), headers=headers)
        with serving([answer]) as server, opened(f"openai:{name}", 1000) as models:
            assert models.call("propose", f"openai:{name}", BRIEF).units == pytest.approx(units), (headers, fields)
        assert len(server.requests) == 1


@pytest.mark.parametrize(("family", "variable"), [("anthropic", "ANTHROPIC"), ("google", "GOOGLE_GEMINI")])
def test_a_proxy_is_read_in_every_protocol(opened, monkeypatch, family, variable):
    with ModelServer([Answer("No code.", headers={"x-litellm-response-cost": "0.07"})]) as server:
        monkeypatch.setenv(f"{variable}_BASE_URL", server.host)
        with opened(f"{family}:alias", None) as models:
            assert models.call("propose", f"{family}:alias", BRIEF).units == 0.07


def test_a_paid_proxy_keeps_to_the_budget_also_after_a_resume(opened):
    vendor = Vendor(150, 600, 900, headers={"x-portkey-provider": "openai"})
    with serving(vendor):
        with opened("openai:alias", 2) as models:
            models.call("propose", "openai:alias", BRIEF)
        with opened("openai:alias", 2) as models, pytest.raises(AllowanceSpent):
            for _ in range(5):
                models.call("propose", "openai:alias", BRIEF)
    assert 1 < sum(vendor.bills) <= 2


def test_a_proxy_that_drops_the_cap_is_found_out_before_a_long_reply(opened):
    vendor = Vendor(2.5, 10, 500, deaf=True, headers={"x-portkey-provider": "openai"})
    with serving(vendor), opened("openai:gpt-4o", 0.5) as models:
        models.call("propose", "openai:gpt-4o", BRIEF)
        vendor.length = 100_000
        with pytest.raises(AllowanceSpent, match="cannot be capped"):
            models.call("propose", "openai:gpt-4o", BRIEF)
    assert sum(vendor.bills) < 0.01


@pytest.mark.parametrize(("model", "words"), [("alias", "counts as free"), ("gpt-4o", "pass max_tokens on")])
def test_what_is_taken_on_trust_is_said_before_the_first_call(opened, model, words):
    said = []
    with serving(["No code."]) as server, opened(f"openai:{model}", 1, say=said.append):
        assert not server.requests and [words in line for line in said] == [True]


def test_a_study_that_only_a_budget_limits_ends_though_its_model_turns_out_to_be_free(monkeypatch):
    monkeypatch.setattr("nightlab.providers.caller._FREE_CALLS", 3)
    configure("in_flight = 1", "tune = 0")
    with serving([Answer(raw=json.dumps(json.loads(completion(TOKENS, "o3")) | {"prompt_logprobs": None}))]):
        summary = nightlab.run(toy_problem(), model="openai:o3", budget=1, workers=1)
    assert (summary.status, summary.model_calls, summary.spend.units) == ("finished", 3, 0)
