"""Compiles the C module for any platform from this one, with the Clang and system headers that Zig ships."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

NATIVE = Path(__file__).resolve().parents[1] / "native"
ZIG = [sys.executable, "-m", "ziglang"]


class Platform(NamedTuple):
    wheel_tag: str
    target: str
    processor: str


# By Blender's names. Systems and processors are the oldest that Blender 4.5 runs on.
PLATFORMS = {
    "linux-x64": Platform("manylinux_2_28_x86_64", "x86_64-linux-gnu.2.28", "x86_64_v2"),
    "linux-arm64": Platform("manylinux_2_28_aarch64", "aarch64-linux-gnu.2.28", "baseline"),
    "windows-x64": Platform("win_amd64", "x86_64-windows-gnu", "x86_64_v2"),
    "windows-arm64": Platform("win_arm64", "aarch64-windows-gnu", "baseline"),
    "macos-x64": Platform("macosx_11_0_x86_64", "x86_64-macos.11.0", "x86_64_v2"),
    "macos-arm64": Platform("macosx_11_0_arm64", "aarch64-macos.11.0", "baseline"),
}

# All that the headers of Python's stable ABI need to know of a platform.
PYCONFIG = """\
#include <sys/types.h>
#define HAVE_SSIZE_T 1
#define SIZEOF_INT __SIZEOF_INT__
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_LONG __SIZEOF_LONG_LONG__
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define SIZEOF_VOID_P __SIZEOF_POINTER__
#define SIZEOF_WCHAR_T __SIZEOF_WCHAR_T__
#ifdef _WIN32
#define MS_WINDOWS 1
#define Py_ENABLE_SHARED 1
#define HAVE_DECLSPEC_DLL 1
#endif
"""


def compile_module(name: str) -> bytes:
    folder = Path("../build/cross") / name  # as make sees it, which takes no spaces in a path
    include = NATIVE / folder / "include"
    shutil.copytree(sysconfig.get_path("include"), include, dirs_exist_ok=True)
    (include / "pyconfig.h").write_text(PYCONFIG)
    libraries = "-lm -ldl -lpthread"
    if name.startswith("windows"):
        _write_import_library(include, include.parent / "python3.lib", name)
        libraries = f"{folder}/python3.lib"
    elif name.startswith("macos"):  # Python's functions are found in the program that loads the module
        libraries = "-undefined dynamic_lookup"
    module = folder / module_name(name)
    make(name, "module", f"MODULE={module}", f"PYTHON_INCLUDE={folder}/include", f"LDLIBS=-s {libraries}")
    return (NATIVE / module).read_bytes()


def module_name(name: str) -> str:
    return "_native.pyd" if name.startswith("windows") else "_native.abi3.so"


def make(name: str, *arguments: str) -> None:
    """Runs native/Makefile for a platform."""
    platform = PLATFORMS[name]
    # A loop over rays that Clang leaves without SIMD is slower, but not wrong.
    compiler = [*ZIG, "cc", "-target", platform.target, f"-mcpu={platform.processor}", "-Wno-pass-failed"]
    variables = f"CC={shlex.join(compiler)}", f"BUILD=../build/cross/{name}"
    subprocess.run(["make", "-sC", NATIVE, f"-j{os.cpu_count()}", *variables, *arguments], check=True)


def _write_import_library(include: Path, library: Path, name: str) -> None:
    """Tells the linker that Python's names are in python3.dll. It imports only those that are used."""
    names = {word for header in include.glob("*.h") for word in re.findall(r"\b_?Py\w+", header.read_text())}
    listing = library.with_suffix(".def")
    listing.write_text("\n".join(["LIBRARY python3.dll", "EXPORTS", *sorted(names)]))
    machine = "arm64" if name.endswith("arm64") else "i386:x86-64"
    subprocess.run([*ZIG, "dlltool", "-m", machine, "-d", listing, "-l", library], check=True)


if __name__ == "__main__":  # such as: cross.py linux-arm64 test EMULATOR=...
    make(*sys.argv[1:])
