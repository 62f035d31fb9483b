"""Forecasts long frames, and gives the results statsforecast's columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mote import _columns, kalman
from mote._errors import UsageError
from mote._frames import frames_of
from mote.statsforecast.models import Preset

# The names that pandas and Polars give to each of mote's calendars. They differ in case, as in MS and ms.
_UNITS = {
    "year": "Y YS YE A AS BY BYS BYE y",
    "quarter": "Q QS QE BQ BQS BQE q",
    "month": "M MS ME BM BMS BME mo",
    "week": "W w",
    "workday": "B",
    "day": "D d",
    "hour": "H h",
    "min": "T min m",
    "s": "S s",
    "ms": "L ms",
}


def _calendar(freq: Any) -> str | None:
    """Returns mote's name for a frequency. It infers half months from the dates."""
    if isinstance(freq, int | np.integer):
        return str(freq)
    match = re.fullmatch(r"(\d*)([A-Za-z]+)(-\w+)?", str(getattr(freq, "freqstr", freq)))
    if match and match[2] in ("SM", "SMS", "SME"):
        return None
    for unit, names in _UNITS.items():
        if match and match[2] in names.split():
            return match[1] + unit
    raise UsageError(f"mote has no calendar for the `freq` {freq!r}: number the steps, and give freq=1")


def _refuse(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value:
            raise UsageError(f"`{name}` is not supported by mote's StatsForecast")


@dataclass
class _Panel:
    """A pandas or Polars frame in order of series and time, and what its columns are."""

    frame: Any
    id_col: str
    time_col: str
    target_col: str

    def __post_init__(self) -> None:
        if not _columns.is_from("pandas", self.frame, "DataFrame") and not self.is_polars():
            raise UsageError(f"`df` must be a pandas or Polars DataFrame, and not {type(self.frame).__name__}")
        if absent := [name for name in (*self.keys(), self.target_col) if name not in self.frame.columns]:
            raise UsageError(f"`df` has no column {absent[0]!r}; it has {', '.join(map(str, self.frame.columns))}")
        self.frame = self.sorted(self.frame, self.keys())

    def is_polars(self) -> bool:
        return _columns.is_from("polars", self.frame, "DataFrame")

    def keys(self) -> list[str]:
        return [self.id_col, self.time_col]

    def regressors(self) -> list[str]:
        return [name for name in self.frame.columns if name not in (*self.keys(), self.target_col)]

    def sorted(self, frame: Any, by: list[str]) -> Any:
        return frame.sort(by) if self.is_polars() else frame.reset_index(drop=True).sort_values(by, ignore_index=True)

    def where(self, mask: Any) -> Any:
        return self.frame.filter(mask) if self.is_polars() else self.frame[mask].reset_index(drop=True)

    def joined(self, left: Any, right: Any, on: list[str]) -> Any:
        return left.join(right, on=on) if self.is_polars() else left.merge(right, on=on)

    def stacked(self, frames: list[Any]) -> Any:
        if self.is_polars():
            import polars as pl

            return pl.concat(frames)
        import pandas as pd

        return pd.concat(frames)

    def rows_left(self) -> Any:
        """Returns for each row how many its series has from it to the end."""
        ids = np.asarray(self.frame[self.id_col])
        ends = np.append(np.flatnonzero(ids[1:] != ids[:-1]) + 1, len(ids))
        return np.repeat(ends, np.diff(ends, prepend=0)) - np.arange(len(ids))


class StatsForecast:
    """Fits each model to each series of a long frame, on all cores whatever `n_jobs` is.

    A series that cannot bear its model gets a simpler one and a warning, so `fallback_model` is never needed.
    """

    def __init__(
        self, models: Sequence[Preset], freq: Any, n_jobs: int = 1, fallback_model: Any = None, verbose: bool = False
    ) -> None:
        for model in models:
            if not isinstance(model, Preset):
                raise UsageError(f"{model!r} is not one of mote's models: import it from mote.statsforecast.models")
        if not models or len({model.alias for model in models}) < len(models):
            raise UsageError("`models` needs one model or more, each with an `alias` of its own")
        self.models, self.freq = list(models), freq
        self._fitted: _Panel | None = None

    def __repr__(self) -> str:
        return f"StatsForecast(models=[{','.join(map(repr, self.models))}])"

    def forecast(
        self,
        h: int,
        df: Any,
        X_df: Any = None,
        level: Sequence[float] | None = None,
        fitted: bool = False,
        prediction_intervals: None = None,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
    ) -> Any:
        """Returns the next `h` values of each series: a column for each model, and two for each `level` in percent.

        The other columns of `df` are regressors, and `X_df` has them for the steps ahead.
        """
        _refuse(fitted=fitted, prediction_intervals=prediction_intervals)
        return self._forecast(_Panel(df, id_col, time_col, target_col), h, X_df, level)

    def fit(
        self, df: Any, prediction_intervals: None = None, id_col: str = "unique_id", time_col: str = "ds",
        target_col: str = "y",
    ) -> StatsForecast:  # fmt: skip
        """Keeps the series for `predict`, which estimates the models as it forecasts."""
        _refuse(prediction_intervals=prediction_intervals)
        self._fitted = _Panel(df, id_col, time_col, target_col)
        return self

    def predict(self, h: int, X_df: Any = None, level: Sequence[float] | None = None) -> Any:
        """Is `forecast` for the series that `fit` was given."""
        if self._fitted is None:
            raise UsageError("call `fit` before `predict`")
        return self._forecast(self._fitted, h, X_df, level)

    def fit_predict(
        self, h: int, df: Any, X_df: Any = None, level: Sequence[float] | None = None, **options: Any
    ) -> Any:
        """Is `fit` and then `predict`."""
        return self.fit(df, **options).predict(h, X_df, level)

    def cross_validation(
        self,
        h: int,
        df: Any,
        n_windows: int = 1,
        step_size: int = 1,
        test_size: int | None = None,
        input_size: int | None = None,
        level: Sequence[float] | None = None,
        fitted: bool = False,
        refit: bool = True,
        prediction_intervals: None = None,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
    ) -> Any:
        """Forecasts the end of each series from earlier cutoffs, and returns those forecasts beside the values."""
        _refuse(fitted=fitted, refit=refit != 1, prediction_intervals=prediction_intervals)
        panel = _Panel(df, id_col, time_col, target_col)
        test_size = h + step_size * (n_windows - 1) if test_size is None else test_size
        if step_size < 1 or test_size < h or (test_size - h) % step_size:
            raise UsageError("`test_size` less `h` must be a multiple of `step_size`, with one window or more")
        left = panel.rows_left()
        short = np.append(True, left[:-1] == 1) & (left <= test_size)
        if short.any():
            first = panel.where(short)[id_col][0]
            raise UsageError(f"{short.sum()} series are too short to hold out {test_size} steps, such as {first!r}")
        windows = []
        for held in range(test_size, h - 1, -step_size):
            past = replace(panel, frame=panel.where((left > held) & (left <= held + (input_size or len(left)))))
            future, last = panel.where(left <= held), panel.where(left == held + 1)
            cutoffs = frames_of(last).build({id_col: last[id_col], "cutoff": last[time_col]})
            window = panel.where((left <= held) & (left > held - h))
            truth = panel.joined(window[[*panel.keys(), target_col]], cutoffs, [id_col])
            windows.append(self._beside(truth[[*panel.keys(), "cutoff", target_col]], past, h, future, level))
        return panel.sorted(panel.stacked(windows), [id_col, "cutoff", time_col])

    def _beside(self, truth: Any, past: _Panel, h: int, future: Any, level: Sequence[float] | None) -> Any:
        """Returns some rows with their forecasts. Where dates are absent, `h` rows reach more than `h` steps ahead."""
        for steps in (h, 2 * h + 7, 20 * h + 100):
            rows = past.joined(truth, self._forecast(past, steps, future, level), past.keys())
            if len(rows) == len(truth):
                return rows
        raise UsageError(f"{len(truth) - len(rows)} held-out rows are far from their cutoff, or not on the `freq`")

    def _forecast(self, panel: _Panel, h: int, future: Any, level: Sequence[float] | None) -> Any:
        levels = sorted(set(level or ()))
        if not all(0 < percent < 100 for percent in levels):
            raise UsageError(f"each `level` must lie between 0 and 100, and not {level}")
        columns: dict[str, Any] = {}
        for model in self.models:
            results = [self._run(model, panel, h, future, percent / 100) for percent in levels or [95]]
            ids, times, means = (results[0][name] for name in list(results[0].columns)[:3])
            columns |= {panel.id_col: ids, panel.time_col: times, model.alias: means}
            bands = list(zip(levels, results, strict=False))
            columns |= {f"{model.alias}-lo-{x}": band[f"{panel.target_col}_lower"] for x, band in reversed(bands)}
            columns |= {f"{model.alias}-hi-{x}": band[f"{panel.target_col}_upper"] for x, band in bands}
        return panel.sorted(frames_of(panel.frame).build(columns), panel.keys())

    def _run(self, model: Preset, panel: _Panel, h: int, future: Any, level: float) -> Any:
        regressors = panel.regressors() if model.uses_exog else []
        needed = [*panel.keys(), *regressors]
        if regressors and any(name not in getattr(future, "columns", ()) for name in needed):
            raise UsageError(
                f"{model} takes the other columns of `df` as regressors, so `X_df` needs {', '.join(needed)}"
            )
        drifting = np.ravel(model.options.get("drifting", [])).tolist()
        return kalman.forecast(
            panel.frame[[*needed, panel.target_col]],
            series=panel.id_col,
            index=panel.time_col,
            column=panel.target_col,
            totals="keep",
            calendar=_calendar(self.freq),
            regressor=[name for name in regressors if name not in drifting],
            future=panel.sorted(future[needed], panel.keys()) if regressors else None,
            steps=h,
            level=level,
            **model.options,
        )
