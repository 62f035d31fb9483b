"""The benchmarked formulas, in NumPyro and in PyMC. stan/ has them in Stan."""

from typing import Any

import numpy as np
from peer import Array

# In the order of mote's summary.
PARAMETERS = {
    "eight_schools": ["mu", "tau", "z"],
    "kidiq": ["beta", "sigma"],
    "low_dim_gauss_mix": ["mu1", "mu2", "sigma", "theta"],
    "wells": ["alpha", "beta"],
    "radon": ["alpha", "beta", "mu", "tau", "sigma"],
    "logistic": ["alpha", "beta"],
    "predictors": ["alpha", "beta", "sigma"],
}


class NumPyro:
    """The statements of a model. Each of the two libraries gives them its own meaning."""

    def __init__(self) -> None:
        import jax.numpy
        import numpyro

        self.math, self.numpyro, self.dist = jax.numpy, numpyro, numpyro.distributions

    def draw(self, name: str, family: str, *arguments: Array, size: tuple[int, ...] = ()) -> Array:
        if family == "Flat":
            return self.numpyro.sample(name, self.dist.ImproperUniform(self.dist.constraints.real, (), size))
        return self.numpyro.sample(name, getattr(self.dist, family)(*arguments).expand(size))

    def normal_data(self, y: Array, mean: Array, scale: Array) -> None:
        self.numpyro.sample("y", self.dist.Normal(mean, scale), obs=y)

    def binary_data(self, y: Array, logits: Array) -> None:
        self.numpyro.sample("y", self.dist.Bernoulli(logits=logits), obs=y)

    def add(self, log_density: Array) -> None:
        self.numpyro.factor("y", log_density)

    def keep(self, name: str, value: Array) -> Array:
        return self.numpyro.deterministic(name, value)


class PyMC:
    def __init__(self) -> None:
        import pymc

        self.math, self.pymc = pymc.math, pymc

    def draw(self, name: str, family: str, *arguments: Array, size: tuple[int, ...] = ()) -> Array:
        return getattr(self.pymc, family)(name, *arguments, shape=size)

    def normal_data(self, y: Array, mean: Array, scale: Array) -> None:
        self.pymc.Normal("y", mean, scale, observed=y)

    def binary_data(self, y: Array, logits: Array) -> None:
        self.pymc.Bernoulli("y", logit_p=logits, observed=y)

    def add(self, log_density: Array) -> None:
        self.pymc.Potential("y", log_density)

    def keep(self, name: str, value: Array) -> Array:
        return self.pymc.Deterministic(name, value)


def define(name: str, m: NumPyro | PyMC, d: dict[str, Any]) -> None:
    """States the formula of that name, from examples/ or models/."""
    if name == "eight_schools":
        mu, tau = m.draw("mu", "Normal", 0, 5), m.draw("tau", "HalfCauchy", 5)
        m.normal_data(d["y"], mu + tau * m.draw("z", "Normal", 0, 1, size=(8,)), d["sigma"])
    elif name == "kidiq":
        beta = m.draw("beta", "Flat", size=(2,))
        m.normal_data(d["kid_score"], beta[0] + beta[1] * d["mom_iq"], m.draw("sigma", "HalfCauchy", 2.5))
    elif name == "low_dim_gauss_mix":
        mu1, log_gap = m.draw("mu1", "Normal", 0, 2), m.draw("log_gap", "Flat")
        mu2 = m.keep("mu2", mu1 + m.math.exp(log_gap))
        sigma, theta = m.draw("sigma", "HalfNormal", 2, size=(2,)), m.draw("theta", "Beta", 5, 5)
        first = m.math.log(theta / sigma[0]) - ((d["y"] - mu1) / sigma[0]) ** 2 / 2
        second = m.math.log((1 - theta) / sigma[1]) - ((d["y"] - mu2) / sigma[1]) ** 2 / 2
        m.add(m.math.logaddexp(first, second).sum() - mu2**2 / 8 + log_gap)
    elif name == "wells":
        x = np.column_stack([d["dist"] / 100, d["arsenic"], d["educ"] / 4])
        m.binary_data(d["switched"], m.draw("alpha", "Flat") + x @ m.draw("beta", "Flat", size=(3,)))
    elif name == "radon":
        mu, tau = m.draw("mu", "Normal", 0, 10), m.draw("tau", "HalfNormal", 1)
        alpha, beta = (
            m.draw("alpha", "Normal", mu, tau, size=(int(d["J"]),)),
            m.draw("beta", "Normal", 0, 10, size=(2,)),
        )
        mean = alpha[d["county_idx"] - 1] + beta[0] * d["log_uppm"] + beta[1] * d["floor_measure"]
        m.normal_data(d["log_radon"], mean, m.draw("sigma", "HalfNormal", 1))
    else:
        mean = m.draw("alpha", "Normal", 0, 2) + d["X"] @ m.draw("beta", "Normal", 0, 2, size=d["X"].shape[1:])
        if name == "logistic":
            m.binary_data(d["y"], mean)
        else:
            m.normal_data(d["y"], mean, m.draw("sigma", "HalfNormal", 2))
