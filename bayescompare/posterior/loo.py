"""Leave-one-out `log p(y_i | x_i, other rows)`: in closed form, or by PSIS with refits."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from arviz_stats.utils import ELPDDataLOO

from bayescompare.data.dataset import Dataset
from bayescompare.estimators.bayesian_model import BayesianModel
from bayescompare.posterior.inference_data import row_labels
from bayescompare.posterior.predictions import exact_prediction
from bayescompare.posterior.psis import GOOD_K, DensityReweighting, Reweighting
from bayescompare.posterior.runs import Run, evenly, take
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.errors import InputError, listing
from bayescompare.support.words import counted

if TYPE_CHECKING:
    from bayescompare.posterior.nuts.refits import Refitter
    from bayescompare.support.arrays import Folds

MOST_NUTS_REFITS = 60  # past which ten folds are the quicker by far


@dataclass(kw_only=True, repr=False)
class Score(ELPDDataLOO):
    """ArviZ's leave-one-out result, with each row's prediction and how the row was scored."""

    method: str  # "exact", "psis" or "folds"
    rows: Array  # the positions of the rows that were scored
    prediction: Array  # for each, from the other rows: the mean of y, or the classes' probabilities
    mcse: float = 0.0  # the Monte Carlo error of `elpd`
    refitted: Array = field(default_factory=lambda: np.empty(0, int))
    near_certain: Array = field(default_factory=lambda: np.empty(0, int))  # unreliable, but not refitted
    notes: list[str] = field(default_factory=list)

    def _header(self) -> str:
        if self.method == "exact":
            return f"Computed in closed form from {counted(self.n_data_points, 'row')}."
        if self.method == "folds":
            return f"Computed by cross-validation on {counted(self.n_data_points, 'row')}."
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


def rows_to_score(model: BayesianModel, rows: Any) -> Array:
    """The positions that `rows` selects; by default, all that can be scored. Raises if one cannot be."""
    count = len(model.data)
    try:
        rows = scorable_rows(model.data) if rows is None else np.atleast_1d(np.arange(count)[rows])
    except IndexError:
        raise InputError(
            f"rows must be positions among the {count} training rows, or a mask of them."
        ) from None
    if not len(rows):
        raise InputError("There is no row to score: a row needs another of its class to be predicted from.")
    model.require_scorable(rows)
    return rows


def leave_one_out(model: BayesianModel, run: Run, rows: Any, rng: np.random.Generator) -> Score:
    notes = unscored_notes(model.data) if rows is None else []
    rows = rows_to_score(model, rows)
    if model.closed_form:
        exact = model.closed_form.held_out
        fields = {"method": "exact", "prediction": exact.prediction[rows], "warning": False}
        score = _score(model, run, rows, exact.log_density[rows], _fitted_total(model, run, rows), **fields)
    elif (density := model.density()) is None:
        score = _by_nuts(model, run, rows, rng)
    else:
        held = DensityReweighting(model, run, rows, density, rng)
        if len(refitted := rows[held.unreliable]):
            from bayescompare.posterior.hmc.refits import refit  # Numba is slow to import

            refit(held, rng)
        score = _reweighted_score(held, refitted)
    score.notes[:0] = notes
    return score


def _by_nuts(model: BayesianModel, run: Run, rows: Array, rng: np.random.Generator) -> Score:
    from bayescompare.posterior.folds import ten_folds
    from bayescompare.posterior.nuts.loo import NutsReweighting  # PyMC is slow to import
    from bayescompare.posterior.nuts.refits import Refitter

    refitter = Refitter(model, run, rng)
    held = NutsReweighting(refitter, run, rows)
    if len(refitted := rows[held.unreliable]) > MOST_NUTS_REFITS:
        score = cross_validated(refitter, run, ten_folds(model.data, rows, run.seed), rows)
        score.pareto_k = score.influence_pareto_k = _by_row(model, rows, held.k)
        score.notes[0] = (
            f"PSIS was unreliable for {len(refitted):,} of {counted(len(rows), 'row')}, too many to refit "
            "one at a time, so every row was scored by cross-validation on 10 folds. Each fit then has a "
            "tenth fewer rows, which tends to lower the score."
        )
        return score
    held.refit()
    score = _reweighted_score(held, refitted)
    score.notes[:0] = _integration_notes(len(held.integrated))
    return score


def cross_validated(refitter: Refitter, run: Run, folds: Folds, rows: Array) -> Score:
    """The score of `rows`, each from the fold that tests it."""
    from bayescompare.posterior.nuts.folds import CrossValidation

    model, found = refitter.model, CrossValidation(refitter, folds, rows)
    notes = [f"Rows were scored by cross-validation on {counted(len(folds), 'fold')}."]
    notes += _integration_notes(int(found.integrated.sum()))
    if len(bridged := np.flatnonzero(found.bridged)):
        notes.append(
            f"For {counted(len(bridged), 'row')} that few of a fold's draws predict, the score is bridged "
            "to a refit that includes the row."
        )
    fields = {
        "method": "folds",
        "prediction": found.prediction[rows],
        "warning": bool(found.unreliable.any()),
        "mcse": float(np.sqrt(found.variance)),
        "refitted": bridged,
        "notes": notes + _warning_notes(model, np.flatnonzero(found.unreliable)),
    }
    return _score(model, run, rows, found.score[rows], _fitted_total(model, run, rows), **fields)


def _reweighted_score(held: Reweighting, refitted: Array) -> Score:
    model, rows, notes = held.model, held.rows, []
    if len(refitted):
        notes.append(f"A refit replaced the unreliable PSIS estimate of {counted(len(refitted), 'row')}.")
    if len(near_certain := rows[held.near_certain]):
        notes.append(
            f"No refit was needed for {counted(len(near_certain), 'row')} with an unreliable estimate, "
            "whose class is so nearly certain that it could hardly change the score."
        )
    if without_k := int(np.isnan(held.k).sum()):
        notes.append(f"No k was estimated for {counted(without_k, 'row')} with nearly equal weights.")
    sensitivity = np.zeros(len(model.data))
    sensitivity[rows] = held.sensitivity
    fields = {
        "method": "psis",
        "prediction": held.prediction,
        "warning": bool(held.unreliable.any()),
        "pareto_k": _by_row(model, rows, held.k),
        "influence_pareto_k": _by_row(model, rows, held.k),
        "near_certain": near_certain,
        "mcse": held.monte_carlo_error(),
        "refitted": refitted,
        "notes": notes + _warning_notes(model, rows[held.unreliable]),
    }
    scores = held.score + model.choice_correction(sensitivity)[rows]
    return _score(model, held.run, rows, scores, held.fitted.sum(), **fields)


def _score(model: BayesianModel, run: Run, rows: Array, scores: Array, fitted: float, **fields: Any) -> Score:
    score = Score(
        elpd=float(scores.sum()),
        se=float(np.sqrt(len(rows) * scores.var())),
        p=float(fitted - scores.sum()),
        n_samples=run.count,
        n_data_points=len(rows),
        scale="log",
        good_k=GOOD_K,
        elpd_i=_by_row(model, rows, scores),
        rows=rows,
        **fields,
    )
    score.notes += model.score_notes(run.draws)
    return score


def _by_row(model: BayesianModel, rows: Array, values: Array) -> xr.DataArray:
    return xr.DataArray(values, {"row": row_labels(model.data)[rows]}, "row", name="y")


def _integration_notes(count: int) -> list[str]:
    note = f"Each of {counted(count, 'row')} has a latent variable of its own, which was integrated out."
    return [note] if count else []


def _warning_notes(model: BayesianModel, rows: Array) -> list[str]:
    labels = listing(row_labels(model.data)[rows])
    return [f"The score of row {labels} is rough even after refitting."] if labels else []


def _fitted_total(model: BayesianModel, run: Run, rows: Array) -> float:
    """The rows' log predictive density given all rows, against which `p` counts the effective parameters."""
    data, total = model.data, 0.0
    draws = take(run.draws, evenly(run.count, max(100, 2**22 // len(rows))))
    for block in row_blocks(len(rows), 1000, 2**20):
        probabilities = exact_prediction(model, data.cells.take(rows[block]))
        if probabilities is None or data.classes is None:
            values = model.log_likelihood(draws, rows[block])
            top = values.max(1)
            total += (top + np.log(np.exp(values - top[:, None]).mean(1))).sum()
        else:
            own = probabilities[np.arange(len(probabilities)), data.y[rows[block]]]
            total += np.log(np.maximum(own, np.finfo(float).tiny)).sum()
    return total
