"""Time the peers of one Monte Carlo workload, in float64, and print a line of JSON for each.

The work is that of montecarlo.go. Making the data and compiling are not timed, nor are NumPyro's diagnostics.
"""

import argparse
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

import numpy as np
from series_peers import Array, Call, double_jax, median_seconds

Peers = Iterator[tuple[str, Call]]


def particle(batch: int = 16, length: int = 200, size: int = 8192) -> Peers:
    """The bootstrap filter of examples/volatility.mote, with systematic resampling at every step."""
    jax, random = double_jax(), np.random.default_rng(0)
    jnp, data = jax.numpy, 0.6 * random.normal(size=(batch, length))

    def weighed(xp: ModuleType, x: Array, noise: Array, y: Array) -> tuple[Array, Array, Array]:
        """Returns the moved states, their running share of the weight, and the log of the mean weight."""
        x = -1.02 + 0.9702 * (x + 1.02) + 0.178 * noise
        logs = -0.5 * (x + y * y * xp.exp(-x))
        peak = logs.max()
        running = xp.exp(logs - peak).cumsum()
        return x, running / running[-1], peak + xp.log(running[-1] / size)

    def step(x: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        noise_key, offset_key = jax.random.split(now[0])
        x, shares, gain = weighed(jnp, x, jax.random.normal(noise_key, x.shape), now[1])
        ends = (shares * size + jax.random.uniform(offset_key)).astype(int)
        return x[jnp.zeros(size, int).at[ends].add(1, mode="drop").cumsum()], gain

    def score(key: Array, series: Array) -> Array:
        return jax.lax.scan(step, jnp.full(size, -1.02), (jax.random.split(key, length), series))[1].sum()

    def with_numpy() -> None:
        for series in data:
            x = np.full(size, -1.02)
            for y in series:
                x, shares, _ = weighed(np, x, random.standard_normal(size), y)
                x = x.repeat(np.diff((shares * size + random.random()).astype(int), prepend=0))

    with_jax, keys = jax.jit(jax.vmap(score)), jax.random.split(jax.random.key(0), batch)
    yield "JAX", lambda: with_jax(keys, data).block_until_ready()
    yield "NumPy", with_numpy


def metropolis(batch: int = 1024, length: int = 2000, size: int = 10) -> Peers:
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
        return jax.lax.scan(move, (start, funnel(start)), jax.random.split(key, length))[0][0]

    key, keys = jax.random.key(0), jax.random.split(jax.random.key(0), batch)
    together, mapped = jax.jit(walk), jax.jit(jax.vmap(walk))
    yield "JAX", lambda: together(key, jnp.zeros((size, batch))).block_until_ready()
    yield "JAX, vmap", lambda: mapped(keys, jnp.zeros((batch, size))).block_until_ready()


def sobol(batch: int = 1, length: int = 1 << 20, size: int = 32) -> Peers:
    from scipy.stats import qmc

    yield "SciPy", lambda: [qmc.Sobol(size, rng=seed).random(length) for seed in range(batch)]


def draw(batch: int = 1, length: int = 10_000_000, size: int = 1) -> Peers:
    """Each call starts from a seed, as mote's does."""
    yield "NumPy", lambda: [np.random.default_rng(seed).gamma(2, 1 / 3, length * size) for seed in range(batch)]


def bell(x: Array) -> Array:
    """The integrand, of [dimension, point]."""
    return np.exp(-np.einsum("ij,ij->j", x, x)) if x.ndim > 1 else np.exp(-x @ x)


def integrate_plain(batch: int = 1, length: int = 1 << 22, size: int = 8) -> Peers:
    random = np.random.default_rng(0)

    def estimate() -> object:
        block = 1 << 13  # which stays in cache
        values = np.concatenate([bell(random.random((size, min(block, length - i)))) for i in range(0, length, block)])
        return values.mean(), values.std()

    yield "NumPy", lambda: [estimate() for _ in range(batch)]


def integrate_sobol(batch: int = 1, length: int = 1 << 22, size: int = 8) -> Peers:
    from scipy.integrate import qmc_quad
    from scipy.stats import qmc

    def estimate() -> object:
        return qmc_quad(bell, [0] * size, [1] * size, n_estimates=64, n_points=length // 64, qrng=qmc.Sobol(size))

    yield "SciPy", lambda: [estimate() for _ in range(batch)]


def diagnose(batch: int = 10_000, length: int = 1000, size: int = 10) -> Peers:
    import arviz
    from scipy.signal import lfilter

    draws = lfilter([0.75**0.5], [1, -0.5], np.random.default_rng(0).normal(size=(batch, length, size)), axis=1)
    data = arviz.from_dict({"posterior": {"x": draws}})
    yield "ArviZ", lambda: arviz.summary(data, kind="diagnostics")


WORKLOADS: dict[str, Callable[..., Peers]] = {
    f.__name__: f for f in (particle, metropolis, draw, sobol, integrate_plain, integrate_sobol, diagnose)
}


def numpyro_model(name: str, d: dict[str, Array]) -> None:
    """The formula of that name, in examples/ or models/."""
    from jax import numpy as jnp
    from numpyro import distributions as dist
    from numpyro import sample

    def normal(name: str, scale: float, *shape: int) -> Array:
        return sample(name, dist.Normal(0, scale).expand(shape))

    if name == "eight_schools":
        theta = normal("mu", 5) + sample("tau", dist.HalfCauchy(5)) * normal("z", 1, 8)
        sample("y", dist.Normal(theta, d["sigma"]), obs=d["y"])
    elif name == "kidiq":
        beta = sample("beta", dist.ImproperUniform(dist.constraints.real, (), (2,)))
        mean = beta[0] + beta[1] * d["mom_iq"]
        sample("y", dist.Normal(mean, sample("sigma", dist.HalfCauchy(2.5))), obs=d["kid_score"])
    elif name == "sblrc":
        mean = d["X"] @ normal("beta", 10, d["X"].shape[1])
        sample("y", dist.Normal(mean, sample("sigma", dist.HalfNormal(10))), obs=d["y"])
    elif name == "arK":
        mean = normal("alpha", 10) + jnp.stack([d["y"][5 - k : -k] for k in range(1, 6)], 1) @ normal("beta", 10, 5)
        sample("y", dist.Normal(mean, sample("sigma", dist.HalfCauchy(2.5))), obs=d["y"][5:])
    elif name == "logistic":
        logits = normal("alpha", 2) + d["X"] @ normal("beta", 2, d["X"].shape[1])
        sample("y", dist.Bernoulli(logits=logits), obs=d["y"])
    elif name == "predictors":
        mean = normal("alpha", 2) + d["X"] @ normal("beta", 2, d["X"].shape[1])
        sample("y", dist.Normal(mean, sample("sigma", dist.HalfNormal(2))), obs=d["y"])
    elif name == "hierarchy":
        effects = sample(
            "a", dist.Normal(normal("mu", 5), sample("tau", dist.HalfNormal(2))).expand([int(d["groups"])])
        )
        mean = effects[d["group"].astype(int) - 1] + normal("slope", 5) * d["x"]
        sample("y", dist.Normal(mean, sample("sigma", dist.HalfNormal(2))), obs=d["y"])
    else:
        raise SystemExit(f"there is no NumPyro model {name}")


def nuts(name: str, path: Path, devices: int, batch: int = 4, length: int = 1000) -> Iterator[dict[str, object]]:
    """Chains are shared among the devices, and run there side by side or in turn."""
    import numpyro
    from numpyro.diagnostics import effective_sample_size
    from numpyro.infer import MCMC, NUTS

    devices = int(np.gcd(devices, batch))
    numpyro.set_host_device_count(devices)
    jax = double_jax()
    data = {key: jax.numpy.array(value, float) for key, value in json.loads(path.read_text(encoding="utf-8")).items()}

    def chain(key: Array) -> dict[str, Array]:
        run = MCMC(NUTS(lambda: numpyro_model(name, data)), num_warmup=length, num_samples=length, progress_bar=False)
        run.run(key)
        return dict(run.get_samples())

    keys = jax.random.split(jax.random.PRNGKey(0), batch).reshape(devices, -1, 2)
    ways = {"NumPyro": jax.vmap(chain)} | ({"NumPyro, in turn": lambda k: jax.lax.map(chain, k)} if batch <= 16 else {})
    for peer, way in ways.items():
        run, draws = jax.pmap(way).lower(keys).compile(), dict[str, Array]()
        seconds = median_seconds(lambda: draws.update(jax.block_until_ready(run(keys))), compiled=True)  # noqa: B023
        least = min(effective_sample_size(np.asarray(x).reshape(batch, length, -1)).min() for x in draws.values())
        yield {"device": peer, "seconds": seconds, "ess_per_second": float(least) / seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=[*WORKLOADS, "nuts"])
    for name in ("--batch", "--length", "--size"):
        parser.add_argument(name, type=int)
    parser.add_argument("--model", type=Path, help="of nuts: a formula, of which only the name is read")
    parser.add_argument("--data", type=Path, help="of nuts")
    parser.add_argument("--peers", nargs="+", help="only these")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="JAX's")
    args = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = args.device
    sizes = {name: vars(args)[name] for name in ("batch", "length", "size") if vars(args)[name]}
    if args.workload == "nuts":
        results = nuts(args.model.stem, args.data, (args.device == "cpu" and os.cpu_count()) or 1, **sizes)
    else:
        chosen = ((name, call) for name, call in WORKLOADS[args.workload](**sizes) if name in (args.peers or [name]))
        results = ({"device": name, "seconds": median_seconds(call)} for name, call in chosen)
    for result in results:
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
