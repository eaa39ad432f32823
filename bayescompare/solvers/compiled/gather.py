"""Standardised copies of some of a table's columns, in one pass where NumPy would take four."""

from bayescompare.solvers.compiled.primitives import OPTIONS
from bayescompare.support.arrays import Array
from bayescompare.support.caches import cached_njit


@cached_njit(nogil=True, **OPTIONS)
def gather(values: Array, columns: Array, shift: Array, unit: Array, out: Array, at_a_time: int) -> None:
    """Write each of `columns` to a row of `out`, reading `at_a_time` rows of the table together."""
    for first in range(0, len(values), at_a_time):
        rows = slice(first, first + at_a_time)
        for place in range(len(columns)):
            j = columns[place]
            source, target, centre, factor = values[rows, j], out[place, rows], shift[j], unit[j]
            for i in range(len(source)):
                target[i] = (source[i] - centre) * factor
