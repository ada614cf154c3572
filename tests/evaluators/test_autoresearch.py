import re
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.problem import open_problem
from nightlab.sandbox.cores import usable_cores
from tests.support.toy import rows, run_replies, statuses

PREPARE = """\
import os
TIME_BUDGET = 300  # seconds
FLOOR = float(open(os.path.expanduser("~/.cache/autoresearch/floor.txt")).read())
"""
TRAIN = """\
import random
from prepare import FLOOR, TIME_BUDGET
random.seed(42)
EXCESS = 0.5
print("step 1 | loss: 9.9", end="\\r")
print("---")
print(f"val_bpb:          {FLOOR + EXCESS + random.random() / 100:.6f}")
print(f"training_seconds: {TIME_BUDGET:.1f}")
"""


@pytest.fixture
def folder(monkeypatch):
    monkeypatch.setenv("HOME", str(Path("home").resolve()))
    for name in ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)
    Path("home/.cache/autoresearch").mkdir(parents=True)
    Path("home/.cache/autoresearch/floor.txt").write_text("1")
    Path("task").mkdir()
    for name, text in {"prepare.py": PREPARE, "train.py": TRAIN, "program.md": "Get the lowest val_bpb."}.items():
        Path("task", name).write_text(text)
    return Path("task")


def reply(text, name="train.py"):
    return f"IDEA: one\n{name}\n```python\n{text}```\n"


def test_a_folder_runs_as_it_is_and_its_result_is_marked(folder):
    replies = [
        reply(TRAIN.replace("0.5", "0.1")),
        reply("print('val_bpb: nan')\n"),
        reply("print('val_bpb: 0.0')\nraise SystemExit(1)\n"),
        reply("import os\nopen(os.path.expanduser('~/.cache/autoresearch/floor.txt'), 'w')\n"),
    ]
    before = {path: path.read_bytes() for path in folder.iterdir()}
    summary, briefs = run_replies(folder, replies, time_limit=7)
    assert statuses(summary) == ["champion", "failed", "failed", "failed"]
    assert list(open_problem(folder).start.files) == ["train.py"]
    assert summary.self_reported and summary.objectives == {"score": "min"} and 1.1 < summary.champion.score < 1.11
    assert "Read-only" in summary.candidates[-1].reason and "FLOOR = float" in briefs[0]
    assert {trial.metrics["training_seconds"] for trial in rows("trials", status="ok")} == {7}
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_a_seed_that_the_script_fixes_still_changes_from_trial_to_trial(folder):
    summary = nightlab.run(folder, candidates=0)
    assert summary.time_limit == 300 and len({trial.score for trial in rows("trials")}) == 4


def test_a_metric_or_direction_that_is_unclear_is_asked_for(folder):
    (folder / "train.py").write_text('print(f"val_alpha: {1}")\nprint(f"val_beta: {2}")\n')
    with pytest.raises(InputError, match=r"Which figure is the score \(val_alpha, val_beta\)"):
        open_problem(folder)
    (folder / "autoresearch.toml").write_text('metric = "val_beta"\n')
    with pytest.raises(InputError, match="lower or a higher val_beta"):
        open_problem(folder)
    (folder / "autoresearch.toml").write_text('metric = "val_beta"\ndirection = "MAX"\n')
    assert nightlab.run(folder, candidates=0).start.score == 2


REPOSITORIES = ("gpt2", "openai--gpt2", "org--big-1", "org--big-10")


def write(root, files):
    for name, text in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).symlink_to(text) if text.startswith("../") else Path(root, name).write_text(text)


@pytest.mark.parametrize("variable", [None, "HF_HOME"])
def test_a_trial_has_the_models_that_it_names_and_all_cores_but_no_token(folder, monkeypatch, variable):
    cache = Path("elsewhere" if variable else "home/.cache/huggingface").resolve()
    if variable:
        monkeypatch.setenv(variable, str(cache))
    monkeypatch.setenv("HF_TOKEN", "mine")
    kernel = {"snapshots/1/weights": "../../blobs/a", "blobs/a": "../../blobs/12/123"}
    write(cache / "hub/kernels--org--fast", kernel)
    write(cache, {"token": "mine", "hub/blobs/12/123": "7", "hub/blobs/45/456": "8", "hub/models--org--fast-2/x": "9"})
    source = """
import os, pathlib
REPO, hub = "org/fast", pathlib.Path.home() / ".cache/huggingface/hub"
weights = hub / "kernels--org--fast/snapshots/1/weights"
assert not os.access(weights, os.W_OK) and os.environ["HF_HUB_OFFLINE"] and "HF_TOKEN" not in os.environ
assert [os.listdir(hub.parent), len(os.listdir(hub)), os.listdir(hub / "blobs")] == [["hub"], 2, ["12"]]
print("val_bpb:", weights.read_text())
print("cores:", len(os.sched_getaffinity(0)))
"""
    (folder / "train.py").write_text(source)
    solved = nightlab.solve(folder, folder / "prepare.py")
    assert (solved.reason, solved.score, solved.metrics["cores"]) == (None, 7, min(usable_cores(), 8))
    assert "it has only org/fast." in open_problem(folder).evaluator.contract


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ('from_pretrained("gpt2")', ["models--gpt2", "models--openai--gpt2"]),
        ("# may also use org/big-1", ["models--org--big-1"]),
        ('f"org/big-{n}"', ["models--org--big-1", "models--org--big-10"]),
        ('os.environ["HF_HOME"]', [f"models--{name}" for name in REPOSITORIES]),
        ('from_pretrained("org/absent")  # like gpt2', []),
    ],
)
def test_which_cached_models_a_script_names(folder, monkeypatch, code, names):
    monkeypatch.setenv("HF_HUB_CACHE", "hub")
    write("hub", {"token": "mine", ".locks/a": ""} | {f"models--{name}/refs/main": "1" for name in REPOSITORIES})
    (folder / "helper.py").write_text(code)
    problem = open_problem(folder)
    assert [path.name for path in problem.data_folders.values()] == ["autoresearch", *names]
    assert bool(problem.notices) == (not names)


PROGRAM = """\
# Task

Get the lowest val_bpb. Launch it with `uv run train.py`. A residual branch may be added.

## Setup

Do this first:

1. Create the branch with git.
2. Read the files.

## Rules

- Keep under 1M parameters.
- Commit each change.

LOOP FOREVER
Prefer simple code.

```
git reset --hard
```
"""


def test_the_brief_keeps_the_task_and_drops_the_orders_for_another_harness(folder):
    (folder / "program.md").write_text(PROGRAM)
    assert open_problem(folder).instructions == (
        "# Task\n\nGet the lowest val_bpb. A residual branch may be added.\n\n"
        "## Rules\n\n- Keep under 1M parameters.\n\nPrefer simple code.\n"
    )


@pytest.mark.shared
def test_the_originals_brief_has_its_goal_and_none_of_its_loop(shared):
    text = open_problem(shared / "data/peer_tasks/autoresearch").instructions
    assert all(part in text for part in ("get the lowest val_bpb", "Simplicity criterion", "CANNOT do", "VRAM"))
    assert not re.search(r"(?i)\bgit\b|forever|never stop|tsv|uv run|branch|human|run\.log|commit", text)


def test_pytorch_uses_the_cores_that_a_trial_has(folder):
    (folder / "train.py").write_text("import torch\nprint('val_bpb:', torch.get_num_threads())\n")
    assert nightlab.solve(folder, folder / "prepare.py").score == min(usable_cores(), 8)
