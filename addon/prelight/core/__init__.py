"""Plain data and the C core. Nothing here imports `bpy`."""
