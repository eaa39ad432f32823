"""Frames handed straight to an estimator."""

import numpy as np
import pandas as pd
import pytest

import bayescompare as bc


@pytest.mark.parametrize("names", [[0, 1, 2], [2020, "age", 1.5], [("a", "x"), ("a", "y"), ("b", "x")]])
def test_new_rows_match_by_name_whatever_the_names_type(names):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=names)
    y = X.to_numpy() @ [1.0, 2.0, 3.0]
    model = bc.LinearRegression(bc.Flat()).fit(X, y)
    np.testing.assert_allclose(model.predict(X.iloc[:, ::-1]), y)
    np.testing.assert_allclose(model.predict(X.set_axis(["p", "q", "r"], axis=1)), y)


def test_a_few_numbers_beside_a_missing_mark_do_not_become_labels():
    X, y = pd.DataFrame({"rooms": ["1", "2", "3", "?"] * 3}), np.arange(12.0)
    with pytest.raises(ValueError, match=r"'rooms' holds numbers as text, beside '\?'"):
        bc.LinearRegression().fit(X, y)
    assert len(bc.LinearRegression(categorical=["rooms"]).fit(X, y).coef_) == 4


def test_a_column_named_by_a_year_can_be_asked_for():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({2020: rng.integers(0, 3, 40), 2021: rng.normal(size=40)}), np.arange(40) % 2
    assert list(bc.LogisticRegression(categorical=[2020]).fit(X, y).terms_)[:2] == ["2020=0", "2020=1"]
    assert "2021" in bc.decision_surfaces(X, y, columns=[2020, 2021]).title
