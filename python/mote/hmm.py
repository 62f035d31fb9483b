"""Hidden Markov models, and switching regressions.

Written by python/generate.py from the command's flags: do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from mote import _models, _tables
from mote._call import call
from mote._record import Array, Record
from mote._types import Data, Names, Path


class Model(_models.Model):
    """A model from `fit` or `load`, or from what its file would hold."""

    def decode(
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
        method: Literal["viterbi", "posterior", "draw"] | None = None,
        draws: int | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Find or draw the sequence of states. See `mote.hmm.decode`."""
        return call("hmm decode", ["data"], _models.own(locals()), _tables.rows)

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
        out: Path | None = None,
        plot: Path | bool | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Find each state's probability, given the data so far. See `mote.hmm.filter`."""
        return call("hmm filter", ["data"], _models.own(locals()), _tables.rows)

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
        out: Path | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Record:
        """Find the log-likelihood of each series. See `mote.hmm.score`."""
        return call("hmm score", ["data"], _models.own(locals()), Record)

    def simulate(
        self,
        *,
        length: int | None = None,
        n: int | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Array:
        """Draw series from a model. See `mote.hmm.simulate`."""
        return call("hmm simulate", [], _models.own(locals()), _tables.simulated)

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
        out: Path | None = None,
        plot: Path | bool | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Find each state's probability, given all the data. See `mote.hmm.smooth`."""
        return call("hmm smooth", ["data"], _models.own(locals()), _tables.rows)


def decode(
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
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    method: Literal["viterbi", "posterior", "draw"] | None = None,
    draws: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Find or draw the sequence of states.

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
        model: One model, or a list with one for each series.
        method: The likeliest path (viterbi), each step's likeliest state (posterior), or a random path from the
            posterior (draw) (default: viterbi).
        draws: With `method` draw, this many paths for each series, as [series,time,draw].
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
    return call("hmm decode", ["data"], locals(), _tables.rows)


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
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Find each state's probability, given the data so far.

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
        model: One model, or a list with one for each series.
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
    return call("hmm filter", ["data"], locals(), _tables.rows)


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
    states: int | str | range | None = None,
    emission: str | None = None,
    diagonal: bool = False,
    components: int | None = None,
    restarts: int | None = None,
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model | None = None,
    order: int | None = None,
    regressor: Names | None = None,
    switching: Names | None = None,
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
    """Estimate a model by Baum-Welch, or a switching regression.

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
        states: Number of states, or a range such as 1:6 to choose from by BIC.
        emission: gaussian, poisson or categorical (default: categorical for words, else gaussian).
        diagonal: Give Gaussians variances, and not full covariances.
        components: Gaussians in each state's mixture (default: 1).
        restarts: Fit from this many starts, and keep the best (default: 8, and more for a switching regression).
        model: Start from this model, in place of the five flags above.
        order: Fit a switching autoregression on this many earlier values.
        regressor: Fit a switching regression on this column; give a list for several.
        switching: What differs between a regression's regimes, of mean, weights, ar and variance (default: all).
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
    return call("hmm fit", ["data"], locals(), Model._fitted)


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
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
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
        model: One model, or a list with one for each series.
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
    return call("hmm score", ["data"], locals(), Record)


def simulate(
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    *,
    length: int | None = None,
    n: int | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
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
    return call("hmm simulate", [], locals(), _tables.simulated)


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
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Any:
    """Find each state's probability, given all the data.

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
        model: One model, or a list with one for each series.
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
    return call("hmm smooth", ["data"], locals(), _tables.rows)


load = Model.load
