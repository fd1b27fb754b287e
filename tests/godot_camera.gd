extends SceneTree
## Photographs res://level.scn as res://job.json asks, into res://<name>.bin: RGB floats, rows top-down.

const FRAMES := 4

var _view := SubViewport.new()


func _initialize() -> void:
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://job.json"))
	var camera := Camera3D.new()
	var level: Node3D = load("res://level.scn").instantiate()
	_view.size = Vector2i(job.size[0], job.size[1])
	_view.use_hdr_2d = true
	_view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	camera.keep_aspect = Camera3D.KEEP_WIDTH
	camera.fov = rad_to_deg(job.camera.fov)
	camera.position = _vector(job.camera.position)
	camera.basis = Basis.looking_at(_vector(job.camera.forward), _vector(job.camera.up))
	# Light that the bake holds already, and that must not be added to it.
	camera.environment = Environment.new()
	camera.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	camera.environment.ambient_light_color = Color.WHITE
	camera.environment.reflected_light_source = Environment.REFLECTION_SOURCE_DISABLED
	root.add_child(_view)
	_view.add_child(level)
	_view.add_child(camera)
	await process_frame
	await _photograph("as_imported")
	var hero: MeshInstance3D = level.get_node_or_null("Hero")
	if hero:
		# In the viewport, what moves casts no shadow.
		hero.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
		await _photograph("shadowless")
		level.get_node("Sun").light_energy = 0.0
		await _photograph("sunless")
		hero.set_surface_override_material(0, null)
		hero.layers = 1
		hero.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC
		RenderingServer.lightmap_set_probe_capture_update_speed(1e6)
		await _photograph("native_probes")
	quit()


func _photograph(title: String) -> void:
	for frame in FRAMES:
		await RenderingServer.frame_post_draw
	var image := _view.get_texture().get_image()
	image.convert(Image.FORMAT_RGBF)
	FileAccess.open("res://%s.bin" % title, FileAccess.WRITE).store_buffer(image.get_data())


func _vector(values: Array) -> Vector3:
	return Vector3(values[0], values[1], values[2])
