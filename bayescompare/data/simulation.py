"""Simulated data with a known regression function or known class probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from bayescompare.data.targets import as_array, draw_classes
from bayescompare.support.arguments import require_number
from bayescompare.support.arrays import Array
from bayescompare.support.errors import InputError


@dataclass(frozen=True)
class Simulation:
    """A known distribution of X and y, which the studies accept in place of a table.

    Parameters
    ----------
    truth : callable
        `truth(X)` takes what `draw_x` returned. With `noise_sd` it gives each row's mean of y. Without, it
        gives `P(y = 1 | x)`, or class probabilities of shape (rows, classes); the classes are 0, 1, 2, ….
    draw_x : callable
        `draw_x(rng, n)` takes a NumPy `Generator` and returns `n` rows, as a table or a single column.
    noise_sd : float, optional
        The standard deviation of the Normal noise that is added to the mean. Leave it out for classes.

    Attributes
    ----------
    truth, draw_x, noise_sd
        As given.

    Examples
    --------
    >>> import bayescompare as bc
    >>> line = bc.Simulation(truth=lambda x: 1 + 2 * x, draw_x=lambda rng, n: rng.random(n), noise_sd=0.1)
    >>> X, y = line.sample(1000)
    >>> bc.LinearRegression(bc.Flat()).fit(X, y).coef_.round(1)
    array([2.])
    """

    truth: Callable[[Any], Any]
    draw_x: Callable[[np.random.Generator, int], Any]
    noise_sd: float | None = None

    def __post_init__(self) -> None:
        if not (callable(self.truth) and callable(self.draw_x)):
            raise InputError("A Simulation takes two functions: truth(X) and draw_x(rng, n).")
        if self.noise_sd is not None:
            require_number("noise_sd", self.noise_sd)

    @classmethod
    def gaussian_classes(
        cls, means: ArrayLike, covariances: ArrayLike, shares: ArrayLike | None = None
    ) -> Simulation:
        """Make a simulation in which each class's rows are multivariate Normal.

        Parameters
        ----------
        means : array-like of shape (classes, columns)
            Each class's mean.
        covariances : array-like of shape (columns, columns) or (classes, columns, columns)
            One positive definite matrix for all the classes, or one for each.
        shares : array-like of shape (classes,), optional
            The classes' prior probabilities, which need not sum to 1. By default they are equal.

        Returns
        -------
        Simulation
            Its `truth` gives the class probabilities by Bayes' rule.

        Examples
        --------
        >>> import bayescompare as bc
        >>> blobs = bc.Simulation.gaussian_classes(means=[[0], [2]], covariances=[[1]])
        >>> blobs.truth([[1.0]])  # midway between the means
        array([[0.5, 0.5]])
        """
        try:
            centres = np.asarray(means, dtype=float)
            count, width = centres.shape
            roots = np.linalg.cholesky(np.broadcast_to(np.asarray(covariances, float), (count, width, width)))
        except ValueError:  # NumPy's LinAlgError is one
            raise InputError(
                "Give means as classes × columns, and covariances as one positive definite matrix of "
                "columns × columns, or one for each class."
            ) from None
        prior = np.ones(count) if shares is None else as_array(shares, "shares", float)
        if prior.shape != (count,) or not (np.isfinite(prior).all() and prior.min() >= 0 and prior.any()):
            raise InputError(f"shares={shares!r} is not valid; give each of the {count} classes a share ≥ 0.")
        prior = prior / prior.sum()
        whiten = np.linalg.inv(roots).mT
        offsets = np.log(prior) - np.linalg.slogdet(roots).logabsdet

        def truth(X: Array) -> Array:
            joint = offsets - np.square((X - centres[:, None]) @ whiten).sum(axis=2).T / 2
            return softmax(joint, axis=1)

        def draw_x(rng: np.random.Generator, n: int) -> Array:
            labels, X = rng.choice(count, n, p=prior), rng.standard_normal((n, width))
            for label in range(count):
                X[labels == label] = centres[label] + X[labels == label] @ roots[label].T
            return X

        return cls(truth, draw_x)

    def sample(self, n: int, seed: int | np.random.Generator | None = 0) -> tuple[Any, Array]:
        """Draw a table.

        Parameters
        ----------
        n : int
            The number of rows.
        seed : int, numpy.random.Generator or None, default 0
            The source of randomness.

        Returns
        -------
        X : ndarray or data frame
            The rows, with two axes even if `draw_x` gives a single column.
        y : ndarray
            The targets: numbers, or classes from 0.
        """
        rng = np.random.default_rng(seed)
        X, truth = self.draw_truth(rng, n)
        return X, self.draw_y(rng, truth)

    def draw_truth(self, rng: np.random.Generator, n: int) -> tuple[Any, Array]:
        """Draw rows, and evaluate `truth` on them.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of randomness.
        n : int
            The number of rows.

        Returns
        -------
        X : ndarray or data frame
            The rows.
        truth : ndarray
            Their means of y, of shape (n,), or their class probabilities, of shape (n, classes).

        Raises
        ------
        InputError
            If `truth` gives the wrong shape, a value that is not finite, or invalid probabilities.
        """
        drawn = self.draw_x(rng, n)
        X = np.asarray(drawn)[:, None] if np.ndim(drawn) == 1 else drawn
        truth = as_array(self.truth(drawn), "truth(X)", float)
        if truth.ndim == 0:
            truth = np.full(len(X), truth)
        if truth.shape == (len(X), 1):
            truth = truth[:, 0]
        if len(truth) != len(X) or truth.ndim > (2 if self.noise_sd is None else 1):
            raise InputError(f"truth(X) has shape {truth.shape} for {len(X)} rows; return one value a row.")
        if not np.isfinite(truth).all():
            raise InputError("truth(X) holds NaN or an infinity; it must be finite wherever draw_x can land.")
        return X, _probabilities(truth) if self.noise_sd is None else truth

    def draw_y(self, rng: np.random.Generator, truth: Array) -> Array:
        """Draw a target for each row.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of randomness.
        truth : ndarray
            The means or class probabilities, as `draw_truth` returns them.

        Returns
        -------
        ndarray
            Numbers, or classes from 0.
        """
        if self.noise_sd is not None:
            return truth + self.noise_sd * rng.standard_normal(len(truth))
        return draw_classes(rng, truth)


def _probabilities(truth: Array) -> Array:
    table = np.column_stack([1 - truth, truth]) if truth.ndim == 1 else truth
    if table.min() < 0 or np.abs(table.sum(axis=1) - 1).max() > 1e-6:
        raise InputError(
            "Without noise_sd, truth(X) must give class probabilities: P(y = 1), or rows that sum to 1. "
            "For a numeric target, give the Simulation its noise_sd."
        )
    return table
