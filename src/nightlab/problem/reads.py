"""Which files a verifier really reads, as Python's audit events, its imports and the kernel show."""

import ast
import contextlib
import functools
import importlib.util
import math
import os
import re
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from nightlab.files import cache_folder, read_text
from nightlab.problem.program import imported_modules, parse

if TYPE_CHECKING:
    from nightlab.problem.tracing import TracedThread

_OWN = Path(__file__).resolve().parents[1]
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/var/cache", "/usr/local/lib")
_UNDER_USR = ("bin", "sbin", "lib", "lib64", "libexec", "share")
_EVENTS = {"open", "sqlite3.connect", "ctypes.dlopen", "subprocess.Popen", "tempfile.mkstemp", "tempfile.mkdtemp"}
# Modules that open every file through Python, so that an audit event shows it.
_AUDITED = {*sys.stdlib_module_names, "matplotlib", "nightlab", "numpy", "scipy"} - {
    *("asyncio", "concurrent", "multiprocessing", "pty", "subprocess"),
    *("ctypes", "dbm", "shelve", "sqlite3", "tkinter"),
    *("importlib", "runpy"),
}
_UNAUDITED_CALLS = re.compile(
    r"\b(system|popen|fork|(posix_)?spawn\w*|exec\w*|__import__|mmread|mminfo)\(|ctypeslib|f2py"
)
_NEEDS_SETUID = re.compile(r"""["'/ ](sudo|doas|podman|apptainer|singularity)["' ]""")
_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, from which Linux takes a file's times
_WATCHES: list["Watch"] = []
_HANDLING = threading.local()
_install_hook = functools.cache(sys.addaudithook)  # once, since a hook cannot be removed


class Watch:
    """Until it is closed, tells `on_read` of each file that code in `folder` opens and has not itself made.

    With `only_inside`, it leaves out what C code and other programs read outside the folder, such as their own files.
    """

    def __init__(self, folder: Path, on_read: Callable[[Path], None], *, only_inside: bool = False) -> None:
        self._prefix, self._on_read, self._only_inside = f"{folder}{os.sep}", on_read, only_inside
        self._made: set[Path] = set()
        self._told: set[Path] = set()
        self._behind_links: set[Path] = set()  # which were told of under the link's name
        self._held: list[tuple[str, tuple[Any, ...]]] | None = None  # events during a traced call
        _install_hook(_hook)
        _WATCHES.append(self)

    def close(self) -> None:
        """Stop watching."""
        with contextlib.suppress(ValueError):
            _WATCHES.remove(self)

    def _saw(self, event: str, arguments: tuple[Any, ...], began: float = math.inf) -> None:
        if self._held is not None:
            self._held.append((event, arguments))
            return
        names = arguments[1] if event == "subprocess.Popen" and isinstance(arguments[1], list) else arguments[:1]
        paths = [Path(os.path.abspath(os.fsdecode(n))) for n in names if isinstance(n, str | bytes | os.PathLike)]
        if event.startswith("tempfile.") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)):
            self._made.update(paths)
            return
        for path in paths:
            self._read(path, began)

    def _saw_unaudited(self, paths: Iterable[Path], began: float) -> None:
        held, self._held = self._held or [], None
        for event, arguments in held:
            self._saw(event, arguments, began)
        for path in paths:
            if path not in self._behind_links and (not self._only_inside or str(path).startswith(self._prefix)):
                self._read(path, began)

    def _read(self, path: Path, began: float) -> None:
        """A file that is new to the watch, and was written since the verifier's call `began`, is that call's work."""
        with contextlib.suppress(ValueError):  # a compiled module stands for its source
            path = Path(importlib.util.source_from_cache(str(path))) if path.suffix == ".pyc" else path
        if not os.path.isfile(path) or not self._made.isdisjoint([path, *path.parents]):
            return
        if path not in self._told:
            if began <= path.stat().st_ctime_ns <= time.time_ns():
                self._made.add(path)
                return
            self._told.add(path)
            self._behind_links |= {path.resolve()} - {path}
        self._on_read(path)


class WatchedCalls:
    """Calls a verifier's code so that the watches learn of all that it reads.

    Audit events are enough, and cost nothing, unless it uses C libraries or other programs. Then it is traced.
    """

    def __init__(self, verifier: Path, sources: Mapping[Path, str]) -> None:
        self._verifier, self._texts = verifier, [*sources.values()]
        own = {path.relative_to(verifier.parent).parts[0].removesuffix(".py") for path in sources}
        imported = {name.partition(".")[0] for text in self._texts for name in imported_modules(text)}
        self._is_audited = imported <= _AUDITED | own and not any(map(_UNAUDITED_CALLS.search, self._texts))
        self._can_be_traced = not any(map(_NEEDS_SETUID.search, self._texts))

    def __call__(self, function: Callable[..., Any], *arguments: object) -> Any:
        call = functools.partial(function, *arguments)
        if self._is_audited:
            return call()
        if self._can_be_traced:
            from nightlab.problem.tracing import traced_thread

            if thread := traced_thread():
                if thread.is_current:  # one verifier calls another
                    return call()
                try:
                    return self._traced(thread, call)
                except ValueError as error:
                    if "only works in main thread" not in str(error):  # of Python's signal module
                        raise
            self._can_be_traced = False
        for watch in self._watches():
            watch._saw_unaudited(self._named_files, math.inf)
        return call()

    def _traced(self, thread: "TracedThread", call: Callable[[], Any]) -> Any:
        """The watches hear of it afterwards, since what they read themselves would be traced too."""
        with thread.turn:
            watches, began = self._watches(), time.clock_gettime_ns(_FILE_CLOCK)
            for watch in watches:
                watch._held = []
            outcome, paths = thread.run(call)
            for watch in watches:
                watch._saw_unaudited(paths, began)
        return outcome.result()

    def _watches(self) -> list[Watch]:
        return [watch for watch in [*_WATCHES] if str(self._verifier).startswith(watch._prefix)]

    @functools.cached_property
    def _named_files(self) -> list[Path]:
        """Where nothing can be traced, every file that a string in its text names counts as read."""
        nodes = [node for text in self._texts if imported_modules(text) for node in ast.walk(parse(text))]
        names = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
        paths = {os.path.join(self._verifier.parent, os.path.expanduser(name)) for name in names if "\0" not in name}
        return [Path(os.path.normpath(path)) for path in sorted(paths) if os.path.isfile(path)]


def is_installed(path: Path) -> bool:
    """Whether a file belongs to the system, Python, a package or nightlab, and so not to the user."""
    python = sysconfig.get_path("stdlib"), os.path.realpath(sys.executable), Path(sys.prefix, "pyvenv.cfg")
    places: tuple[str | Path, ...] = (*_SYSTEM, *(f"/usr/{name}" for name in _UNDER_USR), *python, _OWN, cache_folder())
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
