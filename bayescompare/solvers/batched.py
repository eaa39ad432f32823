"""Newton's method on many reweightings of one table at once.

They share one matrix, so one product gives all their Hessians, and each starts from the same fit.
"""

import numpy as np

from bayescompare.solvers.losses import ClassLoss, Loss
from bayescompare.support.arrays import Array

_MOST_STEPS = 25


class BatchedNewton:
    def __init__(self, matrix: Array, loss: Loss, start: Array) -> None:
        self.matrix, self.loss, self.start = matrix, loss, start
        width = matrix.shape[1]
        # Single precision will do for the Hessian: it steers the steps, and the gradient says where to stop.
        left, right = np.triu_indices(width)
        single = self.matrix.astype(np.float32)
        self.products = single[:, left] * single[:, right]
        self.pair = np.empty((width, width), dtype=np.intp)
        self.pair[left, right] = self.pair[right, left] = np.arange(len(left))

    def solve(self, counts: Array, l2: Array) -> Array | None:
        """The weights for each row of `counts` and of `l2`; None if they need a more careful solver."""
        solved, running = np.empty((len(counts), *self.start.shape)), np.arange(len(counts))
        weights = np.repeat(self.start[None], len(counts), axis=0)
        step, lowest = np.zeros_like(weights), np.full(len(counts), np.inf)
        for taken in range(_MOST_STEPS):
            scores = batch_scores(weights - step, self.matrix)
            losses, residuals = self.loss.evaluate(scores)
            value = np.vecdot(losses, counts) + np.vecdot(np.square(weights - step).sum(axis=1), l2)
            overshot = value > lowest * (1 + 1e-12)
            weights[~overshot] -= step[~overshot]
            gradient = batch_scores(residuals * counts[:, None], self.matrix.T) + 2 * l2[:, None] * weights
            # A short step hardly changes the curvature, and leaves least squares' as it was.
            if not taken or (isinstance(self.loss, ClassLoss) and np.abs(step).max() > 0.03):
                hessians = self._hessians(scores, counts, l2)
            try:
                if not taken and _is_ill_conditioned(hessians[0]):
                    return None
                newton = np.linalg.solve(hessians, gradient.reshape(len(l2), -1, 1))
            except np.linalg.LinAlgError:
                return None
            step = np.where(overshot[:, None, None], step / 3, newton.reshape(step.shape))
            lowest = np.minimum(value, lowest)
            if (done := ~overshot & (np.abs(step).max(axis=(1, 2)) < 1e-5)).any():
                solved[running[done]] = (weights - step)[done]
                if done.all():
                    return solved
                running, weights, step, lowest, counts, l2, hessians = (
                    part[~done] for part in (running, weights, step, lowest, counts, l2, hessians)
                )
        return None

    def _hessians(self, scores: Array, counts: Array, l2: Array) -> Array:
        (outputs, width), samples = self.start.shape, len(counts)
        diagonal, coupling = self.loss.curvature(scores)
        curvature = diagonal[:, :, None]
        if coupling is not None:
            curvature = -coupling[:, :, None] * coupling[:, None]
            curvature[:, range(outputs), range(outputs)] = diagonal
        # Adding a little keeps tiny numbers from being subnormal, which processors handle very slowly.
        factors = (curvature * counts[:, None, None] + 1e-15).astype(np.float32)
        blocks = (factors.reshape(-1, factors.shape[-1]) @ self.products).astype(float)[:, self.pair]
        hessians = blocks.reshape(samples, outputs, outputs, width, width).swapaxes(2, 3).copy()
        if self.loss.is_symmetric:  # a common shift of the intercepts costs nothing: hold it still
            hessians[:, :, -1, :, -1] += 1.0
        hessians = hessians.reshape(samples, outputs * width, -1)
        np.einsum("sii->si", hessians)[:] += 2 * np.tile(l2, outputs)
        return hessians


def _is_ill_conditioned(hessian: Array) -> bool:
    """Whether single precision would lose its flattest direction."""
    size = np.sqrt(hessian.diagonal())
    return bool(np.linalg.eigvalsh(hessian / size / size[:, None])[0] < 1e-4)


def batch_scores(weights: Array, matrix: Array) -> Array:
    """`weights @ matrix.T`, as one product."""
    return (weights.reshape(-1, weights.shape[-1]) @ matrix.T).reshape(*weights.shape[:-1], -1)
