"""Write peers.json: hmmlearn's answers on seeded random models, for peers_test.go."""

import json
from pathlib import Path

import numpy as np
from hmmlearn import hmm

STATES, DIM, COMPONENTS, SYMBOLS = 3, 2, 2, 5
LENGTHS = [30, 1, 12]
RANDOM = np.random.default_rng(1)


def distributions(outcomes: int) -> np.ndarray:
    return RANDOM.dirichlet(np.ones(outcomes), STATES)


def covariances(*shape: int) -> np.ndarray:
    factors = RANDOM.normal(size=(*shape, DIM, DIM))
    return factors @ factors.swapaxes(-1, -2) + 0.2 * np.eye(DIM)


def answers(peer: hmm.BaseHMM, kind: str, **emission: object) -> dict[str, object]:
    peer.startprob_, peer.transmat_ = distributions(STATES)[0], distributions(STATES)
    series = [peer.sample(length, random_state=length)[0] for length in LENGTHS]
    scores, posteriors = zip(*map(peer.score_samples, series), strict=True)
    path_scores, paths = zip(*map(peer.decode, series), strict=True)
    return {
        "name": kind,
        "model": {"start": peer.startprob_, "transition": peer.transmat_, "emission": {"kind": kind, **emission}},
        "series": [values.ravel() for values in series],
        "scores": scores,
        "posteriors": np.concatenate(posteriors).ravel(),
        "path_scores": path_scores,
        "paths": np.concatenate(paths),
    }


def categorical() -> dict[str, object]:
    peer = hmm.CategoricalHMM(STATES, n_features=SYMBOLS)
    peer.emissionprob_ = distributions(SYMBOLS)
    return answers(peer, "categorical", probabilities=peer.emissionprob_)


def poisson() -> dict[str, object]:
    peer = hmm.PoissonHMM(STATES)
    peer.lambdas_ = RANDOM.uniform(1, 20, (STATES, 1))
    return answers(peer, "poisson", rates=peer.lambdas_.ravel())


def gaussian() -> dict[str, object]:
    peer, spreads = hmm.GaussianHMM(STATES, covariance_type="full"), covariances(STATES)
    peer.n_features, peer.means_, peer.covars_ = DIM, RANDOM.normal(size=(STATES, DIM)), spreads
    return answers(peer, "gaussian", means=peer.means_, covariances=spreads)


def mixture() -> dict[str, object]:
    peer = hmm.GMMHMM(STATES, n_mix=COMPONENTS, covariance_type="full")
    peer.weights_, peer.means_ = distributions(COMPONENTS), RANDOM.normal(size=(STATES, COMPONENTS, DIM))
    peer.covars_ = covariances(STATES, COMPONENTS)
    return answers(peer, "mixture", weights=peer.weights_, means=peer.means_, covariances=peer.covars_)


def main() -> None:
    lines = [json.dumps(case(), default=np.ndarray.tolist) for case in (categorical, poisson, gaussian, mixture)]
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main()
