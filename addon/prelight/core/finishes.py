"""How a material looks from close by. A bake needs only small textures, and a view the artist's own."""

from dataclasses import dataclass

Rgb = tuple[float, float, float]


@dataclass(frozen=True)
class Print:
    """A colour that follows one Blender image, at `Mesh.material_uvs`: offset + texel @ gains."""

    image: str  # its `name_full`
    gains: tuple[Rgb, Rgb, Rgb, Rgb]  # of the texel's red, green, blue and alpha, scene linear
    offset: Rgb
    cutoff: float | None = None  # at which the texel is first cut to 0 or 1
    is_smooth: bool = True


@dataclass(frozen=True)
class Finish:
    """Where a colour has no print, the Material's own channel serves."""

    albedo: Print | None = None  # with the translucency
    emission: Print | None = None
    transmit: Print | None = None
    roughness: Print | float = 1.0
    # The highlight's reflectance when seen head on: `specular`, blended towards the albedo by `metallic`.
    specular: float = 0.0
    metallic: float = 0.0
