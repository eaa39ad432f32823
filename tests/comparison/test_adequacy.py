"""The checks of a model's predictions pass a true model and catch a false one."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve

from bayescompare.comparison import adequacy


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def both(log_odds):
    return np.column_stack([expit(-log_odds), expit(log_odds)])


def test_calibration_equals_scikit_learn_s(rng):
    log_odds = rng.normal(0, 2, 2000)
    y = rng.binomial(1, expit(log_odds))
    found = adequacy.calibration(y, both(log_odds))
    seen, stated = calibration_curve(y, expit(log_odds), n_bins=10, strategy="uniform")
    np.testing.assert_allclose([found.seen, found.stated], [seen, stated])
    assert found.misses <= 1 < adequacy.calibration(y, both(3 * log_odds)).misses


@pytest.mark.parametrize(
    ("factor", "reading"), [(1, "as expected"), (3, "overconfident"), (0.3, "underconfident")]
)
def test_mistakes_tell_how_sure_a_model_is(rng, factor, reading):
    log_odds = rng.normal(0, 2, 2000)
    assert adequacy.mistakes(rng.binomial(1, expit(log_odds)), both(factor * log_odds)).reading == reading


def test_residuals_name_their_pattern(rng):
    prediction, noise = rng.normal(size=(2, 1000))
    truths = {
        "flat": prediction,
        "curved": prediction**2,
        "rising": 2 * prediction,
        "falling": 0 * prediction,
    }
    for pattern, truth in truths.items():
        assert adequacy.residuals(truth + noise, prediction).pattern == pattern
    assert not adequacy.residuals(prediction + noise, prediction).uneven
    assert adequacy.residuals(prediction + noise * np.exp(prediction / 2), prediction).uneven
