"""Draws the courtyard in each of the viewport's modes, without a window. Needs Blender 5.3."""

import argparse
from pathlib import Path

import bpy
import courtyard
import numpy as np
import prelight
from prelight.export.showing import read_showing
from prelight.viewport.offscreen import render_view
from stone_wall import save_picture

ROWS = (("LIT", "LIGHT", "SUN"), ("DIRECT", "INDIRECT", "OCCLUSION"), ("BASIS0", "CHECKER", "INVALID"))
WIDTH, HEIGHT = 432, 243


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    out = parser.parse_args().out.absolute()
    out.mkdir(parents=True, exist_ok=True)

    courtyard.build()
    scene = bpy.context.scene
    print(prelight.bake(directional=True, sun_mask=True, diagnostics=True, occlusion="map", texel_size=0.06))
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "view_modes.blend"))
    showing = read_showing(scene)

    def picture(mode):
        doubled = render_view(scene, scene.camera, (2 * WIDTH, 2 * HEIGHT), showing, mode=mode)[..., :3]
        return np.pad(doubled.reshape(HEIGHT, 2, WIDTH, 2, 3).mean(axis=(1, 3)), ((2, 2), (2, 2), (0, 0)))

    save_picture(out / "view_modes.jpg", np.vstack([np.hstack([*map(picture, row)]) for row in ROWS[::-1]]))
    print(f"Picture: {out / 'view_modes.jpg'}\nScene:   {out / 'view_modes.blend'}")


if __name__ == "__main__":
    main()
