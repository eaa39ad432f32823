"""Claims about naive Bayes and logistic regression."""

from typing import Any

import numpy as np
from scipy.special import expit

from bayescompare.data.simulation import Simulation
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.estimators.naive_bayes import NaiveBayes
from bayescompare.priors import Gaussian
from bayescompare.studies.course.claim import Check, Claim, Panel, Series, max_abs_difference, new_seed
from bayescompare.studies.curves import learning_curves
from bayescompare.studies.losses import LOSSES
from bayescompare.studies.refitting.fits import fit
from bayescompare.studies.refitting.rows import Rows
from bayescompare.studies.refitting.true_error import true_error

# A very weak penalty, so that a fit still exists when a small training set is separable.
LOGISTIC = LogisticRegression(Gaussian(sd=100.0))
GNB1, GNB2 = NaiveBayes("per_class"), NaiveBayes("shared")

INDEPENDENT = Simulation.gaussian_classes([[0, 0], [2, 1]], np.diag([1, 2]))
CORRELATED = Simulation.gaussian_classes([[0.0, 0.0], [1.2, 0.0]], [[1.0, 0.9], [0.9, 1.0]])
UNEQUAL = Simulation.gaussian_classes([[0, 0], [1, 0]], np.multiply.outer([0.25, 3], np.eye(2)))


def _asymptotic_errors(
    models: list[Any], simulation: Simulation, loss: str, rng: np.random.Generator
) -> list[float]:
    """The true error of the Bayes rule, and then each model's asymptotic error (from 30,000 rows)."""
    rows = Rows.simulated(simulation, rng, 30_000)[0]
    predictors = [
        lambda test: np.log(simulation.truth(test.X) + 1e-300),
        *(fit(model, rows, rng) for model in models),
    ]
    return [error for error, _ in true_error(predictors, simulation, LOSSES[loss], rng, 30_000)]


def gnb2_is_logistic(rng: np.random.Generator) -> Claim:
    X, y = CORRELATED.sample(300, rng)
    model = NaiveBayes("shared").fit(X, y)
    means, variance, prior = model.theta_, model.var_[0], model.class_prior_
    intercept = np.log(prior[1] / prior[0]) + np.sum((means[0] ** 2 - means[1] ** 2) / (2 * variance))
    score, by_bayes = intercept + X @ ((means[1] - means[0]) / variance), model.predict_proba(X)[:, 1]
    X, y = Simulation.gaussian_classes(rng.normal(size=(4, 3)), np.eye(3)).sample(400, rng)
    four = max_abs_difference(model.fit(X, y).predict_proba(X), model.as_logistic().predict_proba(X))
    holds, fails = (
        np.diff(_asymptotic_errors([LOGISTIC, GNB2], simulation, "log", rng))[1]
        for simulation in (INDEPENDENT, CORRELATED)
    )
    models = {"logistic": LOGISTIC, "gnb2": GNB2}
    curves = learning_curves(
        models, CORRELATED, sizes=[50, 100, 300, 1000, 3000], loss="log", seed=new_seed(rng)
    )
    line = np.linspace(score.min(), score.max(), 100)
    series = [
        Series("sigmoid", line, expit(line), "dashed"),
        Series("GNB-2", score[:60], by_bayes[:60], "points"),
    ]
    return Claim(
        3,
        "GNB-2 is logistic, and with enough data logistic regression is at least as good",
        [
            "With one variance for all classes, Bayes' rule gives P(y = 1 | x) = sigmoid(w₀ + w·x), where "
            "wᵢ = (μᵢ₁ − μᵢ₀)/σᵢ². These are not the weights that logistic regression fits.",
            "Logistic regression searches that same family for the best log loss. In the limit it ties where "
            "naive Bayes' assumption holds, and wins where it does not.",
        ],
        [
            Check(
                "Bayes' rule against the sigmoid, 2 classes",
                max_abs_difference(by_bayes, expit(score)),
                "<",
                1e-12,
            ),
            Check("Bayes' rule against the softmax, 4 classes", four, "<", 1e-12),
            Check("independent columns: GNB-2's log loss less logistic's", holds, ">", -0.001),
            Check("correlated columns: GNB-2's log loss less logistic's", fails, ">", 0.1),
        ],
        [
            Panel("Bayes' rule is a sigmoid", "w₀ + w·x", "P(y = 1 | x)", series),
            ("Correlated columns", curves),
        ],
    )


def _boundaries(title: str, simulation: Simulation, rng: np.random.Generator) -> Panel:
    X, y = simulation.sample(3000, rng)
    grid = [np.linspace(column.min(), column.max(), 80) for column in X.T]
    plane = np.column_stack([axis.ravel() for axis in np.meshgrid(*grid)])
    series = [Series(f"class {k}", X[y == k, 0][:150], X[y == k, 1][:150], "cloud") for k in (0, 1)]
    for name, model in {"logistic": LOGISTIC, "gnb1": GNB1}.items():
        probability = model.problem(X, y).fitted().predict_proba(plane)[:, 1]
        series.append(Series(name, grid[0], grid[1], "boundary", probability.reshape(80, 80) - 0.5))
    return Panel(title, "x₁", "x₂", series)


def neither_learns_all(rng: np.random.Generator) -> Claim:
    best, logistic, gnb1 = _asymptotic_errors([LOGISTIC, GNB1], UNEQUAL, "zero_one", rng)
    checks = [
        Check("unequal variances: GNB-1's error above the best possible", gnb1 - best, "<", 0.005),
        Check("unequal variances: logistic regression's", logistic - best, ">", 0.08),
    ]
    best, logistic, gnb1 = _asymptotic_errors([LOGISTIC, GNB1], CORRELATED, "zero_one", rng)
    checks += [
        Check(
            "correlated columns: logistic regression's error above the best possible",
            logistic - best,
            "<",
            0.005,
        ),
        Check("correlated columns: GNB-1's", gnb1 - best, ">", 0.08),
    ]
    return Claim(
        4,
        "GNB-1 and logistic regression each learn something that the other cannot",
        [
            "As forms of P(y | x), logistic regression equals GNB-2, and GNB-1 contains both: its log-odds "
            "are quadratic. That neither encompasses the other holds for what they learn.",
            "With unequal variances logistic regression cannot fit the curved boundary. With correlated "
            "features naive Bayes could express the right boundary, but converges to the wrong weights.",
        ],
        checks,
        [_boundaries("Unequal variances", UNEQUAL, rng), _boundaries("Correlated features", CORRELATED, rng)],
    )


def naive_bayes_learns_sooner(rng: np.random.Generator) -> Claim:
    covariance = np.eye(30)
    covariance[:6, :6] += 0.5 * (1 - np.eye(6))  # correlation raises naive Bayes' asymptotic error
    simulation = Simulation.gaussian_classes([np.zeros(30), np.full(30, 0.5)], covariance)
    models, sizes = {"logistic": LOGISTIC, "gnb2": GNB2}, np.array([15, 30, 60, 120, 240, 480, 960, 1920])
    curves = learning_curves(
        models, simulation, sizes=sizes.tolist(), rounds=40, max_rows=2000, seed=new_seed(rng)
    )
    limits = dict(
        zip(models, _asymptotic_errors(list(models.values()), simulation, "zero_one", rng)[1:], strict=True)
    )
    excess = {name: curves.errors[name].mean(axis=0) - limits[name] for name in models}
    near = {name: np.min(sizes[above < 0.025], initial=2 * sizes[-1]) for name, above in excess.items()}
    lead = (curves.errors["logistic"] - curves.errors["gnb2"]).mean(axis=0)
    series = [Series(name, sizes, above) for name, above in excess.items()]
    return Claim(
        5,
        "Naive Bayes nears its own limit with fewer rows",
        [
            f"After Ng and Jordan (2001), on 30 columns. Naive Bayes is within 0.025 of its limit by "
            f"{near['gnb2']:,} rows, and logistic regression, nearly unpenalised, by {near['logistic']:,}.",
            "Logistic regression's limit is the lower, so naive Bayes wins on few rows and loses on many.",
        ],
        [
            Check(
                "rows needed, logistic regression's over naive Bayes'",
                near["logistic"] / near["gnb2"],
                ">",
                1.5,
            ),
            Check("60 rows: logistic regression's error less naive Bayes'", lead[2], ">", 0),
            Check("1,920 rows: the same", lead[-1], "<", 0),
        ],
        [
            ("The curves cross", curves),
            Panel("Distance from its own limit", "training rows", "error rate above the limit", series, "x"),
        ],
    )
