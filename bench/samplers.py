"""Print the table of quality against steps in docs/sampling.md.

    python bench/samplers.py FOLDER [--checkpoint RUN] [--guidance 2] [--data SOURCE] [--n 500] [FLAGS FOR MOTE…]

Every sampler starts from the same noise. FOLDER keeps the images and their scores, so a second run goes on
from where the first stopped; use a new one for another model or other flags.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np

CONVERGED = "--sampler unipc --order 3", 60
FEW = 5, 10, 15
SAMPLERS = {
    "--sampler ddim": (*FEW, 20, 50),
    "--sampler unipc": (*FEW, 20),
    "--sampler unipc --order 3": FEW,
    "--sampler dpm++": FEW,
    "--sampler dpm++ --order 3": FEW,
    "--sampler unipc --spacing spanning": FEW,
    "--sampler unipc --spacing logsnr": FEW,
    "--sampler unipc --spacing karras": FEW,
    "--sampler dpm++ --eta 1": FEW,
    "--sampler ddpm": FEW,
    "--sampler unipc --correctors 1": FEW,
}
STOCHASTIC = "--eta", "ddpm", "--correctors"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mote", default="bin/mote")
    parser.add_argument("--checkpoint", default="internal/builtin/model")
    parser.add_argument("--guidance", default="2")
    parser.add_argument("--data", default="mnist")
    parser.add_argument("--n", default="500")
    args, common = parser.parse_known_args()

    def mote(*words: str | Path) -> str:
        return subprocess.run([args.mote, *words, *common], check=True, stdout=subprocess.PIPE, text=True).stdout

    def draw(flags: str, steps: int) -> Path:
        path = Path(args.folder, "_".join([*flags.replace("--", "").split(), f"{steps}.npy"]))
        if not path.exists():
            options = f"{flags} --steps {steps} --n {args.n} --guidance {args.guidance}"
            mote("sample", args.checkpoint, *options.split(), "--out", path)
        return path

    def scores(images: Path, of: str = "samples") -> str:
        path = images.with_suffix(".json")
        if not path.exists():
            options = "--images", images, "--data", args.data, "--only", "quality", "--json"
            path.write_text(mote("eval", args.checkpoint, *options))
        result = json.loads(path.read_text())[of]
        return f"{result['frechet']:.2f} | {result['accuracy']:.1%}"

    converged = draw(*CONVERGED)
    print("| Flags | Steps | Error | Fréchet | Accuracy |\n|---|--:|--:|--:|--:|")
    for flags, counts in SAMPLERS.items():
        for steps in counts:
            images = draw(flags, steps)
            errors = np.sqrt(np.square(np.load(images) - np.load(converged)).mean(axis=(1, 2, 3)))
            error = "" if any(word in flags for word in STOCHASTIC) else f"{errors.mean():.3f}"
            label = f"`{flags}`" if steps == counts[0] else ""
            print(f"| {label} | {steps} | {error} | {scores(images)} |", flush=True)
    print(f"| Converged | {CONVERGED[1]} | 0 | {scores(converged)} |")
    print(f"| Real held-out images | | | {scores(converged, 'held_out')} |")


if __name__ == "__main__":
    main()
