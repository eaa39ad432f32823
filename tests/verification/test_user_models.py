"""PyMC models that a user wrote, held against ours and against scikit-learn's."""

import re

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets, linear_model

import bayescompare as bc

X, CULTIVAR = datasets.load_wine(return_X_y=True)
X, y, ALCOHOL = X[:, 1:6], (CULTIVAR == 1).astype(int), X[:, 0]
COLUMNS = {
    "raw": X,
    "standardised": (X - X.mean(0)) / X.std(0),
    "sample sd": (X - X.mean(0)) / X.std(0, ddof=1),
}


def theirs(columns, width, family=pm.Normal, sign=1, intercept_sd=None, name="coef"):
    with pm.Model() as model:
        coef = family(name, 0, width, shape=5)
        intercept = pm.Normal("intercept", 0, intercept_sd) if intercept_sd else pm.Flat("intercept")
        pm.Bernoulli("y", p=pm.math.sigmoid(sign * (intercept + COLUMNS[columns] @ coef)), observed=y)
    return model


def said(result):
    return " ".join(result.findings)


def wanted_width(result):
    return float(re.search(r"should be \w+\(0, \w+=([\d.]+)", said(result))[1])


@pytest.mark.parametrize("columns", ["raw", "standardised"])
@pytest.mark.parametrize(
    ("prior", "family", "right"), [(bc.Gaussian(2), pm.Normal, 0.5), (bc.Laplace(4), pm.Laplace, 0.25)]
)
def test_a_wrong_strength_is_named_and_the_right_one_passes(columns, prior, family, right):
    model = bc.LogisticRegression(prior, standardize=columns != "raw")
    wrong = bc.verify(model, X, y, pymc_model=theirs(columns, 2, family))
    assert wrong.outcome == "different"
    assert f"really the penalty {'0.125·Σw²' if family is pm.Normal else '0.5·Σ|w|'}" in said(wrong)
    assert wanted_width(wrong) == right
    result = bc.verify(model, X, y, pymc_model=theirs(columns, right, family))
    assert result.outcome == "equal"
    assert_allclose(result.map["coef"], model.fit(X, y).coef_[0], atol=1e-8)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (lambda: theirs("standardised", 2**-0.5), "variance of 1/λ"),
        (lambda: theirs("standardised", 0.5, intercept_sd=10), "intercept: its prior is Normal(0, sd 10)"),
        (lambda: theirs("standardised", 0.5, sign=-1), "opposite signs"),
        (lambda: theirs("standardised", 0.5, pm.Laplace), "really the penalty 2·Σ|w|"),
        (lambda: theirs("raw", 0.5), "weights of raw columns"),
        (lambda: theirs("sample sd", 0.5), "n − 1"),
        (lambda: theirs("standardised", 0.5, pm.Cauchy), "not the same model"),
    ],
)
def test_usual_mistakes_are_named(model, named):
    result = bc.verify(bc.LogisticRegression(bc.Gaussian(2)), X, y, pymc_model=model())
    assert result.outcome == "different"
    assert named in said(result)


def test_other_names():
    model, written = linear_model.LogisticRegression(alpha=4), theirs("raw", 0.5, name="beta")
    assert bc.verify(model, X, y, pymc_model=written, names={"coef": "beta"}).passed
    for names, named in [(None, "no variable 'coef'"), ({"beta": "coef"}, "key 'beta'")]:
        with pytest.raises(ValueError, match=named):
            bc.verify(model, X, y, pymc_model=written, names=names)
    with pytest.raises(ValueError, match="has shape"):
        bc.verify(model, X[:, :4], y, pymc_model=written, names={"coef": "beta"})
    with pytest.raises(ValueError, match="pymc_model="):
        bc.verify(model, X, y, names={"coef": "beta"})


def linear(prior, sigma):
    with pm.Model() as model:
        noise = sigma() if callable(sigma) else sigma
        pm.Normal("y", pm.Flat("intercept") + X @ prior(noise), noise, observed=ALCOHOL)
    return model


@pytest.mark.parametrize(
    ("estimator", "family", "right"),
    [(linear_model.Ridge(4), pm.Normal, 3 / 2), (linear_model.Lasso(0.05), pm.Laplace, 9 / (178 * 0.05))],
)
def test_a_fixed_sigma_against_an_estimated_one(estimator, family, right):
    def verified(width):
        return bc.verify(
            estimator, X, ALCOHOL, pymc_model=linear(lambda _: family("coef", 0, width, shape=5), 3)
        )

    wanted = wanted_width(verified(1))
    assert wanted == pytest.approx(right, rel=1e-8)
    assert verified(wanted).passed


@pytest.mark.parametrize(
    ("sigma", "scaled", "named"),
    [
        (lambda: pm.HalfFlat("sigma"), True, "Equal"),
        (lambda: pm.HalfFlat("noise"), True, "Equal"),
        (lambda: pm.HalfNormal("sigma", 1), True, "informative prior on σ"),
        (lambda: pm.HalfFlat("sigma"), False, "Multiply the prior's width by σ"),
    ],
)
def test_an_unknown_sigma(sigma, scaled, named):
    written = linear(lambda noise: pm.Normal("coef", 0, 0.5 * (noise if scaled else 1), shape=5), sigma)
    assert named in said(bc.verify(linear_model.Ridge(4), X, ALCOHOL, pymc_model=written))


@pytest.mark.parametrize("reference", [None, 0])
def test_softmax_with_columns_first(reference):
    with pm.Model() as written:
        free = 3 if reference is None else 2
        scores = pm.Flat("intercept", shape=free) + X @ pm.Normal("coef", 0, 1, shape=(5, free))
        pm.Categorical(
            "y", logit_p=pm.math.concatenate([np.zeros((178, 3 - free)), scores], 1), observed=CULTIVAR
        )
    model = bc.LogisticRegression(bc.Gaussian(sd=1), standardize=False, reference=reference)
    assert bc.verify(model, X, CULTIVAR, pymc_model=written).outcome == "equal"


def test_our_own_model_passed_back():
    model = bc.LogisticRegression(bc.Laplace(1))
    assert bc.verify(model, X, CULTIVAR, pymc_model=model.to_pymc(X, CULTIVAR)).outcome == "equal"
    other = bc.LogisticRegression(bc.Laplace(2)).to_pymc(X, y)
    assert wanted_width(bc.verify(model, X, y, pymc_model=other)) == 1
    bayes = bc.NaiveBayes("shared")
    assert bc.verify(bayes, X, y, pymc_model=bayes.to_pymc(X, y)).outcome == "equal"
