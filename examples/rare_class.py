"""From a raw table with one fraud in a hundred rows to a judged forest and its pictures.

    python examples/rare_class.py [PICTURE]

Needs pandas, matplotlib and scikit-learn.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from treeforge import RandomForestClassifier
from treeforge.explain import oob_curve, oob_importance, partial_dependence, shap_values

# Made-up payments. Fraud favours large sums at night, gift cards, and the months from July on.
rng = np.random.default_rng(0)
n_rows = 40_000
payments = pd.DataFrame(
    {
        "amount": rng.lognormal(4, 1, n_rows).round(2),
        "goods": rng.choice(["food", "fuel", "clothes", "travel", "electronics", "gift cards"], n_rows),
        "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=n_rows), unit="D"),
        "hour": rng.integers(24, size=n_rows),
        "abroad": rng.random(n_rows) < 0.15,
        "holder's age": rng.integers(18, 85, n_rows),
    }
)
odds = np.exp(
    -7.6
    + 3.5 * ((payments.amount > 120) & (payments.hour < 6))
    + payments.goods.map({"gift cards": 2.5, "electronics": 1.2}).fillna(0)
    + 1.5 * payments.abroad
    + 1.2 * (payments.day >= "2025-07-01")
)
outcome = np.where(rng.random(n_rows) < odds / (1 + odds), "fraud", "clean")
payments.loc[rng.random(n_rows) < 0.05, "goods"] = None

# Every tree sees as many frauds as clean payments, so the probabilities rank payments, but overstate the risk.
# Accuracy is no measure here: it is 99% for a forest that finds nothing.
forest = RandomForestClassifier(
    100, sampling="balanced", min_samples_leaf=5, oob_score="roc_auc", n_jobs=-1, random_state=0
).fit(payments, outcome)
print(f"{np.mean(outcome == 'fraud'):.1%} are fraud. The out-of-bag ROC AUC is {forest.oob_score_:.3f}.")
suspects = payments.iloc[np.argsort(-forest.oob_decision_function_[:, 1])]
sample = payments.sample(1000, random_state=0)

figure, axes = plt.subplots(3, 2, figsize=(12, 10), layout="constrained")
figure.get_layout_engine().set(hspace=0.06)
figure.suptitle("The forest saw fraud as half of all payments, so its probabilities rank them, but overstate the risk.")
results = {
    "Are there enough trees?": oob_curve(forest, payments, outcome, "roc_auc"),
    "What does the forest rely on?": oob_importance(forest, payments, outcome, "neg_log_loss"),
    "Which goods look suspicious?": partial_dependence(forest, sample, "goods"),
    "Since when?": partial_dependence(forest, sample, "day"),
    "Which sums, at what hour?": partial_dependence(forest, sample, ("hour", "amount")),
    "Why is this payment the most suspicious?": shap_values(forest, suspects[:1], background=sample[:100]),
}
for ax, (question, result) in zip(axes.flat, results.items(), strict=True):
    result.plot(ax).set_title(question)

if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=90)
else:
    plt.show()
