"""Each line that `translate` prints is run in its library, and all must give one fit."""

import json
import re
import warnings

import numpy as np
import pymc as pm
import pytest
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from numpy.testing import assert_allclose
from sklearn import linear_model

import bayescompare as bc

i = np.arange(1, 13)
X = np.column_stack([np.sin(i), 3 * np.cos(2 * i), i / 4])
TARGETS = {"linear": 5 + X @ [4, -1, 2] + 2 * np.sin(5 * i)}
TARGETS["logistic"] = (TARGETS["linear"] > 8).astype(int)

# Intercept and slopes from glmnet 5.0 in R 4.5.3, for each family and alpha, on the table above:
#   coef(glmnet(X, y, family=..., alpha=..., lambda=0.1, standardize=FALSE, thresh=1e-22, maxit=1e7))
GLMNET = {
    ("linear", 0): [4.993056132, 3.927358200, -0.871105286, 1.865618793],
    ("linear", 0.4): [5.041543738, 3.921048823, -0.862924143, 1.836468003],
    ("linear", 1): [5.117856980, 3.910022306, -0.850502832, 1.790540883],
    ("logistic", 0): [-0.219976779, 1.479593951, -0.232890744, -0.106389557],
    ("logistic", 0.4): [-0.397088357, 1.637616694, -0.199723246, 0],
    ("logistic", 1): [-0.454024271, 2.175823662, -0.123988746, 0],
}
each_penalty = pytest.mark.parametrize(("family", "l1_ratio"), GLMNET)


def from_glmnet(family, l1_ratio, **known):
    y_sd = TARGETS[family].std() if family == "linear" else None
    return bc.translate(0.1, "glmnet", family=family, l1_ratio=l1_ratio, rows=12, y_sd=y_sd, **known)


def run(library, call, y):
    names = {**vars(linear_model), "GeneralizedLinearRegressor": GeneralizedLinearRegressor}
    names |= {"bc": bc, "sm": sm, "np": np, "y": y, "X1": sm.add_constant(X), "p": 3}
    if library.startswith("statsmodels"):
        tight = ", acc=1e-14, disp=0)" if library.endswith("logit") else ", cnvrg_tol=1e-12, maxiter=999)"
        return eval(call[:-1] + tight, names).params
    model = eval(call, names)
    if library == "glum":
        model.set_params(gradient_tol=1e-12)
    elif library != "bayescompare":
        model.set_params(tol=1e-12, max_iter=10**4)
    model.fit(X, y)
    return np.append(model.intercept_, model.coef_)


@each_penalty
def test_every_python_call_reproduces_glmnet(family, l1_ratio):
    calls = from_glmnet(family, l1_ratio).calls
    for library in calls.keys() - {"textbook", "pymc", "glmnet"}:
        with warnings.catch_warnings(action="ignore"):
            fit = run(library, calls[library], TARGETS[family])
        # statsmodels' own optimisers stop early.
        allowed = 2e-3 if library.startswith("statsmodels") else 1e-6
        assert_allclose(fit, GLMNET[family, l1_ratio], atol=allowed, err_msg=library)


@each_penalty
@pytest.mark.parametrize("sigma_given", [True, False])
def test_the_pasted_line_of_pymc_reproduces_glmnet(family, l1_ratio, sigma_given):
    known = {"sigma": 1.7} if sigma_given and family == "linear" else {}
    names = {"pm": pm, "X": X, "sigma": 1.7}
    with pm.Model() as model:
        exec(from_glmnet(family, l1_ratio, **known).pymc, names)
        score = pm.Flat("intercept") + X @ names["coef"]
        if family == "linear":
            pm.Normal("y", score, 1.7, observed=TARGETS[family])
        else:
            pm.Bernoulli("y", logit_p=score, observed=TARGETS[family])
    mode = bc.find_map(model)
    assert_allclose(np.append(mode["intercept"], mode["coef"]), GLMNET[family, l1_ratio], atol=1e-8)


@each_penalty
def test_each_call_reads_back_as_the_same_penalty(family, l1_ratio):
    known = {"sigma": 1.7} if family == "linear" else {}
    original = from_glmnet(family, l1_ratio, **known)
    patterns = {
        "sklearn": r"alpha=([\d.]+)",
        "sklearn-C": r"C=([\d.]+)",
        "statsmodels": r"\[([\d.]+)\]",
        "statsmodels-logit": r"\[([\d.]+)\]",
        "glum": r"alpha=([\d.]+)",
    }
    if l1_ratio in (0, 1):
        patterns |= {"pymc": r"(?:sigma|b)=([\d.]+)", "textbook": r"([\d.]+)·"}
    ratio = original.l1 / (original.l1 + 2 * original.l2)
    for source in patterns.keys() & original.calls.keys():
        strength = float(re.search(patterns[source], original.calls[source])[1])
        again = bc.translate(strength, source, family=family, rows=12, l1_ratio=ratio, **known)
        assert_allclose([again.l1, again.l2], [original.l1, original.l2], rtol=1e-10, err_msg=source)
    assert f"alpha={l1_ratio}, lambda=0.1," in original.calls["glmnet"]


def test_ridge_at_alpha_4_is_a_prior_of_half_sigma():
    translation = bc.translate(4, "sklearn", family="linear")
    assert "sigma=sigma * 0.5," in translation.pymc
    assert "alpha=4/n" in translation.calls["glum"]
    assert "lambda=4*y_sd/n" in translation.calls["glmnet"]
    assert json.loads(json.dumps(translation.to_dict()))["l2"] == 2
    assert "Ridge(alpha=4)" in repr(translation)


@pytest.mark.parametrize(
    ("strength", "source", "options", "named"),
    [
        (1, "sklearn", {"l1_ratio": 1}, "Give rows"),
        (1, "glmnet", {"rows": 9}, "Give y_sd"),
        (1, "pymc", {}, "Give sigma"),
        (1, "pymc", {"l1_ratio": 0.5}, "elastic"),
        (1, "sklearn-C", {}, "logistic"),
        (1, "spss", {}, "'glum'"),
        (-1, "glum", {}, "strength=-1"),
        (float("nan"), "glum", {}, "strength=nan"),
        (1, "sklearn", {"l1_ratio": 2}, "l1_ratio=2"),
        (1, "sklearn", {"family": "logistic", "sigma": 1}, "leave them out"),
    ],
)
def test_bad_input_is_named(strength, source, options, named):
    with pytest.raises(ValueError, match=named):
        bc.translate(strength, source, **{"family": "linear", **options})
