"""A file for training, a file for testing and single rows are read on their own, so their types are guessed apart."""

import csv
import datetime as dt
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from treeforge import DataWarning, RandomForestRegressor

READERS = [
    pd.read_csv,
    lambda file: pd.read_csv(file, dtype_backend="pyarrow"),
    pl.read_csv,
    lambda file: pl.read_csv(file, try_parse_dates=True),
    pyarrow.csv.read_csv,
    lambda file: list(csv.DictReader(io.TextIOWrapper(file, "utf-8"))),
]
START = dt.datetime(2025, 1, 1, 9, 30)
VALUES = {
    "amount": [0.0, 2.5, 7.0, 1250.0, 1300.25, -3.0],
    "day": [START.date() + dt.timedelta(40 * step) for step in range(6)],
    "moment": [START + dt.timedelta(hours=7 * step) for step in range(6)],
    "instant": [START.replace(tzinfo=dt.UTC) + dt.timedelta(hours=step) for step in range(6)],
    "plan": ["basic", "plus", "gold", "Team", "free", "trial"],
    "code": ["101", "102", "B7", "007", "1.5", "2025-06-01"],
    "flag": [True, False] * 3,
}
SPACES = [lambda value: f" {value}", lambda value: f"{value} "]
CASES = [lambda value: str(value).upper(), lambda value: str(value).lower()]
TIMES = [lambda value: value.isoformat(), lambda value: value.isoformat(timespec="milliseconds")]
# These have one meaning, and must give the clean result.
SPELLINGS = {
    "amount": [*SPACES, "{:g}".format, "{:.3f}".format, "{:e}".format, "{:+}".format],
    "day": [*SPACES, "{} 00:00:00".format, "{}T18:00".format],
    "moment": [*SPACES, *TIMES, lambda value: value.isoformat(timespec="minutes")],
    "instant": [
        *SPACES,
        *TIMES,
        "{:%FT%TZ}".format,
        lambda value: value.astimezone(dt.timezone(dt.timedelta(hours=2))),
    ],
    "plan": [*SPACES, *CASES],
    "code": [*SPACES, *CASES],
    "flag": [*SPACES, *CASES, int],
}
# These may be refused or warned of instead.
DOUBTFUL = {
    "amount": ["{:,.2f}".format, lambda value: str(value).replace(".", ","), "${}".format, lambda value: "?"],
    "day": ["{:%b %d, %Y}".format, "{:%Y/%m/%d}".format, "{:%Y%m%d}".format],
    "moment": ["{:%Y/%m/%d %H:%M}".format, "{}Z".format],
    "instant": ["{:%F %T}".format],
    "code": [lambda value: f"{value}.0" if value.isdigit() else value],
    "flag": [lambda value: "yes" if value else "no"],
}


def read(reader, rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(VALUES))
    writer.writeheader()
    writer.writerows(rows)
    return reader(io.BytesIO(text.getvalue().encode()))


def make_rows(rng, n_rows):
    """About one cell in seven is missing."""
    picks = rng.integers(7, size=(n_rows, len(VALUES)))
    return [{name: [*VALUES[name], None][pick] for name, pick in zip(VALUES, row, strict=True)} for row in picks]


TRAINING = make_rows(np.random.default_rng(0), 80)
TARGET = np.random.default_rng(1).normal(size=80)
CLEAN = RandomForestRegressor(10, random_state=0).fit(TRAINING, TARGET)


def predict(model, table):
    """The predictions, or None, and all that was said."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        try:
            return model.predict(table), " ".join(str(warning.message) for warning in caught)
        except ValueError as error:
            return None, str(error)


@settings(derandomize=True, max_examples=50, deadline=None, report_multiple_bugs=False)
@given(st.data(), st.sampled_from(READERS[:-1]), st.sampled_from(READERS), st.sampled_from(list(VALUES)), st.booleans())
def test_files_and_rows_give_the_same_predictions_or_name_the_cell(data, first_reader, later_reader, name, doubtful):
    model = RandomForestRegressor(10, random_state=0).fit(read(first_reader, TRAINING), TARGET)
    rows = make_rows(np.random.default_rng(data.draw(st.integers(0, 1000))), 24)
    expected = CLEAN.predict(rows)
    doubtful = doubtful and name in DOUBTFUL
    spell = data.draw(st.sampled_from((DOUBTFUL if doubtful else SPELLINGS)[name]))
    for row in rows[:: data.draw(st.sampled_from([1, 3]))]:
        row[name] = " " if row[name] is None else spell(row[name])

    for part in (slice(None), *(slice(row, row + 1) for row in range(4))):
        try:
            table = read(later_reader, rows[part])
        except pl.exceptions.ComputeError:  # Polars refuses times that begin with a space
            reject()
        predicted, message = predict(model, table)
        if not doubtful:
            assert_array_equal(predicted, expected[part], message)
        elif not np.array_equal(predicted, expected[part]):
            assert f"Column {name!r}" in message
            shown = [record[name] for record in table] if isinstance(table, list) else list(table[name])
            assert any(str(cell).strip()[:10] in message for cell in shown if str(cell).strip())
