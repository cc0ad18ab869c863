"""Compiles the kernels. The package's description is in pyproject.toml."""

import os

from Cython.Build import cythonize
from setuptools import Extension, setup

# A fused multiply-add rounds differently, and a model must have the same bits on every machine.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]

kernels = Extension(
    "*",
    ["treeforge/_kernels/**/*.pyx"],
    include_dirs=["treeforge/_kernels"],
    extra_compile_args=FLAGS,
)
directives = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

setup(
    ext_modules=cythonize([kernels], compiler_directives=directives, build_dir="build/cython"),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
