"""LoRA files with random weights, in each naming that diffusers reads."""

import re
from pathlib import Path

import diffusers
import torch
from safetensors.torch import save_file

RANK = 2
ATTENTION = r".*\.(to_q|to_k|to_v|to_out\.0|q_proj|k_proj|v_proj|out_proj)"
TRANSFORMER = ATTENTION + r"|.*\.(proj_in|proj_out|ff\.net\.0\.proj|ff\.net\.2|fc1|fc2)"
EVERY = TRANSFORMER + r"|.*\.(conv1|conv2|conv_shortcut|time_emb_proj|(down|up)samplers\.0\.conv)"

Layers = dict[tuple[str, str], tuple[torch.Tensor, torch.Tensor]]


def layers(pipeline: diffusers.DiffusionPipeline, pattern: str, size: float) -> Layers:
    """Down and up matrices for the layers that match, by their model and their name."""
    torch.manual_seed(1)
    found = {}
    for model in ("unet", "text_encoder", "text_encoder_2"):
        for name, module in (getattr(pipeline, model, None) or torch.nn.Identity()).named_modules():
            if re.fullmatch(pattern, name):
                outputs, *inputs = module.weight.shape
                down = torch.randn(RANK, *inputs) / module.weight[0].numel() ** 0.5
                up = size * torch.randn(outputs, RANK, *[1] * (len(inputs) - 1))
                published = name if model == "unet" else "text_model." + name.removeprefix("text_model.")
                found[model, published] = down.half(), up.half()
    return found


def original_name(name: str, per_block: int, up_blocks: list[str]) -> str:
    """A layer of the U-Net as Stability's code names it."""
    block, *rest = name.split(".")
    if block == "mid_block":
        kind, index, *rest = rest
        start = f"middle_block.{1 if kind == 'attentions' else 2 * int(index)}"
    else:
        level, kind, index, *rest = rest
        first = int(level) * (per_block + 1)
        if kind == "downsamplers":
            return f"input_blocks.{first + per_block + 1}.0.op"
        if kind == "upsamplers":
            return f"output_blocks.{first + per_block}.{1 + ('Attn' in up_blocks[int(level)])}.conv"
        side, number = ("input", first + 1) if block == "down_blocks" else ("output", first)
        start = f"{side}_blocks.{number + int(index)}.{int(kind == 'attentions')}"
    inner = {"conv1": "in_layers.2", "conv2": "out_layers.3", "time_emb_proj": "emb_layers.1"}
    return ".".join([start, *((inner | {"conv_shortcut": "skip_connection"}).get(part, part) for part in rest)])


def write_kohya(pipeline: diffusers.DiffusionPipeline, path: Path, size: float) -> None:
    xl, unet = hasattr(pipeline, "text_encoder_2"), pipeline.unet.config
    starts = {"unet": "lora_unet_", "text_encoder": "lora_te1_" if xl else "lora_te_", "text_encoder_2": "lora_te2_"}
    tensors: dict[str, torch.Tensor] = {}
    for (model, name), (down, up) in layers(pipeline, EVERY, size).items():
        layer = original_name(name, unet.layers_per_block, unet.up_block_types) if xl and model == "unet" else name
        key = starts[model] + layer.replace(".", "_")
        alpha = torch.tensor(3) if xl else torch.tensor(1.5).half()  # Trainers write whole numbers too.
        tensors |= {f"{key}.lora_down.weight": down, f"{key}.lora_up.weight": up, f"{key}.alpha": alpha}
    save_file(tensors, path)


def write_peft(pipeline: diffusers.DiffusionPipeline, path: Path, size: float) -> None:
    """diffusers writes this, with each model's alpha in the metadata."""
    options: dict[str, dict[str, object]] = {}
    targets: dict[str, set[str]] = {}
    for (model, name), (down, up) in layers(pipeline, ATTENTION, size).items():
        options.setdefault(f"{model}_lora_layers", {}).update(
            {f"{name}.lora_A.weight": down, f"{name}.lora_B.weight": up}
        )
        targets.setdefault(model, set()).add("to_out.0" if name.endswith(".0") else name.rsplit(".")[-1])
    for alpha, (model, modules) in enumerate(targets.items(), 3):
        options[f"{model}_lora_adapter_metadata"] = {"r": RANK, "lora_alpha": alpha, "target_modules": sorted(modules)}
    pipeline.save_lora_weights(path.parent, weight_name=path.name, **options)


def write_processors(pipeline: diffusers.DiffusionPipeline, path: Path, size: float) -> None:
    """The naming of diffusers before it took up PEFT."""
    tensors: dict[str, torch.Tensor] = {}
    for (model, name), (down, up) in layers(pipeline, ATTENTION, size).items():
        if model == "unet":
            key = "unet." + name.removesuffix(".0").replace(".to_", ".processor.to_")
            tensors |= {f"{key}_lora.down.weight": down, f"{key}_lora.up.weight": up}
    save_file(tensors, path)


WRITERS = {"kohya": write_kohya, "peft": write_peft, "processors": write_processors}
