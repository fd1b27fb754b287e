"""Remembers what was costly to read, by content, for as long as one scene is being baked."""

import zlib
from collections import OrderedDict
from dataclasses import fields
from typing import Any

import bpy

from .closures import Closure
from .nodes import Graph, Input, Plug, image_path, is_missing, source, upstream

MAX_BYTES = 256 << 20
Key = tuple[object, ...]


class Cache:
    """Drops the entries that were used longest ago."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Key, tuple[Any, int]] = OrderedDict()
        self._bytes = 0
        self._scene = 0

    def serve(self, scene: bpy.types.Scene) -> None:
        """Starts afresh for another scene. Loading a file gives every scene a new id."""
        if scene.session_uid != self._scene:
            self._entries.clear()
            self._bytes, self._scene = 0, scene.session_uid

    def get(self, key: Key) -> Any:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Key, value: object, size: int) -> None:
        size += 4096  # the key and the wrappers
        self._bytes += size - self._entries.get(key, (None, 0))[1]
        self._entries[key] = value, size
        while self._bytes > MAX_BYTES:
            self._bytes -= self._entries.popitem(last=False)[1][1]


CACHE = Cache()
_SETTINGS: dict[str, list[str]] = {}


def _image_key(image: bpy.types.Image) -> Key:
    if image.is_dirty or image.source not in ("FILE", "GENERATED") or is_missing(image):
        return (object(),)  # equal to no other key
    if image.source == "GENERATED":
        content: Key = (
            image.generated_type,
            *image.generated_color,
            image.generated_width,
            image.generated_height,
            image.use_generated_float,
        )
    elif image.packed_file:
        content = (zlib.crc32(image.packed_file.data),)
    else:
        status = image_path(image).stat()
        content = (image.filepath, status.st_mtime_ns, status.st_size)
    return image.session_uid, image.colorspace_settings.name, image.alpha_mode, *content


def _settings_of(kind: bpy.types.Struct) -> list[str]:
    """The properties of a node, or of a part of one, less those that every node has."""
    is_node = "bl_idname" in kind.properties
    common = bpy.types.Node.bl_rna.properties.keys() if is_node else ("rna_type", "select")
    return [its.identifier for its in kind.properties if its.identifier not in (*common, "color_mapping")]


def _value_key(value: Any) -> object:
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, bpy.types.Image):
        return _image_key(value)
    if isinstance(value, bpy.types.Text):
        return value.as_string()
    if isinstance(value, bpy.types.Object):
        return _value_key(value.matrix_world)
    if isinstance(value, bpy.types.ID):
        return value.session_uid
    if isinstance(value, bpy.types.bpy_struct):
        kind = value.bl_rna
        names = _SETTINGS.get(kind.identifier) or _SETTINGS.setdefault(kind.identifier, _settings_of(kind))
        return tuple(_value_key(getattr(value, name)) for name in names)
    return tuple(_value_key(item) for item in value)


def graph_key(plug: Plug) -> Key:
    """Equal for graphs that are wired and set alike, whatever they belong to."""
    numbers = {output: number for number, output in enumerate(upstream(plug))}

    def fed(input: Plug) -> object:
        end = source(input)
        return (numbers[end],) if end in numbers else _value_key(getattr(end.socket, "default_value", None))

    def described(output: Plug) -> Key:
        node, own = output.socket.node, getattr(output.socket, "default_value", None)
        inputs = tuple(fed(Plug(socket, output.groups)) for socket in node.inputs if socket.enabled)
        return node.bl_idname, output.socket.identifier, _value_key(own), _value_key(node), inputs

    return plug.socket.type, fed(plug), *map(described, numbers)


def input_key(value: Input) -> object:
    if isinstance(value, tuple):
        return value
    if isinstance(value, Graph):
        return value.ray, graph_key(value.plug)
    plain = (getattr(value, field.name) for field in fields(value) if field.name not in ("image", "graph"))
    return _image_key(value.image), *plain


def closure_key(closure: Closure) -> Key:
    return tuple((part.kind, *map(input_key, part.inputs.values())) for part in closure.walk())
