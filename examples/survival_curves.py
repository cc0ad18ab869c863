"""Draws the picture of docs/survival.md: `python examples/survival_curves.py docs/images/survival.png`.

Needs pandas and matplotlib.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from treeforge import RandomSurvivalForest
from treeforge.explain import oob_importance

# Made-up pumps. Those in slurry wear out, and those of one maker tend to fail early or not at all.
rng = np.random.default_rng(0)
n_pumps = 20_000
pumps = pd.DataFrame(
    {
        "fluid": rng.choice(["water", "oil", "slurry"], n_pumps),
        "maker": rng.choice(["A", "B", "C"], n_pumps),
        "load": rng.uniform(0.3, 1, n_pumps).round(2),
        "paint": rng.choice(["red", "grey"], n_pumps),
    }
)
wear = rng.weibull(3, n_pumps) * np.where(pumps.fluid == "slurry", 30, 60) / pumps.load
flaw = np.where((pumps.maker == "B") & (rng.random(n_pumps) < 0.3), rng.exponential(5, n_pumps), np.inf)
life, watched = np.minimum(wear, flaw), rng.uniform(12, 120, n_pumps)
y = pd.DataFrame({"event": life <= watched, "time": np.minimum(life, watched).round(1)})
pumps.loc[rng.random(n_pumps) < 0.05, "load"] = np.nan

forest = RandomSurvivalForest(min_samples_leaf=30, oob_score=True, n_jobs=-1, random_state=0).fit(pumps, y)
new = pd.DataFrame({"fluid": ["water", "water", "slurry"], "maker": ["A", "B", "A"], "load": 0.7, "paint": "red"})
print(f"The out-of-bag concordance is {forest.oob_score_:.2f}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(10.5, 3.8), width_ratios=[5, 4], layout="constrained")
for pump, curve in zip(new.itertuples(), forest.predict_survival_function(new), strict=True):
    left.step(curve.x, curve.y, where="post", label=f"{pump.fluid}, maker {pump.maker}")
left.set(title="How long will a new pump last at 70% load?", xlabel="Months", ylabel="Chance of still running")
left.set(xlim=(0, 96), ylim=(0, 1.02), xticks=range(0, 97, 12))
left.yaxis.set_major_formatter("{x:.0%}")
left.legend(frameon=False)
oob_importance(forest, pumps, y).plot(right).set_title("What does its life depend on?")

if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=110)
else:
    plt.show()
