"""`find_map` on models that a statistician would write, against closed forms and SciPy.

Each function fills the open `pm.Model`, and returns the right values by name.
"""

from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.random import default_rng as rng
from numpy.testing import assert_allclose
from pymc.distributions import transforms
from pytensor.conditional.op import ifelse
from scipy import optimize, special, stats
from sklearn import linear_model, svm

import bayescompare as bc

x = rng(9).normal(size=80)
GROUP, DOSE = np.arange(80) % 8, np.repeat([0, 0.5, 1, 2, 4, 8], 5)
MODELS = {}


def solved(build):
    MODELS[build.__name__] = build
    return build


def normal(values, sd=1, mean=0):
    return np.sum(stats.norm.logpdf(values, mean, sd))


def maximum_of(log_density, **truth):
    """By BFGS, from the values that made the data."""
    ends = np.cumsum([np.size(value) for value in truth.values()])

    def named(vector):
        return {name: part.squeeze() for name, part in zip(truth, np.split(vector, ends), strict=False)}

    def loss(vector):
        with np.errstate(all="ignore"):
            return np.nan_to_num(-np.sum(log_density(**named(vector))), nan=1e10, posinf=1e10)

    return named(optimize.minimize(loss, np.hstack(list(truth.values())), jac="3-point", tol=1e-7).x)


def skew_normal(shape, location):
    y = stats.skewnorm.rvs(shape, location, 2, size=200, random_state=2)
    m, s, a = pm.Normal("m", 0, 10), pm.HalfNormal("s", 5), pm.Normal("a", 0, 3)
    pm.SkewNormal("y", mu=m, sigma=s, alpha=a, observed=y)
    return maximum_of(
        lambda m, s, a: stats.skewnorm.logpdf(y, a, m, s).sum() + normal([m, s, a], [10, 5, 3]),
        m=location, s=2, a=shape,
    )  # fmt: skip


MODELS["skew_normal"] = partial(skew_normal, 4, 1)
MODELS["skew_normal_beyond_a_low_mode"] = partial(skew_normal, 3, -5)


@solved
def exposure_of_zero():
    pm.Poisson("y", pm.Gamma("rate", 2, 1) * np.array([0, 1, 2, 5.0]), observed=[0, 3, 4, 9])
    return {"rate": 17 / 9}


@solved
def power_of_a_dose_of_zero():
    y = 2 * DOSE**0.6 + rng(0).normal(0, 0.2, 30)
    pm.Normal("y", pm.Normal("a", 0, 5) * DOSE ** pm.HalfNormal("k", 2), 0.2, observed=y)
    return maximum_of(lambda a, k: normal(y, 0.2, a * DOSE**k) + normal([a, k], [5, 2]), a=2, k=0.6)


@solved
def division_by_a_dose_of_zero():
    def hill(c, h):
        return DOSE**h / (c**h + DOSE**h)

    y = hill(2, 1.5) + rng(0).normal(0, 0.05, 30)
    pm.Normal("y", 1 / (1 + (pm.HalfFlat("c") / DOSE) ** pm.HalfFlat("h")), 0.05, observed=y)
    return maximum_of(lambda c, h: normal(y, 0.05, hill(c, h)), c=2, h=1.5)


@solved
def log_in_the_branch_not_taken():
    d, y = np.array([0, 1, 2, 4, -1.0]), np.array([0, 1, 2, 2.5, 0])
    pm.Normal("y", pt.where(d > 0, pt.log(pm.HalfFlat("k") * d), 0), 1, observed=y)
    return {"k": np.exp(np.mean(y[1:4] - np.log(d[1:4])))}


@solved
def if_else():
    w = pm.Normal("w")
    pm.Normal("y", ifelse(w > 0, 2 * w, w), 1, observed=3)
    return {"w": 1.2}


@solved
def ordered_and_bounded():
    def ordered(family, name, *parameters, start, y, transform=transforms.ordered, **bounds):
        v = family(name, *parameters, shape=len(y), transform=transform, initval=start, **bounds)
        pm.Normal(f"{name}_y", v, 1, observed=y)

    ordered(pm.HalfNormal, "pair", 3, start=[1, 2], y=[3, 1])
    ordered(pm.HalfNormal, "on_zero", 3, start=[1, 2, 3], y=[-3, 3, 1])
    ordered(pm.Uniform, "boxed", -0.3, 0.7, start=[0.1, 0.2, 0.3, 0.4], y=[-3, 0.3, 0.1, 4])
    ordered(pm.Exponential, "down", 1, start=[3, 2], y=[2, 6], transform=transforms.Ordered(ascending=False))
    ordered(pm.TruncatedNormal, "capped", 0, 1, upper=1, start=[0, -1], y=[6, -2])
    return {
        "pair": [1.8, 1.8], "on_zero": [0, 1.8, 1.8], "boxed": [-0.3, 0.2, 0.2, 0.7],
        "down": [3, 3], "capped": [1, -1],
    }  # fmt: skip


@solved
def other_chains_of_transforms():
    p = pm.Dirichlet("p", np.ones(3), transform=transforms.ordered, initval=[0.2, 0.3, 0.5])
    pm.Multinomial("counts", 20, p, observed=[8, 4, 8])
    pm.Normal("y", pm.HalfFlat("v", transform=transforms.Interval(0, 1), initval=2), 1, observed=9)
    return {"p": [0.3, 0.3, 0.4], "v": np.e}


@solved
def bounds_that_no_transform_states():
    pm.Normal("a", pm.Truncated("v", pm.Exponential.dist(1), upper=5), 1, observed=-1)
    pm.Uniform("b", 0, pm.Pareto("top", 1, 1), observed=[3, 7, 5])
    pm.Normal("c", 0, pm.Flat("sd"), observed=[-2, 2])
    return {"v": 0, "top": 7, "sd": 2}


@solved
def censored_gamma():
    y = np.minimum(rng(0).gamma(3, 1, 60), 4)
    pm.Censored("y", pm.Gamma.dist(pm.HalfFlat("a"), 1), lower=None, upper=4, observed=y)
    return maximum_of(lambda a: np.where(y < 4, stats.gamma.logpdf(y, a), stats.gamma.logsf(4, a)), a=3)


@solved
def weibull_survival_that_underflows_at_the_start():
    t = np.minimum(rng(0).weibull(1.5, 80) * np.exp(5 + x / 2), 200)
    scale = pt.exp(pm.Flat("a") + pm.Flat("b") * x)
    pm.Censored("t", pm.Weibull.dist(pm.HalfNormal("k", 3), scale), lower=None, upper=200, observed=t)

    def log_density(k, a, b):
        lives = stats.weibull_min(k, scale=np.exp(a + b * x))
        return np.where(t < 200, lives.logpdf(t), lives.logsf(t)).sum() + normal(k, 3)

    return maximum_of(log_density, k=1.5, a=5, b=0.5)


@solved
def truncated_and_zero_inflated_counts():
    y = rng(0).poisson(2, 100) * (rng(1).random(100) < 0.7)
    pm.Truncated("positive", pm.Poisson.dist(pm.HalfFlat("a")), lower=1, observed=y[y > 0])
    pm.ZeroInflatedPoisson("all", pm.Beta("p", 1, 1), pm.HalfFlat("b"), observed=y)
    rate = optimize.brentq(lambda rate: rate / -np.expm1(-rate) - y[y > 0].mean(), 0.1, 9)
    return {"a": rate, "b": rate, "p": y.mean() / rate}


@solved
def hurdle():
    y = rng(0).lognormal(1, 0.5, 80) * (x < 0.5)
    pm.HurdleLogNormal("y", psi=pm.Beta("p", 1, 1), mu=pm.Flat("m"), sigma=pm.HalfFlat("s"), observed=y)
    return {"p": np.mean(y > 0), "m": np.log(y[y > 0]).mean(), "s": np.log(y[y > 0]).std()}


@solved
def ordered_logistic():
    y = np.digitize(x + rng(0).logistic(size=80), [-1, 0, 1.5])
    cuts = pm.Flat("c", shape=3, transform=transforms.ordered, initval=[-1, 0, 1])
    pm.OrderedLogistic("y", eta=pm.Flat("b") * x, cutpoints=cuts, observed=y)

    def log_density(b, c):
        return np.log(
            special.expit(np.r_[c, np.inf][y] - b * x) - special.expit(np.r_[-np.inf, c][y] - b * x)
        )

    return maximum_of(log_density, b=1, c=[-1, 0, 1.5])


@solved
def student_t_in_small_units():
    y = 10 + rng(0).standard_t(4, 200)
    pm.StudentT("y", nu=pm.HalfFlat("nu"), mu=pm.Flat("m"), sigma=pm.HalfFlat("s"), observed=y * 1e-4)
    return {"nu": maximum_of(lambda nu, m, s: stats.t.logpdf(y, nu, m, s), nu=4, m=10, s=1)["nu"]}


@solved
def autoregression():
    y = np.cumsum(x)
    first = pm.Normal.dist(0, 10)
    pm.AR("y", pm.Flat("rho", shape=2), pm.HalfFlat("s"), constant=True, init_dist=first, observed=y)
    return {"rho": np.polyfit(y[:-1], y[1:], 1)[::-1]}


@solved
def gaussian_process():
    t = np.linspace(0, 10, 20)
    y = np.sin(t) + 0.2 * x[:20]
    process = pm.gp.Marginal(cov_func=pm.gp.cov.ExpQuad(1, pm.Gamma("length", 2, 1)))
    process.marginal_likelihood("y", t[:, None], y, sigma=pm.HalfFlat("s"), jitter=0)

    def log_density(length, s):
        covariance = np.exp(-((t - t[:, None]) ** 2) / (2 * length**2)) + s**2 * np.eye(20)
        return stats.multivariate_normal.logpdf(y, cov=covariance) + stats.gamma.logpdf(length, 2)

    return maximum_of(log_density, length=1.5, s=0.2)


@solved
def lkj_covariance():
    y = rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 2]], 50)
    factor, _, _ = pm.LKJCholeskyCov("L", n=2, eta=2, sd_dist=pm.Exponential.dist(1, shape=2))
    pm.MvNormal("y", np.zeros(2), chol=factor, observed=y)

    def log_density(L):
        factor, sd = np.array([[L[0], 0], L[1:]]), np.hypot(*L[1:])
        # The density of (first sd, second sd, correlation), times its Jacobian to the factor's entries.
        prior = -L[0] - sd + np.log1p(-((L[1] / sd) ** 2)) + np.log(L[2] / sd**2)
        return stats.multivariate_normal.logpdf(y, cov=factor @ factor.T).sum() + prior

    return maximum_of(log_density, L=[1, 0.5, 1.3])


@solved
def non_centred_poisson_groups():
    y = rng(0).poisson(np.exp(1 + rng(3).normal(0, 0.7, 8)[GROUP]))
    pm.Poisson("y", pt.exp(pm.Flat("m") + pm.HalfNormal("sd") * pm.Normal("z", shape=8)[GROUP]), observed=y)
    return maximum_of(
        lambda m, sd, z: stats.poisson.logpmf(y, np.exp(m + sd * z[GROUP])).sum() + normal([sd, *z]),
        m=1, sd=1, z=np.zeros(8),
    )  # fmt: skip


@solved
def quantile_regression():
    y = 1 + x + rng(0).normal(size=80)
    pm.AsymmetricLaplace("y", mu=pm.Flat("a") + pm.Flat("w") * x, b=pm.HalfFlat("b"), q=0.77, observed=y)
    peer = linear_model.QuantileRegressor(quantile=0.77, alpha=0).fit(x[:, None], y)
    return {"a": peer.intercept_, "w": peer.coef_[0]}


@solved
def hinge_loss():
    X = x.reshape(40, 2)
    y = np.sign(X[:, 0] + rng(1).normal(size=40))
    pm.Potential("hinge", -pt.maximum(0, 1 - y * (X @ pm.Normal("w", shape=2) + pm.Flat("b"))).sum())
    return {"w": svm.SVC(kernel="linear", tol=1e-10).fit(X, y).coef_[0]}


@solved
def distant_limits_cost_no_digits():
    rate = pt.minimum(pt.maximum(pt.exp(pm.Flat("a")), 1e-9), np.array([np.inf, 1e14, 1e14]))
    pm.Poisson("y", rate, observed=[2, 3, 5])
    return {"a": np.log(10 / 3)}


@pytest.mark.parametrize("name", MODELS)
def test_the_mode_is_the_independent_one(name):
    with pm.Model() as model:
        right = MODELS[name]()
    mode = bc.find_map(model)
    for variable, value in right.items():
        assert_allclose(mode[variable], value, rtol=2e-6, err_msg=variable)


def counter():
    state = pytensor.shared(0.0)
    state.default_update = state + 1
    return state


@pytest.mark.filterwarnings("ignore")  # PyMC's own, as the models are built
@pytest.mark.parametrize(
    "build",
    [
        lambda m: pm.Normal("y", m, 1, observed=pm.Minibatch(x, batch_size=8), total_size=80),
        lambda m: pm.Normal("y", m + pm.Normal.dist(), 1, observed=x),
        lambda m: pm.Normal("y", m + counter(), 1, observed=x),
        lambda m: pm.Potential("y", -((m + pm.Normal.dist()) ** 2)),
        lambda m: pm.Simulator("y", lambda rng, m, size: rng.normal(m, 1, size), m, observed=x),
    ],
)
def test_a_random_density_is_refused(build):
    with pm.Model() as model:
        build(pm.Normal("m"))
    with pytest.raises(bc.InputError, match=r"is random.*whole data"):
        bc.find_map(model)


def test_a_change_point_that_derivatives_cannot_move_is_refused():
    with pm.Model() as model:
        rate = pt.where(np.arange(6) < pm.Uniform("change", 0, 6), pm.HalfFlat("early"), pm.HalfFlat("late"))
        pm.Poisson("y", rate, observed=[9, 1, 2, 1, 0, 1])
    with pytest.raises(bc.InputError, match="step function of 'change',"):
        bc.find_map(model)


@pytest.mark.parametrize("seed", range(2))
def test_a_shape_that_runs_to_its_limit_has_no_mode(seed):
    with pm.Model() as light_tails:
        y = rng(seed).uniform(size=100)
        pm.StudentT("y", nu=pm.HalfFlat("shape"), mu=pm.Flat("m"), sigma=pm.HalfFlat("s"), observed=y)
    with pm.Model() as underdispersed:
        y = rng(seed).binomial(10, 0.4, 100)
        pm.NegativeBinomial("y", mu=pm.HalfFlat("m"), alpha=pm.HalfFlat("shape"), observed=y)
    for model in (light_tails, underdispersed):
        with pytest.raises(bc.NoFiniteOptimumError, match="'shape' runs off"):
            bc.find_map(model)
