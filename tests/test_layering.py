"""A folder uses only the folders before it."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NATIVE = ["base", "scene", "atlas", "light", "image", "bake", "probes", "python", "tests"]
PYTHON = [
    "core",
    "sync",
    "output",
    "export",
    "engines",
    "live",
    "routing",
    "baking",
    "tracing",
    "checking",
    "api",
    "viewport",
    "ui",
    "farm",
    "cli",
    "__main__",
    "__init__",
]
BLENDER = {"bpy", "bpy_extras", "bmesh", "mathutils", "gpu", "gpu_extras", "OpenImageIO"}
C_FILES = sorted(ROOT.glob("native/*/*.[ch]"))
PYTHON_FILES = sorted(ROOT.glob("addon/prelight/**/*.py"))


def includes(path):
    return re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', path.read_text(), re.MULTILINE)


def imports(path):
    """Each as (is relative, the parts of its full name)."""
    package = ".".join(path.relative_to(ROOT / "addon").parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((node.level > 0, [*module.split("."), alias.name]) for alias in node.names)


def layer_of(path):
    return path.relative_to(ROOT / "addon/prelight").parts[0].removesuffix(".py")


def test_c_includes_only_earlier_folders():
    own = [(path, name) for path in C_FILES for quote, name in includes(path) if quote == '"']
    assert own
    assert not [
        (path, name)
        for path, name in own
        if name.split("/")[0] not in NATIVE[: NATIVE.index(path.parent.name) + 1]
    ]


@pytest.mark.parametrize(("pattern", "home"), [(r"Python\.h", "python"), (r"embree", "scene")])
def test_a_library_is_included_by_one_folder(pattern, home):
    users = {path.parent.name for path in C_FILES for _, name in includes(path) if re.search(pattern, name)}
    assert users - {"tests"} == {home}


def test_python_imports_only_earlier_layers_and_does_so_relatively():
    own = [(path, *found) for path in PYTHON_FILES for found in imports(path) if found[1][0] == "prelight"]
    assert own
    assert not [
        (path, name)
        for path, is_relative, name in own
        if not is_relative or name[1] not in ["__version__", *PYTHON[: PYTHON.index(layer_of(path)) + 1]]
    ]


def test_core_alone_imports_the_c_module_and_never_imports_blender():
    found = [(layer_of(path), name) for path in PYTHON_FILES for _, name in imports(path)]
    assert {layer for layer, name in found if "_native" in name} == {"core"}
    assert "core" not in {layer for layer, name in found if name[0] in BLENDER}


def test_core_and_the_command_line_load_without_blender():
    script = "import sys; sys.modules['bpy'] = None; import prelight.core.solver, prelight.cli"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT / "addon", check=True)
