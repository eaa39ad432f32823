"""A ranking in plain sentences."""

import math

import numpy as np

from bayescompare.comparison.entries import Difference, Entry, lead
from bayescompare.comparison.measures import Measures
from bayescompare.data.dataset import Dataset
from bayescompare.studies.losses import is_imbalanced
from bayescompare.support.arrays import Array
from bayescompare.support.words import in_words, number

FEWER_MISTAKES = 0.9  # as a share of the baseline's; above it, accuracy is no evidence of a better model
# The MAP's loss as a share of the posterior's; on a tall table even a tiny lead is clear.
WORTH_MENTION = 0.95


def verdict(entries: dict[str, Entry], measures: dict[str, Measures], baseline: str) -> list[str]:
    """`entries` are best first."""
    best = next(iter(entries))
    if len(entries) == 1:
        return ["Only the baseline could be scored, so there is nothing to compare."]
    leads = {name: lead(entries[best], entry) for name, entry in entries.items() if name != best}
    winners = [name for name, entry in entries.items() if lead(entry, entries[baseline]).is_clear]
    if winners:
        gain = lead(entries[winners[0]], entries[baseline])
        y = entries[best].data.y
        from_shape = _lead_from_shape(winners[0], entries[winners[0]], entries[baseline])
        familiar = (
            ""
            if from_shape
            else _in_familiar_terms(measures[winners[0]].values, measures[baseline].values, y)
        )
        sentences = [
            *_leader(best, leads),
            f"{'It' if winners[0] == best else winners[0]} beats {_baseline(entries[baseline])}, by "
            f"{_amount(gain)}{familiar}.",
            *from_shape,
            *_behind_by_spread(entries, leads),
            *_overconfident([name for name in entries if name not in winners], measures, baseline),
        ]
    else:
        sentences = _no_winner(best, leads, baseline, _baseline(entries[baseline]))
    return sentences + [text for name in entries if (text := _map_ahead(name, measures[name]))]


def _baseline(entry: Entry) -> str:
    names = entry.problem.data.schema.names if entry.problem else []
    return "the baseline, which uses no columns" + "".join(f" but the exposure {name}" for name in names)


def _lead_from_shape(name: str, entry: Entry, baseline: Entry) -> list[str]:
    """A user's likelihood has no baseline of its own, so on a skewed target it can win without columns."""
    if entry.data.classes is not None or entry.problem or entry.posterior is None:
        return []
    if _has_closer_means(entry, baseline):
        return []
    return [
        f"The held-out means of {name} are not clearly closer than the baseline's, so its lead may come "
        "from the shape of its distribution and not from the columns. To tell, add the same model without "
        "columns."
    ]


def _behind_by_spread(entries: dict[str, Entry], leads: dict[str, Difference]) -> list[str]:
    """A regressor on folds is given Normal errors, so with equally good means it can still lose."""
    name, best = next(iter(entries.items()))
    if (
        best.data.classes is not None
        or best.posterior is None
        or (best.problem and best.problem.has_noise_scale)
    ):
        return []
    behind = [other for other, lead in leads.items() if lead.is_clear and entries[other].posterior is None]
    if not (behind := [other for other in behind if not _has_closer_means(best, entries[other])]):
        return []
    return [
        f"The held-out means of {name} are not clearly closer than those of {in_words(behind)}. Its lead "
        "there may come from its distribution alone, as a scikit-learn regressor is given Normal errors of "
        "one spread."
    ]


def _has_closer_means(entry: Entry, other: Entry) -> bool:
    """Whether its squared errors are smaller, by enough to be neither chance nor negligible."""
    errors, others = (np.abs(e.data.y[e.rows] - e.prediction) for e in (entry, other))
    squared, absolute = Difference.of(others**2 - errors**2), Difference.of(others - errors)
    share = squared.size / np.sum(others**2)
    # With a skewed target, even a large gain in squared error can be within two standard errors.
    return bool(
        (share > 0.01 and squared.size > 2 * squared.se) or (share > 0.1 and absolute.size > 2 * absolute.se)
    )


def _leader(best: str, leads: dict[str, Difference]) -> list[str]:
    tied = [name for name, difference in leads.items() if not difference.is_clear]
    if not tied:
        second, difference = next(iter(leads.items()))
        ahead = (
            [f"It is clearly ahead of the next, {second}, by {_amount(difference)}."]
            if len(leads) > 1
            else []
        )
        return [f"{best} predicts best.", *ahead]
    return [
        f"{best} ranks first, but cannot be told apart from {in_words(tied)}.",
        _tie(tied[0], leads[tied[0]]),
    ]


def _tie(other: str, difference: Difference) -> str:
    why = "within two standard errors" if difference.size <= 2 * difference.se else "too small to rely on"
    return f"Its lead over {other}, {_amount(difference)}, is {why}."


def _no_winner(best: str, leads: dict[str, Difference], baseline: str, described: str) -> list[str]:
    headline = f"No model clearly beats {described}."
    if all(difference.is_clear for difference in leads.values()):
        return [headline, "Every model that uses the columns predicts clearly worse."]
    if best == baseline:
        return [headline, *_leader(best, leads)]
    evidence = f"{best} ranks first. {_tie('the baseline', leads[baseline])}"
    return [
        headline,
        evidence,
        "That does not show that the columns say nothing, only that these rows cannot tell.",
    ]


def accuracy_caveat(data: Dataset) -> list[str]:
    if data.classes is None or not is_imbalanced(data.y):
        return []
    counts = np.bincount(data.y)
    return [
        f"{counts.max() / len(data):.1%} of the rows have {data.target} = {data.classes[counts.argmax()]}, "
        "so even a useful model may get no more rows right than the baseline. "
        "Judge by elpd, log loss and AUC, not accuracy."
    ]


def _in_familiar_terms(ours: dict[str, float], plain: dict[str, float], y: Array) -> str:
    """A measure that readers know, and only one that bears the claim out."""
    if "rmse" in ours:
        is_lower = ours["rmse"] < plain["rmse"]
        return f": its held-out RMSE is {_against(ours['rmse'], plain['rmse'])}" * bool(is_lower)
    if not is_imbalanced(y) and 1 - ours["accuracy"] < FEWER_MISTAKES * (1 - plain["accuracy"]):
        return f": it gets {ours['accuracy']:.1%} of held-out rows right against {plain['accuracy']:.1%}"
    ranks = f", and its AUC is {ours['auc']:.2f} against 0.50" * bool(ours["auc"] > 0.505)
    return f": its held-out log loss is {_against(ours['log_loss'], plain['log_loss'])}{ranks}"


def _against(first: float, second: float) -> str:
    """With as many digits as it takes to show the difference."""
    digits = next((d for d in range(3, 8) if number(first, d) != number(second, d)), 8)
    return f"{number(first, digits)} against {number(second, digits)}"


def _overconfident(losers: list[str], measures: dict[str, Measures], baseline: str) -> list[str]:
    """Explains a model that classifies far better than the baseline, yet does not outscore it."""
    mistakes = {name: 1 - measures[name].values.get("accuracy", math.nan) for name in losers}
    names = [name for name in losers if mistakes[name] < mistakes[baseline] / 2]
    if not names:
        return []
    sorts, does = ("classifies", "does") if len(names) == 1 else ("classify", "do")
    return [
        f"{in_words(names)} {sorts} well but {does} not clearly beat the baseline, being too sure when wrong."
    ]


def _map_ahead(name: str, measures: Measures) -> str | None:
    key, label = ("rmse", "RMSE") if "rmse" in measures.values else ("log_loss", "log loss")
    at_map, averaged = measures.values[f"map_{key}"], measures.values[key]
    if not (measures.map_lead.is_clear and at_map < WORTH_MENTION * averaged):
        return None
    return (
        f"The MAP of {name} predicts clearly better than its posterior (held-out {label} "
        f"{_against(at_map, averaged)}). The ranking scores posteriors; for predictions from {name}, use fit."
    )


def _amount(difference: Difference) -> str:
    return f"{difference.size:,.1f} ± {difference.se:,.1f} in elpd"
