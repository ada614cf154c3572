"""How a sandbox is named: `auto`, `native`, `landlock`, `none`, or a container engine, as in `podman:mine`."""

import re
from typing import Annotated

from pydantic import AfterValidator

from nightlab.errors import InputError

_KIND = re.compile(r"auto|native|landlock(:[1-6])?|none|(docker|podman)(:[a-z0-9][A-Za-z0-9._:/@-]{0,400})?")


def _checked(kind: str) -> str:
    if not _KIND.fullmatch(kind):
        raise ValueError(
            f"{kind!r} is not a sandbox. Use auto, native, landlock, docker[:IMAGE], podman[:IMAGE] or none"
        )
    return kind


SandboxKind = Annotated[str, AfterValidator(_checked)]


def settled(kind: SandboxKind) -> SandboxKind:
    """What the name stands for here: `auto` is the strongest that works, and `landlock` gets its version."""
    try:
        _checked(kind)
    except ValueError as error:
        raise InputError(f"--sandbox: {error}.") from None
    if kind not in ("auto", "landlock"):
        return kind
    from nightlab.sandbox import choice  # it opens sandboxes, which ask this module

    return choice.strongest() if kind == "auto" else choice.newest_landlock()


def in_container(kind: SandboxKind) -> bool:
    """A name that is no sandbox's is refused."""
    return settled(kind).startswith(("docker", "podman"))


def landlock_version(kind: SandboxKind) -> int | None:
    """Of a settled kind. None for another sandbox."""
    return int(kind.removeprefix("landlock:")) if kind.startswith("landlock:") else None


def weaker_in(kind: SandboxKind) -> list[str]:
    """What a settled kind cannot promise that the native sandbox does, in sentences."""
    if not (version := landlock_version(kind)):
        return []
    gaps = ["A trial can learn whether a path or a process exists, and a file's size and dates, but not its content."]
    if version < 6:
        gaps.append("Before version 6 (Linux 6.12) the kernel does not confine signals, so nightlab checks each one.")
    if version < 3:
        gaps.append("Before version 3 (Linux 6.2) the same holds for cutting a file short.")
    return gaps


def described(kind: SandboxKind) -> str:
    """A settled kind, with what it cannot promise."""
    return f"{kind}. {' '.join(gaps)}" if (gaps := weaker_in(kind)) else kind
