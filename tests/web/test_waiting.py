"""What waits for the user is on the first page and in the morning report, with a next step that works."""

import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import nightlab
from nightlab.cli.app import app
from nightlab.night.text import markdown
from tests.support.mornings import sql
from tests.support.pages import press, read, soup
from tests.support.toy import VERIFY, reply, serving, solver, toy_problem

DECISIONS = "[aria-labelledby=decide]"


def test_a_study_that_stopped_outside_a_night_is_shown_with_its_cause_and_its_resume_command(second_lab, client):
    item = read(client, "/", "#stopped-denied")
    assert "the key or login was refused" in item and "401 MODEL-WORDS" in item and "nightlab resume denied" in item
    assert read(client, "/", "h1") == "3 things to look at"
    report = markdown(nightlab.morning_report())
    assert "the key or login was refused" in report and "`nightlab resume denied`" in report
    assert "MODEL-WORDS" not in report

    press(client, "/", "Dismiss", "#stopped-denied")
    assert not read(client, "/", "#stopped-denied") and "denied" not in markdown(nightlab.morning_report())
    sql("UPDATE studies SET status = 'running', elapsed = elapsed + 1 WHERE name = 'denied'")  # resumed, and killed
    assert "It was interrupted" in read(client, "/", "#stopped-denied")
    nightlab.unmark("denied")
    assert not read(client, "/", "#stopped-denied")


def test_a_start_program_that_crashes_is_offered_no_resume_and_keeps_its_traceback(second_lab, client):
    for address, place in (("/", "#stopped-crash"), ("/studies/crash", "#stop")):
        notice = soup(client, address).select_one(place)
        assert "resume" not in notice.text and "\n    return {}['missing']\n" in notice.pre.text
    assert "resume crash" not in markdown(nightlab.morning_report())
    assert "resume" not in CliRunner().invoke(app, "show crash").stdout
    assert not read(client, "/studies/crash", "#steering")
    Path("broken/solver.py").write_text(solver("return 1.0"))
    assert CliRunner().invoke(app, shlex.split(notice.code.text)[1:]).exit_code == 0


def test_a_release_stays_until_it_is_published_though_a_later_study_has_a_champion(lab, client):
    sql("DELETE FROM slots"), sql("DELETE FROM nights")
    for table, name in (("studies", "name"), ("attempts", "study"), ("candidates", "study")):
        columns = [row[1] for row in sql(f"PRAGMA table_info({table})")]
        copied = ", ".join("'later'" if column == name else column for column in columns)
        sql(f"INSERT INTO {table} SELECT {copied} FROM {table} WHERE {name} = 's'")
    assert "to review" in read(client, "/", "#champion-later") and "to review" in read(client, "/", "#champion-s")
    nightlab.approve("s")
    assert "nightlab publish s" in read(client, "/", "#release-s")
    sql("UPDATE trials SET seconds = seconds + 1")
    assert "void" in read(client, "/", "#release-s")
    press(client, "/", "Dismiss", "#champion-later")
    assert not read(client, "/", "#champion-later")


def test_a_hunt_takes_notes_and_waits_once_it_has_beaten_its_reference(client):
    verify = f"{VERIFY}\nfrom nightlab import Reference\nreference = lambda path: Reference(15, 'x', '2026-10-01')"
    nightlab.run(toy_problem(verify=verify, sizes={"dev": (10,)}), hunt="dev", study="h", model="agent", workers=1)
    assert read(client, "/", "h1") == "Nothing waits for you"
    press(client, "/studies/h", "Send to the proposer", note="Aim high")
    assert "- Aim high" in nightlab.ask("h").brief
    nightlab.tell("h", {"solver.py": solver("return 2.0")}, "all of it")
    assert "Check the solution" in read(client, "/", "#champion-h")


@pytest.mark.parametrize("text", ["[night]\nminuts = 5", "[night\n"])
def test_a_typo_in_the_configuration_is_named_and_hides_nothing(lab, client, text):
    (night,) = nightlab.list_nights()
    Path("nightlab.toml").write_text(text)
    pages = ["/", "/nights", f"/nights/{night.id}", "/plan", "/atlas", "/?arc_problem=cvrp-budgeted-routing"]
    assert all("nightlab.toml" in read(client, page, "[role=alert]") for page in pages)
    assert "1 confirmed gain" in read(client, "/")
    assert press(client, "/", "Pause nights").status_code == 200
    report = markdown(nightlab.morning_report())
    assert "1 confirmed gain" in report and "No night can start" in report


def test_a_mark_stays_on_its_duplicate_and_shows_in_the_lists(second_lab, client):
    press(client, "/studies/agent/candidates/4", "Mark for morning review", note="why twice?")
    assert "why twice?" not in read(client, "/studies/agent/candidates/2")
    (row,) = soup(client, "/studies/agent/candidates?status=marked").select("tbody tr")
    assert row.a.text == "#4" and "why twice?" in row.text and "the same as #2" in row.text
    assert "agent marked" in read(client, "/studies", "tbody th")
    assert soup(client, "/").select(f"{DECISIONS} a[href='/studies/agent/candidates/4']")
    assert "agent #4" in markdown(nightlab.morning_report())
    assert nightlab.mark("agent", nightlab.show("agent").champion.id).number == 2
    press(client, "/studies/agent/candidates/4", "Clear the mark")
    assert [mark.number for mark in nightlab.morning_report().bookmarks if mark.kind == "mark"] == [2]


def test_a_note_typed_on_a_studys_page_reaches_the_next_brief(second_lab, client):
    press(client, "/studies/denied", "Send to the proposer", note="Try <b>less</b>")
    assert "Try <b>less</b> Note 1" in read(client, "/studies/denied", "#note-1")
    assert "in no brief yet" in read(client, "/studies/denied", "#note-1")
    assert press(client, "/studies/denied", "Send to the proposer", note=" ").status_code == 400
    sql("UPDATE studies SET settings = json_set(settings, '$.candidates', 1) WHERE name = 'denied'")
    with serving([reply("return 0.5")]):
        nightlab.resume("denied")
    assert "- Try <b>less</b>" in read(client, "/studies/denied/candidates/1")
    assert "in the briefs since" in read(client, "/studies/denied", "#note-1")
    assert not soup(client, "/studies/denied").select("#steering form")  # it is finished

    press(client, "/studies/agent", "Send to the proposer", note="Go on")
    press(client, "/studies/agent", "Withdraw")
    assert "Go on" not in nightlab.ask("agent").brief
