"""Which light group each source of light is in. They are Blender's own light groups, as Cycles reads them."""

from .context import Reading
from .looks import Wardrobe
from .objects import Stage
from .scratch import rendered_layer


def sky_group(reading: Reading) -> str:
    world = rendered_layer(reading.scene).world_override or reading.scene.world
    return str(world.lightgroup) if world else ""


def part_emitters(stage: Stage, wardrobe: Wardrobe) -> list[str]:
    """Gives each group its own look of an emissive material. Returns the group of each look."""
    groups = [""] * len(wardrobe.looks)
    numbers: dict[tuple[int, str], int] = {}

    def number(look: int, group: str) -> int:
        if not wardrobe.looks[look].shading.emits:
            return look
        if (look, group) not in numbers:
            numbers[look, group] = len(groups)
            wardrobe.looks.append(wardrobe.looks[look])
            groups.append(group)
        return numbers[look, group]

    named = {prop: prop.member.lightgroup or prop.source.lightgroup for prop in set(stage.props)}
    for placement, prop in enumerate(stage.props):
        if named[prop]:
            mesh, looks = wardrobe.outfits[placement]
            wardrobe.outfits[placement] = mesh, tuple(number(look, named[prop]) for look in looks)
    return groups
