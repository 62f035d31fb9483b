"""Time PyTorch and diffusers on the work that `mote bench` times, and print one JSON line."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from diffusers import DDIMScheduler, DDPMScheduler, UNet2DModel

DDIM_STEPS = 10
WARM_UPS = 2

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

    def run() -> None:
        with torch.no_grad():
            x = torch.randn_like(images)
            for t in scheduler.timesteps:
                x = scheduler.step(network(x, t.to(x.device)), t, x).prev_sample

    return run


def median_seconds(work: Callable[[], None], device: str) -> float:
    """As mote does: at least five runs and two seconds, after warming up."""
    times: list[float] = []
    while len(times) < WARM_UPS + 5 or sum(times[WARM_UPS:]) < 2:
        start = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UPS:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["train", "sample"])
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--variant", choices=["eager", "channels_last", "compiled"], default="eager")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    args = parser.parse_args()

    unet = UNet2DModel.from_config(json.loads(args.model.read_text(encoding="utf-8"))).to(args.device)
    unet.train(args.workload == "train")
    size = unet.config.sample_size
    height, width = (size, size) if isinstance(size, int) else size
    images = torch.randn(args.batch, unet.config.in_channels, height, width, device=args.device)
    labels = torch.zeros(args.batch, dtype=torch.long, device=args.device) if unet.config.num_class_embeds else None
    if args.variant != "eager":
        unet = unet.to(memory_format=torch.channels_last)
        images = images.contiguous(memory_format=torch.channels_last)
    forward = torch.compile(unet) if args.variant == "compiled" else unet

    def network(x: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        return forward(x, timesteps, labels).sample

    if args.workload == "train":
        seconds = median_seconds(training(network, list(unet.parameters()), images), args.device)
    else:
        seconds = median_seconds(sampling(network, images), args.device) / DDIM_STEPS
    print(json.dumps({"device": f"PyTorch {torch.__version__} {args.variant}", "seconds": seconds}))


if __name__ == "__main__":
    main()
