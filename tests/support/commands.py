"""Runs the command in a process of its own that is forked with nightlab loaded, which saves a second a call."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload([__name__, "tests.support.preloaded"])


def cli(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        words, files = [*map(str, arguments)], [Path(folder, name) for name in ("out", "err")]
        process = _FORKING.Process(target=_main, args=(words, dict(os.environ), os.getcwd(), files))
        process.start()
        process.join(300)
        process.kill()
        out, err = (file.read_text() for file in files)
    assert "Traceback" not in err and process.exitcode is not None, err
    return subprocess.CompletedProcess(arguments, process.exitcode, out, err)


def _main(words, environment, folder, files):
    from nightlab.cli.app import main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    for descriptor, file in enumerate(files, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv, sys.path[:] = ["nightlab", *words], [path for path in sys.path if path != str(Path(__file__).parents[2])]
    try:
        main()
    finally:
        atexit._run_exitfuncs()
