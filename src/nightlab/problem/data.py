"""Instances that are too large to ship, or may not be: listed in data.toml, kept in the user's cache."""

import gzip
import hashlib
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, Field

from nightlab.errors import InputError, NightlabError
from nightlab.files import cache_folder, read_toml, replacing
from nightlab.problem.config import OwnPath

PREFIX = "data:"  # of a pattern in problem.toml
MAX_BYTES = 4 << 30

Report = Callable[[str, int, int | None], None]  # a file, the bytes that have come, and how many will


class _File(BaseModel, extra="forbid", strict=True, frozen=True):
    path: OwnPath
    url: str = Field(pattern="^https?://")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")  # of the content: a .gz file is unpacked first


class _Manifest(BaseModel, extra="forbid"):
    files: list[_File]


class Data:
    """A problem's downloaded files."""

    def __init__(self, problem_folder: Path) -> None:
        self.files = read_toml(problem_folder / "data.toml", _Manifest).files

    def location(self, file: _File) -> Path:
        """By content, so that a copy of a problem finds the same files."""
        return cache_folder() / "data" / file.sha256[:16] / Path(file.path).name

    def fetch(self, source: Path | None, report: Report) -> int:
        """Get what is missing or damaged, from the web or from anywhere under `source`. Says how many files."""
        if source and not source.is_dir():
            raise InputError(f"--from: {source} is not a folder.")
        missing = [file for file in self.files if _checksum(self.location(file)) != file.sha256]
        for file in missing:
            with replacing(self.location(file)) as partial:
                origin = _copy(file, source, partial) if source else _download(file, partial, report)
                if _checksum(partial) != file.sha256:
                    error = InputError if source else NightlabError
                    raise error(f"{origin} does not have the checksum that data.toml gives for {file.path}.")
        return len(missing)


def _checksum(path: Path) -> str | None:
    digest, size = hashlib.sha256(), 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while size <= MAX_BYTES and (chunk := file.read(1 << 20)):
                digest.update(chunk)
                size += len(chunk)
    except (OSError, EOFError, zlib.error):
        return None
    return digest.hexdigest()


def _copy(file: _File, source: Path, target: Path) -> str:
    name = Path(file.path).name
    found = [path for path in source.rglob("*") if path.name in (name, name.removesuffix(".gz")) and path.is_file()]
    if not found:
        raise InputError(f"{source} has no {name}. Get it from {file.url}, or leave --from out.")
    best = next((path for path in found if _checksum(path) == file.sha256), found[0])
    with best.open("rb") as old, gzip.open(target, "wb") if best.name != name else target.open("wb") as new:
        shutil.copyfileobj(old, new)
    return str(best)


def _download(file: _File, target: Path, report: Report) -> str:
    import httpx2

    try:
        plain = {"Accept-Encoding": "identity"}
        with httpx2.stream("GET", file.url, headers=plain, follow_redirects=True, timeout=60) as response:
            length = response.raise_for_status().headers.get("content-length", "")
            with target.open("wb") as new:
                for chunk in response.iter_raw():
                    if new.tell() + new.write(chunk) > MAX_BYTES:
                        raise NightlabError(f"{file.url} is over the limit of {MAX_BYTES >> 30} GB.")
                    report(file.path, new.tell(), int(length) if length.isdecimal() else None)
    except httpx2.HTTPError as error:
        cause = str(error).partition("\n")[0]
        raise NightlabError(f"{file.url} could not be fetched: {cause}. With a copy, use --from FOLDER.") from error
    return file.url
