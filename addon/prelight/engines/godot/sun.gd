@tool
extends DirectionalLight3D
## The baked sun. This light shines on your own objects, with Godot's shadows. A hidden twin shines on the
## level, whose shadows are baked: only what moves casts its shadows. So nothing is lit or shadowed twice.

const BAKED_LAYER := 1 << 19
const PROBE_LIT_LAYER := 1 << 18
const FOLLOWED: Array[StringName] = [
	&"light_color", &"light_energy", &"light_specular", &"directional_shadow_max_distance"
]

## Whether the bake left the sun's direct light out of lightmaps and vertices.
@export_storage var is_apart := false
var _twin := DirectionalLight3D.new()


func _init() -> void:
	_twin.sky_mode = SKY_MODE_LIGHT_ONLY
	_twin.shadow_caster_mask &= ~BAKED_LAYER
	add_child(_twin, false, INTERNAL_MODE_BACK)


func _ready() -> void:
	_twin.light_cull_mask = PROBE_LIT_LAYER | (BAKED_LAYER if is_apart else 0)
	_twin.shadow_enabled = is_apart and has_shadowmasks()
	_process(0.0)


func _process(_delta: float) -> void:
	for property in FOLLOWED:
		if _twin.get(property) != get(property):
			_twin.set(property, get(property))


## The Compatibility renderer reads a shadowmask only for a light with shadows, and adds such a light after
## the sRGB curve, which is far too bright. There, the lightmap's materials read the mask themselves.
static func has_shadowmasks() -> bool:
	return RenderingServer.get_current_rendering_method() != "gl_compatibility"
