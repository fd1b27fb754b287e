# Builds a wheel with each platform's own compiler, packs them as the extension, and tries that on each.
name: Wheels and extension
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, windows-11-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.symlinks true # for addon/prelight/shaders
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.13" }
      - run: python -m pip install "cibuildwheel==3.*"
      - run: python -m cibuildwheel --output-dir wheels
        env:
          CIBW_BUILD: cp311-*
          CIBW_SKIP: "*-musllinux_*"
          CIBW_ARCHS: native
          CIBW_TEST_COMMAND: python -c "import prelight.core.solver"
          MACOSX_DEPLOYMENT_TARGET: "11.0"
      - uses: actions/upload-artifact@v4
        with: { name: "wheel-${{ matrix.os }}", path: wheels }

  extension:
    needs: wheel
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { pattern: wheel-*, merge-multiple: true, path: wheels }
      - run: scripts/extension wheels/*.whl
      - uses: actions/upload-artifact@v4
        with: { name: extension, path: dist/*.zip }

  try:
    needs: extension
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
        blender: [{ bpy: "4.5", python: "3.11" }, { bpy: "5.3", python: "3.13" }]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "${{ matrix.blender.python }}" }
      - uses: actions/download-artifact@v4
        with: { name: extension, path: dist }
      - run: python -m pip install "bpy==${{ matrix.blender.bpy }}.*"
      - run: python scripts/try_extension.py dist/*.zip
        shell: bash
