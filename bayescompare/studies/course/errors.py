"""Claims about error: its decomposition, and the optimism of its estimates."""

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bayescompare.data.simulation import Simulation
from bayescompare.estimators.linear import LinearRegression
from bayescompare.estimators.logistic import LogisticRegression
from bayescompare.priors import Flat
from bayescompare.studies.bias_variance import bias_variance
from bayescompare.studies.complexity import TradeOff, bias_variance_sweep, overfitting
from bayescompare.studies.course.claim import Check, Claim, Panel, Series, new_seed
from bayescompare.studies.hoeffding import hoeffding_interval
from bayescompare.studies.refitting.resampling import standard_error
from bayescompare.support.arrays import Array

OLS = LinearRegression(Flat())
# x is stratified, with one value in each of n equal intervals. Otherwise a training set with no rows near one
# end would give a polynomial that extrapolates wildly and dominates the average.
WAVE = Simulation(lambda x: np.sin(2 * np.pi * x), lambda rng, n: (np.arange(n) + rng.random(n)) / n, 0.4)


def _several_fits(degree: int, rng: np.random.Generator) -> Panel:
    x = np.linspace(0.03, 0.97, 80)
    fits = (LinearRegression(Flat(), degree=degree).fit(*WAVE.sample(25, rng)) for _ in range(12))
    curves = np.column_stack([model.predict(x[:, None]) for model in fits])
    series = [Series("fits", x, curves, "thin"), Series("truth", x, WAVE.truth(x), "dashed")]
    return Panel(f"Degree {degree}, on 12 training sets", "x", "y", series)


def trade_off(rng: np.random.Generator) -> Claim:
    sweep = bias_variance_sweep(
        OLS,
        WAVE,
        parameter="degree",
        values=range(1, 10),
        n_train=25,
        rounds=200,
        n_test=2000,
        seed=new_seed(rng),
    )
    simple, flexible = sweep.results[0], sweep.results[-1]
    lowest = min(result.risk for result in sweep.results)
    return Claim(
        6,
        "Risk is bias² plus variance plus noise, and complexity trades one for the other",
        [
            "A straight line misses the sine wave in the same way on every training set: that is bias. "
            "A high degree is right on average, but follows each set's noise: that is variance.",
            f"The risk, measured apart on new targets, equals the sum. It is lowest at degree {sweep.best}.",
        ],
        [
            Check(
                "largest gap between risk and sum, as a share of the risk",
                max(abs(r.gap) / r.risk for r in sweep.results),
                "<",
                0.02,
            ),
            Check("bias² at degree 9 over that at degree 1", flexible.bias2 / simple.bias2, "<", 0.05),
            Check("variance at degree 9 over that at degree 1", flexible.variance / simple.variance, ">", 2),
            Check(
                "the better end's risk over the lowest", min(simple.risk, flexible.risk) / lowest, ">", 1.05
            ),
        ],
        [_several_fits(1, rng), _several_fits(9, rng), ("The trade-off", sweep)],
    )


def _hoeffding(rng: np.random.Generator, rows: int = 100, sets: int = 3000) -> tuple[list[Check], Panel]:
    simulation = Simulation.gaussian_classes([[0], [1]], [[1]])
    model = LogisticRegression().fit(*simulation.sample(200, rng))
    X, truth = simulation.draw_truth(rng, rows * sets)
    predicted = model.predict(X)
    true = 1 - truth[np.arange(len(X)), predicted].mean()
    tested = (predicted != simulation.draw_y(rng, truth)).reshape(sets, rows).mean(axis=1)
    low, high = np.array([hoeffding_interval(error, rows) for error in tested]).T
    margins = np.linspace(0.01, 0.13, 25)
    seen, bound = (np.abs(tested - true) >= margins[:, None]).mean(axis=1), 2 * np.exp(-2 * rows * margins**2)
    series = [
        Series("Hoeffding's bound", margins, np.minimum(bound, 1), "dashed"),
        Series("seen", margins, seen),
    ]
    return [
        Check(
            "share of test sets whose 95% Hoeffding interval misses",
            np.mean((true < low) | (high < true)),
            "<",
            0.05,
        ),
        Check("largest ratio of misses seen to the bound", np.max(seen / bound), "<", 1),
    ], Panel(f"{sets:,} test sets of {rows} rows", "ε", "share that miss by ε or more", series)


def _z(values: Array) -> float:
    return values.mean() / standard_error(values)


def optimism(rng: np.random.Generator) -> Claim:
    study = overfitting(
        OLS,
        WAVE,
        parameter="degree",
        values=range(1, 10),
        n_train=25,
        n_test=10,
        rounds=300,
        seed=new_seed(rng),
    )
    training, test, true = study.errors.values()
    understatement, best = true - test, (np.arange(len(test)), test.argmin(axis=1))
    chosen, fixed = understatement[best], understatement[:, 4]
    shares = np.linspace(0, 1, len(test))
    series = [
        Series("chosen on the test set", np.sort(chosen), shares),
        Series("fixed at 5", np.sort(fixed), shares),
    ]
    checks, bound = _hoeffding(rng)
    return Claim(
        7,
        "Training error is optimistic, and so is a test set that chose the model",
        [
            "A model has seen its training rows, so its error there is too low, and more so as it grows.",
            f"A test set is fair to a degree that was fixed beforehand. Once it has chosen the degree, it "
            f"understates the error, here by {chosen.mean() / true[best].mean():.0%}.",
            "For a model chosen without it, a test set's error rate obeys Hoeffding's bound.",
        ],
        [
            Check(
                "training over true error, at its highest", np.max(training.mean(0) / true.mean(0)), "<", 1
            ),
            Check("true less test error at a fixed degree, in standard errors", abs(_z(fixed)), "<", 5),
            Check("what choosing the degree adds to that, in standard errors", _z(chosen - fixed), ">", 3),
            *checks,
        ],
        [
            ("Three errors", study),
            Panel(
                "The test set's optimism, by degree",
                "true less test error",
                "cumulative share of runs",
                series,
            ),
            bound,
        ],
    )


def _first_columns(X: Array, count: int) -> Array:
    return X[:, :count]


def fewer_features(rng: np.random.Generator) -> Claim:
    weights, counts, seed = 0.6 ** np.arange(16), [1, 2, 3, 4, 6, 9, 12, 16], new_seed(rng)
    simulation = Simulation(lambda X: X @ weights, lambda rng, n: rng.standard_normal((n, 16)), 1.0)
    models = (make_pipeline(FunctionTransformer(_first_columns, kw_args={"count": k}), OLS) for k in counts)
    results = [
        bias_variance(model, simulation, n_train=40, rounds=150, n_test=2000, seed=seed) for model in models
    ]
    few, every = results[0], results[-1]
    return Claim(
        9,
        "Fewer features lower the variance, and can raise the bias",
        [
            "Least squares on 40 rows, keeping the first k of 16 columns whose true weights fall away.",
            "Each column dropped is one weight fewer to estimate, and its effect becomes bias. Dropping the "
            "weak columns lowers the risk; dropping the strong ones raises it again.",
        ],
        [
            Check("variance with 1 column over that with 16", few.variance / every.variance, "<", 0.3),
            Check("bias² with 1 column less that with 16", few.bias2 - every.bias2, ">", 0.3),
            Check("risk with 4 columns over that with 16", results[3].risk / every.risk, "<", 0.85),
        ],
        [("Bias and variance of least squares", TradeOff(pd.Index(counts, name="columns kept"), results))],
    )
