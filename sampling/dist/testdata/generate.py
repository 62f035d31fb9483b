"""Write scipy.json: SciPy's quantiles, and its log-densities at them, for scipy_test.go."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special, stats

Peer = Any  # SciPy has no types
US = [1e-300, 1e-100, 1e-20, 1e-8, 0.001, 0.11, 0.37, 0.4999, 0.63, 0.97, 1 - 1e-6, 1 - 2**-53]
SHAPES = [0.003, 0.3, 1, 2.5, 40, 900, 9e4, 2e5]
# SciPy sums or inverts these too roughly for the tails, which tails.py covers.
ROUGH = {
    "skew_normal",
    "exp_mod_normal",
    "von_mises",
    "beta_binomial",
    "beta_neg_binomial",
    "loglogistic",
    "yule_simon",
}


def skew_laplace(location: float, scale: float, skew: float) -> Peer:
    return stats.laplace_asymmetric(np.sqrt(skew / (1 - skew)), location, scale / (2 * np.sqrt(skew * (1 - skew))))


CASES: list[tuple[str, Callable[..., Peer], list[tuple[float, ...]]]] = [
    ("uniform", lambda a, b: stats.uniform(a, b - a), [(0, 1), (-3, 5)]),
    ("normal", stats.norm, [(0, 1), (-3, 0.01)]),
    ("lognormal", lambda m, s: stats.lognorm(s, scale=np.exp(m)), [(0, 1), (2, 0.1)]),
    ("exponential", lambda r: stats.expon(scale=1 / r), [(1,), (250,)]),
    ("gamma", lambda a, r: stats.gamma(a, scale=1 / r), [(a, 3) for a in SHAPES]),
    ("inv_gamma", lambda a, s: stats.invgamma(a, scale=s), [(a, 3) for a in SHAPES]),
    ("beta", stats.beta, [(0.01, 0.02), (0.5, 0.5), (1, 1), (2, 5), (0.2, 1e6), (700, 2.5), (900, 4000), (3e5, 8e5)]),
    ("student_t", stats.t, [(0.1, 0, 1), (1, 0, 1), (2.5, -1, 2), (30, 0, 1), (1e9, 0, 1)]),
    ("cauchy", stats.cauchy, [(0, 1), (2, 5)]),
    ("double_exponential", stats.laplace, [(0, 1), (2, 5)]),
    ("logistic", stats.logistic, [(0, 1), (2, 5)]),
    ("bernoulli", stats.bernoulli, [(0.3,), (1e-7,)]),
    ("bernoulli_logit", lambda x: stats.bernoulli(special.expit(x)), [(-2,), (3,)]),
    ("binomial", stats.binom, [(1, 0.4), (20, 0.3), (1000, 0.999), (1e6, 1e-6), (1e7, 0.4)]),
    ("binomial_logit", lambda n, x: stats.binom(n, special.expit(x)), [(20, -1), (500, 3)]),
    ("poisson", stats.poisson, [(1e-5,), (0.7,), (12,), (3000,), (2e5,)]),
    ("poisson_log", lambda x: stats.poisson(np.exp(x)), [(-2,), (4,)]),
    ("neg_binomial", lambda a, r: stats.nbinom(a, r / (1 + r)), [(0.01, 0.001), (3, 0.5), (800, 4)]),
    ("neg_binomial_2", lambda m, a: stats.nbinom(a, a / (a + m)), [(5, 0.4), (1e4, 2), (3, 1e3)]),
    ("neg_binomial_2_log", lambda m, a: stats.nbinom(a, a / (a + np.exp(m))), [(1.5, 0.4), (3, 20)]),
    ("std_normal", stats.norm, [()]),
    ("chi_square", stats.chi2, [(0.5,), (7,)]),
    ("inv_chi_square", lambda n: stats.invgamma(n / 2, scale=0.5), [(3,)]),
    ("scaled_inv_chi_square", lambda n, s: stats.invgamma(n / 2, scale=n * s * s / 2), [(3, 2)]),
    ("beta_proportion", lambda m, k: stats.beta(m * k, (1 - m) * k), [(0.25, 12)]),
    ("gumbel", stats.gumbel_r, [(2, 5)]),
    ("weibull", lambda a, s: stats.weibull_min(a, scale=s), [(0.5, 3), (4, 0.1)]),
    ("frechet", lambda a, s: stats.invweibull(a, scale=s), [(2.5, 3)]),
    ("rayleigh", lambda s: stats.rayleigh(scale=s), [(3,)]),
    ("pareto", lambda m, a: stats.pareto(a, scale=m), [(2, 3)]),
    ("pareto_type_2", lambda m, s, a: stats.lomax(a, m, s), [(0, 2, 3)]),
    ("loglogistic", lambda s, a: stats.fisk(a, scale=s), [(2, 3)]),
    ("skew_normal", lambda m, s, a: stats.skewnorm(a, m, s), [(1, 2, 3)]),
    ("exp_mod_normal", lambda m, s, r: stats.exponnorm(1 / (s * r), m, s), [(1, 2, 0.7)]),
    ("skew_double_exponential", skew_laplace, [(1, 2, 0.3)]),
    ("von_mises", lambda m, k: stats.vonmises(k, m), [(4, 2)]),
    ("beta_binomial", stats.betabinom, [(20, 0.5, 0.7)]),
    ("beta_neg_binomial", stats.betanbinom, [(3, 40, 20)]),
    ("hypergeometric", lambda n, a, b: stats.hypergeom(a + b, a, n), [(30, 50, 20)]),
    ("discrete_range", lambda a, b: stats.randint(a, b + 1), [(0, 12)]),
    ("yule_simon", stats.yulesimon, [(7,)]),
]


def least_count(peer: Peer, u: float) -> float:
    """Search SciPy's distribution function, since its own discrete quantiles lose the far tails."""

    def reached(x: int) -> bool:
        return bool(peer.cdf(x) >= u if u < 0.5 else peer.sf(x) <= 1 - u)

    short, enough = -1, 1
    while not reached(enough):
        short, enough = enough, 2 * enough
    while enough - short > 1:
        middle = (short + enough) // 2
        short, enough = (short, middle) if reached(middle) else (middle, enough)
    return enough


def answers(name: str, peer: Peer, parameters: tuple[float, ...]) -> dict[str, object]:
    points = []
    for u in US[5:10] if name in ROUGH else US:
        if hasattr(peer.dist, "pmf"):
            x = least_count(peer, u)
            points.append([u, x, peer.logpmf(x)])
            continue
        x = peer.ppf(u) if u < 0.5 else peer.isf(1 - u)
        # SciPy's inverses give up in some far tails: keep the points that its own distribution function bears out.
        tail = peer.cdf(x) if u < 0.5 else peer.sf(x)
        if 1e-300 < abs(x) < 1e150 and abs(tail / min(u, 1 - u) - 1) < 1e-9:
            points.append([u, x, peer.logpdf(x)])
    return {"name": name, "parameters": parameters, "points": points}


def main() -> None:
    rows = [json.dumps(answers(name, make(*p), p), allow_nan=False) for name, make, cases in CASES for p in cases]
    Path(__file__).with_name("scipy.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()
