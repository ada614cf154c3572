"""A bundle as one commit, on a branch of a remote. The user's own git carries it, with the user's own login."""

import contextlib
import os
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from nightlab.errors import InputError, NightlabError
from nightlab.git import Repository, users_git
from nightlab.release.bundle import MANIFEST, BundleManifest
from nightlab.release.references import without_login


def address_of(remote: str, branch: str) -> str:
    """`remote` is an address, a folder, or a remote of the current folder's repository. Nothing is contacted."""
    if users_git("check-ref-format", f"refs/heads/{branch}").returncode:
        raise InputError(f"--branch: '{branch}' cannot name a git branch.")
    named = users_git("remote", "get-url", "--push", "--", remote)
    address = remote if named.returncode else named.stdout.strip()
    if address and os.path.isdir(folder := os.path.expanduser(address)):
        return str(Path(folder).resolve())
    if ":" not in address or address.startswith("-"):
        raise InputError(f"--push: '{remote}' is not a URL, a folder, or a remote of this folder's repository.")
    return address


def push(files: Mapping[str, bytes], study: str, address: str, branch: str, message: str) -> str:
    """Push one commit whose tree is these files and no others, never by force. Gives its id."""
    ref = f"refs/heads/{branch}"
    with tempfile.TemporaryDirectory() as folder, Repository.create_bare(Path(folder)) as repository:

        def git(*arguments: str) -> str:
            if (done := users_git(f"--git-dir={folder}", *arguments)).returncode:
                cause = done.stderr.strip().replace(address, without_login(address))
                raise NightlabError(f"The bundle is written, but was not pushed. git says: {cause}")
            return done.stdout

        if ref in git("ls-remote", "--", address, ref).split():
            git("fetch", "--quiet", "--no-tags", "--", address, f"{ref}:{ref}")
        tip = repository.ref(ref)
        author = f"{_identity('name') or 'nightlab'} <{_identity('email')}>"
        commit = repository.commit(files, [tip] if tip else [], message, time.time(), author)
        if tip:
            if not repository.changed_files(tip, commit):
                return tip
            _require_own(repository.files(tip, lambda file: file == MANIFEST).get(MANIFEST, b""), study, branch)
        git("push", "--quiet", "--", address, f"{commit}:{ref}")
        return commit


def _identity(key: str) -> str:
    return os.environ.get(f"GIT_AUTHOR_{key.upper()}") or users_git("config", f"user.{key}").stdout.strip()


def _require_own(manifest: bytes, study: str, branch: str) -> None:
    with contextlib.suppress(ValidationError):
        if BundleManifest.model_validate_json(manifest).study == study:
            return
    raise NightlabError(
        f"The bundle is written, but was not pushed: the branch {branch} holds something other than a bundle of "
        f"{study}, which would be replaced. Name a new one with --branch."
    )
