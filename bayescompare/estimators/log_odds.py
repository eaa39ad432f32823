"""Naive Bayes' `P(y | x)`, written out as log-odds on the terms of a logistic regression."""

import numpy as np

from bayescompare.data.blocks import Levels
from bayescompare.data.encoding import Encoding
from bayescompare.solvers.joint import safe_log
from bayescompare.support.arrays import Array


class LogOdds:
    """Takes `(..., classes, columns)` arrays in the user's units. A column of variance 0 adds nothing."""

    def __init__(
        self, encoding: Encoding, class_prior: Array, mean: Array, variance: Array, tables: list[Array]
    ) -> None:
        self.encoding = encoding
        precision = np.divide(1, variance, out=np.zeros_like(variance), where=variance > 0)
        # About each column's mean first: expanding a square about a distant origin loses precision.
        origin, distance = encoding.fill, mean - encoding.fill
        log_precision = np.log(np.where(precision > 0, precision, 1))
        slope = _contrast(precision * distance)
        level = _contrast(log_precision) / 2 - _contrast(precision * distance**2) / 2
        self.quadratic = _contrast(-precision / 2)
        self.linear = slope - 2 * self.quadratic * origin
        self.constant = level - slope * origin + self.quadratic * origin**2
        self.prior = _contrast(safe_log(class_prior)[..., None])[..., 0]
        self.levels = [_contrast(safe_log(table)) for table in tables]

    def linear_part(self) -> tuple[Array, Array, Array]:
        """A weight for each term, the intercept, and what cancels each column where it is absent."""
        encoding, shape = self.encoding, self.linear.shape[:-1]
        coef, absent = np.zeros((*shape, encoding.size)), np.zeros((*shape, len(encoding.blocks)))
        intercept = self.prior + self.constant.sum(-1)
        for column, block in enumerate(encoding.blocks):
            if not isinstance(block, Levels):
                slope = self.linear[..., block.source]
                absent[..., column] = -(
                    slope * encoding.fill[block.source] + self.constant[..., block.source]
                )
                effects = np.stack([slope, absent[..., column]], -1)
            else:
                shares = block.shares
                effects = np.concatenate(
                    [self.levels[block.source], np.zeros((*shape, 1))], -1
                )  # a missing cell adds 0
                absent[..., column] = -effects[..., : len(shares)] @ shares
                if block.first:
                    intercept = intercept + effects[..., 0]
                    effects = effects[..., 1:] - effects[..., :1]
            coef[..., block.terms] = effects[..., : block.size]
        return coef, intercept, absent


def _contrast(by_class: Array) -> Array:
    """Of two classes, the second less the first; of more, each less their mean."""
    from_first = by_class - by_class[..., :1, :]
    return (
        from_first[..., 1:, :] if by_class.shape[-2] == 2 else from_first - from_first.mean(-2, keepdims=True)
    )
