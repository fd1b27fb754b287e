"""The public functions, each the list of its stages. docs/python.md describes them."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import bpy
from numpy.typing import ArrayLike

from . import sync
from .baking import Baking as Baking
from .checking import Checking, Checkup
from .core import vertex_advice
from .core.errors import PrelightError, Problem
from .core.light_field import LightField
from .core.progress import Progress
from .core.relief import Recipe
from .core.settings import Settings
from .core.snapshot import Floats, Role
from .core.work import WATCH_SECONDS as WATCH_SECONDS
from .export import render_scene
from .export.picture import render
from .export.showing import Showing
from .export.stages import Exporting
from .output import baked_scene, outdated, pages, probes, record, reliefs, store
from .output.baked import Baked as Baked
from .output.baked import read_bake as read_bake
from .output.light_sets import LightSets
from .output.report import Report
from .sync import gains, properties
from .sync import set_role as set_role
from .sync.proposals import take_proposals
from .sync.relief_sources import ReliefSource, find_source
from .sync.scratch import temporary_folder
from .tracing import FolderTracing
from .tracing import Tracing as Tracing

# The module bpy 4.5 hangs at exit while a handler or a class of ours still refers to it. Python drops those
# references only from modules that are alive when it shuts down, so this keeps them alive.
bpy.types.Scene._prelight_package = sys.modules[__package__]


def bake(
    *,
    scene: bpy.types.Scene = None,
    light_set: str | None = None,
    only: Iterable[bpy.types.Object] | None = None,
    only_probes: bool = False,
    watch: Callable[[Baking], None] | None = None,
    **settings: Any,
) -> Report:
    """Bakes into the scene, and blocks. Settings that are left out come from the scene's.

    With `only` some objects, or `only_probes`, all else keeps its stored light.
    """
    scene = prepare(scene)
    if light_set is not None:
        sync.read_settings(scene, **settings)  # A mistyped one must not cost the scene its active set.
        LightSets(scene).choose(light_set)
    baking = Baking(scene, sync.read_settings(scene, **settings), only=only, only_probes=only_probes)
    baking.wait(watch)
    return baking.store(scene)


def check_scene(*, scene: bpy.types.Scene = None, **settings: Any) -> Checkup:
    """What is amiss with the scene, and what a bake with these settings will cost. Changes nothing."""
    scene = prepare(scene)
    checking = Checking(scene, sync.read_settings(scene, **settings))
    checking.wait()
    return checking.result()


def export(
    folder: str | os.PathLike[str],
    *,
    scene: bpy.types.Scene = None,
    progress: Progress | None = None,
    **options: Any,
) -> tuple[Problem, ...]:
    """Writes the scene and its bake for a game engine. Returns what is amiss with the export."""
    scene = prepare(scene)
    chosen = properties.read_export_options(scene, **options)
    exporting = Exporting(_path(folder), scene, chosen, progress)
    exporting.wait()
    return exporting.result()


def relief(
    source: ReliefSource,
    folder: str | os.PathLike[str],
    *,
    watch: Callable[[FolderTracing], None] | None = None,
    threads: int = 0,
    **recipe: Any,
) -> tuple[Problem, ...]:
    """Traces an image or a mesh into a folder of MI maps, and blocks. Returns what is amiss with it."""
    made = Recipe(**recipe)
    made.check()
    with temporary_folder() as scratch:
        found = find_source(_path(source) if isinstance(source, str | os.PathLike) else source, made, scratch)
        tracing = FolderTracing(found, made, _path(folder), Settings(threads=threads).thread_count)
        tracing.wait(watch)
    return tracing.result()


def trace_materials(
    materials: Iterable[bpy.types.Material] | None = None,
    *,
    scene: bpy.types.Scene = None,
    watch: Callable[[Tracing], None] | None = None,
) -> tuple[Problem, ...]:
    """Traces MI maps into the scene, by default for all of its materials, and blocks."""
    scene = prepare(scene)
    tracing = Tracing(scene, materials)
    tracing.wait(watch)
    return tracing.store(scene)


def probe_light(points: ArrayLike, normals: ArrayLike, *, scene: bpy.types.Scene = None) -> Floats:
    """Irradiance / pi from the probes' harmonics: all light but the direct sun. Each array is (n, 3)."""
    return light_field(scene=scene).light(points, normals)


def light_field(*, scene: bpy.types.Scene = None) -> LightField:
    """The stored probes, with the light groups as they are set now."""
    return probes.read_field(prepare(scene))


def place_hemispheres(*, scene: bpy.types.Scene = None) -> list[bpy.types.Object]:
    """Adds a fitted hemisphere light to each room and open area that has none."""
    return probes.place_hemispheres(prepare(scene))


def fit_hemispheres(empties: Iterable[bpy.types.Object], *, scene: bpy.types.Scene = None) -> None:
    """Sets their colours and axes from the baked light."""
    probes.fit_hemispheres(prepare(scene), empties)


def place_reflections(*, scene: bpy.types.Scene = None) -> list[bpy.types.Object]:
    """Adds a reflection probe that can be moved to each room and open area that has none."""
    return probes.place_reflections(prepare(scene))


def propose_roles(*, apply: bool = False, scene: bpy.types.Scene = None) -> dict[str, Role]:
    """By object: vertex for small or dense props, and lightmap for the rest."""
    scene = prepare(scene)
    settings = sync.read_settings(scene)
    proposed = vertex_advice.propose_roles(sync.read_scene(scene, settings), settings)
    if apply:
        take_proposals(scene, proposed)
    return proposed


def clear(*, scene: bpy.types.Scene = None) -> None:
    """Removes the bake, and all that it added to the file."""
    scene = prepare(scene)
    store.clear(scene)
    reliefs.clear(scene)


def light_sets(*, scene: bpy.types.Scene = None) -> LightSets:
    """The scene's named light sets, to add to, switch, rename and remove."""
    return LightSets(prepare(scene))


def light_group(name: str, *, scene: bpy.types.Scene = None) -> Any:
    """The `is_on`, `strength` and `tint` of a baked light group, which take keyframes."""
    scene = prepare(scene)
    return gains.control_of(scene, name, record.read_groups(scene))


def changes(*, scene: bpy.types.Scene = None) -> tuple[str, ...]:
    """The names of what has changed since the bake. Empty if that is up to date."""
    restored = read_bake(prepare(scene), "bake").restored
    return tuple(dict.fromkeys((*restored.changes, *restored.unmatched)))


def use_baked_light(on: bool = True, *, scene: bpy.types.Scene = None) -> bpy.types.Scene:
    """Makes EEVEE and Cycles render the baked light, or no longer. Returns the scene to render."""
    return render_scene.use(prepare(scene), on)


def last_report(*, scene: bpy.types.Scene = None) -> Report:
    """The report that is stored with the scene's bake."""
    return record.read_report(prepare(scene))


def render_picture(
    path: str | os.PathLike[str],
    camera: bpy.types.Object = None,
    *,
    scene: bpy.types.Scene = None,
    size: tuple[int, int] = (960, 540),
    samples: int = 8,
    light_only: bool = False,
) -> None:
    """Saves what a player would see through `camera`: colour times baked light. Needs no GPU or screen."""
    scene = prepare(scene)
    camera = camera or scene.camera
    if camera is None:
        raise PrelightError(f'The scene "{scene.name}" has no camera. Add one, or pass one.')
    if camera.type != "CAMERA":
        raise PrelightError(f'"{camera.name}" is not a camera. Pass a camera object.')
    baked = read_bake(scene, "view")
    showing = Showing(baked.snapshot, baked.layout(), baked.light).as_switched(scene)
    render(_path(path), scene, camera, showing, size, samples, light_only)


def prepare(scene: bpy.types.Scene = None) -> bpy.types.Scene:
    """Returns the scene, by default the open one, with Prelight's properties on it."""
    prepare_blender()
    return baked_scene.source_of(scene or bpy.context.scene)


def prepare_blender() -> None:
    """Lets a script work without enabling the add-on."""
    properties.register()
    baked_scene.after_change[:] = [render_scene.follow]
    for handlers, handler in (*pages.HANDLERS, *outdated.HANDLERS):
        if handler not in handlers:
            handlers.append(handler)


def release_blender() -> None:
    for handlers, handler in (*pages.HANDLERS, *outdated.HANDLERS):
        handlers.remove(handler)
    properties.unregister()


def _path(path: str | os.PathLike[str]) -> Path:
    return Path(bpy.path.abspath(os.fspath(path)))
