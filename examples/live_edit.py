"""Turns the courtyard's sun in live mode, and draws what the viewport shows. Needs Blender 5.3."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import bpy
import courtyard
import numpy as np
from prelight import live
from prelight.export.showing import Showing
from prelight.viewport.offscreen import render_view
from stone_wall import save_picture

WIDTH, HEIGHT = 432, 243


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    out = parser.parse_args().out.absolute()
    out.mkdir(parents=True, exist_ok=True)

    courtyard.build()
    scene = bpy.context.scene
    running = live.start(scene)

    def column(picture):
        doubled = (
            render_view(scene, scene.camera, (2 * WIDTH, 2 * HEIGHT), Showing(*picture), mode=mode)[..., :3]
            for mode in ("LIGHT", "LIT")
        )
        halved = (each.reshape(HEIGHT, 2, WIDTH, 2, 3).mean(axis=(1, 3)) for each in doubled)
        return np.vstack([np.pad(each, ((2, 2), (2, 2), (0, 0))) for each in halved])

    running.refresh(scene)
    running.wait()
    before = running.canvas.milestone
    bpy.data.objects["Sun"].rotation_euler.z += 1.2
    running.refresh(scene)
    while (sketch := running.canvas.milestone) is before:
        time.sleep(0.005)
    # The worker goes on drawing in the sketch's pages.
    pages = [{"light": page["light"].copy()} for page in sketch.light.pages]
    sketch = sketch._replace(light=replace(sketch.light, pages=pages))
    running.wait()
    live.stop()
    save_picture(out / "live_edit.jpg", np.hstack([*map(column, (before, sketch, running.canvas.picture))]))
    print(f"Picture: {out / 'live_edit.jpg'}")


if __name__ == "__main__":
    main()
