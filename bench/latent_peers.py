"""Time a network of a Stable Diffusion pipeline on the work of `mote bench unet` or `vae`. Print one JSON line."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from diffusers import AutoencoderKL, UNet2DConditionModel
from peer import CORES, Draws, await_turn, digest, report
from torch._inductor import config as inductor

TOKENS, TIMESTEP = 77, 500.0
RANDOM = Path(__file__).parent / "models" / "sd15"  # configs without weights
NAMES = {
    "eager": "PyTorch eager",
    "channels_last": "PyTorch channels_last",
    "compiled": "PyTorch compiled",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
}

Inputs = tuple[torch.Tensor, ...]
Call = Callable[[], torch.Tensor]


class Work(torch.nn.Module):  # type: ignore[misc]
    """A step of the U-Net, or the VAE's decoder."""

    def __init__(self, folder: Path, name: str, dtype: torch.dtype) -> None:
        super().__init__()
        kind = UNet2DConditionModel if name == "unet" else AutoencoderKL
        if folder == RANDOM:
            self.network = kind.from_config(kind.load_config(folder / name)).to(dtype).eval()
        else:
            variant = "fp16" if any((folder / name).glob("*.fp16*.safetensors")) else None
            self.network = kind.from_pretrained(folder / name, variant=variant, torch_dtype=dtype)

    def forward(self, latents: torch.Tensor, *conditions: torch.Tensor) -> torch.Tensor:
        if conditions:
            return self.network(latents, *conditions).sample
        return self.network.decode(latents / self.network.config.scaling_factor).sample


def draw(args: argparse.Namespace) -> Inputs:
    """As latent.go draws them."""
    draws = Draws()
    inputs = [draws.normal(args.batch, args.size, args.size, 4).transpose(0, 3, 1, 2)]
    if args.workload == "unet":
        width = UNet2DConditionModel.load_config(args.model / "unet")["cross_attention_dim"]
        inputs += [np.full(args.batch, TIMESTEP), draws.normal(args.batch, TOKENS, width)]
    return tuple(torch.tensor(x, dtype=torch.float32).contiguous() for x in inputs)


def in_pytorch(args: argparse.Namespace, inputs: Inputs) -> Call:
    dtype = torch.bfloat16 if args.bf16 else torch.float32
    work = Work(args.model, args.workload, dtype).to(args.device)
    latents, *conditions = (x.to(args.device, dtype) for x in inputs)
    if args.variant != "eager":
        work, latents = (x.to(memory_format=torch.channels_last) for x in (work, latents))
    forward = torch.compile(work) if args.variant == "compiled" else work
    return lambda: forward(latents, *conditions).float().cpu()


def export(args: argparse.Namespace, inputs: Inputs) -> Path:
    """Exporting takes minutes, so its files are kept beside the pipeline, and another process times them."""
    folder = Path(f"{args.model}-{args.workload}-{args.variant}-{args.batch}x{args.size}")
    path = folder / ("model.onnx" if args.variant == "onnxruntime" else "model.xml")
    if args.export and not path.exists():
        folder.mkdir(exist_ok=True)
        work = Work(args.model, args.workload, torch.float32).eval()
        if args.variant == "onnxruntime":
            torch.onnx.export(work, inputs, str(path), dynamo=False, opset_version=17)
        else:
            import openvino

            model = openvino.convert_model(work, example_input=inputs, input=[x.shape for x in inputs])
            openvino.save_model(model, path, compress_to_fp16=False)
    return path


def exported(args: argparse.Namespace, inputs: Inputs) -> Call:
    path, arrays = export(args, inputs), [x.numpy() for x in inputs]
    torch.set_num_threads(1)  # or else PyTorch's idle threads would spin on the runtime's cores
    if args.variant == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = CORES
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        feed = {given.name: x for given, x in zip(session.get_inputs(), arrays, strict=True)}
        return lambda: torch.from_numpy(session.run(None, feed)[0])

    import openvino

    precision = "bf16" if args.bf16 else "f32"
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": CORES, "ENABLE_HYPER_THREADING": True}
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda: torch.from_numpy(request.infer(arrays, True, True)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["unet", "vae"])
    parser.add_argument("--model", type=Path, default=RANDOM, help="a diffusers pipeline")
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--size", type=int, default=64, help="the side of the latents")
    parser.add_argument("--variant", choices=NAMES, default="eager")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--export", action="store_true", help="only write the files of an exported variant")
    args = parser.parse_args()
    inductor.freezing = True  # so that compiling packs the weights once
    torch.set_grad_enabled(False)
    inputs = draw(args)
    if args.export:
        export(args, inputs)
        return
    call = exported(args, inputs) if args.variant in ("onnxruntime", "openvino") else in_pytorch(args, inputs)
    output = call()
    await_turn()
    times = []
    for _ in range(3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    answer = digest(output.permute(0, 2, 3, 1).numpy())
    rounding = float(output.square().mean().sqrt()) * (0.02 if args.bf16 or args.device == "cuda" else 2e-5)
    checks = {} if args.model == RANDOM else {"answer": answer, "errors": rounding}
    report(NAMES[args.variant] + " bf16" * args.bf16, statistics.median(times), **checks)


if __name__ == "__main__":
    main()
