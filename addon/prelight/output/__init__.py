"""Results into the .blend, and back out of it. docs/storage.md describes what is stored."""
