"""A real Dask scheduler and worker processes, which listen on the loopback interface only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from distributed import Client

# The servers also answer plain HTTP, on ports of their own.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Loopback(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]
    client: Client


@contextmanager
def loopback_cluster(n_workers):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        contact = Path(folder, "scheduler.json")

        def start(role, *options):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options]
            settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": folder}
            process = subprocess.Popen(command, env=settings, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0", "--scheduler-file", contact)
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(contact.read_text())["address"]
        options = (address, "--no-nanny", "--nthreads", "1")
        workers = [start("worker", *options) for _ in range(n_workers)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(n_workers, timeout=120)
        yield Loopback(address, scheduler, workers, client)
