"""From a raw table to a saved model and back: `python examples/table_to_file.py`. Needs pandas."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import treeforge

# Made-up parcels, as from a database: text, missing values, an ordered category, a boolean and a time.
rng = np.random.default_rng(0)
n_parcels = 20_000
parcels = pd.DataFrame(
    {
        "depot": rng.choice(["Bergen", "Cork", "Graz", "Lille", "Porto", "Turku"], n_parcels),
        "size": pd.Categorical(rng.choice(["S", "M", "L"], n_parcels), ["S", "M", "L"], ordered=True),
        "km": rng.gamma(2, 150, n_parcels).round(),
        "express": rng.random(n_parcels) < 0.2,
        "sent": pd.Timestamp("2025-01-01", tz="UTC") + pd.to_timedelta(rng.integers(365 * 24, size=n_parcels), "h"),
    }
)
strain = parcels.km / 300 + parcels.depot.isin(["Cork", "Turku"]) + (parcels["size"] == "L") - parcels.express
strain += 2 * (parcels.sent.dt.month == 12) + rng.normal(scale=0.3, size=n_parcels)
parcels["arrival"] = np.where(strain > 2, "late", "on time")
parcels.loc[rng.random(n_parcels) < 0.05, "km"] = np.nan
parcels.loc[rng.random(n_parcels) < 0.05, "depot"] = None

X, y = parcels.drop(columns="arrival"), parcels["arrival"]
forest = treeforge.RandomForestClassifier(oob_score=True, n_jobs=-1, random_state=0).fit(X, y)
print(f"Out-of-bag accuracy: {forest.oob_score_:.3f}")

with TemporaryDirectory() as folder:
    path = Path(folder, "parcels.treeforge")
    forest.save(path)
    print(f"The file has {path.stat().st_size / 1e6:.1f} MB.")
    loaded = treeforge.load(path)
print("The loaded model predicts the same:", np.array_equal(loaded.predict_proba(X), forest.predict_proba(X)))

# A later table: the columns in another order, one more of them, another time zone, and a depot that is new.
new = pd.DataFrame(
    {
        "parcel": ["A-1", "A-2", "A-3"],
        "sent": pd.to_datetime(["2025-03-03 09:00", "2025-12-20 17:30", None]).tz_localize("Europe/Dublin"),
        "express": [True, False, False],
        "km": [120, 640, None],
        "size": ["S", "L", "M"],
        "depot": ["Graz", "Cork", "Tartu"],
    }
)
print(new.assign(arrival=loaded.predict(new)).to_string(index=False))
