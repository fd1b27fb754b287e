"""The Game view without a window: its passes on given pixels, and small scenes."""

import bpy
import numpy as np
import prelight
import scenes
from gpu.types import Buffer, GPUTexture
from prelight.output.images import rgba
from prelight.sync.game import read_game
from prelight.viewport.frame import read_colours
from prelight.viewport.game.camera import game_values
from prelight.viewport.game.chain import Chain
from prelight.viewport.game.offscreen import Film
from prelight.viewport.textures import texture
from views import ABOVE

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
FARTHEST = 100


def styled(holder, **options):
    prelight.prepare()
    for name, value in options.items():
        setattr(holder.prelight_game, name, value)
    return holder


def only(**effects):
    """Turns the Game view on, with no other effects than these."""
    off = {"is_on": True, "adapts": False, "tone_curve": "off", "bloom": 0}
    return styled(bpy.context.scene, **(off | effects))


def exposure_box(stops, blend=0, **placement):
    return styled(scenes.place("Box", None, **placement), is_box=True, stops=stops, blend=blend)


def develop(light, ahead=1.0, chain=None, elapsed=0.0, eye=(0, 0, 0)):
    """The open scene's passes over (height, width, 3) light, which lies `ahead` of the eye."""
    height, width, _ = np.shape(light)
    depths = np.broadcast_to(np.divide(ahead, FARTHEST), (height, width)).astype(np.float32).ravel()
    bpy.context.view_layer.update()
    values = game_values(read_game(bpy.context.scene)) | {
        "surfaces": texture(rgba(np.asarray(light, np.float32)), "RGBA32F"),
        "depths": GPUTexture((width, height), format="R32F", data=Buffer("FLOAT", len(depths), depths)),
        "depth_terms": (-FARTHEST / 2, -FARTHEST / 2, 0, 1),
        "eye_place": eye,
        "elapsed": elapsed,
    }
    chain = chain or Chain()
    picture = chain.run((width, height), values)
    return read_colours(picture.buffer, picture.size)[..., :3]


def bake(**settings):
    prelight.bake(**({"texel_size": 0.5, "bounces": 0, "quality": "draft"} | settings))


def shoot(eye=ABOVE, size=16):
    return Film(bpy.context.scene, (size, size)).shoot(eye)
