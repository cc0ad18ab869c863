"""The out-of-bag score against the number of trees."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._estimators.base import n_jobs_of
from treeforge._kernels.table.layout import Sparse
from treeforge._training.scoring import find_score
from treeforge.explain import _drawing as drawing
from treeforge.explain._training_data import name_score, read_training_data, warn_of_hidden_classes

MOST_POINTS = 20  # a score can cost as much as a tree, so not every number of trees gets one


@dataclass(frozen=True, eq=False)
class Curve:
    """`scores[i]` is the out-of-bag score of the first `n_trees[i]` trees."""

    n_trees: NDArray[np.intp]
    scores: NDArray[np.float64]
    _score_name: str = field(repr=False)

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve on a matplotlib Axes, or on a new figure, and return the Axes."""
        ax = drawing.start_axes(ax)
        ax.plot(self.n_trees, self.scores, "o-", color=drawing.BLUE, markersize=4)
        ax.grid(axis="y", alpha=0.3)
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        drawing.set_label(ax.xaxis, "Number of trees")
        drawing.set_label(ax.yaxis, f"Out-of-bag {self._score_name}")
        return ax


def oob_curve(forest: Any, X: Any, y: Any, scoring: Any = None) -> Curve:
    """Return the out-of-bag score of a forest's first trees, for up to 20 numbers of them from one to all.

    `X` and `y` must be the training data. `scoring` takes what `oob_score` does, and None is what `score` measures.
    The result has `n_trees`, `scores` and `plot`. Each score is over the rows that one of those trees left out.
    """
    fitted, data = read_training_data(forest, X, y, "oob_curve")
    score, n_jobs = find_score(scoring, data.task, data.targets, "scoring", 2), n_jobs_of(forest)
    n_trees, has_weight, scores = _choose_points(len(fitted.trees)), data.sampler.has_weight, []
    for votes in fitted.predictor(n_jobs).stage_out_of_bag(
        by_row(data.table) if isinstance(data.table, Sparse) else data.table,
        lambda tree: data.sampler.mark_bag(fitted.seeds[tree]),
        n_trees.tolist(),
        n_jobs,
    ):
        missed = np.isnan(votes[:, 0])
        scored = np.flatnonzero(has_weight & ~missed)
        scores.append(score(data.targets.take(scored, axis=0), votes.take(scored, axis=0)) if len(scored) else np.nan)
    warn_of_hidden_classes(missed, data, "oob_curve")
    return Curve(n_trees, np.array(scores, np.float64), name_score(scoring, data.task))


def _choose_points(n_trees: int) -> NDArray[np.intp]:
    """The steps grow with the count, as the score changes most among the first trees."""
    steps = np.arange(min(n_trees, MOST_POINTS))
    return steps + 1 + (n_trees - len(steps)) * steps**3 // max(steps[-1], 1) ** 3
