"""Write what diffusers' DiTTransformer2DModel computes, for the Go tests to compare with.

    python generate.py FOLDER               the small fixtures that are kept beside this file
    python generate.py FOLDER CONFIG.json…  the same for other configs

Each gets the config.json that diffusers writes, and tensors.safetensors: weights, inputs, output and gradients.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from diffusers import DiTTransformer2DModel
from safetensors.torch import save_file

# Between them these set every key that changes the result. Beside each is the side of its images.
SMALL: dict[str, tuple[dict[str, Any], int]] = {
    "dit": (
        {"sample_size": 6, "in_channels": 3, "out_channels": 6, "num_layers": 2, "num_attention_heads": 2,
         "attention_head_dim": 4, "num_embeds_ada_norm": 2},
        6,
    ),
    "dit-affine": (
        {"sample_size": 9, "patch_size": 3, "in_channels": 1, "num_layers": 1, "num_attention_heads": 1,
         "attention_head_dim": 8, "num_embeds_ada_norm": 3, "activation_fn": "gelu", "attention_bias": False,
         "norm_elementwise_affine": True, "norm_eps": 0.1, "dropout": 0.1},
        6,
    ),
    "dit-geglu": (
        {"sample_size": 2, "patch_size": 1, "in_channels": 2, "num_layers": 1, "num_attention_heads": 2,
         "attention_head_dim": 2, "num_embeds_ada_norm": 2, "activation_fn": "geglu"},
        2,
    ),
}  # fmt: skip


def write(folder: Path, config: dict[str, Any], side: int) -> None:
    torch.manual_seed(0)
    net = DiTTransformer2DModel.from_config(config).eval()
    for name, parameter in net.named_parameters():
        if ".norm3." in name:  # else they are ones and zeros, which hide mistakes
            parameter.data += 0.2 * torch.randn_like(parameter)
    x = torch.randn(3, net.config.in_channels, side, side, requires_grad=True)
    timesteps, labels = torch.tensor([0, 417.5, 999]), torch.arange(3)
    output = net(x, timesteps, labels).sample
    target = torch.randn_like(output)
    torch.nn.functional.mse_loss(output, target).backward()
    images = {"x": x, "gradient.x": x.grad, "output": output, "target": target}
    tensors = {name: image.permute(0, 2, 3, 1) for name, image in images.items()}
    tensors |= {"timesteps": timesteps, "labels": labels.float()} | net.state_dict()
    tensors |= {f"gradient.{name}": p.grad for name, p in net.named_parameters()}
    net.save_config(folder)
    save_file({name: t.detach().contiguous() for name, t in tensors.items()}, folder / "tensors.safetensors")


def main() -> None:
    configs = {Path(arg).stem: json.loads(Path(arg).read_text(encoding="utf-8")) for arg in sys.argv[2:]}
    cases = {name: (config, config["sample_size"]) for name, config in configs.items()}
    for name, (config, side) in (cases or SMALL).items():
        write(Path(sys.argv[1]) / name, config, side)


if __name__ == "__main__":
    main()
