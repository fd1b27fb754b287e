extends SceneTree
## godot --headless -s addons/prelight/import.gd -- FOLDER res://level.scn

const Importer := preload("importer.gd")


func _init() -> void:
	var arguments := OS.get_cmdline_user_args()
	var problem := "After --, name the export's folder and the scene to write."
	if arguments.size() == 2:
		problem = Importer.import_folder(arguments[0], arguments[1])
	if problem:
		printerr("Prelight: ", problem)
	quit(1 if problem else 0)
