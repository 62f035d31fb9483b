"""The scripts that a user would write in place of mote's commands. Each imports only what it needs.

command_peers.py SCRIPT ARGUMENT…
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np


def markov_fit(data: str) -> None:
    import pandas as pd

    table = pd.read_csv(data, dtype={"page": "category"})
    pages, states = table.page.cat.categories, table.page.cat.codes.to_numpy().astype(int)
    moves = (states[:-1] * len(pages) + states[1:])[np.diff(table.user) == 0]
    counts = np.bincount(moves, minlength=len(pages) ** 2).reshape(len(pages), -1)
    chain = {"states": list(pages), "transition": (counts / counts.sum(1, keepdims=True)).tolist()}
    Path("chain.json").write_text(json.dumps(chain), encoding="utf-8")


def hmm_fit(data: str) -> None:
    from hmmlearn.hmm import GaussianHMM

    values = np.loadtxt(data, delimiter=",", skiprows=1)[:, 1:]
    fits = [GaussianHMM(2, n_iter=1000, tol=1e-8, random_state=seed).fit(values) for seed in range(4)]
    best = max(fits, key=lambda fit: fit.score(values))
    model = {"transition": best.transmat_.tolist(), "emission": {"means": best.means_.tolist()}}
    Path("model.json").write_text(json.dumps(model), encoding="utf-8")


def hmm_decode(data: str, model_file: str) -> None:
    import pandas as pd
    from hmmlearn.hmm import GaussianHMM

    table, given = pd.read_csv(data), json.loads(Path(model_file).read_text(encoding="utf-8"))
    model = GaussianHMM(len(given["start"]))
    model.startprob_, model.transmat_ = np.array(given["start"]), np.array(given["transition"])
    model.means_, model.covars_ = np.array(given["emission"]["means"]), np.array(given["emission"]["variances"])
    states = model.predict(table[["y"]].to_numpy(), table.groupby("id").size().to_numpy())
    pd.DataFrame({"id": table.id, "state": states}).to_csv("states.csv", index=False)


def kalman_plot(data: str) -> None:
    from matplotlib.figure import Figure
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    years, values = np.loadtxt(data, delimiter=",", skiprows=1).T
    fit = UnobservedComponents(values, "local level", use_exact_diffuse=True).fit(disp=False)
    mean, spread = fit.smoothed_state[0], 2 * np.sqrt(fit.smoothed_state_cov[0, 0])
    figure = Figure()
    axes = figure.subplots()
    axes.plot(years, values, ".", years, mean)
    axes.fill_between(years, mean - spread, mean + spread, alpha=0.3)
    figure.savefig("nile.png")
    np.savetxt("levels.csv", np.transpose([years, mean, spread / 2]), delimiter=",", header="year,level,level_sd")


def forecast_one(values: object) -> object:
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    fit = UnobservedComponents(values, "local level", use_exact_diffuse=True).fit(disp=False, cov_type="none")
    forecast = fit.get_forecast(12)
    return np.column_stack([forecast.predicted_mean, forecast.se_mean, forecast.conf_int()])


def kalman_forecast(data: str) -> None:
    from multiprocessing import Pool

    import pandas as pd
    import statsmodels.tsa.statespace.structural  # noqa: F401  (before the workers fork)
    from threadpoolctl import threadpool_limits

    table = pd.read_csv(data, parse_dates=["ds"]).sort_values(["unique_id", "ds"])
    with threadpool_limits(1), Pool() as pool:
        forecasts = pool.map(forecast_one, [values.to_numpy() for _, values in table.groupby("unique_id").y])
    months = pd.date_range(table.ds.max(), periods=13, freq="MS")[1:]
    index = pd.MultiIndex.from_product([table.unique_id.unique(), months])
    pd.DataFrame(np.concatenate(forecasts), index, ["y", "y_sd", "y_lower", "y_upper"]).to_csv("forecasts.csv")


def arima_forecast(data: str, preset: str) -> None:
    import pandas as pd
    from statsforecast import StatsForecast
    from statsforecast.models import ARIMA, AutoARIMA

    airline = ARIMA(order=(0, 1, 1), season_length=12, seasonal_order=(0, 1, 1), alias="y")
    model = AutoARIMA(season_length=12, alias="y") if preset == "auto" else airline
    table = pd.read_csv(data, parse_dates=["ds"])
    forecasts = StatsForecast([model], freq="MS", n_jobs=-1).forecast(df=table, h=12, level=[95])
    forecasts.to_csv("forecasts.csv", index=False)


def kalman_smooth(data: str) -> None:
    import pandas as pd
    from statsmodels.tsa.statespace.kalman_smoother import SMOOTHER_STATE, SMOOTHER_STATE_COV, KalmanSmoother

    table, parts = pd.read_csv(data), []
    for _, values in table.groupby("id").y:
        model = KalmanSmoother(1, 1, transition=[[1]], design=[[1]], selection=[[1]], state_cov=[[0.01]], obs_cov=[[1]])
        model.bind(values.to_numpy(copy=True))
        model.initialize_known(np.zeros(1), 10 * np.eye(1))
        result = model.smooth(smoother_output=SMOOTHER_STATE | SMOOTHER_STATE_COV)
        parts.append([result.smoothed_state[0], np.sqrt(result.smoothed_state_cov[0, 0])])
    mean, sd = np.concatenate(parts, axis=1)
    pd.DataFrame({"id": table.id, "mean": mean, "sd": sd}).to_csv("levels.csv", index=False)


def track(data: str, method: str) -> None:
    sys.path.append(str(Path(__file__).parent.parent / "ssm/nonlinear/testdata"))
    smooth = importlib.import_module("peers").smooth
    means = smooth(method, np.loadtxt(data, delimiter=",", skiprows=1), score=False)["Smoothed"]
    np.savetxt("path.csv", means, delimiter=",", header="x,y,vx,vy", comments="")


def switching_fit(data: str) -> None:
    from statsmodels.tsa.regime_switching.markov_autoregression import MarkovAutoregression

    fit = MarkovAutoregression(np.loadtxt(data, skiprows=1), 2, order=1, switching_variance=True).fit()
    print(json.dumps({"log_likelihood": fit.llf, "errors": list(fit.bse)}))


def factor_fit(data: str) -> None:
    import pandas as pd
    from statsmodels.tsa.statespace.dynamic_factor import DynamicFactor

    values = pd.read_csv(data, index_col=0).to_numpy()
    model = DynamicFactor(values, k_factors=1, factor_order=2, exog=np.ones(len(values)))
    fit = model.fit(disp=False, maxiter=1000)
    print(json.dumps({"log_likelihood": fit.llf, "errors": list(fit.bse)}))


def particle_filter(data: str) -> None:
    random, size, rows = np.random.default_rng(0), 10_000, []
    x = random.normal(-1.02, 0.178 / np.sqrt(1 - 0.9702**2), size)
    for y in np.loadtxt(data, delimiter=",", skiprows=1)[:, 1]:
        logs = -0.5 * (x + y * y * np.exp(-x))
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        rows.append((mean := weights @ x, np.sqrt(weights @ (x - mean) ** 2)))
        x = x.repeat(np.diff((weights.cumsum() * size + random.random()).astype(int), prepend=0))
        x = -1.02 + 0.9702 * (x + 1.02) + 0.178 * random.standard_normal(len(x))
    np.savetxt("states.csv", rows, delimiter=",", header="x,x_sd", comments="")


def integrate() -> None:
    from scipy.integrate import qmc_quad
    from scipy.stats import qmc

    result = qmc_quad(
        lambda x: np.exp(-(x * x).sum(0)), [0, 0], [1, 1], n_estimates=64, n_points=1 << 14, qrng=qmc.Sobol(2)
    )
    print(json.dumps({"estimate": result.integral, "standard_error": result.standard_error}))


def draw(count: str, kind: str) -> None:
    values = np.random.default_rng(0).gamma(2, 1 / 3, int(count))
    if kind == "npy":
        np.save("x.npy", values)
    else:
        Path("x.csv").write_text("\n".join(["x", *map(repr, values.tolist())]), encoding="utf-8")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
