"""Turns a fit into the groups of ArviZ's InferenceData schema."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mote import _columns, _errors
from mote._errors import MoteError, UsageError
from mote._inspect import Inspection, inspect

if TYPE_CHECKING:
    from mote._posterior import Fit

Group: TypeAlias = dict[str, NDArray[Any]]
# A dict gives the variables new names, as in {"y": "y_rep"}.
Choice: TypeAlias = str | Sequence[str] | Mapping[str, str] | bool | None

_STATISTICS = {
    "lp__": ("lp", float),
    "accept_stat__": ("acceptance_rate", float),
    "stepsize__": ("step_size", float),
    "treedepth__": ("tree_depth", np.int64),
    "n_leapfrog__": ("n_steps", np.int64),
    "divergent__": ("diverging", bool),
    "energy__": ("energy", float),
}
_DATA_GROUPS = ("observed_data", "constant_data", "predictions_constant_data")
_REPLICA = re.compile(r"(.+?)_?(rep|ppc|sim|pred|tilde)", re.IGNORECASE)


def convert(fit: Fit, keywords: Mapping[str, Any]) -> Any:
    """Is `Fit.to_arviz`, with its keywords."""
    try:
        import arviz
    except ImportError as cause:
        raise ImportError("to_arviz needs ArviZ: run `pip install arviz`") from cause
    model = _inspected(fit)
    given = _data_groups(model, {group: keywords[group] for group in _DATA_GROUPS})
    prior, dtypes, index_origin = keywords["prior"], keywords["dtypes"] or {}, keywords["index_origin"]
    draws, observed = _variables(fit, model, dtypes), given["observed_data"]
    replicas = _replicas(draws, observed, model)
    defaults = {
        "posterior_predictive": replicas,
        "log_likelihood": {"log_lik": "log_lik"} if "log_lik" in draws else {},
    }
    sources = {
        group: _chosen(group, keywords[group], defaults.get(group, {}), draws)
        for group in ("posterior_predictive", "predictions", "log_likelihood")
    }
    groups = _split(draws, "posterior", sources) | {"sample_stats": _statistics(fit)} | given
    axes = _Axes(model, keywords["dims"] or {}, keywords["coords"] or {})
    axes.add_levels(fit)
    axes.add_copies(replicas, draws, observed)
    if prior is not None:
        before = _variables(prior, _inspected(prior), dtypes)
        usual = _replicas(before, observed, Inspection())
        sources["prior_predictive"] = _chosen("prior_predictive", keywords["prior_predictive"], usual, before)
        groups |= _split(before, "prior", {"prior_predictive": sources["prior_predictive"]})
        groups["sample_stats_prior"] = _statistics(prior)
    origin = arviz.rcParams["data.index_origin"] if index_origin is None else index_origin
    datasets = {name: axes.dataset(name, group, sources.get(name, {}), origin) for name, group in groups.items()}
    datasets = {name: dataset for name, dataset in datasets.items() if dataset.data_vars}
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**datasets)
    import xarray

    return xarray.DataTree.from_dict(datasets)


def _inspected(fit: Fit) -> Inspection:
    if fit._model is None or fit._has_series:
        return Inspection()
    try:
        if changed := fit._changed_files():
            raise MoteError(f"{changed[0]} has gone or changed since the fit")
        return inspect(fit._model, fit._data, **fit._reading)
    except MoteError as cause:
        _errors.warn("unread", f"The fit's model or data cannot be read again, so ArviZ gets only the draws: {cause}")
        return Inspection()


def _typed(name: str, values: NDArray[Any], model: Inspection) -> NDArray[Any]:
    is_integer = name in model.declarations and model.declarations[name].integer
    return values.astype(np.int64) if is_integer and np.isfinite(values).all() else values


def _variables(fit: Fit, model: Inspection, dtypes: Mapping[str, Any]) -> Group:
    return {name: fit[name].astype(dtypes[name]) if name in dtypes else _typed(name, fit[name], model) for name in fit}


def _data_groups(model: Inspection, given: Mapping[str, Mapping[str, Any] | None]) -> dict[str, Group]:
    """Returns the data that the caller gave, and in place of any other the model's own."""
    own = {name: _typed(name, values, model) for name, values in model.data.items()}
    groups = {
        group: {name: _columns.as_array(x) for name, x in dict(xs).items()}
        for group, xs in given.items()
        if xs is not None
    }
    observed = groups.setdefault(
        "observed_data", {name: x for name, x in own.items() if model.declarations[name].observed}
    )
    groups.setdefault("constant_data", {name: x for name, x in own.items() if name not in observed})
    return groups


def _statistics(fit: Fit) -> Group:
    """Leaves out those that a sampler lacks, which mote stores as zeros."""
    own = fit.statistics
    has = {name: values.any() for name, values in own.items()}
    has["divergent__"] = has["energy__"]
    return {name: own[stan].astype(kind) for stan, (name, kind) in _STATISTICS.items() if has[stan]}


def _replicas(draws: Group, observed: Group, model: Inspection) -> dict[str, str]:
    """Returns the variable that replicates each of the observed, by its name and shape."""
    found: dict[str, str] = {}
    for name, values in draws.items():
        match = _REPLICA.fullmatch(name)
        is_generated = name not in model.declarations or model.declarations[name].block == "generated quantities"
        if match and is_generated and match[1] in observed and observed[match[1]].shape == values.shape[2:]:
            found.setdefault(match[1], name)
    return found


def _chosen(group: str, choice: Choice, default: dict[str, str], draws: Group) -> dict[str, str]:
    """Returns a group's names, each with that of its variable among the draws."""
    if choice is None or isinstance(choice, bool):
        return {} if choice is False else default
    names = [choice] if isinstance(choice, str) else choice
    sources = dict(names) if isinstance(names, Mapping) else {name: name for name in names}
    if absent := [name for name in sources.values() if name not in draws]:
        raise UsageError(f"`{group}` names {absent[0]!r}, which the draws lack; they have {', '.join(draws)}")
    return sources


def _split(draws: Group, rest: str, sources: Mapping[str, Mapping[str, str]]) -> dict[str, Group]:
    taken = {source for names in sources.values() for source in names.values()}
    groups = {group: {name: draws[source] for name, source in names.items()} for group, names in sources.items()}
    return {rest: {name: values for name, values in draws.items() if name not in taken}, **groups}


class _Axes:
    """Names each axis as the caller does, or else by its levels, or else by its size in the model's text."""

    def __init__(self, model: Inspection, dims: Mapping[str, Sequence[str]], coords: Mapping[str, Any]) -> None:
        self.declared = {name: declaration.sizes or [] for name, declaration in model.declarations.items()}
        self.given, self.coords = dict(dims), dict(coords)

    def add_levels(self, fit: Fit) -> None:
        """Names an axis after the column of words that indexes it."""
        columns = {tuple(levels): name for name, levels in (fit._layout["Fitted"]["levels"] or {}).items()}
        for name, places in fit._places.items():
            levels = tuple(fit.parameters[place].get("level") for place in places) if places.ndim == 1 else ()
            if levels in columns:
                self.declared[name] = [columns[levels]]
                self.coords.setdefault((self.given.get(name) or self.declared[name])[0], list(levels))

    def add_copies(self, replicas: Mapping[str, str], draws: Group, observed: Group) -> None:
        """Gives the axes of the observations to their replicas and their log-likelihood, as ArviZ's checks need."""
        pairs = list(replicas.items())
        alike = [name for name, x in observed.items() if "log_lik" in draws and x.shape == draws["log_lik"].shape[2:]]
        for name, copy in pairs + [(name, "log_lik") for name in alike if len(alike) == 1]:
            if copy in self.given:
                self.given.setdefault(name, self.given[copy])
            self.given.setdefault(copy, self.of(name, name, observed[name].ndim))

    def of(self, name: str, source: str, count: int) -> list[str]:
        """Returns the names of a variable's axes."""
        names = list(self.given.get(name) or self.given.get(source) or ())
        if len(names) > count:
            raise UsageError(f"`dims` names {len(names)} axes of {name}, which has {count}")
        declared = self.declared.get(source, [])
        declared = declared + declared[-1:] * (count - len(declared))  # A square matrix has one size.
        for axis in range(len(names), count):
            own = declared[axis] if axis < len(declared) and declared[axis] not in ("chain", "draw", "sample") else ""
            while own and own in names:
                own += "_bis"
            names.append(own or f"{name}_dim_{axis}")
        return names

    def dataset(self, group: str, arrays: Group, sources: Mapping[str, str], origin: int) -> Any:
        """Returns a group with its coordinates. A size such as J gives way to the axis of its name."""
        import xarray

        leading = [] if group in _DATA_GROUPS else ["chain", "draw"]
        axes = {
            name: leading + self.of(name, sources.get(name, name), x.ndim - len(leading)) for name, x in arrays.items()
        }
        sizes = {axis: size for name, x in arrays.items() for axis, size in zip(axes[name], x.shape, strict=True)}
        coords = {axis: np.asarray(self.coords.get(axis, origin + np.arange(size))) for axis, size in sizes.items()}
        variables = {name: (axes[name], x) for name, x in arrays.items() if name not in sizes or x.ndim + len(leading)}
        for name in variables.keys() & sizes.keys():
            variables[f"{name}_values"] = variables.pop(name)
        attrs = {"inference_library": "mote", "sample_dims": leading} if leading else {"inference_library": "mote"}
        return xarray.Dataset(variables, coords, attrs)
