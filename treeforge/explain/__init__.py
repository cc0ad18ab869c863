"""What a fitted model has learnt: which features matter and how, why a row got its prediction, and which are alike."""

from treeforge.explain._curve import oob_curve
from treeforge.explain._dependence import partial_dependence
from treeforge.explain._importance import oob_importance
from treeforge.explain._neighbors import neighbors
from treeforge.explain._shap import shap_interaction_values, shap_values

__all__ = ["neighbors", "oob_curve", "oob_importance", "partial_dependence", "shap_interaction_values", "shap_values"]
