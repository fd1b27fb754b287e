"""manifest.json: what an export holds, and how to read it."""

import json

from ..core.layout import Layout
from .folder import FORMAT, MANIFEST, REPORT, SCENE, page_name

# Rises only when a reader of the version before would misread the folder. New keys do not raise it.
VERSION = 1


def manifest(layout: Layout, generator: str, metres_per_unit: float, is_outdated: bool) -> str:
    pages = [
        {
            "width": width,
            "height": height,
            "maps": {"light": {"file": page_name(page), "encoding": "exr_half"}},
        }
        for page, (width, height) in enumerate(layout.page_sizes)
    ]
    content = {
        "format": FORMAT,
        "version": VERSION,
        "generator": generator,
        "outdated": is_outdated,
        "scene": SCENE,
        "report": REPORT,
        "up_axis": "+Y",
        "metres_per_unit": metres_per_unit,
        "light_unit": "irradiance_over_pi",
        "uv_set": "TEXCOORD_1",
        "uv_origin": "top_left",
        "texel_size": layout.texel_size,
        "pages": pages,
        "files": [MANIFEST, REPORT, SCENE, *map(page_name, range(len(pages)))],
    }
    return json.dumps(content, indent=2)
