"""Places a light field in a solver's scene, and lights it."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from .boxes import overshoot
from .errors import PrelightError, Problem
from .field_plan import MOST_PROBES, FieldPlan, plan_field
from .light_field import CHANNELS, CORNERS, HARMONICS, OCTANTS, TRACED, FieldLayout, LightField
from .records import Arrays
from .rooms import find_rooms
from .settings import QUALITIES
from .snapshot import Snapshot
from .solver import Solver

PROBE = np.dtype([("values", "f4", (CHANNELS, 3)), ("sun_visibility", "f4"), ("back_share", "f4")])
# Halving stops at so many cells, which keeps every index of the field's table exact as a float.
MOST_CELLS = 3 * MOST_PROBES // 2
# PL_BACKSTAGE: a probe that sees a larger share of backs is behind the scenery.
BACKSTAGE = 0.25
BURIED = 0.5
# A probe counts as black below this share of the mean light.
BLACK = 1e-4

PLACED_ARRAYS: dict[str, Any] = {
    "nodes": ("i4", 2), "walls": ("f4", 4), "cells": ("f4", 4), "corners": ("u4", 8), "positions": ("f4", 3),
    "states": "u1", "parents": ("u4", 4), "light": PROBE,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class PlacedField:
    layout: FieldLayout
    problems: tuple[Problem, ...]
    positions: NDArray[np.float32]  # of the traced probes, in the solver's space
    # Placing them took their light, which holds for as long as the solver is lit by this snapshot.
    probes: NDArray[np.void]
    lit_by: Snapshot


def place_field(solver: Solver, plan: FieldPlan) -> PlacedField:
    """The solver is lit with all lamps."""
    snapshot, buried = solver.snapshot, list[str]()
    with solver.progress.stage("Placing probes", 1):
        arrays = _place(solver, plan)
        while newly_buried := _buried_volumes(solver, plan, arrays["positions"][: len(arrays["light"])]):
            buried += newly_buried
            plan = plan_field(snapshot, solver.settings, buried)
            arrays = _place(solver, plan)
        if not len(arrays["light"]):
            raise PrelightError(
                "The whole level is inside a solid, so no probe has light. Turn its faces inward."
            )
        arrays = _without_repeats(arrays)
        probes, positions = arrays.pop("light"), arrays.pop("positions")
        traced = positions[: len(probes)]
        is_open = (probes["back_share"] < BACKSTAGE) & (arrays["states"][: len(probes)] == TRACED)
        rooms, centres = find_rooms(solver, traced[is_open if is_open.any() else slice(None)], plan)
    root = (plan.low - snapshot.origin).astype("f4")
    layout = FieldLayout(
        low=root + snapshot.origin,
        size=float(np.float32(plan.size)),
        spacing=float(plan.spacing),
        volumes=plan.boxes,
        cells=arrays.pop("cells") - np.append(root, np.float32(0)),
        positions=positions - root,
        rooms=rooms,
        room_centres=centres,
        **arrays,
    )
    return PlacedField(layout, (*plan.problems, *_buried_eyes(solver)), traced, probes, snapshot)


def _place(solver: Solver, plan: FieldPlan) -> dict[str, Any]:
    boxes, origin = plan.boxes, solver.snapshot.origin
    volumes = [boxes[:, 0, :3] - origin, boxes[:, 1:, 3], boxes[:, 1:, :3].reshape(-1, 9), plan.spacings]
    arrays = {
        "root": np.append(plan.low - origin, plan.size).astype("f4"),
        "volumes": np.column_stack(volumes).astype("f4"),
        "most_cells": np.array([MOST_CELLS], "u4"),
    }
    rays, placed = solver.call(_native.place_field, arrays, QUALITIES.index(solver.settings.quality))
    solver.count(rays)
    return {name: np.frombuffer(placed[name], row) for name, row in PLACED_ARRAYS.items()}


def _without_repeats(arrays: dict[str, Any]) -> dict[str, Any]:
    """Keeps one probe for each position, and one for all the unlit hollows that models are full of."""
    probes, parents = arrays["light"], arrays["parents"]
    count = len(probes)
    _, firsts, places = np.unique(arrays["positions"][:count].view("V12").ravel(), True, True)
    stand_ins = np.append(firsts[places], np.arange(count, count + len(parents)))
    levels = probes["values"][:, 0].sum(axis=1)
    is_hollow = (probes["back_share"] > BACKSTAGE) & (levels <= BLACK * levels.mean())
    # The one that sees the most backs is the least likely to be lit later.
    black = stand_ins[np.argmax(is_hollow * probes["back_share"])]
    stand_ins[:count][is_hollow] = black
    # A blend of nothing but that one is that one too, and a blend may be of blends.
    while (
        is_hollow.any()
        and (new := (stand_ins[parents] == black).all(axis=1) & (stand_ins[count:] != black)).any()
    ):
        stand_ins[count:][new] = black
    is_kept = stand_ins == np.arange(len(stand_ins))
    numbers = (np.cumsum(is_kept) - 1)[stand_ins].astype(np.uint32)
    return arrays | {
        "corners": numbers[arrays["corners"]],
        "positions": arrays["positions"][is_kept],
        "states": arrays["states"][is_kept],
        "parents": numbers[parents[is_kept[count:]]],
        "light": probes[is_kept[:count]],
    }


def _buried_volumes(solver: Solver, plan: FieldPlan, traced: NDArray[Any]) -> list[str]:
    """Those with no probe in them, and nothing but backs in sight."""
    names, origin = [], solver.snapshot.origin
    for name, box in zip(plan.names, plan.boxes, strict=False):
        if not (overshoot(box, traced + origin).max(axis=1) < 0).any():
            corners = box[0, :3] - origin + ((2 * CORNERS - 1) * box[1:, 3]) @ box[1:, :3]
            names += [name] * bool(trace_probes(solver, corners.astype("f4"))["back_share"].min() > BURIED)
    return names


def _buried_eyes(solver: Solver) -> list[Problem]:
    own = [volume for volume in solver.snapshot.volumes if volume.kind == "reflection"]
    eyes = np.reshape([volume.eye for volume in own], (-1, 3)) - solver.snapshot.origin
    is_buried = trace_probes(solver, eyes.astype("f4"))["back_share"] > BURIED
    cause, remedy = "The reflection probe looks from inside a solid.", "Move it, or its Eye, into the open."
    return [Problem(volume.name, cause, remedy) for volume in compress(own, is_buried)]


def trace_probes(solver: Solver, positions: NDArray[np.float32]) -> NDArray[np.void]:
    probes = np.zeros(len(positions), PROBE)
    arrays: Arrays = {"positions": positions, "probes": probes}
    solver.count(solver.call(_native.light_probes, arrays, QUALITIES.index(solver.settings.quality)))
    return probes


def light_field(solver: Solver, placed: PlacedField) -> LightField:
    layout, count = placed.layout, len(placed.positions)
    probes = np.zeros(len(layout.positions), PROBE)
    with solver.progress.stage("Lighting probes", 1):
        probes[:count] = (
            placed.probes if solver.snapshot is placed.lit_by else trace_probes(solver, placed.positions)
        )
        if solver.settings.minimum_ambient:
            _raise_to(probes["values"][:count], solver.settings.minimum_ambient)
        solver.progress.call(_native.blend_probes, {"parents": layout.parents, "probes": probes}, 1, count)
    return LightField(layout, probes["values"].copy(), probes["sun_visibility"].copy())


def _raise_to(values: NDArray[np.float32], least: float) -> None:
    """Adds even grey light, up to that mean brightness."""
    lack = np.maximum(least - values[:, OCTANTS].mean(axis=(1, 2)), 0)[:, None, None]
    values[:, :1] += lack * np.sqrt(4 * np.pi)
    values[:, HARMONICS.stop :] += lack
