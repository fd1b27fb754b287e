"""Charts and densities -> pages."""

import math
from dataclasses import dataclass

import numpy as np

from . import _native
from .batch import Doubles
from .density import Demand, refuse_excess
from .errors import PrelightError
from .progress import Progress
from .settings import Settings
from .snapshot import Floats, Indices

# Packing in a budget of pages stops at this share of them, or after this many tries that fit.
FULL_ENOUGH = 0.96
REFINEMENTS = 4


@dataclass(frozen=True, eq=False)
class Packing:
    """pl_arrangement in native/atlas/arrange.h."""

    texel_size: float
    uvs: Floats
    parts: Indices
    part_counts: Indices
    density_shares: Floats
    placements: Doubles  # (P, 5): page, scale, offset; for each copy of the batch, for each part
    page_sizes: Indices  # (pages, 2)

    @property
    def texels(self) -> float:
        return float(self.page_sizes.prod(axis=1).sum())


def pack(demand: Demand, texel_size: float, settings: Settings, progress: Progress) -> Packing:
    """Packs the last mip level: charts that stay apart there do so in every finer one."""
    refuse_excess(demand, texel_size, settings.page_size)
    step = settings.mip_step
    batch, charts, densities = demand.batch, demand.charts, demand.at(texel_size)
    turns, shifts = batch.world_from_object[:, :, :3].reshape(-1, 9), batch.world_from_object[:, :, 3]
    uvs, parts = np.empty_like(charts.uvs), np.empty_like(charts.faces)
    part_counts, shares = np.zeros(len(batch.meshes), np.uint32), np.empty(len(charts.records), np.float32)
    arrays = {
        "triangle_starts": charts.triangle_starts,
        "copy_starts": batch.copy_starts,
        "is_kept": demand.least_densities > 0,
        "copies": np.column_stack([turns, shifts, densities.of_copies]).astype(np.float32),
        "charts": charts.records,
        "densities": np.clip(densities.of_charts / step, 1e-30, 1e30).astype(np.float32),
        "chart_of_triangles": charts.of_triangles,
        "faces": charts.faces,
        "uvs": charts.uvs,
        "packed_uvs": uvs,
        "parts": parts,
        "part_counts": part_counts,
        "density_shares": shares,
    }
    placed, sizes = progress.call(_native.arrange, arrays, settings.thread_count, settings.page_size // step)
    placements, page_sizes = (
        np.frombuffer(placed).reshape(-1, 5),
        np.frombuffer(sizes, np.uint32).reshape(-1, 2) * np.uint32(step),
    )
    return Packing(texel_size, uvs, parts, part_counts, shares, placements, page_sizes)


def pack_in_budget(demand: Demand, texel_size: float, settings: Settings, progress: Progress) -> Packing:
    """The finest packing found within `settings.fit_pages`, starting from a guess."""
    capacity = settings.fit_pages * settings.page_size**2
    too_fine = 0.0
    while len((best := pack(demand, texel_size, settings, progress)).page_sizes) > settings.fit_pages:
        if demand.texels(texel_size).sum() <= 1.001 * demand.texels(1e6 * texel_size).sum():
            raise PrelightError(
                f"The scene needs {len(best.page_sizes)} pages of {settings.page_size} at any texel size, "
                f"not {settings.fit_pages}. Allow more or larger pages, or lightmap fewer objects."
            )
        growth = 1.02 * max(math.sqrt(best.texels / capacity), 1)
        # Each miss at least doubles the step: gutters never shrink, so the estimate alone could crawl.
        too_fine, texel_size = (
            texel_size,
            texel_size * max(growth, (texel_size / (too_fine or texel_size)) ** 2),
        )
    for _ in range(REFINEMENTS):
        if best.texels >= FULL_ENOUGH * capacity or best.texel_size < 1.02 * too_fine:
            break
        guess = 1.01 * best.texel_size * math.sqrt(best.texels / capacity)
        finer = pack(demand, max(guess, math.sqrt(too_fine * best.texel_size)), settings, progress)
        if len(finer.page_sizes) > settings.fit_pages:
            too_fine = finer.texel_size
        elif finer.texels > best.texels:
            best = finer
        else:
            break
    return best
