"""Do what `mote mcmc --out` does, with stanli or nutpie, as quickly as a Python script can. It makes no summary.

    python stan_command.py stanli|nutpie diag|dense PROGRAM DATA.json.gz SEED CORES PARAMETER…

It writes chain_1.csv and so on, and reads the clock. Only then does it time a warm call, and save the parameters
for stan_peers.py. It imports nothing that it can do without: `import nutpie` alone would take 2 s.
"""

import gzip
import os
import sys
import time
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from typing import Any

import numpy as np
import orjson
import stanli

Array = Any
CHAINS, DRAWS = 4, 1000
WORTH_FORKING = 100_000  # numbers in the files
WARM_ENOUGH = 0.3  # seconds of a call, beside which its first page faults are nothing

# A sampler's call returns what reads its draws: each variable's and statistic's, as [chain, draw, …].
Call = Callable[[], Callable[[], dict[str, Array]]]


def prepare_stanli(program: str, data: bytes, dense: bool, seed: int, cores: int) -> Call:
    model = stanli.Model(stan_file=program, data=data.decode(), seed=seed, fast_math=True)

    def call() -> Callable[[], dict[str, Array]]:
        metric = "dense_e" if dense else "diag_e"
        fit = model.sample(chains=CHAINS, samples=DRAWS, seed=seed, metric=metric, parallel_chains=cores, refresh=0)
        statistics = zip(stanli.SAMPLER_COLUMNS, np.moveaxis(fit.sampler_stats, 2, 0), strict=True)
        return lambda: dict(statistics) | {name: fit.draws(name) for name in fit.variables}

    return call


def prepare_nutpie(program: str, data: bytes, dense: bool, seed: int, cores: int) -> Call:
    """The gradient is stanli's, which offers BridgeStan's interface and needs no C++ compiler."""
    package = PathFinder.find_spec("nutpie")
    assert isinstance(package, ModuleSpec)
    sys.modules["nutpie"] = module_from_spec(package)  # without running its __init__.py
    from arro3.core import list_flatten
    from nutpie import _lib

    mir, name = stanli._resolve_program(program, None, None, None, None)
    payload = orjson.loads(data) | {"__stanli": {"build_id": stanli.build_id(), "mir": mir, "name": name}}
    library = _lib.StanLibrary(str(stanli._runtime_lib_path()))
    model = _lib.StanModel(library, {}, {}, {}, seed, orjson.dumps(payload).decode(), None)
    settings = (_lib.PyNutsSettings.LowRank if dense else _lib.PyNutsSettings.Diag)(seed)
    settings.update({"num_chains": CHAINS, "num_draws": DRAWS})

    def column(chains: list[Any], name: str) -> Array:
        shape = [int(size) for size in chains[0].column(name).field.metadata.get(b"shape", b"").split(b",") if size]
        columns = [chain.column(name) for chain in chains]
        return np.array([(list_flatten(c) if shape else c).to_numpy().reshape(-1, *shape)[-DRAWS:] for c in columns])

    def call() -> Callable[[], dict[str, Array]]:
        progress, storage = _lib.ProgressType.none(), _lib.PyStorage.arrow()
        sampler = _lib.PySampler.from_stan(settings, cores, model, progress, None, 100, storage)
        sampler.wait(None)
        draws, stats = sampler.take_results().get_arrow_trace()
        statistics = "logp", "mean_tree_accept", "step_size", "depth", "n_steps", "diverging", "energy"
        return lambda: (
            {f"{name}__": column(stats, name) for name in statistics}
            | {name: column(draws, name) for name in draws[0].column_names}
        )

    return call


def write(named: dict[str, Array], cores: int) -> None:
    """orjson spells a matrix of numbers several times as fast as pandas or NumPy do. Processes share the chains."""
    places = ((name, index) for name, values in named.items() for index in np.ndindex(values.shape[2:]))
    header = [".".join([name, *(str(i + 1) for i in index)]) for name, index in places]
    writers = min(cores, CHAINS) if len(header) * CHAINS * DRAWS > WORTH_FORKING else 1
    writer = next((i for i in range(1, writers) if os.fork() == 0), 0)
    for chain in range(writer, CHAINS, writers):
        rows = np.hstack([values[chain].reshape(DRAWS, -1) for values in named.values()], dtype=float)
        with open(f"chain_{chain + 1}.csv", "wb") as file:
            file.write(",".join(header).encode() + b"\n")
            for row in np.ascontiguousarray(rows):
                file.write(orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b"\n")
    if writer:
        os._exit(0)
    for _ in range(1, writers):
        os.wait()


def timed(call: Call) -> tuple[float, Callable[[], dict[str, Array]]]:
    began = time.perf_counter()
    read = call()
    return time.perf_counter() - began, read


def main() -> None:
    peer, metric, program, data, seed, cores, *parameters = sys.argv[1:]
    prepare = {"stanli": prepare_stanli, "nutpie": prepare_nutpie}[peer]
    with gzip.open(data) as file:
        call = prepare(program, file.read(), metric == "dense", int(seed), int(cores))
    seconds, read = timed(call)
    named = read()
    write(named, int(cores))
    ended = time.time()
    if seconds < WARM_ENOUGH:
        seconds = min(seconds, timed(call)[0])
    np.savez("parameters.npz", **{name: named[name] for name in parameters})
    print(ended, seconds)


if __name__ == "__main__":
    main()
