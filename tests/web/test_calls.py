"""The pages of model calls and judges, while real calls to a server on loopback are under way and afterwards."""

import pytest

import nightlab
from tests.support import explorer
from tests.support.model_server import Answer, half_a_unit_a_call
from tests.support.mornings import quick_problem
from tests.support.pages import read, soup, words
from tests.support.toy import configure, reply, serving


def test_calls_show_their_outcome_their_fallback_and_what_is_only_reserved(client):
    seen = {}

    def model(request):
        if request["model"] == "a":
            return Answer("come back tomorrow", status=429, headers={"retry-after": "86400"})
        if not seen:
            seen.update({page: read(client, page) for page in ("/", "/studies", "/studies/s", "/studies/s/calls")})
            return Answer(reply("return 0.5", "less"), model="b-2027")
        return Answer(reply("return 0.6"), usage=None)

    configure(f"in_flight = 1\n{half_a_unit_a_call('openai:b')}", "tune = 0")
    with serving(model):
        nightlab.run(quick_problem(), study="s", model="openai:a", model_chain="openai:b", candidates=2, workers=1)
    assert all("0.00 units spent and 0.50 reserved" in seen[page] for page in ("/", "/studies/s"))
    assert "0.00 + 0.50 reserved" in seen["/studies"] and "under way" in seen["/studies/s/calls"]

    unknown, paid, refused = map(words, soup(client, "/studies/s/calls").select("tbody tr"))
    assert "usage limit was reached" in refused and "come back tomorrow" in refused
    assert "openai:b fallback" in paid and "answered as b-2027" in paid and "reserved" not in paid
    assert "0.500 reserved" in unknown
    assert "0.50 units spent and 0.50 reserved" in read(client, "/studies/s")
    call = read(client, "/studies/s/calls/2")
    assert "It proposed#1 less" in call and "in place of openai:a" in call and "Hand in the greatest effort." in call


def test_a_draft_has_a_page_with_its_calls(client):
    with serving([Answer(status=401)]), pytest.raises(nightlab.NightlabError):
        nightlab.new("mine", describe="Pack things.", model="openai:m")
    assert "login was refused" in read(client, soup(client, "/studies").select_one("tbody a")["href"])


def test_a_worlds_judge_has_its_calls_and_its_word_on_the_pages(lab, client, monkeypatch):
    explorer.quick_gate(monkeypatch)
    assert explorer.reviewed("w", "The second tells odd from even", explorer.PARITY).reviewed
    assert "The second tells odd from even" in read(client, "/studies/w", "#claim-2 > div > span")
    assert "not reviewed" in read(client, "/studies/w", "#claim-1")
    (row,) = soup(client, "/studies/w/calls").select("tbody tr")
    call = read(client, f"/studies/w/{row.a['href']}")
    assert "You are a sceptical referee" in call and "GENERAL: yes" in call
