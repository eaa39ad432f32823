"""`sample`: choose a sampler, and extend or repeat its run until that passes its diagnostics."""

from __future__ import annotations

import warnings
from collections.abc import Generator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from bayescompare.estimators.base import Estimator
from bayescompare.estimators.bayesian_model import BayesianModel, ClosedForm
from bayescompare.posterior.diagnostics import Diagnostics, judge
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import Run, diagnosed, evenly
from bayescompare.posterior.user_models import is_pymc_model
from bayescompare.support.arguments import require_count, require_option
from bayescompare.support.errors import ConvergenceError, DataNote, InputError, TooLargeError
from bayescompare.support.quiet import quiet
from bayescompare.support.shared import pytensor_lock

MAX_VALUES = 100_000_000  # draws × parameters: 0.8 GB, of which a posterior holds a few copies
MAX_HMC_PARAMETERS = 6000  # HMC holds a few square matrices of this size
LEAST_DRAWS = 32
_ATTEMPTS = 4
_NUTS_ATTEMPTS = 6  # its runs end sooner if they are slow
_LONGEST = 40_000  # draws that a run may be extended to, unless more were asked for


def sample(
    model: Any,
    X: Any = None,
    y: Any = None,
    draws: int = 4000,
    seed: int | None = 0,
    sampler: str = "auto",
    *,
    sample_weight: Any = None,
    positive: Any = None,
    extend: bool = True,
    observed: str | None = None,
) -> Posterior:
    """Draw from the posterior of an estimator on a table, or of your own PyMC or Bambi model.

    Parameters
    ----------
    model : estimator, pymc.Model or bambi.Model
        An estimator may be fitted or not. The model is not changed.
    X : array or data frame, optional
        The columns, which an estimator needs. A PyMC model holds its own, and does not use these.
    y : array or series, optional
        The target, which an estimator needs. A PyMC model's observed values are checked against it, and
        its scores are then in these units.
    draws : int, default 4000
        How many in all, over all chains.
    seed : int or None, default 0
        The same seed gives the same draws. None picks one, which the result keeps.
    sampler : {"auto", "nuts"}, default "auto"
        "auto" gives independent draws for a conjugate estimator and HMC for the others. "nuts" runs the
        PyMC model through nutpie, as is always done for your own.
    sample_weight : array, optional
        A row counts as that many copies of itself.
    positive : class label, optional
        Which of two classes the weights favour.
    extend : bool, default True
        Whether a run that misses its diagnostics gets more draws, and then goes to NUTS. If not, it is
        returned with a warning.
    observed : str, optional
        Which of a PyMC model's observed variables is y, if it has several.

    Returns
    -------
    Posterior

    Raises
    ------
    ImproperPosteriorError, TooLargeError
        If the posterior does not exist, or would not fit in memory.
    ConvergenceError
        If no run passes its diagnostics.

    Examples
    --------
    >>> import bayescompare as bc
    >>> post = bc.sample(bc.LinearRegression(), [[0], [1], [2], [3], [4], [5]], [1, 3, 4, 7, 9, 10])
    >>> list(post.summary().index)
    ['intercept', 'coef[x0]', 'sigma']
    """
    problem: BayesianModel
    if is_pymc_model(model):
        with quiet():
            from bayescompare.posterior.user_models.standalone import standalone_model

            problem = standalone_model(model, observed, X, y, sample_weight, positive)
    elif not isinstance(model, Estimator):
        given = model if isinstance(model, type) else f"a {type(model).__module__}.{type(model).__name__}"
        raise InputError(
            "sample needs a bayescompare estimator, such as bc.LogisticRegression(), or a PyMC or Bambi "
            f"model, not {given}. Convert a scikit-learn model with bc.from_sklearn(model, X, y)."
        )
    elif observed is not None:
        raise InputError("observed= names a variable of a PyMC model; an estimator takes its target as y.")
    elif X is None:
        raise InputError("An estimator needs its table: call sample(estimator, X, y).")
    else:
        problem = model.problem(X, y, sample_weight, positive)
    return sample_problem(problem, draws=draws, seed=seed, sampler=sampler, extend=extend)


def sample_problem(
    problem: BayesianModel,
    *,
    draws: int = 4000,
    seed: int | None = 0,
    sampler: str = "auto",
    extend: bool = True,
    observed: str | None = None,
) -> Posterior:
    """As `sample`, for a model that is already bound to its rows."""
    require_option("sampler", sampler, ("auto", "nuts"))
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else require_count("seed", seed, 0)
    draws, rng = require_count("draws", draws, LEAST_DRAWS), np.random.default_rng(seed)
    with quiet():
        longest = _longest_run(problem, draws, sampler)
        problem.require_proper()
        discarded: list[int] = []
        for runs in _samplers(problem, draws, sampler, rng):
            run, diagnostics = _best_run(problem, runs, longest if extend else 0)
            discarded += run.discarded
            diagnostics = replace(diagnostics, restarts=len(discarded), discarded_divergences=sum(discarded))
            if diagnostics.passed or not extend:
                break
            discarded.append(run.divergences)
    if not diagnostics.passed:
        cause = f"{diagnostics.describe()} The worst parameter is {diagnostics.worst}."
        if extend:
            raise ConvergenceError(f"No run could be trusted. {cause} {problem.convergence_remedy}")
        warnings.warn(f"These draws cannot be trusted. {cause}", DataNote, stacklevel=3)
    return Posterior(problem, replace(run, seed=seed), seed, diagnostics)


def _longest_run(problem: BayesianModel, draws: int, sampler: str) -> int:
    """The most draws that a run may grow to. Refuses, before any solving, what would not fit."""
    size = problem.parameter_count
    if not size:
        raise InputError("This model has no parameter to draw on these rows; give it a column that varies.")
    if size * draws > MAX_VALUES:
        raise TooLargeError(
            f"{draws:,} draws of {size:,} parameters would not fit in memory; the limit is {MAX_VALUES:,} "
            "values. Use fewer draws, columns or classes, or use fit() for the mode alone."
        )
    may_use_hmc = sampler == "auto" and type(problem).density is not BayesianModel.density
    if size > MAX_HMC_PARAMETERS and may_use_hmc and problem.closed_form is None:
        raise TooLargeError(
            f"The posterior has {size:,} parameters and the limit for HMC is {MAX_HMC_PARAMETERS:,}. "
            "Use fewer columns or classes, use sampler='nuts', or use fit() for the mode alone."
        )
    return min(max(_LONGEST, 2 * draws), MAX_VALUES // size)


def _samplers(
    problem: BayesianModel, count: int, sampler: str, rng: np.random.Generator
) -> list[Generator[Run, int]]:
    """In the order to try them. Each yields a run, and another when it is sent a count."""
    if sampler == "nuts":
        return [_nuts_runs(problem, count, rng)]
    if problem.closed_form:
        return [_exact_runs(problem.closed_form, count, rng)]
    if (density := problem.density()) is None:
        return [_nuts_runs(problem, count, rng)]
    from bayescompare.posterior.hmc.chains import hmc_runs  # Numba is slow to import

    return [hmc_runs(density, count, rng), _nuts_runs(problem, count, rng)]


def _nuts_runs(problem: BayesianModel, count: int, rng: np.random.Generator) -> Generator[Run, int]:
    with pytensor_lock:
        from bayescompare.posterior.nuts.sampler import nuts_runs  # PyMC is slow to import

    yield from nuts_runs(problem, count, rng)


def _best_run(problem: BayesianModel, runs: Generator[Run, int], longest: int) -> tuple[Run, Diagnostics]:
    run = next(runs)
    diagnostics = _judged(problem, run)
    for _ in range(_NUTS_ATTEMPTS if run.sampler == "nuts" else _ATTEMPTS):
        if diagnostics.passed or run.count >= longest or run.count * diagnostics.shortfall > 5 * longest:
            break
        growth = 1 if diagnostics.shortfall < 1 else max(1.25, 1.25 * diagnostics.shortfall)
        try:
            run = runs.send(ceil(min(longest, run.count * min(growth, 20))))
        except StopIteration:  # the sampler judges another run too slow
            break
        diagnostics = _judged(problem, run)
    return run, diagnostics


def _judged(problem: BayesianModel, run: Run) -> Diagnostics:
    values, labels = diagnosed(problem, run)
    # Independent draws can only miss by being too few, which any of the parameters would show.
    is_ample = run.sampler == "exact" and run.count >= 2000 and np.isfinite(values).all()
    some = evenly(len(labels), 32) if is_ample else slice(None)
    return judge(values[some].reshape(-1, run.chains, run.count // run.chains), labels[some], run.divergences)


def _exact_runs(closed_form: ClosedForm, count: int, rng: np.random.Generator) -> Generator[Run, int]:
    chains = 4
    while True:
        count = chains * ceil(count / chains)
        count = yield Run("exact", chains, count, closed_form.draws(rng, count))
