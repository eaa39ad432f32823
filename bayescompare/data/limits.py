"""The largest table that a model is fitted on: fixed limits, and the memory that a fit needs.

The factors here are the solvers' measured peaks, rounded up. `tests/test_memory.py` checks them
against what fits allocate.
"""

import numpy as np

from bayescompare.data.dataset import Cells, Dataset
from bayescompare.priors import Prior
from bayescompare.support.errors import TooLargeError
from bayescompare.support.memory import has_memory, require_memory
from bayescompare.support.words import counted, in_words

MAX_TERMS = 20_000
MAX_CELLS = 400_000_000


def refuse_too_large(data: Dataset, terms: int, prior: Prior | str | None = "gaussian") -> None:
    """Raise `TooLargeError` past a fixed limit, or if the fit would not have the memory that it needs.

    `prior` is a regression's, which decides its solver, or None for naive Bayes.
    """
    if not len(data):  # a saved model, which is not fitted again
        return
    rows, classes = len(data), data.class_count
    if terms > MAX_TERMS or rows * max(terms, classes) > MAX_CELLS:
        raise TooLargeError(
            f"The table has {rows:,} rows and {terms:,} terms. The limits are {MAX_TERMS:,} terms, and "
            f"{MAX_CELLS:,} for rows × terms and rows × classes. {_remedy(data)}."
        )
    # Finding the missing values takes a pass over the table, so skip it if even the worst case fits.
    if has_memory(_bytes_needed(data, terms, prior, incomplete=data.cells.numbers.shape[1], has_offset=True)):
        return
    sizes = [counted(rows, "row"), counted(terms, "term"), *[f"{classes} classes"] * (classes > 2)]
    require_memory(memory_needed(data, terms, prior), f"Fitting {in_words(sizes)}", _remedy(data))


def memory_needed(data: Dataset, terms: int, prior: Prior | str | None) -> float:
    """The bytes that a fit takes at its peak, beyond the table itself."""
    with np.errstate(all="ignore"):
        incomplete = int(np.isnan(data.cells.numbers.sum(0)).sum())
        return _bytes_needed(data, terms, prior, incomplete, _has_offset(data.cells))


def _has_offset(cells: Cells) -> bool:
    """Whether some term may be so far from 0, in standard deviations, that centring it needs a copy."""
    sample = np.ma.masked_invalid(cells.numbers[:: max(1, len(cells) // 200)])
    sd = np.ma.masked_equal(sample.std(0), 0)
    if (abs(sample.mean(0)) > 15 * sd).filled(False).any():
        return True
    return any(np.unique_counts(codes).counts.max() > 0.99 * len(codes) for codes in cells.codes.T)


def _bytes_needed(
    data: Dataset, terms: int, prior: Prior | str | None, incomplete: int, has_offset: bool
) -> float:
    """The peak memory of a fit, where `incomplete` counts the columns with missing values."""
    rows, numeric = data.cells.numbers.shape
    classes = data.class_count
    if prior is None:
        levels = sum(map(len, data.schema.levels.values()))
        return 8 * (rows * (1.2 * numeric + 3) + classes * (20 * numeric + 5 * levels))
    width = terms + incomplete  # a column with missing values gains an indicator
    # The table is copied to encode it, and again to centre it if that cannot be done within products.
    copied = ((width != numeric) + has_offset) * rows * width
    # What is used while the table is encoded and summarised is freed before the solver starts.
    preparing = 0.2 * copied + 1.2 * rows * numeric * bool(incomplete)
    return 8 * (copied + max(preparing, _solver_values(rows, width, classes, prior)))


def _solver_values(rows: int, width: int, classes: int, prior: Prior | str) -> float:
    """How many numbers a solver stores: copies of the table, values for each row, and Hessians."""
    outputs, is_chosen = classes if classes > 2 else 1, not isinstance(prior, Prior)
    by_row = rows * (12 * outputs if classes else 3)
    if np.any(prior.l1) if isinstance(prior, Prior) else prior == "laplace":
        working_set = min(outputs * min(width, 2 * rows), 3000)
        copies = 2.5 if classes and is_chosen else 1.45
        folds = 40 * rows if is_chosen else 0
        return copies * rows * width + by_row + folds + 12 * working_set**2
    is_wide = width > 1.5 * rows  # then the solvers work in the span of the rows
    size = rows if is_wide else width
    if not classes:
        hessians = 5.5 * size**2
    elif outputs * size <= 2500:
        hessians = 7.5 * (outputs * size) ** 2
    else:  # one for each class
        hessians = (2 + 4 * outputs) * size**2
    if not is_chosen:  # with no strength to choose, large Hessians are avoided
        hessians = min(hessians, 5 * 6000**2)
    return 1.15 * bool(classes or is_wide) * rows * width + by_row + hessians


def _remedy(data: Dataset) -> str:
    remedy = "Use fewer rows or columns"
    if data.class_count > 2:
        remedy = "Use fewer rows, columns or classes"
    if levels := data.schema.levels:
        widest = max(levels, key=lambda name: len(levels[name]))
        remedy += f"; {widest!r} alone has {len(levels[widest]):,} levels"
    return remedy
