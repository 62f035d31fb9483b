"""Time the peers' NUTS on one posterior, and print a line of JSON for each peer and mass matrix.

Each gets every core, and 1,000 iterations of warm-up (nutpie its own default) before its 1,000 draws.
Compiling and diagnostics are not timed.
CmdStan's time is that of its processes, with their CSV files; the others' is that of their sampling call.
A formula is looked up by its name in stan/ and nuts_models.py.
"""

import argparse
import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from nuts_models import PARAMETERS, NumPyro, PyMC, define
from peer import CORES, POOL, SECONDS, Array, await_turn, double_jax, report

HERE = Path(__file__).resolve().parent
CMDSTAN = Path(os.environ.get("CMDSTAN", Path(sys.prefix) / "bin" / "cmdstan"))
MOST_DENSE = 200  # parameters, above which a dense or low-rank mass matrix takes minutes

# A run takes a seed and samples. What it returns then reads the draws, as [chain, draw, …] by name.
Run = Callable[[int], Callable[[], dict[str, Array]]]


@dataclass
class Posterior:
    name: str
    data: dict[str, Any]
    chains: int
    length: int
    devices: int
    program: Path | None = None  # in Stan, unless the model is a formula

    def source(self) -> Path:
        return self.program or HERE / "stan" / f"{self.name}.stan"

    @cached_property
    def parameters(self) -> list[str]:
        if not self.program:
            return PARAMETERS[self.name]
        info = subprocess.check_output([CMDSTAN / "bin" / "stanc", "--info", self.program])
        return list(json.loads(info)["parameters"])

    def arrays(self) -> dict[str, Array]:
        return {key: np.array(value) for key, value in self.data.items()}

    def metrics(self) -> list[str]:
        import stanli

        size = stanli.Model(stan_file=str(self.source()), data=self.data).n_unconstrained if self.program else 0
        return ["diag"] if max(size, self.data.get("J", 0)) > MOST_DENSE else ["diag", "dense"]

    def by_name(self, columns: list[str], draws: Array) -> dict[str, Array]:
        """Groups Stan's columns, of [chain, draw, column]. Its first index varies fastest."""
        places = [re.split(r"[.,\[]", column.rstrip("]")) for column in columns]
        named = {}
        for name in self.parameters:
            own = [i for i, place in enumerate(places) if place[0] == name]
            shape = [int(size) for size in places[own[-1]][1:]]
            named[name] = draws[..., own].reshape(*draws.shape[:2], *shape, order="F")
        return named


def compile_stan(name: str, source: Path) -> Path:
    """Builds a model with every optimisation that Stan's guide offers, and keeps it beside CmdStan."""
    program = CMDSTAN / "mote-models" / name
    if not program.exists() or program.with_suffix(".stan").read_bytes() != source.read_bytes():
        program.parent.mkdir(exist_ok=True)
        shutil.copyfile(source, program.with_suffix(".stan"))
        flags = ["STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true", "CXXFLAGS_OPTIM=-march=native -fno-math-errno"]
        flags += ["PRECOMPILED_HEADERS=true"]
        compiler = Path(sys.prefix).glob("bin/*-conda-*-c++")  # conda's CmdStan comes with one
        flags += [f"CXX={path}" for path in compiler]
        subprocess.run(["make", "-C", CMDSTAN, *flags, program], check=True, stdout=sys.stderr)
    return program


def cmdstan(p: Posterior, metrics: list[str] | None = None) -> Iterator[tuple[str, Run]]:
    import pandas as pd

    program = compile_stan(p.name + "-posteriordb" * bool(p.program), p.source())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.json").write_text(json.dumps(p.data), encoding="utf-8")
        files = [f"{folder}/chain_{chain}.csv" for chain in range(p.chains)]

        def is_parameter(column: str) -> bool:
            return column.split(".")[0] in p.parameters

        def read() -> dict[str, Array]:
            tables = [pd.read_csv(file, comment="#", usecols=is_parameter) for file in files]
            return p.by_name(list(tables[0]), np.array(tables))

        def run(metric: str, seed: int) -> Callable[[], dict[str, Array]]:
            sampler = f"sample num_warmup={p.length} num_samples={p.length} algorithm=hmc metric={metric}_e".split()
            rest = ["data", f"file={folder}/data.json", "random", f"seed={seed}", "output", "refresh=0"]
            commands = [[program, f"id={i + 1}", *sampler, *rest, f"file={file}"] for i, file in enumerate(files)]
            list(POOL.map(partial(subprocess.run, check=True, capture_output=True), commands))
            return read

        for metric in metrics or p.metrics():
            yield f"CmdStan, {metric}", partial(run, metric)


def stanli(p: Posterior) -> Iterator[tuple[str, Run]]:
    import stanli

    model = stanli.Model(stan_file=str(p.source()), data=p.data, fast_math=True)

    def run(metric: str, seed: int) -> Callable[[], dict[str, Array]]:
        sizes = {"chains": p.chains, "parallel_chains": CORES, "warmup": p.length, "samples": p.length}
        fit = model.sample(seed=seed, metric=f"{metric}_e", refresh=0, **sizes)
        return lambda: p.by_name(fit.names, fit.draws())

    for metric in p.metrics():
        yield f"stanli, {metric}", partial(run, metric)


def nutpie(p: Posterior) -> Iterator[tuple[str, Run]]:
    import nutpie
    import pymc

    with pymc.Model() as model:
        define(p.name, PyMC(), p.arrays())
    compiled = nutpie.compile_pymc_model(model, backend="numba")

    def run(adaptation: str, seed: int) -> Callable[[], dict[str, Array]]:
        sizes = {"chains": p.chains, "cores": CORES, "draws": p.length}
        trace = nutpie.sample(
            compiled, seed=seed, adaptation=adaptation, save_warmup=False, progress_bar=False, **sizes
        )
        return lambda: {name: trace.posterior[name].to_numpy() for name in p.parameters}

    for adaptation in ["diag", "low_rank"][: len(p.metrics())]:
        yield f"nutpie, {adaptation.replace('_', ' ')}", partial(run, adaptation)


def numpyro(p: Posterior) -> Iterator[tuple[str, Run]]:
    """Chains are shared among the devices, and run there side by side."""
    import numpyro
    from numpyro.infer import MCMC, NUTS

    devices = int(np.gcd(p.devices, p.chains))
    numpyro.set_host_device_count(devices)
    jax, data = double_jax(), p.arrays()

    def keys(seed: int) -> Array:
        return jax.random.split(jax.random.PRNGKey(seed), p.chains).reshape(devices, -1, 2)

    def chain(dense: bool, key: Array) -> dict[str, Array]:
        sampler = NUTS(lambda: define(p.name, NumPyro(), data), dense_mass=dense)
        mcmc = MCMC(sampler, num_warmup=p.length, num_samples=p.length, progress_bar=False)
        mcmc.run(key)
        return dict(mcmc.get_samples())

    def run(compiled: Callable[[Array], dict[str, Array]], seed: int) -> Callable[[], dict[str, Array]]:
        draws = jax.block_until_ready(compiled(keys(seed)))
        return lambda: draws

    for metric in p.metrics():
        compiled = jax.pmap(jax.vmap(partial(chain, metric == "dense"))).lower(keys(0)).compile()
        yield f"NumPyro, {metric}", partial(run, compiled)


PEERS = {"CmdStan": cmdstan, "stanli": stanli, "nutpie": nutpie, "NumPyro": numpyro}


def diagnostics(draws: Array) -> tuple[float, Array, float]:
    """Returns the least bulk effective sample size, each mean's standard error, and the greatest R-hat."""
    from numpyro.diagnostics import effective_sample_size, gelman_rubin
    from scipy.special import ndtri
    from scipy.stats import rankdata

    halves = draws[:, : draws.shape[1] // 2 * 2].reshape(2 * len(draws), -1, draws.shape[-1])
    count = halves[..., 0].size
    ranks = rankdata(halves.reshape(count, -1), axis=0).reshape(halves.shape)
    scores = ndtri((ranks - 3 / 8) / (count + 1 / 4))
    errors = halves.std((0, 1)) / np.sqrt(np.abs(effective_sample_size(halves)))
    return float(np.nan_to_num(effective_sample_size(scores).min())), errors, float(gelman_rubin(scores).max())


def measure(p: Posterior, name: str, run: Run) -> None:
    """The effective draws vary with the seed, so a quick peer gets the median of up to five, or the better of two."""
    runs: list[dict[str, Any]] = []
    await_turn()
    while len(runs) < 5 and sum(r["seconds"] for r in runs) < SECONDS:
        began = time.perf_counter()
        read = run(len(runs) + 1)
        seconds = time.perf_counter() - began
        named = read()
        draws = np.concatenate([np.reshape(named[key], (p.chains, p.length, -1)) for key in p.parameters], axis=2)
        effective, errors, _ = diagnostics(draws)
        rate = effective / seconds
        runs.append({"seconds": seconds, "ess_per_second": rate, "answer": draws.mean((0, 1)), "errors": errors})
    report(name, **sorted(runs, key=lambda r: r["ess_per_second"])[len(runs) // 2])


def read_data(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    return dict(json.loads(gzip.decompress(content) if path.suffix == ".gz" else content))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["nuts"])
    parser.add_argument("--model", type=Path, required=True, help="a formula")
    parser.add_argument("--data", type=Path, required=True, help="Stan's JSON, which may be gzipped")
    parser.add_argument("--batch", type=int, default=4, help="chains")
    parser.add_argument("--length", type=int, default=1000)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="JAX's")
    args = parser.parse_args()
    signal.alarm(600)  # NumPyro can hang for good, as it has on the model with 150 predictors.
    os.environ["JAX_PLATFORMS"] = args.device
    p = Posterior(args.model.stem, read_data(args.data), args.batch, args.length, CORES if args.device == "cpu" else 1)
    for peer in args.peers:
        for name, run in PEERS[peer](p):
            measure(p, name, run)


if __name__ == "__main__":
    main()
