"""The scene as plain, immutable data: all that a bake reads. It holds no reference into Blender.

Lengths are in Blender units, and colours are scene linear. Every number is finite.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .errors import Problem
from .finishes import Finish
from .tangents import find_tangents
from .volumes import Volume

Floats = NDArray[np.float32]
Indices = NDArray[np.uint32]
Rgb = tuple[float, float, float]
Role = Literal["lightmap", "vertex", "probe_lit", "shadow_only", "ignored"]
Side = Literal["front", "back", "both"]

BLACK: Rgb = (0.0, 0.0, 0.0)
UV_LAYER = "Lightmap"
# A mesh's custom property: the digest of the Lightmap layer as a bake wrote it. An edit makes it hand-made.
OWN_UVS_KEY = "prelight_uvs"
EVERY_LINK = 2**64 - 1


def digest(*arrays: NDArray[Any]) -> str:
    hashed = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()


@dataclass(frozen=True, eq=False)
class Mesh:
    """One shape in its own space. T is every triangle that Blender has, degenerate ones too."""

    name: str
    positions: Floats  # (V, 3)
    triangles: Indices  # (T, 3) vertices
    corners: Indices  # (T, 3) Blender's face corners: triangles of one face share theirs
    faces: Indices  # (T,) ascending
    normals: Floats  # (T, 3, 3) shading normals
    slots: Indices  # (T,) into each copy's `materials`
    texture_uvs: Floats | None = None  # (T, 3, 2) the UV layer that is active for rendering, as it is
    material_uvs: Floats | None = None  # (T, 3, 2) where each triangle's material reads its textures
    lightmap_uvs: Floats | None = None  # (T, 3, 2) the layer Lightmap, as it is (so perhaps not finite)
    lightmap_is_hand_made: bool = False
    datablock: str | None = None  # the artist's local mesh, if this is exactly that; None if generated
    # By name, and only for an export. The colours that render are also under "".
    uv_layers: dict[str, Floats] = field(default_factory=dict)  # (T, 3, 2)
    colour_layers: dict[str, Floats] = field(default_factory=dict)  # (T, 3, 3)
    named_uvs: Floats | None = None  # (T, 3, 2) `surface_uvs`, if a material names a layer

    @property
    def surface_uvs(self) -> Floats | None:
        """(T, 3, 2) the UVs of each material's normal map, which an export writes as TEXCOORD_0."""
        return self.texture_uvs if self.named_uvs is None else self.named_uvs

    @cached_property
    def tangents(self) -> Floats:
        """(T, 3, 4) the MikkTSpace frame on `surface_uvs`; w is the bitangent's sign. Found on first use."""
        names = ("positions", "triangles", "corners", "faces", "normals")
        return find_tangents(self.surface_uvs, **{name: getattr(self, name) for name in names})


@dataclass(frozen=True, eq=False)
class Copy:
    """A mesh placed in the world."""

    name: str  # unique; the object's own for a plain object
    mesh: int
    world_from_object: NDArray[np.float64]  # (4, 4), before the snapshot's origin is subtracted
    materials: tuple[int, ...]  # for each slot, at least one
    material_names: tuple[str | None, ...] = ()  # for each slot, the `name_full` in Blender
    source: str = ""  # `name_full` of the scene's object that is, or generates, this copy
    is_instance: bool = False
    role: Role = "lightmap"  # an ignored copy, such as a collider, is exported but never traced
    side: Side = "front"  # which side the lightmap lights; both gives their mean
    is_one_colour: bool = False  # with the role vertex: one value for the whole copy, as for grass
    texel_scale: float = 1.0  # 2 gives twice the texels along each axis
    casts_shadow: bool = True
    bounces_light: bool = True  # seen by diffuse rays
    lod_group: int = 0  # siblings share a number above 0
    lod_level: int = 0  # 0 is the finest of its group
    lit_by: int = EVERY_LINK  # bit k: lamps whose `light_link` is k light it
    shadows: int = EVERY_LINK  # bit k: it blocks lamps whose `shadow_link` is k


@dataclass(frozen=True, eq=False)
class Channel:
    """A colour over a surface: `factor` times the texture's nearest texel, which repeats."""

    factor: Rgb = BLACK
    texture: NDArray[np.uint16] | None = None  # (height, width, 3), rows bottom-up, 65535 is 1


@dataclass(frozen=True, eq=False)
class Material:
    """A ray passes straight on, tinted, with the chance max(transmit); otherwise it stops.

    `albedo` and `translucency` apply to rays that stop, so a cut-out's alpha is not in them.
    `emission` is the radiance that leaves each side, alpha included.
    """

    name: str
    albedo: Channel = field(default_factory=Channel)
    translucency: Channel = field(default_factory=Channel)
    emission: Channel = field(default_factory=Channel)
    transmit: Channel = field(default_factory=Channel)
    group: str = ""  # the light group of its emission


@dataclass(frozen=True, eq=False)
class Lamp:
    """A lamp in Cycles' terms. It faces its own -Z."""

    name: str
    kind: Literal["point", "spot", "sun", "rectangle", "ellipse"]
    world_from_lamp: NDArray[np.float64]  # (4, 4) with scale, before the origin is subtracted
    strength: Rgb  # colour x energy x 2^exposure x temperature x node tree, as if Normalize were on
    radius: float = 0.0  # point, spot
    soft_falloff: bool = True  # point, spot
    angle: float = 0.0  # in full: the sun's disc, a spot's cone, an area lamp's spread
    blend: float = 0.0  # spot
    size: tuple[float, float] = (0.0, 0.0)  # an area lamp's, before scale
    # A factor on `strength` by the direction in which light leaves, in the lamp's unscaled frame.
    # Laid out like `Snapshot.sky`, with the largest value 65535.
    pattern: NDArray[np.uint16] | None = None
    casts_shadow: bool = True
    bounce_only: bool = False
    bounce_strength: float = 1.0  # a factor on the light that surfaces reflect of it
    range: float = 0.0  # the distance at which it has faded out; 0 is endless
    is_prelight_only: bool = False  # never live in a game, and so never the sun that is apart
    light_link: int = 0  # 0 to 63; every copy has bit 0
    shadow_link: int = 0
    group: str = ""  # its light group


@dataclass(frozen=True, eq=False)
class Snapshot:
    meshes: tuple[Mesh, ...]
    copies: tuple[Copy, ...]
    materials: tuple[Material, ...]
    lamps: tuple[Lamp, ...]
    # Radiance by direction, (height, width, 3) of any size down to 1 x 1, as Blender lays out a panorama:
    # rows from straight down to straight up, u = 0.5 - atan2(y, x) / (2 pi). The solver finds its suns.
    sky: Floats
    origin: NDArray[np.float64]  # (3,) subtracted, in doubles, from every position that the solver sees
    problems: tuple[Problem, ...] = ()
    shown_materials: tuple[Material, ...] = ()  # `materials` as the eye sees them, with no boost
    finishes: tuple[Finish, ...] = ()  # for each material
    sun: int | None = None  # the lamp that `choose_sun` gave; it stays the sun while a group blackens it
    sky_group: str = ""
    volumes: tuple[Volume, ...] = ()
    live_lamps: tuple[Lamp, ...] = ()  # left out of the bake; only for a view or an export


def choose_sun(lamps: Sequence[Lamp]) -> int | None:
    """The brightest sun lamp that a game can draw live, with a baked mask for its shadow."""
    suns = [
        index
        for index, lamp in enumerate(lamps)
        if lamp.kind == "sun" and any(lamp.strength) and lamp.pattern is None and not lamp.is_prelight_only
    ]
    return max(suns, key=lambda index: sum(lamps[index].strength), default=None)
