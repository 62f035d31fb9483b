"""Write pipelines and what diffusers draws from them, for the Go tests to compare with.

    python generate.py FOLDER              the tiny fixtures that are kept beside this file
    python generate.py FOLDER sd15 xl…     those families at their true shapes, on small pictures

Each pipeline's folder gets cases.json, and expected.safetensors with each case's pictures and each network's output.
diffusers is given mote's noise, and the mean of the autoencoder's posterior.
"""

import copy
import itertools
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import diffusers
import families
import loras
import numpy as np
import torch
from diffusers.models.autoencoders.vae import DiagonalGaussianDistribution
from families import Config
from safetensors.torch import save_file

PROMPTS = ["a lighthouse at dusk", "two cats, asleep"]
START_NOISE, STEP_NOISE = 5, 6  # as in internal/philox

SCHEDULERS = {
    "ddim": "DDIMScheduler", "ddpm": "DDPMScheduler", "pndm": "PNDMScheduler", "euler": "EulerDiscreteScheduler",
    "euler-a": "EulerAncestralDiscreteScheduler", "heun": "HeunDiscreteScheduler", "lcm": "LCMScheduler",
    "dpm++": "DPMSolverMultistepScheduler", "unipc": "UniPCMultistepScheduler",
}  # fmt: skip

# A case has the fields of Go's options. Without any, both take the pipeline's own defaults.
TINY: dict[str, dict[str, Config]] = {
    "sd15": {
        "usual": {},
        "odd size": {"steps": 6, "size": [14, 22], "count": 2, "negative": "fog", "guidance": 3},
        "one step": {"steps": 1, "spacing": "trailing"},
        "ddim": {"steps": 5, "method": "ddim", "eta": 0.5},
        "ddpm": {"steps": 5, "method": "ddpm"},
        "euler": {"steps": 6, "method": "euler"},
        "euler karras": {"steps": 6, "method": "euler", "spacing": "karras"},
        "euler-a": {"steps": 6, "method": "euler-a", "count": 2},
        "heun": {"steps": 5, "method": "heun"},
        "dpm++ karras": {"steps": 6, "method": "dpm++", "spacing": "karras"},
        "sde": {"steps": 6, "method": "dpm++", "eta": 1},
        "unipc": {"steps": 6, "method": "unipc", "spacing": "leading"},
        "lcm": {"steps": 3, "method": "lcm", "guidance": 1},
        "picture": {"steps": 10, "method": "ddim", "strength": 0.65},
        "mask": {"steps": 6, "strength": 1, "masked": True},
        "kohya": {"steps": 2, "loras": {"kohya": 0.8}},
        "two loras": {"steps": 2, "loras": {"peft": 1, "processors": -0.5}},
    },
    "sd21": {"usual": {}, "pndm": {"steps": 7, "method": "pndm"}, "euler": {"steps": 5, "method": "euler"}},
    "turbo": {
        "usual": {"peer": {"num_inference_steps": 1, "guidance_scale": 0}},
        "picture": {"strength": 0.5, "peer": {"num_inference_steps": 2, "guidance_scale": 0}},
        "euler-a": {"steps": 4, "method": "euler-a", "guidance": 0},
    },
    "xl": {
        "usual": {},
        "negative": {"steps": 4, "size": [18, 12], "count": 2, "negative": "fog"},
        "mask": {"steps": 8, "strength": 0.8, "masked": True, "guidance": 4},
        "kohya": {"steps": 2, "loras": {"kohya": 1}},
        "peft": {"steps": 2, "loras": {"peft": 0.7}},
    },
    "inpainting": {
        "usual": {"strength": 1, "masked": True},
        "gentle": {"steps": 10, "strength": 0.5, "masked": True, "count": 2},
    },
    "lcm": {"usual": {}, "picture": {"steps": 3, "strength": 0.6, "guidance": 4}},
    "distilled": {"usual": {}, "picture": {"steps": 8, "strength": 0.5}},
    "refiner": {"picture": {"steps": 10, "strength": 0.3}},
}


def true_cases(family: str) -> dict[str, Config]:
    case: Config = {"steps": 2, "size": [96, 72]}
    more: dict[str, Config] = {
        "sd15": {"loras": {"kohya": 1}},
        "turbo": {"guidance": 0},
        "inpainting": {"strength": 1, "masked": True},
        "xl": {"negative": "fog"},
    }
    return {"small": case | more.get(family, {})}


def normals(purpose: int, item: int, step: int, count: int) -> torch.Tensor:
    """mote's noise for the seed 0: Philox4x32-10, and the Box-Muller transform."""
    blocks, low = (count + 3) // 4, 2**32 - 1
    c = [np.arange(blocks, dtype=np.uint64), *(np.full(blocks, word, np.uint64) for word in (item, step, purpose))]
    for i in range(10):
        a, b = 0xD2511F53 * c[0], 0xCD9E8D57 * c[2]
        c = [b >> 32 ^ c[1] ^ (i * 0x9E3779B9 & low), b & low, a >> 32 ^ c[3] ^ (i * 0xBB67AE85 & low), a & low]
    u = ((np.stack(c, 1) >> 9) + 0.5) / 2**23
    radius, angle = np.sqrt(-2 * np.log(u[:, ::2])), 2 * np.pi * u[:, 1::2]
    return torch.tensor(np.stack([radius * np.cos(angle), radius * np.sin(angle)], 2).ravel()[:count]).float()


def start_noise(shape: tuple[int, ...], **_: object) -> torch.Tensor:
    return torch.stack([normals(START_NOISE, i, 0, int(np.prod(shape[1:]))) for i in range(shape[0])]).view(shape)


def step_noise() -> Callable[..., torch.Tensor]:
    steps = itertools.count()

    def draw(shape: tuple[int, ...], **_: object) -> torch.Tensor:
        (n, c, h, w), step = shape, next(steps)
        channels_last = torch.stack([normals(STEP_NOISE, i, step, c * h * w) for i in range(n)])
        return channels_last.view(n, h, w, c).permute(0, 3, 1, 2)

    return draw


def pipeline_for(base: diffusers.DiffusionPipeline, case: Config, folder: Path) -> diffusers.DiffusionPipeline:
    """The class for a case's task, with its scheduler and LoRAs, as a user of diffusers would set it up."""
    auto = diffusers.AutoPipelineForImage2Image if "strength" in case else diffusers.AutoPipelineForText2Image
    auto = diffusers.AutoPipelineForInpainting if case.get("masked") else auto
    pipeline = auto.from_pipe(copy.deepcopy(base) if "loras" in case else base)
    pipeline.set_progress_bar_config(disable=True)
    settings: Config = {}
    if "spacing" in case:
        settings = {"use_karras_sigmas": True} if case["spacing"] == "karras" else {"timestep_spacing": case["spacing"]}
    if case.get("method") == "dpm++" and case.get("eta"):
        settings["algorithm_type"] = "sde-dpmsolver++"
    if case.get("method") in ("ddim", "ddpm", "pndm"):  # The classes' own defaults are not for latents.
        settings |= {"clip_sample": False, "skip_prk_steps": True}
    scheduler = getattr(diffusers, SCHEDULERS[case["method"]]) if "method" in case else type(base.scheduler)
    pipeline.scheduler = scheduler.from_config(json.loads(scheduler_file(folder).read_text("utf-8")) | settings)
    for name in case.get("loras", {}):
        loras.WRITERS[name](base, folder / f"{name}.safetensors", 0.2 if base.unet.config.sample_size < 64 else 0.05)
        pipeline.load_lora_weights(str(folder), weight_name=f"{name}.safetensors", adapter_name=name)
    if "loras" in case:
        pipeline.set_adapters(list(case["loras"]), list(case["loras"].values()))
    return pipeline


def scheduler_file(folder: Path) -> Path:
    return folder / "scheduler" / "scheduler_config.json"


def write_scheduler(base: diffusers.DiffusionPipeline, family: families.Family, folder: Path) -> None:
    """Published configs leave many keys out, and each class then has its own default."""
    scheduler_file(folder).parent.mkdir(parents=True, exist_ok=True)
    config = {"_class_name": type(base.scheduler).__name__} | family.schedule
    scheduler_file(folder).write_text(json.dumps(config, indent=2) + "\n", "utf-8")


def draw(base: diffusers.DiffusionPipeline, case: Config, folder: Path, inputs: Config) -> torch.Tensor:
    pipeline, count = pipeline_for(base, case, folder), case.get("count", 1)
    names = {"steps": "num_inference_steps", "guidance": "guidance_scale", "strength": "strength", "eta": "eta"}
    options = {names[key]: value for key, value in case.items() if key in names} | case.get("peer", {})
    if "negative" in case:
        options["negative_prompt"] = [case["negative"]] * count
    if "strength" in case:
        options["image"] = (inputs["picture"] + 1) / 2
    if case.get("masked"):
        options["mask_image"] = inputs["mask"]
        options["height"], options["width"] = inputs["mask"].shape[2:]
    elif "size" in case:
        options["height"], options["width"] = case["size"]
    with ExitStack() as stack:
        for part, noise in (pipeline, start_noise), (pipeline.scheduler, step_noise()):
            stack.enter_context(mock.patch(f"{type(part).__module__}.randn_tensor", noise, create=True))
        stack.enter_context(mock.patch.object(DiagonalGaussianDistribution, "sample", lambda d, *_, **__: d.mode()))
        stack.enter_context(mock.patch.object(pipeline, "check_inputs"))  # It wants multiples of 8, whatever the VAE.
        return 2 * pipeline(prompt=PROMPTS[:count], output_type="pt", **options).images - 1


def components(pipeline: diffusers.DiffusionPipeline, picture: torch.Tensor) -> Config:
    """One run of the U-Net on latents with odd sides, and one of each half of the autoencoder."""
    unet, vae = pipeline.unet.config, pipeline.vae.config
    x, timesteps = torch.randn(2, unet.in_channels, 9, 6), torch.tensor([981, 17.5])
    tensors = {"x": x, "timesteps": timesteps, "context": torch.randn(2, 5, unet.cross_attention_dim)}
    options: Config = {}
    if unet.addition_embed_type:
        pooled = unet.projection_class_embeddings_input_dim - 3 * unet.addition_time_embed_dim
        tensors |= {"pooled": torch.randn(2, pooled), "sizes": torch.tensor([[1024, 0, 768], [512, 16, 2.5]])}
        options["added_cond_kwargs"] = {"text_embeds": tensors["pooled"], "time_ids": tensors["sizes"]}
    if unet.time_cond_proj_dim:
        tensors["guidance"] = torch.tensor([8.5, 2])
        features = pipeline.get_guidance_scale_embedding(tensors["guidance"] - 1, unet.time_cond_proj_dim)
        options["timestep_cond"] = features
    tensors["output"] = pipeline.unet(x, timesteps, tensors["context"], **options).sample
    tensors |= {name: tensors[name].permute(0, 2, 3, 1) for name in ("x", "output")}

    encoded = pipeline.vae.encode(picture)
    z = encoded.latent_dist.mode() if "latent_dist" in encoded else encoded.latents
    mean = torch.tensor(vae.get("latents_mean") or [0.0]).view(-1, 1, 1)
    deviation = torch.tensor(vae.get("latents_std") or [1.0]).view(-1, 1, 1)
    tensors["latents"] = (z - mean) / deviation * vae.scaling_factor
    return tensors | {"decoded": pipeline.vae.decode(z).sample}


def write(folder: Path, family: families.Family, cases: dict[str, Config], size: tuple[int, int]) -> None:
    pipeline = families.build(family)
    write_scheduler(pipeline, family, folder)
    mask = torch.zeros(1, 1, *size)
    mask[..., 3 : size[0] - 4, 5:] = 0.8
    inputs = {"picture": 2 * torch.rand(1, 3, *size) - 1, "mask": mask}
    expected = inputs | components(pipeline, inputs["picture"])
    expected |= {f"case.{name}": draw(pipeline, case, folder, inputs) for name, case in cases.items()}
    if folder.name == "turbo" and size[0] < 64:  # Two are stored in other ways.
        pipeline.save_pretrained(folder)
    else:
        families.save_half(
            pipeline, folder, **({"max_shard_size": "10KB"} if size[0] < 64 and folder.name == "lcm" else {})
        )
    write_scheduler(pipeline, family, folder)
    save_file({name: t.contiguous() for name, t in expected.items()}, folder / "expected.safetensors")
    (folder / "cases.json").write_text(json.dumps(cases) + "\n", "utf-8")


def main() -> None:
    torch.set_grad_enabled(False)
    diffusers.logging.set_verbosity_error()
    folder = Path(sys.argv[1])
    for name in sys.argv[2:]:
        write(folder / name, families.true_families()[name], true_cases(name), (96, 72))
    if not sys.argv[2:]:
        for name, family in families.tiny_families().items():
            write(folder / name, family, TINY[name], (16, 16))


if __name__ == "__main__":
    main()
