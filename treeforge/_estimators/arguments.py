"""What each argument accepts. Whatever depends on the data is checked where the data is read."""

import math
import reprlib
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

ClassWeight: TypeAlias = dict[Any, float] | list[dict[Any, float]] | str | None


class Form(NamedTuple):
    """One of the forms that an argument may take."""

    description: str
    matches: Callable[[Any], bool]


Rules: TypeAlias = Mapping[str, tuple[Form, ...]]


def _whole(description: str, holds: Callable[[Any], bool]) -> Form:
    return Form(description, lambda value: isinstance(value, Integral) and holds(value))


def _at_least(lowest: int) -> Form:
    return _whole(f"an int of at least {lowest}", lambda value: value >= lowest)


def _fraction(description: str, holds: Callable[[Any], bool]) -> Form:
    return Form(description, lambda value: isinstance(value, Real) and not isinstance(value, Integral) and holds(value))


def _number(description: str, holds: Callable[[Any], bool]) -> Form:
    return Form(description, lambda value: isinstance(value, Real) and holds(value))


def _instance(description: str, *types: type) -> Form:
    return Form(description, lambda value: isinstance(value, types))


def _word(word: str) -> Form:
    return Form(repr(word), lambda value: isinstance(value, str) and value == word)


def words(*words: str) -> tuple[Form, ...]:
    return tuple(map(_word, words))


_NONE = Form("None", lambda value: value is None)
_FLAG = _instance("a bool", bool, np.bool_)
_SHARE = _fraction("a float in (0, 1]", lambda value: 0 < value <= 1)
_NOT_NEGATIVE = _number("a number of at least 0", lambda value: value >= 0)
_SEQUENCE = Form("a sequence", lambda value: hasattr(value, "__len__") and not isinstance(value, str | Mapping | set))
_CLASS_WEIGHTS = (_NONE, _instance("a dict", dict), _instance("a list of dicts", list))

RULES: Rules = {
    "max_depth": (_NONE, _at_least(1)),
    "min_samples_split": (_at_least(2), _SHARE),
    "min_samples_leaf": (_at_least(1), _fraction("a float in (0, 1)", lambda value: 0 < value < 1)),
    "min_weight_fraction_leaf": (_number("a number in [0, 0.5]", lambda value: 0 <= value <= 0.5),),
    "max_features": (_NONE, *words("sqrt", "log2"), _at_least(1), _SHARE),
    "max_leaf_nodes": (_NONE, _at_least(2)),
    "min_impurity_decrease": (_NOT_NEGATIVE,),
    "ccp_alpha": (_NOT_NEGATIVE,),
    "monotonic_cst": (_NONE, _SEQUENCE, _instance("a dict", dict)),
    "categorical_features": (_NONE, _word("from_dtype"), _SEQUENCE),
    "random_state": (
        _NONE,
        _whole("an int in [0, 2**32)", lambda value: 0 <= value < 2**32),
        _instance("a numpy RandomState", np.random.RandomState),
        _instance("a numpy Generator", np.random.Generator),
    ),
    "splitter": words("best", "random"),
    "class_weight": (*_CLASS_WEIGHTS, _word("balanced")),
    "n_estimators": (_at_least(1),),
    "bootstrap": (_FLAG,),
    "sampling": (_NONE, *words("subsample", "stratified", "balanced")),
    "max_samples": (_NONE, _at_least(1), _fraction("a finite float above 0", lambda value: 0 < value < math.inf)),
    "max_features_per": words("node", "tree"),
    "oob_score": (
        _FLAG,
        _instance("a scorer's name", str),
        Form("a scorer or a function of (y_true, y_pred)", callable),
    ),
    "n_jobs": (_NONE, _whole("an int other than 0", bool)),
    "verbose": (_at_least(0), _FLAG),
    "warm_start": (_FLAG,),
    "voting": words("soft", "hard"),
    "keep_targets": (_FLAG,),
    "low_memory": (_FLAG,),
    "n_rounds": (_at_least(1),),
    "skip_complete": (_FLAG,),
}
FOREST_RULES: Rules = {**RULES, "class_weight": (*_CLASS_WEIGHTS, *words("balanced", "balanced_subsample"))}
ISOLATION_RULES: Rules = {
    **RULES,
    "max_samples": (_word("auto"), _at_least(1), _SHARE),
    "contamination": (_word("auto"), _fraction("a float in (0, 0.5]", lambda value: 0 < value <= 0.5)),
    "max_features": (_at_least(1), _SHARE),
}
CAUSAL_RULES: Rules = {**RULES, "min_samples_leaf": (_at_least(1),)}


def check_argument(name: str, value: Any, forms: tuple[Form, ...]) -> Any:
    """Return the value if it has one of the forms."""
    for form in forms:
        if form.matches(value):
            return value
    *others, last = (form.description for form in forms)
    accepted = f"{', '.join(others)} or {last}" if others else last
    raise ValueError(f"{name} must be {accepted}, not {reprlib.repr(value)}.")
