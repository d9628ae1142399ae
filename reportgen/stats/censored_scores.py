"""Scoring predictions of a censored time: weights that allow for censoring, and Harrell's C."""

from __future__ import annotations

import numpy as np

from reportgen.stats.arrays import Array, tail_sums

MOST_RANKS = 4096
"""Past this many distinct predictions, neighbours count as tied. That moves C by less than a millionth."""


def censoring_weights(time: Array, ended: Array, horizon: float, weights: Array) -> Array:
    """One over the chance of being followed for long enough to know a row's state at the horizon (Graf et al. 1999).

    0 for a row that was censored earlier. `ended` marks any event, and events come first among ties.
    """
    times, place = np.unique(time, return_inverse=True)
    censored = np.bincount(place, weights * ~ended)
    later = np.append(tail_sums(np.bincount(place, weights))[1:], 0)
    staying = np.divide(later, later + censored, out=np.ones(len(times)), where=censored > 0)
    followed = np.append(1, np.cumprod(staying))[np.minimum(place, times.searchsorted(horizon))]
    return np.divide(weights, followed, out=np.zeros(len(time)), where=ended | (time >= horizon))


def concordance_per_row(time: Array, event: Array, predictions: Array, weights: Array | None = None) -> Array:
    """Values whose mean is Harrell's C and whose spread gives its error. All NaN where no pair can be compared.

    A pair is an event and someone who was followed for longer, or censored at that time. Ties in prediction count half.
    """
    turn = 2 * np.unique(time, return_inverse=True)[1] + ~event
    rank = np.unique(predictions, return_inverse=True)[1]
    rank = rank * min(MOST_RANKS, rank.max() + 1) // (rank.max() + 1)
    weights = np.ones(len(time)) if weights is None else weights
    as_first = event * _later_and_lower(turn, rank, weights)
    as_second = _later_and_lower(turn.max() - turn, rank.max() - rank, weights * event)
    concordant, pairs = weights * (as_first + as_second)
    if not pairs.any():
        return np.full(len(time), np.nan)
    share = concordant.sum() / pairs.sum()
    return share + 2 * (concordant - share * pairs) / pairs.mean()


def _later_and_lower(turn: Array, rank: Array, weights: Array) -> Array:
    """For each row: the weight of the rows with a later turn and a lower rank, ties by half; and of all later rows.

    The ranks below one are a block of ranks for each of its binary digits, so a sort for each digit counts them all.
    """
    span = int(turn.max()) + 1

    def later_in_block(shift: int, blocks_down: int) -> Array:
        key = (rank >> shift) * span + turn
        order = np.argsort(key)
        key, totals, sums = key[order], np.append(0, np.cumsum(weights[order])), np.empty(len(turn))
        start = key - blocks_down * span
        sums[order] = totals[key.searchsorted(start - start % span + span)] - totals[key.searchsorted(start, "right")]
        return sums

    digits = int(rank.max()).bit_length()
    lower = sum((rank >> digit & 1) * later_in_block(digit, 1) for digit in range(digits))
    return np.array([lower + later_in_block(0, 0) / 2, later_in_block(digits, 0)])
