"""The results of the calls on Bayesian models."""

from __future__ import annotations

import copy
import html
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mote import _arviz, _columns, _tables
from mote._arguments import Held
from mote._call import Reply, call
from mote._display import Picture
from mote._errors import UsageError
from mote._frames import frames_of
from mote._record import Record
from mote._worker import Content

if TYPE_CHECKING:
    from mote.particle import Model

Floats = NDArray[np.float64]

_INDICES = re.compile(r"\[([1-9]\d*(?:,[1-9]\d*)*)\]")


def places(names: Sequence[str]) -> dict[str, NDArray[np.intp]]:
    """Returns for each variable an array of its shape, with the place of each element among some names."""
    indices: dict[str, dict[tuple[int, ...], int]] = {}
    for place, name in enumerate(names):
        index = tuple(int(i) - 1 for group in _INDICES.findall(name) for i in group.split(","))
        indices.setdefault(_INDICES.sub("", name).replace(":", "."), {})[index] = place
    variables = {}
    for variable, elements in indices.items():
        shape = tuple(i + 1 for i in max(elements))
        if math.prod(shape) == len(elements) and all(len(index) == len(shape) for index in elements):
            variables[variable] = np.array([elements[index] for index in sorted(elements)]).reshape(shape)
        else:  # Only some of its elements were reported.
            variables.update({names[place]: np.array(place) for place in elements.values()})
    return variables


class Fit(Record, Held):
    """Draws from a posterior. `fit["beta"]` is [chain, draw, ...], and so are "beta[1]" and "lp__".

    The members of the command's `--json`, such as `divergences`, are attributes.
    """

    _has_series = False  # for its data, and not variables

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        keywords = reply.request.keywords
        self._layout: dict[str, Any] = reply.message["chains"]
        self._values: Floats = reply.values(reply.arrays[0])
        self._model, self._data = _anchored(keywords.get("model")), _anchored(keywords.get("data"))
        self._reading = {name: keywords[name] for name in ("header", "totals", "sheet") if name in keywords}
        self._frames = type(reply.request.frames or frames_of())
        self.names: list[str] = [parameter["name"] for parameter in self._fields["parameters"]]
        self._places = places(self.names)

    def keys(self) -> list[str]:
        """Returns the names of the variables."""
        return list(self._places)

    def __getitem__(self, name: str) -> Floats:
        columns = [*self.names, *self._layout["Statistics"]] if name not in self._places else []
        if name in columns:
            return self._values[:, :, columns.index(name)].copy()
        if name not in self._places:
            raise KeyError(f"the draws have no {name!r}; they have {', '.join(self._places)}")
        return self._values.take(self._places[name], axis=2)

    @property
    def statistics(self) -> dict[str, Floats]:
        """The sampler's own, such as "lp__" and "divergent__", each [chain, draw]."""
        return {name: self[name] for name in self._layout["Statistics"]}

    def summary(self) -> Any:
        """Returns a frame with a row for each element: its mean, sd, quantiles, effective sample sizes and R-hat."""
        return _tables.from_records(self._fields["parameters"], "name", self._frames())

    def to_frame(self) -> Any:
        """Returns a frame with a row for each draw of each chain."""
        chains, draws, width = self._values.shape
        columns = {"chain": np.repeat(np.arange(chains), draws), "draw": np.tile(np.arange(draws), chains)}
        values = self._values.reshape(-1, width).T.copy()
        own = dict(zip([*self.names, *self._layout["Statistics"]], values, strict=True))
        return self._frames().build({name + "_" * (name in own): x for name, x in columns.items()} | own)

    def to_arviz(
        self,
        *,
        posterior_predictive: _arviz.Choice = None,
        predictions: _arviz.Choice = None,
        log_likelihood: _arviz.Choice = None,
        prior: Fit | None = None,
        prior_predictive: _arviz.Choice = None,
        observed_data: Mapping[str, Any] | None = None,
        constant_data: Mapping[str, Any] | None = None,
        predictions_constant_data: Mapping[str, Any] | None = None,
        coords: Mapping[str, Any] | None = None,
        dims: Mapping[str, Sequence[str]] | None = None,
        dtypes: Mapping[str, Any] | None = None,
        index_origin: int | None = None,
    ) -> Any:
        """Returns ArviZ's DataTree, or before ArviZ 1 its InferenceData. The keywords are `arviz.from_cmdstanpy`'s.

        By default the log-likelihood is `log_lik`; a variable such as `y_rep` is the posterior predictive of `y`, under
        that name; and the data and the names of the dimensions come from the model.
        """
        return _arviz.convert(self, locals())

    def plot(self, show: str | Sequence[str] | None = None) -> Picture:
        """Returns a picture of the densities and traces of some variables, or of those that fit."""
        picture = self._summarise(show=show, plot=True).picture
        assert picture is not None
        return picture

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a folder with a CmdStan CSV for each chain, which `mote.summary` reads back; or a .npy."""
        self._summarise(out=path)

    def _changed_files(self) -> list[str]:
        sources = [self._model, *(self._data if isinstance(self._data, list) else [self._data])]
        return [path for path in sources if isinstance(path, _SeenPath) and path.has_changed()]

    def _summarise(self, **options: Any) -> Reply:
        return call("summary", ["draws"], {"draws": self, **options}, lambda reply: reply, quiet=True)

    def predict(self, data: Any = None, **options: Any) -> Fit:
        """Runs `mote.predict` with this fit's model, on new data or else on its own."""
        from mote._commands import predict

        model = options.pop("model", self._model)
        if model is None:
            raise UsageError("this fit does not know its model: give it as `model`, and its `data`")
        return predict(model, data=self._data if data is None else data, draws=self, **options)

    def loo(self, **options: Any) -> Comparison:
        """Runs `mote.loo` on this fit."""
        from mote._commands import loo

        return loo(self, **options)

    def _as_file(self) -> tuple[str, Content]:
        return "", [json.dumps(self._layout).encode() + b"\n", _columns.raw(self._values)]

    def _repr_html_(self) -> str:
        table, _, remarks = self._text.partition("\n\n")
        frame = self.summary()
        if len(self.names) > table.count("\n") or not hasattr(frame, "to_html"):
            return super()._repr_html_()
        rounded = frame.to_html(float_format="{:.4g}".format, na_rep="")
        return f"{rounded}<pre>{html.escape(remarks)}</pre>" + (self._picture._html() if self._picture else "")


class ParticleFit(Fit):
    """Draws of a state-space model's parameters. `model` has them at their posterior means."""

    _has_series = True

    def __init__(self, reply: Reply) -> None:
        from mote.particle import Model

        super().__init__(reply)
        self.model: Model = Model(reply.files["<fitted>"].tobytes().decode())


class _SeenPath(str):
    """A path that knows whether its file is still the one that was fitted."""

    def __init__(self, path: str) -> None:
        self.stamp = self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        return (os.path.getsize(self), os.stat(self).st_mtime_ns) if os.path.exists(self) else None

    def has_changed(self) -> bool:
        return self._stamp() != self.stamp


def _anchored(value: Any) -> Any:
    """Returns an argument that will mean the same after a change of folder, or of the data in memory."""
    if isinstance(value, list | tuple):
        return [_anchored(item) for item in value]
    if isinstance(value, str | os.PathLike) and os.path.exists(value):
        return _SeenPath(os.path.abspath(value))
    if isinstance(value, Mapping):
        return {name: copy.deepcopy(x) for name, x in value.items() if _is_data(x)}
    return copy.deepcopy(value) if _columns.is_frame(value) else value


def _is_data(value: object) -> bool:
    return isinstance(value, int | float | str | list | tuple | range | Mapping) or hasattr(value, "__array__")


class Mode(Record, Held):
    """The mode of a posterior. `mode["beta"]` has that variable's shape, and the whole serves as `init`."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        parameters = self._fields["parameters"]
        values = np.array([parameter["estimate"] for parameter in parameters], float)
        self._estimates = {name: values[at] for name, at in places([p["name"] for p in parameters]).items()}

    def keys(self) -> list[str]:
        """Returns the names of the variables."""
        return list(self._estimates)

    def __getitem__(self, name: str) -> Any:
        return self._estimates[name]

    def summary(self) -> Any:
        """Returns a frame with a row for each element."""
        return _tables.from_records(self._fields["parameters"], "name")

    def _as_file(self) -> tuple[str, Content]:
        return ".json", _columns.variables(self._estimates)


def optimum(reply: Reply) -> Any:
    """Returns a mode, or the draws of its Laplace approximation."""
    return Fit(reply) if "chains" in reply.message else Mode(reply)


class Comparison(Record):
    """Scores by leave-one-out cross-validation. `models` has the best first, whose figures are attributes too."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        for model in self._fields["models"]:
            model["run"] = re.sub(r"^<(.*)>$", r"\1", model["run"])
        self._fields = self._fields["models"][0] | self._fields

    def summary(self) -> Any:
        """Returns a frame with a row for each model."""
        return _tables.from_records(self._fields["models"], "run")
