"""A Dask scheduler and its workers on loopback, started as the manual says."""

import json
import os
import subprocess
import sys

from batches import PATIENCE, wait_until
from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self._folder, self._processes = folder, []

    def __enter__(self):
        announcement = self._folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", announcement)
        wait_until(lambda: announcement.exists() and announcement.read_text().rstrip().endswith("}"))
        self.address = json.loads(announcement.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, *arguments):
        """In an empty folder: no process sees the scenes."""
        home = self._folder / f"process{len(self._processes)}"
        home.mkdir()
        with (home / "log").open("w") as log:
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            self._processes.append(subprocess.Popen(command, cwd=home, stdout=log, stderr=log))
        return self._processes[-1]

    def add_workers(self, count, *more):
        """Returns their processes by address."""
        wanted = len(self.client.nthreads()) + count
        options = "--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", "."
        started = {
            each.pid: each
            for each in (self._start("worker", self.address, *options, *more) for _ in range(count))
        }
        self.client.wait_for_workers(wanted, PATIENCE)
        return {worker: started[pid] for worker, pid in self.client.run(os.getpid).items() if pid in started}
