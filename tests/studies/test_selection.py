import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import bayescompare as bc


def chosen(X, y, k, **options):
    return bc.SelectFeatures(k, **{"method": "iterative"} | options).fit(X, y).order_.tolist()


@pytest.mark.parametrize("numeric_target", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_copies_are_skipped(seed, numeric_target):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((1000, 8))
    X[:, 1], X[:, 2] = X[:, 0], -3 * X[:, 0] + 0.01 * X[:, 2]
    y = 2 * X[:, 0] + X[:, 3] + 0.5 * rng.standard_normal(1000)
    y = y if numeric_target else y > 0
    order = chosen(X, y, 8)
    assert sorted(chosen(X, y, 3, method="top")) == [0, 1, 2]
    assert order[1] == 3 and sorted([order[0], *order[-2:]]) == [0, 1, 2]


@pytest.mark.parametrize("score", ["mi", "accuracy"])
@pytest.mark.parametrize("seed", range(3))
def test_the_partner_in_an_xor_is_found_though_other_columns_came_first(seed, score):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((3000, 40))
    a, b = X[:, 0] > 0, X[:, 1] > 0.7  # b leans one way, so a says a little alone, and b nothing
    y = a ^ b
    X[:, 2] += 1.6 * y
    X[:, 3] = X[:, 0]
    order = chosen(X, y, 3, score=score)
    assert order[0] == 2 and order[1] in (0, 3) and order[2] == 1


@pytest.mark.parametrize("categorical", [None, "all"])
def test_twenty_columns_are_found_among_their_copies_and_noise(categorical):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    useful = 0.6 * y[:, None] + rng.standard_normal((3000, 20))
    X = np.hstack([useful, useful, rng.standard_normal((3000, 60))])
    order = np.array(chosen(X > 0.3 if categorical else X, y, 20, categorical=categorical))
    assert order.max() < 40 and sorted(order % 20) == list(range(20))


def test_single_column_accuracy_nears_the_best_possible():
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = rng.standard_normal((4000, 3)) + np.outer(y, [0, 1, 3])
    assert bc.SelectFeatures(1, "accuracy").fit(X, y).scores_ == pytest.approx(
        norm.cdf([0, 0.5, 1.5]), abs=0.03
    )
    amount = X[:, 0] + rng.standard_normal(4000)
    assert bc.SelectFeatures(1, "accuracy").fit(X, amount).scores_ == pytest.approx([0.5, 0, 0], abs=0.04)


def test_standard_errors_of_information_match_the_spread():
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    ranking = bc.rank_features(rng.standard_normal((1000, 100)) + y[:, None], y)
    assert 0.6 < ranking.errors.mean() / ranking.scores.std() < 1.5


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_scikit_learn_transformer():
    check_estimator(bc.SelectFeatures(k=1))
    pipeline = make_pipeline(bc.SelectFeatures(1), bc.NaiveBayes())
    search = GridSearchCV(pipeline, {"selectfeatures__score": ["mi", "accuracy"]}, cv=2)
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9


def test_a_frame_keeps_its_names_and_types():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    X = pd.DataFrame(
        {"noise": rng.random(100), "word": np.where(y, "a", None), "id": [f"r{i}" for i in range(100)]}
    )
    for score in ("mi", "accuracy"):
        selector = bc.SelectFeatures(1, score).fit(X, y)
        assert selector.transform(X).equals(X[["word"]]) and selector.get_feature_names_out() == ["word"]


def test_the_curve_stops_at_the_useful_columns():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 12))
    found = bc.selection_curve(X, X[:, [2, 5, 7]] @ [3, 2, 1.5] + rng.standard_normal(400), k=6)
    assert found.chosen == ["x2", "x5", "x7"]
    assert found.errors[:3] == pytest.approx([1 + 4 + 2.25, 1 + 2.25, 1], rel=0.2)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["best_k"] == 3


def test_the_curve_is_not_flattered_by_its_own_choice():
    rng = np.random.default_rng(0)
    found = bc.selection_curve(
        rng.standard_normal((100, 300)), np.arange(100) % 2, k=8, model=bc.NaiveBayes()
    )
    assert found.errors.mean() > 0.4


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 1.5}, {"score": "f"}, {"method": "all"}, {"task": "x"}])
def test_a_bad_setting_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        bc.SelectFeatures(**options).fit(*load_iris(return_X_y=True))
