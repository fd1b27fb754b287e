"""The light field: probes at the corners of an octree's cells, which walls divide. See docs/probes.md."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .boxes import Boxes, Doubles, reach, table, texels
from .errors import PrelightError
from .progress import Progress
from .records import Arrays
from .settings import MAX_THREADS
from .snapshot import Floats, Indices

# The kinds of node that are not walls. These, the states and the channels mirror native/probes/field.h.
EIGHTHS, LEAF, OUTSIDE = -1, -2, -3
# A probe is traced at its corner, or nearby if the corner is buried or beyond a wall. A blended one lies on
# a larger cell and follows it. A filled one is deep in a solid, and repeats the nearest that is not.
TRACED, MOVED, BLENDED, FILLED = range(4)
HARMONICS, OCTANTS, CUBE = slice(0, 9), slice(9, 17), slice(17, 23)
CHANNELS = 23
# Corners, children and octants share one order: 4 * (+x) + 2 * (+y) + (+z).
CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)])
MOST_CUBES = 2**18


def pack(harmonics: Floats, sun_visibility: Floats) -> Floats:
    """(P, 7, 4): the first eight harmonics of red, of green, of blue; the ninth's colour; the sun."""
    first = harmonics[:, :8].transpose(0, 2, 1).reshape(-1, 24)
    return np.column_stack([first, harmonics[:, 8], sun_visibility]).reshape(-1, 7, 4)


@dataclass(frozen=True, eq=False)
class FieldLayout:
    """Where the probes are. It serves every light group of a bake."""

    low: Doubles  # (3,) the root cube's corner in the world
    size: float  # and its width
    spacing: float  # that was asked for
    volumes: Boxes  # a look-up first moves to the nearest point of these
    # (N, 2) kind and index; the root is first. EIGHTHS: eight children from the index on. LEAF: a row of
    # `corners`. OUTSIDE: of every volume. 0 or more: that row of `walls`; the children are behind, in front.
    nodes: NDArray[np.int32]
    walls: Floats  # (W, 4) in front, dot(xyz, p) + w >= 0, with p from 0 to 1 across the cell
    corners: Indices  # (L, 8) probes
    cells: Floats  # (C, 4) each undivided cube's low corner, from `low`, and its width
    positions: Floats  # (P, 3) from `low`
    states: NDArray[np.uint8]  # (P,) traced and moved probes come first
    parents: Indices  # (B, 4) each of the last B probes is the mean of four earlier ones
    rooms: Boxes  # rooms and open areas, the largest first
    room_centres: Doubles  # (R, 3) a point in the open in each

    @property
    def traced_count(self) -> int:
        return len(self.positions) - len(self.parents)

    def look_up(self, points: ArrayLike, rows: Floats, normals: Floats | None = None) -> Floats:
        """Blends `rows`, one for each probe. With normals, they are `packed` and give irradiance / pi."""
        at = np.ascontiguousarray(points, np.float64)
        width = math.prod(rows.shape[1:])
        found = np.empty((len(at), *(rows.shape[1:] if normals is None else (3,))), np.float32)
        arrays: Arrays = {
            "root": np.append(self.low, self.size),
            "volumes": self.volumes,
            "nodes": self.nodes,
            "walls": self.walls,
            "corners": self.corners,
            "rows": np.ascontiguousarray(rows),
            "points": at,
            "normals": np.empty(0, np.float32) if normals is None else normals,
            "found": found,
        }
        Progress().call(_native.look_up_field, arrays, min(os.cpu_count() or 1, MAX_THREADS), width)
        return found


@dataclass(frozen=True, eq=False)
class AmbientCubes:
    low: Doubles  # (3,) where cube [0, 0, 0] is in the world
    spacing: float
    faces: Floats  # (X, Y, Z, 6, 3) irradiance / pi towards +X, -X, +Y, -Y, +Z, -Z

    def table(self) -> Floats:
        return table(np.append(self.low, self.spacing), texels(self.faces.shape[:3]), texels(self.faces))


@dataclass(frozen=True, eq=False)
class LightField:
    """All light but the sun's direct light."""

    layout: FieldLayout
    # (P, CHANNELS, 3), linear in the lamps. HARMONICS: of irradiance / pi, before they are kept from going
    # negative. OCTANTS: mean radiance. CUBE: irradiance / pi towards +X, -X, +Y, -Y, +Z, -Z.
    values: Floats
    sun_visibility: Floats  # (P,)

    @cached_property
    def harmonics(self) -> Floats:
        """(P, 9, 3), never negative: 1, y, z, x, xy, yz, 3z^2 - 1, xz, x^2 - y^2, each orthonormal."""
        harmonics = np.array(self.values[:, HARMONICS], np.float32, order="C")
        Progress().call(_native.lift_harmonics, {"harmonics": harmonics}, 1)
        return harmonics

    @cached_property
    def packed(self) -> Floats:
        return pack(self.harmonics, self.sun_visibility)

    def light(self, points: ArrayLike, normals: ArrayLike) -> Floats:
        """(n, 3) irradiance / pi."""
        at, facing = np.asarray(points, np.float64), np.ascontiguousarray(normals, np.float32)
        if at.ndim != 2 or at.shape[1] != 3 or facing.shape != at.shape:
            raise PrelightError(
                f"Points and normals must both have the shape (n, 3), not {at.shape} and {facing.shape}."
            )
        return self.layout.look_up(at, self.packed, facing)

    def ambient_cubes(self, spacing: float = 0) -> AmbientCubes:
        """By default at half the field's spacing. Never more than MOST_CUBES."""
        layout = self.layout
        centres, halves = layout.volumes[:, 0, :3], reach(layout.volumes)
        low, high = (centres - halves).min(axis=0), (centres + halves).max(axis=0)
        spacing = spacing or layout.spacing / 2
        while np.prod(counts := np.ceil((high - low) / spacing) + 1) > MOST_CUBES:
            spacing *= 1.1
        low = (low + high - (counts - 1) * spacing) / 2
        steps = np.moveaxis(np.indices(counts.astype(int).tolist()), 0, -1)
        faces = layout.look_up(low + spacing * steps.reshape(-1, 3), self.values[:, CUBE])
        return AmbientCubes(low, spacing, faces.reshape(*steps.shape[:3], 6, 3))

    def table(self) -> Floats:
        layout = self.layout
        parts: list[NDArray[Any]] = [
            layout.volumes,
            texels(layout.nodes),
            layout.walls,
            layout.corners,
            self.packed,
        ]
        starts = 3 + np.cumsum([part.size // 4 for part in parts[:-1]])
        return table(np.append(layout.low, layout.size), starts, texels([len(layout.volumes)]), *parts)
