"""Models whose score would not be comparable are refused with the reason, and honest ones are not."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayescompare as bc
from bayescompare.posterior.user_models import UserModel

RNG = np.random.default_rng(0)
N = 120
X = RNG.normal(size=N)
Y = 10 + X + RNG.normal(size=N)
GROUP = np.arange(N) // 6
SERIES = pd.Series(Y)
pytestmark = pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")


def regression(column=X, observed=Y):
    mu = pm.Normal("a") + pm.Normal("b") * column
    return pm.Normal("y", mu, pm.HalfNormal("s"), observed=observed)


def same_data():
    y = pm.Data("values", Y)
    regression(pm.math.concatenate([[0.0], y[:-1]]), y)


def one_table(first_predictor):
    table = pm.Data("table", np.column_stack([Y, X, X**2]))
    regression(table[:, first_predictor:] @ pm.Normal("w", shape=3 - first_predictor), table[:, 0])


def scaled_priors():
    y = pm.Data("values", Y)
    pm.Normal(
        "y", pm.Normal("a", y.mean(), 2 * y.std()), pm.HalfNormal("s", Y.std()), observed=y, shape=y.shape
    )


def lag_inside_logp():
    def logp(value, rho):
        return pm.logp(pm.Normal.dist(rho * pm.math.concatenate([[0.0], value[:-1]])), value)

    pm.CustomDist("y", pm.Normal("rho"), logp=logp, observed=Y)


def survival():
    upper = np.where(X > 0, Y, np.inf)
    pm.Censored("y", pm.Normal.dist(pm.Normal("a")), lower=None, upper=upper, observed=Y)


REFUSED = {
    "another order": (lambda: regression(observed=Y[::-1]), "another order"),
    "fewer rows": (lambda: regression(X[1:], Y[1:]), "119 values"),
    "another column": (lambda: regression(observed=X**2), "another column"),
    "square root": (lambda: regression(observed=np.sqrt(Y)), "square root"),
    "ranks": (lambda: regression(observed=SERIES.rank()), "ranks"),
    "rounded": (lambda: pm.Poisson("y", pm.HalfNormal("a"), observed=Y), "rounded"),
    "latent class": (lambda: regression(pm.Bernoulli("z", 0.5, shape=N)), r"pm\.Mixture"),
    "multivariate": (lambda: pm.MvNormal("y", pm.Normal("a") * X, np.eye(N), observed=Y), "joint likelihood"),
    "autoregression": (
        lambda: pm.AR("y", pm.Normal("rho", shape=1), init_dist=pm.Normal.dist(), observed=Y),
        "joint likelihood",
    ),
    "lag inside logp": (lag_inside_logp, "joint likelihood"),
    "two observed": (lambda: regression(pm.Normal("x", pm.Normal("m"), observed=X)), "several variables"),
    "potential": (lambda: pm.Potential("p", -((regression() - 1) ** 2)), "Potential 'p'"),
    "copy in a potential": (
        lambda: pm.Potential("p", regression().owner.inputs[3] * Y[:30]),
        "Potential 'p'",
    ),
    "same data": (same_data, "its own likelihood"),
    "same table": (lambda: one_table(0), "a copy"),
    "log copy": (lambda: regression(np.log(Y).astype(np.float32)), "a copy"),
    "lag": (lambda: regression(SERIES.shift(12).fillna(0).to_numpy() / 3 - 1), "lagged"),
    "lag within groups": (lambda: regression(SERIES.groupby(GROUP).shift().fillna(0).to_numpy()), "lagged"),
    "moving average": (
        lambda: regression(SERIES.shift().rolling(5).mean().fillna(0).to_numpy()),
        "moving average",
    ),
    "group means": (lambda: regression(SERIES.groupby(GROUP).transform("mean").to_numpy()), "means by group"),
    "prior centred on y": (lambda: regression(pm.Normal("u", Y, 1)), "prior of 'u'"),
    "minibatch": (
        lambda: pm.Normal("y", pm.Normal("a"), observed=pm.Minibatch(Y, batch_size=9)),
        "Minibatch",
    ),
    "missing": (lambda: regression(observed=np.where(X > 1, np.nan, Y)), "missing observed"),
    "nothing observed": (lambda: pm.Potential("p", pm.Normal("a") * Y), "observes nothing"),
}
HONEST = {
    "scaled priors": scaled_priors,
    "one table": lambda: one_table(1),
    "column vector": lambda: regression(X[:, None], Y[:, None]),
    "survival": survival,
    "close predictor": lambda: regression(Y + X / 100),
    "mostly unchanged predictor": lambda: regression(np.where(X > 1, Y - X, Y)),
    "constraint": lambda: pm.Potential("p", -(regression().owner.inputs[3] ** 2)),
}


def build(body):
    with pm.Model() as model:
        body()
    return model


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name, target):
    body, reason = REFUSED[name]
    with pytest.raises(bc.InputError, match=reason):
        UserModel(build(body), target(Y))


@pytest.mark.parametrize("name", HONEST)
def test_accepted(name, target):
    assert UserModel(build(HONEST[name]), target(Y)).unscorable is None


def test_a_lagged_class_is_refused_and_a_design_that_sorted_classes_follow_is_not(target):
    def bernoulli(column, y):
        return build(lambda: pm.Bernoulli("y", logit_p=pm.Normal("b") * column, observed=y)), target(y, True)

    with pytest.raises(bc.InputError, match="lagged"):
        UserModel(*bernoulli(np.roll(Y > 10, 1), Y > 10))
    UserModel(*bernoulli(np.arange(N) >= 50, np.arange(N) >= 60))


def test_classes_need_a_discrete_model_with_one_code_each(target):
    classes = np.digitize(Y, [9, 11])
    with pytest.raises(bc.InputError, match="continuous density"):
        UserModel(build(lambda: regression(observed=classes)), target(classes, True))
    merged = build(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=classes > 0))
    with pytest.raises(bc.InputError, match="2 classes where y has 3"):
        UserModel(merged, target(classes, True))


def test_one_of_several_observed_variables_can_be_named(target):
    model = build(REFUSED["two observed"][0])
    assert UserModel((model, "x"), None).unscorable.startswith(
        "The values of 'x' also enter the likelihood of 'y'"
    )
    assert UserModel((model, "y"), target(Y)).observed_name == "y"
    with pytest.raises(bc.InputError, match="use one of 'x', 'y'"):
        bc.sample(model, observed="z")


def test_without_a_target_the_refusal_waits_for_the_score():
    model = UserModel(build(REFUSED["autoregression"][0]))
    with pytest.raises(bc.InputError, match="joint likelihood"):
        model.require_scorable(np.arange(N))


def test_sample_checks_its_arguments_before_compiling():
    with pytest.raises(bc.InputError, match="holds its own data"):
        bc.sample(build(regression), X)
    with pytest.raises(bc.InputError, match="another order"):
        bc.sample(build(regression), y=np.sort(Y))
    with pytest.raises(bc.InputError, match="needs its table"):
        bc.sample(bc.LinearRegression())


def test_asking_whether_something_is_a_pymc_model_imports_neither_library():
    code = (
        "import sys; from bayescompare.posterior.user_models import is_pymc_model\n"
        "assert not is_pymc_model((1, 'y')) and not {'pymc', 'bambi', 'pytensor'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_prior_that_is_centred_on_the_groups_means_of_y_is_refused(target):
    group = np.arange(N) % 10

    def centred_on(centres):
        return build(lambda: pm.Normal("y", pm.Normal("mu", centres, 0.1)[group], 1, observed=Y)), target(Y)

    with pytest.raises(bc.InputError, match="the prior of 'mu', through their means by group"):
        UserModel(*centred_on(np.bincount(group, Y) / np.bincount(group)))
    UserModel(*centred_on(np.random.default_rng(0).normal(size=10)))
