"""The Export button in a real window."""

import json

from window_level import LEVEL


def test_the_file_browser_starts_an_export_with_the_panels_options(window, tmp_path):
    window.run(LEVEL)
    window.run("settings.encoding, bpy.data.lights[0].energy = 'sega', 2000; prelight.bake(); None")
    window.unfold("Export")
    window.find("encoding")
    window.run("bpy.ops.prelight.export('INVOKE_DEFAULT', directory=folder); None", folder=f"{tmp_path}/")
    window.wait("len(bpy.context.window_manager.windows) == 2")
    window.settle()
    window.run("""
        browser = bpy.context.window_manager.windows[1]
        with bpy.context.temp_override(window=browser, area=browser.screen.areas[0]):
            bpy.ops.file.execute()
    """)
    window.wait(
        f"__import__('os').path.exists({str(tmp_path / 'scene.glb')!r}) and bpy.ops.prelight.export.poll()"
    )
    window.settle()
    assert json.loads((tmp_path / "manifest.json").read_text())["clipped"][0]["file"] == "lightmap_0.png"
    window.find("lightmap_0.png")
