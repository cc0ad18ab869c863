"""What scikit-learn expects of any estimator. It is imported only in the methods that it alone calls."""

import copy
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache
from types import MappingProxyType
from typing import Any, ClassVar, Self, TypeAlias

Request: TypeAlias = bool | str | None

_UNCHANGED = "$UNCHANGED$"  # the value of sklearn.utils.metadata_routing.UNCHANGED
_CLONED = {"_weight_requests", "_fit_requests", "_output"}  # what the set_ methods keep beside the arguments
_LONGEST_VALUE = 200


class Estimator:
    """Its parameters are the arguments of `__init__`, kept unchecked and unchanged under their own names."""

    _estimator_type: ClassVar[str | None] = None

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        """Take the `locals()` of an `__init__`."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments by name. `deep` adds, as `name__inner`, those of any estimator that a subclass takes."""
        params = {name: getattr(self, name) for name in argument_defaults(type(self))}
        return params | {
            f"{name}__{inner}": inner_value
            for name, value in params.items()
            if deep and hasattr(value, "get_params") and not isinstance(value, type)
            for inner, inner_value in value.get_params().items()
        }

    def set_params(self, **params: Any) -> Self:
        """Change arguments. `n_jobs` and `voting` take effect at once, and the others at the next `fit`."""
        names = argument_defaults(type(self))
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if name in names and inner and hasattr(params.get(name, getattr(self, name)), "set_params"):
                nested.setdefault(name, {})[inner] = value
            elif key not in names:
                raise ValueError(f"{type(self).__name__} has no parameter {key!r}. It has {', '.join(names)}.")
        self._keep_arguments({name: value for name, value in params.items() if name in names})
        for name, inner_params in nested.items():
            getattr(self, name).set_params(**inner_params)
        return self

    def __sklearn_clone__(self) -> Self:
        """Return an unfitted estimator with copies of the same arguments. This does not need scikit-learn."""
        clone = type(self)(**copy.deepcopy(self.get_params(deep=False)))
        vars(clone).update({name: vars(self)[name] for name in vars(self).keys() & _CLONED})
        return clone

    def __repr__(self) -> str:
        defaults = argument_defaults(type(self))
        changed = (
            f"{name}={_shorten(repr(value))}"
            for name, value in self.get_params(deep=False).items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def _repr_html_(self) -> str | None:
        """Give a notebook that uses scikit-learn its usual diagram. With None, it shows the plain repr."""
        sklearn = sys.modules.get("sklearn")
        if sklearn is None or sklearn.get_config()["display"] != "diagram":
            return None
        return str(sklearn.utils.estimator_html_repr(self))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type=self._estimator_type,
            input_tags=InputTags(sparse=True, allow_nan=True),
            target_tags=TargetTags(required=True, multi_output=True),
        )


class WeightedEstimator(Estimator):
    """Its `fit` and `score` take `sample_weight`, which meta-estimators route to them on request."""

    _weight_requests: Mapping[str, Request] = MappingProxyType({})  # by method
    _fit_requests: Mapping[str, Request] = MappingProxyType({})  # for what else `fit` takes; a class lists the defaults

    def get_metadata_routing(self) -> Any:
        """Return what scikit-learn's meta-estimators should pass to `fit` and `score`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for name, alias in self._fit_requests.items():
            routing.fit.add_request(param=name, alias=alias)
        for method in ("fit", "score"):
            request = getattr(routing, method)
            if method in self._weight_requests:
                request.add_request(param="sample_weight", alias=self._weight_requests[method])
                continue
            request.requests["sample_weight"] = None
            if hasattr(request, "add_auto_request"):  # from 1.10 on, its own trees get weights without asking
                request.add_auto_request("sample_weight")
        return routing

    def _get_default_requests(self) -> Any:
        """scikit-learn 1.6 asks here whether `score` wants weights, and would else leave them out in silence."""
        return self.get_metadata_routing()

    def set_fit_request(self, *, sample_weight: Request = _UNCHANGED, **others: Request) -> Self:
        """With metadata routing on, say whether `fit` is passed weights (True, False), or those of another name.

        The same goes for whatever else it takes, such as a forest's `groups`.
        """
        if unknown := sorted(others.keys() - self._fit_requests.keys()):
            raise TypeError(f"{type(self).__name__}.fit takes no {unknown[0]}, so it cannot request it.")
        changes = self._check_requests("fit", {"sample_weight": sample_weight, **others})
        if "sample_weight" in changes:
            self._weight_requests = {**self._weight_requests, "fit": changes.pop("sample_weight")}
        if changes:
            self._fit_requests = {**self._fit_requests, **changes}
        return self

    def set_score_request(self, *, sample_weight: Request = _UNCHANGED) -> Self:
        """With metadata routing on, say whether `score` is passed weights (True, False), or those of another name."""
        if self._check_requests("score", {"sample_weight": sample_weight}):
            self._weight_requests = {**self._weight_requests, "score": sample_weight}
        return self

    def _check_requests(self, method: str, requests: dict[str, Request]) -> dict[str, Request]:
        """Return those that change something."""
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(f"set_{method}_request needs sklearn.set_config(enable_metadata_routing=True).")
        changes = {name: request for name, request in requests.items() if request != _UNCHANGED}
        for name, request in changes.items():
            getattr(self.get_metadata_routing(), method).add_request(param=name, alias=request)
        return changes


def argument_defaults(kind: type) -> dict[str, Any]:
    """The arguments of a class, by name in alphabetical order."""
    return _read_defaults(kind.__init__)  # type: ignore[misc]


@cache
def _read_defaults(init: Callable[..., None]) -> dict[str, Any]:
    _, *parameters = inspect.signature(init).parameters.values()
    return dict(sorted((p.name, p.default) for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)))


def _shorten(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE // 2]} ... {text[-_LONGEST_VALUE // 4 :]}"
