"""Leave-one-out for a model that has only its PyMC form: PSIS, with refits by NUTS."""

from __future__ import annotations

import numpy as np

from bayescompare.posterior.bridge import is_reliable
from bayescompare.posterior.nuts.refits import Refitter
from bayescompare.posterior.psis import Reweighting
from bayescompare.posterior.runs import Run, evenly, take
from bayescompare.support.arrays import Array
from bayescompare.support.progress import track

_FEW_LATENTS = 20  # rows with a latent variable, up to which refits are quicker than quadrature
_MANY_FAIL = 0.5
_MANY_ROWS = 5000
_FEWER_DRAWS = 1000  # for quadrature, and for so many rows that each has little influence


class NutsReweighting(Reweighting):
    """A row with a latent variable of its own is never left to plain PSIS; see `row_latents`."""

    def __init__(self, refitter: Refitter, run: Run, rows: Array) -> None:
        self.refitter, model, latents = refitter, refitter.model, refitter.latents
        self._distrusted = np.zeros(len(model.data), dtype=bool) if latents is None else latents.owners.copy()
        self.integrated = np.unique(rows[self._distrusted[rows]])
        # With a weight, a row's term is a power of its likelihood, and the integral is not a power of one.
        if len(self.integrated) <= _FEW_LATENTS or (self.row_weights != 1).any():
            self.integrated = rows[:0]
        fit = refitter.full.thinned(_FEWER_DRAWS)
        if latents and len(self.integrated):
            self._integrals, converged, draws = fit.integrated(latents, self.integrated)
            self._distrusted[self.integrated] = ~converged
            run = Run(run.sampler, fit.chains, len(fit.points), draws)
        elif len(model.data) > _MANY_ROWS:
            run = Run(run.sampler, fit.chains, len(fit.points), fit.draws)
        super().__init__(model, run, rows)
        # Where many rows fail, as under a latent process, those that pass mostly do so by luck, and score
        # about 0.1 too well each.
        if self.unreliable.mean() > _MANY_FAIL:
            self.unreliable |= ~np.isnan(self.k) & ~self.near_certain

    @property
    def row_weights(self) -> Array:
        return self.refitter.full.weights

    def log_likelihood(self, rows: Array) -> Array:
        values, has_integral = super().log_likelihood(rows), np.isin(rows, self.integrated)
        if has_integral.any():
            values[has_integral] = self._integrals[self.integrated.searchsorted(rows[has_integral])]
        return values

    def needs_refit(self, rows: Array) -> Array:
        return self._distrusted[rows]

    def refit(self) -> None:
        """Replace the estimates of the unreliable rows."""
        unreliable = np.flatnonzero(self.unreliable).tolist()
        for at in track(unreliable, "Refitting without the most influential rows"):
            link, without = self.refitter.score(self.refitter.full, self.rows[at])
            some = evenly(len(without.points), 400)
            count = len(without.points[some])
            self.record_refit(at, *link, [(take(without.draws, some), np.full(count, 1 / count))])
            self.unreliable[at] = not (without.converged and is_reliable(*link))
