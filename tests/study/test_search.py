"""What the briefs hold, and what they must not."""

import re
import shutil
from pathlib import Path

import pytest

import nightlab
from tests.support.toy import VERIFY, configure, reply, rows, run_replies, serving, solver, statuses, toy_problem


def test_a_brief_has_the_instructions_the_parent_its_results_and_what_was_tried():
    slow = "import time\ndef grind():\n    while time.process_time() < 0.04: pass"
    replies = [reply("grind()\nreturn 1.5", "work harder", slow), reply("return 3", "overdo it"), "Prose.", "More."]
    _, briefs = run_replies(toy_problem(), replies)
    for part in (
        "Hand in the greatest effort.",
        "grind()\n    return 1.5",
        "| dev_case200 | 300 |",
        "note on tag200",
        "Where its time went: grind",
        "% at or just before `while time.process_time() < 0.04: pass`",
        "work harder => leader: +50.00%",
        "overdo it => failed: infeasible: an effort is a number up to 2",
        "Prose. => invalid: the reply has no edits",
        "<<<<<<< SEARCH",
    ):
        assert part in briefs[-1]


def test_a_crash_gets_one_repair_with_its_traceback():
    crash = reply("print('got this far')\nreturn efort", "bold")
    summary, briefs = run_replies(toy_problem(), [crash, reply("return effrot"), reply("return 1.5")])
    assert [c.move for c in summary.candidates] == ["improve", "repair", "improve"]
    assert summary.candidates[1].parent == summary.candidates[0].id
    assert "NameError: name 'efort'" in briefs[1]
    assert "output:\ngot this far" in briefs[1]
    assert set(summary.spend.by_role) == {"proposal", "repair"}


def test_a_stall_brings_a_branch_a_crossover_and_a_fresh_start():
    specialist = reply("return 1.01 if instance['size'] != 100 else 0.9", "specialise")
    losers = [reply(f"return 0.{n}") for n in range(1, 8)]
    summary, briefs = run_replies(toy_problem(), [specialist, *losers])
    moves = [candidate.move for candidate in summary.candidates]
    assert (moves[3], moves[5], moves[7]) == ("branch", "crossover", "fresh")
    assert summary.candidates[3].parent == summary.candidates[0].id
    assert "1.01 if" in briefs[5].partition("## The second program")[2]
    assert "def solve" not in briefs[7]


def test_a_promising_candidate_is_tuned_before_it_is_judged():
    untuned = reply("return min(2, 1 + 10 * abs(BOOST))", header="BOOST = 0.0  # tune: -1.0..1.0")
    configure("in_flight = 1")
    with serving([untuned, untuned]):
        summary = nightlab.run(toy_problem(), model="openai:m", candidates=2)
    assert statuses(summary) == ["champion", "duplicate"]
    assert "tuner: BOOST 0.0 -> " in summary.candidates[0].reason
    assert "BOOST = 0.0 " not in Path(summary.champion.files, "solver.py").read_text()
    assert summary.model_calls == 2


def test_model_calls_overlap_with_trials_and_two_at_most_are_in_flight():
    slow = [reply(f"time.sleep(0.1)\nreturn 0.{n}", header="import time") for n in range(1, 7)]
    with serving(slow) as server:
        summary = nightlab.run(toy_problem(), model="openai:m", candidates=6)
    first_trial = min(trial.created for trial in rows("trials", candidate=summary.candidates[0].id))
    assert rows("calls")[1].created < first_trial
    assert (len(server.requests), len(summary.candidates)) == (6, 6)
    assert server.most_at_once <= 2


def test_ideas_and_lessons_reach_later_studies_of_the_problem_only():
    problem = toy_problem()
    first, _ = run_replies(problem, [reply("return 0.5", "take it easy")])
    with serving(["<think>hm</think>Effort pays."]) as server:
        assert nightlab.retrospect(first.study) == "Effort pays."
    assert "take it easy => rejected: -50.00%" in server.requests[0]["messages"][-1]["content"]

    _, (brief,) = run_replies(problem, ["-"])
    assert "take it easy => rejected: -50.00%" in brief
    assert "Effort pays." in brief

    _, (namesake,) = run_replies(toy_problem(verify=VERIFY + "# another", folder="other"), ["-"])
    shutil.move(problem / "dev" / "dev_case100.json", problem / "confirm")
    _, (resplit,) = run_replies(problem, ["-"])
    assert not any(text in brief for text in ("take it easy", "Effort pays.") for brief in (namesake, resplit))


def paired_study(script, candidates):
    configure(search="tune = 0")
    with serving(script) as server:
        options = {"model": "openai:a,openai:b", "routing": "paired", "candidates": candidates}
        summary = nightlab.run(toy_problem(), **options)
    return summary, [(r["model"], "\n".join(m["content"] for m in r["messages"])) for r in server.requests]


def test_paired_models_get_one_brief_and_review_each_other_without_deciding():
    def script(request):
        if "Review this candidate" in request["messages"][-1]["content"]:
            return f"{request['model']} says: reject this."
        return reply("return 1.5" if request["model"] == "a" else "return 0.5", f"idea of {request['model']}")

    summary, prompts = paired_study(script, 4)
    assert {prompts[0][0], prompts[1][0]} == {"a", "b"}
    assert prompts[0][1] == prompts[1][1]
    assert prompts[2][0] == "b"
    assert "idea of a" in prompts[2][1]
    assert "b says: reject this." in prompts[3][1]
    (champion,) = [c for c in summary.candidates if c.status == "champion"]
    assert (champion.proposer, champion.review, len(prompts)) == ("openai:a", "b says: reject this.", 5)


def test_nothing_of_confirm_or_sealed_reaches_a_brief_a_review_or_a_retrospective():
    on_confirm = "if instance['size'] > 1000:\n    print(instance)\n    "
    bodies = iter(
        [
            on_confirm + "raise ValueError(instance)\nreturn 1.9",
            on_confirm + "return 99\nreturn 1.8",
            on_confirm + "return 1.2345\nreturn 1.5",
            on_confirm + "return 0.6789\nreturn 1.7",
            *(f"return 0.{n}" for n in range(1, 9)),
        ]
    )

    def script(request):
        return reply(next(bodies)) if "## How to answer" in request["messages"][-1]["content"] else "Fine."

    summary, prompts = paired_study(script, 12)
    with serving(["Lessons."]) as server:
        nightlab.retrospect(summary.study)
    later = nightlab.run("toy", model="agent").study
    Path("solver.py").write_text(solver(on_confirm + "raise ValueError(instance)\nreturn 1.95"))
    told = nightlab.tell(later, ["solver.py"], "again")
    shown = [*(text for _, text in prompts), str(server.requests), told.model_dump_json(), nightlab.ask(later).brief]

    assert summary.champion.gain == pytest.approx(0.2345)
    assert {call.role for call in rows("calls")} == {"proposal", "review", "retrospective"}
    assert any("but was not confirmed" in text for text in shown)
    held_out = [trial for trial in rows("trials") if trial.label != "dev"]
    secrets = {"confirm_case", "sealed_case", "tag700", "9001", "23.45%", "ValueError: ", "infeasible: an effort"}
    secrets |= {str(trial.seed) for trial in held_out} | {str(int(trial.score)) for trial in held_out if trial.score}
    text = re.sub(r"\b[0-9a-f]{10}\b(?<![0-9]{10})|/\S+", "", "\n".join(shown))  # ids and paths have digits too
    assert [secret for secret in secrets if re.search(rf"(?<![\d.]){re.escape(secret)}", text)] == []


def test_the_time_of_other_threads_is_not_charged_to_the_line_that_waits():
    header = "import threading, time\ndef grind():\n    while time.process_time() < 0.1: pass"
    body = "(thread := threading.Thread(target=grind)).start()\nwhile thread.is_alive(): thread.join(0.02)\nreturn 1"
    nightlab.run(toy_problem(solver(body, header)), model="agent", study="s")
    assert "Where its time went: (other threads)" in nightlab.ask("s").brief
