"""Check that the Python package gets the CPU's bits from a device, call after call, through pipes and shared memory."""

import sys
import time

import numpy as np

import mote

LEVEL = {name: [[1]] for name in ("transition", "observation", "process_noise", "observation_noise")}


def main() -> None:
    model = mote.kalman.Model(LEVEL | {"initial_covariance": [[1]]})
    for count in (512, 2, 512, 2):
        data = np.random.default_rng(count).normal(size=(count, 80, 1))
        began = time.perf_counter()
        found = model.filter(data, device="cuda" if sys.argv[1] == "cuda" else "cpu")
        seconds = time.perf_counter() - began
        np.testing.assert_array_equal(found, model.filter(data, device="cpu"))
    print(f"A repeated small call takes {1000 * seconds:.1f} ms.")


if __name__ == "__main__":
    main()
