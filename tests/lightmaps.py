"""The open scene's stored bake, read at points of the world as an engine would read it."""

import bpy
import numpy as np
import prelight
from layouts import placed_triangles
from prelight import api

UP = (0, 0, 1)


class Lightmap:
    def __init__(self, name="light", channels=slice(3)):
        stored = api.read_bake(bpy.context.scene, "view")
        self.snapshot, layout = stored.snapshot, stored.layout()
        self.pages = [page[name][..., channels] for page in stored.light.pages]
        each = [placed_triangles(self.snapshot, layout, k) for k, at in enumerate(layout.placements) if at]
        self.copies, self.page_numbers, self.corners, self.texels = map(
            np.concatenate, zip(*each, strict=True)
        )

    def at(self, points, normal=UP, on=None):
        """(n, 3) bilinear light, on the nearest triangle that faces along `normal`; `on` names its object."""
        points = np.reshape(points, (-1, 3)).astype(float)
        edges = self.corners[:, 1:] - self.corners[:, :1]
        facing = np.cross(edges[:, 0], edges[:, 1])
        facing /= np.linalg.norm(facing, axis=1, keepdims=True) + 1e-300
        from_world = np.linalg.pinv(np.concatenate([edges, facing[:, None]], axis=1))
        is_named = np.array([on in (None, copy.name) for copy in self.snapshot.copies])[self.copies]
        values = []
        for point, wanted in zip(points, np.broadcast_to(normal, points.shape), strict=True):
            u, v, height = np.einsum("ti,tij->jt", point - self.corners[:, 0], from_world)
            weights = np.column_stack([1 - u - v, u, v])
            holds = is_named & (facing @ wanted > 0.9) & (weights.min(axis=1) > -1e-5)
            nearest = np.where(holds, np.abs(height), np.inf).argmin()
            assert holds[nearest] and abs(height[nearest]) < 0.05, f"no lightmapped surface at {point}"
            values.append(self._look_up(self.page_numbers[nearest], weights[nearest] @ self.texels[nearest]))
        return np.array(values)

    def all_over(self, name):
        """The light at the corners, along the edges and inside of each of an object's triangles."""
        steps = np.array([(a, b, 8 - a - b) for a in range(9) for b in range(9 - a)]) / 8
        own = np.flatnonzero([self.snapshot.copies[copy].name == name for copy in self.copies])
        return np.array(
            [self._look_up(self.page_numbers[t], at) for t in own for at in steps @ self.texels[t]]
        )

    def _look_up(self, page, texel):
        (x, y), (s, t) = np.floor(texel - 0.5).astype(int), (texel - 0.5) % 1
        four = self.pages[page].take((y, y + 1), 0, mode="clip").take((x, x + 1), 1, mode="clip")
        return np.einsum("y,x,yxc->c", (1 - t, t), (1 - s, s), four)


def baked(texel_size=0.1, **settings):
    prelight.bake(texel_size=texel_size, **settings)
    return Lightmap()


def level(xs, ys=(0,), z=0.0):
    """A grid of points at one height."""
    return np.array([(x, y, z) for x in xs for y in ys], float)


def assert_light(values, expected, share, floor=0.0):
    """`expected` is one number, one for each point, or (n or 1, 3) colours."""
    expected = np.asarray(expected, float)
    expected = np.broadcast_to(expected[:, None] if expected.ndim == 1 else expected, values.shape)
    np.testing.assert_allclose(values, expected, rtol=share, atol=floor)
