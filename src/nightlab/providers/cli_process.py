"""Run a vendor's CLI once, in an empty folder and with an allow-listed environment."""

import asyncio
import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from nightlab.providers import cli_guard, cli_tools
from nightlab.providers.provider import MAX_ANSWER_BYTES, ModelError, Provider, ToolSpec

_SECONDS_TO_END = 5.0
_INSTALL = "install it with `npm install -g {}`"
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "XDG_CONFIG_HOME"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", *_PROXIES, *map(str.lower, _PROXIES)),
)


@dataclass(frozen=True)
class CliOutput:
    """How a run of a CLI ended, and what it printed."""

    status: int
    stdout: str
    stderr: str

    @property
    def last_words(self) -> str:
        return f"exit status {self.status}: {(self.stderr.strip() or self.stdout.strip())[-200:] or 'no output'}"


class CliProvider(Provider):
    """A provider that runs its vendor's command-line program."""

    takes_tools = True
    name: ClassVar[str]
    package: ClassVar[str]  # on npm
    inherited: ClassVar[Sequence[str]]  # environment variables, beyond those that every CLI gets

    def lacking(self) -> str | None:
        if sys.platform == "win32":
            return f"`{self.name}` cannot be supervised on Windows; use WSL 2, or another provider"
        return None if shutil.which(self.name) else f"`{self.name}` is not on PATH; {_INSTALL.format(self.package)}"

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """A private folder for the files of one run, which removes it."""
        # Not under TMPDIR, whose path may name the user: a CLI may tell the model where it runs.
        parent = "/tmp" if os.access("/tmp", os.W_OK) else None
        try:
            with tempfile.TemporaryDirectory(prefix="call-", dir=parent, ignore_cleanup_errors=True) as name:
                yield Path(name)
        except OSError as error:  # a full disk, or no more processes
            raise ModelError("overload", f"could not run `{self.name}`: {error}", cost=0.0) from error

    def tool_server(self, folder: Path, tools: Sequence[ToolSpec]) -> tuple[str, list[str]]:
        """The program and arguments of the MCP server that offers these tools to one run."""
        listed = [{"name": t.name, "description": t.description, "inputSchema": t.parameters} for t in tools]
        (folder / "tools.json").write_text(json.dumps(listed))
        return sys.executable, ["-I", "-S", cli_tools.__file__, str(folder / "tools.json")]

    async def run(
        self, folder: Path, arguments: Sequence[str], settings: Mapping[str, str], stdin: str = ""
    ) -> CliOutput:
        """`settings` are added to the environment. Cancelling ends the CLI and all that it started."""
        if lacking := self.lacking():
            raise ModelError("missing", lacking)
        program = shutil.which(self.name) or self.name
        if "\0" in "".join(arguments):
            raise ModelError("refused", f"`{self.name}` cannot be given a NUL character")
        kept = {name: os.environ[name] for name in (*_INHERITED, *self.inherited) if name in os.environ}
        command = [os.path.abspath(program), *arguments]
        output = await _run_guarded(command, folder, {**kept, **settings}, stdin)
        if output.status == cli_guard.CANNOT_START and not output.stdout:
            advice = _INSTALL.format(self.package)
            raise ModelError("missing", f"{program} does not start ({output.last_words}); {advice}")
        return output


async def _run_guarded(command: list[str], folder: Path, environment: dict[str, str], stdin: str) -> CliOutput:
    (folder / "work").mkdir()
    (folder / "stdin").write_bytes(stdin.encode(errors="replace"))
    theirs, ours = os.pipe()
    with open(theirs, "rb"), open(ours, "wb") as lifeline, (folder / "stdin").open("rb") as source:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", cli_guard.__file__, str(theirs), str(folder), *command),
            stdin=source,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            cwd=folder / "work",
            env=environment,
            pass_fds=[theirs],
            start_new_session=True,  # a signal to nightlab's group must not take the guard first
        )
        assert process.stdout and process.stderr
        ended = asyncio.gather(
            process.wait(), _read(process.stdout, lifeline.close), _read(process.stderr, lifeline.close)
        )
        try:
            status, stdout, stderr = await asyncio.shield(ended)
        finally:
            lifeline.close()
            await asyncio.wait([ended], timeout=_SECONDS_TO_END)
    if max(len(stdout), len(stderr)) > MAX_ANSWER_BYTES:
        raise ModelError("garbage", f"{command[0]} printed more than {MAX_ANSWER_BYTES >> 20} MiB")
    return CliOutput(status, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


async def _read(stream: asyncio.StreamReader, stop: Callable[[], None]) -> bytearray:
    data = bytearray()
    while chunk := await stream.read(1 << 16):
        if len(data) > MAX_ANSWER_BYTES:
            stop()
        else:
            data += chunk
    return data
