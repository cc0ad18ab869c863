"""Text that stands for numbers or times, and levels that are written otherwise at predict."""

import datetime as dt
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from reading import NAN, at_predict, every_library, fitted, one_column
from sklearn.pipeline import make_pipeline

from treeforge import DataWarning, DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("error")

AMOUNTS = [f"{number}.0" for number in range(100)]
DAYS = pd.date_range("2025-01-01", periods=60)
NOON = dt.datetime(2025, 6, 1, 12)
PLANS = ["basic", "gold", "plus"]


def test_amounts_held_as_text_predict_as_numbers_do():
    for y in (np.arange(100.0), AMOUNTS, pl.Series(map(str, range(100)))):
        tree = DecisionTreeRegressor().fit(one_column(AMOUNTS), y)
        assert_array_equal(tree.predict(one_column(["3.2", "96.7"])), [3, 97])


def test_a_target_that_is_no_number_is_named():
    with pytest.raises(ValueError, match=r"y must hold numbers, not text such as '\?'"):
        DecisionTreeRegressor().fit(one_column(AMOUNTS), [*AMOUNTS[1:], "?"])


@every_library
@pytest.mark.parametrize(
    ("texts", "kind", "parsed"),
    [
        (["1.5", " 2 ", "-1e3", "+.5", "inf", "nan"], "number", [1.5, 2, -1000, 0.5, np.inf, NAN]),
        (["2025-06-01", " 1969-12-31", "2025-07"], "date", np.array(["2025-06-01", "1969-12-31", "2025-07"], "M8[D]")),
        (["2025-06-01T12:00", "2025-06-01 12:00:00.25", "2025-06-01"], "datetime", None),
        (["2025-06-01T12:00:00.123456789", "1960-01-01t00:00"], "datetime", None),
        (["0001-01-01T00:00:00.0000000", "9999-12-31"], "datetime", [dt.datetime.min, dt.datetime(9999, 12, 31)]),
        (["2025-06-01T12:00Z", "2025-06-01 12:00:00+02:00", "2025-06-01T12:00-0330"], "instant", None),
        (["09:30", "23:59:59.5"], "time", [dt.time(9, 30), dt.time(23, 59, 59, 500000)]),
    ],
)
def test_text_is_read_as_what_it_spells_and_blank_cells_are_missing(convert, texts, kind, parsed):
    if parsed is None:
        parsed = pd.to_datetime([text.upper() for text in texts], format="ISO8601", utc=kind == "instant")
    numbers, schema = fitted(convert(pa.table({"c": [*texts, "", " \t", None]})))
    assert_array_equal(numbers[:, 0], [*fitted(one_column(parsed))[0][:, 0], NAN, NAN, NAN])
    assert (schema.encoded[0].kind if schema.encoded else "number") == kind
    assert schema.levels is None
    assert_array_equal(at_predict(parsed, [*texts, " "]), numbers[: len(texts) + 1, 0])


@pytest.mark.parametrize(
    "texts",
    [
        ["1", "2", "007"],
        ["1E5", "2E3"],
        ["1.5", "1_0"],
        ["1.5", "?"],
        ["2025", "today"],
        ["2025-06-01", "2025-02-30"],
        ["2025-06-01T12:00", "2025-06-01T12:00Z"],
        ["2025-06-01", "12:00"],
        ["true", "false"],
    ],
)
def test_any_other_text_is_levels(texts):
    assert fitted(one_column([*texts, " "]))[1].levels[0].tolist() == sorted(texts)


@pytest.mark.parametrize("texts", [AMOUNTS, [f"id{number}" for number in range(200)], list(DAYS.astype(str))])
def test_declared_categories_are_neither_parsed_nor_doubted(texts):
    declared = pd.Categorical(texts), pl.Series(texts, dtype=pl.Categorical), pa.array(texts).dictionary_encode()
    for schema in (*(fitted(one_column(column))[1] for column in declared), fitted(one_column(texts), ["c"])[1]):
        assert schema.levels[0].tolist() == sorted(texts)


@every_library
@pytest.mark.parametrize(
    ("texts", "what", "cell"),
    [
        ([*AMOUNTS, "?"], "numbers", r"\?"),
        ([*AMOUNTS, "1,000.5"], "numbers", "1,000.5"),
        ([str(number) for number in range(21)], "numbers", "0"),
        ([amount.replace(".", ",") for amount in AMOUNTS], "numbers", "0,0"),
        ([f"${amount}" for amount in AMOUNTS], "numbers", r"\$0.0"),
        ([f"{amount} %" for amount in AMOUNTS], "numbers", "0.0 %"),
        ([*DAYS.astype(str), "unknown"], "dates", "unknown"),
        (list(DAYS.strftime("%d/%m/%Y")), "dates", "01/01/2025"),
        (list(DAYS.strftime("%d.%m.%Y %H:%M")), "dates", "01.01.2025 00:00"),
        (list(DAYS.strftime("%b %d, %Y")), "dates", "Feb 01, 2025"),
        ([f"id{number}" for number in range(101)], "an identifier", "id0"),
    ],
)
def test_doubtful_levels_are_warned_of_with_a_cell(convert, texts, what, cell):
    with pytest.warns(DataWarning, match=f"Column 'c' of X looks like {what}.*'{cell}'.*categorical_features") as found:
        _, schema = fitted(convert(pa.table({"c": texts})))
    assert len(found) == 1
    assert schema.levels[0].tolist() == sorted(texts)


@pytest.mark.parametrize(
    "texts",
    [
        [*map(str, range(20)), " "],
        [f"id{number}" for number in range(100)],
        [f"shop{number}" for number in range(200)] * 2,
        [*map(str, range(40)), *(f"B{number}" for number in range(20))],
    ],
)
def test_ordinary_levels_are_not_warned_of(texts):
    assert fitted(one_column(texts))[1].n_levels[0] == len(set(texts) - {" "})


def test_a_warning_points_at_the_line_of_the_user():
    for model in (DecisionTreeRegressor(), make_pipeline(DecisionTreeRegressor())):
        with pytest.warns(DataWarning) as found:
            model.fit(one_column([*AMOUNTS, "?"]), range(101))
        assert found[0].filename == __file__


def test_dates_as_text_predict_the_days_between():
    tree = DecisionTreeRegressor().fit(one_column(DAYS[::2].astype(str)), np.arange(30))
    for later in (DAYS[1::2].astype(str), DAYS[1::2], DAYS[1::2].strftime("%Y-%m-%dT23:00")):
        assert_array_equal(tree.predict(one_column(later)), np.arange(30))


@pytest.fixture(params=[1, 20], ids=["few rows", "many rows"])
def later(request):
    """`at_predict`, by the quick way or by that for large tables."""

    def read(at_fit, cells, categorical_features=None):
        column = pd.Series(cells * request.param, dtype=None if len(set(map(type, cells))) == 1 else object)
        return at_predict(at_fit, column, categorical_features)[: len(cells)].tolist()

    return read


@pytest.mark.parametrize(
    ("at_fit", "cells", "numbers"),
    [
        ([1.0], ["3.5", 4, " 5 ", "", None], [3.5, 4, 5, NAN, NAN]),
        ([True], ["True", "false", " TRUE"], [1, 0, 1]),
        (["101", "102", "B7"], [102, 103], [1, NAN]),
        (["101", "102", "B7"], [102.0, NAN], [1, NAN]),
        (["101", "102", "B7"], ["B7", 101, None], [2, 0, NAN]),
        (["00501", "1.50", "x"], [501, 1.5], [0, 1]),
        (["FALSE", "true", "x"], [True, False], [1, 0]),
        (["2025-06-01", "never"], [NOON.date()], [0]),
        (["2025-06-01 14:00+02:00", "never"], [NOON.replace(tzinfo=dt.UTC)], [0]),
        (["12:00", "never"], [NOON.time()], [0]),
        (pd.Categorical([5, 2**60, 2**60 + 1]), ["5.0", str(2**60 + 1), "6"], [0, 2, NAN]),
        (pd.Categorical([NOON]), ["2025-06-01T12:00", "2025-06-01"], [0, NAN]),
        (
            [dt.timedelta(1)],
            ["P1DT0H1M0.5S", "PT2H", "1 days 00:00:01", "-1 day, 23:59:59"],
            [86460.5, 7200, 86401, -1],
        ),
        (pd.Categorical(["", "a"]), ["", "a"], [0, 1]),
    ],
)
def test_a_cell_is_converted_to_the_kind_at_fit(later, at_fit, cells, numbers):
    assert_array_equal(later(at_fit, cells), numbers)


@pytest.mark.parametrize(
    ("at_fit", "cells", "named"),
    [
        ([1.0], ["1", "2,5", "3"], "'2,5'"),
        ([1.0], ["1_0"], "'1_0'"),
        ([NOON], ["2025-06-01", "03/04/2025"], "'03/04/2025'"),
        ([NOON], ["2025-06-01", "2025-06-01T12:00Z"], "'2025-06-01T12:00Z'"),
        ([NOON], ["today"], "'today'"),
        ([NOON.replace(tzinfo=dt.UTC)], ["2025-06-01T12:00"], "'2025-06-01T12:00'"),
        (pd.Categorical([101, 102]), ["101", "B7"], "'B7'"),
        ([dt.timedelta(1)], ["P1M"], "'P1M'"),
        (PLANS, [2], "2"),
        (["01", "1", "x"], [1], "1, which could be '01' or '1'"),
        ([str(2**60 + 1), "x"], [float(2**60 + 1)], "lost digits"),
    ],
)
def test_a_cell_without_one_meaning_is_refused_by_name(later, at_fit, cells, named):
    with pytest.raises(ValueError, match=f"Column 'c' of X held .*{named}"):
        later(at_fit, cells)


def test_a_category_that_no_row_has_is_not_read():
    assert_array_equal(at_predict([1.0], pd.Categorical(["1.5"] * 20, ["1.5", "?"])), [1.5] * 20)
    assert_array_equal(at_predict(PLANS, pd.Categorical(["gold"] * 20, ["gold", "GOLD"])), [1] * 20)


def test_a_level_in_other_spacing_or_case_is_matched_with_a_warning(later):
    with pytest.warns(DataWarning, match="Column 'c' of X has ' basic'.* read as 'basic'.* 1 more"):
        assert_array_equal(later(PLANS, ["GOLD", " basic", "plus", "new"]), [1, 0, 2, NAN])
    with pytest.warns(DataWarning, match="read as 'Zürich'"):
        assert later(["Bern", "Zürich"], ["Zu\u0308rich"]) == [1]


@pytest.mark.parametrize(("levels", "cell"), [(["GOLD", "gold"], "Gold"), (["102", "B7"], "0102")])
def test_a_cell_that_only_resembles_levels_is_missing_with_a_warning(later, levels, cell):
    with pytest.warns(DataWarning, match=f"has '{cell}', which resembles '{levels[0]}'"):
        assert_array_equal(later(levels, [cell, levels[0]]), [NAN, 0])


@pytest.mark.parametrize(("levels", "unknown"), [(PLANS, "B"), (pd.Categorical([1, 2]), 3), (["1", "x"], 3)])
def test_a_large_table_without_any_known_level_is_warned_of(levels, unknown):
    with pytest.warns(DataWarning, match=f"Column 'c' of X has no value that was seen at fit.*{unknown}"):
        at_predict(levels, [unknown] * 60)
    with warnings.catch_warnings(action="error"):
        for cells in ([unknown] * 5, [unknown] * 59 + [levels[0]], [None] * 59 + [unknown]):
            assert np.isnan(at_predict(levels, cells)[0])


def test_numbers_among_codes_are_levels_where_the_column_is_declared():
    codes = [101, 102.0, "B7", "101"]
    for column, wanted in ((pd.Series(codes), ["c"]), (pd.Categorical(codes), None)):
        numbers, schema = fitted(one_column(column), wanted)
        assert schema.levels[0].tolist() == ["101", "102", "B7"]
        assert_array_equal(numbers[:, 0], [0, 1, 2, 0])
        assert_array_equal(at_predict(column, column, wanted), [0, 1, 2, 0])


def test_numbers_beside_text_that_spells_numbers_are_numbers():
    assert_array_equal(fitted(one_column(pd.Series([1.5, "2", " ", 3])))[0][:, 0], [1.5, 2, NAN, 3])


def test_intervals_are_matched_by_their_ends(later):
    ages = pd.cut([5, 30, 70], [0, 18, 65, 120])
    assert_array_equal(later(ages, [pd.Interval(18.0, 65.0), NAN, pd.Interval(0, 18, "left")]), [1, NAN, NAN])
    assert_array_equal(later(ages, ["(65.0, 120.0]", "(0, 18]"]), [2, 0])
    assert_array_equal(later(pd.cut([5], [0.0, 18.0]), [pd.Interval(0, 18)]), [0])
