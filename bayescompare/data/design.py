"""A regression's terms on its training rows. It alone converts between the prior's scale and the user's."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.data.encoding import Encoding, level_shares
from bayescompare.data.limits import refuse_too_large
from bayescompare.data.moments import moments
from bayescompare.data.statistics import Statistics
from bayescompare.priors import Prior
from bayescompare.support.arrays import Array


class Design:
    """The prior is on the weights of `(terms − center) · unit`."""

    def __init__(
        self,
        data: Dataset,
        statistics: Statistics,
        *,
        standardize: bool,
        centred: bool,
        prior: Prior | str,
        degree: int = 1,
        shift_powers: bool = False,
        without_first: Collection[str] = (),
        exposure: str | None = None,
    ) -> None:
        schema, cells = data.schema, data.cells
        terms = len(schema.numeric) * degree + sum(map(len, schema.levels.values()))
        refuse_too_large(data, terms, prior)

        def column_moments() -> Array:
            summary = moments(cells.numbers, schema.numeric, data.weights)
            return np.array([*summary.pooled(), summary.has_gaps])

        mean, sd, has_gaps = statistics.of("column_moments", column_moments)
        by_level = statistics.level_counts("total_by_level", data, data.weights, None)
        shares = [level_shares(counts[0]) for counts in by_level]
        origin = width = None
        if degree > 1:
            origin = mean * (shift_powers and centred)
            width = np.where(sd > 0, sd, 1.0) if shift_powers else np.ones_like(sd)
        encoding = Encoding(
            schema, mean, has_gaps > 0, shares, without_first, degree, origin, width, exposure
        )
        self.encoding = encoding
        self.values = cells.numbers if encoding.is_plain else encoding.matrix(cells)
        if not encoding.is_plain:
            mean, sd = statistics.of(
                "term_moments", lambda: np.array(moments(self.values, encoding.terms, data.weights).pooled())
            )
        if origin is not None and origin.any():
            # Two equally common values standardise to ±1, whose even powers vary only by rounding error.
            sd = np.where(sd < 1e-9 * np.abs(mean), 0.0, sd)

        self.sd = sd
        self.center = mean if centred else np.zeros_like(mean)
        size = sd if centred else np.hypot(mean, sd)
        self.is_empty = size == 0
        self.unit = np.ones_like(sd)
        if standardize:
            np.divide(1.0, sd, out=self.unit, where=sd > 0)
            for block in () if encoding.is_plain else encoding.blocks:
                if not block.is_scaled:
                    self.unit[block.terms] = 1.0
            self.unit[self.is_empty] = 0.0
        self.spread = np.where(self.is_empty, 1.0, size * self.unit)  # root mean square, on the prior's scale

    @property
    def terms(self) -> list[str]:
        return self.encoding.terms

    @property
    def term_columns(self) -> list[str]:
        return self.encoding.term_columns

    def matrix(self, cells: Cells) -> Array:
        """Rows × terms, on the prior's scale."""
        return (self.encoding.matrix(cells) - self.center) * self.unit

    def to_terms(self, weight: Array, offset: Array) -> tuple[Array, Array]:
        """From the weights that the prior is on to those of the encoded terms, each with its intercept."""
        coef = weight * self.unit
        return coef, offset - coef @ self.center

    def from_terms(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        return coef / np.where(self.unit == 0, np.inf, self.unit), intercept + coef @ self.center

    def to_user(self, weight: Array, offset: Array) -> tuple[Array, Array]:
        """The coefficients and the intercept in the user's units."""
        return self.encoding.change_basis(*self.to_terms(weight, offset), to_user=True)

    def from_user(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        return self.from_terms(*self.encoding.change_basis(coef, intercept, to_user=False))

    def user_sd(self, cells: Cells) -> Array:
        """Each term's standard deviation, with powers of the raw column; 1 if it is constant."""
        sd, encoding = self.sd, self.encoding
        if encoding.degree > 1:
            sd = (
                replace(encoding, origin=0 * encoding.fill, width=np.ones_like(encoding.fill))
                .matrix(cells)
                .std(0)
            )
        return np.where(self.sd > 0, sd, 1.0)
