"""Writes expected.json: Stan's log-density and gradient of each program here at one point, through stanli."""

import json
from pathlib import Path

import numpy as np
import stanli

HERE = Path(__file__).parent


def main() -> None:
    data, cases = json.loads((HERE / "data.json").read_text()), {}
    for path in sorted(
        set(HERE.glob("*.stan")) - {HERE / "data.stan", HERE / "com_poisson.stan"}
    ):  # stanli lacks its range
        text = path.read_text().replace("#include data.stan", (HERE / "data.stan").read_text())
        model = stanli.Model(stan_code=text.split("generated quantities")[0], data=data)
        point = np.random.default_rng(1).uniform(-1, 1, model.n_unconstrained).round(2)
        density, gradient = model.log_prob_grad(point)
        cases[path.name] = {"point": list(point), "density": density, "gradient": list(gradient)}
    (HERE / "expected.json").write_text(json.dumps(cases).replace("]}, ", "]},\n") + "\n")


if __name__ == "__main__":
    main()
