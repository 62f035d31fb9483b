"""Errors are exceptions and warnings are warnings, and both speak of keywords."""

import logging
import pickle

import numpy as np
import pandas as pd
import pytest

import mote

DATA = np.random.default_rng(0).normal(size=30)


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda: mote.mcmc("x ~ normal(0, 1)", max_depth=99), mote.UsageError, "`max_depth` must be from 1"),
        (lambda: mote.mcmc("x ~ normal(0, 1)", sampler="best"), ValueError, "`sampler` must be one of"),
        (lambda: mote.mcmc("x ~ normal(0, 1)", chains=1.5), ValueError, "`chains`"),
        (lambda: mote.mcmc("absent.stan"), FileNotFoundError, "absent.stan"),
        (lambda: mote.mcmc("model { y ~ normal(0, 1); }"), mote.MoteError, "line 1, column 9"),
        (lambda: mote.mcmc("x ~ normal(0, 1)", data=DATA), mote.UsageError, "`data` must name its values"),
        (lambda: mote.kalman.smooth("absent.csv"), FileNotFoundError, "absent.csv"),
        (lambda: mote.kalman.smooth("-"), mote.MoteError, "empty"),
        (lambda: mote.kalman.smooth(DATA, track=True), mote.UsageError, "`track` needs `plot`"),
        (lambda: mote.kalman.smooth(np.zeros((100, 3))), mote.MoteError, 'rows="time"'),
        (lambda: mote.kalman.smooth([1, np.inf]), mote.MoteError, "infinite"),
        (lambda: mote.kalman.smooth(pd.DataFrame({"y": [1, np.inf]})), mote.MoteError, "infinite"),
        (lambda: mote.kalman.smooth([]), mote.MoteError, "no steps"),
        (lambda: mote.kalman.smooth(pd.DataFrame()), mote.MoteError, "no rows"),
        (lambda: mote.kalman.smooth({"a": [1, 2], "b": [1]}), mote.UsageError, "one length"),
        (lambda: mote.kalman.smooth(DATA * 1j), mote.UsageError, "complex"),
        (lambda: mote.kalman.forecast(DATA, level=[0.8, 0.95]), mote.UsageError, "`level` takes one value"),
        (lambda: mote.kalman.forecast(DATA, steps=True), mote.UsageError, "`steps`"),
        (lambda: mote.kalman.forecast(DATA, regressor=pd.Series(DATA)), mote.UsageError, "not Series"),
        (lambda: mote.hmm.fit(DATA, states=[2, 4]), mote.UsageError, "a range"),
        (lambda: mote.kalman.load("absent.json"), mote.MissingFileError, "absent.json"),
        (lambda: mote.hmm.decode(DATA, model=None), mote.UsageError, "`model`"),
        (lambda: mote.hmm.fit(DATA, states=2, diagonal=True, order=1), mote.UsageError, "`order`"),
        (lambda: mote.draw("normal(0, 1)", sobol=20_000, n=2**32), MemoryError, "memory"),
    ],
)
def test_an_error_names_its_cause(call, kind, text):
    with pytest.raises(kind) as caught:
        call()
    assert isinstance(caught.value, mote.MoteError)
    assert text in str(caught.value)
    assert "--" not in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_call_keeps_nothing_of_the_last():
    model = mote.hmm.fit(DATA, states=2)
    first = model.decode(DATA)
    model.decode(DATA, method="draw", draws=2, seed=1, threads=1)
    assert (model.decode(DATA) == first).all()
    with pytest.raises(mote.UsageError, match="`model`"):
        mote.hmm.decode(DATA, model=None)


def test_a_batch_with_a_failure_keeps_the_rest():
    model = {"start": [1], "transition": [[1]], "emission": {"kind": "categorical", "probabilities": [[1, 0]]}}
    with pytest.raises(mote.BatchError, match="1 of 2 series failed") as caught:
        mote.hmm.smooth([[0, 0, 0], [0, 1, 0]], model=model)
    result = pickle.loads(pickle.dumps(caught.value)).result
    assert result[0].tolist() == [[1], [1], [1]]
    assert result.statuses[0] == "ok" != result.statuses[1]
    assert result.log_likelihood == -np.inf


def test_a_warning_points_at_the_call():
    with pytest.warns(mote.ConvergenceWarning) as caught:
        fit = mote.mcmc("param x\nx ~ normal(0, 1)", warmup=0, step=1e-4, max_depth=1, draws=50)
    assert {warning.filename for warning in caught} == {__file__}
    assert [str(warning.message) for warning in caught] == fit.warnings
    assert not any("--" in text for text in fit.warnings)


def test_notes_are_logged(caplog):
    with caplog.at_level(logging.INFO, "mote"):
        mote.kalman.smooth(pd.DataFrame({"year": np.arange(2030, 2000, -1), "y": DATA}))
    assert 'calendar="none" keeps' in caplog.text
