@tool
extends RefCounted
## Live lamps and reflection probes in Godot's units, where an energy of 1 makes a white surface show 1.

const Sun := preload("sun.gd")
## A lamp without a range ends where it would light a white surface this much.
const FAINTEST := 1e-4
const LONGEST_RANGE := 4096.0


## `about` is the node's extras.prelight_lamp.
static func live(light: Dictionary, about: Dictionary) -> Light3D:
	var kinds := {"directional": DirectionalLight3D, "point": OmniLight3D, "spot": SpotLight3D}
	var made: Light3D = kinds[light.type].new()
	_set_strength(made, _vector(light.color) * light.intensity)
	made.shadow_enabled = about.casts_shadow
	made.light_bake_mode = Light3D.BAKE_DISABLED
	if light.type != "directional":
		var reach := minf(sqrt(made.light_energy / FAINTEST), LONGEST_RANGE)
		made.set_param(Light3D.PARAM_RANGE, light.get("range", reach))
		made.set_param(Light3D.PARAM_ATTENUATION, 2.0)
	if light.type == "spot":
		# Godot fades a cone by 1 − rim^(1 / attenuation). This gives it the same power as glTF's.
		var inner := (1.0 - cos(light.spot.innerConeAngle)) / (1.0 - cos(light.spot.outerConeAngle))
		var mean := inner + (1.0 - inner) / 3.0
		made.set_param(Light3D.PARAM_SPOT_ANGLE, minf(rad_to_deg(light.spot.outerConeAngle), 89.0))
		made.set_param(Light3D.PARAM_SPOT_ATTENUATION, (1.0 - mean) / mean)
	return made


static func sun(about: Dictionary) -> Sun:
	var made := Sun.new()
	_set_strength(made, _vector(about.irradiance))
	made.quaternion = Quaternion(Vector3.BACK, _vector(about.direction).normalized())
	made.is_apart = about.apart
	made.shadow_enabled = true
	made.light_cull_mask &= ~(Sun.BAKED_LAYER | Sun.PROBE_LIT_LAYER)
	return made


## Godot takes the picture itself, of the lit level. It serves highlights alone.
static func reflection(about: Dictionary) -> ReflectionProbe:
	var made := ReflectionProbe.new()
	var axes: Array = about.box.axes.map(_vector)
	made.transform = Transform3D(axes[0], axes[1], axes[0].cross(axes[1]), _vector(about.box.center))
	# A wall that lies on the box must be inside it.
	made.size = 2.02 * _vector(about.box.half_size)
	made.origin_offset = made.transform.inverse() * _vector(about.position)
	made.blend_distance = 0.0
	made.box_projection = true
	made.ambient_mode = ReflectionProbe.AMBIENT_DISABLED
	return made


static func _set_strength(light: Light3D, strength: Vector3) -> void:
	var peak := strength[strength.max_axis_index()]
	var tint := strength / peak if peak else Vector3.ONE
	light.light_color = Color(tint.x, tint.y, tint.z).linear_to_srgb()
	light.light_energy = peak / PI


static func _vector(values: Array) -> Vector3:
	return Vector3(values[0], values[1], values[2])
