"""What a trial can see of this machine: Python, its libraries and the system's programs."""

import glob
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# Not /usr as a whole: container images keep projects in /usr/src and /usr/local/share.
_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/local/lib"),
    *("/usr/include", "/usr/local/include", "/usr/share/cmake*", "/etc/alternatives", "/etc/ld.so.cache"),
)
_SETTINGS = (
    *("/etc/mime.types", "/etc/localtime", "/usr/share/zoneinfo", "/etc/ssl/openssl.cnf", "/etc/python3*"),
    *("/etc/os-release", "/etc/debian_version", "/etc/lsb-release", "/proc/cpuinfo", "/sys/devices/system/cpu"),
)
DATA = "/data"
PYTHON = os.path.realpath(sys.executable)
_PYTHON_LIBRARIES = os.path.join(sys.base_prefix, "lib")


def fixed_variables(threads: int) -> dict[str, str]:
    """The part of a trial's environment that is the same in every kind of sandbox."""
    libraries = {f"{name}_NUM_THREADS": str(threads) for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
    libraries["HF_HUB_OFFLINE"] = "1"  # or Hugging Face's libraries would try the network before their cache
    libraries["MKL_DYNAMIC"] = "FALSE"  # MKL cannot probe the cores from in here, and would leave PyTorch one thread
    # There is no /etc/passwd, and libraries such as PyTorch ask for the user's name.
    return {"LANG": "C.UTF-8", "USER": "trial", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"} | libraries


@dataclass(frozen=True)
class Overlay:
    """A repository in the native sandbox. See _guest/workspace.py."""

    tree: Path
    place: Path  # where it is shown
    layers: Path  # the folder in which builds are kept
    shown: Sequence[Path]  # the user's toolchains and data, each at its own path
    held: Sequence[Path]  # those of them that a job sees only if it is held out


@dataclass(frozen=True)
class View:
    """The files of this machine that a sandbox shows and hides."""

    hidden: Sequence[Path] = ()  # kept out of sight even if they lie among the installed libraries
    packages: Path | None = None  # a problem's own, found before nightlab's
    compilers: Sequence[Path] = ()  # shown with their libraries, wherever they are installed
    data: Mapping[str, Path] = field(default_factory=dict)  # to read; each is linked into a trial's folder, by name
    overlay: Overlay | None = None
    shown: Sequence[Path] = ()  # the user's toolchains, without an overlay
    variables: Mapping[str, str] = field(default_factory=dict)  # that those need

    def import_path(self) -> list[str]:
        """The standard library and the installed packages, without the folders of the user's own code."""
        numpy = importlib.util.find_spec("numpy")
        assert numpy and numpy.origin
        installed = {*site.getsitepackages(), site.getusersitepackages(), str(Path(numpy.origin).parents[1])}
        folders = [sysconfig.get_path("stdlib"), self.packages, *(path for path in sys.path if path in installed)]
        return [os.path.realpath(folder) for folder in folders if folder and os.path.isdir(folder)]

    def environment(self, threads: int) -> dict[str, str]:
        variables = {
            "PATH": os.pathsep.join([*(str(path.parent) for path in self._own_compilers()), "/usr/bin", "/bin"]),
            "PYTHONPATH": os.pathsep.join(self.import_path()),
        }
        if "LD_LIBRARY_PATH" in os.environ:  # some builds of Python find their own library no other way
            variables["LD_LIBRARY_PATH"] = _PYTHON_LIBRARIES
        return variables | dict(self.variables) | fixed_variables(threads)

    def visible(self) -> list[str]:
        """The files and folders to mount, none inside another."""
        wanted = {PYTHON, _PYTHON_LIBRARIES, os.path.realpath(_PYTHON_LIBRARIES), *self.import_path()}
        wanted.add(sysconfig.get_path("include"))  # torch.compile builds Python modules
        wanted |= {path for pattern in _SYSTEM for path in glob.glob(pattern)}
        for folder in self.import_path():  # conda's PyTorch links to programs of the environment's
            wanted.update(map(os.path.realpath, glob.glob(f"{glob.escape(folder)}/torch/bin/*")))
        for compiler in self._own_compilers():
            wanted |= {str(compiler.parents[1] / part) for part in ("bin", "lib", "lib64", "libexec", "include")}
        wanted.update(map(str, self.overlay.shown if self.overlay else self.shown))
        paths = {Path(path) for path in wanted if os.path.exists(path)}
        return sorted(str(path) for path in paths if paths.isdisjoint(path.parents))

    def covered(self) -> list[str]:
        """Where, inside the visible folders, the hidden paths and nightlab's own problems would show."""
        own = [Path(__file__).parents[1], *(Path(folder, "nightlab") for folder in self.import_path())]
        secrets = set(map(os.path.realpath, (*self.hidden, *own, Path.home())))
        mounts = {mount: os.path.realpath(mount) for mount in self.visible()}
        return sorted(
            mount + secret.removeprefix(real)
            for mount, real in mounts.items()
            for secret in secrets
            if secret.startswith(real + os.sep)
        )

    def readable(self) -> list[str]:
        """Where nothing is mounted: the visible files, the data, and settings that must not be there but unreadable."""
        settings = (path for pattern in _SETTINGS for path in glob.glob(pattern))
        return [*self.visible(), *map(str, self.data.values()), *settings, os.path.join(sys.prefix, "pyvenv.cfg")]

    def _own_compilers(self) -> list[Path]:
        return [path for path in self.compilers if str(path.parent) not in ("/usr/bin", "/bin")]
