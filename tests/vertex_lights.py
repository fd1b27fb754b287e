"""The open scene's stored vertex light, read as a game would read it."""

import bpy
import numpy as np
import prelight
import scenes
from prelight.output.baked import read_bake


class VertexLit:
    def __init__(self):
        baked = read_bake(bpy.context.scene, "bake")
        self.snapshot, self.light, self.whole = baked.snapshot, baked.light.vertices, baked.light
        self.numbers = {copy.name: number for number, copy in enumerate(self.snapshot.copies)}

    def mesh(self, name):
        return self.snapshot.meshes[self.snapshot.copies[self.numbers[name]].mesh]

    def rows(self, name):
        """(T, 3)"""
        number = self.numbers[name]
        rows = self.light.layout.rows(number, self.snapshot.copies[number].mesh)
        return np.broadcast_to(rows, self.mesh(name).triangles.shape)

    def flat(self, name):
        """(T, 3, 3)"""
        return self.light.flat[self.rows(name)]

    def corners(self, name):
        """(T, 3, 3) in the world."""
        mesh, matrix = self.mesh(name), self.snapshot.copies[self.numbers[name]].world_from_object
        return mesh.positions[mesh.triangles] @ matrix[:3, :3].T + matrix[:3, 3]

    def normals(self, name):
        matrix = self.snapshot.copies[self.numbers[name]].world_from_object
        normals = self.mesh(name).normals @ np.linalg.inv(matrix[:3, :3])
        return normals / np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-30)


def bake(*objects, **settings):
    """Gives the objects the role vertex."""
    prelight.set_role(objects, "vertex")
    prelight.bake(**{"bounces": 0, "quality": "draft", **settings})
    return VertexLit()


def tuft(blades=3):
    """A prototype of grass, 0.3 high, that is in no scene."""
    turns = np.exp(2.4j * np.arange(blades))[:, None] * [0.02 - 0.015j, 0.02 + 0.015j, 0.12]
    corners = np.stack([turns.real, turns.imag, np.broadcast_to([0, 0, 0.3], turns.shape)], axis=2)
    mesh = bpy.data.meshes.new("Tuft")
    mesh.from_pydata(corners.reshape(-1, 3), [], np.arange(3 * blades).reshape(-1, 3).tolist())
    mesh.materials.append(scenes.diffuse((0.2, 0.4, 0.1)))
    return scenes.place("Tuft", mesh, into=scenes.collection("Kit", in_scene=False))
