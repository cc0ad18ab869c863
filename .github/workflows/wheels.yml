# Builds and tests the wheels and the source archive. The wheels' settings are in pyproject.toml.
name: wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [setup.py, pyproject.toml, MANIFEST.in, "treeforge/_kernels/**", .github/workflows/wheels.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-15-intel, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install cibuildwheel==4.4.0
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.runner }}
          path: dist/*.whl

  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: make wheel # which builds from the source archive, and so shows it to be whole
      - uses: actions/upload-artifact@v6
        with:
          name: source
          path: dist/*.tar.gz
