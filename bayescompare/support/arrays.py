"""Array types, and iteration over a table in blocks of rows."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Folds = list[tuple[Array, Array]]  # the positions of the training rows, and of the test rows
type Parameters = dict[str, Array]


def row_blocks(rows: int, width: int, cells: int = 2**17) -> Iterator[slice]:
    """Slices that cover `rows`, each with about `cells` cells, so that temporaries stay in cache."""
    step = max(1, cells // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
