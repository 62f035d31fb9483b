"""Write solvers.json beside this file: the grids and results of diffusers' multistep schedulers."""

import json
from itertools import product
from pathlib import Path
from typing import Any

import torch
from diffusers import DPMSolverMultistepScheduler, UniPCMultistepScheduler

START = [0.7, -1.3, 2.1]


def run(solver: dict[str, Any], prediction: str) -> dict[str, Any]:
    """Three pixels through a solver, with a network that returns sin(x)·t/1000."""
    config = {"solver_order": solver["order"], "timestep_spacing": solver["spacing"], "prediction_type": prediction}
    if solver["method"] == "unipc":
        scheduler = UniPCMultistepScheduler(**config)
    else:
        algorithm = "sde-dpmsolver++" if solver["eta"] else "dpmsolver++"
        scheduler = DPMSolverMultistepScheduler(**config, algorithm_type=algorithm)
    scheduler.set_timesteps(solver["steps"])
    x = torch.tensor([START])
    for i, t in enumerate(scheduler.timesteps):
        noise = {"variance_noise": torch.full_like(x, i).cos()} if solver["eta"] else {}
        x = scheduler.step(x.sin() * t / 1000, t, x, **noise).prev_sample
    return solver | {"prediction": prediction, "start": START, "end": x[0].tolist()}


def grid(spacing: str, steps: int, key: str) -> dict[str, Any]:
    scheduler = DPMSolverMultistepScheduler(**{key: True})
    scheduler.set_timesteps(steps)
    return {"spacing": spacing, "timesteps": scheduler.timesteps.tolist()}


def main() -> None:
    methods = [("dpm++", 1, 0), ("dpm++", 2, 0), ("dpm++", 2, 1), ("unipc", 1, 0), ("unipc", 2, 0), ("unipc", 3, 0)]
    grids = [("linspace", 10, "epsilon"), ("leading", 7, "v_prediction"), ("trailing", 20, "sample")]
    runs = [
        run({"method": method, "order": order, "eta": eta, "spacing": spacing, "steps": steps}, prediction)
        for (method, order, eta), (spacing, steps, prediction) in product(methods, grids)
    ]
    keys = {"karras": "use_karras_sigmas", "logsnr": "use_lu_lambdas"}
    spacings = [grid(spacing, steps, key) for spacing, key in keys.items() for steps in (2, 10, 15)]
    text = json.dumps({"runs": runs, "grids": spacings})
    Path(__file__).with_suffix(".json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
