@tool
extends EditorPlugin
## The menu item, and importing again whenever a folder has been exported again.

const Importer := preload("importer.gd")
const MENU_ITEM := "Import Prelight Folder..."
## Maps each imported scene to its export, which is named relative to the project.
const LEVELS := "prelight/levels"

var _dialog: EditorFileDialog
## The time of each manifest that could not be imported, so that it is reported once.
var _refused := {}


func _enter_tree() -> void:
	_dialog = EditorFileDialog.new()
	_dialog.access = EditorFileDialog.ACCESS_FILESYSTEM
	_dialog.file_mode = EditorFileDialog.FILE_MODE_OPEN_DIR
	_dialog.dir_selected.connect(add_level)
	add_child(_dialog)
	add_tool_menu_item(MENU_ITEM, _dialog.popup_file_dialog)
	_refresh.call_deferred()


func _exit_tree() -> void:
	remove_tool_menu_item(MENU_ITEM)
	_dialog.queue_free()


func _notification(what: int) -> void:
	if what == NOTIFICATION_APPLICATION_FOCUS_IN:
		_refresh()


func add_level(folder: String) -> void:
	var levels: Dictionary = ProjectSettings.get_setting(LEVELS, {})
	var source := _from_project(folder)
	var scene: Variant = levels.find_key(source)
	if scene == null:
		var stem := "res://" + folder.simplify_path().get_file().validate_filename()
		scene = stem + ".scn"
		var number := 1
		while FileAccess.file_exists(scene):
			number += 1
			scene = "%s_%d.scn" % [stem, number]
	if _import(folder, scene):
		levels[scene] = source
		ProjectSettings.set_setting(LEVELS, levels)
		ProjectSettings.save()


func _refresh() -> void:
	var levels: Dictionary = ProjectSettings.get_setting(LEVELS, {})
	for scene: String in levels:
		var source: String = levels[scene]
		var folder := source if source.is_absolute_path() else _project().path_join(source)
		var manifest := folder.path_join("manifest.json")
		if not (FileAccess.file_exists(manifest) and FileAccess.file_exists(scene)):
			continue
		var exported := FileAccess.get_modified_time(manifest)
		if exported > FileAccess.get_modified_time(scene) and _refused.get(scene) != exported:
			if not _import(folder, scene):
				_refused[scene] = exported


func _import(folder: String, scene: String) -> bool:
	var problem := Importer.import_folder(folder, scene)
	if problem:
		push_error("Prelight: " + problem)
		EditorInterface.get_editor_toaster().push_toast(problem, EditorToaster.SEVERITY_ERROR)
		return false
	if ResourceLoader.has_cached(scene):
		ResourceLoader.load(scene, "", ResourceLoader.CACHE_MODE_REPLACE)
	EditorInterface.get_resource_filesystem().update_file(scene)
	EditorInterface.get_editor_toaster().push_toast("Prelight imported " + scene)
	return true


static func _project() -> String:
	return ProjectSettings.globalize_path("res://")


## Relative, so that the setting holds on another machine. A folder on another drive stays absolute.
static func _from_project(folder: String) -> String:
	var own := _project().split("/", false)
	var other := folder.simplify_path().split("/", false)
	var shared := 0
	while shared < mini(own.size(), other.size()) and own[shared] == other[shared]:
		shared += 1
	if shared == 0:
		return folder
	return "../".repeat(own.size() - shared) + "/".join(other.slice(shared))
