"""The surface functions in shaders/, each against plain NumPy or a closed form."""

import bpy  # noqa: F401  (it makes gpu importable)
import gpu
import numpy as np
import pytest
from gpu_extras.batch import batch_for_shader
from prelight.viewport.frame import Frame
from prelight.viewport.programs import source
from prelight.viewport.textures import texture
from views import BASIS, needs_gpu, unit

pytestmark = needs_gpu
COUNT = 256
UP = np.array([0, 0, 1])


def evaluate(expression, **inputs):
    """A vec3 expression for each row of its inputs, which it sees as vec4."""
    count = max(len(np.atleast_2d(values)) for values in inputs.values())
    rows = np.zeros((len(inputs), count, 4), np.float32)
    for row, values in zip(rows, inputs.values(), strict=True):
        row[:, : np.shape(values)[-1]] = values
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "position")
    info.sampler(0, "FLOAT_2D", "inputs")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(source("viewport_display.vert"))
    reads = (
        f"vec4 {name} = texelFetch(inputs, ivec2(gl_FragCoord.x, {k}), 0);" for k, name in enumerate(inputs)
    )
    library = source("lightmap.glsl", "basis.glsl", "sun.glsl", "encodings.glsl")
    info.fragment_source(f"{library}\nvoid main() {{ {''.join(reads)} result = vec4({expression}, 1.0); }}")
    program, frame, held = (
        gpu.shader.create_from_info(info),
        Frame((count, 1), "RGBA32F"),
        texture(rows, "RGBA32F"),
    )
    with frame.buffer.bind():
        program.bind()
        program.uniform_sampler("inputs", held)
        batch_for_shader(program, "TRIS", {"position": ((-1, -1), (3, -1), (-1, 3))}).draw(program)
    return frame.read()[0, :, :3]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def dot(first, second):
    return (first * second).sum(axis=-1, keepdims=True)


def upward(random):
    return unit(random.normal(size=(COUNT, 3)) * (1, 1, 0) + UP * random.uniform(0.1, 2, (COUNT, 1)))


def test_a_page_is_placed_and_multiplied_by_the_albedo(random):
    a, b = random.random((2, COUNT, 4))
    found = evaluate("vec3(prelight_page_uv(a.xy, b), 0.0)", a=a, b=b)
    np.testing.assert_allclose(found[:, :2], a[:, :2] * b[:, :2] + b[:, 2:], atol=1e-6)
    found = evaluate("prelight_diffuse_radiance(a.rgb, b.rgb)", a=a, b=b)
    np.testing.assert_allclose(found, (a * b)[:, :3], atol=1e-6)


def test_basis_light_weighs_by_the_squared_cosines(random):
    normals, lights = np.vstack([UP, BASIS, upward(random)]), random.random((3, 3))
    weights = np.maximum(normals @ BASIS.T, 0) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    found = evaluate(
        "prelight_basis_light(n.xyz, a.rgb, b.rgb, c.rgb)", n=normals, **dict(zip("abc", lights, strict=True))
    )
    np.testing.assert_allclose(found, weights @ lights, atol=1e-5)
    np.testing.assert_allclose(found[:4], [lights.mean(axis=0), *lights], atol=1e-5)
    assert evaluate("prelight_basis_weights(n.xyz)", n=-UP)[0] == pytest.approx([1 / 3] * 3)


def test_the_frame_follows_sheared_and_mirrored_copies(random):
    axes = random.normal(size=(COUNT, 3, 3))
    axes = axes[np.abs(np.linalg.det(axes)) > 0.1]
    normal, tangent = unit(random.normal(size=(2, len(axes), 3)))
    sign = random.choice([-1.0, 1.0], (len(axes), 1))
    up = unit(np.linalg.solve(axes.transpose(0, 2, 1), normal[..., None])[..., 0])
    along = (axes @ tangent[..., None])[..., 0]
    along = unit(along - up * dot(up, along))
    expected = along, sign * np.sign(np.linalg.det(axes))[:, None] * np.cross(up, along), up
    matrix = "mat3(x.xyz, y.xyz, z.xyz)"
    frame = (
        f"prelight_tangent_frame(prelight_world_normal({matrix}, n.xyz), prelight_world_tangent({matrix}, t))"
    )
    inputs = dict(zip("xyz", axes.transpose(2, 0, 1), strict=True), n=normal, t=np.hstack([tangent, sign]))
    for column, wanted in enumerate(expected):
        np.testing.assert_allclose(evaluate(f"{frame}[{column}]", **inputs), wanted, atol=1e-3)


def test_the_sun_lights_by_its_cosine(random):
    to_sun, normal = unit(random.normal(size=(2, COUNT, 3)))
    inputs, cosine = {"sun": (1, 2, 3), "l": to_sun, "n": normal}, dot(to_sun, normal)
    for name, share in (("light", np.maximum(cosine, 0)), ("light_both_sides", np.abs(cosine) / 2)):
        found = evaluate(f"prelight_sun_{name}(sun.rgb, l.xyz, n.xyz)", **inputs)
        np.testing.assert_allclose(found, share * (1, 2, 3), atol=1e-5)


def test_the_highlight_is_ggx(random):
    to_sun, to_eye, roughness = upward(random), upward(random), random.uniform(0.2, 1, (COUNT, 1))
    specular, half, alpha = np.array([0.04, 0.5, 1]), unit(to_sun + to_eye), roughness**2

    def tan2(direction):
        return 1 / direction[:, 2:] ** 2 - 1

    facets = 1 / (np.pi * alpha**2 * half[:, 2:] ** 4 * (1 + tan2(half) / alpha**2) ** 2)
    seen = 1 / (1 + sum((np.sqrt(1 + alpha**2 * tan2(each)) - 1) / 2 for each in (to_sun, to_eye)))
    fresnel = specular + (1 - specular) * (1 - dot(half, to_eye)) ** 5
    radiance = np.pi * fresnel * facets * seen / (4 * to_eye[:, 2:])  # under an irradiance of pi
    call = "prelight_sun_highlight(vec3(1.0), l.xyz, n.xyz, v.xyz, f.rgb, r.x)"
    inputs = {"l": to_sun, "n": UP, "v": to_eye, "r": roughness}
    np.testing.assert_allclose(evaluate(call, f=specular, **inputs), radiance, rtol=2e-3)
    assert not evaluate(call, f=(0, 0, 0), **inputs).any()
    assert not evaluate(call, f=specular, **inputs | {"l": -to_eye, "r": [0]}).any()


def test_a_smooth_surface_mirrors_all_at_a_grazing_angle():
    call = "prelight_mirrored_share(vec3(0.0, 0.0, 1.0), v.xyz, vec3(0.04), v.w)"
    found = evaluate(call, v=[(0, 0, 1, 0), (1, 0, 0, 0), (1, 0, 0, 1)])
    assert found[:, 0] == pytest.approx([0.04, 1, 0.04], abs=1e-4)
