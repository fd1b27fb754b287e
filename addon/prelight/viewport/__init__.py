"""Shows the bake in the 3D Viewport, drawn over Blender's own shading. No material is touched."""
