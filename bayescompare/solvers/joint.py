"""Naive Bayes' joint density of a row and a class."""

import numpy as np

from bayescompare.support.arrays import Array, row_blocks


def safe_log(probabilities: Array) -> Array:
    """The logarithm, with 0 raised to 1e-300 so that a level which no class has seen does not give 0/0."""
    return np.log(np.maximum(probabilities, 1e-300))


class Joint:
    """`log p(x, y)` at given parameters, from which every prediction follows.

    Arrays may have a leading axis of draws. A column whose variance is 0 is left out.
    """

    def __init__(self, class_probability: Array, mean: Array, variance: Array, levels: list[Array]) -> None:
        variance = np.broadcast_to(variance, mean.shape)
        is_used = variance > 0
        variance = np.where(is_used, variance, 1)
        self.mean, self.curvature = mean[..., None, :], (-0.5 * is_used / variance)[..., None]
        self.normalisers = -0.5 * is_used * np.log(2 * np.pi * variance)
        self.constant = (safe_log(class_probability) + self.normalisers.sum(-1))[..., None]
        # Missing and unseen levels have the codes -1 and -2, which index the two zeros appended here.
        self.tables = [
            np.concatenate([safe_log(table), np.zeros((*table.shape[:-1], 2))], -1) for table in levels
        ]

    def log_density(self, numbers: Array, codes: Array) -> Array:
        """`(..., classes, rows)`. A missing cell is left out of the product."""
        joint = np.empty((*self.constant.shape[:-1], len(numbers)))
        for rows in row_blocks(len(numbers), self.mean.size, 2**16):
            squares = numbers[rows] - self.mean
            np.square(squares, out=squares)
            block = (squares @ self.curvature)[..., 0]
            if np.isnan(block.sum()):
                missing = np.isnan(numbers[rows])
                squares[..., missing] = 0
                block = (squares @ self.curvature)[..., 0] - self.normalisers @ missing.T
            np.add(block, self.constant, out=joint[..., rows])
        for table, column in zip(self.tables, codes.T, strict=True):
            joint += table.take(column, axis=-1)
        return joint
