"""The add-on's buttons and view, as far as they run without a window."""

import subprocess
import sys

import bpy
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, file_state
from exports import Export
from prelight import ui
from prelight.core.settings import Settings
from prelight.output import pages
from prelight.sync import read_settings
from prelight.ui.presets import PRESETS
from prelight.viewport import view


@pytest.fixture
def floor(scene):
    prelight.register()
    add_lamp()
    scene.prelight.texel_size, scene.prelight.bounces, scene.prelight.quality = 0.1, 0, "draft"
    yield scenes.plane("Floor")
    prelight.unregister()


def test_the_buttons_bake_export_and_clear(floor, tmp_path):
    before = file_state()
    assert not bpy.ops.prelight.export.poll()
    bpy.ops.prelight.bake()
    bpy.ops.prelight.view(mode="LIT")
    bpy.ops.prelight.export(directory=str(tmp_path))
    assert_lit(Export(tmp_path), (0, 0, 0))
    bpy.ops.prelight.clear()
    assert (file_state(), view.current(bpy.context.scene)) == (before, None)


def test_a_button_reports_an_error_in_one_line(floor):
    bpy.data.objects.remove(floor)
    with pytest.raises(RuntimeError, match=r"^Error: Nothing to bake[^\n]*\n?$"):
        bpy.ops.prelight.bake()


def test_every_preset_applies_and_leaves_the_density_alone(floor, scene):
    for name, (_, values) in PRESETS.items():
        bpy.ops.prelight.preset(preset=name)
        assert read_settings(scene) == Settings(texel_size=scene.prelight.texel_size, **values)


def test_proposed_roles_are_given_and_their_objects_selected(floor):
    pebble = scenes.sphere("Pebble", radius=0.05, location=(0, 0, 0.5))
    floor.select_set(True)
    bpy.ops.prelight.propose_roles()
    assert (pebble.prelight.role, floor.prelight.role) == ("vertex", "inherit")
    assert bpy.context.selected_objects == [pebble]


def test_every_control_has_a_tooltip(floor):
    buttons = [each for each in ui.CLASSES if issubclass(each, bpy.types.Operator)]
    assert not [each for each in buttons if not (each.__doc__ or "description" in vars(each))]
    owners = bpy.context.scene, floor, floor.active_material, bpy.data.lights[0], scenes.collection("Props")
    shown = [each for owner in owners for each in owner.prelight.bl_rna.properties if not each.is_hidden]
    assert not [each for each in shown if each.identifier != "name" and not each.description]


def test_odd_names_stay_text_in_an_unsaved_and_in_a_saved_file(floor, scene, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_PACKED_BYTES", 0)
    monkeypatch.chdir(tmp_path)
    for owner in (scene, floor, floor.data, floor.active_material, bpy.data.objects["Point"]):
        owner.name = 'a/b:é "x"'
    bpy.ops.prelight.bake()
    assert not list(tmp_path.iterdir())
    path = str(tmp_path / 'b:é "x".blend')
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.prelight.bake()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=path)
    bpy.ops.prelight.export(directory=str(tmp_path / 'é "x"'))
    assert_lit(Export(tmp_path / 'é "x"'), (0, 0, 0))


@pytest.mark.parametrize("script", ["prelight.register()", "prelight.bake(texel_size=1, quality='draft')"])
def test_a_script_needs_only_the_import_and_exits_cleanly(script):
    subprocess.run([sys.executable, "-c", f"import prelight; {script}"], check=True, timeout=60)
