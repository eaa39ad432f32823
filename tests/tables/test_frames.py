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
