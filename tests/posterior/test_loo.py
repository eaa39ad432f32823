"""Leave-one-out against closed forms, ArviZ and brute force."""

import tracemalloc

import arviz as az
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from problems import numeric_table
from scipy.special import logsumexp
from sklearn.datasets import load_breast_cancer

import bayescompare as bc
from bayescompare.posterior.sampling import sample_problem
from benchmarks import calibration


def with_outlier(size):
    X, y = numeric_table(80, 4)
    y[3] += size
    return X, y


def with_leverage():
    X, y = numeric_table(80, 4)
    X[3, 0] = 1000
    return X, y


@pytest.mark.parametrize(
    "data, options, weights, least_refits",
    [
        (numeric_table(80, 4), {}, None, 0),
        (numeric_table(80, 4), {}, np.arange(80) % 20 + 0.5, 1),
        (with_outlier(10), {}, None, 1),
        (with_outlier(1e6), {}, None, 1),
        (with_outlier(50), {"sigma": 1.0}, None, 1),
        (with_leverage(), {}, None, 1),
        (numeric_table(30, 60), {}, None, 25),
    ],
    ids=["plain", "weights", "outlier", "gross outlier", "known sigma", "leverage", "wide"],
)
def test_psis_with_refits_finds_the_closed_form(data, options, weights, least_refits):
    # A vanishing L1 part changes nothing but the route.
    exact, ours = (
        bc.sample(bc.LinearRegression(prior, **options), *data, sample_weight=weights).loo()
        for prior in (bc.Gaussian(1.0), bc.Elastic(1e-9, 1.0))
    )
    assert (exact.method, ours.method) == ("exact", "psis") and len(ours.refitted) >= least_refits
    assert abs(ours.elpd - exact.elpd) < 4 * ours.mcse < 1.5
    np.testing.assert_allclose(ours.elpd_i, exact.elpd_i, atol=0.3)
    assert np.std(ours.prediction - exact.prediction) < 0.2 * np.std(data[1] - exact.prediction)
    assert not ours.warning and set(np.flatnonzero(ours.pareto_k > 0.7)) <= set(ours.refitted)


def test_psis_matches_arviz_where_that_is_reliable():
    posterior = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=1)), *numeric_table(300, 4, 3))
    ours, theirs = posterior.loo(), az.loo(posterior.add("log_likelihood"), pointwise=True, reff=1.0)
    np.testing.assert_allclose(ours.elpd_i, theirs.elpd_i, atol=2e-3)
    assert (ours.se, ours.p) == pytest.approx((theirs.se, theirs.p), abs=0.02)
    own = ours.prediction[np.arange(300), posterior.problem.data.y]
    np.testing.assert_allclose(own, np.exp(ours.elpd_i), atol=0.02)


def test_the_monte_carlo_error_is_honest():
    problem = bc.LogisticRegression(bc.Gaussian(sd=1)).problem(*numeric_table(100, 6, 2))
    scores = [sample_problem(problem, seed=seed).loo() for seed in range(25)]
    ratio = np.std([score.elpd for score in scores], ddof=1) / np.mean([score.mcse for score in scores])
    assert 0.6 < ratio < 1.5


def refitted_score(problem, row, draws):
    """The row's mean likelihood over a fresh run without it, on the same standardised columns."""
    data = problem.data
    X, rest = problem.design.matrix(data.cells), np.arange(len(data)) != row
    model = bc.LogisticRegression(problem.prior, standardize=False)
    return np.log(bc.sample(model, X[rest], data.y[rest], draws).predict_proba(X[[row]])[0, data.y[row]])


@pytest.mark.parametrize("prior", [bc.Gaussian(0.25), bc.Laplace(1.0)], ids=["l2", "l1"])
def test_breast_cancer_agrees_with_brute_force(prior):
    posterior = bc.sample(bc.LogisticRegression(prior), *load_breast_cancer(return_X_y=True))
    score = posterior.loo()
    # Those rows are refitted that hold most of the loss, or that PSIS gave up on.
    rows = np.union1d(np.argsort(score.elpd_i.values)[:20], score.refitted)
    brute = sum(refitted_score(posterior.problem, row, 8000) for row in rows)
    assert brute < 0.7 * score.elpd and len(score.refitted) < 30
    assert score.elpd_i.values[rows].sum() == pytest.approx(brute, rel=0.02)


def test_a_row_that_alone_settles_a_weight_is_not_taken_for_certain():
    X, y = numeric_table(100, 2, 2)
    X = np.column_stack([X, 100.0 * (np.arange(100) == 0)])
    score = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=1), standardize=False), X, y).loo()
    assert 0 in score.refitted
    assert score.elpd_i[0] == pytest.approx(np.log(0.5), abs=0.2)


def test_an_outliers_class_probability_is_bridged_far_into_the_tail():
    x = np.append(np.linspace(-3, 3, 200), 12)
    y = np.append(x[:-1] * 2 > np.random.default_rng(0).logistic(size=200), False)
    model = bc.LogisticRegression(bc.Gaussian(sd=3), standardize=False, fit_intercept=False)
    slope = np.linspace(-2, 8, 4001)
    likelihood = -np.logaddexp(0, np.where(y, -x, x)[:, None] * slope)
    rest = likelihood[:-1].sum(0) - slope**2 / 18
    exact = logsumexp(rest + likelihood[-1]) - logsumexp(rest)
    assert exact < -15
    assert bc.sample(model, x[:, None], y).loo().elpd_i[-1] == pytest.approx(exact, abs=0.2)


@pytest.mark.parametrize(
    "model", [bc.LogisticRegression(), bc.LogisticRegression("laplace"), bc.NaiveBayes()]
)
def test_certain_rows_raise_no_alarm(model):
    y = np.arange(200) % 2
    score = bc.sample(model, (100 * y + np.random.default_rng(0).normal(size=200))[:, None], y).loo()
    assert -2 < score.elpd <= 0 and not score.warning


def test_a_generative_model_is_scored_on_y_given_x():
    X, y = pd.DataFrame({"x": np.repeat(["a", "b"], 10)}), np.repeat([0, 1, 0, 1], [8, 2, 2, 8])
    assert bc.sample(bc.NaiveBayes(smoothing=0), X, y).loo().elpd == pytest.approx(-11.98, abs=0.005)


@pytest.mark.parametrize("model", [bc.LogisticRegression(), bc.NaiveBayes()])
def test_a_lone_row_of_a_class_is_not_scored_and_a_subset_can_be(model):
    X, y = numeric_table(60, 2, 2)
    y[7] = 2
    posterior = bc.sample(model, X, y)
    score = posterior.loo()
    assert score.n_data_points == 59 and 7 not in score.rows and "left out of every score" in str(score)
    np.testing.assert_allclose(posterior.loo([3, 20]).elpd_i, score.elpd_i.sel(row=[3, 20]), atol=0.02)
    with pytest.raises(ValueError, match="positions"):
        posterior.loo([60])


def test_a_row_that_keeps_the_posterior_proper_cannot_be_scored():
    X, y = numeric_table(20, 2)
    posterior = bc.sample(bc.LinearRegression(bc.Flat()), np.column_stack([X, np.arange(20) == 4]), y)
    with pytest.raises(bc.ImproperPosteriorError):
        posterior.loo()


def test_arviz_compares_the_scores():
    X, y = numeric_table(100, 3, 2)
    scores = {
        name: bc.sample(model, X, y).loo()
        for name, model in [("a", bc.LogisticRegression()), ("b", bc.NaiveBayes())]
    }
    table = az.compare(scores, round_to="none")
    assert table["elpd"].to_dict() == pytest.approx({name: score.elpd for name, score in scores.items()})


def test_no_array_of_draws_by_rows_is_held():
    posterior = bc.sample(bc.LogisticRegression(bc.Gaussian(sd=1)), *numeric_table(6000, 3, 2))
    tracemalloc.start()
    posterior.loo()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * posterior.count  # a byte a cell


@pytest.mark.parametrize("case", calibration.SHUFFLED, ids="-".join)
def test_shuffled_labels_do_not_beat_the_baseline(case):
    gain, se = calibration.shuffled_gains(*case, shuffles=6)
    assert (gain > 2 * se).sum() <= 1 and gain.mean() < 1


def test_pareto_k_is_reported_as_it_came():
    posterior = bc.sample(bc.LogisticRegression(), *bc.example_table())
    ours = posterior.loo()
    k, spared = ours.pareto_k.values, ours.near_certain
    assert len(ours.refitted) and len(spared) and not (k == 0).any() and not ours.warning
    log_likelihood = posterior.add("log_likelihood").log_likelihood["y"].values.reshape(-1, len(k)).T
    checked = [*ours.refitted, *spared[:10]]
    np.testing.assert_allclose(k[checked], array_stats.psislw(log_likelihood[checked])[1], atol=0.05)
    assert set(np.flatnonzero(k > 0.7)) <= {*ours.refitted, *spared}
    assert f"{np.sum(~(k > 0.7))} " in str(ours) and "No refit was needed" in str(ours)
    az.plot_khat(ours)
