"""`sample`: choose a sampler, and keep at it until the run passes its diagnostics."""

from __future__ import annotations

import warnings
from collections.abc import Generator
from dataclasses import replace
from math import ceil, prod
from typing import Any, cast

import numpy as np

from bayescompare.estimators.base import Estimator
from bayescompare.estimators.bayesian_model import BayesianModel, ClosedForm
from bayescompare.posterior.diagnostics import Diagnostics, judge
from bayescompare.posterior.nuts import nuts_runs
from bayescompare.posterior.result import Posterior
from bayescompare.posterior.runs import Run, diagnosed, evenly
from bayescompare.support.arguments import require_count, require_option
from bayescompare.support.errors import ConvergenceError, DataNote, InputError, TooLargeError
from bayescompare.support.quiet import quiet

MAX_VALUES = 100_000_000  # draws × parameters: 0.8 GB, of which a posterior holds a few copies
MAX_HMC_PARAMETERS = 6000  # HMC holds a few square matrices of this size
LEAST_DRAWS = 32
_ATTEMPTS = 4
_LONGEST = 40_000  # draws that a run may be extended to, unless more were asked for


def sample(
    model: Any,
    X: Any,
    y: Any,
    draws: int = 4000,
    seed: int | None = 0,
    sampler: str = "auto",
    *,
    sample_weight: Any = None,
    positive: Any = None,
    extend: bool = True,
) -> Posterior:
    """Draw from the posterior of `model`, fitted or not, on these rows.

    Parameters
    ----------
    draws : how many in all, over all chains.
    seed : the same seed gives the same draws. None picks one, which the result keeps.
    sampler : "auto" gives independent draws for a conjugate model and HMC for the rest. "nuts" runs
        the PyMC model through nutpie.
    positive : which of two classes the weights favour.
    extend : whether a run that misses its diagnostics gets more draws, and then goes to NUTS. If
        not, it is returned with a warning.

    Raises `ImproperPosteriorError`, `TooLargeError`, or `ConvergenceError` if no run passes.
    """
    if not isinstance(model, Estimator):
        given = model if isinstance(model, type) else f"a {type(model).__module__}.{type(model).__name__}"
        raise InputError(
            f"sample needs a bayescompare estimator, such as bc.LogisticRegression(), not {given}. "
            "Convert a scikit-learn model with bc.from_sklearn(model, X, y)."
        )
    problem = model.problem(X, y, sample_weight, positive)
    return sample_problem(problem, draws=draws, seed=seed, sampler=sampler, extend=extend)


def sample_problem(
    problem: BayesianModel,
    *,
    draws: int = 4000,
    seed: int | None = 0,
    sampler: str = "auto",
    extend: bool = True,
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
    return Posterior(problem, run, seed, diagnostics)


def _longest_run(problem: BayesianModel, draws: int, sampler: str) -> int:
    """The most draws that a run may grow to. Refuses, before any solving, what would not fit."""
    size = sum(map(prod, problem.shapes.values()))
    if not size:
        raise InputError("This model has no parameter to draw on these rows; give it a column that varies.")
    if size * draws > MAX_VALUES:
        raise TooLargeError(
            f"{draws:,} draws of {size:,} parameters would not fit in memory; the limit is {MAX_VALUES:,} "
            "values. Use fewer draws, columns or classes, or use fit() for the mode alone."
        )
    if size > MAX_HMC_PARAMETERS and sampler == "auto" and problem.closed_form is None:
        raise TooLargeError(
            f"The posterior has {size:,} parameters and the limit for HMC is {MAX_HMC_PARAMETERS:,}. "
            "Use fewer columns or classes, use sampler='nuts', or use fit() for the mode alone."
        )
    return min(max(_LONGEST, 2 * draws), MAX_VALUES // size)


def _samplers(
    problem: BayesianModel, count: int, sampler: str, rng: np.random.Generator
) -> list[Generator[Run, int]]:
    """In the order to try them. Each yields a run, and a longer one when it is sent a larger count."""
    if sampler == "nuts":
        return [nuts_runs(problem, count, rng)]
    if problem.closed_form:
        return [_exact_runs(problem.closed_form, count, rng)]
    from bayescompare.posterior.hmc import hmc_runs  # Numba is slow to import

    return [hmc_runs(cast(Any, problem), count, rng), nuts_runs(problem, count, rng)]


def _best_run(problem: BayesianModel, runs: Generator[Run, int], longest: int) -> tuple[Run, Diagnostics]:
    run = next(runs)
    diagnostics = _judged(problem, run)
    for _ in range(_ATTEMPTS):
        if diagnostics.passed or run.count >= longest or run.count * diagnostics.shortfall > 5 * longest:
            break
        growth = 1 if diagnostics.shortfall < 1 else max(1.25, 1.25 * diagnostics.shortfall)
        run = runs.send(ceil(min(longest, run.count * min(growth, 20))))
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
