"""The fast samplers against NUTS on the PyMC model, with which they share no mathematics."""

import arviz as az
import numpy as np
import pytest
from problems import mixed_table, numeric_table

import bayescompare as bc

# A strength for each column puts every prior in one model: compiling it is most of a test's time.
EVERY_PRIOR = bc.Elastic(l1=[0, 0, 2, 1], l2=[0, 0.5, 0, 0.5])


def nearly_separable():
    X = np.random.default_rng(0).normal(size=(60, 3))
    return X, np.random.default_rng(1).logistic(size=60) / 5 < X @ [4, -3, 0]


CASES = {
    "logistic, every prior": (bc.LogisticRegression(EVERY_PRIOR), numeric_table(100, 4, 2, raw=True)),
    "logistic, nearly separable": (bc.LogisticRegression(bc.Gaussian(sd=5)), nearly_separable()),
    "logistic, wide": (bc.LogisticRegression(bc.Gaussian(sd=1)), numeric_table(20, 40, 2)),
    "softmax, every prior": (bc.LogisticRegression(EVERY_PRIOR), numeric_table(100, 4, 3)),
    "linear, every prior": (bc.LinearRegression(EVERY_PRIOR), numeric_table(30, 4, raw=True)),
    "ridge": (bc.LinearRegression(bc.Gaussian(2.0)), numeric_table(25, 3)),
    "lasso, wide": (bc.LinearRegression(bc.Laplace(4.0)), numeric_table(20, 40)),
    "gnb1": (bc.NaiveBayes(), numeric_table(40, 2, 2)),
    "gnb2 and counts": (bc.NaiveBayes("shared"), mixed_table(60, 3)),
}


@pytest.mark.parametrize("name", CASES)
def test_means_and_sds_agree(name):
    model, (X, y) = CASES[name]
    fast, nuts = (bc.sample(model, X, y, sampler=sampler) for sampler in ("auto", "nuts"))
    assert fast.sampler != nuts.sampler == "nuts"
    ours, theirs = (az.summary(each.idata, round_to="none") for each in (fast, nuts))
    for moment in "mean", "sd":
        error = np.hypot(ours[f"mcse_{moment}"], theirs[f"mcse_{moment}"])
        assert ((ours[moment] - theirs[moment]).abs() / error).max() < 4.5
    first, second = fast.loo(), nuts.loo()
    assert abs(first.elpd - second.elpd) <= 4.5 * np.hypot(first.mcse, second.mcse)
