"""Mesh.tangents against Blender's own MikkTSpace, and against closed forms where Blender gives none."""

import bpy
import numpy as np
import pytest
import scenes
from prelight import sync
from prelight.core.settings import Settings


def read(scene):
    return sync.read_scene(scene, Settings()).meshes[0]


def blenders(mesh, corners):
    mesh.calc_tangents(uvmap="UVMap")
    return np.array([(*loop.tangent, loop.bitangent_sign) for loop in mesh.loops])[corners]


def project(mesh, uv_of, name="UVMap"):
    layer = mesh.uv_layers.get(name) or mesh.uv_layers.new(name=name)
    for loop in mesh.loops:
        layer.uv[loop.index].vector = uv_of(*mesh.vertices[loop.vertex_index].co)


@pytest.mark.parametrize("variant", ["flat", "smooth", "mirrored", "triangles", "custom normals"])
def test_they_are_blenders(scene, variant):
    bpy.ops.mesh.primitive_monkey_add(calc_uvs=True)
    mesh = bpy.context.object.data
    if variant != "flat":
        mesh.shade_smooth()
    if variant == "mirrored":
        project(mesh, lambda x, y, z: (abs(x) + 0.1 * y, z + 0.2 * y))
    if variant == "triangles":
        bpy.ops.object.modifier_apply(modifier=bpy.context.object.modifiers.new("Cut", "TRIANGULATE").name)
    if variant == "custom normals":
        tilts = np.random.default_rng(0).normal(0, 0.1, (len(mesh.vertices), 3))
        mesh.normals_split_custom_set_from_vertices(np.array([v.normal for v in mesh.vertices]) + tilts)
    found = read(scene)
    errors = np.abs(found.tangents - blenders(mesh, found.corners)).max(axis=2)
    # Blender's arc cosine is approximate, and it lets the halves of a folded quad differ.
    assert np.mean(errors < 0.01) > (0.97 if variant == "mirrored" else 0.995)


def test_an_n_gon_with_mirrored_uvs(scene):
    bpy.ops.mesh.primitive_circle_add(vertices=7, fill_type="NGON")
    project(bpy.context.object.data, lambda x, y, z: (y, x))
    assert np.allclose(read(scene).tangents, (0, 1, 0, -1), atol=1e-5)


def test_they_follow_the_normal_maps_layer_also_through_a_modifier(scene):
    def build(tree):
        uvs = scenes.node(tree, "ShaderNodeUVMap", uv_map="Detail")
        image = scenes.image(np.full((2, 2, 3), 0.5))
        texture = scenes.node(tree, "ShaderNodeTexImage", {"Vector": uvs.outputs[0]}, image=image)
        relief = scenes.node(tree, "ShaderNodeNormalMap", {"Color": texture.outputs[0]})
        return scenes.node(tree, "ShaderNodeBsdfDiffuse", {"Normal": relief.outputs[0]}).outputs[0]

    floor = scenes.plane(material=scenes.material(build))
    project(floor.data, lambda x, y, z: (x, y))
    project(floor.data, lambda x, y, z: (-y, x), "Detail")
    floor.modifiers.new("Array", "ARRAY")
    assert np.allclose(read(scene).tangents, (0, -1, 0, 1), atol=1e-5)


def test_without_uvs_the_frame_is_steady_over_a_smooth_surface(scene):
    mesh = scenes.sphere(segments=48).data
    while mesh.uv_layers:
        mesh.uv_layers.remove(mesh.uv_layers[0])
    found = read(scene)
    tangents = found.tangents[..., :3]
    assert np.allclose(np.linalg.norm(tangents, axis=2), 1, atol=1e-5)
    assert np.allclose((tangents * found.normals).sum(axis=2), 0, atol=1e-5)
    upper = tangents[found.normals[..., 2].min(axis=1) > -0.2]
    assert (upper * np.roll(upper, 1, axis=1)).sum(axis=2).min() > 0.8
