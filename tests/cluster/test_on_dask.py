import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from cluster_cases import assert_ordinary, assert_same_trees, numbers, shops
from numpy.testing import assert_array_equal
from scipy import sparse

import treeforge as tf
from treeforge.dask import _memory

pytestmark = pytest.mark.usefixtures("client")


def classifier(n_trees=6, **arguments):
    return tf.RandomForestClassifier(n_trees, random_state=0, **arguments)


def in_chunks(*arrays, rows=200):
    return [da.from_array(array, chunks=(rows, *array.shape[1:])) for array in arrays]


def in_parts(*frames, n=4):
    return [dd.from_pandas(frame, npartitions=n) for frame in frames]


def count_deliveries(client, prefix):
    """How often each worker has fetched a key with this prefix from another."""

    def count(dask_worker):
        return sum(str(key).startswith(prefix) for entry in dask_worker.transfer_incoming_log for key in entry["keys"])

    return sorted(client.run(count).values())


class TestPlainFit:
    def test_the_forest_is_the_local_one_and_the_table_moves_once(self, client):
        X, y = numbers(4_000)
        with joblib.parallel_config(backend="dask"):
            forest = classifier(40, oob_score=True, max_depth=5).fit(X, y)
        assert count_deliveries(client, "TreePlan") == [0, 1]  # the other worker had it from the client
        local = classifier(40, oob_score=True, max_depth=5).fit(X, y)
        assert_same_trees(forest, local)
        assert_array_equal(forest.oob_decision_function_, local.oob_decision_function_)

    @pytest.mark.parametrize("table", [shops(100)[0], sparse.random_array((100, 9), density=0.3, random_state=0)])
    def test_any_table_gives_the_local_forest(self, table):
        forest, y = tf.ExtraTreesRegressor(5, random_state=0, keep_targets=True, ccp_alpha=0.01), np.arange(100) % 7
        local = forest.__sklearn_clone__().fit(table, y, y + 0.5)
        with joblib.parallel_config(backend="dask"):
            assert_same_trees(forest.fit(table, y, y + 0.5), local)

    def test_fits_that_are_tasks_themselves_do_not_block_the_workers(self):
        X, y = numbers()
        with joblib.parallel_config(backend="dask"):
            forests = joblib.Parallel()(joblib.delayed(classifier(n_jobs=-1).fit)(X, y) for _ in range(3))
        assert_same_trees(forests[-1], classifier().fit(X, y))


class TestFitOnPartitions:
    @pytest.mark.parametrize(
        ("forest", "targets"),
        [
            (classifier(class_weight="balanced", max_samples=0.5, ccp_alpha=0.002), lambda y: y),
            (tf.ExtraTreesClassifier(3, random_state=0), lambda y: np.c_[np.sort(y), y > 0]),
            (tf.RandomForestRegressor(3, random_state=0, keep_targets=True, criterion="poisson"), np.sort),
        ],
    )
    def test_a_sample_of_all_rows_gives_the_local_forest(self, forest, targets):
        X, y = numbers()
        fitted = tf.dask.fit(forest, da.from_array(X, chunks=(250, 3)), da.from_array(targets(y), chunks=170))
        assert fitted.sample_rows_ == 600
        assert not forest.__sklearn_is_fitted__()
        assert fitted.get_params() == forest.get_params()
        assert_same_trees(fitted, forest.__sklearn_clone__().fit(X, targets(y)))

    def test_classes_and_levels_of_single_partitions_make_the_local_schema(self):
        X, y = shops()
        frame = in_parts(X.assign(label=y, part=X.index // 100), n=6)[0]
        frame = frame[frame["part"] != 1]  # leaves one partition empty
        fitted = tf.dask.fit(classifier(), frame.drop(columns=["label", "part"]), frame["label"])
        local = classifier().fit(X[X.index // 100 != 1], y[X.index // 100 != 1])
        assert_same_trees(fitted, local)
        assert_array_equal(fitted.predict(X), local.predict(X))
        assert fitted.feature_names_in_.tolist() == X.columns.tolist()

    def test_files_whose_columns_differ_in_type_are_read_as_one_table(self):
        X, y = shops()
        parts = [X[:300].assign(note=np.nan, floor=X["floor"][:300] * 1.0), X[300:].astype({"town": "category"})]
        with dask.config.set({"dataframe.convert-string": False}):
            frame = dd.from_delayed(list(map(dask.delayed, parts)), meta=X[:0], verify_meta=False)
            assert_same_trees(tf.dask.fit(classifier(), frame, *in_parts(y, n=2)), classifier().fit(X, y))

    def test_parquet_files_stay_aligned_with_their_labels(self, tmp_path):
        X, y = shops()
        in_parts(X.assign(label=y), n=6)[0].to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
        fitted = tf.dask.fit(classifier(), frame[["sales", "town", "floor", "size"]], frame["label"])
        assert_same_trees(fitted, classifier().fit(X[["sales", "town", "floor", "size"]], y))

    def test_samples_of_a_table_sorted_by_label_give_a_sound_forest(self):
        X, y = shops(3_000)
        forest = tf.dask.fit(classifier(20), *in_parts(X, y, n=5), sample_rows=500)
        local = classifier(20, max_samples=500).fit(X, y)
        assert forest.score(X, y) >= local.score(X, y) - 0.02
        assert forest.score(X[-40:], y[-40:]) >= local.score(X[-40:], y[-40:]) - 0.1  # the class of one partition
        assert all(400 < tree.tree_.n_node_samples[0] <= 500 for tree in forest)

    @pytest.mark.parametrize(
        "forest", [classifier(3, class_weight="balanced", max_samples=0.5), tf.ExtraTreesClassifier(3, random_state=0)]
    )
    def test_weights_give_the_local_forest_also_where_a_partition_has_none(self, forest):
        X, y = shops()
        weights = pd.Series(np.arange(600) % 4 * 0.3).where((X.index >= 150) & (X["town"] != "Metz"), 0)
        fitted = tf.dask.fit(forest, *in_parts(X, y, weights))
        assert fitted.sample_rows_ == np.count_nonzero(weights)
        assert_same_trees(fitted, forest.__sklearn_clone__().fit(X, y, weights))

    def test_each_sampled_row_keeps_its_weight_and_none_has_weight_zero(self):
        rows = np.arange(600.0)
        weights = da.from_array(np.where(rows % 10, 0, rows + 1), chunks=170)
        forest = tf.ExtraTreesRegressor(3, random_state=0)
        forest = tf.dask.fit(forest, *in_chunks(rows[:, None], rows), sample_weight=weights, sample_rows=20)
        leaves = [(tree.tree_, tree.tree_.children_left < 0) for tree in forest]
        targets = np.concatenate([tree.value[is_leaf].ravel() for tree, is_leaf in leaves])
        assert_array_equal(np.sort(targets), rows[::10])
        assert_array_equal(np.concatenate([tree.weighted_n_node_samples[at] for tree, at in leaves]), targets + 1)

    def test_every_row_is_used_and_samples_are_random(self):
        rows = np.arange(600.0)
        forest = tf.ExtraTreesRegressor(6, random_state=0)
        forest = tf.dask.fit(forest, *in_chunks(rows[:, None], rows), sample_rows=100)
        samples = [np.unique(tree.predict(rows[:, None])) for tree in forest]
        assert_array_equal(np.sort(np.concatenate(samples)), rows)
        assert all(abs(np.mean(sample % 200) - 100) < 25 for sample in samples)

    def test_the_bits_do_not_depend_on_the_memory_that_sized_the_sample(self, monkeypatch, tmp_path):
        X, y = numbers()
        X, data = X.astype(np.float32), in_chunks(X.astype(np.float32), y)
        with monkeypatch.context() as patch:
            patch.setattr(_memory, "WORKING_SHARE", 1e-5)
            patch.setattr(_memory, "WAITING_SHARE", 1.5e-6)  # two waves in the first pass, and one in the second
            in_waves = tf.dask.fit(classifier(), *data)
        assert 50 < in_waves.sample_rows_ < 150
        assert_same_trees(in_waves, tf.dask.fit(classifier(), *data, sample_rows=in_waves.sample_rows_))
        assert_ordinary(in_waves, X, y, tmp_path / "model")

    def test_no_row_comes_to_the_client(self, client, monkeypatch):
        X = da.random.default_rng(0).random((40_000, 25), chunks=(10_000, 25))
        received, gather = [], client._gather

        async def measure(*arguments, **options):
            received.append(await gather(*arguments, **options))
            return received[-1]

        monkeypatch.setattr(client, "_gather", measure)
        tf.dask.fit(classifier(max_depth=2), X, X[:, 0] > 0.5, sample_rows=10_000)
        assert 0 < len(pickle.dumps(received)) < X.nbytes / 100

    @pytest.mark.parametrize(
        ("change", "error", "message"),
        [
            ({"forest": tf.DecisionTreeClassifier()}, TypeError, "forest, not a DecisionTreeClassifier"),
            ({"forest": classifier(oob_score=True)}, ValueError, "oob_score cannot"),
            ({"forest": classifier(warm_start=True).fit([[0]], [0])}, ValueError, "warm_start cannot"),
            ({"forest": classifier(max_depth=0)}, ValueError, "max_depth must"),
            ({"forest": classifier(monotonic_cst=[1])}, ValueError, "monotonic_cst needs one entry"),
            ({"sample_rows": 0}, ValueError, "sample_rows must"),
            ({"sample_rows": 0.5}, ValueError, "sample_rows must"),
            ({"X": np.ones((6, 2))}, TypeError, "X must be a Dask array or data frame, not a numpy.ndarray"),
            ({"X": da.ones(6)}, ValueError, "X must have 2 dimensions"),
            ({"X": da.ones((6, 2), chunks=3).map_blocks(sparse.csr_matrix)}, TypeError, "no sparse partitions"),
            ({"X": da.ones((0, 2)), "y": da.ones(0)}, ValueError, "X has no rows"),
            ({"sample_weight": np.ones(6)}, TypeError, "sample_weight must be a Dask array"),
            ({"sample_weight": da.ones(7)}, ValueError, "X has 6 rows but sample_weight has 7"),
            ({"sample_weight": da.zeros(6)}, ValueError, "sample_weight leaves every row with a weight of zero"),
            ({"sample_weight": da.full(6, 5e307)}, ValueError, "sum of the weights overflows"),
            ({"sample_weight": 3 - da.arange(6)}, ValueError, "(?s)not negative.* row 1.*partition 1"),
            ({"y": da.ones(7)}, ValueError, "X has 6 rows but y has 7"),
            ({"y": in_parts(pd.Series(range(6)), n=3)[0]}, ValueError, "X has 2 partitions but y has 3"),
            ({"y": in_parts(pd.Series(range(7)), n=2)[0]}, ValueError, "(?s)3 rows but y has 4.*partition 0"),
            ({"y": da.from_array([0, 1, 0, 1, np.nan, 1])}, ValueError, "(?s)missing label .* row 1.*partition 1"),
        ],
    )
    def test_bad_input_is_refused_by_name(self, change, error, message):
        with pytest.raises(error, match=message):
            tf.dask.fit(**{"forest": classifier(), "X": da.ones((6, 2), chunks=3), "y": da.ones(6)} | change)

    def test_a_partition_that_changes_between_passes_is_refused(self, tmp_path):
        def one_more_row_each_time():
            (tmp_path / str(len(list(tmp_path.iterdir())))).touch()
            return np.ones((len(list(tmp_path.iterdir())), 2))

        X = da.from_delayed(dask.delayed(one_more_row_each_time)(), (np.nan, 2), float)
        with pytest.raises(ValueError, match="differs from one computation to the next"):
            tf.dask.fit(classifier(), X, X[:, 0])


class TestPredict:
    def test_arrays_give_lazy_arrays_and_the_model_moves_once(self, client):
        X, y = numbers()
        forest = classifier().fit(X, np.array(["a", "bb", "ccc"])[y])
        labels, shares = forest.predict(X), forest.predict_proba(X)
        table = da.from_array(X, chunks=((0, *[30] * 20), 2))
        lazy_labels, lazy_shares = tf.dask.predict(forest, table), tf.dask.predict_proba(forest, table)
        forest.fit(X, y > 0)  # too late to matter
        assert (lazy_labels.shape, lazy_labels.dtype, lazy_shares.shape) == ((600,), labels.dtype, (600, 3))
        before = sum(count_deliveries(client, "treeforge-model"))
        assert_array_equal(lazy_shares.compute(), shares)
        assert sum(count_deliveries(client, "treeforge-model")) - before <= 1
        assert_array_equal(lazy_labels.compute(), labels)

    def test_frames_give_frames_with_their_index(self):
        X, y = shops()
        forest, X = classifier().fit(X, y), X.set_index(X.index * 2)
        frame = in_parts(X.iloc[:, ::-1])[0]
        frame, X = frame.dropna(subset="note"), X.dropna(subset="note")  # empties two partitions
        assert_array_equal(frame.assign(label=tf.dask.predict(forest, frame))["label"].compute(), forest.predict(X))
        expected = pd.DataFrame(forest.predict_proba(X), X.index, forest.classes_)
        pd.testing.assert_frame_equal(tf.dask.predict_proba(forest, frame).compute(), expected)

    @pytest.mark.parametrize("labels", [["a", "b"], np.array(["a", "b"], object), [["a", 1, True], ["b", 2, False]]])
    def test_labels_of_any_type_are_written_to_parquet(self, labels, tmp_path):
        X = pd.DataFrame({"x": [9, 9, 0, 1, 0, 1]})
        tree = tf.DecisionTreeClassifier().fit(X[2:4], labels)
        frame = in_parts(X, n=3)[0]
        lazy = tf.dask.predict(tree, frame[frame["x"] < 9])  # the first partition is empty
        lazy = lazy.to_frame("label") if lazy.ndim == 1 else lazy.rename(columns=str)
        assert lazy.dtypes.tolist() == lazy.compute().dtypes.tolist()
        lazy.to_parquet(tmp_path)
        assert pd.read_parquet(tmp_path).squeeze().to_numpy().tolist() == list(labels) * 2

    def test_several_outputs_need_no_cluster(self):
        X, y = numbers()
        forest, tree = classifier().fit(X, np.c_[y, y > 0]), tf.DecisionTreeRegressor().fit(X, X[:, :2])
        with dask.config.set(scheduler="sync"):
            for table in (*in_chunks(X), *in_parts(pd.DataFrame(X))):
                assert_array_equal(tf.dask.predict(tree, table).compute(), tree.predict(X))
                assert_array_equal(tf.dask.predict(forest, table).compute(), forest.predict(X))
                for lazy, shares in zip(tf.dask.predict_proba(forest, table), forest.predict_proba(X), strict=True):
                    assert_array_equal(lazy.compute(), shares)

    def test_bad_input_is_refused_before_anything_is_computed(self):
        X, y = shops(100)
        forest = classifier().fit(X, y)
        with pytest.raises(ValueError, match=r"X lacks columns .* 'town'"):
            tf.dask.predict(forest, *in_parts(X.drop(columns="town")))
        with pytest.raises(ValueError, match="X has 2 features"):
            tf.dask.predict(forest, da.ones((5, 2)))
        with pytest.raises(tf.NotFittedError):
            tf.dask.predict(classifier(), da.ones((5, 2)))
        with pytest.raises(TypeError, match="classifier, not a RandomForestRegressor"):
            tf.dask.predict_proba(tf.RandomForestRegressor(), da.ones((5, 2)))


@pytest.mark.parametrize("sampling", ["subsample", "stratified", "balanced"])
def test_every_sampling_grows_the_local_forest_on_a_cluster(sampling):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y, groups = np.arange(200) < 40, np.arange(200) // 4
    forest = classifier(4, sampling=sampling)
    on_partitions = tf.dask.fit(forest, da.from_array(X, (50, 3)), da.from_array(y, 50))
    assert np.array_equal(on_partitions.apply(X), forest.fit(X, y).apply(X))
    expected = forest.fit(X, y, groups=groups).apply(X)
    with joblib.parallel_config(backend="dask"):
        assert np.array_equal(forest.fit(X, y, groups=groups).apply(X), expected)
