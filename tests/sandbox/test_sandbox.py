import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import nightlab
from nightlab.errors import SandboxError
from nightlab.sandbox import Job, Limits, Sandbox, View, encode, pack
from nightlab.sandbox.selfcheck import self_check
from tests.support.toy import descendants, is_alive, solver, wait_until

LIMITS = Limits(memory_mb=200, processes=16, output_mb=1, scratch_mb=8)
HEADER = "import os, random, resource, signal, socket, subprocess, sys, time\nimport numpy as np"


def run(sandbox, body, instance=None, seed=1, time_limit=20.0, header=""):
    files = {"solver.py": solver(body, f"{HEADER}\n{header}")}
    return sandbox.run(Job(files, encode(instance), seed, time_limit))


@pytest.fixture(scope="module")
def confined(kind):
    with Sandbox(kind, LIMITS, cores=[min(os.sched_getaffinity(0))]) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def either(any_kind):
    with Sandbox(any_kind, LIMITS) as sandbox:
        yield sandbox


def test_the_self_check_passes(kind):
    assert [finding.promise for finding in self_check(kind) if not finding.holds] == []


def test_the_self_check_fails_without_a_sandbox():
    broken = " ".join(finding.promise for finding in self_check("none") if not finding.holds)
    for promise in ("your files", "environment", "writing", "network", "memory", "limits processes", "scratch space"):
        assert promise in broken


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
def test_the_self_check_passes_for_an_ordinary_user():
    # Root's own Python may lie where nobody else can reach it, so it is put in reach in a private namespace.
    roots = {Path(sys.base_prefix), Path(sys.prefix), Path(nightlab.__file__).parents[1]}
    with tempfile.TemporaryDirectory() as folder:
        code = f"""
import os
from nightlab.sandbox._guest import linux
from nightlab.sandbox.selfcheck import self_check
linux.unshare(linux.CLONE_NEWNS)
linux.mount(None, "/", None, linux.MS_REC | linux.MS_PRIVATE)
roots = {{path: os.open(path, os.O_PATH) for path in {sorted(map(str, roots))}}}
for closed in {sorted({str(p) for root in roots for p in root.parents if not p.stat().st_mode & 1})}:
    linux.mount("tmpfs", closed, "tmpfs", 0, "mode=755")
for path, handle in roots.items():
    os.makedirs(path, exist_ok=True)
    linux.mount(f"/proc/self/fd/{{handle}}", path, None, linux.MS_BIND | linux.MS_REC)
os.setgroups([]); os.setgid(54321); os.setuid(54321)
print(os.getuid(), [(kind, f) for kind in ("native", "landlock:1") for f in self_check(kind) if not f.holds])
"""
        os.chmod(folder, 0o777)
        environment = {"HOME": folder, "TMPDIR": folder}
        done = subprocess.run([sys.executable, "-c", code], env=environment, cwd=folder, capture_output=True, text=True)
    assert done.stdout.strip() == "54321 []", done.stderr


def test_the_solver_gets_its_arguments_and_arrays_come_back(either):
    result = run(either, "return [instance['x'] * 2, seed, time_limit]", {"x": np.arange(3)}, 7, 12.5)
    assert [result.solution[0].tolist(), *result.solution[1:]] == [[0, 2, 4], 7, 12.5]


def test_both_generators_are_seeded_from_the_trial(either):
    draws = [run(either, "return [random.random(), np.random.rand(), hash('a')]", seed=s).solution for s in (5, 5, 6)]
    assert draws[0] == draws[1] != draws[2]
    assert draws[0][:2] == [random.Random(5).random(), np.random.RandomState(5).rand()]


def test_a_solver_that_yields_keeps_its_last_solution_as_it_was(either):
    result = run(either, "best = [1]\nyield best\nbest[0] = 2\nyield best\nbest[0] = 3\ntime.sleep(60)", time_limit=0.5)
    assert (result.solution, result.failure) == ([2], None)


def test_a_kill_in_the_middle_of_a_yield_leaves_a_whole_solution(either):
    for _ in range(5):
        body = "for n in range(10**9):\n    yield np.full(500_000, n)"
        assert len(set(run(either, body, time_limit=0.25).solution.tolist())) == 1


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("return 1 / 0", "crash: ZeroDivisionError: division by zero (solver.py, line 5)"),
        ("yield 1\nraise ValueError('late')", "crash: ValueError: late"),
        ("sys.exit(0)", "crash: SystemExit"),
        ("os._exit(125)", "crash: the process ended (exit status 125)"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crash: the process ended (Segmentation fault)"),
        ("return None", "no solution"),
        ("return {1, 2}", "it holds a set"),
        ("return [float('nan')]", "NaN or infinity"),
        ("return np.broadcast_to(np.int8(0), 65 << 20)", "it is over 64 MB"),
        ("while True: print('x' * 1000)", "printed more than 1 MB"),
    ],
)
def test_a_failure_is_named_and_the_next_trial_is_unharmed(either, body, failure):
    result = run(either, body)
    assert result.solution is None
    assert failure in result.failure
    assert run(either, "return 1").solution == 1


@pytest.mark.parametrize(
    "header", ["", "signal.signal(signal.SIGTERM, signal.SIG_IGN)", "time.sleep(5)"], ids=["late", "deaf", "at import"]
)
def test_overtime_is_a_time_out(either, header):
    body = "return 1" if "sleep" in header else "time.sleep(5)\nreturn 1"
    assert run(either, body, time_limit=0.2, header=header).failure == "time-out: no solution within 0.2 s"


def test_libraries_are_loaded_before_the_clock_starts(confined):
    files = {"solver.py": solver("return 'xml.dom' in sys.modules", "import sys")}
    assert confined.run(Job(files, encode(None), 1, 20, ["xml.dom", "not_installed"])).solution is True
    assert confined.run(Job(files, encode(None), 1, 20)).solution is False


def test_ordinary_programs_work(confined):
    body = """
    import importlib, multiprocessing, tempfile, threading
    files = [open(__file__) for _ in range(20)]
    importlib.invalidate_caches()  # as PyTorch does
    with multiprocessing.Pool(2) as pool:
        squares = pool.map(square, [2, 3])
    thread = threading.Thread(target=squares.append, args=(16,)); thread.start(); thread.join()
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"scratch")
    child = subprocess.run([sys.executable, "-c", "import numpy; print(5)"], capture_output=True, text=True)
    return [squares, child.stdout]
    """
    assert run(confined, body, header="def square(x): return x * x").solution == [[4, 9, 16], "5\n"]


def test_the_profile_names_the_busy_function(confined):
    header = "def busy():\n    while time.process_time() < 0.3: sum(x for x in range(100))"
    profile = run(confined, "busy()\nreturn 1", header=header).profile
    assert max(profile, key=profile.get) == "solver.py:4:busy"


@pytest.mark.parametrize(
    "action",
    [
        "os.sched_setaffinity(0, range(os.cpu_count()))",
        "resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (8, 8))",
        "os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)",
        "open(f'/proc/{os.getppid()}/mem', 'rb')",
        "os.memfd_create('hoard')",
        "socket.socket(socket.AF_UNIX)",
        "os.chmod('/proc/self/exe', os.stat('/proc/self/exe').st_mode)",
        "os.utime(np.__file__)",
        "os.sched_setscheduler(os.getppid(), os.SCHED_IDLE, os.sched_param(0))",
        "open(f'/proc/{os.getppid()}/environ', 'rb')",
        "os.open(f'/proc/{os.getppid()}/fd/3', os.O_RDONLY)",
        "open(f'/proc/{os.getppid()}/oom_score_adj', 'w')",
        "os.mkdir('/kept')",
        "os.chroot('.')",
    ],
)
def test_a_trial_cannot_reach_past_its_own_resources(confined, action):
    assert "Error: [Errno" in run(confined, f"{action}\nreturn 1").failure


# Where Python itself lies under /tmp, that folder holds its mounts and is read-only.
TMP = "." if any(path.startswith("/tmp/") for path in View().visible()) else "/tmp"


def test_no_file_is_left_for_the_next_trial_however_it_is_made(confined, kind):
    places = "for place in (os.environ['HOME'], '/tmp', '/dev/shm', '/dev/mqueue', '/run', '/var/tmp', '/dev'):"
    litter = f"""
    made = 0
    {places}
        try:
            open(place + "/left", "w").close()
            made += 1
            os.chdir(tempfile.mkdtemp(prefix="left", dir=place))
        except OSError:
            continue
        os.symlink("/", "root")
        for depth in range(1200):
            os.mkdir("deeper"); os.chdir("deeper")
            if depth < 500: os.chmod("..", 0)
    return made
    """
    writable = 1 if kind == "landlock" else 2 + (TMP == "/tmp")
    assert run(confined, litter, header="import tempfile").solution >= writable
    assert (
        run(
            confined, f"{places}\n    if glob.glob(place + '/left*'): return place\nreturn 0", header="import glob"
        ).solution
        == 0
    )


@pytest.mark.parametrize(
    "body",
    [
        "for n in range(20_000): open(str(n), 'w')",
        f"for place in ('.', {TMP!r}, '/dev/shm'): os.write(tempfile.mkstemp(dir=place)[0], bytes(5 << 20))",
    ],
    ids=["files", "bytes"],
)
def test_the_writable_folders_are_limited_together(confined, kind, body):
    body = body.replace("/tmp", ".") if kind == "landlock" else body
    failure = run(confined, f"{body}\ntime.sleep(15)\nreturn 1", header="import tempfile").failure
    assert "No space left" in failure or "out of memory" in failure


def test_what_a_build_makes_runs_in_a_trial(confined):
    built = confined.run(Job({}, encode(None), 0, 20, command="cp /bin/sh made", step="build")).solution
    job = Job({"made": built["made"].tobytes()}, encode(None), 5, 20, command="./made -c 'echo [{seed}]'")
    assert confined.run(job).solution == [5]


def test_any_bytes_cross_both_ways(confined):
    pairs = np.tile(np.arange(1 << 16, dtype=np.uint16), 40)
    assert np.array_equal(run(confined, "return instance", pairs).solution, pairs)


def test_a_folder_of_data_can_be_read_and_not_written(kind):
    with tempfile.TemporaryDirectory(suffix=', "odd"') as folder:
        os.chmod(folder, 0o777)
        Path(folder, "file").write_text("data")
        with Sandbox(kind, view=View(data={"set": Path(folder)})) as sandbox:
            assert run(sandbox, "return open('set/file').read()").solution == "data"
            arrays = pack([np.memmap(Path(folder, "file"), mode="r")[1:], np.ones(1 << 18)], [Path(folder)])
            source = "def solve(arrays, *_): return [bytes(arrays[0]).decode(), arrays[1].sum()]"
            assert sandbox.run(Job({"solver.py": source}, arrays, 0, 20)).solution == ["ata", 1 << 18]
            assert "Error: [Errno" in run(sandbox, "open('set/new', 'w')").failure


def test_a_trial_cannot_signal_the_helper(confined):
    for name in ("SIGINT", "SIGSTOP", "SIGKILL"):
        run(confined, f"os.kill(os.getppid(), signal.{name})\nos.kill(0, signal.SIGKILL)")
    assert run(confined, "return len(os.sched_getaffinity(0))").solution == 1


def test_memory_is_limited_over_all_processes_together(confined):
    body = "for _ in range(2): os.fork()\nkept = b'x' * (100 << 20)\ntime.sleep(15)\nreturn 1"
    assert run(confined, body).failure == "out of memory: the limit is 200 MB"


def test_a_trial_finds_nothing_of_the_driver_or_of_earlier_trials_in_its_memory(kind, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "needle-in-the-environment")
    search = """
    found = set()
    with open("/proc/self/mem", "rb", 0) as memory:
        for line in open("/proc/self/maps").read().splitlines():
            start, end = (int(n, 16) for n in line.split()[0].split("-"))
            if line.split()[1].startswith("rw") and end - start < 30 << 20:
                memory.seek(start)
                try:
                    found.update(re.findall(rb"needle-in-the-(environment|earlier|present)", memory.read(end - start)))
                except OSError:
                    pass
    return [word.decode() for word in found]
    """
    earlier = "import nightlab_outside\nprint(instance)\nopen(instance, 'w')\nreturn nightlab_outside.call(instance)"
    with Sandbox(kind) as sandbox:
        job = Job({"solver.py": solver(earlier)}, encode("needle-in-the-earlier"), 1, 20)
        assert sandbox.run(job, lambda question: question).solution == "needle-in-the-earlier"
        assert run(sandbox, search, "needle-in-the-present", header="import re").solution == ["present"]


def test_a_trial_cannot_touch_a_device():
    with Sandbox() as sandbox:
        assert "Read-only" in run(sandbox, "os.utime('/dev/null')").failure


def test_hidden_paths_stay_hidden_among_the_installed_libraries():
    folder, file = Path(pytest.__file__).parent.resolve(), Path(np.__file__).with_name("__init__.pyi").resolve()
    body = "return [os.listdir(instance[0]) != [], open(instance[1]).read() != '']"
    for hidden, seen in (([], True), ([folder, file], False)):
        with Sandbox(view=View(hidden)) as sandbox:
            assert run(sandbox, body, [str(folder), str(file)]).solution == [seen, seen]


def test_an_installed_nightlab_with_its_confirm_instances_is_covered():
    assert all(f"{folder}/nightlab" in View().covered() for folder in View().import_path())


def test_no_process_outlives_a_killed_driver():
    body = "if os.fork() == 0:\n    os.setsid()\n    os.fork()\ntime.sleep(600)"
    job = f"Job({{'solver.py': {solver(body, HEADER)!r}}}, encode(0), 1, 600)"
    driver = subprocess.Popen([sys.executable, "-c", f"from nightlab.sandbox import *; Sandbox().run({job})"])
    wait_until(lambda: len(descendants(driver.pid)) == 5)
    family = descendants(driver.pid)
    driver.kill()
    driver.wait()
    wait_until(lambda: not any(map(is_alive, family)), timeout=30)


def test_a_dead_sandbox_is_an_error_and_not_a_failed_trial(kind):
    with Sandbox(kind) as sandbox:
        run(sandbox, "return 1")
        sandbox.stop()
        with pytest.raises(SandboxError):
            run(sandbox, "return 1")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("return 1", None),
        ("raise ValueError('time-out')", "crash"),
        ("raise MemoryError", "memory"),
        ("return None", "no solution"),
        ("while True: pass", "time-out"),
    ],
)
def test_a_failure_has_a_kind_beside_its_words(body, kind):
    with Sandbox() as sandbox:
        run = sandbox.run(Job({"solver.py": f"def solve(*_):\n    {body}"}, encode(None), 0, 0.3))
    assert run.failure_kind == kind
