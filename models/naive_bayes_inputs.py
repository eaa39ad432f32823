"""From the user's table and settings to naive Bayes' PyMC model, and back to the user's units."""

from __future__ import annotations

from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import softmax

from bayescompare.models.rows import mean_and_sd, row_counts
from bayescompare.support.arrays import Array, Parameters

if TYPE_CHECKING:
    from bayescompare.data.dataset import Cells, Dataset


class NaiveBayesInputs:
    """The model sees the columns that vary, with numbers as `(x − center) / scale`.

    `settings` is the estimator, read only for its arguments.
    """

    def __init__(self, data: Dataset, settings: Any) -> None:
        assert data.classes is not None
        self.data, self.settings, self.classes = data, settings, len(data.classes)
        self.counts = row_counts(data, settings.class_weight)
        mean, sd = mean_and_sd(data.cells.numbers, self.counts)
        self._varies = sd > 0
        self.center, self.scale = mean[self._varies], sd[self._varies]
        self._has_levels = np.array([len(levels) > 1 for levels in data.schema.levels.values()], dtype=bool)
        self._levels = dict(compress(data.schema.levels.items(), self._has_levels))
        given = [1.0] if self.classes == 1 else settings.class_prior
        self.class_prior = None if given is None else np.divide(given, np.sum(given))

    @property
    def labels(self) -> dict[str, list[str]]:
        return {
            "feature": list(compress(self.data.schema.numeric, self._varies)),
            "level": [f"{name}={level}" for name, levels in self._levels.items() for level in levels],
        }

    def columns(self, cells: Cells) -> tuple[Array, Array]:
        """The standardised numbers, and the codes of the levels."""
        return (cells.numbers[:, self._varies] - self.center) / self.scale, cells.codes[:, self._has_levels]

    def arguments(self, prior: Any = None, rows: Dataset | None = None) -> dict[str, Any]:
        """For the model's function. Other `rows` are observed as they are: no class weights, no noise."""
        data, settings, extra = rows or self.data, self.settings, None
        if rows is None and np.any(settings.var_smoothing) and self._varies.any():
            widest = mean_and_sd(data.cells.numbers, None)[1].max()
            share = np.broadcast_to(settings.var_smoothing, len(self._varies))[self._varies]
            extra = share * (widest / self.scale) ** 2
        numbers, codes = self.columns(data.cells)
        class_smoothing = settings.smoothing if settings.class_smoothing is None else settings.class_smoothing
        return {
            "numbers": numbers,
            "codes": codes,
            "levels": [len(levels) for levels in self._levels.values()],
            "y": data.y,
            "classes": self.classes,
            "shared_variance": settings.variance == "shared",
            "smoothing": float(settings.smoothing),
            "class_smoothing": float(class_smoothing),
            "class_prior": self.class_prior,
            "extra_variance": extra,
            "counts": self.counts if rows is None else rows.weights,
        }

    def reported(self, state: Parameters) -> Parameters:
        """In the user's units."""
        if "mean" not in state:
            return state
        sd = self.scale * state["precision"] ** -0.5
        return state | {"mean": self.center + self.scale * state["mean"], "sd": sd}

    def state_of(self, reported: Parameters) -> Parameters:
        """The inverse of `reported`."""
        if "mean" not in reported:
            return reported
        precision = (reported["sd"] / self.scale) ** -2
        return reported | {"mean": (reported["mean"] - self.center) / self.scale, "precision": precision}

    def expected(self, state: Parameters) -> Array:
        """Rows × classes probabilities on the training rows, by Bayes' rule."""
        numbers, codes = self.columns(self.data.cells)
        prior = state["class_probability"] if self.class_prior is None else self.class_prior
        joint = np.tile(np.log(prior), (len(numbers), 1))
        if numbers.size:
            precisions = np.broadcast_to(state["precision"], state["mean"].shape)
            for label, (mean, precision) in enumerate(zip(state["mean"], precisions, strict=True)):
                joint[:, label] += np.nansum(np.log(precision) - precision * (numbers - mean) ** 2, 1) / 2
        start = 0
        for column, levels in zip(codes.T, self._levels.values(), strict=True):
            joint[column >= 0] += np.log(state["level_probability"].T[start + column[column >= 0]])
            start += len(levels)
        return softmax(joint, axis=1)
