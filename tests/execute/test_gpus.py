"""Plain files stand in for the devices: this shows who is given which, and nothing about CUDA."""

import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from nightlab import NightlabError
from nightlab.execute import LocalExecutor
from nightlab.sandbox import Job, Limits, Sandbox, View, encode, gpus
from tests.support.toy import solver

LOOK = """
    def works(action):
        try:
            action()
        except OSError:
            return False
        return True
    return {
        "devices": sorted(name for name in os.listdir("/dev") if "nvidia" in name),
        "cuda needs": works(lambda: (os.memfd_create("x"), socket.socket(UNIX), open("/proc/self/comm", "w"))),
        "network": works(lambda: socket.socket(socket.AF_INET)),
        "processes": len([name for name in os.listdir("/proc") if name.isdigit()]),
    }"""


@pytest.fixture
def cards(monkeypatch):
    """Numbered by process, so that tests which run at once do not claim each other's."""
    names = [f"nvidia{2 * os.getpid() + n}" for n in range(2)]
    Path("dev").mkdir()
    for name in (*names, "nvidiactl", "nvidia-uvm", "nvidia-modeset"):
        Path("dev", name).touch()
    monkeypatch.setattr(gpus, "DEVICES", Path("dev").resolve())
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return names


def look(executor):
    job = Job({"solver.py": solver(LOOK, "import os, socket\nUNIX = socket.AF_UNIX")}, encode(None), 0, 20)
    ((_, run, _),) = executor.run([lambda sandbox: sandbox.run(job)])
    return run.solution


def test_no_gpu_is_passed_through_unasked(cards):
    with closing(LocalExecutor("native", Limits(), 1, View())) as executor:
        assert look(executor) == {"devices": [], "cuda needs": False, "network": False, "processes": 1}


def test_each_trial_has_one_gpu_to_itself(cards):
    def executor():
        return closing(LocalExecutor("native", Limits(), 1, View(), gpu=True))

    with executor() as first, executor() as second:
        for own, name in zip((first, second), cards, strict=True):
            devices = sorted([name, "nvidiactl", "nvidia-uvm"])
            assert look(own) == {"devices": devices, "cuda needs": True, "network": False, "processes": 1}
        with pytest.raises(NightlabError, match="hold every GPU"):
            executor()


def test_cuda_visible_devices_is_obeyed(cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    with closing(LocalExecutor("native", Limits(), 8, View(), gpu=True)) as executor:
        assert executor.workers == 1 and cards[1] in look(executor)["devices"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert gpus.available() == []


@pytest.mark.skipif(not shutil.which("cc"), reason="needs cc")
def test_a_driver_outside_the_system_folders_is_found(cards, monkeypatch):
    (folder := Path("driver").resolve()).mkdir()
    build = ["cc", "-shared", "-xc", "-", "-o", folder / "libcuda.so.580.1"]
    subprocess.run(build, input=b"int cuInit(int flags) { return 42; }", check=True)
    (folder / "libcuda.so.1").symlink_to("libcuda.so.580.1")
    (folder / "private").touch()
    monkeypatch.setattr(gpus, "DRIVER", str(folder / "libcuda.so.1"))
    body = "return [ctypes.CDLL('libcuda.so.1').cuInit(0), os.path.exists('/nvidia/private')]"
    with Sandbox(gpu=gpus.available()[0]) as sandbox:
        run = sandbox.run(Job({"solver.py": solver(body, "import ctypes, os")}, encode(None), 0, 20))
    assert run.solution == [42, False]


def test_under_landlock_a_trial_opens_only_the_gpu_that_it_was_given(cards):
    body = "found = []\nfor path in instance:\n    with suppress(OSError): open(path, 'r+'); found.append(path)"
    paths = [str(gpus.DEVICES / name) for name in (*cards, "nvidiactl")]
    for path in paths:
        os.chmod(path, 0o666)
    job = Job({"solver.py": solver(f"{body}\nreturn found", "from contextlib import suppress")}, encode(paths), 0, 20)
    for gpu, opened in ((None, []), (gpus.available()[1], paths[1:])):
        with Sandbox("landlock", gpu=gpu) as sandbox:
            assert sandbox.run(job).solution == opened


def test_in_wsl_the_gpus_are_those_that_windows_lists(monkeypatch):
    for name in ("DEVICES", "WSL_LIBRARIES"):
        monkeypatch.setattr(gpus, name, Path.cwd())
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    Path("dxg").touch()
    assert gpus.available() == []  # another vendor's
    Path("nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A (UUID: GPU-aa)'; echo 'GPU 1: B (x) (UUID: GPU-bb)'")
    Path("nvidia-smi").chmod(0o755)
    assert (gpus.available(), list(gpus.device_files(1))) == ([0, 1], ["/dev/dxg"])
    assert gpus.variables_in_sandbox(1)["CUDA_VISIBLE_DEVICES"] == "GPU-bb"
