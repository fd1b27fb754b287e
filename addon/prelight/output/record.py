"""The record of a bake: one custom property of the scene, which Blender keeps with or without the add-on."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.layout import Placement
from ..core.lazy import Lazy
from ..core.snapshot import Indices
from .light_files import LightFiles
from .pages import page_source, read_source
from .report import Report

KEY = "prelight_bake"
SETS_KEY = "prelight_sets"
VERSION = 2
NO_SHAPE = -1


@dataclass(frozen=True, eq=False)
class Shape:
    """A mesh's layout. The UVs themselves lie in a Blender mesh: the artist's, or else `derived`."""

    geometry: str  # digest
    uvs: str  # digest of that Blender mesh's Lightmap layer
    parts: Indices | None  # None if all is part 0
    derived: bpy.types.Mesh | None = None


@dataclass(frozen=True, eq=False)
class Receiver:
    """A copy as it was baked. Its name only breaks ties, and tells the artist what has gone."""

    name: str
    role: str
    mesh: int  # into `Record.geometry`
    look: int  # into `Inputs.looks`
    shape: int  # NO_SHAPE unless it is lightmapped
    world_from_object: NDArray[np.float64]
    placements: tuple[Placement, ...]


@dataclass(frozen=True)
class Inputs:
    """What decided the light, besides the receivers: digests, and the names to report them by."""

    looks: Sequence[str] = ()
    materials: Sequence[str] = ()
    lamps: Mapping[str, str] = field(default_factory=dict)
    lamp_places: Mapping[str, str] = field(default_factory=dict)
    sky: str = ""
    volumes: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, str] = field(default_factory=dict)
    scales: str = ""
    scene_settings: Mapping[str, Any] = field(default_factory=dict)  # the report has those that were used
    whole: str = ""  # in place of all these, in a bake from version 1
    unseen: Sequence[str] = ()  # changes that only a part of the scene has been baked with


@dataclass(frozen=True, eq=False)
class Record:
    """Refers to datablocks, so it must not outlive an undo or the loading of a file.

    Geometry and receivers are in the order of the meshes and copies that were baked.
    """

    geometry: tuple[str, ...]
    shapes: tuple[Shape, ...]
    receivers: tuple[Receiver, ...]
    page_sizes: tuple[tuple[int, int], ...]
    texel_size: float
    inputs: Inputs
    pages: tuple[dict[str, bpy.types.Image | None], ...]  # by map; None where the artist deleted the image
    light: str  # `LightFiles.description`
    arrays: tuple[bpy.types.Image | None, ...]  # `LightFiles.arrays`, if there are any
    companion: bpy.types.Scene | None
    report: Report
    groups: tuple[str, ...]
    marks: str  # see `outdated.take_marks`


def has_bake(scene: bpy.types.Scene) -> bool:
    return KEY in scene


def write_record(scene: bpy.types.Scene, record: Record) -> None:
    scene[KEY] = to_property(record)


def read_record(scene: bpy.types.Scene) -> Record:
    return from_property(_stored(scene))


def shelved_records(scene: bpy.types.Scene) -> list[Record]:
    """Those of the light sets that are not the active one."""
    check_version(scene)
    entries = scene[SETS_KEY]["sets"].values() if SETS_KEY in scene else ()
    return [from_property(entry["bake"]) for entry in entries if "bake" in entry]


def shares_layout(first: Record, second: Record) -> bool:
    def places(record: Record) -> Counter[Any]:
        return Counter((record.geometry[r.mesh], r.placements) for r in record.receivers if r.placements)

    return first.page_sizes == second.page_sizes and places(first) == places(second)


def to_property(record: Record) -> dict[str, Any]:
    shapes, receivers = record.shapes, record.receivers
    placements = [(p.page, *p.scale, *p.offset) for receiver in receivers for p in receiver.placements]
    index = {
        "geometry": record.geometry,
        "shapes": [(shape.geometry, shape.uvs) for shape in shapes],
        "receivers": [(r.name, r.role, r.mesh, r.look, r.shape, len(r.placements)) for r in receivers],
        "page_sizes": record.page_sizes,
        "maps": [list(page) for page in record.pages],
        "texel_size": record.texel_size,
    }
    return {
        "version": VERSION,
        "index": json.dumps(index, default=lambda number: number.item()),
        "inputs": json.dumps(asdict(record.inputs)),
        "transforms": np.array([r.world_from_object for r in receivers], np.float64).ravel(),
        "placements": np.array(placements, np.float64).ravel(),
        "parts": {str(k): s.parts.astype(np.int32) for k, s in enumerate(shapes) if s.parts is not None},
        "derived": {str(k): s.derived for k, s in enumerate(shapes) if s.derived},
        "pages": {str(k): page for k, page in enumerate(record.pages)},
        "light": record.light,
        "arrays": {str(k): image for k, image in enumerate(record.arrays)},
        "companion": record.companion,
        "report": record.report.to_json(),
        "groups": json.dumps(record.groups),
        "marks": record.marks,
    }


def from_property(stored: Any) -> Record:
    if stored["version"] == 1:
        stored = _from_version_1(stored)
    index = json.loads(stored["index"])
    parts = {int(k): np.array(values, np.uint32) for k, values in stored["parts"].items()}
    derived = {int(k): mesh for k, mesh in stored["derived"].items()}
    transforms = np.array(stored["transforms"], np.float64).reshape(-1, 4, 4)
    rows = np.array(stored["placements"], np.float64).reshape(-1, 5).tolist()
    placements = (Placement(int(page), (sx, sy), (x, y)) for page, sx, sy, x, y in rows)
    return Record(
        geometry=tuple(index["geometry"]),
        shapes=tuple(
            Shape(geometry, uvs, parts.get(k), derived.get(k))
            for k, (geometry, uvs) in enumerate(index["shapes"])
        ),
        receivers=tuple(
            Receiver(name, role, mesh, look, shape, transform, tuple(next(placements) for _ in range(count)))
            for (name, role, mesh, look, shape, count), transform in zip(
                index["receivers"], transforms, strict=True
            )
        ),
        page_sizes=tuple(tuple(size) for size in index["page_sizes"]),
        texel_size=index["texel_size"],
        inputs=Inputs(**json.loads(stored["inputs"])),
        pages=tuple(
            {name: stored["pages"][str(k)].get(name) for name in names}
            for k, names in enumerate(index["maps"])
        ),
        light=stored["light"],
        arrays=tuple(stored["arrays"].values()),
        companion=stored.get("companion"),
        report=Report.from_json(stored["report"]),
        groups=_groups(stored),
        marks=stored.get("marks", ""),
    )


def _from_version_1(stored: Any) -> dict[str, Any]:
    """That has one map to a page and no other light, and lists only lightmapped copies."""
    index = json.loads(stored["index"])
    pages = range(len(index["page_sizes"]))
    index |= {
        "geometry": [geometry for geometry, _ in index["shapes"]],
        "receivers": [
            (name, "lightmap", shape, 0, shape, count) for name, shape, count in index["receivers"]
        ],
        "maps": [["light"] for _ in pages],
    }
    return dict(stored.items()) | {
        "index": json.dumps(index),
        "inputs": json.dumps({"whole": index["lighting"]}),
        "pages": {str(k): {"light": stored["pages"].get(str(k))} for k in pages},
        "light": json.dumps({"fields": {"pages": []}}),
        "arrays": {},
    }


def read_files(record: Record) -> LightFiles:
    """Maps that lie beside the .blend are read when they are looked up."""

    def encoded(page: dict[str, bpy.types.Image | None]) -> Lazy[bytes]:
        sources = {name: page_source(image) for name, image in page.items()}
        return Lazy(sources, lambda name: read_source(sources[name]))

    arrays = read_source(page_source(record.arrays[0])) if record.arrays else None
    return LightFiles(tuple(map(encoded, record.pages)), record.light, arrays, record.groups)


def write_report(scene: bpy.types.Scene, report: Report) -> None:
    _stored(scene)["report"] = report.to_json()


def read_report(scene: bpy.types.Scene) -> Report:
    return Report.from_json(_stored(scene)["report"])


def read_inputs(scene: bpy.types.Scene) -> Inputs:
    return Inputs(**json.loads(_stored(scene).get("inputs", "{}")))


def read_groups(scene: bpy.types.Scene) -> tuple[str, ...]:
    """The light groups that the scene's bake keeps apart."""
    return _groups(scene.get(KEY, {}))


def _groups(stored: Any) -> tuple[str, ...]:
    return tuple(json.loads(stored.get("groups", "[]")))


def check_version(scene: bpy.types.Scene) -> None:
    if any(key in scene and scene[key]["version"] > VERSION for key in (KEY, SETS_KEY)):
        raise PrelightError(f'The scene "{scene.name}" was baked by a newer Prelight. Update Prelight.')


def _stored(scene: bpy.types.Scene) -> Any:
    if not has_bake(scene):
        raise PrelightError(f'The scene "{scene.name}" holds no bake. Bake it first.')
    check_version(scene)
    return scene[KEY]
