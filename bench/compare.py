"""Time mote and each of its peers in turn, and print a table of mote beside the fastest."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

# Workload, model and batch. mote was not tuned on the last three models.
ROWS = [
    ("train", "mnist-small", 64),
    ("sample", "mnist-small", 64),
    ("sample", "mnist-small", 1),
    ("train", "cifar-ddpm", 8),
    ("sample", "cifar-ddpm", 4),
    ("train", "wide-48", 37),
    ("sample", "wide-48", 37),
    ("train", "oblong-80", 13),
    ("sample", "oblong-80", 13),
    ("train", "narrow-24", 101),
    ("sample", "narrow-24", 101),
]

SERIES_WORKLOADS = ["hmm_smooth", "hmm_viterbi", "hmm_fit", "kalman"]

# PyTorch is faster when the C allocator keeps its memory.
TUNED_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "4000000000", "MALLOC_TRIM_THRESHOLD_": "8000000000"}


@dataclass
class Measure:
    device: str
    seconds: float
    megabytes: float


def measure(command: list[str]) -> Measure:
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | TUNED_MALLOC) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    result = json.loads(output)
    print(f"  {result['device']}: {1000 * result['seconds']:.2f} ms", file=sys.stderr)
    return Measure(
        result["device"], result["seconds"], usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )


def results(command: list[str]) -> list[dict[str, Any]]:
    output = subprocess.check_output(command, env=os.environ | TUNED_MALLOC)
    return [json.loads(line) for line in output.splitlines()]


def series_table(args: argparse.Namespace) -> list[str]:
    table = [
        "| Workload | Series | Steps | States | mote, ms | Fastest peer, ms | Ratio | Other peers, ms |",
        "|---|--:|--:|--:|--:|--:|--:|---|",
    ]
    sizes = [f"--{name}={vars(args)[name]}" for name in ("batch", "length", "size") if vars(args)[name]]
    for workload in args.workloads:
        print(workload, file=sys.stderr)
        work = [workload, *sizes, "--device", "cpu"]
        [ours] = results([args.mote, "bench", *work, "--json"])
        peers = results([sys.executable, str(HERE / "series_peers.py"), *work])
        peers.sort(key=lambda peer: peer["seconds"])
        best, *others = (f"{1000 * peer['seconds']:.4g} ({peer['device']})" for peer in peers)
        table.append(
            f"| {workload} | {ours['batch']} | {ours['length']} | {ours['size']} | {1000 * ours['seconds']:.4g} "
            f"| {best} | {peers[0]['seconds'] / ours['seconds']:.1f}× | {', '.join(others)} |"
        )
    return table


def unet_table(args: argparse.Namespace) -> list[str]:
    table = [
        "| Workload | Model | Batch | mote, ms | Fastest peer, ms | Ratio | mote, MB | Peer, MB |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
    ]
    for workload, model, batch in ROWS:
        if args.models and model not in args.models:
            continue
        print(workload, model, batch, file=sys.stderr)
        work = [workload, "--model", str(HERE / "models" / f"{model}.json"), "--batch", str(batch), "--device", "cpu"]
        ours = measure([args.mote, "bench", *work, "--json"])
        peers = [measure([sys.executable, str(HERE / "torch_unet.py"), *work, "--variant", v]) for v in args.variants]
        best = min(peers, key=lambda peer: peer.seconds)
        table.append(
            f"| {workload} | {model} | {batch} | {1000 * ours.seconds:.3g} "
            f"| {1000 * best.seconds:.4g} ({best.device.split()[-1]}) | {best.seconds / ours.seconds:.1f}× "
            f"| {ours.megabytes:.0f} | {min(peer.megabytes for peer in peers):.0f} |"
        )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mote", help="the binary")
    suites = parser.add_subparsers(required=True)
    unet = suites.add_parser("unet", help="needs PyTorch and diffusers")
    unet.set_defaults(table=unet_table)
    unet.add_argument("--variants", nargs="+", default=["eager", "channels_last", "compiled"])
    unet.add_argument("--models", nargs="+", help="only these rows")
    series = suites.add_parser("series", help="needs JAX, Numba, hmmlearn and statsmodels")
    series.set_defaults(table=series_table)
    series.add_argument("--workloads", nargs="+", choices=SERIES_WORKLOADS, default=SERIES_WORKLOADS)
    for name in ("--batch", "--length", "--size"):
        series.add_argument(name, type=int)
    args = parser.parse_args()
    print("\n".join(args.table(args)))


if __name__ == "__main__":
    main()
