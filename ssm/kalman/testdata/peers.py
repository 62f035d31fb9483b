"""Write peers.json: statsmodels' answers on seeded random models, for peers_test.go."""

import json
from pathlib import Path

import numpy as np
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

LENGTH = 16
RANDOM = np.random.default_rng(1)
Model = dict[str, np.ndarray]


def covariance(size: int) -> np.ndarray:
    factor = RANDOM.normal(size=(size, size))
    return factor @ factor.T + 0.1 * np.eye(size)


def known(states: int, seen: int) -> Model:
    return {
        "transition": RANDOM.normal(size=(states, states)) * 0.8 / states**0.5,
        "observation": RANDOM.normal(size=(seen, states)),
        "process_noise": covariance(states),
        "observation_noise": covariance(seen),
        "initial_mean": RANDOM.normal(size=states),
        "initial_covariance": covariance(states),
        "state_offset": RANDOM.normal(size=states),
        "observation_offset": RANDOM.normal(size=seen),
    }


def diffuse(order: int, seen: int) -> Model:
    """A local level for each observed value, or with order 2 a local trend."""
    states = order * seen
    return {
        "transition": np.eye(states) + np.eye(states, k=seen),
        "observation": np.eye(seen, states),
        "process_noise": covariance(states),
        "observation_noise": np.diag(RANDOM.uniform(0.5, 2, seen)),
        "diffuse": np.full(states, True),
    }


def answers(name: str, model: Model) -> dict[str, object]:
    seen, states = model["observation"].shape
    data = RANDOM.normal(size=(LENGTH, seen)).cumsum(0)
    data[RANDOM.random(data.shape) < 0.2] = np.nan
    data[1, 0] = data[7] = np.nan

    peer = KalmanSmoother(seen, states, tolerance=0)  # no switch to a steady gain
    peer.bind(data.copy())
    peer["transition"], peer["design"], peer["selection"] = model["transition"], model["observation"], np.eye(states)
    peer["state_cov"], peer["obs_cov"] = model["process_noise"], model["observation_noise"]
    if "diffuse" in model:
        peer.initialize_diffuse()
    else:
        peer["state_intercept"], peer["obs_intercept"] = model["state_offset"], model["observation_offset"]
        peer.initialize_known(model["initial_mean"], model["initial_covariance"])
    result = peer.smooth()

    # Until the data pins the states down, statsmodels gives the finite part of an infinite covariance.
    first = max(int(result.nobs_diffuse) - 1, 0)
    return {
        "name": name,
        "model": model,
        "series": [None if np.isnan(value) else value for value in data.ravel()],
        "score": result.llf_obs.sum(),
        "first_filtered": first,
        "filtered_means": result.filtered_state.T[first:].ravel(),
        "filtered_covariances": result.filtered_state_cov.T[first:].ravel(),
        "smoothed_means": result.smoothed_state.T.ravel(),
        "smoothed_covariances": result.smoothed_state_cov.T.ravel(),
    }


def main() -> None:
    models = {
        "scalar": known(1, 1),
        "more states than values": known(4, 2),
        "more values than states": known(2, 3),
        "local level": diffuse(1, 1),
        "local trend": diffuse(2, 1),
        "two linked trends": diffuse(2, 2),
    }
    lines = [json.dumps(answers(*case), default=np.ndarray.tolist) for case in models.items()]
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main()
