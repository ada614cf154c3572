"""Applying a unified diff, from `git diff` or `diff -u`, to a program's texts."""

import codecs
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unidiff.patch import PatchedFile

_NO_FILE = "/dev/null"


def patched(patch: str, text_of: Callable[[str], str | None], prefix: str = "") -> dict[str, str | None]:
    """The new text of each file that the patch names; None if it is deleted. Raises ValueError.

    A path may begin with any folders, such as `a/`. That of a new file loses its first, and then `prefix`.
    """
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        files = PatchSet(patch if patch.endswith("\n") else f"{patch}\n")
    except UnidiffParseError as error:
        raise ValueError(f"it is damaged ({str(error).strip():.80}). Make it again with `git diff`") from error
    if not files:
        raise ValueError("it changes no file. Make it with `git diff` or `diff -u`")
    changed: dict[str, str | None] = {}

    def current(name: str) -> str | None:
        return changed[name] if name in changed else text_of(name)

    for file in files:
        source, target = _unquoted(file.source_file), _unquoted(file.target_file)
        if file.is_binary_file or file.is_symlink:
            raise ValueError(f"{target} is a binary file or a link. Name a folder or a git revision instead")
        header = str(file.patch_info or "")
        new_name = _new_name(target, prefix)
        endings = ["/".join(path.split("/")[n:]) for path in (source, target) for n in range(path.count("/") + 1)]
        name = None if source == _NO_FILE else next((name for name in endings if current(name) is not None), None)
        if name is None and not file.is_added_file:
            raise ValueError(f"it changes {source.removeprefix('a/')}, and there is no such file")
        if name is None and current(new_name) is not None:
            raise ValueError(f"it adds {new_name}, which is there already")
        text = _applied(file, current(name) or "" if name else "", name or new_name)
        if name and (target == _NO_FILE or "\nrename from " in header):
            changed[name] = None
        if target != _NO_FILE:
            changed[new_name if not name or "\nrename from " in header or "\ncopy from " in header else name] = text
    return changed


def _unquoted(path: str) -> str:
    """Git quotes a path with unusual characters, and gives their bytes in octal."""
    if not path.startswith('"'):
        return path
    return codecs.decode(path.strip('"').encode(), "unicode_escape").encode("latin-1").decode(errors="replace")


def _new_name(path: str, prefix: str) -> str:
    return (path.partition("/")[2] or path).removeprefix(prefix)


def _applied(file: "PatchedFile", text: str, name: str) -> str:
    """Each hunk goes to the nearest place that has its lines, as with `git apply`. The file keeps its line ends."""
    mark, ending = "\ufeff" if text.startswith("\ufeff") else "", "\r\n" if "\r\n" in text else "\n"
    lines = text.removeprefix(mark).replace("\r\n", "\n").split("\n")
    ends_a_line, shift = lines[-1] == "", 0
    lines = lines[:-1] if ends_a_line else lines
    for hunk in file:
        old, new = (
            [line.value.rstrip("\n").removeprefix("\ufeff") for line in hunk if line.line_type in (" ", sign)]
            for sign in "-+"
        )
        expected = hunk.source_start - bool(old) + shift
        wanted, bare = [line.rstrip() for line in old], [line.rstrip() for line in lines]
        places = [at for at in range(len(lines) - len(old) + 1) if bare[at : at + len(old)] == wanted]
        if not places:
            raise ValueError(f"it does not fit {name}: the lines that it expects near line {expected + 1} differ")
        at = min(places, key=lambda place: abs(place - expected))
        kinds = "".join(line.line_type for line in hunk)
        if "\\" in kinds:  # "No newline at end of file", of the line before it
            ends_a_line = not ("+\\" in kinds or " \\" in kinds)
        lines[at : at + len(old)] = new
        shift += at - expected + len(new) - len(old)
    return mark + ending.join(lines) + (ending if ends_a_line and lines else "")
