"""Runs inside the Blender that tests/window.py starts, and does what that asks, between Blender's events."""

import ast
import sys
import traceback
from multiprocessing.connection import Client

import bpy

WIDGETS = ("operator", "operator_menu_enum", "prop", "prop_enum", "label", "menu", "popover", "progress")
drawn = []  # of each widget since the last `redraw`, the names that it goes by
wanted = None  # the first widget of this name is drawn red
marked = []  # what tells that widget from others of its name


def area(kind="VIEW_3D"):
    return next(each for each in bpy.context.window_manager.windows[0].screen.areas if each.type == kind)


def region(kind="WINDOW"):
    return next(each for each in area().regions if each.type == kind)


def send(key, value, **details):
    bpy.context.window_manager.windows[0].event_simulate(key, value, **details)


def redraw(mark=None):
    global wanted
    wanted = mark
    drawn.clear()
    marked.clear()
    region("UI").tag_redraw()
    area("PROPERTIES").tag_redraw()


def panels():
    return [p for p in bpy.types.Panel.__subclasses__() if p.is_registered and "prelight" in p.__module__]


def fold(labels, alone=False):
    """Opens the sidebar's sections of these labels, or all for None, and closes the rest but Bake.

    With `alone`, it closes that too.

    Python cannot fold a panel, but Blender takes one under a new name for a new one.
    """
    sections = [p for p in panels() if p.bl_region_type == "UI"]
    names = {p.__name__: f"PRELIGHT_PT_{next(serial)}" for p in sections}
    before = {p.bl_rna.identifier: names[p.__name__] for p in sections}
    sections.sort(key=lambda panel: getattr(panel, "bl_parent_id", "") in before)
    for panel in reversed(sections):
        bpy.utils.unregister_class(panel)
    for panel in sections:
        is_open = labels is None or panel.bl_label in (*labels, "" if alone else "Bake")
        options = set(getattr(panel, "bl_options", ())) - {"DEFAULT_CLOSED"}
        panel.bl_idname = names[panel.__name__]
        panel.bl_options = options if is_open else options | {"DEFAULT_CLOSED"}
        if getattr(panel, "bl_parent_id", "") in before:
            panel.bl_parent_id = before[panel.bl_parent_id]
        bpy.utils.register_class(panel)


def watched(layout, name):
    """Blender tells no script where a widget lies. So one is drawn red, and the test looks at the screen."""
    found = bpy.types.bpy_struct.__getattribute__(layout, name)
    if name not in WIDGETS or "prelight" not in sys._getframe(1).f_globals["__name__"]:
        return found

    def draw(*arguments, **options):
        names = [each for each in (*arguments, options.get("text")) if isinstance(each, str) and each]
        before = layout.alert
        if wanted in names:
            marked.append((names, sys._getframe(1).f_lineno, bpy.context.area.type))
            layout.alert = marked[-1] == marked[0]
        drawn.append(names)
        made = found(*arguments, **options)
        layout.alert = before
        return made

    return draw


def evaluate(source):
    """Runs statements, and returns the value of the last if it is an expression."""
    body = ast.parse(source).body
    last = body.pop().value if isinstance(body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(ast.Module(body, []), "<test>", "exec"), globals())
    value = eval(compile(ast.fix_missing_locations(ast.Expression(last)), "<test>", "eval"), globals())
    return repr(value) if isinstance(value, bpy.types.bpy_struct) else value


def serve():
    """One request for each turn of Blender's loop, so that events and drawing come between two."""
    if connection.poll():
        source, values, in_viewport = connection.recv()
        globals().update(values)
        try:
            if in_viewport:
                window = bpy.context.window_manager.windows[0]
                with bpy.context.temp_override(window=window, area=area(), region=region()):
                    connection.send((True, evaluate(source)))
            else:
                connection.send((True, evaluate(source)))
        except Exception:
            connection.send((False, traceback.format_exc()))
    return 0.002


serial = iter(range(10**9))
address, tests = sys.argv[sys.argv.index("--") + 1 :]
sys.path.append(tests)
sys.dont_write_bytecode = True
bpy.types.UILayout.__getattribute__ = watched
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.show_tooltips = False
bpy.context.preferences.view.smooth_view = 0
bpy.context.preferences.view.use_save_prompt = False
bpy.context.preferences.system.viewport_aa = "OFF"
bpy.context.preferences.use_preferences_save = False
connection = Client(address)
bpy.app.timers.register(serve, persistent=True)
