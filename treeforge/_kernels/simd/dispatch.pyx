"""The one place where the instruction set is chosen, at import."""

import os

cdef extern from "simd/cpu.h":
    const char* TF_LEVEL_NAMES
    int tf_widest_level()

NAMES = tuple(TF_LEVEL_NAMES.decode("ascii").split())
AVAILABLE = NAMES[:tf_widest_level() + 1]
IN_USE = os.environ.get("TREEFORGE_SIMD") or AVAILABLE[tf_widest_level()]
if IN_USE not in AVAILABLE:
    raise ValueError(f"TREEFORGE_SIMD is {IN_USE!r}, but this processor offers only {', '.join(AVAILABLE)}.")
LEVEL = NAMES.index(IN_USE)
