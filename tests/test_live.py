"""The picture of a bake under way, and live mode."""

import time
from math import pi

import bakes
import bpy
import fields
import numpy as np
import prelight
import pytest
import scenes
from prelight import api, live, sync
from prelight.core import canvas, lightmaps, schedule, stages, vertex_canvas
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.solver import Solver
from prelight.sync import edits


@pytest.fixture
def room(scene):
    scene.prelight.texel_size, scene.prelight.quality = 0.1, "draft"
    scenes.box("Room", size=6, inward=True, location=(0, 0, 3), material=scenes.diffuse(0.6))
    scenes.box(size=1, location=(-1, 1, 0.5), material=scenes.diffuse(0.3))
    yield bakes.add_lamp()
    live.stop()


def sketched(scene, **given):
    settings = sync.read_settings(scene, **given)
    solver, drawn = Solver(sync.read_scene(scene, settings), settings, Progress()), canvas.Canvas()
    laid = stages.lay(solver)
    drawn.begin(laid.lightmaps, laid.vertices)
    return solver, laid, drawn


def colours(light, page=0):
    return light.pages[page]["light"][..., :3].copy()


def on_surfaces(laid, light):
    return colours(light)[laid.lightmaps.footprint(0)]


def stored(scene):
    light = api.read_bake(scene, "bake").light
    return [page[name] for page in light.pages for name in page] + (
        [light.vertices.values] if light.vertices else []
    )


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one, other)


def converged(running, scene):
    running.refresh(scene)
    running.wait()
    running.check()
    assert running.is_up_to_date and not running.fault
    return running.canvas.picture


def bake_with_preview(scene):
    baking = api.Baking(scene, sync.read_settings(scene), preview=True)
    while not baking.is_done:
        baking.advance(scene)
        time.sleep(0.005)
    return baking.store(scene)


@pytest.mark.parametrize("role", ["lightmap", "vertex"])
def test_a_sketch_under_sun_and_sky_is_the_closed_form(scene, role):
    prelight.set_role([scenes.plane(size=4, cuts=4, material=scenes.diffuse(0.5))], role)
    scenes.lamp("SUN", rotation=(pi / 3, 0, 0), energy=2 * pi, angle=0)
    scenes.sky((0.2, 0.3, 0.4))
    _, laid, drawn = sketched(scene, texel_size=0.1)
    light = drawn.picture.light
    values = light.vertices.flat if role == "vertex" else on_surfaces(laid, light)
    np.testing.assert_allclose(values, np.broadcast_to((1.2, 1.3, 1.4), values.shape), rtol=0.01)


@pytest.mark.parametrize(("bounces", "lamps"), [(0, 0), (4, 0), (4, 12)])
def test_a_sketch_is_near_the_bake(scene, room, bounces, lamps):
    for place in np.random.default_rng(0).uniform((-2, -2, 2), (2, 2, 5), (lamps, 3)):
        scenes.lamp("POINT", place, energy=40)
    solver, laid, drawn = sketched(scene, bounces=bounces)
    rough = on_surfaces(laid, drawn.picture.light)
    exact = on_surfaces(laid, stages.light(solver, stages.place(solver, laid)))
    assert rough.mean() == pytest.approx(exact.mean(), rel=0.05)
    assert np.abs(rough - exact).mean() < 0.12 * exact.mean()


def test_tiles_in_sight_are_traced_first(scene, monkeypatch):
    for name, x in (("Seen", 0), ("Aside", 30), ("Hidden", 0)):
        scenes.plane(name, size=8, location=(x, 0, -5 * (name == "Hidden")))
    scenes.sky()
    solver, laid, drawn = sketched(scene, texel_size=0.1, quality="draft")
    eye = np.array([0, 0, 10, 1.0])
    clip_from_world = np.array([[2, 0, 0, 0], [0, 2, 0, 0], [0, 0, 0, 0], [0, 0, -1, 10.0]])
    drawn.viewer = canvas.Viewer(clip_from_world, eye)
    monkeypatch.setattr(schedule, "LEAST_BATCH", 8)
    changed, show = [], laid.lightmaps.show

    def show_and_note(page, tiles, picture):
        marked = np.zeros_like(picture)
        show(page, tiles, marked)
        changed.append(np.argwhere(marked[..., 0] > 0)[:, ::-1].mean(axis=0) / picture.shape[1::-1])

    monkeypatch.setattr(laid.lightmaps, "show", show_and_note)
    stages.light(solver, stages.place(solver, laid), drawn)
    layout = laid.lightmaps.layout
    seen = [copy.name for copy in solver.snapshot.copies].index("Seen")
    (placement,) = layout.placements[seen]
    corners = (
        layout.meshes[solver.snapshot.copies[seen].mesh].uvs.reshape(-1, 2) * placement.scale
        + placement.offset
    )
    assert len(changed) > 2
    # The first batch only samples the pace of the rest.
    assert (corners.min(axis=0) < changed[1]).all() and (changed[1] < corners.max(axis=0)).all()


@pytest.mark.parametrize("keeps_texels", [True, False])
def test_a_preview_changes_no_pixel_of_the_bake(scene, room, monkeypatch, keeps_texels):
    scene.prelight.page_size, scene.prelight.directional = 128, True
    monkeypatch.setattr(lightmaps, "MOST_KEPT_PIXELS", 10**9 * keeps_texels)
    assert len(prelight.bake().pages) > 1
    plain = stored(scene)
    prelight.clear()
    bake_with_preview(scene)
    assert_same(stored(scene), plain)


def test_a_bake_that_is_stopped_while_it_reads_stores_nothing(scene, room):
    baking = api.Baking(scene, sync.read_settings(scene), preview=True)
    baking.stop()
    with pytest.raises(prelight.Cancelled):
        baking.store(scene)


def recolour_wall():
    scenes.tree_of(bpy.data.objects["Room"].active_material).nodes["Diffuse BSDF"].inputs[0].default_value = (
        0.8,
        0.1,
        0.1,
        1,
    )


EDITS = {
    "move a lamp": lambda lamp: setattr(lamp, "location", (-2, -2, 4)),
    "recolour a lamp": lambda lamp: setattr(lamp.data, "color", (0.1, 1, 0.2)),
    "add a lamp": lambda _: scenes.lamp("SPOT", (2, 2, 3), energy=900),
    "add a sun": lambda _: scenes.lamp("SUN", energy=3, use_shadow=False),
    "change a material": lambda _: recolour_wall(),
    "move a prop": lambda _: setattr(bpy.data.objects["Box"], "location", (0.7, -0.4, 1.9)),
    "change a setting": lambda _: setattr(bpy.context.scene.prelight, "bounces", 0),
}


@pytest.mark.parametrize("edit", EDITS)
def test_live_light_follows_an_edit_and_is_kept_as_a_plain_bake(scene, room, edit):
    scene.prelight.sun_mask = True
    prelight.set_role([scenes.sphere(location=(2, 0, 1), radius=0.5)], "vertex")
    running = live.start(scene)
    before = converged(running, scene)
    EDITS[edit](room)
    after = converged(running, scene)
    assert abs(colours(after.light).mean() / colours(before.light).mean() - 1) > 0.01
    assert (after.layout is before.layout) == (edit not in ("move a prop", "change a setting"))
    bake_with_preview(scene)
    kept = stored(scene)
    assert live.running() is None
    np.testing.assert_allclose(colours(after.light).mean(), kept[0][..., :3].mean(), rtol=0.01)
    prelight.clear()
    prelight.bake()
    assert_same(kept, stored(scene))


def test_an_edit_of_a_lamp_or_the_sky_reads_no_mesh_and_a_click_reads_nothing(scene, room, monkeypatch):
    scenes.sky(0.5)
    running = live.start(scene)
    first = converged(running, scene)
    monkeypatch.setattr(edits, "read_scene", None)
    bpy.data.objects["Box"].select_set(True)
    assert converged(running, scene) is first
    room.location.z, room.data.energy = 4, 50
    scenes.tree_of(scene.world).nodes["Background"].inputs["Strength"].default_value = 4
    edited, fresh = converged(running, scene).snapshot, sync.read_scene(scene, Settings())
    assert edited.lamps[0].strength == fresh.lamps[0].strength == (50, 50, 50)
    assert edited.lamps[0].world_from_lamp[2, 3] == 4
    np.testing.assert_array_equal(edited.sky, fresh.sky)


def test_a_lamp_is_traced_again_only_where_it_reaches(scene, room, monkeypatch):
    scenes.box("Far room", size=6, inward=True, location=(20, 0, 3), material=scenes.diffuse(0.6))
    far = scenes.lamp("POINT", (20, 0, 3), energy=100)
    counts, trace = [], lightmaps.Lightmaps.trace
    monkeypatch.setattr(
        lightmaps.Lightmaps, "trace", lambda *given: counts.append(len(given[2])) or trace(*given)
    )
    running = live.start(scene)
    before = colours(converged(running, scene).light)
    whole = sum(counts)
    for edit in (lambda: setattr(far.location, "x", 21), lambda: bpy.data.objects.remove(far)):
        counts.clear()
        edit()
        after = colours(converged(running, scene).light)
        assert 0.3 * whole < sum(counts) < 0.6 * whole
        assert 0.3 < (after == before).all(axis=2)[before.any(axis=2)].mean() < 0.7
    assert after.sum() < 0.8 * before.sum()


def test_vertices_are_traced_again_only_where_a_lamp_reaches(scene, monkeypatch):
    prelight.set_role([scenes.plane(size=40, cuts=40)], "vertex")
    lamps = [
        scenes.lamp("POINT", (x, y, 1), energy=30) for x in range(-15, 20, 10) for y in range(-15, 20, 10)
    ]
    scenes.sky(0.3)
    counts, light = [], vertex_canvas.light_vertices
    monkeypatch.setattr(
        vertex_canvas, "light_vertices", lambda *given: counts.append(given[1].sample_count) or light(*given)
    )
    running = live.start(scene)
    converged(running, scene)
    lamps[5].location.x += 3
    followed = converged(running, scene).light.vertices.flat
    live.stop()
    assert 0 < counts[1] < counts[0] / 4
    prelight.bake()
    np.testing.assert_allclose(followed, api.read_bake(scene, "bake").light.vertices.flat, rtol=0.04)


def test_the_edge_of_a_beam_is_not_lost(scene):
    scene.prelight.texel_size = 0.05
    scenes.plane(size=8)
    scenes.sky(0.05)
    spot = scenes.lamp("SPOT", (0, 0, 3), energy=500, spot_size=0.3, spot_blend=0, shadow_soft_size=0)
    running = live.start(scene)
    for x, y in np.random.default_rng(0).uniform(-3, 3, (4, 2)):
        spot.location.xy = x, y
        followed = colours(converged(running, scene).light)
    live.stop()
    prelight.bake()
    # A texel that the beam only grazes is lit by a sliver that no single ray finds.
    assert np.abs(followed - stored(scene)[0][..., :3]).max() < 0.5 * followed.max()


def test_probes_follow_a_lamp(scene, room):
    scene.prelight.probe_spacing = 3
    running = live.start(scene)
    before = converged(running, scene).light.probes.values
    room.data.energy *= 2
    assert converged(running, scene).light.probes.values.sum() == pytest.approx(2 * before.sum(), rel=0.02)


def test_hemisphere_lights_are_shown_and_editing_one_keeps_the_solver(scene, room):
    own = fields.volume((-1, -1, 0), (1, 1, 2), "hemisphere", sky_colour=(1, 0, 0))
    running = live.start(scene)
    before = converged(running, scene)
    own.prelight.sky_colour, own.location.x = (0, 0, 1), 1
    after = converged(running, scene)
    assert [each.light.hemispheres.skies.tolist() for each in (before, after)] == [[[1, 0, 0]], [[0, 0, 1]]]
    assert after.layout is before.layout


def test_live_mode_names_a_fault_and_recovers(scene, room):
    room.hide_render = True
    running = live.start(scene)
    running.refresh(scene)
    running.wait()
    assert "no light" in running.fault
    room.hide_render = False
    assert colours(converged(running, scene).light).any()


def test_a_stream_of_edits_ends_at_the_last(scene, room):
    running = live.start(scene)
    for x in np.random.default_rng(0).uniform(-2, 2, 25):
        room.location.x = x
        running.refresh(scene)
        time.sleep(abs(x) / 100)
    bake_with_preview(scene)
    kept = stored(scene)
    prelight.bake()
    assert_same(kept, stored(scene))


def test_live_mode_leaves_the_file_alone_and_ends_with_it(scene, room, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "room.blend"), copy=True)
    state, handlers = bakes.file_state(), len(bpy.app.handlers.depsgraph_update_post)
    running = live.start(scene)
    converged(running, scene)
    assert bakes.file_state() == state
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "room.blend"))
    assert live.running() is None and len(bpy.app.handlers.depsgraph_update_post) == handlers
    bpy.ops.wm.read_homefile(use_empty=True)
