@tool
extends LightmapGI
## A LightmapGI that fills its own data when it enters the tree.
##
## Godot saves LightmapGIData by reading it back from the renderer. That gives nothing without a window, and
## 8 bits in the Compatibility renderer, so the scene keeps the images instead.

const Materials := preload("materials.gd")
const Sun := preload("sun.gd")

@export_storage var slices: Array[Image] = []
@export_storage var masks: Array[Image] = []
@export_storage var is_directional := false
## Each is [its path, its rectangle, its page].
@export_storage var users := []
@export_storage var probes := {}
@export_storage var probe_materials := []
var _masked_materials: Array[Material] = []


func _ready() -> void:
	# Godot's default filter reads two texels past a chart, where another may lie.
	RenderingServer.lightmaps_set_bicubic_filter(false)
	var data := LightmapGIData.new()
	var blank: Array[Image] = [Image.create_empty(1, 1, false, Image.FORMAT_RGBAH)]
	data.lightmap_textures = [_layered(slices if slices else blank)]
	data.set_uses_spherical_harmonics(is_directional)
	data.set("probe_data", probes)
	for user: Array in users:
		if has_node(user[0]):
			data.add_user(user[0], user[1], user[2], -1)
	if masks and Sun.has_shadowmasks():
		data.shadowmask_textures = [_layered(masks)]
	elif masks:
		_mask_materials()
	light_data = data
	shadowmask_mode = (
		LightmapGIData.SHADOWMASK_MODE_OVERLAY if data.shadowmask_textures else LightmapGIData.SHADOWMASK_MODE_NONE
	)
	set_notify_transform(true)
	_notification(NOTIFICATION_TRANSFORM_CHANGED)


func _notification(what: int) -> void:
	if what == NOTIFICATION_TRANSFORM_CHANGED:
		for material: ShaderMaterial in probe_materials:
			material.set_shader_parameter("level_from_world", global_transform.affine_inverse())


func _validate_property(property: Dictionary) -> void:
	if property.name in ["light_data", "shadowmask_mode"]:
		property.usage &= ~PROPERTY_USAGE_STORAGE


## Through the renderer, so that the nodes keep their own materials, to be edited and saved.
func _mask_materials() -> void:
	var materials := Materials.new()
	var textures := masks.map(ImageTexture.create_from_image)
	for user: Array in users:
		var node := get_node_or_null(user[0]) as MeshInstance3D
		var rect: Rect2 = user[1]
		var values := {
			"sun_mask": textures[user[2]],
			"placement": Vector4(rect.size.x, rect.size.y, rect.position.x, rect.position.y),
		}
		for surface in node.get_surface_override_material_count() if node else 0:
			var material := node.get_active_material(surface)
			if material is BaseMaterial3D:
				material = materials.shaded(material, "BY_LIGHTMAP", values)
			elif material is ShaderMaterial:
				material = material.duplicate()
				for key: String in values:
					material.set_shader_parameter(key, values[key])
			else:
				continue
			_masked_materials.append(material)
			RenderingServer.instance_set_surface_override_material(
				node.get_instance(), surface, material.get_rid()
			)


static func _layered(images: Array[Image]) -> Texture2DArray:
	var texture := Texture2DArray.new()
	texture.create_from_images(images)
	return texture
