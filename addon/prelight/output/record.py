"""The record of a bake: one custom property of the scene, which Blender keeps with or without the add-on."""

import json
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.layout import Placement
from ..core.snapshot import Indices
from .report import Report

KEY = "prelight_bake"
VERSION = 1


@dataclass(frozen=True, eq=False)
class Shape:
    """A mesh's layout. The UVs themselves lie in a Blender mesh: the artist's, or else `derived`."""

    geometry: str  # digest
    uvs: str  # digest of that Blender mesh's Lightmap layer
    parts: Indices | None  # None if all is part 0
    derived: bpy.types.Mesh | None = None


@dataclass(frozen=True, eq=False)
class Receiver:
    """A baked copy. Its name only breaks ties."""

    name: str
    shape: int
    world_from_object: NDArray[np.float64]
    placements: tuple[Placement, ...]


@dataclass(frozen=True, eq=False)
class Record:
    """Refers to datablocks, so it must not outlive an undo or the loading of a file."""

    shapes: tuple[Shape, ...]
    receivers: tuple[Receiver, ...]
    pages: tuple[bpy.types.Image | None, ...]  # None where the artist has deleted the image
    page_sizes: tuple[tuple[int, int], ...]
    texel_size: float
    lighting: str  # digest of all that decides the light
    companion: bpy.types.Scene | None


def has_bake(scene: bpy.types.Scene) -> bool:
    return KEY in scene


def write_record(scene: bpy.types.Scene, record: Record, report: Report) -> None:
    shapes, receivers = record.shapes, record.receivers
    placements = [(p.page, *p.scale, *p.offset) for receiver in receivers for p in receiver.placements]
    index = {
        "shapes": [(shape.geometry, shape.uvs) for shape in shapes],
        "receivers": [(r.name, r.shape, len(r.placements)) for r in receivers],
        "page_sizes": record.page_sizes,
        "texel_size": record.texel_size,
        "lighting": record.lighting,
    }
    scene[KEY] = {
        "version": VERSION,
        "index": json.dumps(index, default=lambda number: number.item()),
        "transforms": np.array([r.world_from_object for r in receivers], np.float64).ravel(),
        "placements": np.array(placements, np.float64).ravel(),
        "parts": {str(k): s.parts.astype(np.int32) for k, s in enumerate(shapes) if s.parts is not None},
        "derived": {str(k): s.derived for k, s in enumerate(shapes) if s.derived},
        "pages": {str(k): image for k, image in enumerate(record.pages)},
        "companion": record.companion,
        "report": report.to_json(),
    }


def read_record(scene: bpy.types.Scene) -> Record:
    stored = _stored(scene)
    index = json.loads(stored["index"])
    parts = {int(k): np.array(values, np.uint32) for k, values in stored["parts"].items()}
    derived = {int(k): mesh for k, mesh in stored["derived"].items()}
    transforms = np.array(stored["transforms"], np.float64).reshape(-1, 4, 4)
    rows = np.array(stored["placements"], np.float64).reshape(-1, 5).tolist()
    placements = (Placement(int(page), (sx, sy), (x, y)) for page, sx, sy, x, y in rows)
    return Record(
        shapes=tuple(
            Shape(geometry, uvs, parts.get(k), derived.get(k))
            for k, (geometry, uvs) in enumerate(index["shapes"])
        ),
        receivers=tuple(
            Receiver(name, shape, transform, tuple(next(placements) for _ in range(count)))
            for (name, shape, count), transform in zip(index["receivers"], transforms, strict=True)
        ),
        pages=tuple(stored["pages"].get(str(k)) for k in range(len(index["page_sizes"]))),
        page_sizes=tuple(tuple(size) for size in index["page_sizes"]),
        texel_size=index["texel_size"],
        lighting=index["lighting"],
        companion=stored.get("companion"),
    )


def write_report(scene: bpy.types.Scene, report: Report) -> None:
    _stored(scene)["report"] = report.to_json()


def read_report(scene: bpy.types.Scene) -> Report:
    return Report.from_json(_stored(scene)["report"])


def check_version(scene: bpy.types.Scene) -> None:
    if has_bake(scene) and scene[KEY]["version"] > VERSION:
        raise PrelightError(f'The scene "{scene.name}" was baked by a newer Prelight. Update Prelight.')


def _stored(scene: bpy.types.Scene) -> Any:
    if not has_bake(scene):
        raise PrelightError(f'The scene "{scene.name}" holds no bake. Bake it first.')
    check_version(scene)
    return scene[KEY]
