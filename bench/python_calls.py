"""Time one workload of `mote bench` through the Python package, and print a line of JSON as a peer does.

The workload `small` prints a table of repeated small calls.

The data are those of the peers' scripts. The package is the checkout's, and MOTE_BINARY names its program.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import series_peers as series
from montecarlo_peers import moments_of
from peer import Array, Call, Draws, digest, report, timed

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "python"))

import mote  # noqa: E402

# A call, and what gives the answer and any standard errors of its result.
Work = tuple[Call, Callable[[Any], tuple[Array, Array]]]


def hidden_markov(verb: str, *shown: str) -> Callable[[int, int, int], Work]:
    def prepare(batch: int, length: int, size: int) -> Work:
        p = series.hidden_markov(batch, length, size)
        emission = {"kind": "categorical", "probabilities": p.emission}
        run = getattr(mote.hmm.Model({"start": p.start, "transition": p.transition, "emission": emission}), verb)
        return lambda: run(p.data), lambda result: (digest(*(result.attrs[name] for name in shown)), None)

    return prepare


def kalman(problem: Callable[[int, int, int], series.Problem]) -> Callable[[int, int, int], Work]:
    def prepare(batch: int, length: int, size: int) -> Work:
        p = problem(batch, length, size)
        noises = {
            "process_noise": series.PROCESS_VARIANCE * np.eye(size),
            "observation_noise": series.OBSERVATION_VARIANCE * np.eye(len(p.emission)),
        }
        start = {"initial_mean": p.start, "initial_covariance": np.eye(size)}
        model = mote.kalman.Model({"transition": p.transition, "observation": p.emission, **noises, **start})
        # In an array of several series, missing values at the end are padding, and have no estimates.
        return lambda: model.filter(p.data, spread="none"), lambda result: (digest(result.log_likelihoods), None)

    return prepare


def particle(batch: int, length: int, size: int) -> Work:
    data, model = 0.6 * Draws().normal(batch, length, 1), mote.particle.load(ROOT / "examples/volatility.mote")
    return lambda: model.score(data, particles=size, threshold=1), lambda scores: ([scores.log_likelihood], None)


def draw(_: int, length: int, __: int) -> Work:
    return lambda: mote.draw("gamma(2, 3)", n=length), moments_of


def sobol(_: int, length: int, size: int) -> Work:
    return lambda: mote.draw(sobol=size, n=length), moments_of


def integral(method: str) -> Callable[[int, int, int], Work]:
    def prepare(_: int, length: int, size: int) -> Work:
        def call() -> object:
            return mote.integrate("exp(-sum(x^2))", f"x[{size}]=0:1", method=method, n=length)

        return call, lambda result: ([result.estimate], [result.standard_error])

    return prepare


WORKLOADS = {
    "hmm_smooth": hidden_markov("smooth", "log_likelihoods", "probabilities"),
    "hmm_viterbi": hidden_markov("decode", "path_log_probabilities"),
    "kalman": kalman(series.tracking),
    "kalman_dense": kalman(series.dense),
    "particle": particle,
    "draw": draw,
    "sobol": sobol,
    "integrate_plain": integral("plain"),
    "integrate_sobol": integral("sobol"),
}


def small_calls() -> dict[str, Call]:
    """Each is on 100 steps, or a few numbers."""
    import pandas as pd

    y = Draws().normal(100).cumsum()
    frame = pd.DataFrame({"ds": pd.date_range("2020-01-01", periods=len(y)), "y": y})
    hmm, level = mote.hmm.fit(y, states=3), mote.kalman.fit(y)
    schools = [ROOT / "examples/eight_schools.stan", ROOT / "examples/eight_schools.json"]
    return {
        "`decode` of an HMM": lambda: hmm.decode(y),
        "`smooth` of a Kalman model": lambda: level.smooth(y),
        "`forecast` of the same": lambda: level.forecast(y),
        "The same, from a pandas frame to another": lambda: level.forecast(frame),
        "`density` of a Stan program": lambda: mote.density(*schools, at=np.zeros(10)),
        "`draw` of 10 normals": lambda: mote.draw("normal(0, 1)", n=10),
        "`draw` of 10 gammas": lambda: mote.draw("gamma(2, 3)", n=10),
        "`integrate` at 1,024 points": lambda: mote.integrate("exp(-x^2)", "x=0:1", n=1024),
        "`kalman.fit` of a level": lambda: mote.kalman.fit(y),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=[*WORKLOADS, "small"])
    for size in ("--batch", "--length", "--size"):
        parser.add_argument(size, type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore", mote.MoteWarning)
    if args.workload == "small":
        for name, call in small_calls().items():
            print(f"| {name} | {1000 * timed(call)[0]:.2f} ms |")
        return
    call, read = WORKLOADS[args.workload](args.batch, args.length, args.size)
    seconds, result = timed(call)
    answer, errors = read(result)
    report("Python", seconds, answer=answer, errors=errors)


if __name__ == "__main__":
    main()
