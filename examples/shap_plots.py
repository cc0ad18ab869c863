"""Explain a forest with treeforge, and draw the result with the plots of the shap package.

    python examples/shap_plots.py [PICTURE]

Needs shap, matplotlib and scikit-learn, which has the data: Efron, Hastie, Johnstone and Tibshirani's diabetes study.
"""

import sys

import matplotlib.pyplot as plt
import shap
from sklearn.datasets import load_diabetes

from treeforge import RandomForestRegressor
from treeforge.explain import shap_values

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
forest = RandomForestRegressor(300, min_samples_leaf=5, n_jobs=-1, random_state=0).fit(X, y)

explanation = shap_values(forest, X).to_shap()

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4.5), layout="constrained")
shap.plots.beeswarm(explanation, ax=left, plot_size=None, show=False)
shap.plots.scatter(explanation[:, "bmi"], color=explanation[:, "s5"], ax=right, show=False)
left.set_title("Each dot is one patient")
right.set_title("What the body mass index adds to the prediction")

path = sys.argv[1] if len(sys.argv) > 1 else "shap_plots.png"
figure.savefig(path, dpi=110)
print(f"Drew {path}")
