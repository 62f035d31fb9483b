"""Hides the differences among pandas' frames, Polars' frames and dicts of arrays."""

from __future__ import annotations

import datetime
import functools
import importlib.util
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mote._columns import is_from

Rows = NDArray[np.int64]


class Frames:
    """Frames as dicts of NumPy's arrays, for when there is no library. An instance may hold a call's input."""

    def __init__(self, source: Any = None) -> None:
        self.source = source
        self.indices = 0  # of the first columns
        self.columns = [] if source is None else self._columns()

    def _columns(self) -> list[tuple[str, Any]]:
        return [(str(name), column) for name, column in self.source.items()]

    def column(self, name: str) -> Any:
        """Returns the input's column that mote knows by a name, or None."""
        return next((column for own, column in self.columns if (own.strip() or "index") == name), None)

    def take(self, column: Any, rows: Rows) -> Any:
        """Returns some cells of a column."""
        return np.asarray(column)[rows]

    def extended(self, column: Any, texts: Sequence[str]) -> Any:
        """Returns a column of times with more, which mote has spelt, in the same type."""
        column = np.asarray(column)
        more = plain_times(texts)
        if column.dtype.kind == "M":
            more = np.array(texts, "M8")
        elif column.dtype.kind in "OU":
            more = np.array([_like(column[0], text) for text in texts], object)
        return np.concatenate([column, more])

    def build(self, columns: Mapping[str, Any], attrs: dict[str, Any] | None = None, rows: Rows | None = None) -> Any:
        """Returns a frame. `rows` are the input's that its own stand for, or -1."""
        frame = _Dict(columns)
        frame.attrs = attrs or {}
        return frame


class _Dict(dict[str, Any]):
    attrs: dict[str, Any]


class _Pandas(Frames):
    def _columns(self) -> list[tuple[str, Any]]:
        import pandas as pd

        frame = self.source
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("y" if frame.name is None else frame.name)
        columns = [(str(name), column) for name, column in frame.items()]
        levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
        levels = [x for x in levels if _says_something(x) and x.name not in frame.columns]
        self.indices = len(levels)
        return [(_index_name(x), x) for x in levels] + columns

    def take(self, column: Any, rows: Rows) -> Any:
        return getattr(column, "array", column).take(rows)

    def extended(self, column: Any, texts: Sequence[str]) -> Any:
        import pandas as pd

        if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":  # NumPy is quicker.
            return np.concatenate([column.to_numpy(), np.array(texts, column.dtype)])
        own = pd.Series(column.array, copy=False)
        if isinstance(own.dtype, pd.CategoricalDtype):
            own = own.astype(own.cat.categories.dtype)
        more: Any = pd.Series(plain_times(texts))
        if isinstance(own.dtype, pd.PeriodDtype):
            more = pd.to_datetime(pd.Series(texts), format="ISO8601").dt.to_period(own.dt.freq)
        elif own.dtype.kind == "M":
            zone, zoned = own.dt.tz, own.dt.tz is not None and _has_offset(texts)
            more = pd.to_datetime(pd.Series(texts), format="ISO8601", utc=zoned)
            first = np.ones(len(texts), bool)  # of a midnight that comes twice
            more = more.dt.tz_convert(zone) if zoned else more.dt.tz_localize(zone, first, "shift_forward")
            more = more.astype(own.dtype)
        elif own.dtype.kind == "m":
            more = pd.to_timedelta(more, unit="s")
        elif own.dtype.kind == "O" or own.dtype == "string":
            more = pd.Series([_like(own.iloc[0], text) for text in texts], dtype=own.dtype)
        return pd.concat([own, more], ignore_index=True)

    def build(self, columns: Mapping[str, Any], attrs: dict[str, Any] | None = None, rows: Rows | None = None) -> Any:
        import pandas as pd

        frame = pd.DataFrame(columns, copy=False)
        frame.attrs = {name: _Unchanging(x) if isinstance(x, list) else x for name, x in (attrs or {}).items()}
        if rows is None:
            return frame
        # With the input's labels, a column of the result can be assigned to the input, in whatever order that is.
        index, absent = self.source.index, rows < 0
        names = [_index_name(index.get_level_values(i)) or "index" for i in range(index.nlevels)]
        if not absent.any():
            labels = index[rows]
        elif self.indices == index.nlevels and all(name in frame for name in names):
            labels = frame.set_index(names).index
        elif index.dtype.kind in "iu":  # No row of a frame that this one was cut from has these.
            labels = pd.Index(np.where(absent, min(int(index.min()), 0) - np.cumsum(absent), index[rows]))
        else:
            own = index.to_flat_index()[rows]
            labels = pd.Index([f"absent {i}" if absent[i] else x for i, x in enumerate(own)], tupleize_cols=False)
        frame.index = labels.set_names([None] * labels.nlevels)
        return frame


class _Unchanging(list[Any]):
    """A list that pandas need not copy at each operation on its frame."""

    def __deepcopy__(self, memo: object) -> _Unchanging:
        return self


def _index_name(index: Any) -> str:
    return str(index.name) if index.name is not None else "time" if index.dtype.kind == "m" else ""


def _says_something(index: Any) -> bool:
    """Reports whether an index holds times or names, and not what is left of the rows' numbers."""
    import pandas as pd

    if index.name is not None or index.dtype.kind in "Mm" or isinstance(index, pd.PeriodIndex):
        return True
    return bool(index.inferred_type in ("date", "datetime", "string"))


class _Polars(Frames):
    def _columns(self) -> list[tuple[str, Any]]:
        import polars as pl

        frame = self.source
        if isinstance(frame, pl.Series):
            frame = frame.to_frame(frame.name or "y")
        elif isinstance(frame, pl.LazyFrame):
            frame = frame.collect()
        return [(column.name, column) for column in frame.get_columns()]

    def take(self, column: Any, rows: Rows) -> Any:
        return column.gather(rows)

    def extended(self, column: Any, texts: Sequence[str]) -> Any:
        import polars as pl

        more = pl.Series(plain_times(texts) if column.dtype.is_numeric() else texts)
        if column.dtype == pl.Date:
            more = more.str.to_date()
        elif column.dtype == pl.Datetime and column.dtype.time_zone is not None and _has_offset(texts):
            more = more.str.to_datetime("%+", time_unit=column.dtype.time_unit).cast(column.dtype)
        elif column.dtype == pl.Datetime:
            more = pl.Series(np.array(texts, f"M8[{column.dtype.time_unit}]"))
            more = more.dt.replace_time_zone(column.dtype.time_zone, ambiguous="earliest")
        elif column.dtype == pl.Duration:
            more = pl.Series((plain_times(texts) * 1e9).astype("m8[ns]")).cast(column.dtype)
        elif column.dtype.is_integer() and more.cast(column.dtype, strict=False).equals(more):
            more = more.cast(column.dtype)
        return pl.concat([column.to_frame("x"), more.to_frame("x")], how="vertical_relaxed").to_series()

    def build(self, columns: Mapping[str, Any], attrs: dict[str, Any] | None = None, rows: Rows | None = None) -> Any:
        import polars as pl

        listed = {
            name: x.tolist() if getattr(x, "dtype", None) == np.dtype(object) else x for name, x in columns.items()
        }
        frame: Any = pl.DataFrame(listed)
        # With no index to align by, a result of as many rows as the input must have them in its order.
        if rows is not None and (rows >= 0).all():
            frame = frame[np.argsort(rows)]
        frame.attrs = attrs or {}
        return frame


def _has_offset(texts: Sequence[str]) -> bool:
    return re.search(r"T.*[Z+-]", texts[0]) is not None


def _like(cell: object, text: str) -> object:
    """Returns a time as Python's own date or datetime, if a cell is one."""
    if isinstance(cell, datetime.datetime):
        return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
    return datetime.date.fromisoformat(text) if isinstance(cell, datetime.date) else text


def plain_times(texts: Sequence[str]) -> NDArray[Any]:
    """Returns times as numbers if they all are, and otherwise as text."""
    for kind in (np.int64, np.float64):
        try:
            return np.array(texts, kind)
        except (ValueError, OverflowError):
            continue
    return np.array(texts, object)


@functools.cache
def _installed() -> type[Frames]:
    if importlib.util.find_spec("pandas") is not None:
        return _Pandas
    return _Polars if importlib.util.find_spec("polars") is not None else Frames


def frames_of(source: Any = None) -> Frames:
    """Returns the frames of an input's own library. Other inputs get pandas', or else Polars', or else dicts."""
    if is_from("pandas", source, "DataFrame", "Series"):
        return _Pandas(source)
    if is_from("polars", source, "DataFrame", "LazyFrame", "Series"):
        return _Polars(source)
    if is_from("pyarrow", source, "Table") and _installed() is not Frames:
        return frames_of(
            source.to_pandas() if _installed() is _Pandas else importlib.import_module("polars").from_arrow(source)
        )
    if isinstance(source, Mapping) and source and all(is_from("pandas", x, "Series") for x in source.values()):
        return _Pandas(sys.modules["pandas"].DataFrame(source))
    if is_from("pyarrow", source, "Table"):
        source = {name: source[name].to_numpy() for name in source.column_names}
    return _installed()() if source is None else _OfDict(source)


class _OfDict(Frames):
    """A dict goes in, and a frame of the installed library comes out."""

    def build(self, columns: Mapping[str, Any], attrs: dict[str, Any] | None = None, rows: Rows | None = None) -> Any:
        return _installed()().build(columns, attrs)
