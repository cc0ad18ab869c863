"""What `shap_values` and `shap_interaction_values` return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.decoding import to_values
from treeforge._data.schema import Schema
from treeforge._extras import require
from treeforge.explain import _shap_plots
from treeforge.explain._outputs import Outputs


@dataclass(frozen=True, eq=False)
class Attributions:
    values: NDArray[np.float64]
    base_values: NDArray[np.float64]
    feature_names: list[str] = field(repr=False)
    _rows: NDArray[np.float64] = field(repr=False)  # those explained, as the model's numbers
    _schema: Schema = field(repr=False)
    _outputs: Outputs = field(repr=False)

    def to_shap(self) -> Any:
        """Return a `shap.Explanation`, for the plots of that package.

        Its `data` has the rows as numbers, and its `display_data` has their levels and times.
        """
        shap, schema = require("shap", "to_shap", "shap"), self._schema
        shown = self._rows.astype(object) if schema.encoded or schema.booleans else None
        if shown is not None:
            for position in {*schema.encoded, *schema.booleans}:
                shown[:, position] = to_values(self._rows[:, position], schema, position)
        names = list(map(self._outputs.name, range(len(self._outputs.keys)))) if self.base_values.ndim > 1 else None
        return shap.Explanation(
            self.values, self.base_values, self._rows, shown, feature_names=self.feature_names, output_names=names
        )


class ShapValues(Attributions):
    """`values.sum(axis=1) + base_values` is the prediction."""

    def plot(self, ax: Any = None, *, output: Any = None) -> Any:
        """Draw on a matplotlib Axes, or on a new figure, and return the Axes.

        One row gives the steps from the base value to its prediction. Several give a dot for each row and feature.
        `output` is the class, or the number of a regressor's output, to draw. Without it, one row shows the highest,
        and several rows show each feature's mean effect on all of them.
        """
        values, base = self.values.reshape(*self._rows.shape, -1), self.base_values[0].reshape(-1)
        return _shap_plots.plot_values(ax, values, base, self._rows, self._schema, self._outputs, output)


class ShapInteractionValues(Attributions):
    """`values.sum(axis=2)` are the SHAP values. A pair's interaction is halved between its two cells."""

    def plot(self, ax: Any = None, *, output: Any = None) -> Any:
        """Draw the largest effects of single features and of pairs, and return the matplotlib Axes.

        `output` is the class, or the number of a regressor's output, to draw. Without it, that is the one with the
        largest effects.
        """
        values = self.values.reshape(*self._rows.shape, len(self.feature_names), -1)
        return _shap_plots.plot_interactions(ax, values, self.feature_names, self._outputs, output)
