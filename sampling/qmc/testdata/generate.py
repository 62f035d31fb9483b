"""Write directions.bin from SciPy's copy of Joe and Kuo's numbers, and scipy.json for the tests."""

import json
from pathlib import Path

import numpy as np
import scipy.stats
from scipy.stats import qmc

HERE = Path(__file__).parent
DEGREE_BITS, BITS = 5, 32


def field(value: int, width: int) -> list[int]:
    return [value >> bit & 1 for bit in range(width)]


def packed() -> bytes:
    """The format is described in ../directions.go."""
    numbers = np.load(Path(scipy.stats.__file__).parent / "_sobol_direction_numbers.npz")
    bits = []
    for polynomial, first in zip(numbers["poly"][1:].tolist(), numbers["vinit"][1:].tolist(), strict=True):
        degree = polynomial.bit_length() - 1
        bits += field(degree, DEGREE_BITS) + field(polynomial >> 1, degree - 1)
        for k in range(degree):
            bits += field(first[k] >> 1, k)
    return bytes(np.packbits(np.array(bits, dtype=np.uint8), bitorder="little"))


def case(dim: int, start: int, n: int) -> dict[str, int]:
    """The checksum weighs each number by its place, modulo 2^64."""
    sobol = qmc.Sobol(dim, scramble=False, bits=BITS)
    if start:
        sobol.fast_forward(start)
    words = (sobol.random(n) * 2**BITS).astype(np.uint64).ravel()
    checksum = (words * np.arange(1, words.size + 1, dtype=np.uint64)).sum()
    return {"dim": dim, "start": start, "n": n, "checksum": int(checksum)}


def main() -> None:
    (HERE.parents[1] / "internal/sobol/directions.bin").write_bytes(packed())
    cases = [case(1, 0, 4096), case(5, 3, 1001), case(32, 0, 8192), case(13, 2**31 - 5, 77), case(21201, 699050, 9)]
    (HERE / "scipy.json").write_text(json.dumps(cases, indent=1) + "\n")


if __name__ == "__main__":
    main()
