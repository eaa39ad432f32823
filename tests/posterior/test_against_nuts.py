"""The fast samplers against NUTS on the PyMC model, with which they share no mathematics."""

import arviz as az
import numpy as np
import pytest
from problems import mixed_table, numeric_table

import bayescompare as bc
from bayescompare.posterior.hmc import chains as hmc


def every_prior(repeats):
    """Flat, Gaussian, Laplace and elastic columns in one model, as compiling it is most of a test's time."""
    return bc.Elastic(l1=[0, *[0, 0.5, 0.3] * repeats], l2=[0, *[0.05, 0, 0.2] * repeats])


def nearly_separable():
    X = np.random.default_rng(0).normal(size=(60, 4))
    return X * [1, 100, 0.01, 1], np.random.default_rng(1).logistic(size=60) / 5 < X @ [0, 4, -3, 0]


def numbers_and_levels():
    X, y = mixed_table(60, 3)
    return X[["income", "colour"]], y


CASES = {
    "logistic, nearly separable": (bc.LogisticRegression(every_prior(1)), nearly_separable()),
    "softmax": (bc.LogisticRegression(every_prior(1)), numeric_table(100, 4, 3)),
    "linear, wide": (bc.LinearRegression(every_prior(10)), numeric_table(20, 31, raw=True)),
    "linear, conjugate": (bc.LinearRegression(bc.Gaussian([0, 2, 5])), numeric_table(25, 3)),
    "gnb1": (bc.NaiveBayes(), numeric_table(40, 2, 2)),
    "gnb2 and counts": (bc.NaiveBayes("shared"), numbers_and_levels()),
}


@pytest.mark.parametrize("name", CASES)
def test_means_and_sds_agree(name, monkeypatch):
    model, (X, y) = CASES[name]
    fast = bc.sample(model, X, y)
    # With chains that barely move, HMC has to hand over to NUTS by itself.
    monkeypatch.setattr(hmc, "_ANGLE", 1e-3)
    nuts = bc.sample(model, X, y, sampler="auto" if fast.sampler == "hmc" else "nuts")
    monkeypatch.undo()
    assert fast.sampler != nuts.sampler == "nuts"
    ours, theirs = (az.summary(each.idata, round_to="none") for each in (fast, nuts))
    for moment in "mean", "sd":
        error = np.hypot(ours[f"mcse_{moment}"], theirs[f"mcse_{moment}"])
        assert ((ours[moment] - theirs[moment]).abs() / error).max() < 4.5
    first, second = fast.loo(), nuts.loo()
    assert abs(first.elpd - second.elpd) <= 4.5 * np.hypot(first.mcse, second.mcse)
