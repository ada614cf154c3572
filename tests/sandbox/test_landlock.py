"""What namespaces keep from a trial by themselves, and Landlock only with help. Every target is the test's own."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from nightlab.config import load_config
from nightlab.sandbox import Job, Limits, Sandbox, View, encode, temporary
from nightlab.study.repository import open_repository
from tests.support.repository import write
from tests.support.toy import descendants, is_alive, solver, wait_until

HEADER = """import ctypes, fcntl, os, signal, socket, struct, subprocess, sys, time
libc = ctypes.CDLL(None, use_errno=True)
def c(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")"""
LIMITS = Limits(memory_mb=500, processes=16, scratch_mb=8)


def run(sandbox, body, instance=None):
    return sandbox.run(Job({"solver.py": solver(body, HEADER)}, encode(instance), 1, 20))


def not_refused(sandbox, actions, instance):
    body = """
    worked = []
    for action in instance["actions"]:
        try:
            exec(action, globals() | instance)
            worked.append(action)
        except OSError:
            pass
    return worked
    """
    result = run(sandbox, body, {"actions": actions, **instance})
    assert not result.failure
    return result.solution


@pytest.fixture(scope="module")
def folder():
    """Anyone may change what is in it, so that only the sandbox stands in the way. A trial may read `shown`."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        for file in (Path(name, "shown"), Path(name, "hidden")):
            file.write_text("content")
            file.chmod(0o666)
        yield Path(name)


@pytest.fixture(scope="module", params=["landlock", "landlock:1"])
def sandbox(request, folder):
    with Sandbox(request.param, LIMITS, view=View(shown=[folder / "shown"])) as opened:
        yield opened


@pytest.mark.parametrize("name", ["shown", "hidden"])
def test_nothing_about_a_file_outside_can_be_changed(sandbox, folder, name):
    actions = [
        *("os.chmod(path, 0o600)", "os.chown(path, -1, os.getgid())", "os.utime(path)", "os.truncate(path, 1)"),
        *("os.setxattr(path, 'user.a', b'1')", "os.listxattr(path)", "os.link(path, 'mine')", "os.rename(path, 'a')"),
        *("os.open(path, os.O_RDONLY | os.O_TRUNC)", "os.open(path, os.O_ACCMODE)", "os.unlink(path)"),
        *("os.chmod(os.open(path, os.O_RDONLY), 0o600)", "os.utime(os.open(path, os.O_RDONLY))"),
        "os.symlink(path, 'link'); os.utime('link')",
        "os.link('link', 'followed', src_dir_fd=os.open('.', 0), follow_symlinks=True)",
        "os.utime(f'/proc/self/fd/{os.open(path, os.O_PATH)}')",
        "open('own', 'w'); os.rename('own', path)",
        "os.chmod('..', 0o777)",
        "os.symlink(path, 'sem'); os.open('/dev/shm/sem', os.O_RDWR | os.O_NOFOLLOW)",
        "fcntl.ioctl(os.open(path, os.O_RDONLY), 0x40086602, struct.pack('l', 0x80040))",  # FS_IOC_SETFLAGS
        "fcntl.fcntl(os.open(path, os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)",
        "c(libc.inotify_add_watch(libc.inotify_init(), path.encode(), 0xFFF))",
    ]
    before = (folder / name).stat().st_ctime_ns
    assert not_refused(sandbox, actions, {"path": str(folder / name)}) == []
    assert ((folder / name).stat().st_ctime_ns, (folder / name).read_text()) == (before, "content")


def test_a_trial_can_do_all_that_to_its_own_files(sandbox):
    body = """
    import shutil
    os.makedirs("a/b"); open("file", "w").write("content")
    os.chmod("file", 0o640); os.chown("file", -1, os.getgid()); os.truncate("file", 3); os.utime("file", ns=(1, 2))
    os.rename("file", "a/b/moved"); os.link("a/b/moved", "a/linked"); shutil.copy2("a/linked", "copy")
    os.symlink("nowhere", "link"); os.utime("link", (5, 6), follow_symlinks=False)
    os.utime(fd := os.open("other", os.O_CREAT | os.O_WRONLY), (7, 8)); os.chmod(fd, 0o500)
    copy, other = os.stat("copy"), os.stat("other")
    return [copy.st_mode & 0o777, copy.st_size, copy.st_mtime_ns, os.lstat("link").st_mtime, other.st_mtime]
    """
    result = run(sandbox, body)
    assert (result.failure, result.solution) == (None, [0o640, 3, 2, 6, 8])


def test_another_process_can_be_neither_signalled_nor_read(sandbox):
    actions = [
        *("os.kill(pid, signal.SIGKILL)", "os.killpg(pid, signal.SIGKILL)", "c(libc.tgkill(pid, pid, 9))"),
        *("c(libc.sigqueue(pid, 9, 0))", "signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGKILL)"),
        *("fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)", "c(libc.ptrace(0x4206, pid, 0, 0))"),
        "fcntl.ioctl(socket.socketpair()[0].detach(), 0x8901, struct.pack('i', pid))",  # FIOSETOWN
        *(f"open(f'/proc/{{pid}}/{name}')" for name in ("environ", "cmdline", "mem", "status", "fd/0")),
        *("open('/proc/self/net/unix')", "open('/proc/self/mountinfo')"),
        *("os.listdir('/proc')", "os.setpriority(os.PRIO_PROCESS, pid, 19)", "os.setpgid(0, pid)"),
    ]
    user = run(sandbox, "return os.getuid()").solution
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=user, start_new_session=True) as other:
        assert not_refused(sandbox, actions, {"pid": other.pid}) == []
    assert other.returncode == 0


def test_a_trial_can_signal_its_own_processes_and_groups(sandbox):
    body = """
    one, other = (subprocess.Popen(["sleep", "60"], start_new_session=True) for _ in range(2))
    one.terminate(); os.killpg(other.pid, signal.SIGKILL)
    return [one.wait(), other.wait()]
    """
    assert run(sandbox, body).solution == [-15, -9]


@pytest.mark.parametrize("gpu", [None, 0])
def test_no_socket_outside_is_reached(folder, gpu):
    path, abstract = str(folder / f"socket{gpu}"), f"\0nightlab-test-{uuid.uuid4()}"
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as named,
        socket.create_server(abstract, family=socket.AF_UNIX),
        socket.create_server(f"{path}.stream", family=socket.AF_UNIX),
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        Sandbox("landlock:1", gpu=gpu) as sandbox,
    ):
        named.bind(path)
        udp.bind(("127.0.0.1", 0))
        for name in (path, f"{path}.stream"):
            os.chmod(name, 0o777)
        actions = [
            "socket.create_connection(tuple(tcp))",
            "socket.socket(type=socket.SOCK_DGRAM).sendto(b'.', tuple(udp))",
            "socket.socket(socket.AF_UNIX).connect(abstract)",
            "socket.socket(socket.AF_UNIX).connect(path + '.stream')",
            "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'.', path)",
            "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'.', path)",
            "socket.socketpair(type=socket.SOCK_RAW)[0].sendto(b'.', path)",
        ]
        targets = {"tcp": tcp.getsockname(), "udp": udp.getsockname(), "path": path, "abstract": abstract}
        assert not_refused(sandbox, actions, targets) == []


def test_shared_memory_is_the_trials_own(sandbox):
    libc = ctypes.CDLL(None)
    segment = libc.shmget(0, 4096, 0o1666)
    try:
        with tempfile.NamedTemporaryFile(dir="/dev/shm") as other:
            os.chmod(other.name, 0o666)
            actions = ["open(path)", "os.open(path, os.O_RDWR | os.O_NOFOLLOW)", "os.unlink(path)"]
            actions += ["libc.shmat.restype = ctypes.c_long; c(libc.shmat(id, 0, 0))", "c(libc.shmctl(id, 0, 0))"]
            assert not_refused(sandbox, actions, {"path": other.name, "id": segment}) == []
    finally:
        libc.shmctl(segment, 0, None)
    body = """
    from multiprocessing.shared_memory import SharedMemory
    made = SharedMemory(instance, create=True, size=8); made.buf[0] = 7
    return (opened := SharedMemory(instance)).buf[0]
    """
    assert run(sandbox, body, name := f"nightlab-test-{uuid.uuid4()}").solution == 7
    assert not Path("/dev/shm", name).exists()


def test_another_trials_scratch_folder_is_out_of_reach(sandbox):
    def pry(path):
        return not_refused(sandbox, ["open(path)", "open(path, 'w')", "os.utime(path)"], {"path": path})

    source = solver("return nightlab_outside.call(__file__)", "import nightlab_outside")
    with Sandbox("landlock") as other:
        assert other.run(Job({"solver.py": source}, encode(0), 1, 20), pry).solution == []


def test_a_fork_bomb_whose_processes_leave_their_sessions_is_ended_whole(sandbox):
    run(sandbox, "return 1")
    before = len(descendants(os.getpid()))
    body = """
    for _ in range(6):
        try:
            os.fork() or os.setsid()
        except BlockingIOError:
            pass
    time.sleep(60)
    """
    result = sandbox.run(Job({"solver.py": solver(body, HEADER)}, encode(0), 1, 1))
    assert result.failure.startswith(("crash: it had more than 16 processes", "time-out"))
    assert len(descendants(os.getpid())) <= before + 1  # the next trial's, which is forked ahead


def test_deleted_files_count_towards_the_scratch_space(sandbox):
    body = "for _ in 'ab': fd = os.open('f', os.O_CREAT | os.O_WRONLY); os.unlink('f'); os.write(fd, bytes(5 << 20))"
    assert run(sandbox, f"{body}\ntime.sleep(15)").failure == "No space left: its files may take 8 MB"


@pytest.mark.parametrize("killed", ["driver", "warden", "helper"])
def test_no_process_outlives_a_killed_one_of_nightlabs(killed):
    body = """
    import nightlab_outside
    if os.fork() == 0:
        os.setsid()
        os.fork() and os._exit(0)
    else:
        os.wait()
        nightlab_outside.call(f"{os.getppid()} {os.getcwd()}")
    time.sleep(600)
    """
    job = f"Job({{'solver.py': {solver(body, HEADER)!r}}}, encode(0), 1, 600)"
    code = f"from nightlab.sandbox import *; Sandbox('landlock').run({job}, print)"
    with subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as driver:
        helper, scratch = driver.stdout.readline().decode().split()
        family = descendants(driver.pid)
        (warden,) = family - descendants(int(helper)) - {int(helper)}
        os.kill({"driver": driver.pid, "warden": warden, "helper": int(helper)}[killed], signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, family)), timeout=30)
    assert not Path(scratch).parent.exists()


def test_a_trial_that_writes_into_tmp_is_told_where_to_write(sandbox):
    assert "$TMPDIR" in run(sandbox, "open(instance, 'w')", f"/tmp/nightlab-test-{uuid.uuid4()}").failure


def test_a_repositorys_build_that_holds_its_own_path_runs_in_another_sandbox():
    files = {
        "Makefile": "b: lib.c bench.c\n\tcc -shared -o $(CURDIR)/l.so lib.c\n\tcc -o b bench.c $(CURDIR)/l.so\n",
        "lib.c": "int answer(void) { return 42; }\n",
        "bench.c": '#include <stdio.h>\nint answer(void);\nint main(void) { printf("%d", answer()); }\n',
    }
    options = {"bench": "make && ./b", "sandbox": "landlock:1"}
    problem = open_repository(write("repo", files), options, load_config(), None)
    assert problem.workspace.run_as_a_trial(problem.start, options["bench"], 20).solution["stdout"] == "42"


def test_with_a_gpu_any_process_of_a_trial_can_open_what_cuda_does():
    body = """
    if child := os.fork():
        return os.waitpid(child, 0)[1]
    libc.fopen.restype = ctypes.c_void_p
    opened = [libc.fopen(b"/proc/self/maps", b"r"), libc.fopen(b"/proc/self/task/%d/comm" % os.getpid(), b"wb")]
    os._exit(not all(opened) or bool(libc.fopen(b"/proc/%d/cmdline" % instance, b"r")))
    """
    with Sandbox("landlock", gpu=0) as sandbox:
        assert run(sandbox, body, os.getpid()).solution == 0


def test_an_abandoned_scratch_folder_is_removed_and_one_in_use_is_not(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    with Sandbox("landlock") as sandbox:
        in_use = Path(run(sandbox, "return os.getcwd()").solution).parent
        (abandoned := Path("nightlab-0123456789abcdef")).mkdir()
        for folder in (in_use, abandoned):
            os.utime(folder, (0, 0))
        temporary._remove_abandoned.cache_clear()
        temporary.temporary_folder(View())
        assert (in_use.exists(), abandoned.exists()) == (True, False)
