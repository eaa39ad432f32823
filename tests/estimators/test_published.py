"""Certified and printed answers."""

import numpy as np
import pandas as pd
import pytest
from reference import published, reference_path

import bayescompare as bc


def load(name):
    return pd.read_csv(reference_path(f"{name}.csv")), published(name)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    "name", ["Norris", "Pontius", "Longley", "Filip", "Wampler3", "Wampler4", "Wampler5"]
)
def test_nist_to_nine_digits(name, standardize):
    table, certified = load(f"nist/{name}")
    model = bc.LinearRegression(bc.Flat(), standardize, degree=certified.get("degree") or 1)
    model.fit(table.drop(columns="y"), table.y)
    np.testing.assert_allclose([model.intercept_, *model.coef_], certified["coefficients"], rtol=1e-9)
    assert model.sigma_ == pytest.approx(certified["residual_sd"], rel=1e-9)


def test_prostate():
    table, book = load("books/prostate")
    X, train = table[book["features"]], table.train == "T"
    X = (X - X.mean()) / X.std()
    model = bc.LinearRegression(bc.Flat()).fit(X[train], table.lpsa[train])
    np.testing.assert_allclose([model.intercept_, *model.coef_], book["coefficients"], atol=0.006)
    assert round(np.mean((model.predict(X[~train]) - table.lpsa[~train]) ** 2), 3) == book["test_mse"]


@pytest.mark.parametrize("part", [None, "table_4_3"])
def test_south_african_heart(part):
    table, book = load("books/saheart")
    book = book[part] if part else book
    model = bc.LogisticRegression(bc.Flat()).fit(table[book["features"]], table.chd)
    assert "famhist=Present" in model.terms_
    assert np.round([*model.intercept_, *model.coef_[0]], 3).tolist() == book["coefficients"]


@pytest.mark.parametrize("reference", [None, 11])
def test_vowel(reference):
    table, book = load("books/vowel")
    X, train = table[book["features"]], table.is_train == 1
    model = bc.LogisticRegression(bc.Flat(), reference=reference).fit(X[train], table.y[train])
    wrong = model.predict(X) != table.y
    assert [round(wrong[rows].mean(), 2) for rows in (train, ~train)] == [
        book["train_error"],
        book["test_error"],
    ]


def test_spam():
    table, book = load("books/spam")
    X, train = table[book["features"]], table.test == 0
    model = bc.LogisticRegression(bc.Flat()).fit(X[train], table.spam[train])
    assert round(1 - model.score(X[~train], table.spam[~train]), 3) == book["test_error"]
