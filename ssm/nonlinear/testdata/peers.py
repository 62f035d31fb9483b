"""Simulates examples/radar.csv, and writes what filterpy makes of it to peers.json. `make bench` times smooth."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from filterpy.kalman import ExtendedKalmanFilter, MerweScaledSigmaPoints, UnscentedKalmanFilter, rts_smoother

Array = Any  # NumPy's
HERE = Path(__file__).parent
NOISE = np.diag([5.0, 0.01]) ** 2
START, SPREAD = np.array([-500.0, 200, 0, 0]), np.diag([50.0, 50, 5, 5]) ** 2


def transition(dt: float) -> Array:
    return np.kron([[1, dt], [0, 1]], np.eye(2))


def process_noise(dt: float) -> Array:
    return 0.05**2 * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2))


def sense(x: Array) -> Array:
    return np.array([np.hypot(x[0], x[1]), np.arctan2(x[1], x[0])])


def jacobian(x: Array) -> Array:
    r = np.hypot(x[0], x[1])
    return np.array([[x[0] / r, x[1] / r, 0, 0], [-x[1] / r**2, x[0] / r**2, 0, 0]])


def residual(a: Array, b: Array) -> Array:
    return np.array([a[0] - b[0], (a[1] - b[1] + np.pi) % (2 * np.pi) - np.pi])


def mean_reading(points: Array, weights: Array) -> Array:
    return np.asarray(points[0] + weights @ [residual(point, points[0]) for point in points])


def simulate() -> Array:
    """Returns rows of time, range and bearing. The boat passes behind the radar, where the bearing jumps by 2π."""
    rng, x, now, rows = np.random.default_rng(1), np.array([-520.0, 230, 1.5, -2.5]), 0.0, []
    for _ in range(100):
        rows.append([round(now, 1), *residual(sense(x) + rng.normal(0, [5, 0.01]), np.zeros(2))])
        dt = round(rng.uniform(0.5, 3.5), 1)
        x, now = rng.multivariate_normal(transition(dt) @ x, process_noise(dt)), now + dt
    return np.array([[t, round(r, 1), round(b, 4)] for t, r, b in rows])


def smooth(method: str, rows: Array, score: bool = True) -> dict[str, Any]:
    points = MerweScaledSigmaPoints(4, alpha=1, beta=2, kappa=-1)
    f = ExtendedKalmanFilter(4, 2)
    if method == "ukf":
        f = UnscentedKalmanFilter(
            4, 2, 1, sense, lambda x, dt: transition(dt) @ x, points, z_mean_fn=mean_reading, residual_z=residual
        )
    f.x, f.P, f.R = START.copy(), SPREAD.copy(), NOISE
    steps, means, covariances, total = np.diff(rows[:, 0], prepend=0), [], [], 0.0
    for dt, reading in zip(steps, rows[:, 1:], strict=True):
        f.F, f.Q = transition(dt), process_noise(dt)
        if method == "ukf":
            f.predict(dt)
            f.sigmas_f = points.sigma_points(f.x, f.P)  # The moved points lack the process noise.
            f.update(reading)
        else:
            f.predict()
            f.update(reading, jacobian, sense, residual=residual)
        means.append(f.x.copy())
        covariances.append(f.P.copy())
        total += f.log_likelihood if score else 0
    ahead = np.roll(steps, -1)
    smoothed = rts_smoother(
        np.array(means), np.array(covariances), [transition(dt) for dt in ahead], [process_noise(dt) for dt in ahead]
    )
    return {
        "LogLikelihood": total,
        "Filtered": np.array(means),
        "Covariances": np.array(covariances),
        "Smoothed": smoothed[0],
        "SmoothedCovariances": smoothed[1],
    }


def run(method: str, rows: Array) -> dict[str, Any]:
    return {name: x[::11].ravel().tolist() if np.ndim(x) else x for name, x in smooth(method, rows).items()}


def main() -> None:
    rows = simulate()
    np.savetxt(HERE / "../../../examples/radar.csv", rows, "%g", ",", header="time,range,bearing", comments="")
    (HERE / "peers.json").write_text(json.dumps({method: run(method, rows) for method in ("ekf", "ukf")}) + "\n")


if __name__ == "__main__":
    main()
