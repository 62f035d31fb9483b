"""Kalman filters, and the forecasting models that are built on them.

Written by python/generate.py from the command's flags: do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from mote import _models, _tables
from mote._call import call
from mote._record import Array, Record
from mote._types import Data, Names, Path, Variables


class Model(_models.Model):
    """A model from `fit` or `load`, or from what its file would hold."""

    def filter(
        self,
        data: Data,
        *,
        column: Names | None = None,
        series: str | None = None,
        index: str | None = None,
        rows: Literal["series", "time"] | None = None,
        header: bool | None = None,
        totals: Literal["skip", "keep"] | None = None,
        sheet: str | None = None,
        calendar: str | None = None,
        dates: str | None = None,
        input: Names | None = None,
        preset: str | None = None,
        pool: bool = False,
        season: float | str | Sequence[float | str] | None = None,
        regressor: Names | None = None,
        drifting: Names | None = None,
        transform: float | str | None = None,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
        method: str | None = None,
        spread: Literal["none", "sd", "covariance"] | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        track: bool = False,
        follow: bool = False,
        state: Path | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Estimate the states, given the data so far. See `mote.kalman.filter`."""
        return call("kalman filter", ["data"], _models.own(locals()), _tables.rows)

    def forecast(
        self,
        data: Data,
        *,
        column: Names | None = None,
        series: str | None = None,
        index: str | None = None,
        rows: Literal["series", "time"] | None = None,
        header: bool | None = None,
        totals: Literal["skip", "keep"] | None = None,
        sheet: str | None = None,
        calendar: str | None = None,
        dates: str | None = None,
        input: Names | None = None,
        preset: str | None = None,
        pool: bool = False,
        season: float | str | Sequence[float | str] | None = None,
        regressor: Names | None = None,
        drifting: Names | None = None,
        transform: float | str | None = None,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
        steps: int | None = None,
        level: float | None = None,
        future: Data | None = None,
        assume: str | None = None,
        backtest: int | None = None,
        restarts: int | None = None,
        spread: Literal["none", "sd", "covariance"] | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Predict the steps after the data, with intervals. See `mote.kalman.forecast`."""
        return call("kalman forecast", ["data"], _models.own(locals()), _tables.rows)

    def score(
        self,
        data: Data,
        *,
        column: Names | None = None,
        series: str | None = None,
        index: str | None = None,
        rows: Literal["series", "time"] | None = None,
        header: bool | None = None,
        totals: Literal["skip", "keep"] | None = None,
        sheet: str | None = None,
        calendar: str | None = None,
        dates: str | None = None,
        input: Names | None = None,
        preset: str | None = None,
        pool: bool = False,
        season: float | str | Sequence[float | str] | None = None,
        regressor: Names | None = None,
        drifting: Names | None = None,
        transform: float | str | None = None,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
        method: str | None = None,
        out: Path | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Record:
        """Find the log-likelihood of each series. See `mote.kalman.score`."""
        return call("kalman score", ["data"], _models.own(locals()), Record)

    def simulate(
        self,
        *,
        length: int | None = None,
        n: int | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        inputs: Data | None = None,
        input: Names | None = None,
        header: bool | None = None,
        totals: Literal["skip", "keep"] | None = None,
        sheet: str | None = None,
        calendar: str | None = None,
        dates: str | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Array:
        """Draw series from a model. See `mote.kalman.simulate`."""
        return call("kalman simulate", [], _models.own(locals()), _tables.simulated)

    def smooth(
        self,
        data: Data,
        *,
        column: Names | None = None,
        series: str | None = None,
        index: str | None = None,
        rows: Literal["series", "time"] | None = None,
        header: bool | None = None,
        totals: Literal["skip", "keep"] | None = None,
        sheet: str | None = None,
        calendar: str | None = None,
        dates: str | None = None,
        input: Names | None = None,
        preset: str | None = None,
        pool: bool = False,
        season: float | str | Sequence[float | str] | None = None,
        regressor: Names | None = None,
        drifting: Names | None = None,
        transform: float | str | None = None,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
        method: str | None = None,
        spread: Literal["none", "sd", "covariance"] | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        track: bool = False,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Estimate the states, given all the data. See `mote.kalman.smooth`."""
        return call("kalman smooth", ["data"], _models.own(locals()), _tables.rows)


def filter(
    data: Data,
    *,
    column: Names | None = None,
    series: str | None = None,
    index: str | None = None,
    rows: Literal["series", "time"] | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    calendar: str | None = None,
    dates: str | None = None,
    input: Names | None = None,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model | None = None,
    preset: str | None = None,
    pool: bool = False,
    season: float | str | Sequence[float | str] | None = None,
    regressor: Names | None = None,
    drifting: Names | None = None,
    transform: float | str | None = None,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
    method: str | None = None,
    spread: Literal["none", "sd", "covariance"] | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    track: bool = False,
    follow: bool = False,
    state: Path | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Estimate the states, given the data so far.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        column: A column of values; give a list for several (default: all with no other use).
        series: A column that splits the rows into series.
        index: The column of dates or times (default: an evident one, such as year).
        rows: What the rows of a .npy with two axes are: series, or time (default: as the model or the shape shows).
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        calendar: The length of a step, such as month, workday or 15min; rows for one step a row, in order of time;
            or none for the file's order (default: inferred).
        dates: How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows).
        input: A column of control inputs, which act on the next step; give a list for several.
        model: One model, a list with one for each series, or a nonlinear MODEL.mote.
        preset: Without `model`, fit this one to each series: auto, autoarima, level, trend, damped, velocity,
            'factor(k,p)' or 'arima(p,d,q)(P,D,Q)'; some take +drift or +cycle (default: level).
        pool: Fit one model to all the series together (default: a preset fits each by itself).
        season: A season of P steps, or K harmonics of it; give a list for several (default: from the dates, for
            auto and arima).
        regressor: A column that acts on the value at its own step; give a list for several.
        drifting: A regressor whose weight drifts, for level, trend or damped.
        transform: Fit a transform of the values: log, a Box-Cox power such as 0.5, or boxcox to choose one for each
            series.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
        method: For a .mote model: ekf, the extended filter, or ukf, the unscented one (default: ekf).
        spread: What to give beside the means: none, sd or covariance (default: sd, or what a .npy or .npz holds).
        out: Write the result to this .csv, .tsv, .npy or .npz too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        track: Plot the first series' path in the plane of its first two columns, or a formula's first two states,
            and not against time.
        follow: Filter each row as it comes, and print its line at once. The data may be - or a pipe.
        state: With `follow`, resume from this file if it exists, and keep it up to date.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        An `Array` for an array, and otherwise a frame with the columns of the command's CSV.
    """
    return call("kalman filter", ["data"], locals(), _tables.rows)


def fit(
    data: Data,
    *,
    column: Names | None = None,
    series: str | None = None,
    index: str | None = None,
    rows: Literal["series", "time"] | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    calendar: str | None = None,
    dates: str | None = None,
    input: Names | None = None,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model | None = None,
    preset: str | None = None,
    pool: bool = False,
    season: float | str | Sequence[float | str] | None = None,
    regressor: Names | None = None,
    drifting: Names | None = None,
    transform: float | str | None = None,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
    method: str | None = None,
    free: Names | None = None,
    fix: Names | None = None,
    each: bool = False,
    restarts: int | None = None,
    iterations: int | None = None,
    tolerance: float | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Model:
    """Estimate a model by maximum likelihood.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        column: A column of values; give a list for several (default: all with no other use).
        series: A column that splits the rows into series.
        index: The column of dates or times (default: an evident one, such as year).
        rows: What the rows of a .npy with two axes are: series, or time (default: as the model or the shape shows).
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        calendar: The length of a step, such as month, workday or 15min; rows for one step a row, in order of time;
            or none for the file's order (default: inferred).
        dates: How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows).
        input: A column of control inputs, which act on the next step; give a list for several.
        model: One model, a list with one for each series, or a nonlinear MODEL.mote.
        preset: Without `model`, fit this one to each series: auto, autoarima, level, trend, damped, velocity,
            'factor(k,p)' or 'arima(p,d,q)(P,D,Q)'; some take +drift or +cycle (default: level).
        pool: Fit one model to all the series together (default: a preset fits each by itself).
        season: A season of P steps, or K harmonics of it; give a list for several (default: from the dates, for
            auto and arima).
        regressor: A column that acts on the value at its own step; give a list for several.
        drifting: A regressor whose weight drifts, for level, trend or damped.
        transform: Fit a transform of the values: log, a Box-Cox power such as 0.5, or boxcox to choose one for each
            series.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
        method: ml climbs the likelihood directly, and em begins with EM (default: ml for presets, and for up to 40
            parameters). For a .mote model: ekf or ukf.
        free: The parts to estimate, or all that the model has and allows (default: the two noises, and a preset's
            control).
        fix: Parts to take out of those, and hold as they start.
        each: Fit each series by itself, from the one `model`.
        restarts: Climb from this many starts, of which the first is the given one (default: 5, and more until two
            agree).
        iterations: Stop after this many iterations (default: 1000).
        tolerance: Stop when the log-likelihood has less than this to gain for each step of the data (default:
            1e-10).
        out: Write the model here.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Model`, with the figures of its fit.
    """
    return call("kalman fit", ["data"], locals(), Model._fitted)


def forecast(
    data: Data,
    *,
    column: Names | None = None,
    series: str | None = None,
    index: str | None = None,
    rows: Literal["series", "time"] | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    calendar: str | None = None,
    dates: str | None = None,
    input: Names | None = None,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model | None = None,
    preset: str | None = None,
    pool: bool = False,
    season: float | str | Sequence[float | str] | None = None,
    regressor: Names | None = None,
    drifting: Names | None = None,
    transform: float | str | None = None,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
    steps: int | None = None,
    level: float | None = None,
    future: Data | None = None,
    assume: str | None = None,
    backtest: int | None = None,
    restarts: int | None = None,
    spread: Literal["none", "sd", "covariance"] | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Predict the steps after the data, with intervals.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        column: A column of values; give a list for several (default: all with no other use).
        series: A column that splits the rows into series.
        index: The column of dates or times (default: an evident one, such as year).
        rows: What the rows of a .npy with two axes are: series, or time (default: as the model or the shape shows).
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        calendar: The length of a step, such as month, workday or 15min; rows for one step a row, in order of time;
            or none for the file's order (default: inferred).
        dates: How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows).
        input: A column of control inputs, which act on the next step; give a list for several.
        model: One model, a list with one for each series, or a nonlinear MODEL.mote.
        preset: Without `model`, fit this one to each series: auto, autoarima, level, trend, damped, velocity,
            'factor(k,p)' or 'arima(p,d,q)(P,D,Q)'; some take +drift or +cycle (default: level).
        pool: Fit one model to all the series together (default: a preset fits each by itself).
        season: A season of P steps, or K harmonics of it; give a list for several (default: from the dates, for
            auto and arima).
        regressor: A column that acts on the value at its own step; give a list for several.
        drifting: A regressor whose weight drifts, for level, trend or damped.
        transform: Fit a transform of the values: log, a Box-Cox power such as 0.5, or boxcox to choose one for each
            series.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
        steps: Steps to look ahead (default: 10).
        level: Probability that each interval holds (default: 0.95).
        future: The `regressor` or `input` columns for the steps ahead, matched by series and time if it has them.
        assume: Without `future`, take those columns ahead as zero, or as the last ones: zero or last.
        backtest: Also forecast the last steps of the data from N rolling origins, and report MASE and coverage
            beside the seasonal naive forecast.
        restarts: Climb from this many starts. Fewer are quicker, and may miss the best maximum (default: 1 to 75,
            as the model needs).
        spread: What to give beside the means: none, sd or covariance (default: sd, or what a .npy or .npz holds).
        out: Write the result to this .csv, .tsv, .npy or .npz too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        An `Array` for an array, and otherwise a frame with the columns of the command's CSV.
    """
    return call("kalman forecast", ["data"], locals(), _tables.rows)


def score(
    data: Data,
    *,
    column: Names | None = None,
    series: str | None = None,
    index: str | None = None,
    rows: Literal["series", "time"] | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    calendar: str | None = None,
    dates: str | None = None,
    input: Names | None = None,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model | None = None,
    preset: str | None = None,
    pool: bool = False,
    season: float | str | Sequence[float | str] | None = None,
    regressor: Names | None = None,
    drifting: Names | None = None,
    transform: float | str | None = None,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
    method: str | None = None,
    out: Path | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Find the log-likelihood of each series.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        column: A column of values; give a list for several (default: all with no other use).
        series: A column that splits the rows into series.
        index: The column of dates or times (default: an evident one, such as year).
        rows: What the rows of a .npy with two axes are: series, or time (default: as the model or the shape shows).
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        calendar: The length of a step, such as month, workday or 15min; rows for one step a row, in order of time;
            or none for the file's order (default: inferred).
        dates: How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows).
        input: A column of control inputs, which act on the next step; give a list for several.
        model: One model, a list with one for each series, or a nonlinear MODEL.mote.
        preset: Without `model`, fit this one to each series: auto, autoarima, level, trend, damped, velocity,
            'factor(k,p)' or 'arima(p,d,q)(P,D,Q)'; some take +drift or +cycle (default: level).
        pool: Fit one model to all the series together (default: a preset fits each by itself).
        season: A season of P steps, or K harmonics of it; give a list for several (default: from the dates, for
            auto and arima).
        regressor: A column that acts on the value at its own step; give a list for several.
        drifting: A regressor whose weight drifts, for level, trend or damped.
        transform: Fit a transform of the values: log, a Box-Cox power such as 0.5, or boxcox to choose one for each
            series.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
        method: For a .mote model: ekf, the extended filter, or ukf, the unscented one (default: ekf).
        out: Write the log-likelihoods to this .csv, .tsv, .npy or .npz.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Record` of the command's `--json`.
    """
    return call("kalman score", ["data"], locals(), Record)


def simulate(
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    *,
    length: int | None = None,
    n: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    inputs: Data | None = None,
    input: Names | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    calendar: str | None = None,
    dates: str | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Array:
    """Draw series from a model.

    Args:
        model: One model, or a list with one for each series.
        length: Steps in each series (default: 100).
        n: Number of series (default: one for each model).
        out: Write the result to this .csv, .tsv, .npy or .npz too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        inputs: Control inputs, a row for each step, the same for every series (default: zeros).
        input: A column of `inputs`; give a list for several (default: the model's, or else all).
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        calendar: The length of a step, such as month, workday or 15min; rows for one step a row, in order of time;
            or none for the file's order (default: inferred).
        dates: How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows).
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        An `Array` [series, time, ...], whose attrs hold any hidden states.
    """
    return call("kalman simulate", [], locals(), _tables.simulated)


def smooth(
    data: Data,
    *,
    column: Names | None = None,
    series: str | None = None,
    index: str | None = None,
    rows: Literal["series", "time"] | None = None,
    header: bool | None = None,
    totals: Literal["skip", "keep"] | None = None,
    sheet: str | None = None,
    calendar: str | None = None,
    dates: str | None = None,
    input: Names | None = None,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model | None = None,
    preset: str | None = None,
    pool: bool = False,
    season: float | str | Sequence[float | str] | None = None,
    regressor: Names | None = None,
    drifting: Names | None = None,
    transform: float | str | None = None,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
    method: str | None = None,
    spread: Literal["none", "sd", "covariance"] | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    track: bool = False,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Estimate the states, given all the data.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        column: A column of values; give a list for several (default: all with no other use).
        series: A column that splits the rows into series.
        index: The column of dates or times (default: an evident one, such as year).
        rows: What the rows of a .npy with two axes are: series, or time (default: as the model or the shape shows).
        header: Whether a file's first row names its columns (default: as the rows show).
        totals: What to do with rows that sum or average others (default: refuse them).
        sheet: The sheet of an .xlsx file (default: the first with the data).
        calendar: The length of a step, such as month, workday or 15min; rows for one step a row, in order of time;
            or none for the file's order (default: inferred).
        dates: How to read 01/02/03: dmy, mdy or ymd (default: as the whole column shows).
        input: A column of control inputs, which act on the next step; give a list for several.
        model: One model, a list with one for each series, or a nonlinear MODEL.mote.
        preset: Without `model`, fit this one to each series: auto, autoarima, level, trend, damped, velocity,
            'factor(k,p)' or 'arima(p,d,q)(P,D,Q)'; some take +drift or +cycle (default: level).
        pool: Fit one model to all the series together (default: a preset fits each by itself).
        season: A season of P steps, or K harmonics of it; give a list for several (default: from the dates, for
            auto and arima).
        regressor: A column that acts on the value at its own step; give a list for several.
        drifting: A regressor whose weight drifts, for level, trend or damped.
        transform: Fit a transform of the values: log, a Box-Cox power such as 0.5, or boxcox to choose one for each
            series.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
        method: For a .mote model: ekf, the extended filter, or ukf, the unscented one (default: ekf).
        spread: What to give beside the means: none, sd or covariance (default: sd, or what a .npy or .npz holds).
        out: Write the result to this .csv, .tsv, .npy or .npz too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        track: Plot the first series' path in the plane of its first two columns, or a formula's first two states,
            and not against time.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        An `Array` for an array, and otherwise a frame with the columns of the command's CSV.
    """
    return call("kalman smooth", ["data"], locals(), _tables.rows)


load = Model.load
