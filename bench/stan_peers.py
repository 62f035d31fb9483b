"""Time CmdStan, stanli and nutpie on a Stan program, both as whole commands and as calls in a warm process.

Each has every core, its own default warm-up, and 4 chains of 1,000 draws. A whole command starts, reads the program and
its data, samples, and writes CSV files. CmdStan's compiling is left out, and it has no call but its processes.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measure import Measure, middle
from nuts_peers import Posterior, cmdstan, diagnostics, read_data
from peer import CORES, SECONDS, Array

HERE = Path(__file__).resolve().parent
CHAINS, DRAWS = 4, 1000

# Trying both metrics takes a quarter of an hour, so each peer gets the one that was the better when that was done.
# It is dense, or low-rank for nutpie, except on these. CmdStan's sampler is stanli's.
BOTH_DIAGONAL = "bones_model GLMM1_model radon_county rats_model lsat_model Mh_model hmm_drive_0"
STAN_DIAGONAL = f"{BOTH_DIAGONAL} blr seeds_model arma11 Survey_model gp_pois_regr lotka_volterra"
DIAGONAL = {"CmdStan": STAN_DIAGONAL, "stanli": STAN_DIAGONAL, "nutpie": f"{BOTH_DIAGONAL} GLMM_Poisson_model"}

# A trial takes a seed. It returns the seconds of the whole command and of the call, and the draws of the parameters.
Trial = Callable[[int], tuple[float, float, dict[str, Array]]]


def in_python(
    peer: str, metric: str, p: Posterior, data: Path, patience: float, seed: int
) -> tuple[float, float, Array]:
    """Python starts quickest with no `site`, and NumPy with no pool of threads."""
    script = [sys.executable, "-S", HERE / "stan_command.py", peer, metric, p.source(), data, seed, CORES]
    packages = str(Path(np.__file__).parent.parent)
    environment = os.environ | {"PYTHONPATH": packages, "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        began = time.time()
        child = subprocess.run(
            [*map(str, script), *p.parameters],
            cwd=folder,
            env=environment,
            capture_output=True,
            timeout=patience,
            check=True,
        )
        ended, call = map(float, child.stdout.split()[-2:])
        return ended - began, call, dict(np.load(f"{folder}/parameters.npz"))


def in_processes(run: Callable[[int], Callable[[], Array]], seed: int) -> tuple[float, float, Array]:
    began = time.perf_counter()
    read = run(seed)
    seconds = time.perf_counter() - began
    return seconds, seconds, read()


def over_seeds(name: str, p: Posterior, trial: Trial) -> list[Measure]:
    """Returns the median of up to five seeds, or nothing. One seed that stalls is forgiven."""
    runs: list[Measure] = []
    failures = 0
    while len(runs) < 5 and sum(run.seconds for run in runs) < SECONDS and failures < 2:
        try:
            whole, call, named = trial(len(runs) + failures + 1)
        except subprocess.SubprocessError as error:
            print(f"  {p.name}: {name} failed, with {type(error).__name__}", file=sys.stderr, flush=True)
            failures += 1 if isinstance(error, subprocess.TimeoutExpired) else 2
            continue
        # mote's elements are in CmdStan's order, in which the first index varies fastest.
        draws = np.concatenate([named[key].reshape(CHAINS, DRAWS, -1, order="F") for key in p.parameters], axis=2)
        effective, errors, rhat = diagnostics(draws)
        means = draws.mean((0, 1)).tolist()
        runs.append(Measure(name, whole, 0, effective / whole, means, errors.tolist(), rhat, effective / call))
    in_call = sorted(run.in_a_call for run in runs)
    return [replace(middle(runs), in_a_call=in_call[len(runs) // 2])] if runs else []


def measure_peers(program: Path, data: Path, both_metrics: bool) -> list[Measure]:
    p = Posterior(program.parent.name, read_data(data), CHAINS, DRAWS, CORES, program)

    def metrics(peer: str) -> list[str]:
        return p.metrics() if both_metrics else ["diag" if p.name in DIAGONAL[peer].split() else "dense"]

    found = [m for name, run in cmdstan(p, metrics("CmdStan")) for m in over_seeds(name, p, partial(in_processes, run))]
    patience = 1.5 + 3 * max(m.seconds for m in found)
    for peer in ("stanli", "nutpie"):
        for metric in metrics(peer):
            name = f"{peer}, {'low rank' if (peer, metric) == ('nutpie', 'dense') else metric}"
            found += over_seeds(name, p, partial(in_python, peer, metric, p, data, patience))
    return found
