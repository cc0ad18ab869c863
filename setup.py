"""Compiles the kernels. The package's description is in pyproject.toml."""

import os
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = "treeforge/_kernels"
CHECKED = os.environ.get("TREEFORGE_CHECKED") == "1"  # the build of `make sanitize`

# A fused multiply-add rounds differently, and a model must have the same bits on every machine.
SAME_BITS = ["-ffp-contract=off", "-fno-math-errno"]
# Python's own flags make signed overflow wrap, which would hide it from the sanitizer.
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-fno-wrapv"]
FLAGS = {
    "extra_compile_args": SAME_BITS + (["-O1", "-g1", *SANITIZERS] if CHECKED else ["-O3", "-g0"]),
    "extra_link_args": SANITIZERS if CHECKED else [],
}
# Cython's memoryview support, compiled once for all the kernels.
SHARED = "treeforge._kernels._cython"

extensions = [
    Extension(SHARED, [f"{KERNELS}/_cython.c"], extra_compile_args=["-O1", "-g0"]),
    Extension(
        "treeforge._kernels.simd.vectors",
        [f"{KERNELS}/simd/vectors.pyx", *sorted(glob(f"{KERNELS}/simd/fit/*.c"))],
        include_dirs=[KERNELS],
        depends=sorted(glob(f"{KERNELS}/simd/fit/*.h")),  # Cython misses a header that another includes
        **FLAGS,
    ),
    Extension("*", [f"{KERNELS}/**/*.pyx"], include_dirs=[KERNELS], **FLAGS),
]
directives = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "show_performance_hints": not CHECKED,  # each bounds check would get one
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
}

if __name__ == "__main__":  # Cython's worker processes may import this file
    build, n_jobs = "build/checked" if CHECKED else "build", os.cpu_count()
    modules = cythonize(
        extensions,
        compiler_directives=directives,
        shared_utility_qualified_name=SHARED,
        build_dir=f"{build}/cython",
        nthreads=n_jobs,
    )
    setup(ext_modules=modules, options={"build": {"build_base": build}, "build_ext": {"parallel": n_jobs}})
