"""A job's own files win over whatever is installed. `packaging` and `markdown_it` are installed with nightlab."""

import sys
from pathlib import Path

import pytest

import nightlab
from nightlab.problem import Program
from nightlab.sandbox import Job, Sandbox, View, encode
from tests.support.toy import VERIFY, solver, toy_problem

OWN = "MARK = 'own'\n"
LAYOUTS = {
    "a package": ({"packaging/__init__.py": "", "packaging/tags.py": OWN}, "packaging.tags"),
    "part of a package": ({"packaging/tags.py": f"from .version import Version\n{OWN}"}, "packaging.tags"),
    "part of a subpackage": ({"markdown_it/cli/parse.py": OWN}, "markdown_it.cli.parse"),
    "a src layout": ({"src/packaging/__init__.py": OWN, "src/types.py": "1 / 0"}, "packaging"),
    "part of a src layout": ({"src/packaging/tags.py": OWN}, "packaging.tags"),
    "a module that the helper has imported": ({"copy.py": OWN}, "copy"),
    "part of a package that the helper has imported": ({"json/tool.py": OWN}, "json.tool"),
}


@pytest.fixture(scope="module")
def sandbox(any_kind):
    if any_kind == "podman":
        pytest.skip("the image lacks these packages")
    with Sandbox(any_kind) as sandbox:
        yield sandbox


def run(sandbox, source, files=(), command=None):
    imports = Program({"solver.py": source}).libraries
    return sandbox.run(Job({"solver.py": source, **dict(files)}, encode(None), 0, 60, imports, command=command))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_solver_imports_its_own_files(sandbox, layout):
    files, module = LAYOUTS[layout]
    done = run(sandbox, solver(f"return {module}.MARK", f"import {module}"), files)
    assert (done.solution, done.failure) == ("own", None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_command_imports_its_own_files(sandbox, layout):
    files, module = LAYOUTS[layout]
    script = {"tools/bench.py": f"import {module}\nprint('\"%s\"' % {module}.MARK)"}
    done = run(sandbox, "", files | script, f"{Path(sys.executable).resolve()} -S tools/bench.py")
    assert (done.solution, done.failure) == ("own", None)


def test_a_preloaded_library_uses_the_own_files_too(sandbox):
    source = solver("return rich.markdown.MarkdownIt", "import rich.markdown")
    files = {"markdown_it/__init__.py": "MarkdownIt = 'own'", "markdown_it/token.py": "class Token: ..."}
    assert run(sandbox, source, files).solution == "own"


def test_a_folder_that_the_solver_puts_on_the_path_wins(sandbox):
    source = solver("return packaging.MARK", "import sys\nsys.path.insert(0, 'third')\nimport packaging")
    assert run(sandbox, source, {"third/packaging/__init__.py": OWN}).solution == "own"


def test_a_folder_of_scripts_does_not_hide_a_module(sandbox):
    source = solver("return random.random()", "import random")
    assert run(sandbox, source, {"random/make.py": ""}).solution == run(sandbox, source).solution


def test_an_edit_to_an_installed_package_counts_where_the_solver_is_included():
    start = solver("return packaging.EFFORT", "import packaging")
    problem = toy_problem(start, toml='editable = ["packaging/**/*.py"]\ninclude = ["solver.py"]')
    (problem / "packaging").mkdir()
    (problem / "packaging/__init__.py").write_text("EFFORT = 1.5")
    assert nightlab.solve(problem, problem / "dev/dev_case100.json").score == 150


def test_included_files_arrive_byte_for_byte():
    contents = {"lines.txt": b"\xef\xbb\xbfa\r\nb\rc", "table.bin": bytes(range(256)) * 5000}
    verify = f"{VERIFY}\ndef score(instance, solution):\n    return 1"
    start = solver(f"return {{name: open(name, 'rb').read().hex() for name in {list(contents)}}}")
    problem = toy_problem(start, verify, 'include = ["*.txt", "*.bin"]')
    for name, content in contents.items():
        (problem / name).write_bytes(content)
    solved = nightlab.solve(problem, problem / "dev/dev_case100.json")
    assert solved.solution == {name: content.hex() for name, content in contents.items()}


@pytest.mark.parametrize(
    "pool",
    [
        "multiprocessing.get_context('forkserver').Pool(1)",
        "multiprocessing.set_start_method('forkserver') or multiprocessing.Pool(1)",
        "concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('forkserver'))",
    ],
)
def test_a_fork_server_works(sandbox, pool):
    header = "import concurrent.futures, multiprocessing\ndef twice(x): return 2 * x"
    assert run(sandbox, solver(f"with {pool} as pool: return [*pool.map(twice, [10])]", header)).solution == [20]


@pytest.mark.parametrize("body", ["socket.socket(socket.AF_UNIX)", "multiprocessing.Manager()"])
def test_a_refused_socket_names_the_rule(body):
    with Sandbox() as sandbox:
        failure = run(sandbox, solver(body, "import multiprocessing, socket")).failure
    assert "open no socket" in failure.partition("\n")[0]


def test_the_program_that_condas_pytorch_links_to_is_shown():
    Path("packages/torch/bin").mkdir(parents=True)
    Path("manager").touch()
    Path("packages/torch/bin/manager").symlink_to("../../../manager")
    assert str(Path("manager").resolve()) in View(packages=Path("packages").resolve()).visible()
