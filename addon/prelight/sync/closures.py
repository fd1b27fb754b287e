"""What a shader does to light in sum: how much it reflects, scatters through, lets pass and emits."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.snapshot import Floats, Rgb
from .nodes import Graph, Input, Picture, Plug, Ray, read_input, rgb, source

ZERO = np.zeros((1, 1, 1), np.float32)
# Cycles' lobes averaged over the hemisphere at even steps of roughness, as a ball shows under a white sky.
_ESCAPES = (1, 0.988, 0.884, 0.657, 0.409)  # from a white GGX lobe, after one reflection
_GRAZING = (0.054, 0.046, 0.024, 0.01, 0.005)  # what the Fresnel term adds to a black one
_SHEEN = (0, 0.023, 0.119, 0.279, 0.448)
Values = Mapping[str, Floats]  # each (height or 1, width or 1, 3 or 1)


class Response(NamedTuple):
    """Shares of the arriving light, and the radiance that is added to it."""

    reflected: Floats = ZERO
    scattered: Floats = ZERO  # diffusely, to the other side
    passed: Floats = ZERO
    emitted: Floats = ZERO


@dataclass(frozen=True)
class Closure:
    """A shader node, with those of its inputs that matter to a bake."""

    kind: str
    inputs: Mapping[str, Input] = field(default_factory=dict)
    parts: tuple["Closure", ...] = ()

    def walk(self) -> Iterator["Closure"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def varying_inputs(self) -> list[Picture | Graph]:
        values = (value for closure in self.walk() for value in closure.inputs.values())
        return list(dict.fromkeys(value for value in values if not isinstance(value, tuple)))

    def cutting_inputs(self) -> list[Input]:
        """Those that decide where light passes, and so draw shadows."""
        below = [value for part in self.parts for value in part.cutting_inputs()]
        if self.parts:
            return [*self.inputs.values(), *below] if below else []
        if self.kind == "BSDF_PRINCIPLED":
            is_glass = self.inputs["Transmission Weight"] != rgb(0)
            names = ("Alpha", "Transmission Weight", "Base Color") if is_glass else ("Alpha",)
            return [self.inputs[name] for name in names if self.inputs[name] != rgb(1)]
        return [self.inputs["Color"]] if self.kind in _CLEAR else []

    def emits(self) -> bool:
        return any(c.kind in _EMITTERS or "Emission Color" in c.inputs for c in self.walk())


NOTHING = Closure("NOTHING")
_CLEAR = ("BSDF_TRANSPARENT", "BSDF_GLASS", "BSDF_REFRACTION", "BSDF_RAY_PORTAL")
_EMITTERS = ("EMISSION", "BACKGROUND")


def matte(colour: Rgb) -> Closure:
    return Closure("BSDF_DIFFUSE", {"Color": colour})


def _unit(values: Floats) -> Floats:
    return np.clip(values, 0, 1)


def _mix(a: Floats, b: Floats, share: Floats) -> Floats:
    return a + (b - a) * share


def _facing_reflectance(ior: Floats) -> Floats:
    ior = np.maximum(ior, 1e-3)
    return ((ior - 1) / (ior + 1)) ** 2


def _by_roughness(table: tuple[float, ...], roughness: Floats) -> Floats:
    return np.interp(roughness, np.linspace(0, 1, len(table)), table).astype(np.float32)


def _microfacets(colour: Floats, roughness: Floats) -> Floats:
    """What escapes at the first facet, plus the series of further reflections, each tinted again."""
    escapes = _by_roughness(_ESCAPES, roughness)
    return colour * escapes / (1 - colour * (1 - escapes))


def _gloss(facing: Floats, roughness: Floats) -> Floats:
    """The same with a Fresnel term. An index of refraction of 1 has none, even at grazing angles."""
    return _microfacets(facing, roughness) + (1 - facing) * _by_roughness(_GRAZING, roughness) * _unit(
        facing * 50
    )


def _principled(v: Values) -> Response:
    base, roughness, alpha = _unit(v["Base Color"]), _unit(v["Roughness"]), _unit(v["Alpha"])
    metallic, glass = _unit(v["Metallic"]), _unit(v["Transmission Weight"])
    fresnel = _facing_reflectance(v["IOR"])
    specular = _gloss(_unit(2 * v["Specular IOR Level"] * fresnel * v["Specular Tint"]), roughness)
    diffuse = (1 - specular.max(axis=2, keepdims=True)) * base
    is_thin = "Thin Wall" in v
    scattered = passed = ZERO
    if is_thin:
        forward = (1 + np.clip(v["Subsurface Anisotropy"], -1, 1)) / 2
        scattered = diffuse * _unit(v["Subsurface Weight"]) * forward
    reflected = specular + diffuse - scattered
    if glass.any():
        # Cycles tints a solid on the way in and on the way out, and a thin wall once.
        through = (1 - fresnel) / (1 + fresnel) if is_thin else 1 - fresnel
        reflected, scattered = _mix(reflected, 1 - through, glass), scattered * (1 - glass)
        passed = glass * (1 - metallic) * through * (base if is_thin else np.sqrt(base))
    if metallic.any():
        reflected = _mix(reflected, _gloss(base, roughness), metallic)
        scattered = scattered * (1 - metallic) if is_thin else ZERO
    emitted = v["Emission Color"] * v["Emission Strength"] if "Emission Color" in v else ZERO
    body = _coated(Response(reflected, scattered, passed, emitted), v)
    reflected, scattered, passed, emitted = (ZERO if part is ZERO else part * alpha for part in body)
    return Response(reflected, scattered, 1 - alpha + passed, emitted)


def _coated(body: Response, v: Values) -> Response:
    """Each layer reflects some light, and dims all that is under it."""

    def covered(reflected: Floats, under: Floats) -> Response:
        dimmed = Response(*(ZERO if part is ZERO else part * under for part in body))
        return dimmed._replace(reflected=dimmed.reflected + reflected)

    if "Coat Weight" in v:
        weight = _unit(v["Coat Weight"])
        coat = weight * _gloss(_facing_reflectance(v["Coat IOR"]), _unit(v["Coat Roughness"]))
        body = covered(coat, (1 - coat) * _mix(ZERO + 1, _unit(v["Coat Tint"]), weight))
    if "Sheen Weight" in v:
        sheen = _unit(v["Sheen Weight"] * v["Sheen Tint"]) * _by_roughness(_SHEEN, v["Sheen Roughness"])
        body = covered(sheen, 1 - sheen.max(axis=2, keepdims=True))
    return body


def _glass(v: Values) -> Response:
    fresnel = _facing_reflectance(v["IOR"])
    return Response(reflected=v["Color"] * fresnel, passed=v["Color"] * (1 - fresnel))


_PRINCIPLED = ("Base Color", "Metallic", "Roughness", "IOR", "Alpha", "Specular IOR Level", "Specular Tint")
# A layer of the Principled BSDF is read only if none of its first inputs is zero.
_LAYERS = (
    (("Emission Strength", "Emission Color"), ()),
    (("Coat Weight",), ("Coat Roughness", "Coat IOR", "Coat Tint")),
    (("Sheen Weight",), ("Sheen Roughness", "Sheen Tint")),
    (("Thin Wall",), ("Subsurface Weight", "Subsurface Anisotropy")),
)
_Shader = tuple[tuple[str, ...], Callable[[Values], Response]]
_REFLECTOR: _Shader = (("Color",), lambda v: Response(reflected=v["Color"]))
_SHADERS: dict[str, _Shader] = {
    "NOTHING": ((), lambda v: Response()),
    "BSDF_PRINCIPLED": ((*_PRINCIPLED, "Transmission Weight"), _principled),
    "BSDF_METALLIC": (
        ("Base Color", "Roughness"),
        lambda v: Response(reflected=_gloss(_unit(v["Base Color"]), _unit(v["Roughness"]))),
    ),
    "BSDF_GLOSSY": (
        ("Color", "Roughness"),
        lambda v: Response(_microfacets(_unit(v["Color"]), v["Roughness"])),
    ),
    "BSDF_SHEEN": (
        ("Color", "Roughness"),
        lambda v: Response(v["Color"] * _by_roughness(_SHEEN, v["Roughness"])),
    ),
    "BSDF_TRANSLUCENT": (("Color",), lambda v: Response(scattered=v["Color"])),
    **dict.fromkeys(_CLEAR, (("Color",), lambda v: Response(passed=v["Color"]))),
    "BSDF_GLASS": (("Color", "IOR"), _glass),
    **dict.fromkeys(
        _EMITTERS, (("Color", "Strength"), lambda v: Response(emitted=v["Color"] * v["Strength"]))
    ),
}


def read_closure(plug: Plug, ray: Ray = "diffuse") -> Closure:
    end = source(plug)
    node = end.socket.node
    if not end.socket.is_output:
        return NOTHING
    if end.socket.type != "SHADER":  # Cycles shows a bare colour as emission.
        return Closure("EMISSION", {"Color": read_input(plug, ray), "Strength": rgb(1)})
    if node.type == "ADD_SHADER":
        return Closure(node.type, {}, (read_closure(end.input(0), ray), read_closure(end.input(1), ray)))
    if node.type == "MIX_SHADER":
        share = read_input(end.input(0), ray)
        if isinstance(share, tuple) and not 0 < share[0] < 1:
            return read_closure(end.input(1 if share[0] <= 0 else 2), ray)
        parts = (read_closure(end.input(1), ray), read_closure(end.input(2), ray))
        return Closure(node.type, {"Factor": share}, parts)

    sockets = {socket.name: Plug(socket, end.groups) for socket in node.inputs}
    names = _SHADERS.get(node.type, _REFLECTOR)[0]
    if any(name not in sockets for name in names):
        return NOTHING
    inputs = {name: read_input(sockets[name], ray) for name in names}
    for switches, rest in _LAYERS if node.type == "BSDF_PRINCIPLED" else ():
        if all(name in sockets and read_input(sockets[name], ray) != rgb(0) for name in switches):
            inputs |= {name: read_input(sockets[name], ray) for name in switches + rest}
    for name in ("Roughness", "Coat Roughness"):
        # Roughness moves reflectance by a few hundredths, which is not worth waking Cycles for.
        if isinstance(inputs.get(name), Graph):
            inputs[name] = rgb(0.5)
    return Closure(node.type, inputs)


def respond(closure: Closure, texels: Mapping[Input, Floats]) -> Response:
    """`texels` holds the values of every input that is not a constant."""
    values = {
        name: _constant(value) if isinstance(value, tuple) else texels[value]
        for name, value in closure.inputs.items()
    }
    if not closure.parts:
        return _SHADERS.get(closure.kind, _REFLECTOR)[1](values)
    pairs = zip(*(respond(part, texels) for part in closure.parts), strict=True)
    if closure.kind == "ADD_SHADER":
        return Response(*(a + b for a, b in pairs))
    share = _unit(values["Factor"])
    return Response(*(ZERO if a is ZERO and b is ZERO else _mix(a, b, share) for a, b in pairs))


def _constant(value: Rgb) -> Floats:
    return np.array(value[:1] if len(set(value)) == 1 else value, np.float32).reshape(1, 1, -1)
