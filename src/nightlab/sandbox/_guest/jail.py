"""Enter new namespaces, build a root that holds only the given folders, and start the helper in it."""

import json
import os
import socket
import sys

from . import linux, seccomp

SCRATCH = "/scratch"
GUEST_HOME = "/nightlab"
WORK = f"{GUEST_HOME}/work"  # a repository's tree and layers
_STAGE = "/dev/shm"  # any folder will do: it is covered in the private mount namespace only
_DEVICES = ("null", "zero", "full", "random", "urandom")


def bind(source: str, target: str) -> None:
    """Show a file or a folder at another place too."""
    os.makedirs(target if os.path.isdir(source) else os.path.dirname(target), exist_ok=True)
    if not os.path.exists(target):
        os.close(os.open(target, os.O_CREAT))
    linux.mount(source, target, None, linux.MS_BIND | linux.MS_REC)


def _build_root(
    visible: list[str], covered: list[str], placed: dict[str, str], place: str | None, *, gpu: bool
) -> None:
    """`placed` are shown at another path than their own. A repository is to be mounted at `place`."""
    linux.mount(None, "/", None, linux.MS_REC | linux.MS_PRIVATE)
    sources = {path: path for path in [*visible, *(f"/dev/{name}" for name in _DEVICES)]} | placed
    sources[f"{GUEST_HOME}/_guest"] = os.path.dirname(__file__)
    # Opened while still the user who may reach them, and before the stage can cover any.
    handles = {target: os.open(source, os.O_PATH) for target, source in sources.items()}
    stage = os.path.realpath(_STAGE)
    os.setresgid(0, 0, 0)
    os.setresuid(0, 0, 0)

    linux.mount("tmpfs", stage, "tmpfs", 0, "mode=755")
    os.chdir(stage)
    for target, handle in handles.items():
        bind(f"/proc/self/fd/{handle}", f".{target}")
    for path in covered:
        if os.path.isdir(f".{path}"):
            linux.mount("tmpfs", f".{path}", "tmpfs", 0, "mode=755")
        elif os.path.exists(f".{path}"):
            bind("/dev/null", f".{path}")
    for folder in (SCRATCH, "/proc", *((place, f"{WORK}/passing", f"{WORK}/empty") if place else ())):
        os.makedirs(f".{folder}", exist_ok=True)
    options = "hidepid=ptraceable" if gpu else "subset=pid,hidepid=ptraceable"  # CUDA reads /proc/driver
    linux.mount("proc", "./proc", "proc", linux.MS_NODEV | linux.MS_NOEXEC, options)
    links = {"/tmp": SCRATCH, "/dev/shm": SCRATCH, "/dev/fd": "/proc/self/fd"}
    links |= {f"/dev/{name}": f"/proc/self/fd/{fd}" for fd, name in enumerate(("stdin", "stdout", "stderr"))}
    for link, target in links.items():
        if not os.path.exists(f".{link}"):
            os.symlink(target, f".{link}")
    linux.pivot_root(".", ".")
    linux.detach(".")
    os.chdir("/")
    linux.make_read_only("/")
    if place:
        linux.make_writable(f"{WORK}/layers")
    if gpu:  # and writes its threads' names
        linux.make_writable("/proc")


def main() -> None:
    """Follow the driver's plan, and become the helper."""
    control = socket.socket(fileno=int(sys.argv[1]))
    with open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # short of memory, the kernel ends a trial before anything of the user's
    linux.unshare(linux.ALL_NAMESPACES)
    control.sendall(b"{}\n")  # the driver now maps our user, and answers with the plan
    plan = json.loads(control.makefile("rb").readline())
    if helper := os.fork():
        control.close()
        os._exit(os.waitstatus_to_exitcode(os.waitpid(helper, 0)[1]))
    os.umask(0o022)
    _build_root(plan["visible"], plan["covered"], plan["placed"], plan["place"], gpu=plan["gpu"])
    socket.sethostname("sandbox")
    if not plan["command"]:  # the driver only asks whether all this is allowed
        linux.confiner(seccomp.program(os.uname().machine))()
        control.sendall(b"{}\n")
        os._exit(0)
    # A new image has no handle on the old root, not even /proc/self/exe, and does not remember the plan.
    os.execv(plan["command"][0], plan["command"])
