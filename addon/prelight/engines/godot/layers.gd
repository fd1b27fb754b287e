@tool
extends RefCounted
## Turns pages into the layers of a LightmapGI, which are all of one size.
##
## Godot's directional light is L0 × (1 + 8 (t − ½) · n), with n in the level's space. Prelight's three
## values lie in each texel's tangent frame, so the frames are drawn into the page. L0 is then the flat light,
## and t gives the slope that Prelight's weights have at the flat normal.

const Folder := preload("folder.gd")
const Glb := preload("glb.gd")
const Lightmap := preload("lightmap.gd")
## A bilinear look-up reads texels up to this far from a triangle, along each axis.
const REACH := 1.0
## The weights' slopes: along the tangent for (2, -1, -1), and along the bitangent for (0, 1, -1).
const SLOPE_ALONG := sqrt(2.0) / 3.0
const SLOPE_ACROSS := sqrt(2.0 / 3.0)

var _folder: Folder
var _pages: Array
var _size := Vector2i.ONE
var _is_directional := false
## For each page, [the arrays of a surface, its placement in texels, its transform].
var _surfaces := []


func _init(folder: Folder) -> void:
	_folder = folder
	_pages = folder.manifest.pages
	for page: Dictionary in _pages:
		_size = _size.max(Vector2i(page.width, page.height))
		_is_directional = "basis0" in page.maps
		_surfaces.append([])


## The node's rectangle on its layer.
func place(node: Dictionary, glb: Glb, world: Transform3D) -> Rect2:
	var own: Dictionary = node.extras.prelight
	if own.page >= _pages.size():
		_folder.fail('"%s" lies on page %d, which is missing. %s' % [node.name, own.page, Folder.REMEDY])
		return Rect2()
	var size := Vector2(_pages[own.page].width, _pages[own.page].height)
	var texels := Rect2(Vector2(own.offset[0], own.offset[1]) * size, Vector2(own.scale[0], own.scale[1]) * size)
	for primitive: Dictionary in glb.primitives(node):
		if "TEXCOORD_1" not in primitive.attributes:
			var text := '"%s" has lost its second UVs (TEXCOORD_1). Use the scene.glb that Prelight wrote.'
			_folder.fail(text % node.name)
		elif _is_directional:
			_surfaces[own.page].append([glb.arrays(primitive), texels, world])
	return Rect2(texels.position / Vector2(_size), texels.size / Vector2(_size))


func write(lightmap: Lightmap) -> void:
	lightmap.is_directional = _is_directional
	for index in _pages.size():
		var maps := {}
		for key: String in _pages[index].maps:
			maps[key] = _folder.image(_pages[index].maps[key])
		if _folder.problem:
			return
		for layer: Image in [maps.light] + (_slopes(maps, _surfaces[index]) if _is_directional else []):
			lightmap.slices.append(_padded(layer, Image.FORMAT_RGBAH))
		if "sun_mask" in maps:
			lightmap.masks.append(_padded(maps.sun_mask, Image.FORMAT_R8))


## The last row and column are repeated, as clamping would.
func _padded(page: Image, format: Image.Format) -> Image:
	var layer := Image.create_empty(_size.x, _size.y, false, page.get_format())
	for corner: Vector2i in [Vector2i(1, 1), Vector2i(1, 0), Vector2i(0, 1), Vector2i.ZERO]:
		layer.blit_rect(page, Rect2i(Vector2i.ZERO, page.get_size()), corner)
	layer.convert(format)
	return layer


## The layers for y, z and x.
static func _slopes(maps: Dictionary, surfaces: Array) -> Array:
	var size: Vector2i = maps.light.get_size()
	var frames := Frames.new(size)
	for surface: Array in surfaces:
		frames.draw(surface[0], surface[1], surface[2])
	var first: PackedVector3Array = maps.basis0.get_data().to_vector3_array()
	var second: PackedVector3Array = maps.basis1.get_data().to_vector3_array()
	var third: PackedVector3Array = maps.basis2.get_data().to_vector3_array()
	var layers := []
	for axis: int in [1, 2, 0]:
		var values := PackedVector3Array()
		values.resize(first.size())
		values.fill(Vector3.ONE * 0.5)
		var tangents := frames.tangents
		var bitangents := frames.bitangents
		for i in values.size():
			var along := (2.0 * first[i] - second[i] - third[i]) * (SLOPE_ALONG * tangents[i][axis])
			var across := (second[i] - third[i]) * (SLOPE_ACROSS * bitangents[i][axis])
			values[i] += (along + across) * (3.0 / 8.0) / (first[i] + second[i] + third[i]).maxf(1e-6)
		layers.append(Image.create_from_data(size.x, size.y, false, Image.FORMAT_RGBF, values.to_byte_array()))
	return layers


## Each texel's tangent and bitangent in the level's space, from the triangle that it is least outside of.
class Frames:
	var tangents := PackedVector3Array()
	var bitangents := PackedVector3Array()
	var _outside := PackedFloat32Array()
	var _size: Vector2i

	func _init(size: Vector2i) -> void:
		_size = size
		tangents.resize(size.x * size.y)
		bitangents.resize(size.x * size.y)
		_outside.resize(size.x * size.y)
		_outside.fill(REACH * sqrt(2.0))

	func draw(arrays: Array, texels: Rect2, world: Transform3D) -> void:
		var placement := Transform2D(0.0, texels.size, 0.0, texels.position - Vector2(0.5, 0.5))
		var points: PackedVector2Array = placement * (arrays[Mesh.ARRAY_TEX_UV2] as PackedVector2Array)
		var own: PackedFloat32Array = arrays[Mesh.ARRAY_TANGENT]
		var normals: PackedVector3Array = arrays[Mesh.ARRAY_NORMAL]
		var normal_axes := world.basis.inverse().transposed()
		var side := signf(world.basis.determinant())
		var along := PackedVector3Array()
		var across := PackedVector3Array()
		for i in points.size():
			var normal := (normal_axes * normals[i]).normalized()
			var tangent := world.basis * Vector3(own[4 * i], own[4 * i + 1], own[4 * i + 2])
			along.append(tangent.slide(normal).normalized())
			across.append(normal.cross(along[i]) * (side * own[4 * i + 3]))
		var indices: PackedInt32Array = arrays[Mesh.ARRAY_INDEX]
		for at in range(0, indices.size(), 3):
			var a := indices[at]
			var b := indices[at + 1]
			var c := indices[at + 2]
			var corners := [Basis(along[a], along[b], along[c]), Basis(across[a], across[b], across[c])]
			_draw_triangle(points[a], points[b], points[c], corners[0], corners[1])

	func _draw_triangle(a: Vector2, b: Vector2, c: Vector2, along: Basis, across: Basis) -> void:
		var area := (b - a).cross(c - a)
		if absf(area) < 1e-6:
			return
		var heights := absf(area) * Vector3(b.distance_to(c), c.distance_to(a), a.distance_to(b)).inverse()
		var low := Vector2i((a.min(b).min(c) - Vector2.ONE * REACH).ceil()).maxi(0)
		var high := Vector2i((a.max(b).max(c) + Vector2.ONE * REACH).ceil()).min(_size)
		var step := Vector3(b.y - c.y, c.y - a.y, a.y - b.y) / area
		for y in range(low.y, high.y):
			var p := Vector2(low.x - 1, y)
			var weights := Vector3((b - p).cross(c - p), (c - p).cross(a - p), (a - p).cross(b - p)) / area
			for i in range(y * _size.x + low.x, y * _size.x + high.x):
				weights += step
				var depths := weights * heights
				var outside := -depths[depths.min_axis_index()]
				if outside < _outside[i]:
					_outside[i] = outside
					tangents[i] = (along * weights.maxf(0.0)).normalized()
					bitangents[i] = (across * weights.maxf(0.0)).normalized()
