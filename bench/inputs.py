"""Make up an input of rows.py. Its name says its kind and size, as in walks-500000.csv."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
STEPS = 2000  # of a series


def logistic(rows: int) -> object:
    x = random.normal(size=(rows, 10))
    return {"N": rows, "K": 10, "X": x, "y": (random.logistic(size=rows) < x @ random.normal(size=10) / 2).astype(int)}


def predictors(count: int) -> object:
    x = random.normal(size=(2000, count))
    y = x @ random.normal(size=count) / np.sqrt(count) + random.normal(size=len(x))
    return {"N": len(x), "K": count, "X": x, "y": y}


def images(count: int) -> object:
    return random.integers(256, size=(count, 28, 28), dtype=np.uint8)


def noise(count: int) -> object:
    return random.standard_normal((count, 1, 28, 28), np.float32)


def latents(side: int) -> object:
    return np.random.default_rng(0).standard_normal((1, 4, side, side), dtype=np.float32)


def sales(series: int) -> object:
    months = pd.date_range("2012-01-01", periods=144, freq="MS")
    levels = 20 + random.normal(scale=0.5, size=(series, len(months))).cumsum(1)
    y = (levels + random.normal(size=levels.shape)).round(3).ravel()
    return pd.DataFrame({"unique_id": np.arange(series).repeat(len(months)), "ds": np.tile(months, series), "y": y})


def airline(series: int) -> object:
    """Monthly series from the airline model, each with coefficients of its own."""
    months = pd.date_range("2012-01-01", periods=144, freq="MS")
    noise = random.normal(size=(series, len(months) + 13))
    noise = noise[:, 1:] - random.uniform(0.1, 0.6, (series, 1)) * noise[:, :-1]
    noise = noise[:, 12:] - random.uniform(0.3, 0.7, (series, 1)) * noise[:, :-12]
    walks = noise.reshape(series, -1, 12).cumsum(1).reshape(series, -1).cumsum(1)
    y = (500 + walks + 20 * np.sin(np.arange(len(months)) * np.pi / 6)).round(3).ravel()
    return pd.DataFrame({"unique_id": np.arange(series).repeat(len(months)), "ds": np.tile(months, series), "y": y})


def visits(rows: int) -> object:
    return pd.DataFrame(
        {"user": np.arange(rows) // STEPS, "page": np.char.add("p", random.integers(30, size=rows).astype(str))}
    )


def walks(rows: int) -> object:
    levels = random.normal(scale=0.1, size=(rows // STEPS, STEPS)).cumsum(1).ravel()
    return pd.DataFrame({"id": np.arange(rows) // STEPS, "y": (levels + random.normal(size=rows)).round(4)})


def radar(rows: int) -> object:
    """A boat that circles the radar of examples/radar.mote, seen at uneven times."""
    time = np.r_[0, random.uniform(0.5, 3.5, rows - 1)].cumsum().round(1)
    distance = 540 + 50 * np.sin(time / 300) + random.normal(0, 5, rows)
    bearing = np.angle(np.exp(1j * (2.76 + time / 400 + random.normal(0, 0.01, rows))))
    return pd.DataFrame({"time": time, "range": distance.round(1), "bearing": bearing.round(4)})


def switching(rows: int) -> object:
    regime, errors = (random.random(rows) < 0.03).cumsum() % 2, np.zeros(rows)
    for t in range(1, rows):
        errors[t] = 0.5 * errors[t - 1] + random.normal(scale=1 + regime[t])
    return pd.DataFrame({"y": (2 * regime + errors).round(4)})


def regimes(states: int) -> object:
    means = np.linspace(-3, 3, states)[:, None]
    return {
        "start": np.ones(states) / states,
        "transition": 0.97 * np.eye(states) + 0.03 / states,
        "emission": {"kind": "gaussian", "means": means, "variances": np.full_like(means, 2)},
    }


def level(_: int) -> object:
    matrices = {
        "transition": 1,
        "observation": 1,
        "process_noise": 0.01,
        "observation_noise": 1,
        "initial_covariance": 10,
    }
    return {name: [[value]] for name, value in matrices.items()} | {"initial_mean": [0]}


def main() -> None:
    path = Path(sys.argv[1])
    kind, size = path.stem.split("-")
    data = globals()[kind](int(size))
    if isinstance(data, pd.DataFrame):
        data.to_csv(path, index=False)
    elif isinstance(data, np.ndarray):
        np.save(path, data)
    else:
        path.write_text(json.dumps(data, default=np.ndarray.tolist), encoding="utf-8")


if __name__ == "__main__":
    main()
