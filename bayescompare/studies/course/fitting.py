"""Claims about fitting: optimisation, counting, and penalties as priors."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm

from bayescompare.data.simulation import Simulation
from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.estimators.naive_bayes import NaiveBayes
from bayescompare.priors import Flat, Gaussian, Laplace
from bayescompare.studies.course.claim import Check, Claim, Panel, Series, max_abs_difference, new_seed
from bayescompare.studies.path import penalty_path
from bayescompare.support.arrays import Array


def _logistic_rows(rng: np.random.Generator, count: int, weights: list[float], centre: float = 0.0) -> Any:
    X = centre + rng.standard_normal((count, len(weights)))
    return X, (rng.random(count) < expit(X @ weights)).astype(int)


def _weights(model: Any) -> Array:
    return np.append(model.intercept_, model.coef_)


def _normal_mle(X: Array, y: Array) -> Array:
    """The maximum-likelihood weights, from a general optimiser on the Normal density."""

    def loss(point: Array) -> float:
        return -norm.logpdf(y, point[0] + X @ point[1:-1], np.exp(point[-1])).mean()

    return minimize(loss, np.zeros(X.shape[1] + 2), jac="3-point", tol=1e-9).x[:-1]


def _progress(label: str, model: Any) -> Series:
    left = np.abs(model.history_ - model.history_[-1])
    return Series(label, np.flatnonzero(left > 1e-10), left[left > 1e-10])


def optimisation(rng: np.random.Generator) -> Claim:
    X, y = _logistic_rows(rng, 300, [1.5, -1.0])
    target = X @ [1.5, -1.0] + rng.standard_normal(len(X))
    X[:, 1] += X[:, 0]  # with uncorrelated columns, gradient descent would converge almost at once
    problem = LogisticRegression(Flat()).problem(X, y)
    newton, ascent = problem.fitted(), LogisticRegression(Flat(), solver="gradient").fit(X, y)
    closed, descent = (LinearRegression(Flat(), solver=s).fit(X, target) for s in ("closed_form", "gradient"))

    def log_likelihood(weights: Array) -> float:
        return -problem.objective(problem.state_of({"intercept": weights[0], "coef": weights[1:]}))

    chords = rng.normal(0, 3, (300, 2, 3))
    least_height = min(
        log_likelihood((a + b) / 2) - (log_likelihood(a) + log_likelihood(b)) / 2 for a, b in chords
    )
    steps = np.linspace(-3, 3, 41)
    slices = [
        Series(name, steps, [log_likelihood(_weights(newton) + step * axis) for step in steps])
        for name, axis in zip(("w₀", "w₁", "w₂"), np.eye(3), strict=True)
    ]
    paths = [_progress("logistic", ascent), _progress("least squares", descent)]
    return Claim(
        1,
        "The logistic log-likelihood is concave, and least squares is the Gaussian MLE",
        [
            "The logistic log-likelihood lies above each of its chords, so a local maximum is global, and "
            "gradient ascent reaches the optimum that Newton's method finds.",
            "With Normal noise, maximising the likelihood is minimising squared error. The closed form and "
            "gradient descent give the same weights.",
        ],
        [
            Check("least height of the log-likelihood above 300 random chords", least_height, ">", 0),
            Check(
                "gradient ascent against Newton's method",
                max_abs_difference(_weights(ascent), _weights(newton)),
                "<",
                1e-6,
            ),
            Check(
                "least squares against the Normal MLE",
                max_abs_difference(_weights(closed), _normal_mle(X, target)),
                "<",
                1e-5,
            ),
            Check(
                "closed form against gradient descent",
                max_abs_difference(_weights(closed), _weights(descent)),
                "<",
                1e-6,
            ),
        ],
        [
            Panel("Slices through the optimum", "step along one weight", "log-likelihood", slices),
            Panel("Following the gradient", "iteration", "objective, less its optimum", paths, "y"),
        ],
    )


def _counting_checks(rng: np.random.Generator) -> tuple[list[Check], Panel]:
    y = rng.integers(2, size=1000)
    X = rng.binomial(2, rng.uniform(0.3, 0.7, (2, 4))[y])
    model = NaiveBayes(smoothing=0, categorical="all").fit(X, y)
    shares = np.array([[np.bincount(x[y == k]) / np.sum(y == k) for k in (0, 1)] for x in X.T])
    fitted = np.array(list(model.level_probability_.values()))
    terms = [np.log(np.bincount(y) / len(y))[y], *(np.log(s[y, x]) for s, x in zip(shares, X.T, strict=True))]
    joint = model.predict_joint_log_proba(X)[np.arange(len(y)), y].sum()
    series = [
        Series("equal", [0, shares.max()], [0, shares.max()], "dashed"),
        Series("P(xᵢ | y)", shares.ravel(), fitted.ravel(), "points"),
    ]
    return [
        Check(
            "joint log-likelihood against the sum of one term a column", abs(joint - np.sum(terms)), "<", 1e-8
        ),
        Check(
            "fitted probabilities against each column's own counts",
            max_abs_difference(fitted, shares),
            "<",
            1e-12,
        ),
    ], Panel("Fitting is counting", "share of the class's rows, counted", "probability, fitted", series)


def counting(rng: np.random.Generator) -> Claim:
    checks, counts = _counting_checks(rng)
    X, y = Simulation.gaussian_classes([[0, 0], [3, 2]], [np.eye(2), np.diag([0.4, 2])]).sample(2000, rng)
    drawn, labels = NaiveBayes(smoothing=0).fit(X, y).sample(20_000, new_seed(rng))
    moments = [
        [[s(rows[of == k], axis=0) for s in (np.mean, np.std)] for k in (0, 1)]
        for rows, of in ((X, y), (drawn, labels))
    ]
    here, there = (_logistic_rows(rng, 50_000, [1.0, -1.0], centre) for centre in (0.0, 1.0))
    fits = [_weights(LogisticRegression(Flat()).fit(*rows)) for rows in (here, there)]
    means = [NaiveBayes().fit(*rows).theta_ for rows in (here, there)]
    clouds = [
        Series("real", X[:200, 0], X[:200, 1], "points"),
        Series("drawn by naive Bayes", drawn[:200, 0], drawn[:200, 1], "points"),
    ]
    return Claim(
        2,
        "Naive Bayes is counting, and only a generative model can draw data",
        [
            "Naive Bayes' log-likelihood is a sum with one term for the classes and one for each column. "
            "No parameter is in two terms, so each is maximised alone, by counting.",
            "It models p(x, y), and so can draw new rows. Logistic regression models only P(y | x): two "
            "populations whose x differ give it the same weights, so it cannot say which to draw from.",
        ],
        [
            *checks,
            Check("drawn against real rows: class means and sds", max_abs_difference(*moments), "<", 0.1),
            Check("two populations: gap in naive Bayes' means", max_abs_difference(*means), ">", 0.9),
            Check("two populations: gap in logistic weights", max_abs_difference(*fits), "<", 0.12),
        ],
        [counts, Panel("Real and drawn rows", "x₁", "x₂", clouds)],
    )


def _pymc_mode(X: Array, y: Array, distribution: str, width: float) -> Array:
    """The mode of a logistic regression that is written directly in PyMC, without this package's priors."""
    import pymc as pm

    from bayescompare.verification.mode import find_map

    with pm.Model() as model:
        weight = getattr(pm, distribution)("weight", 0, width, shape=X.shape[1])
        pm.Bernoulli("y", logit_p=pm.Flat("intercept") + X @ weight, observed=y)
    return find_map(model)["weight"]


def penalties_are_priors(rng: np.random.Generator) -> Claim:
    X, y = _logistic_rows(rng, 150, [2.0, -1.5, 1.0] + [0.0] * 9)
    penalty = 8.0
    ridge, lasso = (LogisticRegression(p(penalty), standardize=False) for p in (Gaussian, Laplace))
    l2, l1 = ridge.fit(X, y).coef_[0], lasso.fit(X, y).coef_[0]
    right, wrong = (
        _pymc_mode(X, y, "Normal", variance**0.5) for variance in (1 / (2 * penalty), 1 / penalty)
    )
    laplace, place = _pymc_mode(X, y, "Laplace", 1 / penalty), np.arange(1, 13)
    series = [
        Series("penalty λ·Σw²", place, l2, "dashed"),
        Series("variance 1/(2λ)", place, right, "points"),
        Series("variance 1/λ", place, wrong, "points"),
    ]
    return Claim(
        8,
        "L2 is a Gaussian prior of variance 1/(2λ), and L1 is a Laplace prior",
        [
            "The penalty λ·Σw² is minus the log of a Normal density of variance 1/(2λ). PyMC's mode under "
            "that prior is the penalised fit; under the often printed 1/λ it is not.",
            "The penalty λ·Σ|w| is a Laplace prior of scale 1/λ. Its mode has exact zeros; L2's has none.",
        ],
        [
            Check("L2 fit against the mode at variance 1/(2λ)", max_abs_difference(l2, right), "<", 1e-8),
            Check("L2 fit against the mode at variance 1/λ", max_abs_difference(l2, wrong), ">", 0.05),
            Check("L1 fit against the mode at Laplace scale 1/λ", max_abs_difference(l1, laplace), "<", 1e-8),
            Check("exact zeros under L1, of 12 weights", np.sum(l1 == 0), ">", 2),
            Check("exact zeros under L2", np.sum(l2 == 0), "<", 1),
        ],
        [
            Panel("The L2 fit and two priors", "column", "weight", series),
            ("The L1 path", penalty_path(lasso, X, y)),
        ],
    )
