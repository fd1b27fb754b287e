"""Vertex light as attributes in scene.glb."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.results import Light
from ..core.snapshot import Floats

Rows = NDArray[np.int64]
MOST_ROWS = 2**24  # that a float counts exactly


class VertexAttributes:
    """With `is_switchable`, groups or sets look rows up. With `in_colours`, COLOR_0 gets light."""

    def __init__(self, light: Light, is_switchable: bool, in_colours: bool) -> None:
        self._vertices, self._is_sun_apart, self._is_switchable = (
            light.vertices,
            light.is_sun_apart,
            is_switchable,
        )
        self._scale = None
        if light.vertices and in_colours:
            self._scale = float(light.vertices.flat.max(initial=0)) or 1.0
        if light.vertices and is_switchable and len(light.vertices.values) > MOST_ROWS:
            raise PrelightError(
                f"Light groups and sets can be exported for at most {MOST_ROWS:,} lit vertices. "
                "Give dense copies one colour each, or a lightmap."
            )

    def described(self) -> dict[str, Any]:
        """For the manifest."""
        if self._vertices is None:
            return {}
        scale = {"color_0_scale": self._scale} if self._scale else {}
        return {"vertex_light": {"rows": len(self._vertices.values), **scale}}

    def of_vertices(self, rows: Rows, painted: Floats | None) -> dict[str, NDArray[Any]]:
        assert self._vertices is not None
        values = self._vertices.values[rows]
        attributes = {f"_PRELIGHT_{k}": values[:, k] for k in range(3)} | self._of_either(rows)
        if self._scale:
            colours = values.mean(axis=1) / self._scale
            attributes["COLOR_0"] = (colours if painted is None else colours * painted).clip(0, 1)
        return attributes

    def of_copies(self, rows: Rows) -> dict[str, NDArray[Any]]:
        assert self._vertices is not None
        flat = self._vertices.values[rows].mean(axis=1)
        attributes = {"_PRELIGHT_COLOR": flat, "_PRELIGHT_SUN": self._vertices.sun_visibility[rows, None]}
        if self._scale:
            attributes["_COLOR_0"] = (flat / self._scale).clip(0, 1)
        return attributes | self._of_either(rows)

    def _of_either(self, rows: Rows) -> dict[str, NDArray[Any]]:
        assert self._vertices is not None
        sun = {"_PRELIGHT_SUN": self._vertices.sun_visibility[rows, None]} if self._is_sun_apart else {}
        return {**sun, "_PRELIGHT_ROW": rows[:, None]} if self._is_switchable else sun
