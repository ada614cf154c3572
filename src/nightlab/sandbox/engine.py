"""Docker or Podman, through its command line."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from nightlab.errors import NightlabError, SandboxError
from nightlab.sandbox.kinds import SandboxKind, in_container, settled

DEFAULT_IMAGE = "localhost/nightlab-sandbox"
_SECONDS = 60.0


@dataclass(frozen=True)
class Image:
    """An image that the engine holds."""

    digest: str  # its ID: the hash of its configuration, which holds the hashes of its layers
    variables: dict[str, str]


class Engine:
    """A container engine, and the image to use with it."""

    def __init__(self, kind: SandboxKind) -> None:
        self.name, _, image = kind.partition(":")
        self.image_name = image or DEFAULT_IMAGE
        self._kind = kind
        if not (program := shutil.which(self.name)):
            raise SandboxError(f"`{self.name}` is not on PATH. Install it, or choose another --sandbox.")
        self.program = os.path.abspath(program)

    def image(self) -> Image:
        """Among those that the engine holds: this never pulls one."""
        done = self._call("image", "inspect", self.image_name)
        if done.returncode:
            self.cores()  # an engine that does not answer is another matter
            if self.image_name.startswith("sha256:"):
                raise SandboxError(
                    f"{self.name} has no image {self.image_name}. A study runs only in the image that it began in: "
                    f"bring that back with `{self.name} load`, or start a new study."
                )
            raise SandboxError(
                f"{self.name} has no image {self.image_name}, and nightlab pulls none. "
                f"Build it with `nightlab image --sandbox {self._kind}`, or pull it yourself."
            )
        try:
            (found,) = json.loads(done.stdout)
            variables = (text.partition("=") for text in found["Config"].get("Env") or ())
            return Image(f"sha256:{found['Id'].removeprefix('sha256:')}", {name: text for name, _, text in variables})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise SandboxError(f"`{self.name} image inspect` gave no image: {done.stdout[:200]!r}") from error

    def cores(self) -> int:
        """Of the machine that runs the containers, which on macOS and Windows is a virtual one."""
        done = self._call("info", "--format", "{{.Host.CPUs}}" if self.name == "podman" else "{{.NCPU}}")
        if not (count := done.stdout.strip()).isdecimal() or not int(count):
            raise SandboxError(f"{self.name} does not answer ({last_line(done.stderr)}). Start it, and try again.")
        return int(count)

    def remove(self, container: str) -> None:
        self._call("rm", "--force", "--volumes", *(["--time=0"] if self.name == "podman" else []), container)

    def build(self, containerfile: str) -> None:
        """The engine's own progress goes to stderr."""
        self.cores()
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "Containerfile")).write_bytes(containerfile.encode())
            command = [self.program, "build", f"--tag={self.image_name}", f"--file={file}", folder]
            with subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
            ) as build:
                sys.stderr.writelines(build.stdout or ())
        if build.returncode:
            raise NightlabError(
                f"`{self.name} build` failed; its output says why. `nightlab image --print` gives the file to edit."
            )

    def _call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self.program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise SandboxError(f"{self.name} did not answer in {_SECONDS:g} s. Restart it, and try again.") from None
        except OSError as error:
            raise SandboxError(f"{self.program} does not start ({error.strerror}). Install it again.") from error


def pinned(kind: SandboxKind) -> SandboxKind:
    """The name that a study keeps: settled, and with an image's digest, so that a new image changes nothing."""
    if not in_container(kind := settled(kind)):
        return kind
    engine = Engine(kind)
    return f"{engine.name}:{engine.image().digest}"


def cores_in(kind: SandboxKind) -> int | None:
    """How many cores a container can have. None for a sandbox that is a process of this machine."""
    return Engine(settled(kind)).cores() if in_container(kind) else None


def last_line(text: str) -> str:
    """Of what an engine printed, without Docker's closing hint."""
    lines = [line.strip() for line in text.splitlines() if line.strip() and " --help'" not in line]
    return lines[-1].removesuffix(".") if lines else "it gave no reason"
