"""The scripts that a user would write in place of `mote train` and `mote sample`.

torch_commands.py SCRIPT ARGUMENT…
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from diffusers import DDIMScheduler, DDPMPipeline, DDPMScheduler, DiffusionPipeline, UNet2DModel
from torch_unet import training


def train(data: str, config: str, steps: str) -> None:
    """It leaves out mote's previews, plots, held-out loss and saved optimiser."""
    unet = UNet2DModel.from_config(json.loads(Path(config).read_text(encoding="utf-8")))
    images, batch = torch.from_numpy(np.load(data))[:, None] / 127.5 - 1, torch.empty(64, 1, 28, 28)
    labels = torch.zeros(64, dtype=torch.long) if unet.config.num_class_embeds else None
    step = training(lambda x, t: unet(x, t, labels).sample, list(unet.parameters()), batch)
    for _ in range(int(steps)):
        batch.copy_(images[torch.randint(len(images), (64,))])
        step()
    DDPMPipeline(unet, DDPMScheduler()).save_pretrained("run")


def sample(folder: str, noise: str) -> None:
    """DDIM, since diffusers' UniPC does not clip as mote's does, and so draws other images."""
    unet = UNet2DModel.from_pretrained(folder, subfolder="unet")
    scheduler = DDIMScheduler.from_pretrained(folder, subfolder="scheduler")
    scheduler.set_timesteps(20)
    x, labels = torch.from_numpy(np.load(noise)), torch.cat([torch.arange(64) % 10, torch.full((64,), 10)])
    with torch.no_grad():
        for t in scheduler.timesteps:
            with_class, without = unet(torch.cat([x, x]), t, labels).sample.chunk(2)
            guided = without + 2 * (with_class - without)
            x = scheduler.step(guided, t, x, use_clipped_model_output=True).prev_sample
    np.save("x.npy", x.clamp(-1, 1).numpy())


def draw(folder: str, prompt: str, steps: str, latents: str) -> None:
    """In float32 and channels-last, which is the fastest way that needs no export."""
    pipeline = DiffusionPipeline.from_pretrained(folder, variant="fp16", torch_dtype=torch.float32)
    pipeline.scheduler = DDIMScheduler.from_config(pipeline.scheduler.config, clip_sample=False)
    for network in (pipeline.unet, pipeline.vae):
        network.to(memory_format=torch.channels_last)
    start = torch.from_numpy(np.load(latents))
    images = pipeline(prompt, num_inference_steps=int(steps), latents=start, output_type="pt").images
    np.save("x.npy", (2 * images - 1).numpy())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
