"""Which objects vertex light suits. Any thread may ask."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from . import stages
from .batch import area_vectors, gather
from .density import nominal_texel_size
from .errors import Problem
from .progress import Progress
from .settings import Settings
from .snapshot import Mesh, Role, Snapshot
from .solver import Solver
from .vertices import coarse_meshes

# In texels: the widest object that counts as small, and the widest triangles of one that counts as dense.
SMALL_TEXELS = 8
DENSE_TEXELS = 3
# So much of a dense mesh's area lies in such triangles.
DENSE_SHARE = 0.9


def find_coarse_meshes(snapshot: Snapshot, settings: Settings, progress: Progress) -> tuple[Problem, ...]:
    """What a bake would report, from a draft of the vertices alone."""
    is_fitted = [copy.role == "vertex" and not copy.is_one_colour for copy in snapshot.copies]
    if not any(is_fitted):
        return ()
    copies = tuple(
        replace(copy, role="shadow_only") if copy.role in ("lightmap", "vertex") and not fitted else copy
        for copy, fitted in zip(snapshot.copies, is_fitted, strict=True)
    )
    draft = Settings(
        quality="draft",
        bounces=min(settings.bounces, 2),
        minimum_ambient=settings.minimum_ambient,
        threads=settings.threads,
        embree_library=settings.embree_library,
    )
    solver = Solver(replace(snapshot, copies=copies), draft, progress)
    places = stages.place(solver)
    stages.light(solver, places)
    return coarse_meshes(snapshot, places.vertices)


def propose_roles(snapshot: Snapshot, settings: Settings) -> dict[str, Role]:
    """By `Copy.source`, for all that keep light: vertex if each of its copies is small or dense."""
    lit = [index for index, copy in enumerate(snapshot.copies) if copy.role in ("lightmap", "vertex")]
    if not lit:
        return {}
    batch = gather(snapshot, lit)
    texel_size = settings.texel_size or nominal_texel_size(batch)
    least_texel = [
        _least_texel(mesh, metric) for mesh, metric in zip(batch.meshes, batch.metrics, strict=True)
    ]
    suits = np.repeat(least_texel, batch.copy_counts) * batch.scales <= texel_size
    by_source: dict[str, bool] = defaultdict(lambda: True)
    for copy, is_suited in zip(batch.copies, suits.tolist(), strict=True):
        by_source[copy.source] &= is_suited or copy.is_one_colour
    return {name: "vertex" if by_source[name] else "lightmap" for name in sorted(by_source)}


def _least_texel(mesh: Mesh, metric: np.ndarray) -> float:
    """From this texel size on, a lightmap would show little that the vertices do not."""
    sized = replace(mesh, positions=mesh.positions @ metric.T)
    corners = sized.positions[mesh.triangles]
    lengths = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    order = lengths.argsort()
    areas = np.linalg.norm(area_vectors(sized), axis=1)[order].cumsum()
    usual = lengths[order[areas.searchsorted(DENSE_SHARE * areas[-1])]]
    return float(min(usual / DENSE_TEXELS, np.ptp(corners, axis=(0, 1)).max() / SMALL_TEXELS))
