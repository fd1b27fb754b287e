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
from prelight.sync.game import read_game
from prelight.viewport.frame import read_colours
from prelight.viewport.game.camera import frame_values
from prelight.viewport.game.chain import EFFECTS
from prelight.viewport.game.offscreen import Film
from prelight.viewport.offscreen import eye_of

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
            spent[name] += -before + (before := time.perf_counter())
            sizes[name] += target.bytes * (1 + each.get("remembers", 0))
        for name, taken in spent.items():
            seconds[name].append(taken)
    for name, taken in seconds.items():
        print(f"  {name:28}{1000 * min(taken):8.1f} ms {sizes[name] / 1e6:8.2f} MB")


def measure_surfaces(film, eye, frames):
    """What each kind adds to the surfaces, with the others drawn plainly."""
    looks = {
        bpy.data.materials[name].prelight_game: look for name, look in read_game(film.scene).materials.items()
    }
    kinds = {"fur": "fur", "water": "water"} | {
        f"blend buffer: {n}": n for n in ("full", "quarter", "sixteenth")
    }

    def cost(wanted):
        for own, look in looks.items():
            name = look["kind"] if look["kind"] in ("solid", "fur", "water") else look["blend_size"]
            own.kind = look["kind"] if name == wanted else "solid"
        film.shoot(eye)
        values = film.camera.values | frame_values(film.frame, eye) | {"actors": film.actors}

        def draw():
            film.camera.surfaces.draw(film.camera.chain, film.frame, eye, values)
            finish(film.frame.buffer)

        return best(draw, frames)

    plain, targets = cost(None), film.camera.chain.targets
    print(f"  {'ordinary surfaces':28}{plain:8.1f} ms")
    for label, kind in kinds.items():
        size = targets[kind].bytes if kind in targets else 0
        if kind == "water":  # The mirror has a quarter of the pixels, and four bytes of depth for each.
            size = targets["bottom"].bytes * (1 + 1.5 / 4)
        print(f"  {label:28}{cost(kind) - plain:+8.1f} ms {size / 1e6:8.2f} MB")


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
