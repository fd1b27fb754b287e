"""Which objects vertex light suits."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from .batch import Doubles, area_vectors, gather
from .density import nominal_texel_size
from .settings import Settings
from .snapshot import Mesh, Role, Snapshot

# In texels: the widest object that counts as small, and the widest triangles of one that counts as dense.
SMALL_TEXELS = 8
DENSE_TEXELS = 3
# So much of a dense mesh's area lies in such triangles.
DENSE_SHARE = 0.9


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


def _least_texel(mesh: Mesh, metric: Doubles) -> float:
    """From this texel size on, a lightmap would show little that the vertices do not."""
    sized = replace(mesh, positions=mesh.positions @ metric.T)
    corners = sized.positions[mesh.triangles]
    lengths = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    order = lengths.argsort()
    areas = np.linalg.norm(area_vectors(sized), axis=1)[order].cumsum()
    usual = lengths[order[areas.searchsorted(DENSE_SHARE * areas[-1])]]
    return float(min(usual / DENSE_TEXELS, np.ptp(corners, axis=(0, 1)).max() / SMALL_TEXELS))
