"""Read a whole command's answer from its folder and its output. A peer's script writes what mote's command does."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from montecarlo_peers import moments_of
from peer import Array, digest

# A reader returns numbers, and the standard error that chance or a fit's tolerance gives them.
Reader = Callable[[Path, str], tuple[Array, Array]]


def images(folder: Path, _: str) -> tuple[Array, Array]:
    return np.load(folder / "x.npy").mean((1, 2, 3)), 1e-4


def forecasts(tolerance: float) -> Reader:
    """The mean forecast of each month ahead, since the two sides may choose other models for a series."""

    def read(folder: Path, _: str) -> tuple[Array, Array]:
        y = np.loadtxt(folder / "forecasts.csv", delimiter=",", skiprows=1, usecols=2)
        return y.reshape(-1, 12).mean(0), tolerance

    return read


def transition(folder: Path, _: str) -> tuple[Array, Array]:
    return np.ravel(json.loads((folder / "chain.json").read_text(encoding="utf-8"))["transition"]), 0


def means(folder: Path, _: str) -> tuple[Array, Array]:
    return np.sort(json.loads((folder / "model.json").read_text(encoding="utf-8"))["emission"]["means"], None), 0.01


def last_columns(file: str, count: int, error: float) -> Reader:
    return lambda folder, _: (digest(*pd.read_csv(folder / file).iloc[:, -count:].to_numpy(float).T), error)


def filtered(folder: Path, _: str) -> tuple[Array, Array]:
    return digest(*pd.read_csv(folder / "states.csv")[["x", "x_sd"]].to_numpy().T), 0.01


def positions(folder: Path, _: str) -> tuple[Array, Array]:
    return digest(*pd.read_csv(folder / "path.csv")[["x", "y"]].to_numpy().T), 1e-3


def likelihood(_: Path, output: str) -> tuple[Array, Array]:
    return [json.loads(output)["log_likelihood"]], 0.01


def integral(_: Path, output: str) -> tuple[Array, Array]:
    result = json.loads(output)
    return [result["estimate"]], result["standard_error"]


def moments(folder: Path, _: str) -> tuple[Array, Array]:
    (file,) = folder.glob("x.*")
    return moments_of(np.load(file) if file.suffix == ".npy" else pd.read_csv(file).iloc[:, -1].to_numpy())
