"""Fits convert to ArviZ, whose figures agree with mote's."""

import pickle

import arviz as az
import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mote

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::mote.MoteWarning")
OLD = az.__version__.startswith("0.")

COUNTS = """
data { int N; int K; matrix[N, K] x; array[N] int y; }
parameters { real a; vector[K] b; }
model { a ~ normal(0, 2); b ~ normal(0, 1); y ~ poisson_log(a + x * b); }
generated quantities {
  array[N] int y_rep = poisson_log_rng(a + x * b);
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = poisson_log_lpmf(y[n] | a + x[n] * b);
  cov_matrix[K] square = diag_matrix(exp(b));
  vector[K + 1] longer = append_row(a, b);
}
"""


def counts(slope):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2))
    return mote.mcmc(COUNTS, {"N": 40, "K": 2, "x": slope * x, "y": rng.poisson(np.exp(1 + x[:, 0] / 2))}, draws=500)


@pytest.fixture(scope="module")
def fit():
    return counts(1)


def test_the_groups_and_their_dimensions_come_from_the_program(fit):
    tree = fit.to_arviz()
    assert {name: x.dims[2:] for name, x in tree.posterior.data_vars.items()} == {
        "a": (),
        "b": ("K",),
        "square": ("K", "K_bis"),
        "longer": ("longer_dim_0",),
    }
    assert_array_equal(tree.posterior["b"], fit["b"])
    assert_array_equal(tree.posterior_predictive["y"], fit["y_rep"].astype(np.int64), strict=True)
    assert tree.log_likelihood["log_lik"].dims == tree.posterior_predictive["y"].dims == ("chain", "draw", "N")
    assert list(tree.observed_data.data_vars) == ["y"]
    assert tree.observed_data["y"].dtype == np.int64
    assert tree.constant_data["x"].dims == ("N", "K")
    kinds = {name: x.dtype.kind for name, x in tree.sample_stats.data_vars.items()}
    floats = dict.fromkeys(["lp", "acceptance_rate", "step_size", "energy"], "f")
    assert kinds == floats | {"diverging": "b", "tree_depth": "i", "n_steps": "i"}


def test_the_keywords_of_from_cmdstanpy(fit):
    tree = fit.to_arviz(
        posterior_predictive="y_rep",
        log_likelihood={"y": "log_lik"},
        predictions=["longer"],
        prior=fit,
        constant_data={"z": [1, 2]},
        dims={"b": ["drug"], "y_rep": ["patient"]},
        coords={"drug": ["red", "blue"]},
        index_origin=1,
    )
    assert_array_equal(tree.posterior["b"].sel(drug="blue"), fit["b[2]"])
    assert_array_equal(tree.posterior_predictive["y_rep"].sel(patient=1), fit["y_rep[1]"])
    assert tree.observed_data["y"].dims == tree.log_likelihood["y"].dims[2:] == ("patient",)
    assert "longer" in tree.predictions.data_vars and "longer" not in tree.posterior.data_vars
    assert list(tree.prior_predictive.data_vars) == ["y"]
    assert list(tree.constant_data.data_vars) == ["z"]
    with pytest.raises(mote.UsageError, match="`log_likelihood` names 'll'"):
        fit.to_arviz(log_likelihood="ll")


def test_arviz_agrees_with_mote(fit):
    tree, flat = fit.to_arviz(), counts(0)
    theirs, own = az.summary(tree, var_names=["a", "b"], round_to="none"), fit.summary()[:3]
    for their_name, name in (("mean", "mean"), ("r_hat", "rhat"), ("ess_bulk", "ess_bulk")):
        assert theirs[their_name].to_numpy() == pytest.approx(own[name].to_numpy(), rel=1e-6)
    assert az.ess(fit["a"], method="tail", prob=(0.05, 0.95)) == pytest.approx(own["ess_tail"]["a"], rel=1e-6)
    assert az.mcse(fit["a"]) == pytest.approx(own["mcse"]["a"], rel=1e-6)
    loo = az.loo(tree)
    assert (loo.elpd_loo if OLD else loo.elpd) == pytest.approx(fit.loo().elpd_loo, abs=0.01)
    assert list(az.compare({"flat": flat.to_arviz(), "line": tree}).index) == ["line", "flat"]


def test_the_plots_run(fit):
    tree = fit.to_arviz()
    az.plot_trace(tree, var_names=["a"])
    az.plot_energy(tree)
    az.plot_ppc(tree, num_pp_samples=5) if OLD else az.plot_ppc_dist(tree, num_samples=5, kind="ecdf")
    matplotlib.pyplot.close("all")


def test_a_formula_has_the_levels_of_its_words(examples):
    table = pd.read_csv(examples / "regression.csv")
    for data in (table, examples / "regression.csv"):
        fit = mote.mcmc(examples / "regression.mote", data, draws=50)
        tree = fit.predict().to_arviz()
        assert list(tree.posterior["intercept"]["farm"]) == sorted(set(table["farm"]))
        assert_array_equal(tree.observed_data["yield"], table["yield"])
        assert tree.posterior_predictive["yield"].dims[2:] == tree.observed_data["yield"].dims


def test_what_is_not_known_is_left_out(fit, tmp_path):
    fit.save("run")
    assert_array_equal(mote.summary("run").to_arviz().log_likelihood["log_lik"], fit["log_lik"])
    model = tmp_path / "m.mote"
    model.write_text("param x\nx ~ normal(0, 1)")
    assert list(mote.optimize(model, laplace=True).to_arviz().sample_stats.data_vars) == ["lp"]
    walk = mote.mcmc(model, sampler="metropolis", draws=50)
    model.unlink()
    with pytest.warns(mote.MoteWarning, match="cannot be read again"):
        assert "tree_depth" not in walk.to_arviz().sample_stats.data_vars


def test_draws_are_not_paired_with_a_file_that_has_changed(tmp_path):
    file = tmp_path / "data.json"
    file.write_text('{"y": [1, 2, 4]}')
    fit = pickle.loads(pickle.dumps(mote.mcmc("param mu; y ~ normal(mu, 1)", file)))
    assert_array_equal(fit.to_arviz()["observed_data"]["y"], [1, 2, 4])
    file.write_text('{"y": [7, 8, 90]}')
    with pytest.warns(mote.MoteWarning, match="changed since the fit"):
        assert not hasattr(fit.to_arviz(), "observed_data")
