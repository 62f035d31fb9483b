"""Makes one call, from its arguments to its result."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mote import _display, _errors, _worker
from mote._arguments import Held, Request

T = TypeVar("T")

log = logging.getLogger("mote")


class Reply:
    """What the worker answered to a request."""

    def __init__(self, request: Request, message: _worker.Message) -> None:
        self.request, self.message = request, message
        self.reports: list[dict[str, Any]] = message.get("reports", [])
        self.fields: dict[str, Any] = self.reports[-1]["fields"] if self.reports else {}
        self.text = "\n".join(report["text"] for report in self.reports)
        self.arrays: list[dict[str, Any]] = message.get("arrays", [])
        self.files = {file["name"]: message["places"][file["place"]] for file in message.get("files", [])}
        png = self.files.get("<plot>.png")
        self.picture = None if png is None else _display.Picture(png.tobytes())

    def values(self, array: Mapping[str, Any]) -> NDArray[Any]:
        """Returns the values of one of the arrays."""
        kind = np.int32 if array.get("integer") else np.float64
        values: NDArray[Any] = self.message["places"][array["place"]].view(kind)
        shape = array["shape"] or ()
        return values.reshape(-1 if values.size else 0, *shape)

    def integers(self, place: int | None) -> NDArray[np.int64] | None:
        """Returns the numbers at a place, if there is one."""
        return None if place is None else self.message["places"][place].view(np.int64)


def call(
    command: str,
    positional: Sequence[str],
    keywords: Mapping[str, Any],
    convert: Callable[[Reply], T],
    quiet: bool = False,
) -> T:
    """Runs a command. The values of the `positional` keywords are its operands, and the others are its flags.

    A `quiet` call drops its warnings, which an earlier one has given.
    """
    if isinstance(model := keywords.get("model"), Held):
        keywords = model._with(keywords)
    request = Request(command, positional, keywords)
    bar = _display.ProgressBar(keywords.get("progress"))
    warnings: list[_worker.Message] = []

    def hear(message: _worker.Message) -> None:
        if message.get("progress"):
            bar.update(**message["progress"])
        elif message.get("kind") == "printed":
            bar.clear()
            print(message["notice"])
        elif message.get("kind") == "note":
            log.info("%s", message["notice"])
        elif "notice" in message and not quiet:
            warnings.append(message)

    try:
        with _worker.borrowed() as worker:
            reply = Reply(request, worker.call(request.args, request.files, hear))
    finally:
        bar.clear()
    request.files.clear()
    for warning in warnings:
        _errors.warn(warning["kind"], warning["notice"])
    if failure := reply.message.get("failure"):
        error = _errors.error(failure["kind"], failure["text"])
        if reply.reports:  # No finished work is lost.
            error.result = convert(reply)
        raise error
    return convert(reply)
