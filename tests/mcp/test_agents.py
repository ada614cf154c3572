import asyncio
import json
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from typer.testing import CliRunner

import nightlab
from nightlab import InputError
from nightlab.cli.app import app
from nightlab.ledger import Ledger
from nightlab.mcp.pages import MAX_RESULT, Pages
from nightlab.study.study import locked
from tests.support.hypotheses import design, hypothesis_file
from tests.support.mornings import quick_problem
from tests.support.toy import VERIFY, solver, start_cli, statuses, toy_problem


@pytest.fixture
def study():
    summary = nightlab.run(toy_problem(), study="s", model="agent")
    assert (summary.status, summary.start.score) == ("open", 250)


def cli(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def written(body, path="elsewhere/solver.py"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(solver(body))
    return path


def test_ask_edit_tell(study):
    asked = json.loads(cli("ask", "s", "--json").stdout)
    (file,) = asked["files"]
    assert Path(file).read_text() == solver("return 1.0")
    assert "| dev_case100 | 100 |" in asked["brief"]
    done = cli("tell", "s", written("return 1.5", file), "--idea", "more effort")
    assert done.exit_code == 0
    for part in ("champion: +50.00%", "| dev_case100 | 150 |", "passed", "nightlab ask s"):
        assert part in done.stdout
    assert "more effort => champion" in cli("ask", "s").stdout


def test_a_bad_candidate_is_an_outcome_with_diagnostics(study):
    crash, broken, same = (
        nightlab.tell("s", [written(body)], "try") for body in ("return x", "return (", "return 1.0")
    )
    assert (crash.status, broken.status, same.status) == ("failed", "invalid", "duplicate")
    assert "NameError" in crash.diagnostics
    assert "line 2" in broken.reason


def test_diagnostics_hold_the_last_line_printed_on_dev_instances_only(study):
    told = nightlab.tell("s", [written("print('first')\nprint('saw |', instance['size'])\nreturn 1.5")], "count")
    assert told.confirmed
    for text in (told.diagnostics, nightlab.ask("s").brief):
        assert "| saw / 100 |" in text
        assert "saw / 700" not in text


def test_a_new_leader_is_shown_beside_its_parent_and_a_loser_beside_the_leader(study):
    for body, title, row in (("return 1.5", "parent's", "| 150 | 100 |"), ("return 1.2", "leader's", "| 120 | 150 |")):
        told = nightlab.tell("s", [written(body)], body)
        assert f"| score | {title} |" in told.diagnostics
        assert row in told.diagnostics


@pytest.mark.parametrize("tune", [None, 2])
def test_an_agents_candidate_is_tuned_only_if_that_was_asked_for(tune):
    nightlab.run(toy_problem(), study="s", model="agent", tune=tune)
    told = nightlab.tell("s", {"solver.py": solver("return EFFORT", "EFFORT = 1.5  # tune: 1..2")}, "a constant")
    assert ("tuner" in told.reason) == bool(tune)


def test_tell_says_when_the_parent_is_not_the_leader(study):
    start = nightlab.tell("s", [written("return 1.5")], "more").parent
    done = cli("tell", "s", written("return 1.2"), "--parent", start, "--idea", "less")
    assert f"{start}, which is not the leader" in done.stdout


def test_a_working_copy_remembers_its_parent(study):
    early = nightlab.ask("s", out="mine")
    nightlab.tell("s", [written("return 1.5")], "another agent was quicker")
    written("return 1.2", "mine/solver.py")
    told = nightlab.tell("s", ["mine"], "from the start program")
    assert (told.parent, told.status) == (early.parent, "rejected")
    assert "return 1.5" in Path(nightlab.ask("s", out="mine").files[0]).read_text()


def test_only_editable_files_can_be_told(study):
    with pytest.raises(InputError, match="exactly one of the editable files"):
        nightlab.tell("s", [written("return 2", "elsewhere/verify.py")], "cheat")
    assert nightlab.show("s").candidates == []


def test_several_agents_tell_at_once_and_the_last_candidate_finishes_the_study():
    nightlab.run(toy_problem(), study="s", model="agent", candidates=3)
    folders = {nightlab.ask("s").folder for _ in range(3)}
    files = [written(f"return 1.{n}", f"{folder}/solver.py") for n, folder in enumerate(folders, 1)]
    agents = [start_cli("tell", "s", file, "--idea", "mine", "--json") for file in files]
    told = [json.loads(agent.communicate()[0]) for agent in agents]
    summary = nightlab.show("s")
    assert {t["id"] for t in told} == {c.id for c in summary.candidates}
    assert (len(statuses(summary)), summary.status, summary.champion.score) == (3, "finished", 325)
    with pytest.raises(InputError, match="is finished"):
        nightlab.ask("s")


async def call(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).structured_content


async def drive_a_study_to_a_champion(client, problem):
    name = (await call(client, "open_study", problem="toy"))["study"]
    asked = await call(client, "ask", study=name)
    first = await call(client, "tell", study=name, idea="by path", files=[written("return 1.2", asked["files"][0])])
    second = await call(client, "tell", study=name, idea="as text", files={"solver.py": solver("return 1.5")})
    status = await call(client, "status", study=name)
    assert (first["confirmed"], second["confirmed"], status["champion"]) == (True, True, second["id"])
    assert nightlab.show(name).champion.gain == pytest.approx(0.5)
    foreign = await client.call_tool("open_study", {"problem": str(problem)})
    outside = await client.call_tool("tell", {"study": name, "idea": "x", "files": [str(problem / "solver.py")]})
    refusal = await client.call_tool("ask", {"study": "unknown"})
    assert foreign.is_error and outside.is_error and refusal.is_error
    assert "no study 'unknown'" in refusal.content[0].text


async def use_the_tools(client, problem):
    name = (await call(client, "open_study", problem="toy"))["study"]
    copy = (await call(client, "ask", study=name))["folder"]
    trials = nightlab.show(name).trials
    await call(client, "edit", copy=copy, path="solver.py", old="", new=solver("return 1.9"))
    assert "return 1.9" in (await call(client, "run", copy=copy, command="cat solver.py"))["result"]
    assert nightlab.show(name).trials == trials + 1
    assert "the working copy: 190 " in (await call(client, "try_on_dev", copy=copy))["result"]
    for place, path in ((str(problem), "solver.py"), (copy, "../../../../ledger.sqlite")):
        assert (await client.call_tool("read", {"copy": place, "path": path})).is_error
    assert (await call(client, "tell", study=name, idea="with tools", files=[copy]))["confirmed"]


async def read_a_long_brief_and_wait_for_a_long_call(client):
    name = (await call(client, "open_study", problem="toy"))["study"]
    text = solver("return 1.5", "".join(f'# "é" {number}\n' for number in range(6000)))
    await call(client, "tell", study=name, idea="long", files={"solver.py": text})
    results = [await client.call_tool("ask", {"study": name})]
    while page := results[-1].structured_content.get("next_page"):
        results.append(await client.call_tool("more", {"page": page}))
    assert len(results) > 1 and max(len(result.content[0].text) for result in results) < 50_000
    asked, *rest = (result.structured_content for result in results)
    assert text in asked["brief"] + "".join(page["text"] for page in rest)

    signs, twice = [], asyncio.Event()

    async def note(progress, total, message):
        signs.append(progress)
        if len(signs) == 2:
            twice.set()

    with Ledger() as ledger, locked(ledger, name, None, wait=True):  # as another agent's `tell` does
        told = asyncio.ensure_future(
            client.call_tool(
                "tell",
                {"study": name, "idea": "x", "files": {"solver.py": solver("return 1.6")}},
                progress_callback=note,
            )
        )
        await asyncio.wait_for(twice.wait(), 60)
    assert signs[0] < signs[1] and (await told).structured_content["confirmed"]


@pytest.mark.parametrize("long", [{"a": "🌙" * 20_000}, {"a": "x" * 30_000, "b": list(range(20_000))}])
def test_any_result_comes_whole_in_pages_that_fit(long):
    pages = Pages()
    results = [pages.first({"study": "s"} | long)]
    while "next_page" in results[-1]:
        results.append(pages.more(results[-1]["next_page"]))
    assert results[0]["study"] == "s" and max(len(json.dumps(result)) for result in results) <= MAX_RESULT
    text = "".join(result.get("a") or result["text"] for result in results)
    assert text == long["a"] if len(long) == 1 else json.loads(text) == long


async def drive_a_hypothesis_to_its_verdict(client, text):
    foreign = await client.call_tool("open_hypothesis", {"text": text.replace("problem: plane", "problem: ./x")})
    for key in ("control", "treatment", "bench"):
        named = {"text": f"thesis: x\nproblem: cvrp\nsmallest_effect: 1%\n{key}: ."}
        assert "in a shell" in (await client.call_tool("open_hypothesis", named)).content[0].text
    shown = await call(client, "open_hypothesis", text=text, candidates=1)
    assert foreign.is_error and shown["message"] == "waiting for consent" and "Success" in "".join(shown["terms"])
    await call(client, "open_hypothesis", text=text, study=shown["study"], consent=True)
    assert "spec.yaml" in (await call(client, "ask", study=shown["study"]))["brief"]
    told = await call(client, "tell", study=shown["study"], idea="a shadow", files=design())
    assert told["verdict"] == "DISCOVERY_CONFIRMED"


def test_the_official_mcp_client_drives_a_study_and_a_hypothesis(caplog):
    """One server for both, since starting it takes longer than either."""
    problem, text = quick_problem(VERIFY + "\nprint('a verifier that prints')"), hypothesis_file().read_text()
    command = ["-m", "nightlab", "mcp", str(problem), "plane"]

    async def drive():
        async with Client(StdioServerParameters(command=sys.executable, args=command, cwd=Path.cwd())) as client:
            await drive_a_study_to_a_champion(client, problem)
            await use_the_tools(client, problem)
            await read_a_long_brief_and_wait_for_a_long_call(client)
            await drive_a_hypothesis_to_its_verdict(client, text)

    asyncio.run(drive())
    assert caplog.text == ""  # nothing but the protocol came down the wire
