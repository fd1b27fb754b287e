"""A solver that is given other lamps, sky or colours gives what a new solver would."""

from dataclasses import replace

import bakes
import bpy
import numpy as np
import prelight
import pytest
import scenes
from prelight import sync
from prelight.core import stages
from prelight.core.changes import adopt, lit_only_by
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.snapshot import Channel
from prelight.core.solver import Solver

SETTINGS = Settings(texel_size=0.1, quality="draft")


def read():
    return sync.read_scene(bpy.context.scene, SETTINGS)


def placed(snapshot):
    solver = Solver(snapshot, SETTINGS, Progress())
    return solver, stages.place(solver)


def pixels(solver, places):
    return stages.light(solver, places).pages[0]["light"][..., :3]


@pytest.fixture
def yard(scene):
    scenes.plane(size=4, material=scenes.diffuse(0.5))
    scenes.box(size=1, location=(-1, 1, 0.5), material=scenes.emitter(albedo=0.7))
    scenes.sky(0.2)
    return bakes.add_lamp()


def test_relighting_equals_a_new_solver(yard):
    solver, places = placed(read())
    before = pixels(solver, places)
    yard.location.x, yard.data.color = -0.5, (1, 0.2, 0.1)
    scenes.sky((0, 0.1, 0.6))
    edited = read()
    green = Channel((0.1, 0.8, 0.1))
    edited = replace(edited, materials=tuple(replace(m, albedo=green) for m in edited.materials))
    solver.relight(edited)
    after = pixels(solver, places)
    np.testing.assert_array_equal(after, pixels(*placed(edited)))
    assert np.abs(after - before).mean() > 0.05


def test_with_no_lamp_chosen_all_is_black(yard):
    solver, places = placed(read())
    whole = solver.snapshot
    solver.relight(lit_only_by(whole, ()))
    assert not pixels(solver, places).any()
    solver.relight(lit_only_by(whole, [yard.name]))
    assert pixels(solver, places).max() > 0.5


def test_a_change_of_geometry_or_opacity_needs_a_new_solver(yard):
    solver, _ = placed(read())
    assert solver.can_relight(read())
    for channel in ("transmit", "translucency"):
        materials = tuple(replace(m, **{channel: Channel((0.5, 0.5, 0.5))}) for m in read().materials)
        assert not solver.can_relight(replace(read(), materials=materials))
    bpy.data.objects["Box"].location.z += 0.01
    with pytest.raises(ValueError, match="needs a new solver"):
        solver.relight(read())


def test_a_mesh_that_differs_only_by_rounding_is_the_same(yard):
    before = read()
    for shift, is_same in ((6e-8, True), (1e-4, False)):
        meshes = tuple(
            replace(mesh, texture_uvs=mesh.texture_uvs + np.float32(shift)) for mesh in read().meshes
        )
        assert (adopt(before, replace(before, meshes=meshes)).meshes is before.meshes) == is_same


def test_a_scene_with_no_lightmap_gets_through_a_bake(yard, monkeypatch):
    snapshot = read()
    snapshot = replace(snapshot, copies=tuple(replace(copy, role="vertex") for copy in snapshot.copies))
    monkeypatch.setattr(sync, "read_scene", lambda *_: snapshot)
    report = prelight.bake(quality="draft")
    assert report.pages == () and report.rays > 0
