"""The exceptions and warnings that stand for mote's own."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import Any


class MoteError(RuntimeError):
    """Any failure of a call. One of this class itself is a fault in the data or the model.

    `result` is what the call had finished, if anything.
    """

    result: Any = None


class UsageError(MoteError, ValueError):
    """A mistake in the keywords of a call."""


class MissingFileError(FileNotFoundError, MoteError):
    """A file or a folder does not exist."""


class TooLargeError(MemoryError, MoteError):
    """The job would not fit in memory."""


class DivergedError(MoteError):
    """Training has diverged. The message says how to go on."""


class BatchError(MoteError):
    """Some series failed. `result` holds those that did not, with a status for each."""


class WorkerError(MoteError):
    """The process that does the work has died. The next call starts another."""


class MoteWarning(UserWarning):
    """A trouble that did not stop the work. `kind` tells them apart, as in "divergent" or "ambiguous"."""

    kind: str = ""


class ConvergenceWarning(MoteWarning):
    """Chains or a fit did not converge, so the result may be wrong."""


_ERRORS = {
    "usage": UsageError,
    "missing": MissingFileError,
    "memory": TooLargeError,
    "diverged": DivergedError,
    "batch": BatchError,
}
_UNCONVERGED = {"not converged", "stuck", "too short", "high R-hat", "stray chains", "low ESS", "low BFMI", "divergent"}


def error(kind: str, text: str) -> MoteError:
    """Returns the exception for a failure."""
    return _ERRORS.get(kind, MoteError)(text)


def warn(kind: str, text: str) -> None:
    """Warns at the line that called this package."""
    warning = ConvergenceWarning(text) if kind in _UNCONVERGED else MoteWarning(text)
    warning.kind = kind
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
