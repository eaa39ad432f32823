"""Forward selection of columns, by the information that each adds to those already chosen.

A contingency table over all the chosen columns would be too sparse, so a candidate's score is the least that
it adds to any one of them (Fleuret's conditional mutual information maximisation). That rule alone would drop
a column that is informative only together with another, as in XOR. So when a chosen column significantly
raises a candidate's information, it becomes the candidate's *partner*, and is conditioned on in all of the
candidate's later scores.
"""

import numpy as np
from scipy.special import entr

from bayescompare.studies.information.contingency import binned, information
from bayescompare.support.arrays import Array, row_blocks
from bayescompare.support.progress import track

_SIGNIFICANT = 4.0  # standard deviations under independence
_COPY = 0.85  # a column counts as a copy if another explains this fraction of its entropy


class _Tables:
    """The columns and the target, each discretised into a few bins."""

    def __init__(self, columns: list[Array], y: Array) -> None:
        bins = 2 * (1 + int(np.searchsorted([60, 1500, 5000], len(y))))
        self.codes = np.array([binned(column, bins, 3 * bins).astype(np.uint8) for column in columns])
        self.y = binned(y, bins, 3 * bins)
        self.levels = int(self.codes.max()) + 1

    def given(self, candidates: Array, *conditions: int) -> tuple[Array, Array, Array]:
        """Each candidate's conditional information, its sd under the null, and its conditional entropy."""
        stratum = np.zeros(len(self.y), dtype=np.intp)
        for condition in conditions:
            stratum = stratum * self.levels + self.codes[condition]
        stratum = binned(stratum, 0)
        shape = (int(stratum.max()) + 1, self.levels, int(self.y.max()) + 1)
        base, cells = stratum * shape[1] * shape[2] + self.y, int(np.prod(shape))
        found = np.empty((3, len(candidates)))
        for block in row_blocks(len(candidates), cells):
            places = (base + self.codes[column] * np.intp(shape[2]) for column in candidates[block])
            counts = np.array([np.bincount(place, minlength=cells) for place in places]).reshape(-1, *shape)
            shares = counts.sum(axis=3) / len(base)
            entropy = entr(shares).sum(axis=(1, 2)) - entr(shares.sum(axis=2)).sum(axis=1)
            found[:, block] = *information(counts), entropy
        return found[0], found[1], found[2]


def choose_iteratively(columns: list[Array], y: Array, first: int, count: int) -> tuple[Array, Array]:
    """`count` positions, beginning with `first`, and the nats that each added when it was chosen."""
    tables, every = _Tables(columns, y), np.arange(len(columns))
    alone, _, entropy = tables.given(every)
    least, given_partner = np.full(len(every), np.inf), np.full(len(every), -np.inf)
    partner, synergy, is_copy = np.full(len(every), -1), np.zeros(len(every)), entropy < 1e-12
    chosen, gains = [first], [alone[first]]
    for _ in track(range(count - 1), "Choosing columns"):
        latest, is_open = chosen[-1], ~np.isin(every, chosen)
        added, null_sd, left = tables.given(every, latest)
        least = np.minimum(least, added)
        is_copy |= left < (1 - _COPY) * entropy
        promoted = is_open & (added - alone > np.maximum(synergy, _SIGNIFICANT * null_sd))
        partner[promoted], synergy[promoted] = latest, (added - alone)[promoted]
        given_partner[promoted] = added[promoted]
        for earlier in chosen[:-1]:
            # Condition on both columns, for the candidates whose partner is one of the two.
            if len(concerned := every[promoted | (is_open & (partner == earlier))]):
                paired = tables.given(concerned, earlier, latest)[0]
                given_partner[concerned] = np.minimum(given_partner[concerned], paired)
        score = np.maximum(least, given_partner)
        # Among columns that add nothing, a copy comes last.
        priority = np.where(is_copy & (score <= _SIGNIFICANT * null_sd + 1e-12), score - 100, score)
        chosen.append(int(np.argmax(np.where(is_open, priority, -np.inf))))
        gains.append(score[chosen[-1]])
    return np.array(chosen), np.maximum(gains, 0.0)
