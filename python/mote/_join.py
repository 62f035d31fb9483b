"""Makes a fit of draws that were not drawn together."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mote import _columns
from mote._arguments import Held
from mote._call import call
from mote._errors import UsageError
from mote._posterior import Fit, Floats
from mote._worker import Content


class Draws(Held):
    """Values [chain, draw, column], whose columns are the names and then the statistics of a layout."""

    def __init__(self, layout: Mapping[str, Any], values: Floats) -> None:
        self.layout = {**layout, "Chains": values.shape[0], "Draws": values.shape[1]}
        self.values = values

    def summarised(self, quiet: bool = False) -> Fit:
        """Returns the fit, with mote's summary and diagnostics."""
        return call("summary", ["draws"], {"draws": self}, Fit, quiet)

    def _as_file(self) -> tuple[str, Content]:
        return "", [json.dumps(self.layout).encode() + b"\n", _columns.raw(self.values)]


def join(fits: Iterable[Fit]) -> Fit:
    """Returns one fit with the chains of several, which are of one model and its data, and of different seeds.

    Its summary, R-hat and effective sample sizes are computed from all the chains.
    """
    fits = list(fits)
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise UsageError("`fits` must be a list of one `Fit` or more")
    first = fits[0]
    for number, fit in enumerate(fits[1:], 2):
        if fit.names != first.names or fit._layout["Fitted"] != first._layout["Fitted"]:
            raise UsageError(f"fit {number} is not of the same model and data as the first")
        if fit.draws != first.draws:
            raise UsageError(f"fit {number} has {fit.draws} draws in a chain, and the first has {first.draws}")
    _refuse_copies(fits)
    joined = Draws(first._layout, np.concatenate([fit._values for fit in fits])).summarised()
    joined._model, joined._data, joined._reading = first._model, first._data, first._reading
    joined._frames, joined._has_series = first._frames, first._has_series
    for own, original in zip(joined.parameters, first.parameters, strict=True):
        if "level" in original:
            own["level"] = original["level"]
    return joined


def _refuse_copies(fits: list[Fit]) -> None:
    """Copies of a chain agree, so R-hat would vouch for them, and the effective sample size would count them again."""
    seen: dict[bytes, int] = {}
    for number, fit in enumerate(fits, 1):
        earlier = seen.setdefault(fit._values[0, :10].tobytes(), number)
        if earlier != number:
            raise UsageError(f"fits {earlier} and {number} have the same draws; give each its own `seed`")
