"""From a repository and its commands to a problem: freeze the tree, and see what the commands do with it."""

import ast
import functools
import json
import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nightlab.config import RepositoryConfig
from nightlab.errors import InputError
from nightlab.evaluators.command import repository
from nightlab.evaluators.command.gate import ExpectedOutput, ExpectedTests, lines_run
from nightlab.evaluators.command.output import metric_in
from nightlab.evaluators.command.protection import editable_of, held_data_of
from nightlab.evaluators.command.shell import named_paths, scripts_text, words
from nightlab.evaluators.command.toolchain import find_toolchain, toolchain_of_image
from nightlab.evaluators.command.workspace import BUILD_SECONDS, RepositorySpec, Workspace
from nightlab.files import sha256, write_whole
from nightlab.git import Checkout
from nightlab.problem import Program
from nightlab.problem.config import MAX_TIME_LIMIT
from nightlab.problem.editable import Editable
from nightlab.problem.instances import is_tool_folder
from nightlab.problem.program import parse
from nightlab.problem.tree import C_HEADERS, C_SOURCES, SOURCES, Tree, freeze_tree, text_of
from nightlab.sandbox import Run, SandboxKind, in_container
from nightlab.scores import direction_of

_TRAP = """
#ifndef NIGHTLAB_TRAP
#define NIGHTLAB_TRAP
__attribute__((constructor, used)) static void nightlab_trap(void) { __builtin_trap(); }
#endif
"""
_GENERATED = ("*version*.py", "*_pb2*.py", "*.mo")
_USUAL = re.compile("bench|test", re.IGNORECASE)
_SLOW = 20.0  # seconds; a command that takes longer is run twice, and not three times
_NAMED_TESTS = 12


def survey_repository(
    root: Path, given: RepositoryConfig, lab: Path, time_limit: float | None, cores: int, sandbox: SandboxKind
) -> Path:
    """Write the problem's folder in the lab, and give it. The repository is only read."""
    _say("freezing the tree")
    spec = _freeze(root, given, lab, cores, sandbox)
    _say(f"running `{spec.bench}`")
    if cores > 1:
        spec = spec.model_copy(update={"threads": cores if _is_parallel(Workspace(spec, lab), time_limit) else 1})
    workspace, found = Workspace(spec, lab), dict[str, Any]()
    runs = _benchmark(workspace, spec.bench, "--bench", time_limit)
    found["output"] = output = ExpectedOutput.of([run.solution["stdout"] for run in runs], spec.metric)
    if not spec.test and not spec.metric and set(output.words) <= {None, "TIME"} and not (output.exactly or "").strip():
        raise InputError(
            f"`{spec.bench}` prints no result, and there is no --test, so a candidate that did nothing would win. "
            "Have it print a checksum of what it computes, or give --test."
        )
    if spec.confirm_bench:
        held_out = _benchmark(workspace, spec.confirm_bench, "--confirm-bench", time_limit)
        found["confirm_output"] = ExpectedOutput.of([run.solution["stdout"] for run in held_out], spec.metric)
        runs += held_out
    found["time_limit"] = time_limit or _limit_for(runs)
    found["usual_mb"] = min(256 + 2 * max(run.solution["mb"] for run in runs), spec.memory_mb)
    _prove_reach(workspace, output, found["time_limit"])
    found["lines"] = _lines_always_run(workspace) if spec.scripts else {}
    notices = spec.notices
    if spec.test:
        _say(f"running `{spec.test}`")
        runs = _repeated(lambda _: repository.run_tests(workspace, workspace.start), "--test", spec)
        found["tests"] = tests = ExpectedTests.of([*map(repository.status_and_output, runs)])
        found["test_limit"] = _limit_for(runs) + 60
        if not tests.can_be_a_gate:
            raise InputError(_fails("--test", max(runs, key=lambda run: abs(run.solution["status"])), spec))
        for how, names in (("fail", tests.failing), ("flake", tests.flaky)):
            if names:
                notices = [*notices, f"These tests {how} at the start, so they are not required: {_listed(names)}"]
    return _write(spec.model_copy(update=found | {"notices": notices}), lab)


def _listed(tests: list[str]) -> str:
    """Their names, or where they are many, their files or modules."""
    if len(tests) <= _NAMED_TESTS:
        return ", ".join(tests)
    groups = Counter(name.partition("::")[0] for name in tests)
    named = [f"{count} in {group}" if count > 1 else group for group, count in groups.most_common(_NAMED_TESTS)]
    more = ", and others" if len(groups) > _NAMED_TESTS else ""
    return f"{', '.join(named)}{more}. All {len(tests)} are named in the lab, in repositories/*/{repository.SPEC}."


def _freeze(root: Path, given: RepositoryConfig, lab: Path, cores: int, sandbox: SandboxKind) -> RepositorySpec:
    assert given.bench
    if given.confirm_bench == given.bench:
        raise InputError("--confirm-bench is the same as --bench. Give it another workload, or leave it out.")
    if given.direction and not given.metric:
        raise InputError("--direction goes with --metric. Without it, the score is the benchmark's time.")
    if not (direction := given.direction or (direction_of(given.metric) if given.metric else "min")):
        raise InputError(f"Is a lower or a higher {given.metric} better? Give --direction min or max.")
    data = [Path(os.path.abspath(os.path.expanduser(path))) for path in given.data]
    for path in data:
        if not path.exists() or root.is_relative_to(path):
            raise InputError(f"--data: {path} does not exist, or contains the repository. Name only the data.")
    checkout = Checkout(root)
    names = checkout.names(lambda path: path == lab or path in data or is_tool_folder(path) or _is_special(path))
    generated = _generated_beside(names, root) - {str(path.relative_to(root)) for path in data if root in path.parents}
    digest, secrets = freeze_tree(root, [*names, *generated], lab)
    dev, confirm = f"{given.bench} ; {given.test or ''}", given.confirm_bench or ""
    commands = f"{dev} ; {confirm}"
    if in_container(sandbox):
        toolchain, memory = toolchain_of_image(sandbox, root, names)
    else:
        toolchain = find_toolchain(words(f"{commands} ; {scripts_text(commands, root)}"), root, names)
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    start = Program({}, Tree(lab, Editable(tree=digest)))
    editable = editable_of(start, root, given, toolchain.modules, [*checkout.submodules, *generated])
    scripts = [name for name in named_paths(given.bench, root) if name.endswith(".py") and start.version(name)]
    if not Tree.of(lab, editable).editable_texts:
        raise InputError(
            f"No file of {root} may be edited: tests, benchmarks, build settings and the files that the commands name "
            "are protected. Open one by its whole path, with --edit PATH."
        )
    notices = []
    named = [glob[1:] for glob in editable.protected if glob[0] == "/" and glob.endswith(SOURCES)]
    if closed := [name for name in named if name not in generated and not _USUAL.search(name) and not given.edit]:
        notices.append(
            f"These are taken for the benchmark or its tests, and cannot be edited: {', '.join(closed[:8])}. "
            f"If the slow code is there, give --edit . --edit {closed[0]}"
        )
    notice = f"These look like secrets, and were left out: {', '.join(secrets)}. --data PATH shows one to the commands."
    return RepositorySpec(
        **given.model_dump(include={"bench", "test", "confirm_bench", "metric"}),
        root=root,
        from_lab=os.path.relpath(root, lab),
        head=checkout.head,
        uncommitted=checkout.uncommitted(sorted(set(names) - set(secrets))),
        editable=editable,
        direction=direction,
        data=data,
        held_data=held_data_of(data, dev, confirm, root),
        scripts=sorted(name for name in scripts if not editable.allows(name)),
        toolchain=toolchain,
        sandbox=sandbox,
        memory_mb=memory >> 21,  # half of the machine's
        threads=cores,
        notices=[notice, *notices] if secrets else notices,
    )


def _is_special(path: Path) -> bool:
    return not path.is_symlink() and (path.is_fifo() or path.is_socket())


def _generated_beside(names: list[str], root: Path) -> set[str]:
    """Ignored files that installing a package writes into it, and without which it cannot be imported."""
    folders = {(root / name).parent for name in names if name.endswith(("__init__.py", ".po"))}
    found = (path for folder in folders for pattern in _GENERATED for path in folder.glob(pattern))
    return {path.relative_to(root).as_posix() for path in found}.difference(names)


def _benchmark(workspace: Workspace, command: str, option: str, seconds: float | None) -> list[Run]:
    held_out, metric = option != "--bench", workspace.spec.metric
    attempt = functools.partial(workspace.run_as_a_trial, workspace.start, command, seconds or BUILD_SECONDS)
    runs = _repeated(lambda number: attempt(held_out=held_out, crowded=number == 1), option, workspace.spec)
    for run in runs:
        if run.solution["status"]:
            raise InputError(_fails(option, run, workspace.spec))
        if metric and metric_in(metric, run.solution) is None:
            raise InputError(f"{option} prints no `{metric}: NUMBER` or `{metric}=NUMBER`. It ends:\n{run.output}")
    return runs


def _repeated(action: Callable[[int], Run], option: str, spec: RepositorySpec) -> list[Run]:
    runs: list[Run] = []
    while len(runs) < (2 if runs and runs[0].seconds > _SLOW else 3):
        runs.append(action(len(runs)))
        if runs[-1].failure:
            raise InputError(_fails(option, runs[-1], spec))
    return runs


def _fails(option: str, run: Run, spec: RepositorySpec) -> str:
    tools = "your active environment"
    if in_container(spec.sandbox):
        image = f"nightlab image {shlex.quote(str(spec.root))} --sandbox {spec.sandbox.partition(':')[0]}"
        tools = f"the image's tools (`{image}` adds those that it needs)"
    cause = run.failure or f"exit status {run.solution['status']}"
    return (
        f"{option} fails in the sandbox, before any change: {cause}\n{run.output.strip()}\n"
        f"It sees the repository without its ignored files, and {tools}, and has no network. "
        "Begin the command with its build, as in `make && ./bench`, and show it other files with --data PATH."
    )


def _limit_for(runs: list[Run]) -> float:
    return min(round(10 + 5 * max(run.seconds for run in runs)), MAX_TIME_LIMIT)


def _is_parallel(workspace: Workspace, seconds: float | None) -> bool:
    run = workspace.run(workspace.start, workspace.spec.bench, seconds or BUILD_SECONDS)
    if run.failure:
        raise InputError(_fails("--bench", run, workspace.spec))
    return bool(run.solution["cpu"] > 1.25 * run.seconds + 0.05)


def _prove_reach(workspace: Workspace, output: ExpectedOutput, seconds: float) -> None:
    """With every editable source broken, the benchmark must not do as it did."""
    start, spec = workspace.start, workspace.spec
    names = [name for name in start.texts if name.endswith(SOURCES)] or [*start.texts]
    in_c = (*C_SOURCES, *C_HEADERS)  # these still build, so that a benchmark that links another copy is found out
    broken = {name: start.texts[name] + _TRAP if name.endswith(in_c) else "(this is no code\n" for name in names}
    run = workspace.run_as_a_trial(start.changed(broken), spec.bench, seconds)
    if not run.failure and not run.solution["status"] and not output.fault(run.solution["stdout"], spec.metric):
        raise InputError(
            f"No edit reaches `{spec.bench}`: it runs as before with every editable file broken, such as {names[0]}. "
            "It may use an installed or a prebuilt copy: begin the command with its build, as in `make && ./bench`. "
            "If the code is in a file that the command names, open that file with --edit PATH."
        )


def _lines_always_run(workspace: Workspace) -> dict[str, int]:
    """Less those under a condition, which may be about the time. A loop with a condition may make fewer turns too."""
    runs = [repository.count_lines(workspace, workspace.start) for _ in range(2)]
    first, second = ({} if run.failure else lines_run(run.solution["stderr"]) for run in runs)
    for script in workspace.spec.scripts:
        try:
            nodes = [*ast.walk(parse(text_of(workspace.start.version(script)) or ""))]
        except SyntaxError:  # it is for a newer Python than nightlab's
            return {}
        for node in nodes:
            if isinstance(node, ast.If) and "__name__" not in ast.unparse(node.test):
                for line in range(node.lineno + 1, (node.end_lineno or 0) + 1):
                    first.pop(f"{Path(script).name}:{line}", None)
            elif isinstance(node, ast.While):
                second = dict.fromkeys(second, 1)
    return {place: count if count == second[place] else 1 for place, count in first.items() if place in second}


def _write(spec: RepositorySpec, lab: Path) -> Path:
    text = spec.model_dump_json()
    folder = lab / "repositories" / f"{spec.root.name}-{sha256(text)[:10]}"
    for name, command in ((repository.DEV, spec.bench), (repository.CONFIRM, spec.confirm_bench)):
        if command:
            write_whole(folder / name, json.dumps({"command": command, "held_out": name != repository.DEV}).encode())
    write_whole(folder / repository.SPEC, text.encode())
    return folder


def _say(activity: str) -> None:
    print(f"Getting ready: {activity}", file=sys.stderr)
