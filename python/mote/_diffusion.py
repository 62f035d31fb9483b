"""The results of training and sampling."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mote import _display, _tables
from mote._call import Reply, call
from mote._errors import UsageError
from mote._record import Array, Record, numeric


class Run(Record):
    """A folder that training wrote. It serves as a path, and a pickle holds only that and the figures."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self.path: str = os.path.abspath(self.out)

    def __fspath__(self) -> str:
        return self.path

    def sample(self, **options: Any) -> Any:
        """Draws from the model, with the keywords of `mote.sample`."""
        from mote._commands import sample

        return sample(self.path, **options)

    def eval(self, **options: Any) -> Record:
        """Scores the model, with the keywords of `mote.eval`. Give `data` again, if it was in memory."""
        from mote._commands import eval

        return eval(self.path, **options)

    def _repr_html_(self) -> str:
        latest = os.path.join(self.path, "samples.png")
        if not os.path.exists(latest):
            return super()._repr_html_()
        with open(latest, "rb") as file:
            return super()._repr_html_() + _display.Picture(file.read())._html()


def sample(command: str, positional: Sequence[str], keywords: Mapping[str, Any]) -> Any:
    """Is `call` for samples, which in a notebook come with their picture."""
    if keywords["plot"] is None and _display.in_notebook():
        try:
            return call(command, positional, {**keywords, "plot": True}, _samples)
        except UsageError:  # Some images cannot be drawn. Any other mistake comes again.
            pass
    return call(command, positional, keywords, _samples)


def _samples(reply: Reply) -> Any:
    if reply.fields["out"].startswith("<"):
        del reply.fields["out"]
    if "<samples>.csv" in reply.files:
        return _tables.samples(reply, "<samples>.csv")
    content = reply.files["<samples>.npy"]
    start = io.BytesIO(content[:4096].tobytes())
    np.lib.format.read_magic(start)
    shape, _, dtype = np.lib.format.read_array_header_1_0(start)
    return Array(content[start.tell() :].view(dtype).reshape(shape), numeric(reply.fields), reply.picture)
