"""manifest.json: what an export holds, and how to read it. manifest.schema.json declares it."""

from typing import Any

import bpy
import numpy as np

from .axes import y_up
from .folder import FORMAT, MANIFEST, REPORT, SCENE
from .glb import to_json
from .job import Job


def write_manifest(job: Job, scene: bpy.types.Scene, is_plain: bool, content: dict[str, Any]) -> None:
    """The version is the lowest whose readers get the folder right; `is_plain` says that 1 will do."""
    header = {
        "format": FORMAT,
        "version": 1 if is_plain else 2,
        "generator": job.generator,
        "scene": SCENE,
        "report": REPORT,
        "up_axis": "+Y",
        "metres_per_unit": scene.unit_settings.scale_length,
        "light_unit": "irradiance_over_pi",
        "uv_set": "TEXCOORD_1",
        "uv_origin": "top_left",
    }
    clipped = [
        {"file": name, "count": count, "peak": peak, "limit": limit}
        for name, (count, peak, limit) in job.clipped.items()
    ]
    files = sorted({MANIFEST, *(path.name for path in job.folder.iterdir())})
    whole = header | _camera(scene) | content | {"clipped": clipped, "files": files}
    (job.folder / MANIFEST).write_text(to_json(whole, indent=2))


def _camera(scene: bpy.types.Scene) -> dict[str, Any]:
    if not (scene.camera and scene.camera.type == "CAMERA" and np.isfinite(scene.camera.matrix_world).all()):
        return {}
    matrix = np.array(scene.camera.matrix_world.normalized())
    up, forward, position = y_up([matrix[:3, 1], -matrix[:3, 2], matrix[:3, 3]]).tolist()
    return {"camera": {"position": position, "forward": forward, "up": up, "fov": scene.camera.data.angle}}
