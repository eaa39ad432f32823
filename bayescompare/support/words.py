"""Numbers and lists as they read in a sentence."""

import math
from collections.abc import Iterable


def number(value: float, digits: int = 3) -> str:
    """About `digits` significant digits, keeping every digit before the point. NaN is blank."""
    if math.isnan(value):
        return ""
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{min(digits - 1, 2)}e}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def with_error(value: float, error: float) -> str:
    """As in "0.208 ± 0.018", with both in one notation."""
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:.2e} ± {error:.1e}"
    return f"{number(value)} ± {number(error, 2)}"


def in_words(items: Iterable[object], most: int = 5) -> str:
    """The items as "a, b and c", cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
