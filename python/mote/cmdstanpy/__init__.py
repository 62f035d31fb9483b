"""CmdStanPy's interface, on mote's sampler. A script changes its import, and needs no compiler:

from mote.cmdstanpy import CmdStanModel

fit = CmdStanModel(stan_file="model.stan").sample(data=data, chains=4, seed=1)
fit.summary()
"""

from __future__ import annotations

import importlib.abc
import importlib.machinery
import sys
import traceback
import types
from typing import Any

from mote.cmdstanpy._files import from_csv, from_output_files, write_stan_json
from mote.cmdstanpy._fits import CmdStanGQ, CmdStanLaplace, CmdStanMCMC, CmdStanMLE
from mote.cmdstanpy._model import CmdStanModel

__all__ = [
    "CmdStanGQ", "CmdStanLaplace", "CmdStanMCMC", "CmdStanMLE", "CmdStanModel", "from_csv", "from_output_files",
    "install_cmdstan", "set_cmdstan_path", "write_stan_json",
]  # fmt: skip


def install_cmdstan(*args: Any, **options: Any) -> bool:
    """Succeeds at once, since mote needs no CmdStan."""
    return True


def set_cmdstan_path(path: str) -> None:
    """Has no effect, since mote needs no CmdStan."""


class _ForArviZ(importlib.abc.Loader):
    """Answers the import in `arviz.from_cmdstanpy`, and no other, where CmdStanPy is not installed.

    ArviZ wants the module only for its name and its class of models.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> importlib.machinery.ModuleSpec | None:
        callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
        if name == "cmdstanpy" and any(caller.endswith(".io_cmdstanpy") for caller in callers):
            return importlib.machinery.ModuleSpec(name, self)
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module).update(__name__="mote", model=types.SimpleNamespace(CmdStanModel=CmdStanModel))


sys.meta_path.append(_ForArviZ())
