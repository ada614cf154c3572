"""Solvers that are not Python: a build command, and a run command that prints solutions."""

import json
import os
import subprocess
import sys
from collections.abc import Collection, Iterator
from typing import Any

from . import channel

INSTANCE_FILE = "instance.json"
_INTERMEDIATE = (".o", ".d", ".a", ".rlib", ".rmeta", ".pyc")


class CommandFailed(Exception):
    """A build or run command ended with a status other than 0."""


def build(command: str) -> None:
    """Run a build command, and raise with its first error if it fails."""
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        # From the start of the output, where a compiler puts the error that causes the others.
        lines = done.stdout[:3000].decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        first = next((line for line in lines if "error" in line.lower()), lines[0])
        raise CommandFailed("\n".join([f"the build failed: {first[:300]}", *lines]))


def products(given: Collection[str]) -> dict[str, Any]:
    """The files that were made in the current folder, to be handed to each trial."""
    import numpy as np

    made = {}
    for folder, folders, names in os.walk("."):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "incremental"]
        for path in (os.path.normpath(os.path.join(folder, name)) for name in names):
            is_data = os.path.islink(path) and not os.path.realpath(path).startswith(os.getcwd() + os.sep)
            if path not in given and os.path.isfile(path) and not is_data and not path.endswith(_INTERMEDIATE):
                made[path] = np.fromfile(path, np.uint8)
    return made


def write_instance(instance: object) -> None:
    """Save the instance for a run command."""
    with open(INSTANCE_FILE, "w", encoding="utf-8") as file:
        file.write(instance if isinstance(instance, str) else json.dumps(instance, default=lambda a: a.tolist()))


def filled_in(command: str, seed: int, time_limit: float) -> str:
    """A run command with the values of its {instance}, {seed} and {time_limit}."""
    for name, value in (("instance", INSTANCE_FILE), ("seed", seed), ("time_limit", time_limit)):
        command = command.replace(f"{{{name}}}", str(value))
    return command


def solutions(command: str, seed: int, time_limit: float) -> Iterator[object]:
    """Each line of JSON that the command prints. Other lines are only output."""
    command = filled_in(command, seed, time_limit)
    with open(INSTANCE_FILE, "rb") as instance:
        process = subprocess.Popen(command, shell=True, stdin=instance, stdout=subprocess.PIPE)
    assert process.stdout
    while line := process.stdout.readline(channel.MAX_JSON):
        try:
            yield json.loads(line)
        except ValueError:
            sys.stdout.buffer.write(line)
    if process.wait():
        raise CommandFailed(f"the run command ended with exit status {process.returncode}")
