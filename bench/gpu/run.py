"""Check and time mote on this machine's GPU, beside PyTorch, JAX and the CPU, in under 8 minutes.

RESULTS gets log.txt, report.md, samples.png and loss.png. The exit status is 1 if a check failed.
"""

import argparse
import filecmp
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
BEGAN = time.monotonic()
# Seconds from the start. What has not finished by then is reported as such.
CHECKS_END, PEERS_READY, ALL_END = 240, 330, 465

ROWS = [(workload, model) for model in ("mnist-small", "cifar-ddpm") for workload in ("train", "sample")]
PEERS = {
    "eager TF32": ["--variant", "eager"],
    "eager bf16": ["--variant", "eager", "--bf16"],
    "compiled TF32": ["--variant", "compiled"],
    "compiled bf16": ["--variant", "compiled", "--bf16"],
}
SCHOOLS, SCHOOLS_DATA = (str(HERE / "models" / f"eight_schools.{ending}") for ending in ("mote", "json"))
# For each workload, a size that fills the card, and how to time a peer there.
SERIES_PEER, MONTE_CARLO_PEER = ["series_peers.py", "--peers", "JAX"], ["montecarlo_peers.py", "--peers", "JAX"]
BATCHES = {
    "hmm_smooth": ("--batch", 8192, SERIES_PEER),
    "hmm_viterbi": ("--batch", 8192, SERIES_PEER),
    "kalman": ("--batch", 32768, SERIES_PEER),
    "hmm_fit": ("--batch", 1024, None),
    "particle": ("--size", 1 << 20, MONTE_CARLO_PEER),
    "metropolis": ("--batch", 65536, MONTE_CARLO_PEER),
    "nuts": ("--batch", 4096, ["nuts_peers.py", "--peers", "NumPyro"]),
    "integrate_sobol": ("--length", 1 << 28, None),
}
Times = dict[tuple[str, str], dict[str, float | None]]
Failure = (subprocess.SubprocessError, OSError, ValueError)


def seconds_until(deadline: float) -> float:
    return max(BEGAN + deadline - time.monotonic(), 0.01)


class Session:
    def __init__(self, results: Path, work: Path, rehearse: bool) -> None:
        self.results, self.work, self.rehearse = results, work, rehearse
        self.device = "cpu" if rehearse else "cuda"
        self.log = (results / "log.txt").open("a", encoding="utf-8", buffering=1)
        self.report: list[str] = []
        self.failed = False
        self.deadline = CHECKS_END

    def mote(self, *args: object, device: str = "", under: tuple[str, ...] = ()) -> str:
        command = [*under, str(self.work / "mote"), *map(str, args), "--device", device or self.device]
        print("$", *command, file=self.log)
        done = subprocess.run(
            command,
            cwd=self.work,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
            timeout=seconds_until(self.deadline),
        )
        self.log.write(done.stdout)
        done.check_returncode()
        return done.stdout

    def check(self, name: str, test: Callable[[], str]) -> None:
        try:
            line = f"- ok: {name}. {test()}"
        except Failure as error:
            line, self.failed = f"- FAILED: {name}. {error}", True
        print(f"{line} [{time.monotonic() - BEGAN:.0f} s]", file=sys.stderr, flush=True)
        self.report.append(line.strip())

    def conformance(self, *flags: str) -> str:
        return self.mote("devices", "--check", *flags).splitlines()[0]

    def sanitize(self, tool: str) -> str:
        """One small step forwards and backwards, then a preview: every kind of kernel."""
        sanitizer = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
        under = (sanitizer or "compute-sanitizer", "--tool", tool, "--error-exitcode", "1")
        np.save(self.work / "small.npy", np.arange(4 * 8 * 8 * 3).reshape(4, 8, 8, 3).astype(np.uint8))
        (self.work / "labels.txt").write_text("0\n1\n0\n1\n", encoding="utf-8")
        run = ["--data", "small.npy", "--labels", "labels.txt", "--steps", 2, "--batch", 10, "--out", tool]
        self.mote("train", *run, under=() if self.rehearse else under)
        return "Rehearsed without it." if self.rehearse else ""

    def train(self) -> str:
        result = json.loads(self.mote("train", "--steps", 30 if self.rehearse else 3000, "--out", "digits", "--json"))
        self.mote("sample", "digits", "--n", 100, "--guidance", 2, "--out", self.results / "samples.png")
        shutil.copy(self.work / "digits" / "loss.png", self.results)
        if not self.rehearse and not result["loss"] < 0.013:
            raise ValueError(f"the loss is {result['loss']}")
        return f"{result['steps']} steps took {result['seconds']:.1f} s, to a loss of {result['loss']:.4f}."

    def repeat(self) -> str:
        for out, every in (("once", "1h"), ("again", "100ms")):
            self.mote("train", "--steps", 4 if self.rehearse else 200, "--save-every", every, "--out", out)
        once, again = (self.work / out / "training" / "state.safetensors" for out in ("once", "again"))
        if not filecmp.cmp(once, again, shallow=False):
            raise ValueError("the weights differ")
        return ""

    def agree(self) -> str:
        for device in ("cpu", self.device):
            self.mote("sample", "digits", "--n", 10, "--float32", "--out", f"{device}.npy", device=device)
        want, got = np.load(self.work / "cpu.npy"), np.load(self.work / f"{self.device}.npy")
        error = np.linalg.norm(got - want) / np.linalg.norm(want)
        if not error < 1e-3:
            raise ValueError(f"they differ by {error:.2g}")
        return f"They differ by {error:.2g}."

    def chains_agree(self) -> str:
        """Eight chains or more, like an integral, get the same bits on any device."""
        mcmc = ["mcmc", SCHOOLS, "--data", SCHOOLS_DATA, "--chains=64", "--warmup=150", "--draws=50", "--sampler"]
        commands = [[*mcmc, sampler] for sampler in ("nuts", "hmc", "mala", "metropolis", "gibbs")]
        for command in [*commands, ["integrate", "exp(-x * y)", "--over", "x=0:1", "--over", "y ~ gamma(2, 3)"]]:
            want, got = (json.loads(self.mote(*command, "--json", device=d)) for d in ("cpu", self.device))
            if any(want.get(key) != got.get(key) for key in ("parameters", "estimate")):
                raise ValueError(f"{command[0]} {command[-1]} differs")
        return ""

    def workload(self, row: tuple[str, str]) -> list[str]:
        return [row[0], "--model", str(HERE / "models" / f"{row[1]}.json"), "--batch", "2" if self.rehearse else "64"]

    def start_peer(self, row: tuple[str, str], flags: list[str]) -> subprocess.Popen[str]:
        """Peers compile side by side during the checks, then wait to be timed one at a time."""
        command = [
            sys.executable,
            str(HERE / "torch_unet.py"),
            *self.workload(row),
            *flags,
            "--device",
            self.device,
            "--wait",
        ]
        environment = os.environ | {
            "PYTHONPATH": str(self.work / "python"),
            "TORCHINDUCTOR_COMPILE_THREADS": "2",
            "HF_HUB_OFFLINE": "1",
        }
        return subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log, text=True
        )

    def time_peer(self, peer: subprocess.Popen[str]) -> float | None:
        try:
            lines = peer.communicate("\n", timeout=seconds_until(ALL_END))[0].splitlines()
            return min(float(json.loads(line)["seconds"]) for line in lines)
        except Failure:
            peer.kill()
            return None

    def time_mote(self, row: tuple[str, str], device: str) -> float | None:
        try:
            result = json.loads(self.mote("bench", *self.workload(row), "--json", "--profile", device=device))
        except Failure:
            self.failed = True
            return None
        if device == self.device:
            shares = ", ".join(
                f"{k['kernel']} {100 * k['share']:.0f}%" for k in result["kernels"] if k["share"] >= 0.01
            )
            self.report.append(f"- {' '.join(row)} on {result['device']}: {shares}")
        return float(result["seconds"])

    def time_batch(self, work: list[str], device: str) -> float | None:
        try:
            return float(json.loads(self.mote("bench", *work, "--json", device=device))["seconds"])
        except Failure:
            self.failed = True
            return None

    def time_jax(self, work: list[str], peer: list[str]) -> float | None:
        command = [sys.executable, str(HERE / peer[0]), *work, *peer[1:], "--device", self.device]
        return self.time_peer(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log, text=True)
        )

    def batch_times(self) -> Times:
        times: Times = {}
        for workload, (flag, full, peer) in BATCHES.items():
            size = f"{flag}={full // 512 if self.rehearse else full}"
            work = [workload, size, *(["--model", SCHOOLS, "--data", SCHOOLS_DATA] if workload == "nuts" else [])]
            times[workload, size] = {
                "mote": self.time_batch(work, self.device),
                "JAX": self.time_jax(work, peer) if peer else None,
                "mote, CPU": self.time_batch(work, "cpu"),
            }
        return times


def await_ready(peer: subprocess.Popen[str]) -> None:
    assert peer.stdout is not None
    if not select.select([peer.stdout], [], [], seconds_until(PEERS_READY))[0] or peer.stdout.readline() != "ready\n":
        peer.kill()  # else it would disturb the timings


def table(times: Times, unit: str) -> list[str]:
    columns = list(next(iter(times.values())))
    lines = [
        "",
        f"Milliseconds a {unit}, and times mote's.",
        "",
        "| | " + " | ".join(columns) + " |",
        "|---" * (len(columns) + 1) + "|",
    ]
    for row, cells in times.items():
        ours = cells["mote"]
        texts = [
            f"{1000 * t:.2f}" + (f" ({t / ours:.1f}×)" if ours else "") if t else "no result" for t in cells.values()
        ]
        lines.append(f"| {' '.join(row)} | " + " | ".join(texts) + " |")
    return lines


def run(s: Session) -> None:
    shutil.unpack_archive(HERE / "python.zip", s.work / "python")
    variants = {"eager": ["--variant", "eager"]} if s.rehearse else PEERS
    peers = {(row, name): s.start_peer(row, flags) for row in ROWS for name, flags in variants.items()}
    try:
        s.check("conformance", s.conformance)
        s.check("conformance in float32", partial(s.conformance, "--float32"))
        s.check("training", s.train)
        s.check("a run repeats its bytes", s.repeat)
        s.check("the checkpoint samples alike on the CPU", s.agree)
        s.check("chains and integrals are those of the CPU", s.chains_agree)
        for tool in ("memcheck", "synccheck", "racecheck"):
            s.check(f"compute-sanitizer {tool}", partial(s.sanitize, tool))
        for peer in peers.values():
            await_ready(peer)
        s.deadline = ALL_END
        times = {row: {"mote": s.time_mote(row, s.device)} for row in ROWS}
        for (row, name), peer in peers.items():
            times[row][f"PyTorch {name}"] = s.time_peer(peer)
        for row in ROWS:
            times[row]["mote, CPU"] = s.time_mote(row, "cpu")
        s.report += table(times, "step")
        s.report += table(s.batch_times(), "call")
    finally:
        for peer in peers.values():
            peer.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="RESULTS")
    parser.add_argument("--rehearse", action="store_true", help="run a short version on the CPU")
    args = parser.parse_args()
    args.results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        subprocess.run(["tar", "-xzf", HERE / "mote.tar.gz", "-C", work], check=True)
        session = Session(args.results.resolve(), Path(work), args.rehearse)
        run(session)
    report = "\n".join(session.report) + "\n"
    (args.results / "report.md").write_text(report, encoding="utf-8")
    print(report, end="")
    sys.exit(session.failed)


if __name__ == "__main__":
    main()
