"""The Game view's settings as the manifest has them, in glTF's axes."""

from typing import Any

import bpy

from ..sync.game import ExposureBox, read_game
from .axes import y_up
from .showing import Showing


def describe_game(scene: bpy.types.Scene, showing: Showing) -> dict[str, Any]:
    """The manifest's key "game", or nothing."""
    game = read_game(scene)
    if game is None:
        return {}
    used = {name for copy in showing.snapshot.copies for name in copy.material_names}
    materials = [
        {"name": material.name} | look | {"comb": y_up(look["comb"]).tolist()}
        for material in bpy.data.materials
        if material.name_full in used and (look := game.materials.get(material.name_full))
    ]
    parts = {"sky": list(showing.sky), "materials": materials, "boxes": [*map(_box, game.boxes)]}
    return {"game": {"settings": game.settings} | parts}


def _box(placed: ExposureBox) -> dict[str, Any]:
    centre, *axes = y_up(placed.box[:, :3]).tolist()
    shape = {"centre": centre, "axes": axes, "half_size": placed.box[1:, 3].tolist()}
    return {"name": placed.name} | shape | {"stops": placed.stops, "blend": placed.blend}
