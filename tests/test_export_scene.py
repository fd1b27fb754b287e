"""What scene.glb keeps: hierarchy, properties, tangents, materials, vertex light and lamps."""

from math import pi

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, bake, export, lamp_light
from exports import read_pixels

PUNCTUAL = "KHR_lights_punctual"


@pytest.fixture
def floor(scene):
    add_lamp()
    return scenes.plane("Floor")


def test_parents_and_custom_properties_last_from_one_export_to_the_next(floor, tmp_path):
    house = scenes.place("House", None, location=(3, 0, 0), rotation=(0, 0, 1), scale=(2, 2, 2))
    room = scenes.place("Room", floor.data, scale=(0.5, 0.5, 0.5))
    kit = scenes.collection("Kit", in_scene=False)
    scenes.place("Tile", floor.data, into=kit)["wear"] = 2
    yard, spawn = scenes.instance(kit, "Yard", location=(0, 4, 0)), scenes.place("Spawn", None)
    room.parent, yard.parent, spawn.parent = house, floor, room
    room["door"] = {"locked": True, "keys": [1, 2], "leads_to": floor, "weight": float("nan")}
    room.prelight.texel_scale, spawn["team"], floor.data.materials[0]["sound"] = 2, "red", "stone"
    bake()
    first = export(tmp_path)
    assert_lit(first, (0, 0, 0), (3, 0, 0), (0, 4, 0))
    assert first.paths["Spawn"] == ("House", "Room", "Spawn")
    assert first.paths["Yard/Tile"] == ("Floor", "Yard", "Yard/Tile")
    extras = first.nodes["Room"]["extras"]
    assert extras["door"] == {"locked": True, "keys": [1, 2], "leads_to": "Floor", "weight": "nan"}
    assert set(extras["prelight"]) == {"page", "scale", "offset"}
    assert (first.nodes["Spawn"]["extras"], first.nodes["Yard/Tile"]["extras"]["wear"]) == (
        {"team": "red"},
        2,
    )
    assert first.surfaces[0].material["extras"] == {"sound": "stone"}
    assert (len(first.document["meshes"]), first.manifest["version"]) == (1, 2)

    scenes.box("A box", location=(9, 0, 0))
    bake(texel_size=0.2)
    assert first.paths.items() < export(tmp_path).paths.items()
    flat = export(tmp_path, hierarchy=False)
    assert_lit(flat, (3, 0, 0), (0, 4, 0))
    assert (flat.manifest["version"], max(map(len, flat.paths.values()))) == (1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_any_tree_of_transforms_keeps_places_and_tangent_frames(floor, tmp_path, seed):
    random, members = np.random.default_rng(seed), [floor]
    for k in range(10):
        scale = random.uniform(0.6, 1.5, 3) * random.choice((-1, 1), 3)
        made = scenes.place(f"{k}", floor.data, random.uniform(-3, 3, 3), random.uniform(-3, 3, 3), scale)
        made.parent, made.prelight.side = members[random.integers(k + 1)], random.choice(("front", "back"))
        if k % 2:
            made.matrix_parent_inverse[0][1] = 0.4
        members.append(made)
    bake(texel_size=1)
    exported = export(tmp_path)
    bpy.context.view_layer.update()
    for member in members:
        (surface,), matrix = exported.surfaces_of(member.name), np.array(member.matrix_world)
        uvs = surface.attributes["TEXCOORD_0"]
        local = np.stack([2 * uvs[..., 0] - 1, 1 - 2 * uvs[..., 1]], axis=-1)
        assert surface.corners == pytest.approx(local @ matrix[:3, :2].T + matrix[:3, 3], abs=1e-4)
        along_u = matrix[:3, 0] / np.linalg.norm(matrix[:3, 0])
        assert surface.tangents @ along_u == pytest.approx(1, abs=1e-4)
        assert (surface.bitangents @ matrix[:3, 1] > 0).all()
        assert ((surface.normals @ matrix[:3, 2] > 0) == (member.prelight.side == "front")).all()
        assert (surface.normals[:, 0] * surface.facing).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_the_basis_maps_and_the_tangents_point_at_the_lamp(scene, tmp_path):
    scenes.lamp("SUN", rotation=(0.5, 0.6, 0), energy=3)
    mesh = scenes.plane("Plain").data
    scenes.place("Mirrored", mesh, location=(3, 0, 0), rotation=(0, 0, 1), scale=(1, -1, 1))
    scenes.place("Back", mesh, location=(6, 0, 0), rotation=(pi, 0, 2)).prelight.side = "back"
    bake(directional=True)
    exported = export(tmp_path)
    basis = np.array([(2, 0, 2**0.5), (-1, 3**0.5, 2**0.5), (-1, -(3**0.5), 2**0.5)]) / 6**0.5
    for surface in exported.surfaces:
        frame = np.array([surface.tangents[0, 0], surface.bitangents[0, 0], surface.normals[0, 0]])
        shares = np.maximum(basis @ frame @ bpy.data.objects["Sun"].matrix_world.col[2][:3], 0)
        centre = surface.corners[0].mean(axis=0)
        found = np.array([exported.light_at(centre, name=f"basis{k}")[0] for k in range(3)])
        assert found / found.sum() == pytest.approx(shares / shares.sum(), abs=0.01)


def textured(tree, layer, colour):
    uvs = scenes.node(tree, "UVMap", uv_map=layer)
    return scenes.node(tree, "TexImage", {"Vector": uvs}, image=scenes.image(np.full((2, 2, 3), colour)))


def test_each_texture_reads_its_own_uvs(floor, tmp_path):
    def build(tree):
        relief = scenes.node(tree, "NormalMap", {"Color": textured(tree, "Detail", (0.5, 0.5, 1))})
        return scenes.node(
            tree, "BsdfPrincipled", {"Base Color": textured(tree, "Paint", 1), "Normal": relief}
        )

    floor.data.materials[0] = scenes.material(build)
    for name, u in (("Paint", 0.25), ("Detail", 0.5)):
        floor.data.uv_layers.new(name=name).uv.foreach_set("vector", [u, 0] * 4)
    bake()
    assert prelight.export(tmp_path) == ()
    (surface,) = export(tmp_path).surfaces
    colour, normal = (
        surface.material["pbrMetallicRoughness"]["baseColorTexture"],
        surface.material["normalTexture"],
    )
    assert (surface.attributes[f"TEXCOORD_{colour['texCoord']}"] == (0.25, 1)).all()
    assert "texCoord" not in normal and (surface.attributes["TEXCOORD_0"] == (0.5, 1)).all()


def test_a_material_that_gltf_cannot_hold_is_named_and_keeps_its_mean_colour(floor, tmp_path):
    def build(tree):
        checker = scenes.node(tree, "TexChecker", {"Color1": (0.8, 0, 0), "Color2": (0, 0, 0.4), "Scale": 4})
        return scenes.node(tree, "BsdfDiffuse", {"Color": checker})

    floor.data.materials[0] = scenes.material(build, "Tiles")
    bake()
    (problem,) = prelight.export(tmp_path)
    assert problem.subject == "Tiles" and '"Checker Texture"' in problem.cause
    colour = export(tmp_path).surfaces[0].material["pbrMetallicRoughness"]["baseColorFactor"]
    assert colour == pytest.approx([0.4, 0, 0.2, 1], abs=0.05)


@pytest.mark.parametrize("has_eevee_output", [False, True])
def test_a_material_is_exported_as_cycles_renders_it(floor, tmp_path, has_eevee_output):
    inputs = {"Emission Color": (1, 0.5, 0), "Emission Strength": 1}
    flame = floor.data.materials[0] = scenes.shader("BsdfPrincipled", inputs)
    tree = flame.node_tree
    tree.get_output_node("ALL").target = "CYCLES"
    if has_eevee_output:
        other = scenes.node(tree, "OutputMaterial", {"Surface": scenes.node(tree, "BsdfDiffuse")})
        other.target = "EEVEE"
    names = tree.nodes.keys()
    bake()
    assert prelight.export(tmp_path) == ()
    assert export(tmp_path).surfaces[0].material["emissiveFactor"] == pytest.approx([1, 0.5, 0])
    assert tree.nodes.keys() == names and tree.get_output_node("CYCLES").target == "CYCLES"


def test_heights_become_a_normal_map_and_mi_maps_come_along(floor, tmp_path):
    def build(tree):
        waves = np.tile(0.5 + 0.5 * np.sin(np.arange(32) * 2 * pi / 32)[None, :, None], (32, 1, 3))
        uvs = scenes.node(tree, "TexCoord").outputs["UV"]
        moved = scenes.node(tree, "Mapping", {"Vector": uvs, "Location": (0.25, 0.5, 0), "Scale": (2, 3, 1)})
        heights = scenes.node(tree, "TexImage", {"Vector": moved}, image=scenes.image(waves, is_float=True))
        relief = scenes.node(tree, "Bump", {"Height": heights, "Distance": 0.1})
        return scenes.node(tree, "BsdfPrincipled", {"Normal": relief})

    floor.data.materials[0] = scenes.material(build, "Waves")
    bake(directional=True)
    prelight.trace_materials()
    assert prelight.export(tmp_path / "out") == ()
    exported = export(tmp_path / "out")
    material, (relief,) = exported.surfaces[0].material, exported.manifest["reliefs"]
    assert material["extras"]["prelight_relief"] == relief["material"] == "Waves"
    assert np.array(relief["uv_transform"]) @ (1, 0, 1) == pytest.approx((2.25, 1 - 3.5))
    transform = material["normalTexture"]["extensions"]["KHR_texture_transform"]
    assert [*transform["scale"], *transform["offset"]] == pytest.approx([2, 3, 0.25, -2.5])
    image = exported.document["textures"][material["normalTexture"]["index"]]["source"]
    (tmp_path / "normal.png").write_bytes(exported.view(exported.document["images"][image]["bufferView"]))
    red = read_pixels(tmp_path / "normal.png")[0, :, 0]
    assert red[0] < 0.4 and red[16] > 0.6  # The waves rise at the left edge, and fall in the middle.
    weights = exported.pixels(relief["weights"])
    assert 0.7 < weights.sum(axis=2).mean() < 1.01
    for_web = export(tmp_path / "out", encoding="konami")
    assert (for_web.pixels(for_web.manifest["reliefs"][0]["weights"]) == weights).all()


def test_linked_copies_get_their_own_vertex_light_on_shared_geometry(scene, tmp_path):
    add_lamp()
    first = scenes.plane("First", cuts=8)
    prelight.set_role([first, scenes.place("Second", first.data, location=(3, 0, 0))], "vertex")
    bake()
    exported = export(tmp_path, vertex_colors=True)
    assert len({mesh["primitives"][0]["attributes"]["POSITION"] for mesh in exported.document["meshes"]}) == 1
    for surface in exported.surfaces:
        flat = np.mean([surface.attributes[f"_PRELIGHT_{k}"] for k in range(3)], axis=0)
        expected = [lamp_light(point) for point in surface.corners.reshape(-1, 3)]
        assert flat[..., 0].ravel() == pytest.approx(expected, rel=0.08)
        scale = exported.manifest["vertex_light"]["color_0_scale"]
        assert scale * surface.attributes["COLOR_0"] == pytest.approx(flat, rel=1e-5)


def test_a_scatter_stays_instanced_with_a_colour_for_each_copy(scene, tmp_path):
    add_lamp()
    tuft = scenes.plane("Tuft", size=0.05, into=scenes.collection("Kit", in_scene=False))
    lawn = scenes.scatter(scenes.plane("Lawn", size=4, cuts=40, location=(1, 0, 0), scale=(1, 0.5, 1)), tuft)
    tree, random = lawn.modifiers[0].node_group, np.random.default_rng(0)
    spread = next(node for node in tree.nodes if node.type == "INSTANCE_ON_POINTS")
    for name, values in (
        ("Rotation", (0, 0, 1) * random.uniform(-3, 3, (41**2, 3))),
        ("Scale", random.choice((-1, 2), (41**2, 3)) ** (1, 2, 2)),
    ):
        lawn.data.attributes.new(name, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", values.ravel())
        read = scenes.node(tree, "GeometryNodeInputNamedAttribute", {"Name": name}, data_type="FLOAT_VECTOR")
        tree.links.new(read.outputs[0], spread.inputs[name])
    prelight.set_role(lawn, "vertex")
    lawn.visible_shadow = False
    bake()
    exported = export(tmp_path)
    assert (len(exported.nodes), len(exported.surfaces)) == (3, 41**2)
    truth = [
        i.matrix_world @ tuft.data.vertices[0].co
        for i in bpy.context.evaluated_depsgraph_get().object_instances
        if i.is_instance
    ]
    corners = np.concatenate([surface.corners.reshape(-1, 3) for surface in exported.surfaces])
    assert max(np.abs(corners - point).max(axis=1).min() for point in np.array(truth[::40])) < 1e-5
    for surface in exported.surfaces[::20]:
        assert surface.facing[:, 2] == pytest.approx(1)
        expected = lamp_light(surface.corners.mean(axis=(0, 1))) / 2  # the mean of its two sides
        assert surface.attributes["_PRELIGHT_COLOR"] == pytest.approx([expected] * 3, rel=0.05)


def test_blender_imports_vertex_light_scatters_and_lamps(floor, tmp_path):
    tuft = scenes.plane("Tuft", size=0.05, into=scenes.collection("Kit", in_scene=False))
    lawn = scenes.scatter(scenes.plane("Lawn", cuts=32, location=(3, 0, 0)), tuft)
    prelight.set_role([lawn, scenes.box("Crate", location=(-3, 0, 0))], "vertex")
    lamp = scenes.lamp("SPOT", (0, 0, 3), (0.3, 0.2, 0.1))
    lamp.data.prelight.mode, lamp.parent = "off", floor
    bake(sun_mask=True)
    prelight.export(tmp_path)
    aim = tuple(lamp.matrix_world.col[2])
    scenes.reset()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "scene.glb"))
    assert "_PRELIGHT_2" in bpy.data.objects["Crate"].data.attributes
    assert sum(each.type == "MESH" for each in bpy.data.objects) == 2 + 33**2
    assert tuple(bpy.data.objects["Spot"].matrix_world.col[2]) == pytest.approx(aim, abs=1e-5)


def punctual_light(exported, point):
    """Irradiance / pi on a level surface, by the extension's own formulas."""
    total, (x, y, z) = np.zeros(3), point
    for name, node in exported.nodes.items():
        if PUNCTUAL in node.get("extensions", ()):
            light = exported.document["extensions"][PUNCTUAL]["lights"][node["extensions"][PUNCTUAL]["light"]]
            back, place = exported.worlds[name][:3, 2:].T
            back, towards = back / np.linalg.norm(back), place - (x, z, -y)
            distance = np.linalg.norm(towards)
            share = back[1] if light["type"] == "directional" else towards[1] / distance**3
            if spot := light.get("spot"):
                inner, outer = np.cos([spot["innerConeAngle"], spot["outerConeAngle"]])
                share *= np.clip((towards @ back / distance - outer) / (inner - outer), 0, 1) ** 2
            total += share * light["intensity"] * np.array(light["color"]) / pi
    return total


@pytest.mark.parametrize("kind", ["SUN", "POINT", "SPOT", "AREA"])
@pytest.mark.parametrize("mode", ["off", "bounce_only"])
def test_a_live_lamp_gives_the_light_that_the_bake_would(scene, tmp_path, kind, mode):
    scenes.plane()
    scenes.sky(0.01)
    lamp = scenes.lamp(kind, (0, 0, 4), (0.1, 0.05, 0), energy=50, color=(1, 0.5, 0.25))
    lamp.parent = scenes.place("Post", None, (0.3, 0, 0), (0, 0.1, 0), (1, 2, 1.5))
    bake()
    baked, point = export(tmp_path), (0.2, 0.4, 0)
    expected = baked.light_at(point)
    assert "extensions" not in baked.document
    lamp.data.prelight.mode = mode
    bake()
    live = export(tmp_path)
    assert live.light_at(point) + punctual_light(live, point) == pytest.approx(expected, rel=0.03)


def test_a_sun_that_is_apart_arrives_once_with_its_mask(scene, tmp_path):
    scenes.plane(size=4)
    scenes.box(size=1, location=(0, 0, 1))
    scenes.sky(0.2)
    scenes.lamp("SUN", rotation=(0, 0.3, 0), energy=3)
    bake()
    points = [(1.5, 1.5, 0), (-0.3, 0, 0)]
    expected = [export(tmp_path).light_at(point) for point in points]
    bake(sun_mask=True, occlusion="map", occlusion_radius=2)
    exported = export(tmp_path)
    assert exported.manifest["sun"]["apart"] and exported.manifest["version"] == 2
    masks = [exported.light_at(point, name="sun_mask")[0] for point in points]
    assert masks == pytest.approx([1, 0])
    for point, mask, light in zip(points, masks, expected, strict=True):
        assert exported.light_at(point) + mask * punctual_light(exported, point) == pytest.approx(
            light, rel=0.02
        )
    assert exported.light_at(points[1], name="occlusion") < exported.light_at(points[0], name="occlusion")


def test_a_prelight_only_lamp_stays_behind(floor, tmp_path):
    for mode in ("bounce_only", "off"):
        lamp = scenes.lamp("POINT", (0, 0, 2))
        lamp.data.prelight.mode, lamp.prelight.prelight_only = mode, True
    bake()
    assert list(export(tmp_path).nodes) == ["Floor"]
