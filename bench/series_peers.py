"""Time the peers of one workload on series, in float64, and print a line of JSON for each.

The work and the data are those of series.go. Making the data and compiling are not timed. A peer imports its
library only when chosen, so the others need not be installed. Its call returns the arrays that mote's answer digests.
"""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
from peer import Array, Call, Draws, digest, double_jax, normal_quantile, report, scan, timed

SYMBOLS, EM_ITERATIONS = 16, 10
PROCESS_VARIANCE, OBSERVATION_VARIANCE = 0.01, 0.5


@dataclass
class Problem:
    data: Array  # [series, step] symbols, or [series, step, value]
    start: Array  # probabilities, or the mean
    transition: Array
    emission: Array  # [state, symbol] probabilities, or the observation matrix


Peer = Callable[[Problem], Call]


def hidden_markov(batch: int, length: int, size: int) -> Problem:
    draws = Draws()
    transition, emission = (-np.log(draws.uniform(size, outcomes)) for outcomes in (size, SYMBOLS))
    data = (SYMBOLS * draws.uniform(batch, length)).astype(int)
    return Problem(data, np.ones(size) / size, *(p / p.sum(1, keepdims=True) for p in (transition, emission)))


def random_walks(draws: Draws, batch: int, length: int, seen: int) -> Array:
    uniform = draws.uniform(batch, length, 1 + seen)
    return np.where(uniform[..., :1] < 0.1, np.nan, normal_quantile(uniform[..., 1:]).cumsum(1))


def tracking(batch: int, length: int, size: int) -> Problem:
    seen = max(size // 2, 1)
    walks = random_walks(Draws(), batch, length, seen)
    return Problem(walks, np.zeros(size), np.eye(size) + np.eye(size, k=seen) / 10, np.eye(seen, size))


def dense(batch: int, length: int, size: int) -> Problem:
    draws, seen = Draws(), max(size // 2, 1)
    transition, observation = (0.7 * draws.normal(rows, size) / np.sqrt(size) for rows in (size, seen))
    return Problem(random_walks(draws, batch, length, seen), np.zeros(size), transition, observation)


def seasonal_arma(batch: int, length: int, size: int) -> Problem:
    transition = np.eye(size, k=1)
    transition[0, 0] = 0.9
    return Problem(random_walks(Draws(), batch, length, 1), np.zeros(size), transition, np.eye(1, size))


def with_numba(loop: str, *more: float) -> Peer:
    def prepare(p: Problem) -> Call:
        import series_loops

        start = [] if loop == "kalman" else [p.start]
        call: Call = getattr(series_loops, loop)(p.data, *start, p.transition, p.emission, *more)
        return call

    return prepare


def with_hmmlearn(method: str) -> Peer:
    def prepare(p: Problem) -> Call:
        from hmmlearn.hmm import CategoricalHMM

        column, lengths = p.data.reshape(-1, 1), [p.data.shape[1]] * len(p.data)
        settings = {"n_iter": EM_ITERATIONS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}

        def call() -> object:
            model = CategoricalHMM(len(p.start), n_features=SYMBOLS, **settings)
            model.startprob_, model.transmat_, model.emissionprob_ = p.start, p.transition, p.emission
            if method == "fit":
                return (model.fit(column, lengths).transmat_,)
            if method == "decode":
                return model.predict(column, lengths).reshape(p.data.shape)
            return tuple(zip(*(model.score_samples(series[:, None]) for series in p.data), strict=True))

        return call

    return prepare


def stationary_numpy(p: Problem) -> Call:
    def solve() -> object:
        equations = p.transition.T - np.eye(len(p.start))
        equations[0] = 1
        return np.linalg.solve(equations, np.eye(1, len(p.start))[0])

    return lambda: [solve() for _ in p.data][-1:]


def jitted(one_series: Callable[[Array], object], data: Array) -> Call:
    """On a GPU the data and the results lie in the host's pinned memory, since NumPy's is copied many times slower."""
    jax = double_jax()
    batched, device = jax.jit(jax.vmap(one_series)), jax.devices()[0]
    if device.platform == "cpu":
        placed = jax.device_put(data)
        return lambda: jax.block_until_ready(batched(placed))
    card, host = (jax.sharding.SingleDeviceSharding(device, memory_kind=kind) for kind in ("device", "pinned_host"))
    pinned = jax.device_put(data, host)
    return lambda: jax.block_until_ready(jax.device_put(batched(jax.device_put(pinned, card)), host))


def smooth_jax(p: Problem) -> Call:
    import jax.numpy as jnp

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
        return jnp.log(evidence).sum(), filtered * future

    return jitted(smooth, p.data)


def viterbi_jax(p: Problem) -> Call:
    import jax.numpy as jnp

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


def path_scores(p: Problem, paths: Array) -> tuple[Array]:
    """Paths that tie may differ, but their probabilities may not."""
    paths = np.asarray(paths)
    moves, emitted = p.transition[paths[:, :-1], paths[:, 1:]], p.emission[paths, p.data]
    return (np.log(p.start[paths[:, 0]]) + np.log(moves).sum(1) + np.log(emitted).sum(1),)


def kalman_jax(p: Problem) -> Call:
    import jax.numpy as jnp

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

    def run(series: Array) -> tuple[Array, Array]:
        last, means = scan(step, (jnp.asarray(p.start), jnp.asarray(identity), 0.0), series)
        return last[2], means

    return jitted(run, p.data)


def kalman_statsmodels(p: Problem) -> Call:
    from statsmodels.tsa.statespace import kalman_filter as kf

    seen, states = p.emission.shape
    identity = np.eye(states)
    matrices = {"transition": p.transition, "design": p.emission, "selection": identity}
    noises = {"state_cov": PROCESS_VARIANCE * identity, "obs_cov": OBSERVATION_VARIANCE * np.eye(seen)}
    only_means = kf.MEMORY_NO_FORECAST | kf.MEMORY_NO_PREDICTED | kf.MEMORY_NO_FILTERED_COV | kf.MEMORY_NO_GAIN

    def run(series: Array) -> tuple[Array, Array]:
        model = kf.KalmanFilter(seen, states, **matrices, **noises, tolerance=0)
        model.bind(series.copy())
        model.initialize_known(p.start, identity)
        result = model.filter(conserve_memory=only_means | kf.MEMORY_NO_SMOOTHING | kf.MEMORY_NO_STD_FORECAST)
        return result.llf, result.filtered_state.T

    return lambda: tuple(zip(*map(run, p.data), strict=True))


def arma_statsmodels(p: Problem) -> Call:
    from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV, KalmanSmoother

    states = len(p.start)
    averages = np.array([1, -0.4, *[0] * (states - 4), -0.5, 0.2])[:, None]

    def smooth(series: Array) -> tuple[Array, Array, Array]:
        model = KalmanSmoother(
            1, states, 1, transition=p.transition, design=p.emission, selection=averages, state_cov=[[1]]
        )
        model.bind(series.copy())
        model.initialize_known(p.start, np.eye(states))
        result = model.smooth(smoother_output=SMOOTHER_STATE | SMOOTHER_STATE_COV)
        return result.llf, result.smoothed_state.T, result.smoothed_state_cov.T

    return lambda: tuple(zip(*map(smooth, p.data), strict=True))


def one_thread(peer: Peer) -> Peer:
    """Small matrix products can be faster when BLAS does not share them out."""

    def prepare(p: Problem) -> Call:
        from threadpoolctl import ThreadpoolController

        call = peer(p)  # which loads the libraries
        return cast(Call, ThreadpoolController().wrap(limits=1, user_api="blas")(call))

    return prepare


@dataclass
class Workload:
    problem: Callable[[int, int, int], Problem]
    size: int
    peers: dict[str, Peer]
    arrays: Callable[[Problem, Array], Array] = lambda _, result: result


KALMAN_PEERS = {
    "Numba": with_numba("kalman", PROCESS_VARIANCE, OBSERVATION_VARIANCE),
    "JAX": kalman_jax,
    "statsmodels": one_thread(kalman_statsmodels),
}
WORKLOADS = {
    "stationary": Workload(hidden_markov, 1000, {"NumPy": stationary_numpy}),
    "hmm_smooth": Workload(
        hidden_markov,
        16,
        {"Numba": with_numba("smooth"), "JAX": smooth_jax, "hmmlearn": with_hmmlearn("score_samples")},
    ),
    "hmm_viterbi": Workload(
        hidden_markov,
        16,
        {"Numba": with_numba("viterbi"), "JAX": viterbi_jax, "hmmlearn": with_hmmlearn("decode")},
        path_scores,
    ),
    "hmm_fit": Workload(
        hidden_markov, 16, {"Numba": with_numba("baum_welch", EM_ITERATIONS), "hmmlearn": with_hmmlearn("fit")}
    ),
    "kalman": Workload(tracking, 4, KALMAN_PEERS),
    "kalman_dense": Workload(dense, 8, KALMAN_PEERS),
    "kalman_arma": Workload(
        seasonal_arma, 26, {"statsmodels": arma_statsmodels, "statsmodels, one thread": one_thread(arma_statsmodels)}
    ),
}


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
            seconds, result = timed(prepare(problem))
            report(name, seconds, answer=digest(*workload.arrays(problem, result)))


if __name__ == "__main__":
    main()
