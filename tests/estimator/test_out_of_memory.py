import os
import subprocess
import sys
from pathlib import Path

import pytest

import treeforge as tf

# The limit rises until the fit succeeds, so that one allocation after another is the one that fails.
SQUEEZE = """
import itertools, resource, numpy as np, treeforge as tf

X = np.random.default_rng(0).normal(size=(40_000, 2))
for model in [
    tf.RandomForestClassifier(2, max_depth=2),
    tf.ExtraTreesRegressor(2, max_leaf_nodes=3, keep_targets=True),
    tf.DecisionTreeRegressor(criterion="absolute_error", max_depth=1),
]:
    y = X[:, 0] > 0
    before = model.fit(X[:50], y[:50]).predict(X[:50])
    for failures in itertools.count():
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (in_use + int(2**18 * 1.4**failures), hard))
        try:
            model.fit(X, y)
            break
        except MemoryError:
            pass
        finally:
            resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
        assert np.array_equal(model.predict(X[:50]), before)
    print(failures)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")
def test_running_out_of_memory_is_a_memory_error_and_leaves_the_earlier_fit():
    if "libasan" in Path("/proc/self/maps").read_text():
        pytest.skip("the address sanitizer reserves its memory in advance, and aborts where it cannot")
    folder = Path(tf.__file__).parents[1]
    env = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_ARENA_MAX": "1"}  # or malloc keeps a reserve
    result = subprocess.run([sys.executable, "-c", SQUEEZE], cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert [int(failures) > 2 for failures in result.stdout.split()] == [True] * 3
