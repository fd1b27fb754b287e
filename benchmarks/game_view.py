"""The time and the buffer memory of each pass of the Game view, in the example's garden by night.

Targets: with everything off, a frame costs what the plain view's does; and no later frame makes a buffer or
a program. Needs Blender 5.3.
"""

import argparse
import time
from collections import Counter, defaultdict
from unittest import mock

import bpy
import measuring

# isort: split
import garden
import gpu
import prelight
from prelight.viewport.frame import read_colours
from prelight.viewport.game.camera import frame_values
from prelight.viewport.game.chain import CHAIN, EFFECTS
from prelight.viewport.game.offscreen import Film
from prelight.viewport.game.surfaces import Surfaces
from prelight.viewport.offscreen import eye_of

ONE_PIXEL = 0, 0, 1, 1, 4, 0, "FLOAT"
MAKERS = ("GPUTexture", "GPUFrameBuffer", "GPUVertBuf", "GPUUniformBuf", "GPUShaderCreateInfo")


def finish(buffer):
    """Reading a pixel waits for the GPU."""
    read_colours(buffer, (1, 1))


def best(draw, frames):
    """In milliseconds, after a frame that compiles."""
    return 1000 * min([measuring.timed(draw)[0] for _ in range(frames + 1)][1:])


def measure_passes(film, eye, frames):
    chain, frame = film.camera.chain, film.frame
    buffers = {name: chain.targets[name].colour for name in ("full", "quarter", "sixteenth")}
    values = film.camera.values | frame_values(frame, eye) | buffers | {"has_blend": True, "elapsed": 0}
    seconds, sizes = defaultdict(list), Counter()
    for _ in range(frames):
        spent, sizes, before = Counter(), Counter(), time.perf_counter()
        for each, target in chain.steps(frame.size, values):
            finish(target.buffer)
            name = f"{EFFECTS[each.get('needs', '')]}: {each['shader']}"
            now = time.perf_counter()
            spent[name], before = spent[name] + now - before, now
            sizes[name] += target.bytes * (1 + each.get("remembers", 0))
        for name, taken in spent.items():
            seconds[name].append(taken)
    for name, taken in seconds.items():
        show(name, 1000 * min(taken), sizes[name])


def measure_surfaces(film, eye, frames):
    """Fur and water by what they add to ordinary surfaces, and each blend buffer by its own draws."""
    chain, draw_parts, blending = film.camera.chain, Surfaces._draw_parts, defaultdict(list)
    looks = [material.prelight_game for material in bpy.data.materials]
    kinds = {look: look.kind for look in looks if look.kind in ("fur", "water")}

    def timed_parts(surfaces, parts, values):
        buffer = gpu.state.active_framebuffer_get()
        finish(film.frame.buffer)
        seconds, _ = measuring.timed(
            lambda: (draw_parts(surfaces, parts, values), buffer.read_color(*ONE_PIXEL))
        )
        blending[values.get("buffer_size")].append(seconds)

    def draw():
        values = film.camera.values | frame_values(film.frame, eye) | {"actors": film.actors}
        film.camera.surfaces.draw(chain, film.frame, eye, values)
        finish(film.frame.buffer)

    def cost(wanted):
        for look, kind in kinds.items():
            look.kind = kind if kind == wanted else "solid"
        film.shoot(eye)
        return best(draw, frames)

    with mock.patch.object(Surfaces, "_draw_parts", timed_parts):
        best(draw, frames)
    for name in CHAIN["blend_buffers"]:
        target = chain.targets[name]
        show(f"blend buffer: {name}", 1000 * min(blending[target.size]), target.bytes)
    plain = cost(None)
    show("fur", cost("fur") - plain, 0)
    # The mirror has a quarter of the pixels, and four bytes of depth for each.
    show("water", cost("water") - plain, chain.targets["bottom"].bytes * (1 + 1.5 / 4))


def show(name, milliseconds, size):
    print(f"  {name:28}{milliseconds:8.1f} ms {size / 1e6:8.2f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720))
    parser.add_argument("--frames", type=int, default=5)
    options = parser.parse_args()
    scene, set_hour = garden.build()
    set_hour(True)
    garden.styled(scene, storage="konami")
    prelight.bake(quality="draft", texel_size=0.2, probe_spacing=3)
    film = Film(scene, tuple(options.size))
    eye, camera = eye_of(scene.camera, film.frame.size), film.camera
    film.shoot(eye)
    print(f"{gpu.platform.renderer_get()}, {options.size[0]} x {options.size[1]}")

    def draw():
        if camera.follow(scene, film.renderer, film.cast, film.actors):
            finish(camera.draw(film.frame, eye, film.actors).buffer)
        else:
            draw_plainly()

    def draw_plainly():
        film.renderer.draw(film.frame, eye, film.actors)
        finish(film.frame.buffer)

    spies = {name: mock.Mock(wraps=getattr(gpu.types, name)) for name in MAKERS}
    with mock.patch.multiple(gpu.types, **spies):
        print(f"Everything on: {best(draw, options.frames):.1f} ms")
    print(
        f"Buffers and programs made by those frames: {sum(s.call_count for s in spies.values())} (target 0)"
    )
    measure_passes(film, eye, options.frames)
    measure_surfaces(film, eye, options.frames)
    scene.prelight_game.property_unset("is_on")
    film.shoot(eye)
    off, plain = best(draw, options.frames), best(draw_plainly, options.frames)
    print(f"Everything off: {off:.1f} ms (target: the plain view's {plain:.1f} ms)")


if __name__ == "__main__":
    main()
