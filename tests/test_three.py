"""The three.js loader and the viewer, in Chromium, against Prelight's viewport."""

import re
import shutil
from math import pi
from types import SimpleNamespace

import bpy
import levels
import numpy as np
import prelight
import pytest
import scenes
from levels import GROUP, SIZE, assert_alike
from test_view_light import bumpy
from views import needs_gpu

pytestmark = needs_gpu
SETTLE = "walk.figure.visible = false; renderer.setSize(4000, 3000, false); await level.update(walk.camera);"


@pytest.fixture(scope="module")
def level(browser, tmp_path_factory):
    """Exported in each encoding, with the viewport's pictures of it."""
    scenes.reset()
    prelight.prepare()
    scene, folder = levels.build(tilt=35), tmp_path_factory.mktemp("level")
    sun, sets = bpy.data.objects["Sun"], prelight.light_sets()
    pictures = {}
    for name, turn in (("../Dusk", 2), ("Day", 0.6)):
        sets.add(name)
        sun.rotation_euler.z = turn
        levels.bake(mip_levels=2)
        pictures[name] = levels.viewport(scene)
    for encoding in ("exr", "half", "bc6h", "rgbm", "konami"):
        prelight.export(folder / encoding, encoding=encoding, vertex_colors=encoding == "half")
    parts = levels.masks(scene)
    prelight.light_group(GROUP).tint = 0, 1, 3
    pictures["tinted"] = levels.viewport(scene)
    prelight.light_group(GROUP).tint = 1, 1, 1
    bpy.data.objects["Hero"].location.x += 1.2
    pictures["moved"] = levels.viewport(scene)
    return SimpleNamespace(folder=folder, pictures=pictures, parts=parts, moved_parts=levels.masks(scene))


@pytest.mark.parametrize("encoding", ["exr", "half", "bc6h", "rgbm", "konami"])
def test_every_kind_of_light_matches_the_viewport(browser, level, encoding):
    with browser.viewing(level.folder / encoding):
        assert browser.run(SETTLE + "return level.pages.length") > 1
        browser.run("scene.add(new THREE.AmbientLight())")  # which the bake holds already
        assert_alike(browser.pixels(SIZE), level.pictures["Day"], level.parts)


def test_groups_and_sets_switch(browser, level):
    slider = "[...document.querySelectorAll('label')].find((label) => label.textContent.includes('<'))"
    with browser.viewing(level.folder / "rgbm"):
        assert browser.run(f"return {slider}.textContent") == GROUP
        browser.run(SETTLE + f"await level.setGain({GROUP!r}, [0, 1, 3])")
        assert_alike(browser.pixels(SIZE), level.pictures["tinted"], level.parts)
        assert min(levels.errors(browser.pixels(SIZE), level.pictures["Day"], level.parts).values()) > 0.03
        browser.run(f"Object.assign({slider}.lastChild, {{value: 1}}).dispatchEvent(new Event('input'))")
        browser.run("await level.switchSet('../Dusk')")
        assert_alike(browser.pixels(SIZE), level.pictures["../Dusk"], level.parts)


def test_mips_stream_by_distance(browser, level):
    folder = level.folder / "half"
    whole = sum(path.stat().st_size for path in folder.glob("lightmap_*"))
    move = "walk.camera.position.y += {}; await level.update(walk.camera); level.showsLevels = true;"
    with browser.viewing(folder):
        assert 0 < browser.run("return firstBytes") < whole / 10
        for rise, colour in ((0, 0), (3000, 2)):
            found = browser.run(SETTLE + move.format(rise) + "return level.pages.map((page) => page.level)")
            assert set(found) == {colour}
            browser.run(f"walk.camera.position.y -= {rise}")
            assert np.flatnonzero(browser.pixels(SIZE)[level.parts["lightmap"]].max(axis=0)) == [colour]


def test_the_level_and_a_probe_lit_object_may_move(browser, level):
    with browser.viewing(level.folder / "exr"):
        browser.run(
            SETTLE + "level.scene.add(walk.camera); level.scene.position.x = 9; level.scene.rotation.y = 2;"
            "await level.update(walk.camera)"
        )
        assert_alike(browser.pixels(SIZE), level.pictures["Day"], level.parts)
        browser.run("level.scene.getObjectByName('Hero').position.x += 1.2")
        assert_alike(browser.pixels(SIZE), level.pictures["moved"], level.moved_parts)


def test_keys_move_the_camera_and_the_figure(browser, level):
    places = "return [...walk.camera.position, ...walk.figure.position]"
    with browser.viewing(level.folder / "exr"):
        before = browser.run(places)
        for code in ("KeyE", "ArrowRight"):
            browser.call("Input.dispatchKeyEvent", type="rawKeyDown", code=code)
        moved = np.subtract(browser.run("walk.step(0.1);" + places), before)
    assert moved[1] == pytest.approx(0.3) and np.hypot(moved[3], moved[5]) == pytest.approx(0.3)


@pytest.mark.parametrize("fault", levels.FAULTS)
def test_a_spoiled_export_is_named(browser, level, tmp_path, fault):
    levels.spoil(shutil.copytree(level.folder / "exr", tmp_path / "level"), fault)
    with browser.viewing(tmp_path / "level"):
        assert re.search(levels.FAULTS[fault], browser.problem())


def test_a_flat_bake_with_mi_reflections_and_a_live_lamp(browser, scene, tmp_path):
    levels.build()
    along = np.sin(2 * pi * np.arange(64) / 64)
    bpy.data.objects["Floor"].data.materials[0] = bumpy(np.outer(along, along) / 2 + 0.5, 3)
    metal = {"Base Color": 0.95, "Metallic": 1, "Roughness": 0.5}
    bpy.data.objects["Hero"].data.materials[0] = scenes.shader("BsdfPrincipled", metal)
    bpy.data.objects["Hero"].prelight.rim_light = 1
    levels.bake(directional=False, sun_mask=False, reflections=True)
    prelight.trace_materials()
    prelight.export(tmp_path)
    expected, parts = levels.viewport(scene), levels.masks(scene)
    with browser.viewing(tmp_path):
        browser.run(SETTLE)
        assert_alike(browser.pixels(SIZE), expected, parts)

    lamp = scenes.lamp("SUN", energy=pi)
    lamp.data.prelight.mode = "off"
    prelight.export(tmp_path)
    with browser.viewing(tmp_path):
        browser.run(SETTLE)
        added = (browser.pixels(SIZE) - expected)[parts["instances"]]
    assert added.max(axis=0) == pytest.approx((0.7, 0.65, 0.6), rel=0.03)
