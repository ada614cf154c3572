"""A repository's working tree as a study froze it. The lab keeps each content once, however many trees have it."""

import base64
import contextlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from nightlab.errors import InputError
from nightlab.files import MAX_TEXT_BYTES, sha256
from nightlab.problem.editable import Editable
from nightlab.versions import EXECUTABLE, LINK, PLAIN, FileVersion

TREES = "trees"  # in the lab
C_SOURCES, C_HEADERS = (".c", ".cc", ".cpp", ".cxx"), (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl")
SOURCES = (
    *(*C_SOURCES, *C_HEADERS, ".py", ".pyx", ".pxd", ".rs", ".go", ".js", ".mjs", ".cjs", ".ts", ".java", ".kt"),
    *(".rb", ".jl", ".lua", ".zig", ".cu", ".f90", ".sh"),
)
SECRET_NAMES = (
    *(".env*", "*.env", ".netrc", ".npmrc", ".pypirc", "*.pem", "*.key", "*.p12", "id_rsa*", "id_e*"),
    *("*secret*", "*credential*"),
)
SECRET_TEXT = re.compile(
    rb"PRIVATE KEY-----|\bsk-[\w-]{20}|(?i:api_?key|token|password)[\"']?\s*[:=]\s*[\"']?[\w-]{16}"
)
_SETTINGS = ("", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".properties", ".txt", ".tfvars")
_DELETED = "\0"
_WRITTEN = 10**9  # every file's date, so that whatever is written later is newer to `make`


class _Listed(NamedTuple):
    mode: int
    digest: str
    is_text: bool
    is_marked: bool  # it may have constants for the tuner


@dataclass(frozen=True)
class Tree:
    """The frozen files, and which of them may change. Those that only the confirm workload may see are left out."""

    lab: Path
    editable: Editable

    @staticmethod
    def of(lab: Path, editable: Editable) -> "Tree":
        """The same object for all of a study's programs, so that its list is read once."""
        return _opened(lab, editable.model_dump_json())

    @property
    def folder(self) -> Path:
        """Where the files lie, the held-out ones too. Never write there, and never show it to a proposer."""
        return self.lab / TREES / str(self.editable.tree) / "files"

    @cached_property
    def listed(self) -> dict[str, _Listed]:
        """Each file by its path."""
        try:
            rows = json.loads(self.folder.with_name("list.json").read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{self.folder.parent} is missing or damaged. Restore the lab from a backup.") from error
        return {name: _Listed(*row) for name, row in rows.items() if not self.editable.is_held(name)}

    @cached_property
    def editable_texts(self) -> dict[str, _Listed]:
        """Those that an edit can be made to."""
        return {name: row for name, row in self.listed.items() if row.is_text and self.editable.allows(name)}

    def version(self, name: str) -> FileVersion | None:
        """A file's mode and content, if the tree has it."""
        if name not in self.listed:
            return None
        found = read_version(self.folder / name)
        if not found or sha256(found.content) != self.listed[name].digest:
            raise InputError(f"{self.folder / name} is missing or has been changed. Restore the lab from a backup.")
        return FileVersion(self.listed[name].mode, found.content)

    def usual_mode(self, name: str) -> int:
        """That of a file which is given as text."""
        return EXECUTABLE if name in self.listed and self.listed[name].mode == EXECUTABLE else PLAIN

    def difference(self, name: str, version: FileVersion | None) -> str | None:
        """How a program's `files` spell this version; None if it is the tree's own. Text is spelt as itself."""
        row = self.listed.get(name)
        if version is None:
            return _DELETED if row else None
        if row and (row.mode, row.digest) == (version.mode, sha256(version.content)):
            return None
        if version.mode == self.usual_mode(name) and (text := text_of(version)) is not None:
            return text
        return f"\0{version.mode:o} {base64.b64encode(version.content).decode()}"

    def spelt(self, name: str, difference: str) -> FileVersion | None:
        """The version that a `difference` stands for; None for a file that is deleted."""
        if not difference.startswith("\0"):
            return FileVersion(self.usual_mode(name), difference.encode())
        mode, _, content = difference[1:].partition(" ")
        return FileVersion(int(mode, 8), base64.b64decode(content)) if mode else None


@lru_cache(4)
def _opened(lab: Path, editable: str) -> Tree:
    return Tree(lab, Editable.model_validate_json(editable))


class Texts(Mapping[str, str]):
    """The editable text files of a tree with its differences. A file is read when it is asked for."""

    def __init__(self, tree: Tree, differences: Mapping[str, str]) -> None:
        self._tree = tree
        changed = {name: text_of(tree.spelt(name, spelt)) for name, spelt in differences.items()}
        self._changed = {name: text for name, text in changed.items() if text is not None}
        self._names = dict.fromkeys([*(name for name in tree.editable_texts if name not in changed), *self._changed])

    def __getitem__(self, name: str) -> str:
        if name not in self._names:
            raise KeyError(name)
        return self._changed[name] if name in self._changed else text_of(self._tree.version(name)) or ""

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def text_of(version: FileVersion | None) -> str | None:
    """Exactly, with its own line ends. None for a link, and for a file that is large, binary or not UTF-8."""
    if version and version.mode != LINK and len(version.content) <= MAX_TEXT_BYTES and b"\0" not in version.content:
        with contextlib.suppress(UnicodeDecodeError):
            return version.content.decode()
    return None


def read_version(path: Path) -> FileVersion | None:
    """A file or a link as git would see it. None for anything else."""
    if path.is_symlink():
        return FileVersion(LINK, os.fsencode(os.readlink(path)))
    if not path.is_file():
        return None
    return FileVersion(EXECUTABLE if path.stat().st_mode & 0o100 else PLAIN, path.read_bytes())


def write_version(path: Path, version: FileVersion) -> None:
    """In place of whatever file is there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if version.mode == LINK:
        path.symlink_to(os.fsdecode(version.content))
    else:
        path.write_bytes(version.content)
        path.chmod(version.mode & 0o777)


def is_secret(name: str, version: FileVersion) -> bool:
    """By its name, or by what a file of settings holds. Code is never taken for a secret."""
    path = Path(name.lower())
    if path.suffix in SOURCES:
        return False
    if any(fnmatch(path.name, pattern) for pattern in SECRET_NAMES):
        return True
    return path.suffix in _SETTINGS and len(version.content) < 1 << 16 and bool(SECRET_TEXT.search(version.content))


def freeze_tree(root: Path, names: Iterable[str], lab: Path) -> tuple[str, list[str]]:
    """Keep these files of a folder in the lab. Gives the tree's digest, and the secret files that were left out."""
    contents = lab / TREES / "contents"
    contents.mkdir(parents=True, exist_ok=True)
    listed, secrets = {}, []
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=contents.parent) as partial:
        (files := Path(partial, "tree", "files")).mkdir(parents=True)
        for name in sorted(names):
            if not (version := read_version(root / name)):
                continue
            if is_secret(name, version):
                secrets.append(name)
                continue
            text, digest = text_of(version), sha256(version.content)
            listed[name] = _Listed(version.mode, digest, text is not None, "tune" in (text or "").lower())
            write_version(files / name, version)
            if version.mode != LINK:
                os.utime(files / name, (_WRITTEN, _WRITTEN))
                _share(files / name, contents / f"{digest}-{version.mode:o}")
        files.with_name("list.json").write_text(listing := json.dumps(listed))
        if not (folder := contents.with_name(sha256(listing)[:20])).exists():
            shutil.move(files.parent, folder)
    return folder.name, secrets


def _share(file: Path, kept: Path) -> None:
    """On a file system without hard links, each tree has its own copy."""
    with contextlib.suppress(OSError):
        if not kept.exists():
            kept.hardlink_to(file)
        elif kept.read_bytes() == file.read_bytes():
            (link := kept.with_suffix(f".{os.getpid()}")).hardlink_to(kept)
            link.replace(file)
