"""From the folders, files, patches and revisions that a hypothesis names to the two programs that are compared."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from nightlab.errors import InputError
from nightlab.files import decode_text, read_text, sha256
from nightlab.git import Checkout
from nightlab.kinds.comparison.document import ArmKind, NamedArm
from nightlab.kinds.comparison.patches import patched
from nightlab.problem import Problem, Program
from nightlab.problem.instances import is_tool_folder
from nightlab.problem.tree import is_secret, read_version, text_of
from nightlab.versions import FileVersion

_PATCH = re.compile(r"^(diff --git |--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
# Both programs meet the same tests, and no trial reads these, so a difference in them is no part of a treatment.
_BESIDE_THE_POINT = re.compile(
    r"(^|/)(\.|(tests?|testing|docs?)/|test[_.-]|conftest\.)|[_.-](tests?|spec)\.\w+$|\.(md|rst|patch|diff)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ArmSource:
    """What was found under the name of a control or a treatment."""

    kind: ArmKind
    label: str
    files: Mapping[str, FileVersion | None] = field(default_factory=dict)  # None is a file that it deletes
    patch: str = ""

    @property
    def digest(self) -> str:
        """Changes when the content does."""
        parts = (f"{name} {version and sha256(version.content)}" for name, version in sorted(self.files.items()))
        return sha256("\n".join([self.patch, *parts]))


@dataclass(frozen=True)
class ArmProgram:
    """A control or a treatment as it will run."""

    program: Program
    beyond: Mapping[str, bytes | None] = field(default_factory=dict)  # its versions of files that are not editable


def find_arm(named: NamedArm, beside: Path, root: Path | None) -> ArmSource | None:
    """A path is taken from `beside`, and a revision from the problem's folder `root`. None is that folder itself."""
    path, kind = (beside / os.path.expanduser(named.name)).resolve(), named.kind
    on_disk = kind != "revision" and os.path.exists(path)
    revision = Checkout(root).at(named.name) if root and kind in (None, "revision") else None
    if on_disk and revision:
        how = f"{{{'folder' if path.is_dir() else 'file'}: {named.name}}} or {{revision: {named.name}}}"
        raise InputError(f"'{named.name}' is both a path and a git revision. Say which, as {how}")
    if revision:
        commit, files = revision
        label = commit[:10] if commit.startswith(named.name) else f"{named.name} ({commit[:10]})"
        return ArmSource("revision", f"the revision {label}", files)
    if not on_disk:
        places = [f"no folder, file or patch in {beside}"] if kind != "revision" else []
        places += [f"no git revision of {root or 'a built-in problem'}"] if kind in (None, "revision") else []
        advice = ". To have a model write the treatment, leave the key out" if " " in named.name else ""
        raise InputError(f"'{named.name}' is {', and '.join(places)}{advice}")
    if path == root:
        return None
    if path.is_dir():
        names = Checkout(path, alone=True).names(is_tool_folder)
        return ArmSource("folder", f"the folder {named.name}", {name: read_version(path / name) for name in names})
    text = read_text(path)
    if kind == "patch" or (not kind and (path.suffix.lower() in (".patch", ".diff") or _PATCH.search(text))):
        return ArmSource("patch", f"the patch {named.name}", patch=text)
    return ArmSource("file", f"the file {named.name}", {str(path): read_version(path)})


def arm_program(source: ArmSource | None, problem: Problem, root: Path, base: ArmProgram | None = None) -> ArmProgram:
    """A patch or a file changes `base`. A folder's or a revision's files take the place of the problem's own."""
    if not base or not source or source.kind in ("folder", "revision"):
        base = ArmProgram(problem.start)
    if not source:
        return base
    program, given = base.program, _files_of(source, base.program, root)
    changes, beyond = dict[str, str | FileVersion | None](), dict(base.beyond)
    for name, version in given.items():
        content = version.encode() if isinstance(version, str) else version and version.content
        if program.tree and isinstance(version, FileVersion) and is_secret(name, version):
            continue
        if program.tree.editable.allows(name) if program.tree else problem.editable.admits(name, program.files):
            changes[name] = version if program.tree or content is None else decode_text(content, name)
        elif _plain(content) != _plain((own := read_version(root / name)) and own.content):
            beyond[name] = _plain(content)
    program = program.changed(changes)
    if not program.tree:
        program = Program({name: text for name, text in program.files.items() if text is not None})
    if fault := program.syntax_error():
        raise InputError(f"{source.label}: {fault}")
    return ArmProgram(program, beyond)


def _files_of(source: ArmSource, base: Program, root: Path) -> Mapping[str, str | FileVersion | None]:
    if source.kind == "patch":

        def text(name: str) -> str | None:
            if name.startswith("/") or ".." in name.split("/"):
                return None
            return text_of(base.version(name) or read_version(root / name))

        try:
            return patched(source.patch, text, Checkout(root).from_top(""))
        except ValueError as error:
            raise InputError(f"{source.label} cannot be applied: {error}") from error
    if source.kind != "file":
        return source.files
    ((path, version),) = source.files.items()
    own = PurePosixPath(path)
    names = (
        [name for name in base.texts if path.endswith(f"/{name}")]
        or [name for name in base.texts if PurePosixPath(name).name == own.name]
        or [name for name in base.texts if name.endswith(own.suffix)]
    )
    if len(names) != 1:
        raise InputError(f"it is not clear which file {source.label} replaces. Put it in a folder, under that name")
    return {names[0]: version}


def _plain(content: bytes | None) -> bytes | None:
    return content and content.replace(b"\r\n", b"\n")


def left_out(control: ArmProgram, treatment: ArmProgram, problem: Problem, root: Path) -> list[str]:
    """The files that the two bring and that no trial will get. Raises InputError if that could change the answer."""
    names = sorted({*control.beyond, *treatment.beyond})
    differing = [n for n in names if control.beyond.get(n, ...) != treatment.beyond.get(n, ...)]
    for name in (name for name in differing if not _BESIDE_THE_POINT.search(name)):
        if problem.start.tree:
            raise InputError(
                f"the control and the treatment differ in {name}, which is protected as a benchmark or a build "
                f"setting. If that is part of the treatment, add `edit: ['**', {name}]`"
            )
        if (root / name).exists():
            raise InputError(
                f"the control and the treatment differ in {name}, and may differ only in the problem's editable files "
                f"({', '.join(problem.editable.patterns)}). Make it the same in both, or add it to `editable`"
            )
    return names
