"""A bake of some copies or of the probes, laid into the stored light of all."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import wishes
from .errors import PrelightError
from .group_passes import group_names
from .layout import Layout
from .lightmaps import Lightmaps
from .results import Light, Sun, sun_of
from .settings import Settings
from .snapshot import Snapshot
from .vertex_light import VertexLight

REMEDY = "Bake everything once."


@dataclass(frozen=True, eq=False)
class Selection:
    """The layout and the light are the stored ones, in the numbers of today's snapshot."""

    copies: frozenset[int]
    has_probes: bool
    layout: Layout
    light: Light
    unseen: tuple[str, ...]  # the changes since the whole bake, which the rest will not show
    layout_settings: Mapping[str, Any]  # those that the layout was made with

    def merge(self, lightmaps: Lightmaps, fresh: Light, group: str | None = None) -> Light:
        """`fresh` has the light of that group, by default of all, on what is selected."""
        stored = self.light.alone(group) if self.light.groups and group is not None else self.light
        pages = list(stored.pages)
        for number in lightmaps.chosen_pages:
            is_selected = lightmaps.footprint(number)[..., None]
            pages[number] = {
                name: np.where(is_selected, pixels, stored.pages[number][name])
                for name, pixels in fresh.pages[number].items()
            }
        vertices = stored.vertices
        if vertices and fresh.vertices:
            vertices = _merge_rows(vertices, fresh.vertices, self.copies)
        if self.has_probes:  # The sun goes with them, as they hold its visibility.
            return replace(stored, sun=fresh.sun, probes=fresh.probes, reflections=fresh.reflections)
        return replace(stored, pages=tuple(pages), vertices=vertices)


def copies_of(snapshot: Snapshot, sources: Collection[str], layout: Layout, light: Light) -> frozenset[int]:
    """The copies that the objects named `sources` are or make."""
    rows = light.vertices.layout.row_counts if light.vertices else np.zeros(len(snapshot.copies))
    copies = frozenset(
        index
        for index, copy in enumerate(snapshot.copies)
        if copy.source in sources and (layout.placements[index] or rows[index])
    )
    if not copies:
        raise PrelightError(
            "Nothing selected has baked light. Select an object with the role Lightmap or Vertex."
        )
    return copies


def check_kinds(snapshot: Snapshot, settings: Settings, light: Light) -> None:
    """Refuses a bake whose kinds of light are not those of the stored `light`."""
    maps = set(wishes.wished_maps(snapshot, settings)) - {"sun_visibility"}
    if any(set(page) != maps for page in light.pages) or light.is_sun_apart != wishes.is_sun_apart(
        snapshot, settings
    ):
        raise PrelightError(f"The settings ask for other maps than the stored bake has. {REMEDY}")
    if light.is_sun_apart and not np.allclose(_numbers(sun_of(snapshot)), _numbers(light.sun), atol=1e-4):
        raise PrelightError(f"The sun has changed, and with a sun mask all surfaces share it. {REMEDY}")
    if group_names(snapshot, settings) != list(light.groups.names if light.groups else ()):
        raise PrelightError(f"The light groups are not those of the stored bake. {REMEDY}")


def _numbers(sun: Sun | None) -> tuple[float, ...]:
    assert sun is not None
    return *sun.direction, *sun.irradiance_over_pi, sun.angle


def _merge_rows(stored: VertexLight, fresh: VertexLight, selected: Collection[int]) -> VertexLight:
    copies = np.intersect1d(np.flatnonzero(fresh.layout.row_counts), list(selected)).astype(np.intp)
    counts = fresh.layout.row_counts[copies]
    is_numbered_alike = all(
        rows is None or np.array_equal(rows, before)  # type: ignore[arg-type]
        for rows, before in zip(fresh.layout.corner_rows, stored.layout.corner_rows, strict=True)
    )
    if not (is_numbered_alike and np.array_equal(counts, stored.layout.row_counts[copies])):
        raise PrelightError(f"The hard edges, UVs or vertex settings of the selection have changed. {REMEDY}")
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    to, at = (np.repeat(light.layout.first_rows[copies], counts) + within for light in (stored, fresh))
    values, sun_visibility = stored.values.copy(), stored.sun_visibility.copy()
    values[to], sun_visibility[to] = fresh.values[at], fresh.sun_visibility[at]
    return replace(stored, values=values, sun_visibility=sun_visibility)
