"""With no judge, the archive takes a claim's check and leaves its words out."""

import json
import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest
from typer.testing import CliRunner

import nightlab
from nightlab.api import batches, worlds
from nightlab.cli.app import app
from tests.support.explorer import (
    LINE,
    MODEL,
    PREDICTOR,
    WHOLE,
    YES,
    claim,
    explorer,
    hand_in,
    look,
    serving,
    tell,
    text_of,
    thread,
    toy_world,
)
from tests.support.model_server import Answer, half_a_unit_a_call
from tests.support.toy import configure

FALSE, TRUE = "the function always returns 7", "a is 3x + 7 and b is 41 + x mod 2"
LAW_IN_CODE = "assert [a, b] == [3 * x + 7, 41 + x % 2]"


@pytest.fixture
def world():
    return toy_world()


def exported(world):
    jsonl, parquet = batches.export_episodes(world).files
    rows = [json.loads(line) for line in Path(jsonl).read_text().splitlines()]
    assert rows == pyarrow.parquet.read_table(parquet).to_pylist()
    return rows


def printed(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def test_the_check_earns_and_is_shown_and_exported_without_the_words(world):
    code = f'"""{FALSE}"""\n# {FALSE}\n{WHOLE.rstrip()}, "{FALSE}"'
    told = thread(world, f"CLAIM: {FALSE}", f"So {FALSE}.\n{PREDICTOR}{claim(FALSE, code)}")
    assert (told.status, told.reward, "not reviewed" in told.feedback) == ("claim", 1, True)
    with serving(["ANSWER 1: 0"]) as server:
        worlds.audit_world(world, model=MODEL, questions=1)
    (episode,) = exported(world)
    last_reply = episode["messages"][-1]["content"]
    shown = [nightlab.ask(world).brief, text_of(server.requests[-1]), worlds.status(world).claims[0].established]
    for text in (*shown, last_reply, episode["check"]):
        assert LAW_IN_CODE in text
    for text in (*shown, json.dumps(episode), printed("world", "status", world), printed("show", world)):
        assert FALSE not in text
    assert (episode["claim"], episode["reviewed"], episode["reward"]) == ("", False, 1)
    assert "TOOL: predictor" in last_reply
    assert thread(toy_world("replayed"), last_reply).reward == 1


def test_a_second_statement_is_not_kept_out_and_its_check_is_not_paid_twice(world):
    hand_in(world, FALSE, WHOLE)
    assert [(t.status, t.reward) for t in (thread(world, claim(TRUE, code)) for code in (WHOLE, LINE))] == [
        ("claim", 0),
        ("claim", 0),
    ]
    assert thread(world, claim(FALSE, WHOLE)).status == "refused"
    brief = nightlab.ask(world).brief
    assert (brief.count(LAW_IN_CODE), "claim 1 again" in brief, FALSE in brief) == (1, True, False)


def test_true_words_beside_a_weak_check_keep_no_better_check_out(world):
    weak, strong = hand_in(world, TRUE, LINE), hand_in(world, TRUE, WHOLE)
    assert 0 < strong.worth == pytest.approx(1 - weak.worth)


def test_a_reviewed_claim_earns_in_full_and_the_judge_sees_no_unreviewed_words(world):
    hand_in(world, FALSE, WHOLE)
    with serving(explorer([look(1), look(2), claim(TRUE, WHOLE, "SUPERSEDES: 1")])) as server:
        summary = worlds.run_world(world, model=MODEL, hours=1)
    assert [(t.outcome, t.reward) for t in summary.threads] == [("claim", 1)]
    assert [c.status for c in summary.claims] == ["superseded", "admitted"]
    assert not any(FALSE in text_of(request) for request in server.requests)
    assert exported(world)[0]["claim"] == TRUE


def test_an_unreviewed_claim_cannot_supersede_or_repeat_a_reviewed_one(world):
    with serving([YES]):
        hand_in(world, "a is 3x + 7", LINE, model=MODEL)
    assert "only a reviewed claim" in hand_in(world, FALSE, WHOLE, supersedes=[1]).reason
    assert "claim 1 has the same check" in hand_in(world, FALSE, LINE).reason
    assert "1. a is 3x + 7" in nightlab.ask(world).brief


def test_an_unreviewed_claim_is_refuted_by_its_check_and_not_by_its_words(world):
    hand_in(world, FALSE, WHOLE)
    with serving([YES.replace("CONTRADICTS: yes", "CONTRADICTS: no")]) as server:
        worlds.run_world(world, model="agent", judge=MODEL)
        tell(world, f"REFUTE: 1\n```\n{LINE}\n```")
    assert (FALSE in text_of(server.requests[0]), LAW_IN_CODE in text_of(server.requests[0])) == (False, True)


@pytest.mark.parametrize(("answer", "budget"), [(Answer(status=401), None), (YES, 0)])
def test_a_judge_that_cannot_answer_lets_nothing_in(world, answer, budget):
    configure(half_a_unit_a_call(MODEL))
    with serving([answer]):
        worlds.run_world(world, model="agent", judge=MODEL, budget=budget)
        with pytest.raises(nightlab.NightlabError, match="judge cannot answer"):
            thread(world, claim(FALSE, WHOLE))
    assert worlds.status(world).claims == []
    worlds.run_world(world, model="agent")  # the move that was kept is now played with no judge
    assert FALSE not in nightlab.ask(world).brief
    assert [(row["claim"], row["reviewed"]) for row in exported(world)] == [("", False)]


def test_worlds_of_ledger_format_1_follow_the_rule():
    """The zip holds a lab as that release stored it. In `toy`, FALSE was admitted and TRUE refused as a repeat."""
    with zipfile.ZipFile(Path(__file__).with_name("unreviewed-format-1.zip")) as stored:
        stored.extractall()
    rows = exported("toy")
    assert [(row["outcome"], row["reward"]) for row in rows] == [("claim", 1), ("void", 0), ("refused", -0.25)]
    assert FALSE not in json.dumps(rows) + nightlab.ask("toy").brief
    with serving([YES]):
        assert hand_in("toy", TRUE, WHOLE, model=MODEL).worth == 1
    assert [(c.reviewed, c.status) for c in worlds.status("gathered").claims] == [
        (True, "admitted"),
        (False, "admitted"),
    ]
