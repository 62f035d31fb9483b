"""A CmdStanPy script keeps its shapes, orders and names. Those here are CmdStanPy 2.0's, on CmdStan 2.39."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mote
import mote.cmdstanpy as cmdstanpy
from mote import CmdStanModel

pytestmark = pytest.mark.filterwarnings("ignore::mote.MoteWarning")

PROGRAM = """
data { int N; array[N] int y; }
parameters { real<lower=0, upper=1> theta; }
transformed parameters { real odds = theta / (1 - theta); }
model { y ~ bernoulli(theta); }
generated quantities {
  matrix[2, 2] m = [[11, 12], [21, 22]];
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = bernoulli_lpmf(y[n] | theta);
}
"""
DATA = {"N": 5, "y": [0, 1, 0, 0, 1]}  # The posterior is beta(3, 4).
STATISTICS = ("lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__")


def model_of(program):
    Path("coin.stan").write_text(program)
    return CmdStanModel(stan_file="coin.stan", cpp_options={"STAN_THREADS": True}, force_compile=True)


@pytest.fixture
def model():
    return model_of(PROGRAM)


def test_the_usual_script(model):
    fit = model.sample(data=DATA, chains=3, parallel_chains=2, seed=7, iter_sampling=2000, thin=3, show_console=True)
    own = mote.mcmc("coin.stan", DATA, chains=3, seed=7, draws=667, thin=3)
    fit = pickle.loads(pickle.dumps(fit))
    assert (fit.chains, fit.chain_ids, fit.num_draws_sampling, fit.thin) == (3, [1, 2, 3], 667, 3)
    assert fit.column_names[:13] == (*STATISTICS, "theta", "odds", "m[1,1]", "m[2,1]", "m[1,2]", "m[2,2]")
    assert_array_equal(fit.theta, own["theta"].reshape(-1))
    assert_array_equal(fit.stan_variables()["m"][5], [[11, 12], [21, 22]])
    assert_array_equal(fit.draws()[:, :, 7], own["theta"].T)
    assert_array_equal(fit.draws(concat_chains=True)[:, 7], fit.theta)
    assert_array_equal(fit.method_variables()["energy__"], own["energy__"].T)
    assert_array_equal(fit.draws_xr()["log_lik"].sel(chain=2), own["log_lik"][1])
    assert fit.draws_pd().iloc[668, :3].to_dict() == {"chain__": 2, "iter__": 2, "draw__": 669}
    assert list(fit.draws_pd(["theta", "m"]))[:3] == ["theta", "m[1,1]", "m[2,1]"]
    assert fit.divergences.tolist() == fit.max_treedepths.tolist() == [0, 0, 0]
    assert fit.step_size.shape == (3,)
    assert fit.diagnose().endswith("no problems detected.\n")
    with pytest.raises(ValueError, match="Unknown variable name: phi"):
        fit.stan_variable("phi")

    table = fit.summary()
    assert " ".join(table) == "Mean MCSE StdDev MAD 5% 50% 95% ESS_bulk ESS_tail ESS_bulk/s R_hat"
    assert list(table.index[:5]) == ["lp__", "theta", "odds", "m[1,1]", "m[1,2]"]
    assert table.loc["m[1,2]", "50%"] == 12
    assert abs(table.loc["theta", "Mean"] - 3 / 7) < 4 * table.loc["theta", "MCSE"]
    assert table.loc["lp__", "R_hat"] < 1.01


def test_arviz_takes_the_fit_as_cmdstanpys(model):
    import arviz as az

    fit = model.sample(DATA, seed=1, iter_sampling=100)
    tree = az.from_cmdstanpy(fit, log_likelihood="log_lik", observed_data={"y": np.array(DATA["y"])}, dtypes={"m": int})
    own = fit.to_arviz()
    for group, name in (("posterior", "m"), ("log_likelihood", "log_lik"), ("sample_stats", "tree_depth")):
        assert_array_equal(tree[group][name], own[group][name])


def test_seeds(model):
    def first(**options):
        return model.sample(DATA, chains=2, iter_warmup=50, iter_sampling=5, **options).theta.sum()

    assert first(seed=1) == first(seed=1, chain_ids=[1, 2])
    assert first(seed=[1, 2]) == first(seed=[1, 2])
    assert len({first(), first(), first(seed=1), first(seed=1, chain_ids=3), first(seed=[1, 2])}) == 5


def test_inits_in_each_form(model):
    def starts(inits):
        still = {"iter_warmup": 0, "adapt_engaged": False, "step_size": 1e-12, "max_treedepth": 1, "iter_sampling": 1}
        fit = model.sample(DATA, chains=2, inits=inits, **still)
        assert fit.max_treedepths.tolist() == [1, 1]
        return fit.theta

    cmdstanpy.write_stan_json("init.json", {"theta": np.float64(0.9)})
    assert starts({"theta": 0.2}) == pytest.approx([0.2, 0.2])
    assert starts("init.json") == pytest.approx([0.9, 0.9])
    assert starts([{"theta": 0.2}, "init.json"]) == pytest.approx([0.2, 0.9])
    assert starts(0) == pytest.approx([0.5, 0.5])
    assert starts(0.1) == pytest.approx([0.5, 0.5], abs=0.025)
    assert starts(model.optimize(DATA).create_inits()) == pytest.approx([0.4, 0.4], abs=1e-4)


def test_files(model):
    fits = [model.sample(DATA, iter_sampling=20, max_treedepth=1, output_dir="out", time_fmt="run") for _ in range(2)]
    assert [Path(file).name for file in fits[0].runset.csv_files] == [f"coin-run_{i}.csv" for i in (1, 2, 3, 4)]
    assert len(list(Path("out").iterdir())) == 16
    fits[0].save_csvfiles("kept")
    for path in ("kept", "out/coin-run_*.csv", fits[0].csv_files):
        stored = cmdstanpy.from_csv(path)
        assert stored.column_names == fits[0].column_names
        assert_array_equal(stored.draws(), fits[0].draws())
        assert_array_equal(stored.max_treedepths, fits[0].max_treedepths)


def test_the_other_methods(model):
    Path("coin.stan").unlink()
    mode = model.optimize(DATA, algorithm="Newton")
    assert mode.theta == mode.optimized_params_dict["theta"] == pytest.approx(2 / 5, abs=1e-5)
    assert model.optimize(DATA, jacobian=True).optimized_params_pd["theta"][0] == pytest.approx(3 / 7, abs=1e-5)
    assert model.laplace_sample(DATA, mode, draws=200).m.shape == (200, 2, 2)
    for jacobian, (a, b) in ((True, (3, 4)), (False, (2, 3))):
        exact = {"lp__": a * np.log(0.3) + b * np.log(0.7), "g_theta": a * 0.7 - b * 0.3}
        assert model.log_prob({"theta": 0.3}, DATA, jacobian=jacobian).iloc[0].to_dict() == pytest.approx(exact)

    fit = model.sample(DATA, iter_sampling=10)
    more = model.generate_quantities({"N": 1, "y": [1]}, previous_fit=fit)
    assert more.column_names == ("m[1,1]", "m[2,1]", "m[1,2]", "m[2,2]", "log_lik[1]")
    assert more.log_lik[:, 0] == pytest.approx(np.log(more.theta))
    assert_array_equal(more.draws_pd(inc_sample=True)["lp__"], fit.draws_pd()["lp__"])
    assert model.generate_quantities(DATA, mode).log_lik[0, 1] == pytest.approx(np.log(mode.theta))
    fixed = model.sample(DATA, fixed_param=True, inits={"theta": 0.2}, iter_sampling=3)
    assert fixed.odds == pytest.approx([0.25] * 12)
    assert fixed.divergences is None


def test_a_program_without_parameters_and_its_tuples():
    model = model_of("generated quantities { array[2] tuple(real, vector[2]) t = {(1, [2, 3]'), (4, [5, 6]')}; }")
    tuples = model.sample(fixed_param=True, chains=1, iter_sampling=3).t
    assert tuples.shape == (3, 2)
    assert (tuples[2, 1][0], tuples[2, 1][1].tolist()) == (4, [5, 6])
    cmdstanpy.write_stan_json("t.json", {"t": [(1, np.array([True]))]})
    assert Path("t.json").read_text() == json.dumps({"t": [{"1": 1, "2": [1]}]})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("save_warmup", True),
        ("metric", "unit_e"),
        ("inv_metric", np.ones(1)),
        ("step_size", [0.1, 0.2, 0.3, 0.4]),
        ("adapt_engaged", False),
        ("adapt_init_phase", 0),
        ("fixed_param", True),
        ("inits", [{"theta": 0.5}]),
        ("seed", -1),
    ],
)
def test_what_mote_cannot_honour_is_refused_by_name(model, name, value):
    with pytest.raises(ValueError, match=f"`{name}"):
        model.sample(DATA, **{name: value})


def test_mistakes_come_when_cmdstanpys_do(model):
    with pytest.raises(TypeError, match="iter_samples"):
        model.sample(DATA, iter_samples=10)
    with pytest.raises(RuntimeError, match="N"):
        model.sample({})
    with pytest.raises(ValueError, match=r"coin\.stan"):
        model_of("parameters { real x }")
