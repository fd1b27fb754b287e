"""A scene of its own in which EEVEE and Cycles render the baked light. The artist's scene is not touched."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..core.errors import PrelightError
from ..core.progress import Progress
from ..core.snapshot import Floats
from ..output import baked_scene, record, reliefs
from ..output.pages import encode_page, new_page_image
from ..sync import gains
from ..sync.pixels import open_image_io
from ..sync.scratch import Scratch, rendered_layer, rendered_objects
from . import picture_nodes as nodes
from .picture import Props
from .pieces import is_shown, pieces
from .showing import Showing, read_showing

# Each takes one of the textures, and one of the attributes, that EEVEE allows a material.
MOST_ANIMATED_GROUPS = 6
_NEVER_BAKED = ("CAMERA", "CURVES", "POINTCLOUD", "VOLUME", "GREASEPENCIL", "SPEAKER")


def make(source: bpy.types.Scene) -> bpy.types.Scene:
    """Takes the place of an earlier one. If it fails, that stands."""
    showing, animated = read_showing(source), gains.animated_groups(source)
    animated = [name for name in animated if showing.light.groups and name in showing.light.groups.names]
    if len(animated) > MOST_ANIMATED_GROUPS:
        raise PrelightError(
            f"{len(animated)} light groups are animated; a render follows at most {MOST_ANIMATED_GROUPS}. "
            "Join groups that move together, or delete some of their keyframes."
        )
    earlier = baked_scene.find(source)
    with Scratch() as scratch:
        scene = scratch.own(_emptied_copy(source, scratch))
        live = _live_objects(source, showing)
        collection = scratch.own(bpy.data.collections.new(f"{source.name} Baked"))
        props = Props(scratch, source, _Materials(scratch, showing, scene, animated))
        live_names = {each.name_full for each in live}
        shown = filter(is_shown, pieces(showing.snapshot, showing.layout))
        for name, placed in props.place(piece for piece in shown if piece.copy.source not in live_names):
            collection.objects.link(placed)
            placed.name = f"{name} Baked"
        collection.hide_select = True
        scene.collection.children.link(collection)
        for each in live:
            scene.collection.objects.link(each)
        made = [datablock for datablock in scratch.keep() if datablock != scene]
    scene[baked_scene.KEY] = {"source": source, "made": made}
    if earlier:
        baked_scene.remove(earlier, scene)
    scene.name = collection.name = f"{source.name} Baked"
    return scene


def use(source: bpy.types.Scene, is_on: bool) -> bpy.types.Scene:
    """Returns the scene to render, to which the windows that showed the other go."""
    if not is_on:
        if scene := baked_scene.find(source):
            baked_scene.remove(scene, source)
        return source
    scene = make(source)
    for window in bpy.context.window_manager.windows:
        if window.scene == source:
            window.scene = scene
    return scene


def follow(source: bpy.types.Scene) -> None:
    """Keeps it in step with a bake that has changed."""
    if scene := baked_scene.find(source):
        with suppress(PrelightError):
            if record.has_bake(source):
                make(source)
                return
        baked_scene.remove(scene, source)


def _emptied_copy(source: bpy.types.Scene, scratch: Scratch) -> bpy.types.Scene:
    """With the source's render settings, world, camera, markers, keyframes and compositing."""
    scene = source.copy()
    scene.use_fake_user = True
    for key in (record.KEY, record.SETS_KEY, reliefs.KEY):
        scene.pop(key, None)
    for members in (scene.collection.children, scene.collection.objects):
        for member in list(members):
            members.unlink(member)
    for layer in scene.view_layers:
        layer.material_override = None
    scene.render.use_sequencer = False
    # Blender 5 shares the compositor's nodes, which name the scene to render.
    holders = [(effect, "node_group") for effect in getattr(scene, "compositor_effects", ())]
    if not hasattr(scene, "compositor_effects"):
        holders = [(scene, "compositing_node_group")]
    for holder, name in holders:
        if tree := getattr(holder, name, None):
            setattr(holder, name, scratch.own(tree.copy()))
            for node in getattr(holder, name).nodes:
                if getattr(node, "scene", None) == source:
                    node.scene = scene
    return scene


def _live_objects(source: bpy.types.Scene, showing: Showing) -> list[bpy.types.Object]:
    """Those that the engine lights itself: what no bake holds, what moves, and the lamps that these need."""
    roles = {(copy.source, copy.role) for copy in showing.snapshot.copies}
    movable = {name for name, role in roles if role == "probe_lit"}
    movable -= {name for name, role in roles if role != "probe_lit"}
    objects = list(dict.fromkeys(rendered_objects(rendered_layer(source).layer_collection)))
    live = [o for o in objects if o.type in _NEVER_BAKED or (o.name_full in movable and _moves(o))]
    needs_lamps = any(each.type not in ("CAMERA", "SPEAKER") for each in live)
    return live + [each for each in objects if each.type == "LIGHT" and needs_lamps]


def _moves(each: bpy.types.Object) -> bool:
    is_deformed = any(modifier.type == "ARMATURE" for modifier in each.modifiers)
    is_driven = each.animation_data or each.constraints or each.rigid_body
    return bool(is_deformed or is_driven or (each.parent and _moves(each.parent)))


class _Materials(nodes.Materials):
    """Its images last in the file, and animated light groups stay apart, each behind a driver."""

    def __init__(
        self, scratch: Scratch, showing: Showing, scene: bpy.types.Scene, animated: list[str]
    ) -> None:
        fixed = dict(gains.read_gains(scene)) | dict.fromkeys(animated, (0.0, 0.0, 0.0))
        super().__init__(scratch, replace(showing, light=showing.light.mixed(fixed), gains=fixed), False)
        self._attributes = {group: f"{nodes.LIGHT}_{k}" for k, group in enumerate(animated)}
        for group, name in self._attributes.items():
            self.lights[name] = replace(showing.light.alone(group), hemispheres=None)
        self._gains = {group: scratch.own(_driven_gain(scene, group)) for group in animated}

    def _gain(self, tree: nodes.Tree, group: str) -> nodes.Socket:
        if group not in self._gains:
            return super()._gain(tree, group)
        return nodes.node(tree, "Group", node_tree=self._gains[group]).outputs[0]

    def _light(self, tree: nodes.Tree, source: nodes.Source, name: str = nodes.LIGHT) -> nodes.Socket:
        light = super()._light(tree, source, name)
        for group, attribute in self._attributes.items():
            its = super()._light(tree, source, attribute)
            light = nodes.vector(tree, "MULTIPLY_ADD", its, self._gain(tree, group), light)
        return light

    def _on_page(self, tree: nodes.Tree, place: nodes.Socket, image: bpy.types.Image, page: int) -> Any:
        """Blends four texels itself. From afar, EEVEE's own filter reads mip levels, which mix the charts."""
        width, height = self.showing.layout.page_sizes[page]
        in_texels = nodes.vector(tree, "MULTIPLY_ADD", place, (width, height, 0), (-0.5, -0.5, 0))
        first = nodes.vector(tree, "FLOOR", in_texels)
        shares = nodes.node(tree, "SeparateXYZ", nodes.vector(tree, "FRACTION", in_texels)).outputs
        texels = []
        for x, y in ((0.5, 0.5), (1.5, 0.5), (0.5, 1.5), (1.5, 1.5)):
            centre = nodes.vector(
                tree, "MULTIPLY_ADD", first, (1 / width, 1 / height, 0), (x / width, y / height, 0)
            )
            texels.append(
                nodes.node(
                    tree, "TexImage", centre, image=image, extension="EXTEND", interpolation="Closest"
                ).outputs
            )

        def blend(low: nodes.Socket, high: nodes.Socket, axis: int) -> nodes.Socket:
            return nodes.vector(
                tree, "MULTIPLY_ADD", nodes.vector(tree, "SUBTRACT", high, low), shares[axis], low
            )

        corners = {name: [texel[name] for texel in texels] for name in ("Color", "Alpha")}
        return {name: blend(blend(a, b, 0), blend(c, d, 0), 1) for name, (a, b, c, d) in corners.items()}

    def _image(self, colours: Floats) -> bpy.types.Image:
        encoded = encode_page(open_image_io(), np.asarray(colours), Progress())
        image: bpy.types.Image = self._scratch.own(new_page_image(".Baked", encoded))
        return image


def _driven_gain(scene: bpy.types.Scene, group: str) -> Any:
    """A node group. Blender evaluates so simple an expression without Python."""
    tree = bpy.data.node_groups.new(f".{group} Gain", "ShaderNodeTree")
    tree.interface.new_socket("Gain", in_out="OUTPUT", socket_type="NodeSocketVector")
    channels = tree.nodes.new("ShaderNodeCombineXYZ")
    tree.links.new(channels.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    control = gains.controls(scene)[group]
    for channel, socket in enumerate(channels.inputs):
        socket.default_value = control.is_on * control.strength * control.tint[channel]
        driver = socket.driver_add("default_value").driver
        for name, path in zip("abc", ("is_on", "strength", f"tint[{channel}]"), strict=True):
            variable = driver.variables.new()
            variable.name, target = name, variable.targets[0]
            target.id_type, target.id, target.data_path = "SCENE", scene, f"{control.path_from_id()}.{path}"
        driver.expression = "a * b * c"
    return tree
