"""Stable Diffusion's families as diffusers pipelines with random weights, tiny or at their true shapes.

python families.py FOLDER sd15 xl…    write these at their true shapes, in float16, as FOLDER/sd15 and so on
"""

import string
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

Config = dict[str, Any]

CROSS_DOWN, DOWN, CROSS_UP, UP = "CrossAttnDownBlock2D", "DownBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"
BETAS: Config = {"beta_schedule": "scaled_linear", "beta_start": 0.00085, "beta_end": 0.012, "steps_offset": 1}


@dataclass(frozen=True)
class Family:
    pipeline: str
    scheduler: str
    schedule: Config
    unet: Config
    vae: Config
    encoders: dict[str, Config]  # by the ending of the component's name
    settings: Config = field(default_factory=dict)

    def changed(self, unet: Config | None = None, **fields: Any) -> "Family":  # noqa: ANN401
        return replace(self, unet=self.unet | (unet or {}), **fields)


def clip(width: int, layers: int, heads: int, activation: str, **more: int) -> Config:
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    return sizes | {"num_attention_heads": heads, "hidden_act": activation} | more


def kl(widths: list[int], **more: object) -> Config:
    n = len(widths)
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * n, "up_block_types": ["UpDecoderBlock2D"] * n}
    return {"_class_name": "AutoencoderKL", "block_out_channels": widths} | blocks | more


def variants(sd15: Family, sd21: Family, xl: Family, guidance_features: int) -> dict[str, Family]:
    """The families that differ from the three bases in a few settings."""
    trailing = BETAS | {"timestep_spacing": "trailing"}
    levels = len(sd15.unet["block_out_channels"]) - 1
    distilled = {
        "block_out_channels": sd15.unet["block_out_channels"][:levels], "layers_per_block": 1, "mid_block_type": None,
        "down_block_types": [CROSS_DOWN] * levels, "up_block_types": [CROSS_UP] * levels,
    }  # fmt: skip
    return {
        "sd15": sd15,
        "sd21": sd21,
        "xl": xl,
        "turbo": sd21.changed(scheduler="EulerDiscreteScheduler", schedule=trailing),
        "inpainting": sd15.changed(
            {"in_channels": 9},
            pipeline="StableDiffusionInpaintPipeline",
            scheduler="DDIMScheduler",
            schedule=BETAS | {"clip_sample": False, "set_alpha_to_one": False},
        ),
        "lcm": sd15.changed(
            {"time_cond_proj_dim": guidance_features},
            pipeline="LatentConsistencyModelPipeline",
            scheduler="LCMScheduler",
            schedule=BETAS,
        ),
        "distilled": sd15.changed(distilled, scheduler="DPMSolverMultistepScheduler", schedule=BETAS),
    }


def true_families() -> dict[str, Family]:
    vae = kl([128, 256, 512, 512], layers_per_block=2, sample_size=512)
    clip_l = clip(768, 12, 12, "quick_gelu", vocab_size=49408)
    sd15 = Family(
        "StableDiffusionPipeline", "PNDMScheduler", BETAS | {"skip_prk_steps": True},
        {"sample_size": 64, "block_out_channels": [320, 640, 1280, 1280], "cross_attention_dim": 768},
        vae, {"": clip_l},
    )  # fmt: skip
    sd21 = sd15.changed(
        {"sample_size": 96, "cross_attention_dim": 1024, "attention_head_dim": [5, 10, 20, 20],
         "use_linear_projection": True, "upcast_attention": True},
        scheduler="DDIMScheduler", encoders={"": clip(1024, 23, 16, "gelu", vocab_size=49408)},
        schedule=BETAS | {"prediction_type": "v_prediction", "clip_sample": False, "set_alpha_to_one": False},
    )  # fmt: skip
    xl = Family(
        "StableDiffusionXLPipeline", "EulerDiscreteScheduler", BETAS | {"timestep_spacing": "leading"},
        {"sample_size": 128, "block_out_channels": [320, 640, 1280], "cross_attention_dim": 2048,
         "down_block_types": [DOWN, CROSS_DOWN, CROSS_DOWN], "up_block_types": [CROSS_UP, CROSS_UP, UP],
         "attention_head_dim": [5, 10, 20], "transformer_layers_per_block": [1, 2, 10], "use_linear_projection": True,
         "addition_embed_type": "text_time", "addition_time_embed_dim": 256,
         "projection_class_embeddings_input_dim": 2816},
        vae | {"sample_size": 1024, "scaling_factor": 0.13025},
        {"": clip_l, "_2": clip(1280, 32, 20, "gelu", vocab_size=49408, projection_dim=1280)},
    )  # fmt: skip
    families = variants(sd15, sd21, xl, 256)
    families["turbo"] = families["turbo"].changed({"sample_size": 64})
    families["distilled"] = families["distilled"].changed(vae={"_class_name": "AutoencoderTiny"})
    return families


def tiny_families() -> dict[str, Family]:
    vae = kl([4, 6], norm_num_groups=2)
    small = {"sample_size": 8, "layers_per_block": 1, "norm_num_groups": 2, "time_embedding_dim": 8}
    sd15 = Family(
        "StableDiffusionPipeline", "PNDMScheduler", BETAS | {"skip_prk_steps": True},
        small | {"block_out_channels": [4, 8, 4], "cross_attention_dim": 8, "attention_head_dim": 2,
                 "down_block_types": [CROSS_DOWN, CROSS_DOWN, DOWN], "up_block_types": [UP, CROSS_UP, CROSS_UP]},
        vae, {"": clip(8, 2, 2, "quick_gelu")},
    )  # fmt: skip
    sd21 = sd15.changed(
        {"attention_head_dim": [1, 2, 2], "use_linear_projection": True, "upcast_attention": True},
        scheduler="DDIMScheduler", encoders={"": clip(8, 1, 2, "gelu")},
        schedule=BETAS | {"prediction_type": "v_prediction", "clip_sample": False, "set_alpha_to_one": False},
    )  # fmt: skip
    xl = Family(
        "StableDiffusionXLPipeline", "EulerDiscreteScheduler", BETAS | {"timestep_spacing": "leading"},
        small | {"block_out_channels": [4, 4], "cross_attention_dim": 12, "attention_head_dim": [1, 2],
                 "down_block_types": [DOWN, CROSS_DOWN], "up_block_types": [CROSS_UP, UP],
                 "transformer_layers_per_block": [1, 2], "use_linear_projection": True,
                 "addition_embed_type": "text_time", "addition_time_embed_dim": 4,
                 "projection_class_embeddings_input_dim": 30},
        vae | {"scaling_factor": 0.13025},
        {"": clip(4, 2, 1, "quick_gelu"), "_2": clip(8, 2, 2, "gelu", projection_dim=6)},
    )  # fmt: skip
    families = variants(sd15, sd21, xl, 8)
    families["distilled"] = families["distilled"].changed(
        vae={"_class_name": "AutoencoderTiny", "num_encoder_blocks": [1, 2], "num_decoder_blocks": [2, 1],
             "encoder_block_out_channels": [5, 5], "decoder_block_out_channels": [6, 6]},
    )  # fmt: skip
    # This has SSD-1B's uneven transformers and bare middle, the refiner's conditions, and Playground's latents.
    families["refiner"] = xl.changed(
        {"cross_attention_dim": 8, "projection_class_embeddings_input_dim": 26, "mid_block_type": "UNetMidBlock2D",
         "transformer_layers_per_block": [1, [2]], "reverse_transformer_layers_per_block": [[1, 2], 1]},
        pipeline="StableDiffusionXLImg2ImgPipeline", encoders={"_2": xl.encoders["_2"]},
        vae=vae | {"scaling_factor": 0.5, "latents_mean": [0.1, -0.2, 0.3, 0.0], "latents_std": [1.0, 2.0, 0.5, 3.0]},
        settings={"requires_aesthetics_score": True, "force_zeros_for_empty_prompt": False},
    )  # fmt: skip
    return families


def tokenizer(config: Config, pad: str) -> transformers.CLIPTokenizer:
    """Letters and a few merges. At a true size it has every byte, and is filled with tokens that never occur."""
    size = config.get("vocab_size")
    letters = sorted(ByteLevel.alphabet()) if size else list("!," + string.ascii_lowercase)
    merges = [("a", "t</w>"), ("l", "i"), ("li", "g"), ("h", "t"), ("o", "u"), ("s", "e</w>")]
    tokens = letters + [letter + "</w>" for letter in letters] + [a + b for a, b in merges]
    tokens += [f"unused{i}" for i in range((size or 0) - len(tokens) - 2)] + ["<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: i for i, token in enumerate(tokens)}
    return transformers.CLIPTokenizer(vocabulary, merges, pad_token=pad, model_max_length=77 if size else 24)


def roughened(module: torch.nn.Module) -> torch.nn.Module:
    """Moves the norms from ones and zeros, which hide mistakes, and rounds all to what float16 holds."""
    for name, parameter in module.named_parameters():
        if "norm" in name:
            parameter.data += 0.2 * torch.randn_like(parameter)
        parameter.data.copy_(parameter.data.half())
    return module.eval().requires_grad_(False)


def build(family: Family) -> diffusers.DiffusionPipeline:
    torch.manual_seed(0)
    parts: Config = {
        "unet": roughened(diffusers.UNet2DConditionModel.from_config(family.unet)),
        "vae": roughened(getattr(diffusers, family.vae["_class_name"]).from_config(family.vae)),
        "scheduler": getattr(diffusers, family.scheduler)(**family.schedule),
        "text_encoder": None,
        "tokenizer": None,
    }
    for ending, config in family.encoders.items():
        words = tokenizer(config, "!" if config["hidden_act"] == "gelu" else "<|endoftext|>")
        special = {"bos_token_id": words.bos_token_id, "eos_token_id": words.eos_token_id}
        sizes = {"vocab_size": len(words), "max_position_embeddings": words.model_max_length}
        model = transformers.CLIPTextModelWithProjection if ending else transformers.CLIPTextModel
        parts["text_encoder" + ending] = roughened(model(transformers.CLIPTextConfig(**config | sizes | special)))
        parts["tokenizer" + ending] = words
    if "XL" not in family.pipeline:
        parts |= {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}
    pipeline = getattr(diffusers, family.pipeline)(**parts, **family.settings)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def save_half(pipeline: diffusers.DiffusionPipeline, folder: Path, **options: str) -> None:
    """This leaves the pipeline in float16."""
    pipeline.to(torch.float16, silence_dtype_warnings=True).save_pretrained(folder, variant="fp16", **options)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        save_half(build(true_families()[name]), Path(sys.argv[1]) / name)
