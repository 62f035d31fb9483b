"""Time mote and its peers in turn on each row of rows.py, and print one table.

Exit with 1 if a floor is missed, or if a peer's answer is not mote's.
"""

import argparse
import json
import os
import platform
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from answers import Reader
from measure import Measure, middle, three_digits
from peer import SECONDS
from rows import MEDIAN_POSTERIOR, PYTHON_COST, ROWS, Row

HERE = Path(__file__).resolve().parent

# PyTorch and NumPy are faster when the C allocator keeps its memory.
TUNED_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
HEADER = """
| Work | Input | mote | Fastest peer | Ratio | Floor | Goal | MB, mote / peer; or more ratios |
|---|---|--:|--:|--:|--:|--:|--:|"""


def times(ratio: float) -> str:
    return f"{ratio:#.2g}×" if ratio < 9.95 else f"{ratio:.1f}×" if ratio < 20 else f"{ratio:,.0f}×"


class Bench:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.mote = str(Path(args.mote).resolve())
        self.places = {"root": HERE.parent, "data": args.data.resolve(), "inputs": folder}
        self.faults: list[str] = []
        self.leads: list[tuple[float, float]] = []  # of each Stan program: over CmdStan, and in a call

    def words(self, line: str) -> list[str]:
        """Fills in a row's folders, and makes the inputs that it names."""
        for name in re.findall(r"\{inputs\}/(\S+)", line):
            make = [sys.executable, HERE / "inputs.py", self.folder / name]
            if name == "sd15":
                make = [self.args.torch, HERE.parent / "diffusion/latent/testdata/families.py", self.folder, name]
            if not (self.folder / name).exists():
                subprocess.run(make, check=True)
        return [word.format(**self.places) for word in shlex.split(line)]

    def process(self, command: list[str], read: Reader | None = None) -> tuple[Measure, str]:
        """Runs the command in an empty folder, and returns what the whole process took and what it printed."""
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            # A child's peak starts from that of its parent, so a small process stands between them.
            meter = [sys.executable, "-S", "-I", str(HERE / "meter.py"), f"{folder}/.meter"]
            child = subprocess.run(
                meter + command,
                cwd=folder,
                env=os.environ | TUNED_MALLOC,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
            if child.returncode != 0:
                log.seek(0)
                raise ChildProcessError(f"{log.read()[-2000:]}failed: {shlex.join(command)}")
            seconds, megabytes = map(float, Path(folder, ".meter").read_text(encoding="utf-8").split())
            measure = Measure("mote", seconds, megabytes)
            if read:
                measure.answer, measure.errors = read(Path(folder), child.stdout)
        return measure, child.stdout

    def calls(self, command: list[str]) -> list[Measure]:
        """The command times calls by itself, and prints a line for each way of making them."""
        whole, output = self.process(command)
        return [Measure.parse(line, whole.megabytes) for line in output.splitlines() if line.startswith("{")]

    def whole(self, command: list[str], read: Reader | None) -> Measure:
        """The median of three runs, or the one run if that is long."""
        runs = [self.process(command, read)[0]]
        if runs[0].seconds < 5:
            runs += [self.process(command, read)[0] for _ in range(2)]
        return middle(runs)

    def kept(self, row: Row) -> list[Measure]:
        """The peers of a Stan program take long, so their measures may come from an earlier run."""
        from stan_peers import measure_peers

        path = Path(self.args.keep or self.folder, f"{row.input}.json")
        if not path.exists():
            _, program, _, data, *_ = self.words(row.mote)
            found = measure_peers(Path(program), Path(data), self.args.both_metrics)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps([asdict(measure) for measure in found]), encoding="utf-8")
        return [Measure(**fields) for fields in json.loads(path.read_text(encoding="utf-8"))]

    def chains(self, command: list[str], count: int | None = None) -> Measure:
        """`mote mcmc`, over as many seeds as a peer has. Only that many of the first names count."""
        runs: list[Measure] = []
        while len(runs) < 5 and sum(run.seconds for run in runs) < SECONDS:
            run, output = self.process([*command, f"--seed={len(runs) + 1}"])
            summary = json.loads(output)["parameters"][:count]
            run.draws_a_second = min(row["ess_bulk"] or 0 for row in summary) / run.seconds
            run.answer, run.errors = [row["mean"] for row in summary], [row["mcse"] for row in summary]
            runs.append(run)
        return middle(runs)

    def check_network(self, model: str) -> None:
        """mote's output and gradients must be those of eager PyTorch, to which each peer holds its own output."""
        fixtures = self.folder / f"fixtures-{model}"
        if fixtures.exists():
            return
        package, variable = ("nn", "MOTE_DIT_FIXTURES") if model.startswith("dit-") else ("diffusion", "MOTE_FIXTURES")
        generate = [self.args.torch, f"{package}/testdata/generate.py", fixtures, f"bench/models/{model}.json"]
        subprocess.run(generate, cwd=HERE.parent, check=True, capture_output=True)
        test = ["go", "test", f"./{package}", "-count=1", "-run", "Match(es)?Diffusers"]
        environment = os.environ | {variable: str(fixtures)}
        if subprocess.run(test, cwd=HERE.parent, env=environment, stdout=sys.stderr).returncode != 0:
            self.faults.append(f"{model} does not match diffusers")

    def measure(self, row: Row) -> tuple[Measure, list[Measure]]:
        python = self.args.torch if row.torch else sys.executable
        mote = [self.mote, *self.words(row.mote), "--device=cpu"]
        peers = [[python, str(HERE / script), *rest] for script, *rest in map(self.words, row.peers)]
        if row.suite == "commands":
            ours, theirs = self.whole(mote, row.answer), self.whole(peers[0], row.answer)
            theirs.name = row.library
            return ours, [theirs]
        if row.suite == "stan":
            kept = self.kept(row)
            ours = self.chains(mote, len(kept[0].answer))
            call = [self.mote, "bench", "nuts", "--model", *mote[2:5], "--json", "--device=cpu"]
            ours.in_a_call = self.calls(call)[0].speed()
            return ours, kept
        if row.suite == "mcmc":
            return self.chains(mote), self.calls(peers[0])
        sizes = self.sizes()
        return self.calls(mote + sizes)[0], [measure for peer in peers for measure in self.calls(peer + sizes)]

    def run(self, row: Row) -> float | None:
        """Prints the row's line of the table, and returns its ratio."""
        if "{data}" in row.mote and not (self.args.data / "posteriordb").exists():
            print(f"| {row.work} | {row.input} | not measured: no posteriordb | | | | | |")
            return None
        if row.network:
            self.check_network(row.network)
        try:
            ours, peers = self.measure(row)
        except (ChildProcessError, subprocess.CalledProcessError) as error:  # A whole run is too long to lose.
            print(f"| {row.work} | {row.input} | failed | | | | | |", flush=True)
            self.faults.append(str(error))
            return None
        for peer in peers:
            print(f"  {row.work}, {row.input}: {peer}, {peer.name}", file=sys.stderr, flush=True)
        for peer in ours.disputed_by(peers):
            answers = f"mote gives {ours.answer[:20]}, and {peer.name} {peer.answer[:20]}"
            self.faults.append(f"{row.work}, {row.input}: {answers}")
        best, lightest = max(peers, key=Measure.speed), min(peer.megabytes for peer in peers)
        ratio = ours.speed() / best.speed()
        # The other suites' peers share a process.
        memory = f"{ours.megabytes:,.0f} / {lightest:,.0f}" if row.suite in ("unet", "latent", "commands") else ""
        rival = f"{best}, {best.name}"
        if row.python:
            memory = self.from_python(row, ours, best)
        if row.suite == "stan":
            memory = self.beside_stan(row, ours, peers)
        self.show([row.work, row.input, str(ours), rival], ratio, row.floor, row.goal, memory)
        return ratio

    def from_python(self, row: Row, ours: Measure, peer: Measure) -> str:
        """Returns the time of the same work through the Python package, beside Go's and the peer's."""
        os.environ["MOTE_BINARY"] = self.mote
        [call] = self.calls([sys.executable, str(HERE / "python_calls.py"), *self.words(row.python), *self.sizes()])
        if not ours.agrees(call):
            self.faults.append(f"{row.work}, {row.input}: Python's answer is not Go's")
        cost, lead = call.seconds / ours.seconds, peer.seconds / call.seconds
        if cost > PYTHON_COST or lead < 1:
            self.faults.append(f"{row.work}, {row.input}: too slow from Python")
        return f"Python {call}: {cost:.2f}× Go's time, and {times(lead)} the peer's speed"

    def sizes(self) -> list[str]:
        return [f"--{name}={size}" for name in ("batch", "length", "size") if (size := vars(self.args)[name])]

    def beside_stan(self, row: Row, ours: Measure, peers: list[Measure]) -> str:
        """Returns the ratio to CmdStan, and the comparison of calls in a warm process."""
        lead = min(ours.speed() / peer.speed() for peer in peers if peer.name.startswith("CmdStan"))
        if lead < 1:
            self.faults.append(f"{row.work}, {row.input}: not ahead of CmdStan")
        best = max(peers, key=lambda peer: peer.in_a_call)
        self.leads.append((lead, ours.in_a_call / best.in_a_call))
        calls = f"{three_digits(ours.in_a_call)}/s, and {three_digits(best.in_a_call)}/s for {best.name}"
        return f"{times(lead)} CmdStan; in a call {calls}: {times(self.leads[-1][1])}"

    def stan_medians(self) -> str:
        lead, in_call = (times(statistics.median(column)) for column in zip(*self.leads, strict=True))
        return f"{lead} CmdStan; in a call {in_call}"

    def show(self, cells: list[str], ratio: float, floor: float, goal: float, memory: str = "") -> None:
        shown = times(ratio)
        if ratio < floor:
            shown = f"**{shown}**"
            self.faults.append(f"{cells[0]}, {cells[1]}: below its floor")
        print(f"| {' | '.join([*cells, shown, f'{floor:g}' if floor else '', f'{goal:g}', memory])} |", flush=True)


def describe(mote: str) -> str:
    version, devices = (
        subprocess.check_output([mote, *a], text=True) for a in (["--version"], ["devices", "--device=cpu"])
    )
    return f"{version.strip()}, on {devices.splitlines()[0]}, under {platform.system()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mote", help="the binary")
    parser.add_argument("--torch", default=sys.executable, help="a Python with the networks' peers")
    parser.add_argument("--suite", choices=list(dict.fromkeys(row.suite for row in ROWS)))
    parser.add_argument("--only", default="", help="the rows whose work and input match this regular expression")
    for size in ("--batch", "--length", "--size"):
        parser.add_argument(size, type=int, help="in place of each row's own")
    parser.add_argument("--data", type=Path, default=Path(os.environ.get("MOTE_DATA", ".")), help="has posteriordb")
    parser.add_argument("--keep", type=Path, help="a folder for the times of the stan suite's peers, to use again")
    parser.add_argument("--both-metrics", action="store_true", help="try both for each of those peers")
    args = parser.parse_args()
    chosen = [r for r in ROWS if args.suite in (None, r.suite) and re.search(args.only, f"{r.work} {r.input}")]
    chosen.sort(key=lambda row: row.suite == "latent")  # Exporting its peers takes longest.
    if not chosen:
        parser.error("no row matches")
    print(describe(args.mote), HEADER, sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args, Path(folder))
        ratios: dict[str, list[float]] = {}
        for row in chosen:
            if (ratio := bench.run(row)) and row.posteriordb:
                ratios.setdefault(row.work, []).append(ratio)
                if len(ratios[row.work]) == sum(r.posteriordb and r.work == row.work for r in ROWS):
                    cells = [row.work, "the median of those from posteriordb", "", ""]
                    more = bench.stan_medians() if row.suite == "stan" else ""
                    bench.show(cells, statistics.median(ratios[row.work]), *MEDIAN_POSTERIOR, more)
    if bench.faults:
        sys.exit("\n" + "\n".join(bench.faults))


if __name__ == "__main__":
    main()
