"""Baked light, as the solver hands it back and as views and exports read it. Values are irradiance / pi."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .groups import Gains, LightGroups, Mixer
from .hemispheres import Hemispheres
from .light_field import LightField
from .reflections import Reflections
from .snapshot import Floats, Rgb, Snapshot
from .vertex_light import VertexLight

BASIS_MAPS = ("basis0", "basis1", "basis2")

# The maps of one page by name, each (height, width, 4) with rows bottom-up:
# - "light": the flat light. Alpha is the sun's visibility if the sun is apart, and otherwise 1.
# - BASIS_MAPS, if directional: the light along each basis vector. Their mean is the flat light.
# - "occlusion", if asked for as a map: grey, and 1 in the open.
# - "direct" and "validity", as diagnostics: the lamps' part of "light"; 0 where a texel is buried or mended.
Page = Mapping[str, Floats]


@dataclass(frozen=True)
class Sun:
    """The brightest sun lamp. Probes never hold its direct light, and with a sun mask nothing does."""

    name: str
    direction: tuple[float, float, float]  # towards it, of length 1
    irradiance_over_pi: Rgb  # on a surface that faces it
    angle: float  # of its disc, in full


def sun_of(snapshot: Snapshot) -> Sun | None:
    if snapshot.sun is None:
        return None
    lamp = snapshot.lamps[snapshot.sun]
    x, y, z = lamp.world_from_lamp[:3, 2].tolist()
    length = math.hypot(x, y, z)
    red, green, blue = (value / math.pi for value in lamp.strength)
    return Sun(lamp.name, (x / length, y / length, z / length), (red, green, blue), lamp.angle)


@dataclass(frozen=True, eq=False)
class Light:
    pages: Sequence[Page]
    sun: Sun | None = None
    is_sun_apart: bool = False
    vertices: VertexLight | None = None
    probes: LightField | None = None
    hemispheres: Hemispheres | None = None  # as the scene has them now: no bake makes them
    reflections: Reflections | None = None
    groups: LightGroups | None = None  # the fields above hold their sum

    def mixed(self, gains: Gains) -> "Light":
        """Without groups: each times its gain, by default 1. A map is mixed at each look-up."""
        return Mixer(self, keeps_maps=False).mix(gains)[0]

    def alone(self, group: str) -> "Light":
        """One group's light; for "", that of all else."""
        names = ("", *(self.groups.names if self.groups else ()))
        return self.mixed({name: float(name == group) for name in names})


@dataclass(frozen=True)
class Effort:
    texels: int  # that were traced
    rays: int
    seconds: dict[str, float]  # of each stage of the solver
