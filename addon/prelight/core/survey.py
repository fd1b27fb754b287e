"""What a few rays tell about the scene before it is laid out. native/bake/survey.h has the method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import records
from .errors import Problem
from .faults import find_faults, inside_out_props
from .snapshot import Snapshot

# Each mirrors a struct of native/bake/survey.h.
GLANCE = np.dtype([("copy", "u4"), ("is_back", "u4"), ("distance", "f4")])
SITE = np.dtype(
    [
        ("copy", "u4"),
        ("twin", "u4"),
        ("area", "f4"),
        ("spaces", "u4", 2),
        ("space_flags", "u4", 2),
        ("glances", GLANCE, (2, 4)),
    ]
)
LAMP_SIGHT = np.dtype([("glances", GLANCE, 32)])

SITES_FOR_FAULTS = 1500
SITES_FOR_SEALING = 16_000
SITES_OF_A_COPY = 12


@dataclass(frozen=True, eq=False)
class Survey:
    is_inside_out: NDArray[np.bool_]  # for each traced copy
    # For each mesh, the triangles that are sealed away in every lightmapped copy.
    sealed: tuple[NDArray[np.bool_] | None, ...] | None = None
    problems: tuple[Problem, ...] = ()


def blank_arrays(snapshot: Snapshot, find_sealed: bool) -> records.Arrays:
    """What the C survey fills."""
    copies = [snapshot.copies[index] for index in records.traced_copies(snapshot)]
    triangles = sum(len(snapshot.meshes[copy.mesh].triangles) for copy in copies)
    sites = min(SITES_FOR_FAULTS + triangles, SITES_FOR_SEALING) if find_sealed else SITES_FOR_FAULTS
    sites += min(SITES_OF_A_COPY * len(copies), 4 * sites if find_sealed else sites)
    return {
        "sites": np.zeros(sites, SITE),
        "lamp_sights": np.zeros(len(snapshot.lamps), LAMP_SIGHT),
        "is_sealed": np.zeros(triangles if find_sealed else 0, np.uint8),
    }


def read_survey(snapshot: Snapshot, arrays: records.Arrays, site_count: int) -> Survey:
    copies = [snapshot.copies[index] for index in records.traced_copies(snapshot)]
    problems = find_faults(snapshot, copies, arrays["sites"][:site_count], arrays["lamp_sights"]["glances"])
    is_inside_out = inside_out_props(copies, arrays["sites"][:site_count])
    if not len(arrays["is_sealed"]):
        return Survey(is_inside_out, None, problems)
    sealed: list[NDArray[np.bool_] | None] = [None] * len(snapshot.meshes)
    flags, end = arrays["is_sealed"].view(np.bool_), 0
    for copy in copies:
        begin, end = end, end + len(snapshot.meshes[copy.mesh].triangles)
        if copy.role == "lightmap":
            so_far = sealed[copy.mesh]
            sealed[copy.mesh] = flags[begin:end] if so_far is None else so_far & flags[begin:end]
    return Survey(is_inside_out, tuple(sealed), problems)
