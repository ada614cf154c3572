"""This machine's NVIDIA GPUs, by the numbers of their device files."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

DEVICES = Path("/dev")
DRIVER = "libcuda.so.1"
LIBRARIES = "/nvidia"  # in a sandbox
FACTS = ("/sys", "/proc/driver", "/proc/devices", "/proc/modules", "/proc/meminfo", "/proc/sys/vm/mmap_min_addr")
WSL_LIBRARIES = Path("/usr/lib/wsl/lib")
_SHARED = ("dxg", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")


def available() -> list[int]:
    """Without those that CUDA_VISIBLE_DEVICES leaves out. It counts places among the devices, or names their UUIDs."""
    names = (re.fullmatch(r"nvidia([0-9]+)", path.name) for path in DEVICES.glob("nvidia*"))
    numbers = sorted(int(name[1]) for name in names if name) or list(range(len(_in_wsl())))
    if not numbers or (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return numbers
    words = [word.strip() for word in chosen.split(",") if word.strip()]
    return [n for place, n in enumerate(numbers) if str(place) in words or any(map(_uuid(n).startswith, words))]


def _in_wsl() -> list[str]:
    """The UUIDs of the GPUs. WSL 2 has one device file for those of every vendor, and Windows supplies nvidia-smi."""
    if not (DEVICES / "dxg").exists():
        return []
    try:
        listed = subprocess.run([WSL_LIBRARIES / "nvidia-smi", "-L"], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r"(?m)^GPU [0-9]+:.*\(UUID: (GPU-[^)]+)\)", listed.stdout)


def _uuid(number: int) -> str:
    if number < len(in_wsl := _in_wsl()):
        return in_wsl[number]
    for file in Path("/proc/driver/nvidia/gpus").glob("*/information"):
        fields = dict(re.findall(r"(?m)^([^:]+):\s*(.*)$", file.read_text()))
        if fields.get("Device Minor") == str(number):
            return str(fields.get("GPU UUID", ""))
    return ""


def device_files(number: int) -> dict[str, str]:
    """What CUDA opens for one GPU: each file's place in a sandbox, and here."""
    if not (DEVICES / "nvidia-uvm").exists() and os.path.exists("/usr/bin/nvidia-modprobe"):
        subprocess.run(["/usr/bin/nvidia-modprobe", "-u", "-c=0"])  # as CUDA would; a sandbox cannot
    return {f"/dev/{name}": str(DEVICES / name) for name in (*_SHARED, f"nvidia{number}") if (DEVICES / name).exists()}


def driver_folder() -> Path | None:
    """Where the system's loader finds the driver. Containers and clusters often keep it outside /usr/lib."""
    try:
        ctypes.CDLL(DRIVER)
    except OSError:
        return None
    loaded = re.search(r"(?m) (/.*)/libcuda\.so[^/]*$", Path("/proc/self/maps").read_text())
    return Path(loaded[1]) if loaded else None


def libraries() -> dict[str, str]:
    """The driver's libraries, and nothing else of their folder: each one's place in a sandbox, and here."""
    files = folder.iterdir() if (folder := driver_folder()) else ()
    named = (file for file in files if re.fullmatch(r"lib(cuda|dxcore|nvidia-[\w-]+)\.so[.0-9]*", file.name))
    return {f"{LIBRARIES}/{file.name}": str(file) for file in named if file.is_file()}


def variables_in_sandbox(number: int) -> dict[str, str]:
    """In WSL 2 a sandbox cannot hide the other GPUs either."""
    return variables(number) if _in_wsl() else {}


def variables(number: int | None) -> dict[str, str]:
    """Where there is no sandbox to hide the other GPUs, CUDA is asked to."""
    if number is None:
        return {"CUDA_VISIBLE_DEVICES": ""}
    return {"CUDA_VISIBLE_DEVICES": _uuid(number) or str(number), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
