"""The MI maps. They are not colours, so they are half floats in any encoding."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from ..core.details import Detail
from ..output.pages import decode_map, page_source, read_source
from .images import write_half_dds
from .job import Job
from .showing import Showing


def top_down_transform(detail: Detail) -> list[list[float]]:
    """The two rows of the map from TEXCOORD_0 to the image, both with V down."""
    a, b, x, c, d, y = detail.image_from_uv
    return [[a, 0.0 - b, b + x], [0.0 - c, d, 1 - d - y]]


def read_relief_files(showing: Showing) -> dict[str, bytes | Path]:
    """By the image's name."""
    reliefs = [detail.relief for detail in showing.details.values() if detail.relief]
    names = {name for relief in reliefs for name in (relief.weights, relief.normals)}
    return {image.name_full: page_source(image) for image in bpy.data.images if image.name_full in names}


def write_reliefs(job: Job, showing: Showing, files: Mapping[str, bytes | Path]) -> list[dict[str, Any]]:
    """Materials that share their maps share the files."""
    written: dict[object, dict[str, Any]] = {}
    entries = []
    for name, detail in sorted(showing.details.items()):
        if (relief := detail.relief) is None:
            continue
        job.progress.check()
        if relief not in written:
            maps = {"weights": relief.weights, "normal": relief.normals}
            written[relief] = {
                kind: _write(job, f"relief_{len(written)}_{kind}", read_source(files[image]))
                for kind, image in maps.items()
            }
        entries.append({"material": name, "uv_transform": top_down_transform(detail), **written[relief]})
    return entries


def _write(job: Job, stem: str, encoded: bytes) -> dict[str, Any]:
    if job.options.encoding == "exr":
        (job.folder / f"{stem}.exr").write_bytes(encoded)
        return {"file": f"{stem}.exr", "encoding": "exr_half"}
    write_half_dds(job.folder / f"{stem}.dds", decode_map(encoded)[::-1])
    return {"file": f"{stem}.dds", "encoding": "dds_half"}
