@tool
extends RefCounted
## Builds a scene from an export. docs/godot.md describes it.

const Folder := preload("folder.gd")
const Glb := preload("glb.gd")
const Lamps := preload("lamps.gd")
const Layers := preload("layers.gd")
const Lightmap := preload("lightmap.gd")
const Materials := preload("materials.gd")
const Probes := preload("probes.gd")
const Sun := preload("sun.gd")

var _folder: Folder
var _glb: Glb
var _layers: Layers
var _root := Node3D.new()
var _lightmap := Lightmap.new()
var _materials := Materials.new()
var _bounds := AABB()
var _field: ImageTexture
var _hemispheres: ImageTexture


## Returns what went wrong, or "". The scene before stays until the new one is whole.
static func import_folder(path: String, scene: String) -> String:
	if scene.get_extension() not in ["scn", "tscn"]:
		return "The scene's name must end in .scn or .tscn, unlike %s." % scene
	var importer := new()
	var problem: String = importer._build(path)
	if not problem:
		problem = _save(importer._root, scene)
	if not importer._lightmap.get_parent():
		importer._lightmap.free()
	importer._root.free()
	return problem


static func _save(root: Node3D, scene: String) -> String:
	var packed := PackedScene.new()
	var partial := scene.get_base_dir().path_join(".partial_" + scene.get_file())
	var uid := ResourceLoader.get_resource_uid(scene) if FileAccess.file_exists(scene) else -1
	var error := packed.pack(root)
	error = error if error else ResourceSaver.save(packed, partial, ResourceSaver.FLAG_COMPRESS)
	error = error if error or uid == -1 else ResourceSaver.set_uid(partial, uid)
	error = error if error else DirAccess.rename_absolute(partial, scene)
	return "Cannot write %s: %s." % [scene, error_string(error)] if error else ""


func _build(path: String) -> String:
	_folder = Folder.new(path)
	var manifest := _folder.manifest
	var bytes := _folder.bytes(manifest.scene) if manifest else PackedByteArray()
	var field := _folder.table("probes")
	var hemispheres := _folder.table("hemispheres")
	if _folder.problem:
		return _folder.problem
	_glb = Glb.new(bytes, manifest.get("vertex_light", {}).get("color_0_scale", 0.0))
	if not _glb.json:
		return "Cannot read %s. %s" % [manifest.scene, Folder.REMEDY]
	_field = ImageTexture.create_from_image(field) if field else null
	_hemispheres = ImageTexture.create_from_image(hemispheres) if hemispheres else null
	_layers = Layers.new(_folder)
	_root.name = "Level"
	for index: int in _glb.json.scenes[0].get("nodes", []):
		_add_node(_glb.json.nodes[index], _root, Transform3D.IDENTITY)
	_layers.write(_lightmap)
	_lightmap.probes = Probes.new(field).data if field else Probes.empty(_bounds)
	_adopt(_lightmap, "Lightmap", _root)
	if "sun" in manifest and (field or manifest.sun.apart):
		_adopt(Lamps.sun(manifest.sun), manifest.sun.name, _root)
	for probe: Dictionary in manifest.get("reflections", {}).get("probes", []):
		_adopt(Lamps.reflection(probe), "Reflection", _root)
	if manifest.get("outdated"):
		push_warning("Prelight: the bake in %s is older than its scene." % path)
	return _folder.problem


func _adopt(node: Node, title: String, parent: Node) -> void:
	node.name = title.validate_node_name() if title else "Node"
	parent.add_child(node, true)
	node.owner = _root


## `parent_world` is as the file has it. Godot lights a two-sided material from behind on a mirrored node,
## so such a node gets a mirrored mesh instead.
func _add_node(node: Dictionary, parent: Node3D, parent_world: Transform3D) -> void:
	var extras: Dictionary = node.get("extras", {})
	var extensions: Dictionary = node.get("extensions", {})
	var world := parent_world * _transform(node)
	var made: Node3D
	if "EXT_mesh_gpu_instancing" in extensions:
		made = _scatter(node, extensions.EXT_mesh_gpu_instancing.attributes, _mirror(world))
	elif "mesh" in node:
		made = MeshInstance3D.new()
		made.mesh = _glb.mesh(node, _mirror(world) == Glb.MIRROR)
	elif "KHR_lights_punctual" in extensions:
		if extras.prelight_lamp.mode == "sun_mask":
			return
		var lights: Array = _glb.json.extensions.KHR_lights_punctual.lights
		made = Lamps.live(lights[extensions.KHR_lights_punctual.light], extras.prelight_lamp)
	else:
		made = Node3D.new()
	made.transform = _mirror(parent_world) * _transform(node) * _mirror(world)
	if extras:
		made.set_meta("extras", extras)
	_adopt(made, node.get("name", ""), parent)
	if made is GeometryInstance3D:
		_light(made, node, world)
	for index: int in node.get("children", []):
		_add_node(_glb.json.nodes[index], made, world)


func _light(made: GeometryInstance3D, node: Dictionary, world: Transform3D) -> void:
	var extras: Dictionary = node.get("extras", {})
	var role: String = extras.get("prelight_role", "")
	var box: AABB = world * _mirror(world) * made.get_aabb()
	_bounds = _bounds.merge(box)
	made.layers = Sun.BAKED_LAYER
	made.gi_mode = GeometryInstance3D.GI_MODE_DISABLED
	if "prelight" in extras:
		made.gi_mode = GeometryInstance3D.GI_MODE_STATIC
		var rect := _layers.place(node, _glb, world)
		var path := NodePath("../" + str(_root.get_path_to(made)))
		_lightmap.users.append([path, rect, int(extras.prelight.page)])
		if "prelight_both_sides" in extras:
			_shade(made, node, "BY_LIGHTMAP", {})
	elif role == "vertex":
		var attributes: Dictionary = _glb.primitives(node)[0].attributes
		if made is MeshInstance3D and "_PRELIGHT_0" not in attributes:
			_folder.fail('"%s" has lost its vertex light. %s' % [node.name, Folder.REMEDY])
		_shade(made, node, "BY_VERTEX" if made is MeshInstance3D else "BY_INSTANCE", {})
	elif role == "shadow_only":
		made.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY
	elif role != "ignored":
		_light_by_probes(made, node, box, world)
	# A node that is hidden hides its children, but one on no layer does not.
	if role == "ignored" or extras.get("prelight_lod", {}).get("level", 0) > 0:
		made.layers = 0
	for group: Dictionary in _folder.manifest.get("groups", []) if "prelight_group" in extras else []:
		if group.name == extras.prelight_group and made is MeshInstance3D:
			Materials.scale_emission(made, Color(group.gain[0], group.gain[1], group.gain[2]))


func _light_by_probes(made: GeometryInstance3D, node: Dictionary, box: AABB, world: Transform3D) -> void:
	made.layers = Sun.PROBE_LIT_LAYER if _field or _hemispheres else 1
	if made.layers == 1:
		return
	var options: Dictionary = node.get("extras", {}).get("prelight_probe", {})
	var point := box.get_center()
	point.y = box.position.y + options.get("probe_height", 0.5) * box.size.y
	var values := {
		"probes": _field if _field else _hemispheres,
		"anchor": (world * _mirror(world)).affine_inverse() * point,
		"each_vertex": options.get("probe_each_vertex", false),
		"rim_strength": options.get("rim_light", 0.0),
	}
	_lightmap.probe_materials.append_array(
		_shade(made, node, "BY_PROBES" if _field else "BY_HEMISPHERES", values)
	)


func _shade(made: GeometryInstance3D, node: Dictionary, source: String, values: Dictionary) -> Array:
	var shaded := []
	values["both_sides"] = "prelight_both_sides" in node.get("extras", {})
	for primitive: Dictionary in _glb.primitives(node):
		var material := _materials.shaded(_glb.materials[primitive.material], source, values)
		if made is MeshInstance3D:
			made.set_surface_override_material(shaded.size(), material)
		else:
			made.multimesh.mesh.surface_set_material(shaded.size(), material)
		shaded.append(material)
	return shaded


## Each instance's light and the sun's visibility are its custom data.
func _scatter(node: Dictionary, attributes: Dictionary, mirror: Transform3D) -> MultiMeshInstance3D:
	var places := _glb.vectors(attributes.TRANSLATION)
	var turns := _glb.floats(attributes.ROTATION)
	var sizes := _glb.vectors(attributes.SCALE)
	var lights := _glb.vectors(attributes._PRELIGHT_COLOR)
	var suns := _glb.floats(attributes._PRELIGHT_SUN)
	var is_sun_apart: bool = _folder.manifest.get("sun", {}).get("apart", false)
	var buffer := PackedFloat32Array()
	for i in places.size():
		var turn := Quaternion(turns[4 * i], turns[4 * i + 1], turns[4 * i + 2], turns[4 * i + 3])
		var axes := Basis(turn.normalized()) * Basis.from_scale(sizes[i])
		var own := mirror * Transform3D(axes, places[i]) * mirror
		for row in 3:
			buffer.append_array([own.basis.x[row], own.basis.y[row], own.basis.z[row], own.origin[row]])
		# The Compatibility renderer reads custom data only after a colour.
		buffer.append_array([1.0, 1.0, 1.0, 1.0])
		buffer.append_array([lights[i].x, lights[i].y, lights[i].z, suns[i] if is_sun_apart else 1.0])
	var made := MultiMeshInstance3D.new()
	made.multimesh = MultiMesh.new()
	made.multimesh.transform_format = MultiMesh.TRANSFORM_3D
	made.multimesh.use_colors = true
	made.multimesh.use_custom_data = true
	made.multimesh.mesh = _glb.mesh(node, mirror == Glb.MIRROR).duplicate()
	made.multimesh.instance_count = places.size()
	made.multimesh.buffer = buffer
	return made


static func _mirror(world: Transform3D) -> Transform3D:
	return Glb.MIRROR if world.basis.determinant() < 0.0 else Transform3D.IDENTITY


static func _transform(node: Dictionary) -> Transform3D:
	if "matrix" not in node:
		return Transform3D.IDENTITY
	var columns := PackedFloat32Array(node.matrix).to_byte_array().to_vector4_array()
	return Transform3D(Projection(columns[0], columns[1], columns[2], columns[3]))
