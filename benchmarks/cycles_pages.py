"""Cycles' lightmap of one object, and its treatment by Blender's own Open Image Denoise."""

import ctypes
import importlib.metadata

import bpy
import measuring
import meter
import numpy as np
import scenes
from prelight.core.snapshot import UV_LAYER

MARGIN = 8
OIDN_CPU, OIDN_FLOAT3 = 1, 3


def bake_page(level, size, **what):
    """Seconds, and (size, size, 4) pixels with no margin. `what` may name a pass other than light."""
    image = bpy.data.images.new("Page", size, size, alpha=True, float_buffer=True, is_data=True)
    image.generated_color = (0, 0, 0, 0)
    trees = [scenes.tree_of(material) for material in set(level.data.materials)]
    for tree in trees:
        tree.nodes.active = scenes.node(tree, "TexImage", image=image, select=True)
    meter.select_only(level)
    options = {"uv_layer": UV_LAYER, "margin": 0, "use_clear": False, "target": "IMAGE_TEXTURES"}
    seconds, _ = measuring.timed(bpy.ops.object.bake, **options, **(what or meter.LIGHT_PASS))
    pixels = np.empty((size, size, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    for tree in trees:
        tree.nodes.remove(tree.nodes.active)
    bpy.data.images.remove(image)
    return seconds, pixels


def with_margin(pixels):
    """RGB, grown outwards, so that the denoiser sees no black rim around each chart."""
    pixels = pixels * pixels[..., 3:]
    for _ in range(MARGIN):
        around = sum(np.roll(pixels, step, axis) for step in (-1, 1) for axis in (0, 1))
        pixels = np.where(pixels[..., 3:] > 0, pixels, around / np.maximum(around[..., 3:], 1))
    return np.ascontiguousarray(pixels[..., :3])


def denoised(light, normals=None):
    """The filter behind the compositor's Denoise node, at its best quality."""
    files = importlib.metadata.files("bpy")
    library = ctypes.CDLL(next(str(f.locate()) for f in files if "OpenImageDenoise." in f.name))
    library.oidnNewDevice.restype = library.oidnNewFilter.restype = ctypes.c_void_p
    device = ctypes.c_void_p(library.oidnNewDevice(OIDN_CPU))
    library.oidnCommitDevice(device)
    network = ctypes.c_void_p(library.oidnNewFilter(device, b"RT"))
    images = {b"color": light, b"output": np.empty_like(light)}
    if normals is not None:
        images |= {b"normal": normals, b"albedo": np.ones_like(light)}
    sizes = [ctypes.c_size_t(size) for size in (light.shape[1], light.shape[0], 0, 0, 0)]
    for name, image in images.items():
        library.oidnSetSharedFilterImage(
            network, name, ctypes.c_void_p(image.ctypes.data), OIDN_FLOAT3, *sizes
        )
    library.oidnSetFilterBool(network, b"hdr", True)
    library.oidnCommitFilter(network)
    library.oidnExecuteFilter(network)
    error = library.oidnGetDeviceError(device, None)
    library.oidnReleaseFilter(network)
    library.oidnReleaseDevice(device)
    if error:
        raise RuntimeError(f"Open Image Denoise failed with error {error}.")
    return images[b"output"]
