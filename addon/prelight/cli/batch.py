"""The command `bake`. Each scene of a batch has its own process, so no crash or leak reaches the next."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from queue import SimpleQueue
from typing import NoReturn

from ..core.errors import Cancelled, PrelightError
from ..core.export_options import ExportOptions
from ..core.settings import Settings
from ..farm import Farm, Share
from ..output.failures import replacing_file, writing
from . import scenes
from .arguments import given_flags
from .job_files import read_job_file
from .jobs import Job, check_apart
from .one_scene import run_job, skipped
from .outcomes import FAILED, FAULTS, Outcome, complain, in_a_line
from .terminal import blender_silenced

CHILD = "--job-from-batch"
REPORT_VERSION = 1
PATHS = ("scene", "out", "save")


def run_bake(arguments: argparse.Namespace) -> int:
    is_batch = len(arguments.scenes) > 1 or _is_job_file(arguments.scenes[0])
    jobs = _jobs(arguments, is_batch)
    for job in jobs:
        job.check()
    check_apart(jobs)
    scenes.check_blender()
    if is_batch:
        return _Batch(arguments.scheduler, arguments.force).run(jobs)
    if not arguments.force and skipped(jobs[0]):
        print(f"Skipped {jobs[0].scene}, which is unchanged. To bake it anyway, pass --force.")
    else:
        run_job(jobs[0], None if arguments.scheduler is None else Share(arguments.scheduler))
    return 0


def _is_job_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _jobs(arguments: argparse.Namespace, is_batch: bool) -> list[Job]:
    """A flag counts for every scene, and for more than a job file's word."""
    out, save, jobs = arguments.out, arguments.save, []
    if is_batch and save:
        raise PrelightError('--save names one file. To save the scenes of a batch, use "save" in a job file.')
    for path in arguments.scenes:
        if _is_job_file(path):
            jobs += read_job_file(path, out)
        elif out or save:
            jobs.append(Job(path, out / path.stem if is_batch else out, save))
        else:
            jobs.append(Job(path, Path(f"{path.stem}_export")))
    flags = {} if arguments.sky is None else {"sky": arguments.sky}
    if arguments.light_set is not None:
        flags |= {"light_sets": (arguments.light_set,), "adds_sets": True}
    settings, options = given_flags(arguments, Settings), given_flags(arguments, ExportOptions)
    return [
        replace(job, settings=job.settings | settings, options=job.options | options, **flags) for job in jobs
    ]


class _Batch:
    def __init__(self, scheduler: str | None, is_forced: bool) -> None:
        self._scheduler, self._is_forced = scheduler, is_forced
        self._shares = SimpleQueue[Share | None]()
        self._is_stopped, self._is_alone = False, True
        self._children: set[subprocess.Popen[bytes]] = set()

    def run(self, jobs: list[Job]) -> int:
        stale = [job for job in jobs if self._is_forced or not skipped(job)]
        shares = self._divide_farm(len(stale)) if stale and self._scheduler is not None else [None]
        self._is_alone = len(shares) == 1
        for share in shares:
            self._shares.put(share)
        signal.signal(signal.SIGINT, lambda *_: self._stop())
        with ThreadPoolExecutor(len(shares)) as threads:
            counts = Counter(threads.map(self._run_one, jobs))
        if self._is_stopped:
            raise Cancelled("Stopped. The same command goes on from here.")
        print(", ".join(f"{counts[status]} {status}" for status in ("baked", "skipped", "failed")) + ".")
        return FAILED if counts["failed"] else 0

    def _divide_farm(self, job_count: int) -> list[Share | None]:
        """Each scene under way has workers of its own, and keeps a Blender open on this machine."""
        assert self._scheduler is not None
        with blender_silenced(), Farm(Share(self._scheduler)) as farm:
            count = min(job_count, len(farm.workers()), os.cpu_count() or 1)
        return [Share(self._scheduler, index, count) for index in range(count)]

    def _stop(self) -> None:
        self._is_stopped = True
        for child in list(self._children):
            if sys.platform != "win32":  # There the console has told them.
                child.send_signal(signal.SIGINT)

    def _run_one(self, job: Job) -> str | None:
        if self._is_stopped:
            return None
        start = time.perf_counter()
        # Asked anew, as an earlier scene may have been saved over a library of this one.
        outcome = None if self._is_forced else skipped(job)
        if outcome:
            print(f"Skipped {job.scene}, which is unchanged.", flush=True)
        else:
            share = self._shares.get()
            try:
                outcome = self._in_child(job, share)
            finally:
                self._shares.put(share)
        if self._is_stopped and outcome.error:
            return None
        if outcome.error:
            print(f"prelight: {job.scene}: {outcome.error}", file=sys.stderr, flush=True)
        try:
            _write_report(job, outcome, time.perf_counter() - start)
        except PrelightError as error:
            complain(error)
            return "failed"
        return outcome.status

    def _in_child(self, job: Job, share: Share | None) -> Outcome:
        print(f"Baking {job.scene}", flush=True)
        try:
            with tempfile.TemporaryDirectory() as folder:
                answer, log = Path(folder, "outcome.json"), Path(folder, "log")
                order = {"job": asdict(job), "share": share, "answer": answer, "is_alone": self._is_alone}
                status = self._wait_for_child(json.dumps(order, default=str), log)
                for line in log.read_text(errors="replace").splitlines():
                    print(f"{job.scene}: {line}", flush=True)
                if answer.exists():
                    return Outcome(**json.loads(answer.read_bytes()))
        except OSError as error:
            return Outcome("failed", in_a_line(error))
        cause = "was killed, perhaps for lack of memory" if status == -9 else f"crashed, with status {status}"
        return Outcome("failed", f"Its process {cause}.")

    def _wait_for_child(self, order: str, log: Path) -> int:
        command, environment = [scenes.blender_program(), "--command", "prelight"], dict(os.environ)
        environment |= dict.fromkeys(("TMPDIR", "TEMP"), str(log.parent))  # so that it leaves nothing behind
        if not command[0]:
            # -P keeps the scenes' folder, which may hold anything, out of the imports.
            command = [sys.executable, "-P", "-m", "prelight"]
            paths = [environment.get("PYTHONPATH"), str(Path(__file__).parents[2])]
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        with log.open("wb") as output:
            child = subprocess.Popen(
                [*command, CHILD], 0, stdin=subprocess.PIPE, stdout=output, env=environment
            )
        self._children.add(child)
        with child:
            assert child.stdin is not None
            child.stdin.write(order.encode() + b"\n")
            status = child.wait()
        self._children.remove(child)
        return status


def _write_report(job: Job, outcome: Outcome, seconds: float) -> None:
    paths = {name: getattr(job, name) for name in PATHS}
    report = {"version": REPORT_VERSION, **paths, "seconds": seconds, **asdict(outcome)}
    with writing(job.report_path):
        job.report_path.parent.mkdir(parents=True, exist_ok=True)
        with replacing_file(job.report_path) as partial:
            partial.write_text(json.dumps(report, indent=2, default=str))


def run_child() -> NoReturn:
    """Takes an order on the standard input, and dies with the batch, which holds that open."""
    lifeline = os.fdopen(os.dup(0), "rb", 0)
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), 0)
    order = json.loads(lifeline.readline())

    def die_with_batch() -> None:
        lifeline.read()
        os._exit(FAILED)

    threading.Thread(target=die_with_batch, daemon=True).start()
    paths = {name: order["job"][name] and Path(order["job"][name]) for name in PATHS}
    try:
        outcome = run_job(
            Job(**order["job"] | paths), order["share"] and Share(*order["share"]), order["is_alone"]
        )
    except FAULTS as error:
        outcome = Outcome("failed", in_a_line(error))
    except Exception as error:
        traceback.print_exc()
        outcome = Outcome("failed", f"A fault in Prelight: {error!r}")
    with replacing_file(Path(order["answer"])) as partial:
        partial.write_text(json.dumps(asdict(outcome)))
    # While the other thread lives, bpy 4.5 hangs in an ordinary exit.
    os._exit(0)
