"""Writes statsmodels' switching fits of examples/macro.csv to peers.json."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tsa.regime_switching.markov_autoregression import MarkovAutoregression
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

HERE = Path(__file__).parent
OURS = {"const": "mean", "sigma2": "variance", "x1": "weight_gdp", "ar.L1": "ar1", "ar.L2": "ar2"}
# From its own start, statsmodels stops at lower maxima of these, where the estimates could not be compared.
STARTS = {
    "autoregression": np.array([0.95, 0.05, 0.7, 0.8, 1.0, 0.2, 0.3, 0.1]),
    "both": np.array([0.95, 0.2, 0.03, 0.6, -0.1, -0.2, 0.03, 0.4, 0.0]),
}


def fit(name: str, model: MarkovRegression) -> dict[str, Any]:
    """Returns the fit under mote's names, with the two regimes in rising order of their means."""
    result = model.fit(STARTS.get(name), disp=False, maxiter=1000)
    first = int(result.params["const[0]"] > result.params["const[1]"])
    estimates = {}
    for theirs, value in result.params.items():
        stem, _, regimes = theirs.rstrip("]").partition("[")
        index = ",".join(str(int(regime) ^ first) for regime in regimes.split("->") if regime)
        estimates[OURS.get(stem, stem) + (f"[{index}]" if index else "")] = [value, result.bse[theirs]]
    high = np.asarray(result.smoothed_marginal_probabilities)[-20:, 1 - first]
    return {"LogLikelihood": result.llf, "Estimates": estimates, "Smoothed": high.tolist()}


def main() -> None:
    macro = pd.read_csv(HERE / "../../../examples/macro.csv")
    models = {
        "regression": MarkovRegression(macro.unemployment, 2, exog=macro.gdp.to_numpy(), switching_variance=True),
        "autoregression": MarkovAutoregression(macro.gdp, 2, order=1, switching_variance=True),
        "both": MarkovAutoregression(
            macro.unemployment, 2, order=2, exog=macro.gdp.to_numpy(), switching_ar=False, switching_exog=True
        ),
    }
    (HERE / "peers.json").write_text(json.dumps({name: fit(name, model) for name, model in models.items()}) + "\n")


if __name__ == "__main__":
    main()
