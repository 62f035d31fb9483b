"""Write tails.json: both log-tails of each family and their derivatives, far out, for tails_test.go. Needs mpmath."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.dps = 100
Real = Any  # mpmath has no types
Tails = tuple[Real, Real]


def gamma(x: Real, a: Real, rate: Real) -> Tails:
    return mp.gammainc(a, 0, x * rate, regularized=True), mp.gammainc(a, x * rate, mp.inf, regularized=True)


def beta(x: Real, a: Real, b: Real, rest: Real = None) -> Tails:
    return mp.betainc(a, b, 0, x, regularized=True), mp.betainc(
        b, a, 0, 1 - x if rest is None else rest, regularized=True
    )


def student(x: Real, n: Real, m: Real, s: Real) -> Tails:
    z = (x - m) / s
    outer = mp.betainc(n / 2, 0.5, 0, n / (n + z * z), regularized=True) / 2
    return (outer, 1 - outer) if z < 0 else (1 - outer, outer)


def hazard(h: Real) -> Tails:
    return -mp.expm1(-h), mp.exp(-h)


def normal(z: Real) -> Tails:
    return mp.ncdf(z), mp.ncdf(-z)


def logistic(z: Real) -> Tails:
    return 1 / (1 + mp.exp(-z)), 1 / (1 + mp.exp(z))


def beyond(density: Callable[[Real], Real], x: Real, ends: list[Real]) -> Real:
    """Integrate from x through some points, relative to the density at x so that the tolerance is too."""
    with mp.workdps(40):
        return abs(mp.quad(lambda y: density(y) / density(x), [x, *ends], method="gauss-legendre")) * density(x)


def skew_normal(x: Real, m: Real, s: Real, a: Real) -> Tails:
    z = (x - m) / s
    side = 1 if z > 0 else -1
    small = beyond(lambda y: 2 * mp.npdf(y) * mp.ncdf(a * y), z, [z + side * d for d in (0.01, 0.1, 0.5, 2, 6, 15)])
    return (1 - small, small) if z > 0 else (small, 1 - small)


def von_mises(x: Real, m: Real, k: Real) -> Tails:
    z = abs(x - m)
    small = beyond(lambda y: mp.exp(k * mp.cos(y)), z, [z + (mp.pi - z) * d for d in (0.01, 0.05, 0.25, 1)]) / (
        2 * mp.pi * mp.besseli(0, k)
    )
    return (1 - small, small) if x > m else (small, 1 - small)


def exp_mod_normal(x: Real, m: Real, s: Real, rate: Real) -> Tails:
    z, k = (x - m) / s, s * rate
    spill = mp.exp(k * k / 2 - k * z) * mp.ncdf(z - k)
    return mp.ncdf(z) - spill, mp.ncdf(-z) + spill


def skew_laplace(x: Real, m: Real, s: Real, t: Real) -> Tails:
    z = (x - m) / s
    small = t * mp.exp(2 * (1 - t) * z) if z < 0 else (1 - t) * mp.exp(-2 * t * z)
    return (small, 1 - small) if z < 0 else (1 - small, small)


def summed(mass: Callable[[int], Real], x: Real, top: Real) -> Tails:
    below = mp.fsum(mass(k) for k in range(int(x) + 1))
    return below, 1 - below if top is None else mp.fsum(mass(k) for k in range(int(x) + 1, int(top) + 1))


def flip(tails: Tails) -> Tails:
    return tails[1], tails[0]


def negative_binomial(x: Real, shape: Real, odds: Real) -> Tails:
    return beta(1 / (1 + odds), shape, x + 1, odds / (1 + odds))


# A name, the two tails, and some points that are each x and the parameters. An int is a count, and has no derivative.
CASES: list[tuple[str, Callable[..., Tails], list[tuple[float, ...]]]] = [
    ("uniform", lambda x, a, b: ((x - a) / (b - a), (b - x) / (b - a)), [(1e-30, 0.0, 2.0)]),
    ("normal", lambda x, m, s: normal((x - m) / s), [(-300.0, 1.0, 2.0), (1.0, 1.0, 2.0), (40.0, 1.0, 2.0)]),
    ("lognormal", lambda x, m, s: normal((mp.log(x) - m) / s), [(1e-40, 1.0, 2.0)]),
    (
        "student_t",
        student,
        [
            (-1e30, 3.0, 1.0, 2.0),
            (1.5, 1.0, 1.0, 2.0),
            (40.0, 500.0, 0.0, 1.0),
            (2.0, 2.0, 0.0, 1.0),
            (-3.0, 0.1, 0.0, 1.0),
        ],
    ),
    (
        "cauchy",
        lambda x, m, s: (mp.atan2(s, m - x) / mp.pi, mp.atan2(s, x - m) / mp.pi),
        [(1e40, 1.0, 2.0), (1.0, 1.0, 2.0)],
    ),
    ("double_exponential", lambda x, m, s: skew_laplace(x, m, s, mp.mpf(0.5)), [(-3000.0, 1.0, 2.0), (90.0, 1.0, 2.0)]),
    ("logistic", lambda x, m, s: logistic((x - m) / s), [(-3000.0, 1.0, 2.0), (90.0, 1.0, 2.0)]),
    ("exponential", lambda x, r: hazard(x * r), [(1e-40, 2.0), (900.0, 2.0)]),
    (
        "gamma",
        gamma,
        [
            (1e-30, 20.0, 2.0),
            (900.0, 3.0, 2.0),
            (2.0, 2.0, 1.0),
            (4.0, 1.0, 1.0),
            (0.3, 0.01, 1.0),
            (5.0, 0.01, 1.0),
            (1010.0, 1000.0, 1.0),
            (20100.0, 2e4, 1.0),
            (2.001e5, 2e5, 1.0),
        ],
    ),
    ("inv_gamma", lambda x, a, s: flip(gamma(1 / x, a, s)), [(1e-3, 2.5, 3.0), (1e9, 2.5, 3.0)]),
    ("chi_square", lambda x, n: gamma(x, n / 2, 0.5), [(2000.0, 4.0)]),
    (
        "beta",
        beta,
        [
            (1e-40, 20.0, 3.0),
            (1 - 2**-40, 2.0, 30.0),
            (0.5, 2.0, 2.0),
            (0.2, 1.0, 1.0),
            (0.4, 0.05, 0.02),
            (0.21, 200.0, 800.0),
        ],
    ),
    ("gumbel", lambda x, m, s: flip(hazard(mp.exp((m - x) / s))), [(-20.0, 1.0, 2.0), (3000.0, 1.0, 2.0)]),
    ("weibull", lambda x, a, s: hazard((x / s) ** a), [(1e-200, 4.0, 2.0), (50.0, 4.0, 2.0)]),
    ("frechet", lambda x, a, s: flip(hazard((s / x) ** a)), [(0.1, 4.0, 2.0), (1e100, 4.0, 2.0)]),
    ("rayleigh", lambda x, s: hazard((x / s) ** 2 / 2), [(1e-100, 2.0), (500.0, 2.0)]),
    ("pareto", lambda x, m, a: hazard(a * mp.log(x / m)), [(2 + 2**-30, 2.0, 3.0), (1e200, 2.0, 3.0)]),
    ("loglogistic", lambda x, s, a: logistic(a * mp.log(x / s)), [(1e-200, 2.0, 3.0), (1e9, 2.0, 3.0)]),
    (
        "skew_normal",
        skew_normal,
        [
            (-20.0, 1.0, 2.0, 3.0),
            (60.0, 1.0, 2.0, 3.0),
            (8.0, 0.0, 1.0, -0.01),
            (0.001, 0.0, 1.0, 50.0),
            (-0.5, 0.0, 1.0, 0.0),
        ],
    ),
    ("exp_mod_normal", exp_mod_normal, [(-80.0, 1.0, 2.0, 0.7), (3000.0, 1.0, 2.0, 0.7), (2.0, 1.0, 2.0, 500.0)]),
    ("skew_double_exponential", skew_laplace, [(-3000.0, 1.0, 2.0, 0.3), (200.0, 1.0, 2.0, 0.3)]),
    ("von_mises", von_mises, [(3.0, 0.5, 300.0), (-3.1, 0.0, 2.0), (0.6, 0.5, 0.01), (0.45, 0.5, 2000.0)]),
    ("binomial", lambda x, n, p: beta(1 - p, n - x, x + 1, p), [(2, 5000, 0.4), (90, 100, 0.01), (7, 20, 0.3)]),
    ("poisson", lambda x, r: flip(gamma(r, x + 1, 1)), [(3, 2000.0), (400, 2.0), (0, 1e-30)]),
    (
        "neg_binomial_2",
        lambda x, m, a: negative_binomial(x, a, m / a),
        [(2, 3000.0, 400.0), (2000, 3.0, 2.0), (4, 3.0, 1.0)],
    ),
    (
        "beta_binomial",
        lambda x, n, a, b: summed(lambda k: mp.binomial(n, k) * mp.beta(k + a, n - k + b) / mp.beta(a, b), x, n),
        [(2, 200, 90.0, 3.0), (190, 200, 3.0, 90.0), (100, 200, 0.1, 0.2)],
    ),
    (
        "beta_neg_binomial",
        lambda x, r, a, b: summed(
            lambda k: mp.rf(r, k) / mp.factorial(k) * mp.beta(a + r, b + k) / mp.beta(a, b), x, None
        ),
        [(1, 90.0, 3.0, 80.0), (100, 2.0, 60.0, 3.0), (30, 2.0, 1.5, 3.0)],
    ),
    (
        "hypergeometric",
        lambda x, n, a, b: summed(lambda k: mp.binomial(a, k) * mp.binomial(b, n - k) / mp.binomial(a + b, n), x, n),
        [(2, 200, 300, 400), (190, 200, 300, 400)],
    ),
    ("yule_simon", lambda x, a: (1 - x * mp.beta(x, a + 1), x * mp.beta(x, a + 1)), [(10**9, 2.5), (1, 0.01)]),
]


def logs(tails: Callable[..., Tails], at: list[Real]) -> Tails:
    lower, upper = tails(*at)
    return (mp.log(lower), mp.log1p(-lower)) if lower < upper else (mp.log1p(-upper), mp.log(upper))


def answer(name: str, tails: Callable[..., Tails], point: tuple[float, ...]) -> str:
    at = [mp.mpf(x) for x in point]
    rows: list[list[float | None]] = [[float(log)] for log in logs(tails, at)]
    for k, x in enumerate(at):
        slopes: list[float | None] = [None, None]
        if isinstance(point[k], float):
            step = (
                mp.mpf(10) ** -22
                * (abs(x) or min(abs(at[0]), 1))
                * (10**8 if name in ("skew_normal", "von_mises") else 1)
            )
            above, below = (logs(tails, [*at[:k], x + h, *at[k + 1 :]]) for h in (step, -step))
            slopes = [float((a - b) / (2 * step)) for a, b in zip(above, below, strict=True)]
        for row, slope in zip(rows, slopes, strict=True):
            row.append(slope)
    return json.dumps({"name": name, "at": point, "tails": rows})


def main() -> None:
    rows = [answer(name, tails, point) for name, tails, points in CASES for point in points]
    Path(__file__).with_name("tails.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()
