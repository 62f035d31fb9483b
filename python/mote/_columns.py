"""Turns arrays, dicts and data frames into the files in memory that mote reads. See datasets/internal/bundle."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mote._errors import UsageError
from mote._worker import Bytes, Content

_EXACT = 2**53


def is_from(library: str, value: object, *classes: str) -> bool:
    """Reports whether a value is of one of a library's classes, without importing that."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))


def is_frame(value: object) -> bool:
    """Reports whether a value has named columns, or is one."""
    return (
        is_from("pandas", value, "DataFrame", "Series")
        or is_from("polars", value, "DataFrame", "LazyFrame", "Series")
        or is_from("pyarrow", value, "Table")
    )


def as_array(value: object) -> NDArray[Any]:
    """Returns any array as NumPy's, with NaN for what is masked or None among numbers."""
    if is_from("torch", value, "Tensor"):
        value = value.detach().cpu()  # type: ignore[attr-defined]
    if is_from("numpy.ma", value, "MaskedArray"):
        return np.asarray(np.ma.filled(np.ma.array(value, dtype=float), np.nan))
    array = np.asarray(value)
    if array.dtype == object and not any(isinstance(x, str | bytes) for x in array.flat):
        try:
            return np.where(_is_missing(array), np.nan, array).astype(float)
        except (TypeError, ValueError):
            return array
    return array


def _is_missing(cells: NDArray[Any]) -> NDArray[np.bool_]:
    pandas = sys.modules.get("pandas")
    missing: NDArray[np.bool_] = (
        np.equal(cells, np.array(None)) | (cells != cells) if pandas is None else pandas.isna(cells)
    )
    return missing


def raw(array: NDArray[Any]) -> Bytes:
    """Returns the bytes of an array, with the last axis varying fastest."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def npy(name: str, value: object) -> Content:
    """Returns an array of numbers as a .npy file."""
    array = as_array(value)
    if array.dtype.kind not in "biuf":
        raise UsageError(f"`{name}` must be a path or numbers, and not {type(value).__name__} of {array.dtype}")
    header = repr({"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}).encode()
    header += b" " * (-(len(header) + 11) % 64) + b"\n"
    return [b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header, raw(array)]


@dataclass
class _Member:
    """Numbers, or the places of labels, or the seconds, nanoseconds and offsets of times."""

    parts: list[NDArray[Any]]
    header: dict[str, Any] = field(default_factory=dict)


def _labels(codes: NDArray[Any], labels: Iterable[object], ordered: bool = False) -> _Member:
    texts = [label.decode(errors="replace") if isinstance(label, bytes) else str(label) for label in labels]
    return _Member([np.where(codes < 0, np.nan, codes)], {"Labels": texts, "Ordered": ordered})


def _times(wall: NDArray[Any], utc: NDArray[Any] | None = None) -> _Member:
    missing = np.isnat(wall)
    layout = "local" if utc is None else "zoned"
    clock = (wall - wall.astype("M8[D]"))[~missing]
    if (clock == clock[:1]).all():  # Days are regular only on the local clock.
        layout, utc = "local" if clock.any() else "date", None
    instant = wall if utc is None else utc
    seconds = instant.astype("M8[s]")
    offsets = np.zeros(wall.shape) if utc is None else (wall - utc) / np.timedelta64(1, "s")
    nanoseconds = (instant.astype(np.promote_types(instant.dtype, "M8[s]")) - seconds) / np.timedelta64(1, "ns")
    return _Member([np.where(missing, np.nan, seconds.view(np.int64)), nanoseconds, offsets], {"Layout": layout})


def _from_numpy(value: object) -> _Member:
    array = as_array(value)
    kind = array.dtype.kind
    if kind in "bf" or (kind in "iu" and (array.size == 0 or -_EXACT <= array.min() <= array.max() <= _EXACT)):
        return _Member([array])
    if kind == "M":
        return _times(array)
    if kind == "m":
        return _Member([array / np.timedelta64(1, "s")])
    if kind == "c":
        raise TypeError("complex numbers are not supported")
    places: dict[object, int] = {}
    cells = np.where(_is_missing(array), np.array(None), array).reshape(-1).tolist()
    codes = [-1 if cell is None else places.setdefault(cell, len(places)) for cell in cells]
    return _labels(np.array(codes).reshape(array.shape), places)


def _from_pandas(column: Any) -> _Member:
    import pandas as pd

    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_numpy(column.to_numpy())
    column = pd.Series(column, copy=False)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "Mm":
        column = pd.Series(column.tolist())
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return _times(column.dt.tz_localize(None).to_numpy(), column.dt.tz_convert(None).to_numpy())
    if column.dtype.kind in "Mm":
        return _from_numpy(column.to_numpy())
    if column.dtype.kind in "bf":
        return _Member([column.to_numpy(float, na_value=np.nan)])
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _labels(column.cat.codes.to_numpy(), column.cat.categories, ordered=True)
    return _labels(*pd.factorize(column))


def _from_polars(column: Any) -> _Member:
    import polars as pl

    if column.dtype == pl.Datetime and column.dtype.time_zone is not None:
        utc = column.dt.convert_time_zone("UTC")
        return _times(column.dt.replace_time_zone(None).to_numpy(), utc.dt.replace_time_zone(None).to_numpy())
    if column.dtype.is_float() or column.dtype.is_decimal() or column.dtype == pl.Boolean:
        return _Member([column.cast(pl.Float64).to_numpy()])
    if column.dtype in (pl.Date, pl.Datetime, pl.Duration) or (column.dtype.is_integer() and not column.has_nulls()):
        return _from_numpy(column.to_numpy())
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise TypeError("its cells are nested")
    text, ordered = column.cast(pl.String), column.dtype == pl.Enum
    labels = column.dtype.categories if ordered else text.drop_nulls().unique(maintain_order=True)
    return _labels(text.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy(), labels, ordered)


def _member(value: object) -> _Member:
    if is_from("pandas", value, "Series", "Index", "Categorical"):
        return _from_pandas(value)
    if is_from("polars", value, "Series"):
        return _from_polars(value)
    return _from_numpy(value)


def _bundle(members: Iterable[tuple[str, _Member]], table: bool) -> Content:
    headers: list[dict[str, Any]] = []
    words: Content = []
    for name, member in members:
        headers.append({"Name": name, "Shape": member.parts[0].shape if member.parts else (), **member.header})
        words += [raw(part.astype("<f8", copy=False)) for part in member.parts]
    return [b"\x00bundle\n" + json.dumps({"Table": table, "Members": headers}).encode() + b"\n", *words]


def table(columns: list[tuple[str, Any]], indices: int = 0) -> Content:
    """Returns the columns of a table as a file. That many of the first are the index of its frame."""
    members = []
    for name, column in columns:
        try:
            members.append((name, _member(column)))
            members[-1][1].header["Index"] = len(members) <= indices
        except (TypeError, ValueError):  # No call can use such cells, but it may not need this column.
            members.append((name, _labels(np.zeros(len(column)), ["[nested]"])))
    shapes = {name: member.parts[0].shape for name, member in members}
    if len(set(shapes.values())) > 1 or any(len(shape) != 1 for shape in shapes.values()):
        raise UsageError(f"the columns of a table need one axis and one length, but their shapes are {shapes}")
    return _bundle(members, table=True)


def variables(values: Mapping[Any, object]) -> Content:
    """Returns a model's data as a file."""
    return _bundle((part for name, value in values.items() for part in _variable(str(name), value)), table=False)


def _variable(name: str, value: object) -> Iterator[tuple[str, _Member]]:
    try:
        if value is None or isinstance(value, Mapping):
            raise TypeError(f"it is {type(value).__name__}")
        yield name, _member(value)
    except (TypeError, ValueError) as cause:
        if not _tuple_size(value):
            yield name, _Member([], {"Fault": f"is not a number or a rectangular array ({cause})"})
    # A tuple may be a vector, or one of Stan's tuples, whose parts are name.1 and so on.
    for k in range(1, _tuple_size(value) + 1):
        yield from _variable(f"{name}.{k}", _tuple_part(value, k))


def _tuple_size(value: object) -> int:
    while isinstance(value, list) and value:
        value = value[0]
    is_tuple = isinstance(value, tuple) or (isinstance(value, Mapping) and "1" in value)
    return len(value) if is_tuple and len(value) <= 64 else 0  # type: ignore[arg-type]


def _tuple_part(value: object, k: int) -> object:
    if isinstance(value, list):
        return [_tuple_part(item, k) for item in value]
    if isinstance(value, Mapping):
        return value.get(str(k))
    return value[k - 1] if isinstance(value, tuple) and k <= len(value) else None
