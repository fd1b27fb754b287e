"""Finds a box for each room and each open area, by looking around from the probes."""

import numpy as np
from numpy.typing import NDArray

from . import _native
from .boxes import Boxes, Doubles, reach, upright_boxes
from .field_plan import FieldPlan
from .reflections import texel_directions
from .snapshot import Floats
from .solver import Solver

MOST_ROOMS = 32
MOST_EYES = 1024
# The distance to a wall is the median over so many rays squared, in a pyramid of this slope about an axis.
FAN, FAN_SLOPE = 5, 0.6
# A box takes in an eye whose own box is at least this share of it: a smaller one is a room within it.
LEAST_SHARE = 0.2
# A further room must take in this share of the eyes.
LEAST_GAIN = 0.004


def look_around(
    solver: Solver, eyes: NDArray[np.floating], directions: NDArray[np.floating], radiance: bool
) -> Floats:
    """By eye and direction: the radiance, or else the distance. Eyes are in the solver's space."""
    seen = np.empty((len(eyes), *directions.shape[: None if radiance else -1]), np.float32)
    arrays = {"eyes": np.ascontiguousarray(eyes, "f4"), "directions": np.ascontiguousarray(directions, "f4")}
    solver.count(solver.call(_native.look_around, arrays | {"seen": seen}, radiance))
    return seen


def find_rooms(solver: Solver, positions: Floats, plan: FieldPlan) -> tuple[Boxes, Doubles]:
    """Their boxes, the largest first, and a point in the open in each. There is at least one."""
    eyes = _spread_evenly(positions, plan.spacings.min() / 2)
    fans = texel_directions(FAN) * (FAN_SLOPE + (1 - FAN_SLOPE) * np.eye(3).repeat(2, axis=0))[:, None, None]
    fans /= np.linalg.norm(fans, axis=-1, keepdims=True)
    along_axes = look_around(solver, eyes, fans, radiance=False) * np.abs(fans).max(axis=-1)
    walls = np.median(along_axes.reshape(len(eyes), 6, -1), axis=2)

    points, centres, halves = eyes + solver.snapshot.origin, plan.boxes[:, 0, :3], reach(plan.boxes)
    low = np.maximum(points - walls[:, 1::2], np.minimum((centres - halves).min(axis=0), points))
    high = np.minimum(points + walls[:, ::2], np.maximum((centres + halves).max(axis=0), points))
    volumes, is_outdoors = np.prod(high - low, axis=1), np.isinf(walls[:, 4])
    slack = plan.spacings.min() / 4
    takes = ((points > low[:, None] - slack) & (points < high[:, None] + slack)).all(axis=2)
    takes &= np.where(is_outdoors[:, None], is_outdoors, volumes > LEAST_SHARE * volumes[:, None])
    # A nook is no room, and nobody stands where there is no floor.
    is_wanted = ((high - low).min(axis=1) > 2 * slack) & np.isfinite(walls[:, 5])
    takes &= (is_wanted & is_wanted[:, None]) if is_wanted.any() else np.eye(len(eyes), dtype=bool)
    rooms = sorted(_cover(takes, volumes), key=lambda room: -volumes[room])

    # At eye height, as far as the spacing tells it.
    middles = (low + high) / 2
    middles[:, 2] = np.minimum(middles[:, 2], low[:, 2] + plan.spacing)
    takes |= np.eye(len(eyes), dtype=bool)
    central = [
        np.where(takes[room], np.linalg.norm(points - middles[room], axis=1), np.inf).argmin()
        for room in rooms
    ]
    return upright_boxes(low[rooms], high[rooms]), points[central]


def _spread_evenly(positions: Floats, step: float) -> Floats:
    while True:
        cells = np.floor((positions - positions.min(axis=0)) / step).astype(np.int64)
        firsts = np.unique(cells @ (1 << 42, 1 << 21, 1), return_index=True)[1]
        if len(firsts) <= MOST_EYES:
            return positions[firsts]
        step *= max((len(firsts) / MOST_EYES) ** (1 / 3), 1.1)


def _cover(takes: NDArray[np.bool_], volumes: Doubles) -> list[int]:
    """Greedily, the rows that together hold nearly every column. Of equal rows, the largest box."""
    rooms, is_left = list[int](), np.ones(len(takes), bool)
    while len(rooms) < MOST_ROOMS:
        gains = takes[:, is_left].sum(axis=1) * is_left
        if rooms and gains.max() < max(LEAST_GAIN * len(takes), 2):
            break
        rooms.append(int(np.lexsort((volumes, gains))[-1]))
        is_left &= ~takes[rooms[-1]]
    return rooms
