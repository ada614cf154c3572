"""From a folder with a whole repository in it to a program."""

from pathlib import Path

from nightlab.errors import InputError
from nightlab.problem.instances import is_tool_folder
from nightlab.problem.program import Program
from nightlab.problem.tree import SOURCES, is_secret, read_version, text_of


def read_working_copy(parent: Program, folder: Path) -> Program:
    """With the folder's changes, deletions and new files. What running or building there left behind is no change."""
    from nightlab.git import Checkout  # slow to import

    assert parent.tree
    allows = parent.tree.editable.allows
    versions = {name: read_version(folder / name) for name in parent.names}
    # One that lies behind a link is gone too.
    versions |= {
        name: None for name in versions if (folder / name).parent.resolve() != (folder.resolve() / name).parent
    }
    if gone := [name for name, version in versions.items() if not version and not allows(name)]:
        raise InputError(f"{folder} lacks {gone[0]}. Hand in the whole folder that `nightlab ask` laid out.")
    for name in Checkout(folder, alone=True).names(lambda path: is_tool_folder(path) or _is_a_build(path)):
        if name not in versions and (version := read_version(folder / name)) and not is_secret(name, version):
            is_built = version.content.startswith((b"\x7fELF", b"!<arch>"))
            is_code = name.endswith(SOURCES) and text_of(version) and not parent.tree.editable.is_held(name)
            if (allows(name) and not is_built) or (is_code and not name.startswith(".")):  # refused later, by name
                versions[name] = version
    return parent.changed(versions)


def _is_a_build(folder: Path) -> bool:
    return any((folder / mark).exists() for mark in ("CACHEDIR.TAG", "CMakeCache.txt"))
