"""One reading of the scene on view, following the objects and the light groups from then on."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import bpy
import gpu

from ..core.changes import is_same
from ..core.groups import Mixer
from ..export.showing import Showing
from ..sync.gains import read_gains
from .actors import Cast
from .renderer import Renderer
from .style import Style
from .textures import table


class Stage:
    """Holds no reference into Blender, which an undo would spoil."""

    def __init__(self, scene: bpy.types.Scene, showing: Showing, style: Style) -> None:
        self.unmixed, self._mixer = showing, Mixer(showing.light)
        self.cast = Cast(showing.snapshot, scene)
        self.renderer = Renderer(self._mixed(scene)[0], self.cast.numbers, style)
        self._edited: set[int] = set()  # session_uid of the objects whose shape is to be read again
        # By region: what its table of actors was made from, and the table.
        self._actors: dict[int, tuple[object, gpu.types.GPUTexture]] = {}

    def take(self, scene: bpy.types.Scene, showing: Showing, changed_pages: Collection[int]) -> bool:
        """False if it has other geometry, and so needs a stage of its own."""
        showing = _sharing(self.unmixed, showing)
        if not self.renderer.can_show(showing):
            return False
        if showing.light is not self.unmixed.light or changed_pages:
            self._mixer = Mixer(showing.light)
        self.unmixed = showing
        mixed, remixed = self._mixed(scene)
        self.renderer.show(mixed, self.renderer.style, {*changed_pages, *remixed})
        return True

    def _mixed(self, scene: bpy.types.Scene) -> tuple[Showing, Collection[int]]:
        gains = dict(read_gains(scene)) if self.unmixed.light.groups else {}
        light, changed_pages = self._mixer.mix(gains)
        return replace(self.unmixed, light=light, gains=gains), changed_pages

    def note_edits(self, reshaped: Collection[int]) -> None:
        self._edited.update(reshaped)
        self._actors.clear()

    def follow(self, context: bpy.types.Context) -> None:
        """Catches up with the gains and the shapes. Needs a GPU context."""
        renderer = self.renderer
        is_switched = self.unmixed.light.groups and dict(read_gains(context.scene)) != renderer.showing.gains
        # The mixer rewrites its maps in place, so no other thread may be reading one.
        if is_switched and not renderer.is_reading_light:
            mixed, changed_pages = self._mixed(context.scene)
            renderer.show(mixed, renderer.style, changed_pages)
        for source in context.visible_objects if self._edited else ():
            if source.session_uid in self._edited and source.mode == "OBJECT":
                self._edited.remove(source.session_uid)
                if (actor := self.cast.number(source)) is not None:
                    evaluated = source.evaluated_get(context.view_layer.depsgraph)
                    renderer.deform(actor, self.cast.deform(renderer.showing, evaluated))
                    self._actors.clear()

    def actors(self, context: bpy.types.Context) -> gpu.types.GPUTexture:
        """The table of actors as the context's viewport shows them."""
        key, overlay, visible = (
            context.region.as_pointer(),
            context.space_data.overlay,
            context.visible_objects,
        )
        selected = context.selected_objects if overlay.show_overlays and overlay.show_outline_selected else []
        # Local view and a viewport's own switches change without an update of the scene.
        state = len(visible), len(selected), context.mode
        if key not in self._actors or self._actors[key][0] != state:
            shown = (source for source in visible if source.mode == "OBJECT")
            self._actors[key] = state, table(self.cast.table(context.scene, shown, selected))
        return self._actors[key][1]


def _sharing(old: Showing, new: Showing) -> Showing:
    """`new`, with the very objects of `old` wherever they are equal, so that those are not loaded again."""

    def kept(before: Any, now: Any) -> Any:
        return before if is_same(before, now) else now

    def each_kept(before: tuple[Any, ...], now: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*map(kept, before, now), *now[len(before) :])

    before, now = old.snapshot, new.snapshot
    snapshot = replace(
        now,
        shown_materials=each_kept(before.shown_materials, now.shown_materials),
        finishes=each_kept(before.finishes, now.finishes),
    )
    details = {name: kept(old.details.get(name), detail) for name, detail in new.details.items()}
    return replace(new, snapshot=snapshot, details=details)
