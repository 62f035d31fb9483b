"""The bundle's checks of whole commands. Each returns a remark, or raises an error that says what is wrong."""

import filecmp
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

PRECISIONS = {"TF32": [], "bf16": ["--bf16"]}
SANITIZERS = ("memcheck", "synccheck", "racecheck")
# The default recipe reaches about 0.011 in this many steps, on any device.
STEPS, GOOD_LOSS = 3000, 0.013


@dataclass
class Mote:
    work: Path  # holds the binary
    results: Path
    log: IO[str]
    rehearse: bool
    seconds_left: Callable[[], float]

    @property
    def device(self) -> str:
        return "cpu" if self.rehearse else "cuda"

    def __call__(self, *args: object, device: str = "", under: tuple[str, ...] = ()) -> str:
        command = [*under, str(self.work / "mote"), *map(str, args), "--device", device or self.device]
        done = subprocess.run(command, cwd=self.work, capture_output=True, text=True, timeout=self.seconds_left())
        self.log.write(f"$ {' '.join(command)}\n{done.stderr}{done.stdout}")
        if done.returncode != 0:
            raise ValueError((done.stderr or done.stdout).strip()[-2000:])
        return done.stdout

    def conformance(self) -> str:
        return f"\n\n```\n{self('devices', '--check')}```\n"

    def package(self) -> str:
        places = {"MOTE_BINARY": str(self.work / "mote"), "PYTHONPATH": str(self.work / "python")}
        command = [sys.executable, str(Path(__file__).with_name("package.py")), self.device]
        done = subprocess.run(
            command, env=os.environ | places, capture_output=True, text=True, timeout=self.seconds_left()
        )
        if done.returncode != 0:
            raise ValueError(done.stderr.strip()[-2000:])
        return done.stdout

    def train(self, precision: str) -> str:
        run, flags = f"digits-{precision}", PRECISIONS[precision]
        result = json.loads(self("train", "--steps", 10 if self.rehearse else STEPS, "--out", run, "--json", *flags))
        self("sample", run, "--n", 100, "--guidance", 2, "--out", self.results / f"{run}.png", *flags)
        if not self.rehearse and not result["loss"] < GOOD_LOSS:
            raise ValueError(f"the loss is {result['loss']}")
        for device in ("cpu", self.device):
            self("sample", run, "--n", 10, "--float32", "--out", f"{run}-{device}.npy", device=device)
        want, got = (np.load(self.work / f"{run}-{device}.npy") for device in ("cpu", self.device))
        error = np.linalg.norm(got - want) / np.linalg.norm(want)
        if not error < 1e-3:
            raise ValueError(f"its samples differ from the CPU's by {error:.2g}")
        return f"The loss is {result['loss']:.4f}, and in float32 its samples are the CPU's to {error:.2g}."

    def repeat(self, precision: str) -> str:
        runs = {f"once-{precision}": "1h", f"again-{precision}": "100ms"}
        for run, every in runs.items():
            steps = 4 if self.rehearse else 200
            self("train", "--steps", steps, "--save-every", every, "--out", run, *PRECISIONS[precision])
        once, again = (self.work / run / "training" / "state.safetensors" for run in runs)
        if not filecmp.cmp(once, again, shallow=False):
            raise ValueError("the weights differ")
        return ""

    def sanitize(self, tool: str, precision: str) -> str:
        """One small step forwards and backwards, then a preview: every kind of kernel."""
        sanitizer = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
        under = (sanitizer or "compute-sanitizer", "--tool", tool, "--error-exitcode", "1")
        run = self.work / f"{tool}-{precision}"
        np.save(f"{run}.npy", np.arange(4 * 8 * 8 * 3).reshape(4, 8, 8, 3).astype(np.uint8))
        flags = ["--data", f"{run}.npy", "--steps", 2, "--batch", 10, "--out", run, *PRECISIONS[precision]]
        self("train", *flags, under=() if self.rehearse else under)
        return "Rehearsed without it." if self.rehearse else ""
