"""Writes statsmodels' fits of the examples to peers.json."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tsa.statespace.dynamic_factor import DynamicFactor
from statsmodels.tsa.statespace.mlemodel import MLEModel
from statsmodels.tsa.statespace.sarimax import SARIMAX

HERE = Path(__file__).parent
EXAMPLES = HERE / "../../../examples"


def fit(model: MLEModel, names: dict[str, str]) -> dict[str, Any]:
    """Returns the likelihood, and the estimate and standard error of some parameters under mote's names."""
    result = model.fit(disp=False, maxiter=2000, cov_type="approx")
    result = model.fit(result.params, method="bfgs", disp=False, maxiter=2000, cov_type="approx")
    return {
        "LogLikelihood": result.llf,
        "Estimates": {ours: [result.params[theirs], result.bse[theirs]] for ours, theirs in names.items()},
    }


def main() -> None:
    air = pd.read_csv(EXAMPLES / "log_airline.csv").log_passengers
    macro = pd.read_csv(EXAMPLES / "macro.csv").drop(columns="quarter")
    variances = {f"variance_{column}": f"sigma2.{column}" for column in macro}
    loadings = {f"loading1_{column}": f"loading.f1.{column}" for column in macro}
    ones = np.ones(len(macro))
    peers = {
        "airline": fit(
            SARIMAX(air, order=(0, 1, 1), seasonal_order=(0, 1, 1, 12), simple_differencing=True),
            {"theta": "ma.L1", "Theta": "ma.S.L12", "variance": "sigma2"},
        ),
        "okun": fit(
            SARIMAX(macro.unemployment, macro[["gdp"]].assign(const=1.0), order=(1, 0, 0)),
            {"intercept": "const", "slope": "gdp", "rho": "ar.L1", "variance": "sigma2"},
        ),
        "factor(1,2)": fit(
            DynamicFactor(macro, k_factors=1, factor_order=2, exog=ones),
            variances | loadings | {"ar1_1_1": "L1.f1.f1", "ar2_1_1": "L2.f1.f1", "mean_gdp": "beta.const.gdp"},
        ),
        "factor(2,1)": fit(DynamicFactor(macro, k_factors=2, factor_order=1, exog=ones), {}),
    }
    (HERE / "peers.json").write_text(json.dumps(peers) + "\n")


if __name__ == "__main__":
    main()
