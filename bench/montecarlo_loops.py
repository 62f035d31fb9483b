"""The Monte Carlo workloads as plain Numba loops on every core, with their sizes compiled in."""

import numba
import numpy as np
from peer import CORES, Array, Call, over_cores
from series_loops import compiled


def particle(data: Array, size: int, mu: float, rho: float, sigma: float) -> Call:
    @compiled(parallel=False)
    def run(random: np.random.Generator, data: Array) -> Array:
        scores, x, moved, w = np.zeros(len(data)), np.empty(size), np.empty(size), np.empty(size)
        firsts = np.empty(size + 1, np.int32)
        for s in range(len(data)):
            for i in range(size):
                x[i] = mu + sigma / np.sqrt(1 - rho**2) * random.standard_normal()
            for y in data[s]:
                top, total = -1e300, 0.0
                for i in range(size):
                    moved[i] = mu + rho * (x[i] - mu) + sigma * random.standard_normal()
                for i in range(size):
                    w[i] = -(moved[i] + y * y * np.exp(-moved[i])) / 2
                    top = max(top, w[i])
                for i in range(size):
                    total += np.exp(w[i] - top)
                    w[i] = total
                scores[s] += top + np.log(total / size) - np.log(2 * np.pi) / 2
                # Marking where each parent's children end needs no branch, as a search for each child would.
                offset, parent = random.random(), 0
                firsts[:] = 0
                for i in range(size - 1):
                    firsts[min(int(w[i] * size / total + offset), size)] += 1
                for i in range(size):
                    parent += firsts[i]
                    x[i] = moved[parent]
        return scores

    call = over_cores(lambda random, share: run(random, data[share]), len(data))
    return lambda: np.concatenate(call())


def metropolis(batch: int, length: int, size: int) -> Call:
    @compiled(parallel=False)
    def run(random: np.random.Generator, chains: Array) -> Array:
        proposal = np.empty(size)
        for x in chains:
            density = 0.0
            for _ in range(length):
                squares = 0.0
                for i in range(size):
                    proposal[i] = x[i] + 0.3 * random.standard_normal()
                    squares += proposal[i] ** 2
                v = proposal[0]
                proposed = -v * v / 18 - (size - 1) * v / 2 - (squares - v * v) * np.exp(-v) / 2
                if -random.standard_exponential() < proposed - density:
                    density = proposed
                    for i in range(size):
                        x[i] = proposal[i]
        return chains

    call = over_cores(lambda random, share: run(random, np.zeros((share.stop - share.start, size))), batch)
    return lambda: np.concatenate(call())


def integrate_plain(length: int, size: int) -> Call:
    @compiled(parallel=False)
    def run(random: np.random.Generator, count: int) -> tuple[float, float]:
        total, squares = 0.0, 0.0
        for _ in range(count):
            radius = 0.0
            for _ in range(size):
                radius += random.random() ** 2
            value = np.exp(-radius)
            total, squares = total + value, squares + value * value
        return total, squares

    call = over_cores(lambda random, share: run(random, share.stop - share.start), length)

    def estimate() -> tuple[float, float]:
        mean, square = np.sum(call(), axis=0) / length
        return mean, np.sqrt((square - mean**2) / length)

    return estimate


def scrambled(size: int, seed: int) -> tuple[Array, Array, float]:
    """SciPy's direction numbers as [bit, dimension], its shift, and the scale of a point."""
    from scipy.stats import qmc

    engine = qmc.Sobol(size, rng=seed)
    return engine._sv.T.copy(), engine._shift, engine._scale


@compiled(parallel=False)
def lowest_zero(n: int) -> int:
    bit = 0
    while n >> bit & 1:
        bit += 1
    return bit


def sobol(length: int, size: int) -> Call:
    @compiled()
    def run(directions: Array, shift: Array, scale: float) -> Array:
        points = np.empty((length, size))
        for core in numba.prange(CORES):
            first, x = length * np.int64(core) // CORES, shift.copy()
            for bit in range(len(directions)):
                if (first ^ first >> 1) >> bit & 1:
                    x ^= directions[bit]
            for i in range(first, length * (np.int64(core) + 1) // CORES):
                bit = lowest_zero(i)
                for k in range(size):
                    points[i, k] = x[k] * scale
                    x[k] ^= directions[bit, k]
        return points

    return lambda: run(*scrambled(size, 0))


def integrate_sobol(length: int, size: int, replicates: int) -> Call:
    """The replicates differ by a random digital shift, which is cheaper than a scrambling for each."""

    @compiled()
    def run(directions: Array, shifts: Array, scale: float) -> Array:
        means = np.empty(replicates)
        for r in numba.prange(replicates):
            x, total = shifts[r].copy(), 0.0
            for i in range(length // replicates):
                bit, radius = lowest_zero(i), 0.0
                for k in range(size):
                    radius += (x[k] * scale) ** 2
                    x[k] ^= directions[bit, k]
                total += np.exp(-radius)
            means[r] = total / (length // replicates)
        return means

    def estimate() -> tuple[float, float]:
        directions, shift, scale = scrambled(size, 0)
        shifts = np.random.default_rng(0).integers(round(1 / scale), size=(replicates, size), dtype=shift.dtype)
        means = run(directions, shifts, scale)
        return means.mean(), means.std(ddof=1) / np.sqrt(replicates)

    return estimate
