"""Which files a verifier really reads, as Python's audit events and its imports show."""

import contextlib
import functools
import importlib.util
import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import Any

from nightlab.files import cache_folder, read_text
from nightlab.problem.program import imported_modules

_OWN = Path(__file__).resolve().parents[1]
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/bin", "/usr/bin", "/lib", "/usr/lib", "/usr/share")
_EVENTS = {"open", "sqlite3.connect", "ctypes.dlopen", "subprocess.Popen", "tempfile.mkstemp", "tempfile.mkdtemp"}
_WATCHES: list["Watch"] = []
_HANDLING = threading.local()
_install_hook = functools.cache(sys.addaudithook)  # once, since a hook cannot be removed


class Watch:
    """Until it is closed, tells `on_read` of each file that code in `folder` opens and has not itself made."""

    def __init__(self, folder: Path, on_read: Callable[[Path], None]) -> None:
        self._prefix, self._on_read = f"{folder}{os.sep}", on_read
        self._made: set[Path] = set()
        _install_hook(_hook)
        _WATCHES.append(self)

    def close(self) -> None:
        """Stop watching."""
        with contextlib.suppress(ValueError):
            _WATCHES.remove(self)

    def _saw(self, event: str, arguments: tuple[Any, ...]) -> None:
        names = arguments[1] if event == "subprocess.Popen" and isinstance(arguments[1], list) else arguments[:1]
        paths = [Path(os.path.abspath(os.fsdecode(n))) for n in names if isinstance(n, str | bytes | os.PathLike)]
        if event.startswith("tempfile.") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)):
            self._made.update(paths)
            return
        for path in paths:
            with contextlib.suppress(ValueError):  # a compiled module stands for its source
                path = Path(importlib.util.source_from_cache(str(path))) if path.suffix == ".pyc" else path
            if os.path.isfile(path) and self._made.isdisjoint([path, *path.parents]):
                self._on_read(path)


def is_installed(path: Path) -> bool:
    """Whether a file belongs to the system, Python, a package or nightlab, and so not to the user."""
    places: tuple[str | Path, ...] = (*_SYSTEM, sysconfig.get_path("stdlib"), _OWN, cache_folder())
    in_package = "site-packages" in path.parts or "dist-packages" in path.parts
    return in_package or any(path.is_relative_to(place) for place in places)


def imported_files(sources: Iterable[str]) -> dict[str, Path]:
    """The loaded modules that these texts import, directly or not: the user's, and those of nightlab's library."""
    found: dict[str, Path] = {}
    pending = list(sources)
    while pending:
        for name in imported_modules(pending.pop()) - found.keys():
            path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            if path.suffix == ".py" and path.is_file() and (is_shared_code(name) or not is_installed(path)):
                found[name] = path
                pending.append(read_text(path))
    return found


def forget_modules(files: Iterable[str]) -> None:
    """Have the modules from these files, or from a study's copies of them, imported anew."""
    endings = tuple(file for file in files if file.endswith(".py"))
    for name, module in list(sys.modules.items()) if endings else ():
        if str(getattr(module, "__dict__", {}).get("__file__")).endswith(endings):
            del sys.modules[name]


def is_shared_code(module: str) -> bool:
    """Whether a module is one that nightlab's built-in verifiers share."""
    return module.startswith("nightlab.library.")


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _WATCHES or getattr(_HANDLING, "now", False):
        return
    _HANDLING.now = True
    try:
        for watch in _watches_of_caller():
            watch._saw(event, arguments)
    finally:
        _HANDLING.now = False


def _watches_of_caller() -> list[Watch]:
    watches = list(_WATCHES)
    frame: FrameType | None = sys._getframe()
    while frame:
        if found := [watch for watch in watches if frame.f_code.co_filename.startswith(watch._prefix)]:
            return found
        frame = frame.f_back
    return []
