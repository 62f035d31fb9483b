"""Frames come back with their own dates and labels."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import mote

pytestmark = pytest.mark.filterwarnings("ignore::mote.MoteWarning")

LEVEL = {
    "states": ["level"],
    "transition": [[1]],
    "observation": [[1]],
    "process_noise": [[1]],
    "observation_noise": [[2]],
    "initial_covariance": [[100]],
}
WALK = np.random.default_rng(0).normal(size=40).cumsum()

TIMES = {
    "days": pd.date_range("2024-02-01", periods=44),
    "month ends": pd.date_range("2021-01-31", periods=44, freq=pd.offsets.MonthEnd()),
    "working days": pd.bdate_range("2024-01-01", periods=44),
    "minutes": pd.date_range("2024-01-01 23:30", periods=44, freq="min"),
    "milliseconds": pd.date_range("2024-01-01", periods=44, freq="250ms"),
    "hours that reach a change of clocks": pd.date_range(
        "2024-03-29 09:00", periods=44, freq="60min", tz="Europe/Paris"
    ),
    "hours across one": pd.date_range("2024-10-26 09:00", periods=44, freq="60min", tz="Europe/Paris"),
    "days in a zone": pd.date_range("2024-02-19", periods=44, tz="Europe/Paris"),
    "evenings in a zone": pd.date_range("2021-02-02 23:00", periods=44, tz="America/New_York"),
    "days in UTC, on a local clock": pd.date_range("2021-03-01", periods=44, tz="UTC").tz_convert("America/New_York"),
    "hours in UTC": pd.date_range("2024-01-01", periods=44, freq="60min", tz="UTC"),
    "quarters": pd.period_range("2010Q1", periods=44, freq="Q"),
    "years": pd.Index(np.arange(1980, 2024, dtype=np.int16)),
    "dates": pd.Index([datetime.date(2024, 1, 1) + datetime.timedelta(7 * i) for i in range(44)]),
    "text": pd.Index([f"{2020 + i // 12}-{i % 12 + 1:02}" for i in range(44)]),
}


@pytest.mark.parametrize("name", TIMES)
def test_times_keep_their_type_through_gaps_and_forecasts(name):
    times = TIMES[name]
    frame = pd.DataFrame({"time": times[:40], "y": WALK}).drop(index=13).sample(frac=1, random_state=0)
    expected = mote.kalman.smooth(np.where(np.arange(40) == 13, np.nan, WALK), model=LEVEL)[:, 0]
    for data in (frame, frame.set_index("time"), frame.set_index("time")["y"]):
        smoothed = mote.kalman.smooth(data, model=LEVEL)
        assert smoothed["time"].tolist() == times[:40].tolist()
        assert_array_equal(smoothed["level"], expected)
        ahead = mote.kalman.forecast(data, model=LEVEL, steps=4)
        assert ahead["time"].tolist() == times[40:].tolist()
        assert name == "years" or ahead["time"].dtype == frame["time"].dtype
    if name != "quarters":
        polar = pl.from_pandas(frame)
        ahead = mote.kalman.forecast(polar, model=LEVEL, steps=4)
        assert ahead["time"].equals(pl.from_pandas(pd.Series(times[40:])), check_dtypes=True)
        assert_array_equal(mote.kalman.smooth(polar, model=LEVEL)["level"], expected)
        assert mote.kalman.forecast(polar.to_arrow(), model=LEVEL, steps=4)["time"].tolist() == times[40:].tolist()


def test_an_unnamed_index_of_dates_is_the_time():
    series = pd.Series(WALK, index=TIMES["days"][:40], name="sales")
    assert mote.kalman.forecast(series, steps=4)["index"].tolist() == TIMES["days"][40:].tolist()
    assert mote.kalman.smooth(series).index.equals(series.index)


@pytest.mark.parametrize("dropped", [[], [3]])
def test_a_result_aligns_with_the_rows_that_it_is_of(dropped):
    frame = pd.DataFrame({"year": np.arange(1980, 2020), "y": WALK}).drop(index=dropped)
    expected = mote.kalman.smooth(frame, model=LEVEL).set_index("year")["level"]
    shuffled = frame.sample(frac=1, random_state=1).reset_index(drop=True)
    shuffled["level"] = mote.kalman.smooth(shuffled, model=LEVEL)["level"]
    assert_array_equal(shuffled["level"], expected[shuffled["year"]])


@pytest.mark.parametrize("ids", [["b", "=a"], [7, 3], [2**62 + 1, 2**62], pd.Categorical(["y", "x"]), ["NA", "007"]])
def test_a_long_frame_keeps_its_ids(ids):
    ids = pd.Series(ids)
    frame = pd.DataFrame({"unique_id": ids.repeat(20), "ds": np.tile(TIMES["days"][:20], 2), "y": WALK})
    frame = frame.sort_values("ds", kind="stable")
    for preset in ("level", "arima(1,0,0)"):
        ahead = mote.kalman.forecast(frame, preset=preset, steps=2)
        assert list(ahead.columns) == ["unique_id", "ds", "y", "y_sd", "y_lower", "y_upper"]
        pd.testing.assert_series_equal(ahead["unique_id"], ids.repeat(2), check_index=False, check_names=False)
        polar = mote.kalman.forecast(pl.from_pandas(frame).lazy(), preset=preset, steps=2)
        assert polar["unique_id"].to_list() == ahead["unique_id"].tolist()
        assert_array_equal(polar["y"], ahead["y"])
        assert polar.attrs["log_likelihood"] == ahead.attrs["log_likelihood"]
    pd.concat([ahead, pickle.loads(pickle.dumps(ahead))]).to_parquet("ahead.parquet")


@pytest.mark.parametrize("index", [None, ["month"], ["id", "month"], ["word"]])
def test_absent_steps_do_not_disturb_the_alignment(index):
    whole = pd.DataFrame({"id": "a", "month": TIMES["text"][:40], "y": WALK, "word": [f"w{i}" for i in range(40)]})
    whole = whole.set_index(index) if index else whole
    some = whole[:30].drop(whole.index[5])
    result = mote.kalman.smooth(some, model=LEVEL, column="y", series="id", index="month")
    whole["level"] = result["level"]
    assert_array_equal(whole["level"][some.index], np.delete(result["level"].to_numpy(), 5))
    assert whole["level"][30:].isna().all()


def test_polars_gets_its_rows_back_in_their_order():
    frame = pl.DataFrame({"year": np.arange(1980, 2020), "y": WALK})
    assert mote.kalman.smooth(frame.reverse(), model=LEVEL).equals(mote.kalman.smooth(frame, model=LEVEL).reverse())


def test_an_index_is_no_measurement():
    series = pd.Series(WALK, pd.Index(np.random.default_rng(1).random(40).cumsum(), name="depth"), name="gamma")
    assert mote.hmm.fit(series, states=2).columns == ["gamma"]
    assert mote.hmm.fit(series, states=2, column=["gamma", "depth"]).columns == ["gamma", "depth"]


ECHO = "data { int N; array[N] int y; } generated quantities { array[N] int z = y; }"


def echoed(column):
    draws = [
        mote.mcmc(ECHO, [data, {"N": 4}], draws=1)["z"][0, 0].tolist() for data in ({"y": column}, column.to_frame())
    ]
    assert draws[0] == draws[1]
    return draws[0]


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", object, "category"])
def test_numbers_of_any_type_reach_a_model_as_they_are(dtype):
    assert echoed(pd.Series([100, 250, 9, 41], dtype=dtype, name="y")) == [100, 250, 9, 41]


def test_categories_are_numbered_in_their_own_order():
    cells, order = ["low", "high", "mid", "low"], ["none", "low", "mid", "high"]
    assert echoed(pd.Series(pd.Categorical(cells, order), name="y")) == [2, 4, 3, 2]
    assert echoed(pl.Series("y", cells, pl.Enum(order))) == [2, 4, 3, 2]
    assert echoed(pd.Series(cells, name="y")) == [2, 1, 3, 2]


def test_a_state_moves_on_only_with_its_rows():
    frame = pd.DataFrame({"date": TIMES["days"][:40], "y": WALK})
    follow = {"model": LEVEL, "follow": True, "state": "state.json"}
    first = mote.kalman.filter(frame[:20], **follow)
    with pytest.raises(mote.MoteError, match="oops"):
        mote.kalman.filter(frame[20:].assign(y=[*WALK[20:39], "oops"]), **follow)
    both = pd.concat([first, mote.kalman.filter(frame[20:], **follow)], ignore_index=True)
    pd.testing.assert_frame_equal(both, mote.kalman.filter(frame, model=LEVEL))


def test_a_fit_keeps_its_data_as_it_was():
    data = {"x": np.arange(4.0), "y": np.arange(4.0), "unused": lambda: 0}
    fit = mote.mcmc("param draw; y ~ normal(draw * x, 1)", data, draws=50)
    expected = fit.predict()["y_rep"]
    data["x"] *= 100
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict()["y_rep"], expected)
    assert_array_equal(fit.to_frame()["draw_"][:3], [0, 1, 2])


def test_missing_values_of_any_type():
    counts = [3, 1, None, 4, 1, 5]
    expected = mote.kalman.filter(counts, model=LEVEL)[:, 0]
    for frame in (
        pd.DataFrame({"y": pd.array(counts, "Int64")}),
        pd.DataFrame({"y": pd.array(counts, "Float32")}),
        pd.DataFrame({"y": counts}).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame({"y": counts}, dtype=object),
        pl.DataFrame({"y": counts}),
        pl.DataFrame({"y": counts}).to_arrow(),
        {"y": counts},
        {"y": [pd.NA if x is None else x for x in counts]},
    ):
        assert_array_equal(mote.kalman.filter(frame, model=LEVEL)["level"], expected)


def test_a_frame_of_many_parts_is_read_in_order():
    values = np.random.default_rng(1).normal(size=100_000)
    frame = pd.DataFrame({"time": pd.date_range("2020-01-01", periods=len(values), freq="s"), "y": values})
    assert_array_equal(mote.kalman.filter(frame, model=LEVEL)["level"], mote.kalman.filter(values, model=LEVEL)[:, 0])


def test_regressors_ahead_come_from_a_frame():
    price = np.random.default_rng(2).normal(size=44)
    frame = pd.DataFrame({"date": TIMES["days"], "price": price, "sales": 5 - 3 * price + np.resize(WALK, 44) / 1e3})
    ahead = mote.kalman.forecast(frame[:40], regressor="price", future=frame[["date", "price"]][40:], steps=4)
    assert ahead["sales"].to_numpy() == pytest.approx(5 - 3 * price[40:], abs=0.05)


def test_a_formula_reads_a_frame_with_words(examples):
    frame = pd.DataFrame({"site": ["north", "east"] * 20, "y": np.tile([10.0, -10.0], 20) + WALK / 20, "x": [[]] * 40})
    model = "param a[max(site)]\na ~ normal(0, 50)\ny ~ normal(a[site], 1)"
    for data in (frame, pl.from_pandas(frame), dict(frame)):
        fit = mote.mcmc(model, data, draws=200)
        assert list(fit.summary()["level"]) == ["east", "north"]
        assert fit["a"].mean((0, 1)) == pytest.approx([-10, 10], abs=0.5)
    assert fit.predict(frame[:1])["y_rep"].mean() == pytest.approx(10, abs=0.5)


def test_an_array_with_findings_acts_as_any_other():
    result = mote.kalman.filter(WALK, model=LEVEL)
    assert type(result + 1) is type(result[:3]) is np.ndarray
    assert isinstance(result.mean(), float)
    assert pickle.loads(pickle.dumps(result)).log_likelihood == result.log_likelihood
    result[0] = 1
    with pytest.raises(AttributeError, match="standard_deviations"):
        _ = result.variances
