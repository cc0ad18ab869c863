import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from reading import LIBRARIES, NAN, at_predict, cells, every_library, fitted, one_column

from treeforge._data.tables import count_rows, read_table, read_training_table

DAY = 86400
CLOCKS_GO_BACK = dt.datetime(2020, 11, 1, 1, 30, tzinfo=ZoneInfo("America/New_York"))
# Each column, and the numbers it stands for.
COLUMNS = {
    "byte": (pa.array([3, 1, 2], pa.uint8()), [3, 1, 2]),
    "float": (pa.array([0.1, None, NAN]), [0.1, NAN, NAN]),
    "half": (pa.array(np.array([0.5, NAN, 2], np.float16)), [0.5, NAN, 2]),
    "another byte": (pa.array([7, 8, 9], pa.uint8()), [7, 8, 9]),
    "integer": (pa.array([2**40, None, -1]), [2**40, NAN, -1]),
    "flag": (pa.array([True, False, True]), [1, 0, 1]),
    "maybe": (pa.array([True, None, False]), [1, NAN, 0]),
    "price": (pa.array([Decimal("0.10"), None, Decimal("19.99")]), [0.1, NAN, 19.99]),
    "date": (pa.array([dt.date(1970, 1, 3), None, dt.date(1969, 12, 31)]), [2 * DAY, NAN, -DAY]),
    "naive": (pa.array([1500, None, -100], pa.timestamp("ms")), [1.5, NAN, -0.1]),
    "zoned": (pa.array([0, None, 10**9], pa.timestamp("ns", "Asia/Tokyo")), [0, NAN, 1]),
    "duration": (pa.array([1, None, -2_500_000], pa.duration("us")), [1e-6, NAN, -2.5]),
    "time": (pa.array([dt.time(1), None, dt.time(0, 0, 1, 500000)]), [3600, NAN, 1.5]),
    "text": (pa.array(["é", None, "z"]), [1, NAN, 0]),
    "bytes": (pa.array([b"a\0", None, b"a"]), [1, NAN, 0]),
    "category": (pa.DictionaryArray.from_arrays([0, None, 2], ["z", "unused", "a"]), [1, NAN, 0]),
    "null": (pa.nulls(3), [NAN] * 3),
    "no text": (pa.nulls(3, pa.string()), [NAN] * 3),
}
TABLE = pa.table({name: column for name, (column, _) in COLUMNS.items()})
NUMBERS = np.array([numbers for _, numbers in COLUMNS.values()]).T
NEWEST = pl.CompatLevel.newest()
NO_LEVELS = pa.DictionaryArray.from_arrays(pa.array([None], pa.int64()), pa.array([], pa.string()))
ABC = pd.DataFrame(np.arange(6.0).reshape(2, 3), columns=["a", "b", "c"])


def as_views(*texts):
    encoded = pa.array(texts).dictionary_encode()
    return pa.DictionaryArray.from_arrays(encoded.indices, encoded.dictionary.cast(pa.string_view()))


@every_library
@pytest.mark.parametrize("rows", [[0, 1, 2], [0, 1, 2] * 6000], ids=["short", "long"])
def test_a_table_gives_the_same_numbers_from_every_library(convert, rows):
    frame = convert(pa.concat_tables([TABLE.take(rows[:2]), TABLE.take(rows[2:])]))
    numbers, schema = fitted(frame)
    assert_array_equal(numbers, NUMBERS[rows])
    assert count_rows(frame) == len(rows)
    assert schema.names.tolist() == list(COLUMNS)
    assert schema.names[schema.n_levels > 0].tolist() == ["text", "bytes", "category"]
    assert schema.names[sorted(schema.booleans)].tolist() == ["flag", "maybe"]


@every_library
def test_any_library_serves_at_predict_with_columns_in_any_order(convert):
    shuffled = TABLE.select(list(COLUMNS)[::-1]).append_column("extra", pa.array([[1], [2], [3]]))
    for at_fit in LIBRARIES.values():
        _, schema = fitted(at_fit(TABLE))
        assert_array_equal(cells(read_table(convert(shuffled), schema)), NUMBERS)
        for row in range(3):  # alone, a missing value leaves its library to guess the column's type
            alone = pa.Table.from_pylist(shuffled.slice(row, 1).to_pylist())
            assert_array_equal(cells(read_table(convert(alone), schema)), NUMBERS[[row]])


@pytest.mark.parametrize(
    ("column", "numbers"),
    [
        (pd.array([1, pd.NA], "Int8"), [1, NAN]),
        (pd.array([1.5, pd.NA], "Float32"), [1.5, NAN]),
        (pd.array([True, pd.NA], "boolean"), [1, NAN]),
        (pd.array(["b", pd.NA, "a"], "string[python]"), [1, NAN, 0]),
        (pd.Series(["b", None, NAN, pd.NA, pd.NaT, np.str_("a")], dtype=object), [1, NAN, NAN, NAN, NAN, 0]),
        (pd.Series([1, 2.5, True, pd.NA, Decimal(4)], dtype=object), [1, 2.5, 1, NAN, 4]),
        (pd.arrays.SparseArray([0, 3, 0]), [0, 3, 0]),
        (pd.PeriodIndex(["1970-02", None], freq="M"), [31 * DAY, NAN]),
        (pd.cut([15, 1, 99], [0, 2, 10, 20]), [2, 0, NAN]),
        (pd.Series([pd.Timestamp(1, tz="UTC"), pd.Timestamp(10**9, tz="Asia/Tokyo")], dtype=object), [1e-9, 1]),
        (pl.Series(["b", None, "a"], dtype=pl.Categorical).to_arrow(compat_level=NEWEST), [1, NAN, 0]),
        (pa.chunked_array([as_views("b", None), as_views("a", "b")]), [1, NAN, 0, 1]),
        (pa.chunked_array([as_views("b", "a")] * 2), [1, 0, 1, 0]),
        (pa.chunked_array([NO_LEVELS, pa.DictionaryArray.from_arrays([0, 1], ["a", None])]), [NAN, 0, NAN]),
        (pa.chunked_array([NO_LEVELS] * 2), [NAN, NAN]),
        (pl.Series([2**70, None], dtype=pl.Int128), [2.0**70, NAN]),
        (pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "m", "a"])), [1, NAN, 0]),
        (pa.array(["b", None, "a"], pa.string_view()), [1, NAN, 0]),
        (pa.array([DAY * 1000, None], pa.date64()), [DAY, NAN]),
        (pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["b", None, "a", "b"]), [1, NAN, 0, 1]),
        (pa.chunked_array([pa.array([name]).dictionary_encode() for name in "ba"]), [1, 0]),
        (pa.chunked_array([pa.DictionaryArray.from_arrays([0, 1], [name, None]) for name in "ba"]), [1, NAN, 0, NAN]),
        (pa.chunked_array([pa.array(pd.Categorical(range(k, k + 100))) for k in (0, 100)]), np.arange(200)),
        (pa.array([Decimal("1.5"), None], pa.decimal32(4, 1)), [1.5, NAN]),
        (pl.Series([Decimal("2.5"), None, Decimal(-1), Decimal("2.5")]), [2.5, NAN, -1, 2.5]),
        (pd.Series([CLOCKS_GO_BACK, CLOCKS_GO_BACK.replace(fold=1)], dtype=object), [1604208600, 1604212200]),
    ],
)
def test_types_of_one_library_are_read(column, numbers):
    assert_array_equal(fitted(one_column(column))[0][:, 0], numbers)
    assert_array_equal(at_predict(column, column), numbers)


def as_read_without_pandas(frame):
    """Arrow shows an extension type that nobody has registered as its storage, with a note."""
    table = pa.table(frame)
    kind = table.schema.types[0]
    notes = {"ARROW:extension:name": kind.extension_name, "ARROW:extension:metadata": kind.__arrow_ext_serialize__()}
    return pa.table([table[0].chunk(0).storage], pa.schema([pa.field("c", kind.storage_type, metadata=notes)]))


@pytest.mark.parametrize("convert", [pa.table, pl.from_pandas, as_read_without_pandas])
@pytest.mark.parametrize(
    "column",
    [
        pd.PeriodIndex(["2020-02", None, "1969-01"], freq="M"),
        pd.PeriodIndex(["2020Q3", "2021Q1", None], freq="Q-MAR"),
        pd.IntervalIndex.from_tuples([(0, 18), None, (18, 65)], closed="left"),
        pd.interval_range(pd.Timestamp("2020-01-01"), periods=3),
    ],
)
def test_periods_and_intervals_pass_through_other_libraries(convert, column):
    if convert is pl.from_pandas:
        pytest.importorskip("polars", "1.36")  # the first to hold extension types
    frame = one_column(column)
    expected, schema = fitted(frame)
    assert_array_equal(fitted(convert(frame))[0], expected)
    assert_array_equal(cells(read_table(convert(frame), schema)), expected)
    assert_array_equal(cells(read_table(frame, fitted(convert(frame))[1])), expected)


def test_binned_numbers_pass_through_other_libraries():
    pytest.importorskip("polars", "1.36")
    frame = one_column(pd.cut([70, NAN, 5], [0, 18, 65, 120]))
    expected, schema = fitted(frame)
    assert_array_equal(fitted(pa.table(frame))[0], expected)
    for later in (pa.table(frame), pl.from_pandas(frame)):
        assert_array_equal(cells(read_table(later, schema)), expected)


@pytest.mark.parametrize("name", ["^x$", "^.*$", "*", ""])
@pytest.mark.parametrize("n_rows", [3, 60])
def test_a_polars_column_may_be_named_like_a_pattern(name, n_rows):
    rows = [0, 1, 2] * (n_rows // 3)
    for column, numbers in COLUMNS.values():
        frame = pl.DataFrame({name: pl.Series(column.take(rows)), "x": np.ones(n_rows, np.uint8), "y": [0.5] * n_rows})
        found, schema = fitted(frame)
        assert_array_equal(found[:, 0], np.take(numbers, rows))
        assert_array_equal(cells(read_table(frame, schema)), found)


def test_a_record_batch_is_a_table():
    numbers, schema = fitted(TABLE.to_batches()[0])
    assert_array_equal(numbers, NUMBERS)
    assert schema.names.tolist() == list(COLUMNS)


@every_library
def test_long_columns_are_read_where_they_lie(convert):
    frame = convert(pa.table({"a": np.zeros(70_000, np.uint8), "b": np.zeros(70_000, np.float32)}))
    first, second = (read_training_table(frame)[0].blocks for _ in range(2))
    assert [block.dtype for block in first] == [np.uint8, np.float32]
    assert all(map(np.shares_memory, first, second))


@every_library
def test_many_short_columns_make_one_block_of_their_own_type(convert):
    frame = convert(pa.table({f"c{k}": np.array([k, 1], np.uint8) for k in range(50)}))
    table, _ = read_training_table(frame)
    assert_array_equal(cells(table), [range(50), [1] * 50])
    assert {block.dtype for block in table.blocks} == {np.dtype(np.uint8)}
    assert len(table.blocks) == 1 or isinstance(frame.dtypes.iloc[0], pd.ArrowDtype)


@every_library
@pytest.mark.parametrize("values", [[[1], [2]], [{"a": 1}, {"a": 2}]])
def test_a_column_of_lists_or_dicts_is_refused_by_name(convert, values):
    with pytest.raises(TypeError, match=r"Column 'tags' of X.*cannot be used"):
        fitted(convert(pa.table({"fine": [1, 2], "tags": values})))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a"] * 200 + [1], "mixes numbers and text"),
        ([dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 1, tzinfo=dt.UTC)], "mixes datetimes with a time zone and"),
        ([(1, 2), (3, 4)], "tuple"),
        ([1j, 2], "complex"),
    ],
)
def test_a_column_of_ambiguous_objects_is_refused_by_name(values, message):
    with pytest.raises(TypeError, match=f"Column 'c' of X.*{message}"):
        fitted(one_column(pd.Series(values, dtype=object)))


@pytest.mark.parametrize(
    "column",
    [
        np.array([2**60, 2**60 + 1]),
        pd.array([2**60, 2**60 + 1, None], "Int64"),
        pa.array([2**60, 2**60 + 1, None]),
        pl.Series([2**60, 2**60 + 1, None]),
        pa.array([2**60, 2**60 + 1], pa.timestamp("ns")),
        pa.array([Decimal(1), Decimal("1.00000000000000000001")]),
    ],
)
def test_values_that_float64_merges_are_warned_of_by_name_unless_they_are_levels(column):
    with pytest.warns(UserWarning, match="Column 'c' of X.*merges"):
        fitted(one_column(column))
    if "decimal" not in str(getattr(column, "type", "")):
        assert_array_equal(at_predict(column, column, ["c"])[:2], [0, 1])


def test_repeated_column_names_are_refused():
    for frame in (ABC[["a", "b", "a"]], pa.table([[1], [2]], names=["a", "a"])):
        with pytest.raises(ValueError, match="more than one column named 'a'"):
            fitted(frame)


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="Collect"):
        count_rows(pl.LazyFrame({"a": [1]}))


@every_library
def test_an_empty_table_is_refused(convert):
    with pytest.raises(ValueError, match="0 sample"):
        fitted(convert(TABLE.slice(0, 0).select([f.name for f in TABLE.schema if f.type != pa.float16()])))


def test_a_column_missing_at_predict_is_named():
    with pytest.raises(ValueError, match=r"lacks.*'b'. Its other columns are 'B'"):
        read_table(ABC.rename(columns={"b": "B"}), fitted(ABC)[1])


def test_columns_are_taken_by_position_where_one_side_has_no_labels():
    for unlabelled in (ABC.to_numpy(), pd.DataFrame(ABC.to_numpy())):
        assert_array_equal(cells(read_table(unlabelled, fitted(ABC)[1])), ABC)
        assert_array_equal(cells(read_table(ABC, fitted(unlabelled)[1])), ABC)
        with pytest.raises(ValueError, match="X has 2 features"):
            read_table(ABC[["a", "b"]], fitted(unlabelled)[1])


@pytest.mark.parametrize("labels", [[0, 1, 2], [5, 3, 4], ["a", 1, 2.5], [("a", 1), ("a", 2), ("b", 1)]])
def test_labels_that_are_not_text_are_matched_but_are_no_feature_names(labels):
    frame = ABC.set_axis(pd.Index(labels), axis=1)
    _, schema = fitted(frame)
    assert schema.names is None
    assert_array_equal(cells(read_table(frame.iloc[:, ::-1], schema)), ABC)


def test_an_array_of_a_frames_values_serves_at_predict_but_one_of_codes_does_not():
    frame = pd.DataFrame({"size": [1.5, 2.5], "colour": ["red", "blue"]})
    numbers, schema = fitted(frame)
    assert_array_equal(cells(read_table(frame.to_numpy(), schema)), numbers)
    with pytest.raises(ValueError, match="Column 1 of X held text at fit, but now holds numbers"):
        read_table(numbers, schema)


def test_categorical_features_adds_columns_by_name():
    frame = ABC.assign(text=["x", "y"])
    assert_array_equal(fitted(frame, ["b"])[1].n_levels, [0, 2, 0, 2])
    assert_array_equal(fitted(frame, frame.columns[:1])[1].n_levels, [2, 0, 0, 2])
    with pytest.raises(ValueError, match="categorical_features names 'B'"):
        fitted(frame, ["B"])
