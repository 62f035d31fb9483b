"""Write mpmath.json: values and derivatives of the rarer functions, for mpmath_test.go. Needs mpmath."""

import json
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import mpmath as mp

mp.mp.dps = 50
Real = Any  # mpmath has no types


def owens_t(h: Real, a: Real) -> Real:
    end = min(abs(a), 12 / abs(h))
    integral = mp.quad(lambda x: mp.exp(-((h * x) ** 2) / 2) / (1 + x * x), [0, end / 1000, end / 30, end / 3, end])
    return mp.sign(a) * mp.npdf(h) / mp.sqrt(2 * mp.pi) * integral


def inv_log_phi(log: Real) -> Real:
    if log > -1:
        return -inv_log_phi(mp.log(-mp.expm1(log)))
    return mp.findroot(lambda x: mp.log(mp.ncdf(x)) / log - 1, -mp.sqrt(-2 * log), solver="newton")


# A name, the function, and the values of each argument. An int has no derivative.
CASES: list[tuple[str, Callable[..., Real], list[list[float]]]] = [
    ("Asinh", mp.asinh, [[-1e200, -0.3, 1e-20, 2e8]]),
    ("Acosh", mp.acosh, [[1 + 2**-30, 3.0, 1e200]]),
    ("Atanh", mp.atanh, [[-1 + 2**-30, 1e-20, 0.4]]),
    ("Cbrt", lambda x: mp.sign(x) * mp.cbrt(abs(x)), [[-27.0, 1e-300, 1e300]]),
    ("Exp2", lambda x: 2**x, [[-1000.5, 0.3, 1000.0]]),
    ("Hypot", mp.hypot, [[-3e200, 4e200], [1e200, 4e200]]),
    ("Atan2", mp.atan2, [[-2.0, 1e-9, 3.0], [-3.0, 1.0]]),
    ("Gamma", mp.gamma, [[-2.5, -1.5, 1e-9, 0.5, 12.0, 30.5]]),
    ("Trigamma", lambda x: mp.psi(1, x), [[-2.3, 1e-9, 0.5, 1.0, 1e9]]),
    ("LogChoose", lambda n, k: mp.log(mp.binomial(n, k)), [[9.5, 1e9], [0.5, 4.0]]),
    ("LambertW0", mp.lambertw, [[-0.36, -0.25, -0.2, 1e-20, 1.0, 1e300]]),
    ("LambertWm1", lambda x: mp.lambertw(x, -1), [[-0.36, -0.25, -0.2, -1e-300]]),
    ("InvLogPhi", inv_log_phi, [[-1e6, -701.0, -699.0, -3.0, -1e-30]]),
    ("LogScaledPhi", lambda x: mp.log(mp.ncdf(x)) + x * x / 2, [[-1e4, -61.0, -3.0]]),
    ("OwensT", owens_t, [[-0.001, 1.5, 30.0], [-1e-9, 0.8, 1e6]]),
    ("LogScaledBesselI0", lambda x: mp.log(mp.besseli(0, x)) - x, [[1e-3, 3.0, 19.9, 20.1, 1e9]]),
    ("LogBesselI", lambda v, x: mp.log(mp.besseli(v, x)), [[0.5, 40.0], [1e-9, 2.0, 250.0, 9e3]]),
    ("BesselK", mp.besselk, [[0, 1, 12], [1e-9, 2.0, 500.0]]),
]


def answer(name: str, f: Callable[..., Real], point: tuple[float, ...]) -> str:
    at = [mp.mpf(x) for x in point]
    want: list[float | None] = [float(mp.re(f(*at)))]
    for k, x in enumerate(at):
        step = abs(x) * mp.mpf(10) ** -20
        above, below = (f(*at[:k], x + h, *at[k + 1 :]) for h in (step, -step))
        want.append(float(mp.re(above - below) / (2 * step)) if isinstance(point[k], float) else None)
    return json.dumps({"name": name, "at": point, "want": want})


def main() -> None:
    rows = [answer(name, f, point) for name, f, axes in CASES for point in product(*axes)]
    Path(__file__).with_name("mpmath.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")


if __name__ == "__main__":
    main()
