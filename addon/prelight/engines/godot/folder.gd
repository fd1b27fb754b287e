@tool
extends RefCounted
## An export's manifest, maps and arrays. docs/export.md gives their layouts.

const NEWEST_VERSION := 2
const DDS_HEADER := 148
const DDS_FORMATS := {"dds_half": Image.FORMAT_RGBAH, "dds_bc6h": Image.FORMAT_BPTC_RGBFU}
const REMEDY := "Export again, and copy the whole folder."

var manifest := {}
## The first thing that went wrong.
var problem := ""
var _path: String


func _init(path: String) -> void:
	_path = path
	var parsed: Variant = JSON.parse_string(bytes("manifest.json").get_string_from_utf8())
	if parsed is not Dictionary or parsed.get("format") != "prelight":
		fail("manifest.json is not from a Prelight export.")
	elif parsed.version > NEWEST_VERSION:
		var text := "The export has format version %d, and this plug-in reads up to %d."
		fail(text % [parsed.version, NEWEST_VERSION] + " Take it from the Prelight that wrote it.")
	else:
		manifest = parsed


func fail(text: String) -> void:
	problem = problem if problem else text


func bytes(file: String) -> PackedByteArray:
	var path := _path.path_join(file)
	if not file.is_valid_filename() or not FileAccess.file_exists(path):
		fail("%s is missing from %s. %s" % [file, _path, REMEDY])
		return PackedByteArray()
	return FileAccess.get_file_as_bytes(path)


## The table of "probes" or "hemispheres", or null.
func table(key: String) -> Image:
	if key not in manifest:
		return null
	var array: Dictionary = manifest[key].table
	var size := 16 * int(array.shape[0] * array.shape[1])
	var data := bytes(array.file).slice(int(array.offset), int(array.offset) + size)
	if data.size() != size:
		fail("%s is cut short. %s" % [array.file, REMEDY])
		return null
	return Image.create_from_data(array.shape[1], array.shape[0], false, Image.FORMAT_RGBAF, data)


## A map's values as FORMAT_RGBF, or null.
func image(map: Dictionary) -> Image:
	var data := bytes(map.file)
	var read := Image.new()
	if problem:
		return null
	if map.encoding == "exr_half":
		read.load_exr_from_buffer(data)
	elif map.encoding in DDS_FORMATS:
		var format: Image.Format = DDS_FORMATS[map.encoding]
		read.set_data(data.decode_u32(16), data.decode_u32(12), false, format, data.slice(DDS_HEADER))
		if read.is_compressed():
			read.decompress()
	else:
		read.load_png_from_buffer(data)
	if read.is_empty() or read.is_compressed():
		fail("Cannot read %s. %s" % [map.file, REMEDY])
		return null
	if map.encoding in ["png_rgbm", "png_sega", "png_konami"]:
		return _decoded(read, map)
	read.convert(Image.FORMAT_RGBF)
	return read


## As shaders/encodings.glsl does: each form is RGB times a factor that depends on alpha alone.
static func _decoded(encoded: Image, map: Dictionary) -> Image:
	var factors := PackedFloat32Array()
	for step in 256:
		var alpha := step / 255.0
		var forms := {
			"png_rgbm": alpha * map.get("range", 1.0), "png_sega": 2.0, "png_konami": 0.25 / alpha
		}
		factors.append(forms[map.encoding])
	var light := Image.create_empty(encoded.get_width(), encoded.get_height(), false, Image.FORMAT_RGBF)
	for y in encoded.get_height():
		for x in encoded.get_width():
			var texel := encoded.get_pixel(x, y)
			light.set_pixel(x, y, texel * factors[texel.a8])
	return light
