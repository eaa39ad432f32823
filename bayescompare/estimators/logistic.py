"""Logistic regression, for two classes and for more."""

from __future__ import annotations

from typing import Any

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.targets import class_position
from bayescompare.estimators.base import Classifier
from bayescompare.estimators.regression import Regression
from bayescompare.likelihoods.categorical import Categorical
from bayescompare.solvers.losses import (
    log_softmax,
    sigmoid_pair,
    softmax,
)
from bayescompare.support.arrays import Array, Parameters, row_blocks
from bayescompare.support.errors import InputError, listing


class LogisticRegression(Classifier, Regression):
    """Minimises `−Σ log P(y | x) + penalty(w)`, where `P(y = classes_[1] | x) = sigmoid(w₀ + w·x)`.

    With more than two classes it is the softmax of a score for each class.

    Parameters
    ----------
    prior : `Flat`, `Gaussian`, `Laplace` or `Elastic`; or "gaussian" or "laplace", to have the
        strength chosen from the training rows.
    standardize : whether the prior is on the weights of standardised columns.
    reference : with more than two classes, the label whose weights are 0. None is the symmetric form.
    solver : "auto", or "gradient" for textbook gradient ascent.
    categorical : names or positions of numeric columns that hold levels.
    fit_intercept : True or False; "centred" fixes the score at 0 where every column is at its mean.
    class_weight : None, "balanced", or a mapping from label to weight.
    tol : the distance from the optimum at which to stop, as an effect per standard deviation.
    max_iter : the iterations after which to raise `ConvergenceError`; None leaves it to the solver.

    Attributes
    ----------
    coef_ : (1, terms) for two classes, else (classes, terms), in the user's units.
    intercept_ : (1,) or (classes,).
    terms_ : the name of each coefficient.
    prior_ : the prior, with its strength settled.
    history_ : the objective at each step of gradient ascent; empty for other solvers.
    """

    def __init__(
        self,
        prior: Any = "gaussian",
        standardize: bool = True,
        reference: Any = None,
        solver: str = "auto",
        *,
        categorical: Any = None,
        fit_intercept: bool | str = True,
        class_weight: Any = None,
        tol: float = 1e-9,
        max_iter: int | None = None,
    ) -> None:
        self.prior = prior
        self.standardize = standardize
        self.reference = reference
        self.solver = solver
        self.categorical = categorical
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def _likelihood(self, data: Dataset) -> Categorical:
        classes, reference = data.classes, self.reference
        assert classes is not None
        if len(classes) < 2:
            raise InputError(f"y has only one class, {listing(classes)}; a classifier needs two or more.")
        return Categorical(
            classes, None if reference is None else class_position(classes, reference, "reference")
        )

    def _estimates(self, classes: Any) -> Parameters:
        order, values = self.class_order(classes), super()._estimates(classes)
        if len(classes) > 2:
            return {name: by_class[order] for name, by_class in values.items()}
        return {name: (1 if order[1] else -1) * by_class[0] for name, by_class in values.items()}

    def decision_function(self, X: Any) -> Array:
        """The log-odds of `classes_[1]`, or rows × classes scores."""
        scores = self._scores(self._cells(X))
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> Array:
        cells, link = self._cells(X), sigmoid_pair if len(self.classes_) == 2 else softmax
        if len(cells) < 2**15:
            return link(self._scores(cells)).T
        probabilities = np.empty((len(self.classes_), len(cells)))
        for rows in row_blocks(len(cells), len(self.classes_), 2**16):  # keeps the temporaries in cache
            probabilities[:, rows] = link(self._scores(cells.take(rows)))
        return probabilities.T

    def predict_cells(self, cells: Cells) -> Array:
        scores = self._scores(cells)
        return log_softmax(np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores).T
