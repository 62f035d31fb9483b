"""Score sampled digits with a classifier: are they the digits asked for, and as varied as real ones?

    mote sample RUN --n 500 --guidance 2 --out samples.npy
    python bench/quality.py MNIST_FOLDER samples.npy

Image i must be of class i mod 10. The classifier is trained once, and kept beside the samples.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
import scipy.linalg
import torch
from torch import nn


def read_split(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    def read(name: str, header: int) -> torch.Tensor:
        data = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
        return torch.from_numpy(np.frombuffer(data, np.uint8, offset=header).copy())

    return read("images-idx3", 16).view(-1, 1, 28, 28) / 127.5 - 1, read("labels-idx1", 8).long()


def classifier(folder: Path, saved: Path) -> nn.Sequential:
    torch.manual_seed(0)
    net = nn.Sequential(
        nn.Conv2d(1, 32, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Dropout(0.3), nn.Linear(1024, 64), nn.ReLU(), nn.Linear(64, 10),
    )  # fmt: skip
    if not saved.exists():
        images, labels = read_split(folder, "train")
        batches = [b for _ in range(4) for b in torch.randperm(len(images)).split(128)]
        optimizer = torch.optim.AdamW(net.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, len(batches))
        for batch in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(net(images[batch]), labels[batch]).backward()
            optimizer.step()
            schedule.step()
        torch.save(net.state_dict(), saved)
    net.load_state_dict(torch.load(saved))
    return net.eval().requires_grad_(False)


def spread(points: torch.Tensor, labels: torch.Tensor) -> float:
    """The mean distance between two points of one class."""
    return float(np.mean([torch.pdist(points[labels == k].flatten(1)).mean() for k in range(10)]))


def frechet(a: torch.Tensor, b: torch.Tensor) -> float:
    first, second = a.double().T.cov().numpy(), b.double().T.cov().numpy()
    roots = np.sqrt(np.abs(scipy.linalg.eigvals(first @ second))).sum()
    return float(((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(first + second) - 2 * roots)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mnist", type=Path, help="folder of MNIST's four gzipped IDX files")
    parser.add_argument("samples", type=Path, nargs="+")
    args = parser.parse_args()

    net = classifier(args.mnist, args.samples[0].with_name("classifier.pt"))
    real, real_labels = read_split(args.mnist, "t10k")
    real_features = net[:-1](real)
    sets = {"real test digits": (real, real_labels)}
    for path in args.samples:
        images = torch.from_numpy(np.load(path))
        sets[str(path)] = images, torch.arange(len(images)) % 10
    for name, (images, labels) in sets.items():
        features = net[:-1](images)
        scores = {
            "accuracy": float((net[-1](features).argmax(1) == labels).float().mean()),
            "pixel_spread": spread(images, labels) / spread(real, real_labels),
            "feature_spread": spread(features, labels) / spread(real_features, real_labels),
            "frechet": frechet(features, real_features),
        }
        print(json.dumps({"images": name} | {key: round(value, 4) for key, value in scores.items()}))


if __name__ == "__main__":
    main()
