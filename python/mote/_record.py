"""Results that are named values, and arrays that carry some."""

from __future__ import annotations

import html
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mote._call import Reply
from mote._display import Picture


def numeric(value: Any) -> Any:
    """Returns JSON's lists of numbers as arrays, at any depth. null among them is NaN."""
    if isinstance(value, dict):
        return {name: numeric(x) for name, x in value.items()}
    if not isinstance(value, list):
        return value
    first: Any = value
    while isinstance(first, list) and first:
        first = first[0]
    if isinstance(first, str):
        return value
    if first is None or type(first) in (int, float):
        try:
            return np.array(value, float)
        except (TypeError, ValueError):
            pass
    return [numeric(x) for x in value]


class Record:
    """What the command prints. Each member of its `--json` is an attribute, and an item."""

    def __init__(self, reply: Reply) -> None:
        self._fields: dict[str, Any] = numeric(reply.fields)
        self._text, self._picture = reply.text, reply.picture

    def __getattr__(self, name: str) -> Any:
        fields = self.__dict__.get("_fields", {})
        if name not in fields:
            raise AttributeError(f"this {type(self).__name__} has no {name!r}; it has {', '.join(fields)}")
        return fields[name]

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        """Returns the names of the items."""
        return list(self._fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>" + (self._picture._html() if self._picture else "")


class Array(np.ndarray[Any, Any]):
    """An ndarray whose `attrs` has the call's other findings. Each is an attribute too.

    What is sliced or computed from it is a plain ndarray.
    """

    attrs: dict[str, Any]
    _picture: Picture | None

    def __new__(cls, values: NDArray[Any], attrs: dict[str, Any], picture: Picture | None = None) -> Array:
        array = values.view(cls)
        array.attrs, array._picture = attrs, picture
        return array

    def __array_finalize__(self, source: object) -> None:
        self.attrs, self._picture = {}, None

    def __array_wrap__(self, array: NDArray[Any], context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(np.ndarray)

    def __getitem__(self, key: Any) -> Any:
        return self.view(np.ndarray)[key]

    def __getattr__(self, name: str) -> Any:
        attrs = self.__dict__.get("attrs", {})
        if name not in attrs:
            raise AttributeError(f"this Array has no {name!r}; its attrs are {', '.join(attrs) or 'empty'}")
        return attrs[name]

    def __reduce_ex__(self, protocol: object) -> Any:
        return Array, (self.view(np.ndarray), self.attrs, self._picture)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def _repr_png_(self) -> bytes | None:
        return self._picture.png if self._picture else None
