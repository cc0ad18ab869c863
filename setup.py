"""Compiles the kernels. The package's description is in pyproject.toml, and docs/platforms.md explains the build."""

import itertools
import os
import shutil
import sys
from glob import glob
from pathlib import Path

import Cython
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

KERNELS = "treeforge/_kernels"
SHARED = "treeforge._kernels._cython"  # Cython's memoryview support, compiled once for all the kernels
CHECKED = os.environ.get("TREEFORGE_CHECKED") == "1"  # the build of `make sanitize`

# A fused multiply-add rounds differently, and a model must have the same bits on every machine.
# Nothing reads errno or the floating-point flags. Saying so changes no result, and lets more loops use vectors.
SAME_BITS = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# Python's own flags make signed overflow wrap, which would hide it from the sanitizer.
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-fno-wrapv"]
FLAGS = {
    "include_dirs": [KERNELS],
    "extra_compile_args": SAME_BITS + (["-O1", "-g1", *SANITIZERS] if CHECKED else ["-O3", "-g0"]),
    "extra_link_args": SANITIZERS if CHECKED else [],
}

EXTENSIONS = [
    Extension(SHARED, [f"{KERNELS}/_cython.c"], extra_compile_args=["-O1", "-g0"], include_dirs=[KERNELS]),
    # Cython misses a header that another includes, hence `depends`.
    Extension(
        "treeforge._kernels.simd.vectors",
        [f"{KERNELS}/simd/vectors.pyx", *sorted(glob(f"{KERNELS}/simd/fit/*.c"))],
        depends=sorted(glob(f"{KERNELS}/simd/**/*.h", recursive=True)),
        **FLAGS,
    ),
    Extension("*", [f"{KERNELS}/**/*.pyx"], depends=sorted(glob(f"{KERNELS}/simd/*.h")), **FLAGS),
]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "show_performance_hints": not CHECKED,  # each bounds check would get one
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
    "freethreading_compatible": True,
}

COMPILER_NEEDED = (
    "error: treeforge needs GCC 10 or later, or clang 13 or later, with standard floating-point arithmetic. "
    "On Windows it needs clang-cl, which Visual Studio's installer offers as 'C++ Clang tools for Windows'."
)


class BuildKernels(build_ext):
    """Chooses and checks the compiler, and reports progress."""

    def build_extensions(self):
        try:
            if self.compiler.compiler_type == "msvc":
                self.use_clang_cl()
            else:
                self.forget_library_path()
            self.check_compiler()
        except (CompileError, PlatformError):
            sys.exit(COMPILER_NEEDED)
        self.numbers = itertools.count(1)
        super().build_extensions()

    def use_clang_cl(self):
        """Microsoft's compiler has no vector extensions. Its headers, libraries and linker stay in use."""
        if not self.compiler.initialized:
            self.compiler.initialize()
        beside_cl = os.path.normpath(Path(self.compiler.cc, "../../../../../../Llvm/x64/bin"))
        self.compiler.cc = shutil.which("clang-cl") or shutil.which("clang-cl", path=beside_cl)
        if not self.compiler.cc:
            raise PlatformError
        self.compiler.compile_options = ["/nologo", "/O2", "/MD", "/DNDEBUG", "/FIsimd/compiler.h"]
        for extension in self.extensions:  # clang-cl would drop a flag in GCC's spelling, with a mere warning
            extension.extra_compile_args = [f"/clang:{flag}" for flag in extension.extra_compile_args]

    def forget_library_path(self):
        """Some Pythons write their own folder into every extension, but the kernels need only the C library."""
        self.compiler.linker_so = [word for word in self.compiler.linker_so if not word.startswith("-Wl,-rpath,")]

    def check_compiler(self):
        probe, flags = Path(self.build_temp, "probe.c"), self.extensions[-1].extra_compile_args
        probe.parent.mkdir(parents=True, exist_ok=True)
        probe.write_text('#include "simd/compiler.h"\n')
        self.compiler.compile([str(probe)], include_dirs=[KERNELS], extra_postargs=flags)

    def build_extension(self, extension):
        library = Path(self.get_ext_fullpath(extension.name))
        earlier = library.exists() and library.stat().st_mtime_ns
        super().build_extension(extension)
        number = next(self.numbers)
        if library.stat().st_mtime_ns != earlier:
            print(f"[{number:2}/{len(self.extensions)}] Compiled {extension.name}\n", end="")  # one write


if __name__ == "__main__":  # Cython's worker processes may import this file
    sys.stdout.reconfigure(line_buffering=True)  # progress shows through a pipe too
    build, n_jobs = "build/checked" if CHECKED else "build", os.cpu_count()
    modules = cythonize(
        EXTENSIONS,
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
        build_dir=f"{build}/cython-{Cython.__version__}",
        nthreads=n_jobs,
    )
    options = {"build": {"build_base": build}, "build_ext": {"parallel": n_jobs}}
    setup(ext_modules=modules, cmdclass={"build_ext": BuildKernels}, options=options)
