"""A likelihood that is defined outside the package, with no compiled kernel, gets right answers."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import logsumexp

import bayescompare as bc
from bayescompare.estimators.regression import GeneralisedLinearModel
from bayescompare.estimators.regression_problem import RegressionProblem
from bayescompare.likelihoods.base import PymcFunctions
from bayescompare.likelihoods.one_parameter import OneParameterLikelihood


def exponential_model(X, y, prior, fit_intercept=True, counts=None):
    import pymc as pm

    from bayescompare.models.parts import observe, weights

    with pm.Model() as model:
        score = pm.math.dot(X, weights(prior, X.shape[1:])) + (pm.Flat("offset") if fit_intercept else 0)
        observe("y", pm.Exponential, y, counts, lam=pm.math.exp(-score))
    return model


class Exponential(OneParameterLikelihood):
    name, is_discrete, ratio_of = "exponential", False, "mean"
    pymc = PymcFunctions(exponential_model, np.exp)

    def equation(self, target, score):
        return f"{target} ~ Exponential(mean exp({score}))"

    def weight_units(self, target):
        return "in log means"

    def link(self, mean):
        return np.log(mean)

    def inverse_link(self, scores):
        return np.exp(scores)

    def loss_and_slope(self, y, scores):
        ratio = y * np.exp(-scores)
        return scores + ratio, 1 - ratio

    def curvature(self, y, scores):
        return y * np.exp(-scores)

    def log_normaliser(self, y):
        return np.where(y < 0, -np.inf, 0.0)

    def draw(self, rng, mean):
        return rng.exponential(mean)


class ExponentialRegression(GeneralisedLinearModel):
    likelihood = Exponential()


class WithoutDensity(RegressionProblem):
    def density(self):
        return None


class SampledByNuts(ExponentialRegression):
    _problem_type = WithoutDensity


def waiting_times(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, rng.exponential(np.exp(2 + 0.7 * X[:, 0]))


def test_the_fit_matches_statsmodels():
    X, y = waiting_times(1500, 3)
    theirs = sm.GLM(y, sm.add_constant(X), sm.families.Gamma(sm.families.links.Log())).fit(
        tol=1e-14, tol_criterion="params"
    )
    ours = ExponentialRegression(bc.Flat()).fit(X, y)
    np.testing.assert_allclose([ours.intercept_, *ours.coef_], theirs.params, atol=1e-8)


@pytest.mark.parametrize("prior", ["gaussian", "laplace", bc.Laplace(60)], ids=repr)
def test_it_is_verified(prior):
    X, y = waiting_times(1500, 6)  # more rows than a compiled loop takes at a time
    assert bc.verify(ExponentialRegression(prior), X, y).outcome == "equal"


@pytest.mark.parametrize("family, sampler", [(ExponentialRegression, "hmc"), (SampledByNuts, "nuts")])
def test_the_posterior_and_leave_one_out_match_quadrature(family, sampler, tmp_path):
    X, y = waiting_times(30, 1)
    y[0] *= 200  # a row that must be refitted
    posterior = bc.sample(family(bc.Laplace(2), standardize=False), X, y)
    intercept, slope = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 7, 400), np.linspace(-2, 3, 400)))
    pointwise = stats.expon.logpdf(y[:, None], scale=np.exp(intercept + X * slope))
    joint = pointwise.sum(0) - 2 * np.abs(slope)
    shares = np.exp(joint - logsumexp(joint))
    mean = shares @ slope
    sd = np.sqrt(shares @ (slope - mean) ** 2)
    found, score = posterior.summary().loc["coef[x0]"], posterior.loo()
    assert posterior.sampler == sampler and 0 in score.refitted
    assert (found["mean"], found["sd"]) == pytest.approx((mean, sd), abs=0.1 * sd)
    np.testing.assert_allclose(
        score.elpd_i, logsumexp(joint) - logsumexp(joint - pointwise, axis=1), atol=0.25
    )
    assert "mean ratio" in bc.write_report(posterior, tmp_path / "page.html").read_text()


def test_its_mass_is_found_by_quadrature():
    y, scores = np.array([1.0, 2.0, 40.0]), np.array([[[0.0, 1.0, 2.0]]])
    exact = np.diff(stats.expon.cdf([y - 0.5, y + 0.5], scale=np.exp(scores[0, 0])), axis=0)
    np.testing.assert_allclose(Exponential().log_mass(y, scores, {}).T, np.log(exact), atol=1e-10)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "raised, seen", [(KeyboardInterrupt, KeyboardInterrupt), (ZeroDivisionError, RuntimeError)]
)
def test_an_exception_in_the_likelihood_stops_the_compiled_loop(raised, seen, monkeypatch):
    real = Exponential.loss_and_slope

    def failing(self, y, scores):
        if scores.ndim == 3:  # only the compiled loops pass several points at once
            raise raised
        return real(self, y, scores)

    monkeypatch.setattr(Exponential, "loss_and_slope", failing)
    with pytest.raises(seen):
        bc.sample(ExponentialRegression(bc.Gaussian(1)), *waiting_times(50, 2))
