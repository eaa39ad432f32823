"""The compiled energy, the diagnostics, Pareto smoothing and the bridge, against independent answers."""

from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from problems import numeric_table
from scipy.signal import lfilter

import bayescompare as bc
from bayescompare.posterior.bridge import bridge
from bayescompare.posterior.diagnostics import judge, screen
from bayescompare.posterior.hmc.whitening import Whitening
from bayescompare.posterior.pareto import smoothed

ELASTIC = bc.Elastic(0.7, 0.3)
MODELS = {
    "logistic": (bc.LogisticRegression(ELASTIC), 2),
    "softmax": (bc.LogisticRegression(ELASTIC), 4),
    "reference": (bc.LogisticRegression(ELASTIC, reference=1, class_weight="balanced"), 3),
    "known sigma": (bc.LinearRegression(ELASTIC, sigma=1.5), None),
    "unknown sigma": (bc.LinearRegression(ELASTIC), None),
}


def whitening_and_points(name, double=False):
    model, classes = MODELS[name]
    X, y = numeric_table(701, 4, classes)  # more than one block, and a padded one
    rng = np.random.default_rng(1)
    problem = model.problem(X, y, rng.uniform(0.5, 2, len(y)))
    density = problem.density()
    whitening = Whitening.at_mode(density.in_double() if double else density)
    return problem, whitening, 2 * rng.normal(size=(6, len(density.mode)))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("double, tolerance", [(False, 2e-3), (True, 1e-8)])
def test_energy_is_the_solvers_objective(name, double, tolerance):
    problem, whitening, z = whitening_and_points(name, double)
    density, points = whitening.density, whitening.place(z)
    states = density.states(points)
    expected = np.array([problem.objective({k: v[at] for k, v in states.items()}) for at in range(len(z))])
    if "sigma" in states:
        expected -= (points.shape[1] + 1) * np.log(states["sigma"])  # the Jacobian of (w/σ, 1/σ)
    if name == "softmax":
        shifts = points.reshape(len(z), 4, -1)[..., -1].sum(1)
        expected += density.objective.shift_curvature * shifts**2 / 2
    assert np.ptp(expected) > 1
    assert np.ptp(whitening.evaluate(z)[0] - expected) < tolerance


@pytest.mark.parametrize("name", MODELS)
def test_gradient_is_the_energys_slope(name):
    _, whitening, z = whitening_and_points(name, double=True)
    whitening = replace(whitening, omit=np.array([3]))
    nudges = 1e-6 * np.eye(z.shape[1])
    slope = (whitening.evaluate(z[0] + nudges)[0] - whitening.evaluate(z[0] - nudges)[0]) / 2e-6
    np.testing.assert_allclose(whitening.evaluate(z[:1], smoothing=1e-9)[1][0], slope, atol=1e-4)
    single = replace(whitening_and_points(name)[1], omit=whitening.omit)
    np.testing.assert_allclose(single.evaluate(z[:1], smoothing=1e-9)[1][0], slope, atol=1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_omitting_a_row_removes_its_likelihood(name):
    problem, whitening, z = whitening_and_points(name, double=True)
    rows = np.array([0, 5, 9, 350, 699, 700])
    change = replace(whitening, omit=rows).evaluate(z)[0] - whitening.evaluate(z)[0]
    likelihood = problem.log_likelihood(whitening.density.states(whitening.place(z)), rows).diagonal()
    assert np.ptp(change / whitening.density.row_weights[rows] - likelihood) < 1e-8


def correlated_chains(shape, correlation):
    return lfilter([1], [1, -correlation], np.random.default_rng(0).standard_t(5, shape))


@pytest.mark.parametrize("correlation", [-0.4, 0.0, 0.5, 0.9])
@pytest.mark.parametrize("shape", [(6, 4, 1000), (6, 16, 251)])
def test_screen_matches_arviz(shape, correlation):
    values = correlated_chains(shape, correlation)
    rhat, bulk, tail = screen(values)
    np.testing.assert_allclose(rhat, array_stats.rhat(values), atol=1e-5)
    np.testing.assert_allclose(bulk, array_stats.ess(values, method="bulk"), rtol=0.01)
    np.testing.assert_allclose(tail, array_stats.ess(values, method="tail", prob=(0.05, 0.95)), rtol=0.05)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda chains: chains + np.array([[0.6], [0], [0], [0]]),
        lambda chains: chains * np.array([[2.5], [1], [1], [1]]),
        lambda chains: chains.cumsum(1),
        lambda chains: chains[:, :1] + 0 * chains,
        lambda chains: np.where(chains == chains.max(), np.nan, chains),
    ],
    ids=["shifted", "wider", "wandering", "stuck", "nan"],
)
def test_one_bad_parameter_among_many_fails_the_run(spoil):
    values, labels = correlated_chains((40, 4, 1000), 0.0), [f"p{n}" for n in range(40)]
    assert judge(values, labels).passed
    assert not judge(values, labels, divergences=1).passed
    values[17] = spoil(values[17])
    verdict = judge(values, labels)
    assert not verdict.passed and verdict.worst == "p17"


def test_pareto_smoothing_matches_arviz():
    log_weights = np.random.default_rng(0).normal(size=(8, 2000)) * np.linspace(0.2, 4, 8)[:, None]
    theirs, their_k = array_stats.psislw(-log_weights)
    ours, k = smoothed(np.exp(log_weights))
    np.testing.assert_allclose(k, their_k, atol=1e-8)
    np.testing.assert_allclose(ours / ours.sum(1, keepdims=True), np.exp(theirs), rtol=1e-7)


def test_spikes_on_equal_weights_are_not_trusted():
    weights = np.ones((1, 1000))
    weights[0, :3] = 5, 7, 9
    assert smoothed(weights)[1] == np.inf


def test_bridge_finds_a_known_ratio_with_an_honest_error():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        first, second = rng.normal(size=300), rng.normal(3, 2, 100)
        found.append(bridge(*(x**2 / 2 - (x - 3) ** 2 / 8 for x in (first, second)), correlation=1))
    ratios, errors = np.array(found).T
    assert ratios.mean() == pytest.approx(np.log(2), abs=0.04)
    assert ratios.std() == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.2)
