"""Time mote and its peers in turn on each row of rows.py, and print one table. Exit with 1 if a floor is missed."""

import argparse
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rows import ROWS, Row

HERE = Path(__file__).resolve().parent

# PyTorch and NumPy are faster when the C allocator keeps its memory.
TUNED_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
HEADER = """
| Work | Input | mote | Fastest peer | Ratio | Floor | Goal | MB, mote / peer |
|---|---|--:|--:|--:|--:|--:|--:|"""


@dataclass
class Measure:
    name: str
    seconds: float
    megabytes: float  # the peak of the process
    draws_a_second: float | None = None

    def speed(self) -> float:
        return self.draws_a_second or 1 / self.seconds

    def __str__(self) -> str:
        if self.draws_a_second:
            return f"{three_digits(self.draws_a_second)}/s"
        scale, unit = next(u for u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if self.seconds >= u[0] or u[0] == 1e-6)
        return f"{three_digits(self.seconds / scale)} {unit}"


def three_digits(x: float) -> str:
    return f"{float(f'{x:.3g}'):,.10g}"


class Bench:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.mote = str(Path(args.mote).resolve())
        self.places = {"root": HERE.parent, "posteriordb": args.posteriordb.resolve(), "inputs": folder}

    def words(self, line: str) -> list[str]:
        """Fills in a row's folders, and makes the inputs that it names."""
        for name in re.findall(r"\{inputs\}/(\S+)", line):
            if not (self.folder / name).exists():
                subprocess.run([self.args.stats, HERE / "inputs.py", self.folder / name], check=True)
        return [word.format(**self.places) for word in shlex.split(line)]

    def process(self, command: list[str]) -> tuple[Measure, str]:
        """Runs the command in an empty folder, and returns what the whole process took and what it printed."""
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            began = time.perf_counter()
            environment = os.environ | TUNED_MALLOC
            child = subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
            )
            assert child.stdout is not None
            output = child.stdout.read()
            _, child.returncode, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
            if child.returncode != 0:
                log.seek(0)
                sys.exit(f"{log.read()}failed: {shlex.join(command)}")
        return Measure("", seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)), output

    def calls(self, command: list[str]) -> list[Measure]:
        """The command times calls by itself, and prints a line for each way of making them."""
        whole, output = self.process(command)
        results = map(json.loads, output.splitlines())
        return [Measure(r["device"], r["seconds"], whole.megabytes, r.get("ess_per_second")) for r in results]

    def whole(self, name: str, command: list[str]) -> list[Measure]:
        """The median of three runs, or the one run if that is long."""
        runs = [self.process(command)[0]]
        if runs[0].seconds < 5:
            runs += [self.process(command)[0] for _ in range(2)]
        middle = sorted(runs, key=Measure.speed)[len(runs) // 2]
        return [Measure(name, middle.seconds, middle.megabytes)]

    def measure(self, row: Row) -> tuple[Measure, list[Measure]]:
        python = self.args.torch if row.torch else self.args.stats
        mote = [self.mote, *self.words(row.mote), "--device=cpu"]
        peers = [[python, str(HERE / script), *rest] for script, *rest in map(self.words, row.peers)]
        if row.suite == "commands":
            return self.whole("mote", mote)[0], self.whole(row.library, *peers)
        sizes = [f"--{name}={size}" for name in ("batch", "length", "size") if (size := vars(self.args)[name])]
        return self.calls(mote + sizes)[0], [measure for peer in peers for measure in self.calls(peer + sizes)]

    def lines(self, row: Row) -> Iterator[tuple[str, bool]]:
        """Yields the row's lines of the table, and whether each holds its floor."""
        if "{posteriordb}" in row.mote and not self.args.posteriordb.exists():
            yield f"| {row.work} | {row.input} | not measured: no posteriordb | | | | | |", True
            return
        ours, peers = self.measure(row)
        best, lightest = max(peers, key=Measure.speed), min(peer.megabytes for peer in peers)
        ratio = ours.speed() / best.speed()
        # The other suites' peers share a process.
        memory = f"{ours.megabytes:,.0f} / {lightest:,.0f}" if row.suite in ("unet", "commands") else ""
        cells = [row.work, row.input, str(ours), f"{best}, {best.name}"]
        yield line(cells, ratio, row.floor, row.goal, memory)
        if row.memory:
            cells = [f"{row.work}, peak memory", row.input, f"{ours.megabytes:.0f} MB", f"{lightest:.0f} MB"]
            yield line(cells, lightest / ours.megabytes, *row.memory, "")


def line(cells: list[str], ratio: float, floor: float, goal: float, memory: str) -> tuple[str, bool]:
    shown = f"{ratio:#.2g}×" if ratio < 9.95 else f"{ratio:.1f}×" if ratio < 20 else f"{ratio:,.0f}×"
    cells = [
        *cells,
        shown if ratio >= floor else f"**{shown}**",
        f"{floor:g}" if floor else "none",
        f"{goal:g}",
        memory,
    ]
    return f"| {' | '.join(cells)} |", ratio >= floor


def describe(mote: str) -> str:
    version, devices = (
        subprocess.check_output([mote, *a], text=True) for a in (["--version"], ["devices", "--device=cpu"])
    )
    return f"{version.strip()}, on {devices.splitlines()[0]}, under {platform.system()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mote", help="the binary")
    parser.add_argument("--torch", default=sys.executable, help="a Python with PyTorch and diffusers")
    parser.add_argument("--stats", default=sys.executable, help="a Python with the other peers")
    parser.add_argument("--suite", choices=list(dict.fromkeys(row.suite for row in ROWS)))
    parser.add_argument("--only", default="", help="the rows whose work and input match this regular expression")
    for size in ("--batch", "--length", "--size"):
        parser.add_argument(size, type=int, help="in place of each row's own")
    parser.add_argument("--posteriordb", type=Path, default=Path(os.environ.get("MOTE_DATA", ".")) / "posteriordb")
    args = parser.parse_args()
    chosen = [r for r in ROWS if args.suite in (None, r.suite) and re.search(args.only, f"{r.work} {r.input}")]
    if not chosen:
        parser.error("no row matches")
    print(describe(args.mote), HEADER, sep="\n", flush=True)
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args, Path(folder))
        for row in chosen:
            for text, holds in bench.lines(row):
                print(text, flush=True)
                missed += not holds
    if missed:
        sys.exit(f"\n{missed} of these, in bold, are below their floor.")


if __name__ == "__main__":
    main()
