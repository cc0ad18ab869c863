import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import sklearn.exceptions

import treeforge as tf
from treeforge._kernels.simd import dispatch

PACKAGE = Path(tf.__file__).parent


def run_python(code, folder):
    """Run the code with the treeforge that is in this folder."""
    env = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run([sys.executable, "-c", code], cwd=folder, env=env, capture_output=True, text=True)


def test_fitting_arrays_imports_no_optional_or_slow_package():
    code = """
import pickle, sys, treeforge
forest = treeforge.RandomForestClassifier(3)
try:
    forest.predict([[0]])
except treeforge.NotFittedError:
    forest.fit([[0], [1]], [0, 1]).score([[0], [1]], [0, 1]), repr(forest), forest._repr_html_(), pickle.dumps(forest)
    print(sorted({"sklearn", "scipy", "pandas", "narwhals", "tqdm"} & set(sys.modules)))
"""
    result = run_python(code, PACKAGE.parent)
    assert result.stdout == "[]\n", result.stderr


def test_the_import_leaves_joblib_and_the_subpackages_until_they_are_used():
    code = """
import sys, treeforge
print(sorted({"joblib", "treeforge.convert", "treeforge.explain", "treeforge._export"} & set(sys.modules)))
print(treeforge.convert.to_onnx.__name__, treeforge.explain.neighbors.__name__, hasattr(treeforge, "other"))
"""
    result = run_python(code, PACKAGE.parent)
    assert result.stdout == "[]\nto_onnx neighbors False\n", result.stderr


def test_importing_an_unbuilt_checkout_says_how_to_build(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "treeforge", ignore=shutil.ignore_patterns("*.so", "*.pyd", "__pycache__"))
    # An editable install would otherwise supply the kernels of the real checkout.
    code = "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'editable' not in repr(f)]; import treeforge"
    assert "kernels are not built" in run_python(code, tmp_path).stderr


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded Python")
def test_no_kernel_turns_the_gil_back_on():
    code = """
import importlib, pkgutil, sys, treeforge._kernels as kernels
for module in pkgutil.walk_packages(kernels.__path__, "treeforge._kernels."):
    importlib.import_module(module.name)
print(sys._is_gil_enabled())
"""
    result = run_python(code, PACKAGE.parent)
    assert result.stdout == "False\n", result.stderr


def test_show_versions_names_the_instruction_set(capsys):
    tf.show_versions()
    report = capsys.readouterr().out
    for line in (f"treeforge: {tf.__version__}", f"simd: {dispatch.IN_USE} ", f"numpy: {np.__version__}"):
        assert line in report


def test_not_fitted_error_is_also_scikit_learns_even_after_pickling():
    with pytest.raises(sklearn.exceptions.NotFittedError) as caught:
        tf.DecisionTreeRegressor().predict([[0]])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, tf.NotFittedError)
    assert isinstance(copy, sklearn.exceptions.NotFittedError)
    assert copy.args == caught.value.args


def test_a_worker_process_that_has_never_loaded_scipy_grows_sparse_isolation_trees():
    code = """
import joblib, scipy.sparse, treeforge
X = scipy.sparse.random(300, 20, density=0.2, format="csr", random_state=0)
fit = lambda: treeforge.IsolationForest(n_estimators=4, n_jobs=2, random_state=0).fit(X).score_samples(X).tolist()
with joblib.parallel_config(backend="loky"):
    in_workers = fit()
print(in_workers == fit())
"""
    result = run_python(code, PACKAGE.parent)
    assert result.stdout.strip() == "True", result.stderr
