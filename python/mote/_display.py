"""Progress bars and pictures, for a terminal or a notebook."""

from __future__ import annotations

import base64
import html
import os
import shutil
import sys
import time
from typing import Any


def in_notebook() -> bool:
    """Reports whether output goes to Jupyter or its like."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def show(thing: object, **options: Any) -> Any:
    """Displays something in the notebook."""
    return sys.modules["IPython"].display.display(thing, **options)


class Picture:
    """A PNG, which shows itself in a notebook."""

    def __init__(self, png: bytes) -> None:
        self.png = png

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the PNG to a file."""
        with open(path, "wb") as file:
            file.write(self.png)

    def _repr_png_(self) -> bytes:
        return self.png

    def _html(self) -> str:
        return f'<img alt="plot" src="data:image/png;base64,{base64.b64encode(self.png).decode()}">'


class ProgressBar:
    """Shows how far a call has come, once it has run long enough to wait for."""

    def __init__(self, wanted: bool | None) -> None:
        self.wanted = wanted
        self.began = time.monotonic()
        self.handle: Any = None
        self.width = 0

    def update(self, fraction: float, text: str) -> None:
        """Draws the bar."""
        if self.wanted is False or time.monotonic() - self.began < 0.5:
            return
        if in_notebook():
            self._display(f'<progress value="{fraction:.3f}"></progress> {fraction:.0%} {html.escape(text)}')
        elif sys.stderr is not None and (self.wanted or sys.stderr.isatty()):
            line = f"{fraction:4.0%} |{'#' * round(20 * fraction):20}| {text}"
            # A line that wraps would scroll at each update.
            line = line[: shutil.get_terminal_size().columns - 1]
            print("\r" + line.ljust(self.width), end="", file=sys.stderr, flush=True)
            self.width = len(line)

    def clear(self) -> None:
        """Takes the bar away."""
        if self.handle is not None:
            self._display("")
        elif self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)
            self.width = 0

    def _display(self, markup: str) -> None:
        bundle = {"text/html": markup, "text/plain": ""}
        if self.handle is None:
            self.handle = show(bundle, raw=True, display_id=True)
        else:
            self.handle.update(bundle, raw=True)
