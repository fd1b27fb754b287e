"""Results into files for engines. docs/export.md describes them."""
