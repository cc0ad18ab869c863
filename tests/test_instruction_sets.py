"""The instruction set is chosen at import, so each is tried in a process of its own, which runs this file."""

import hashlib
import itertools
import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_features__

import treeforge
from problems import COLUMNS, CRITERIA, WEIGHTS, make_features, make_model, make_targets, model_bits
from treeforge._kernels.simd import dispatch

IMPORT_PATH = [str(Path(treeforge.__file__).parents[1]), str(Path(__file__).parent)]


def print_fingerprints():
    print(dispatch.IN_USE)
    rng = np.random.default_rng(0)
    cases = itertools.product(CRITERIA, ["RandomForest", "ExtraTrees"], ["equal", "real"], [0, 0.1], [2, 11])
    for criterion, family, weights, gaps, n_values in cases:
        X = make_features(rng, 1501, COLUMNS, gaps)
        y = make_targets(rng, X, criterion, n_values)
        model = make_model(family, criterion, n_estimators=2).fit(X, y, sample_weight=WEIGHTS[weights](rng, len(X)))
        narrow = X.clip(-1e30, 1e30).astype(np.float32)
        bits = b"".join(part for rows in (X, narrow, X[:1]) for part in model_bits(model, rows).values())
        print(criterion, family, weights, gaps, n_values, hashlib.sha256(bits).hexdigest())


def run_with(instruction_set):
    environment = os.environ | {"TREEFORGE_SIMD": instruction_set, "PYTHONPATH": os.pathsep.join(IMPORT_PATH)}
    return subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True)


@pytest.mark.skipif(len(dispatch.AVAILABLE) == 1, reason="this processor has only the portable path")
def test_every_instruction_set_gives_the_same_bits():
    outputs = []
    for name in dispatch.AVAILABLE:
        process = run_with(name)
        assert process.returncode == 0, process.stderr
        in_use, *fingerprints = process.stdout.splitlines()
        assert in_use == name
        outputs.append(fingerprints)
    assert outputs[0]
    for fingerprints in outputs[1:]:
        assert fingerprints == outputs[0]


def test_no_vector_path_is_lost():
    """numpy examines the processor on its own."""
    has = {name for name, present in __cpu_features__.items() if present}
    expected = {"neon": platform.machine().lower() in ("aarch64", "arm64"), "avx2": "AVX2" in has}
    if sys.platform != "darwin":  # which hides AVX-512 from a thread until it has used it
        expected["avx512"] = has >= {"AVX512F", "AVX512BW", "AVX512DQ", "AVX512VL"}
    assert {name: name in dispatch.AVAILABLE for name in expected} == expected


def test_asking_for_an_unknown_instruction_set_lists_the_known_ones():
    assert "TREEFORGE_SIMD is 'mmx', but this processor offers only off" in run_with("mmx").stderr


if __name__ == "__main__":
    print_fingerprints()
