"""Time the peers of one Monte Carlo workload, in float64, and print a line of JSON for each.

The work and the data are those of montecarlo.go. Making the data and compiling are not timed. A peer imports its
library only when chosen, so the others need not be installed.
"""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np
from peer import Array, Call, Draws, double_jax, over_cores, report, scan, timed

MU, RHO, SIGMA = -1.02, 0.9702, 0.178  # of examples/volatility.mote
REPLICATES = 64  # of Sobol points, as mote has


@dataclass
class Workload:
    peers: dict[str, Callable[[], Call]]  # each prepares its call
    answer: Callable[[Array], tuple[Array, Array]]  # from a call's result, with standard errors


def loops() -> ModuleType:
    import montecarlo_loops

    return montecarlo_loops


def particle(batch: int = 16, length: int = 200, size: int = 8192) -> Workload:
    """The bootstrap filter of examples/volatility.mote, with systematic resampling at every step."""
    data = 0.6 * Draws().normal(batch, length)

    def with_jax() -> Call:
        jax = double_jax()
        jnp = jax.numpy

        def step(x: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            noise_key, offset_key = jax.random.split(now[0])
            x = MU + RHO * (x - MU) + SIGMA * jax.random.normal(noise_key, x.shape)
            logs = -0.5 * (x + now[1] ** 2 * jnp.exp(-x) + np.log(2 * np.pi))
            running = jnp.exp(logs - logs.max()).cumsum()
            ends = (running / running[-1] * size + jax.random.uniform(offset_key)).astype(int)
            parents = jnp.zeros(size, int).at[ends].add(1, mode="drop").cumsum()
            return x[parents], logs.max() + jnp.log(running[-1] / size)

        def score(key: Array, series: Array) -> Array:
            keys = jax.random.split(key, length + 1)
            start = MU + SIGMA / np.sqrt(1 - RHO**2) * jax.random.normal(keys[0], (size,))
            return jax.lax.scan(step, start, (keys[1:], series))[1].sum()

        run, keys = jax.jit(jax.vmap(score)), jax.random.split(jax.random.key(0), batch)
        return lambda: run(keys, data).block_until_ready()

    # On this model, each step adds about 0.25 / particles to the variance of the log-likelihood.
    error = np.sqrt(0.25 * batch * length / size)
    peers = {"Numba": lambda: loops().particle(data, size, MU, RHO, SIGMA), "JAX": with_jax}
    return Workload(peers, lambda scores: ([np.sum(scores).item()], [error]))


def metropolis(batch: int = 1024, length: int = 2000, size: int = 10) -> Workload:
    def with_jax() -> Call:
        jax = double_jax()
        jnp = jax.numpy

        def funnel(points: Array) -> Array:
            v, x = points[0], points[1:]
            return -v * v / 18 - (size - 1) / 2 * v - (x * x).sum(0) * jnp.exp(-v) / 2

        def move(state: tuple[Array, Array], key: Array) -> tuple[tuple[Array, Array], None]:
            noise_key, coin_key = jax.random.split(key)
            proposed = state[0] + 0.3 * jax.random.normal(noise_key, state[0].shape)
            density = funnel(proposed)
            taken = jax.random.uniform(coin_key, density.shape) < jnp.exp(density - state[1])
            return (jnp.where(taken, proposed, state[0]), jnp.where(taken, density, state[1])), None

        def walk(key: Array, start: Array) -> Array:
            """The chains lie along the last axis, which is over twice as fast as vmap."""
            return scan(move, (start, funnel(start)), jax.random.split(key, length))[0][0].T

        run, key = jax.jit(walk), jax.random.key(0)
        return lambda: np.asarray(run(key, jnp.zeros((size, batch))))

    def moments(states: Array) -> tuple[Array, Array]:
        """As funnelMoments. v has the deviation 3, and the squares are a chi-squared over its degrees of freedom."""
        v, x = np.asarray(states)[:, 0], np.asarray(states)[:, 1:]
        squares = (x * x).mean(1) * np.exp(-v)
        return [v.mean(), squares.mean()], np.array([3, np.sqrt(2 / (size - 1))]) / np.sqrt(batch)

    return Workload({"Numba": lambda: loops().metropolis(batch, length, size), "JAX": with_jax}, moments)


def moments_of(values: Array) -> tuple[Array, Array]:
    """The mean and variance, with the errors that independent draws would give them."""
    squares = (values - values.mean()) ** 2
    return [values.mean(), squares.mean()], np.array([values.std(), squares.std()]) / np.sqrt(values.size)


def sobol(batch: int = 1, length: int = 1 << 20, size: int = 32) -> Workload:
    from scipy.stats import qmc

    peers = {
        "Numba": lambda: repeated(loops().sobol(length, size), batch),
        "SciPy": lambda: repeated(lambda: qmc.Sobol(size, rng=0).random(length), batch),
    }
    return Workload(peers, moments_of)


def repeated(call: Call, times: int) -> Call:
    return lambda: [call() for _ in range(times)][-1]


def draw(batch: int = 1, length: int = 10_000_000, size: int = 1) -> Workload:
    def gammas() -> Array:
        values = np.empty(length * size)

        def fill(random: np.random.Generator, share: slice) -> None:
            random.standard_gamma(2, out=values[share])
            values[share] /= 3

        over_cores(fill, len(values))()
        return values

    return Workload({"NumPy": lambda: repeated(gammas, batch)}, moments_of)


def bell(x: Array) -> Array:
    """The integrand, of [dimension, point]."""
    return np.exp(-np.einsum("ij,ij->j", x, x)) if x.ndim > 1 else np.exp(-x @ x)


def with_error(result: Array) -> tuple[Array, Array]:
    return [result[0]], [result[1]]


def integrate_plain(batch: int = 1, length: int = 1 << 22, size: int = 8) -> Workload:
    def sums(random: np.random.Generator, share: slice) -> Array:
        block = 1 << 13  # which stays in cache
        blocks = (
            bell(random.random((size, min(block, share.stop - i)))) for i in range(share.start, share.stop, block)
        )
        return np.sum([(values.sum(), values @ values) for values in blocks], axis=0)

    def estimate() -> tuple[float, float]:
        mean, square = np.sum(over_cores(sums, length)(), axis=0) / length
        return mean, np.sqrt((square - mean**2) / length)

    peers = {
        "Numba": lambda: repeated(loops().integrate_plain(length, size), batch),
        "NumPy": lambda: repeated(estimate, batch),
    }
    return Workload(peers, with_error)


def integrate_sobol(batch: int = 1, length: int = 1 << 22, size: int = 8) -> Workload:
    from scipy.integrate import qmc_quad
    from scipy.stats import qmc

    def estimate() -> Array:
        points = length // REPLICATES
        return qmc_quad(bell, [0] * size, [1] * size, n_estimates=REPLICATES, n_points=points, qrng=qmc.Sobol(size))

    peers = {
        "Numba": lambda: repeated(loops().integrate_sobol(length, size, REPLICATES), batch),
        "SciPy": lambda: repeated(estimate, batch),
    }
    return Workload(peers, with_error)


def diagnose(batch: int = 10_000, length: int = 1000, size: int = 10) -> Workload:
    import arviz
    from scipy.signal import lfilter

    noise = Draws().normal(batch, length, size)
    noise[:, 0] /= 0.75**0.5
    arviz.rcParams["stats.ci_prob"] = 0.95  # which puts the tails at 5% and 95%, as mote has them
    data = arviz.from_dict({"posterior": {"x": lfilter([0.75**0.5], [1, -0.5], noise, axis=1)}})
    return Workload(
        {"ArviZ": lambda: lambda: arviz.summary(data, kind="diagnostics", round_to="none")},
        lambda table: (table[["r_hat", "ess_bulk", "ess_tail", "mcse_mean"]].to_numpy(float)[0], [0] * 4),
    )


WORKLOADS: dict[str, Callable[..., Workload]] = {
    f.__name__: f for f in (particle, metropolis, draw, sobol, integrate_plain, integrate_sobol, diagnose)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    for name in ("--batch", "--length", "--size"):
        parser.add_argument(name, type=int)
    parser.add_argument("--peers", nargs="+", help="only these")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="JAX's")
    args = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = args.device
    sizes = {name: vars(args)[name] for name in ("batch", "length", "size") if vars(args)[name]}
    workload = WORKLOADS[args.workload](**sizes)
    for name, prepare in workload.peers.items():
        if not args.peers or name in args.peers:
            seconds, result = timed(prepare())
            answer, errors = workload.answer(result)
            report(name, seconds, answer=answer, errors=errors)


if __name__ == "__main__":
    main()
