@tool
extends RefCounted
## Turns the light field's table into Godot's probes: points, tetrahedra and a BSP tree over them.
##
## The tree is the field's own octree, with the planes that part a cell along a wall, so light does not leak
## through that wall. Each leaf is cut into 24 tetrahedra around its middle, which follow a trilinear
## blend far better than six would. The table is in Blender's axes, and shaders/probes.glsl
## shows how it is walked.

const Y_UP := Basis(Vector3.RIGHT, Vector3.FORWARD, Vector3.UP)
const PROBE_ENTRIES := 7
const OCTANTS := -1
const EMPTY_LEAF := -(1 << 31)
const AXES: Array[Vector3] = [
	Vector3.RIGHT, Vector3.LEFT, Vector3.UP, Vector3.DOWN, Vector3.BACK, Vector3.FORWARD
]
const DIAGONALS: Array[Vector3] = [
	Vector3(1, 1, 0), Vector3(1, -1, 0), Vector3(0, 1, 1), Vector3(0, 1, -1), Vector3(1, 0, 1), Vector3(1, 0, -1)
]

var data := {}
var _cuts: Array
var _spots := {}
var _table: PackedVector4Array
var _starts: Vector4i
var _points := PackedVector3Array()
var _harmonics := PackedColorArray()
var _tetrahedra := PackedInt32Array()
var _planes := PackedVector4Array()
var _children: Array[Vector2i] = []
var _numbers := {}


## Godot shows no lightmap without bounds, and keeps those only with a tetrahedron. Its tree leads nowhere.
static func empty(bounds: AABB) -> Dictionary:
	var harmonics := PackedColorArray()
	harmonics.resize(4 * 9)
	var points := PackedVector3Array([Vector3.ZERO, Vector3.RIGHT, Vector3.UP, Vector3.BACK])
	var tree := PackedInt32Array([0, 0, 0, 0, EMPTY_LEAF, EMPTY_LEAF])
	return _described(bounds.grow(0.01), points, harmonics, [0, 1, 2, 3], tree)


static func _described(
	bounds: AABB,
	points: PackedVector3Array,
	harmonics: PackedColorArray,
	tetrahedra: PackedInt32Array,
	tree: PackedInt32Array
) -> Dictionary:
	var made := {"bounds": bounds, "points": points, "sh": harmonics, "tetrahedra": tetrahedra, "bsp": tree}
	return made.merged({"interior": false, "baked_exposure": 1.0})


func _init(table: Image) -> void:
	_table = table.get_data().to_vector4_array()
	_starts = Vector4i(_table[1])
	var low := _xyz(_table[0])
	var size := _table[0].w
	_plan_leaves()
	_node(0, low, size)
	var tree := _planes.to_byte_array().to_int32_array()
	var packed := PackedInt32Array()
	for i in _children.size():
		packed.append_array(tree.slice(4 * i, 4 * i + 4))
		packed.append_array([_children[i].x, _children[i].y])
	var bounds := Transform3D(Y_UP, Vector3.ZERO) * AABB(low, Vector3.ONE * size)
	data = _described(bounds, _points, _harmonics, _tetrahedra, packed)


func _node(index: int, low: Vector3, size: float) -> int:
	var kind := int(_table[_starts.x + index].x)
	var first := int(_table[_starts.x + index].y)
	if kind == OCTANTS:
		return _halves(first, low, size / 2.0, 0)
	if kind < OCTANTS:
		return _leaf(first, low, size)
	var plane := _table[_starts.y + kind]
	var made := _split(_xyz(plane), _xyz(plane).dot(low) - plane.w * size)
	return _join(made, _node(first + 1, low, size), _node(first, low, size))


func _halves(first: int, low: Vector3, half: float, axis: int) -> int:
	if axis == 3:
		return _node(first, low, half)
	var way := Basis.IDENTITY[axis]
	var made := _split(way, low[axis] + half)
	var over := _halves(first + (4 >> axis), low + way * half, half, axis + 1)
	return _join(made, over, _halves(first, low, half, axis + 1))


func _leaf(leaf: int, low: Vector3, size: float) -> int:
	var numbers := {}
	for spot: Vector3 in _spots:
		var probes := PackedInt32Array()
		for corner: int in _spots[spot]:
			probes.append(int(_table[_starts.z + 2 * leaf + (corner >> 2)][corner & 3]))
		numbers[spot] = _point(probes, low + (spot + Vector3.ONE) * (size / 2.0))
	return _cut(_cuts, numbers, low + Vector3.ONE * (size / 2.0))


func _cut(cuts: Array, numbers: Dictionary, middle: Vector3) -> int:
	if cuts.size() == 4:
		for spot: Vector3 in cuts:
			_tetrahedra.append(numbers[spot])
		return -(_tetrahedra.size() >> 2)
	var made := _split(cuts[0], cuts[0].dot(middle))
	return _join(made, _cut(cuts[1], numbers, middle), _cut(cuts[2], numbers, middle))


## Cuts the cube from −1 to 1 into a tetrahedron for each edge of each face, and notes the corners whose
## mean each of their points is.
func _plan_leaves() -> void:
	var tetrahedra := []
	for face in AXES:
		for edge in AXES.filter(func(other: Vector3) -> bool: return other.dot(face) == 0.0):
			var along := face.cross(edge)
			tetrahedra.append([Vector3.ZERO, face, face + edge + along, face + edge - along])
			for spot: Vector3 in tetrahedra[-1]:
				_spots[spot] = range(8).filter(_is_around.bind(spot))
	_cuts = _parted(tetrahedra, 0)


static func _is_around(corner: int, spot: Vector3) -> bool:
	var place := 2.0 * Vector3(corner >> 2, corner >> 1 & 1, corner & 1) - Vector3.ONE
	return place * spot.abs() == spot


## One tetrahedron, or [a normal, what lies over its plane, what lies under it].
static func _parted(tetrahedra: Array, first: int) -> Array:
	if tetrahedra.size() == 1:
		return tetrahedra[0]
	var sides := [[], []]
	for each: Array in tetrahedra:
		sides[int(DIAGONALS[first].dot(each[1] + each[2] + each[3]) < 0.0)].append(each)
	if sides[0] and sides[1]:
		return [DIAGONALS[first], _parted(sides[0], first + 1), _parted(sides[1], first + 1)]
	return _parted(tetrahedra, first + 1)


## Godot wants each node before its children.
func _split(normal: Vector3, distance: float) -> int:
	var turned := Y_UP * normal
	_planes.append(Vector4(turned.x, turned.y, turned.z, distance))
	_children.append(Vector2i.ZERO)
	return _children.size() - 1


func _join(node: int, over: int, under: int) -> int:
	_children[node] = Vector2i(over, under)
	return node


func _point(probes: PackedInt32Array, place: Vector3) -> int:
	var key := [place, probes]
	if key not in _numbers:
		_numbers[key] = _points.size()
		_points.append(Y_UP * place)
		var mean := PackedVector4Array()
		mean.resize(PROBE_ENTRIES)
		for probe in probes:
			for k in PROBE_ENTRIES:
				mean[k] += _table[_starts.w + PROBE_ENTRIES * probe + k] / probes.size()
		_add_harmonics(mean)
	return _numbers[key]


## Godot convolves its harmonics with the cosine, by π, 2π/3 and π/4, which these have been already.
func _add_harmonics(entries: PackedVector4Array) -> void:
	var own: Array[Color] = []
	for k in 8:
		var at := k >> 2
		own.append(Color(entries[at][k & 3], entries[at + 2][k & 3], entries[at + 4][k & 3]))
	own.append(Color(entries[6].x, entries[6].y, entries[6].z))
	_harmonics.append(own[0] / PI)
	for turned: Color in [own[2], -1.0 * own[1], own[3]]:
		_harmonics.append(turned * 1.5 / PI)
	var zonal := -0.5 * own[6] - sqrt(0.75) * own[8]
	var sectoral := 0.5 * own[8] - sqrt(0.75) * own[6]
	for turned: Color in [own[7], -1.0 * own[5], zonal, -1.0 * own[4], sectoral]:
		_harmonics.append(turned * 4.0 / PI)


static func _xyz(entry: Vector4) -> Vector3:
	return Vector3(entry.x, entry.y, entry.z)
