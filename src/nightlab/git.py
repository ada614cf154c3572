"""Git repositories and checkouts.

Repositories are read and written with dulwich, in this process: that needs no git on the machine, is fast enough for a
commit a candidate, and runs no hook or filter. The git program is run for one thing, by `users_git`: to reach a remote
with the user's own settings and login, since dulwich calls no credential helper.
"""

import contextlib
import io
import os
import re
import shutil
import stat
import subprocess
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Self, TypeVar

from dulwich import errors
from dulwich.diff_tree import tree_changes
from dulwich.ignore import IgnoreFilterManager
from dulwich.index import IndexEntry, blob_from_path_and_stat, cleanup_mode, commit_tree, get_unstaged_changes
from dulwich.object_store import iter_tree_contents
from dulwich.objects import S_ISGITLINK, Blob, Commit, ObjectID
from dulwich.refs import Ref, check_ref_format, write_packed_refs
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion, get_user_identity

from nightlab.errors import NightlabError
from nightlab.files import write_whole
from nightlab.versions import PLAIN, Files, FileVersion

# What is raised for a repository or an object that is missing or damaged; for a pack cut short, an AssertionError.
UNREADABLE = (
    *(KeyError, ValueError, OSError, AssertionError, zlib.error, UnsupportedExtension, UnsupportedVersion),
    *(errors.NotGitRepository, errors.ApplyDeltaError, errors.ChecksumMismatch, errors.FileFormatException),
)
_Value = TypeVar("_Value")


class Repository(contextlib.AbstractContextManager["Repository"]):
    """A git repository. Commits are named by their full ids, and refs by their full names."""

    def __init__(self, path: Path, *, search_parents: bool = False) -> None:
        self._repo = Repo.discover(str(path)) if search_parents else Repo(str(path))
        self._store = self._repo.object_store
        self.folders = [Path(self._repo.controldir()), Path(self._repo.commondir())]

    @classmethod
    def create_bare(cls, path: Path) -> Self:
        """A new repository without a working tree, in an empty folder."""
        Repo.init_bare(path, default_branch=b"main").close()
        return cls(path)

    def close(self) -> None:
        self._repo.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def ref(self, name: str) -> str | None:
        """The commit that a ref points to, if there is such a ref."""
        with contextlib.suppress(KeyError):
            return self._repo.refs[Ref(name.encode())].decode()
        return None

    def set_ref(self, name: str, commit: str) -> None:
        self._repo.refs[Ref(name.encode())] = _id(commit)

    def find(self, prefix: str) -> str | None:
        """The one commit whose id begins so, whether or not a branch leads to it."""
        if not re.fullmatch("[0-9a-f]{6,64}", prefix):
            return None
        commits = {id for id in self._store.iter_prefix(prefix.encode()) if isinstance(self._store[id], Commit)}
        return commits.pop().decode() if len(commits) == 1 else None

    def parents(self, commit: str) -> list[str]:
        return [parent.decode() for parent in self._commit(commit).parents]

    def history_length(self, commit: str) -> int:
        return sum(1 for _ in self._repo.get_walker([_id(commit)]))

    def files(self, commit: str, pick: Callable[[str], bool]) -> Files:
        """A commit's files that `pick` takes: no link, no submodule, and no name that leads out of the tree."""
        files = {}
        for entry in iter_tree_contents(self._store, self._commit(commit).tree):
            name = (entry.path or b"").decode(errors="replace")
            stays_inside = not {"", ".", "..", ".git"} & set(re.split(r"[/\\]", name.lower()))
            if entry.sha and stat.S_ISREG(entry.mode or 0) and stays_inside and pick(name):
                files[name] = self._store[entry.sha].as_raw_string()
        return files

    def changed_files(self, before: str, after: str) -> set[str]:
        changes = tree_changes(self._store, self._commit(before).tree, self._commit(after).tree)
        entries = (entry for change in changes for entry in (change.old, change.new))
        return {entry.path.decode(errors="replace") for entry in entries if entry and entry.path}

    def commit(
        self,
        files: Mapping[str, bytes | FileVersion | None],
        parents: Sequence[str],
        message: str,
        at: float,
        author: str = "nightlab <>",
        *,
        base: str | None = None,
    ) -> str:
        """Store a commit of these files, byte for byte, and of the other files of `base`. No ref is moved."""
        entries = {} if base is None else dict(self._entries(base))
        for name, file in files.items():
            entries.pop(os.fsencode(name), None)
            if file is not None:
                mode, content = FileVersion(PLAIN, file) if isinstance(file, bytes) else file
                self._store.add_object(blob := Blob.from_string(content))
                entries[os.fsencode(name)] = blob.id, mode
        commit = Commit()
        commit.tree = commit_tree(self._store, [(name, *entry) for name, entry in entries.items()])
        commit.parents = [_id(parent) for parent in parents]
        commit.author = commit.committer = author.encode()
        commit.author_time = commit.commit_time = int(at)
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.encode() + b"\n"
        self._store.add_object(commit)
        return commit.id.decode()

    def is_dirty(self) -> bool:
        """Whether the index or the working tree differs from HEAD, ignored files aside."""
        from dulwich import porcelain  # slow to import

        repo, index = self._repo, self._repo.open_index()
        return (
            any(porcelain.get_tree_changes(repo).values())
            or any(get_unstaged_changes(index, repo.path))
            or any(porcelain.get_untracked_paths(repo.path, repo.path, index, exclude_ignored=True))
        )

    def pack(self) -> None:
        """Put all objects, reachable or not, into one file, and all refs into another."""
        self._store.repack()
        # Dulwich's own way removes loose refs before their packed form is in place, so a kill would lose them.
        symbolic, every = self._repo.refs.get_symrefs(), self._repo.refs.as_dict()
        refs = {name: id for name, id in every.items() if name.startswith(b"refs/") and name not in symbolic}
        write_packed_refs(content := io.BytesIO(), refs)
        write_whole(self.folders[0] / "packed-refs", content.getvalue())
        for name in refs:
            (self.folders[0] / os.fsdecode(name)).unlink(missing_ok=True)

    def author(self) -> str:
        """The user, as git's settings and variables have them."""
        return get_user_identity(self._repo.get_config_stack(), "AUTHOR").decode(errors="replace")

    def add_branch(self, name: str, commit: str) -> bool:
        """False if the name is taken, or is none that git allows."""
        ref = Ref(f"refs/heads/{name}".encode())
        ours, others = ref + b"/", (other + b"/" for other in self._repo.refs.allkeys())
        taken = any(ours.startswith(other) or other.startswith(ours) for other in others)
        return (
            not taken
            and not name.startswith("-")
            and check_ref_format(ref)
            and self._repo.refs.add_if_new(ref, _id(commit))
        )

    def _entries(self, commit: str) -> Iterator[tuple[bytes, tuple[ObjectID, int]]]:
        for entry in iter_tree_contents(self._store, self._commit(commit).tree):
            if entry.path and entry.sha and entry.mode:
                yield entry.path, (entry.sha, entry.mode)

    def _commit(self, id: str) -> Commit:
        if not isinstance(commit := self._store[_id(id)], Commit):
            raise KeyError(id)
        return commit


class Checkout:
    """A folder as git sees it, in a repository or in none. It is only read. Paths are relative to the folder."""

    def __init__(self, folder: Path, *, alone: bool = False) -> None:
        """`alone`, any repository around it is disregarded. So is one that ignores the folder."""
        self._folder = self.top = folder
        self.head: str | None = None
        self._ignored = IgnoreFilterManager(str(folder), [], False)
        self._committed: dict[str, tuple[ObjectID, int]] = {}
        self._staged: dict[str, IndexEntry] = {}
        self.in_git = False
        with contextlib.suppress(errors.NotGitRepository):
            if not alone:
                self._read_git()
        self.submodules = [name for name, entry in self._staged.items() if S_ISGITLINK(entry.mode)]

    def _read_git(self) -> None:
        with Repository(self._folder, search_parents=True) as repository:
            top, ignored = Path(repository._repo.path).resolve(), IgnoreFilterManager.from_repo(repository._repo)
            if top != self._folder and ignored.is_ignored(f"{self._folder.relative_to(top).as_posix()}/"):
                return
            self.top, self._ignored, self.head, self.in_git = top, ignored, repository.ref("HEAD"), True
            self._committed = self._own(repository._entries(self.head) if self.head else ())
            index = repository._repo.open_index().items()
            self._staged = self._own((name, entry) for name, entry in index if isinstance(entry, IndexEntry))

    def _own(self, entries: Iterable[tuple[bytes, _Value]]) -> dict[str, _Value]:
        prefix = self.from_top("")
        named = ((os.fsdecode(name), value) for name, value in entries)
        return {name.removeprefix(prefix): value for name, value in named if name.startswith(prefix)}

    def from_top(self, name: str) -> str:
        """A path as the repository has it."""
        return "/".join([*self._folder.relative_to(self.top).parts, name])

    def at(self, revision: str) -> tuple[str, dict[str, FileVersion | None]] | None:
        """The commit that a branch, tag, id or `HEAD~1` names, and its files. Those that only HEAD has are None."""
        from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object

        if not self.in_git:
            return None
        with Repository(self.top) as repository, contextlib.suppress(*UNREADABLE, AmbiguousShortId):
            base, steps = re.split(r"(?=[~^]|$)", revision, maxsplit=1)
            commit = parse_commit(repository._repo, base.encode()).id
            commit = parse_commit(repository._repo, parse_object(repository._repo, commit + steps.encode()).id).id
            files: dict[str, FileVersion | None] = dict.fromkeys(self._committed)
            for name, (id, mode) in self._own(repository._entries(commit.decode())).items():
                if not S_ISGITLINK(mode):
                    files[name] = FileVersion(mode, repository._store[id].as_raw_string())
            return commit.decode(), {name: version for name, version in files.items() if name not in self.submodules}
        return None

    def names(self, left_out: Callable[[Path], bool]) -> list[str]:
        """Its files and links that are tracked or not ignored. `left_out` is asked of each file and folder."""
        tracked = {*self._staged, *(str(above) for name in self._staged for above in PurePosixPath(name).parents)}
        found, pending = [], [self._folder]
        while pending:
            for path in pending.pop().iterdir():
                name, is_folder = path.relative_to(self._folder).as_posix(), path.is_dir() and not path.is_symlink()
                is_ignored = name not in tracked and self._ignored.is_ignored(
                    self.from_top(name) + ("/" if is_folder else "")
                )
                if path.name == ".git" or is_ignored or left_out(path):
                    continue
                if is_folder:
                    pending.append(path)
                else:
                    found.append(name)
        return sorted(found)

    def uncommitted(self, names: Iterable[str]) -> list[str]:
        """Those of these files that differ from HEAD, and HEAD's files that are gone."""
        gone = [name for name in self._committed if not os.path.lexists(self._folder / name)]
        inner = tuple(f"{name}/" for name in self.submodules)
        return [*gone, *(n for n in names if self.in_git and not n.startswith(inner) and not self._is_committed(n))]

    def _is_committed(self, name: str) -> bool:
        path, staged = self._folder / name, self._staged.get(name)
        status = path.lstat()
        if name not in self._committed or cleanup_mode(status.st_mode) != self._committed[name][1]:
            return False
        # Git may store it through a filter, as LFS does. Then only the index can say that it is unchanged.
        if staged and (staged.size, staged.mtime) == (status.st_size, divmod(status.st_mtime_ns, 10**9)):
            return staged.sha == self._committed[name][0]
        return blob_from_path_and_stat(os.fsencode(path), status).id == self._committed[name][0]


def revision_of(root: Path) -> tuple[str | None, bool]:
    """The commit that a checkout is at, or None if none can be read, and whether its files differ from it."""
    with contextlib.suppress(*UNREADABLE), Repository(root) as repository:
        if head := repository.ref("HEAD"):
            return head, repository.is_dirty()
    return None, False


def users_git(*arguments: str) -> subprocess.CompletedProcess[str]:
    """Run the user's own git in the current folder, for what needs their remotes, identity or login."""
    if not shutil.which("git"):
        raise NightlabError("--push needs git. Install it, or copy the bundle yourself.")
    return subprocess.run(["git", *arguments], capture_output=True, text=True, errors="replace", check=False)


def _id(commit: str) -> ObjectID:
    return ObjectID(commit.encode())
