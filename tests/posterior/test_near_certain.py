"""The bound that spares a near-certain row its refit, against held-out posteriors that are known."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_wine

import bayescompare as bc
from bayescompare.posterior import psis
from bayescompare.posterior.near_certain import most_misclassified


def bound_and_truth(margins, rng):
    """From held-out draws of the log-odds against each rival, of which rejection makes the posterior's."""
    probabilities = softmax(np.column_stack([np.zeros(len(margins)), -margins]), axis=1)
    posterior = probabilities[rng.random(len(margins)) < probabilities[:, 0]][:4000]
    return most_misclassified(posterior, 0, 1 / posterior[:, 0]), np.mean(margins.min(1) < 0)


@pytest.mark.parametrize("shape", ["normal", "laplace", "gumbel"])
def test_the_bound_holds_at_any_spread_and_distance(shape):
    rng = np.random.default_rng(0)
    for sd in 10 ** rng.uniform(0, 5, 100):
        margins = sd * (rng.uniform(0, 5) - getattr(rng, shape)(size=(20_000, 1)))
        bound, truth = bound_and_truth(margins, rng)
        # An exponential tail meets the bound exactly, so a small one is only as exact as a count of 40 draws.
        assert bound >= min(truth, 0.1) if truth > 0.05 else bound >= truth / 2


def test_a_row_three_sds_from_the_boundary_has_a_small_bound():
    rng = np.random.default_rng(0)
    bound, truth = bound_and_truth(rng.normal(24, 8, (20_000, 1)), rng)
    assert 0 < truth < bound < 0.02


@pytest.mark.parametrize(
    "margins",
    [
        lambda z: np.column_stack([12 + 3 * z[:, 0], 60 + 100 * z[:, 1]]),
        lambda z: 50 + 100 * z[:, :1] + 5 * z[:, 1:],
    ],
    ids=["a wide rival behind a near one", "a tail that the rivals share"],
)
def test_the_bound_holds_among_several_classes(margins):
    rng = np.random.default_rng(0)
    bound, truth = bound_and_truth(margins(rng.normal(size=(20_000, 6))), rng)
    assert bound > truth > 0.2


def test_near_certain_rows_score_as_their_refits_do(monkeypatch):
    posterior = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=4)), *load_wine(return_X_y=True))
    quick = posterior.loo()
    monkeypatch.setattr(psis, "_NEGLIGIBLE_LOSS", 0)
    full = posterior.loo(np.arange(178))
    spared = np.setdiff1d(full.refitted, quick.refitted)
    assert len(spared) > len(full.refitted) / 3 and not quick.warning
    np.testing.assert_allclose(quick.elpd_i[spared], full.elpd_i[spared], atol=0.05)
    assert abs((quick.elpd_i - full.elpd_i)[spared].sum()) < 0.1
