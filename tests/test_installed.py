"""nightlab as the README installs it, through its command alone. Between them, the tests use every dependency.

uv takes the lowest versions that pyproject.toml allows. pipx takes the newest, on NIGHTLAB_TEST_NEWEST_PYTHON if set.
"""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from mcp import Client, StdioServerParameters

from tests.support.model_server import Answer
from tests.support.repository import COMMANDS, FAST, git, repository
from tests.support.toy import serving, solver, toy_problem

pytestmark = pytest.mark.installed

ROOT, TOOLS = Path(__file__).parents[1], Path(sys.executable).parent


@pytest.fixture(scope="module", params=["uv", "pipx"])
def install(request, tmp_path_factory):
    """The variables of a shell in which it is installed."""
    home = tmp_path_factory.mktemp(request.param)
    variables = {"UV_TOOL_DIR": home, "UV_TOOL_BIN_DIR": home / "bin", "UV_SYSTEM_CERTS": "1"}
    variables |= {"PIPX_HOME": home, "PIPX_BIN_DIR": home / "bin", "PIPX_MAN_DIR": home / "man"}
    variables = {name: str(value) for name, value in variables.items()}
    variables["PATH"] = os.pathsep.join([str(home / "bin"), os.environ["PATH"], str(TOOLS)])
    if request.param == "uv":
        command = ["uv", "tool", "install", "-q", "--resolution", "lowest-direct", "--python", sys.executable, ".[mip]"]
    else:
        command = ["pipx", "install", "--python", os.environ.get("NIGHTLAB_TEST_NEWEST_PYTHON") or sys.executable, "."]
    subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=True)
    return variables


@pytest.fixture(autouse=True)
def _in_that_shell(install, monkeypatch):
    for name, value in install.items():
        monkeypatch.setenv(name, value)


def nightlab(*arguments):
    done = subprocess.run(["nightlab", *arguments, "--json"], capture_output=True, text=True)
    assert done.returncode == 0 and not re.search(r"\wWarning:", done.stderr), done.stderr
    return json.loads(done.stdout)


def test_a_model_with_tools_speeds_a_repository_up_and_the_result_can_be_read(monkeypatch):
    monkeypatch.chdir(root := repository("repo"))
    edit = Answer(calls=[("edit", {"path": "src/sums/__init__.py", "old": "", "new": FAST})])
    commands = [f"--{name.replace('_', '-')}={text}" for name, text in COMMANDS.items()]
    with serving([edit, "IDEA: do not sleep"]):
        summary = nightlab("run", ".", *commands, "--study=s", "--model=openai:gpt-4o", "--candidates=1", "--budget=5")
    assert summary["champion"] and summary["spend"]["units"] > 0
    nightlab("apply", "s")
    assert git(root, "show", "nightlab/s:src/sums/__init__.py") == FAST
    nightlab("report", "s", "--out", "../report")
    assert list(Path("../report").glob("*.html"))
    with subprocess.Popen(["nightlab", "dashboard", "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, query = re.search(r"(http://\S+)/(\?\S+)", server.stdout.readline()).groups()
            with httpx.Client(base_url=address, trust_env=False, timeout=300, follow_redirects=True) as browser:
                page = browser.get(f"/{query}", headers={"Accept": "text/html"}).raise_for_status()
                assert "do not sleep" in browser.get("/studies/s").text
                token = re.search(r'name="token" value="([^"]+)"', page.text)[1]
                browser.post("/pause", data={"token": token}).raise_for_status()
        finally:
            server.terminate()


def test_the_tuner_runs_on_a_built_in_problem_and_mcp_reads_its_study():
    options = "--study=s", "--candidates=1", "--time-limit=0.1", "--trials=60"
    assert len(nightlab("run", "cvrp_small", *options)["candidates"]) == 1

    async def status():
        async with Client(StdioServerParameters(command="nightlab", args=["mcp"], cwd=Path.cwd())) as client:
            return (await client.call_tool("status", {"study": "s"})).structured_content

    assert asyncio.run(status())["candidates"] == 1


def test_an_extra_works_and_so_does_the_command_that_adds_it_later(request):
    toy_problem(solver("return highspy.Highs().getNumCol() + 1", "import highspy"), toml='extra = "mip"')
    Path("case.json").write_text('{"size": 6, "tag": ""}')
    solve = ["solve", "toy", "case.json"]
    if "pipx" in request.node.name:
        refusal = subprocess.run(["nightlab", *solve], capture_output=True, text=True).stderr
        subprocess.run(shlex.split(refusal.partition("extra 'mip': ")[2]), check=True)
    assert nightlab(*solve)["score"] == 6
