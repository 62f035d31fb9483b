"""Write distances.json: SciPy's distances between seeded sets of features, for distance_test.go."""

import json
from pathlib import Path

import numpy as np
import scipy.linalg

RANDOM = np.random.default_rng(1)


def features(count: int, dim: int) -> np.ndarray:
    mixed = np.tanh(RANDOM.normal(size=(count, dim))) @ RANDOM.normal(size=(dim, dim))
    return np.round(mixed + RANDOM.normal(size=dim), 3)


def frechet(a: np.ndarray, b: np.ndarray) -> float:
    first, second = np.cov(a.T), np.cov(b.T)
    root = scipy.linalg.sqrtm(first @ second).real
    return float(np.sum((a.mean(0) - b.mean(0)) ** 2) + np.trace(first + second - 2 * root))


def kernel(a: np.ndarray, b: np.ndarray) -> float:
    def gram(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return (x @ y.T / x.shape[1] + 1) ** 3

    def within(x: np.ndarray) -> float:
        return float(gram(x, x)[~np.eye(len(x), dtype=bool)].mean())

    return within(a) + within(b) - 2 * float(gram(a, b).mean())


def main() -> None:
    cases = []
    for first, second, dim in [(12, 9, 2), (25, 40, 7)]:
        a, b = features(first, dim), features(second, dim)
        cases.append({"a": a.tolist(), "b": b.tolist(), "frechet": frechet(a, b), "kernel": kernel(a, b)})
    Path(__file__).with_name("distances.json").write_text(json.dumps(cases) + "\n")


if __name__ == "__main__":
    main()
