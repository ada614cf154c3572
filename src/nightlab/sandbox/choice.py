"""Which sandbox `auto` stands for: the strongest that works here, and never `none`."""

import functools
import shutil

from nightlab.errors import SandboxError
from nightlab.sandbox.engine import pinned
from nightlab.sandbox.kinds import SandboxKind
from nightlab.sandbox.process import NotStarted, kernels_landlock, try_namespaces
from nightlab.sandbox.selfcheck import require_isolation

_HOW_TO_GET_ONE = (
    "nightlab's own sandboxes need Linux 5.14 or later, with user namespaces or Landlock. Elsewhere, use WSL 2, or "
    "install Docker or Podman and run `nightlab image --sandbox docker` or `podman`. For code that you trust, "
    "--sandbox none runs without one and marks the evidence."
)


def newest_landlock() -> SandboxKind:
    """With the newest version that both this kernel and nightlab know."""
    return f"landlock:{kernels_landlock()}"


@functools.cache
def strongest() -> SandboxKind:
    """It is found once in a process. Raises SandboxError, with the reason against each, if there is none."""
    reasons = []
    for name in ("native", "landlock", *filter(shutil.which, ("docker", "podman"))):
        try:
            if name == "native":  # the usual case, which must be quick
                try_namespaces()
                return name
            require_isolation(kind := pinned(name))
            return kind
        except SandboxError as error:
            reasons.append(f"  {name}: {error.cause if isinstance(error, NotStarted) else error}")
    raise SandboxError("\n".join(["No sandbox works here.", *reasons, _HOW_TO_GET_ONE]))
