"""Finds the `Encoding` that a user's preprocessing amounts to, by feeding it invented rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from reportgen.data.dataset import Feature
from reportgen.engine.base import BLOCK_CELLS
from reportgen.engine.encoding import Encoding, lines
from reportgen.stats.arrays import Array

Transform = Callable[[Array], Array]
REACHES = 0.25, 2, 30
"""How far past its range a number is tried, in widths of that range."""


def probe(transform: Transform, features: Sequence[Feature], sample: Array) -> Encoding | None:
    """None unless each input is a line in one number, or a function of one feature's level."""
    levels = np.array([len(feature.levels) for feature in features])
    low, high = np.nan_to_num(np.fmin.reduce(sample)), np.nan_to_num(np.fmax.reduce(sample))
    high = np.where(high > low, high, low + 1)
    steps = np.arange(max(levels.max(), 2))[:, None]
    if len(steps) * len(features) > BLOCK_CELLS:
        return None
    known = np.where(levels > 0, np.minimum(steps, levels - 1), np.where(steps > 0, high, low))
    # Preprocessing may refuse a missing value where the data has none.
    for absent in (np.full(len(features), True), np.isnan(sample).any(axis=0)):
        try:
            encoding = _fitted(transform, np.vstack([known, np.where(absent, np.nan, known[0])]), levels, absent)
            between = np.where(levels > 0, sample[0], (low + high) / 2)
            checked = np.vstack([sample, np.where((sample % 1 > 0).any(axis=0), between, sample[0])])
            expected = transform(checked)
        except Exception:  # the user's code may raise anything
            continue
        return (
            encoding
            if _repeats(encoding, checked, expected) and _holds_beyond(encoding, transform, features, sample)
            else None
        )
    return None


def _repeats(encoding: Encoding, rows: Array, expected: Array) -> bool:
    error = np.abs(np.nan_to_num(expected)).max(axis=0) * 1e-9
    return bool(np.isclose(encoding.dense(rows), expected, 0, error, equal_nan=True).all())


def _holds_beyond(encoding: Encoding, transform: Transform, features: Sequence[Feature], sample: Array) -> bool:
    rows = beyond_range(features, sample)
    try:
        return _repeats(encoding, rows, transform(rows))
    except Exception:  # it refuses such rows, so it has no answers there to differ from
        return True


def beyond_range(features: Sequence[Feature], sample: Array) -> Array:
    """Rows of the sample with numbers moved outside their range, near and far, where a clip or a bend would show."""
    low, high = np.nan_to_num(np.fmin.reduce(sample)), np.nan_to_num(np.fmax.reduce(sample))
    span, numeric = np.where(high > low, high - low, 1), np.array([feature.numeric for feature in features])
    far = np.array([end + sign * reach * span for reach in REACHES for end, sign in ((low, -1), (high, 1))])
    # All numbers at once, and then a few at a time, which leaves a risk short of 0 and 1.
    moved = np.random.default_rng(0).random((4 * len(far), len(features))) < 2 / len(features)
    moved[: len(far)] = True
    return np.where(moved & numeric, np.tile(far, (4, 1)), sample[np.arange(len(moved)) % len(sample)])


def _fitted(transform: Transform, variants: Array, levels: Array, absent: Array) -> Encoding:
    """`variants` holds every level, or a low and a high value, of all features at once, and last a missing one."""
    outputs = transform(variants)
    moved = _differs(outputs, outputs[0])
    first_move, source = moved.argmax(axis=0), np.zeros(outputs.shape[1], dtype=np.intp)
    # Changing half of the features at a time spells out each input's feature in binary.
    bits = 1 << np.arange(max(len(levels) - 1, 1).bit_length())
    halves = np.arange(len(levels)) & bits[:, None] > 0
    variant, place = np.unique(first_move, return_inverse=True)
    if len(variant) * len(bits) * outputs.shape[1] > 10 * BLOCK_CELLS:
        raise MemoryError("too many levels to probe")
    spelled = transform(np.where(halves, variants[variant, None], variants[0]).reshape(-1, len(levels)))
    spelled = spelled.reshape(len(variant), len(bits), -1)[place, :, np.arange(len(source))]
    source = _differs(spelled, outputs[0][:, None]) @ bits

    low, high = variants[0, source], variants[1, source]
    numeric = levels[source] == 0
    slope = np.where(numeric, (outputs[1] - outputs[0]) / np.where(numeric, high - low, 1), 0)
    # Values far from 0 are measured from one of them, so that no digits cancel.
    centre = np.where((np.abs(low) > high - low) & (outputs[0] != low), low, 0)
    offset = np.where(numeric, outputs[0] - slope * (low - centre), 0)
    inputs = lines(
        source, centre=centre, slope=slope, offset=offset, fill=np.where(absent[source], outputs[-1], np.nan)
    )
    return Encoding(inputs, {k: outputs[: levels[source[k]], k].copy() for k in np.flatnonzero(~numeric).tolist()})


def _differs(a: Array, b: Array) -> Array:
    return (a != b) & ~(np.isnan(a) & np.isnan(b))
