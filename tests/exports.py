"""Reads an export by the glTF specification and docs/export.md, with none of Prelight's code."""

import json
import struct
from dataclasses import dataclass

import bpy
import numpy as np

bpy.utils.expose_bundled_modules()
import OpenImageIO  # noqa: E402

TYPES = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


def read_pixels(path):
    """Rows top-down."""
    return OpenImageIO.ImageInput.open(str(path)).read_image("float")


def _z_up(vectors):
    return vectors[..., [0, 2, 1]] * (1, -1, 1)


@dataclass
class Surface:
    """A primitive's triangles in Blender's world, wound counter-clockwise as seen from their front."""

    node: dict
    material: dict
    corners: np.ndarray
    normals: np.ndarray
    attributes: dict

    @property
    def facing(self):
        across = np.cross(self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 0])
        return across / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-30)


class Export:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.report = json.loads((folder / "report.json").read_text())
        data = (folder / "scene.glb").read_bytes()
        magic, version, length, text_length = struct.unpack_from("<4sIII", data)
        assert (magic, version, length, text_length % 4) == (b"glTF", 2, len(data), 0)
        self.document, self._buffer = json.loads(data[20 : 20 + text_length]), data[28 + text_length :]
        self.nodes = {node["name"]: node for node in self.document["nodes"]}
        self.surfaces = [
            self._surface(node, primitive)
            for node in self.document["nodes"]
            for primitive in self.document["meshes"][node["mesh"]]["primitives"]
        ]

    def view(self, index):
        view = self.document["bufferViews"][index]
        assert view["byteOffset"] % 4 == 0
        return self._buffer[view["byteOffset"] :][: view["byteLength"]]

    def _accessor(self, index):
        accessor = self.document["accessors"][index]
        values = np.frombuffer(self.view(accessor["bufferView"]), TYPES[accessor["componentType"]])
        return values.reshape(accessor["count"], WIDTHS[accessor["type"]])

    def _surface(self, node, primitive):
        matrix = np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T
        indices = self._accessor(primitive["indices"]).reshape(-1, 3)
        indices = indices[:, ::-1] if np.linalg.det(matrix) < 0 else indices
        attributes = {name: self._accessor(k)[indices] for name, k in primitive["attributes"].items()}
        corners = attributes["POSITION"] @ matrix[:3, :3].T + matrix[:3, 3]
        normals = attributes["NORMAL"] @ np.linalg.inv(matrix[:3, :3])
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        material = self.document["materials"][primitive["material"]]
        return Surface(node, material, _z_up(corners), _z_up(normals), attributes)

    def surfaces_of(self, name):
        return [surface for surface in self.surfaces if surface.node["name"] == name]

    def light_at(self, point, normal=(0, 0, 1)):
        """The bilinear light of the lightmapped triangle that holds `point` and faces along `normal`."""
        for surface in (s for s in self.surfaces if "prelight" in s.node["extras"]):
            for index in np.flatnonzero(surface.facing @ normal > 0.99):
                first, *others = surface.corners[index]
                u, v, off = np.linalg.solve(np.c_[np.transpose(others - first), normal], point - first)
                if min(u, v, 1 - u - v) > -1e-6 and abs(off) < 1e-3:
                    uv = (1 - u - v, u, v) @ surface.attributes["TEXCOORD_1"][index]
                    return self._look_up(surface.node["extras"]["prelight"], uv)
        raise LookupError(f"no lightmapped surface at {point}")

    def _look_up(self, place, uv):
        page = read_pixels(self.folder / f"lightmap_{place['page']}.exr")
        x, y = (uv * place["scale"] + place["offset"]) * page.shape[1::-1] - 0.5
        rows, columns = (
            np.maximum(1 - np.abs(np.arange(n) - at), 0) for n, at in zip(page.shape, (y, x), strict=False)
        )
        return np.einsum("y,x,yxc->c", rows, columns, page) / (rows.sum() * columns.sum())
