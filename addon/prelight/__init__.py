"""Prelight, a light baker for Blender."""
