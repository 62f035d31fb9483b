"""Write arviz.json: what ArviZ makes of the log-likelihoods that loo_test.go builds in the same way."""

import json
from pathlib import Path

import arviz as az
import numpy as np
from scipy import stats

DRAWS = 2000
y = np.append(stats.norm.ppf((np.arange(19) + 0.5) / 19), 9)
means = y.mean() + stats.norm.ppf((np.arange(DRAWS) * 7 % DRAWS + 0.5) / DRAWS)[:, None] / np.sqrt(len(y)) * 1.5
fits = {}
for name, scale in {"narrow": 0.8, "wide": 3}.items():
    log_likelihood = stats.norm.logpdf(y, means, scale)[None]
    tree = az.from_dict({"posterior": {"mu": means.T}, "log_likelihood": {"y": log_likelihood}})
    fits[name] = az.loo(tree, reff=1, pointwise=True)
table = az.compare(fits, round_to="none")
answers = [
    {
        "ELPD": fit.elpd,
        "SE": fit.se,
        "Parameters": fit.p,
        "K": fit.pareto_k.values.tolist(),
        "Pointwise": fit.elpd_i.values.tolist(),
        "DifferenceSE": table.loc[name, "dse"],
        "Weight": table.loc[name, "weight"],
    }
    for name, fit in fits.items()
]
Path(__file__).with_name("arviz.json").write_text(json.dumps(answers) + "\n", encoding="utf-8")
