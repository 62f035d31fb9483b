"""Diffusion models, state-space filters and MCMC, on the CPU or a GPU.

Each of mote's commands is a function here, and its flags are the keywords:

    fit = mote.mcmc("model.stan", data={"N": 3, "y": [1.2, 0.7, 1.9]})
    mote.kalman.forecast(frame, preset="auto", steps=12)
    mote.hmm.fit(array, states=3).decode(array)
    mote.sample(mote.train(array, steps=900, out="run"), n=16)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mote import cmdstanpy, hmm, kalman, markov, particle, statsforecast
    from mote._commands import (
        bench,
        density,
        devices,
        draw,
        eval,
        integrate,
        loo,
        mcmc,
        optimize,
        predict,
        sample,
        summary,
        train,
    )
    from mote._diffusion import Run
    from mote._display import Picture
    from mote._errors import (
        BatchError,
        ConvergenceWarning,
        DivergedError,
        MissingFileError,
        MoteError,
        MoteWarning,
        TooLargeError,
        UsageError,
        WorkerError,
    )
    from mote._join import join
    from mote._posterior import Comparison, Fit, Mode
    from mote._record import Array, Record
    from mote._worker import close
    from mote.cmdstanpy import CmdStanModel

__all__ = [
    "Array", "BatchError", "CmdStanModel", "Comparison", "ConvergenceWarning", "DivergedError", "Fit",
    "MissingFileError", "Mode", "MoteError", "MoteWarning", "Picture", "Record", "Run", "TooLargeError", "UsageError",
    "WorkerError", "bench", "close", "cmdstanpy", "density", "devices", "draw", "eval", "hmm", "integrate", "join",
    "kalman", "loo", "markov", "mcmc", "optimize", "particle", "predict", "sample", "statsforecast", "summary",
    "train",
]  # fmt: skip

_FAMILIES = ("hmm", "kalman", "markov", "particle", "cmdstanpy", "statsforecast")
_HOMES = ("_errors", "_worker", "_display", "_record", "_posterior", "_commands", "_diffusion", "_join", "cmdstanpy")


def _find(name: str) -> Any:
    """Imports a name at its first use, so that the `mote` command does not wait for NumPy."""
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("mote-engine")
    if name in _FAMILIES:
        return importlib.import_module(f"mote.{name}")
    for home in _HOMES if name in __all__ else ():
        if (found := vars(importlib.import_module(f"mote.{home}")).get(name)) is not None:
            return globals().setdefault(name, found)
    raise AttributeError(f"module 'mote' has no attribute {name!r}")


if not TYPE_CHECKING:
    __getattr__ = _find


def __dir__() -> list[str]:
    return __all__
