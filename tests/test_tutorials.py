import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

TUTORIALS = sorted((Path(__file__).parents[1] / "docs" / "tutorials").glob("*.md"))
STEP = re.compile(r"(?ms)(?:[Ss]ave this\s+as\s+`(?P<file>[^`]+)`:\n\n)?^```(?P<kind>\w+)\n(?P<text>.*?)^```")
GIT = {f"GIT_{who}_{what}": "reader" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def shape(text):
    return re.sub(r"[-+]?\d[\d.,]*(e[-+]\d+)?", "N", text)


@pytest.mark.tutorials
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_runs_as_written_and_prints_what_it_shows(page, tmp_path):
    (folder := tmp_path / "start").mkdir()
    variables = os.environ | GIT | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed, compared = "", 0
    for step in STEP.finditer(page.read_text()):
        if step["file"]:
            (folder / step["file"]).parent.mkdir(exist_ok=True)
            (folder / step["file"]).write_text(step["text"])
        elif step["kind"] == "sh":
            done = subprocess.run(["bash", "-ec", step["text"]], cwd=folder, env=variables, capture_output=True)
            printed = done.stdout.decode()
            assert done.returncode == 0, printed + done.stderr.decode()
            print(printed, done.stderr.decode())
        else:
            assert step["kind"] == "text" and all(line in shape(printed) for line in shape(step["text"]).splitlines())
            compared += 1
    assert compared
