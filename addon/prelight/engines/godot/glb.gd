@tool
extends RefCounted
## scene.glb. Godot translates its materials. Its meshes are read here, since Godot would drop their
## vertex light and their instances.

const WIDTHS := {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
const UNSIGNED_SHORT := 5123
const MIRROR := Transform3D.FLIP_X
const LIGHT_ATTRIBUTES := ["_PRELIGHT_0", "_PRELIGHT_1", "_PRELIGHT_2"]

var json := {}
var materials: Array[Material] = []
var _state := GLTFState.new()
var _colour_scale: float
var _meshes := {}


## `colour_scale` is the manifest's color_0_scale, or 0. Leaves `json` empty if the file is damaged.
func _init(bytes: PackedByteArray, colour_scale: float) -> void:
	_colour_scale = colour_scale
	_state.handle_binary_image_mode = GLTFState.HANDLE_BINARY_IMAGE_MODE_EMBED_AS_UNCOMPRESSED
	if GLTFDocument.new().append_from_buffer(bytes, "", _state) != OK:
		return
	json = _state.json
	materials = _state.get_materials()
	for index in materials.size():
		var material: BaseMaterial3D = materials[index]
		var extensions: Dictionary = json.materials[index].get("extensions", {})
		material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
		material.metallic_specular *= sqrt(
			extensions.get("KHR_materials_specular", {}).get("specularFactor", 1.0)
		)


func primitives(node: Dictionary) -> Array:
	return json.meshes[node.mesh].primitives


func floats(accessor: int) -> PackedFloat32Array:
	return _bytes(accessor).to_float32_array()


func vectors(accessor: int) -> PackedVector3Array:
	return _bytes(accessor).to_vector3_array()


## Vertex light goes into CUSTOM0 to CUSTOM2, and the sun's visibility into CUSTOM3.
func mesh(node: Dictionary, is_mirrored: bool) -> ArrayMesh:
	var key := [node.mesh, is_mirrored]
	if key not in _meshes:
		var made := ArrayMesh.new()
		made.resource_name = json.meshes[node.mesh].get("name", "")
		for primitive: Dictionary in primitives(node):
			var formats := 0
			for k in 4 if "_PRELIGHT_0" in primitive.attributes else 0:
				var format := Mesh.ARRAY_CUSTOM_RGB_FLOAT if k < 3 else Mesh.ARRAY_CUSTOM_R_FLOAT
				formats |= format << (Mesh.ARRAY_FORMAT_CUSTOM0_SHIFT + k * Mesh.ARRAY_FORMAT_CUSTOM_BITS)
			var own := _mirrored(arrays(primitive)) if is_mirrored else arrays(primitive)
			made.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, own, [], {}, formats)
			if "material" in primitive:
				made.surface_set_material(made.get_surface_count() - 1, materials[primitive.material])
		_meshes[key] = made
	return _meshes[key]


func arrays(primitive: Dictionary) -> Array:
	var attributes: Dictionary = primitive.attributes
	var made := []
	made.resize(Mesh.ARRAY_MAX)
	made[Mesh.ARRAY_VERTEX] = vectors(attributes.POSITION)
	made[Mesh.ARRAY_NORMAL] = vectors(attributes.NORMAL)
	made[Mesh.ARRAY_INDEX] = _clockwise(primitive.indices)
	if "TANGENT" in attributes:
		made[Mesh.ARRAY_TANGENT] = floats(attributes.TANGENT)
	for k in 2:
		if "TEXCOORD_%d" % k in attributes:
			made[Mesh.ARRAY_TEX_UV + k] = _bytes(attributes["TEXCOORD_%d" % k]).to_vector2_array()
	if "COLOR_0" in attributes:
		made[Mesh.ARRAY_COLOR] = _paint(attributes)
	if "_PRELIGHT_0" in attributes:
		var sun := PackedFloat32Array()
		sun.resize(made[Mesh.ARRAY_VERTEX].size())
		sun.fill(1.0)
		made[Mesh.ARRAY_CUSTOM3] = floats(attributes._PRELIGHT_SUN) if "_PRELIGHT_SUN" in attributes else sun
		for k in 3:
			made[Mesh.ARRAY_CUSTOM0 + k] = floats(attributes[LIGHT_ATTRIBUTES[k]])
	return made


static func _mirrored(own: Array) -> Array:
	for kind: int in [Mesh.ARRAY_VERTEX, Mesh.ARRAY_NORMAL]:
		own[kind] = MIRROR * (own[kind] as PackedVector3Array)
	if own[Mesh.ARRAY_TANGENT]:
		var tangents: PackedFloat32Array = own[Mesh.ARRAY_TANGENT]
		for i in range(0, tangents.size(), 4):
			tangents[i] = -tangents[i]
			tangents[i + 3] = -tangents[i + 3]
	own[Mesh.ARRAY_INDEX].reverse()
	return own


## With the option vertex_colors, COLOR_0 holds the light as well, which must not count twice.
func _paint(attributes: Dictionary) -> PackedColorArray:
	var values := floats(attributes.COLOR_0)
	if _colour_scale and "_PRELIGHT_0" in attributes:
		var lights := LIGHT_ATTRIBUTES.map(func(key: String) -> Variant: return floats(attributes[key]))
		for i in values.size():
			var flat: float = (lights[0][i] + lights[1][i] + lights[2][i]) / 3.0
			values[i] = values[i] * _colour_scale / flat if flat else 1.0
	var width: int = WIDTHS[json.accessors[attributes.COLOR_0].type]
	var colours := PackedColorArray()
	for i in range(0, values.size(), width):
		colours.append(Color(values[i], values[i + 1], values[i + 2], values[i + 3] if width == 4 else 1.0))
	return colours


func _clockwise(accessor: int) -> PackedInt32Array:
	var data := _bytes(accessor)
	var indices := PackedInt32Array()
	if json.accessors[accessor].componentType == UNSIGNED_SHORT:
		for at in range(0, data.size(), 2):
			indices.append(data.decode_u16(at))
	else:
		indices = data.to_int32_array()
	indices.reverse()
	return indices


## An export packs each accessor tightly, in a view of its own.
func _bytes(accessor: int) -> PackedByteArray:
	var about: Dictionary = json.accessors[accessor]
	var size: int = about.count * WIDTHS[about.type] * (2 if about.componentType == UNSIGNED_SHORT else 4)
	var start: int = json.bufferViews[about.bufferView].get("byteOffset", 0) + about.get("byteOffset", 0)
	return _state.buffers[0].slice(start, start + size)
