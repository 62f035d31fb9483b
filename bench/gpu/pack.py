"""Compress the mote binary in the GPU bundle's folder, and add the rest. Run it with the Python that has diffusers."""

import importlib.metadata
import shutil
import sys
from pathlib import Path

BENCH = Path(__file__).parent.parent
SCRIPTS = [
    "gpu/run.py", "gpu/checks.py", "gpu/turns.py", "measure.py", "peer.py", "torch_unet.py", "series_peers.py",
    "montecarlo_peers.py", "nuts_peers.py", "nuts_models.py", "latent_peers.py", "gpu/package.py",
]  # fmt: skip

# diffusers and what it imports beyond PyTorch's and JAX's own needs.
PACKAGES = [
    "diffusers", "huggingface_hub", "safetensors", "importlib_metadata", "zipp", "packaging", "tqdm", "pyyaml",
    "requests", "urllib3", "idna", "certifi", "charset_normalizer", "httpx", "httpcore", "h11", "anyio",
]  # fmt: skip

# Python runs this at start-up. It keeps diffusers from importing what the U-Net does not need,
# which may be of the wrong version, or absent.
SITECUSTOMIZE = """
import importlib.util
import sys
from unittest.mock import MagicMock

sys.modules.update(dict.fromkeys(["transformers", "peft", "accelerate", "flax", "jax", "jaxlib", "onnxruntime"]))
if importlib.util.find_spec("PIL") is None:
    pillow = MagicMock(__version__="11.0.0", __spec__=None)
    sys.modules.update({"PIL": pillow, "PIL.Image": pillow.Image, "PIL.ImageOps": pillow.ImageOps})
"""


def copy_package(name: str, site: Path) -> None:
    try:
        files = importlib.metadata.files(name) or []
    except importlib.metadata.PackageNotFoundError:
        return  # which of these huggingface_hub uses depends on its version
    for file in files:
        native = file.suffix == ".so" and name != "safetensors"  # the others' extensions are optional
        pipeline = file.parts[:2] == ("diffusers", "pipelines") and len(file.parts) > 3  # imported only on use
        if not (native or pipeline or file.suffix == ".pyc" or file.parts[0] == "..") and Path(file.locate()).is_file():
            (site / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(file.locate()), site / file)


def main() -> None:
    bundle = Path(sys.argv[1])
    shutil.make_archive(str(bundle / "mote"), "gztar", bundle, "mote")
    (bundle / "mote").unlink()
    shutil.copytree(BENCH / "models", bundle / "models")
    for script in SCRIPTS:
        shutil.copy(BENCH / script, bundle)
    for name in ("eight_schools.mote", "eight_schools.json"):
        shutil.copy(BENCH.parent / "examples" / name, bundle / "models")
    for name in PACKAGES:
        copy_package(name, bundle / "python")
    shutil.copytree(BENCH.parent / "python/mote", bundle / "python/mote", ignore=shutil.ignore_patterns("bin", "*.pyc"))
    (bundle / "python" / "sitecustomize.py").write_text(SITECUSTOMIZE, encoding="utf-8")
    shutil.make_archive(str(bundle / "python"), "zip", bundle / "python")
    shutil.rmtree(bundle / "python")
    megabytes = sum(file.stat().st_size for file in bundle.rglob("*") if file.is_file()) / 1e6
    print(f"{bundle} holds {megabytes:.0f} MB. On the GPU machine: python3 {bundle}/run.py RESULTS")
    if megabytes >= 50:
        sys.exit("the bundle must stay under 50 MB")


if __name__ == "__main__":
    main()
