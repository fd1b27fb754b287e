"""One walk over everything that the render shows, which gives shapes, their placements and lamps."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import Problem
from ..core.snapshot import Lamp
from . import lamps, meshes, roles
from .colliders import Twins
from .context import Reading
from .linking import MAX_LINKS, Links
from .meshes import Shape
from .properties import is_prelight_only
from .scratch import rendered_layer
from .shading import Shading, Shadings

_NOT_BAKED = {"CURVES": "Hair curves", "POINTCLOUD": "Point clouds", "VOLUME": "Volumes"}
# A custom property of the node group that shows baked vertex light, and changes nothing else.
LIGHT_NODES_KEY = "prelight_vertex_light"


@dataclass(eq=False)
class Prop:
    """An object's shape and settings, shared by all of its instances under one instancer."""

    name: str
    member: bpy.types.Object  # as the artist knows it
    source: bpy.types.Object  # the scene's object that is, or instances, the member
    shape: Shape
    shadings: tuple[Shading, ...]
    level: roles.Level | None
    settings: dict[str, Any]  # fields of Copy
    instance_attributes: dict[str, Any]  # by trait, from `meshes.instance_attribute`


@dataclass
class Stage:
    """Placement k is props[k] at matrices[k]."""

    props: list[Prop] = field(default_factory=list)
    matrices: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 4, 4)))
    random_ids: list[int | None] = field(default_factory=list)  # Blender gives one to each instance
    lamps: list[tuple[Lamp, bpy.types.Light]] = field(default_factory=list)
    live_lamps: list[tuple[Lamp, bpy.types.Light]] = field(default_factory=list)
    light_links: Links = field(default_factory=Links)
    shadow_links: Links = field(default_factory=Links)


def unique_names(names: list[str]) -> list[str]:
    """Repeated names get a number."""
    counts, taken, numbers = Counter(names), set(names), Counter[str]()
    unique = []
    for name in names:
        numbered = name
        while counts[name] > 1 and numbered in taken:
            numbers[name] += 1
            numbered = f"{name}#{numbers[name]}"
        unique.append(numbered)
    return unique


def shows_light(modifier: bpy.types.Modifier) -> bool:
    return modifier.type == "NODES" and LIGHT_NODES_KEY in (modifier.node_group or ())


def _is_plain(member: bpy.types.Object) -> bool:
    """Whether the render shows an object's mesh as it is stored."""
    return (
        member.type == "MESH"
        and not any(modifier.show_render and not shows_light(modifier) for modifier in member.modifiers)
        and member.data.shape_keys is None
        and member.parent_type not in ("ARMATURE", "LATTICE")
    )


def _simulated(instance: bpy.types.DepsgraphObjectInstance) -> Any:
    """A copy of a scene has no rigid body cache, so bodies are moved to where the artist sees them."""
    body = instance.parent or instance.object
    while body and not body.original.rigid_body:
        body = body.parent
    if body is None:
        return instance.matrix_world.copy()
    return body.original.matrix_world @ body.matrix_world.inverted_safe() @ instance.matrix_world


def _name(member: bpy.types.Object, source: bpy.types.Object) -> str:
    return str(source.name_full if member == source else f"{source.name_full}/{member.name}")


class Walk:
    """Nothing that is kept may point into the dependency graph, which dies with the render."""

    def __init__(self, reading: Reading) -> None:
        self._stage = Stage()
        self._duties = roles.Duties(reading.scene)
        self._shadings = Shadings(reading.problems)
        self._problems = reading.problems
        self._scratch = reading.scratch
        self._wants_layers = reading.purpose != "bake"
        self._is_for_bake = reading.purpose == "bake"
        self._by_address: dict[object, Shape] = {}
        self._by_content: dict[object, Shape] = {}
        self.twins = Twins(rendered_layer(reading.scene), reading.scratch)

    def __call__(self, depsgraph: bpy.types.Depsgraph) -> Stage:
        stage = self._stage
        self._override = depsgraph.view_layer.material_override
        self._layer = depsgraph.view_layer_eval
        known: dict[object, Prop | None] = {}
        columns, has_physics = [], depsgraph.scene.rigidbody_world is not None
        for instance in depsgraph.object_instances:
            shown = instance.object
            if not instance.show_self:
                continue
            if shown.type != "MESH":
                self._other(instance)
                continue
            parent = instance.parent
            key = parent and (parent.as_pointer(), shown.original.as_pointer(), shown.data.as_pointer())
            prop = known.get(key) if key in known else self._prop(shown, parent)
            if key:
                known[key] = prop
            if prop:
                stage.props.append(prop)
                stage.random_ids.append(instance.random_id if parent else None)
                columns.append(_simulated(instance) if has_physics else instance.matrix_world.copy())
        stage.matrices = np.array([[*m[0], *m[1], *m[2], *m[3]] for m in columns]).reshape(-1, 4, 4)
        return stage

    def lamp_alone(self, shown: bpy.types.Object) -> list[tuple[Lamp, bpy.types.Light]]:
        """What a walk would take from one evaluated lamp that is no instance."""
        self._stage.lamps = []
        if shown.visible_diffuse or is_prelight_only(shown.original):
            self._lamp(shown, shown.original, np.array(shown.matrix_world, np.float64))
        return self._stage.lamps

    def _report(self, subject: bpy.types.Object, cause: str, remedy: str) -> None:
        self._problems.append(Problem(subject.name_full, cause, remedy))

    def _other(self, instance: bpy.types.DepsgraphObjectInstance) -> None:
        """Curves, text and metaballs are not handled here: their surfaces come as mesh instances."""
        shown = instance.object
        outer = instance.parent or shown
        if shown.type in _NOT_BAKED and self._duties.of(shown.original, outer.original).role != "ignored":
            cause = f"{_NOT_BAKED[shown.type]} neither take light nor cast shadows in a bake."
            self._report(outer.original, cause, "Convert it to a mesh, or give it the role Ignored.")
        if shown.type != "LIGHT":
            return
        if (shown.visible_diffuse or is_prelight_only(shown.original)) and (
            outer == shown or outer.visible_diffuse
        ):
            self._lamp(shown, outer.original, np.array(instance.matrix_world, np.float64))

    def _lamp(self, shown: bpy.types.Object, source: bpy.types.Object, matrix: NDArray[np.float64]) -> None:
        stage, member = self._stage, shown.original
        is_baked = lamps.is_baked(shown.data) and self._duties.of(member, source).role != "ignored"
        if not is_baked and (self._is_for_bake or lamps.is_portal(shown.data)):
            return
        light_link = stage.light_links.number(member.light_linking.receiver_collection) if is_baked else 0
        shadow_link = stage.shadow_links.number(member.light_linking.blocker_collection) if is_baked else 0
        if light_link is None or shadow_link is None:
            cause = f"Lamps are linked to more than {MAX_LINKS} collections, so its linking is left out."
            self._report(source, cause, "Let lamps share their linking collections.")
        links = {"light_link": light_link or 0, "shadow_link": shadow_link or 0}
        if shown.data.type == "POINT" and not matrix[:3, :3].any():
            matrix[:3, :3] = np.identity(3)
        if not (np.abs(matrix).max() < meshes.FARTHEST and matrix[:3, :3].any(axis=0).all()):
            cause = "Its scale is zero or its transform is not finite, so it is left out."
            self._report(source, cause, "Clear its transform.")
            return
        group = member.lightgroup or source.lightgroup
        lamp = lamps.read_lamp(shown.data, matrix, name=_name(member, source), group=group, **links)
        lamp = replace(lamp, is_prelight_only=is_prelight_only(member))
        (stage.lamps if is_baked else stage.live_lamps).append((lamp, shown.data.original))

    def _prop(self, shown: bpy.types.Object, parent: bpy.types.Object | None) -> Prop | None:
        outer = parent or shown
        member, source = (self.twins.originals.get(one.original, one.original) for one in (shown, outer))
        duty = self._duties.of(member, source)
        mesh = shown.data
        if mesh.is_editmode:
            mesh = shown.to_mesh()
        if not len(mesh.polygons):
            if len(mesh.edges) and not member.modifiers and duty.role != "ignored":
                cause = "It has edges but no faces, so there is nothing to light."
                self._report(source, cause, "Give it faces, or the role Ignored.")
            return None

        materials = [slot.material for slot in shown.material_slots] or [None]
        shadings = tuple(self._shadings.of(self._override or material) for material in materials)
        shape = self._shape(mesh, member, shadings)
        if shape.broken_vertices:
            cause = f"{shape.broken_vertices} of its vertices are not finite, so their faces are left out."
            self._report(source, cause, "Delete those vertices, or fix the modifier that makes them.")
        elif not shape.has_area and duty.role != "ignored":
            cause = "None of its faces has any area, so there is nothing to light."
            self._report(source, cause, "Delete it, or give it the role Ignored.")

        role = duty.role
        if role == "inherit":
            role = "lightmap" if self._is_seen(shown, outer) else "shadow_only"
        settings = {
            "material_names": tuple(material and material.original.name_full for material in materials),
            "source": source.name_full,
            "is_instance": parent is not None,
            "role": role,
            "side": roles.side(member, source),
            "texel_scale": duty.texel_scale,
            "casts_shadow": shown.visible_shadow and outer.visible_shadow,
            "bounces_light": shown.visible_diffuse and outer.visible_diffuse,
        }
        level = None if role == "ignored" else roles.level_of_detail(member, source)
        traits = (
            {trait for shading in shadings for trait in shading.traits} if parent and source.modifiers else ()
        )
        attributes = {
            trait: meshes.instance_attribute(parent, trait.removeprefix("INSTANCER:"))
            for trait in traits
            if trait.startswith("INSTANCER:")
        }
        return Prop(_name(member, source), member, source, shape, shadings, level, settings, attributes)

    def _is_seen(self, shown: bpy.types.Object, outer: bpy.types.Object) -> bool:
        layer = self._layer
        is_held_out = shown.is_holdout or outer.holdout_get(view_layer=layer)
        is_hidden = is_held_out or outer.indirect_only_get(view_layer=layer)
        return bool(shown.visible_camera and outer.visible_camera and not is_hidden)

    def _shape(self, mesh: bpy.types.Mesh, member: bpy.types.Object, shadings: tuple[Shading, ...]) -> Shape:
        authored = member.data if member.type == "MESH" else None
        is_plain = _is_plain(member)
        framed = {shading.frame.layer for shading in shadings if shading.frame}
        layers = sorted((framed | {shading.surface_layer for shading in shadings}) - {""})
        address = authored if is_plain else (mesh.as_pointer(), *layers)
        shape = self._by_address.get(address)
        is_new = shape is None
        if shape is None:
            name = authored.name_full if authored and is_plain else member.name_full
            shape = meshes.read_shape(mesh, name, authored, is_plain)
            if self._wants_layers:
                shape.mesh = meshes.with_layers(shape.mesh, mesh)
        for layer in layers:
            if layer not in shape.named_uvs:
                shape.named_uvs[layer] = meshes.texture_uvs(mesh, layer, shape.mesh.corners)
        if is_new and not is_plain:
            key = (*layers, *meshes.content_key(shape.mesh, shape.named_uvs.values()))
            if any(shading.surface_inputs(shape) for shading in shadings):
                key += (meshes.attributes_key(mesh),)
            shape = self._by_content.setdefault(key, shape)
        self._by_address[address] = shape
        if shape.stand_in is None and any(shading.surface_inputs(shape) for shading in shadings):
            shape.stand_in = meshes.copy_for_cycles(mesh, self._scratch)
        return shape


def fit_slots(stage: Stage) -> None:
    """Gives each prop a material for every slot that its faces name. Cycles repeats the last."""
    counts: dict[Shape, int] = {}
    for prop in set(stage.props):
        counts[prop.shape] = max(counts.get(prop.shape, 0), len(prop.shadings))
    for shape, count in counts.items():
        if shape.mesh.slots.max() >= count:
            shape.mesh = replace(shape.mesh, slots=np.minimum(shape.mesh.slots, np.uint32(count - 1)))
    for prop in set(stage.props):
        lacking = counts[prop.shape] - len(prop.shadings)
        prop.shadings += prop.shadings[-1:] * lacking
        prop.settings["material_names"] += prop.settings["material_names"][-1:] * lacking
