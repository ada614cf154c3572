"""The copy of a problem that a study keeps among the lab's blobs, and runs from."""

import contextlib
import copy
import glob
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from nightlab.errors import InputError
from nightlab.files import cache_folder, read_text, sha256
from nightlab.ledger import Ledger
from nightlab.problem import Instance, Problem, Split, open_problem
from nightlab.problem.instances import files_at, is_tool_folder
from nightlab.problem.reads import Watch, forget_modules, imported_files, is_installed
from nightlab.problem.shared import SHARED
from nightlab.problem.tree import SECRET_NAMES, SECRET_TEXT

_SPARE_BYTES, _SPARE_FILES = 64 << 20, 2000  # for files that the problem is not known to need
_SETTINGS = ("problem.toml", "program.md", "data.toml")
_PEERS_SETTINGS = (
    "*.y*ml",
    "config*/*.y*ml",
    "program.md",
    "requirements.txt",
    "autoresearch.toml",
    "pyproject.toml",
    "nightlab-*.json",
)
_API_KEY = re.compile(r"""(?i)(api_key\w*["']?[ \t]*:[ \t]*)("[^"\n]*"|'[^'\n]*'|\$\{\w+\}|[^\s,}]+)""")
DOWNLOADED = "data:"  # begins the name of an instance in the cache
_INSTRUCTIONS = "program.md"  # no score depends on it, so it may be edited to steer a study
_PREFIX = "nightlab-inputs-"


class Stamp(BaseModel, frozen=True):
    """What a file held. While its size and time stay the same, it is not read again."""

    digest: str
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path, before: "Stamp | None" = None) -> "Stamp":
        """The file as it is now."""
        status = path.stat()
        modified = max(status.st_mtime_ns, status.st_ctime_ns)
        if before and (before.size, before.modified) == (status.st_size, modified):
            return before
        return cls(digest=sha256(path), size=status.st_size, modified=modified)


class KeptFiles(BaseModel):
    """The list of a kept problem's files. Names are relative to its folder, and may begin with `../`."""

    origin: str  # the folder, or a built-in problem's name
    lab: str  # where the lab was then
    place: str  # the folder's first path, which its copy goes on having under a temporary one
    files: dict[str, str]  # name -> blob
    named: list[str]  # those that the problem names: its settings, verifier, programs and instances
    data: list[str]  # further ones that its verifier has read
    executable: list[str]
    linked: list[str]  # in the folder, but secret, hidden or too large: read from where they are
    instances: dict[Split, dict[str, str]]  # the file of each instance
    hunt: bool = False  # its instances were named for the study, and are not the folder's
    watched: dict[str, Stamp] = {}  # by absolute path: files that were read from outside the copy

    @property
    def needed(self) -> list[str]:
        """The files that a study is known to depend on."""
        return [*self.named, *self.data]

    def changed_in(self, folder: Path, names: list[str]) -> list[str]:
        """Those of these files that a folder does not have as they were kept."""
        digests = {name: sha256(_content(folder / name)) for name in names if (folder / name).is_file()}
        return [name for name in names if digests.get(name) != self.files[name]]

    def store(self, ledger: Ledger) -> str:
        """Put the list among the blobs. `gc` keeps whatever a blob in use names."""
        return ledger.put_text(self.model_dump_json())

    def moved(self, path: str, lab: Path) -> Path:
        """Where a path of that time is, if it has moved with the lab."""
        with contextlib.suppress(ValueError):  # another drive
            return Path(os.path.normpath(lab / os.path.relpath(path, self.lab)))
        return Path(path)

    def source(self, lab: Path) -> str:
        """The user's problem today. That of a copied project is the copy."""
        if not os.path.isabs(self.origin):
            return self.origin
        folder = self.moved(self.origin, lab)
        return str(folder) if any(os.path.isfile(folder / name) for name in self.needed) else self.origin


def keep(problem: Problem, ledger: Ledger) -> KeptFiles:
    """Store what the problem needs, and then its folder's other files, since a verifier may read one only later."""
    folder = problem.folder
    instances = {
        split: {instance.name: _name_of(instance.path, folder) for instance in some}
        for split, some in problem.splits.items()
    }
    named = {name for names in instances.values() for name in names.values() if not name.startswith(DOWNLOADED)}
    settings = _SETTINGS if (folder / "problem.toml").exists() else _PEERS_SETTINGS
    named |= {name for pattern in settings for name in files_at(folder, pattern)}
    named |= {*problem.fixed_files, *problem.start.files}
    named |= {_name_of(path, folder) for path in problem.verifier.sources if path.is_relative_to(folder)}
    for baseline, place in problem.config.baselines.items():
        named |= {Path(place, name).as_posix() for name in problem.baseline(baseline).files}
    named = {name for name in named if (folder / name).is_file()}
    data = [*problem.data.places.values()]
    opened = [path for path in _read_by_verifier(problem) if not any(map(path.resolve().is_relative_to, data))]
    read = {_name_of(path, folder) for path in opened if not _is_secret(path)}
    needed = named | {name for name in read if not name.startswith(DOWNLOADED)}

    others, linked = _walk(folder, {*data, ledger.folder})
    spare: list[str] = []
    room = _SPARE_BYTES
    for name in sorted(others - needed, key=lambda name: ((folder / name).stat().st_size, name)):
        size = (folder / name).stat().st_size
        if size > room or len(spare) >= _SPARE_FILES or _is_secret(folder / name):
            linked.add(name)
        else:
            spare.append(name)
            room -= size
    names = sorted([*needed, *spare])
    folders = {above for name in names for above in Path(name).parents}
    return KeptFiles(
        origin=problem.source,
        lab=str(ledger.folder),
        place=str(folder),
        files={name: ledger.put_bytes(_content(folder / name)) for name in names},
        named=sorted(named),
        data=sorted(needed - named),
        executable=[name for name in names if os.access(folder / name, os.X_OK)],
        linked=sorted({_widest(name, folders) for name in linked - needed}),
        instances=instances,
    )


def open_copy(kept: KeptFiles, ledger: Ledger, opener: Callable[[Path], Problem]) -> Problem:
    """The problem in a private temporary folder, which lasts as long as it does and is the first of its `origins`.

    The copy has the whole path of the user's folder under that one, so that `../` leads where it did.
    """
    source = kept.source(ledger.folder)
    with contextlib.ExitStack() as resources:
        root = _private_folder(resources)
        folder = root.joinpath("files", *Path(kept.place).parts[1:])
        for name, digest in kept.files.items():
            path = Path(os.path.normpath(folder / name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(ledger.content(digest))
            if name in kept.executable:
                path.chmod(0o700)
        if os.path.isabs(source):
            _link_the_rest(kept, folder, Path(source))
            if _INSTRUCTIONS in kept.files and os.path.isfile(Path(source, _INSTRUCTIONS)):
                shutil.copyfile(Path(source, _INSTRUCTIONS), folder / _INSTRUCTIONS)
        elif kept.linked:  # a built-in problem's data
            _link_the_rest(kept, folder, open_problem(source).folder)
        forget_modules(os.path.normpath(Path(place, name)) for place in (kept.place, source) for name in kept.data)
        problem = opener(folder)
        weakref.finalize(problem, resources.pop_all().close)
    problem.source = source
    problem.splits = {
        split: [Instance(name, _path_of(file, folder, source)) for name, file in files.items()]
        for split, files in kept.instances.items()
    }
    outside = [file for files in kept.instances.values() for file in files.values() if file.startswith("../")]
    problem.origins = [root, Path(source), *(Path(source, file) for file in outside)]
    return problem


def edited_files(kept: KeptFiles, source: str, problem: Problem) -> list[str]:
    """The needed files that the user's folder no longer has as they were kept, and the instances that it has gained."""
    try:
        folder = open_problem(source).folder  # with the files that it shares with other folders
    except InputError:
        folder = Path(source)
    patterns = problem.config.instances
    present = {name for p in (*patterns.dev, *patterns.confirm, *patterns.sealed) for name in files_at(folder, p)}
    added = {_name_of(folder / name, folder) for name in present} - set(kept.needed)
    own = {*added, *kept.instances["dev"].values()} if kept.hunt else set()
    return sorted({*added, *kept.changed_in(folder, kept.needed)} - {_INSTRUCTIONS, *own})


def can_keep(path: Path) -> bool:
    """Whether a file that turns out to be read may join the copy."""
    return path.stat().st_size <= _SPARE_BYTES and not _is_secret(path)


def _content(path: Path) -> bytes:
    """A peer's config may hold the key of its model, which a study has no use for."""
    if path.suffix in (".yaml", ".yml") and not any((above / "problem.toml").exists() for above in path.parents):
        with contextlib.suppress(InputError):  # it is no text, and so no config
            if _API_KEY.search(text := read_text(path)):
                return _API_KEY.sub(r"\1null", text).encode()
    return path.read_bytes()


def _is_secret(path: Path) -> bool:
    if any(fnmatch(path.name.lower(), pattern) for pattern in SECRET_NAMES) or not os.access(path, os.R_OK):
        return True
    return path.stat().st_size < 1 << 20 and bool(SECRET_TEXT.search(_content(path)))


def _read_by_verifier(problem: Problem) -> set[Path]:
    """What it reads when it is imported and loads an instance, and the files beside it that its text names."""
    found: set[Path] = set()
    fresh = copy.copy(problem)
    vars(fresh).pop("verifier", None)
    with contextlib.closing(Watch(problem.folder, found.add, only_inside=True)):
        instance = problem.splits["dev"][0].path
        fresh.verifier.load(instance)
        fresh.verifier.reference(instance)
    sources = {path: text for path, text in fresh.verifier.sources.items() if path.is_relative_to(problem.folder)}
    found.update(imported_files(sources.values()).values())
    for path in (path for place in {source.parent for source in sources} for path in place.glob("[!.]*")):
        if path.is_file() and any(quote + path.name + quote in text for text in sources.values() for quote in "'\""):
            found.add(path)
    return {path for path in found if path.is_relative_to(problem.folder) or not is_installed(path)}


def _walk(root: Path, left_out: set[Path]) -> tuple[set[str], set[str]]:
    """A folder's files; and its entries that are not looked into, such as .git. Labs and environments are neither."""
    files, passed = set(), set()
    pending = [*root.glob("*")]
    while pending:
        if is_tool_folder(path := pending.pop()):
            continue
        is_hidden = path.name.startswith(".") or path.name == "node_modules" or path.resolve() in left_out
        if is_hidden or (path.is_symlink() and not path.is_file()):
            passed.add(_name_of(path, root))
        elif path.is_file():
            files.add(_name_of(path, root))
        else:
            pending += path.glob("*")
    return files, passed


def _widest(name: str, kept_folders: set[Path]) -> str:
    """The highest folder above a file in which nothing is kept, so that a large data set needs few links."""
    above = reversed(Path(name).parents)
    return next((path.as_posix() for path in above if path not in kept_folders), name)


def _name_of(path: Path, folder: Path) -> str:
    downloads = cache_folder() / "data"
    if path.is_relative_to(downloads):
        return DOWNLOADED + path.relative_to(downloads).as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def _path_of(name: str, folder: Path, source: str) -> Path:
    if not name.startswith(DOWNLOADED):
        return Path(os.path.normpath(folder / name))
    path = cache_folder() / "data" / name.removeprefix(DOWNLOADED)
    if not path.is_file():
        raise InputError(f"The instances have not been fetched. Run: nightlab data {source}")
    return path


def _link_the_rest(kept: KeptFiles, folder: Path, original: Path) -> None:
    """Whatever was not kept, in the folder or around it, is reached through a link to the user's own."""
    for name in kept.linked:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        is_shared = not (original / name).exists() and (original / SHARED).exists()
        _link(folder / name, Path(kept.place if is_shared else original, name))
    depth = len(Path(kept.place).parents)
    for ours, theirs in zip(folder.parents[:depth], original.parents, strict=False):
        for name in glob.glob("*", root_dir=theirs, include_hidden=True):
            if ours / name not in (folder, *folder.parents):
                _link(ours / name, theirs / name)


def _link(link: Path, target: Path) -> None:
    """Where a kept file has made a folder of that name already, the folder's other entries are linked."""
    if link.is_dir() and not link.is_symlink():
        for name in glob.glob("*", root_dir=target, include_hidden=True):
            _link(link / name, target / name)
    else:
        with contextlib.suppress(OSError):  # it was kept, or the system has no links
            link.symlink_to(target)


def _private_folder(resources: contextlib.ExitStack) -> Path:
    """A new one, which goes with the `resources`. Those that killed processes left are removed first."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/files"):
        with contextlib.suppress(OSError), FileLock(lock.with_name("lock"), timeout=0):  # in use, or another user's
            shutil.rmtree(lock.parent)
    root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    resources.callback(shutil.rmtree, root, ignore_errors=True)
    resources.enter_context(FileLock(root / "lock", thread_local=False))
    return root
