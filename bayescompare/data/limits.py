"""The largest table that a model is fitted on."""

from bayescompare.data.dataset import Dataset
from bayescompare.support.errors import TooLargeError

MAX_TERMS = 20_000
MAX_CELLS = 400_000_000


def refuse_too_large(data: Dataset, terms: int) -> None:
    levels = data.schema.levels
    width = max(terms, 0 if data.classes is None else len(data.classes))
    if terms <= MAX_TERMS and len(data) * width <= MAX_CELLS:
        return
    remedy = "Use fewer rows or columns"
    if levels:
        widest = max(levels, key=lambda name: len(levels[name]))
        remedy += f"; {widest!r} alone has {len(levels[widest]):,} levels"
    raise TooLargeError(
        f"The table has {len(data):,} rows and {terms:,} terms. The limits are {MAX_TERMS:,} terms, and "
        f"{MAX_CELLS:,} for rows × terms and rows × classes. {remedy}."
    )
