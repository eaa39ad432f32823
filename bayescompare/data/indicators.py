"""Finding, among numeric columns, the sets of indicators that a one-hot encoder made from one column."""

import re
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from bayescompare.data.dataset import Dataset
from bayescompare.support.arrays import Array


@dataclass(frozen=True)
class IndicatorSet:
    """Adjacent columns of which exactly one is at its `high` value in every row. They may be rescaled."""

    name: str  # of the column that they encode
    labels: list[str]
    columns: list[str]
    sources: slice  # among the numeric columns
    low: Array
    high: Array
    counts: Array  # of the rows at each level


def indicator_sets(data: Dataset, pairs: Array) -> list[IndicatorSet]:
    """`pairs` is `Spreads.pairs`: for a column of two values, those and the weight of the rows at each."""
    low, high, _, counts = pairs
    names, numbers, found, start = data.schema.numeric, data.cells.numbers, [], 0
    while start < len(names):
        covered, stop = np.zeros(len(data), dtype=bool), start
        while stop < len(names) and not covered.all():
            is_high = numbers[:, stop] == high[stop]
            if (covered & is_high).any() or not (is_high | (numbers[:, stop] == low[stop])).all():
                break
            covered, stop = covered | is_high, stop + 1
        if covered.all():
            part = slice(start, stop)
            # Encoders name an indicator by its column, a separator and its level.
            shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names[part], strict=False))
            prefix = re.sub(r"[^_=]*$", "", "".join(letters[0] for letters in shared))
            labels = [name.removeprefix(prefix) for name in names[part]]
            name = prefix[:-1] or " / ".join(labels[:3])
            found.append(IndicatorSet(name, labels, names[part], part, low[part], high[part], counts[part]))
        start = stop if covered.all() else start + 1
    return found
