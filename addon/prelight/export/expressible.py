"""What of a material's graph glTF has no words for."""

from ..sync.nodes import Plug, is_missing, upstream

SURFACES = {"BSDF_PRINCIPLED", "BSDF_DIFFUSE"}
_ALWAYS = SURFACES | {"EMISSION", "BSDF_TRANSPARENT", "MIX_SHADER", "ADD_SHADER", "NORMAL_MAP", "UVMAP"}
_ALWAYS |= {"MAPPING", "SEPARATE_COLOR", "VERTEX_COLOR", "RGB", "VALUE"}
# Importers make factors and cut-offs of these.
_OPERATIONS = ("MULTIPLY", "SUBTRACT", "LESS_THAN", "GREATER_THAN", "ROUND")


def inexpressible(surface: Plug, has_relief: bool) -> list[str]:
    """The names of those nodes. With `has_relief`, a Bump node has been turned into a normal map."""

    def is_relief(output: Plug) -> bool:
        return has_relief and output.socket.node.type == "BUMP"

    outputs = [output for output in upstream(surface, is_relief) if not is_relief(output)]
    lost = [output.socket.node for output in outputs if not _is_expressible(output)]
    surfaces = [output.socket.node for output in outputs if output.socket.node.type in SURFACES]
    return sorted({str(node.name) for node in (*lost, *(surfaces if len(surfaces) > 1 else ()))})


def _is_expressible(output: Plug) -> bool:
    node = output.socket.node
    match node.type:
        case "TEX_IMAGE":
            return not is_missing(node.image) and node.projection == "FLAT" and node.image.source != "TILED"
        case "TEX_COORD":
            return bool(output.socket.name == "UV")
        case "MATH":
            return node.operation in _OPERATIONS
        case "MIX" | "MIX_RGB":
            return bool(node.blend_type == "MULTIPLY")
    return node.type in _ALWAYS
