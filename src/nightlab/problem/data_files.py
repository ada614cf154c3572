"""The files that a problem's trials may read where they are: `data` in problem.toml, or a repository's `--data`."""

import contextlib
import filecmp
import glob
import json
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from nightlab.errors import InputError
from nightlab.files import cache_folder, sha256, write_whole

Listing = dict[str, tuple[int, ...]]  # each file's size, inode and times, by its path
_MOST_ENTRIES = 200  # each is a mount
_SETTLED = 2 * 10**9  # nanoseconds; a file that is younger could be written again without its times moving
_QUICK, _SHARE_OF_TIME = 0.005, 0.02  # a look at the files that takes longer gets only this share of the time


def data_named(folder: Path, entries: Sequence[str]) -> dict[str, Path]:
    """Where `data` in a problem.toml points, by the names that a trial uses. None lies inside another."""
    found: dict[str, Path] = {}
    for entry in map(os.path.expanduser, entries):
        matches = [] if (folder / entry).exists() else sorted(glob.glob(entry, root_dir=folder, recursive=True))
        for path in (Path(os.path.normpath(name)) for name in matches or [entry]):
            name = path.name if path.is_absolute() or ".." in path.parts else path.as_posix()
            if found.setdefault(name, (folder / path).resolve()) != (folder / path).resolve():
                raise InputError(f"{folder / 'problem.toml'}: data: two entries are called {name}. Rename one.")
    found = {name: path for name, path in found.items() if not any(str(up) in found for up in Path(name).parents)}
    if len(found) > _MOST_ENTRIES:
        raise InputError(f"{folder / 'problem.toml'}: data: over {_MOST_ENTRIES} entries. Name their folder instead.")
    return found


class DataFiles:
    """A problem's data as it was when first looked at. Only a file whose size or times have changed is hashed again."""

    def __init__(self, places: Mapping[str, Path]) -> None:
        self.places = places
        self._next_look = 0.0

    @cached_property
    def listings(self) -> dict[str, Listing]:
        """By the entry's name."""
        return {name: _listing(place) for name, place in self.places.items()}

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(stamp[0] for listing in self.listings.values() for stamp in listing.values())

    @cached_property
    def digests(self) -> dict[str, str]:
        """The SHA-256 of each entry that exists; for a folder, of its files' names and hashes."""
        present = {name: place for name, place in self.places.items() if place.exists()}
        return {name: _digest(place, self.listings[name]) for name, place in present.items()}

    def require_unchanged(self) -> None:
        """Raise if a file has been written, added or removed. With many files, not every call looks."""
        if not self.places or (began := time.monotonic()) < self._next_look:
            return
        for name, place in self.places.items():
            if (now := _listing(place)) != self.listings[name]:
                if not place.exists() or _digest(place, now) != vars(self).get("digests", {}).get(name):
                    raise InputError(f"The data {place} changed during the study. Use `nightlab resume` to go on.")
                self.listings[name] = now
        if (seconds := time.monotonic() - began) > _QUICK:
            self._next_look = began + seconds / _SHARE_OF_TIME

    def require_fit(self, source: Path, private: Collection[Path], taken: Collection[str]) -> None:
        """Raise unless a trial can be shown all of it. `private` are files that it must not see, `taken` its own."""
        sizes: dict[int, list[Path]] = {}
        for path in private:
            sizes.setdefault(path.stat().st_size, []).append(path)
        for name, place in self.places.items():
            if not place.exists():
                raise InputError(f"{source}: data: {place} does not exist. Put it there, or correct the path.")
            if clash := next((file for file in taken if Path(file).is_relative_to(name)), None):
                raise InputError(f"{source}: data: {name} holds {clash}, which is editable or included. Move it out.")
            for path in _entries(place):
                if path.is_symlink() and (os.path.isabs(os.readlink(path)) or not path.resolve().is_relative_to(place)):
                    raise InputError(
                        f"{source}: data: a trial cannot follow the link {path}. Put the file there, or name the "
                        "link itself in `data` in place of its folder."
                    )
            for file, (size, *_) in self.listings[name].items():
                same = any(filecmp.cmp(file, other, shallow=False) for other in sizes.get(size, ()))
                if same or os.path.basename(file) == "ledger.sqlite":
                    raise InputError(
                        f"{source}: data: trials would see {file}, which is an instance, the verifier or a lab's "
                        "ledger. Keep the data in a folder of its own."
                    )

    def require_readable_by_all(self) -> None:
        """A container's user is not this machine's."""
        for place in self.places.values() if os.name == "posix" else ():
            for path in _entries(place):
                needed = 0o005 if path.is_dir() else 0o004
                if path.exists() and path.stat().st_mode & needed != needed:
                    raise InputError(f"A container's user cannot read {path}. Run: chmod -R a+rX {place}")


def _entries(place: Path) -> Iterator[Path]:
    yield place
    for folder, folders, names in os.walk(place):
        yield from (Path(folder, name) for name in (*folders, *names))


def _listing(place: Path) -> Listing:
    files = [str(place)] if place.is_file() else []
    for folder, folders, names in os.walk(place):
        folders[:] = [name for name in folders if name != "__pycache__"]
        files += [os.path.join(folder, name) for name in names]
    found: Listing = {}
    for file in filter(os.path.isfile, files):
        status = os.stat(file)
        found[file] = status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return found


def _digest(place: Path, listing: Listing) -> str:
    """The cache has each file's hash with its stamp. One that is damaged or read-only only costs the hashing."""
    memo = cache_folder() / "digests" / f"{sha256(os.fsencode(place))[:32]}.json"
    known: dict[str, list[object]] = {}
    with contextlib.suppress(OSError, ValueError):
        known = dict(json.loads(memo.read_bytes()))
    digests, settled = {}, {}
    for file, stamp in listing.items():
        is_settled = time.time_ns() - stamp[-1] > _SETTLED
        try:
            is_known = file in known and known[file][1:] == [*stamp]
            digests[file] = str(known[file][0]) if is_known else sha256(Path(file))
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}.") from error
        if is_settled:
            settled[file] = [digests[file], *stamp]
    if settled != known:
        with contextlib.suppress(OSError):
            write_whole(memo, json.dumps(settled).encode())
    if place.is_file():
        return digests[str(place)]
    return sha256(json.dumps(sorted((Path(file).relative_to(place).parts, found) for file, found in digests.items())))
