"""Leave-one-out `log p(y_i | x_i, other rows)`: in closed form, or by PSIS with refits."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.utils import ELPDDataLOO

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.inference_data import row_labels
from bayescompare.posterior.predictions import exact_prediction
from bayescompare.posterior.psis import GOOD_K, Reweighting
from bayescompare.posterior.runs import Run, evenly, take
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.errors import InputError, listing
from bayescompare.support.words import counted


@dataclass(kw_only=True, repr=False)
class Score(ELPDDataLOO):
    """ArviZ's leave-one-out result, with what else was learnt on the way."""

    method: str  # "exact", "psis" or "folds"
    rows: Array  # the positions of the rows that were scored
    prediction: Array  # for each, from the other rows: the mean of y, or the classes' probabilities
    mcse: float = 0.0  # the Monte Carlo error of `elpd`
    refitted: Array = field(default_factory=lambda: np.empty(0, int))
    near_certain: Array = field(default_factory=lambda: np.empty(0, int))  # spared a refit
    notes: list[str] = field(default_factory=list)

    def _header(self) -> str:
        if self.method == "exact":
            return f"Computed in closed form from {counted(self.n_data_points, 'row')}."
        return super()._header()

    def _footer(self) -> str:
        # ArviZ's table has no place for a row without a k, and nearly equal weights are good ones.
        counted_as = self if self.pareto_k is None else replace(self, pareto_k=self.pareto_k.fillna(-np.inf))
        return "\n".join([ELPDDataLOO._footer(counted_as), *self.notes])


def scorable_rows(data: Dataset) -> Array:
    """Every row but a class's only one, of which the other rows know nothing."""
    if data.classes is None:
        return np.arange(len(data))
    return np.flatnonzero(np.bincount(data.y)[data.y] > 1)


def unscored_notes(data: Dataset) -> list[str]:
    lone = listing(data.lone_classes)
    return [f"A class with a single row is fitted but left out of every score: {lone}."] if lone else []


def leave_one_out(problem: BayesianModel, run: Run, rows: Any, rng: np.random.Generator) -> Score:
    data = problem.data
    notes = unscored_notes(data) if rows is None else []
    rows = scorable_rows(data) if rows is None else _positions(rows, len(data))
    if not len(rows):
        raise InputError("There is no row to score: a row needs another of its class to be predicted from.")
    problem.require_scorable(rows)
    coords = {"row": row_labels(data)[rows]}

    def by_row(values: Array) -> xr.DataArray:
        return xr.DataArray(values, coords, "row", name="y")

    if problem.closed_form:
        exact = problem.closed_form.held_out
        scores = exact.log_density[rows]
        fitted = _fitted_total(problem, run, rows)
        fields = {"method": "exact", "prediction": exact.prediction[rows], "warning": False}
    else:
        held = Reweighting(problem, run, rows, rng)
        refitted, spared = rows[held.unreliable], rows[held.near_certain]
        if len(refitted):
            from bayescompare.posterior.hmc_refits import refit  # Numba is slow to import

            refit(held, rng)
            notes.append(f"A refit replaced the unreliable PSIS estimate of {counted(len(refitted), 'row')}.")
        if len(spared):
            notes.append(
                f"No refit was needed for {counted(len(spared), 'row')} with an unreliable estimate, "
                "whose class is so nearly certain that it could hardly change the score."
            )
        if calm := int(np.isnan(held.k).sum()):
            notes.append(f"No k was estimated for {counted(calm, 'row')} with nearly equal weights.")
        if held.unreliable.any():
            notes.append(f"The score of row {listing(coords['row'][held.unreliable])} is rough even so.")
        sensitivity = np.zeros(len(data))
        sensitivity[rows] = held.sensitivity
        scores, fitted = held.score + problem.choice_correction(sensitivity)[rows], held.fitted.sum()
        fields = {
            "method": "psis",
            "prediction": held.prediction,
            "warning": bool(held.unreliable.any()),
            "pareto_k": by_row(held.k),
            "influence_pareto_k": by_row(held.k),
            "near_certain": spared,
            "mcse": held.monte_carlo_error(),
            "refitted": refitted,
        }
    return Score(
        elpd=float(scores.sum()),
        se=float(np.sqrt(len(rows) * scores.var())),
        p=float(fitted - scores.sum()),
        n_samples=run.count,
        n_data_points=len(rows),
        scale="log",
        good_k=GOOD_K,
        elpd_i=by_row(scores),
        rows=rows,
        notes=notes,
        **fields,
    )


def _positions(rows: Any, count: int) -> Array:
    try:
        return np.atleast_1d(np.arange(count)[rows])
    except IndexError:
        raise InputError(
            f"rows must be positions among the {count} training rows, or a mask of them."
        ) from None


def _fitted_total(problem: BayesianModel, run: Run, rows: Array) -> float:
    """The rows' log predictive density given all rows, against which `p` counts the effective parameters."""
    data, total = problem.data, 0.0
    draws = take(run.draws, evenly(run.count, max(100, 2**22 // len(rows))))
    for block in row_blocks(len(rows), 1000, 2**20):
        probabilities = exact_prediction(problem, data.cells.take(rows[block]))
        if probabilities is None or data.classes is None:
            values = problem.log_likelihood(draws, rows[block])
            top = values.max(1)
            total += (top + np.log(np.exp(values - top[:, None]).mean(1))).sum()
        else:
            own = probabilities[np.arange(len(probabilities)), data.y[rows[block]]]
            total += np.log(np.maximum(own, np.finfo(float).tiny)).sum()
    return total
