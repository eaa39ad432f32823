"""Rounding error in naive Bayes. Each parameter is a ratio of sums, so only a column's last digit matters."""

from typing import Any

import numpy as np

from bayescompare.support.arrays import Array, Parameters
from bayescompare.verification.error_bounds import ERROR, NearestMode, far_from_zero


class NaiveBayesErrors:
    """Arrays are classes × numeric columns, on the standardised scale."""

    def __init__(self, problem: Any, state: Parameters) -> None:
        self.inputs, self.state = problem.inputs, state
        self.mean, precision = (state.get(name, np.zeros((1, 0))) for name in ("mean", "precision"))
        self.sd = np.broadcast_to(precision**-0.5, self.mean.shape)
        self.mean_error = ERROR * (np.abs(self.inputs.center / self.inputs.scale) + np.abs(self.mean) + 1)
        self.relative_error = self.mean_error / np.minimum(self.sd, 1)  # of an sd, and of a mean over it

    @property
    def last_digit(self) -> float:
        return float(self.relative_error.max(initial=0))

    @property
    def prediction_error(self) -> Array:
        # A cell adds −z²/2 − log sd, which moves by at most (1 + |z|)² times the relative error.
        numbers = self.inputs.columns(self.inputs.data.cells)[0]
        by_class = zip(self.mean, self.sd, self.relative_error, strict=True)
        errors = [np.nan_to_num((1 + np.abs(numbers - mean) / sd) ** 2) @ e for mean, sd, e in by_class]
        probabilities = self.inputs.expected(self.state)
        return 2 * (probabilities * (1 - probabilities) * np.transpose(errors)).sum(1)

    def nearest_mode(self, found: Parameters | None, agrees: bool) -> NearestMode | None:
        """PyMC's mode, moved towards the fit by no more than each parameter's error."""
        if found is None or "mean" not in found:
            return None
        relative = self.relative_error if found["precision"].ndim == 2 else self.relative_error.max(0)
        bounds = {"mean": self.mean_error, "precision": 2 * relative * found["precision"]}
        moved = {
            name: found[name] + np.clip(self.state[name] - found[name], -b, b) for name, b in bounds.items()
        }
        errors = {
            "mean": self.mean_error * self.inputs.scale,
            "sd": relative * self.inputs.reported(found)["sd"],
        }
        ratios = (np.abs(self.inputs.center / self.inputs.scale + self.mean) / self.sd).max(0)
        cause = far_from_zero(dict(zip(self.inputs.labels["feature"], ratios, strict=True)))
        return NearestMode(found | moved, errors, cause)
