"""Materials, read at points on a surface as the solver reads them, against closed forms and Cycles."""

import bpy
import numpy as np
import pytest
import scenes
from prelight.core.settings import Settings
from prelight.sync import open_image_io, read_scene
from scenes import node

QUARTERS = [(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)]
COLOURS = [[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (1, 1, 0)]]


@pytest.fixture(autouse=True)
def empty_file():
    scenes.reset()


@pytest.fixture
def renders():
    """The engines that have been started."""
    engines = []
    bpy.app.handlers.render_pre.append(lambda scene, *_: engines.append(scene.render.engine))
    yield engines
    bpy.app.handlers.render_pre.clear()


def read():
    return read_scene(bpy.context.scene, Settings())


def seen(snapshot, channel, places):
    """A channel on whatever lies under each (x, y)."""
    values = np.zeros((len(places), 3))
    for copy in snapshot.copies:
        mesh, matrix = snapshot.meshes[copy.mesh], copy.world_from_object
        corners = (mesh.positions @ matrix[:3, :3].T + matrix[:3, 3])[mesh.triangles, :2]
        for triangle, (a, b, c) in enumerate(corners):
            u, v = np.linalg.solve(np.array([b - a, c - a]).T, (np.array(places) - a).T)
            inside = (u >= 0) & (v >= 0) & (u + v <= 1 + 1e-9)
            read = getattr(snapshot.materials[copy.materials[mesh.slots[triangle]]], channel)
            values[inside] = read.factor
            if read.texture is not None:
                uv = np.stack([1 - u - v, u, v], 1)[inside] @ mesh.material_uvs[triangle]
                x, y = (uv % 1 * read.texture.shape[1::-1]).astype(int).T
                values[inside] *= read.texture[y, x] / 65535
    return values


def on_a_plane(build):
    scenes.plane(material=scenes.material(build))
    return read()


def painted(colour):
    """A diffuse material whose colour is the socket or node that `colour(tree)` returns."""
    return scenes.material(lambda tree: node(tree, "BsdfDiffuse", {"Color": colour(tree)}))


def texture(tree, pixels, vector=None, **properties):
    inputs = {"Vector": vector} if vector else {}
    return node(
        tree, "TexImage", inputs, image=scenes.image(pixels), **{"interpolation": "Closest"} | properties
    )


def assert_albedo_as_in_cycles(tmp_path, width=2, tolerance=0.02):
    """Under a white sky, flat diffuse things show their albedo. Compared in 8 x 8 blocks."""
    steps = ((np.arange(128) + 0.5) / 128 - 0.5) * width
    places = np.stack(np.meshgrid(steps, steps + 1e-4), -1).reshape(-1, 2)
    ours = seen(read(), "albedo", places).reshape(8, 16, 8, 16, 3).mean(axis=(1, 3))
    scenes.sky()
    truth = scenes.photograph(tmp_path / "top.exr", (8, 8), 256, type="ORTHO", ortho_scale=width)
    assert truth.std(axis=(0, 1)).max() > 0.03
    assert ours == pytest.approx(truth, abs=tolerance)


def test_mixed_and_added_shaders_sum_by_their_weights(renders):
    def build(tree):
        cloth = node(tree, "BsdfTranslucent", {"Color": (0, 0.8, 0)})
        sheet = node(tree, "MixShader", {0: 0.25, 1: node(tree, "BsdfDiffuse", {"Color": 0.4}), 2: cloth})
        glow = node(tree, "Emission", {"Color": (1, 0.5, 0), "Strength": 4})
        lit = node(tree, "AddShader", {0: sheet, 1: glow})
        return node(tree, "MixShader", {0: 0.5, 1: lit, 2: node(tree, "BsdfTransparent")})

    (material,) = on_a_plane(build).materials
    assert material.albedo.factor == pytest.approx((0.3, 0.3, 0.3))
    assert material.translucency.factor == pytest.approx((0, 0.2, 0))
    assert material.emission.factor == pytest.approx((2, 1, 0))
    assert material.transmit.factor == pytest.approx((0.5, 0.5, 0.5))
    assert "CYCLES" not in renders


def test_glass_passes_tinted_light():
    (material,) = on_a_plane(
        lambda tree: node(tree, "BsdfGlass", {"Color": (1, 0.5, 0), "IOR": 1.5})
    ).materials
    assert material.transmit.factor == pytest.approx((0.96, 0.48, 0))


@pytest.mark.parametrize(
    "inputs",
    [
        {"Base Color": (0, 0.2, 0.8), "Roughness": 0.0},
        {"Base Color": (0, 0.2, 0.8), "Roughness": 0.4},
        {"Base Color": (0, 0.2, 0.8), "Roughness": 0.9},
        {"Base Color": (0, 0.2, 0.8), "Specular IOR Level": 1.0},
        {"Base Color": (0, 0.2, 0.8), "Specular IOR Level": 0.0},
        {"Base Color": (0, 0.2, 0.8), "Coat Weight": 1.0},
        {"Base Color": (0, 0.2, 0.8), "Sheen Weight": 1.0},
        {"Base Color": (0.1, 0.5, 0.9), "Metallic": 1.0, "Roughness": 0.2},
        {"Base Color": (0.1, 0.5, 0.9), "Metallic": 1.0, "Roughness": 0.6},
        {"Base Color": (0.1, 0.5, 0.9), "Metallic": 1.0, "Roughness": 1.0},
    ],
    ids=str,
)
def test_a_principled_surface_reflects_as_much_as_in_cycles(inputs, tmp_path):
    """A ball's picture weights each angle by its cosine, so under a white sky its mean is the reflectance."""
    scenes.sphere(material=scenes.shader("BsdfPrincipled", inputs), segments=96)
    ours = read().materials[0].albedo.factor
    scenes.sky()
    picture = scenes.photograph(tmp_path / "ball.exr", (32, 32), 64, type="ORTHO", ortho_scale=2)
    truth = 1 - (1 - picture.mean(axis=(0, 1))) * 4 / np.pi
    assert ours == pytest.approx(truth, abs=0.012)


@pytest.mark.skipif(bpy.app.version < (5, 3), reason="Principled BSDF has no Thin Wall")
@pytest.mark.parametrize(
    "inputs",
    [{"Subsurface Weight": 0.8, "Subsurface Anisotropy": 0.4}, {"Transmission Weight": 1, "Roughness": 0}],
)
def test_a_thin_wall_lets_through_as_much_as_in_cycles(inputs, tmp_path):
    thin = {"Base Color": (0.9, 0.5, 0.1), "Thin Wall": True}
    scenes.plane(material=scenes.shader("BsdfPrincipled", thin | inputs))
    (material,) = read().materials
    passed = np.array(material.transmit.factor)
    scenes.plane(size=1000, material=scenes.emitter(), location=(0, 0, -1))
    truth = scenes.photograph(tmp_path / "lit.exr", (8, 8), 64, type="ORTHO", ortho_scale=1).mean(axis=(0, 1))
    assert passed + (1 - passed.max()) * np.array(material.translucency.factor) == pytest.approx(
        truth, abs=0.02
    )


def test_groups_reroutes_and_muted_nodes_are_seen_through(renders):
    def paint(tree, inputs):
        return [node(tree, "BsdfDiffuse", {"Color": node(tree, "NodeReroute", {0: inputs[0]})})]

    def build(tree):
        muted = node(tree, "Invert", {"Color": texture(tree, COLOURS)}, mute=True)
        return node(
            tree, "Group", {0: muted}, node_tree=scenes.node_group("Shader", ["Color"], ["Shader"], paint)
        )

    assert seen(on_a_plane(build), "albedo", QUARTERS) == pytest.approx(np.reshape(COLOURS, (4, 3)))
    assert "CYCLES" not in renders


def test_a_mapped_image_lies_on_its_own_uv_layer(tmp_path, renders):
    def colour(tree):
        turn = {"Location": (0.1, 0.3, 0), "Rotation": (0, 0, 0.5), "Scale": (1.5, 0.7, 1)}
        mapped = node(tree, "Mapping", {"Vector": node(tree, "UVMap", uv_map="Second"), **turn})
        return texture(tree, COLOURS, mapped, interpolation="Linear")

    mesh = scenes.plane(material=painted(colour)).data
    mesh.uv_layers.new(name="Second").data.foreach_set("uv", [0, 1, 0, 0, 2, 0, 2, 1])
    assert_albedo_as_in_cycles(tmp_path)
    assert renders.count("CYCLES") == 1  # the photograph


@pytest.mark.parametrize(("space", "grey"), [("sRGB", 0.2158), ("Non-Color", 0.502), ("Rec.1886", 0.191)])
def test_colour_spaces_are_respected(space, grey):
    scenes.plane(material=painted(lambda tree: texture(tree, np.full((2, 2, 3), 128 / 255))))
    bpy.data.images["Image"].colorspace_settings.name = space
    assert seen(read(), "albedo", QUARTERS) == pytest.approx(grey, abs=0.003)


def test_a_fine_pattern_is_averaged_in_linear_light():
    stripes = np.zeros((1024, 1024, 3))
    stripes[:, ::4] = 1
    scenes.plane(material=painted(lambda tree: texture(tree, stripes)))
    albedo = read().materials[0].albedo
    assert albedo.texture.shape == (128, 128, 3)
    assert albedo.texture.mean() / 65535 * albedo.factor[0] == pytest.approx(0.25, abs=0.01)


def test_one_bright_pixel_keeps_its_energy():
    spark = np.zeros((700, 900, 3))
    spark[301, 455] = 700 * 900

    def build(tree):
        return node(
            tree, "Emission", {"Color": node(tree, "TexImage", image=scenes.image(spark, is_float=True))}
        )

    emission = on_a_plane(build).materials[0].emission
    assert emission.texture.mean() / 65535 * emission.factor[0] == pytest.approx(1, rel=1e-3)


def test_a_leaf_keeps_no_trace_of_its_backdrop():
    pixels = np.tile([[(0, 1, 0, 1), (1, 0, 1, 0)]], (512, 256, 1))

    def build(tree):
        leaf = texture(tree, pixels)
        return node(
            tree, "BsdfPrincipled", {"Base Color": leaf, "Alpha": leaf.outputs[1], "Specular IOR Level": 0}
        )

    (material,) = on_a_plane(build).materials
    assert material.albedo.factor == pytest.approx((0, 1, 0))
    assert (material.transmit.texture[0, :4, 0] == [0, 65535, 0, 65535]).all()


def test_what_the_gltf_importer_makes_is_read_directly(tmp_path, renders):
    def build(tree):
        leaf = texture(tree, [[(1, 1, 1, 0.2), (1, 1, 1, 0.8)]] * 2)
        tinted = node(
            tree, "Mix", {0: 1, 6: leaf, 7: (0.5, 0.25, 0)}, data_type="RGBA", blend_type="MULTIPLY"
        )
        maps = node(tree, "SeparateColor", {0: texture(tree, [[(0, 1, 0)]])})
        mask = node(tree, "Math", {0: leaf.outputs[1]}, operation="ROUND")
        inputs = {
            "Base Color": tinted,
            "Alpha": mask,
            "Roughness": maps.outputs[1],
            "Metallic": maps.outputs[2],
        }
        return node(tree, "BsdfPrincipled", inputs | {"Specular IOR Level": 0})

    scenes.plane(material=scenes.material(build))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "leaf.glb"))
    bpy.data.objects.remove(bpy.data.objects["Plane"])
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "leaf.glb"))
    snapshot = read()
    assert seen(snapshot, "transmit", QUARTERS)[:, 0] == pytest.approx([1, 0, 1, 0])
    assert seen(snapshot, "albedo", [(0.5, 0.4)])[0] == pytest.approx((0.5, 0.25, 0), abs=0.01)
    assert "CYCLES" not in renders


@pytest.mark.parametrize("fault", ["gone", "gone behind a graph", "truncated"])
def test_an_unreadable_image_is_named_and_bakes_grey(fault, tmp_path):
    image = bpy.data.images.new("Bricks", 1, 1)
    image.source, image.filepath = "FILE", str(tmp_path / "bricks.png")
    if fault == "truncated":
        (tmp_path / "bricks.png").write_bytes(b"\x89PNG")

    def colour(tree):
        lost = node(tree, "TexImage", image=image)
        return node(tree, "Invert", {"Color": lost}) if "graph" in fault else lost

    scenes.plane(material=painted(colour))
    for snapshot in (read(), read()):
        assert [problem.subject for problem in snapshot.problems] == ["Bricks"]
        assert seen(snapshot, "albedo", QUARTERS) == pytest.approx(0.5)


def coordinate(name):
    return lambda tree: node(tree, "TexCoord").outputs[name]


def noise_on(vector):
    return lambda tree: node(
        tree, "TexNoise", {"Scale": 2} | ({"Vector": vector(tree)} if vector else {})
    ).outputs[1]


def in_a_group(tree):
    def invert(inner, inputs):
        return [node(inner, "BsdfDiffuse", {"Color": node(inner, "Invert", {"Color": inputs[0]})})]

    group = scenes.node_group("Shader", ["Color"], ["Shader"], invert)
    first, second = (
        node(tree, "Group", {0: c}, node_tree=group) for c in (texture(tree, COLOURS), (0.2, 0.4, 0.6))
    )
    return node(tree, "MixShader", {1: first, 2: second})


def two_placements(tree):
    tiled = node(tree, "Mapping", {"Vector": coordinate("UV")(tree), "Scale": (1.5, 1.5, 1)})
    return node(tree, "MixRGB", {1: texture(tree, COLOURS), 2: texture(tree, COLOURS, tiled)})


def adjusted_image(tree):
    tiled = node(tree, "Mapping", {"Vector": coordinate("UV")(tree), "Scale": (1.5, 0.8, 1)})
    return node(tree, "HueSaturation", {"Hue": 0.3, "Color": texture(tree, COLOURS, tiled)})


def clipped_image(tree):
    tiled = node(tree, "Mapping", {"Vector": coordinate("UV")(tree), "Scale": (2, 2, 1)})
    return texture(tree, COLOURS, tiled, extension="CLIP")


GRAPHS = {
    "generated": noise_on(None),
    "object": noise_on(coordinate("Object")),
    "uv": noise_on(coordinate("UV")),
    "world": noise_on(lambda tree: node(tree, "NewGeometry")),
    "vertex colour": lambda tree: node(tree, "VertexColor"),
    "object colour": lambda tree: node(tree, "ObjectInfo").outputs["Color"],
    "object random": lambda tree: node(tree, "ObjectInfo").outputs["Random"],
    "object property": lambda tree: node(tree, "Attribute", attribute_type="OBJECT", attribute_name="wear"),
    "box projection": lambda tree: texture(tree, COLOURS, coordinate("Generated")(tree), projection="BOX"),
    "two placements": two_placements,
    "adjusted image": adjusted_image,
    "clipped image": clipped_image,
}


@pytest.mark.parametrize("name", [*GRAPHS, "group"])
def test_any_graph_looks_as_in_cycles_on_every_copy(name, tmp_path):
    material = scenes.material(in_a_group) if name == "group" else painted(GRAPHS[name])
    mesh = scenes.plane(material=material, cuts=2, location=(-1, -1, 0)).data
    paint = mesh.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
    paint.data.foreach_set("color", np.random.default_rng(0).random(9 * 4))
    mesh.color_attributes.render_color_index = 0
    scenes.place("Mirrored", mesh, (1, -1, 0), scale=(-1, 1, 1)).color = (0.1, 0.7, 0.2, 1)
    scenes.place("Turned", mesh, (-1, 1, 0), (0, 0, np.pi / 2))["wear"] = 0.6
    kit = scenes.collection("Kit", in_scene=False)
    scenes.place("Tile", mesh, into=kit)
    scenes.instance(kit, location=(1, 1, 0))["wear"] = (0.9, 0.1, 0.3)
    assert_albedo_as_in_cycles(tmp_path, width=4, tolerance=0.035)


def test_graphs_need_no_uvs_and_follow_modifiers(tmp_path):
    half = scenes.plane(material=painted(noise_on(None)), location=(0, -0.5, 0), scale=(1, 0.5, 1))
    half.data.uv_layers.remove(half.data.uv_layers[0])
    half.modifiers.new("Array", "ARRAY").relative_offset_displace = (0, 1, 0)
    assert_albedo_as_in_cycles(tmp_path)


def test_an_attribute_of_instances_colours_each(tmp_path):
    tinted = painted(lambda tree: node(tree, "Attribute", attribute_type="INSTANCER", attribute_name="tint"))
    tile = scenes.plane(size=1, material=tinted, into=scenes.collection("Kit", in_scene=False))
    grid = scenes.scatter(scenes.plane(size=1, rotation=(0, 0, np.pi / 2)), tile)
    grid.data.attributes.new("tint", "FLOAT_VECTOR", "POINT").data.foreach_set("vector", np.ravel(COLOURS))
    assert_albedo_as_in_cycles(tmp_path)


@pytest.mark.parametrize(
    ("suffix", "depth", "channels"),
    [
        ("png", "uint8", 4),
        ("png", "uint16", 4),
        ("png", "uint8", 2),
        ("jpg", "uint8", 1),
        ("exr", "half", 4),
        ("tga", "uint8", 4),
    ],
)
def test_image_files_look_as_in_cycles(suffix, depth, channels, tmp_path):
    library, path = open_image_io(), str(tmp_path / f"texture.{suffix}")
    pixels = np.random.default_rng(0).random((4, 4, channels), np.float32).repeat(75, 0).repeat(75, 1)
    if suffix == "png" and (depth, channels) != ("uint8", 4):
        pixels[..., -1] = 1  # Versions of Cycles disagree on how these multiply colour by alpha.
    assert library.ImageBuf(pixels).write(path, depth)
    scenes.plane(material=painted(lambda tree: node(tree, "TexImage", image=bpy.data.images.load(path))))
    if channels == 4:
        bpy.data.images[0].pack()
    read()
    assert not bpy.data.images[0].has_data
    assert_albedo_as_in_cycles(tmp_path)


def test_copies_that_read_one_slot_at_different_uvs_are_both_right(tmp_path):
    mesh = scenes.plane(
        material=painted(lambda tree: texture(tree, COLOURS)), location=(0, -1, 0), scale=(2, 1, 1)
    ).data
    slot = scenes.place("Repainted", mesh, (0, 1, 0), scale=(2, 1, 1)).material_slots[0]
    slot.link, slot.material = "OBJECT", painted(noise_on(None))
    assert [mesh.datablock for mesh in read().meshes] == ["Plane", None]
    assert_albedo_as_in_cycles(tmp_path, width=4)


def test_a_cut_out_stays_sharp_under_a_colour_that_varies_with_place():
    def build(tree):
        mask = texture(tree, np.tile([[(0, 0, 0, 1), (0, 0, 0, 0)]], (2, 256, 1)))
        inputs = {"Base Color": node(tree, "NewGeometry"), "Alpha": mask.outputs[1], "Specular IOR Level": 0}
        return node(tree, "BsdfPrincipled", inputs)

    scenes.plane(size=0.2, material=scenes.material(build), location=(0.2, 0.4, 0.6))
    (material,) = read().materials
    assert (material.transmit.texture[0, :4, 0] == [0, 65535, 0, 65535]).all()
    assert material.albedo.factor == pytest.approx((0.2, 0.4, 0.6), abs=0.005)


def test_a_surface_that_hides_from_shadow_rays_passes_light_and_still_glows():
    def build(tree):
        path = node(tree, "LightPath").outputs
        hidden = node(tree, "Math", {0: path["Is Shadow Ray"], 1: path["Is Camera Ray"]}, operation="MAXIMUM")
        return node(
            tree, "MixShader", {0: hidden, 1: node(tree, "Emission"), 2: node(tree, "BsdfTransparent")}
        )

    (material,) = on_a_plane(build).materials
    assert material.transmit.factor == material.emission.factor == pytest.approx((1, 1, 1))


def test_a_view_dependent_graph_gives_its_mean_over_the_hemisphere():
    scenes.plane(material=painted(lambda tree: node(tree, "LayerWeight").outputs["Facing"]))
    assert read().materials[0].albedo.factor == pytest.approx([1 / 3] * 3, abs=0.02)


def test_cycles_runs_once_for_all_materials_and_again_only_after_an_edit(renders):
    for x, name in enumerate(("generated", "uv", "adjusted image")):
        scenes.plane(material=painted(GRAPHS[name]), location=(3 * x, 0, 0))
    before = seen(read(), "albedo", QUARTERS)
    assert (seen(read(), "albedo", QUARTERS) == before).all()
    assert renders.count("CYCLES") == 1
    bpy.data.materials["Material"].node_tree.nodes["Noise Texture"].inputs["Scale"].default_value = 7
    assert (seen(read(), "albedo", QUARTERS) != before).any()


def test_a_repainted_image_is_read_again():
    scenes.plane(material=painted(lambda tree: texture(tree, [[(1, 0, 0)]])))
    read()
    image = bpy.data.images["Image"]
    image.pixels = (0, 1, 0, 1)
    assert read().materials[0].albedo.factor == (0, 1, 0)
    image.pixels = (0, 0, 1, 1)
    image.pack()
    assert read().materials[0].albedo.factor == (0, 0, 1)
