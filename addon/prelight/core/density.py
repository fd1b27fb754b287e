"""How many texels each chart gets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .batch import Batch, Doubles, Flags, area_vectors, cofactors
from .charts import Charts
from .errors import PrelightError
from .snapshot import Indices

MOST_TEXELS = 400_000_000
MOST_PAGES = 4096
SEALED_DENSITY = 1 / 4

# The default grows with the cube root of the faces, up to that of a full level.
TEXELS_OF_ONE_FACE = 90_000
TEXELS_OF_A_LEVEL = 2_000_000

# A ground or a sky dome starves the rest if it has this many times their area. Then it gets half the texels.
STARVING_RATIO = 50
MOST_GIANTS = 256
LEAST_GIANT_DENSITY = 1 / 256

# Copies this near in size share one size on the page, which lets them pack tighter.
SAME_SCALE = 1.1


@dataclass(frozen=True, eq=False)
class Densities:
    of_charts: Doubles  # texels to a unit of each chart's UVs
    of_copies: Doubles  # 1 or more: a factor on that, for each copy


@dataclass(frozen=True, eq=False)
class Demand:
    """What the charts ask for, short of a texel size."""

    batch: Batch
    charts: Charts
    least_densities: Doubles  # (M,) for the gaps of hand-made UVs
    weights: Doubles  # for each chart: its share of the density

    def at(self, texel_size: float) -> Densities:
        batch = self.batch
        # The smallest copy sets the padding. A tiny one is raised, or the others would be mostly gutter.
        typical = np.sqrt(batch.reduce(np.add, batch.scales**2) / batch.copy_counts)
        bases = np.maximum(batch.reduce(np.minimum, batch.scales), typical / 3) / texel_size
        of_charts = np.maximum(bases[self._meshes] * self.weights, self.least_densities[self._meshes])
        firsts = np.searchsorted(self._meshes, np.arange(len(bases)))
        bases = np.where(self.least_densities > 0, of_charts[firsts] / self.weights[firsts], bases)
        of_copies = batch.scales / texel_size / np.repeat(bases, batch.copy_counts)
        return Densities(of_charts, np.where(of_copies < SAME_SCALE, 1, of_copies))

    def texels(self, texel_size: float, page_size: float = math.inf) -> Doubles:
        """For each chart: about how many texels all its copies claim, gutters included."""
        densities, records = self.at(texel_size), self.charts.records
        inside = records["area"] * densities.of_charts**2
        rim = np.maximum(records["size"] * densities.of_charts[:, None], 1).sum(axis=1) + 1
        growth = self.batch.reduce(np.add, densities.of_copies**2)[self._meshes]
        # Neither a face nor a hand-made layout can be cut, so neither takes more than a page.
        pieces = np.where(self.least_densities[self._meshes] > 0, 1, np.maximum(records["face_count"], 1))
        most = pieces * self.batch.copy_counts[self._meshes] * page_size**2
        texels: Doubles = np.minimum((np.maximum(inside, 1) + rim) * growth, most)
        return texels

    @property
    def areas(self) -> Doubles:
        """For each chart: the texels that all its copies would cover at a texel size of 1."""
        squares = self.batch.reduce(np.add, self.batch.scales**2)
        areas: Doubles = self.charts.records["area"] * squares[self._meshes] * self.weights**2
        return areas

    @property
    def faces(self) -> Doubles:
        faces: Doubles = self.charts.records["face_count"] * self.batch.copy_counts[self._meshes] * 1.0
        return faces

    @property
    def _meshes(self) -> Indices:
        return np.asarray(self.charts.records["mesh"])


def demand_of(batch: Batch, charts: Charts, least_densities: Doubles) -> Demand:
    return Demand(batch, charts, least_densities, np.where(charts.records["is_sealed"], SEALED_DENSITY, 1.0))


def share_out(demand: Demand, budget: float | None) -> tuple[Demand, float]:
    """The demand with giants curbed, and the texel size that spends `budget`, or what suits the scene."""
    total = budget or _default_budget(demand.faces.sum())
    even = _texel_size_for(demand, np.ones(len(demand.weights), bool), total)
    is_giant = _find_giants(demand)
    if not is_giant.any():
        return demand, _rounded(even)
    for_rest = min(total / 2, budget or _default_budget(demand.faces[~is_giant].sum()))
    coarse = _texel_size_for(demand, is_giant, total - for_rest)
    fine = _rounded(
        np.clip(_texel_size_for(demand, ~is_giant, for_rest), coarse * LEAST_GIANT_DENSITY, coarse)
    )
    return replace(demand, weights=demand.weights * np.where(is_giant, min(fine / coarse, 1), 1)), fine


def nominal_texel_size(batch: Batch) -> float:
    """About the texel size that would suit these copies, were they lightmapped."""
    areas = np.array(
        [
            np.linalg.norm(area_vectors(mesh) @ grown.T, axis=1).sum() / 2
            for mesh, grown in zip(batch.meshes, cofactors(batch.metrics), strict=True)
        ]
    ) * batch.reduce(np.add, batch.scales**2)
    faces = np.dot([len(mesh.triangles) for mesh in batch.meshes], batch.copy_counts)
    area = areas[~_dwarfing(areas, batch.copy_counts * 1.0)].sum()
    return _rounded(math.sqrt(area / _default_budget(faces))) if area > 0 else 1.0


def refuse_excess(demand: Demand, texel_size: float, page_size: int) -> None:
    limit = min(MOST_TEXELS, MOST_PAGES * page_size**2)
    texels = demand.texels(texel_size, page_size).sum()
    if texels <= limit:
        return
    fitting = _smallest(lambda size: demand.texels(size, page_size).sum() <= limit, texel_size)
    remedy = (
        f"Use a texel size of {_rounded(fitting):g} or more."
        if math.isfinite(fitting)
        else "Use larger pages, or lightmap fewer objects."
    )
    raise PrelightError(
        f"A texel size of {texel_size:g} needs {texels / 1e6:,.1f} million texels, and with pages of "
        f"{page_size} the limit is {limit / 1e6:,.1f} million. {remedy}"
    )


def _default_budget(faces: float) -> float:
    return min(TEXELS_OF_ONE_FACE * math.cbrt(max(faces, 1)), TEXELS_OF_A_LEVEL)


def _texel_size_for(demand: Demand, is_counted: Flags, budget: float) -> float:
    area = demand.areas[is_counted].sum()
    if not area > 0:
        return 1.0
    # Gutters count too, but countless specks must not take every texel from the surfaces.
    without_gutters = math.sqrt(area / budget)
    with_gutters = _smallest(lambda size: demand.texels(size)[is_counted].sum() <= budget, without_gutters)
    return min(with_gutters, 1.6 * without_gutters)


def _smallest(fits: Callable[[float], object], low: float) -> float:
    """The smallest size from `low` on that fits, within 1%; infinity if none does."""
    step = 2.0
    while not fits(high := low * step):
        if step > 1e100:
            return math.inf
        low, step = high, step**2
    while high > 1.01 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if fits(middle) else (middle, high)
    return high


def _rounded(size: float) -> float:
    """Up, to two digits: a small edit then seldom changes the density."""
    unit = 10.0 ** (math.floor(math.log10(size)) - 1)
    return float(f"{math.ceil(size / unit) * unit:.2g}")


def _find_giants(demand: Demand) -> Flags:
    """A few charts that dwarf all others or, failing that, a few terrains."""
    batch, meshes = demand.batch, demand.charts.records["mesh"].astype(np.intp)
    is_giant = _dwarfing(demand.areas, batch.copy_counts[meshes] * 1.0)
    if is_giant.any():
        return is_giant
    is_giant = _dwarfing(np.bincount(meshes, demand.areas), batch.copy_counts * 1.0)
    is_giant &= all(_is_terrain(batch, int(mesh)) for mesh in np.flatnonzero(is_giant))
    return is_giant[meshes]


def _dwarfing(areas: Doubles, copy_counts: Doubles) -> Flags:
    each = areas / copy_counts
    order = np.argsort(-each, kind="stable")
    rest = np.cumsum(areas[order[::-1]])[::-1][1:]
    is_step = (each[order[:-1]] > 16 * each[order[1:]]) & (
        np.cumsum(areas[order[:-1]]) > STARVING_RATIO * rest
    )
    # Giants are few. A step far down the list only parts the scene from its slivers.
    steps = np.flatnonzero((is_step & (rest > 0))[: min(MOST_GIANTS, len(areas) // 2)])
    is_giant = np.zeros(len(areas), bool)
    is_giant[order[: steps[0] + 1 if len(steps) else 0]] = True
    return is_giant


def _is_terrain(batch: Batch, mesh: int) -> bool:
    """Whether it mostly faces one way, as no building does."""
    vectors = area_vectors(batch.meshes[mesh]) @ cofactors(batch.metrics[mesh]).T
    return bool(np.linalg.norm(vectors.sum(axis=0)) > 0.5 * np.linalg.norm(vectors, axis=1).sum())
