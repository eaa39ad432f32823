"""Computing a Hessian from as few Hessian-vector products as its sparsity allows.

A variable costs one product for each element, unless each element interacts with only one element of each
other variable, as in naive Bayes. Then three products give all its columns, whatever its size.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from bayescompare.support.arrays import Array
from bayescompare.support.errors import TooLargeError

MOST_COUPLED = 6_000
_NEGLIGIBLE = 1e-9  # relative to a Hessian scaled to unit diagonal

# (variable, directions within it) -> for each direction, the change in the gradient, then in the kinks
type Product = Callable[[int, Array], Array]
type Entries = tuple[Array, Array, Array]  # values, rows, columns


class HessianProbe:
    """Remembers, from one point to the next, which variables need a product for every element."""

    def __init__(self, spans: list[slice], dense: set[int]) -> None:
        self.positions = [np.arange(span.start, span.stop) for span in spans]
        self.dense = {i for i, at in enumerate(self.positions) if len(at) and (i in dense or len(at) <= 3)}
        self.size = spans[-1].stop
        self.jitter = np.random.default_rng(0).uniform(1, 2, self.size)

    def run(self, product: Product, kinks: int) -> tuple[Any, sparse.csr_array]:
        """The Hessian, which is sparse unless every variable is dense, and the Jacobian of the kinks."""
        scattered = self._sparse_entries(product)
        at = np.concatenate([np.zeros(0, int), *(self.positions[i] for i in sorted(self.dense))])
        if len(at) > MOST_COUPLED:
            raise TooLargeError(
                f"The model has {len(at):,} parameters that depend on each other, and the mode of a PyMC "
                f"model is found for at most {MOST_COUPLED:,}. Use fewer columns."
            )
        blocks = [product(i, np.eye(len(self.positions[i]))) for i in sorted(self.dense)]
        changes = np.vstack([np.zeros((0, self.size + kinks)), *blocks])
        place = sparse.eye_array(self.size, format="csr")[at]
        slopes = sparse.csr_array(sparse.csr_array(changes[:, self.size :]).T @ place)
        if len(at) == self.size:
            return changes[:, : self.size], slopes
        changes[:, at] /= 2  # these entries come again with the transpose
        half = place.T @ sparse.csr_array(changes[:, : self.size]) + scattered
        return sparse.csr_array(half + half.T), slopes

    def _sparse_entries(self, product: Product) -> sparse.csr_array:
        """Half of the Hessian among the variables that are not dense, to be added to its transpose."""
        diagonal, units, probes = np.zeros(self.size), np.ones(self.size), {}
        for i, at in enumerate(self.positions):
            if i in self.dense or not len(at):
                continue
            diagonal[at] = product(i, self.jitter[None, at])[0, at] / self.jitter[at]
            units[at] = np.where(diagonal[at] == 0, 1, np.abs(diagonal[at])) ** -0.5
            directions = units[at] * self.jitter[at] * np.array([np.ones(len(at)), _labels(len(at))])
            probes[i] = product(i, directions)
            if not np.abs(units[at] * (probes[i][:, at] - diagonal[at] * directions)).max() < _NEGLIGIBLE:
                self.dense.add(i)

        found = {(i, i): (diagonal[self.positions[i]] / 2, *[self.positions[i]] * 2) for i in probes}
        for i, j in combinations(probes, 2):
            if self.dense.isdisjoint((i, j)):
                entries = self._decode(probes[i], i, j, units) or self._decode(probes[j], j, i, units)
                if entries:
                    found[i, j] = entries
                else:
                    self.dense.add(min(i, j, key=lambda k: len(self.positions[k])))
        kept = [entries for pair, entries in found.items() if self.dense.isdisjoint(pair)]
        if not kept:
            return sparse.csr_array((self.size, self.size))
        values, rows, columns = map(np.concatenate, zip(*kept, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(self.size, self.size))

    def _decode(self, probe: Array, source: int, target: int, units: Array) -> Entries | None:
        """Entries between two variables, if each element of `target` interacts with at most one of `source`.

        The ratio of the two probe products then identifies that element.
        """
        rows, at = self.positions[target], self.positions[source]
        plain, labelled = probe[:, rows] * units[rows]
        interacts = np.abs(plain) > _NEGLIGIBLE
        ratio = np.divide(labelled, plain, out=np.zeros(len(rows)), where=interacts)
        which = np.clip(np.rint(np.nan_to_num(ratio) * len(at)) - 1, 0, len(at) - 1).astype(int)
        if not np.abs(labelled - plain * _labels(len(at))[which]).max() < 2 * _NEGLIGIBLE:
            return None
        rows, columns = rows[interacts], at[which[interacts]]
        return probe[0, rows] / (units * self.jitter)[columns], rows, columns


def as_array(matrix: Any) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _labels(count: int) -> Array:
    return np.arange(1, count + 1) / count
