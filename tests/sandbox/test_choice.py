import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nightlab.errors import SandboxError
from nightlab.sandbox import choice, settled, weaker_in
from nightlab.sandbox.selfcheck import require_isolation
from tests.support.denied import denying
from tests.support.toy import toy_problem


def nightlab_without(what, *arguments):
    command = denying(what, sys.executable, "-m", "nightlab", *map(str, arguments), "--json")
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": "/nowhere"})
    return json.loads(done.stdout)


def test_namespaces_come_first():
    assert settled("auto") == "native"


def test_where_mounts_are_denied_doctor_passes_with_landlock_and_says_what_is_weaker():
    found = nightlab_without("mounts", "doctor")
    assert (found["ok"], found["kind"], found["weaker"]) == (True, settled("landlock"), weaker_in(found["kind"]))
    assert len(weaker_in("landlock:1")) > len(weaker_in("landlock:6")) > len(weaker_in("native"))


def test_a_study_records_its_sandbox_and_keeps_to_it():
    begin = ("run", toy_problem(), "--model", "agent", "--workers", 1, "--study")
    assert nightlab_without("namespaces", *begin, "one")["sandbox"] == settled("landlock")
    assert "sandbox landlock did not start" in nightlab_without("landlock", "resume", "one")["error"]


def test_with_no_sandbox_it_refuses_and_gives_the_reason_against_each():
    problem = nightlab_without("namespaces,landlock", "doctor")["problem"]
    assert all(part in problem for part in ("native: ", "unshare", "no Landlock", "--sandbox none"))


def test_an_installed_engine_comes_last_and_must_pass_its_check(monkeypatch):
    def refuse():
        raise SandboxError("denied")

    def check(kind):
        if not kind.startswith("podman"):
            refuse()

    monkeypatch.setattr(choice, "try_namespaces", refuse)
    monkeypatch.setattr(choice.shutil, "which", lambda name: name)
    monkeypatch.setattr(choice, "pinned", lambda name: f"{name}:pinned")
    monkeypatch.setattr(choice, "require_isolation", check)
    assert choice.strongest.__wrapped__() == "podman:pinned"


def test_the_quick_check_fails_without_a_sandbox():
    with pytest.raises(SandboxError, match=r"hides your files.*signals.*network"):
        require_isolation("none")


def test_a_nights_check_finds_a_sandbox_that_fails_only_at_its_mounts():
    Path("nightlab.toml").write_text('[night]\nsandbox = "native"\n')
    assert "native did not start" in " ".join(nightlab_without("mounts", "night", "plan")["missing"])
