"""Find odd payments in a raw table, say why each is odd, and draw the scores: python examples/outliers.py [file.png]"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import treeforge

LABEL_BOX = {"boxstyle": "round", "facecolor": "white", "edgecolor": "grey"}

rng = np.random.default_rng(0)
usual = pd.DataFrame(
    {
        "amount": rng.normal(60, 15, 5000).round(2),
        "hour": rng.normal(14, 2.5, 5000).round(1),
        "shop": rng.choice(["grocer", "baker", "chemist"], 5000, p=[0.6, 0.25, 0.15]),
    }
)
forest = treeforge.IsolationForest(contamination=0.01, random_state=0).fit(usual)

new = pd.DataFrame(
    {"amount": [58, 140, 40, 61], "hour": [14, 20, 3, 13], "shop": ["grocer", "baker", "chemist", "casino"]}
)
# SHAP values share out a row's path length. The feature that shortens it most is the main reason.
reasons = new.columns[treeforge.explain.shap_values(forest, new).values.argmin(axis=1)]
is_outlier = forest.predict(new) < 0
print(new.assign(score=forest.score_samples(new).round(2), why=np.where(is_outlier, reasons, "")))

chart = Figure(figsize=(7, 4.2), dpi=110, layout="constrained")
axes = chart.subplots()
dots = axes.scatter(usual.hour, usual.amount, c=forest.score_samples(usual), s=7, cmap="magma", vmax=-0.35)
axes.scatter(new.hour[is_outlier], new.amount[is_outlier], marker="X", s=90, color="tab:cyan", edgecolor="black")
for row, reason in zip(new[is_outlier].itertuples(), reasons[is_outlier], strict=True):
    label = f"odd {reason}: {getattr(row, reason)}"
    axes.annotate(label, (row.hour, row.amount), (0, 13), textcoords="offset points", ha="center", bbox=LABEL_BOX)
axes.set(title="Past payments by their score, and three new outliers", xlabel="hour of the day", ylabel="amount")
axes.set(xlim=(0, 24), ylim=(0, 160), xticks=range(0, 25, 3))
chart.colorbar(dots, label="score (lower is more unusual)")
chart.savefig(sys.argv[1] if len(sys.argv) > 1 else "outliers.png")
