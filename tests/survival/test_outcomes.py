"""The forms of y, and the concordance index."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from survival_oracle import cohort, concordance, outcomes

from treeforge import RandomSurvivalForest, SurvivalTree
from treeforge._model.concordance import concordance_index

X, Y = cohort(0, n_times=20)
EVENT, TIME = Y["status"], Y["days"]


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame({"event": EVENT, "time": TIME}),
        pd.DataFrame({"time": TIME.astype(int), "id": "a", "event": EVENT.astype(int)}).convert_dtypes(),
        pl.DataFrame({"time": TIME, "event": EVENT * 1.0}),
        pa.table({"event": EVENT, "time": TIME.astype("f4")}),
        {"event": EVENT.tolist(), "time": pd.Series(TIME)},
        [{"time": time, "event": event} for event, time in Y.tolist()],
        np.rec.fromarrays([TIME, EVENT], names="time,event"),
        Y.astype([("dead", "u1"), ("months", ">i4")]),
    ],
)
def test_every_form_of_y_gives_one_model(y):
    expected, found = (SurvivalTree(random_state=0).fit(X, form) for form in (Y, y))
    assert np.array_equal(found.predict(X), expected.predict(X))
    assert np.array_equal(found.unique_times_, expected.unique_times_)
    assert found.score(X, y) == expected.score(X, Y)


def with_cell(column, value):
    y = {"event": EVENT.tolist(), "time": TIME.tolist()}
    y[column][7] = value
    return pd.DataFrame(y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (with_cell("time", -1), "Column 'time' of y .* not negative, but it is -1.0 in row 7"),
        (with_cell("time", None), "Column 'time' of y .* missing in row 7"),
        (with_cell("time", np.inf), "finite .* inf in row 7"),
        (with_cell("event", None), "Column 'event' of y .* missing in row 7"),
        ({"event": EVENT + 1, "time": TIME}, "True or 1 for an event.* 2.0 in row"),
        ({"event": np.where(EVENT, "dead", "alive"), "time": TIME}, "must hold numbers, not text"),
        ({"event": EVENT, "time": TIME.astype("m8[D]")}, "must hold numbers, not durations"),
        ({"event": EVENT, "time": X}, "one value a row"),
        (outcomes(EVENT & False, TIME), "y has no event"),
        (Y[["days", "status"]], "Field 'days' of y must be True or 1"),
        (Y[:-1], "60 rows but .* has 59"),
        (pd.DataFrame({"event": EVENT, "time": TIME})[1:], "60 rows but y has 59"),
        (pd.DataFrame(Y), r"columns 'event' and 'time'.* \['status', 'days'\]"),
        (np.column_stack([EVENT, TIME]), "plain ndarray"),
        ([{"event": True}] * 60, r"has the columns \['event'\]"),
        (None, "It is None"),
    ],
)
def test_a_bad_y_is_refused_with_its_cause(y, message):
    with pytest.raises(ValueError, match=message):
        RandomSurvivalForest(2).fit(X, y)


def test_weights_that_leave_nothing_to_compare_are_refused():
    with pytest.raises(ValueError, match="every row that has weight is censored"):
        SurvivalTree().fit(X, Y, sample_weight=~EVENT)
    with pytest.raises(ValueError, match=r"adds up to 1, .* mean of one"):
        SurvivalTree().fit(X, Y, sample_weight=np.full(60, 1 / 60))


@pytest.mark.parametrize("seed", range(20))
def test_the_concordance_index_counts_every_pair(seed):
    rng = np.random.default_rng(seed)
    _, y = cohort(seed, 80, n_times=[None, 5][seed % 2])
    risk = rng.integers(10, size=80) + rng.choice([0, 6e-9, 1.3e-8], 80)
    weights = rng.integers(3, size=80) * rng.random(80) if seed % 3 else None
    found = concordance_index(np.column_stack([y["status"], y["days"]]), risk, weights)
    assert found == pytest.approx(concordance(y, risk, weights), rel=1e-12)


def test_score_is_the_concordance_of_the_risks():
    tree, weights = SurvivalTree(random_state=0).fit(X, Y), np.arange(60)
    assert tree.score(X, Y) == pytest.approx(concordance(Y, tree.predict(X)))
    assert tree.score(X, Y, weights) == pytest.approx(concordance(Y, tree.predict(X), weights))
    with pytest.raises(ValueError, match="no comparable pair"):
        tree.score(X[:2], outcomes([False, True], [1, 2]))
