"""What the peers' scripts share: the data that mote draws too, the timing, and the line of JSON for each peer."""

import json
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import Any, cast

import numpy as np

Array = Any  # NumPy's or JAX's
Call = Callable[[], Any]

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
POOL = ThreadPoolExecutor(CORES)
UNROLL = 8
SECONDS = 1  # after which a sampler gets no further seed


class Draws:
    """The stream of batchJob.uniform in batch.go, at seed 0."""

    def __init__(self) -> None:
        self.drawn = 0

    def uniform(self, *shape: int) -> Array:
        count = int(np.prod(shape))
        x = np.arange(self.drawn + 1, self.drawn + count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        self.drawn += count
        return ((((x ^ x >> np.uint64(31)) >> np.uint64(12)) + 0.5) / 2**52).reshape(shape)

    def normal(self, *shape: int) -> Array:
        return normal_quantile(self.uniform(*shape))


def normal_quantile(p: Array) -> Array:
    from scipy.special import ndtri

    return ndtri(p)


def digest(*arrays: Array) -> list[float]:
    """As in batch.go."""
    flat = [np.asarray(array).ravel() for array in arrays]
    return [float(x) for a in flat for x in (a.mean(), *a[np.arange(8) * (len(a) - 1) // 7])]


def over_cores(run: Callable[[np.random.Generator, slice], Array], count: int) -> Call:
    """Gives each core its share of that many items, and a generator of its own. run must release the GIL."""
    ends = np.linspace(0, count, min(CORES, count) + 1).astype(int)
    shares = [(np.random.default_rng(i), slice(*ends[i : i + 2])) for i in range(len(ends) - 1)]
    return lambda: list(POOL.map(lambda share: run(*share), shares))


def double_jax() -> ModuleType:
    import jax

    jax.config.update("jax_enable_x64", True)
    return cast(ModuleType, jax)


def await_turn() -> None:
    """The GPU bundle lets peers compile side by side, and times them one at a time. A turn lasts until the report."""
    if os.environ.get("MOTE_BENCH_TURNS"):
        print("ready", flush=True)
        input()


def scan(
    step: Callable[[Array, Array], tuple[Array, Array]], start: Array, rows: Array, reverse: bool = False
) -> Array:
    """JAX's scan. On a GPU each turn of its loop is a launch, so several steps are written out."""
    jax = double_jax()
    return jax.lax.scan(step, start, rows, reverse=reverse, unroll=1 if jax.default_backend() == "cpu" else UNROLL)


def timed(call: Call) -> tuple[float, Any]:
    """Returns the median time and the last result. The first call, which compiles, is not timed."""
    result = call()
    await_turn()
    times: list[float] = []
    start = time.perf_counter()
    while time.perf_counter() - start < (10 if len(times) < 3 else 1):
        result = None  # so that its memory can be reused
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return statistics.median(times), result


def report(name: str, seconds: float, **more: object) -> None:
    """The keys are those of `mote bench --json`."""
    print(json.dumps({"device": name, "seconds": seconds, **more}, default=np.ndarray.tolist), flush=True)
