"""One version of a problem's editable files."""

import ast
import json
import threading
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from nightlab.files import sha256, write_whole
from nightlab.ledger import Ledger
from nightlab.problem.blocks import trespass
from nightlab.problem.editable import Editable
from nightlab.problem.tree import Texts, Tree, text_of, write_version
from nightlab.versions import EXECUTABLE, PLAIN, FileVersion, patch

ENTRY = "solver.py"
_PARSING = threading.RLock()  # some Pythons keep one depth count for all threads, and raise SystemError if two parse


def parse(source: str) -> ast.Module:
    """Parse without running. Raises SyntaxError for anything that Python would not take."""
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "too deeply nested") from error


def literal(source: str) -> Any:
    """The value of a Python literal. Safe from any thread."""
    with _PARSING:
        return ast.literal_eval(source)


def imported_modules(source: str) -> set[str]:
    """The dotted names that `source` may import, anywhere in it."""
    try:
        nodes = list(ast.walk(parse(source)))
    except SyntaxError:
        return set()
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.update([node.module], (f"{node.module}.{alias.name}" for alias in node.names))
    return names


@dataclass(frozen=True)
class Program:
    """The text of each editable file, by its path.

    In a repository, `files` are only the differences from the `tree`, as that spells them. `texts` and `version`
    look a file up in either kind of program.
    """

    files: Mapping[str, str]
    tree: Tree | None = None

    @classmethod
    def stored(cls, ledger: Ledger, id: str, editable: Editable) -> "Program":
        """A program of a lab."""
        return cls(ledger.program(id), Tree.of(ledger.folder, editable) if editable.tree else None)

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """Every text file that may be edited."""
        return Texts(self.tree, self.files) if self.tree else self.files

    @cached_property
    def own_texts(self) -> Mapping[str, str]:
        """Those of the `texts` that are among its `files`."""
        return {name: self.texts[name] for name in self.files if name in self.texts}

    @cached_property
    def names(self) -> list[str]:
        """Of all its files; in a repository, also of those that may not be edited."""
        unchanged = self.tree.listed.keys() - self.files.keys() if self.tree else ()
        return sorted([*unchanged, *filter(self.version, self.files)])

    def version(self, name: str) -> FileVersion | None:
        """A file's mode and content, if it has that file."""
        if not self.tree:
            return FileVersion(PLAIN, self.files[name].encode()) if name in self.files else None
        return self.tree.spelt(name, self.files[name]) if name in self.files else self.tree.version(name)

    def versions(self, names: Iterable[str]) -> dict[str, FileVersion]:
        """Those of these files that it has."""
        return {name: version for name in names if (version := self.version(name))}

    def patch_from(self, other: "Program") -> bytes:
        """What `git apply` needs to turn the other program into this one."""
        names = {*self.files, *other.files}
        return patch(other.versions(names), self.versions(names))

    def __hash__(self) -> int:
        return hash(self.id)

    @cached_property
    def id(self) -> str:
        return id_of(self.files)[:10]

    @cached_property
    def fingerprint(self) -> str:
        """Equal for programs that differ only in comments, docstrings and layout."""
        meanings = {name: _meaning(name, text) for name, text in self.files.items()}
        for name in self.files if self.tree else ():
            if self.tree and (old := text_of(self.tree.version(name))) and _meaning(name, old) == meanings[name]:
                del meanings[name]
        return id_of(meanings)

    @cached_property
    def libraries(self) -> list[str]:
        """What it imports from outside its own files."""
        own = {Path(name).parts[0].removesuffix(".py") for name in self.files}
        sources = (text for name, text in self.files.items() if name.endswith(".py"))
        names = {module for source in sources for module in imported_modules(source)}
        return sorted(name for name in names if name.partition(".")[0] not in own and "__main__" not in name)

    def syntax_error(self) -> str | None:
        for name, text in self.own_texts.items():
            try:
                if name.endswith(".py"):
                    parse(text)
            except SyntaxError as error:
                return f"{name}, line {error.lineno or 1}: SyntaxError: {error.msg}"
        return None

    def fault(self, parent: "Program") -> str | None:
        """Why it cannot be a version of `parent`, if it cannot."""
        return self._outside_its_tree() or self.syntax_error() or trespass(parent.texts, self.own_texts)

    def _outside_its_tree(self) -> str | None:
        if not self.tree:
            return None
        if refused := [name for name in self.files if not self.tree.editable.allows(name)]:
            return f"{', '.join(refused[:5])}: not editable. Tests, benchmarks and build settings stay as they are"
        names = set(self.names)
        for name in names if self.files else ():
            if above := next((str(above) for above in PurePosixPath(name).parents if str(above) in names), None):
                return f"{name} lies inside {above}, which is not a folder"
        return None

    def changed(self, files: Mapping[str, str | FileVersion | None]) -> "Program":
        """With these files in place of its own. Only a repository takes anything but text; None deletes a file."""
        merged: dict[str, Any] = {**self.files, **files}
        if not (tree := self.tree):
            return Program(merged)
        for name, given in files.items():
            if isinstance(given, str):
                old = self.version(name)
                given = FileVersion(EXECUTABLE if old and old.mode == EXECUTABLE else PLAIN, given.encode())
            merged[name] = tree.difference(name, given)
        return Program({name: spelt for name, spelt in merged.items() if spelt is not None}, tree)

    def write(self, folder: Path) -> None:
        """Its `files`; of a repository, those that it has changed or added."""
        for name, version in self.versions(self.files).items():
            if self.tree:
                write_version(folder / name, version)
            else:
                write_whole(folder / name, version.content)

    def lay_out(self, folder: Path) -> None:
        """A whole working copy, in an empty folder."""
        for name in self.names:
            if version := self.version(name):
                write_version(folder / name, version)


def id_of(files: Mapping[str, str]) -> str:
    """One hash for many files, from their texts or their own hashes."""
    return sha256(json.dumps(sorted(files.items())))


def _meaning(name: str, text: str) -> str:
    if not name.endswith(".py"):
        return text
    try:
        tree = parse(text)
        for node in ast.walk(tree):
            documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
            if isinstance(node, documented) and ast.get_docstring(node) is not None:
                del node.body[0]
        return ast.dump(tree)
    except (SyntaxError, RecursionError, ValueError):
        return text
