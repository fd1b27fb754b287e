"""Builds Prelight's Blender extension: one zip for every platform, which needs no network to install.

The C module of each platform travels as a wheel. Blender unpacks the one that fits outside the add-on's
folder, and puts off deleting it while Windows has it locked.
"""

import argparse
import base64
import hashlib
import io
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from cross import PLATFORMS, compile_module, module_name

ROOT = Path(__file__).resolve().parents[1]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Without dates, so that equal files give an equal zip."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return buffer.getvalue()


def wheel(package: str, platform: str, module: bytes) -> tuple[str, bytes]:
    tag, about = f"cp311-abi3-{PLATFORMS[platform].wheel_tag}", f"{package}-{VERSION}.dist-info"
    files = {
        f"{package}/__init__.py": b"",
        f"{package}/{module_name(platform)}": module,
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: {VERSION}\n".encode(),
        f"{about}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()
    return f"wheels/{package}-{VERSION}-{tag}.whl", zipped(files)


def sources() -> dict[str, bytes]:
    # addon/prelight/shaders is a symbolic link, which a checkout on Windows does not have.
    homes = {"": ROOT / "addon/prelight", "shaders/": ROOT / "shaders"}
    return {
        prefix + path.relative_to(home).as_posix(): path.read_bytes()
        for prefix, home in homes.items()
        for path in home.rglob("*")
        if path.is_file() and path.suffix not in ("", ".so", ".pyd", ".pyc", ".pyi")
    }


def pack(modules: Mapping[str, bytes]) -> bytes:
    """The extension, from the C module of each platform."""
    # A process keeps a C module for good. Under a name of its own, an update's is loaded beside the old one.
    package = f"prelight_native_{hashlib.sha256(b''.join(modules.values())).hexdigest()[:12]}"
    wheels = dict(wheel(package, platform, module) for platform, module in modules.items())
    known = {"version": VERSION, "platforms": list(modules), "wheels": list(wheels)}
    manifest = "".join(f"{key} = {json.dumps(value)}\n" for key, value in known.items())
    manifest += (ROOT / "addon/blender_manifest.toml").read_text()
    made = {"blender_manifest.toml": manifest, "core/_native.py": f"from {package}._native import *\n"}
    return zipped(sources() | wheels | {name: text.encode() for name, text in made.items()})


def read_wheel(path: Path) -> tuple[str, bytes]:
    """The platform and the C module of a wheel that setup.py built."""
    for name, platform in PLATFORMS.items():
        if path.name.startswith(f"prelight-{VERSION}-") and platform.wheel_tag in path.name:
            with ZipFile(path) as archive:
                return name, archive.read(f"prelight/core/{module_name(name)}")
    tags = ", ".join(platform.wheel_tag for platform in PLATFORMS.values())
    raise argparse.ArgumentTypeError(f"{path} is not a wheel of Prelight {VERSION} for one of {tags}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/extension", description=__doc__.splitlines()[0])
    parser.add_argument(
        "wheels",
        nargs="*",
        type=lambda path: read_wheel(Path(path)),
        metavar="WHEEL",
        help="take a platform's C module from this wheel, instead of compiling it here",
    )
    parser.add_argument("--only", nargs="+", choices=PLATFORMS, default=PLATFORMS, help="these platforms")
    parser.add_argument("--out", type=Path, default=ROOT / f"dist/prelight-{VERSION}.zip", metavar="ZIP")
    arguments = parser.parse_args()
    given, modules = dict(arguments.wheels), {}
    for name in arguments.only:
        print(f"{name}: {'from its wheel' if name in given else 'compiling'}", flush=True)
        modules[name] = given.get(name) or compile_module(name)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    arguments.out.write_bytes(pack(modules))
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
