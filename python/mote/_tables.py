"""Turns the rows of a reply into an array or a data frame."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mote import _display
from mote._arguments import File
from mote._call import Reply, call
from mote._frames import Frames, frames_of, plain_times
from mote._record import Array, numeric


def rows(reply: Reply) -> Any:
    """Returns an array for series that came as one, and otherwise a frame with the columns of the command's CSV."""
    request = reply.request
    if "<text>" in reply.files:
        return _followed(reply)
    data = request.keywords.get("data")
    is_npy = isinstance(data, str | os.PathLike) and os.fspath(data).lower().endswith(".npy")
    return _array(reply) if request.shape is not None or is_npy else _frame(reply)


def _array(reply: Reply) -> Array:
    """Returns the first array as [series,time,...], with the others in its attrs. One series has no first axis."""
    table, shape = reply.message["table"], reply.request.shape
    lengths = np.diff(reply.message["places"][table["offsets"]].view(np.int64))
    longest = max(table["padded"], lengths.max())
    lone = len(lengths) == 1 and shape is not None and (len(shape) == 1 or (len(shape) == 2 and shape[0] > 1))
    # A forecast has the data's own axes.
    is_scalar = reply.request.command.endswith("forecast") and shape is not None and len(shape) == 2 - lone
    arrays: dict[str, Any] = {}
    for array in reply.arrays:
        values = reply.values(array)
        if not array.get("per_series"):
            entry = () if is_scalar and array["shape"] == [1] else array["shape"] or ()
            values = values.reshape(*(() if lone else (len(lengths),)), longest, *entry)
        arrays[array["name"]] = values
    attrs = {**numeric(reply.fields), **arrays, "lengths": lengths}
    if "labels" in reply.arrays[0]:
        attrs["labels"] = np.array(reply.arrays[0]["labels"])
    return Array(arrays[reply.arrays[0]["name"]], attrs, reply.picture)


def _frame(reply: Reply) -> Any:
    table = reply.message["table"]
    frames = reply.request.frames or frames_of()
    offsets = reply.message["places"][table["offsets"]].view(np.int64)
    series = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    source_rows = reply.integers(table.get("rows"))
    columns: dict[str, Any] = {}

    def add(name: str, column: Any) -> None:
        while name in columns:
            name += "_"
        columns[name] = column

    if (first_rows := reply.integers(table.get("series_rows"))) is not None:
        add(table["series_by"], frames.take(frames.column(table["series_by"]), first_rows[series]))
    elif "series_names" in table:
        add("series", np.array(table["series_names"], object)[series])
    elif len(offsets) > 2:
        add("series", series)
    if "index_name" in table:
        add(table["index_name"], _times(frames, table, source_rows))
    else:
        first_steps = reply.integers(table.get("first_steps"))
        add("step", np.arange(len(series)) - (offsets[:-1] - (0 if first_steps is None else first_steps))[series])
    attrs = dict(reply.fields)
    for array in reply.arrays:
        values = reply.values(array)
        if array.get("per_series") or "columns" not in array:
            if array.get("per_series") or reply.request.keywords.get("spread") == "covariance":
                attrs[array["name"]] = values.tolist()
            continue
        for name, column in zip(array["columns"], values.reshape(len(values), -1).T, strict=True):
            add(name, _cells(column, array))
    if reply.picture is not None and _display.in_notebook():
        _display.show(reply.picture)
    return frames.build(columns, attrs, source_rows)


def _times(frames: Frames, table: Mapping[str, Any], source_rows: NDArray[np.int64] | None) -> Any:
    """Returns the time of each step, in the type that the input had."""
    own, texts = frames.column(table["index_name"]), table.get("times", [])
    if own is None or "" in texts:
        return plain_times(texts)
    places = np.full(len(texts), -1) if source_rows is None else source_rows.copy()
    if texts:
        distinct, which = np.unique(texts, return_inverse=True)
        places[places < 0] = len(own) + which
        own = frames.extended(own, distinct.tolist())
    return frames.take(own, places)


def _cells(column: NDArray[Any], array: Mapping[str, Any]) -> NDArray[Any]:
    labels = array.get("labels", [])
    if not array.get("integer"):
        return column
    if labels != [str(i) for i in range(len(labels))]:
        named: NDArray[Any] = np.array([*labels, None], object)[column]
        return named
    return np.where(column < 0, np.nan, column) if (column < 0).any() else column.astype(np.int64)


def _read_csv(reply: Reply, name: str, floats: type[np.floating[Any]]) -> dict[str, Any]:
    """Returns the columns of a table that the worker wrote as text. Its measurements are of that type."""
    header, *cells = csv.reader(io.StringIO(reply.files[name].tobytes().decode()))
    columns: dict[str, Any] = {}
    for heading, *texts in zip(header, *cells, strict=True):
        column = plain_times([text or "nan" for text in texts])
        if column.dtype.kind == "i" and column.astype(str).tolist() != texts:  # These are codes, such as 00501.
            column = np.array(texts, object)
        elif column.dtype.kind == "f" or (column.dtype.kind == "i" and np.abs(column).max(initial=0) >= 2**23):
            column = column.astype(floats)
        columns[heading] = column
    return columns


def samples(reply: Reply, name: str) -> Any:
    """Returns the samples of a model of a table."""
    if reply.picture is not None and _display.in_notebook():
        _display.show(reply.picture)
    return frames_of().build(_read_csv(reply, name, np.float32), reply.fields)


def _followed(reply: Reply) -> Any:
    columns, frames = _read_csv(reply, "<text>", np.float64), reply.request.frames or frames_of()
    name, times = next(iter(columns.items()))
    if (own := frames.column(name)) is not None and len(own) == len(times):
        columns[name] = frames.take(own, np.arange(len(times)))
    frame = frames.build(columns)
    if "<state>" in reply.files:
        state = {"model": File(reply.files["<state>"].tobytes()), "out": reply.request.keywords["state"]}
        call("save", ["model", "out"], state, lambda _: None)
    return frame


def draws(reply: Reply) -> Array:
    """Returns the numbers of mote.draw."""
    return Array(reply.values(reply.arrays[0]), numeric(reply.fields), reply.picture)


def simulated(reply: Reply) -> Array:
    """Returns series that were drawn from a model, as [series,time,...]."""
    return _array(reply)


def from_records(records: list[dict[str, Any]], index: str, frames: Frames | None = None) -> Any:
    """Returns a frame with a row for each dict. In pandas, one of their keys is its index."""
    names = dict.fromkeys(name for record in records for name, x in record.items() if np.ndim(x) == 0)
    cells = {name: [record.get(name) for record in records] for name in names}
    frame = (frames or frames_of()).build({name: _column(x) for name, x in cells.items()})
    return frame.set_index(index) if hasattr(frame, "set_index") else frame


def _column(cells: list[Any]) -> NDArray[Any]:
    return np.array(cells, object if any(isinstance(cell, str) for cell in cells) else float)
