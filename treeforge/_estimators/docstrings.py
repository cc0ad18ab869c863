"""The description of each argument, written once and added to the docstring of every estimator that takes it."""

import inspect
import re
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

# An entry whose name ends in [Word] is for the classes whose name holds that word. The first that fits is taken.
_ARGUMENTS = """
n_estimators : int
    The number of trees.
criterion[Classifier] : "gini", "entropy" or "log_loss"
    The impurity that splits reduce. The last two are the same, measured in bits.
criterion[Regressor] : "squared_error", "absolute_error" or "poisson"
    The loss that splits reduce. A leaf predicts its median for absolute error, and otherwise its mean.
    "poisson" needs targets that are not negative. "friedman_mse" is taken as squared error.
splitter : "best" or "random"
    Try all thresholds of each drawn feature, or one at random between its lowest and highest value.
max_depth : int or None
    The most splits on a path from the root. None sets no limit.
min_samples_split : int or float
    The fewest rows in a node that is split. A float is a fraction of the rows of positive weight, rounded up.
min_samples_leaf : int or float
    The fewest rows in a leaf. A float is a fraction of the rows of positive weight, rounded up.
min_weight_fraction_leaf : float
    The smallest share of the total weight in a leaf, up to 0.5.
max_features : int, float, "sqrt", "log2" or None
    How many features a node draws at random: a count, a fraction or function of their number, or None for all.
    If all of them are constant in the node, it draws more until one is not.
max_leaf_nodes : int or None
    Make the split of largest gain first, and stop at this many leaves.
min_impurity_decrease : float
    A split must lower the impurity, times the node's share of the total weight, by at least this much.
bootstrap : bool
    Let each tree draw its rows with replacement, with chances in proportion to their weights. Otherwise every
    tree grows on all rows.
sampling[Classifier] : "subsample", "stratified", "balanced" or None
    How each tree draws its rows. "subsample" draws without replacement. "stratified" keeps each class's share.
    "balanced" draws from every class as many rows as the smallest has. With None, `bootstrap` decides.
sampling : "subsample" or None
    "subsample" lets each tree draw its rows without replacement, whatever `bootstrap` says. With None,
    `bootstrap` decides.
oob_score : bool, str or callable
    Predict each training row with the trees that did not draw it, and keep the score as `oob_score_`. True
    scores as `score` does. It may be a scorer of scikit-learn or its name, such as "roc_auc". A function of two
    arguments is given the true and the predicted values or class numbers.
n_jobs : int or None
    Threads for fitting and predicting. -1 is all cores, and None is one unless `joblib.parallel_config` says
    otherwise. It never changes a result.
random_state : int, RandomState, Generator or None
    Seeds the draws of rows and features. The order of the features also settles ties between splits. None uses
    numpy's global generator.
verbose : int
    Above zero, `fit` shows a progress bar.
warm_start : bool
    Let `fit` keep the existing trees, and grow only those that `n_estimators` asks for beyond them.
class_weight : dict, list of dicts, "balanced" or None
    A factor on each row's weight, by label, with one dict for each output. "balanced" gives all classes the
    same total weight. A forest also takes "balanced_subsample", which does so within each tree's draw.
ccp_alpha : float
    Prune every subtree that lowers the total impurity by no more than this for each leaf that it adds.
max_samples : int, float or None
    The rows that each tree draws: a count, or a multiple of the rows of positive weight. None is 1.0, or
    0.632 for a subsample. With `groups`, it counts groups.
monotonic_cst[Classifier] : sequence of -1, 0 and 1, dict of those by column name, or None
    For each feature, whether the second class's probability may only fall with it, is free, or may only rise.
    Needs one output and two classes.
monotonic_cst : sequence of -1, 0 and 1, dict of those by column name, or None
    For each feature, whether the prediction may only fall with it, is free, or may only rise. Needs one output.
categorical_features : mask, indices, names, "from_dtype" or None
    Columns to split by sets of levels, besides a data frame's text and unordered category columns.
max_features_per : "node" or "tree"
    Draw `max_features` features anew at each node, or once for a whole tree.
voting : "soft" or "hard"
    Average the leaves' class shares, or give each tree one vote, so that `predict_proba` returns vote shares.
keep_targets : bool
    Keep the training targets in the leaves, for `predict_quantiles` and, with `oob_score`, `predict_interval`.
"""
_ENTRY = re.compile(r"^(\w+)(?:\[(\w+)\])? : (.*)\n((?: {4}.*\n)+)", re.MULTILINE)


def documented(kind: Class) -> Class:
    """Put a section on the arguments before the examples. Entries in the class's `_argument_docs` come first."""
    entries = _ENTRY.findall(textwrap.dedent(getattr(kind, "_argument_docs", "")) + _ARGUMENTS)
    section = "Parameters\n----------\n"
    for name, parameter in inspect.signature(kind).parameters.items():
        forms, text = next(entry[2:] for entry in entries if entry[0] == name and entry[1] in kind.__name__)
        section += f"{name} : {forms}, default={parameter.default!r}\n{text}"
    kind.__doc__ = inspect.cleandoc(kind.__doc__ or "").replace("Examples\n", f"{section}\nExamples\n")
    return kind
