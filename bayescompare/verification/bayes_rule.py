"""For a generative model: Bayes' rule on PyMC's joint density, against the logistic form."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from bayescompare.estimators.problem import Problem
from bayescompare.support.arrays import Array, Parameters
from bayescompare.support.errors import ImproperPosteriorError, InputError
from bayescompare.verification.certificate import TOLERANCE, Check
from bayescompare.verification.mode.graphs import Program
from bayescompare.verification.mode.objective import log_terms
from bayescompare.verification.mode.parameters import Layout
from bayescompare.verification.pymc_side import StateVector
from bayescompare.verification.rounding import error_bounds

DRAWS = 8
_LEAST = 1e-50
_MOST_ROWS, _MOST_CELLS = 200, 200_000


def logistic_checks(problem: Problem, mode: Parameters, seed: int) -> list[Check]:
    """At the mode and at posterior draws; none for a model that is not generative."""
    data, rng = problem.data, np.random.default_rng(seed)
    if data.class_count < 2 or problem.logistic_form(mode) is None:
        return []
    classes = data.class_count
    count = int(np.clip(_MOST_CELLS / classes / max(1, len(data.schema.names)), 3, _MOST_ROWS))
    rows = rng.choice(len(data), count, replace=count > len(data))
    joint = _Joint(problem, rows, classes)
    fitted, last_digit = problem.fitted(), error_bounds(problem, mode).last_digit
    terms = fitted.encoding_.matrix(data.cells.take(rows))
    try:
        fitted.as_logistic()
        required, detail = True, ""
    except InputError:
        required, detail = False, "With a variance per class the log-odds are quadratic."

    def check(where: str, states: list[Parameters]) -> Check:
        gaps, limits = zip(*(_gap(problem, joint, terms, state) for state in states), strict=True)
        return Check(
            f"Bayes' rule gives the logistic form {where}",
            np.max(gaps),
            max(*limits, last_digit),
            detail,
            required,
        )

    checks = [check("at the mode", [mode])]
    try:
        problem.require_proper()
        draws = problem.closed_form.draws(rng, DRAWS) if problem.closed_form else None
    except ImproperPosteriorError:
        return checks
    if draws:
        states = [{name: values[i] for name, values in draws.items()} for i in range(DRAWS)]
        checks.append(check(f"at {DRAWS} posterior draws", states))
    return checks


def _gap(problem: Problem, joint: _Joint, terms: Array, state: Parameters) -> tuple[float, float]:
    """The largest relative difference in `log P(y | x)`, and what rounding allows it to be."""
    # A probability of 0 has infinite log-odds, so both sides get a tiny one.
    state = {name: np.maximum(v, _LEAST) if "probability" in name else v for name, v in state.items()}
    form = problem.logistic_form(state)
    assert form is not None
    scores = terms @ form["coef"].T + form["intercept"]
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    by_bayes, by_form = log_softmax(joint.log_density(state), axis=1), log_softmax(scores, axis=1)
    rounding = 8 * np.finfo(float).eps * np.max(np.abs(terms) @ np.abs(form["coef"].T))
    return np.max(np.abs(by_bayes - by_form) / np.maximum(1, np.abs(by_bayes))), max(TOLERANCE, rounding)


class _Joint:
    """`log p(x, y = k)` from the PyMC model, which observes each row once under each class."""

    def __init__(self, problem: Problem, rows: Array, classes: int) -> None:
        labels = np.tile(np.arange(classes), len(rows))
        observed = replace(problem.data.take(np.repeat(rows, classes)), y=labels, weights=None)
        self.shape = len(rows), classes
        self.layout = layout = Layout(problem.to_pymc(observed))
        self.terms = Program(layout.inputs, log_terms(layout)[len(layout.rvs) :])
        self._vector = StateVector(layout)

    def log_density(self, state: Parameters) -> Array:
        size = self.shape[0] * self.shape[1]
        terms = self.terms(*self.layout.split(self._vector(state)))
        by_row = [term.reshape(*self.shape, -1).sum(-1) for term in terms if term.shape[:1] == (size,)]
        return np.sum(by_row, axis=0)
