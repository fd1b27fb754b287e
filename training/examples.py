"""Traces random levels at each quality, and saves their texels before any filter.

usage: PYTHONPATH=examples python training/examples.py FOLDER LEVELS
"""

import sys
from dataclasses import replace
from pathlib import Path

import bpy
import levels
import numpy as np
from prelight import sync
from prelight.core import _native, records, stages
from prelight.core.progress import Progress
from prelight.core.solver import Solver

VEC3 = ("f4", 3)
# raw_texel in native/python/training.c
RAW = records.struct(
    gathered=("f4", 4), direct=("f4", 4), surroundings=("f4", 12),
    position=VEC3, normal=VEC3, width="f4", back_share="f4", links=("u4", 4), pixel="u4", is_covered="u4",
)  # fmt: skip
# The truth is `final` before its filter: noisy too, but with other rays, so it teaches the same.
TRUTH_SHARE = 0.7


def trace(snapshot, settings, layout=None, share=1.0):
    """The first page, and the layout. Texels of the tiles that are left out are black."""
    solver = Solver(snapshot, settings, Progress())
    pages = stages.place(solver, stages.lay(solver, layout)).lightmaps
    pages.link(0)
    tiles = np.flatnonzero(np.random.default_rng(0).random(pages.find(0)) < share)
    pages.trace(0, tiles.astype(np.uint32))
    raw = np.zeros(np.prod(pages.layout.page_sizes[0]), RAW)
    return raw[: solver.call(_native.read_texels, {"raw": raw}, 0)], pages.layout


def trace_level(seed):
    area = levels.build(seed)
    # From a few texels on a column to many on a cushion.
    texels = np.exp(np.random.default_rng(seed).uniform(np.log(5e3), np.log(50e3)))
    settings = sync.read_settings(bpy.context.scene, texel_size=(area / texels) ** 0.5)
    snapshot = sync.read_scene(bpy.context.scene, settings)
    default, layout = trace(snapshot, settings)
    draft, _ = trace(snapshot, replace(settings, quality="draft"), layout)
    return default, draft, trace(snapshot, replace(settings, quality="final"), layout, TRUTH_SHARE)[0]


def brightness(colours):
    return colours[:, :3] @ (0.3, 0.5, 0.2)


def compact(raw, truth, is_kept):
    """The kept texels in whole steps, column by column, which compresses well. Lengths are in texels."""
    own = np.arange(4 * is_kept.sum()).reshape(-1, 4)
    links = raw["links"][is_kept] % (4 * len(raw))
    is_linked = (raw["links"][is_kept] < 4 * len(raw)) & is_kept[links // 4]
    links = np.where(is_linked, 4 * (np.cumsum(is_kept) - 1)[links // 4] + links % 4, own)
    raw, truth = raw[is_kept], truth[is_kept]
    light, true_light = (np.maximum(brightness(each["gathered"]), 1e-12) for each in (raw, truth))
    whole = true_light + brightness(truth["direct"])
    is_known = (true_light > 1e-12) & (truth["back_share"] < 0.15) & (truth["is_covered"] == 0)
    usual, width = np.median(whole[is_known]), np.median(raw["width"])
    surroundings = raw["surroundings"].copy()
    surroundings[:, 3] **= 0.5
    columns = {
        "links": (links - own, 1),
        "light": (np.log(light), 0.003),
        "half": (raw["gathered"][:, 3] / light, 0.0025),
        "surroundings": (surroundings, np.array([0.08] * 3 + [0.01] + [0.015] * 8)[:, None]),
        "normal": (raw["normal"], 0.01),
        "position": (np.diff(np.round(8 * raw["position"] / width), axis=0, prepend=0) / 8, 1 / 8),
        "width": (np.maximum(raw["width"] / width, 0.1), 0.1),
        "is_known": (is_known & (whole > 1e-3 * usual), 1),
        "truth": (np.log(true_light), 0.003),
        "scale": (np.log(whole + 0.1 * usual), 0.05),  # that an error is a share of
    }
    saved = {
        name: np.round(np.clip(values.T / step, -1e9, 1e9)).astype("i4", order="C")
        for name, (values, step) in columns.items()
    }
    return saved | {f"{name}_step": step for name, (_, step) in columns.items()}


def save(folder, seed, default, draft, truth):
    light = brightness(default["gathered"])
    is_kept = (default["back_share"] < 0.5) & (light > 0) & (np.abs(default["gathered"][:, 3]) > 1e-5 * light)
    np.savez_compressed(Path(folder, f"{seed}_default.npz"), **compact(default, truth, is_kept))
    if seed % 3 == 0:
        np.savez_compressed(Path(folder, f"{seed}_draft.npz"), **compact(draft, truth, is_kept))


if __name__ == "__main__":
    for seed in range(int(sys.argv[2])):
        save(sys.argv[1], seed, *trace_level(seed))
