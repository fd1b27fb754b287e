"""Every kind of light at once, on copies of every kind, through all that an artist does to a file."""

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import export, file_state
from prelight.output import pages
from prelight.output.baked import read_bake
from vertex_lights import tuft

pytestmark = pytest.mark.slow

EVERYTHING = {
    "texel_size": 0.2,
    "page_size": 64,
    "quality": "draft",
    "bounces": 2,
    "directional": True,
    "sun_mask": True,
    "occlusion": "multiply",
    "probe_spacing": 3,
    "reflections": True,
    "mip_levels": 1,
}


def stone():
    y, x = np.mgrid[:16, :16] * np.pi / 8
    bumps = scenes.image(0.5 + 0.5 * np.dstack([0.2 * np.sin(x), 0.2 * np.cos(y), np.full_like(x, 0.98)]))
    bumps.colorspace_settings.is_data = True

    def build(tree):
        normal = scenes.node(tree, "NormalMap", {"Color": scenes.node(tree, "TexImage", image=bumps)})
        return scenes.node(tree, "BsdfDiffuse", {"Color": (0.6, 0.5, 0.4), "Normal": normal})

    return scenes.material(build, "</script> a/b")


@pytest.fixture
def level(scene):
    """Each copy stands twice: with a lightmap, and lit by vertex."""
    material, kit = stone(), scenes.collection("Kit", in_scene=False)
    scenes.plane("../Floor", 8, material)
    crate = scenes.box('a/b:é "x"', 0.5, material, location=(0, 0, 0.25), into=kit)
    scenes.lamp("POINT", (0, 0, 1), into=kit, energy=5)
    for y, role in ((-2, "lightmap"), (2, "vertex")):
        row = scenes.box("Row", 0.4, location=(1.5, y, 0.2))
        row.modifiers.new("Array", "ARRAY").relative_offset_displace[0] = 1.5
        mirrored = scenes.place("CON", crate.data, (0, y, 0.25), scale=(-1, 1, 1))
        instanced = scenes.instance(kit, "Kit#1", location=(-1.5, y, 0), scale=(1, -1, 1))
        instanced.lightgroup = f'"{role}"\\/é'
        prelight.set_role([row, mirrored, instanced, scenes.sphere(radius=0.4, location=(-3, y, 0.4))], role)
    grass = scenes.scatter(scenes.plane("Grass", 1, cuts=2), tuft())
    prelight.set_role(grass, "vertex")
    grass.prelight.vertex_detail = "each_copy"
    prelight.set_role(scenes.sphere("Hero", 0.3, location=(1, 0, 1)), "probe_lit")
    scenes.box("Glow", 0.2, scenes.emitter((1, 0.5, 0.2), 10), location=(2, 0, 1)).lightgroup = "../glow"
    scenes.lamp("SUN", rotation=(0.6, 0.3, 0), energy=3).lightgroup = "Sun"
    scenes.sky(0.2)
    return scene


def exported(folder):
    """Every file but the report, which holds times."""
    manifest = export(folder).manifest
    assert not manifest["outdated"] and not any(each["outdated"] for each in manifest.get("sets", ()))
    return {name: (folder / name).read_bytes() for name in manifest["files"] if name != "report.json"}


def test_an_export_is_the_same_after_moving_reopening_undoing_and_baking_again(level, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_PACKED_BYTES", 0)
    (tmp_path / "first").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "first/level.blend"))
    prelight.trace_materials()
    prelight.bake(light_set="day/1", **EVERYTHING)
    prelight.light_sets().add('ni"ght')
    bpy.data.objects["Sun"].hide_render = True
    prelight.bake(**EVERYTHING)
    prelight.light_sets().switch("day/1")
    first = exported(tmp_path / "out")
    assert {"set1_group1_vertices.bin", "relief_0_weights.exr", "lightmap_0_sun_mask.png"} <= first.keys()

    bpy.ops.wm.save_mainfile()
    scenes.reset()
    bpy.ops.wm.open_mainfile(filepath=str((tmp_path / "first").rename(tmp_path / "é") / "level.blend"))
    bpy.ops.ed.undo_push()
    prelight.clear()
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert exported(tmp_path / "out") == first
    prelight.bake(**EVERYTHING)
    assert exported(tmp_path / "out") == first


def test_renaming_outdates_nothing_and_clear_leaves_no_trace(level):
    before = file_state()
    prelight.trace_materials()
    prelight.bake(**EVERYTHING)
    named = [(each, each.name) for kind in (bpy.data.objects, bpy.data.materials) for each in kind]
    for number, (each, _) in enumerate(named):
        each.name = str(999 - number)
    assert prelight.changes() == ()
    for each, name in named:
        each.name = name
    prelight.use_baked_light()
    prelight.clear()
    assert file_state() == before


def test_the_groups_add_up_in_every_kind_of_light(level):
    def kinds(**settings):
        prelight.bake(**EVERYTHING | settings | {"quality": "default"})
        light = read_bake(level, "bake").light
        page = light.pages[0]
        sun = [page["light"][..., 3], light.vertices.sun_visibility, light.probes.sun_visibility]
        maps = [page[name][..., :3] for name in ("light", "basis0")]
        return *maps, light.vertices.values, light.probes.harmonics[:, 0], light.reflections.values, *sun

    for number, (grouped, plain) in enumerate(zip(kinds(), kinds(light_groups=False), strict=True)):
        assert grouped.mean() == pytest.approx(plain.mean(), rel=0.03), number
        assert np.abs(grouped - plain).mean() < 0.1 * plain.mean(), number
