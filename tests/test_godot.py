"""The Godot plug-in, in Godot, against Prelight's viewport."""

import os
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
from levels import SIZE, assert_alike
from views import needs_gpu

pytestmark = needs_gpu
COMPATIBILITY = "gl_compatibility"


@pytest.fixture(scope="module")
def level(godot, tmp_path_factory):
    scenes.reset()
    prelight.prepare()
    scene, folder = levels.build(tilt=9.5), tmp_path_factory.mktemp("level")
    levels.bake()
    for encoding in ("exr", "half", "bc6h", "rgbm"):
        prelight.export(folder / encoding, encoding=encoding, vertex_colors=encoding == "half")
    return SimpleNamespace(folder=folder, picture=levels.viewport(scene), parts=levels.masks(scene))


def photographs(godot, export, renderer=COMPATIBILITY):
    status, output = godot.take(export)
    assert status == 0 and "ERROR" not in output, output
    return godot.photographs(export, SIZE, renderer)


@pytest.mark.parametrize("renderer", [COMPATIBILITY, "forward_plus"])
def test_every_kind_of_light_matches_the_viewport(godot, level, renderer):
    found = photographs(godot, level.folder / "exr", renderer)
    assert_alike(found["shadowless"], level.picture, level.parts)
    # An object with a standard material gets the same from the LightmapGI's own probes.
    assert_alike(found["native_probes"], found["sunless"], {"native": level.parts["probes"]})
    assert min(levels.errors(found["sunless"], level.picture, level.parts).values()) > 0.2
    if renderer != COMPATIBILITY:
        assert (found["as_imported"] < 0.7 * found["shadowless"]).any(axis=-1).sum() > 40


@pytest.mark.parametrize("encoding", ["half", "bc6h", "rgbm"])
def test_other_encodings_match_too(godot, level, encoding):
    found = photographs(godot, level.folder / encoding)
    assert_alike(found["shadowless"], level.picture, level.parts)


@pytest.mark.parametrize("fault", levels.FAULTS)
def test_a_spoiled_export_is_named_and_leaves_the_scene(godot, level, tmp_path, fault):
    (godot.folder / "level.scn").write_text("before")
    levels.spoil(shutil.copytree(level.folder / "exr", tmp_path / "level"), fault)
    status, output = godot.take(tmp_path / "level")
    assert status == 1 and re.search(levels.FAULTS[fault], output), output
    assert (godot.folder / "level.scn").read_text() == "before"
    (godot.folder / "level.scn").unlink()


def test_the_editor_imports_a_newer_export(godot, level, tmp_path):
    project = type(godot)(tmp_path / "project")
    shutil.copytree(level.folder / "exr", tmp_path / "level")
    with (project.folder / "project.godot").open("a") as settings:
        print('[editor_plugins]\nenabled=["res://addons/prelight/plugin.cfg"]', file=settings)
        print('[prelight]\nlevels={"res://level.scn": "../level"}', file=settings)
    scene = project.folder / "level.scn"
    assert project.take(tmp_path / "level")[0] == 0
    os.utime(scene, (1e9, 1e9))
    assert project.run("--headless", "--import")[0] == 0
    assert scene.stat().st_mtime > 1e9


def test_a_flat_bake_without_probes_and_with_a_live_lamp(godot, scene, tmp_path):
    levels.build()
    prelight.set_role(bpy.data.objects["Hero"], "lightmap")
    bpy.data.objects["Hero"].name = "Statue"
    lamp = scenes.lamp("POINT", (0, 0, 50), energy=4 * pi**2 * 50**2 * 0.25, use_shadow=False)
    lamp.data.prelight.mode = "off"
    levels.bake(directional=False, sun_mask=False, probe_spacing=0)
    prelight.export(tmp_path)
    added = photographs(godot, tmp_path)["as_imported"] - levels.viewport(scene)
    floor = added[8:20, 50:70]
    np.testing.assert_allclose(floor / (0.7, 0.65, 0.6), 0.25, rtol=0.03)
