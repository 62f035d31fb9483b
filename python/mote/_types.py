"""The types of arguments. Frames are typed loosely, since neither library need be installed."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike


class Frame(Protocol):
    """A pandas or Polars frame."""

    @property
    def columns(self) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Duration: TypeAlias = float | str | datetime.timedelta
Data: TypeAlias = Path | ArrayLike | Frame | Mapping[str, Any]
Variables: TypeAlias = Path | Frame | Mapping[str, Any]
