"""CmdStanPy's results, as views of mote's."""

from __future__ import annotations

import datetime
import json
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mote._errors import UsageError
from mote._frames import frames_of
from mote._join import Draws
from mote._posterior import Fit, Floats, Mode, places

Vars: TypeAlias = str | Sequence[str] | None

_COUNTERS = ("chain__", "iter__", "draw__")


def _variable_of(column: str) -> str:
    return re.split(r"[\[.]", column, maxsplit=1)[0]


def _indices(column: str) -> tuple[int, ...]:
    return tuple(int(i) for i in re.findall(r"(?<=[\[,.])\d+", column))


def _shaped(rows: Floats, columns: dict[str, int]) -> NDArray[Any]:
    """Returns [row, ...] of one variable, given the place of each element. Stan's tuples become Python's."""
    if not any("." in name for name in columns):
        (at,) = places(list(columns)).values()
        return rows[:, np.array(list(columns.values()))[at]]
    cells: dict[tuple[int, ...], dict[str, dict[str, int]]] = {}
    for name, place in columns.items():
        cell, rest = name.split(".", 1)
        parts = cells.setdefault(_indices(cell), {})
        parts.setdefault(_variable_of(rest), {})["part" + rest] = place
    tuples = np.empty((len(rows), *max(cells)), object)
    for index, parts in cells.items():
        for row, values in enumerate(zip(*(_shaped(rows, part) for part in parts.values()), strict=True)):
            tuples[(row, *(i - 1 for i in index))] = values
    return tuples


def _refuse_warmup(inc_warmup: bool) -> None:
    if inc_warmup:
        raise UsageError("mote does not keep the draws of warm-up, so it takes no `inc_warmup`")


class _Result:
    """Values [chain, draw, column], under the names of CmdStan's columns."""

    def __init__(self, model_name: str, columns: Sequence[str], values: Floats) -> None:
        self.model_name = model_name
        self.column_names = tuple(name.replace(":", ".") for name in columns)
        self._values = values
        self._columns: dict[str, dict[str, int]] = {}
        for place, name in enumerate(self.column_names):
            self._columns.setdefault(_variable_of(name), {})[name] = place

    @property
    def metadata(self) -> SimpleNamespace:
        """Has `stan_vars` and `method_vars`, which give each name's `dimensions`."""
        first = self._rows()[:1]
        shapes = {name: SimpleNamespace(dimensions=_shaped(first, at).shape[1:]) for name, at in self._columns.items()}
        stan_vars = {name: shapes.pop(name) for name in self._columns if not name.endswith("__")}
        return SimpleNamespace(stan_vars=stan_vars, method_vars=shapes, column_names=self.column_names)

    def _names(self) -> list[str]:
        return [name for name in self._columns if not name.endswith("__")]

    def _rows(self) -> Floats:
        return self._values.reshape(-1, self._values.shape[2])

    def _places(self, var: str) -> dict[str, int]:
        if var not in self._columns:
            raise UsageError(f"Unknown variable name: {var}\nAvailable variables are {', '.join(self._names())}")
        return self._columns[var]

    def stan_variable(self, var: str, inc_warmup: bool = False) -> NDArray[Any]:
        """Returns [draw, ...], with the chains one after another."""
        _refuse_warmup(inc_warmup)
        return _shaped(self._rows(), self._places(var))

    def stan_variables(self) -> dict[str, NDArray[Any]]:
        """Returns every variable of the program."""
        return {name: self.stan_variable(name) for name in self._names()}

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_") or name not in self._names():
            raise AttributeError(f"mote's {type(self).__name__} has no attribute or variable {name!r}")
        return self.stan_variable(name)

    def _frame(self, vars: Vars, counted: bool) -> Any:
        chains, draws, _ = self._values.shape
        counts = np.repeat(np.arange(chains), draws), np.tile(np.arange(draws), chains), np.arange(chains * draws)
        counters = {name: x + 1.0 for name, x in zip(_COUNTERS, counts, strict=True) if counted}
        columns: dict[str, Any] = {}
        for var in _listed(vars, [*counters, *self._columns]):
            if var in counters:
                columns[var] = counters[var]
            else:
                columns |= {name: self._rows()[:, place].copy() for name, place in self._places(var).items()}
        return frames_of().build(columns)

    def _dataset(self, vars: Vars) -> Any:
        import xarray

        chains, draws, _ = self._values.shape
        variables = {}
        for var in _listed(vars, self._names()):
            values = _shaped(self._rows(), self._places(var))
            axes = ["chain", "draw", *(f"{var}_dim_{i}" for i in range(values.ndim - 1))]
            variables[var] = axes, values.reshape(chains, draws, *values.shape[1:])
        coords = {"chain": np.arange(1, chains + 1), "draw": np.arange(draws)}
        return xarray.Dataset(variables, coords, {"model": self.model_name, "num_draws_sampling": draws})

    def _draws(self, concat_chains: bool) -> Floats:
        return self._rows() if concat_chains else self._values.swapaxes(0, 1)

    def create_inits(self, seed: int | None = None, chains: int = 4) -> Any:
        """Returns a draw at random for each of some chains, as `inits` takes them."""
        rows = self._rows()
        chosen = rows[np.random.default_rng(seed).choice(len(rows), chains, replace=len(rows) < chains)]
        variables = {name: _shaped(chosen, self._columns[name]) for name in self._names()}
        inits = [{name: values[i] for name, values in variables.items()} for i in range(chains)]
        return inits[0] if chains == 1 else inits

    def _held(self) -> Draws:
        """Returns the draws as `mote.predict` takes them."""
        return held(self.column_names, self._values)


def held(columns: Sequence[str], values: Floats) -> Draws:
    """Returns values [chain, draw, column] as a file in memory."""
    return Draws({"Names": [name.replace(".", ":") for name in columns], "Statistics": [], "Thin": 1}, values)


def _listed(vars: Vars, default: list[str]) -> Sequence[str]:
    return default if vars is None else [vars] if isinstance(vars, str) else vars


class _OfFit(_Result):
    """A result that is draws. `mote_fit` is mote's own, with its plots and `loo`."""

    def __init__(self, model_name: str, fit: Fit, statistics: dict[str, str], names: Sequence[str]) -> None:
        """`statistics` gives CmdStan's heading for each of those that are kept."""
        own = {name: place for place, name in enumerate([*fit.names, *fit._layout["Statistics"]])}
        kept = [own[name] for name in (*statistics, *names)]
        super().__init__(model_name, [*statistics.values(), *names], fit._values.take(kept, axis=2))
        self.mote_fit = fit
        self.chains: int = fit.chains
        self.chain_ids = list(range(1, self.chains + 1))
        self._files: list[str] = []

    def __repr__(self) -> str:
        return f"{type(self).__name__}: model={self.model_name} chains={self.chains}\n{self.mote_fit!r}"

    def to_arviz(self, **options: Any) -> Any:
        """Is `mote.Fit.to_arviz`, which also finds the data and the dimensions' names."""
        return self.mote_fit.to_arviz(**options)

    @property
    def csv_files(self) -> list[str]:
        """The chains' files, once they have been written."""
        if not self._files:
            raise UsageError("the draws are in memory; give `output_dir`, or call `save_csvfiles` first")
        return self._files

    @property
    def runset(self) -> SimpleNamespace:
        """Has `csv_files`."""
        return SimpleNamespace(csv_files=self.csv_files)

    def save_csvfiles(self, dir: str | os.PathLike[str] | None = None, time_fmt: str = "%Y%m%d%H%M%S") -> None:
        """Writes a CSV and a configuration for each chain, under CmdStanPy's names. It replaces no file."""
        folder = Path(dir or ".").expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        stem = f"{self.model_name}-{datetime.datetime.now().strftime(time_fmt)}"
        while any((folder / f"{stem}_{chain}.csv").exists() for chain in self.chain_ids):
            stem += "b"
        files = [folder / f"{stem}_{chain}.csv" for chain in self.chain_ids]
        with tempfile.TemporaryDirectory(prefix=".mote-", dir=folder) as scratch:
            self.mote_fit.save(Path(scratch, "chains"))
            for written, file in zip(sorted(Path(scratch, "chains").glob("*.csv")), files, strict=True):
                configuration = json.loads(written.with_name(f"{written.stem}_config.json").read_bytes())
                configuration["output"]["file"] = file.name
                file.with_name(f"{file.stem}_config.json").write_text(json.dumps(configuration) + "\n")
                written.rename(file)
        self._files = [str(file) for file in files]

    save_output_files = save_csvfiles


class CmdStanMCMC(_OfFit):
    """The result of `CmdStanModel.sample`. Each variable of the program is an attribute too."""

    _save_warmup = False  # ArviZ asks.

    def __init__(self, model_name: str, fit: Fit, seconds: float = np.nan, fixed_param: bool = False) -> None:
        statistics = fit._layout["Statistics"][: 2 if fixed_param else None]
        super().__init__(model_name, fit, {name: name for name in statistics}, fit.names)
        self.thin: int = fit._layout["Thin"]
        self.num_draws_sampling: int = fit.draws
        self.num_draws_warmup: int = -(-fit._layout["Warmup"] // self.thin)
        self.metric_type = {"diagonal": "diag_e", "dense": "dense_e"}.get(getattr(fit, "metric", ""))
        self.step_size = None if fixed_param else fit["stepsize__"][:, 0]
        self.divergences = None if fixed_param else np.count_nonzero(fit["divergent__"], axis=1)
        deepest = fit["treedepth__"] >= fit._layout["MaxDepth"]
        self.max_treedepths = None if fixed_param else np.count_nonzero(deepest, axis=1)
        self._seconds = seconds

    def draws(self, *, inc_warmup: bool = False, concat_chains: bool = False) -> Floats:
        """Returns [draw, chain, column], or with `concat_chains` [draw, column]."""
        _refuse_warmup(inc_warmup)
        return self._draws(concat_chains)

    def draws_pd(self, vars: Vars = None, inc_warmup: bool = False) -> Any:
        """Returns a frame with a row for each draw."""
        _refuse_warmup(inc_warmup)
        return self._frame(vars, counted=True)

    def draws_xr(self, vars: Vars = None, inc_warmup: bool = False) -> Any:
        """Returns an xarray Dataset."""
        _refuse_warmup(inc_warmup)
        return self._dataset(vars).assign_coords(chain=self.chain_ids)

    def method_variables(self) -> dict[str, Floats]:
        """Returns the sampler's statistics, each [draw, chain]."""
        return {name: self._values[:, :, i].T for i, name in enumerate(self.column_names) if name.endswith("__")}

    def summary(self, percentiles: Sequence[float] = (5, 50, 95), sig_figs: int = 6) -> Any:
        """Returns stansummary's table, as a pandas frame."""
        import pandas as pd

        if not len(percentiles) or not (np.diff([0, *percentiles, 100]) > 0).all():
            raise UsageError("`percentiles` must rise, and lie between 0 and 100")
        if not 1 <= sig_figs <= 18:
            raise UsageError(f"`sig_figs` must be from 1 to 18, and not {sig_figs}")
        records = self.mote_fit.parameters
        if self.step_size is not None:
            records = held(["lp__"], self._values[:, :, :1]).summarised(quiet=True).parameters + records
        own = pd.DataFrame(records).set_index("name").rename(lambda name: name.replace(":", ".")).astype(float)
        order = {name: rank for rank, name in enumerate(self._columns)}
        own = own.loc[sorted(own.index, key=lambda name: (order[_variable_of(name)], _indices(name)))]
        rows = self._rows()[:, [self._columns[_variable_of(name)][name] for name in own.index]]
        with np.errstate(invalid="ignore"):
            spread = 1.4826 * np.median(abs(rows - np.median(rows, axis=0)), axis=0)
            quantiles = np.percentile(rows, percentiles, axis=0)
        table = {"Mean": own["mean"], "MCSE": own["mcse"], "StdDev": own["sd"], "MAD": spread}
        table |= {f"{percent:g}%": values for percent, values in zip(percentiles, quantiles, strict=True)}
        table |= {"ESS_bulk": own["ess_bulk"], "ESS_tail": own["ess_tail"]}
        table |= {"ESS_bulk/s": own["ess_bulk"] / self._seconds, "R_hat": own["rhat"]}
        rounded = np.vectorize(lambda x: float(f"{x:.{sig_figs}g}"))(np.column_stack(list(table.values())))
        return pd.DataFrame(rounded, list(own.index), list(table))

    def diagnose(self) -> str:
        """Returns mote's warnings about the chains, and then the last line of CmdStan's diagnose."""
        troubles = self.mote_fit.warnings or []
        return "\n\n".join(
            [*troubles, "Processing complete.\n" if troubles else "Processing complete, no problems detected.\n"]
        )

    def _held(self) -> Draws:
        return Draws(self.mote_fit._layout, self.mote_fit._values)


class CmdStanMLE(_Result):
    """The result of `CmdStanModel.optimize`."""

    def __init__(self, model_name: str, mode: Mode | dict[str, Any]) -> None:
        found = mode if isinstance(mode, dict) else mode._fields
        names = [parameter["name"] for parameter in found["parameters"]]
        values = [found["log_density"], *(parameter["estimate"] for parameter in found["parameters"])]
        super().__init__(model_name, ["lp__", *names], np.array([[values]], float))
        self.converged: bool = found["converged"]

    def __repr__(self) -> str:
        return f"CmdStanMLE: model={self.model_name} converged={self.converged}"

    def stan_variable(self, var: str, inc_warmup: bool = False) -> NDArray[Any]:
        """Returns a variable's value at the mode."""
        return super().stan_variable(var, inc_warmup)[0, ...]

    def create_inits(self, seed: int | None = None, chains: int = 4) -> Any:
        """Returns the mode, as `inits` takes it."""
        return {name: _shaped(self._rows(), self._columns[name])[0] for name in self._names()}

    @property
    def optimized_params_np(self) -> Floats:
        """The value of each column."""
        return np.asarray(self._rows()[0])

    @property
    def optimized_params_pd(self) -> Any:
        """The same, as a frame of one row."""
        return self._frame(None, counted=False)

    @property
    def optimized_params_dict(self) -> dict[str, float]:
        """The same, by name."""
        return dict(zip(self.column_names, self.optimized_params_np, strict=True))


class CmdStanLaplace(_OfFit):
    """The result of `CmdStanModel.laplace_sample`."""

    def __init__(self, model_name: str, fit: Fit) -> None:
        super().__init__(model_name, fit, {"lp__": "log_p__"}, fit.names)
        self.mode = CmdStanMLE(model_name, fit.mode)

    def draws(self) -> Floats:
        """Returns [draw, column]."""
        return self._rows()

    def draws_pd(self, vars: Vars = None) -> Any:
        """Returns a frame with a row for each draw."""
        return self._frame(vars, counted=False)

    def draws_xr(self, vars: Vars = None) -> Any:
        """Returns an xarray Dataset."""
        return self._dataset(vars).squeeze("chain", drop=True)

    def method_variables(self) -> dict[str, Floats]:
        """Returns the log-density of each draw."""
        return {"log_p__": self._rows()[:, 0]}


class CmdStanGQ(_OfFit):
    """The result of `CmdStanModel.generate_quantities`. `inc_sample` adds the columns of the earlier fit."""

    def __init__(self, model_name: str, fit: Fit, generated: Sequence[str], previous_fit: _Result) -> None:
        super().__init__(model_name, fit, {}, [name for name in fit.names if _variable_of(name) in generated])
        self.previous_fit = previous_fit

    def _with(self, inc_sample: bool, inc_warmup: bool) -> _Result:
        _refuse_warmup(inc_warmup)
        if not inc_sample:
            return self
        before = self.previous_fit
        kept = [i for i, name in enumerate(before.column_names) if _variable_of(name) not in self._columns]
        values = np.concatenate([before._values[:, :, kept], self._values], axis=2)
        return _Result(self.model_name, [*(before.column_names[i] for i in kept), *self.column_names], values)

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self._columns, *self.previous_fit._names()]))

    def stan_variable(self, var: str, inc_warmup: bool = False) -> NDArray[Any]:
        """Returns [draw, ...] of a generated quantity, or else of the earlier fit's variable."""
        if var not in self._columns and var in self.previous_fit._columns:
            return self.previous_fit.stan_variable(var, inc_warmup)
        return super().stan_variable(var, inc_warmup)

    def draws(self, *, inc_warmup: bool = False, concat_chains: bool = False, inc_sample: bool = False) -> Floats:
        """Returns [draw, chain, column], or with `concat_chains` [draw, column]."""
        return self._with(inc_sample, inc_warmup)._draws(concat_chains)

    def draws_pd(self, vars: Vars = None, inc_warmup: bool = False, inc_sample: bool = False) -> Any:
        """Returns a frame with a row for each draw."""
        whole = self._with(inc_sample, inc_warmup)
        earlier = [name for name in whole._columns if name not in self._columns]
        return whole._frame(_listed(vars, [*earlier, *_COUNTERS, *self._columns]), counted=True)

    def draws_xr(self, vars: Vars = None, inc_warmup: bool = False, inc_sample: bool = False) -> Any:
        """Returns an xarray Dataset."""
        return self._with(inc_sample, inc_warmup)._dataset(
            _listed(vars, self._names() if inc_sample else [*self._columns])
        )
