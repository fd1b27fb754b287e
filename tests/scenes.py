"""Small scenes for tests. Each function adds to the open scene and returns what it made."""

import bpy  # isort: skip  (it makes bmesh importable)
import bmesh
import numpy as np


def reset():
    """Empties the file, without the cost of loading the factory settings."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return bpy.context.scene


def place(name, data, location=(0, 0, 0), rotation=(0, 0, 0), scale=(1, 1, 1), into=None):
    """An object of any data, or an empty if `data` is None."""
    made = bpy.data.objects.new(name, data)
    made.location, made.rotation_euler, made.scale = location, rotation, scale
    (into or bpy.context.scene.collection).objects.link(made)
    return made


def _primitive(name, build, material, placement):
    shape = bmesh.new()
    shape.loops.layers.uv.new("UVMap")
    build(shape)
    mesh = bpy.data.meshes.new(name)
    shape.to_mesh(mesh)
    shape.free()
    mesh.materials.append(material or diffuse())
    return place(name, mesh, **placement)


def plane(name="Plane", size=2.0, material=None, cuts=1, **placement):
    """A square that faces +Z, with `cuts` faces along each side and UVs from 0 to 1."""

    def build(shape):
        bmesh.ops.create_grid(shape, x_segments=cuts, y_segments=cuts, size=size / 2, calc_uvs=True)

    return _primitive(name, build, material, placement)


def box(name="Box", size=2.0, material=None, inward=False, **placement):
    def build(shape):
        bmesh.ops.create_cube(shape, size=size, calc_uvs=True)
        if inward:
            bmesh.ops.reverse_faces(shape, faces=shape.faces)

    return _primitive(name, build, material, placement)


def sphere(name="Sphere", radius=1.0, material=None, segments=16, smooth=True, **placement):
    def build(shape):
        bmesh.ops.create_uvsphere(
            shape, u_segments=segments, v_segments=segments // 2, radius=radius, calc_uvs=True
        )
        for face in shape.faces:
            face.smooth = smooth
        # Blender orders the faces anew on each run, which would reseed the bake.
        ranks = {
            face: k
            for k, face in enumerate(sorted(shape.faces, key=lambda face: face.calc_center_bounds()[:]))
        }
        shape.faces.sort(key=ranks.get)

    return _primitive(name, build, material, placement)


def collection(name, parent=None, in_scene=True):
    made = bpy.data.collections.new(name)
    if in_scene:
        (parent or bpy.context.scene.collection).children.link(made)
    return made


def instance(kit, name="Instance", **placement):
    """An empty that instances a collection."""
    empty = place(name, None, **placement)
    empty.instance_type, empty.instance_collection = "COLLECTION", kit
    return empty


def lamp(kind, location=(0, 0, 0), rotation=(0, 0, 0), into=None, **settings):
    """`kind` is POINT, SPOT, SUN or AREA; `settings` are the light's own properties."""
    made = place(kind.title(), bpy.data.lights.new(kind.title(), kind), location, rotation, into=into)
    for name, value in settings.items():
        setattr(made.data, name, value)
    return made


def tree_of(owner):
    """The node tree of a material, world or light."""
    if bpy.app.version < (5, 0) or owner.node_tree is None:
        owner.use_nodes = True
    return owner.node_tree


def node(tree, kind, inputs=None, **properties):
    """A `ShaderNode<kind>`. An input is a value, an output socket, or a node (for its first output)."""
    made = tree.nodes.new(kind if "Node" in kind else f"ShaderNode{kind}")
    for name, value in properties.items():
        setattr(made, name, value)
    for key, value in (inputs or {}).items():
        socket = made.inputs[key]
        if isinstance(value, bpy.types.Node):
            value = next(output for output in value.outputs if output.enabled)
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, socket)
        else:
            socket.default_value = (*_rgb(value), 1) if socket.type == "RGBA" else value
    return made


def _rgb(colour):
    return tuple(np.broadcast_to(colour, 3).tolist())


def shade(owner, build):
    """Gives a material, world or light the surface shader that `build(tree)` returns."""
    tree = tree_of(owner)
    tree.nodes.clear()
    output = {"MATERIAL": "OutputMaterial", "WORLD": "OutputWorld", "LIGHT": "OutputLight"}[owner.id_type]
    node(tree, output, {"Surface": build(tree)})
    return owner


def material(build, name="Material"):
    return shade(bpy.data.materials.new(name), build)


def shader(kind, inputs=None):
    """A material of one node, such as shader("BsdfTransparent", {"Color": (1, 0, 0)})."""
    return material(lambda tree: node(tree, kind, inputs), kind)


def diffuse(colour=0.5):
    return shader("BsdfDiffuse", {"Color": colour})


def emitter(colour=1.0, strength=1.0, albedo=0.0):
    def build(tree):
        glow = node(tree, "Emission", {"Color": colour, "Strength": strength})
        return node(tree, "AddShader", {0: glow, 1: node(tree, "BsdfDiffuse", {"Color": albedo})})

    return material(build, "Emitter")


def image(pixels, name="Image", is_float=False):
    """A packed image of (height, width, 3 or 4) values, rows bottom-up: sRGB bytes, or linear floats."""
    pixels = np.asarray(pixels, np.float32)
    height, width, channels = pixels.shape
    made = bpy.data.images.new(name, width, height, alpha=channels == 4, float_buffer=is_float)
    made.pixels.foreach_set(np.dstack([pixels, np.ones((height, width, 4 - channels), np.float32)]).ravel())
    made.pack()
    return made


def world(build):
    bpy.context.scene.world = shade(bpy.data.worlds.new("World"), build)
    return bpy.context.scene.world


def sky(colour=1.0, strength=1.0):
    return world(lambda tree: node(tree, "Background", {"Color": colour, "Strength": strength}))


def panorama(pixels, rotation=(0, 0, 0), strength=1.0):
    """A world of linear (height, width, 3) radiance, turned by a Mapping node."""

    def build(tree):
        turned = node(tree, "Mapping", {"Vector": node(tree, "TexCoord"), "Rotation": rotation})
        texture = node(tree, "TexEnvironment", {"Vector": turned}, image=image(pixels, is_float=True))
        return node(tree, "Background", {"Color": texture, "Strength": strength})

    return world(build)


def node_group(kind, sockets_in, sockets_out, build):
    """A Shader or Geometry group. `build(tree, inputs)` returns what feeds each of its outputs."""
    tree = bpy.data.node_groups.new("Group", f"{kind}NodeTree")
    for side, sockets in (("INPUT", sockets_in), ("OUTPUT", sockets_out)):
        for socket in sockets:
            tree.interface.new_socket(socket, in_out=side, socket_type=f"NodeSocket{socket}")
    node(tree, "NodeGroupOutput", dict(enumerate(build(tree, node(tree, "NodeGroupInput").outputs))))
    return tree


def scatter(target, prototype):
    """Geometry Nodes replace `target` with an instance of `prototype` on each of its vertices."""

    def build(tree, inputs):
        shape = node(tree, "GeometryNodeObjectInfo", {"Object": prototype, "As Instance": True})
        on_points = {"Points": inputs[0], "Instance": shape.outputs["Geometry"]}
        return [node(tree, "GeometryNodeInstanceOnPoints", on_points)]

    modifier = target.modifiers.new("Scatter", "NODES")
    modifier.node_group = node_group("Geometry", ["Geometry"], ["Geometry"], build)
    return target


def photograph(path, size, samples=16, location=(0, 0, 5), rotation=(0, 0, 0), **lens):
    """What Cycles renders, as (height, width, 3), rows bottom-up. `lens` are the camera's properties."""
    scene = bpy.context.scene
    scene.camera = place("Camera", bpy.data.cameras.new("Camera"), location, rotation)
    for name, value in lens.items():
        setattr(scene.camera.data, name, value)
    scene.render.engine = "CYCLES"
    scene.render.resolution_y, scene.render.resolution_x = size
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(path)
    cycles = scene.cycles
    cycles.samples, cycles.pixel_filter_type, cycles.sample_clamp_indirect = samples, "BOX", 0
    cycles.use_denoising = cycles.use_adaptive_sampling = False
    bpy.ops.render.render(write_still=True)
    return np.reshape(bpy.data.images.load(str(path)).pixels, (*size, 4))[..., :3]
