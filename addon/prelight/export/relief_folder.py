"""The folder of `prelight relief`. It replaces the maps of an earlier trace, and nothing else."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..core.details import Relief
from ..core.errors import PrelightError, Problem
from ..core.progress import Progress
from ..core.relief import Recipe
from ..output.failures import check_writable, staging_in, writing
from ..output.pages import encode_page

FORMAT, VERSION = "prelight relief", 1
RECORD = "relief.json"
MAPS = ("weights.exr", "bent_normal.exr", "micro_occlusion.exr")


def _record(folder: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        return record if record["format"] == FORMAT else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def check_folder(folder: Path) -> None:
    """Fails as writing would, but at once and without a trace."""
    check_writable(folder)
    with writing(folder):
        present = [name for name in (*MAPS, RECORD) if (folder / name).exists()]
    if present and not _record(folder):
        raise PrelightError(
            f"{folder / present[0]} is not from Prelight, and would be overwritten. "
            "Move it, or choose another folder."
        )


def earlier_problems(folder: Path, key: str) -> tuple[Problem, ...] | None:
    """If the folder already holds these very maps, what was amiss with their source."""
    record = _record(folder)
    try:
        is_whole = record["bytes"] == {name: (folder / name).stat().st_size for name in MAPS}
        return tuple(Problem(**p) for p in record["problems"]) if is_whole and record["key"] == key else None
    except (OSError, KeyError, TypeError):
        return None


def write_folder(
    folder: Path,
    relief: Relief,
    key: str,
    recipe: Recipe,
    problems: Sequence[Problem],
    library: Any,
    progress: Progress,
) -> None:
    bent = relief.normals[..., :3] * np.float32(0.5) + np.float32(0.5)
    maps = dict(zip(MAPS, (relief.weights[..., :3], bent, relief.normals[..., 3:]), strict=True))
    with ThreadPoolExecutor() as pool:
        files = dict(
            zip(maps, pool.map(lambda m: encode_page(library, m, progress), maps.values()), strict=True)
        )
    record = {
        "format": FORMAT,
        "version": VERSION,
        **{name: getattr(recipe, name) for name in ("kind", "depth", "albedo")},
        "key": key,
        "bytes": {name: len(encoded) for name, encoded in files.items()},
        "problems": [asdict(problem) for problem in problems],
    }
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with staging_in(folder) as staging:
            # The record goes first without its key, and last with it: maps of two traces are never trusted.
            steps = [(RECORD, _json(record | {"key": ""})), *files.items(), (RECORD, _json(record))]
            for number, (_, data) in enumerate(steps):
                Path(staging, str(number)).write_bytes(data)
            for number, (name, _) in enumerate(steps):
                Path(staging, str(number)).replace(folder / name)


def _json(record: dict[str, Any]) -> bytes:
    return json.dumps(record, indent=2, default=float).encode()
