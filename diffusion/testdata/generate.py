"""Write what diffusers computes, for the Go tests to compare with.

    python generate.py FOLDER               the small fixtures that are kept beside this file
    python generate.py FOLDER CONFIG.json…  the same for other U-Nets
    python generate.py --check RUN MOTE     sample from a mote checkpoint with both, and compare

Each U-Net gets a pipeline folder that diffusers itself writes, and expected.safetensors in it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers import DDIMScheduler, DDPMPipeline, DDPMScheduler, UNet2DConditionModel, UNet2DModel
from safetensors.torch import save_file

Config = dict[str, Any]

TWO_LEVELS: Config = {
    "layers_per_block": 1,
    "time_embedding_dim": 8,
    "down_block_types": ["DownBlock2D", "AttnDownBlock2D"],
    "up_block_types": ["AttnUpBlock2D", "UpBlock2D"],
}
CROSS: Config = {
    "_class_name": "UNet2DConditionModel",
    "layers_per_block": 1,
    "time_embedding_dim": 8,
    "in_channels": 2,
    "out_channels": 2,
}
PLAIN: Config = {"down_block_types": ["DownBlock2D"] * 3, "up_block_types": ["UpBlock2D"] * 3}

# Between them these set every key that changes the result. Groups straddle the joins.
SMALL: dict[str, tuple[Config, Config]] = {
    "adagn": (
        TWO_LEVELS | {
            "sample_size": [12, 6], "in_channels": 1, "out_channels": 1, "block_out_channels": [6, 9],
            "norm_num_groups": 3, "attention_head_dim": 4, "resnet_time_scale_shift": "scale_shift",
            "num_class_embeds": 4,
        },
        {"beta_schedule": "scaled_linear", "prediction_type": "v_prediction", "clip_sample": False},
    ),
    "ddpm": (
        TWO_LEVELS | {
            "sample_size": 10, "block_out_channels": [4, 8], "layers_per_block": 2, "norm_num_groups": 2,
            "attention_head_dim": None, "downsample_padding": 0, "flip_sin_to_cos": False, "freq_shift": 1,
            "norm_eps": 1e-2,
        },
        {},
    ),
    "scaled": (
        TWO_LEVELS | {
            "sample_size": 4, "in_channels": 2, "out_channels": 2, "block_out_channels": [5, 5],
            "norm_num_groups": 1, "attn_norm_num_groups": 5, "attention_head_dim": 1, "time_embedding_dim": None,
            "resnet_time_scale_shift": "scale_shift", "center_input_sample": True, "mid_block_scale_factor": 1.5,
        },
        {"beta_schedule": "squaredcos_cap_v2", "prediction_type": "sample", "clip_sample_range": 0.5},
    ),
    "plain": (
        PLAIN | {
            "sample_size": [8, 20], "block_out_channels": [4, 4, 6], "layers_per_block": 1, "norm_num_groups": 2,
            "mid_block_type": None,
        },
        {"beta_end": 0.01},
    ),
    # Only the blocks with attention heed downsample_type and upsample_type.
    "resampling": (
        {
            "sample_size": [8, 16], "block_out_channels": [4, 4, 4, 6], "layers_per_block": 1, "norm_num_groups": 2,
            "down_block_types": ["ResnetDownsampleBlock2D", "DownBlock2D", "AttnDownBlock2D", "DownBlock2D"],
            "up_block_types": ["AttnUpBlock2D", "UpBlock2D", "ResnetUpsampleBlock2D", "UpBlock2D"],
            "downsample_type": "resnet", "upsample_type": "resnet", "attention_head_dim": 2, "time_embedding_dim": 4,
            "mid_block_type": None, "dropout": 0.1,
        },
        {},
    ),
    "cross": (
        CROSS | {
            "sample_size": [4, 6], "block_out_channels": [6, 8], "norm_num_groups": 2, "cross_attention_dim": 5,
            "down_block_types": ["CrossAttnDownBlock2D", "DownBlock2D"],
            "up_block_types": ["UpBlock2D", "CrossAttnUpBlock2D"],
            "attention_head_dim": [2, 4], "norm_eps": 1e-2, "mid_block_scale_factor": 1.5,
        },
        {},
    ),
    "deep-cross": (
        CROSS | {
            "sample_size": 4, "block_out_channels": [4, 7], "norm_num_groups": 1, "cross_attention_dim": 3,
            "down_block_types": ["DownBlock2D", "CrossAttnDownBlock2D"], "up_block_types": ["UpBlock2D"] * 2,
            "attention_head_dim": 2, "transformer_layers_per_block": [1, 2], "use_linear_projection": True,
            "resnet_time_scale_shift": "scale_shift", "num_class_embeds": 3,
        },
        {"prediction_type": "v_prediction"},
    ),
}  # fmt: skip


def ddim(
    pipeline: DDPMPipeline, x: torch.Tensor, steps: int, *context: torch.Tensor, guidance: float = 1, classes: int = 0
) -> torch.Tensor:
    scheduler = DDIMScheduler.from_config(pipeline.scheduler.config, timestep_spacing="trailing")
    scheduler.set_timesteps(steps)
    labels = torch.arange(len(x)) % classes if classes else None
    with torch.no_grad():
        for t in scheduler.timesteps:
            output = pipeline.unet(x, t, *context, class_labels=labels).sample
            if guidance != 1:
                output = torch.lerp(pipeline.unet(x, t, torch.full((len(x),), classes)).sample, output, guidance)
            x = scheduler.step(output, t, x, use_clipped_model_output=True).prev_sample
    return x.clamp(-1, 1)


def write_unet(folder: Path, unet: Config, schedule: Config) -> None:
    torch.manual_seed(0)
    context_width = unet.get("cross_attention_dim")
    net = (UNet2DConditionModel if context_width else UNet2DModel).from_config(unet).eval()
    for name, parameter in net.named_parameters():
        if "norm" in name:  # else they are ones and zeros, which hide mistakes
            parameter.data += 0.2 * torch.randn_like(parameter)
    pipeline = DDPMPipeline(net, DDPMScheduler(**schedule))
    if folder.name == "resampling":  # in float16 and in shards
        net.half()
        pipeline.save_pretrained(folder, variant="fp16", max_shard_size="10KB")
        net.float()
    else:
        pipeline.save_pretrained(folder)

    size, classes = net.config.sample_size, net.config.num_class_embeds or 0
    x = torch.randn(3, net.config.in_channels, *([size] * 2 if isinstance(size, int) else size))
    target, timesteps = torch.randn_like(x), torch.tensor([0, 417, 999])
    context = [torch.randn(3, 7, context_width, requires_grad=True)] if context_width else []
    output = net(x, timesteps, *context, class_labels=torch.arange(3) if classes else None).sample
    torch.nn.functional.mse_loss(output, target).backward()
    expected = {"x": x, "target": target, "timesteps": timesteps.float(), "output": output.detach()}
    if context:
        expected |= {"context": context[0].detach().flatten(1), "gradient.context.weight": context[0].grad.flatten(1)}
        save_file({str(i): row.detach().clone() for i, row in enumerate(context[0])}, folder / "prompts.safetensors")
    expected["ddim"] = ddim(pipeline, x, 4, *context, classes=classes)
    expected |= {f"gradient.{name}": p.grad for name, p in net.named_parameters()}
    save_file({name: t.contiguous() for name, t in expected.items()}, folder / "expected.safetensors")


def scheduler_steps(scheduler: DDPMScheduler | DDIMScheduler, steps: int, **options: object) -> Config:
    """Some steps of one pixel, each as [x, network output, noise, next x]."""
    scheduler.set_timesteps(steps)
    rows = {}
    for i in sorted({0, 1, steps // 2, steps - 2, steps - 1}):
        x, output, t = torch.tensor([[0.7]]), torch.tensor([[0.4]]), scheduler.timesteps[i]
        noise = torch.randn(1, generator=torch.Generator().manual_seed(i))
        result = scheduler.step(output, t, x, generator=torch.Generator().manual_seed(i), **options).prev_sample
        rows[i] = [float(v) for v in (x, output, noise, result)]
    sampler = "ddpm" if isinstance(scheduler, DDPMScheduler) else "ddim"
    return {"config": scheduler.config, "method": sampler, "steps": steps, "eta": options.get("eta", 0), "rows": rows}


def write_schedulers(path: Path) -> None:
    grids = []
    for spacing in ("leading", "trailing", "linspace"):
        for steps in (1, 2, 7, 16, 20, 48, 61, 80, 144, 240):
            scheduler = DDPMScheduler(timestep_spacing=spacing)
            scheduler.set_timesteps(steps)
            # For some counts, rounding gives the trailing grid an extra t = -1.
            grids.append({"spacing": spacing, "timesteps": scheduler.timesteps.tolist()[:steps]})
    recompute = {"use_clipped_model_output": True}
    cases = [
        scheduler_steps(DDPMScheduler(), 1000),
        scheduler_steps(DDPMScheduler(variance_type="fixed_large", clip_sample=False), 1000),
        scheduler_steps(DDPMScheduler(beta_schedule="squaredcos_cap_v2"), 7),
        scheduler_steps(DDIMScheduler(steps_offset=1, set_alpha_to_one=False), 10, eta=0.5, **recompute),
        scheduler_steps(DDIMScheduler(5, trained_betas=[0.1, 0.2, 0.3, 0.5, 0.9]), 5, eta=1.0, **recompute),
    ]
    path.write_text(json.dumps({"grids": grids, "steps": cases}) + "\n", encoding="utf-8")


def check(run: Path, mote: str) -> None:
    pipeline = DDPMPipeline.from_pretrained(run)
    record = json.loads((run / "mote.json").read_text(encoding="utf-8"))
    guidance = 1 if record["no_class_row"] is None else 2
    config = pipeline.unet.config
    size = [config.sample_size] * 2 if isinstance(config.sample_size, int) else config.sample_size
    noise = torch.randn(10, config.in_channels, *size, generator=torch.Generator().manual_seed(0))
    with tempfile.TemporaryDirectory() as folder:
        start, out = f"{folder}/noise.npy", f"{folder}/out.npy"
        np.save(start, noise.numpy())
        options = ["--sampler", "ddim", "--steps", "20", "--spacing", "trailing", "--guidance", str(guidance)]
        subprocess.run([mote, "sample", run, *options, "--noise", start, "--out", out], check=True)
        got = torch.from_numpy(np.load(out))
    want = ddim(pipeline, noise, 20, guidance=guidance, classes=record["classes"])
    error = float((got - want).norm() / want.norm())
    print(f"diffusers and mote differ by {error:.2g}")
    if not error < 1e-3:
        sys.exit(1)


def main() -> None:
    if sys.argv[1] == "--check":
        check(Path(sys.argv[2]), sys.argv[3])
        return
    folder, configs = Path(sys.argv[1]), [Path(arg) for arg in sys.argv[2:]]
    unets = {path.stem: (json.loads(path.read_text(encoding="utf-8")), dict[str, Any]()) for path in configs}
    for name, (unet, schedule) in (unets or SMALL).items():
        write_unet(folder / name, unet, schedule)
    write_schedulers(folder / "schedulers.json")


if __name__ == "__main__":
    main()
