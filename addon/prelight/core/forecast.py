"""What a bake will cost, told from its layout and from a trial with few texels.

benchmarks/forecast.py sets the forecast beside real bakes.
"""

import math
from dataclasses import dataclass, replace

from . import records, stages
from .group_passes import group_names
from .layout import Layout
from .lightmaps import STAGE
from .memory import allowance, check_memory
from .progress import Progress
from .settings import Settings
from .snapshot import Snapshot
from .solver import Solver
from .wishes import wished_maps

TRIAL_QUALITY = "default"
TRIAL_PIXELS = 10_000  # for each thread
# By quality: a whole bake's time over that of the trial's tracing, for as many pixels.
EFFORTS = {"draft": 0.3, "default": 0.85, "final": 5.5}
FURTHER_PASS = 0.6  # a light group's share of the first pass's time, as it reuses the texels and the links
# Bytes while baking. The network's go by quality; texels are kept for one page at a time.
TRIANGLE_BYTES, TEXEL_BYTES, MAP_BYTES, FILE_BYTES = 800, 230, 16, 4
NETWORK_BYTES = {"draft": 50, "default": 160, "final": 400}
MOST_PATCHED_PIXELS = 12_000_000  # on pages that hold MOST_PATCHED_TEXELS of native/bake/solver.c
HALF_RGBA_BYTES = 8


@dataclass(frozen=True)
class Pace:
    """In seconds of one thread."""

    preparing: float
    each_pixel: float
    vertices_and_probes: float


@dataclass(frozen=True)
class Forecast:
    pages: tuple[tuple[int, int], ...]  # width and height
    texel_size: float
    lightmap_memory: int  # bytes on a GPU, as half floats without mips
    bake_memory: int  # bytes on top of Blender's own
    seconds: float | None  # None until the trial has run


def scene_memory(snapshot: Snapshot) -> int:
    """The part of `bake_memory` that is known before the layout is."""
    meshes = (snapshot.meshes[snapshot.copies[index].mesh] for index in records.traced_copies(snapshot))
    return TRIANGLE_BYTES * sum(len(mesh.triangles) for mesh in meshes)


def bake_memory(snapshot: Snapshot, layout: Layout, settings: Settings, is_streamed: bool = False) -> int:
    """Streamed pages stay in memory only as files. Those of light groups are never streamed."""
    sizes = [width * height for width, height in layout.page_sizes]
    maps = len(wished_maps(snapshot, settings))
    kept = 3 * MAP_BYTES if group_names(snapshot, settings) else FILE_BYTES if is_streamed else MAP_BYTES
    one_page = (TEXEL_BYTES + MAP_BYTES * (maps - 1)) * max(sizes, default=0)
    network = NETWORK_BYTES[settings.quality] * min(sum(sizes), MOST_PATCHED_PIXELS)
    return scene_memory(snapshot) + one_page + network + kept * maps * sum(sizes)


def lay_if_it_fits(
    snapshot: Snapshot,
    settings: Settings,
    progress: Progress,
    locked: Layout | None,
    is_streamed: bool = False,
) -> stages.Laid:
    """Lays the scene out on a new solver, unless the bake would need more memory than there is."""
    allowed = allowance(settings)
    check_memory(scene_memory(snapshot), allowed, "Use fewer triangles, or bake the level in parts.")
    laid = stages.lay(Solver(snapshot, settings, progress), locked)
    needed = bake_memory(snapshot, laid.lightmaps.layout, settings, is_streamed)
    check_memory(needed, allowed, "Use a larger texel size or a lower quality.")
    return laid


def forecast(snapshot: Snapshot, layout: Layout, settings: Settings, pace: Pace | None) -> Forecast:
    pixels = sum(width * height for width, height in layout.page_sizes)
    stored = len([name for name in wished_maps(snapshot, settings) if name != "sun_visibility"])
    groups, memory = len(group_names(snapshot, settings)), bake_memory(snapshot, layout, settings)
    seconds = None
    if pace:
        lighting = pace.each_pixel * pixels + pace.vertices_and_probes / EFFORTS[TRIAL_QUALITY]
        lighting *= EFFORTS[settings.quality] * (1 + FURTHER_PASS * groups)
        seconds = pace.preparing + lighting / settings.thread_count
    return Forecast(layout.page_sizes, layout.texel_size, HALF_RGBA_BYTES * stored * pixels, memory, seconds)


def try_out(solver: Solver, layout: Layout) -> tuple[Pace, stages.Places]:
    """Bakes shrunken pages. Their charts run into each other, which costs no time."""
    pixels = sum(width * height for width, height in layout.page_sizes)
    threads, seconds = solver.settings.thread_count, solver.progress.seconds
    coarser = max(1, math.sqrt(pixels / (TRIAL_PIXELS * threads)))
    sizes = tuple((math.ceil(w / coarser), math.ceil(h / coarser)) for w, h in layout.page_sizes)
    shrunken = replace(layout, page_sizes=sizes, texel_size=layout.texel_size * coarser)
    preparing = dict(seconds)
    places = stages.place(solver, stages.lay(solver, shrunken))
    stages.light(solver, places)
    of_texels = {*preparing, STAGE, "Linking patches", "Bouncing light"}
    rest = sum(spent for stage, spent in seconds.items() if stage not in of_texels)
    each_pixel = solver.effort.seconds.get("Tracing", 0) / max(1, sum(w * h for w, h in sizes))
    return Pace(sum(preparing.values()), each_pixel * threads, rest * threads), places
