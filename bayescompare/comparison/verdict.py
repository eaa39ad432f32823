"""A ranking in plain sentences."""

import math

import numpy as np

from bayescompare.comparison.candidates import Entry
from bayescompare.comparison.measures import Gap, Measures, lead
from bayescompare.data.dataset import Dataset
from bayescompare.studies.losses import is_lopsided
from bayescompare.support.arrays import Array
from bayescompare.support.words import in_words, number

FEWER_MISTAKES = 0.9  # as a share of the baseline's; above it, accuracy is no evidence of a better model
WORTH_MENTION = 0.95  # the MAP's loss as a share of the posterior's; on a tall table a trifle can be clear


def verdict(entries: dict[str, Entry], measures: dict[str, Measures], baseline: str) -> list[str]:
    """`entries` are best first."""
    best = next(iter(entries))
    if len(entries) == 1:
        return ["Only the baseline could be scored, so there is nothing to compare."]
    leads = {name: lead(entries[best], entry) for name, entry in entries.items() if name != best}
    winners = [name for name, entry in entries.items() if lead(entry, entries[baseline]).clear]
    if winners:
        gain = lead(entries[winners[0]], entries[baseline])
        y = entries[best].problem.data.y
        familiar = _in_familiar_terms(measures[winners[0]].values, measures[baseline].values, y)
        sentences = [
            *_leader(best, leads),
            f"{'It' if winners[0] == best else winners[0]} beats the baseline, which uses no columns, by "
            f"{_amount(gain)}{familiar}.",
            *_overconfident([name for name in entries if name not in winners], measures, baseline),
        ]
    else:
        sentences = _no_winner(best, leads, baseline)
    return sentences + [text for name in entries if (text := _map_ahead(name, measures[name]))]


def _leader(best: str, leads: dict[str, Gap]) -> list[str]:
    tied = [name for name, gap in leads.items() if not gap.clear]
    if not tied:
        second, gap = next(iter(leads.items()))
        ahead = [f"It is clearly ahead of the next, {second}, by {_amount(gap)}."] if len(leads) > 1 else []
        return [f"{best} predicts best.", *ahead]
    return [
        f"{best} ranks first, but cannot be told apart from {in_words(tied)}.",
        _tie(tied[0], leads[tied[0]]),
    ]


def _tie(other: str, gap: Gap) -> str:
    why = "within two standard errors" if gap.size <= 2 * gap.se else "too small to rely on"
    return f"Its lead over {other}, {_amount(gap)}, is {why}."


def _no_winner(best: str, leads: dict[str, Gap], baseline: str) -> list[str]:
    headline = "No model clearly beats the baseline, which uses no columns."
    if all(gap.clear for gap in leads.values()):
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
    if data.classes is None or not is_lopsided(data.y):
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
    if not is_lopsided(y) and 1 - ours["accuracy"] < FEWER_MISTAKES * (1 - plain["accuracy"]):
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
    if not (measures.map_lead.clear and at_map < WORTH_MENTION * averaged):
        return None
    return (
        f"The MAP of {name} predicts clearly better than its posterior (held-out {label} "
        f"{_against(at_map, averaged)}). The ranking scores posteriors; for predictions from {name}, use fit."
    )


def _amount(gap: Gap) -> str:
    return f"{gap.size:,.1f} ± {gap.se:,.1f} in elpd"
