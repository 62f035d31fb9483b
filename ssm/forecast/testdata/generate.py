"""Writes statsmodels.json: simulated series, with statsmodels' fits and forecasts of them."""

import json
import warnings
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter
from statsmodels.tsa.statespace.mlemodel import MLEModel
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.statespace.structural import UnobservedComponents

STEPS, AHEAD = 200, 6
Array: TypeAlias = NDArray[np.float64]
random = np.random.default_rng(0)


def noise(deviation: float) -> Array:
    return deviation * random.standard_normal(STEPS)


def nullable(values: Array) -> list[float | None]:
    return [None if np.isnan(v) else float(v) for v in values]


def case(name: str, model: MLEModel, names: str, x: Array | None = None) -> dict[str, Any]:
    """Fits a model whose parameters mote calls by those names."""
    start = model.fit(disp=False, maxiter=500).params
    start = model.fit(start, method="bfgs", gtol=1e-9, disp=False, cov_type="none").params
    approx, opg = (model.smooth(start, cov_type=kind) for kind in ("approx", "opg"))
    forecast = approx.get_forecast(AHEAD, exog=None if x is None else x[STEPS:])
    return {
        "Name": name,
        "Values": nullable(model.endog[:, 0]),
        "Regressors": [] if x is None else x.ravel().tolist(),
        "LogLikelihood": approx.llf + np.log(2 * np.pi) / 2 * np.trace(model.ssm.initialization(model=model.ssm)[1]),
        "Estimates": dict(zip(names.split(), np.c_[start, approx.bse, opg.bse].tolist(), strict=True)),
        "Means": forecast.predicted_mean.tolist(),
        "Deviations": forecast.se_mean.tolist(),
    }


def cases() -> list[dict[str, Any]]:
    x = random.standard_normal((STEPS + AHEAD, 2)).round(2)
    regression, t = x[:STEPS] @ [2.0, -1.0], np.arange(STEPS)
    ma, ar = np.convolve([1, 0.4], [1, 0, 0, 0, -0.5]), np.convolve([1, -1.6, 0.6], [1, 0, 0, 0, -1])
    y = (lfilter(ma, ar, noise(1)) + regression).round(3)
    gapped = np.where(np.isin(t, [2, 30, 31, 32, 100, 199]), np.nan, y)
    stationary = (5 + lfilter([1, 0.5], np.convolve([1, -0.5, 0.3], [1, 0, 0, 0, -0.6]), noise(2))).round(3)
    season = lfilter([1], [1, 1, 1, 1], noise(0.5))
    structural = (np.cumsum(np.cumsum(noise(0.15)) + noise(1)) + season + noise(1.2) + regression).round(3)
    waves = [
        np.real(np.cumsum(noise(0.3) + 1j * noise(0.3)) * np.exp(2j * np.pi * t * f))
        for f in (1 / 7.5, 2 / 7.5, 1 / 30)
    ]
    trigonometric = (np.cumsum(noise(0.6)) + sum(waves) + noise(1)).round(3)
    exact: dict[str, Any] = {"use_exact_diffuse": True}
    sarimax: dict[str, Any] = {"exog": x[:STEPS], "order": (1, 1, 1), "seasonal_order": (0, 1, 1, 4), **exact}
    harmonics = [{"period": 7.5, "harmonics": 2}, {"period": 30, "harmonics": 1}]
    ones = np.ones((STEPS + AHEAD, 1))
    with_mean = case(
        "arima(2,0,1)(1,0,0)[4]",
        SARIMAX(stationary, ones[:STEPS], order=(2, 0, 1), seasonal_order=(1, 0, 0, 4)),
        "mean ar1 ar2 ma1 sar1 variance",
        ones,
    )
    return [
        case("arima(1,1,1)(0,1,1)[4]", SARIMAX(y, **sarimax), "a b ar1 ma1 sma1 variance", x),
        case("arima(1,1,1)(0,1,1)[4]", SARIMAX(gapped, **sarimax), "a b ar1 ma1 sma1 variance", x),
        with_mean | {"Regressors": []},
        case(
            "trend+season(4)",
            UnobservedComponents(structural, "lltrend", seasonal=4, exog=x[:STEPS], **exact),
            "irregular_variance level_variance slope_variance season_4_variance a b",
            x,
        ),
        case(
            "level+season(7.5:2)+season(30:1)",
            UnobservedComponents(trigonometric, "llevel", freq_seasonal=harmonics, **exact),
            "irregular_variance level_variance season_7.5_variance season_30_variance",
        ),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Path(__file__).with_name("statsmodels.json").write_text(json.dumps(cases(), separators=(",", ":")) + "\n")
