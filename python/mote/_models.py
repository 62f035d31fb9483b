"""What the models of each family of series share."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from mote._arguments import Held, _json
from mote._call import Reply, call
from mote._errors import MissingFileError, UsageError
from mote._record import Record, numeric
from mote._worker import Content

M = TypeVar("M", bound="Model")

# These say which model a forecaster is, and which columns it reads.
_STRUCTURE = ("preset", "season", "regressor", "drifting", "transform", "pool")
_LAYOUT = ("series", "index", "rows", "calendar", "dates", "constants")


class Model(Record, Held):
    """A model file in memory. Its members, such as `transition`, are attributes, as are the figures of its fit."""

    def __init__(self, model: Mapping[str, Any] | list[Any] | str) -> None:
        """Takes what the file would hold: a dict, a list with one for each series, or text."""
        self._source = model if isinstance(model, str) else _json(model) + "\n"
        self._text, self._picture = self._source, None
        self._keywords: dict[str, Any] = {}
        members = self.to_dict() if self._is_json() else {}
        self._fields = numeric(members if isinstance(members, dict) else {"models": members})

    @classmethod
    def _fitted(cls: type[M], reply: Reply) -> M:
        model = cls(reply.files["<fitted>"].tobytes().decode())
        keywords = reply.request.keywords
        # A fit of forecasters is a report, so later calls name the same models, and estimate them on their own data.
        kept = (*_LAYOUT, *_STRUCTURE, "column") if "fits" in model._fields else _LAYOUT
        model._keywords = {name: keywords[name] for name in kept if _given(keywords.get(name))}
        if "fits" in model._fields:
            model._keywords.setdefault("preset", "level")
        model._fields = {**numeric(reply.fields), **model._fields}
        model._text, model._picture = reply.text, reply.picture
        return model

    @classmethod
    def load(cls: type[M], path: str | os.PathLike[str]) -> M:
        """Reads a file that `save` or the command wrote."""
        try:
            with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
                return cls(file.read())
        except FileNotFoundError as missing:
            raise MissingFileError(str(missing)) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that the command reads. It appears whole or not at all."""
        ending = self._as_file()[0]
        if not os.fspath(path).lower().endswith(ending):
            raise UsageError(f"the name of this model's file must end in {ending}")
        call("save", ["model", "out"], {"model": self, "out": path}, Record)

    def to_dict(self) -> Any:
        """Returns the file's JSON, as plain lists and dicts."""
        if not self._is_json():
            raise UsageError("a formula is text, which `save` writes")
        return json.loads(self._source)

    def _is_json(self) -> bool:
        return self._source.lstrip()[:1] in ("[", "{")

    def _as_file(self) -> tuple[str, Content]:
        return ".json" if self._is_json() else ".mote", [self._source.encode()]

    def _with(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        merged = dict(keywords)
        for name, value in self._keywords.items():
            if name in merged and not _given(merged[name]) and _applies(name, value, merged.get("data")):
                merged[name] = value
        merged["model"] = None if "preset" in self._keywords and "preset" in merged else self
        return merged


def own(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the arguments of a model's method as the keywords of its function."""
    return {"model" if name == "self" else name: value for name, value in arguments.items()}


def _given(value: object) -> bool:
    return value is not None and value is not False


def _applies(name: str, value: object, data: Any) -> bool:
    """Reports whether a keyword of the fit suits other data, which may lack its columns."""
    if name not in ("series", "index"):
        return True
    if isinstance(data, str | os.PathLike):
        return not os.fspath(data).lower().endswith(".npy")
    names = [*getattr(data, "columns", data if isinstance(data, Mapping) else ())]
    return value in names or value in getattr(getattr(data, "index", None), "names", ())
