"""Datablocks and renders that leave no trace in the artist's file."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeVar

import bpy

from ..core.errors import PrelightError

NAME = ".Prelight scratch"
T = TypeVar("T")


class Scratch:
    """Owns temporary datablocks, and removes them when its `with` block ends."""

    def __init__(self) -> None:
        self._owned: list[bpy.types.ID] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        # Scenes go first: taking objects out of a collection one by one is quadratic.
        scenes = [datablock for datablock in self._owned if isinstance(datablock, bpy.types.Scene)]
        others = [datablock for datablock in self._owned if not isinstance(datablock, bpy.types.Scene)]
        for batch in filter(None, (scenes, others)):
            bpy.data.batch_remove(batch)

    def own(self, datablock: bpy.types.ID) -> Any:
        self._owned.append(datablock)
        return datablock

    def keep(self) -> list[bpy.types.ID]:
        """Gives up all that it owns, which then stays in the file."""
        kept, self._owned = self._owned, []
        return kept

    def object(self, data: bpy.types.ID, scene: bpy.types.Scene | None = None) -> Any:
        made = self.own(bpy.data.objects.new(f"{NAME} {len(self._owned)}", data))
        if scene:
            scene.collection.objects.link(made)
        return made

    def camera(self) -> Any:
        return self.object(self.own(bpy.data.cameras.new(NAME)))

    def render(self, scene: bpy.types.Scene, write_still: bool = False) -> None:
        """Runs the scene's engine and nothing else: no compositor, sequencer or Freestyle script."""
        render = scene.render
        render.use_compositing = render.use_sequencer = render.use_freestyle = False
        render.use_border = render.use_multiview = render.use_persistent_data = False
        render.use_motion_blur = render.use_stamp = render.use_lock_interface = False
        render.resolution_percentage = 100
        had_result = any(image.type == "RENDER_RESULT" for image in bpy.data.images)
        # A render ends by evaluating the context's scene anew, which would undo changes that have no key yet.
        empty = self.own(bpy.data.scenes.new(NAME))
        empty.frame_current = scene.frame_current  # The operator renders the context's frame.
        try:
            with bpy.context.temp_override(scene=empty, view_layer=empty.view_layers[0]), _quiet():
                bpy.ops.render.render(scene=scene.name, write_still=write_still)
        except RuntimeError as error:
            raise PrelightError(f"Blender could not evaluate the scene: {str(error).strip()}") from error
        finally:
            if not had_result:
                self._owned += [image for image in bpy.data.images if image.type == "RENDER_RESULT"]


@contextmanager
def temporary_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    except OSError as error:
        raise PrelightError(f"Cannot write a temporary file ({error}). Free some disk space.") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Blender reports each render on the standard output, from C."""
    sys.stdout.flush()
    saved = os.dup(1)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def set_file_format(scene: bpy.types.Scene, media_type: str, file_format: str) -> None:
    if bpy.app.version >= (5, 0):
        scene.render.image_settings.media_type = media_type
    scene.render.image_settings.file_format = file_format


def rendered_layer(scene: bpy.types.Scene) -> Any:
    """The view layer that the artist is working in, or else the first that renders."""
    if bpy.context.scene == scene and bpy.context.view_layer.use:
        return bpy.context.view_layer
    return next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])


def rendered_objects(layer: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
    """Once for each collection that holds it."""
    if not (layer.exclude or layer.collection.hide_render):
        yield from (each for each in layer.collection.objects if not each.hide_render)
        for child in layer.children:
            yield from rendered_objects(child)


def with_render_depsgraph(
    scene: bpy.types.Scene, read: Callable[[bpy.types.Depsgraph], T], guests: Iterable[bpy.types.Object]
) -> T:
    """Calls `read` with the final render's dependency graph, which lives only as long as that call.

    Only a render engine is given that graph. Ours renders a shallow copy of the scene, so the artist's
    engine, camera and last render stay as they are. `guests` are objects to evaluate besides the scene's.
    """
    results: list[T] = []
    errors: list[BaseException] = []

    class Reader(bpy.types.RenderEngine):  # type: ignore[misc]
        bl_idname = "PRELIGHT_READER"
        bl_label = "Prelight Reader"
        bl_use_shading_nodes_custom = False

        def update(self, data: bpy.types.BlendData, depsgraph: bpy.types.Depsgraph) -> None:
            try:
                results.append(read(depsgraph))
            except BaseException as error:  # Blender would print it and carry on.
                errors.append(error)

        def render(self, depsgraph: bpy.types.Depsgraph) -> None:
            pass

    bpy.utils.register_class(Reader)
    try:
        with Scratch() as scratch:
            stand_in = scratch.own(scene.copy())
            stand_in.render.engine = Reader.bl_idname
            set_file_format(stand_in, "IMAGE", "PNG")  # A video format would refuse so small a frame.
            stand_in.render.resolution_x = stand_in.render.resolution_y = 4
            stand_in.camera = stand_in.camera or scratch.camera()
            for guest in guests:
                stand_in.collection.objects.link(guest)
            wanted = rendered_layer(scene).name
            for layer in stand_in.view_layers:
                layer.use = layer.name == wanted
                layer.use_grease_pencil = False  # Drawing it would need a GPU.
            scratch.render(stand_in)
    finally:
        bpy.utils.unregister_class(Reader)
    if errors:
        raise errors.pop()
    if not results:
        raise PrelightError("Blender is busy with another render. Bake when that has finished.")
    return results[0]
