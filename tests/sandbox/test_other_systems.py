import zipfile
from pathlib import Path

import pytest

from tests.support.foreign_system import outcomes
from tests.support.mornings import sql
from tests.support.toy import solver, toy_problem

WITHOUT_CANDIDATES = [
    *("", "--help", "problems", "init", "new mine", "image --print", "data cvrp_small"),
    *("show improve", "show hypothesis", "show world", "report improve --out r", "export improve --out e"),
    *("verify toy toy/dev/dev_case100.json good", "import results.tsv --name again"),
    *("approve improve", "publish improve", "recheck lab/studies/improve/bundle --sandbox none"),
    *("world list", "world status world", "world generate 7", "world export world --out w"),
    *("night list", "night report", "night pause", "night continue", "night schedule", "atlas list"),
]


def test_all_that_runs_no_candidate_works_without_unix_and_the_rest_says_what_to_do(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")  # an installed engine would be taken
    with zipfile.ZipFile(Path(__file__).parents[1] / "ledger" / "format-1" / "stored.zip") as archive:
        archive.extractall()
    sql("UPDATE studies SET settings = replace(settings, ?, ?)", "/tmp/stored", str(Path.cwd()))
    Path("good").write_text("2")
    found = outcomes(*WITHOUT_CANDIDATES, "doctor", "check toy", "check toy --sandbox none", "night plan")
    assert {command: found[command][1] for command in WITHOUT_CANDIDATES if found[command][0] != 0} == {}
    for command in ("doctor", "check toy", "check toy --sandbox none"):
        assert found[command][0] == 1 and "--sandbox docker" in found[command][1], found[command][1]
    assert "--sandbox docker" in found["night plan"][1]


@pytest.mark.containers
@pytest.mark.usefixtures("engine")
def test_a_study_runs_in_containers_without_unix_and_each_trial_has_one_core():
    toy_problem(solver("return len(os.sched_getaffinity(0)) / 2", "import os"))
    ((status, output),) = outcomes("run toy --candidates 0 --sandbox podman --json").values()
    assert status == 0 and '"score":125.0' in "".join(output.split()), output
