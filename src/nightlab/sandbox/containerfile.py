"""The recipe of an image that can hold trials."""

import re
import shlex
import sys
from collections.abc import Sequence

from nightlab.errors import InputError

DEFAULT_BASE = f"docker.io/library/python:{sys.version_info.major}.{sys.version_info.minor}-slim"


def containerfile(base: str, system_packages: Sequence[str], requirements: Sequence[str]) -> str:
    """`base` has python3 and pip, and apt if there are system packages."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]*", base):
        raise InputError(f"--base: {base!r} is not an image name. Try {DEFAULT_BASE}.")
    if odd := [text for text in requirements if not text.isprintable() or text.startswith("-")]:
        raise InputError(f"problem.toml: requirements: {odd[0]!r} is not a requirement such as 'numba>=0.60'.")
    lines = [f"FROM {base}"]
    if system_packages:
        install = f"apt-get install --yes --no-install-recommends {shlex.join(system_packages)}"
        lines.append(f"RUN apt-get update && {install} && rm -r /var/lib/apt/lists")
    lines.append(f"RUN python3 -m pip install --no-cache-dir {shlex.join(requirements)}")
    return "\n".join(lines) + "\n"
