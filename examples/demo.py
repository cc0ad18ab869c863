"""Fit the same forest with treeforge and with scikit-learn, on real and on generated data."""

import time

from sklearn import datasets, ensemble
from sklearn.model_selection import train_test_split

import treeforge

PROBLEMS = [
    ("breast cancer", "RandomForestClassifier", datasets.load_breast_cancer(return_X_y=True)),
    ("handwritten digits", "RandomForestClassifier", datasets.load_digits(return_X_y=True)),
    ("diabetes", "RandomForestRegressor", datasets.load_diabetes(return_X_y=True)),
    ("generated", "RandomForestClassifier", datasets.make_classification(12_000, 28, n_informative=16, random_state=0)),
]

print("100 trees on all cores. The score is accuracy, or R² for diabetes, on a held-out quarter of the rows.")
for name, estimator, (X, y) in PROBLEMS:
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    print(f"\n{name}: {len(X):,} rows, {X.shape[1]} features")
    for label, library in [("treeforge", treeforge), ("scikit-learn", ensemble)]:
        forest = getattr(library, estimator)(n_estimators=100, n_jobs=-1, random_state=0)
        start = time.perf_counter()
        forest.fit(X_train, y_train)
        seconds = time.perf_counter() - start
        print(f"  {label:12}  fit {seconds:7.3f} s   score {forest.score(X_test, y_test):.3f}", flush=True)
