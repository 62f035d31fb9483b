"""Time mote and each of its peers in turn, and print a table of mote beside the fastest."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent

# Workload, model and batch. mote was not tuned on wide-48, oblong-80 or narrow-24.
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
    ("train", "text-small", 64),
]

SERIES_WORKLOADS = ["hmm_smooth", "hmm_viterbi", "hmm_fit", "kalman"]
MONTE_CARLO_WORKLOADS = ["particle", "metropolis", "sobol", "integrate_plain", "integrate_sobol", "diagnose"]

# Formula and chains. The last two have data that is made up.
NUTS_ROWS = [
    ("eight_schools", 4),
    ("eight_schools", 256),
    ("kidiq", 4),
    ("kidiq", 256),
    ("sblrc", 4),
    ("arK", 4),
    ("logistic", 4),
    ("hierarchy", 4),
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


def results(command: list[str]) -> list[dict[str, Any]]:
    output = subprocess.check_output(command, env=os.environ | TUNED_MALLOC)
    return [json.loads(line) for line in output.splitlines()]


def beside_peers(mote: str, script: str, work: list[str]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Returns mote's result, and the peers' from the fastest down."""
    print(*work, file=sys.stderr)
    [ours] = results([mote, "bench", *work, "--device", "cpu", "--json"])
    peers = results([sys.executable, str(HERE / script), *work])
    return ours, sorted(peers, key=lambda peer: -speed(peer))


def speed(result: dict[str, Any]) -> float:
    return float(result.get("ess_per_second", 1 / result["seconds"]))


def timed_table(args: argparse.Namespace) -> list[str]:
    table = [
        "| Workload | Batch | Length | Size | mote, ms | Fastest peer, ms | Ratio | Other peers, ms |",
        "|---|--:|--:|--:|--:|--:|--:|---|",
    ]
    sizes = [f"--{name}={vars(args)[name]}" for name in ("batch", "length", "size") if vars(args)[name]]
    for workload in args.workloads:
        ours, peers = beside_peers(args.mote, args.script, [workload, *sizes])
        best, *others = (f"{1000 * peer['seconds']:.4g} ({peer['device']})" for peer in peers)
        table.append(
            f"| {workload} | {ours['batch']} | {ours['length']} | {ours['size']} | {1000 * ours['seconds']:.4g} "
            f"| {best} | {speed(ours) / speed(peers[0]):.1f}× | {', '.join(others)} |"
        )
    return table


def made_up_data(model: str) -> dict[str, Any]:
    import numpy as np

    random = np.random.default_rng(0)
    if model == "logistic":
        x = random.normal(size=(100_000, 10))
        return {
            "X": x.tolist(),
            "y": (random.logistic(size=len(x)) < x @ random.normal(size=10) / 2).astype(int).tolist(),
        }
    group, x = random.permutation(np.arange(10_000) % 1000), random.normal(size=10_000)
    y = random.normal(size=1000)[group] + x / 2 + random.normal(size=len(x))
    return {"groups": 1000, "group": (group + 1).tolist(), "x": x.tolist(), "y": y.tolist()}


def nuts_table(args: argparse.Namespace) -> list[str]:
    table = [
        "| Model | Chains | mote, s | Effective draws a second | NumPyro's | Ratio |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for model, chains in NUTS_ROWS:
        formula, data = HERE.parent / "examples" / f"{model}.mote", HERE.parent / "examples" / f"{model}.json"
        if args.models and model not in args.models:
            continue
        with tempfile.TemporaryDirectory() as folder:
            if not formula.exists():
                formula, data = HERE / "models" / formula.name, Path(folder) / data.name
                data.write_text(json.dumps(made_up_data(model)), encoding="utf-8")
            elif not data.exists() and not (data := args.posteriordb / f"{model}.data.json").exists():
                print(f"skipping {model}: there is no {data}", file=sys.stderr)
                continue
            work = ["nuts", f"--model={formula}", f"--data={data}", f"--batch={chains}"]
            ours, [best, *_] = beside_peers(args.mote, "montecarlo_peers.py", work)
        table.append(
            f"| {model} | {chains} | {ours['seconds']:.3g} | {speed(ours):,.0f} | {speed(best):,.0f} "
            f"| {speed(ours) / speed(best):.1f}× |"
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
    for name, workloads, needs in (
        ("series", SERIES_WORKLOADS, "JAX, Numba, hmmlearn and statsmodels"),
        ("montecarlo", MONTE_CARLO_WORKLOADS, "JAX, SciPy and ArviZ"),
    ):
        suite = suites.add_parser(name, help=f"needs {needs}")
        suite.set_defaults(table=timed_table, script=f"{name}_peers.py")
        suite.add_argument("--workloads", nargs="+", choices=workloads, default=workloads)
        for size in ("--batch", "--length", "--size"):
            suite.add_argument(size, type=int)
    nuts = suites.add_parser("nuts", help="needs NumPyro")
    nuts.set_defaults(table=nuts_table)
    nuts.add_argument("--models", nargs="+", help="only these rows")
    nuts.add_argument("--posteriordb", type=Path, default=Path(os.environ.get("MOTE_DATA", ".")) / "posteriordb")
    args = parser.parse_args()
    print("\n".join(args.table(args)))


if __name__ == "__main__":
    main()
