"""Turns a call's arguments into a command line, and the files in memory that it names."""

from __future__ import annotations

import csv
import datetime
import io
import json
import os
import pathlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mote import _columns
from mote._errors import UsageError
from mote._frames import Frames, frames_of
from mote._worker import Content

_SERIES_COMMANDS = ("markov", "hmm", "kalman", "particle")
_ARRAYS = {"data", "given", "labels", "test", "images", "noise", "image", "mask", "observed", "operator"}
# Hardly a path has a new line, a brace or a tilde before a distribution, and every model has.
_SOURCE = re.compile(r"[\n{]|~\s*\w+\(")
_STAN = re.compile(r"^(?!\s*#).*\b(data|parameters|model|quantities)\s*\{", re.MULTILINE)


class Held:
    """An earlier result that a call can take in place of a file."""

    def _as_file(self) -> tuple[str, Content]:
        """Returns the ending of the file's name, and its content."""
        raise NotImplementedError

    def _with(self, keywords: Mapping[str, Any]) -> Mapping[str, Any]:
        """Returns the keywords of a call that has this as its model."""
        return keywords


class File(Held):
    """Any content."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    def _as_file(self) -> tuple[str, Content]:
        return "", [self.content]


class Request:
    """A call, as the worker takes it."""

    def __init__(self, command: str, positional: Sequence[str], keywords: Mapping[str, Any]) -> None:
        self.command, self.keywords = command, keywords
        self.family = command.split()[0]
        self.files: dict[str, Content] = {}
        # These are the series, if they came as a frame or as an array.
        self.frames: Frames | None = None
        self.shape: tuple[int, ...] | None = None
        flags, operands = [], []
        for keyword, value in keywords.items():
            if value is None or keyword == "progress" or (value is False and keyword != "header"):
                continue
            flag = "--data" if keyword == "constants" else "--" + keyword.rstrip("_").replace("_", "-")
            if keyword in positional:
                operands += self._texts(keyword, value)
            elif isinstance(value, bool | np.bool_) and keyword not in ("header", "plot"):
                flags += [f"{flag}=true"] if value else []
            else:
                flags += [f"{flag}={text}" for text in self._texts(keyword, value)]
        self.args = [*command.split(), *flags, *(["--", *operands] if operands else [])]

    def _texts(self, keyword: str, value: Any) -> list[str]:
        """Returns a value of its flag for each time that that is given."""
        is_series = self.family in _SERIES_COMMANDS and keyword in ("data", "future", "inputs")
        is_array = self.family in ("train", "sample", "eval") and keyword in _ARRAYS
        if keyword in ("out", "plot"):
            return [self._output(keyword, path) for path in _listed(value)]
        if keyword == "state":
            return [self._hold(keyword, "", [_earlier_state(value)])]
        if keyword in ("model", "recipe"):
            return [self._model(keyword, value)]
        if isinstance(value, str | os.PathLike):
            return [os.path.expanduser(value)] if isinstance(value, os.PathLike) or value[:2] == "~/" else [value]
        if is_series:
            return [self._series(keyword, value)]
        if is_array and isinstance(value, list | tuple) and keyword in ("image", "mask"):
            return [text for item in value for text in self._texts(keyword, item)]
        if is_array:
            return [self._array(keyword, value)]
        if keyword == "init" and isinstance(value, int | float | np.number):
            return [_text(value)]
        if keyword in ("data", "constants", "init") or (keyword == "at" and isinstance(value, Mapping | Held)):
            return [self._variables(keyword, item) for item in _listed(value)]
        if keyword == "at":
            point = _columns.as_array(value).reshape(-1)
            if point.dtype.kind not in "biuf" or not np.isfinite(point).all():
                raise UsageError("`at` must be finite numbers, or a dict of them")
            return [self._hold(keyword, ".json", [_json(point).encode()])]
        if keyword == "runs" or (keyword == "draws" and self.family in ("predict", "summary")):
            return self._draws(keyword, value)
        return self._settings(keyword, value)

    def _hold(self, stem: str, ending: str, content: Content) -> str:
        name, count = f"<{stem}>{ending}", 1
        while name in self.files:
            count += 1
            name = f"<{stem} {count}>{ending}"
        self.files[name] = content
        return name

    def _output(self, keyword: str, path: Any) -> str:
        if path is True and keyword == "plot":
            return "<plot>.png"
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"`{keyword}` must be a path, and not {type(path).__name__}")
        text = os.path.expanduser(path)
        # pathlib drops the slash that asks for a folder.
        is_folder = keyword == "out" and self.family not in ("train", "save") and not os.path.splitext(text)[1]
        return os.path.join(text, "") if is_folder and text else text

    def _model(self, keyword: str, model: Any) -> str:
        if isinstance(model, Held):
            return self._hold(keyword, *model._as_file())
        if isinstance(model, Mapping | list | tuple):
            return self._hold(keyword, ".json", [_json(model).encode()])
        if not isinstance(model, str | os.PathLike):
            raise UsageError(f"`{keyword}` must be a path, a text, a dict or a model, and not {type(model).__name__}")
        if not isinstance(model, str) or not _SOURCE.search(model) or os.path.exists(model):
            return os.path.expanduser(model)
        ending = ".json" if model.lstrip()[:1] in "[{" else ".stan" if _STAN.search(model) else ".mote"
        return self._hold(keyword, ending, [model.encode()])

    def _series(self, keyword: str, value: Any) -> str:
        if not isinstance(value, Mapping) and not _columns.is_frame(value):
            value = _batch(value)
        if isinstance(value, np.ndarray) and not self.keywords.get("follow"):
            self.shape = value.shape if keyword == "data" else self.shape
            return self._hold(keyword, ".npy", _columns.npy(keyword, value))
        if isinstance(value, np.ndarray):
            value = {f"y{i + 1}": column for i, column in enumerate(value.reshape(len(value), -1).T)}
        frames = frames_of(value)
        self.frames = frames if keyword == "data" else self.frames
        if self.keywords.get("follow"):  # That reads a row of text at a time.
            return self._hold(keyword, ".csv", [_csv(frames.columns)])
        return self._hold(keyword, "", _columns.table(frames.columns, frames.indices))

    def _array(self, keyword: str, value: Any) -> str:
        if _columns.is_from("PIL.Image", value, "Image"):
            picture = io.BytesIO()
            value.save(picture, "PNG")
            return self._hold(keyword, ".png", [picture.getvalue()])
        if keyword != "labels" and (isinstance(value, Mapping) or _columns.is_frame(value)):
            self.frames = frames_of(value)
            return self._hold(keyword, "", _columns.table(self.frames.columns, self.frames.indices))
        if keyword in ("image", "mask"):
            value = _as_floats(keyword, _columns.as_array(value))
        return self._hold(keyword, ".npy", _columns.npy(keyword, value))

    def _variables(self, keyword: str, value: Any) -> str:
        if isinstance(value, str | os.PathLike):
            return os.path.expanduser(value)
        if isinstance(value, Held) and (file := value._as_file())[0] == ".json":
            return self._hold(keyword, *file)
        if isinstance(value, Mapping):
            return self._hold(keyword, ".json", _columns.variables(value))
        if _columns.is_frame(value):
            self.frames = frames_of(value)
            return self._hold(keyword, "", _columns.table(self.frames.columns, self.frames.indices))
        raise UsageError(f"`{keyword}` must name its values, as a dict, a frame or a file; not {type(value).__name__}")

    def _draws(self, keyword: str, value: Any) -> list[str]:
        fits = _listed(value)
        stems = ["fit"] if len(fits) == 1 else [f"fit {i + 1}" for i in range(len(fits))]
        named = value if isinstance(value, Mapping) else dict(zip(stems, fits, strict=True))
        return [
            self._hold(str(stem), *fit._as_file()) if isinstance(fit, Held) else self._output(keyword, fit)
            for stem, fit in named.items()
        ]

    def _settings(self, keyword: str, value: Any) -> list[str]:
        if keyword == "header":
            return ["yes" if value else "no"]
        if isinstance(value, datetime.timedelta | np.timedelta64):
            value = np.timedelta64(value) / np.timedelta64(1, "s")
        if keyword in ("time", "save_every"):
            return [f"{value:f}s"]
        if isinstance(value, Mapping):
            return [_assignment(keyword, name, x) for name, x in value.items()]
        if keyword == "states" and self.family == "hmm" and isinstance(value, range | tuple | list) and value:
            if list(value) != list(range(min(value), max(value) + 1)):
                raise UsageError("`states` takes a number, or a range such as range(1, 7)")
            return [f"{min(value)}:{max(value)}"]
        if keyword in ("size", "range") and isinstance(value, tuple | list):
            return [("x" if keyword == "size" else ":").join(map(_text, value))]
        items = _listed(value)
        if not all(isinstance(item, str | int | float | np.generic | os.PathLike) for item in items):
            raise UsageError(f"`{keyword}` takes text or numbers, and not {type(value).__name__}")
        texts = [_text(item) for item in items]
        if keyword == "states":  # The flag is split at its commas.
            return [text.replace(",", r"\,") for text in texts]
        return ["none"] if keyword == "quantiles" and not texts else texts


def _earlier_state(path: str | os.PathLike[str]) -> bytes:
    """Returns a filter's state. Its file moves on only once the caller has the rows that moved it."""
    file = pathlib.Path(path).expanduser()
    return file.read_bytes() if file.exists() else b""


def _as_floats(keyword: str, array: NDArray[Any]) -> NDArray[Any]:
    """Returns a mask, or images of bytes as training takes them, in the form of samples."""
    if keyword == "mask":
        return array.astype(np.float32) / (max(array.max(initial=1), 1) if array.dtype == np.uint8 else 1)
    if array.dtype != np.uint8 or array.ndim < 2:
        return array
    has_channels = array.ndim == 4 or (array.ndim == 3 and array.shape[-1] <= 4)
    first = np.moveaxis(array, -1, -3) if has_channels else array[..., None, :, :]
    return np.asarray(first / np.float32(127.5) - 1)


def _listed(value: Any) -> list[Any]:
    is_list = isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return list(value) if is_list or _columns.is_from("pandas", value, "Index") else [value]


def _text(value: object) -> str:
    if isinstance(value, float | np.floating):
        number = float(value)
        return str(int(number)) if number.is_integer() and abs(number) < 2**63 else repr(number)
    return str(value)


def _assignment(keyword: str, name: object, value: Any) -> str:
    """Spells an item of a dict that is given for `over`, `proposal`, `set`, `control` or `lora`."""
    if keyword == "lora":
        return f"{name}:{value}"
    if keyword in ("over", "proposal"):
        return f"{name} ~ {value}" if isinstance(value, str) else f"{name}={':'.join(map(_text, _listed(value)))}"
    return f"{name}={value if isinstance(value, str) else _json(value)}"


def _json(value: object) -> str:
    def plain(x: Any) -> Any:
        return x.to_dict() if isinstance(x, Held) and hasattr(x, "to_dict") else _columns.as_array(x).tolist()

    return json.dumps(value, default=plain)


def _batch(value: Any) -> NDArray[Any] | dict[str, Any]:
    """Returns series of numbers as one array, padded with NaN, and series of words as a table."""
    if isinstance(value, Iterator):
        value = list(value)
    is_list = isinstance(value, list | tuple) and len(value) > 0 and np.ndim(value[0]) > 0
    if is_list and len({len(series) for series in value}) > 1:
        each = [_columns.as_array(series) for series in value]
        if any(series.dtype.kind in "OSU" for series in each):
            return _words(each)
        padded = np.full((len(each), max(map(len, each)), *(each[0].shape[1:] or (1,))), np.nan)
        for row, series in zip(padded, each, strict=True):
            row[: len(series)] = series.reshape(len(series), -1)
        return padded
    array = _columns.as_array(value)
    if array.dtype.kind not in "OSU" or array.ndim not in (1, 2):
        return array
    return {"symbol": array} if array.ndim == 1 else _words(list(array))


def _words(each: list[NDArray[Any]]) -> dict[str, Any]:
    return {"series": np.repeat(np.arange(len(each)), [len(series) for series in each]), "symbol": np.concatenate(each)}


def _csv(columns: list[tuple[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(name for name, _ in columns)
    writer.writerows(zip(*(column for _, column in columns), strict=True))
    return text.getvalue().encode()
