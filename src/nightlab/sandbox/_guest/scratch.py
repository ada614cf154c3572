"""A scratch folder that is no mount of its own, and so must be measured and emptied file by file."""

import contextlib
import os
import stat
from collections.abc import Iterable, Iterator


def empty(top: str) -> None:
    """Folders are moved up rather than entered, so neither their depth nor their modes matter."""
    while entries := list(os.scandir(top)):
        for entry in entries:
            if _unlinked(entry):
                continue
            for inner in list(os.scandir(entry)):
                if not _unlinked(inner):
                    os.rename(inner, os.path.join(top, os.urandom(16).hex()))
            os.rmdir(entry)


def _unlinked(entry: os.DirEntry[str]) -> bool:
    """A folder is only made accessible."""
    if entry.is_dir(follow_symlinks=False):
        os.chmod(entry, 0o700)
        return False
    os.unlink(entry)
    return True


def is_over(top: str, processes: Iterable[int], most_bytes: int, most_files: int) -> bool:
    """With the files that these processes have deleted and still hold. What cannot be measured is too much."""
    sizes: dict[int, int] = {}
    total = 0
    try:
        for count, file in enumerate(_files(top, processes)):
            total += 512 * file.st_blocks - sizes.get(file.st_ino, 0)
            sizes[file.st_ino] = 512 * file.st_blocks
            if total > most_bytes or count >= most_files:
                return True
    except OSError:
        return True
    return False


def _files(top: str, processes: Iterable[int]) -> Iterator[os.stat_result]:
    waiting = [os.open(top, os.O_PATH)]  # handles, since a path can be longer than the kernel takes
    device = os.fstat(waiting[0]).st_dev
    try:
        while waiting:
            with contextlib.suppress(FileNotFoundError), _readable(waiting.pop()) as folder:
                for name in os.listdir(folder):
                    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                        yield (file := os.lstat(name, dir_fd=folder))
                        if stat.S_ISDIR(file.st_mode):
                            waiting.append(os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder))
    finally:
        for handle in waiting:
            os.close(handle)
    for process in processes:
        with contextlib.suppress(OSError):  # it is ending
            for fd in os.listdir(f"/proc/{process}/fd"):
                with contextlib.suppress(FileNotFoundError):
                    file = os.stat(path := f"/proc/{process}/fd/{fd}")
                    if not file.st_nlink and file.st_dev == device and os.readlink(path).startswith(top):
                        yield file


@contextlib.contextmanager
def _readable(handle: int) -> Iterator[int]:
    """The handle's folder, whatever mode the trial gave it. It closes the handle."""
    path, mode = f"/proc/self/fd/{handle}", os.fstat(handle).st_mode
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, handle)
        if mode & 0o500 != 0o500:
            os.chmod(path, mode | 0o500)
            stack.callback(os.chmod, path, mode)
        stack.callback(os.close, folder := os.open(path, os.O_RDONLY))
        yield folder
