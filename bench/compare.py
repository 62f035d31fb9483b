"""Time mote and each PyTorch variant in turn, and print a table of mote beside the fastest."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mote", help="the binary")
    parser.add_argument("--variants", nargs="+", default=["eager", "channels_last", "compiled"])
    parser.add_argument("--models", nargs="+", help="only these rows")
    args = parser.parse_args()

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
    print("\n".join(table))


if __name__ == "__main__":
    main()
