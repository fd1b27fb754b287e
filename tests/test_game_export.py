"""The Game view's settings: in the .blend, in the manifest, and in the browser beside the viewport."""

import base64
import json
import re
from pathlib import Path

import bpy
import jsonschema
import numpy as np
import prelight
import pytest
import scenes
from exports import SCHEMA
from games import bake, exposure_box, only, styled
from prelight.sync.game import read_game
from prelight.sync.game_properties import BOX, MATERIAL, SCENE
from prelight.ui import game as ui
from prelight.viewport.game.offscreen import Film
from views import HAS_GPU

SIZE = 160, 120
# The last picture without antialiasing, as half floats.
PICTURE = """
walk.figure.visible = false;
display.frame.samples = 0;
display.frame.dispose();
await level.update(walk.camera);
display.game.values.clock = 0;
display.draw(scene, walk.camera, 0);
const { width, height } = display.picture, halves = new Uint16Array(4 * width * height);
renderer.readRenderTargetPixels(display.picture, 0, 0, width, height, halves);
return btoa(Array.from(new Uint8Array(halves.buffer), (byte) => String.fromCharCode(byte)).join(""));
"""


def manifest_of(folder):
    prelight.export(folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    jsonschema.validate(manifest, SCHEMA)
    return manifest


def test_settings_are_saved_and_exported_and_never_outdate_the_bake(scene, tmp_path):
    scenes.sky(0.5)
    scenes.plane(material=scenes.diffuse()).active_material.name = "</script>"
    bake()
    assert "game" not in manifest_of(tmp_path / "plain")
    only(star=0.5, star_points=7, exposure=float("nan"))
    styled(bpy.data.materials["</script>"], kind="fur", comb=(1, 2, 3))
    styled(scenes.diffuse(), kind="water")
    exposure_box(2, location=(1, 2, 3), scale=(4, 5, 6))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert not prelight.changes()
    game = manifest_of(tmp_path / "game")["game"]
    assert game["settings"] == read_game(bpy.context.scene).settings
    assert [game["settings"][name] for name in ("star", "star_points", "exposure")] == [0.5, 7, 0]
    assert [(each["name"], each["comb"]) for each in game["materials"]] == [("</script>", [1, 3, -2])]
    (box,) = game["boxes"]
    assert (box["centre"], box["stops"]) == ([1, 3, -2], 2)
    np.testing.assert_allclose(np.abs(box["axes"]).T @ box["half_size"], (4, 6, 5))


def test_the_manual_names_every_setting():
    page = (Path(__file__).parents[1] / "docs/game-view.md").read_text().partition("## In the export")[0]
    assert set(re.findall(r"^\| `(\w+)`", page, re.MULTILINE)) == {*SCENE, *MATERIAL, *BOX}


def test_the_panels_can_show_every_setting():
    shown = {name for by_value in ui.FOLLOWERS.values() for names in by_value.values() for name in names}
    shown |= {*ui.CAMERA, *ui.BOX, *ui.MATERIAL}
    assert shown == {*SCENE, *MATERIAL, *BOX} - {"is_on", "is_box"}


def build_level(scene):
    scenes.sky((0.2, 0.3, 0.5))
    scenes.lamp("SUN", rotation=(0.6, 0.7, 0), energy=3)
    scenes.plane(size=12, location=(0, 0, -0.5), material=scenes.diffuse((0.6, 0.5, 0.2)))
    scenes.box(location=(-1.5, 2, 0.5), material=styled(scenes.diffuse((0.7, 0.2, 0.1)), camera_light=0.2))
    scenes.sphere(radius=0.15, location=(2, 2, 1.5), material=scenes.emitter((1, 0.8, 0.5), 40))
    looks = {
        (0.6, -0.5, 0.5): {"kind": "fur", "fur_length": 0.3, "fur_density": 5, "comb": (0.3, 0.5, -0.5)},
        (-1.5, -1, 0.5): {"half_lambert": 1},
        (-0.5, 0, 1.5): {"kind": "translucent", "blend_opacity": 0.4},
        (2, 0, 0.2): {"kind": "additive", "blend_size": "quarter", "softness": 0.5, "edge_fade": 2},
        (-0.5, -2, 0.1): {"kind": "translucent", "blend_size": "sixteenth", "edge_fade": 2},
    }
    made = [
        scenes.sphere(radius=0.5, location=location, material=styled(scenes.diffuse((0.3, 0.7, 0.4)), **look))
        for location, look in looks.items()
    ]
    water = styled(scenes.diffuse((0, 0.2, 0.3)), kind="water", ripple_size=3)
    prelight.set_role([*made, scenes.plane(size=8, material=water)], "probe_lit")
    scene.camera = scenes.place("Camera", bpy.data.cameras.new("Camera"), (0.3, -7, 1.6), (1.42, 0, 0.05))
    exposure_box(0.5, blend=2, location=(0, -6.5, 1), scale=(2, 3, 4))
    scene.frame_set(0)
    bake(sun_mask=True, probe_spacing=3)


def browsers_picture(browser, size=SIZE):
    halves = np.frombuffer(base64.b64decode(browser.run(PICTURE)), np.float16)
    return halves.reshape(size[1], size[0], 4)[..., :3].astype(float)


@pytest.mark.slow
@pytest.mark.skipif(not HAS_GPU, reason="this bpy has no GPU context without a window")
def test_the_browser_agrees_with_the_viewport(scene, browser, tmp_path):
    build_level(scene)
    styled(scene, is_on=True, adapt_seconds=0, star=0.5, blur=2, focus_distance=6.5, storage="konami")
    prelight.export(tmp_path)
    wanted = Film(scene, SIZE).shoot(scene.camera)
    with browser.viewing(tmp_path, SIZE):
        off = (abs(browsers_picture(browser) - wanted) / (wanted + 0.01)).max(axis=2)
        assert not browser.problem()
    print(f"mean {off.mean():.4f}, within 3%: {np.mean(off < 0.03):.4f}")
    # Two rasterisers do not give every pixel on an edge to the same triangle.
    assert np.mean(off < 0.03) > 0.97


@pytest.mark.slow
def test_the_browser_turns_off_what_does_not_compile_and_stands_one_pixel(scene, browser, tmp_path):
    scenes.sky(0.5)
    scenes.plane()
    only(adapts=True, adapt_seconds=0)
    bake()
    prelight.export(tmp_path)
    with browser.viewing(tmp_path, (1, 1)):
        wanted = browsers_picture(browser, (1, 1))
        browser.run("display.game.sources['star.frag'] += '?'; display.game.values.star = 1; draw()")
        assert browser.problem().count("The Game view's star is off") == 1
        np.testing.assert_allclose(browsers_picture(browser, (1, 1)), wanted, rtol=2e-3)
        assert np.isfinite(wanted).all() and wanted.any()
