"""Dense scatters, such as grass and gravel, take one colour for each copy."""

from collections import Counter, defaultdict

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.mesh_kinds import is_flat, is_sheet
from .objects import Prop, Stage
from .properties import stored
from .roles import Duties

# Of one instancer. Tiles and bricks are instanced too, so without a role it takes foliage or far more.
DENSE = 1_000
DENSE_WITHOUT_ROLE = 10_000
LARGEST_RADIUS = 1.0  # in metres


def find_scatters(scene: bpy.types.Scene, stage: Stage, radii: NDArray[np.float64]) -> None:
    """Changes the settings of their props. `radii` has that of each placement."""
    radii_of = defaultdict(list)
    for prop, radius in zip(stage.props, (radii * scene.unit_settings.scale_length).tolist(), strict=True):
        radii_of[prop].append(radius)
    small = {p for p, own in radii_of.items() if p.settings["is_instance"] and np.mean(own) <= LARGEST_RADIUS}
    counts = Counter[bpy.types.Object]()
    for prop in small:
        counts[prop.source] += len(radii_of[prop])
    duties = Duties(scene)
    for prop in radii_of:
        if _takes_one_colour(prop, counts[prop.source] * (prop in small), duties):
            prop.settings |= {"role": "vertex", "is_one_colour": True}
            if prop.settings["side"] == "front" and is_sheet(prop.shape.mesh):
                prop.settings["side"] = "both"


def _takes_one_colour(prop: Prop, count: int, duties: Duties) -> bool:
    details = (own.vertex_detail for own in map(stored, (prop.source, prop.member)) if own)
    detail = next((each for each in details if each != "auto"), "auto")
    if prop.settings["role"] == "vertex":
        return detail == "each_copy" or (detail == "auto" and count >= DENSE)
    if prop.settings["role"] != "lightmap" or count < DENSE:
        return False
    if duties.of(prop.member, prop.source).role != "inherit":
        return False
    return count >= DENSE_WITHOUT_ROLE or (is_sheet(prop.shape.mesh) and not is_flat(prop.shape.mesh))
