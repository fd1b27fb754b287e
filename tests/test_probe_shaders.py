"""shaders/probes.glsl gives what C and Python give, and the overlay draws what it is told to."""

import fields
import gpu
import numpy as np
import prelight
import pytest
import scenes
from fields import directions, volume
from gpu_extras.batch import batch_for_shader
from prelight import api
from prelight.core.boxes import texels, upright_boxes
from prelight.core.hemispheres import hemispheres_of
from prelight.core.light_field import CUBE
from prelight.core.reflections import LEVELS, Reflections, texel_directions
from prelight.sync.volumes import read_volumes
from prelight.viewport.frame import Frame
from prelight.viewport.probes import Overlay, ProbePainter
from prelight.viewport.programs import source
from prelight.viewport.textures import table
from views import ABOVE, needs_gpu, places

pytestmark = needs_gpu
COUNT = 4096
RANDOM = np.random.default_rng(0)
NORMALS = directions(COUNT)


def on_gpu(expression, data, points):
    """A vec3 of `probes`, the point `p` and the normal `n`."""
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "corner")
    info.fragment_out(0, "VEC4", "result")
    for slot, name in enumerate(("probes", "points", "normals")):
        info.sampler(slot, "FLOAT_2D", name)
    info.vertex_source("void main() { gl_Position = vec4(corner, 0.0, 1.0); }")
    main = "int i = int(gl_FragCoord.x); vec3 p = prelight_entry(points, i).xyz;"
    main += "vec3 n = prelight_entry(normals, i).xyz;"
    info.fragment_source(
        source("probes.glsl") + f"void main() {{ {main} result = vec4({expression}, n.x); }}"
    )
    program, frame = gpu.shader.create_from_info(info), Frame((COUNT, 1), "RGBA32F")
    tables = {
        "probes": table(data.table()),
        "points": table(texels(points)),
        "normals": table(texels(NORMALS)),
    }
    with frame.buffer.bind():
        program.bind()
        # Blender 5.3 points the first sampler at whichever texture is bound last.
        for name, image in reversed(tables.items()):
            program.uniform_sampler(name, image)
        batch_for_shader(program, "TRIS", {"corner": ((-1, -1), (3, -1), (-1, 3))}).draw(program)
    return frame.read()[0, :, :3]


def test_the_field_the_sun_the_rim_and_the_cubes_agree_with_c(scene):
    fields.outdoors()
    fields.sealed_room(rotation=(0.2, 0.3, 0.5))
    scenes.lamp("POINT", energy=100, color=(1, 0.3, 0))
    volume((-5, -4, -3.9), (1, 4, 3)).rotation_euler.z = 0.3
    volume((0, -3, -3), (4, 3, 1), volume_spacing=1)
    field, points = fields.bake(quality="draft"), RANDOM.uniform(-6, 6, (COUNT, 3)).astype("f4")
    probe, light = "prelight_probe_at(probes, p)", prelight.probe_light(points, NORMALS)
    assert on_gpu(f"prelight_probe_light({probe}, n)", field, points) == pytest.approx(
        light, rel=1e-3, abs=1e-4
    )
    sun = field.layout.look_up(points, field.sun_visibility)
    assert on_gpu(f"vec3({probe}.sun)", field, points)[:, 0] == pytest.approx(sun, abs=1e-4)
    behind = field.light(points, [(0, 0, -1)] * COUNT) * (1 - NORMALS[:, 2:].clip(0)) ** 3
    rim = on_gpu(f"prelight_rim_light({probe}, n, vec3(0.0, 0.0, 1.0))", field, points)
    assert rim == pytest.approx(behind, rel=1e-3, abs=1e-4)

    cubes = field.ambient_cubes()
    steps = RANDOM.integers(0, np.subtract(cubes.faces.shape[:3], 1), (COUNT, 3))
    ends = [cubes.low + cubes.spacing * (steps + np.array([0, k, 0])) for k in (0, 1)]
    faces = sum(
        share * field.layout.look_up(end, field.values[:, CUBE])
        for share, end in zip((0.75, 0.25), ends, strict=True)
    )
    expected = np.einsum("pf,pfc->pc", (NORMALS @ fields.AXES.T).clip(0) ** 2, faces)
    shaded = on_gpu("prelight_cube_light(probes, p, n)", cubes, 0.75 * ends[0] + 0.25 * ends[1])
    assert shaded == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_hemispheres_agree_with_python(scene):
    for centre, half in zip(RANDOM.uniform(-3, 3, (5, 3)), (3, 2, 1.5, 1, 0.5), strict=True):
        colours = dict(
            zip(("sky_colour", "ground_colour", "sky_axis"), RANDOM.uniform(0, 1, (3, 3)), strict=True)
        )
        volume(centre - half, centre + half, "hemisphere", **colours).rotation_euler = RANDOM.uniform(0, 3, 3)
    lights, points = hemispheres_of(read_volumes(scene, [])), RANDOM.uniform(-5, 5, (COUNT, 3))
    shaded = on_gpu("prelight_hemisphere_light(probes, p, n)", lights, points)
    assert shaded == pytest.approx(lights.light(points, NORMALS), abs=1e-4)


def test_a_reflection_ends_on_the_box_of_its_own_room_at_its_roughness():
    """Each texel holds its direction; each level adds 10, and the second probe 100."""
    levels = np.concatenate([texel_directions(64 >> k).reshape(-1, 3) + 10 * k for k in range(LEVELS)])
    eye, boxes = (
        np.array([0.5, -0.3, 0.2]),
        upright_boxes([(20, 0, 0), (-2, -2, -2)], [(24, 4, 4), (2, 2, 2)]),
    )
    probes = Reflections(np.array([(22, 2, 2), eye]), boxes, 64, np.vstack([levels, levels + 100]))
    points = RANDOM.uniform(-1.9, 1.9, (COUNT, 3))
    hits = points + NORMALS * ((2 * np.sign(NORMALS) - points) / NORMALS).min(axis=1, keepdims=True) - eye
    sharp = on_gpu("prelight_reflection(probes, p, n, 0.0)", probes, points)
    assert np.abs(sharp - 100 - hits / np.linalg.norm(hits, axis=1, keepdims=True)).max() < 0.02
    assert (
        np.abs(on_gpu("prelight_reflection(probes, p, n, 1.0)", probes, points) - 140 - NORMALS).max() < 0.25
    )
    assert on_gpu("prelight_reflection(probes, p, n, 0.375)", probes, points).mean() == pytest.approx(
        115, abs=0.2
    )


def test_the_overlay_lights_its_balls_and_heeds_the_slice_and_the_range(scene):
    scenes.sky((0.2, 0.4, 1))
    scenes.plane("Floor", size=3, material=scenes.diffuse(0), location=(0, 0, -3))
    fields.bake(1.0, quality="draft")
    light, frame, painter = api.read_bake(scene, "view").light, Frame((128, 128), "RGBA32F"), ProbePainter()

    def drawn(**options):
        painter.draw(frame, ABOVE, light, Overlay(**options))
        pixels = frame.read()
        return pixels[pixels[..., 3] > 0, :3], places(128)[pixels[..., 3] > 0]

    for balls in ("FIELD", "CUBES"):
        colours, points = drawn(balls=balls, marks_buried=False)
        assert np.quantile(colours, 0.9, axis=0) == pytest.approx((0.2, 0.4, 1), rel=0.05)
        assert np.ptp(points[:, 0]) > 2.5
    sliced = drawn(balls="FIELD", slice_axis="X", slice_place=0.4, slice_width=0.5)[1]
    assert np.abs(sliced[:, 0] - 0.4).max() < 0.35
    assert np.linalg.norm(drawn(balls="FIELD", range=2.4)[1][:, :2], axis=1).max() < 1.5
    assert len(drawn(cells=True)[1]) > 400 and not len(drawn()[1])
