"""The add-on's buttons and view, as far as they run without a window."""

import subprocess
import sys

import bpy
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, file_state
from exports import Export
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


@pytest.mark.parametrize("script", ["prelight.register()", "prelight.bake(texel_size=1, quality='draft')"])
def test_a_script_needs_only_the_import_and_exits_cleanly(script):
    subprocess.run([sys.executable, "-c", f"import prelight; {script}"], check=True, timeout=60)
