"""Builds the C core as one extension module for Python's stable ABI."""

import sys
from pathlib import Path

from setuptools import Extension, setup

NATIVE = Path("native")
# Without errno and traps, the compiler turns the kernels' loops over rays into SIMD.
GCC_FLAGS = ["-std=c17", "-O3", "-fno-math-errno", "-fno-trapping-math", "-fvisibility=hidden"]
MSVC_FLAGS = ["/std:c17", "/experimental:c11atomics", "/O2"]


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in NATIVE.glob(f"*/{pattern}") if path.parent.name != "tests")


setup(
    package_dir={"": "addon"},
    ext_modules=[
        Extension(
            "prelight.core._native",
            sources=files("*.c"),
            depends=files("*.h"),
            include_dirs=[str(NATIVE)],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            extra_compile_args=MSVC_FLAGS if sys.platform == "win32" else GCC_FLAGS,
            libraries=["m", "dl", "pthread"] if sys.platform == "linux" else [],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
