"""Particle filters, for nonlinear models that are given as formulas.

Written by python/generate.py from the command's flags: do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from mote import _models, _tables
from mote._call import call
from mote._posterior import ParticleFit
from mote._record import Array, Record
from mote._types import Data, Names, Path, Variables


class Model(_models.Model):
    """A model from `fit` or `load`, or from what its file would hold."""

    def filter(
        self,
        data: Data,
        *,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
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
        particles: int | None = None,
        resample: Literal["systematic", "stratified", "residual", "multinomial"] | None = None,
        threshold: float | None = None,
        bootstrap: bool = False,
        unchecked: bool = False,
        out: Path | None = None,
        plot: Path | bool | None = None,
        quantiles: float | str | Sequence[float | str] | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Estimate the states, given the data so far. See `mote.particle.filter`."""
        return call("particle filter", ["data"], _models.own(locals()), _tables.rows)

    def score(
        self,
        data: Data,
        *,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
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
        particles: int | None = None,
        resample: Literal["systematic", "stratified", "residual", "multinomial"] | None = None,
        threshold: float | None = None,
        bootstrap: bool = False,
        unchecked: bool = False,
        repeats: int | None = None,
        out: Path | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Record:
        """Estimate the log-likelihood of each series. See `mote.particle.score`."""
        return call("particle score", ["data"], _models.own(locals()), Record)

    def simulate(
        self,
        *,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
        length: int | None = None,
        n: int | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        inputs: Data | None = None,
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
        """Draw series from a model. See `mote.particle.simulate`."""
        return call("particle simulate", [], _models.own(locals()), _tables.simulated)

    def smooth(
        self,
        data: Data,
        *,
        constants: Variables | Sequence[Variables] | None = None,
        set: Names | Mapping[str, Any] | None = None,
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
        particles: int | None = None,
        resample: Literal["systematic", "stratified", "residual", "multinomial"] | None = None,
        threshold: float | None = None,
        bootstrap: bool = False,
        unchecked: bool = False,
        out: Path | None = None,
        plot: Path | bool | None = None,
        quantiles: float | str | Sequence[float | str] | None = None,
        paths: int | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Estimate the states, given all the data. See `mote.particle.smooth`."""
        return call("particle smooth", ["data"], _models.own(locals()), _tables.rows)


def filter(
    data: Data,
    *,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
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
    particles: int | None = None,
    resample: Literal["systematic", "stratified", "residual", "multinomial"] | None = None,
    threshold: float | None = None,
    bootstrap: bool = False,
    unchecked: bool = False,
    out: Path | None = None,
    plot: Path | bool | None = None,
    quantiles: float | str | Sequence[float | str] | None = None,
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
        model: The state-space model, as a formula.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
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
        input: The column of each of the formula's inputs, in order (default: those of the same names).
        particles: Particles in each filter (default: 10,000, and more for a series that collapses; for a fit, what
            warm-up chooses).
        resample: The scheme: systematic, stratified, residual or multinomial (default: systematic).
        threshold: Resample when the effective share of the particles falls below this; 1 is at every step (default:
            0.5).
        bootstrap: Ignore the formula's proposals.
        unchecked: Estimate no Monte Carlo errors, and give a result even where the particles have collapsed.
        out: Write the result to this .csv, .tsv, .npy or .npz too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        quantiles: The quantiles of each state, or none, which is faster (default: 0.05,0.5,0.95).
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
    return call("particle filter", ["data"], locals(), _tables.rows)


def fit(
    data: Data,
    *,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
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
    particles: int | None = None,
    resample: Literal["systematic", "stratified", "residual", "multinomial"] | None = None,
    threshold: float | None = None,
    bootstrap: bool = False,
    chains: int | None = None,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int | None = None,
    metric: Literal["auto", "diagonal", "dense"] | None = None,
    show: Names | None = None,
    plot: Path | bool | None = None,
    out: Path | Sequence[Path] | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> ParticleFit:
    """Infer the model's parameters, by particle marginal Metropolis-Hastings.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        model: The state-space model, as a formula.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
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
        input: The column of each of the formula's inputs, in order (default: those of the same names).
        particles: Particles in each filter (default: 10,000, and more for a series that collapses; for a fit, what
            warm-up chooses).
        resample: The scheme: systematic, stratified, residual or multinomial (default: systematic).
        threshold: Resample when the effective share of the particles falls below this; 1 is at every step (default:
            0.5).
        bootstrap: Ignore the formula's proposals.
        chains: Chains to run at once (default: 4).
        warmup: Iterations that tune the sampler, and are dropped (default: 1,000 times the default of `thin`, or
            for nuts fewer once the chains mix).
        draws: Draws to keep from each chain (default: 5000).
        thin: Iterations for each draw that is kept (default: 1, but more for mala, metropolis and gibbs).
        metric: The mass matrix that warm-up learns: auto, diagonal or dense (default: auto).
        show: What the table and the plot show, such as mu,z[3] or all (default: what fits, and the worst).
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        out: Write the model at its posterior means, or the draws as mote mcmc does; give a list for both.
        device: Where to compute: auto, cpu or cuda (default: auto).
        float32: On a GPU, multiply in strict float32 and not TF32.
        bf16: Multiply in bfloat16, on a GPU or on a CPU that has AVX512_BF16. Weights, their gradients and sums
            stay as they are.
        threads: CPU threads (default: all cores, within a container's limit).
        seed: Seed of all randomness (default: 0).
        progress: Whether to show a progress bar (default: in a terminal or a notebook).

    Returns:
        A `Fit`, whose `model` is at the posterior means.
    """
    return call("particle fit", ["data"], locals(), ParticleFit)


def score(
    data: Data,
    *,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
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
    particles: int | None = None,
    resample: Literal["systematic", "stratified", "residual", "multinomial"] | None = None,
    threshold: float | None = None,
    bootstrap: bool = False,
    unchecked: bool = False,
    repeats: int | None = None,
    out: Path | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Estimate the log-likelihood of each series.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        model: The state-space model, as a formula.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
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
        input: The column of each of the formula's inputs, in order (default: those of the same names).
        particles: Particles in each filter (default: 10,000, and more for a series that collapses; for a fit, what
            warm-up chooses).
        resample: The scheme: systematic, stratified, residual or multinomial (default: systematic).
        threshold: Resample when the effective share of the particles falls below this; 1 is at every step (default:
            0.5).
        bootstrap: Ignore the formula's proposals.
        unchecked: Estimate no Monte Carlo errors, and give a result even where the particles have collapsed.
        repeats: Run each series this many times: the likelihoods are averaged, and the spread of their logs is
            reported (default: 1).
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
    return call("particle score", ["data"], locals(), Record)


def simulate(
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    *,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
    length: int | None = None,
    n: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    inputs: Data | None = None,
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
        model: The state-space model, as a formula.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
        length: Steps in each series (default: 100).
        n: Number of series (default: one for each model).
        out: Write the result to this .csv, .tsv, .npy or .npz too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        inputs: The formula's inputs: a row for each step, the same for every series.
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
    return call("particle simulate", [], locals(), _tables.simulated)


def smooth(
    data: Data,
    *,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    constants: Variables | Sequence[Variables] | None = None,
    set: Names | Mapping[str, Any] | None = None,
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
    particles: int | None = None,
    resample: Literal["systematic", "stratified", "residual", "multinomial"] | None = None,
    threshold: float | None = None,
    bootstrap: bool = False,
    unchecked: bool = False,
    out: Path | None = None,
    plot: Path | bool | None = None,
    quantiles: float | str | Sequence[float | str] | None = None,
    paths: int | None = None,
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
        model: The state-space model, as a formula.
        constants: Constants that the formula does not define: a dict, a frame or a file, or a list of those.
        set: Fix parameters or change constants, as in {'rho': 0.9}.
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
        input: The column of each of the formula's inputs, in order (default: those of the same names).
        particles: Particles in each filter (default: 10,000, and more for a series that collapses; for a fit, what
            warm-up chooses).
        resample: The scheme: systematic, stratified, residual or multinomial (default: systematic).
        threshold: Resample when the effective share of the particles falls below this; 1 is at every step (default:
            0.5).
        bootstrap: Ignore the formula's proposals.
        unchecked: Estimate no Monte Carlo errors, and give a result even where the particles have collapsed.
        out: Write the result to this .csv, .tsv, .npy or .npz too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        quantiles: The quantiles of each state, or none, which is faster (default: 0.05,0.5,0.95).
        paths: Also write this many whole trajectories of each series.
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
    return call("particle smooth", ["data"], locals(), _tables.rows)


load = Model.load
