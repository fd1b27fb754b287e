"""Bakes each light group as a pass of its own, on one solver and one network."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from . import parts
from .errors import PrelightError
from .groups import BASE, LightGroups, Place, array_at, linear_places, with_arrays
from .results import Light
from .settings import Settings
from .snapshot import BLACK, Channel, Snapshot
from .solver import Solver
from .stages import Places

MOST_GROUPS = parts.MOST_PARTS - 1
# A picture of one group is taken to show this share of the level as white, or brighter.
WHITE_SHARE = 0.01
WHITE_SAMPLES = 1 << 14
# On a map, pooling shows as a grid. On vertices it only adds to their noise, which is larger.
LEEWAYS = {"vertices": 3.0}


def group_names(snapshot: Snapshot, settings: Settings) -> list[str]:
    """The groups that give light, and are to be kept apart."""
    if not settings.light_groups:
        return []
    names = {lamp.group for lamp in snapshot.lamps if any(lamp.strength)}
    names |= {material.group for material in snapshot.materials if any(material.emission.factor)}
    names |= {snapshot.sky_group} if snapshot.sky.any() else set()
    names.discard(BASE)
    if len(names) > MOST_GROUPS:
        raise PrelightError(
            f"There are {len(names)} light groups, and a bake keeps at most {MOST_GROUPS} apart. "
            "Join some, or turn off Keep Apart."
        )
    return sorted(names)


def lit_by_group(snapshot: Snapshot, name: str) -> Snapshot:
    """The scene with every source of light outside the group black."""
    return replace(
        snapshot,
        lamps=tuple(lamp if lamp.group == name else replace(lamp, strength=BLACK) for lamp in snapshot.lamps),
        materials=tuple(m if m.group == name else replace(m, emission=Channel()) for m in snapshot.materials),
        sky=snapshot.sky if snapshot.sky_group == name else np.zeros((1, 1, 3), np.float32),
    )


def light_only(solver: Solver, snapshot: Snapshot, settings: Settings, group: str) -> None:
    """Readies the solver for one group's pass. `snapshot` and `settings` are those of the whole bake."""
    passes = [BASE, *group_names(snapshot, settings)]
    solver.settings = settings if group == BASE else replace(settings, minimum_ambient=0)
    solver.relight(lit_by_group(snapshot, group), (passes.index(group), len(passes) - 1))


def light_in_groups(solver: Solver, places: Places, shine: Callable[[str], Light]) -> Light:
    """`shine(group)` reads the solver as it is lit. Leaves the solver lit with all lamps."""
    snapshot, settings, progress = solver.snapshot, solver.settings, solver.progress
    names = group_names(snapshot, settings)
    if not names:
        return shine(BASE)
    sun_group = BASE if snapshot.sun is None else snapshot.lamps[snapshot.sun].group
    places.lightmaps.keep_texels()
    total = _Sum(solver)
    try:
        for done, name in enumerate((BASE, *names), 1):
            with progress.part(0.97 * done / (len(names) + 1)):
                light_only(solver, snapshot, settings, name)
                total.add(shine(name), has_sun=name == sun_group)
    finally:
        solver.settings = settings
    solver.relight(snapshot)
    with progress.stage("Pooling light groups", 0):
        return total.finish(tuple(names), sun_group)


class _Sum:
    def __init__(self, solver: Solver) -> None:
        self._work = solver.progress, solver.settings.thread_count
        self._parts: dict[Place, list[parts.Part]] = defaultdict(list)
        self._whites: list[float] = []
        self._light: Light | None = None

    def add(self, light: Light, has_sun: bool) -> None:
        """All that is not light, such as the sun's visibility, comes from the pass that has the sun."""
        arrays = {place: array_at(light, place) for place in linear_places(light)}
        for place, values in arrays.items():
            self._parts[place].append(parts.cut(values, *self._work))
        self._whites.append(_white([arrays[at] for at in arrays if at[0] in ("light", "vertices")]))
        if self._light is None:
            self._light = with_arrays(light, {place: values.copy() for place, values in arrays.items()})
            return
        sums = {place: array_at(self._light, place) for place in arrays}
        for place, values in arrays.items():
            sums[place][..., :3] += values[..., :3]
            if has_sun:
                sums[place][..., 3:] = values[..., 3:]
        if has_sun:
            self._light = with_arrays(light, sums)

    def finish(self, names: tuple[str, ...], sun_group: str) -> Light:
        assert self._light is not None
        pooled = {
            at: parts.pool(self._parts.pop(at), self._whites, *self._work, LEEWAYS.get(at[0], 1))
            for at in list(self._parts)
        }
        return replace(self._light, groups=LightGroups(names, pooled, sun_group))


def _white(arrays: list[np.ndarray]) -> float:
    lists = [values.reshape(-1, values.shape[-1]) for values in arrays]
    step = sum(map(len, lists)) // WHITE_SAMPLES | 1
    samples = np.concatenate([[0], *(colours[::step, :3].max(axis=1) for colours in lists)])
    return float(np.quantile(samples, 1 - WHITE_SHARE))
