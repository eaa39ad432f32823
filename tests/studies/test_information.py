import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma, entr
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import adjusted_mutual_info_score

import bayescompare as bc
from bayescompare.studies.information.contingency import binned, count_table, information
from bayescompare.studies.information.neighbours import _kth_distance, _search, level_information


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_nothing_from_a_constant_and_the_entropy_from_a_copy():
    y = (np.arange(200) % 10 == 0).astype(int)
    found = bc.mutual_information(np.column_stack([np.ones(200), y, np.full(200, np.nan)]), y)
    assert found == pytest.approx([0, 0.325083, 0], abs=1e-6)


@pytest.mark.parametrize("rho", [0, 0.5, 0.9, 0.99])
def test_normal_pairs_err_no_more_than_scikit_learn(rho):
    rng, errors = np.random.default_rng(0), []
    for _ in range(30):
        y = rng.standard_normal(400)
        X = rho * y[:, None] + np.sqrt(1 - rho**2) * rng.standard_normal((400, 3))
        errors.append([bc.mutual_information(X, y), mutual_info_regression(X, y, random_state=0)])
    ours, theirs = np.swapaxes(errors, 0, 1) + np.log1p(-(rho**2)) / 2
    assert rms(ours) <= rms(theirs)


def test_overlapping_classes_err_no_more_than_scikit_learn():
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 2
    X = rng.random((1000, 60)) + 0.3 * y[:, None]  # 30% of the rows give their class away
    ours, theirs = bc.mutual_information(X, y), mutual_info_classif(X, y, random_state=0)
    assert rms(ours - 0.3 * np.log(2)) <= rms(theirs - 0.3 * np.log(2))


def test_a_ripple_is_seen_as_scikit_learn_sees_it():
    rng = np.random.default_rng(0)
    x = rng.random((500, 1))
    y = np.sin(40 * x[:, 0]) + 0.1 * rng.standard_normal(500)
    for found in (bc.mutual_information(x, y), bc.mutual_information(y[:, None], x[:, 0])):
        assert found > mutual_info_regression(x, y, random_state=0) - 0.05


def test_a_dependence_that_is_no_curve():
    """Two parallel bands, each a tenth wide."""
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    y = (x + 0.5 * rng.integers(2, size=4000) + 0.1 * rng.random(4000)) % 1
    assert bc.mutual_information(x[:, None], y)[0] == pytest.approx(np.log(5), abs=0.08)


@pytest.mark.parametrize("numeric_target", [False, True])
def test_independent_columns_of_every_kind_score_about_nothing(numeric_target):
    rng, n = np.random.default_rng(1), 2000
    X = pd.DataFrame(
        {
            "identifier": [f"r{row}" for row in range(n)],
            "many levels": pd.Categorical(rng.integers(300, size=n)),
            "mostly zero": rng.exponential(size=n) * (rng.random(n) < 0.2),
            "incomplete": np.where(rng.random(n) < 0.5, np.nan, rng.random(n)),
            "heavy tails": rng.standard_cauchy(n),
            "dates": pd.to_datetime(rng.integers(20_000, size=n), unit="D"),
        }
    )
    y = np.sort(rng.exponential(size=n).round(1) if numeric_target else rng.choice(list("abc"), n))
    assert bc.mutual_information(X, y).max() < 0.03


def test_missing_cells_follow_the_chain_rule():
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    hidden = np.where(rng.random(4000) < 0.4, np.nan, y + rng.random(4000))
    X = pd.DataFrame({"hidden": hidden, "level": pd.Categorical(np.floor(hidden))})
    X["informative missingness"] = np.where(y, np.nan, rng.random(4000))
    assert bc.mutual_information(X, y) == pytest.approx(np.log(2) * np.array([0.6, 0.6, 1]), abs=0.015)


def test_a_category_and_a_number_either_way_round():
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=1000)
    amount, entropy = level + rng.random(1000), entr(np.bincount(level) / 1000).sum()
    assert bc.mutual_information(amount[:, None], level)[0] == pytest.approx(entropy, abs=0.01)
    assert bc.mutual_information(pd.DataFrame({"a": [*map(str, level)]}), amount)[0] == pytest.approx(
        entropy, abs=0.01
    )


def test_units_and_origin_do_not_matter():
    rng = np.random.default_rng(0)
    y = rng.standard_normal(500)
    X = y[:, None] + rng.standard_normal((500, 2)) * [0.1, 2]
    for target in (y, y > 0):
        assert bc.mutual_information(1e-9 * X + 1e-5, target) == pytest.approx(
            bc.mutual_information(X, target), abs=1e-3
        )


@pytest.mark.parametrize("seed", range(4))
def test_the_chance_correction_is_that_of_adjusted_information(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(12, size=60)
    y = np.where(rng.random(60) < 0.5, x % 5, rng.integers(5, size=60))
    entropy = min(entr(np.bincount(codes) / 60).sum() for codes in (x, y))
    expected = entropy * adjusted_mutual_info_score(x, y, average_method="min")
    assert information(count_table(x, y)[None])[0] == pytest.approx(expected, abs=1e-5)


def test_neighbour_searches_match_brute_force():
    rng = np.random.default_rng(0)
    values, ranks, found = np.sort(rng.random(36)), rng.permutation(36), np.full((36, 4), 36)
    apart = np.abs(values - values[:, None])
    assert np.array_equal(_kth_distance(values, 5), np.sort(apart)[:, 5])
    _search(ranks, found)
    boxes = np.maximum(np.abs(ranks - ranks[:, None]), np.abs(np.arange(36) - np.arange(36)[:, None]))
    assert np.array_equal(found, np.sort(boxes)[:, 1:5])
    codes = np.arange(36) % 2  # 18 a level, so 2 neighbours
    radius = np.sort(np.where(codes == codes[:, None], apart, np.inf))[:, 2:3]
    by_hand = digamma(36) - digamma(18) + digamma(2) - digamma((apart < radius).sum(axis=1)).mean()
    assert level_information(values, codes) == pytest.approx(by_hand)


def test_bins_are_even_and_keep_equal_values_together():
    assert np.bincount(binned(np.arange(100.0), 4)).tolist() == [25] * 4
    assert binned(np.array([0, 0, 0, 0, 0, 0, 1, 2, 3, np.nan]), 2).tolist() == [0] * 6 + [1] * 3 + [2]


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 9, 31])
def test_tiny_tables_give_finite_values(rows):
    rng = np.random.default_rng(rows)
    X = np.where(rng.random((rows, 20)) < 0.2, np.nan, rng.random((rows, 20)))
    for y in (rng.random(rows), np.arange(rows) % 2, np.zeros(rows)):
        found = bc.mutual_information(X, y)
        assert ((found >= 0) & (found <= np.log(rows) + 1e-9)).all()


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="'x1' is infinite"):
        bc.mutual_information([[1, np.inf], [2, 3]], [0, 1])
    with pytest.raises(ValueError, match="missing"):
        bc.mutual_information([[1], [2]], [0, np.nan])
