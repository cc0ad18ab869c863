"""Prints the checksums of some model files, new and rewritten, for `make cross` to compare between platforms."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np

import treeforge as tf


def list_models():
    X = np.random.RandomState(0).randint(50, size=(300, 4), dtype=np.int32) / 7
    y = X[:, 0] * X[:, 1] + X[:, 2]
    X[::9, 0] = np.nan
    yield "classes", tf.RandomForestClassifier(30, criterion="entropy", oob_score=True, random_state=0).fit(X, y // 9)
    yield "values", tf.ExtraTreesRegressor(5, keep_targets=True, random_state=0).fit(X, y, sample_weight=X[:, 3])
    for path in sorted(Path(__file__).parent.glob("frozen/*/*.treeforge")):
        yield f"{path.parent.name}/{path.name}", tf.load(path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.treeforge")
        for name, model in list_models():
            model.save(file)
            print(hashlib.sha256(file.read_bytes()).hexdigest(), name)
