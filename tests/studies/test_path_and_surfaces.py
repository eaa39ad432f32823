import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Lasso, Ridge, lars_path
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import bayescompare as bc

X, Y = load_diabetes(return_X_y=True, as_frame=True)


def test_the_lasso_path_is_scikit_learns_and_passes_through_the_fit():
    model = bc.LinearRegression("laplace")
    path = bc.penalty_path(model, X, Y)
    for step in (5, path.chosen_step, 40):
        expected = Lasso(path.strengths[step] / len(Y), tol=1e-13, max_iter=10**5).fit(scale(X), Y).coef_
        np.testing.assert_allclose(path.effects[step], expected, atol=1e-5)
    np.testing.assert_allclose(path.coef[path.chosen_step], model.fit(X, Y).coef_)
    assert list(path.table.index[:4]) == list(X.columns[lars_path(scale(X), Y.to_numpy() - Y.mean())[1][:4]])


@pytest.mark.parametrize("sigma", [None, 50.0])
def test_a_short_path_starts_where_the_first_term_enters(sigma):
    path = bc.penalty_path(bc.LinearRegression("laplace", sigma=sigma), X, Y, full=False)
    assert path.strengths[0] * (sigma or 1) ** 2 == pytest.approx(np.abs(scale(X).T @ Y).max())
    assert path.active[1].any() and path.strengths[-1] < path.chosen


def test_the_path_of_a_scikit_learn_model():
    path = bc.penalty_path(Ridge(alpha=0.4), X, Y)
    assert path.chosen == pytest.approx(0.2) and (np.diff(path.strengths) < 0).all()
    np.testing.assert_allclose(path.coef[10], Ridge(alpha=2 * path.strengths[10]).fit(X, Y).coef_, rtol=1e-6)


@pytest.mark.parametrize("model", [bc.NaiveBayes(), bc.LogisticRegression(bc.Flat())])
def test_a_path_needs_a_penalty(model):
    with pytest.raises(ValueError, match="penalised"):
        bc.penalty_path(model, X, Y > 140)


def test_surfaces_are_the_models_predictions_on_the_grid():
    flowers, species = load_iris(return_X_y=True)
    found = bc.decision_surfaces(flowers, species, columns=[3, 0], resolution=7, draws=0)
    plane = np.array([[first, second] for second in found.grid[1] for first in found.grid[0]])
    expected = bc.NaiveBayes().fit(flowers[:, [3, 0]], species).predict_proba(plane)
    assert list(found.surfaces) == ["logistic-l2", "gnb1", "gnb2", "tree"] and found.columns == ["x3", "x0"]
    np.testing.assert_allclose(found.surfaces["gnb1"].prediction.reshape(-1, 3), expected, atol=1e-12)
    other = bc.decision_surfaces(flowers, species, models={"svm": SVC()}, resolution=5).surfaces["svm"]
    assert other.sd is None and other.error < 0.1


def test_doubt_lies_along_the_boundary_and_shrinks_with_rows():
    world = bc.Simulation.gaussian_classes([[-1, 0], [1, 0]], np.eye(2))
    few, many = (bc.decision_surfaces(*world.sample(n), columns=[0, 1], resolution=40) for n in (40, 2000))
    shares = [found.table["share of plane in doubt"].dropna() for found in (few, many)]
    assert len(shares[0]) == 3 and (shares[1] < shares[0] / 2).all()
    assert np.abs(many.grid[0][(many.surfaces["logistic-l2"].agreement < 0.95).any(axis=0)]).max() < 0.5


def test_a_numeric_target_gives_the_posterior_sd_of_least_squares():
    found = bc.decision_surfaces(X, Y, columns=["bmi", "bp"], models={"ols": bc.LinearRegression(bc.Flat())})
    design, corner = (
        np.column_stack([np.ones(len(Y)), X[["bmi", "bp"]]]),
        [1, found.grid[0][-1], found.grid[1][0]],
    )
    noise = np.linalg.lstsq(design, Y)[1][0] / (len(Y) - 3)
    expected = np.sqrt(noise * (corner @ np.linalg.solve(design.T @ design, corner)))
    assert found.surfaces["ols"].sd[0, -1] == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize(
    ("columns", "message"), [(["a"], "two different"), (["a", "c"], "no column"), (None, "vary")]
)
def test_unusable_columns_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        bc.decision_surfaces(pd.DataFrame({"a": range(10), "b": 1.0}), [0, 1] * 5, columns=columns)
