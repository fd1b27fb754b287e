"""Exports the courtyard, and photographs it in the viewer and in Godot.

It needs the variables that docs/development.md gives for the engines' tests.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import courtyard
import prelight
from stone_wall import save_picture

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browser import Browser
from godot import Project

WIDTH, HEIGHT = 960, 540


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    out = parser.parse_args().out.absolute()
    level = out / "engines"
    out.mkdir(parents=True, exist_ok=True)

    courtyard.build()
    print(prelight.bake(directional=True, sun_mask=True, mip_levels=2, probe_spacing=2, page_size=512))
    prelight.export(level)
    print(f"Maps: {sum(path.stat().st_size for path in level.glob('lightmap_*')):,} bytes")
    with tempfile.TemporaryDirectory() as scratch:
        photograph_viewer(Browser(Path(scratch)), level, out)
        project = Project(Path(scratch) / "godot")
        project.take(level)
        doubled = project.photographs(level, (2 * WIDTH, 2 * HEIGHT), "gl_compatibility")["as_imported"]
    save_picture(out / "godot.jpg", doubled.reshape(HEIGHT, 2, WIDTH, 2, 3).mean(axis=(1, 3)))


def photograph_viewer(browser, level, out):
    with browser.viewing(level, (WIDTH, HEIGHT)):
        print(f"Before the first frame: {browser.run('return firstBytes'):,} bytes")
        browser.run("await level.update(walk.camera)")
        browser.screenshot(out / "viewer.jpg")
    browser.close()


if __name__ == "__main__":
    main()
