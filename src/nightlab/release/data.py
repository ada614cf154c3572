"""A problem's `data` and its bundle: small data goes in with the instances, and the rest is found by its hash."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

from nightlab.errors import NightlabError
from nightlab.problem import Problem, open_problem
from nightlab.problem.data_files import DataFiles
from nightlab.release.bundle import FOLDER
from nightlab.sandbox import SandboxKind
from nightlab.study.frozen import DATA, FrozenInputs

MOST_BYTES = 64 << 20


def data_for_bundle(problem: Problem, frozen: FrozenInputs) -> dict[str, bytes]:
    """The entries in the problem's folder that are still as they were frozen, unless they are large."""
    inside = {name: path for name, path in problem.data_folders.items() if (problem.folder / name).resolve() == path}
    data = DataFiles(inside if problem.config.data else {})
    if data.size > MOST_BYTES:
        return {}
    same = [name for name, digest in data.digests.items() if frozen.named(DATA).get(name) == digest]
    files = {Path(name, Path(file).relative_to(inside[name])): file for name in same for file in data.listings[name]}
    return {FOLDER + name.as_posix(): Path(file).read_bytes() for name, file in files.items()}


def bundled_problem(
    bundle: Path, frozen: FrozenInputs, sandbox: SandboxKind, elsewhere: Path | Mapping[str, Path] | None
) -> Problem:
    """With the data that the bundle lacks, if that is in the folder `elsewhere` or among those paths by hash."""
    problem, wanted = open_problem(bundle / FOLDER, sandbox=sandbox), frozen.named(DATA)
    if not problem.config.data:
        return problem
    missing = {name for name in wanted if name not in problem.data_folders or not problem.data_folders[name].exists()}
    if isinstance(elsewhere, Path):
        elsewhere = {wanted[name]: elsewhere / name for name in missing if (elsewhere / name).exists()}
    if found := {name: elsewhere[wanted[name]] for name in missing if elsewhere and wanted[name] in elsewhere}:
        root = Path(tempfile.mkdtemp(prefix="nightlab-")).resolve()
        copy = shutil.copytree(bundle, root / "so/that/a/path/may/lead/up", ignore=shutil.ignore_patterns(".git"))
        places = open_problem(copy / FOLDER).data_folders
        for name, path in found.items():
            if (link := places.get(name, copy / FOLDER / name)).resolve().is_relative_to(root):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path.resolve())
        problem = open_problem(copy / FOLDER, sandbox=sandbox)
        weakref.finalize(problem, shutil.rmtree, root, ignore_errors=True)
    problem.data = DataFiles({name: path for name, path in problem.data_folders.items() if path.exists()})
    for name, digest in problem.data.digests.items():
        if name in found and digest != wanted[name]:
            raise NightlabError(f"{found[name]} is not the data that the study froze.")
    return problem
