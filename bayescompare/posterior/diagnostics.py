"""Whether a run can be trusted: R-hat, effective sample sizes and divergences.

ArviZ takes milliseconds a parameter, which is longer than most runs here take to draw. So `screen`
computes the same statistics (Vehtari et al., 2021) for all parameters at once, and ArviZ then computes
them again for those that come out worst.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import ndtri

from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.words import counted

MAX_RHAT = 1.01
MIN_ESS = 400
TAILS = (0.05, 0.95)


@dataclass(frozen=True)
class Diagnostics:
    """ArviZ's worst figures over a run's parameters. `worst` names the one with the largest R-hat.

    `restarts` counts the earlier runs that were given up, and `discarded_divergences` their divergences.
    """

    rhat: float
    ess_bulk: float
    ess_tail: float
    divergences: int
    worst: str
    restarts: int = 0
    discarded_divergences: int = 0

    @property
    def shortfall(self) -> float:
        """About how many times longer the run must be to pass; below 1 if it is long enough."""
        return float(
            np.max([(self.rhat - 1) / (MAX_RHAT - 1), MIN_ESS / self.ess_bulk, MIN_ESS / self.ess_tail])
        )

    @property
    def passed(self) -> bool:
        enough = self.ess_bulk >= MIN_ESS and self.ess_tail >= MIN_ESS
        return self.rhat < MAX_RHAT and enough and self.divergences == 0

    def describe(self) -> str:
        return (
            f"Diagnostics {'passed' if self.passed else 'failed'}: largest R-hat {self.rhat:.4f}, "
            f"smallest bulk ESS {self.ess_bulk:,.0f}, smallest tail ESS {self.ess_tail:,.0f}, "
            f"{counted(self.divergences, 'divergence')}."
        ) + bool(self.restarts) * (
            f" Sampling was started again {counted(self.restarts, 'time')}, and the draws that were "
            f"discarded had {counted(self.discarded_divergences, 'divergence')}."
        )


def judge(values: Array, labels: list[str], divergences: int = 0) -> Diagnostics:
    """Judge parameters × chains × draws. A parameter that the model fixes is passed over."""
    from arviz_stats.base import array_stats

    finite = np.isfinite(values).all(axis=(1, 2))
    if not finite.all():
        return Diagnostics(np.inf, 1.0, 1.0, divergences, labels[finite.argmin()])
    rhat, bulk, tail = screen(values)
    if np.isnan(rhat).all():  # nothing moved at all
        return Diagnostics(np.inf, 1.0, 1.0, divergences, labels[0])
    return Diagnostics(
        rhat=float(array_stats.rhat(values[_near_limit(rhat, MAX_RHAT, 0.001)]).max()),
        ess_bulk=float(array_stats.ess(values[_near_limit(-bulk, -MIN_ESS, 40)], method="bulk").min()),
        ess_tail=float(
            array_stats.ess(values[_near_limit(-tail, -MIN_ESS, 80)], method="tail", prob=TAILS).min()
        ),
        divergences=divergences,
        worst=labels[np.nanargmax(rhat)],
    )


def _near_limit(badness: Array, limit: float, margin: float) -> Array:
    """The worst parameter and, unless it fails clearly, all that the screen puts near the limit."""
    worst = np.nanmax(badness)
    if worst > limit + margin:
        return np.array([np.nanargmax(badness)])
    return np.flatnonzero(badness >= min(worst, limit - margin))


def screen(values: Array) -> Array:
    """Rank R-hat, bulk ESS and tail ESS of parameters × chains × draws; NaN for a constant."""
    figures = np.full((3, len(values)), np.nan)
    varying = np.flatnonzero(np.ptp(values, axis=(1, 2)) > 0)
    _, chains, draws = values.shape
    half = draws // 2
    count = 2 * chains * half
    scores = ndtri((np.arange(1, count + 1) - 3 / 8) / (count + 1 / 4)).astype(np.float32)
    for block in row_blocks(len(varying), count):
        whole = values[varying[block]]
        split = np.concatenate([whole[..., :half], whole[..., -half:]], axis=1)
        ordered = np.sort(split.reshape(len(split), -1))[..., None, None]
        is_discrete = (ordered[:, 1:] == ordered[:, :-1]).mean((1, 2, 3)) > 0.5
        ranked = _by_rank(split, scores, is_discrete)
        median = (ordered[:, count // 2 - 1] + ordered[:, count // 2]) / 2
        folded = _by_rank(np.abs(split - median), scores, is_discrete)
        tails = [_ess((split <= ordered[:, int(tail * (count - 1))]).astype(np.float32)) for tail in TAILS]
        figures[:, varying[block]] = np.fmax(_rhat(ranked), _rhat(folded)), _ess(ranked), np.fmin(*tails)
    return figures


def _by_rank(split: Array, scores: Array, is_discrete: Array) -> Array:
    """Replace each value by the normal score of its rank. Ties are averaged only where there are many."""
    flat = split.reshape(len(split), -1)
    ranked = np.empty(flat.shape, np.float32)
    for row, order in zip(ranked, flat.argsort(), strict=True):
        row[order] = scores
    for at in np.flatnonzero(is_discrete):
        _, level, counts = np.unique(flat[at], return_inverse=True, return_counts=True)
        ranked[at] = scores[counts.cumsum() - 1 - counts // 2][level]
    return ranked.reshape(split.shape)


def _variances(split: Array) -> tuple[Array, Array, Array]:
    """The centred chains, the variance within chains, and the estimate of the whole variance."""
    _, chains, draws = split.shape
    means = split.mean(axis=2, keepdims=True)
    centred = split - means
    within = np.einsum("pcd,pcd->p", centred, centred) / (chains * (draws - 1))
    return centred, within, within * (draws - 1) / draws + means[..., 0].var(axis=1, ddof=1)


@np.errstate(divide="ignore", invalid="ignore")
def _rhat(split: Array) -> Array:
    _, within, whole = _variances(split)
    return np.sqrt(whole / within)


@np.errstate(divide="ignore", invalid="ignore")
def _ess(split: Array) -> Array:
    """Geyer's initial monotone sequence, over chains."""
    _, chains, draws = split.shape
    centred, within, whole = _variances(split)
    length = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(centred, length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    lags = max(2, (draws - 1) // 2 * 2)
    rho = 1 - (within[:, None] - fft.irfft(power, length)[:, :lags] / draws) / whole[:, None]
    rho[:, 0] = 1
    pairs = rho[:, ::2] + rho[:, 1::2]
    pairs[:, -1] = 0
    stop = (pairs <= 0).argmax(axis=1)
    monotone = np.maximum(np.minimum.accumulate(pairs, axis=1), 0)
    time = 2 * monotone.sum(axis=1) - 1 + np.maximum(rho[np.arange(len(rho)), 2 * stop], 0)
    return chains * draws / np.maximum(time, 1 / np.log10(chains * draws))
