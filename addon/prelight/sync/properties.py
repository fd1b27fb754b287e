"""What the artist sets, kept in the .blend as `prelight` on scenes, objects, collections and lamps."""

import atexit
from collections.abc import Iterable
from dataclasses import Field, asdict, fields
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty

from ..core.errors import PrelightError
from ..core.export_options import ExportOptions
from ..core.relief import DEEPEST
from ..core.settings import SCENE_SETTINGS, Settings
from ..core.terrain import LARGEST_SIDE
from . import gains, game_properties, prelight_only
from .volume_properties import VOLUME_PROPERTIES

# Blender saves an item's position, so these lists may only grow at the end.
ROLES = (
    ("inherit", "Inherit", "Take the role of the collection or instancer; Lightmap if none has one"),
    ("lightmap", "Lightmap", "Bake the light into a lightmap"),
    ("vertex", "Vertex", "Bake the light into the vertices"),
    ("probe_lit", "Probe Lit", "Light it from the probes, like something that moves"),
    ("shadow_only", "Shadow Only", "Cast shadows and bounce light, but store none"),
    ("ignored", "Ignored", "Leave it out of the bake; it is still exported"),
)
SIDES = (
    ("front", "Front", "Take the light on the side that the normals point to"),
    ("back", "Back", "Take the light on the other side, as for a room whose walls face outward"),
    ("both", "Both", "Take the mean of the two sides, as for leaves and cloth"),
)
VERTEX_DETAILS = (
    ("auto", "Automatic", "One colour for each copy of a dense scatter, and otherwise one for each vertex"),
    ("each_vertex", "Each Vertex", "Light each vertex of each copy"),
    ("each_copy", "Each Copy", "Give each copy one colour, so that it stays instanced in the game"),
)
LAMP_MODES = (
    ("full", "Full", "Bake the lamp's direct light and its bounces"),
    ("bounce_only", "Bounce Only", "Bake only the bounces, for a lamp that the game draws live"),
    ("off", "Off", "Leave the lamp out of the bake"),
)
RELIEF_SOURCES = (
    ("own", "Own Nodes", "The image behind the material's Normal Map, Bump or Displacement node"),
    ("height", "Height Map", "An image in which white is high"),
    ("normal", "Normal Map", "A tangent-space normal map, OpenGL or DirectX"),
    ("mesh", "Mesh", "A high-poly object, seen from above"),
    ("none", "None", "Give the material no MI maps"),
)
# Otherwise a library override would lose the value when the file is reopened.
_OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}
_IN_SCENE = (*SCENE_SETTINGS, *fields(ExportOptions))


def _setting_property(declared: Field[Any]) -> Any:
    about, default = declared.metadata["about"], declared.default
    shown = {"name": about.label, "description": about.help, "default": default, "options": set()}
    if about.choices:
        labels = about.labels or map(str.title, about.choices)
        return EnumProperty(items=[(*item, "") for item in zip(about.choices, labels, strict=True)], **shown)
    if isinstance(default, bool):
        return BoolProperty(**shown)
    if isinstance(default, int):
        return IntProperty(min=int(about.low), max=int(about.high), **shown)
    unit = "LENGTH" if about.is_length else "NONE"
    return FloatProperty(min=about.low, max=about.high, unit=unit, precision=3, **shown)


def _choice(label: str, tooltip: str, items: tuple[tuple[str, str, str], ...]) -> Any:
    return EnumProperty(name=label, description=tooltip, items=items, options=set(), override=_OVERRIDABLE)


def _group(owner: str, **properties: Any) -> tuple[str, Any]:
    return owner, type(f"Prelight{owner}", (bpy.types.PropertyGroup,), {"__annotations__": properties})


_ROLE = _choice("Role", "What the bake does with it", ROLES)
_TEXEL_SCALE = FloatProperty(
    name="Texel Scale",
    description="2 gives twice the texels along each axis. Multiplies with that of enclosing collections",
    default=1.0,
    min=1 / 256,
    max=256,
    soft_min=1 / 8,
    soft_max=8,
    override=_OVERRIDABLE,
    options=set(),
)
_BOUNCE_STRENGTH = FloatProperty(
    name="Bounce Strength",
    description="Multiplies the light that surfaces reflect of this lamp; 1 is physical",
    default=1.0,
    min=0,
    max=100,
    soft_max=4,
    override=_OVERRIDABLE,
    options=set(),
)
_RANGE = FloatProperty(
    name="Range",
    description="The distance at which the lamp has faded out; 0 is endless, and so is a sun",
    min=0,
    max=1e6,
    unit="LENGTH",
    override=_OVERRIDABLE,
    options=set(),
)
PROBE_HEIGHT = 0.5
_PROBE_LIT = {
    "probe_height": FloatProperty(
        name="Probe Height",
        description="Where a probe-lit object reads the probes, from its lowest point at 0 to its top at 1",
        default=PROBE_HEIGHT,
        min=0,
        max=1,
        subtype="FACTOR",
        override=_OVERRIDABLE,
    ),
    "probe_each_vertex": BoolProperty(
        name="Each Vertex",
        description="Read the probes at each vertex and not at one point, for a large probe-lit object",
        override=_OVERRIDABLE,
    ),
    "rim_light": FloatProperty(
        name="Rim Light",
        description="How much of the light behind a probe-lit object shows on its outline",
        min=0,
        max=100,
        soft_max=2,
        override=_OVERRIDABLE,
    ),
}
_SHOWN = {"options": set(), "override": _OVERRIDABLE}
_RELIEF = {
    "relief_source": _choice("Source", "What MI traces for this material", RELIEF_SOURCES),
    "relief_image": PointerProperty(
        type=bpy.types.Image, name="Image", description="What MI traces", **_SHOWN
    ),
    "relief_mesh": PointerProperty(
        type=bpy.types.Object, name="Mesh", description="One tile, with its relief along its Z axis", **_SHOWN
    ),
    "relief_depth": FloatProperty(
        name="Depth",
        description="From black to white, in widths of the image",
        default=0.05,
        min=0,
        max=DEEPEST,
        soft_max=0.25,
        step=0.1,
        precision=3,
        **_SHOWN,
    ),
    "relief_size": IntProperty(
        name="Size",
        description="Pixels along the longer side",
        default=1024,
        min=16,
        max=LARGEST_SIDE,
        **_SHOWN,
    ),
}
_GROUPS = (
    _group("Material", **_RELIEF),
    _group("Scene", **{declared.name: _setting_property(declared) for declared in _IN_SCENE}),
    _group(
        "Object",
        role=_ROLE,
        side=_choice("Side", "Which side is lit", SIDES),
        texel_scale=_TEXEL_SCALE,
        vertex_detail=_choice("Vertex Detail", "How finely the role Vertex lights it", VERTEX_DETAILS),
        **prelight_only.PROPERTIES,
        **_PROBE_LIT,
        **VOLUME_PROPERTIES,
    ),
    _group("Collection", role=_ROLE, texel_scale=_TEXEL_SCALE),
    _group(
        "Light",
        mode=_choice("Bake", "How much of the lamp's light is baked", LAMP_MODES),
        bounce_strength=_BOUNCE_STRENGTH,
        range=_RANGE,
    ),
)


def register() -> None:
    if not bpy.app.binary_path:  # Blender as a Python module, where 4.5 would otherwise hang at exit
        atexit.unregister(unregister)
        atexit.register(unregister)
    gains.register()
    game_properties.register()
    for owner, group in _GROUPS:
        if not group.is_registered:
            bpy.utils.register_class(group)
            getattr(bpy.types, owner).prelight = PointerProperty(
                type=group, name="Prelight", override=_OVERRIDABLE
            )


def unregister() -> None:
    gains.unregister()
    game_properties.unregister()
    for owner, group in _GROUPS:
        if group.is_registered:
            del getattr(bpy.types, owner).prelight
            bpy.utils.unregister_class(group)


def stored(holder: bpy.types.ID, group: str = "prelight") -> Any:
    """A datablock's settings, or None if it has never had any. Merely reading them would add them."""
    return getattr(holder, group) if holder.is_property_set(group) else None


def is_prelight_only(lamp: bpy.types.Object) -> bool:
    return bool((own := stored(lamp)) and own.prelight_only)


def to_edit(holder: bpy.types.ID) -> Any:
    """A datablock's settings. Blender 5 saves an override's only if what it overrides has some too."""
    if holder.override_library:
        to_edit(holder.override_library.reference)
    return holder.prelight


def read_settings(scene: bpy.types.Scene, **overrides: Any) -> Settings:
    """The scene's settings, except where an override is given and is not None."""
    return Settings(**_read_values(scene, asdict(Settings()), overrides))


def read_export_options(scene: bpy.types.Scene, **overrides: Any) -> ExportOptions:
    return ExportOptions(**_read_values(scene, asdict(ExportOptions()), overrides))


def _read_values(scene: bpy.types.Scene, values: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    register()
    if own := stored(scene):
        values |= {each.name: getattr(own, each.name) for each in _IN_SCENE if each.name in values}
    for name, value in overrides.items():
        if name not in values:
            raise PrelightError(f"There is no setting {name}. The settings are {', '.join(values)}.")
        if value is not None:
            values[name] = value
    return values


def set_role(objects: Any, role: str) -> None:
    """Gives a role to an object or a collection, or to each of many. "inherit" takes it away."""
    register()
    names = [name for name, _, _ in ROLES]
    if role not in names:
        raise PrelightError(f"There is no role {role!r}. The roles are {', '.join(names)}.")
    is_many = isinstance(objects, Iterable) and not isinstance(objects, str | bpy.types.ID)
    targets = list(objects) if is_many else [objects]
    for target in targets:
        if not isinstance(target, bpy.types.Object | bpy.types.Collection):
            raise PrelightError(f"Only objects and collections have a role, not {target!r}.")
        if not target.is_editable:
            raise PrelightError(
                f'"{target.name}" is linked from a library, so a role would not be saved. '
                "Set it on the collection or the instancer that holds it."
            )
    for target in targets:
        to_edit(target).role = role
        target.update_tag()
