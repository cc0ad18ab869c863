"""What the kernels' sources ask of a compiler."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[1] / "treeforge/_kernels"
HEADER = KERNELS / "simd/compiler.h"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["-O3"], ""),
        (["-ffast-math"], "Fast math"),
        (["-ffinite-math-only"], "Fast math"),
        (["-U__GNUC__", "-U__clang__"], "vector extensions"),
    ],
)
def test_an_unfit_compiler_is_refused_with_the_cause(flags, complaint):
    result = subprocess.run(["cc", "-fsyntax-only", *flags, HEADER], capture_output=True, text=True)
    assert bool(result.returncode) == bool(complaint)
    assert complaint in result.stderr


def test_built_ins_live_in_one_header():
    sources = [path for path in KERNELS.rglob("*") if path.suffix in (".pyx", ".pxd", ".pxi", ".c", ".h")]
    users = [path for path in sources if re.search("__builtin_|__attribute__", path.read_text(encoding="utf-8"))]
    assert users == [HEADER]
