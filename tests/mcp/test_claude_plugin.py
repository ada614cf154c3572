"""The plugin in the real claude CLI, with a mock on loopback that follows the skill. See docs/providers.md."""

import json
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.providers.test_real_clis import home, serve  # noqa: F401 - fixtures
from tests.support.model_server import Answer
from tests.support.repository import FAST, SLOW, git, repository, write

pytestmark = pytest.mark.real_clis

TOOL = "mcp__plugin_nightlab_nightlab__"
PROJECT = {
    "sums.py": SLOW,
    "test_sums.py": "import sums\n\nassert sums.total(3) == 3\n",
    ".gitignore": ".venv\n",
}
BENCH = "import sys\nimport only_here\nimport sums\n\nprint(sums.total(int(open(sys.argv[1]).read())))\n"


def follow_the_skill(project):
    """Yields each call, and is sent all that the model then reads anew."""
    listing = yield None
    assert re.search(r"nightlab:make-faster.*make this faster", listing)
    skill = yield "Skill", {"skill": "nightlab:make-faster"}
    for name, text in {"bench.py": BENCH, "dev.json": "1000", "held_out.json": "7777"}.items():
        yield "Write", {"file_path": str(project / name), "content": text}
    command = re.search(r"(?m)^ +(.*nightlab run (?:.*\\\n)*.*)", skill)[1]
    command = command.replace("REPO", project.name).replace("pytest -q", "python test_sums.py")
    assert "nightlab ask faster" in (yield "Bash", {"command": command, "timeout": 600_000})
    names = ("ask", "edit", "run", "try_on_dev", "tell", "finish")
    yield "ToolSearch", {"query": "select:" + ",".join(TOOL + name for name in names)}
    copy = result_in((yield f"{TOOL}ask", {"study": "faster"}))["folder"]
    yield f"{TOOL}edit", {"copy": copy, "path": "sums.py", "old": "    time.sleep(0.06)\n", "new": ""}
    assert "499500" in (yield f"{TOOL}run", {"copy": copy, "command": "python bench.py dev.json"})
    assert "the working copy" in (yield f"{TOOL}try_on_dev", {"copy": copy})
    told = result_in((yield f"{TOOL}tell", {"study": "faster", "files": [copy], "idea": "Do not sleep"}))
    assert result_in((yield f"{TOOL}finish", {"study": "faster"}))["champion"] == told["id"]
    assert "nightlab/faster" in (yield "Bash", {"command": re.search(r"`(nightlab apply[^`]*)`", skill)[1]})


def result_in(news):
    """The CLI may add reminders of its own."""
    return json.JSONDecoder().raw_decode(news[news.index("{") :])[0]


def texts_of(content):
    if isinstance(content, str):
        return [content]
    return [text for block in content for text in texts_of(block.get("text") or block.get("content") or [])]


def test_make_this_faster_ends_in_a_branch(serve, tmp_path):  # noqa: F811
    """The repository lies below the agent's folder, and needs an environment that the MCP server's shell lacks."""
    project = repository(tmp_path / "work" / "sums", PROJECT)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    write(sysconfig.get_path("purelib", "venv", {"base": project / ".venv"}), {"only_here.py": ""})
    steps, faults = follow_the_skill(project), []
    next(steps)

    def model(request):
        messages = request["messages"]
        answered = max((n for n, message in enumerate(messages, 1) if message["role"] == "assistant"), default=0)
        news = "\n".join(text for message in messages[answered:] for text in texts_of(message["content"]))
        try:
            return Answer(calls=[steps.send(news)])
        except StopIteration:
            return Answer("Done.")
        except (AssertionError, ValueError, LookupError, TypeError) as error:
            faults.append((error, news))
            return Answer("Stuck.")

    serve(model)
    (tmp_path / "bin" / "nightlab").symlink_to(Path(sys.executable).with_name("nightlab"))
    for arguments in (
        ["plugin", "marketplace", "add", Path(__file__).parents[2]],
        ["plugin", "install", "nightlab@nightlab"],
        ["-p", "make this faster", "--permission-mode", "default", "--allowedTools", f"Skill,Bash,Write,{TOOL}*"],
    ):
        subprocess.run(["claude", *arguments], cwd=project.parent, stdin=subprocess.DEVNULL, check=True, timeout=900)
    assert faults == []
    assert git(project, "show", "nightlab/faster:sums.py") == FAST and (project / "sums.py").read_text() == SLOW
