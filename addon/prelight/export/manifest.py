"""manifest.json: what an export holds, and how to read it. manifest.schema.json declares it."""

from typing import Any

from .folder import FORMAT, MANIFEST, REPORT, SCENE
from .glb import to_json
from .job import Job
from .outline import Outline


def write_manifest(
    job: Job, generator: str, outline: Outline, is_plain: bool, content: dict[str, Any]
) -> None:
    """The version is the lowest whose readers get the folder right; `is_plain` says that 1 will do."""
    header = {
        "format": FORMAT,
        "version": 1 if is_plain else 2,
        "generator": generator,
        "scene": SCENE,
        "report": REPORT,
        "up_axis": "+Y",
        "metres_per_unit": outline.metres_per_unit,
        "light_unit": "irradiance_over_pi",
        "uv_set": "TEXCOORD_1",
        "uv_origin": "top_left",
    }
    clipped = [
        {"file": name, "count": count, "peak": peak, "limit": limit}
        for name, (count, peak, limit) in job.clipped.items()
    ]
    files = sorted({MANIFEST, *(path.name for path in job.folder.iterdir())})
    camera = {"camera": outline.camera} if outline.camera else {}
    whole = header | camera | content | {"clipped": clipped, "files": files}
    (job.folder / MANIFEST).write_text(to_json(whole, indent=2))
