"""Each call gives the command's result, bit for bit."""

import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mote
from mote import _binary

pytestmark = pytest.mark.filterwarnings("ignore::mote.MoteWarning", "ignore:The 'float_precision'")


def read(source):
    return pd.read_csv(source if isinstance(source, Path) else io.StringIO(source), float_precision="round_trip")


def assert_same_table(frame, text):
    expected = read(text)
    assert list(frame.columns) == list(expected.columns)
    for name in expected:
        assert_array_equal(frame[name].to_numpy(), expected[name].to_numpy(), err_msg=name)


def test_the_typed_functions_are_current(monkeypatch):
    monkeypatch.setenv("MOTE_BINARY", _binary.path())  # The script imports the checkout's package, which has none.
    subprocess.run([sys.executable, Path(__file__).parents[1] / "generate.py", "--check"], check=True)


@pytest.mark.parametrize(
    ("call", "data", "model", "options"),
    [
        ("hmm filter", "umbrella.csv", "umbrella.json", {}),
        ("hmm smooth", "umbrella.csv", "umbrella.json", {}),
        ("hmm decode", "umbrella.csv", "umbrella.json", {}),
        ("hmm decode", "umbrella.csv", "umbrella.json", {"method": "draw", "draws": 3, "seed": 5}),
        ("kalman filter", "pressure.csv", "pressure.json", {}),
        ("kalman filter", "pressure.csv", "pressure.json", {"follow": True}),
        ("kalman smooth", "tracking.csv", "tracking.json", {}),
        ("kalman smooth", "nile.csv", None, {}),
        ("kalman smooth", "radar.csv", "radar.mote", {"method": "ukf"}),
        ("kalman smooth", "airline.csv", None, {"preset": "trend", "season": 12}),
        ("kalman forecast", "nile.csv", None, {"steps": 4, "level": 0.8}),
        ("kalman forecast", "airline.csv", None, {"preset": "auto", "steps": 12}),
        ("particle filter", "corridor.csv", "corridor.mote", {"particles": 2000, "seed": 3}),
        ("particle smooth", "volatility.csv", "volatility.mote", {"particles": 1000}),
    ],
)
def test_tables(command, examples, call, data, model, options):
    family, verb = call.split()
    options = options | ({"model": examples / model} if model else {})
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]
    expected = command(family, verb, examples / data, *flags)
    function = getattr(getattr(mote, family), verb)
    assert_same_table(function(examples / data, **options), expected)
    assert_same_table(function(read(examples / data), **options), expected)


@pytest.mark.parametrize("shape", [(50,), (3, 50), (3, 50, 1), (40, 3000)])
def test_arrays_of_series(command, shape):
    data = np.random.default_rng(1).normal(size=shape).cumsum(axis=min(len(shape) - 1, 1))
    data.flat[7] = np.nan
    if len(shape) > 1:
        data[1, 30:] = np.nan
    np.save("data.npy", data)
    command("kalman", "smooth", "data.npy", "--out", "all.npz")
    expected = np.load("all.npz")
    result = mote.kalman.smooth(data, spread="covariance")
    for name in ("means", "standard_deviations", "covariances"):
        assert_array_equal(result.attrs[name], expected[name] if len(shape) > 1 else expected[name][0], strict=True)
    assert_array_equal(result, result.means)
    assert_array_equal(result.log_likelihoods, expected["log_likelihoods"])
    assert_array_equal(data, np.load("data.npy"))


def test_an_array_is_read_in_any_order_and_type():
    data = np.random.default_rng(2).integers(0, 50, size=(3, 60))
    expected = mote.kalman.filter(data.astype(float))
    for other in (data, data.astype(">i2"), np.asfortranarray(data), data.tolist(), np.repeat(data, 2, 1)[:, ::2]):
        assert_array_equal(mote.kalman.filter(other), expected)
    masked = np.ma.masked_equal(data, data[0, 5])
    assert_array_equal(mote.kalman.filter(masked), mote.kalman.filter(np.where(masked.mask, np.nan, data)))
    ragged = mote.kalman.filter([data[0], data[1, :20]])
    assert_array_equal(ragged.lengths, [60, 20])
    assert_array_equal(ragged[0], expected[0])


def test_a_forecast_has_the_axes_of_its_data():
    data = np.random.default_rng(2).normal(size=(3, 40, 1)).cumsum(1)
    for preset in ("level", "arima(0,1,1)"):
        for some, shape in [(data[0, :, 0], (5,)), (data[0], (5, 1)), (data[..., 0], (3, 5)), (data, (3, 5, 1))]:
            ahead = mote.kalman.forecast(some, preset=preset, steps=5)
            assert ahead.shape == ahead.upper.shape == shape


def test_a_warm_worker_gives_the_bits_of_a_new_one(examples):
    rng = np.random.default_rng(6)
    stan, schools = examples / "eight_schools.stan", json.loads((examples / "eight_schools.json").read_text())
    tracking, volatility = (json.loads((examples / "tracking.json").read_text()), examples / "volatility.mote")

    def calls(steps, scale, seed):
        y = rng.normal(size=(rng.choice([1, 40]), steps, 2))
        y[:, : rng.choice([0, 3]), 0] = np.nan
        model = tracking | {"observation_noise": scale * np.eye(2)}
        yield lambda: mote.kalman.smooth(y, model=model).standard_deviations
        yield lambda: mote.particle.filter(y[..., 1:], model=volatility, particles=64, unchecked=True, seed=seed)
        yield lambda: mote.density(stan, schools | {"sigma": [scale] * 8}, at=np.full(10, 1 / steps)).gradient

    work = [call for steps, scale, seed in [(9, 1, 0), (30, 1, 0), (9, 2, 1)] for call in calls(steps, scale, seed)]
    warm = [call() for call in work]
    for call, expected in zip(work, warm, strict=True):
        mote.close()
        assert_array_equal(call(), expected)


def test_a_hidden_markov_model(command, examples):
    nile = read(examples / "nile.csv")["volume"].to_numpy()
    np.save("nile.npy", nile)
    report = command("hmm", "fit", "nile.npy", "--states", "2", "--out", "command.json", "--json")
    command("hmm", "decode", "nile.npy", "--model", "command.json", "--out", "states.npy")
    model = mote.hmm.fit(nile, states=2)
    model.save("python.json")
    assert Path("python.json").read_bytes() == Path("command.json").read_bytes()
    assert model.log_likelihood == report["log_likelihood"] == pytest.approx(model.score(nile).log_likelihood)
    assert model.transition.shape == (2, 2)
    built = mote.hmm.Model({"start": model.start, "transition": model.transition, "emission": model.emission})
    for copy in (model, pickle.loads(pickle.dumps(model)), mote.hmm.load("python.json"), built):
        assert_array_equal(copy.decode(nile), np.load("states.npy")[0], strict=True)
    assert len(mote.hmm.fit(nile, states=range(1, 4)).start) == 2


@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("markov", "umbrella.json"),
        ("hmm", "umbrella.json"),
        ("kalman", "tracking.json"),
        ("particle", "volatility.mote"),
    ],
)
def test_simulation(command, examples, family, model):
    command(family, "simulate", "--model", examples / model, "--n", 3, "--length", 20, "--seed", 4, "--out", "x.npy")
    drawn = getattr(mote, family).load(examples / model).simulate(n=3, length=20, seed=4)
    assert_array_equal(drawn, np.load("x.npy"), strict=True)


def test_a_markov_chain_of_words():
    chain = mote.markov.fit([["a", "b", "a, b", "a"], ["b", "a"]], states=["a", "b", "a, b"])
    assert_array_equal(chain.transition, [[0, 1, 0], [0.5, 0, 0.5], [1, 0, 0]])
    assert chain.stationary().long_run == pytest.approx([0.4, 0.4, 0.2])
    assert_array_equal(chain.step(from_="b").distribution, [0.5, 0, 0.5])


def test_fitted_kalman_models(command, examples):
    nile, airline = read(examples / "nile.csv"), read(examples / "airline.csv")
    command("kalman", "fit", examples / "nile.csv", "--out", "level.json")
    expected = command("kalman", "forecast", examples / "nile.csv", "--model", "level.json")
    assert_same_table(mote.kalman.fit(nile).forecast(nile), expected)
    preset = "arima(0,1,1)(0,1,1)"
    expected = command("kalman", "forecast", examples / "airline.csv", "--preset", preset, "--transform", "0")
    fitted = mote.kalman.fit(airline, preset=preset, transform=0)
    assert_same_table(fitted.forecast(airline), expected)
    assert_same_table(mote.kalman.forecast(airline, model=fitted), expected)


def test_a_particle_fit(command, examples):
    options = {"model": examples / "nile_fit.mote", "chains": 2, "warmup": 40, "draws": 30, "particles": 64}
    flags = [f"--{name}={value}" for name, value in options.items()]
    command("particle", "fit", examples / "nile.csv", *flags, "--out", "draws.npy", "--out", "fitted.mote")
    fit = mote.particle.fit(read(examples / "nile.csv"), **options)
    assert_array_equal(np.stack([fit[name] for name in fit.names], -1), np.load("draws.npy"))
    assert repr(fit.model) == Path("fitted.mote").read_text()


@pytest.mark.parametrize("name", ["eight_schools.stan", "eight_schools.mote"])
def test_mcmc(command, examples, name):
    model, data = examples / name, examples / "eight_schools.json"
    report = command("mcmc", model, "--data", data, "--seed", 2, "--out", "draws.npy", "--json")
    values = {key: np.array(x) for key, x in json.loads(data.read_text()).items()}
    for fit in (mote.mcmc(model, data, seed=2), mote.mcmc(model.read_text(), values, seed=2)):
        assert_array_equal(np.stack([fit[name] for name in fit.names], -1), np.load("draws.npy"))
        assert fit["theta"].shape == (4, 1000, 8)
        assert_array_equal(fit["theta"][..., 2], fit["theta[3]"])
        assert fit.summary()["mean"].tolist() == [p["mean"] for p in report["parameters"]]
        assert fit.statistics["divergent__"].sum() == fit.divergences == report["divergences"]


REGRESSION = """
data { int N; vector[N] x; vector[N] y; }
parameters { real a; real b; real<lower=0> sigma; }
model { y ~ normal(a + b * x, sigma); }
generated quantities {
  array[N] real y_rep = normal_rng(a + b * x, sigma);
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | a + b * x[n], sigma);
  matrix[2, 3] m = [[11, 12, 13], [21, 22, 23]];
  tuple(real, vector[2]) pair = (a, [1, 2]');
}
"""


def test_the_work_after_a_fit(command):
    rng = np.random.default_rng(3)
    x = rng.normal(size=30)
    data = {"N": 30, "x": x, "y": 1 + 2 * x + rng.normal(size=30)}
    Path("m.stan").write_text(REGRESSION)
    Path("d.json").write_text(json.dumps({name: np.asarray(v).tolist() for name, v in data.items()}))
    command("mcmc", "m.stan", "--data", "d.json", "--draws", 200, "--out", "command/")
    fit = pickle.loads(pickle.dumps(mote.mcmc("m.stan", data, draws=200)))
    assert_array_equal(fit["m"][0, 0], [[11, 12, 13], [21, 22, 23]])
    assert_array_equal(fit["pair.1"], fit["a"])

    fit.save(Path("python"))
    assert Path("python/chain_3.csv").read_bytes() == Path("command/chain_3.csv").read_bytes()
    stored = mote.summary("command", show="m[2,1]")
    assert "m[2,1]" in repr(stored)
    assert sorted(stored) == sorted(fit)
    for name in (*fit, "energy__"):
        assert_array_equal(stored[name], fit[name])

    assert fit.loo().elpd_loo == command("loo", "command", "--json")["models"][0]["elpd_loo"]
    flat = mote.mcmc(REGRESSION, data | {"x": rng.normal(size=30)}, draws=200)
    assert list(mote.loo({"flat": flat, "line": fit}).summary().index) == ["line", "flat"]

    command("predict", "m.stan", "--data", "d.json", "--draws", "command", "--out", "predicted/")
    assert_array_equal(fit.predict()["y_rep"], mote.summary("predicted")["y_rep"])
    assert fit.predict({"N": 2, "x": [0, 1], "y": [0, 0]})["y_rep"].shape == (4, 200, 2)
    assert fit.plot("a").png.startswith(b"\x89PNG")

    mode = mote.optimize(REGRESSION, data)
    assert [mode["b"], mode["a"]] == pytest.approx(np.polyfit(x, data["y"], 1), rel=1e-5)
    assert mote.optimize(REGRESSION, data, init=mode, laplace=True, draws=50)["b"].shape == (1, 50)
    gradient = mote.density(REGRESSION, data, at=np.zeros(3)).gradient
    assert gradient[:2] == pytest.approx([data["y"].sum(), x @ data["y"]])


def test_stans_data_may_have_tuples_and_what_no_model_reads(capsys):
    program = """
    data { tuple(int, vector[2]) t; array[2] tuple(real, real) u; vector[3] v; real big; }
    transformed data { print("sum ", t.1 + t.2[2] + u[2].1 + sum(v), " ", big); }
    generated quantities { real z = normal_rng(0, 1); }
    """
    data = {"t": (1, [0, 20]), "u": [(0, 0), (300, 0)], "v": (1e3, 1e3, 2e3), "big": np.inf}
    mote.mcmc(program, data | {"unused": object(), "ragged": [[1], [1, 2]], "none": None}, draws=5)
    assert "sum 4321 inf" in capsys.readouterr().out.lower()
    with pytest.raises(mote.MoteError, match="v is not a number or a rectangular array"):
        mote.mcmc(program, data | {"v": [[1], [1, 2]]})


def test_integrals_and_draws(command):
    expected = command("integrate", "-exp(-x^2) * y", "--over", "x=0:inf", "--over", "y ~ normal(1, 1)", "--json")
    result = mote.integrate("-exp(-x^2) * y", {"x": (0, np.inf), "y": "normal(1, 1)"})
    assert result.estimate == expected["estimate"] == pytest.approx(-np.sqrt(np.pi) / 2, abs=1e-3)
    assert mote.integrate("a * x", over="x=0:1", data={"a": 4}, n=1e4).estimate == pytest.approx(2, abs=1e-4)
    for n in (10, 100_000):
        command("draw", "gamma(2, 3)", "--n", n, "--out", "draws.npy")
        assert_array_equal(mote.draw("gamma(2, 3)", n=n), np.load("draws.npy"), strict=True)
    assert_array_equal(mote.draw(sobol=2, n=4, unscrambled=True), [[0, 0], [0.5, 0.5], [0.75, 0.25], [0.25, 0.75]])


def test_training_and_sampling_pictures(command):
    rng = np.random.default_rng(4)
    images, labels = rng.integers(0, 256, size=(64, 8, 8), dtype=np.uint8), np.arange(64) % 2
    np.save("images.npy", images)
    np.save("labels.npy", labels)
    command("train", "--data", "images.npy", "--labels", "labels.npy", "--steps", 3, "--batch", 8, "--out", "command")
    command("sample", "command", "--n", 3, "--steps", 2, "--class", 1, "--out", "samples.npy")
    run = pickle.loads(pickle.dumps(mote.train(images, labels=labels, steps=3, batch=8, out="python")))
    samples = run.sample(n=3, steps=2, class_=1, out="grid.png")
    assert_array_equal(samples, np.load("samples.npy"), strict=True)
    assert Path("grid.png").read_bytes().startswith(b"\x89PNG")

    mask = np.zeros((1, 1, 8, 8), bool)
    mask[..., :4] = True
    repainted = mote.sample(run, image=np.clip(samples[:1], -1, 1), mask=mask, n=1, steps=2)
    assert_array_equal(repainted[..., 4:], np.clip(samples[:1, ..., 4:], -1, 1))
    edited = mote.sample(run, image=images[0], mask=mask[0, 0], n=1, steps=2)
    assert_array_equal(np.rint((edited[0, 0, :, 4:] + 1) * 127.5), images[0, :, 4:])
    with pytest.raises(mote.MoteError, match="given from memory"):
        mote.train(resume=True, steps=4, out=run)
    assert mote.train(images, labels=labels, resume=True, steps=4, out=run).steps == 4
    assert run.eval(data=images, labels=labels, test=images[:8], only="nearest", n=4, steps=2).images == 4


def test_a_model_of_a_table_draws_a_frame(command):
    rng = np.random.default_rng(5)
    points = pd.DataFrame(
        {"height": rng.normal(170, 9, 200), "weight": rng.normal(70, 9, 200), "kind": ["a", "b"] * 100}
    )
    run = mote.train(points, label_column="kind", steps=20, out="run")
    command("sample", "run", "--n", 6, "--out", "points.csv")
    expected = read(Path("points.csv")).astype({"height": np.float32, "weight": np.float32})
    pd.testing.assert_frame_equal(mote.sample(run, n=6), expected)


def test_devices_and_bench():
    assert any(device["name"].startswith("cpu") for device in mote.devices().devices)
    assert mote.bench("hmm_viterbi", batch=2, length=10).seconds > 0
