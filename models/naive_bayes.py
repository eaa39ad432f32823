"""Naive Bayes: `p(y) · Π p(x_i | y)`, with Gaussian and categorical columns."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescompare.models.parts import observe


def naive_bayes_model(
    numbers: np.ndarray,
    codes: np.ndarray,
    levels: list[int],
    y: np.ndarray,
    classes: int,
    shared_variance: bool = False,
    smoothing: float = 1.0,
    class_smoothing: float = 1.0,
    class_prior: np.ndarray | None = None,
    extra_variance: np.ndarray | None = None,
    counts: np.ndarray | None = None,
) -> pm.Model:
    """`numbers` are standardised, NaN where missing. `codes` are levels, negative where missing."""
    with pm.Model() as model:
        if class_prior is None:
            class_prior = pm.Dirichlet("class_probability", np.full(classes, class_smoothing + 1))
        observe("y", pm.Categorical, y, counts, p=class_prior)

        if columns := numbers.shape[1]:
            mean = pm.Flat("mean", shape=(classes, columns))
            precision = pm.HalfFlat("precision", shape=columns if shared_variance else (classes, columns))
            sd = pt.broadcast_to(precision**-0.5, (classes, columns))
            if smoothing:
                # The conjugate prior, as pseudo-observations in every class: half at −1 and half at +1.
                pseudo = np.array([-1.0, 1.0])[:, None, None]
                pm.Potential("smoothing", smoothing / 2 * pm.logp(pm.Normal.dist(mean, sd), pseudo))
            seen = _cell_counts(~np.isnan(numbers), counts)
            observe("numbers", pm.Normal, np.nan_to_num(numbers), seen, mu=mean[y], sigma=sd[y])
            if extra_variance is not None:  # as if every cell had been measured with this much noise
                noise = extra_variance / sd[y] ** 2
                pm.Potential("extra_variance", -0.5 * (noise if seen is None else seen * noise))

        tables: dict[Any, Any] = {}
        for size in sorted(set(levels)):  # columns with as many levels share one variable
            group = np.flatnonzero(np.array(levels) == size)
            table = pm.Dirichlet(f"levels_{size}", np.full((classes, len(group), size), smoothing + 1))
            seen = _cell_counts(codes[:, group] >= 0, counts)
            # A missing cell has weight 0, but must hold a level that its class can have.
            values = np.where(
                codes[:, group] >= 0, codes[:, group], _usual_levels(codes[:, group], y, classes)[y]
            )
            observe(f"codes_{size}", pm.Categorical, values, seen, p=table[y])
            tables |= {column: table[:, at] for at, column in enumerate(group)}
        if tables:
            pm.Deterministic("level_probability", pt.concatenate([tables[c] for c in sorted(tables)], axis=1))
    return model


def _cell_counts(present: np.ndarray, counts: np.ndarray | None) -> Any:
    if counts is None:
        return None if present.all() else present.astype(float)
    return present * counts[:, None]


def _usual_levels(codes: np.ndarray, y: np.ndarray, classes: int) -> np.ndarray:
    return np.array([codes[y == label].max(0, initial=0) for label in range(classes)])
