"""Time the peers of one workload on series, in float64, and print a line of JSON for each.

The work is that of series.go. Making the data and compiling are not timed. A peer imports its
library only when chosen, so the others need not be installed.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, cast

import numpy as np

SYMBOLS, EM_ITERATIONS = 16, 10
PROCESS_VARIANCE, OBSERVATION_VARIANCE = 0.01, 0.5

Array = Any  # NumPy's or JAX's
Call = Callable[[], object]


@dataclass
class Problem:
    data: Array  # [series, step] symbols, or [series, step, value]
    start: Array  # probabilities, or the mean
    transition: Array
    emission: Array  # [state, symbol] probabilities, or the observation matrix


def hidden_markov(batch: int, length: int, size: int) -> Problem:
    random = np.random.default_rng(0)
    return Problem(
        data=random.integers(SYMBOLS, size=(batch, length)),
        start=np.ones(size) / size,
        transition=random.dirichlet([1] * size, size),
        emission=random.dirichlet([1] * SYMBOLS, size),
    )


def tracking(batch: int, length: int, size: int) -> Problem:
    random, seen = np.random.default_rng(0), max(size // 2, 1)
    walks = np.cumsum(random.standard_normal((batch, length, seen)), axis=1)
    walks[random.random((batch, length)) < 0.1] = np.nan
    return Problem(walks, np.zeros(size), np.eye(size) + np.eye(size, k=seen) / 10, np.eye(seen, size))


def with_hmmlearn(method: str) -> Callable[[Problem], Call]:
    def prepare(p: Problem) -> Call:
        from hmmlearn.hmm import CategoricalHMM

        column, lengths = p.data.reshape(-1, 1), [p.data.shape[1]] * len(p.data)
        settings = {"n_iter": EM_ITERATIONS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}

        def call() -> object:
            model = CategoricalHMM(len(p.start), n_features=SYMBOLS, **settings)
            model.startprob_, model.transmat_, model.emissionprob_ = p.start, p.transition, p.emission
            return getattr(model, method)(column, lengths)

        return call

    return prepare


def stationary_numpy(p: Problem) -> Call:
    def solve() -> object:
        equations = p.transition.T - np.eye(len(p.start))
        equations[0] = 1
        return np.linalg.solve(equations, np.eye(1, len(p.start))[0])

    return lambda: [solve() for _ in p.data]


def double_jax() -> ModuleType:
    import jax

    jax.config.update("jax_enable_x64", True)
    return cast(ModuleType, jax)


def jitted(one_series: Callable[[Array], object], data: Array) -> Call:
    jax = double_jax()
    batched, placed = jax.jit(jax.vmap(one_series)), jax.device_put(data)
    return lambda: jax.block_until_ready(batched(placed))


def smooth_jax(p: Problem) -> Call:
    import jax.numpy as jnp
    from jax.lax import scan

    def forwards(predicted: Array, likelihood: Array) -> tuple[Array, tuple[Array, Array]]:
        joint = predicted * likelihood
        evidence = joint.sum()
        filtered = joint / evidence
        return filtered @ p.transition, (filtered, evidence)

    def backwards(future: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        likelihood, evidence = step
        return p.transition @ (likelihood * future) / evidence, future

    def smooth(symbols: Array) -> tuple[Array, Array]:
        likelihoods = jnp.asarray(p.emission.T)[symbols]
        filtered, evidence = scan(forwards, jnp.asarray(p.start), likelihoods)[1]
        future = scan(backwards, jnp.ones(len(p.start)), (likelihoods, evidence), reverse=True)[1]
        return filtered * future, jnp.log(evidence).sum()

    return jitted(smooth, p.data)


def viterbi_jax(p: Problem) -> Call:
    import jax.numpy as jnp
    from jax.lax import scan

    def forwards(scores: Array, emitted: Array) -> tuple[Array, Array]:
        moves = scores[:, None] + np.log(p.transition)
        return moves.max(0) + emitted, moves.argmax(0).astype(jnp.int32)

    def decode(symbols: Array) -> Array:
        emitted = jnp.asarray(np.log(p.emission.T))[symbols]
        scores, parents = scan(forwards, np.log(p.start) + emitted[0], emitted[1:])
        last = scores.argmax().astype(jnp.int32)
        first, rest = scan(lambda state, parent: (parent[state], state), last, parents, reverse=True)
        return jnp.append(first, rest)

    return jitted(decode, p.data)


def viterbi_numba(p: Problem) -> Call:
    import numba

    def decode(data: Array, start: Array, transition: Array, emission: Array) -> Array:
        (count, length), states = data.shape, len(start)
        paths = np.empty((count, length), np.int32)
        for series in numba.prange(count):
            parents = np.empty((length, states), np.int32)
            scores, arriving = start + emission[data[series, 0]], np.empty(states)
            for step in range(1, length):
                arriving[:] = -1e300  # fastmath rules out infinities
                for source in range(states):
                    for target in range(states):
                        score = scores[source] + transition[source, target]
                        if score > arriving[target]:
                            arriving[target], parents[step, target] = score, source
                for state in range(states):
                    scores[state] = arriving[state] + emission[data[series, step], state]
            paths[series, length - 1] = scores.argmax()
            for step in range(length - 1, 0, -1):
                paths[series, step - 1] = parents[step, paths[series, step]]
        return paths

    compiled = numba.njit(decode, parallel=True, fastmath=True)
    logarithms = [np.log(np.ascontiguousarray(a)) for a in (p.start, p.transition, p.emission.T)]
    return lambda: compiled(p.data, *logarithms)


def kalman_jax(p: Problem) -> Call:
    import jax.numpy as jnp
    from jax.lax import scan

    identity = np.eye(len(p.start))

    # Sums of products fuse under vmap, and are much faster than small matrix products.
    def times(a: Array, b: Array) -> Array:
        return (a[:, :, None] * b[None]).sum(1)

    def step(belief: tuple[Array, Array, Array], values: Array) -> tuple[tuple[Array, Array, Array], Array]:
        mean, covariance, total = belief
        for k, row in enumerate(p.emission):  # the noises are independent, so one value at a time
            cross = (covariance * row).sum(1)
            variance = (cross * row).sum() + OBSERVATION_VARIANCE
            surprise = values[k] - (mean * row).sum()
            missing = jnp.isnan(surprise)
            mean = jnp.where(missing, mean, mean + cross * surprise / variance)
            covariance = jnp.where(missing, covariance, covariance - cross[:, None] * cross / variance)
            total -= jnp.where(missing, 0, (jnp.log(2 * np.pi * variance) + surprise**2 / variance) / 2)
        spread = times(times(p.transition, covariance), p.transition.T) + PROCESS_VARIANCE * identity
        return ((p.transition * mean).sum(1), spread, total), mean

    return jitted(lambda series: scan(step, (jnp.asarray(p.start), jnp.asarray(identity), 0.0), series), p.data)


def kalman_statsmodels(p: Problem) -> Call:
    from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

    seen, states = p.emission.shape
    identity = np.eye(states)
    matrices = {"transition": p.transition, "design": p.emission, "selection": identity}
    noises = {"state_cov": PROCESS_VARIANCE * identity, "obs_cov": OBSERVATION_VARIANCE * np.eye(seen)}

    def score(series: Array) -> object:
        model = KalmanFilter(seen, states, **matrices, **noises)
        model.bind(series.copy())
        model.initialize_known(p.start, identity)
        return model.loglike()

    return lambda: [score(series) for series in p.data]


def seasonal_arma(batch: int, length: int, size: int) -> Problem:
    transition = np.eye(size, k=1)
    transition[0, 0] = 0.9
    return Problem(tracking(batch, length, 1).data, np.zeros(size), transition, np.eye(1, size))


def arma_statsmodels(p: Problem) -> Call:
    from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV, KalmanSmoother

    states = len(p.start)
    averages = np.array([1, -0.4, *[0] * (states - 4), -0.5, 0.2])[:, None]

    def smooth(series: Array) -> object:
        model = KalmanSmoother(
            1, states, 1, transition=p.transition, design=p.emission, selection=averages, state_cov=[[1]]
        )
        model.bind(series.copy())
        model.initialize_known(p.start, np.eye(states))
        return model.smooth(smoother_output=SMOOTHER_STATE | SMOOTHER_STATE_COV)

    return lambda: [smooth(series) for series in p.data]


@dataclass
class Workload:
    problem: Callable[[int, int, int], Problem]
    size: int
    peers: dict[str, Callable[[Problem], Call]]


WORKLOADS = {
    "stationary": Workload(hidden_markov, 1000, {"NumPy": stationary_numpy}),
    "hmm_smooth": Workload(hidden_markov, 16, {"JAX": smooth_jax, "hmmlearn": with_hmmlearn("score_samples")}),
    "hmm_viterbi": Workload(
        hidden_markov, 16, {"Numba": viterbi_numba, "JAX": viterbi_jax, "hmmlearn": with_hmmlearn("decode")}
    ),
    "hmm_fit": Workload(hidden_markov, 16, {"hmmlearn": with_hmmlearn("fit")}),
    "kalman": Workload(tracking, 4, {"JAX": kalman_jax, "statsmodels": kalman_statsmodels}),
    "kalman_arma": Workload(seasonal_arma, 26, {"statsmodels": arma_statsmodels}),
}


def median_seconds(call: Call, compiled: bool = False) -> float:
    """A call that takes over ten seconds is timed once."""
    if not compiled:
        call()
    times: list[float] = []
    start = time.perf_counter()
    while time.perf_counter() - start < (10 if len(times) < 3 else 1):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--batch", type=int, default=1024)
    parser.add_argument("--length", type=int, default=1000)
    parser.add_argument("--size", type=int, help="states")
    parser.add_argument("--peers", nargs="+", help="only these")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="JAX's")
    args = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = args.device
    workload = WORKLOADS[args.workload]
    problem = workload.problem(args.batch, args.length, args.size or workload.size)
    for name, prepare in workload.peers.items():
        if not args.peers or name in args.peers:
            print(json.dumps({"device": name, "seconds": median_seconds(prepare(problem))}), flush=True)


if __name__ == "__main__":
    main()
