"""A colour for each model, from Okabe and Ito's palette for colour-blind readers."""

from collections.abc import Iterable
from itertools import cycle

BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, GREY, INK, FAINT = "#e69f00", "#56b4e9", "#7a828c", "#1c2430", "#e4e7eb"
PALETTE = [BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY]

_STANDARD = {
    "baseline": GREY,
    "logistic-l2": BLUE,
    "ridge": BLUE,
    "logistic": BLUE,
    "logistic-l1": VERMILION,
    "lasso": VERMILION,
    "gnb1": GREEN,
    "nb": GREEN,
    "ols": GREEN,
    "gnb2": PURPLE,
    "tree": ORANGE,
}


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name. The standard models keep theirs whatever else is shown."""
    chosen: dict[str, str] = dict.fromkeys(names, "")
    for name in chosen:
        if name in _STANDARD and _STANDARD[name] not in chosen.values():
            chosen[name] = _STANDARD[name]
    free = [colour for colour in PALETTE if colour not in chosen.values()]
    remaining = cycle([*free, INK, *(colour for colour in PALETTE if colour not in free)])
    return {name: colour or next(remaining) for name, colour in chosen.items()}
