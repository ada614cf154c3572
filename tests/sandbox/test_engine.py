"""What can be known of containers without an engine."""

import json
import os
from importlib.metadata import version
from pathlib import Path

import pytest
from typer.testing import CliRunner

import nightlab
from nightlab.api.system import build_image, recipe
from nightlab.cli.app import app
from nightlab.errors import InputError, NightlabError
from nightlab.sandbox import Sandbox, pinned
from tests.support.toy import toy_problem


@pytest.fixture
def docker(monkeypatch):
    """Makes a script the only `docker` there is."""
    monkeypatch.setenv("PATH", os.getcwd())

    def write(script):
        Path("docker").write_text(f"#!/bin/sh\n{script}\n")
        Path("docker").chmod(0o755)

    return write


@pytest.mark.parametrize("kind", ["", "None", "dokcer", "docker:", "docker:--privileged", "native:x", "podman:a b"])
def test_a_name_that_is_no_sandbox_is_refused(kind):
    with pytest.raises(InputError, match="is not a sandbox"):
        Sandbox(kind)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (None, "`docker` is not on PATH"),
        ("echo 'Cannot connect.' >&2; exit 1", "docker does not answer (Cannot connect). Start it"),
        ('[ "$1" = info ] && echo 4', "Build it with `nightlab image --sandbox docker`"),
        ("echo rubbish", "gave no image"),
    ],
)
def test_the_doctor_says_what_is_lacking(docker, script, problem):
    if script:
        docker(script)
    found = nightlab.doctor("docker")
    assert not found.ok and problem in found.problem


def test_an_image_is_pinned_by_its_id(docker):
    docker(f"echo '{json.dumps([{'Id': 'sha256:' + 'a' * 64, 'Config': {'Env': None}}])}'")
    assert pinned("docker:some/name:tag") == "docker:sha256:" + "a" * 64
    assert pinned("native") == "native"


def test_the_recipe_has_what_a_problem_needs_and_this_machines_versions():
    problem = toy_problem(toml='requirements = ["scipy>=1; os_name==\'posix\'"]\nbuild = "c++ -O2 x.cpp"')
    start, system, packages = (
        CliRunner().invoke(app, ["image", str(problem), "--print", "--base", "b"]).output.splitlines()
    )
    assert (start, "g++" in system.split()) == ("FROM b", True)
    assert f"numpy=={version('numpy')}" in packages and "scipy==" not in packages and "'scipy>=1; " in packages
    assert "torch==" in recipe("ca_life") and "torch" not in recipe()


def test_bad_input_builds_nothing(docker):
    docker('echo 2; [ "$1" = info ]')
    with pytest.raises(InputError, match="--base"):
        build_image(sandbox="docker", base="x\nRUN y")
    with pytest.raises(InputError, match="give --sandbox docker"):
        build_image(sandbox="native")
    with pytest.raises(NightlabError, match="`docker build` failed"):
        build_image(sandbox="docker")
