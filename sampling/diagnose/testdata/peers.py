"""Write peers.json: ArviZ's diagnostics of seeded chains, for peers_test.go."""

import json
import warnings
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats as peer

RANDOM = np.random.default_rng(1)
GRID = 4096  # draws are whole multiples of its inverse, which keeps the file small and exact


def chains(count: int, draws: int, memory: float = 0.0) -> np.ndarray:
    x = RANDOM.normal(size=(count, draws))
    for i in range(1, draws):
        x[:, i] = memory * x[:, i - 1] + np.sqrt(1 - memory**2) * x[:, i]
    return x


def rejecting(x: np.ndarray) -> np.ndarray:
    for i in range(1, x.shape[1]):
        x[:, i] = np.where(RANDOM.random(len(x)) < 0.75, x[:, i - 1], x[:, i])
    return x


def spoilt(x: np.ndarray, *values: float) -> np.ndarray:
    x[1, 3 : 3 + len(values)] = values
    return x


def rhat(x: np.ndarray) -> float:
    if len(x) > 1:
        return float(peer.rhat(x))
    halves = peer._split_chains(x)  # the public function refuses one chain
    return max(float(peer._rhat(z)) for z in (peer._z_scale(halves), peer._z_fold(halves)))


def answers(name: str, x: np.ndarray) -> dict[str, object]:
    x = np.round(x * GRID) / GRID
    want = [x.mean(), x.std(ddof=1), *np.quantile(x, [0.05, 0.5, 0.95]), peer.mcse(x, method="mean")]
    want += [peer.ess(x, method="bulk"), peer.ess(x, method="tail", prob=(0.05, 0.95)), rhat(x)]
    return {
        "name": name,
        "chains": len(x),
        "grid": GRID,
        "draws": " ".join(f"{value:.0f}" for value in x.ravel() * GRID),
        "want": " ".join(repr(float(value)) for value in want),
    }


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    cases = {
        "independent": chains(4, 200),
        "correlated": chains(4, 300, 0.7),
        "slow": chains(2, 600, 0.99),
        "slow and long": chains(2, 2200, 0.9) + np.array([[0], [3]]),
        "antithetic": chains(4, 200, -0.6),
        "very antithetic": chains(2, 200, -0.98),
        "odd length": chains(3, 101, 0.3),
        "one chain": chains(1, 257, 0.5),
        "many short chains": chains(60, 12, 0.4),
        "rejections": rejecting(chains(4, 251)),
        "counts": RANDOM.poisson(2, (4, 100)),
        "rare event": RANDOM.random((4, 100)) < 0.03,
        "two values": np.tile([0, 1, 1, 0], (2, 10)),
        "heavy tails": chains(4, 150) / chains(4, 150),
        "skewed": np.exp(3 * chains(4, 150, 0.5)),
        "two modes": chains(4, 100) + np.array([[-9], [9], [9], [-9]]),
        "unequal scales": chains(4, 100) * np.array([[1], [1], [1], [5]]),
        "drift": chains(4, 100) + np.linspace(0, 3, 100),
        "far from zero": chains(2, 100, 0.5) + 1e5,
        "not a number": spoilt(chains(2, 50), np.nan),
        "infinite": spoilt(chains(2, 50), np.inf),
        "both infinities": spoilt(chains(2, 50), np.inf, -np.inf),
    }
    cases |= {f"{draws} draws": chains(3, draws, 0.2) for draws in range(1, 16)}
    text = json.dumps([answers(name, x) for name, x in cases.items()], indent=1)
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
