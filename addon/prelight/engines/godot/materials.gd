@tool
extends RefCounted
## Copies a standard material's values into surface.gdshaderinc, which adds baked light to them.

const COPIED: Array[StringName] = [
	&"albedo_color",
	&"albedo_texture",
	&"alpha_scissor_threshold",
	&"metallic",
	&"metallic_specular",
	&"metallic_texture",
	&"metallic_texture_channel",
	&"roughness",
	&"roughness_texture",
	&"roughness_texture_channel",
	&"emission_texture",
	&"normal_scale",
	&"normal_texture",
	&"uv1_scale",
	&"uv1_offset",
]
const CULLING := ["cull_back", "cull_front", "cull_disabled"]

var _shaders := {}
var _shared := {}


## `source` is one of the shader's BY_ names, and `values` are for its own uniforms.
func shaded(original: BaseMaterial3D, source: String, values: Dictionary) -> ShaderMaterial:
	var key := [original, source, values]
	if key not in _shared:
		var made := ShaderMaterial.new()
		made.resource_name = original.resource_name
		made.shader = _shader(original, source)
		for property in COPIED:
			made.set_shader_parameter(property, original.get(property))
		for property: String in values:
			made.set_shader_parameter(property, values[property])
		if original.emission_enabled:
			var adds_texture := original.emission_texture and original.emission_operator == original.EMISSION_OP_ADD
			made.set_shader_parameter("emission", Color.WHITE if adds_texture else original.emission)
			made.set_shader_parameter("emission_energy_multiplier", original.emission_energy_multiplier)
		_shared[key] = made
	return _shared[key]


## Multiplies by a light group's gain, in materials of the node's own.
static func scale_emission(node: MeshInstance3D, gain: Color) -> void:
	for surface in node.mesh.get_surface_count():
		var material := node.get_active_material(surface).duplicate()
		var property := "shader_parameter/emission" if material is ShaderMaterial else "emission"
		if material is BaseMaterial3D and material.emission_operator == material.EMISSION_OP_ADD:
			material.emission = Color.WHITE if material.emission_texture else material.emission
			material.emission_operator = material.EMISSION_OP_MULTIPLY if material.emission_texture else 0
		if material.get(property) is Color:
			material.set(property, (material.get(property).srgb_to_linear() * gain).linear_to_srgb())
		node.set_surface_override_material(surface, material)


func _shader(original: BaseMaterial3D, source: String) -> Shader:
	var lines := ["shader_type spatial;", "render_mode %s;" % CULLING[original.cull_mode], "#define " + source]
	if original.normal_enabled:
		lines.append("#define WITH_NORMAL_MAP")
	if original.vertex_color_use_as_albedo:
		lines.append("#define WITH_PAINT")
	if original.transparency != BaseMaterial3D.TRANSPARENCY_DISABLED:
		lines.append("#define WITH_ALPHA")
	if original.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR:
		lines.append("#define WITH_CUT_OUT")
	var home: String = get_script().resource_path.get_base_dir()
	var code := "\n".join(lines) + '\n#include "%s/surface.gdshaderinc"\n' % home
	if code not in _shaders:
		_shaders[code] = Shader.new()
		_shaders[code].code = code
	return _shaders[code]
