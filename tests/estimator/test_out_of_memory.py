"""Memory runs out at one allocation after another, in a process of its own, which runs this file."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import treeforge

resource = pytest.importorskip("resource", reason="Windows has no limit on address space")

STEP = 1 << 18  # bytes; less than most of the buffers of a fit
MODELS = {
    "entropy": treeforge.RandomForestClassifier(2, criterion="entropy", max_depth=3, random_state=0),
    "medians": treeforge.RandomForestRegressor(2, criterion="absolute_error", max_depth=3, random_state=0),
    "best first": treeforge.ExtraTreesRegressor(2, max_leaf_nodes=32, keep_targets=True, random_state=0),
}


def fit_with_ever_more_memory(forest):
    """Print how often the fit failed. The forest must predict as before each time."""
    X = np.random.default_rng(0).normal(size=(40_000, 1))
    y = X[:, 0] > 0
    forest.fit(X[:50], y[:50])
    before, unlimited = forest.predict(X[:50]), resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    for n_failures in itertools.count():
        try:
            resource.setrlimit(resource.RLIMIT_AS, (in_use + n_failures * STEP, unlimited[1]))
            forest.fit(X, ~y)
            break
        except MemoryError:
            pass
        finally:
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
        assert np.array_equal(forest.predict(X[:50]), before)
    assert forest.score(X, ~y) > 0.99
    print(n_failures)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer reserves its address space at the start")
@pytest.mark.parametrize("model", MODELS)
def test_running_out_of_memory_is_a_memory_error_and_leaves_the_earlier_fit(model):
    environment = os.environ | {"PYTHONPATH": str(Path(treeforge.__file__).parents[1])}
    command = [sys.executable, __file__, model]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stderr
    assert int(process.stdout) > 10


if __name__ == "__main__":
    fit_with_ever_more_memory(MODELS[sys.argv[1]])
