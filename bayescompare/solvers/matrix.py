"""The standardised matrix that every solver works on. An intercept is its last column."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from bayescompare.support.arrays import Array, row_blocks

ALL = slice(None)


class Columns:
    """A matrix held in memory. Weights are outputs × columns, and scores outputs × rows."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.rows, self.width = values.shape

    def times(self, weights: Array) -> Array:
        if self.values.dtype == np.float64:
            return weights @ self.values.T
        return (self.values @ weights.T.astype(np.float32)).T.astype(np.float64, order="C")

    def transposed_times(self, residuals: Array) -> Array:
        if self.values.dtype == np.float64:
            return residuals @ self.values
        tiny = 1e-30  # keeps the residuals from being subnormal, which makes arithmetic very slow
        return (((residuals + tiny).astype(np.float32)) @ self.values).astype(np.float64)

    @property
    def single(self) -> Columns:
        """A copy in single precision, or this matrix itself if it is too small for that to be faster."""
        return self._single if self.values.size > 1_500_000 else self

    @cached_property
    def _single(self) -> Columns:
        return Columns(self.values.astype(np.float32))

    @cached_property
    def stored(self) -> StoredColumns:
        return StoredColumns(copy(self))  # a shallow copy, to avoid a reference cycle

    def block(self, rows: Any = ALL, columns: Any = ALL, dtype: Any = np.float64) -> Array:
        """Part of the matrix, not to be written to."""
        return self.values[rows][:, columns].astype(dtype, copy=False)

    def copy_into(self, out: Array, columns: Array) -> None:
        """Write each of `columns`, which are in ascending order, to a row of `out`."""
        out[:] = self.values.T[columns]

    def take(self, rows: Any) -> Columns:
        return Columns(self.block(rows))

    @cached_property
    def cross_products(self) -> Array:
        return self.values.T @ self.values

    def gram(self, weights: Array | None) -> Array:
        """`Zᵀ diag(weights) Z`, not to be written to."""
        return self.cross_products if weights is None else self.weighted_grams(weights[None])[0]

    def has_gram(self, weights: Array | None) -> bool:
        """Whether `gram` is already cached."""
        return weights is None and "cross_products" in vars(self)

    def weighted_grams(self, weights: Array, columns: Any = ALL, dtype: Any = np.float64) -> list[Array]:
        """`Zᵀ diag(w) Z` for each row w of `weights`."""
        roots = _flushed(np.sqrt(weights), dtype)
        grams: list[Any] = [None] * len(roots)
        for rows in self._blocks(self.width if columns is ALL else len(columns)):
            block = self.block(rows, columns, dtype)
            for at, root in enumerate(roots):
                part = block * root[rows, None]
                grams[at] = _added(grams[at], part.T @ part)
        return grams

    def pairwise_gram(self, coupling: Array, dtype: Any) -> Array:
        """The whole `coupled_gram` in at most half the products, when each output's blocks sum to zero."""
        pairs = np.triu_indices(len(coupling), 1)
        grams = self.weighted_grams(coupling[pairs[0]] * coupling[pairs[1]], ALL, dtype)
        blocks = np.zeros((len(coupling), self.width) * 2)
        for first, second, gram in zip(*pairs, grams, strict=True):
            blocks[first, :, second] = blocks[second, :, first] = -gram
            blocks[first, :, first] += gram
            blocks[second, :, second] += gram
        return blocks.reshape(len(coupling) * self.width, -1)

    def coupled_gram(self, diagonal: Array, coupling: Array, working: Array, dtype: Any) -> Array:
        """The blocks `Zᵀ diag(c) Z` for each pair of outputs, at the flat positions `working`.

        Within one output, c is its `diagonal`. Between two, it is minus the product of their `coupling`.
        """
        outputs, gram = len(diagonal), None
        output_of, column_of = np.divmod(working, self.width)
        ends = np.searchsorted(output_of, np.arange(outputs + 1)).tolist()
        needed, places = (
            (ALL, None) if len(working) == outputs * self.width else np.unique(column_of, return_inverse=True)
        )
        roots, coupling = _flushed(np.sqrt(diagonal), dtype), _flushed(coupling, dtype)
        for rows in self._blocks(len(working)):
            block = np.ascontiguousarray(self.block(rows, needed, dtype).T)
            stacked, own = np.empty((len(working), block.shape[1]), dtype), []
            for output, span in enumerate(map(slice, ends, ends[1:])):
                part = block if places is None else block[places[span]]
                np.multiply(part, coupling[output, rows], out=stacked[span])
                part = part * roots[output, rows]
                own.append((span, part @ part.T))
            product = np.negative(stacked @ stacked.T)
            for span, square in own:
                product[span, span] = square
            gram = _added(gram, product)
        return gram  # type: ignore[return-value]

    def _blocks(self, width: int) -> Iterator[slice]:
        return row_blocks(self.rows, width, max(2**17, 2000 * width, min(8 * width**2, 2**24)))

    def row_products(self, factors: Array) -> Array:
        """`Z diag(factors²) Zᵀ`."""
        scaled = self.values * factors
        return scaled @ scaled.T


def _added(total: Array | None, term: Array) -> Array:
    return term.astype(np.float64, copy=False) if total is None else np.add(total, term, out=total)


def _flushed(values: Array, dtype: Any) -> Array:
    """Cast to `dtype`, flushing tiny values to 0: in float32 their products are subnormal, and very slow."""
    return values if dtype is np.float64 else (values * (values > 1e-12)).astype(dtype)


class LazyColumns(Columns):
    """Standardises within each product, since copying a large table costs as much as several products."""

    def __init__(self, values: Array, shift: Array, unit: Array, intercept: bool) -> None:
        super().__init__(values)
        self.shift, self.unit, self.intercept = shift, unit, intercept
        self.width += intercept

    def times(self, weights: Array) -> Array:
        raw = weights[..., : len(self.unit)] * self.unit
        scores = super().times(raw)
        scores += ((weights[..., -1] if self.intercept else 0) - raw @ self.shift)[..., None]
        return scores

    def transposed_times(self, residuals: Array) -> Array:
        total = residuals.sum(-1, keepdims=True)
        product = (super().transposed_times(residuals) - total * self.shift) * self.unit
        return np.concatenate([product, total], axis=-1) if self.intercept else product

    def block(self, rows: Any = ALL, columns: Any = ALL, dtype: Any = np.float64) -> Array:
        """`columns` are in ascending order."""
        source, shift, unit = self.values[rows], self.shift, self.unit
        has_ones = self.intercept
        if columns is not ALL:
            has_ones = self.intercept and columns[-1] == len(unit)
            columns = columns[: len(columns) - has_ones]
            source = source.take(columns, axis=1) if source.flags.c_contiguous else source[:, columns]
            shift, unit = shift[columns], unit[columns]
        # Scaling by rows is quicker down long columns, but transposing is slow outside the cache.
        order: Any = "F" if source.strides[0] < source.strides[1] or self.values.size < 100_000 else "C"
        block = np.empty((len(source), len(unit) + has_ones), dtype, order)
        block[:, len(unit) :] = 1
        body = block[:, : len(unit)]
        np.subtract(source, shift.astype(source.dtype, copy=False), out=body, casting="same_kind")
        body *= unit.astype(dtype, copy=False)
        return block

    def copy_into(self, out: Array, columns: Array) -> None:
        from bayescompare.solvers.compiled.gather import gather

        terms = columns[columns < len(self.unit)]
        at_a_time = 16 if self.values.flags.c_contiguous else self.rows
        gather(self.values, terms, self.shift, self.unit, out, at_a_time)
        out[len(terms) :] = 1

    @cached_property
    def _single(self) -> Columns:
        return LazyColumns(self.values.astype(np.float32), self.shift, self.unit, self.intercept)

    @cached_property
    def cross_products(self) -> Array:
        # Without row weights the shift is the column's mean, or else 0 and there is no intercept.
        terms = len(self.unit)
        gram = np.diag(np.full(self.width, float(self.rows)))
        centred = self.values.T @ self.values - self.rows * np.outer(self.shift, self.shift)
        gram[:terms, :terms] = centred * self.unit * self.unit[:, None]
        return gram

    def row_products(self, factors: Array) -> Array:
        scaled = self.values - self.shift
        scaled *= self.unit * factors[: len(self.unit)]
        return scaled @ scaled.T + self.intercept * factors[-1] ** 2


class StoredColumns(Columns):
    """For sparse weights: reads only the columns in use, from a contiguous copy of each."""

    def __init__(self, source: Columns) -> None:
        self.source, self.rows, self.width = source, source.rows, source.width
        self.copies = np.empty((self.width, self.rows))  # pages are allocated only as they are written
        self._copied, self._places = np.empty(0, int), np.full(self.width, -1)

    def places(self, columns: Any) -> Array:
        """The row of `copies` that holds each of these columns."""
        if len(self._copied) < self.width:
            is_wanted = np.zeros(self.width, bool)
            is_wanted[columns] = True
            if len(new := (is_wanted & (self._places < 0)).nonzero()[0]):
                known, self._copied = len(self._copied), np.concatenate([self._copied, new])
                self.source.copy_into(self.copies[known : len(self._copied)], new)
                self._places[new] = np.arange(known, len(self._copied))
        return self._places[columns]

    def times(self, weights: Array) -> Array:
        self.places(weights.any(0))
        return weights[:, self._copied] @ self.copies[: len(self._copied)]

    def transposed_times(self, residuals: Array) -> Array:
        return self.source.transposed_times(residuals)

    @property
    def single(self) -> Columns:
        return self

    def block(self, rows: Any = ALL, columns: Any = ALL, dtype: Any = np.float64) -> Array:
        return self.copies[self.places(columns), rows].T.astype(dtype, copy=False)


def standardised(values: Array, shift: Array, unit: Array, intercept: bool) -> Columns:
    """`(values − shift) · unit`, then a column of ones if there is an intercept."""
    lazy = LazyColumns(values, shift, unit, intercept)
    if values.size < 100_000 or not (values.flags.c_contiguous or values.flags.f_contiguous):
        return Columns(lazy.block())
    # Subtracting a large shift after the product would cancel digits, and float32 has a short range.
    is_safe = np.abs(shift * unit).max() <= 20 and np.all((unit == 0) | ((unit > 1e-10) & (unit < 1e10)))
    return lazy if is_safe else Columns(lazy.block())
