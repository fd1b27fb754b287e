"""The courtyard's materials. Every texture is computed here, and tiles."""

import bpy
import numpy as np

SIZE = 256
V, U = np.mgrid[:SIZE, :SIZE] / SIZE


def paint(name, colour, glow=0.0, translucency=0.0):
    """`colour` is linear RGB, or a picture of it that covers two metres."""
    material = bpy.data.materials.new(name)
    if material.node_tree is None:
        material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    surface = nodes["Principled BSDF"]
    surface.inputs["Roughness"].default_value = 0.9
    surface.inputs["Specular IOR Level"].default_value = 0.1
    surface.inputs["Emission Strength"].default_value = glow
    sockets = [surface.inputs["Base Color"]] + [surface.inputs["Emission Color"]] * (glow > 0)
    if translucency:
        through, mix = nodes.new("ShaderNodeBsdfTranslucent"), nodes.new("ShaderNodeMixShader")
        mix.inputs[0].default_value = translucency
        links.new(surface.outputs[0], mix.inputs[1])
        links.new(through.outputs[0], mix.inputs[2])
        links.new(mix.outputs[0], nodes["Material Output"].inputs["Surface"])
        sockets.append(through.inputs["Color"])
    if np.ndim(colour) == 1:
        for socket in sockets:
            socket.default_value = (*colour, 1)
    else:
        texture = nodes.new("ShaderNodeTexImage")
        texture.image = _image(name, colour)
        for socket in sockets:
            links.new(texture.outputs["Color"], socket)
    material.diffuse_color = (*np.reshape(colour, (-1, 3)).mean(axis=0), 1)
    return material


def plaster(colour):
    return np.multiply(colour, 1 + 0.045 * noise(1.1, seed=1))


def masonry(colours, columns, rows, joint):
    """Staggered blocks, each a random blend of two colours."""
    row = (V * rows).astype(int)
    across = (U * columns + row / 2) % columns
    blend = np.random.default_rng(2).random((rows, columns, 1))[row, across.astype(int)]
    blocks = (blend * colours[0] + (1 - blend) * colours[1]) * (1 + 0.05 * noise(0.8, seed=3))
    is_joint = (across % 1 < 1.5 * columns / SIZE) | (V * rows % 1 < 1.5 * rows / SIZE)
    return np.where(is_joint[..., None], joint, blocks)


def stripes(first, second, count):
    return np.where((U * count % 1 < 0.5)[..., None], first, second)


def diamonds(first, second, third, count):
    distance = (np.abs(U * count % 1 - 0.5) + np.abs(V * count % 1 - 0.5))[..., None]
    return np.select([distance < 0.22, distance < 0.5], [third, first], second)


def noise(roughness, seed, size=SIZE):
    """Of unit deviation. Made in the frequency domain, it tiles."""
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(size, 1 / size)] * 2))
    spectrum = np.fft.fft2(np.random.default_rng(seed).normal(size=(size, size)))
    values = np.fft.ifft2(spectrum * (frequency > 1) / np.maximum(frequency, 3) ** roughness).real
    return (values / values.std())[..., None]


def _image(name, linear):
    linear = np.clip(linear, 0, 1)
    srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    image = bpy.data.images.new(name, SIZE, SIZE)
    image.pixels.foreach_set(np.dstack([srgb, np.ones((SIZE, SIZE))]).astype(np.float32).ravel())
    image.pack()
    return image
