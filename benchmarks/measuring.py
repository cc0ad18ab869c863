"""Clocks and memory gauges."""

import multiprocessing
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from treeforge._training.builder import count_bytes

from .libraries import build, native_form

SPAWN = multiprocessing.get_context("spawn")


def timed(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def fastest(call, at_least, seconds):
    """The shortest time of `call`, repeated `at_least` times and then until `seconds` are spent."""
    times = []
    while len(times) < at_least or sum(times) < seconds:
        times.append(timed(call))
    return min(times)


def fit_seconds(model, data, at_least=1, seconds=0.0):
    """The time from data to a first prediction, so that work put off until then counts too."""
    X, first_row = native_form(model, data.X), native_form(model, data.X[:1])

    def fit():
        model.fit(X, data.y, sample_weight=data.weights)
        model.predict(first_row)

    return fastest(fit, at_least, seconds)


def score(work, predicted, y):
    """Accuracy, or R²."""
    return float(np.mean(predicted == y) if work.classifies else 1 - np.mean((predicted - y) ** 2 / y.var(axis=0)))


def pickled_megabytes(model):
    return len(pickle.dumps(model)) / 1e6


def resident_megabytes(field):
    """Linux's count for this process: "VmRSS" now, or "VmHWM" at its peak."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


class Footprint(NamedTuple):
    """One fit: its time, and megabytes."""

    seconds: float
    before: float
    peak: float
    model: float  # the trees' arrays in memory; only treeforge's are counted

    @property
    def working(self):
        """What the fit needed beyond the data and the model."""
        return self.peak - self.before - self.model


def warmed_up(library, work, n_jobs):
    """The estimator, after another has fitted a few rows and so has done the imports."""
    build(library, work, n_jobs).fit(*work.load(scale=0))
    return build(library, work, n_jobs)


def footprint(library, work, n_jobs, scale=1.0):
    """Fit once in a new process, where no earlier work has set the peak."""
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(_footprint, library, work, n_jobs, scale).result()


def _footprint(library, work, n_jobs, scale):
    model, data = warmed_up(library, work, n_jobs), work.load(scale)
    before = resident_megabytes("VmRSS")
    seconds = timed(model.fit, *data)
    peak = resident_megabytes("VmHWM")
    held = sum(count_bytes(tree.tree_.arrays) for tree in model) / 1e6 if library == "treeforge" else np.nan
    return Footprint(seconds + timed(model.predict, data.X[:1]), before, peak, held)
