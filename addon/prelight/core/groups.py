"""Light groups: light that is kept apart, so that it can be switched, dimmed and tinted with no rebake."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .errors import PrelightError
from .lazy import Lazy
from .parts import MOST_PARTS, Pooled, remix
from .settings import Settings
from .snapshot import Floats, Rgb

if TYPE_CHECKING:
    from .results import Light

BASE = ""  # all light that is in no group
LINEAR_MAPS = ("light", "basis0", "basis1", "basis2", "direct")

Gain = float | Rgb
Gains = Mapping[str, Gain] | Iterable[tuple[str, Gain]]
# An array that is linear in the lamps: a map's name and page, or a field of Light (its `values`) and None.
Place = tuple[str, int | None]


@dataclass(frozen=True, eq=False)
class LightGroups:
    names: tuple[str, ...]  # of the parts from 1 on; part 0 is the base
    arrays: Mapping[Place, Pooled]
    sun_group: str = BASE

    @property
    def nbytes(self) -> int:
        return sum(pooled.nbytes for pooled in self.arrays.values())


def linear_places(light: "Light") -> Iterator[Place]:
    for number, page in enumerate(light.pages):
        yield from ((name, number) for name in page if name in LINEAR_MAPS)
    for declared in fields(light):
        if isinstance(getattr(getattr(light, declared.name), "values", None), np.ndarray):
            yield declared.name, None


def array_at(light: "Light", place: Place) -> Floats:
    name, page = place
    values: Floats = getattr(light, name).values if page is None else light.pages[page][name]
    return values


def with_arrays(light: "Light", arrays: Mapping[Place, Floats]) -> "Light":
    pages, others = list(light.pages), {}
    for (name, page), values in arrays.items():
        if page is None:
            others[name] = replace(getattr(light, name), values=values)
        else:
            pages[page] = {**pages[page], name: values}
    return replace(light, pages=tuple(pages), **others)


class Mixer:
    """Follows changing gains. A map is mixed when it is first looked up, and from then on rewritten in
    place, only where a changed group reaches.
    """

    def __init__(self, light: "Light", *, keeps_maps: bool = True) -> None:
        self._source, self._groups, self._keeps_maps = light, light.groups, keeps_maps
        self._gains = np.ones((MOST_PARTS, 3), np.float32)
        self._maps: dict[Place, Floats] = {}
        self._threads = Settings().thread_count
        pages = tuple(Lazy(page, partial(self._map, number)) for number, page in enumerate(light.pages))
        self._light = replace(light, pages=pages, groups=None) if light.groups else light

    def mix(self, gains: Gains) -> tuple["Light", Sequence[int]]:
        """A Light without groups, and its pages that have changed since the last call.

        A group without a gain has 1, and a gain without a group does nothing.
        """
        if self._groups is None:
            return self._light, []
        numbers = {name: number for number, name in enumerate((BASE, *self._groups.names))}
        table = np.ones_like(self._gains)
        for name, gain in dict(gains).items():
            if name in numbers:
                table[numbers[name]] = gain
        if not (np.isfinite(table).all() and table.min() >= 0):
            raise PrelightError("The gain of a light group must be finite, and not negative.")
        is_changed, self._gains = (table != self._gains).any(axis=1), table
        reached = [at for at, pooled in self._groups.arrays.items() if pooled.reached_by[is_changed].any()]
        # These are small, and what is derived from them is cached with the object that holds them.
        others = {at: array_at(self._light, at).copy() for at in reached if at[1] is None}
        for at, values in (self._maps | others).items():
            if at in reached:
                remix(self._groups.arrays[at], table, is_changed, values, self._threads)
        if others:
            self._light = with_arrays(self._light, others)
        sun, its_part = self._source.sun, numbers[self._groups.sun_group]
        if sun and is_changed[its_part]:
            red, green, blue = np.multiply(sun.irradiance_over_pi, table[its_part]).tolist()
            self._light = replace(self._light, sun=replace(sun, irradiance_over_pi=(red, green, blue)))
        return self._light, sorted({page for _, page in reached if page is not None})

    def _map(self, page: int, name: str) -> Floats:
        if (name, page) in self._maps:
            return self._maps[name, page]
        values = self._source.pages[page][name]
        if self._groups and (pooled := self._groups.arrays.get((name, page))):
            values = values.copy()
            remix(pooled, self._gains, (self._gains != 1).any(axis=1), values, self._threads)
        if self._keeps_maps:
            self._maps[name, page] = values
        return values
