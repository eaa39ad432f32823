"""`from_sklearn` predicts as the tightly fitted original does, or refuses by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets
from sklearn import linear_model as lm
from sklearn.base import clone
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayescompare as bc
from bayescompare.interop.equivalents import Equivalence
from bayescompare.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*converge")

X, CULTIVAR = datasets.load_wine(return_X_y=True)
X, ALCOHOL = X[:, 1:6], X[:, 0]
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X)) / 2
R = np.array([[-1.0], [-1], [1], [1]]), np.array([8.0, 8, 12, 12])
TIGHT = {"tol": 1e-13, "max_iter": 10**5}
NEWTON = {"tol": 1e-12, "max_iter": 500, "solver": "newton-cholesky"}

MODELS = [
    (lm.LinearRegression(), ALCOHOL),
    (lm.Ridge(30), ALCOHOL),
    (lm.Ridge(30, fit_intercept=False), ALCOHOL),
    (lm.RidgeCV(), ALCOHOL),
    (lm.Lasso(0.1, **TIGHT), ALCOHOL),
    (lm.Lasso(0.1, fit_intercept=False, **TIGHT), ALCOHOL),
    (lm.LassoCV(alphas=5, cv=2, **TIGHT), ALCOHOL),
    (lm.ElasticNet(0.1, l1_ratio=0.3, **TIGHT), ALCOHOL),
    (lm.ElasticNetCV(l1_ratio=[0.2, 0.9], alphas=5, cv=2, **TIGHT), ALCOHOL),
    (lm.LogisticRegression(alpha=0, **NEWTON), CULTIVAR == 1),
    (lm.LogisticRegression(C=0.2, class_weight={1: 3}, **NEWTON), CULTIVAR),
    (lm.LogisticRegression(alpha=2, class_weight="balanced", fit_intercept=False, **NEWTON), CULTIVAR == 1),
    (lm.LogisticRegression(alpha=5, l1_ratio=0.6, **NEWTON | {"solver": "newton-cd"}), CULTIVAR),
    (lm.LogisticRegressionCV(alphas=[0.1, 10], cv=2, scoring="accuracy", **NEWTON), CULTIVAR),
    (GaussianNB(), CULTIVAR),
    (GaussianNB(priors=[0.2, 0.3, 0.5], var_smoothing=0.01), CULTIVAR),
]


def predictions(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("scaler", [None, StandardScaler(), StandardScaler(with_mean=False)], ids=str)
@pytest.mark.parametrize(("final", "y"), MODELS, ids=[type(model).__name__ for model, _ in MODELS])
def test_same_predictions_fitted_or_not(final, y, scaler, weights):
    unfitted = make_pipeline(scaler, final) if scaler else final
    key = f"{unfitted.steps[-1][0]}__sample_weight" if scaler else "sample_weight"
    fitted = clone(unfitted).fit(X, y, **{key: weights})
    if scaler and scaler.with_mean and weights is not None and not getattr(final, "fit_intercept", True):
        with pytest.raises(ValueError, match="fit_intercept=False"):
            bc.from_sklearn(fitted, X, y, weights)
        return
    for estimator in (unfitted, fitted):
        ours = bc.from_sklearn(estimator, X, y, weights)
        assert_allclose(predictions(ours, X), predictions(fitted, X), atol=1e-7, rtol=0)
    assert not hasattr(final, "n_features_in_")


@pytest.mark.parametrize(
    "settings",
    [{}, {"alpha": 0.3, "min_categories": 7}, {"fit_prior": False}, {"class_prior": [0.1, 0.1, 0.8]}],
)
def test_categorical_naive_bayes(settings):
    codes = (np.median(X, axis=0) < X) * np.array([1, 2, 1, 3, 1])  # with levels that never occur
    fitted = CategoricalNB(**settings).fit(codes, CULTIVAR)
    new = np.vstack([codes, np.ones((1, 5), int)])
    ours = bc.from_sklearn(fitted, codes, CULTIVAR)
    assert_allclose(ours.predict_proba(new), fitted.predict_proba(new), atol=1e-12)


def test_a_scaler_fitted_on_other_rows_and_a_boolean_column():
    frame = pd.DataFrame(X, columns=list("abcde")).assign(flag=ALCOHOL > 13)
    scaler = StandardScaler().fit(frame[:50])
    fitted = make_pipeline(scaler, lm.LogisticRegression(**NEWTON).fit(scaler.transform(frame), CULTIVAR))
    ours = bc.from_sklearn(fitted, frame, CULTIVAR)
    assert_allclose(ours.predict_proba(frame), fitted.predict_proba(frame), atol=1e-8)


@pytest.mark.parametrize(("estimator", "slope"), [(lm.Lasso(0.5), 1.5), (lm.Lasso(2.5), 0), (lm.Ridge(4), 1)])
def test_known_slopes_on_both_sides(estimator, slope):
    result = bc.verify(estimator, *R)
    assert result.outcome == "equal" and result.shortfall is None
    assert_allclose([result.mle["coef"], result.map["coef"]], slope, rtol=1e-9)


def test_sigma_is_estimated():
    assert bc.from_sklearn(lm.Ridge(4), *R).prior_.sd == 0.5
    for estimator in (lm.Ridge(), lm.Lasso(1)):
        model = bc.from_sklearn(estimator, X, 100 * ALCOHOL)
        assert model.sigma is None
        assert model.sigma_ == pytest.approx(np.std(100 * ALCOHOL - model.predict(X)), rel=0.05)


def test_verify_says_how_far_a_fit_stopped_short():
    y = CULTIVAR == 1
    loose, tight = (
        lm.LogisticRegression(**s).fit(X, y) for s in ({"solver": "lbfgs", "max_iter": 8}, NEWTON)
    )
    result = bc.verify(loose, X, y)
    sd = np.append(X.std(0), 1)
    best, reached = (np.append(model.coef_, model.intercept_) * sd for model in (tight, loose))
    assert result.shortfall == pytest.approx(np.max(np.abs(best - reached) / np.maximum(1, np.abs(best))))
    assert result.passed and "stopped short" in result.findings[-1]
    assert bc.verify(tight, X, y, positive=False).shortfall < 1e-8


@pytest.mark.parametrize(
    ("estimator", "rows", "y"),
    [
        (make_pipeline(StandardScaler(), lm.LogisticRegression(**NEWTON)), X, CULTIVAR),
        (make_pipeline(StandardScaler(), lm.Lasso(0.1, **TIGHT)), np.column_stack([X, X]), ALCOHOL),
        (make_pipeline(StandardScaler(), GaussianNB()), X, CULTIVAR),
        (CategoricalNB(), (np.median(X, axis=0) < X).astype(int), CULTIVAR),
    ],
)
def test_tight_fits_verify(estimator, rows, y):
    result = bc.verify(estimator.fit(rows, y), rows, y)
    assert result.passed and result.shortfall < 1e-8, result.findings


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (lm.Lasso(positive=True), "positive=True"),
        (lm.LinearRegression(positive=True), "positive=True"),
        (lm.LogisticRegression(solver="liblinear"), "liblinear"),
        (lm.LogisticRegressionCV(refit=False), "refit=False"),
        (lm.Ridge(alpha=[1, 2]), "each target"),
        (lm.MultiTaskLasso(), "MultiTaskLasso"),
        (make_pipeline(StandardScaler(), CategoricalNB()), "StandardScaler"),
        ("ridge", "str"),
    ],
)
def test_settings_with_no_equivalent_are_refused_by_name(estimator, named):
    with pytest.raises(ValueError, match=named):
        bc.from_sklearn(estimator, X, CULTIVAR)


@pytest.mark.parametrize("cells", [["u", "v", "u", "v"], [1, None, 2, 3]])
def test_text_and_gaps_are_refused_with_a_remedy(cells):
    with pytest.raises(ValueError, match="use a bayescompare model"):
        bc.from_sklearn(lm.Ridge(), pd.DataFrame({"a": cells}), R[1])


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (lm.Ridge(3), ALCOHOL),
        (lm.LassoCV(alphas=5, cv=2), ALCOHOL),
        (make_pipeline(StandardScaler(), lm.ElasticNet(0.1)), ALCOHOL),
        (lm.LogisticRegression(C=2), CULTIVAR == 1),
        (lm.LogisticRegression(l1_ratio=1, solver="saga"), CULTIVAR),
    ],
)
def test_a_wrong_conversion_is_ours_and_not_their_tolerance(estimator, y, is_fitted, monkeypatch):
    estimator = clone(estimator).fit(X, y) if is_fitted else estimator
    assert bc.verify(estimator, X, y).outcome == "equal"
    real = Equivalence._strength
    monkeypatch.setattr(Equivalence, "_strength", lambda self: (2 * real(self)[0], real(self)[1]))
    result = bc.verify(estimator, X, y)
    assert result.outcome == "different" and result.shortfall is None
    assert "bayescompare's conversion" in result.findings[0]
    assert "stopped short" not in " ".join(result.findings)


def test_a_wrong_conversion_of_naive_bayes_is_caught(monkeypatch):
    monkeypatch.setattr(Equivalence, "_gaussian", lambda _: bc.NaiveBayes())
    assert bc.verify(GaussianNB(), X, CULTIVAR).outcome == "different"


def test_least_squares_that_dropped_a_small_column_is_told_so():
    rows = X * [1e-8, 1, 1, 1, 1e8]
    result = bc.verify(lm.LinearRegression().fit(rows, ALCOHOL), rows, ALCOHOL)
    assert result.outcome == "equal" and result.findings[-1].endswith("lower its tol.")


@pytest.mark.parametrize("is_frame", [False, True])
def test_categorical_naive_bayes_on_boolean_columns(is_frame):
    cells, y = datasets.load_breast_cancer(return_X_y=True)
    flags = cells > np.median(cells, axis=0)
    if is_frame:
        flags = pd.DataFrame(flags).rename(columns=str).assign(never=False, count=np.arange(len(y)) % 3)
    fitted = CategoricalNB().fit(flags, y)
    assert_allclose(
        bc.from_sklearn(fitted, flags, y).predict_proba(flags), fitted.predict_proba(flags), atol=1e-12
    )
    result = bc.verify(fitted, flags, y)
    assert result.outcome == "equal" and result.shortfall < 1e-8


@pytest.mark.parametrize(
    ("estimator", "rows", "named"),
    [
        (lm.Ridge().fit(X[:, :2], ALCOHOL), X, "2 features"),
        (
            lm.Ridge().fit(pd.DataFrame(X, columns=[*"abcde"]), ALCOHOL),
            pd.DataFrame(X, columns=[*"abcdz"]),
            "names",
        ),
        (lm.LassoCV(cv=500), X, "n_splits"),
        (lm.Ridge(-1), X, "alpha=-1"),
        (lm.Lasso("small"), X, "alpha='small'"),
        (lm.ElasticNet(l1_ratio=2), X, "l1_ratio=2"),
        (lm.LogisticRegression(C=0), X, "C=0"),
        (GaussianNB(var_smoothing=-1), X, "var_smoothing"),
        (GaussianNB(priors="even"), X, "class_prior"),
        (CategoricalNB(), -X, "Negative"),
        (CategoricalNB(), X, "whole numbers"),
        (CategoricalNB().fit(X > 3, CULTIVAR), (X > 3) * 2, "not fitted on"),
    ],
)
def test_what_scikit_learn_refuses_is_bad_input(estimator, rows, named):
    with pytest.raises(InputError, match=named):
        bc.from_sklearn(estimator, rows, CULTIVAR)
