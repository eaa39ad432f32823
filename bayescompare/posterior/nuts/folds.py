"""Cross-validation for a model that has only its PyMC form: each fold is a run of NUTS with rows masked."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from bayescompare.posterior.bridge import is_reliable
from bayescompare.posterior.nuts.refits import Fit, Refitter
from bayescompare.posterior.psis import monte_carlo_variance
from bayescompare.support.arrays import Array
from bayescompare.support.progress import track

_CHAINS, _LENGTH = 4, 300
_MOST_BRIDGED = 10  # rows in one fold
_FEWEST_EFFECTIVE = 40  # draws, below which a row's average likelihood may have missed most of its mass


class CrossValidation:
    """Each array has an entry for every row of the data, of which those in `rows` are filled."""

    def __init__(self, refitter: Refitter, folds: Sequence[tuple[Array, Array]], rows: Array) -> None:
        self.refitter, self.model = refitter, refitter.model
        data = self.model.data
        self.score = np.full(len(data), np.nan)
        self.prediction = np.zeros((len(data), *data.prediction_shape))
        self.bridged, self.integrated, self.unreliable = np.zeros((3, len(data)), dtype=bool)
        self.variance = 0.0  # the Monte Carlo variance of the total score
        for train, test in track(folds, "Refitting on folds"):
            if len(test := np.intersect1d(test, rows)):
                weights = np.where(np.isin(np.arange(len(data)), train), refitter.full.weights, 0)
                self._score(refitter.fit(weights, _CHAINS, _LENGTH), test)

    def _score(self, fit: Fit, rows: Array) -> None:
        values, draws = np.fmax(self.model.log_likelihood(fit.draws, rows), -np.inf), fit.draws
        if (latents := self.refitter.latents) and len(own := np.flatnonzero(latents.owners[rows])):
            integrals, converged, draws = fit.integrated(latents, rows[own])
            values[own[converged]] = integrals[converged]
            self.integrated[rows[own[converged]]] = True
        totals = logsumexp(values, axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            shares = np.nan_to_num(np.exp(values - totals[:, None]))
            effective = np.where(np.isfinite(totals), 1 / np.square(shares).sum(1), 0)
        self.score[rows] = totals - np.log(values.shape[1])
        self.prediction[rows] = self.model.fitted_values(draws, rows).mean(1)
        # An outlier's likelihood is concentrated on a few draws, and their average would be far too low.
        worst = np.argsort(effective)[: np.count_nonzero(effective < _FEWEST_EFFECTIVE)]
        self.unreliable[rows[worst[_MOST_BRIDGED:]]] = (
            effective[worst[_MOST_BRIDGED:]] < _FEWEST_EFFECTIVE / 4
        )
        for at in worst[:_MOST_BRIDGED]:
            link, _ = self.refitter.score(fit, rows[at])
            self.score[rows[at]], shares[at] = link.log_ratio, 0
            self.bridged[rows[at]], self.unreliable[rows[at]] = True, not is_reliable(*link)
            self.variance += min(link.error, abs(link.log_ratio)) ** 2
        self.variance += monte_carlo_variance(shares.sum(0), fit.chains)
        self.unreliable[rows] |= not fit.converged
