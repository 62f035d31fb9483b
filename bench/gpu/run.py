"""Check and time mote on this machine's GPU, beside PyTorch, JAX and the CPU.

The parts run in order of worth, and RESULTS/report.md is rewritten after each result, so a run that is cut short
still tells most. RESULTS also gets log.txt and pictures of samples. The exit status is 1 if a check failed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from checks import PRECISIONS, SANITIZERS, Mote
from measure import Measure
from peer import CORES
from turns import Turns

HERE = Path(__file__).resolve().parent
PARTS = ["answers", "times", "peers", "cpu", "sanitizers"]
TORCH = {
    "eager TF32": ["--variant", "eager"],
    "compiled bf16": ["--variant", "compiled", "--bf16"],
    "eager bf16": ["--variant", "eager", "--bf16"],
    "compiled TF32": ["--variant", "compiled"],
}
PEER_MEGABYTES = 10_000  # of the card, which is about what the largest holds
MOTE_MEGABYTES = 4_000  # likewise, for one of mote's rows
Failure = (subprocess.SubprocessError, OSError, ValueError)


@dataclass
class Row:
    name: str
    work: list[str]  # the arguments of mote bench, which the peers take too
    peers: dict[str, list[str]]  # each one's script and further arguments
    measures: dict[str, Measure] = field(default_factory=dict)


def network_rows(rehearse: bool) -> list[Row]:
    peers = {name: ["torch_unet.py", *flags] for name, flags in list(TORCH.items())[: 1 if rehearse else None]}
    batch = f"--batch={2 if rehearse else 64}"
    return [
        Row(f"{workload} {model}", [workload, f"--model={HERE}/models/{model}.json", batch], peers)
        for model in ("cifar-ddpm", "mnist-small")
        for workload in ("train", "sample")
    ]


def latent_rows(rehearse: bool) -> list[Row]:
    """Stable Diffusion 1.5 on 512 pixels, with random weights: a guided step, and decoding."""
    peers = {name: ["latent_peers.py", *flags] for name, flags in list(TORCH.items())[: 1 if rehearse else 3]}
    size = f"--size={8 if rehearse else 64}"
    return [
        Row("Stable Diffusion's U-Net", ["unet", "--batch=2", size], peers),
        Row("Stable Diffusion's VAE", ["vae", "--batch=1", size], peers),
    ]


def batched_rows(rehearse: bool) -> list[Row]:
    def row(workload: str, flag: str, full: int, script: str, *more: str, peer: str = "JAX") -> Row:
        size = f"{flag}={full // 512 if rehearse else full}"
        return Row(f"{workload} {size}", [workload, size, *more], {peer: [script, "--peers", peer]} if script else {})

    schools = [f"--model={HERE}/models/eight_schools.mote", f"--data={HERE}/models/eight_schools.json", "--length=250"]
    return [
        row("hmm_smooth", "--batch", 8192, "series_peers.py"),
        row("hmm_viterbi", "--batch", 8192, "series_peers.py"),
        row("kalman", "--batch", 32768, "series_peers.py"),
        row("hmm_fit", "--batch", 8192, ""),
        row("particle", "--size", 1 << 20, "montecarlo_peers.py"),
        row("metropolis", "--batch", 65536, "montecarlo_peers.py"),
        row("nuts", "--batch", 4096, "nuts_peers.py", *schools, peer="NumPyro"),
        row("integrate_sobol", "--length", 1 << 28, ""),
    ]


def table(rows: list[Row]) -> list[str]:
    columns = list(dict.fromkeys(column for row in rows for column in row.measures))
    lines = ["", "| | " + " | ".join(columns) + " |", "|---" + "|--:" * len(columns) + "|"]
    for row in rows:
        lines.append(f"| {row.name} | " + " | ".join(str(row.measures.get(column, "")) for column in columns) + " |")
    return lines if columns else []


class Bundle:
    def __init__(self, mote: Mote) -> None:
        self.mote, self.turns = mote, Turns(mote.log)
        self.networks = network_rows(mote.rehearse) + latent_rows(mote.rehearse)
        self.batched = batched_rows(mote.rehearse)
        self.notes: list[str] = []
        self.failed = False
        self.writing = threading.Lock()

    def note(self, line: str = "") -> None:
        with self.writing:
            if line:
                self.notes.append(f"- {line}")
                print(f"[{self.mote.seconds_left():.0f} s left] {line}", file=sys.stderr, flush=True)
            report = "\n".join([*self.notes, *table(self.networks), *table(self.batched), ""])
            (self.mote.results / "report.md").write_text(report, encoding="utf-8")

    def attempt(self, name: str, work: Callable[[], str]) -> None:
        try:
            self.note(f"ok: {name}. {work()}".strip())
        except subprocess.TimeoutExpired:
            self.note(f"out of time: {name}.")
        except Failure as error:
            self.failed = True
            self.note(f"FAILED: {name}. {error}")

    def side_by_side(self, checks: Mapping[str, Callable[[], str]]) -> None:
        with ThreadPoolExecutor(max(CORES // 4, 1)) as pool:
            list(pool.map(self.attempt, checks, checks.values()))

    def answers(self) -> None:
        self.attempt("every family of kernels beside the CPU", self.mote.conformance)
        self.attempt("the Python package", self.mote.package)
        trained = {f"training in {p}": partial(self.mote.train, p) for p in PRECISIONS}
        self.side_by_side(
            trained | {f"a run in {p} repeats its bytes": partial(self.mote.repeat, p) for p in PRECISIONS}
        )

    def sanitizers(self) -> None:
        check = self.mote.sanitize
        self.side_by_side({f"{tool} in {p}": partial(check, tool, p) for tool in SANITIZERS for p in PRECISIONS})

    def record(self, row: Row, column: str, line: str) -> str:
        measure = Measure.parse(line)
        ours = row.measures.get("mote")
        if column not in row.measures or measure.speed() > row.measures[column].speed():
            row.measures[column] = measure
        if ours and not ours.agrees(measure):
            raise ValueError(f"it answers {measure.answer}, and mote on the GPU {ours.answer}")
        shares = [f"{k['kernel']} {k['share']:.0%}" for k in json.loads(line).get("kernels", []) if k["share"] >= 0.02]
        return ", ".join([str(measure), *shares])

    def time_mote(self, row: Row, column: str, *flags: str, device: str = "") -> None:
        def timed() -> str:
            return self.record(row, column, self.mote("bench", *row.work, *flags, "--json", device=device))

        with self.turns.alone():
            self.attempt(f"{row.name}, {column}", timed)

    def compile(self, works: list[list[str]]) -> str:
        """Fills the cache by running all side by side. A failure is left for the timed run to report."""

        def run(work: list[str]) -> None:
            with suppress(*Failure):
                self.mote("bench", *work)

        began = time.monotonic()
        with ThreadPoolExecutor(max(min(CORES, card_megabytes() // MOTE_MEGABYTES), 1)) as pool:
            list(pool.map(run, works[:1] if self.mote.rehearse else works))
        return f"It took {time.monotonic() - began:.0f} s."

    def times(self) -> None:
        jobs = [(row, f"mote {p}", ["--profile", *flags]) for row in self.networks for p, flags in PRECISIONS.items()]
        jobs += [(row, "mote", ["--memory=pinned"]) for row in self.batched]  # as JAX's is
        self.attempt("compiling every row", partial(self.compile, [row.work + flags for row, _, flags in jobs][::-1]))
        for row, column, flags in jobs:
            self.time_mote(row, column, *flags)

    def cpu(self) -> None:
        for row in self.batched + sorted(self.networks, key=lambda row: "mnist" not in row.name):
            self.time_mote(row, f"mote, {CORES} cores", device="cpu")

    def time_peer(self, row: Row, name: str) -> None:
        script, *flags = row.peers[name]
        command = [sys.executable, str(HERE / script), *row.work, *flags, "--device", self.mote.device]
        environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "4"}
        if row in self.networks:
            environment |= {"PYTHONPATH": str(self.mote.work / "python"), "HF_HUB_OFFLINE": "1"}
            environment |= {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}  # Its linear layers are otherwise in float32.
        for line in self.turns.reports(command, environment, self.mote.work):
            self.attempt(f"{row.name}, {name}", partial(self.record, row, name, line))
        if name not in row.measures:
            self.note(f"no result: {row.name}, {name}. It is not installed, failed, or ran out of time.")

    def peers_by_worth(self) -> list[tuple[Row, str]]:
        def networks(names: list[str]) -> list[tuple[Row, str]]:
            return [(row, name) for name in names for row in self.networks if name in row.peers]

        def is_slow(job: tuple[Row, str]) -> bool:
            return {"latent_peers.py", "compiled"} <= set(job[0].peers[job[1]])  # It compiles for minutes.

        batched = [(row, name) for row in self.batched for name in row.peers]
        return sorted(networks(list(TORCH)[:2]) + batched + networks(list(TORCH)[2:]), key=is_slow)

    def run(self, parts: list[str]) -> None:
        shutil.unpack_archive(HERE / "python.zip", self.mote.work / "python")
        at_once = max(min(CORES // 2, card_megabytes() // PEER_MEGABYTES), 1)
        with ThreadPoolExecutor(at_once) as pool:
            try:
                waiting = [pool.submit(self.time_peer, *job) for job in self.peers_by_worth() if "peers" in parts]
                for part in sorted(parts, key=PARTS.index):
                    if part == "peers":
                        self.turns.open.set()  # They take their turns as they become ready, among the later parts.
                    else:
                        getattr(self, part)()
                wait(waiting, self.mote.seconds_left())
            finally:
                self.turns.end()


def card_megabytes() -> int:
    if not shutil.which("nvidia-smi"):
        return 0
    query = ["nvidia-smi", "--query-gpu=memory.free", "--format=csv,noheader,nounits"]
    return int(subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="RESULTS")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=float, default=465, help="the limit on the whole run")
    parser.add_argument("--rehearse", action="store_true", help="run a short version on the CPU")
    args = parser.parse_args()
    end, results = time.monotonic() + args.seconds, args.results.resolve()
    results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, (results / "log.txt").open("a", encoding="utf-8", buffering=1) as log:
        subprocess.run(["tar", "-xzf", HERE / "mote.tar.gz", "-C", work], check=True)
        os.environ["MOTE_CACHE"] = f"{work}/cache"  # so that no verdict on another run is trusted
        bundle = Bundle(Mote(Path(work), results, log, args.rehearse, lambda: max(end - time.monotonic(), 0.01)))
        bundle.run(args.parts)
    print("\n".join(table(bundle.networks) + table(bundle.batched)))
    sys.exit(bundle.failed)


if __name__ == "__main__":
    main()
