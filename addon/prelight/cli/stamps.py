"""Tells that a job is done already, from its files alone: Blender is not started."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.release import build_digest, release
from ..output.failures import replacing_file, writing
from .jobs import Job

VERSION = 1
# They change no pixel.
MACHINE_SETTINGS = ("threads", "memory_limit")
UNKNOWN = {"size": -1}

# A file's size, times and hash. None if it is missing, since it matters when it comes back.
Signature = dict[str, Any] | None


def _status(path: Path) -> Signature:
    try:
        status = path.stat()
    except OSError:
        return None
    return {"size": status.st_size, "times": [status.st_mtime_ns, status.st_ctime_ns]}


def _hash(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def sign(paths: Iterable[Path], read_since_ns: int | None = None) -> dict[Path, Signature]:
    """A file that changed after `read_since_ns` may have been read before that, so it matches nothing."""
    signatures: dict[Path, Signature] = {}
    for path in paths:
        digest, status = _hash(path), _status(path)
        is_unsteady = status and read_since_ns and status["times"][1] > read_since_ns
        signatures[path] = UNKNOWN if is_unsteady else status and status | {"sha256": digest}
    return signatures


def _matches(path: Path, signature: Signature) -> bool:
    status = _status(path)
    if status is None or signature is None:
        return status is signature
    if status["size"] != signature["size"]:
        return False
    return bool(status["times"] == signature["times"] or _hash(path) == signature["sha256"])


def _relative(job: Job, path: Path) -> str:
    """So that a project can be moved, and an export does not tell where it was made."""
    try:
        return Path(os.path.relpath(path, job.state_folder)).as_posix()
    except ValueError:  # another drive
        return str(path.absolute())


def _request(job: Job) -> str:
    settings = {name: value for name, value in job.settings.items() if name not in MACHINE_SETTINGS}
    paths = [path and _relative(job, path) for path in (job.scene, job.out, job.save)]
    asked = [VERSION, release(), build_digest(), paths, job.sky, job.light_sets, settings, job.options]
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()


def write_stamp(job: Job, files: dict[Path, Signature], bakes: list[dict[str, Any]]) -> None:
    """`files` are all that the job read and wrote."""
    signatures = {_relative(job, path): signature for path, signature in files.items()}
    with writing(job.state_folder):
        job.state_folder.mkdir(exist_ok=True)
        with replacing_file(job.state_folder / "stamp.json") as partial:
            partial.write_text(json.dumps({"request": _request(job), "files": signatures, "bakes": bakes}))


def standing_bakes(job: Job) -> list[dict[str, Any]] | None:
    """The reports of the last run, if it did what is asked and none of its files has changed."""
    folder = job.state_folder.absolute()
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        stamp = json.loads((folder / "stamp.json").read_bytes())
        if stamp["request"] == _request(job) and all(
            _matches(Path(os.path.normpath(folder / name)), signature)
            for name, signature in stamp["files"].items()
        ):
            return list(stamp["bakes"])
    return None
