"""Long frames go in, and come out with statsforecast's columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import mote
from mote.statsforecast import StatsForecast, models

pytestmark = pytest.mark.filterwarnings("ignore::mote.MoteWarning")


def panel(freq="MS", steps=48):
    rng, times = np.random.default_rng(0), pd.date_range("2020-01-01", periods=steps, freq=freq)
    each = [pd.DataFrame({"unique_id": name, "ds": times, "y": rng.normal(1, 1, steps).cumsum()}) for name in "ba"]
    return pd.concat([each[0], each[1][5:]], ignore_index=True)


def test_the_simple_models_give_their_exact_forecasts():
    df = panel()
    simple = [models.Naive(), models.SeasonalNaive(12), models.RandomWalkWithDrift(), models.HistoricAverage()]
    ahead = StatsForecast(simple, "MS").forecast(h=2, df=df.sample(frac=1, random_state=0), level=[95, 80])
    assert " ".join(ahead.columns[:7]) == "unique_id ds Naive Naive-lo-95 Naive-lo-80 Naive-hi-80 Naive-hi-95"
    assert ahead["unique_id"].tolist() == ["a", "a", "b", "b"]
    y, first = df["y"].to_numpy()[:48], ahead.iloc[2]
    assert first["ds"] == pd.Timestamp("2024-01-01")
    exact = [y[-1], y[-12], y[-1] + np.diff(y).mean(), y.mean()]
    assert first[["Naive", "SeasonalNaive", "RWD", "HistoricAverage"]].tolist() == pytest.approx(exact)
    assert first["Naive-hi-80"] == pytest.approx(y[-1] + 1.2815515655 * np.sqrt((np.diff(y) ** 2).mean()))


def test_autoarima_is_the_arima_model_of_auto(examples):
    df = pd.read_csv(examples / "airline.csv", parse_dates=["month"]).assign(line="all")
    names = {"id_col": "line", "time_col": "month", "target_col": "passengers"}
    chosen = StatsForecast([models.AutoARIMA(season_length=12)], "MS").fit(df, **names).predict(12)
    named = StatsForecast([models.ARIMA((0, 1, 1), 12, (2, 1, 0))], "MS").forecast(12, df, **names)
    assert chosen["AutoARIMA"].to_numpy() == pytest.approx(named["ARIMA"].to_numpy(), rel=1e-4)
    gappy = mote.kalman.forecast(df.drop(index=50), preset="autoarima", column="passengers")
    assert gappy["model"][0].startswith("arima") and "&" not in gappy["model"][0]


@pytest.mark.parametrize(("freq", "polars_freq"), [("D", "1d"), ("15min", "15m"), ("W-SUN", "1w"), ("QS", "1q")])
def test_regressors_in_pandas_and_polars(freq, polars_freq):
    df = panel(freq)
    df["price"] = np.random.default_rng(1).normal(size=len(df))
    df["y"] = df["y"] / 1000 - 3 * df["price"]
    future = df.groupby("unique_id").tail(3)
    past, known = df.drop(future.index), future.drop(columns="y")
    both = [models.ARIMA((0, 1, 0)), models.Preset("level"), models.Naive()]
    ahead = StatsForecast(both, freq).forecast(3, past, known)
    scored = ahead.merge(future)
    assert len(scored) == 6
    assert abs(scored[["ARIMA", "level"]].sub(scored["y"], axis=0)).max().max() < 0.02
    polar = StatsForecast(both, polars_freq).forecast(3, pl.from_pandas(past), pl.from_pandas(known))
    assert polar.equals(pl.from_pandas(ahead))
    with pytest.raises(ValueError, match="`X_df` needs unique_id, ds, price"):
        StatsForecast(both, freq).forecast(3, past)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_cross_validation(convert):
    df = pd.DataFrame({"unique_id": np.repeat([7, 3], 20), "ds": np.tile(np.arange(20), 2), "y": np.arange(40.0) ** 2})
    forecaster = StatsForecast([models.HistoricAverage()], freq=1)
    windows = forecaster.cross_validation(2, convert(df), n_windows=3, step_size=3, input_size=6)
    assert list(windows.columns) == ["unique_id", "ds", "cutoff", "y", "HistoricAverage"]
    assert_array_equal(windows["unique_id"], np.repeat([3, 7], 6))
    assert_array_equal(windows["ds"][6:], [12, 13, 15, 16, 18, 19])
    assert_array_equal(windows["cutoff"][6:], [11, 11, 14, 14, 17, 17])
    assert_array_equal(windows["y"][6:], windows["ds"][6:] ** 2)
    assert windows["HistoricAverage"][6] == pytest.approx(np.mean(np.arange(6, 12) ** 2))
    with pytest.raises(ValueError, match="2 series are too short"):
        forecaster.cross_validation(20, convert(df))


def test_cross_validation_keeps_every_row_where_dates_are_absent():
    df = pd.DataFrame({"unique_id": "a", "ds": pd.bdate_range("2021-01-04", periods=40), "y": np.arange(40.0)})
    windows = StatsForecast([models.Naive()], "D").cross_validation(5, df, n_windows=2)
    assert_array_equal(windows["y"], [*range(34, 39), *range(35, 40)])
    assert windows["Naive"].to_numpy() == pytest.approx(np.repeat([33, 34], 5))
    with pytest.raises(ValueError, match="no calendar"):
        StatsForecast([models.Naive()], "bh").forecast(1, df)


def test_a_series_of_one_row_takes_its_dates_from_freq():
    lone = pd.DataFrame({"unique_id": ["a"], "ds": pd.to_datetime(["2024-01-01"]), "y": [5.0]})
    assert StatsForecast([models.Naive()], "QS").forecast(1, lone)["ds"][0] == pd.Timestamp("2024-04-01")


def test_what_mote_lacks_is_refused_by_name():
    with pytest.raises(ImportError, match="mote has no AutoETS"):
        from mote.statsforecast.models import AutoETS  # noqa: F401
    with pytest.raises(ValueError, match="max_p=5"):
        models.AutoARIMA(max_p=2)
    with pytest.raises(ValueError, match="include_mean"):
        models.ARIMA((1, 0, 0), include_mean=False)
    with pytest.raises(ValueError, match="`refit`"):
        StatsForecast([models.Naive()], "MS").cross_validation(2, panel(), refit=False)
