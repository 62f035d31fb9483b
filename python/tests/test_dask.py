"""Series and chains spread over a cluster by plain mapping, with the results of one process."""

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_array_equal

import mote

pytestmark = pytest.mark.filterwarnings("ignore::mote.MoteWarning")


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with Client(n_workers=2, threads_per_worker=1, processes=True, **local) as client:
        yield client


@pytest.fixture(scope="module")
def series():
    rng, each = np.random.default_rng(0), []
    for i in range(30):
        steps = np.arange(rng.integers(30, 60))
        y = 50 + rng.normal(size=len(steps)).cumsum() + i % 3 * np.sin(steps * np.pi / 2) + rng.normal(size=len(steps))
        frame = pd.DataFrame({"unique_id": f"s{i}", "ds": pd.date_range("2000", periods=len(y), freq="QS"), "y": y})
        each.append(frame.drop(index=[11] if i % 4 == 0 else []))
    return each


@pytest.mark.parametrize("preset", ["level", "trend", "damped", "level+cycle", "arima(2,1,2)", "autoarima", "auto"])
def test_a_forecast_does_not_depend_on_its_batch(client, series, preset):
    batches = [pd.concat(part) for part in (series[:1], series[1:8], series[8:])]
    spread = client.gather(client.map(mote.kalman.forecast, batches, preset=preset, steps=4, threads=1))
    whole = mote.kalman.forecast(pd.concat(series), preset=preset, steps=4)
    pd.testing.assert_frame_equal(pd.concat(spread, ignore_index=True), whole.reset_index(drop=True), check_exact=True)


def test_chains_of_several_seeds_join(client, examples):
    import arviz as az

    def run(seed):
        return mote.mcmc(examples / "regression.mote", examples / "regression.csv", chains=2, draws=300, seed=seed)

    fits = client.gather(client.map(run, range(3)))
    joined = mote.join(fits)
    assert_array_equal(joined["slope"], np.concatenate([run(seed)["slope"] for seed in range(3)]))
    assert joined.summary().loc["slope", "rhat"] == pytest.approx(float(az.rhat(joined["slope"])), rel=1e-9)
    assert joined.summary()["level"].equals(fits[0].summary()["level"])
    assert joined.predict()["yield_rep"].shape[:2] == (6, 300)
    with pytest.raises(mote.UsageError, match="fits 1 and 3 have the same draws"):
        mote.join([*fits[:2], run(0)])
    with pytest.raises(mote.UsageError, match="fit 2 is not of the same model"):
        mote.join([fits[0], mote.mcmc("param x\nx ~ normal(0, 1)", draws=300)])
