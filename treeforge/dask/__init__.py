"""Fitting and predicting on Dask arrays and data frames, for more rows than one machine holds."""

from treeforge.dask._fit import fit
from treeforge.dask._predict import predict, predict_proba

__all__ = ["fit", "predict", "predict_proba"]
