"""SHAP values, importances, quantiles and neighbors."""
