"""Time diffusers' U-Net or DiT, in PyTorch or exported, on the work that `mote bench` times. Print one JSON line."""

import argparse
import io
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from diffusers import DDIMScheduler, DDPMScheduler, DiTTransformer2DModel, UNet2DConditionModel, UNet2DModel
from peer import await_turn, report

DDIM_STEPS = 10
WARM_UPS = 3
CONTEXT_TOKENS = 16
EXPORTED = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
NAMES = {variant: f"PyTorch {variant}" for variant in ("eager", "channels_last", "compiled")} | EXPORTED

Network = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def training(network: Network, parameters: list[torch.Tensor], images: torch.Tensor) -> Callable[[], None]:
    """Noising, forward, backward, clipping, AdamW and the moving average."""
    scheduler = DDPMScheduler()
    optimizer = torch.optim.AdamW(parameters, lr=1e-4, fused=True)
    average = [p.detach().clone() for p in parameters]

    def step() -> None:
        noise = torch.randn_like(images)
        timesteps = torch.randint(1000, (len(images),), device=images.device)
        predicted = network(scheduler.add_noise(images, noise, timesteps), timesteps)
        torch.nn.functional.mse_loss(predicted, noise).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(average, parameters, 1e-3)

    return step


def sampling(network: Network, images: torch.Tensor) -> Callable[[], None]:
    scheduler = DDIMScheduler()
    scheduler.set_timesteps(DDIM_STEPS)
    on_device = scheduler.timesteps.to(images.device)  # so that no step waits for a copy

    def run() -> None:
        with torch.no_grad():
            x = torch.randn_like(images)
            for t, placed in zip(scheduler.timesteps, on_device, strict=True):
                x = scheduler.step(network(x, placed), t, x).prev_sample

    return run


def exported(unet: torch.nn.Module, runtime: str, images: torch.Tensor, labels: torch.Tensor | None) -> Network:
    """The U-Net at a fixed batch, with its weights as constants, in float32 and on every core."""

    class Step(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.unet = unet

        def forward(self, x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
            return self.unet(x, t, class_labels=labels).sample

    model = io.BytesIO()
    torch.onnx.export(Step().eval(), (images, torch.tensor([1])), model, input_names=["x", "t"], dynamo=False)
    cores = torch.get_num_threads()
    torch.set_num_threads(1)  # or else PyTorch's idle threads would spin on the runtime's cores
    if runtime == "onnxruntime":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores
        session = onnxruntime.InferenceSession(model.getvalue(), options, ["CPUExecutionProvider"])
        return lambda x, t: torch.from_numpy(session.run(None, {"x": x.numpy(), "t": t.reshape(1).numpy()})[0])

    import openvino

    core = openvino.Core()
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": cores, "ENABLE_HYPER_THREADING": True}
    request = core.compile_model(core.read_model(model.getvalue()), "CPU", settings).create_infer_request()
    return lambda x, t: torch.from_numpy(request.infer([x.numpy(), t.reshape(1).numpy()], True, True)[0])


def median_seconds(work: Callable[[], None], device: str) -> float:
    """As mote does: at least five runs and two seconds, after warming up. A GPU's host may run some calls ahead."""
    queue = 4 if device == "cuda" else 1

    def timed() -> float:
        start = time.perf_counter()
        for _ in range(queue):
            work()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / queue

    for _ in range(WARM_UPS):
        timed()
    await_turn()
    times: list[float] = []
    while len(times) < 5 or queue * sum(times) < 2:
        times.append(timed())
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["train", "sample"])
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--variant", choices=NAMES, default="eager")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--bf16", action="store_true", help="in place of float32, or of TF32 on a GPU")
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = True

    config = json.loads(args.model.read_text(encoding="utf-8"))
    context_width = config.get("cross_attention_dim")
    is_dit = config.get("_class_name") == "DiTTransformer2DModel"
    kind = DiTTransformer2DModel if is_dit else UNet2DConditionModel if context_width else UNet2DModel
    unet = kind.from_config(config).to(args.device)
    context = [torch.randn(args.batch, CONTEXT_TOKENS, context_width, device=args.device)] if context_width else []
    unet.train(args.workload == "train")
    for block in unet.transformer_blocks if is_dit else []:
        block.norm1.emb.class_embedder.eval()  # or else each block would drop labels by itself
    size = unet.config.sample_size
    height, width = (size, size) if isinstance(size, int) else size
    images = torch.randn(args.batch, unet.config.in_channels, height, width, device=args.device)
    labelled = is_dit or unet.config.num_class_embeds
    labels = torch.zeros(args.batch, dtype=torch.long, device=args.device) if labelled else None
    timestep = torch.tensor(500, device=args.device)
    with torch.no_grad():
        expected = unet(images, timestep.reshape(1), *context, class_labels=labels).sample
    if args.variant in ("channels_last", "compiled"):
        unet = unet.to(memory_format=torch.channels_last)
        images = images.contiguous(memory_format=torch.channels_last)
    # Sampling needs no master weights, so it spares autocast's conversions.
    stored = torch.bfloat16 if args.bf16 and args.workload == "sample" else torch.float32
    unet = unet.to(stored)
    cuda_graphs = "reduce-overhead" if args.device == "cuda" else None
    forward = torch.compile(unet, mode=cuda_graphs) if args.variant == "compiled" else unet

    def in_pytorch(x: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        with torch.autocast(args.device, torch.bfloat16, enabled=args.bf16 and args.workload == "train"):
            timesteps = timesteps.reshape(-1) if is_dit else timesteps
            return forward(x.to(stored), timesteps, *context, class_labels=labels).sample.float()

    network = exported(unet, args.variant, images, labels) if args.variant in EXPORTED else in_pytorch
    with torch.set_grad_enabled(args.workload == "train"):
        output = network(images, timestep.repeat(args.batch) if args.workload == "train" else timestep).detach()
    difference = float((output - expected).norm() / expected.norm())
    if not difference < (1e-4 if args.device == "cpu" and not args.bf16 else 0.1):
        sys.exit(f"{args.variant} differs from eager PyTorch by {difference:.2g}")

    if args.workload == "train":
        seconds = median_seconds(training(network, list(unet.parameters()), images), args.device)
    else:
        seconds = median_seconds(sampling(network, images), args.device) / DDIM_STEPS
    report(NAMES[args.variant], seconds)


if __name__ == "__main__":
    main()
