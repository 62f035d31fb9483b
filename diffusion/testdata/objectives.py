"""Write objectives.json beside this file: the results of diffusers' flow, EDM and other schedulers."""

import json
from pathlib import Path
from typing import Any
from unittest import mock

import diffusers
import torch

START = [0.7, -1.3, 2.1]
ZERO_SNR = {"rescale_betas_zero_snr": True, "prediction_type": "v_prediction"}
OTHER_EDM = {"sigma_data": 1.0, "sigma_min": 0.01, "sigma_max": 20.0, "rho": 5.0}
ANCESTRAL = {"method": "ddpm", "steps": 10, "spacing": "trailing"}
TRAILING = {"timestep_spacing": "trailing"}

# The class, its config, and the solver that is to agree with it.
CASES: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
    ("FlowMatchEulerDiscreteScheduler", {}, {"method": "euler", "steps": 10}),
    ("FlowMatchEulerDiscreteScheduler", {"shift": 3.0}, {"method": "euler", "steps": 7}),
    ("FlowMatchHeunDiscreteScheduler", {}, {"method": "heun", "steps": 6}),
    ("FlowMatchHeunDiscreteScheduler", {"shift": 2.0}, {"method": "heun", "steps": 9}),
    ("EDMEulerScheduler", {}, {"method": "euler", "steps": 10}),
    ("EDMEulerScheduler", OTHER_EDM, {"method": "euler", "steps": 7}),
    ("EDMDPMSolverMultistepScheduler", {}, {"method": "dpm++", "steps": 20, "spacing": "karras"}),
    ("EulerDiscreteScheduler", TRAILING, {"method": "euler", "steps": 10}),
    ("HeunDiscreteScheduler", TRAILING | {"prediction_type": "v_prediction"}, {"method": "heun", "steps": 10}),
    ("DDIMScheduler", TRAILING | ZERO_SNR, {"method": "ddim", "steps": 10, "spacing": "trailing"}),
    ("DDPMScheduler", TRAILING | {"beta_schedule": "sigmoid"}, ANCESTRAL),
    ("DDPMScheduler", TRAILING | {"variance_type": "learned_range"}, ANCESTRAL),
]


def run(name: str, config: dict[str, Any], solver: dict[str, Any]) -> dict[str, Any]:
    """Three pixels, with a network that returns sin(x)·cos(t/700), or cos(t) for EDM, and a variance of 0.4."""
    unclipped = {"clip_sample": False} if name.startswith("DD") else {}
    scheduler = getattr(diffusers, name)(**config, **unclipped)
    scheduler.set_timesteps(solver["steps"])
    x = torch.tensor([START]) * getattr(scheduler, "init_noise_sigma", 1)
    if name in ("EulerDiscreteScheduler", "HeunDiscreteScheduler"):  # so that the network sees START
        x = torch.tensor([START]) * (scheduler.sigmas[0] ** 2 + 1).sqrt()
    for i, t in enumerate(scheduler.timesteps):
        seen = scheduler.scale_model_input(x, t) if hasattr(scheduler, "scale_model_input") else x
        output = seen.sin() * (t / (1 if name.startswith("EDM") else 700)).cos()
        if "variance_type" in config:
            output = torch.cat([output, torch.full_like(output, 0.4)], dim=1)
        with mock.patch("diffusers.schedulers.scheduling_ddpm.randn_tensor", return_value=torch.full_like(x, i).cos()):
            x = scheduler.step(output, t, x).prev_sample
    return {"config": json.loads(scheduler.to_json_string()), "solver": solver, "start": START, "end": x[0].tolist()}


if __name__ == "__main__":
    text = json.dumps([run(*case) for case in CASES])
    Path(__file__).with_suffix(".json").write_text(text.replace("-Infinity", "null") + "\n", encoding="utf-8")
