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
    """Penalised logistic regression: `P(y = classes_[1] | x) = sigmoid(w₀ + w·x)`.

    It minimises `−Σ log P(y | x) + penalty(w)`. With more than two classes the probabilities are the softmax
    of a score for each class.

    Parameters
    ----------
    prior : Prior or {"gaussian", "laplace"}, default "gaussian"
        The prior on the weights. With a name, its strength is chosen from the training rows.
    standardize : bool, default True
        Whether the prior is on the weights of standardised columns.
    reference : label, optional
        With more than two classes, the one whose weights are 0. By default every class has weights.
    solver : {"auto", "gradient"}, default "auto"
        "gradient" is textbook gradient ascent.
    categorical : list, optional
        Names or positions of numeric columns that hold levels.
    fit_intercept : bool or "centred", default True
        "centred" fixes the score at 0 where every column is at its mean.
    class_weight : "balanced" or mapping from label to weight, optional
        Multiplies the weight of each class's rows.
    tol : float, default 1e-9
        The distance from the optimum at which to stop, as an effect per standard deviation.
    max_iter : int, optional
        The number of iterations after which to raise `ConvergenceError`.

    Attributes
    ----------
    coef_ : numpy.ndarray of shape (1, terms) or (classes, terms)
        The weights, in the user's units.
    intercept_ : numpy.ndarray of shape (1,) or (classes,)
        The score where every term is 0.
    classes_ : numpy.ndarray
        The labels.
    terms_ : list of str
        The name of each coefficient.
    prior_ : Prior
        The prior, with its strength settled.
    n_iter_ : int
        The solver's iterations.
    history_ : numpy.ndarray
        The objective at each step of gradient ascent; empty for other solvers.

    Examples
    --------
    >>> import numpy as np
    >>> import bayescompare as bc
    >>> X, y = [[0], [0], [0], [1], [1], [1]], ["no", "no", "yes", "no", "yes", "yes"]
    >>> np.exp(bc.LogisticRegression(bc.Flat()).fit(X, y).coef_).round(3).tolist()  # the odds ratio
    [[4.0]]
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
        """The linear scores.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows,) or (rows, classes)
            The log-odds of `classes_[1]`; with more than two classes, a score for each.
        """
        scores = self._scores(self._cells(X))
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, at the fitted parameters.

        Parameters
        ----------
        X : array or data frame
            New rows. A frame is matched to the training columns by name.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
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
