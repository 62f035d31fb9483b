"""Markov chains.

Written by python/generate.py from the command's flags: do not edit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from mote import _models, _tables
from mote._call import call
from mote._record import Array, Record
from mote._types import Data, Path


class Model(_models.Model):
    """A model from `fit` or `load`, or from what its file would hold."""

    def simulate(
        self,
        *,
        from_: int | str | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        length: int | None = None,
        n: int | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Array:
        """Draw sequences of states. See `mote.markov.simulate`."""
        return call("markov simulate", [], _models.own(locals()), _tables.simulated)

    def stationary(
        self,
        *,
        from_: int | str | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Record:
        """Find a chain's classes, stationary distributions and long run. See `mote.markov.stationary`."""
        return call("markov stationary", [], _models.own(locals()), Record)

    def step(
        self,
        *,
        from_: int | str | None = None,
        out: Path | None = None,
        plot: Path | bool | None = None,
        steps: int | None = None,
        matrix: bool = False,
        device: Literal["auto", "cpu", "cuda"] | None = None,
        float32: bool = False,
        bf16: bool = False,
        threads: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
    ) -> Record:
        """Find the distribution after a number of steps. See `mote.markov.step`."""
        return call("markov step", [], _models.own(locals()), Record)


def fit(
    data: Data,
    *,
    column: str | None = None,
    series: str | None = None,
    index: str | None = None,
    states: Sequence[int | str] | None = None,
    pseudo_count: float | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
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
) -> Model:
    """Estimate a chain from sequences of states.

    Args:
        data: The series: an array, a list of them, a frame, a dict of columns or a file.
        column: The column of states (default: the only one).
        series: A column that splits the rows into series.
        index: The column of dates or times, which orders the rows (default: an evident one).
        states: All the states, in order (default: those in the data, sorted).
        pseudo_count: Add this to the count of every start and transition.
        out: Write the result to this file too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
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
        A `Model`, with the figures of its fit.
    """
    return call("markov fit", ["data"], locals(), Model._fitted)


def simulate(
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    *,
    from_: int | str | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    length: int | None = None,
    n: int | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Array:
    """Draw sequences of states.

    Args:
        model: A chain, or an HMM whose hidden chain to use.
        from_: Start in this state, by name or number (default: as the model says).
        out: Write the result to this file too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        length: Steps in each series (default: 100).
        n: Number of series (default: one for each model).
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
    return call("markov simulate", [], locals(), _tables.simulated)


def stationary(
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    *,
    from_: int | str | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Find a chain's classes, stationary distributions and long run.

    Args:
        model: A chain, or an HMM whose hidden chain to use.
        from_: Start in this state, by name or number (default: as the model says).
        out: Write the result to this file too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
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
    return call("markov stationary", [], locals(), Record)


def step(
    model: Path | Mapping[str, Any] | Sequence[Any] | _models.Model,
    *,
    from_: int | str | None = None,
    out: Path | None = None,
    plot: Path | bool | None = None,
    steps: int | None = None,
    matrix: bool = False,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    float32: bool = False,
    bf16: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Record:
    """Find the distribution after a number of steps.

    Args:
        model: A chain, or an HMM whose hidden chain to use.
        from_: Start in this state, by name or number (default: as the model says).
        out: Write the result to this file too.
        plot: Draw the result to this .png or .svg, or with True in the notebook.
        steps: Number of steps, however large (default: 1).
        matrix: Give the matrix of transitions over that many steps too.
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
    return call("markov step", [], locals(), Record)


load = Model.load
