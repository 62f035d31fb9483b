"""Turns the arguments of CmdStanPy's methods into mote's."""

from __future__ import annotations

import json
import os
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from pathlib import Path as _Path
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from mote import _columns, _commands, _errors
from mote._arguments import Held
from mote._errors import MoteError, UsageError
from mote._frames import frames_of
from mote._inspect import inspect
from mote._posterior import Fit
from mote._types import Path, Variables
from mote._worker import Content
from mote.cmdstanpy._files import from_csv
from mote.cmdstanpy._fits import CmdStanGQ, CmdStanLaplace, CmdStanMCMC, CmdStanMLE, _OfFit, _Result, held

Inits: TypeAlias = Variables | Sequence[Variables] | float | None
F = TypeVar("F", bound=_OfFit)

# These concern CmdStan's processes, its console, and how it spells its files.
_HARMLESS = {"force_one_process_per_chain", "refresh", "show_console", "sig_figs", "time_fmt", "timeout"}
_OWN_WARMUP = "mote's warm-up has its own schedule"
_OWN_TOLERANCE = "mote's optimiser has its own tolerances"
_REFUSED = {
    "save_warmup": "mote does not keep the draws of warm-up",
    "inv_metric": "mote learns the metric, and takes none",
    "user_header": "mote compiles no C++",
    "save_profile": "mote does not profile a program",
    "save_iterations": "mote keeps only the mode",
    **dict.fromkeys(["save_diagnostics", "save_latent_dynamics"], "mote writes no file of diagnostics"),
    **dict.fromkeys(["adapt_init_phase", "adapt_metric_window", "adapt_step_size"], _OWN_WARMUP),
    **dict.fromkeys(["tol_obj", "tol_rel_obj", "tol_grad", "tol_rel_grad", "tol_param"], _OWN_TOLERANCE),
}


def _refuse(argument: str, reason: str) -> NoReturn:
    raise UsageError(f"`{argument}` is not supported: {reason}")


def _check(others: Mapping[str, Any], *accepted: str) -> None:
    """Refuses any argument that would change the answer, and that mote cannot honour."""
    for name, value in others.items():
        if name in _REFUSED and value is not None and value is not False:
            _refuse(name, _REFUSED[name])
        if name not in {*_REFUSED, *_HARMLESS, *accepted}:
            raise TypeError(f"unexpected keyword argument {name!r}")
    if others.get("timeout"):
        _errors.warn("timeout", "mote does not keep to `timeout`; Ctrl-C stops a call.")


def _seed(seed: int | Sequence[int] | None, chain_ids: Sequence[int] = (1,)) -> int:
    """Returns mote's one seed. As in CmdStan, other seeds or other ids of chains give other draws."""
    seeds = np.ravel(secrets.randbits(32) if seed is None else seed).tolist()
    if not seeds or not all(isinstance(each, int) and 0 <= each < 2**32 for each in seeds):
        raise UsageError(f"`seed` must be whole, and from 0 to 2**32 - 1; not {seed}")
    if len(seeds) == 1 and list(chain_ids) == list(range(1, len(chain_ids) + 1)):
        return int(seeds[0])
    return int(np.random.SeedSequence([*seeds, *chain_ids]).generate_state(1)[0])


def _init(inits: Inits) -> Any:
    """A radius of 2 is the default, with which mote also searches for modes."""
    is_default = (
        inits is None or (isinstance(inits, int | float) and inits == 2) or (isinstance(inits, Mapping) and not inits)
    )
    return None if is_default else inits


def _metric(metric: Any) -> Any:
    names = {None: None, "diag_e": "diagonal", "diag": "diagonal", "dense_e": "dense", "dense": "dense"}
    if not isinstance(metric, str | None) or metric not in names:
        _refuse("metric", 'mote learns the metric, so it takes only "diag_e" or "dense_e"')
    return names[metric]


def _elements(given: Any, names: Sequence[str]) -> dict[str, Any]:
    """Returns those of some variables by name, in the order of CmdStan's columns; or none, unless all are arrays."""
    values = json.loads(_Path(given).read_bytes()) if isinstance(given, str | os.PathLike) else given
    if not isinstance(values, Mapping) or any(isinstance(values.get(name, {}), Mapping | tuple) for name in names):
        return {}
    return {
        f"{name}[{','.join(str(i + 1) for i in reversed(index))}]" if index else name: x
        for name in names
        for index, x in np.ndenumerate(_columns.as_array(values[name]).T)
    }


def _saved(fit: F, folder: Path | None, others: Mapping[str, Any]) -> F:
    if folder is not None:
        fit.save_csvfiles(folder, **{name: x for name, x in others.items() if name == "time_fmt"})
    return fit


class _Text(Held):
    def __init__(self, text: bytes) -> None:
        self.text = text

    def _as_file(self) -> tuple[str, Content]:
        return ".stan", [self.text]


class CmdStanModel:
    """A Stan program, with the methods of CmdStanPy's class. Nothing is compiled to C++, so it is ready at once.

    Arguments that concern only compiling, processes or the console are accepted. One that would change the answer,
    and that mote cannot honour, raises `mote.UsageError`.
    """

    def __init__(
        self,
        stan_file: Path | None = None,
        exe_file: Path | None = None,
        force_compile: bool = False,
        stanc_options: Mapping[str, Any] | None = None,
        cpp_options: Mapping[str, Any] | None = None,
        user_header: Path | None = None,
        *,
        model_name: str | None = None,
        **others: Any,
    ) -> None:
        _check({"user_header": user_header, **others}, "compile", "multithreading", "stanc_optimizations")
        if stan_file is None:
            raise UsageError("`stan_file` is needed, since mote runs the program's text and no `exe_file`")
        path = _Path(stan_file).expanduser().resolve()
        if not path.is_file() or path.suffix != ".stan":
            raise UsageError(f"no such file {path}" if path.suffix == ".stan" else f"invalid stan filename {path}")
        self.stan_file, self.name = str(path), model_name or path.stem
        self._text = path.read_bytes()
        try:
            self._declared = inspect(path)
        except MoteError as mistake:
            elsewhere = "include" in str(mistake) and {"include-paths", "include_paths"} & set(stanc_options or ())
            advice = "; mote takes no `include-paths`, and looks beside the program and in the working folder"
            raise UsageError(f"{mistake}{advice if elsewhere else ''}") from None

    def __repr__(self) -> str:
        return f"CmdStanModel(stan_file={self.stan_file!r})"

    def code(self) -> str:
        """Returns the program's text."""
        return self._text.decode("utf-8-sig", errors="replace")

    def compile(self, *args: Any, **options: Any) -> None:
        """Has nothing to do."""

    def _program(self) -> Any:
        """Returns the program as it was at first, as CmdStanPy's executable would be. Only a file has a folder."""
        path = _Path(self.stan_file)
        return path if path.is_file() and path.read_bytes() == self._text else _Text(self._text)

    def sample(
        self,
        data: Variables | None = None,
        chains: int | None = None,
        parallel_chains: int | None = None,
        threads_per_chain: int | None = None,
        seed: int | Sequence[int] | None = None,
        chain_ids: int | Sequence[int] | None = None,
        inits: Inits = None,
        iter_warmup: int | None = None,
        iter_sampling: int | None = None,
        save_warmup: bool = False,
        thin: int | None = None,
        max_treedepth: int | None = None,
        metric: str | None = None,
        step_size: float | Sequence[float] | None = None,
        adapt_engaged: bool = True,
        adapt_delta: float | None = None,
        *,
        fixed_param: bool = False,
        output_dir: Path | None = None,
        show_progress: bool = True,
        **others: Any,
    ) -> CmdStanMCMC:
        """Runs NUTS. Each chain keeps one in `thin` of its `iter_sampling` iterations.

        Without `iter_warmup`, `metric` or `adapt_delta`, those are as `mote.mcmc` has them.
        Without `seed`, it is random.
        """
        _check({"save_warmup": save_warmup, **others})
        chains, thin = 4 if chains is None else chains, 1 if thin is None else thin
        iterations = 1000 if iter_sampling is None else iter_sampling
        for name, count in (("chains", chains), ("thin", thin), ("iter_sampling", iterations)):
            if count < 1:
                raise UsageError(f"`{name}` must be at least 1, and not {count}")
        first = 1 if chain_ids is None else chain_ids
        ids = np.ravel(first if np.ndim(first) else first + np.arange(chains)).tolist()
        for name, value in (("chain_ids", ids), ("seed", seed), ("inits", inits), ("step_size", step_size)):
            if isinstance(value, list | tuple) and len(value) != chains:
                raise UsageError(f"`{name}` has {len(value)} items for {chains} chains")
        steps = set() if step_size is None else set(np.ravel(step_size).tolist())
        if len(steps) > 1:
            _refuse("step_size", "all of mote's chains start with the same one")
        if not adapt_engaged and iter_warmup != 0 and not fixed_param:
            _refuse("adapt_engaged=False", "mote's warm-up always adapts, so give `iter_warmup=0` too")
        options: dict[str, Any] = {"seed": _seed(seed, ids), "progress": None if show_progress else False}
        draws, began = -(-iterations // thin), time.perf_counter()
        if fixed_param and self._declared.names_in("parameters"):
            fit = self._at_fixed_values(data, inits, chains, draws, options)
        else:
            options |= {"chains": chains, "draws": draws, "thin": thin, "warmup": iter_warmup, "init": _init(inits)}
            options |= {"max_depth": max_treedepth, "metric": _metric(metric), "acceptance": adapt_delta}
            fit = _commands.mcmc(self._program(), data, step=min(steps, default=None), **options)
        result = CmdStanMCMC(self.name, fit, time.perf_counter() - began, fixed_param)
        result.chain_ids = ids
        return _saved(result, output_dir, others)

    def _at_fixed_values(self, data: Any, inits: Any, chains: int, draws: int, options: dict[str, Any]) -> Fit:
        names = self._declared.names_in("parameters")
        rows = [_elements(given, names) for given in (inits if isinstance(inits, list | tuple) else [inits] * chains)]
        if not all(rows):
            _refuse("fixed_param", f"without `inits` for all of {', '.join(names)}, they would stay at random values")
        points = np.array([[[row[name] for name in rows[0]]] for row in rows], float)
        repeated: Any = held(list(rows[0]), points.repeat(draws, axis=1))
        return _commands.predict(self._program(), data, draws=repeated, **options)

    def optimize(
        self,
        data: Variables | None = None,
        seed: int | None = None,
        inits: Inits = None,
        *,
        jacobian: bool = False,
        require_converged: bool = True,
        iter: int | None = None,
        output_dir: Path | None = None,
        **others: Any,
    ) -> CmdStanMLE:
        """Finds the mode. mote takes its own path there, whatever the `algorithm`."""
        _check(others, "algorithm", "init_alpha", "history_size")
        if iter is not None and iter < 2000:
            _refuse(
                "iter", "mote's optimiser does not stop early, so it takes no limit under CmdStan's default of 2000"
            )
        if output_dir is not None:
            _refuse("output_dir", "mote writes no CSV of a mode; `mote.optimize` writes JSON with `out`")
        mode = _commands.optimize(self._program(), data, init=_init(inits), jacobian=jacobian, seed=_seed(seed))
        if require_converged and not mode.converged:
            raise MoteError("the optimiser did not converge; `require_converged=False` gives its last point")
        return CmdStanMLE(self.name, mode)

    def laplace_sample(
        self,
        data: Variables | None = None,
        mode: CmdStanMLE | None = None,
        draws: int | None = None,
        *,
        jacobian: bool = True,
        seed: int | None = None,
        output_dir: Path | None = None,
        opt_args: Mapping[str, Any] | None = None,
        **others: Any,
    ) -> CmdStanLaplace:
        """Draws from the Gaussian at the mode on the unconstrained scale, to which it climbs from `mode`."""
        _check(others)
        opt_args = dict(opt_args or {})
        _check(opt_args, "algorithm", "init_alpha", "history_size", "inits", "seed")
        if not jacobian:
            _refuse("jacobian=False", "mote's approximation is of the posterior on the unconstrained scale")
        if mode is not None and not isinstance(mode, CmdStanMLE):
            _refuse("mode", "it must be the result of this class's `optimize`, and no file")
        init = _init(opt_args.get("inits")) if mode is None else mode.create_inits()
        fit = _commands.optimize(self._program(), data, init=init, laplace=True, draws=draws, seed=_seed(seed))
        return _saved(CmdStanLaplace(self.name, fit), output_dir, others)

    def generate_quantities(
        self,
        data: Variables | None = None,
        previous_fit: _Result | Sequence[Path] | None = None,
        seed: int | None = None,
        gq_output_dir: Path | None = None,
        *,
        mcmc_sample: CmdStanMCMC | None = None,
        **others: Any,
    ) -> CmdStanGQ:
        """Runs the generated quantities block for each draw of an earlier fit, or of its files."""
        _check(others)
        earlier = previous_fit or mcmc_sample
        if isinstance(earlier, list | tuple | str | os.PathLike):
            earlier = from_csv(earlier)
        if not isinstance(earlier, _Result):
            raise UsageError("`previous_fit` must be a fit of this class, or a list of its files")
        draws: Any = earlier._held()
        fit = _commands.predict(self._program(), data, draws=draws, seed=_seed(seed))
        generated = self._declared.names_in("generated quantities")
        return _saved(CmdStanGQ(self.name, fit, generated, earlier), gq_output_dir, others)

    def log_prob(
        self, params: Variables, data: Variables | None = None, *, jacobian: bool = True, sig_figs: int | None = None
    ) -> Any:
        """Returns a frame of one row: the log-density, and its gradient by the unconstrained values."""
        found = _commands.density(self._program(), data, at=params, no_jacobian=not jacobian)
        names = [
            re.sub(r"[\[,]", ".", name).rstrip("]") for name in _elements(params, self._declared.names_in("parameters"))
        ]
        if len(names) != len(found.gradient):  # A simplex, say, has fewer free values than elements.
            names = [str(i + 1) for i in range(len(found.gradient))]
        gradient = {f"g_{name}": x for name, x in zip(names, found.gradient, strict=True)}
        return frames_of().build(
            {name: np.array([x], float) for name, x in {"lp__": found.log_density, **gradient}.items()}
        )

    def variational(self, *args: Any, **options: Any) -> NoReturn:
        """Is refused."""
        _refuse("variational", "mote has no ADVI; use `sample` or `laplace_sample`")

    def pathfinder(self, *args: Any, **options: Any) -> NoReturn:
        """Is refused."""
        _refuse("pathfinder", "mote has no Pathfinder; use `sample` or `laplace_sample`")
