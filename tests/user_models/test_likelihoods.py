"""A model's likelihood in the target's units, against SciPy. Nothing here is sampled."""

import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from bayescompare.posterior.diagnostics import screen
from bayescompare.posterior.nuts.row_latents import RowLatents
from bayescompare.posterior.predictive_checks import frequencies
from bayescompare.posterior.user_models import UserModel, is_pymc_model, task_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=40)
Y = np.exp(1 + X / 2 + RNG.normal(size=40) / 2)
CLASSES = np.digitize(Y, [2, 4])
ROWS = np.arange(40)


def build(likelihood):
    with pm.Model() as model:
        likelihood(pm.Normal("a", 1) + pm.Normal("b") * X, pm.HalfNormal("s"))
    return model


def normal(observed):
    return build(lambda mu, s: pm.Normal("y", mu, s, observed=observed))


def means(draws):
    return draws["a"] + draws["b"] * X[:, None]


@pytest.mark.parametrize(
    ("observed", "distribution"),
    [
        (pd.Series(Y), lambda mu, s: stats.norm(mu, s)),
        (((3 - Y) / 2).astype(np.float32), lambda mu, s: stats.norm(3 - 2 * mu, 2 * s)),
        (np.log10(Y), lambda mu, s: stats.lognorm(s * np.log(10), scale=10**mu)),
        (np.log1p(Y) - 1, lambda mu, s: stats.lognorm(s, loc=-1, scale=np.exp(mu + 1))),
    ],
    ids=["y", "affine", "log", "log1p"],
)
def test_a_map_of_y_pays_its_jacobian(observed, distribution, target, nearby_draws):
    model = UserModel(normal(observed), target(Y))
    draws = nearby_draws(model)
    exact, y = distribution(means(draws), draws["s"]), Y[:, None]
    np.testing.assert_allclose(model.log_likelihood(draws, ROWS), exact.logpdf(y), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(model.fitted_values(draws, ROWS), exact.mean(), rtol=1e-5, atol=1e-5)
    below, above = exact.cdf(y + 0.5) - exact.cdf(y - 0.5), exact.sf(y - 0.5) - exact.sf(y + 0.5)
    mass = np.where(y < exact.median(), below, above)
    np.testing.assert_allclose(model.log_mass(draws, ROWS), np.log(mass), rtol=1e-5, atol=1e-5)
    many = {name: values.repeat(100) for name, values in draws.items()}
    drawn = model.replicate(np.random.default_rng(0), many, ROWS)
    assert stats.kstest(distribution(means(many), many["s"]).cdf(drawn).ravel(), "uniform").pvalue > 0.01


def test_mass_is_exact_far_into_both_tails():
    y = np.array([-60.0, -9, 0, 9, 60])
    with pm.Model() as model:
        pm.Normal("y", 0, pm.HalfNormal("s"), observed=y)
    sd = np.array([0.2, 1, 30])
    near, far = (stats.norm.logsf((np.abs(y)[:, None] + side) / sd) for side in (-0.5, 0.5))
    found = UserModel(model).log_mass({"s": sd}, np.arange(5))
    np.testing.assert_allclose(found, near + np.log1p(-np.exp(far - near)), atol=1e-4)


def test_a_custom_density_without_a_sampler_has_mass_mean_and_draws(nearby_draws):
    def logp(value, mu, s):
        return -(value - mu) / s - 2 * pt.softplus(-(value - mu) / s) - pt.log(s)

    model = UserModel(build(lambda mu, s: pm.CustomDist("y", mu, s, logp=logp, observed=Y)))
    draws = nearby_draws(model, 250, 0.1)
    exact = stats.logistic(means(draws), draws["s"])
    mass = exact.sf(Y[:, None] - 0.5) - exact.sf(Y[:, None] + 0.5)
    np.testing.assert_allclose(model.log_mass(draws, ROWS), np.log(mass), atol=1e-6)
    np.testing.assert_allclose(model.fitted_values(draws, ROWS).mean(1), means(draws).mean(1), atol=0.15)
    drawn = model.replicate(np.random.default_rng(0), draws, ROWS)
    assert stats.kstest(exact.cdf(drawn).ravel(), "uniform").statistic < 0.02


def test_the_mean_of_an_exponentiated_student_t_is_stable(target, nearby_draws):
    model = UserModel(
        build(lambda mu, s: pm.StudentT("y", 1.5, mu=mu, sigma=s, observed=np.log(Y))), target(Y)
    )
    assert model.fitted_values(nearby_draws(model, 500), ROWS).max() < 2 * Y.max()


def test_a_censored_row_pays_no_jacobian(target, nearby_draws):
    y = np.minimum(Y, 5)
    censored = build(lambda mu, s: pm.Censored("y", pm.Normal.dist(mu, s), None, 2.5, observed=y / 2))
    model = UserModel(censored, target(y))
    draws = nearby_draws(model)
    exact = stats.norm(2 * means(draws), 2 * draws["s"])
    expected = np.where(Y[:, None] > 5, exact.logsf(5), exact.logpdf(y[:, None]))
    np.testing.assert_allclose(model.log_likelihood(draws, ROWS), expected)
    assert "censored" in model.score_notes(draws)[-1]


def test_a_discrete_model_pays_no_jacobian(target, nearby_draws):
    counts = Y.astype(int)
    model = UserModel(
        build(lambda mu, s: pm.Poisson("y", s * pt.exp(mu), observed=counts)), target(10.0 * counts)
    )
    draws = nearby_draws(model)
    rate = draws["s"] * np.exp(means(draws))
    assert model.is_discrete
    np.testing.assert_allclose(model.log_mass(draws, ROWS), stats.poisson.logpmf(counts[:, None], rate))
    np.testing.assert_allclose(model.fitted_values(draws, ROWS), 10 * rate)


def test_a_truncated_count_has_its_mean(nearby_draws):
    counts = Y.astype(int) + 1
    model = UserModel(build(lambda mu, s: pm.Truncated("y", pm.Poisson.dist(s + 0 * mu), 1, observed=counts)))
    draws = nearby_draws(model, 250)
    expected = np.mean(draws["s"] / -np.expm1(-draws["s"]))
    assert model.fitted_values(draws, ROWS).mean() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("is_one_hot", [False, True])
def test_recoded_classes_come_in_the_order_of_the_data(is_one_hot, target, nearby_draws):
    def likelihood(mu, s):
        p = pm.math.softmax(mu[:, None] * s * np.arange(3), axis=1)
        if is_one_hot:
            return pm.Multinomial("y", 1, p, observed=np.eye(3)[CLASSES])
        return pm.Categorical("y", p, observed=CLASSES)

    data = target(np.array(["low", "mid", "high"])[CLASSES], classify=True)
    model = UserModel(build(likelihood), data)
    draws = nearby_draws(model)
    exact = softmax((means(draws) * draws["s"])[..., None] * np.array([2, 0, 1]), axis=-1)
    np.testing.assert_allclose(model.fitted_values(draws, ROWS), exact)
    np.testing.assert_allclose(model.log_likelihood(draws, ROWS), np.log(exact[ROWS, :, data.y]))


def test_a_model_of_the_other_class_gives_the_right_probabilities(target, nearby_draws):
    bernoulli = build(lambda mu, s: pm.Bernoulli("y", logit_p=mu * s, observed=Y < 3))
    model = UserModel(bernoulli, target(Y >= 3, classify=True))
    draws = nearby_draws(model)
    np.testing.assert_allclose(model.fitted_values(draws, ROWS)[..., 0], expit(means(draws) * draws["s"]))


def test_rows_that_the_data_lack_are_masked_even_where_their_term_is_infinite(target):
    kept = ROWS % 5 > 0
    with pm.Model() as model:
        pm.Exponential("y", pm.Flat("rate", initval=0.5), observed=np.where(kept, Y, -1.0))
    ours = UserModel(model, target(Y[kept]), kept)
    terms = stats.expon.logpdf(Y[kept], scale=2)
    np.testing.assert_allclose(ours.log_likelihood({"rate": np.array([0.5])}, np.arange(32))[:, 0], terms)
    assert ours.joint_density.log_density(np.array([[0.5]]), np.ones(32)) == pytest.approx(terms.sum())


def test_latent_variables_of_single_rows_are_integrated_out_and_shared_ones_are_not():
    group = np.minimum(ROWS, 30)
    with pm.Model() as model:
        effect = pm.Normal("effect", 0, pm.HalfNormal("sd", 3), shape=31)
        pm.Normal("y", effect[group], 0.02, observed=Y)
    density = UserModel(model).joint_density
    points = np.random.default_rng(0).normal(0.5, 0.3, (20, 32))
    latents = RowLatents.find(density, points)
    assert list(latents.owners) == list(ROWS < 30)
    found = latents.integrated(points, ROWS[:30])
    exact = stats.norm.logpdf(Y[:30, None], 0, np.hypot(np.exp(points[:, 0]), 0.02))
    np.testing.assert_allclose(found.log_likelihood, exact, atol=1e-4)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("steps", shape=40).cumsum(), 1, observed=Y)
    assert RowLatents.find(UserModel(model).joint_density, RNG.normal(size=(20, 40))) is None


def test_the_log_prior_is_pymcs(nearby_draws):
    with pm.Model() as model:
        pm.Normal("y", pm.ZeroSumNormal("u", pm.HalfNormal("sd"), shape=3)[CLASSES], 1, observed=Y)
    ours = UserModel(model)
    draws = nearby_draws(ours)
    sd, squares = draws["sd"], np.sum(draws["u"] ** 2, axis=1)
    exact = stats.halfnorm.logpdf(sd) - squares / (2 * sd**2) - 2 * np.log(sd) - np.log(2 * np.pi)
    np.testing.assert_allclose(ours.log_prior(draws), exact)


TABLE = pd.DataFrame(
    {"y": Y, "x": X + 10, "g": np.array(list("abcd"))[ROWS % 4], "k": np.array(["lo", "mid", "up"])[CLASSES]}
)


def test_bambis_intercept_is_shown_uncentred_and_the_model_is_not_built(nearby_draws):
    given = bmb.Model("y ~ x + (1 | g)", TABLE)
    model = UserModel(given)
    draws = nearby_draws(model)
    shown = model.report(draws)
    assert not given.built and is_pymc_model(given) and "1|g_offset" not in shown and "mu" not in shown
    expected = shown["Intercept"] + shown["x"] * (X[:, None] + 10) + shown["1|g"].T[ROWS % 4]
    np.testing.assert_allclose(model.fitted_values(draws, ROWS), expected)


def test_bambis_categorical_intercepts_are_shown_uncentred(nearby_draws):
    model = UserModel(bmb.Model("k ~ x + g", TABLE, family="categorical"))
    draws = nearby_draws(model)
    shown = model.report(draws)
    levels = np.pad(shown["g"], [(0, 0), (1, 0), (0, 0)]).swapaxes(0, 1)[ROWS % 4]
    scores = np.pad(
        shown["Intercept"] + shown["x"] * (X[:, None, None] + 10) + levels, [(0, 0), (0, 0), (1, 0)]
    )
    assert list(model.data.classes) == ["lo", "mid", "up"]
    np.testing.assert_allclose(
        np.log(model.fitted_values(draws, ROWS)), scores - logsumexp(scores, -1, keepdims=True)
    )


def test_the_task_follows_the_likelihood():
    assert task_of(normal(Y)) == "regression"
    assert task_of(build(lambda mu, s: pm.Poisson("y", s, observed=CLASSES))) == "regression"
    assert (
        task_of((build(lambda mu, s: pm.Bernoulli("y", logit_p=mu, observed=Y > 3)), "y")) == "classification"
    )
    assert task_of(build(lambda mu, s: pm.Binomial("y", 1, logit_p=mu, observed=Y > 3))) is None


def test_a_deterministic_with_few_values_has_a_sound_r_hat():
    values = (np.random.default_rng(0).random((1, 4, 1000)) < 0.2).astype(float)
    rhat, bulk, _ = screen(values)[:, 0]
    assert rhat < 1.005 and 3400 < bulk < 4600


def test_binned_frequencies_count_every_row_once():
    counts = np.random.default_rng(0).negative_binomial(0.5, 0.02, (51, 300))
    checks = frequencies(counts[0], counts[1:], None)
    assert sum(check.observed for check in checks) == 300 and checks[-1].label.endswith("or more")
