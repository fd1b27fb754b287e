"""Has Cycles evaluate node graphs, so that Prelight needs no interpreter of its own.

The camera looks at a switchboard: a Ray Portal that sends each pixel's ray from a place and in a direction
that we choose. One render of one sample a pixel so reads any number of points on any number of objects.
"""

from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Floats
from .nodes import BRIGHTEST, Groups, Plug, Ray, feeder, imposed, node_tree, upstream
from .pixels import open_image_io
from .scratch import NAME, Scratch, set_file_format, temporary_folder

# The camera is so close to the switchboard that only a face lying in its very plane could come between.
BOARD = np.array([0, 0, -16.375])
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
_WIDTH = 1024


def fresh_tree(owner: bpy.types.ID) -> Any:
    """Gives a new material, world or lamp a tree that holds only its output."""
    if node_tree(owner) is None:
        owner.use_nodes = True
    tree = owner.node_tree
    for node in list(tree.nodes):
        if not node.type.startswith("OUTPUT_"):
            tree.nodes.remove(node)
    return tree


def connect_surface(tree: bpy.types.NodeTree, shader: bpy.types.Node) -> None:
    tree.links.new(shader.outputs[0], tree.get_output_node("CYCLES").inputs["Surface"])


class Clone:
    """A scratch copy of a material, world or lamp, free to be rewired. Its groups are copied as needed."""

    def __init__(self, original: bpy.types.ID, scratch: Scratch) -> None:
        self.owner = scratch.own(original.copy())
        self.owner.node_tree.animation_data_clear()
        self._scratch = scratch
        self._trees: dict[Groups, Any] = {(): self.owner.node_tree}

    def tree(self, groups: Groups) -> Any:
        if groups not in self._trees:
            node = self.tree(groups[:-1]).nodes[groups[-1].name]
            node.node_tree = self._trees[groups] = self._scratch.own(node.node_tree.copy())
            node.node_tree.animation_data_clear()
        return self._trees[groups]

    def socket(self, plug: Plug) -> Any:
        node = self.tree(plug.groups).nodes[plug.socket.node.name]
        sockets = node.outputs if plug.socket.is_output else node.inputs
        return next(socket for socket in sockets if socket.identifier == plug.socket.identifier)

    def substitute(self, output: Plug, kind: str, its_output: str = "Value") -> Any:
        """Puts a new node in the place of an output, and returns it."""
        tree = self.tree(output.groups)
        node = tree.nodes.new(kind)
        for target in [link.to_socket for link in self.socket(output).links if not link.is_muted]:
            tree.links.new(node.outputs[its_output], target)
        return node

    def see_as(self, plug: Plug, ray: Ray) -> None:
        """Makes what feeds `plug` look to the camera as it does to a ray of the bake."""
        for output in upstream(plug):
            if (value := imposed(output, ray)) is not None:
                self.substitute(output, "ShaderNodeValue").outputs[0].default_value = value

    def tap(self, plug: Plug, number: int) -> None:
        """Writes what reaches an input to a pass of the render."""
        tree, output = self.tree(plug.groups), self.socket(Plug(feeder(plug.socket), plug.groups))
        if plug.socket.type == "VALUE":
            as_number = tree.nodes.new("ShaderNodeMath")
            as_number.inputs[1].default_value = 0
            tree.links.new(output, as_number.inputs[0])
            output = as_number.outputs[0]
        tree.links.new(output, self.pass_input(number, plug.groups))

    def pass_input(self, number: int, groups: Groups = ()) -> Any:
        node = self.tree(groups).nodes.new("ShaderNodeOutputAOV")
        node.aov_name = _pass_name(number)
        return node.inputs["Color"]


def _pass_name(number: int) -> str:
    return f"prelight_{number}"


class Studio:
    """A scratch scene for Cycles. Put objects, lamps or a world into `scene`, then call `trace`."""

    def __init__(self, scratch: Scratch, like: bpy.types.Scene, threads: int) -> None:
        self.scratch = scratch
        scene = self.scene = scratch.own(bpy.data.scenes.new(NAME))
        scene.frame_current = like.frame_current
        render, cycles = scene.render, scene.cycles
        render.engine, render.threads_mode, render.threads = "CYCLES", "FIXED", threads
        set_file_format(scene, "MULTI_LAYER_IMAGE", "OPEN_EXR_MULTILAYER")
        render.image_settings.exr_codec, render.image_settings.color_depth = "NONE", "32"
        cycles.device, cycles.samples, cycles.max_bounces = "CPU", 1, 0
        cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
        cycles.sample_clamp_direct = cycles.sample_clamp_indirect = cycles.light_sampling_threshold = 0
        cycles.pixel_filter_type, cycles.filter_width = "GAUSSIAN", 0.01

        scene.camera = scratch.camera()
        scene.camera.location = (0.5, 0.5, BOARD[2] + 1e-3)
        lens = scene.camera.data
        lens.type, lens.ortho_scale, lens.clip_start = "ORTHO", 1, 5e-4
        self._textures = self._switchboard()

    def square(self, material: bpy.types.Material, uvs: NDArray[Any] = SQUARE, layer: str = "UVMap") -> Any:
        """A mesh from (0, 0) to (1, 1)."""
        mesh = self.scratch.own(bpy.data.meshes.new(NAME))
        mesh.from_pydata([(x, y, 0) for x, y in SQUARE.tolist()], [], [(0, 1, 2, 3)])
        mesh.uv_layers.new(name=layer).data.foreach_set("uv", uvs.astype(np.float32).ravel())
        mesh.materials.append(material)
        return mesh

    def _switchboard(self) -> list[Any]:
        material = self.scratch.own(bpy.data.materials.new(NAME))
        tree = fresh_tree(material)
        portal = tree.nodes.new("ShaderNodeBsdfRayPortal")
        connect_surface(tree, portal)
        textures = [tree.nodes.new("ShaderNodeTexImage") for _ in range(2)]
        for texture, name in zip(textures, ("Position", "Direction"), strict=True):
            texture.interpolation = "Closest"
            tree.links.new(texture.outputs["Color"], portal.inputs[name])
        board = self.scratch.object(self.square(material), self.scene)
        board.location, board.visible_shadow = BOARD, False
        return textures

    def trace(self, starts: NDArray[Any], directions: NDArray[Any], passes: int = 0) -> Floats:
        """(1 + passes, rays, 3): the radiance along each ray, then what was written to each pass."""
        count = len(starts)
        width = min(_WIDTH, max(4, int(count**0.5)))
        height = max(4, -(-count // width))
        for texture, vectors in zip(self._textures, (starts, directions), strict=True):
            pixels = np.ones((height * width, 4), np.float32)
            pixels[:count, :3] = vectors
            image = bpy.data.images.new(NAME, width, height, float_buffer=True, is_data=True)
            texture.image = self.scratch.own(image)
            image.pixels.foreach_set(pixels.ravel())
        aovs = self.scene.view_layers[0].aovs
        while len(aovs) < passes:
            name = _pass_name(len(aovs))
            aovs.add().name = name

        render = self.scene.render
        render.resolution_x, render.resolution_y = width, height
        # Pixels are stretched so that the frame is the unit square. Blender allows a ratio of 200.
        render.pixel_aspect_x, render.pixel_aspect_y = max(1, height / width), max(1, width / height)
        with temporary_folder() as folder:
            render.filepath = str(folder / "rays.exr")
            self.scratch.render(self.scene, write_still=True)
            layers = _read_passes(render.filepath)
        wanted = ["Combined", *map(_pass_name, range(passes))]
        values = np.stack([layers[name][::-1].reshape(-1, 3)[:count] for name in wanted])
        values[~(np.abs(values) < BRIGHTEST)] = 0
        return values


def _read_passes(path: str) -> dict[str, Floats]:
    """Each pass of a multilayer EXR, rows top-down. Blender 5 gives each a part of its own."""
    passes, part = {}, 0
    file = open_image_io().ImageInput.open(path)
    try:
        while file.seek_subimage(part, 0):
            channels = list(file.spec().channelnames)
            pixels = file.read_image(part, 0, 0, len(channels), "float")
            for stem in {channel.removesuffix(".R") for channel in channels if channel.endswith(".R")}:
                passes[stem.split(".")[-1]] = pixels[..., [channels.index(f"{stem}.{c}") for c in "RGB"]]
            part += 1
    finally:
        file.close()
    return passes
