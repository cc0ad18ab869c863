"""Draws the README's picture: `python examples/picture.py docs/images/tree.png`. Needs pandas and matplotlib."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from treeforge import DecisionTreeClassifier, plot_tree

# Made-up journeys to work, with a number that has missing values, a category and a date.
rng = np.random.default_rng(0)
n_trips = 2000
trips = pd.DataFrame(
    {
        "km": rng.gamma(2, 2.5, n_trips).round(1),
        "weather": rng.choice(["sun", "clouds", "fog", "rain", "snow"], n_trips),
        "day": (np.datetime64("2025-01-01") + rng.integers(365, size=n_trips)).tolist(),
    }
)
is_wet, has_tram = trips.weather.isin(["rain", "snow"]), trips.day > pd.Timestamp("2025-06-30").date()
way = np.select([trips.km < 2.5, ~is_wet, has_tram], ["walk", "bike", "tram"], "car")
way = np.where(rng.random(n_trips) < 0.1, rng.permutation(way), way)
trips.loc[(trips.km > 2.5) & (rng.random(n_trips) < 0.05), "km"] = np.nan

tree = DecisionTreeClassifier(max_leaf_nodes=4, random_state=0).fit(trips, way)

figure = plt.figure(figsize=(5.8, 4.2))
plot_tree(tree, ax=figure.add_axes((0, 0, 1, 1)), filled=True, rounded=True, impurity=False)
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=150, bbox_inches="tight")
else:
    plt.show()
