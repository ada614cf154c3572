"""Scoring a bundle's solutions in the sandbox, since its verify.py may be anyone's."""

import sys
from pathlib import Path

from nightlab.errors import InputError, NightlabError
from nightlab.files import cache_folder, sha256
from nightlab.problem import Problem, builtin_names
from nightlab.sandbox import Job, Limits, Sandbox, SandboxKind, View, encode
from nightlab.sandbox.kinds import in_container

_CODE = (".py", ".pyw", ".pyc", ".so", ".pyd")
_SECONDS = 6 * 3600.0
_OTHERWISE = "If you have read problem/verify.py and trust it, --sandbox none runs it with your own rights."
_ENTRY = """
import os
from pathlib import Path

def solve(call, seed, time_limit):
    os.environ["NIGHTLAB_CACHE"] = call["cache"]
    from nightlab.errors import InputError, NightlabError
    from nightlab.release.recheck import recheck

    try:
        recheck(Path(call["bundle"]), "none", call["elsewhere"] and Path(call["elsewhere"]))
    except NightlabError as error:
        return [str(error), isinstance(error, InputError)]
    return []
"""


def has_own_code(problem: Problem) -> bool:
    """Whether a bundle's verifier could import anything but the files of the built-in problem of its name."""
    if problem.name not in builtin_names():
        return True
    ours = Problem(problem.name).folder
    code = (path for path in problem.folder.rglob("*") if path.suffix.lower() in _CODE or path.is_symlink())
    pairs = ((path, ours / path.relative_to(problem.folder)) for path in code)
    return any(path.is_symlink() or not same.is_file() or sha256(same) != sha256(path) for path, same in pairs)


def score_in_sandbox(bundle: Path, problem: Problem, sandbox: SandboxKind, elsewhere: Path | None) -> None:
    """Raise as an unconfined `recheck` would. It can read the bundle, its instances and its data, and write nothing."""
    if sys.platform != "linux" or in_container(sandbox):  # an image lacks nightlab's libraries
        raise InputError(f"The bundle has its own verifier, which only Linux's own sandboxes confine. {_OTHERWISE}")
    elsewhere, cache = elsewhere and elsewhere.resolve(), cache_folder()
    shown = [bundle, cache / "data", *filter(None, [elsewhere]), *problem.data_folders.values()]
    view = View(shown=shown, data={"nightlab": Path(__file__).parents[1]})
    limits = Limits(2 * max(problem.config.memory_mb, Limits.memory_mb), processes=256, scratch_mb=2048)
    call = {"bundle": str(bundle), "elsewhere": elsewhere and str(elsewhere), "cache": str(cache)}
    with Sandbox(sandbox, limits, view=view) as box:
        run = box.run(Job({"solver.py": _ENTRY}, encode(call), 0, _SECONDS))
    match run.solution:
        case []:
            return
        case [str(message), True]:
            raise InputError(f"{message}\nThe verifier ran in the sandbox. {_OTHERWISE}")
        case [str(message), False]:
            raise NightlabError(message)
    raise NightlabError(f"The bundle's verifier did not finish in the sandbox: {run.failure}\n{_OTHERWISE}")
