"""Reads an export by the glTF specification and docs/export.md, with none of Prelight's code."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

import bpy
import jsonschema
import numpy as np
from mathutils import Matrix, Quaternion

bpy.utils.expose_bundled_modules()
import OpenImageIO  # noqa: E402

SCHEMA = json.loads((Path(__file__).parents[1] / "docs/manifest.schema.json").read_text())
TYPES = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


def read_pixels(path):
    """Rows top-down."""
    if path.suffix == ".dds" and (data := path.read_bytes())[84:88] + data[128:132] == b"DX10\x0a\0\0\0":
        height, width = struct.unpack_from("<2I", data, 12)
        return np.frombuffer(data, "<f2", 4 * width * height, 148).reshape(height, width, 4).astype("f4")
    as_stored = OpenImageIO.ImageSpec()
    as_stored.attribute("oiio:UnassociatedAlpha", 1)
    return OpenImageIO.ImageInput.open(str(path), as_stored).read_image("float")


def decode(texels, encoding, top=None):
    colours, alpha = texels[..., :3], texels[..., 3:]
    match encoding:
        case "png_rgbm":
            return colours * alpha * top
        case "png_sega":
            return 2 * colours
        case "png_konami":
            return colours * 0.25 / alpha
    return colours


def _z_up(vectors):
    return vectors[..., [0, 2, 1]] * (1, -1, 1)


@dataclass
class Surface:
    """A primitive's triangles in Blender's world, wound counter-clockwise as seen from their front."""

    node: dict
    material: dict
    corners: np.ndarray
    normals: np.ndarray
    tangents: np.ndarray
    bitangents: np.ndarray
    attributes: dict

    @property
    def facing(self):
        across = np.cross(self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 0])
        return across / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-30)


class Export:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_text())
        jsonschema.Draft202012Validator(SCHEMA).validate(self.manifest)
        self.report = json.loads((folder / "report.json").read_text())
        data = (folder / "scene.glb").read_bytes()
        magic, version, length, text_length = struct.unpack_from("<4sIII", data)
        assert (magic, version, length, text_length % 4) == (b"glTF", 2, len(data), 0)
        self.document, self._buffer = json.loads(data[20 : 20 + text_length]), data[28 + text_length :]
        self.nodes = {node["name"]: node for node in self.document["nodes"]}
        self.paths, self.worlds, self.surfaces = {}, {}, []
        for index in self.document["scenes"][0]["nodes"]:
            self._walk(index, (), np.eye(4))
        assert len(self.paths) == len(self.document["nodes"])

    def _walk(self, index, path, parent):
        node = self.document["nodes"][index]
        name, world = node["name"], parent @ np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T
        self.paths[name], self.worlds[name] = (*path, name), world
        for matrix, own in self._instances(node) if "mesh" in node else ():
            for primitive in self.document["meshes"][node["mesh"]]["primitives"]:
                self.surfaces.append(self._surface(node, primitive, world @ matrix, own))
        for child in node.get("children", ()):
            self._walk(child, self.paths[name], world)

    def _instances(self, node):
        """Each one's matrix and attributes."""
        if not (instancing := node.get("extensions", {}).get("EXT_mesh_gpu_instancing")):
            yield np.eye(4), {}
            return
        columns = {name: self._accessor(k) for name, k in instancing["attributes"].items()}
        for row in zip(*columns.values(), strict=True):
            own = dict(zip(columns, row, strict=True))
            turn = Quaternion(np.roll(own["ROTATION"], 1))
            yield np.array(Matrix.LocRotScale(own["TRANSLATION"], turn, own["SCALE"])), own

    def array(self, entry):
        count, kind = np.prod(entry["shape"], dtype=int), np.dtype(entry["type"]).newbyteorder("<")
        return np.fromfile(self.folder / entry["file"], kind, count, offset=entry["offset"]).reshape(
            entry["shape"]
        )

    def pixels(self, entry, level=0):
        """A map's values, rows top-down."""
        path = self.folder / [entry["file"], *entry.get("mips", ())][level]
        return decode(read_pixels(path), entry["encoding"], entry.get("range"))

    def view(self, index):
        view = self.document["bufferViews"][index]
        assert view["byteOffset"] % 4 == 0
        return self._buffer[view["byteOffset"] :][: view["byteLength"]]

    def _accessor(self, index):
        accessor = self.document["accessors"][index]
        values = np.frombuffer(self.view(accessor["bufferView"]), TYPES[accessor["componentType"]])
        return values.reshape(accessor["count"], WIDTHS[accessor["type"]])

    def _surface(self, node, primitive, matrix, own):
        indices = self._accessor(primitive["indices"]).reshape(-1, 3)
        indices = indices[:, ::-1] if np.linalg.det(matrix) < 0 else indices
        attributes = {name: self._accessor(k)[indices] for name, k in primitive["attributes"].items()}
        corners = attributes["POSITION"] @ matrix[:3, :3].T + matrix[:3, 3]
        normals = attributes["NORMAL"] @ np.linalg.inv(matrix[:3, :3])
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        material = self.document["materials"][primitive["material"]]
        tangents = attributes["TANGENT"][..., :3] @ matrix[:3, :3].T
        tangents -= normals * (tangents * normals).sum(axis=-1, keepdims=True)
        tangents /= np.linalg.norm(tangents, axis=-1, keepdims=True)
        sign = attributes["TANGENT"][..., 3:] * np.sign(np.linalg.det(matrix))
        frame = map(_z_up, (corners, normals, tangents, sign * np.cross(normals, tangents)))
        return Surface(node, material, *frame, attributes | own)

    def surfaces_of(self, name):
        return [surface for surface in self.surfaces if surface.node["name"] == name]

    def light_at(self, point, normal=(0, 0, 1), lighting=None, name="light", level=0):
        """The bilinear light of the lightmapped triangle that holds `point` and faces along `normal`."""
        for surface in (s for s in self.surfaces if "prelight" in s.node.get("extras", ())):
            for index in np.flatnonzero(surface.facing @ normal > 0.99):
                first, *others = surface.corners[index]
                u, v, off = np.linalg.solve(np.c_[np.transpose(others - first), normal], point - first)
                if min(u, v, 1 - u - v) > -1e-6 and abs(off) < 1e-3:
                    uv = (1 - u - v, u, v) @ surface.attributes["TEXCOORD_1"][index]
                    place = surface.node["extras"]["prelight"]
                    maps = (lighting or self.manifest)["pages"][place["page"]]["maps"]
                    return self.look_up(self.pixels(maps[name], level), place, uv) if maps else np.zeros(3)
        raise LookupError(f"no lightmapped surface at {point}")

    def look_up(self, page, place, uv):
        x, y = (uv * place["scale"] + place["offset"]) * page.shape[1::-1] - 0.5
        rows, columns = (
            np.maximum(1 - np.abs(np.arange(n) - at), 0) for n, at in zip(page.shape, (y, x), strict=False)
        )
        return np.einsum("y,x,yxc->c", rows, columns, page) / (rows.sum() * columns.sum())
