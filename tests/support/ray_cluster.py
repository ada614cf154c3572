"""A real Ray cluster on loopback. Each node is a `ray start` of its own, kept from asking anything outside."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from nightlab.execute.cluster.connection import QUIET
from tests.support.toy import descendants, wait_until

# `ray start` lets a second node join only where it may look its address up, so the answer is given here.
_RAY_START = """
import sys
from ray._private import node, ray_constants, services
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda *_: "127.0.0.1"
node.Node.start_api_server = lambda *_, **__: None
from ray.scripts.scripts import main
main()
"""
# A dead node is noticed in seconds, but not so soon that a loaded machine is taken for one.
_WATCHFUL = {"RAY_health_check_initial_delay_ms": "20000", "RAY_health_check_period_ms": "500"}


class Cluster:
    """Its head runs no trials. A driver needs `environment`."""

    def __init__(self):
        self.folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp")
        self._nodes = []
        self.environment = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address = f"127.0.0.1:{port}"
        head = ["--head", f"--port={port}", "--include-dashboard=false", "--disable-usage-stats", "--no-monitor"]
        self.wait(self._start([*head, f"--temp-dir={self.folder}", "--num-cpus=0"], {}))

    def add(self, cores=1, machine=None, environment=None, gpus=0):
        """Starts a node, and does not wait for it."""
        labels = [f"--labels=nightlab-machine={machine}"] if machine else []
        sizes = [f"--num-cpus={cores}", f"--num-gpus={gpus}", f"--memory={cores << 32}"]
        return self._start([f"--address={self.address}", *sizes, *labels], environment or {})

    def _start(self, flags, environment):
        ports = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        flags = [*flags, *ports, "--node-ip-address=127.0.0.1", f"--object-store-memory={100 << 20}", "--block"]
        own = QUIET | _WATCHFUL | self.environment | {"RAY_TMPDIR": self.folder, "PYTHONUNBUFFERED": "1"}
        own["NIGHTLAB_CACHE"] = f"{self.folder}/cache"
        log = Path(self.folder, f"{len(self._nodes)}.log")
        with log.open("w") as file:
            command = [sys.executable, "-c", _RAY_START, "start", *flags]
            node = subprocess.Popen(command, env=os.environ | own | environment, stdout=file, stderr=file, cwd="/")
        node.log = log
        self._nodes.append(node)
        return node

    def wait(self, *nodes):
        for node in nodes:
            wait_until(lambda node=node: "Ray runtime started" in node.log.read_text() or node.poll() is not None)
            assert node.poll() is None, node.log.read_text()

    def processes(self):
        return {pid for node in self._nodes if node.poll() is None for pid in (node.pid, *descendants(node.pid))}

    def kill(self, node):
        """Youngest first, so that a trial dies while its worker can still report it."""
        for pid in [*sorted(descendants(node.pid), reverse=True), node.pid] if node.poll() is None else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        node.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in reversed(self._nodes):
            self.kill(node)
        shutil.rmtree(self.folder, ignore_errors=True)
